//! One account's state and clock, and builders for its Stripe objects.

use std::collections::BTreeSet;

use billhook_config::Settings;
use billhook_domain::object::{Customer, Invoice, InvoiceStatus, Item, Object, Plan, Subscription, SubscriptionStatus};
use billhook_domain::*;
use jiff::{SignedDuration, Timestamp};

pub(crate) const MINUTE: i64 = 60;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;

/// Returns the time `offset` seconds after the start of a test.
pub(crate) fn get_time(offset: i64) -> Timestamp {
    Timestamp::constant(1_800_000_000 + offset, 0)
}

pub(crate) fn build_usd(cents: i64) -> Money {
    Currency::new("usd").unwrap().with_amount(cents)
}

pub(crate) fn build_customer() -> Customer {
    Customer { email: Some("kim@example.com".into()), payment_method: Some("pm_1".into()), ..Customer::default() }
}

pub(crate) fn build_plan(price: &str, cents: i64) -> Plan {
    Plan::new(vec![Item {
        price: price.into(),
        product: Some("prod_1".into()),
        quantity: Some(1),
        unit_price: Some(build_usd(cents)),
        interval: "month".into(),
        interval_count: 1,
        ..Item::default()
    }])
}

pub(crate) fn build_subscription(status: SubscriptionStatus) -> Subscription {
    let (plan, period_end) = (build_plan("price_1", 2500), Some(get_time(30 * DAY)));
    Subscription { customer: "cus_1".into(), status, plan, period_end, ..Subscription::default() }
}

pub(crate) fn build_invoice(status: InvoiceStatus, attempt_count: u32) -> Invoice {
    Invoice {
        customer: Some("cus_1".into()),
        status,
        attempt_count,
        currency: Currency::new("usd").unwrap(),
        amount_due: 2500,
        amount_remaining: if status == InvoiceStatus::Paid { 0 } else { 2500 },
        ..Invoice::default()
    }
}

pub(crate) struct Account {
    pub policy: Policy,
    pub snapshot: StateSnapshot,
    /// What was sent, in order.
    pub emails: Vec<TemplateInput>,
    now: Timestamp,
    timers: BTreeSet<Timer>,
}

impl Account {
    /// Creates an account with the TOML `settings` and the customer `cus_1`.
    pub(crate) fn new(settings: &str) -> Self {
        let settings = Settings::new("test", &format!("delivery = 'live'\n{settings}"), []).unwrap();
        let policy = settings.read_policies().unwrap().accounts[&Id::default()].clone();
        let (snapshot, now) = (StateSnapshot::new_complete(), get_time(0));
        let mut account = Self { policy, snapshot, emails: Vec::new(), now, timers: BTreeSet::new() };
        account.receive("customer.created", "cus_1", build_customer());
        account
    }

    pub(crate) fn build_event(&self, name: &str, id: &str, object: impl Into<Object>) -> Event {
        Event {
            account_context: AccountContext { scope: Scope::parse("live"), ..AccountContext::default() },
            name: name.into(),
            created: self.now,
            object_id: Some(id.into()),
            object: Some(object.into()),
            before: None,
            document: None,
            embedded: Vec::new(),
        }
    }

    pub(crate) fn receive(&mut self, name: &str, id: &str, object: impl Into<Object>) {
        self.interpret(Input::Event(&self.build_event(name, id, object)));
    }

    pub(crate) fn update_subscription(&mut self, before: &Subscription, after: &Subscription) {
        let event = self.build_event("customer.subscription.updated", "sub_1", after.clone());
        self.interpret(Input::Event(&Event { before: Some(before.clone().into()), ..event }));
    }

    /// Receives `invoice.paid` for the invoice `id`, with a total of `cents`.
    pub(crate) fn pay_invoice(&mut self, id: &str, cents: i64) {
        let currency = Currency::new("usd").unwrap();
        let details = ReceiptDetails { currency, total: cents, amount_paid: cents, ..ReceiptDetails::default() };
        let event = self.build_event("invoice.paid", id, build_invoice(InvoiceStatus::Paid, 9));
        self.interpret(Input::Event(&Event { document: Some(details), ..event }));
    }

    pub(crate) fn interpret(&mut self, input: Input<'_>) {
        let effects = interpret(&self.snapshot, &self.policy, input, self.now);
        self.snapshot.apply(&effects);
        self.timers.extend(effects.timers);
    }

    /// Fires each timer and decides each message that is due until `offset`, in time order.
    pub(crate) fn run_until(&mut self, offset: i64) {
        loop {
            let scheduled = self.snapshot.list_messages().filter_map(|m| Some((m.schedule.due_at()?, m)));
            let next_message = scheduled.min_by_key(|&(due_at, message)| (due_at, message.id));
            let next_timer = self.timers.first().map(|timer| timer.due_at);
            let next_time = next_message.map(|(due_at, _)| due_at).into_iter().chain(next_timer).min();
            let Some(time) = next_time.filter(|&time| time <= get_time(offset)) else { break };
            self.now = self.now.max(time);
            match next_message.filter(|_| next_timer != Some(time)) {
                Some((_, message)) => self.decide(message.clone()),
                None => {
                    let timer = self.timers.pop_first().unwrap();
                    self.interpret(Input::Timer(&timer));
                }
            }
        }
        self.now = get_time(offset);
    }

    fn decide(&mut self, message: Message) {
        let (state_snapshot, policy, now) = (&self.snapshot, &self.policy, self.now);
        let input =
            DecisionInput { state_snapshot, policy, responses: None, now, restored_at: None, awaits_events: true };
        match decide(input, &message).apply(message, now) {
            NextStep::Save(messages) => messages.into_iter().for_each(|message| self.snapshot.put_message(message)),
            NextStep::Render(mut message, outgoing) => {
                if outgoing.mark_rendered(&mut message, "", now) {
                    message.claim("test", SignedDuration::ZERO, now);
                    message.mark_accepted(None, now);
                    let MessageInput::Template(email) = outgoing.input else { panic!("not an email") };
                    self.emails.push(*email);
                }
                self.snapshot.put_message(*message);
            }
            _ => panic!("a decision without an API key or a Gmail draft needs no I/O"),
        }
    }

    pub(crate) fn list_sent(&self) -> Vec<(Kind, Variant)> {
        self.emails.iter().map(|email| (email.kind, email.content.variant)).collect()
    }

    /// Returns the state and reason of each message that was not sent, in the order in which they were raised.
    pub(crate) fn list_unsent(&self) -> Vec<(MessageState, Reason)> {
        let mut unsent = Vec::from_iter(self.snapshot.list_messages().filter(|m| m.state != MessageState::Sent));
        unsent.sort_by_key(|message| message.raised_at);
        unsent.iter().map(|message| (message.state, message.reason.clone().unwrap())).collect()
    }
}

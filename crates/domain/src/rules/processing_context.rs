//! The context in which rules interpret an event or a timer, and record their effects.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use crate::object::Object;
use crate::projection::record::{InvoiceRecipient, Milestone};
use crate::time::add_duration_or_keep;
use crate::{
    AccountContext, Channel, Delivery, Effects, Event, Fact, Id, Kind, Message, MessageId, MessageState, Owner, Policy,
    Reason, Record, Schedule, StateSnapshot, Timer, TimerType, Transition,
};

/// How far ahead of its arrival an event may be dated, which allows for a database clock that is behind.
pub(crate) const MAX_CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(1);

/// The mutable context for interpreting one input. The rules record their effects through it.
pub(crate) struct ProcessingContext<'a> {
    state_snapshot: &'a StateSnapshot,
    pub policy: &'a Policy,
    account_context: &'a AccountContext,
    /// The input's Stripe timestamp.
    pub at: Timestamp,
    pub arrived_at: Timestamp,
    is_timer_input: bool,
    effects: Effects,
    notes: Vec<String>,
}

impl<'a> ProcessingContext<'a> {
    pub(crate) fn new(
        state_snapshot: &'a StateSnapshot,
        policy: &'a Policy,
        account_context: &'a AccountContext,
        at: Timestamp,
        arrived_at: Timestamp,
        is_timer_input: bool,
    ) -> Self {
        Self {
            state_snapshot,
            policy,
            account_context,
            at,
            arrived_at,
            is_timer_input,
            effects: Effects::default(),
            notes: Vec::new(),
        }
    }

    pub(crate) fn into_effects(mut self) -> Effects {
        if self.notes.is_empty() {
            let has_updates = !self.effects.records.is_empty();
            self.record_skip_reason(if has_updates {
                "it only updates what is known"
            } else {
                "it tells billhook nothing new"
            });
        }
        Effects { outcome: self.notes.join("; "), ..self.effects }
    }

    /// Returns the record `id`, including the changes made in this context.
    pub(crate) fn get_record(&self, id: &Id) -> Option<&Record> {
        let changed = self.effects.records.iter().find(|(known, _)| known == id);
        changed.map(|(_, record)| record).or_else(|| self.state_snapshot.get_record(id))
    }

    /// Returns the objects that reference `link`, including those added in this context.
    pub(crate) fn find_referencing(&self, link: &Id) -> Vec<(Id, Object)> {
        let has_link =
            |record: &Record| record.state().is_some_and(|object| object.list_references().any(|id| id == link));
        let added = self.effects.records.iter().filter(|(_, record)| has_link(record)).map(|(id, _)| id);
        let ids = BTreeSet::from_iter(self.state_snapshot.find_referencing(link).chain(added));
        ids.into_iter().filter_map(|id| Some((id.clone(), self.get_record(id)?.state()?.clone()))).collect()
    }

    pub(crate) fn update_record(&mut self, id: &Id, change: impl FnOnce(&mut Record)) {
        let mut record = self.get_record(id).cloned().unwrap_or_default();
        change(&mut record);
        if self.get_record(id) != Some(&record) {
            self.effects.records.retain(|(known, _)| known != id);
            self.effects.records.push((id.clone(), record));
        }
    }

    pub(crate) fn set_milestone(&mut self, id: &Id, milestone: Milestone) {
        let at = self.at;
        self.update_record(id, |record| record.set_milestone(milestone, at));
    }

    pub(crate) fn update_projection(&mut self, event: &Event) {
        let (Some(id), Some(object)) = (&event.object_id, &event.object) else { return };
        let (at, first) = (event.created, event.name.ends_with(".created"));
        self.update_record(id, |record| record.apply_update(object, event.before.as_ref(), at, first));
        for (id, object) in &event.embedded {
            self.update_record(id, |record| record.apply_update(object, None, at, false));
        }
        if let Object::Invoice(invoice) = object
            && let (Some(customer), Some(email)) = (&invoice.customer, &invoice.email)
        {
            // Test clock dates are not comparable with event timestamps, so on a test clock the invoice's address is
            // only a fallback.
            let finalized = invoice.finalized_at.filter(|_| invoice.test_clock.is_none());
            let finalized =
                finalized.map(|time| if time > add_duration_or_keep(at, MAX_CLOCK_SKEW) { at } else { time });
            let billed = InvoiceRecipient {
                at: finalized.unwrap_or_default(),
                email: email.clone(),
                name: invoice.name.clone(),
            };
            self.update_record(customer, |record| record.update_invoice_recipient(billed));
        }
    }

    pub(crate) fn has_raised(&self, matches: impl Fn(&Fact) -> bool) -> bool {
        self.effects.transitions.iter().any(|transition| matches(&transition.fact))
    }

    /// Records why nothing is sent.
    pub(crate) fn record_skip_reason(&mut self, reason: impl std::fmt::Display) {
        self.notes.push(format!("nothing to send: {reason}"));
    }

    /// Returns the time of `test_clock` (the Unix epoch until Stripe reports it), or `arrived_at` without a test clock.
    pub(crate) fn get_time_for(&self, test_clock: Option<&Id>) -> Timestamp {
        test_clock.map_or(self.arrived_at, |clock| self.state_snapshot.get_test_clock_time(clock).unwrap_or_default())
    }

    /// Sets a timer of `timer_type` at each of its offsets from `date` that is still in the future.
    pub(crate) fn set_timers(
        &mut self,
        timer_type: TimerType,
        id: &Id,
        object: &Object,
        date: Timestamp,
        attempt: u32,
    ) {
        let now = self.get_time_for(object.test_clock());
        let offsets = match timer_type {
            TimerType::Reminder(kind) => &self.policy.get_kind_policy(kind).offsets[..],
            TimerType::AccessDeadline => &[SignedDuration::ZERO],
        };
        for (step, &offset) in (0..).zip(offsets) {
            let due_at = add_duration_or_keep(date, offset);
            // The card can be replaced by an expiring one at any time, so it is checked even after `due_at`.
            if due_at > now || (timer_type == TimerType::Reminder(Kind::CardExpiring) && date > now) {
                // Use the event's time, so that the timer is identical regardless of when the event arrives.
                let earliest = if object.test_clock().is_some() { now } else { self.at.min(now) };
                self.effects.timers.push(Timer {
                    due_at: due_at.max(earliest),
                    account_context: self.account_context.clone(),
                    object: id.clone(),
                    customer: object.customer().cloned(),
                    timer_type,
                    date,
                    step,
                    attempt,
                    test_clock: object.test_clock().cloned(),
                });
            }
        }
    }

    pub(crate) fn emit_for_timer(&mut self, timer: &Timer, fact: Fact) {
        self.emit_transition(&timer.object, timer.customer.as_ref(), fact);
    }

    pub(crate) fn emit_transition(&mut self, object: &Id, customer: Option<&Id>, fact: Fact) {
        self.emit_transition_at(object, customer, fact, self.at);
    }

    /// Whether any webhook destination subscribes to the fact name `fact`.
    pub(crate) fn has_webhook_for_fact(&self, fact: &str) -> bool {
        self.policy
            .destinations
            .iter()
            .any(|destination| destination.accepts_transition(fact, &self.account_context.scope))
    }

    fn create_webhooks(&mut self, transition: &Transition) {
        let (name, shadow) = (transition.fact.name(), self.policy.delivery == Delivery::Shadow);
        for destination in self
            .policy
            .destinations
            .iter()
            .filter(|destination| destination.accepts_transition(name, &self.account_context.scope))
        {
            let mut webhook = Message::new(transition.clone(), Kind::Webhook, self.arrived_at, shadow);
            webhook.id = MessageId::for_webhook(webhook.id, name, &destination.name);
            (webhook.channel, webhook.audience) = (Channel::Webhook, Some(destination.name.clone()));
            let earlier = self.state_snapshot.get_message(webhook.object(), webhook.id);
            if earlier.is_none_or(|earlier| {
                earlier.state == MessageState::SuppressedStale && earlier.transition.at < transition.at
            }) {
                webhook.attempt = earlier.map_or(0, |earlier| earlier.attempt);
                self.notes.push(format!("raised a webhook to {}", destination.name));
                self.effects.has_raised_message = true;
                self.effects.messages.push(webhook);
            }
        }
    }

    /// Stores the transition, and raises its message unless the fact already has one.
    pub(crate) fn emit_transition_at(&mut self, object: &Id, customer: Option<&Id>, fact: Fact, at: Timestamp) {
        let (account_context, object, customer) = (self.account_context.clone(), object.clone(), customer.cloned());
        let transition = Transition { account_context, object, customer, at, fact };
        self.effects.transitions.push(transition.clone());
        self.create_webhooks(&transition);
        let Some(kind) = transition.fact.kind() else {
            return self.record_skip_reason(Reason::NoMessageForFact { fact: transition.fact.name().into() });
        };
        let policy = self.policy.get_kind_policy(kind);
        // Store a change's message even if its kind is off, because the kind that reverses the change may be on.
        let has_opposite = transition.fact.get_change().is_some_and(|change| change.is_reversible);
        if policy.owner == Owner::None && !has_opposite {
            return self.record_skip_reason(Reason::KindDisabled { kind });
        }
        // Facts dated before `live_since` were notified by the previous sender, unless `from` sets a cut-over.
        let is_from_shadow = policy.from.is_none() && self.policy.live_since > Some(at);
        let mut message =
            Message::new(transition, kind, self.arrived_at, self.policy.delivery == Delivery::Shadow || is_from_shadow);
        let id = message.id;
        let is_sent_copy =
            |other: &Message| other.parent_id == Some(id) && other.channel == Channel::Email && other.counts_as_sent();
        match self.state_snapshot.get_message(message.object(), message.id) {
            Some(earlier)
                if can_be_superseded(earlier, &message)
                    && !self.state_snapshot.get_history(message.object()).iter().any(is_sent_copy) =>
            {
                // If the earlier message was split among contacts, clear the recipient so that it is split again.
                (message.attempt, message.recipient) =
                    (earlier.attempt, earlier.recipient.clone().filter(|_| earlier.audience.is_none()));
            }
            Some(earlier) => return self.record_skip_reason(format!("this fact already has its {}", earlier.kind)),
            None => {}
        }
        let other_owner_reason = match policy.owner {
            Owner::Stripe => Some(Reason::OwnedByStripe),
            _ => policy.from.filter(|&from| at < from).map(|from| Reason::BeforeCutOver { from }),
        };
        if policy.owner == Owner::None {
            message.enter_final_state(MessageState::SkippedPolicy, Reason::KindDisabled { kind }, self.arrived_at);
        } else if let Some(reason) = other_owner_reason {
            message.enter_final_state(MessageState::OwnedElsewhere, reason, self.arrived_at);
        } else if !self.is_timer_input && !kind.descriptor().has_early_recheck {
            message.schedule = Schedule::at(self.arrived_at + policy.hold);
        }
        self.notes.push(match &message.reason {
            Some(reason) => format!("nothing to send: {reason}"),
            None => format!("raised {kind}"),
        });
        self.effects.has_raised_message |= message.reason.is_none();
        self.effects.messages.push(message);
    }
}

/// Whether `later` may overwrite `earlier`, which has the same key.
fn can_be_superseded(earlier: &Message, later: &Message) -> bool {
    use MessageState::*;
    /// The maximum time between Stripe's events about one payment attempt.
    const MAX_ATTEMPT_DURATION: SignedDuration = SignedDuration::from_mins(2);
    let time_difference = later.transition.at.duration_since(earlier.transition.at);
    let is_later = time_difference.is_positive();
    if earlier.ambiguous_since.is_some() {
        false
    } else if (earlier.kind, later.kind) == (Kind::PaymentFailed, Kind::PaymentActionRequired) {
        time_difference >= -MAX_ATTEMPT_DURATION
            && matches!(earlier.state, Pending | RetryWait | Held | SuppressedStale | SkippedPolicy | OwnedElsewhere)
    } else if earlier.reason == Some(Reason::RefundAwaitsFunds) {
        is_later
    } else if later.kind.is_reminder() {
        let has_moved = earlier.transition.fact != later.transition.fact;
        is_later && (earlier.state == SuppressedStale || (earlier.state == Pending && has_moved))
    } else {
        // Manual attempts reuse the attempt count. If the earlier failure was not notified, because the buyer was on
        // the payment page or a payment was in progress, the next failure must still be notified.
        let was_not_sent =
            earlier.state == SuppressedStale || (earlier.state == Pending && time_difference > MAX_ATTEMPT_DURATION);
        later.kind.is_failure_notice() && is_later && was_not_sent
    }
}

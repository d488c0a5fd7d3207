//! A model of Stripe Billing: it bills one subscription period by period, and emits the events. It shares no code with
//! billhook's own computation.

use billhook_config::Settings;
use billhook_domain::{Email, Id, Message, TemplateInput};
use billhook_render::Renderer;
use billhook_testkit::story::{DAY, HOUR, Shape, Story, merge};
use jiff::ToSpan;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use crate::harness::{SETTINGS, START, simulate, time};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Pricing {
    PerUnit(i64),
    /// Thousandths of a cent for each unit.
    Fractional(i64),
    Packs {
        cents: i64,
        size: i64,
        rounds_up: bool,
    },
    Tiered,
    /// Tenths of a cent for each unit used.
    Metered(i64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Coupon {
    /// Hundredths of a percent, for this many months or forever.
    Percent(i64, Option<i64>),
    Amount(i64),
    Once(i64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Tax {
    Untaxed,
    Included,
    Added,
}

#[derive(Clone, Debug)]
pub(super) struct Setup {
    pub pricing: Pricing,
    pub quantity: i64,
    pub interval_months: i64,
    pub trial_days: i64,
    pub coupon: Option<Coupon>,
    /// Whether the endpoint gets the events of coupons and discounts.
    pub has_discount_events: bool,
    pub tax: Tax,
    pub is_invoiced: bool,
    /// The pricing that a schedule sets from the third period on.
    pub scheduled_pricing: Option<Pricing>,
    pub has_upcoming_events: bool,
    /// The period during which two seats are added, and whether they are invoiced at once.
    pub seat_change: Option<(i64, bool)>,
    /// Whether the buyer pays in yen.
    pub is_converted: bool,
    pub period_count: i64,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            pricing: Pricing::PerUnit(4900),
            quantity: 1,
            interval_months: 1,
            trial_days: 0,
            coupon: None,
            has_discount_events: true,
            tax: Tax::Untaxed,
            is_invoiced: false,
            scheduled_pricing: None,
            has_upcoming_events: true,
            seat_change: None,
            is_converted: false,
            period_count: 12,
        }
    }
}

/// What the model billed. Times are offsets from the story's start.
pub(super) struct Billing {
    pub story: Story,
    /// The date and total of each period's invoice, including one period after the last events.
    pub renewals: Vec<(i64, i64)>,
    /// The amount of each payment.
    pub payments: Vec<i64>,
    /// When the customer or the merchant changed the subscription.
    pub changes: Vec<i64>,
}

impl Pricing {
    fn build_fields(self) -> Value {
        let build_decimal = |decimal: f64| json!({"unit_amount": null, "unit_amount_decimal": decimal.to_string()});
        match self {
            Self::PerUnit(cents) => json!({"unit_amount": cents}),
            Self::Fractional(thousandths) => build_decimal(thousandths as f64 / 1000.0),
            Self::Packs { cents, size, rounds_up } => {
                json!({"unit_amount": cents, "transform_quantity": {"divide_by": size, "round": if rounds_up { "up" } else { "down" }}})
            }
            Self::Tiered => json!({"billing_scheme": "tiered", "tiers_mode": "graduated", "unit_amount": null}),
            Self::Metered(tenths) => {
                let mut fields = build_decimal(tenths as f64 / 10.0);
                fields["recurring"] = json!({"usage_type": "metered"});
                fields
            }
        }
    }

    fn compute_amount(self, quantity: i64) -> i64 {
        match self {
            Self::PerUnit(cents) => cents * quantity,
            Self::Fractional(thousandths) => (thousandths * quantity + 500) / 1000,
            Self::Packs { cents, size, rounds_up } => {
                cents * ((quantity + if rounds_up { size - 1 } else { 0 }) / size)
            }
            Self::Tiered => quantity.min(5) * 2000 + (quantity - 5).max(0) * 1200,
            Self::Metered(tenths) => (tenths * quantity + 5) / 10,
        }
    }
}

struct Model<'a> {
    setup: &'a Setup,
    billing: Billing,
    subscription: String,
    card: String,
    price: String,
    pricing: Pricing,
    quantity: i64,
    /// The proration that the next invoice includes.
    proration: i64,
}

impl Setup {
    /// Returns the start of the period with this `index`. The trial precedes period 0.
    fn get_period_start(&self, index: i64) -> i64 {
        self.add_months(self.trial_days * DAY, index * self.interval_months)
    }

    fn add_months(&self, offset: i64, count: i64) -> i64 {
        time(offset).to_zoned_datetime(TimeZone::UTC).checked_add(count.months()).unwrap().timestamp().as_second()
            - START
    }

    fn get_discount_end(&self) -> Option<i64> {
        if let Some(Coupon::Percent(_, Some(months))) = self.coupon { Some(self.add_months(0, months)) } else { None }
    }

    fn add_price(&self, s: &mut Story, name: &str, pricing: Pricing) -> String {
        let (price, mut fields) = (s.add_price(name, 0), pricing.build_fields());
        let interval = if self.interval_months == 12 { "year" } else { "month" };
        let tax_behavior = if self.tax == Tax::Included { "inclusive" } else { "exclusive" };
        merge(&mut fields, json!({"recurring": {"interval": interval}, "tax_behavior": tax_behavior}));
        s.emit("price.created", &price, fields);
        price
    }

    pub(super) fn run_billing(&self, shape: Shape) -> Billing {
        let mut model = Model::subscribe(self, shape);
        let mut schedule = None;
        for index in 0..self.period_count {
            let (start, end) = (self.get_period_start(index), self.get_period_start(index + 1));
            model.emit_upcoming_invoice(index);
            model.renew(index, schedule.as_deref());
            if let Some((_, is_invoiced_at_once)) = self.seat_change.filter(|&(period, _)| period == index) {
                model.add_seats(start + 12 * DAY, (start, end), is_invoiced_at_once);
            }
            if let Some(pricing) = self.scheduled_pricing.filter(|_| index == 1) {
                let s = model.billing.story.at(start + 15 * DAY);
                model.price = self.add_price(s, "Acme Scale", pricing);
                schedule =
                    Some(s.schedule_price(&model.subscription, &model.price, (end, self.get_period_start(index + 2))));
                model.pricing = pricing;
                model.billing.changes.push(start + 15 * DAY);
            }
        }
        let (_, total) = model.build_invoice(self.period_count, 100);
        model.billing.renewals.push((self.get_period_start(self.period_count), total));
        model.billing
    }
}

impl<'a> Model<'a> {
    fn subscribe(setup: &'a Setup, shape: Shape) -> Self {
        let mut s = Story::new(shape, START, "t");
        let customer = s.at(-60).add_customer("kim@example.com");
        let (card, price) = (s.add_card(&customer, 2034, 12), setup.add_price(&mut s, "Acme Team", setup.pricing));
        let terms = setup.coupon.map(|coupon| match coupon {
            Coupon::Percent(points, months) => {
                json!({"percent_off": points as f64 / 100.0, "duration": if months.is_some() { "repeating" } else { "forever" }})
            }
            Coupon::Amount(cents) => json!({"amount_off": cents, "currency": "usd"}),
            Coupon::Once(cents) => json!({"amount_off": cents, "currency": "usd", "duration": "once"}),
        });
        let discount = terms.map(|terms| s.at(0).add_discount(&customer, terms, setup.get_discount_end()));
        let billing = Billing { story: s, renewals: Vec::new(), payments: Vec::new(), changes: Vec::new() };
        let (pricing, quantity) = (setup.pricing, setup.quantity);
        let mut model =
            Self { setup, billing, subscription: String::new(), card, price, pricing, quantity, proration: 0 };
        let has_trial = setup.trial_days > 0;
        let mut fields = model.build_items((0, setup.get_period_start(i64::from(!has_trial))));
        merge(
            &mut fields,
            json!({
                "status": if has_trial { "trialing" } else { "active" }, "trial_end": has_trial.then_some(START + setup.trial_days * DAY),
                "discounts": discount.as_slice(), "automatic_tax": {"enabled": setup.tax != Tax::Untaxed},
                "collection_method": if setup.is_invoiced { "send_invoice" } else { "charge_automatically" },
                "default_payment_method": (!setup.is_invoiced).then_some(&model.card),
                "presentment_details": setup.is_converted.then(|| json!({"presentment_currency": "jpy"})),
            }),
        );
        let s = model.billing.story.at(0);
        model.subscription = s.add_subscription(&customer, &model.price, fields);
        if let Some(discount) = discount {
            s.emit("customer.discount.created", &discount, json!({"subscription": model.subscription}));
        }
        let is_discount_event = |name: &str| name.contains("discount") || name.contains("coupon");
        s.deliveries.retain(|delivery| {
            setup.has_discount_events || !is_discount_event(delivery.event["type"].as_str().unwrap())
        });
        model
    }

    fn is_metered(&self) -> bool {
        matches!(self.pricing, Pricing::Metered(_))
    }

    fn build_items(&self, (start, end): (i64, i64)) -> Value {
        let mut items = self.billing.story.build_items(&self.price, self.quantity, end);
        let quantity = (!self.is_metered()).then_some(self.quantity);
        merge(&mut items["items"]["data"][0], json!({"quantity": quantity, "current_period_start": START + start}));
        items
    }

    fn build_line(&mut self, description: &str, amount: i64, (start, end): (i64, i64), is_proration: bool) -> Value {
        let mut line = self.billing.story.build_line(description, amount, 0);
        merge(
            &mut line,
            json!({
                "period": {"start": START + start, "end": START + end}, "pricing": {"price_details": {"price": self.price}},
                "parent": {"subscription_item_details": {"subscription": self.subscription, "proration": is_proration}},
            }),
        );
        line
    }

    /// Returns the fields and total of the invoice for period `index`, when `usage_percent` of the usage is reported.
    fn build_invoice(&mut self, index: i64, usage_percent: i64) -> (Value, i64) {
        let [previous, start, end] = [-1, 0, 1].map(|step| self.setup.get_period_start(index + step));
        let usage = if index == 0 { 0 } else { (20_000 + 3_517 * index) * usage_percent / 100 };
        let (quantity, period) =
            if self.is_metered() { (usage, (previous, start)) } else { (self.quantity, (start, end)) };
        let s = &self.billing.story;
        let description = format!("{quantity} × {}", s.get_field(&s.get_field(&self.price, "/product"), "/name"));
        let amount = self.pricing.compute_amount(quantity);
        let mut lines = vec![self.build_line(&description, amount, period, false)];
        if self.proration != 0 {
            lines.insert(0, self.build_line("Remaining time on 2 more seats", self.proration, (previous, start), true));
        }
        let discount = match self.setup.coupon {
            Some(Coupon::Percent(points, _)) if self.setup.get_discount_end().is_none_or(|end| start < end) => {
                (amount as f64 * points as f64 / 10_000.0).round() as i64
            }
            Some(Coupon::Amount(cents)) => cents.min(amount),
            Some(Coupon::Once(cents)) if index == 0 => cents.min(amount),
            _ => 0,
        };
        self.add_totals(lines, discount)
    }

    fn add_totals(&self, lines: Vec<Value>, discount: i64) -> (Value, i64) {
        let subtotal: i64 = lines.iter().map(|line| line["amount"].as_i64().unwrap()).sum();
        let net = subtotal - discount;
        let (tax, total) = match self.setup.tax {
            Tax::Untaxed => (0, net),
            Tax::Included => (net / 6, net),
            Tax::Added => (net / 5, net + net / 5),
        };
        let fields = json!({
            "lines": {"data": lines}, "subtotal": subtotal, "total": total, "amount_due": total, "amount_remaining": total,
            "total_discount_amounts": [{"amount": discount}],
            "total_taxes": [{"amount": tax, "tax_behavior": if self.setup.tax == Tax::Included { "inclusive" } else { "exclusive" }}],
            "collection_method": self.billing.story.object(&self.subscription)["collection_method"],
        });
        (fields, total)
    }

    fn emit_upcoming_invoice(&mut self, index: i64) {
        let start = self.setup.get_period_start(index);
        if self.setup.has_upcoming_events && start > 10 * DAY {
            let (mut fields, _) = self.build_invoice(index, 66);
            let next_attempt = (!self.setup.is_invoiced).then_some(START + start + HOUR);
            merge(
                &mut fields,
                json!({"status": "draft", "billing_reason": "upcoming", "next_payment_attempt": next_attempt}),
            );
            let s = self.billing.story.at(start - 10 * DAY);
            let invoice = s.add_invoice(&self.subscription, fields);
            s.emit("invoice.upcoming", &invoice, json!({}));
        }
    }

    fn renew(&mut self, index: i64, schedule: Option<&str>) {
        let (start, end) = (self.setup.get_period_start(index), self.setup.get_period_start(index + 1));
        let mut changes = self.build_items((start, end));
        changes["status"] = "active".into();
        let is_discount_used = matches!(self.setup.coupon, Some(Coupon::Once(_))) && index > 0;
        if is_discount_used || self.setup.get_discount_end().is_some_and(|end| end <= start) {
            changes["discounts"] = json!([]);
        }
        let s = self.billing.story.at(start);
        match (schedule, index) {
            (Some(id), 2) => {
                _ = s.emit("subscription_schedule.updated", id, json!({"current_phase": {"end_date": START + end}}))
            }
            (Some(_), _) => changes["schedule"] = Value::Null,
            (None, _) => {}
        }
        if start > 0 {
            s.update_subscription(&self.subscription, changes);
        }
        let (mut fields, total) = self.build_invoice(index, 100);
        fields["billing_reason"] = if start == 0 { "subscription_create" } else { "subscription_cycle" }.into();
        self.collect_invoice(if start == 0 { 0 } else { start + HOUR }, fields, total);
        // The first usage is billed at the end of its period.
        if index > 0 || !self.is_metered() {
            self.billing.renewals.push((start, total));
        }
        self.proration = 0;
    }

    fn collect_invoice(&mut self, at: i64, fields: Value, total: i64) {
        let s = self.billing.story.at(at);
        let invoice = s.add_invoice(&self.subscription, fields);
        let mut charge = json!({"payment_method": self.card});
        if self.setup.is_converted {
            charge["presentment_details"] =
                json!({"presentment_amount": total * 3 / 2 + at / DAY % 40, "presentment_currency": "jpy"});
        }
        if self.setup.is_invoiced && total > 0 {
            let custom_fields = json!([{"name": "PO number", "value": "4500012345"}]);
            s.emit(
                "invoice.finalized",
                &invoice,
                json!({"due_date": START + at + 7 * DAY, "custom_fields": custom_fields}),
            );
            charge = json!({"payment_method_details": {"type": "customer_balance", "card": null}});
            s.at(at + 5 * DAY);
        }
        s.pay_invoice(&invoice);
        if total > 0 {
            s.collect_payment(&invoice, charge);
            self.billing.payments.push(total);
        }
    }

    fn add_seats(&mut self, at: i64, (start, end): (i64, i64), is_invoiced_at_once: bool) {
        if self.is_metered() {
            return;
        }
        let difference = self.pricing.compute_amount(self.quantity + 2) - self.pricing.compute_amount(self.quantity);
        (self.quantity, self.proration) = (self.quantity + 2, difference * (end - at) / (end - start));
        let items = self.build_items((start, end));
        self.billing.story.at(at).update_subscription(&self.subscription, items);
        self.billing.changes.push(at);
        if is_invoiced_at_once {
            let amount = std::mem::take(&mut self.proration);
            let line = self.build_line("Remaining time on 2 more seats", amount, (at, end), true);
            let (mut fields, total) = self.add_totals(vec![line], 0);
            fields["billing_reason"] = "subscription_update".into();
            self.collect_invoice(at, fields, total);
        }
    }
}

impl Billing {
    /// Returns the emails that `billhook simulate` sends for the story, each with its time and template input.
    pub(super) fn list_emails(&self, settings: &str) -> Vec<(i64, TemplateInput, Email)> {
        let settings = Settings::new("", &format!("{SETTINGS}{settings}"), []).unwrap();
        let (renderer, mut deliveries) = (Renderer::new(&settings).unwrap(), self.story.deliveries.clone());
        deliveries.sort_by_key(|delivery| delivery.received_at);
        let simulation = simulate(&settings, &deliveries, self.renewals.last().unwrap().0 - DAY);
        let render_email = |message: &&Message| {
            let input = simulation.template_inputs.get(&message.id)?.clone();
            let email = renderer.render(&Id::default(), &input, message.changed_at, None).unwrap();
            Some((message.changed_at.as_second() - START, input, email))
        };
        simulation.list_messages().iter().filter_map(render_email).collect()
    }
}

//! Builders for Stripe objects in the current shape, with every field that Stripe's types require, and for their common
//! events. A builder merges `fields` over its defaults, and returns the object's id.

use serde_json::{Value, json};

use super::{DAY, Delivery, Shape, Story};

fn build_list(items: Vec<Value>) -> Value {
    json!({"object": "list", "has_more": false, "url": "/v1/", "data": items})
}

impl Story {
    /// Creates a customer without emitting an event.
    pub fn add_customer_without_event(&mut self, email: &str, fields: Value) -> String {
        let customer = json!({"object": "customer", "email": email, "name": "Sample Customer", "preferred_locales": [],
                              "invoice_settings": {"default_payment_method": null}});
        self.add("cus", customer, fields)
    }

    pub fn add_customer(&mut self, email: &str) -> String {
        let id = self.add_customer_without_event(email, json!({}));
        self.emit("customer.created", &id, json!({}));
        id
    }

    /// Creates a monthly price and its product without emitting an event.
    pub fn add_price_without_event(&mut self, name: &str, amount: i64) -> String {
        let product = json!({"object": "product", "name": name, "active": true, "images": [], "marketing_features": [],
                             "type": "service", "updated": self.now});
        let product = self.add("prod", product, json!({}));
        let price = json!({"object": "price", "product": product, "active": true, "billing_scheme": "per_unit",
                           "currency": "usd", "type": "recurring", "unit_amount": amount, "nickname": "internal",
                           "recurring": {"interval": "month", "interval_count": 1, "usage_type": "licensed"}});
        self.add("price", price, json!({}))
    }

    pub fn add_price(&mut self, name: &str, amount: i64) -> String {
        let price = self.add_price_without_event(name, amount);
        self.emit("product.created", &self.get_field(&price, "/product"), json!({}));
        price
    }

    /// Returns the string at the JSON `pointer` in the object `id`.
    pub fn get_field(&self, id: &str, pointer: &str) -> String {
        self.object(id).pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned()
    }

    pub fn add_card(&mut self, customer: &str, year: i64, month: i64) -> String {
        let card = json!({"brand": "visa", "last4": "4242", "exp_year": year, "exp_month": month, "funding": "credit"});
        let method = json!({"object": "payment_method", "type": "card", "customer": customer, "billing_details": {}, "card": card});
        let id = self.add("pm", method, json!({}));
        self.emit("payment_method.attached", &id, json!({}));
        id
    }

    /// Returns the `items` field of a subscription to `price`, for a period that ends at `period_end`.
    pub fn build_items(&self, price: &str, quantity: i64, period_end: i64) -> Value {
        let price = self.object(price);
        let plan = json!({"id": price["id"], "object": "plan", "active": true, "billing_scheme": "per_unit", "currency": price["currency"],
                          "created": price["created"], "interval": "month", "interval_count": 1, "livemode": self.livemode,
                          "usage_type": "licensed", "amount": price["unit_amount"], "product": price["product"]});
        let item = json!({"id": "si_1", "object": "subscription_item", "created": self.start, "subscription": "sub", "metadata": {},
                          "price": price, "plan": plan, "quantity": quantity, "discounts": [],
                          "current_period_start": self.time(period_end - 30 * DAY), "current_period_end": self.time(period_end)});
        json!({"items": build_list(vec![item])})
    }

    /// Creates an active subscription whose period ends 30 days after the story's start.
    pub fn add_subscription(&mut self, customer: &str, price: &str, fields: Value) -> String {
        let subscription = json!({
            "object": "subscription", "customer": customer, "status": "active", "currency": "usd",
            "items": self.build_items(price, 1, 30 * DAY)["items"], "start_date": self.now, "billing_cycle_anchor": self.now,
            "cancel_at": null, "cancel_at_period_end": false, "canceled_at": null, "cancellation_details": {"reason": null},
            "collection_method": "charge_automatically", "default_payment_method": null, "trial_end": null, "discounts": [],
            "automatic_tax": {"enabled": false}, "billing_mode": {"type": "flexible"}, "billing_schedules": [],
            "invoice_settings": {"issuer": {"type": "self"}}, "test_clock": null,
        });
        let id = self.add("sub", subscription, fields);
        self.emit("customer.subscription.created", &id, json!({}));
        id
    }

    pub fn build_line(&mut self, description: &str, amount: i64, days: i64) -> Value {
        json!({"id": self.new_id("il"), "object": "line_item", "description": description, "amount": amount, "subtotal": amount,
               "currency": "usd", "quantity": 1, "discountable": true, "discounts": [], "livemode": self.livemode, "metadata": {},
               "period": {"start": self.now, "end": self.now + days * DAY}, "parent": null, "pricing": null})
    }

    /// Creates an open renewal invoice without emitting an event.
    pub fn add_invoice(&mut self, subscription: &str, fields: Value) -> String {
        let (price, customer) =
            (self.get_field(subscription, "/items/data/0/price/id"), self.get_field(subscription, "/customer"));
        let (product, total) =
            (self.get_field(&price, "/product"), self.object(&price)["unit_amount"].as_i64().unwrap_or(0));
        let mut line = self.build_line(&format!("1 × {}", self.get_field(&product, "/name")), total, 30);
        line["pricing"] = json!({"type": "price_details", "price_details": {"price": price, "product": product}});
        line["parent"] = json!({"type": "subscription_item_details", "subscription_item_details":
                                {"subscription": subscription, "subscription_item": "si_1", "proration": false}});
        let mut invoice = json!({
            "object": "invoice", "status": "open", "number": format!("A1B2C3-{:04}", self.id_count), "billing_reason": "subscription_cycle",
            "customer": customer, "customer_email": self.object(&customer)["email"], "customer_name": self.object(&customer)["name"],
            "parent": {"type": "subscription_details", "subscription_details": {"subscription": subscription, "metadata": {}}},
            "currency": "usd", "lines": build_list(vec![line]), "subtotal": total, "total": total, "total_taxes": [],
            "amount_due": total, "amount_paid": 0, "amount_remaining": total, "attempt_count": 0, "next_payment_attempt": null,
            "status_transitions": {"finalized_at": self.now, "paid_at": null}, "collection_method": "charge_automatically",
            "hosted_invoice_url": "https://invoice.stripe.com/i/sample", "invoice_pdf": "https://pay.stripe.com/invoice/sample/pdf",
        });
        super::merge(
            &mut invoice,
            json!({
                "amount_overpaid": 0, "amount_shipping": 0, "attempted": true, "automatic_tax": {"enabled": false},
                "default_tax_rates": [], "discounts": [], "issuer": {"type": "self"}, "payment_settings": {},
                "period_start": self.now - 30 * DAY, "period_end": self.now, "starting_balance": 0,
                "post_payment_credit_notes_amount": 0, "pre_payment_credit_notes_amount": 0,
                "test_clock": self.object(subscription)["test_clock"],
            }),
        );
        self.add("in", invoice, fields)
    }

    pub fn pay_invoice(&mut self, invoice: &str) -> &mut Delivery {
        let (due, attempts) = (&self.object(invoice)["amount_due"], self.object(invoice)["attempt_count"].as_i64());
        let paid = json!({"status": "paid", "amount_paid": due, "amount_remaining": 0, "next_payment_attempt": null,
                          "attempt_count": attempts.max(Some(1)), "status_transitions": {"paid_at": self.now}});
        self.emit("invoice.paid", invoice, paid)
    }

    /// Emits `invoice.payment_failed`. `retry` is the time offset of the next attempt.
    pub fn fail_invoice(&mut self, invoice: &str, attempt: i64, retry: Option<i64>) -> &mut Delivery {
        let failed = json!({"attempt_count": attempt, "next_payment_attempt": retry.map(|at| self.time(at))});
        self.emit("invoice.payment_failed", invoice, failed)
    }

    pub fn update_subscription(&mut self, subscription: &str, changes: Value) -> &mut Delivery {
        self.emit("customer.subscription.updated", subscription, changes)
    }

    /// Creates a PaymentIntent, linked to `invoice` if given, without emitting an event.
    pub fn add_payment_intent(&mut self, customer: Option<&str>, invoice: Option<&str>, fields: Value) -> String {
        let intent = json!({"object": "payment_intent", "status": "succeeded", "customer": customer, "amount": 4900, "currency": "usd",
                            "amount_capturable": 0, "amount_received": 0, "capture_method": "automatic",
                            "confirmation_method": "automatic", "payment_method_types": ["card"], "receipt_email": null});
        let intent = self.add("pi", intent, fields);
        if let Some(invoice) = invoice {
            let link = json!({"object": "invoice_payment", "invoice": invoice, "amount_requested": 4900, "currency": "usd", "status": "open",
                              "is_default": true, "status_transitions": {}, "payment": {"type": "payment_intent", "payment_intent": intent}});
            self.add("inpay", link, json!({}));
        }
        intent
    }

    /// Creates a charge for the PaymentIntent `intent` without emitting an event.
    pub fn add_charge(&mut self, intent: &str, fields: Value) -> String {
        let card = json!({"brand": "visa", "last4": "4242", "exp_month": 12, "exp_year": 2034});
        let charge = json!({"object": "charge", "status": "succeeded", "payment_intent": intent, "customer": self.object(intent)["customer"],
                            "amount": 4900, "amount_captured": 4900, "amount_refunded": 0, "currency": "usd", "captured": true,
                            "paid": true, "refunded": false, "disputed": false, "billing_details": {"email": null},
                            "receipt_email": null, "payment_method_details": {"type": "card", "card": card}});
        self.add("ch", charge, fields)
    }

    /// Emits the events of a successful payment of `invoice`, but not `invoice.paid`. Returns the charge's id.
    pub fn collect_payment(&mut self, invoice: &str, charge_fields: Value) -> String {
        let (customer, amount) = (self.get_field(invoice, "/customer"), self.object(invoice)["amount_due"].clone());
        let intent = self.add_payment_intent(Some(&customer), Some(invoice), json!({"amount": amount}));
        let mut fields = json!({"amount": amount, "amount_captured": amount});
        super::merge(&mut fields, charge_fields);
        let charge = self.add_charge(&intent, fields);
        self.emit("charge.succeeded", &charge, json!({}));
        let link = self.objects().find(|object| object["payment"]["payment_intent"] == *intent);
        if let Some(link) =
            link.and_then(|link| link["id"].as_str()).map(str::to_owned).filter(|_| self.shape == Shape::Current)
        {
            self.emit("invoice_payment.paid", &link, json!({"status": "paid"}));
        }
        charge
    }

    /// Creates a coupon with `terms`, and a discount that applies it until `end`. Returns the discount's id.
    pub fn add_discount(&mut self, customer: &str, terms: Value, end: Option<i64>) -> String {
        let coupon = self.add("coupon", json!({"object": "coupon", "duration": "forever", "valid": true}), terms);
        self.emit("coupon.created", &coupon, json!({}));
        let discount = json!({"object": "discount", "customer": customer, "source": {"type": "coupon", "coupon": coupon},
                              "start": self.now, "end": end.map(|end| self.time(end))});
        self.add("di", discount, json!({}))
    }

    /// Puts `subscription` on a schedule that moves it to `price` for the period from `start` to `end`.
    pub fn schedule_price(&mut self, subscription: &str, price: &str, (start, end): (i64, i64)) -> String {
        let (current, [start, end]) = (self.object(subscription), [start, end].map(|offset| self.time(offset)));
        let item = &current["items"]["data"][0];
        let discounts =
            Value::from_iter(current["discounts"].as_array().into_iter().flatten().map(|id| json!({"discount": id})));
        let build_phase = |price: &Value, start, end| {
            json!({"start_date": start, "end_date": end, "currency": "usd", "discounts": discounts,
                   "items": [{"price": price, "quantity": item["quantity"]}]})
        };
        let schedule = json!({
            "object": "subscription_schedule", "status": "active", "end_behavior": "release", "customer": current["customer"],
            "subscription": subscription, "current_phase": {"start_date": self.now, "end_date": start},
            "phases": [build_phase(&item["price"]["id"], self.now, start), build_phase(&price.into(), start, end)],
        });
        let id = self.add("sub_sched", schedule, json!({}));
        self.emit("price.created", price, json!({}));
        self.emit("subscription_schedule.created", &id, json!({}));
        self.update_subscription(subscription, json!({"schedule": id}));
        id
    }

    pub fn add_refund(&mut self, charge: &str, amount: i64) -> String {
        let of = self.object(charge);
        let refund = json!({"object": "refund", "status": "succeeded", "amount": amount, "currency": "usd", "charge": charge,
                            "payment_intent": of["payment_intent"], "customer": of["customer"]});
        let id = self.add("re", refund, json!({}));
        self.emit("refund.created", &id, json!({}));
        id
    }

    /// Creates a guest's paid Checkout Session without emitting an event.
    pub fn add_checkout_session(&mut self, email: &str, fields: Value) -> String {
        let session = json!({
            "object": "checkout.session", "mode": "payment", "status": "complete", "payment_status": "paid", "customer": null,
            "customer_details": {"email": email, "name": "Sample Guest"}, "payment_intent": self.add_payment_intent(None, None, json!({})),
            "amount_subtotal": 2500, "amount_total": 2500, "currency": "usd", "invoice": null, "locale": "auto",
            "invoice_creation": {"enabled": false, "invoice_data": {}}, "automatic_tax": {"enabled": false}, "custom_fields": [],
            "custom_text": {}, "expires_at": self.now + DAY, "payment_method_types": ["card"], "shipping_options": [],
        });
        self.add("cs", session, fields)
    }

    /// Builds a Checkout Session line item. Stripe returns these only from the API, not in events.
    pub fn build_session_line(&mut self, description: &str, amount: i64, price: &str) -> Value {
        json!({"id": self.new_id("li"), "object": "item", "description": description, "amount_subtotal": amount, "amount_total": amount,
               "amount_discount": 0, "amount_tax": 0, "currency": "usd", "quantity": 1, "price": self.object(price)})
    }

    pub fn add_tax_rate(&mut self, name: &str, percentage: f64) -> String {
        let rate = json!({"object": "tax_rate", "display_name": name, "percentage": percentage, "active": true, "inclusive": false});
        self.add("txr", rate, json!({}))
    }

    pub fn add_test_clock(&mut self, frozen_at: i64) -> String {
        let clock = json!({"object": "test_helpers.test_clock", "frozen_time": self.time(frozen_at), "status": "ready",
                           "status_details": {}, "deletes_after": self.now + 30 * DAY});
        let id = self.add("clock", clock, json!({}));
        self.emit("test_helpers.test_clock.created", &id, json!({}));
        id
    }
}

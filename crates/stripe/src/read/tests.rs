use billhook_domain::Settlement;
use billhook_domain::object::{Customer, FromObject, Subscription};
use serde_json::{Value, json};

use super::*;

fn read(name: &str, data: Value) -> Result<Event, ReadError> {
    read_event(
        json!({"id": "evt_1", "type": name, "created": 100, "data": data}).to_string().as_bytes(),
        AccountContext::default(),
    )
}

fn read_paid_document(fields: Value) -> Result<ReceiptDetails, ReadError> {
    let mut invoice = json!({"id": "in_1", "status": "paid", "currency": "usd", "subtotal": 1000, "total": 1000,
                             "amount_due": 1000, "amount_paid": 1000});
    invoice.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    Ok(read("invoice.paid", json!({"object": invoice}))?.document.unwrap())
}

#[test]
fn an_unreadable_field_is_named_and_its_value_is_not() {
    for (fields, expected) in [
        (json!({"total": "kim@example.com"}), "cannot read `data.object.total`: expected i64"),
        (
            json!({"lines": {"data": [{"amount": 1}, {}]}}),
            "cannot read `data.object.lines.data[1].amount`: it is missing",
        ),
        (json!({"currency": "dollars"}), "cannot read `data.object.currency`: not a currency code of three letters"),
        (
            json!({"amount_due": i64::MIN}),
            "cannot read `data.object.amount_due`: more than any amount that Stripe handles",
        ),
        (json!({"id": null}), "cannot read `data.object.id`: it is missing"),
    ] {
        assert_eq!(read_paid_document(fields).unwrap_err().to_string(), expected);
    }
}

#[test]
fn an_event_of_an_unknown_type_is_read_whatever_it_holds() {
    assert!(read("meter.melted", json!({"object": 7})).unwrap().object.is_none());
}

#[test]
fn text_loses_its_control_characters_and_survives_half_an_emoji() {
    let body = br#"{"type": "customer.updated", "created": 1, "data": {"previous_attributes": {"email": "a@b.c"},
                    "object": {"id": "cus_1", "name": " K\u0000im\r\nLee\u202e\ud83d"}}}"#;
    let event = read_event(body, AccountContext::default()).unwrap();
    let name = Customer::of(event.object.as_ref().unwrap()).unwrap().name.clone().unwrap();
    assert_eq!(name.trim_end_matches('\u{fffd}'), "Kim Lee");
    assert_eq!(Customer::of(&event.before.unwrap()).unwrap().email.as_deref(), Some("a@b.c"));
}

#[test]
fn a_receipts_rows_add_up() {
    for (fields, expected) in [
        // A discount on one line: Stripe's subtotal is already net of it.
        (json!({"total_discount_amounts": [{"amount": 200}]}), (1200, 200, 0, 0, Settlement::Charged)),
        // An invoice-level discount, in an API version that omits its amount.
        (json!({"subtotal": 1200, "tax": 100}), (1200, 300, 0, 0, Settlement::Charged)),
        (json!({"amount_due": 400, "starting_balance": -600}), (1000, 0, 600, 0, Settlement::Charged)),
        (json!({"amount_due": 0, "amount_paid": 0, "starting_balance": -5000}), (1000, 0, 1000, 0, Settlement::Credit)),
        (json!({"amount_due": 1030, "starting_balance": 30}), (1000, 0, 0, 30, Settlement::Charged)),
        (
            json!({"amount_due": 0, "amount_paid": 0, "starting_balance": -980}),
            (1000, 0, 980, -20, Settlement::Carried),
        ),
        (json!({"paid_out_of_band": true, "amount_paid": 0}), (1000, 0, 0, 0, Settlement::OutsideStripe)),
        (json!({"amount_paid_off_stripe": 1000}), (1000, 0, 0, 0, Settlement::OutsideStripe)),
    ] {
        let d = read_paid_document(fields.clone()).unwrap();
        assert_eq!((d.subtotal, d.discount, d.credit, d.carried, d.settlement), expected, "{fields}");
    }
}

#[test]
fn a_price_in_another_currency_than_the_subscriptions_is_not_shown() {
    let unit_price = |currency| {
        let price = json!({"id": "price_1", "currency": "usd", "unit_amount": 500, "recurring": {"interval": "month"}});
        let object = json!({"id": "sub_1", "customer": "cus_1", "status": "active", "currency": currency,
                            "items": {"data": [{"price": price}]}});
        let event = read("customer.subscription.created", json!({"object": object})).unwrap();
        Subscription::of(&event.object.unwrap()).unwrap().plan.items()[0].unit_price.as_ref().map(|price| price.amount)
    };
    assert_eq!((unit_price("usd"), unit_price("eur")), (Some(500), None));
}

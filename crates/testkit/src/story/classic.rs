//! Converts an object to its shape in Stripe API versions before 2025-03-31.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::merge;

fn take_field(object: &mut Value, key: &str) -> Value {
    object.as_object_mut().and_then(|object| object.remove(key)).unwrap_or_default()
}

pub(super) fn to_classic_shape(mut object: Value, others: &HashMap<String, Value>) -> Value {
    // The current shape links an invoice to its payment with an InvoicePayment. The classic shape stores each id on the
    // other object.
    let link = |predicate: &dyn Fn(&Value) -> bool| {
        others
            .values()
            .filter(|other| other["object"] == "invoice_payment")
            .find(|other| predicate(other))
            .cloned()
            .unwrap_or_default()
    };
    let moved = match object["object"].as_str().unwrap_or_default() {
        "invoice" => {
            object["lines"]["data"].as_array_mut().into_iter().flatten().for_each(|line| reshape_line(line, others));
            let details = take_field(&mut object, "parent")["subscription_details"].clone();
            let taxes = take_field(&mut object, "total_taxes");
            let tax = |tax: &Value| {
                json!({"amount": tax["amount"], "inclusive": tax["tax_behavior"] == "inclusive",
                       "tax_rate": tax["tax_rate_details"]["tax_rate"], "taxability_reason": tax["taxability_reason"]})
            };
            json!({
                "subscription": details["subscription"], "subscription_details": {"metadata": details["metadata"]},
                "paid": object["status"] == "paid", "paid_out_of_band": take_field(&mut object, "amount_paid_off_stripe").as_i64() > Some(0),
                "payment_intent": link(&|link| link["invoice"] == object["id"])["payment"]["payment_intent"],
                "total_tax_amounts": taxes.as_array().into_iter().flatten().map(tax).collect::<Value>(),
            })
        }
        "subscription" => {
            take_field(&mut object, "billing_mode");
            let items = object["items"]["data"].as_array_mut().into_iter().flatten();
            let periods = Vec::from_iter(
                items.map(|item| (take_field(item, "current_period_start"), take_field(item, "current_period_end"))),
            );
            let (start, end) = periods.into_iter().next().unwrap_or_default();
            json!({"current_period_start": start, "current_period_end": end})
        }
        "charge" | "payment_intent" => {
            let intent = object.get("payment_intent").unwrap_or(&object["id"]);
            json!({"invoice": link(&|link| &link["payment"]["payment_intent"] == intent)["invoice"]})
        }
        "discount" => {
            json!({"coupon": take_field(&mut object, "source")["coupon"].as_str().and_then(|id| others.get(id))})
        }
        "credit_note" => json!({"refund": take_field(&mut object, "refunds")[0]["refund"]}),
        "refund" => {
            take_field(&mut object, "customer");
            json!({})
        }
        _ => json!({}),
    };
    merge(&mut object, moved);
    object
}

fn reshape_line(line: &mut Value, others: &HashMap<String, Value>) {
    let item = take_field(line, "parent")["subscription_item_details"].clone();
    let price = take_field(line, "pricing")["price_details"]["price"].as_str().and_then(|id| others.get(id)).cloned();
    let kind = if item.is_object() && item["proration"] != true { "subscription" } else { "invoiceitem" };
    merge(
        line,
        json!({"type": kind, "proration": item["proration"] == true, "subscription": item["subscription"], "price": price}),
    );
}

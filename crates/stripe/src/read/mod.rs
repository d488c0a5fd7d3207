//! The tolerant reader. It relies on which fields are present, never on the API version string, since old versions gain
//! new fields too. Unknown fields and values are accepted. If a required field cannot be parsed, the error names it.

mod checkout;
mod customer;
pub(crate) mod field;
mod invoice;
mod line;
mod payment;
mod pricing;
mod subscription;

use std::collections::BTreeMap;

use billhook_domain::object::Object;
use billhook_domain::{AccountContext, Event, Id, ReceiptDetails};
use serde::Deserialize;
use serde_json::value::RawValue;

use self::field::{Text, Time};
pub(crate) use self::line::{RawLine, RawSessionLine};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot read `{field}`: {problem}")]
pub struct ReadError {
    pub field: String,
    problem: String,
}

impl ReadError {
    pub(crate) fn missing(field: &str) -> Self {
        Self { field: field.into(), problem: "it is missing".into() }
    }
}

/// Parses `json`. `json_path` is its path within the event or reply, for error messages.
pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a [u8], json_path: &str) -> Result<T, ReadError> {
    // Path tracking slows every field, so it is used only to parse again after a failure.
    serde_json::from_slice(json).map_err(|error| {
        let traced = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(json));
        let path = traced.err().map(|error| error.path().to_string()).unwrap_or_default();
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
        let missing = message.strip_prefix("missing field `").map(|rest| rest.trim_end_matches('`'));
        let parts = [json_path, &path, missing.unwrap_or_default()];
        let field = parts.into_iter().filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join(".");
        // Omit the value that Serde quotes in its message, which may be a person's address.
        let problem = match message.rsplit_once(", expected ") {
            _ if missing.is_some() => "it is missing".into(),
            Some((_, expected)) => format!("expected {expected}"),
            None => message.to_owned(),
        };
        ReadError { field: field.replace(char::is_control, ""), problem }
    })
}

/// A parsed object, with its receipt details and embedded objects.
pub(crate) struct ParsedObject {
    pub id: Option<Id>,
    pub object: Object,
    pub document: Option<ReceiptDetails>,
    pub embedded: Vec<(Id, Object)>,
}

impl ParsedObject {
    fn new(id: field::Ref, object: impl Into<Object>) -> Self {
        Self { id: Some(id.0), object: object.into(), document: None, embedded: Vec::new() }
    }

    pub(crate) fn into_objects(self) -> impl Iterator<Item = (Id, Object)> {
        self.id.map(|id| (id, self.object)).into_iter().chain(self.embedded)
    }
}

/// A field that holds either the id of an object or, if expanded, the object.
pub(super) type Expandable = Box<RawValue>;

/// Returns the id in `field`. If `field` is a readable `resource`, also adds it and its own objects to `embedded`.
fn read_expandable(field: Option<Expandable>, resource: &str, embedded: &mut Vec<(Id, Object)>) -> Option<Id> {
    let json = field.as_deref()?.get().as_bytes();
    if json.starts_with(b"{") {
        embedded
            .extend(read_object(resource, json, "").ok().flatten().into_iter().flat_map(ParsedObject::into_objects));
    }
    serde_json::from_slice(json).ok().map(|field::Ref(id)| id)
}

/// Reads a list of discounts, or the single `discount` of older API versions.
fn read_discounts(
    list: Option<Vec<Expandable>>,
    single: Option<Expandable>,
    embedded: &mut Vec<(Id, Object)>,
) -> Vec<Id> {
    let single = read_expandable(single, "customer.discount", embedded);
    let listed =
        list.into_iter().flatten().filter_map(|entry| read_expandable(Some(entry), "customer.discount", embedded));
    let ids = Vec::from_iter(listed);
    if ids.is_empty() { Vec::from_iter(single) } else { ids }
}

/// Parses `json` as a `resource`, which is the prefix of its event types. `None` if billhook does not store that type.
pub(crate) fn read_object(resource: &str, json: &[u8], json_path: &str) -> Result<Option<ParsedObject>, ReadError> {
    Ok(Some(match resource {
        "invoice" => parse::<invoice::RawInvoice>(json, json_path)?.read(),
        "invoice_payment" => parse::<payment::RawInvoicePayment<'_>>(json, json_path)?.read(json_path)?,
        "credit_note" => parse::<payment::RawCreditNote>(json, json_path)?.read(),
        "tax_id" => parse::<line::RawTaxId>(json, json_path)?.read(),
        "tax_rate" => parse::<line::RawTaxRate>(json, json_path)?.read(),
        "checkout.session" => parse::<checkout::RawSession>(json, json_path)?.read(),
        "customer" => parse::<customer::RawCustomer>(json, json_path)?.read(),
        "customer.source" | "payment_method" => parse::<customer::RawPaymentMethod>(json, json_path)?.read(),
        "customer.subscription" => parse::<subscription::RawSubscription>(json, json_path)?.read(),
        "subscription_schedule" => parse::<pricing::RawSchedule>(json, json_path)?.read(),
        "price" => parse::<pricing::RawPrice>(json, json_path)?.read(),
        "coupon" => parse::<pricing::RawCoupon>(json, json_path)?.read(),
        "customer.discount" => parse::<pricing::RawDiscount>(json, json_path)?.read(),
        "product" => parse::<subscription::RawProduct>(json, json_path)?.read(),
        "test_helpers.test_clock" => parse::<subscription::RawTestClock>(json, json_path)?.read(),
        "charge" => parse::<payment::RawCharge>(json, json_path)?.read(),
        "payment_intent" => parse::<payment::RawPaymentIntent>(json, json_path)?.read(),
        "refund" | "charge.refund" => parse::<payment::RawRefund>(json, json_path)?.read(),
        "charge.dispute" => parse::<payment::RawDispute>(json, json_path)?.read(),
        _ => return Ok(None),
    }))
}

pub(crate) fn get_resource_name(event_name: &str) -> &str {
    event_name.rsplit_once('.').map_or("", |(resource, _)| resource)
}

#[derive(Deserialize)]
struct RawEvent<'a> {
    #[serde(rename = "type")]
    name: Text,
    created: Time,
    #[serde(borrow)]
    data: Option<RawData<'a>>,
}

#[derive(Deserialize)]
struct RawData<'a> {
    #[serde(borrow)]
    object: Option<&'a RawValue>,
    previous_attributes: Option<&'a RawValue>,
}

/// Reads a snapshot event.
pub fn read_event(body: &[u8], account_context: AccountContext) -> Result<Event, ReadError> {
    let RawEvent { name: Text(name), created: Time(created), data } = parse(body, "")?;
    let (object, previous) = data.map_or((None, None), |data| (data.object, data.previous_attributes));
    let resource = get_resource_name(&name);
    let parsed = read_object(resource, object.map_or("null", RawValue::get).as_bytes(), "data.object")?;
    let mut event = Event {
        account_context,
        name: name.clone(),
        created,
        object_id: None,
        object: None,
        before: None,
        document: None,
        embedded: Vec::new(),
    };
    let Some(mut parsed) = parsed else { return Ok(event) };

    if let Some((object, previous)) = object.zip(previous) {
        event.before = match read_object(
            resource,
            apply_previous_attributes(object, previous, 0).as_bytes(),
            "data.previous_attributes",
        ) {
            Ok(before) => before.map(|before| before.object),
            Err(error) if name == "customer.subscription.updated" => return Err(error),
            // For other event types the previous state only breaks ties, so an error does not fail the event.
            Err(_) => None,
        };
    }
    // Apply the state that only the event type indicates.
    match (name.as_str(), &mut parsed.object) {
        ("customer.deleted", Object::Customer(customer)) => customer.deleted = true,
        ("checkout.session.async_payment_failed", Object::Session(session)) => {
            session.payment = billhook_domain::object::SessionPayment::Failed;
        }
        ("customer.discount.deleted", Object::Discount(discount)) => discount.deleted = true,
        // A later event about the charge would repeat an expiry date that may be outdated.
        (name, Object::Charge(_)) if name != "charge.succeeded" => {
            parsed.embedded.retain(|(_, object)| !matches!(object, Object::PaymentMethod(_)));
        }
        ("invoice.upcoming", _) => parsed.id = None,
        _ if parsed.id.is_none() => return Err(ReadError::missing("data.object.id")),
        _ => {}
    }
    Ok(Event {
        object_id: parsed.id,
        object: Some(parsed.object),
        document: parsed.document,
        embedded: parsed.embedded,
        ..event
    })
}

/// Merges `patch` into `base` with Stripe's semantics: nested objects are merged, and any other value is replaced.
pub(crate) fn apply_previous_attributes(base: &RawValue, patch: &RawValue, depth: u8) -> String {
    let members = |raw| serde_json::from_str::<BTreeMap<String, &RawValue>>(RawValue::get(raw)).ok();
    let Some((base, patch)) = (depth < 8).then(|| members(base).zip(members(patch))).flatten() else {
        return patch.get().to_owned();
    };
    let kept =
        base.iter().filter(|(key, _)| !patch.contains_key(*key)).map(|(key, value)| (key, value.get().to_owned()));
    let patched_entries = patch.iter().map(|(key, value)| {
        (key, base.get(key).map_or(value.get().into(), |old| apply_previous_attributes(old, value, depth + 1)))
    });
    let members: Vec<String> = kept
        .chain(patched_entries)
        .map(|(key, value)| format!("{}:{value}", serde_json::Value::from(&**key)))
        .collect();
    format!("{{{}}}", members.join(","))
}

#[cfg(test)]
mod tests;

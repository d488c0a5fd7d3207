//! Wraps an object from Stripe's API in an event, so that it can enter the inbox like any other.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::value::RawValue;

#[derive(Serialize)]
#[serde(tag = "object", rename = "event")]
pub(crate) struct SyntheticEvent<'a> {
    pub id: &'a str,
    #[serde(rename = "type")]
    pub name: &'a str,
    pub created: i64,
    pub livemode: bool,
    pub data: EventData<'a>,
}

#[derive(Serialize)]
pub(crate) struct EventData<'a> {
    /// `None` if the object is not valid JSON. The event is then unreadable, like a webhook with such an object.
    pub object: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_attributes: Option<&'a RawValue>,
}

impl SyntheticEvent<'_> {
    pub(crate) fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("the event has only strings, numbers and JSON")
    }
}

/// Builds the JSON body of an event of type `name` whose `data.object` is `object`.
pub fn build_event(id: &str, name: &str, created: Timestamp, livemode: bool, object: &[u8]) -> Vec<u8> {
    let data = EventData { object: serde_json::from_slice(object).ok(), previous_attributes: None };
    SyntheticEvent { id, name, created: created.as_second(), livemode, data }.to_json()
}

//! Thin events, which reference an object instead of containing it.
//!
//! A thin event is converted to its equivalent snapshot event, which enters the inbox. The rules thus handle only
//! snapshot events, and a snapshot that Stripe also delivers is an ordinary duplicate.

use billhook_domain::AccountContext;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::api::{ApiError, Client};
use crate::read::field::{Ref, Text, Time, read_id};
use crate::read::{ReadError, apply_previous_attributes, get_resource_name, parse, read_object};
use crate::synthetic_event::{EventData, SyntheticEvent};

#[derive(Deserialize)]
pub struct ThinEvent {
    id: Ref,
    #[serde(rename = "type")]
    name: Text,
    created: Time,
    #[serde(default)]
    livemode: bool,
    related_object: Option<RelatedObject>,
    snapshot_event: Option<Ref>,
    changes: Option<Changes>,
}

#[derive(Deserialize)]
struct RelatedObject {
    url: Text,
}

#[derive(Deserialize)]
struct Changes {
    before: Option<Box<RawValue>>,
    after: Option<Box<RawValue>>,
}

pub enum Snapshot {
    /// The body of the equivalent snapshot event.
    Body(Vec<u8>),
    ObjectDeleted,
    /// The event has neither a `snapshot_event` nor a `related_object`, as with `v1.invoice.upcoming`.
    NoObject,
}

impl ThinEvent {
    pub fn read(body: &[u8]) -> Result<Self, ReadError> {
        parse(body, "")
    }

    /// Returns the type of the equivalent snapshot event, or `None` if billhook does not store its resource.
    pub fn get_snapshot_type(&self) -> Option<&str> {
        let name = self.name.0.strip_prefix("v1.")?;
        // `read_object` fails on `null` exactly for the resources that billhook stores.
        read_object(get_resource_name(name), b"null", "").is_err().then_some(name)
    }

    /// Fails with [`ApiError::UnknownEvent`] if Stripe has neither the event nor its object.
    pub async fn fetch_snapshot(self, client: &Client, account_context: &AccountContext) -> Result<Snapshot, ApiError> {
        let fetched = client.fetch_thin_event(account_context, &self.id.0).await?;
        let is_known = fetched.is_some();
        let absent = |snapshot| if is_known { Ok(snapshot) } else { Err(ApiError::UnknownEvent) };
        let full = match fetched {
            Some(body) if self.snapshot_event.is_none() => Self::read(&body)?,
            Some(body) => Self { snapshot_event: self.snapshot_event, ..Self::read(&body)? },
            None => self,
        };
        let name = full.get_snapshot_type().unwrap_or_default().to_owned();
        if let Some(snapshot_event_id) = read_id(full.snapshot_event)
            && let Some(body) = client.fetch_event(account_context, &snapshot_event_id).await?
        {
            return Ok(Snapshot::Body(body.to_vec()));
        }
        // Stripe returns only the object's current state, so the event's `changes` are applied to it.
        let Some(related) = full.related_object else { return absent(Snapshot::NoObject) };
        let Some(current) = client.fetch_related_object(account_context, &related.url.0).await? else {
            return absent(Snapshot::ObjectDeleted);
        };
        let current: &RawValue = parse(&current, "related_object")?;
        let (before, after) = full.changes.map_or((None, None), |changes| (changes.before, changes.after));
        let object =
            after.map_or_else(|| current.get().to_owned(), |after| apply_previous_attributes(current, &after, 0));
        let data = EventData { object: serde_json::from_str(&object).ok(), previous_attributes: before.as_deref() };
        let (id, created) = (&format!("{}:snapshot", full.id.0), full.created.0.as_second());
        Ok(Snapshot::Body(SyntheticEvent { id, name: &name, created, livemode: full.livemode, data }.to_json()))
    }
}

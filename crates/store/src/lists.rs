//! Filtered lists of events and messages, newest first. Pages, timelines and bulk actions all select their rows here,
//! so a bulk action affects the same rows that its list shows.

use jiff::Timestamp;
use uuid::Uuid;

use crate::messages::MessageRef;
use crate::{Result, Store, StoredReason, Time, to_sql};

/// A filter on events or messages. A row must match every field that is `Some`.
#[derive(Clone, Default)]
pub struct ListQuery {
    pub ids: Option<Vec<String>>,
    /// An event's type, or a message's kind.
    pub name: Option<String>,
    /// Matches rows whose customer id or object id is in this list.
    pub about: Option<Vec<String>>,
    pub states: Option<Vec<String>>,
    pub channel: Option<String>,
    pub scopes: Option<Vec<String>>,
    /// `live` or `test`.
    pub mode: Option<String>,
    /// The minimum number of attempts of a message, or of failures of an event.
    pub attempts: Option<i32>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Only rows that existed at this time, and messages whose state has not changed since.
    pub as_of: Option<Timestamp>,
    /// Only rows after this cursor.
    pub after: Option<Cursor>,
}

/// A row's position in its list: its timestamp, and its id as a number.
#[derive(Clone, Copy)]
pub struct Cursor(pub Timestamp, pub u128);

#[derive(Clone, Debug)]
pub struct EventRow {
    pub row: i64,
    pub id: String,
    pub name: String,
    /// `live` or `test`, then `:acct_...` unless it is the main account.
    pub scope: String,
    /// `webhook`, or `fetched` from Stripe's API.
    pub source: String,
    pub api_version: Option<String>,
    pub object: Option<String>,
    pub customer: Option<String>,
    pub received_at: Time,
    pub state: String,
    /// The result of interpreting the event, with its reason.
    pub outcome: Option<String>,
    pub failures: i32,
    pub replays: i32,
    pub is_dismissed: bool,
    /// Whether the event's body is still stored. A replay requires it.
    pub has_body: bool,
    pub trace_id: String,
}

#[derive(Clone, Debug)]
pub struct MessageRow {
    pub id: Uuid,
    pub kind: String,
    /// `email`, `draft`, `sms`, `webhook`, `slack` or `staff`.
    pub channel: String,
    /// The contact's id, or the name of the webhook's destination.
    pub audience: Option<String>,
    pub state: String,
    pub reason: Option<StoredReason>,
    /// The most significant delivery status that the provider reported. `None` if it reported none.
    pub delivery: Option<String>,
    pub scope: String,
    pub object: String,
    pub customer: Option<String>,
    pub recipient: Option<String>,
    /// The name of the transition that created the message.
    pub transition: String,
    /// The Stripe id of the event that raised the message. `None` if a timer raised it.
    pub event: Option<String>,
    pub raised_at: Time,
    pub changed_at: Time,
    /// When the message's job is next due. `None` if it has no job.
    pub due_at: Option<Time>,
    pub attempts: i32,
    pub shadow: bool,
    pub resend_of: Option<Uuid>,
    pub provider: Option<String>,
    pub provider_id: Option<String>,
    pub template_version: Option<String>,
    pub trace_id: String,
    pub traceparent: String,
}

impl EventRow {
    pub fn get_cursor(&self) -> Cursor {
        Cursor(self.received_at.0, self.row.unsigned_abs().into())
    }
}

impl MessageRow {
    pub fn get_cursor(&self) -> Cursor {
        Cursor(self.raised_at.0, self.id.as_u128())
    }

    pub fn to_message_ref(&self) -> MessageRef {
        MessageRef::new(self.id, &self.scope, self.object.clone(), self.customer.clone(), self.traceparent.clone())
    }
}

impl Store {
    pub async fn list_events(&self, list_query: &ListQuery, limit: usize) -> Result<Vec<EventRow>> {
        let mut tx = self.begin_reporting_transaction().await?;
        let rows = sqlx::query_as!(
            EventRow,
            r#"SELECT e.id AS row, e.stripe_id AS id, e.type AS name, e.scope, e.source, e.api_version, e.object_id AS object,
                      e.customer_id AS customer, e.received_at AS "received_at: Time", e.state, e.outcome, e.failures, e.replays, e.is_dismissed,
                      (SELECT true FROM event_bodies WHERE event_id = e.id) IS NOT NULL AS "has_body!",
                      split_part(e.traceparent, '-', 2) AS "trace_id!"
               FROM (
                   SELECT id FROM events
                   WHERE ($1::text[] IS NULL OR stripe_id = ANY($1)) AND ($2::text IS NULL OR type = $2)
                     AND ($3::text[] IS NULL OR (customer_id = ANY($3) AND state <> 'pending')
                          OR (object_id = ANY($3) AND state <> 'pending') OR (blocks = ANY($3) AND state = 'pending')
                          OR (cardinality($3) = 1 AND object_id = ANY($3) AND state = 'pending'))
                     AND ($4::text[] IS NULL OR state = ANY($4)) AND ($5::text[] IS NULL OR scope = ANY($5))
                     AND ($6::text IS NULL OR starts_with(scope, $6)) AND ($7::int IS NULL OR failures >= $7)
                     AND ($8::timestamptz IS NULL OR received_at >= $8) AND ($9::timestamptz IS NULL OR received_at <= $9)
                     AND ($10::timestamptz IS NULL OR (received_at, id) < ($10, $11::bigint))
                   ORDER BY received_at DESC, id DESC LIMIT $12
               ) page JOIN events e USING (id)
               ORDER BY e.received_at DESC, e.id DESC"#,
            list_query.ids.as_deref(),
            list_query.name,
            list_query.about.as_deref(),
            list_query.states.as_deref(),
            list_query.scopes.as_deref(),
            list_query.mode,
            list_query.attempts,
            list_query.since.map(to_sql),
            list_query.until.into_iter().chain(list_query.as_of).min().map(to_sql),
            list_query.after.map(|cursor| to_sql(cursor.0)),
            list_query.after.map(|cursor| cursor.1 as i64),
            limit as i64,
        );
        Ok(rows.fetch_all(&mut *tx).await?)
    }

    pub async fn list_messages(&self, list_query: &ListQuery, limit: usize) -> Result<Vec<MessageRow>> {
        let ids = list_query.ids.as_ref().map(|ids| ids.iter().filter_map(|id| id.parse().ok()).collect::<Vec<Uuid>>());
        let mut tx = self.begin_reporting_transaction().await?;
        let rows = sqlx::query_as!(
            MessageRow,
            r#"SELECT m.id, m.kind, m.channel, m.audience, m.state, m.reason AS "reason: StoredReason", m.scope, m.object_id AS object, m.customer_id AS customer, m.recipient,
                      m.raised_at AS "raised_at: Time", m.changed_at AS "changed_at: Time", m.attempt AS attempts, m.shadow,
                      m.resend_of, m.provider, m.provider_id, m.template_version, m.traceparent,
                      split_part(m.traceparent, '-', 2) AS "trace_id!", t.name AS transition,
                      (SELECT stripe_id FROM events WHERE id = t.event_id) AS event,
                      (SELECT status FROM message_deliveries WHERE message_id = m.id) AS delivery,
                      (SELECT due_at FROM outbox WHERE message_id = m.id) AS "due_at: Time"
               FROM (
                   SELECT id FROM messages
                   WHERE ($1::uuid[] IS NULL OR id = ANY($1)) AND ($2::text IS NULL OR kind = $2)
                     AND ($3::text[] IS NULL OR object_id = ANY($3) OR customer_id = ANY($3))
                     -- Only a detour is in an index.
                     AND ($4::text[] IS NULL OR CASE WHEN $4 && '{pending, sending, sent}' THEN state ELSE detour END = ANY($4))
                     AND ($7::int IS NULL OR (attempt >= $7 AND ($7 < 2 OR detour IS NOT NULL)))
                     AND ($5::text[] IS NULL OR scope = ANY($5)) AND ($6::text IS NULL OR starts_with(scope, $6))
                     AND ($8::timestamptz IS NULL OR raised_at >= $8) AND ($9::timestamptz IS NULL OR raised_at <= $9)
                     AND ($10::timestamptz IS NULL OR (raised_at, id) < ($10, $11::uuid))
                     AND ($13::timestamptz IS NULL OR changed_at <= $13) AND ($14::text IS NULL OR channel = $14)
                   ORDER BY raised_at DESC, id DESC LIMIT $12
               ) page JOIN messages m USING (id) JOIN transitions t ON t.id = m.transition_id
               ORDER BY m.raised_at DESC, m.id DESC"#,
            ids.as_deref(),
            list_query.name,
            list_query.about.as_deref(),
            list_query.states.as_deref(),
            list_query.scopes.as_deref(),
            list_query.mode,
            list_query.attempts,
            list_query.since.map(to_sql),
            list_query.until.map(to_sql),
            list_query.after.map(|cursor| to_sql(cursor.0)),
            list_query.after.map(|cursor| Uuid::from_u128(cursor.1)),
            limit as i64,
            list_query.as_of.map(to_sql),
            list_query.channel,
        );
        Ok(rows.fetch_all(&mut *tx).await?)
    }
}

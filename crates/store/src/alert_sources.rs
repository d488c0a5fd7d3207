//! The queries that alerts are built from. A row's `key` is the key of its alert, and a row that already has an alert
//! is omitted where there can be many.

use billhook_domain::{MessageState, Money};
use jiff::Timestamp;
use uuid::Uuid;

use crate::{Result, Store, StoredReason, Time, collect_column, to_sql};

pub struct RecentTransition {
    pub key: String,
    pub object_id: String,
}

pub struct DeadEvent {
    pub key: String,
    pub stripe_id: String,
    pub outcome: Option<String>,
}

pub struct UndeliveredMessage {
    pub key: String,
    pub id: Uuid,
    pub kind: String,
    pub channel: String,

    pub object_id: String,
    pub has_audience: bool,
    pub reason: Option<StoredReason>,
}

pub struct FailingProvider {
    pub name: String,
    pub error_code: Option<String>,
}

/// Statistics on the minutes in which at least one event arrived.
pub struct EventActivity {
    pub minute_count: i64,
    pub latest_minute: Time,
    pub longest_gap_seconds: f64,
}

impl Store {
    /// Returns the live transitions called `name` that occurred after `since`.
    pub async fn list_recent_transitions(&self, name: &str, since: Timestamp) -> Result<Vec<RecentTransition>> {
        let rows = sqlx::query_as!(
            RecentTransition,
            r#"SELECT id::text AS "key!", object_id FROM transitions
               WHERE name = $1 AND occurred_at > $2 AND starts_with(scope, 'live')"#,
            name,
            to_sql(since),
        );
        Ok(rows.fetch_all(&mut *self.begin_reporting_transaction().await?).await?)
    }

    /// Returns the ids of the open live invoices that failed after `since`, and exceed the amount for their currency.
    pub async fn list_failed_invoices(&self, amounts: &[Money], since: Timestamp) -> Result<Vec<String>> {
        let ids = sqlx::query_scalar!(
            "SELECT o.id FROM objects o JOIN unnest($1::text[], $2::bigint[]) AS above (currency, amount) USING (currency)
             WHERE o.failed_at > $3 AND o.status = 'open' AND o.amount > above.amount AND starts_with(o.scope, 'live')",
            collect_column(amounts, |money| money.currency.code()) as _,
            &collect_column(amounts, |money| money.amount),
            to_sql(since),
        );
        Ok(ids.fetch_all(&self.pool).await?)
    }

    pub async fn list_dead_events(&self, since: Timestamp) -> Result<Vec<DeadEvent>> {
        let rows = sqlx::query_as!(
            DeadEvent,
            r#"SELECT key AS "key!", stripe_id, outcome FROM events, concat_ws('/', stripe_id, replays) AS key
               WHERE state = 'dead_letter' AND received_at > $1 AND NOT EXISTS (SELECT FROM alerts a WHERE a.key = key.key)"#,
            to_sql(since),
        );
        Ok(rows.fetch_all(&self.pool).await?)
    }

    /// Returns the live messages that entered `state` after `since`, and that no mailer will process again.
    pub async fn list_stopped_messages(
        &self,
        state: MessageState,
        since: Timestamp,
    ) -> Result<Vec<UndeliveredMessage>> {
        let rows = sqlx::query_as!(
            UndeliveredMessage,
            r#"SELECT key AS "key!", id, kind, channel, object_id, audience IS NOT NULL AS "has_audience!",
                      reason AS "reason: StoredReason"
               FROM messages m, concat_ws('/', id, state, extract(epoch FROM changed_at)) AS key
               WHERE detour = $1 AND detoured_at > $2 AND starts_with(scope, 'live') AND NOT shadow
                 AND NOT EXISTS (SELECT FROM outbox WHERE message_id = m.id)
                 AND NOT EXISTS (SELECT FROM alerts a WHERE a.key = key.key)"#,
            state.name(),
            to_sql(since),
        );
        Ok(rows.fetch_all(&self.pool).await?)
    }

    pub async fn list_bounced_messages(&self, since: Timestamp) -> Result<Vec<UndeliveredMessage>> {
        let rows = sqlx::query_as!(
            UndeliveredMessage,
            r#"SELECT 'bounced/' || m.id AS "key!", m.id, kind, channel, object_id, audience IS NOT NULL AS "has_audience!",
                      reason AS "reason: StoredReason"
               FROM deliveries d JOIN messages m ON m.id = d.message_id
               WHERE d.status = 'bounced' AND d.occurred_at > $1 AND starts_with(m.scope, 'live')"#,
            to_sql(since),
        );
        Ok(rows.fetch_all(&self.pool).await?)
    }

    /// Returns the providers whose circuit breaker recorded a failure after `since`.
    pub async fn list_failing_providers(&self, since: Timestamp) -> Result<Vec<FailingProvider>> {
        let rows = sqlx::query_as!(
            FailingProvider,
            "SELECT name, pause_reason AS error_code FROM provider_gates WHERE failed_at > $1",
            to_sql(since),
        );
        Ok(rows.fetch_all(&self.pool).await?)
    }

    /// Measures event arrivals after `since`. Returns `None` if events arrived in fewer than two distinct minutes.
    pub async fn measure_event_activity(&self, since: Timestamp) -> Result<Option<EventActivity>> {
        let row = sqlx::query_as!(
            EventActivity,
            r#"SELECT count(*) AS "minute_count!", max(minute) AS "latest_minute!: Time",
                      date_part('epoch', max(gap)) AS "longest_gap_seconds!"
               FROM (SELECT minute, minute - lag(minute) OVER (ORDER BY minute) AS gap FROM tallies
                     WHERE events > 0 AND minute > $1) active
               HAVING count(*) > 1"#,
            to_sql(since),
        );
        Ok(row.fetch_optional(&self.pool).await?)
    }
}

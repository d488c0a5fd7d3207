//! The transitions, attempts, delivery reports and timers that a timeline shows with its events and messages.

use uuid::Uuid;

use crate::{Result, Store, Time};

#[derive(Clone, Debug)]
pub struct TransitionRow {
    pub name: String,
    pub object: String,
    pub occurred_at: Time,
    pub event_row: Option<i64>,
}

#[derive(Clone, Debug)]
pub struct Attempt {
    pub message: Uuid,
    pub number: i32,
    pub provider: String,
    pub claimant: String,
    pub started_at: Time,
    /// The attempt's outcome. `None` while the attempt is in progress.
    pub outcome: Option<String>,
    pub code: Option<String>,
}

#[derive(Clone, Debug)]
pub struct DeliveryReport {
    pub message: Uuid,
    pub status: String,
    pub occurred_at: Time,
}

#[derive(Clone, Debug)]
pub struct TimerRow {
    pub kind: String,
    pub object: String,
    pub due_at: Time,
}

impl Store {
    /// Returns the transitions of `objects` that were caused by `events` or by no event, such as a timer's.
    pub async fn list_transitions(&self, objects: &[String], events: &[i64]) -> Result<Vec<TransitionRow>> {
        let rows = sqlx::query_as!(
            TransitionRow,
            r#"SELECT name, object_id AS object, occurred_at AS "occurred_at: Time", event_id AS event_row FROM transitions
               WHERE object_id = ANY($1) AND (event_id IS NULL OR event_id = ANY($2)) ORDER BY occurred_at DESC, name"#,
            objects,
            events,
        );
        Ok(rows.fetch_all(&self.pool).await?)
    }

    pub async fn list_attempts(&self, messages: &[Uuid]) -> Result<Vec<Attempt>> {
        let rows = sqlx::query_as!(
            Attempt,
            r#"SELECT message_id AS message, number, provider, claimant, started_at AS "started_at: Time", outcome, code
               FROM attempts WHERE message_id = ANY($1) ORDER BY number"#,
            messages,
        );
        Ok(rows.fetch_all(&self.pool).await?)
    }

    pub async fn list_delivery_reports(&self, messages: &[Uuid]) -> Result<Vec<DeliveryReport>> {
        let rows = sqlx::query_as!(
            DeliveryReport,
            r#"SELECT message_id AS message, status, occurred_at AS "occurred_at: Time"
               FROM deliveries WHERE message_id = ANY($1) ORDER BY occurred_at"#,
            messages,
        );
        Ok(rows.fetch_all(&self.pool).await?)
    }

    pub async fn list_timers(&self, objects: &[String]) -> Result<Vec<TimerRow>> {
        let rows = sqlx::query_as!(
            TimerRow,
            r#"SELECT kind, object_id AS object, due_at AS "due_at: Time" FROM timers
               WHERE object_id = ANY($1) ORDER BY due_at, id LIMIT 100"#,
            objects,
        );
        Ok(rows.fetch_all(&self.pool).await?)
    }
}

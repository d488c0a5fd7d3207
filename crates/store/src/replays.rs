//! Requeues finished events, or dismisses dead-lettered ones.

use billhook_domain::{AccountContext, Id, Scope};

use crate::events::{DueEvent, build_aead_label};
use crate::outbox::Queue;
use crate::{Keyring, Result, Store, Tx, from_sql};

impl Store {
    /// Returns the events with row ids `rows` as `DueEvent`s, oldest first. Omits those whose body was deleted.
    pub async fn load_stored_events(&self, keyring: &Keyring, rows: &[i64]) -> Result<Vec<DueEvent>> {
        let rows = sqlx::query!(
            "SELECT e.id, e.stripe_id, e.scope, e.home, e.received_at, coalesce(e.customer_id, e.object_id) AS party, b.sealed
             FROM events e JOIN event_bodies b ON b.event_id = e.id WHERE e.id = ANY($1) ORDER BY e.id",
            rows,
        );
        let events = rows.fetch_all(&self.pool).await?.into_iter().map(|row| DueEvent {
            job: 0,
            id: row.id,
            body: keyring.bodies.decrypt(&build_aead_label(&row.stripe_id), row.sealed),
            stripe_id: row.stripe_id,
            account_context: AccountContext { scope: Scope::parse(&row.scope), config_account_id: row.home.into() },
            owner_id: row.party.map(Id::from),
            received_at: from_sql(row.received_at),
            failures: 0,
            traceparent: String::new(),
        });
        Ok(events.collect())
    }
}

impl Tx {
    /// Requeues the events in `rows` that are finished and still have a body. Returns their row ids.
    pub async fn replay_events(&mut self, rows: &[i64]) -> Result<Vec<i64>> {
        let replayed = sqlx::query_scalar!(
            r#"WITH kept AS MATERIALIZED (
                -- The lock keeps retention and erasure from taking a body in between.
                SELECT event_id FROM event_bodies WHERE event_id = ANY($1) ORDER BY event_id FOR KEY SHARE
            ), replayed AS (
                UPDATE events e SET state = 'pending', failures = 0, replays = replays + 1,
                    outcome = CASE WHEN state = 'processed' AND NOT is_dismissed THEN outcome END, is_dismissed = false,
                    blocks = coalesce(customer_id, object_id)
                FROM kept WHERE e.id = kept.event_id AND e.state IN ('processed', 'dead_letter')
                RETURNING e.id, e.is_thin, e.traceparent
            )
            INSERT INTO outbox (queue, event_id, traceparent)
            SELECT CASE WHEN is_thin THEN $3 ELSE $2 END, id, traceparent FROM replayed ORDER BY id
            RETURNING event_id AS "event_id!""#,
            rows,
            Queue::events().to_string(),
            Queue::thin_events().to_string(),
        );
        Ok(replayed.fetch_all(&mut *self.0).await?)
    }

    /// Marks the dead letters in `rows` as processed, so that they no longer block messages. `outcome_prefix` is put before each
    /// outcome. Returns their row ids.
    pub async fn dismiss_events(&mut self, rows: &[i64], outcome_prefix: &str) -> Result<Vec<i64>> {
        let dismissed = sqlx::query_scalar!(
            "UPDATE events SET state = 'processed', blocks = NULL, is_dismissed = true, outcome = $2 || outcome
             WHERE id = ANY($1) AND state = 'dead_letter' RETURNING id",
            rows,
            outcome_prefix,
        );
        Ok(dismissed.fetch_all(&mut *self.0).await?)
    }
}

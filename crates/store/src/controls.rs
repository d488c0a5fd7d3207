//! The `controls` table: when sending was paused, and when the database was last restored.

use crate::rate_limits::SENDER_PAUSE;
use crate::{Result, Store, Time, Tx, collect_column};

#[derive(Clone, Debug)]
pub struct Controls {
    /// When an operator paused all sending. `None` if sending is not paused.
    pub paused_at: Option<Time>,
    /// When a possible loss of commits was last detected, or reported by an operator.
    pub restored_at: Option<Time>,
}

impl Store {
    pub async fn get_controls(&self) -> Result<Controls> {
        let controls = sqlx::query_as!(
            Controls,
            r#"SELECT paused_at AS "paused_at: Time", restored_at AS "restored_at: Time" FROM controls WHERE is_the_row"#
        );
        Ok(controls.fetch_one(&self.pool).await?)
    }

    /// Records each `(config_account_id, is_live)` in `config_account_ids`. Returns when each account went live, or `None` if it is not live.
    pub async fn record_activations(&self, config_account_ids: &[(&str, bool)]) -> Result<Vec<(String, Option<Time>)>> {
        let rows = sqlx::query!(
            r#"INSERT INTO go_lives AS g (home, live_since)
               SELECT home, CASE WHEN is_live THEN 'epoch'::timestamptz END FROM unnest($1::text[], $2::bool[]) AS account (home, is_live)
               ON CONFLICT (home) DO UPDATE
               SET live_since = CASE WHEN excluded.live_since IS NOT NULL THEN coalesce(g.live_since, date_trunc('second', billhook_now())) END
               RETURNING home, live_since AS "live_since: Time""#,
            collect_column(config_account_ids, |config_account_id| config_account_id.0) as _,
            &collect_column(config_account_ids, |config_account_id| config_account_id.1),
        );
        Ok(rows.fetch_all(&self.pool).await?.into_iter().map(|row| (row.home, row.live_since)).collect())
    }

    /// Counts the messages that are due now.
    pub async fn count_due_messages(&self) -> Result<i64> {
        let count = sqlx::query_scalar!(
            r#"SELECT count(*) AS "count!" FROM outbox WHERE message_id IS NOT NULL AND due_at <= billhook_now()"#
        );
        Ok(count.fetch_one(&self.pool).await?)
    }
}

impl Tx {
    pub async fn pause_sending(&mut self) -> Result<()> {
        sqlx::query!("UPDATE controls SET paused_at = coalesce(paused_at, billhook_now())")
            .execute(&mut *self.0)
            .await?;
        Ok(())
    }

    /// Ends the operator's pause and all provider pauses, and has the jobs that mailers skipped published again.
    pub async fn resume_sending(&mut self) -> Result<()> {
        sqlx::query!(
            "WITH gates AS (
                UPDATE provider_gates SET paused_until = 'epoch', sender_pauses = '{}'
            ), passed_over AS MATERIALIZED (
                SELECT id FROM outbox WHERE message_id IS NOT NULL AND published_until IS NOT NULL FOR UPDATE SKIP LOCKED
            ), jobs AS (
                UPDATE outbox SET published_until = NULL WHERE id = ANY(ARRAY(TABLE passed_over))
            )
            UPDATE controls SET paused_at = NULL"
        )
        .execute(&mut *self.0)
        .await?;
        self.wake_jobs(&[SENDER_PAUSE]).await
    }

    /// Accepts this copy of the database, ends all sessions, and holds every unfinished live message that
    /// must not be repeated. Returns the number held. Takes no advisory locks: a message that a concurrent transaction
    /// overwrites is held by its recheck, which compares the message's date with `restored_at`.
    pub async fn mark_restored(&mut self) -> Result<usize> {
        self.accept_database().await?;
        let held = sqlx::query_scalar!(
            r#"WITH control AS (
                   UPDATE controls SET restored_at = billhook_now()
               ), sessions AS (
                   DELETE FROM sessions
               ), doubts AS (
                   -- Evidence is still looked for, but `when_ambiguous` must not send one again.
                   UPDATE messages SET released = false WHERE detour = 'ambiguous' AND released
               ), held AS (
                   UPDATE messages
                   SET state = 'held', reason = $1, changed_at = billhook_now(), released = false,
                       ambiguous_since = coalesce(ambiguous_since, CASE WHEN state = 'sending' THEN changed_at END)
                   WHERE id = ANY(ARRAY(SELECT message_id FROM outbox WHERE message_id IS NOT NULL)) AND NOT shadow
                     AND state IN ('pending', 'sending', 'retry_wait', 'retry_approved') AND kind NOT IN ('webhook', 'team_alert')
                   RETURNING id
               ), jobs AS (
                   DELETE FROM outbox WHERE message_id = ANY(ARRAY(TABLE held))
               )
               SELECT count(*) AS "count!" FROM held"#,
            crate::encode_reason(&billhook_domain::Reason::DatabaseRestored),
        );
        Ok(held.fetch_one(&mut *self.0).await?.unsigned_abs() as usize)
    }
}

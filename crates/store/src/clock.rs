//! The `clock_readings` table: preserves the length of delays when the database's clock is set back.

use std::time::Duration;

use crate::{Result, Store};

impl Store {
    /// Records the current time. If it is more than 5 seconds behind the last reading, moves every due time back by the
    /// difference and returns the difference. A send's lease is unchanged, since ending it early would make the send
    /// ambiguous.
    pub async fn compensate_clock_step(&self) -> Result<Option<Duration>> {
        let seconds = sqlx::query_scalar!(
            r#"WITH previous AS MATERIALIZED (
                   SELECT read_at FROM clock_readings WHERE singleton FOR UPDATE SKIP LOCKED
               ), reading AS (
                   UPDATE clock_readings SET read_at = billhook_now() WHERE singleton AND EXISTS (TABLE previous)
               ), step AS MATERIALIZED (
                   SELECT read_at - billhook_now() AS length FROM previous WHERE read_at > billhook_now() + interval '5 seconds'
               ), jobs AS (
                   UPDATE outbox o SET due_at = due_at - (TABLE step), published_until = NULL
                   WHERE EXISTS (TABLE step) AND (SELECT state FROM messages WHERE id = o.message_id) IS DISTINCT FROM 'sending'
               ), chores AS (
                   UPDATE chores SET due_at = due_at - (TABLE step) WHERE EXISTS (TABLE step)
               ), processes AS (
                   UPDATE processes SET seen_at = least(seen_at, clock_timestamp()),
                                        active_until = least(active_until, clock_timestamp() + interval '10 seconds')
                   WHERE EXISTS (TABLE step)
               )
               SELECT date_part('epoch', length) AS "seconds!" FROM step"#
        );
        Ok(seconds.fetch_optional(&self.pool).await?.map(Duration::from_secs_f64))
    }
}

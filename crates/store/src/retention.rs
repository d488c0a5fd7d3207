//! Deletes data past its retention period, in small batches. Deduplication keys and outcomes are never deleted.

use std::time::Duration;

use crate::{Result, Store};

const BATCH_SIZE: i64 = 500;

impl Store {
    /// Deletes one batch from each table, and returns the number of rows deleted. Bodies of unfinished work are kept.
    /// It avoids plain joins: with statistics from a backlog, the planner would start from the `state` columns and read
    /// all of their rows for each batch.
    pub async fn delete_expired_bodies(&self, event_retention: Duration, emails: Duration) -> Result<i64> {
        let deleted = sqlx::query_scalar!(
            r#"WITH old_events AS MATERIALIZED (
                SELECT b.event_id FROM event_bodies b, LATERAL (
                    SELECT FROM events
                    WHERE id = b.event_id AND state = 'processed' AND received_at < billhook_now() - make_interval(secs => $1)
                    FOR UPDATE SKIP LOCKED
                ) e
                WHERE b.event_id <= (SELECT id FROM events WHERE received_at < billhook_now() - make_interval(secs => $1)
                                     ORDER BY received_at DESC, id DESC LIMIT 1)
                ORDER BY b.event_id LIMIT $3 FOR UPDATE OF b SKIP LOCKED
            ), events AS (
                DELETE FROM event_bodies WHERE event_id IN (SELECT event_id FROM old_events) RETURNING 1
            ), old_emails AS MATERIALIZED (
                SELECT b.message_id, b.attempt FROM message_bodies b
                WHERE b.frozen_at < billhook_now() - make_interval(secs => $2)
                  AND (SELECT state FROM messages WHERE id = b.message_id)
                      NOT IN ('pending', 'sending', 'retry_wait', 'retry_approved', 'ambiguous', 'held', 'dead_letter')
                ORDER BY b.frozen_at LIMIT $3 FOR UPDATE SKIP LOCKED
            ), emails AS (
                DELETE FROM message_bodies b USING old_emails o WHERE (b.message_id, b.attempt) = (o.message_id, o.attempt) RETURNING 1
            ), webhooks AS (
                DELETE FROM delivery_webhooks WHERE id = ANY(ARRAY(
                    SELECT id FROM delivery_webhooks WHERE received_at < billhook_now() - make_interval(secs => $1) LIMIT $3
                )) RETURNING 1
            ), links AS (
                -- An expired link's row still gives its page the right brand, for as long as its email is kept.
                DELETE FROM links WHERE message_id = ANY(ARRAY(
                    SELECT message_id FROM links WHERE expires_at < billhook_now() - make_interval(secs => $2) LIMIT $3
                )) RETURNING 1
            ), tallies AS (
                DELETE FROM tallies WHERE minute = ANY(ARRAY(
                    SELECT minute FROM tallies WHERE minute < billhook_now() - interval '31 days' LIMIT $3
                )) RETURNING 1
            ), sessions AS (
                DELETE FROM sessions WHERE expires_at < billhook_now() RETURNING 1
            )
            SELECT count(*) AS "count!" FROM (
                TABLE events UNION ALL TABLE emails UNION ALL TABLE webhooks UNION ALL TABLE links UNION ALL TABLE tallies
                UNION ALL TABLE sessions
            ) deleted"#,
            event_retention.as_secs_f64(),
            emails.as_secs_f64(),
            BATCH_SIZE,
        );
        Ok(deleted.fetch_one(&self.pool).await?)
    }
}

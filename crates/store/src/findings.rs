//! The `findings` table: the results of the consistency checks, cached because the checks read many rows.

use crate::{Result, Store};

pub struct FindingRow {
    pub name: String,
    pub count: i64,
    /// Up to 5 affected ids, which the search accepts.
    pub examples: Vec<String>,
}

impl Store {
    /// Runs the consistency checks, and replaces the stored findings with the results.
    pub async fn run_health_checks(&self) -> Result<()> {
        let mut tx = self.begin_reporting_transaction().await?;
        sqlx::query!(
            "WITH suspect (name, id) AS (
                SELECT 'paid_without_outcome', e.object_id FROM events e
                WHERE e.stripe_id >= 'unheard_' AND e.stripe_id < 'unheard`' AND e.received_at > billhook_now() - interval '7 days'
                UNION ALL
                SELECT CASE kind WHEN 'invoice' THEN 'retry_not_attempted' ELSE 'subscription_unconfirmed' END, id FROM objects o
                WHERE is_running AND CASE kind
                    WHEN 'invoice' THEN expected_at < billhook_now() - interval '1 day'
                    ELSE (confirmed_at < expected_at AND expected_at < billhook_now() - interval '2 days')
                      OR (confirmed_at < billhook_now() - interval '35 days' AND scope IN (SELECT scope FROM catch_ups)) END
                UNION ALL
                SELECT 'repeated_dead_letters', id FROM (
                    SELECT stripe_id AS id, replays + count(*) OVER (PARTITION BY type, outcome) AS times
                    FROM events WHERE state = 'dead_letter'
                    UNION ALL SELECT id::text, count(*) OVER (PARTITION BY reason) FROM messages WHERE detour = 'dead_letter'
                ) dead WHERE times > 1
                UNION ALL
                SELECT 'stuck_work', coalesce(message_id::text, (SELECT stripe_id FROM events WHERE id = event_id)) FROM outbox
                WHERE due_at < billhook_now() - interval '15 minutes'
                  AND (event_id IS NOT NULL OR (SELECT paused_at FROM controls) IS NULL)
                UNION ALL
                SELECT 'stuck_work', object_id FROM timers WHERE test_clock IS NULL AND due_at < billhook_now() - interval '15 minutes'
                   -- The timers of a removed account are kept, and go off if it is added again.
                   AND home = ANY(coalesce((SELECT homes FROM current_interpreter), ARRAY[home]))
            ), found AS (
                SELECT name, count(*), (array_agg(id ORDER BY id))[:5] AS examples FROM suspect GROUP BY name
            ), cleared AS (
                DELETE FROM findings WHERE name NOT IN (SELECT name FROM found)
            )
            INSERT INTO findings (name, count, examples) SELECT * FROM found ORDER BY name
            ON CONFLICT (name) DO UPDATE SET count = excluded.count, examples = excluded.examples"
        )
        .execute(&mut *tx)
        .await?;
        Ok(tx.commit().await?)
    }

    pub async fn list_findings(&self) -> Result<Vec<FindingRow>> {
        let rows = sqlx::query_as!(FindingRow, "SELECT name, count, examples FROM findings ORDER BY name");
        Ok(rows.fetch_all(&self.pool).await?)
    }
}

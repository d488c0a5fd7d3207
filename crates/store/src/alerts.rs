//! The `alerts` table: alerts for the team, deduplicated by key.

use crate::{Result, Store, Tx, collect_column};

pub struct NewAlert {
    /// An alert is inserted only if none with this key exists.
    pub key: String,
    pub topic: &'static str,
    /// The id or name of what the alert is about, or empty.
    pub subject: String,
    pub detail: String,
}

impl Store {
    pub async fn insert_alerts(&self, alerts: &[NewAlert]) -> Result<()> {
        sqlx::query!(
            "INSERT INTO alerts (key, topic, subject, detail)
             SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[]) ORDER BY 1 ON CONFLICT DO NOTHING",
            collect_column(alerts, |alert| alert.key.as_str()) as _,
            collect_column(alerts, |alert| alert.topic) as _,
            collect_column(alerts, |alert| alert.subject.as_str()) as _,
            collect_column(alerts, |alert| alert.detail.as_str()) as _,
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Inserts an alert, unless one with `key` was already inserted today.
    pub async fn insert_daily_alert(&self, key: &str, topic: &str, detail: &str) -> Result<()> {
        sqlx::query!(
            "INSERT INTO alerts (key, topic, subject, detail) VALUES ($1 || '/' || billhook_now()::date, $2, '', $3) ON CONFLICT DO NOTHING",
            key,
            topic,
            detail,
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}

/// The unsent alerts of one topic: their total count, and the subjects and details of the first 10.
pub struct PendingAlerts {
    pub topic: String,
    pub count: i64,
    pub subjects: Vec<String>,
    pub details: Vec<String>,
}

impl Tx {
    /// Inserts an alert in the same transaction as the change that it reports.
    pub async fn insert_alert(&mut self, key: &str, topic: &str, detail: &str) -> Result<()> {
        sqlx::query!(
            "INSERT INTO alerts (key, topic, subject, detail) VALUES ($1, $2, '', $3) ON CONFLICT DO NOTHING",
            key,
            topic,
            detail
        )
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }

    /// Marks the unsent alerts as sent and returns them by topic. Deletes sent alerts older than 60 days.
    pub async fn take_alerts(&mut self) -> Result<Vec<PendingAlerts>> {
        let pending_alerts = sqlx::query_as!(
            PendingAlerts,
            r#"WITH taken AS (
                   UPDATE alerts SET is_told = true WHERE NOT is_told RETURNING topic, subject, detail, key
               ), old AS (
                   DELETE FROM alerts WHERE is_told AND raised_at < billhook_now() - interval '60 days'
               )
               SELECT topic AS "topic!", count(*) AS "count!", (array_agg(subject ORDER BY key))[:10] AS "subjects!",
                      (array_agg(detail ORDER BY key))[:10] AS "details!"
               FROM taken GROUP BY topic ORDER BY topic"#
        );
        Ok(pending_alerts.fetch_all(&mut *self.0).await?)
    }
}

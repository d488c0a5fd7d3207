//! The `tallies` table of per-minute statistics, and the other figures on the overview.

use std::time::Duration;

use jiff::Timestamp;
use uuid::Uuid;

use crate::{Result, Store, Time, to_sql};

#[derive(Clone, Debug)]
pub struct Point {
    /// The start of the interval.
    pub at: Time,
    pub events: i64,
    /// The number of emails that a provider accepted.
    pub emails: i64,
    /// Seconds from an event's arrival to the provider's acceptance, the hold included.
    pub mean_delay: Option<f64>,
    pub longest_delay: Option<f64>,
}

/// The numbers of messages and events that need an operator's review.
#[derive(Clone, Debug)]
pub struct ReviewCounts {
    pub ambiguous: i64,
    pub held: i64,
    pub dead_messages: i64,
    pub dead_events: i64,
}

/// One provider's statistics over the latest 1,000 attempts.
#[derive(Clone, Debug)]
pub struct ProviderRecord {
    pub provider: String,
    pub attempts: i64,
    pub accepted: i64,
    pub delivered: i64,
    pub bounced: i64,
    pub last_attempt_at: Time,
    pub last_error: Option<String>,
    pub paused_until: Option<Time>,
    pub pause_reason: Option<String>,
}

/// The live invoices of one currency and status whose payment has failed.
pub struct Failures {
    pub currency: String,
    pub status: String,
    pub count: i64,
    pub amount: i64,
}

/// An open invoice whose latest notice bounced, or was for a suppressed address.
#[derive(Clone, Debug)]
pub struct UndeliveredInvoice {
    pub message: Uuid,
    pub invoice: String,
    pub customer: Option<String>,
    pub recipient: Option<String>,
    pub raised_at: Time,
    pub currency: String,
    pub amount: i64,
}

impl Store {
    /// Updates the per-minute statistics. The last 2 minutes are recounted, since their rows may have been uncommitted
    /// or in progress at the previous refresh.
    pub async fn refresh_minute_stats(&self) -> Result<()> {
        let mut tx = self.begin_reporting_transaction().await?;
        let start = sqlx::query_scalar!(
            r#"SELECT coalesce(max(minute) - interval '2 minutes', date_trunc('minute', billhook_now()) - interval '30 days') AS "start!"
               FROM tallies"#
        );
        let start = start.fetch_one(&mut *tx).await?;
        sqlx::query!(
            "INSERT INTO tallies (minute, events, emails, total_delay, longest_delay)
             SELECT minute, sum(events), sum(emails), sum(total), max(longest) FROM (
                 SELECT date_trunc('minute', received_at) AS minute, count(*) AS events, 0 AS emails, 0 AS total, 0 AS longest
                 FROM events WHERE received_at >= $1 GROUP BY 1
                 UNION ALL
                 SELECT date_trunc('minute', a.started_at), 0, count(*), sum(d.seconds), max(d.seconds)
                 FROM attempts a JOIN messages m ON m.id = a.message_id,
                      LATERAL (SELECT greatest(0, date_part('epoch', a.finished_at - m.raised_at)) AS seconds) d
                 WHERE a.started_at >= $1 AND a.outcome = 'accepted' AND m.channel = 'email' GROUP BY 1
                 UNION ALL SELECT date_trunc('minute', billhook_now()), 0, 0, 0, 0
             ) part GROUP BY minute ORDER BY minute
             ON CONFLICT (minute) DO UPDATE SET (events, emails, total_delay, longest_delay)
                 = (excluded.events, excluded.emails, excluded.total_delay, excluded.longest_delay)",
            start,
        )
        .execute(&mut *tx)
        .await?;
        Ok(tx.commit().await?)
    }

    /// Returns the statistics of the last `steps` intervals of length `step`, including the current one.
    pub async fn list_interval_stats(&self, step: Duration, steps: i32) -> Result<Vec<Point>> {
        let rows = sqlx::query_as!(
            Point,
            r#"SELECT s.at AS "at!: Time", coalesce(t.events, 0) AS "events!", coalesce(t.emails, 0) AS "emails!",
                      t.total / nullif(t.emails, 0) AS mean_delay, CASE WHEN t.emails > 0 THEN t.longest END AS longest_delay
               FROM make_interval(secs => $1) AS step, generate_series($2::int - 1, 0, -1) AS back,
                    LATERAL (SELECT date_bin(step, billhook_now(), 'epoch') - step * back AS at) s,
                    LATERAL (SELECT sum(events)::bigint AS events, sum(emails)::bigint AS emails, sum(total_delay) AS total,
                                    max(longest_delay) AS longest
                             FROM tallies WHERE minute >= s.at AND minute < s.at + step) t
               ORDER BY s.at"#,
            step.as_secs_f64(),
            steps,
        );
        Ok(rows.fetch_all(&self.pool).await?)
    }

    /// Returns the seconds since the last webhook event. Events fetched by the catch-up are ignored, since they would
    /// hide a broken endpoint.
    pub async fn get_seconds_since_last_event(&self) -> Result<Option<f64>> {
        let seconds = sqlx::query_scalar!(
            "SELECT date_part('epoch', billhook_now() - max(received_at)) FROM events WHERE source = 'webhook'"
        );
        Ok(seconds.fetch_one(&self.pool).await?)
    }

    pub async fn count_review_items(&self) -> Result<ReviewCounts> {
        let mut tx = self.begin_reporting_transaction().await?;
        let counts = sqlx::query_as!(
            ReviewCounts,
            r#"SELECT (SELECT count(*) FROM messages WHERE detour = 'ambiguous') AS "ambiguous!",
                      (SELECT count(*) FROM messages WHERE detour = 'held') AS "held!",
                      (SELECT count(*) FROM messages WHERE detour = 'dead_letter') AS "dead_messages!",
                      (SELECT count(*) FROM events WHERE state = 'dead_letter') AS "dead_events!""#
        );
        Ok(counts.fetch_one(&mut *tx).await?)
    }

    pub async fn list_provider_stats(&self) -> Result<Vec<ProviderRecord>> {
        let rows = sqlx::query_as!(
            ProviderRecord,
            r#"SELECT r.provider AS "provider!", attempts AS "attempts!", accepted AS "accepted!", delivered AS "delivered!",
                      bounced AS "bounced!", last_attempt_at AS "last_attempt_at!: Time", last_error,
                      g.paused_until AS "paused_until?: Time", g.pause_reason
               FROM (
                   SELECT provider, count(*) AS attempts, count(*) FILTER (WHERE outcome = 'accepted') AS accepted,
                          count(*) FILTER (WHERE status = 'delivered') AS delivered, count(*) FILTER (WHERE status = 'bounced') AS bounced,
                          max(started_at) AS last_attempt_at,
                          (array_agg(code ORDER BY started_at DESC) FILTER (WHERE code IS NOT NULL))[1] AS last_error
                   FROM (SELECT *, (SELECT status FROM message_deliveries d WHERE d.message_id = a.message_id AND a.outcome = 'accepted')
                         FROM attempts a ORDER BY started_at DESC LIMIT 1000) latest
                   GROUP BY provider
               ) r LEFT JOIN LATERAL (
                   SELECT paused_until, pause_reason FROM provider_gates
                   WHERE starts_with(name, r.provider || '/') AND paused_until > billhook_now() ORDER BY paused_until DESC LIMIT 1
               ) g ON true
               ORDER BY r.provider"#
        );
        Ok(rows.fetch_all(&self.pool).await?)
    }

    pub async fn list_failures_since(&self, since: Timestamp) -> Result<Vec<Failures>> {
        let mut tx = self.begin_reporting_transaction().await?;
        let rows = sqlx::query_as!(
            Failures,
            r#"SELECT currency AS "currency!", status AS "status!", count(*) AS "count!",
                      least(sum(amount), 9e18)::bigint AS "amount!"
               FROM objects WHERE failed_at >= $1 AND starts_with(scope, 'live') GROUP BY currency, status ORDER BY currency"#,
            to_sql(since),
        );
        Ok(rows.fetch_all(&mut *tx).await?)
    }

    /// Returns the `limit` largest undelivered invoices in each currency, from notices of `kinds` in the last 60 days.
    pub async fn list_undelivered_invoices(&self, kinds: &[&str], limit: i64) -> Result<Vec<UndeliveredInvoice>> {
        let rows = sqlx::query_as!(
            UndeliveredInvoice,
            r#"WITH missed AS MATERIALIZED (
                   SELECT m.id, m.scope, m.object_id, m.customer_id, m.recipient, m.raised_at
                   FROM deliveries d JOIN messages m ON m.id = d.message_id
                   WHERE d.status = 'bounced' AND d.occurred_at > billhook_now() - interval '60 days' AND m.kind = ANY($1)
                     AND m.channel = 'email'
                   UNION
                   SELECT id, scope, object_id, customer_id, recipient, raised_at FROM messages
                   WHERE detour = 'skipped_suppressed' AND detoured_at > billhook_now() - interval '60 days' AND kind = ANY($1)
                     AND channel = 'email'
               ), owed AS (
                   SELECT DISTINCT ON (m.object_id) m.*, o.currency, o.amount
                   FROM missed m JOIN objects o ON o.id = m.object_id AND o.scope = m.scope
                   WHERE o.is_running AND NOT EXISTS (
                       SELECT FROM messages later
                       WHERE later.object_id = m.object_id AND later.raised_at >= m.raised_at
                         AND later.state IN ('sent', 'reconciled_sent') AND later.channel = 'email'
                         AND NOT EXISTS (SELECT FROM deliveries WHERE message_id = later.id AND status = 'bounced'))
                   ORDER BY m.object_id, m.raised_at DESC
               )
               SELECT id AS "message!", object_id AS "invoice!", customer_id AS customer, recipient, raised_at AS "raised_at!: Time",
                      currency AS "currency!", amount AS "amount!"
               FROM (SELECT *, row_number() OVER (PARTITION BY currency ORDER BY amount DESC, id) AS rank FROM owed) ranked
               WHERE rank <= $2 ORDER BY currency, rank"#,
            kinds as _,
            limit,
        );
        Ok(rows.fetch_all(&self.pool).await?)
    }
}

//! The `timers` table.

use std::collections::HashSet;

use billhook_domain::{AccountContext, Id, Kind, Scope, Timer, TimerType};
use jiff::{SignedDuration, Timestamp};

use crate::{Error, Result, Store, Tx, collect_column, from_sql, to_sql};

pub struct DueTimer {
    pub id: i64,
    pub timer: Timer,
    pub now: Timestamp,
}

impl Store {
    /// Returns the timers of the accounts `config_account_ids` that are due, by the real clock or by their test clock.
    pub async fn list_due_timers(&self, config_account_ids: &[&str], limit: i64) -> Result<Vec<DueTimer>> {
        let rows = sqlx::query!(
            r#"SELECT id AS "id!", scope AS "scope!", home AS "home!", object_id AS "object_id!", customer_id,
                      kind AS "kind!", date AS "date!", step AS "step!", attempt AS "attempt!", due_at AS "due_at!",
                      test_clock, billhook_now() AS "now!"
               FROM (
                   (SELECT * FROM timers WHERE test_clock IS NULL AND due_at <= billhook_now() AND home = ANY($1)
                    ORDER BY due_at LIMIT $2)
                   UNION ALL
                   (SELECT t.* FROM test_clocks c
                    JOIN timers t ON t.test_clock = c.id AND t.scope = c.scope AND t.due_at <= c.frozen_time
                    WHERE t.home = ANY($1) ORDER BY t.due_at LIMIT $2)
               ) due"#,
            config_account_ids as _,
            limit,
        )
        .fetch_all(&self.pool)
        .await?;
        let timers = rows.into_iter().map(|row| {
            let timer = Timer {
                due_at: from_sql(row.due_at),
                account_context: AccountContext { scope: Scope::parse(&row.scope), config_account_id: row.home.into() },
                object: row.object_id.into(),
                customer: row.customer_id.map(Id::from),
                timer_type: TimerType::parse(&row.kind).ok_or_else(|| {
                    Error::invalid_data("timers.kind", row.id, format!("unknown value {:?}", row.kind))
                })?,
                date: from_sql(row.date),
                step: row.step.unsigned_abs(),
                attempt: row.attempt.unsigned_abs(),
                test_clock: row.test_clock.map(Id::from),
            };
            Ok(DueTimer { id: row.id, timer, now: from_sql(row.now) })
        });
        timers.collect()
    }

    /// Sets an access timer that is due now for each past-due subscription of the accounts `config_account_ids`.
    pub async fn insert_access_timers(&self, config_account_ids: &[&str]) -> Result<()> {
        sqlx::query!(
            "INSERT INTO timers (scope, home, object_id, customer_id, kind, date, step, attempt, due_at)
             SELECT o.scope, e.home, o.id, o.customer_id, $2, billhook_now(), 0, 0, billhook_now()
             FROM objects o, LATERAL (
                 SELECT home FROM events WHERE object_id = o.id AND scope = o.scope AND state <> 'pending' LIMIT 1
             ) e
             WHERE o.is_running AND o.status = 'past_due' AND e.home = ANY($1)
             ON CONFLICT DO NOTHING",
            config_account_ids as _,
            TimerType::AccessDeadline.name(),
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Reschedules timers that are not yet due to the configured `offsets`, so that a new `lead` applies to existing
    /// subscriptions. A timer whose new due time has passed fires immediately.
    pub async fn move_timers(&self, offsets: &[(&Id, Kind, u32, SignedDuration)]) -> Result<u64> {
        let moved = sqlx::query!(
            "WITH moved AS MATERIALIZED (
                SELECT t.id, t.date + make_interval(secs => o.seconds) AS due_at
                FROM timers t JOIN unnest($1::text[], $2::text[], $3::int[], $4::float8[]) AS o (home, kind, step, seconds)
                  ON (t.home, t.kind, t.step) = (o.home, o.kind, o.step)
                WHERE t.test_clock IS NULL AND t.due_at > billhook_now() AND t.due_at <> t.date + make_interval(secs => o.seconds)
                FOR UPDATE OF t SKIP LOCKED
            )
            UPDATE timers t SET due_at = greatest(moved.due_at, billhook_now()) FROM moved WHERE t.id = moved.id",
            collect_column(offsets, |o| &**o.0) as _,
            collect_column(offsets, |o| o.1.name()) as _,
            &collect_column(offsets, |o| o.2.cast_signed()),
            &collect_column(offsets, |o| o.3.as_secs_f64()),
        );
        Ok(moved.execute(&self.pool).await?.rows_affected())
    }
}

impl Tx {
    /// Deletes the timers `ids` and returns the ids deleted. Omits timers that another process has already fired.
    pub async fn finish_timers(&mut self, ids: &[i64]) -> Result<HashSet<i64>> {
        let finished = sqlx::query_scalar!("DELETE FROM timers WHERE id = ANY($1) RETURNING id", ids);
        Ok(finished.fetch_all(&mut *self.0).await?.into_iter().collect())
    }

    pub(crate) async fn insert_timers(&mut self, timers: &[Timer]) -> Result<()> {
        if timers.is_empty() {
            return Ok(());
        }
        sqlx::query!(
            "INSERT INTO timers (scope, home, object_id, customer_id, kind, date, step, attempt, due_at, test_clock)
             SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::timestamptz[], $7::int[],
                                  $8::int[], $9::timestamptz[], $10::text[])
             ON CONFLICT DO NOTHING",
            &collect_column(timers, |t| t.account_context.scope.to_string()),
            collect_column(timers, |t| &*t.account_context.config_account_id) as _,
            collect_column(timers, |t| &*t.object) as _,
            collect_column(timers, |t| t.customer.as_deref()) as _,
            collect_column(timers, |t| t.timer_type.name()) as _,
            &collect_column(timers, |t| to_sql(t.date)),
            &collect_column(timers, |t| t.step.cast_signed()),
            &collect_column(timers, |t| t.attempt.cast_signed()),
            &collect_column(timers, |t| to_sql(t.due_at)),
            collect_column(timers, |t| t.test_clock.as_deref()) as _,
        )
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }
}

//! The `chores` table: periodic jobs, each run by one interpreter at a time.

use std::time::Duration;

use crate::{Result, Store, Time, Tx};

#[derive(Clone, Debug)]
pub struct PeriodicJobRow {
    pub name: String,
    pub due_at: Time,
    /// When the job last succeeded.
    pub done_at: Option<Time>,
    /// The error of the job's latest run. `None` if that run succeeded.
    pub error: Option<String>,
}

impl Store {
    /// Replaces the set of periodic jobs with `names`. A new job is due immediately.
    pub async fn set_periodic_jobs(&self, names: &[String]) -> Result<()> {
        sqlx::query!(
            "WITH dropped AS (DELETE FROM chores WHERE name <> ALL($1))
             INSERT INTO chores (name) SELECT unnest($1::text[]) ORDER BY 1 ON CONFLICT DO NOTHING",
            names,
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Leases up to `limit` of the due jobs in `names` for `lease`, and returns their names.
    pub async fn lease_periodic_jobs(&self, names: &[String], limit: usize, lease: Duration) -> Result<Vec<String>> {
        let leased_names = sqlx::query_scalar!(
            "WITH due AS MATERIALIZED (
                SELECT name FROM chores WHERE name = ANY($1) AND due_at <= billhook_now() ORDER BY due_at, name LIMIT $3 FOR UPDATE SKIP LOCKED
            )
            UPDATE chores c SET due_at = billhook_now() + make_interval(secs => $2) FROM due WHERE c.name = due.name
            RETURNING c.name",
            names,
            lease.as_secs_f64(),
            limit as i64,
        );
        Ok(leased_names.fetch_all(&self.pool).await?)
    }

    /// Makes the job `name` due `delay` from now. `ended` is the result of its run, or `None` if no run has ended.
    pub async fn reschedule_periodic_job(
        &self,
        name: &str,
        delay: Duration,
        ended: Option<Result<(), &str>>,
    ) -> Result<()> {
        sqlx::query!(
            "UPDATE chores SET due_at = billhook_now() + make_interval(secs => $2),
                               done_at = CASE WHEN $3 AND $4::text IS NULL THEN billhook_now() ELSE done_at END,
                               error = CASE WHEN $3 THEN $4 ELSE error END
             WHERE name = $1",
            name,
            delay.as_secs_f64(),
            ended.is_some(),
            ended.and_then(Result::err),
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn list_periodic_jobs(&self) -> Result<Vec<PeriodicJobRow>> {
        let rows = sqlx::query_as!(
            PeriodicJobRow,
            r#"SELECT name, due_at AS "due_at: Time", done_at AS "done_at: Time", error FROM chores ORDER BY name"#
        );
        Ok(rows.fetch_all(&self.pool).await?)
    }
}

impl Tx {
    pub async fn trigger_periodic_jobs(&mut self) -> Result<usize> {
        let updated = sqlx::query!("UPDATE chores SET due_at = billhook_now()").execute(&mut *self.0).await?;
        Ok(updated.rows_affected() as usize)
    }
}

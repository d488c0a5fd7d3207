//! The `processes` table: each process's heartbeat, and which process has the newest settings.

use billhook_domain::MessageId;
use jiff::Timestamp;
use uuid::Uuid;

use crate::{Result, Store, Tx, collect_column, from_sql, to_sql};

pub const INTERPRETER: &str = "interpreter";
pub const MAILER: &str = "mailer";

/// The identity and settings that a process publishes in its heartbeat.
#[derive(Clone, Debug, Default)]
pub struct Registration {
    pub id: Uuid,
    /// [`INTERPRETER`], [`MAILER`], both or neither.
    pub services: Vec<&'static str>,
    pub settings_digest: Vec<u8>,
    /// For an interpreter: the accounts and the message queues in its settings.
    pub config_account_ids: Vec<String>,
    pub queues: Vec<String>,
}

/// One write of a process's row.
pub struct Heartbeat {
    pub count: i64,
    /// The version that an earlier heartbeat of this process was assigned.
    pub settings_version: Option<i64>,
    pub can_claim: bool,
    /// Whether processes with older settings may leave their jobs to this one.
    pub is_active: bool,
}

/// An attempt that a claim has committed.
#[derive(Clone, Copy, Debug)]
pub struct CommittedClaim {
    pub message: MessageId,
    pub attempt: u32,
    pub claimed_at: Timestamp,
}

/// A process's high-water mark: its last heartbeat, and one row of each transaction that it has committed since.
#[derive(Debug, Default)]
pub struct CommitMark {
    pub heartbeat_count: i64,
    pub claims: Vec<CommittedClaim>,
    /// The Stripe id and `livemode` of the last event that the process stored.
    pub event: Option<(String, bool)>,
}

impl Tx {
    /// Whether this database has every commit in the `mark` of the process `id`.
    pub async fn has_commits(&mut self, id: Uuid, mark: &CommitMark) -> Result<bool> {
        let has_commits = sqlx::query_scalar!(
            r#"SELECT coalesce((SELECT heartbeat_count FROM processes WHERE id = $1), 0) >= $2
                  AND NOT EXISTS (
                      SELECT FROM unnest($3::uuid[], $4::int[], $5::timestamptz[]) AS claim (message_id, number, started_at)
                      WHERE (SELECT started_at FROM attempts WHERE message_id = claim.message_id AND number = claim.number)
                            IS DISTINCT FROM claim.started_at)
                  AND ($6::text IS NULL OR EXISTS (SELECT FROM events WHERE stripe_id = $6 AND livemode = $7)) AS "has_commits!""#,
            id,
            mark.heartbeat_count,
            &collect_column(&mark.claims, |claim| claim.message.0),
            &collect_column(&mark.claims, |claim| claim.attempt.cast_signed()),
            &collect_column(&mark.claims, |claim| to_sql(claim.claimed_at)),
            mark.event.as_ref().map(|(stripe_id, _)| stripe_id.as_str()),
            mark.event.as_ref().map(|(_, livemode)| *livemode),
        );
        Ok(has_commits.fetch_one(&mut *self.0).await?)
    }

    /// Returns the process's settings version and the database's time. Settings that another process has had in the
    /// last 5 minutes keep their version, so that an old replica that restarts during a rollout does not look new.
    pub async fn write_heartbeat(&mut self, process: &Registration, heartbeat: Heartbeat) -> Result<(i64, Timestamp)> {
        let row = sqlx::query!(
            r#"INSERT INTO processes AS p (id, services, settings_digest, homes, queues, heartbeat_count, can_claim,
                                           settings_version, active_until, seen_at, server_started_at)
               VALUES ($1, $2, $3, $4, $5, $6, $7,
                       coalesce($8, (SELECT max(settings_version) FROM processes
                                     WHERE settings_digest = $3 AND seen_at > clock_timestamp() - interval '5 minutes'),
                                (SELECT max(settings_version) + 1 FROM processes), 1),
                       CASE WHEN $9 THEN clock_timestamp() + interval '10 seconds' ELSE 'epoch' END,
                       clock_timestamp(), pg_postmaster_start_time())
               ON CONFLICT (id) DO UPDATE
               SET (heartbeat_count, can_claim, active_until, seen_at, server_started_at)
                 = (excluded.heartbeat_count, excluded.can_claim, excluded.active_until, excluded.seen_at, excluded.server_started_at),
                   previous_server_started_at = coalesce(nullif(p.server_started_at, excluded.server_started_at), p.previous_server_started_at)
               RETURNING settings_version, billhook_now() AS "now!""#,
            process.id,
            &process.services as _,
            process.settings_digest,
            &process.config_account_ids,
            &process.queues,
            heartbeat.count,
            heartbeat.can_claim,
            heartbeat.settings_version,
            heartbeat.is_active,
        )
        .fetch_one(&mut *self.0)
        .await?;
        Ok((row.settings_version, from_sql(row.now)))
    }

    /// Whether an interpreter with newer settings than those of the process `id` is active.
    pub async fn is_interpreter_superseded(&mut self, id: Uuid) -> Result<bool> {
        let is_superseded = sqlx::query_scalar!(
            r#"SELECT EXISTS (SELECT FROM superseded_processes WHERE id = $1 AND service = $2) AS "is_superseded!""#,
            id,
            INTERPRETER,
        );
        Ok(is_superseded.fetch_one(&mut *self.0).await?)
    }
}

impl Store {
    /// Stops mailers with no heartbeat for 30 seconds from claiming until their next one, so that a failover need not
    /// wait for them. Call it only while the database is accepted. Rows are deleted after 30 days.
    pub async fn expire_processes(&self) -> Result<()> {
        sqlx::query!(
            "WITH silent AS MATERIALIZED (
                 SELECT id, can_claim FROM processes
                 WHERE seen_at < clock_timestamp() - CASE WHEN can_claim THEN interval '30 seconds' ELSE interval '30 days' END
                 FOR UPDATE SKIP LOCKED
             ), deleted AS (
                 DELETE FROM processes WHERE id = ANY(ARRAY(SELECT id FROM silent WHERE NOT can_claim))
             )
             UPDATE processes SET can_claim = false WHERE id = ANY(ARRAY(SELECT id FROM silent WHERE can_claim))"
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}

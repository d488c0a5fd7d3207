//! Each process's heartbeat. It checks that the database accepts writes, detects a database that has lost commits, and
//! publishes the version of the process's settings.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use billhook_runtime::format_error_chain;
use billhook_runtime::readiness::ReadinessState;
use billhook_runtime::shutdown::Shutdown;
use billhook_store::identity::DatabaseChange;
use billhook_store::processes::{CommitMark, CommittedClaim, Heartbeat, MAILER, Registration};
use billhook_store::{Error, Result, Store};
use jiff::Timestamp;
use tokio::time::timeout;

use crate::continuity::{self, LossCause};

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(3);
/// A process whose heartbeat takes longer than this, such as one that waits for a lock, reports itself unready.
const STALL_TIMEOUT: Duration = Duration::from_secs(5);
/// A process that stays unready for this long, such as one that cannot reach the broker, marks itself inactive, so that
/// processes with older settings take over its jobs.
const MAX_UNREADY_TIME: Duration = Duration::from_secs(30);

/// The commits that this process has made since its last heartbeat.
#[derive(Clone, Default)]
pub struct CommitLog(Arc<Mutex<CommitMark>>);

impl CommitLog {
    fn lock(&self) -> MutexGuard<'_, CommitMark> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Records `claim`. Call this after the claim is committed, and before the message is sent.
    pub fn record_claim(&self, claim: CommittedClaim) {
        self.lock().claims.push(claim);
    }

    pub fn record_event(&self, stripe_id: &str, livemode: bool) {
        self.lock().event = Some((stripe_id.to_owned(), livemode));
    }
}

pub(crate) struct HeartbeatTask {
    store: Store,
    registration: Registration,
    readiness: ReadinessState,
    commit_log: CommitLog,
    mark: CommitMark,
    settings_version: Option<i64>,
    /// The database's time at the last heartbeat.
    confirmed_at: Timestamp,
    last_ready_at: Instant,
    /// When this process first saw the `DatabaseChange` that is not yet accepted.
    change_seen_at: Option<Instant>,
}

pub(crate) fn set_postgres_status(readiness: &ReadinessState, is_writable: bool) {
    readiness.set_status("PostgreSQL", is_writable);
    metrics::gauge!("billhook_postgres_up").set(u8::from(is_writable));
}

impl HeartbeatTask {
    pub(crate) fn new(
        store: Store,
        registration: Registration,
        readiness: ReadinessState,
        commit_log: CommitLog,
    ) -> Self {
        Self {
            store,
            registration,
            readiness,
            commit_log,
            mark: CommitMark::default(),
            settings_version: None,
            confirmed_at: Timestamp::MIN,
            last_ready_at: Instant::now(),
            change_seen_at: None,
        }
    }

    /// Returns once the first heartbeat is written, so that the process is registered before its services run.
    pub(crate) async fn start(&mut self) {
        while !self.try_heartbeat(true).await {
            tokio::time::sleep(HEARTBEAT_INTERVAL).await;
        }
    }

    /// Writes heartbeats until `stopped` begins, which must be after the process's last claim.
    pub(crate) async fn run(mut self, shutdown: Shutdown, stopped: Shutdown) {
        let beat_forever = async {
            set_postgres_status(&self.readiness, true);
            loop {
                tokio::time::sleep(HEARTBEAT_INTERVAL).await;
                let readiness = self.readiness.clone();
                let mut heartbeat = std::pin::pin!(self.try_heartbeat(!shutdown.has_begun()));
                let is_writable = match timeout(STALL_TIMEOUT, &mut heartbeat).await {
                    Ok(is_writable) => is_writable,
                    Err(_) => {
                        set_postgres_status(&readiness, false);
                        heartbeat.await
                    }
                };
                set_postgres_status(&readiness, is_writable);
            }
        };
        stopped.run_unless_begun(beat_forever).await;
        // If this final write fails, the other processes expire this process's row.
        let _ = self.check_and_write(false, false).await;
    }

    async fn try_heartbeat(&mut self, is_running: bool) -> bool {
        let Err(error) = self.write_and_maintain(is_running).await else { return true };
        tracing::warn!(error = format_error_chain(&error), "cannot write the heartbeat to PostgreSQL");
        self.store.leave_read_only_server(&error);
        false
    }

    async fn write_and_maintain(&mut self, is_running: bool) -> Result<()> {
        if self.readiness.is_ready() {
            self.last_ready_at = Instant::now();
        }
        let is_active = is_running && self.last_ready_at.elapsed() < MAX_UNREADY_TIME;
        let change = self.check_and_write(self.registration.services.contains(&MAILER), is_active).await?;
        if change != DatabaseChange::None {
            let waited = self.change_seen_at.get_or_insert_with(Instant::now).elapsed();
            return continuity::resolve_change(&self.store, waited).await;
        }
        self.change_seen_at = None;
        let maintain = async {
            self.store.expire_processes().await?;
            self.store.compensate_clock_step().await
        };
        if let Some(step) = billhook_store::with_timeout(maintain).await? {
            tracing::warn!(
                seconds = step.as_secs(),
                "the database's clock was set back; moved all due times back by the same amount"
            );
        }
        Ok(())
    }

    /// Writes the heartbeat, after holding messages if the database lacks any of this process's commits.
    async fn check_and_write(&mut self, can_claim: bool, is_active: bool) -> Result<DatabaseChange> {
        let recent = std::mem::take(&mut *self.commit_log.lock());
        self.mark.claims.extend(recent.claims);
        self.mark.event = recent.event.or(self.mark.event.take());
        loop {
            if let Some(change) =
                timeout(HEARTBEAT_TIMEOUT, self.write(can_claim, is_active)).await.unwrap_or(Err(Error::Timeout))?
            {
                return Ok(change);
            }
            self.store.discard_connections();
            let last_commit_at =
                self.mark.claims.iter().map(|claim| claim.claimed_at).fold(self.confirmed_at, Ord::max);
            continuity::hold_unless_held_since(&self.store, LossCause::MissingCommits, last_commit_at).await?;
            self.mark = CommitMark::default();
        }
    }

    /// Returns `None`, and writes nothing, if a commit is missing. The check and the write share one transaction, so
    /// that both reach the same server.
    async fn write(&mut self, can_claim: bool, is_active: bool) -> Result<Option<DatabaseChange>> {
        let mut tx = self.store.begin().await?;
        if !tx.has_commits(self.registration.id, &self.mark).await? {
            return Ok(None);
        }
        let (count, settings_version) = (self.mark.heartbeat_count + 1, self.settings_version);
        let (version, now) =
            tx.write_heartbeat(&self.registration, Heartbeat { count, settings_version, can_claim, is_active }).await?;
        let change = tx.get_database_status().await?.change;
        tx.commit().await?;
        self.mark = CommitMark { heartbeat_count: count, ..CommitMark::default() };
        (self.settings_version, self.confirmed_at) = (Some(version), now);
        Ok(Some(change))
    }
}

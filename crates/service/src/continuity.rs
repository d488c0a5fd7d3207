//! Decides whether a database that has restarted or was replaced may have lost the record of a send. Mailers claim no
//! messages until that is decided.

use std::time::Duration;

use billhook_store::identity::{DatabaseChange, DatabaseStatus};
use billhook_store::{Error, Result, Store, Tx, with_timeout};
use jiff::Timestamp;

/// How long the mailers of the previous server have to confirm their commits on the new one.
const FAILOVER_TIMEOUT: Duration = Duration::from_secs(20);
const RESTART_TIMEOUT: Duration = Duration::from_secs(5);
/// The timeout for holding messages. It is far longer than other timeouts, because one statement updates the whole
/// backlog.
const HOLD_TIMEOUT: Duration = Duration::from_mins(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LossCause {
    LogicalCopy,
    MissingCommits,
    UnconfirmedFailover,
}

impl LossCause {
    fn describe(self) -> &'static str {
        match self {
            Self::LogicalCopy => "the database was restored from a dump, or copied",
            Self::MissingCommits => "the database lacks commits that a running process made",
            Self::UnconfirmedFailover => {
                "the database may have failed over, and not every mailer confirmed its commits"
            }
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
enum Resolution {
    Wait,
    Accept,
    Hold(LossCause),
}

/// Decides how to handle the database change in `status`. A restart loses no durable commit, so it needs no
/// confirmation. It is delayed only so that a mailer can detect a restore from a disk snapshot.
fn choose_resolution(status: &DatabaseStatus, waited: Duration) -> Resolution {
    let is_confirmed = status.unconfirmed_count == 0;
    match status.change {
        DatabaseChange::LogicalCopy => Resolution::Hold(LossCause::LogicalCopy),
        DatabaseChange::Restart if is_confirmed || waited >= RESTART_TIMEOUT => Resolution::Accept,
        DatabaseChange::Timeline if is_confirmed && status.confirmed_count > 0 => Resolution::Accept,
        DatabaseChange::Timeline if waited >= FAILOVER_TIMEOUT => Resolution::Hold(LossCause::UnconfirmedFailover),
        _ => Resolution::Wait,
    }
}

/// Accepts the changed database or holds its messages, unless it is too early to decide. `waited` is the time since
/// this process first saw the change.
pub(crate) async fn resolve_change(store: &Store, waited: Duration) -> Result<()> {
    let (mut tx, status) = lock_status(store).await?;
    match choose_resolution(&status, waited) {
        Resolution::Wait => Ok(()),
        Resolution::Hold(cause) => hold_messages(tx, cause).await,
        Resolution::Accept => {
            with_timeout(async {
                tx.accept_database().await?;
                tx.commit().await
            })
            .await?;
            tracing::info!(change = ?status.change, "the database has lost no commits");
            Ok(())
        }
    }
}

/// Holds messages, unless another process has done so since `last_commit_at`, the time of this process's last commit.
pub(crate) async fn hold_unless_held_since(store: &Store, cause: LossCause, last_commit_at: Timestamp) -> Result<()> {
    let (tx, status) = lock_status(store).await?;
    let is_held = status.change == DatabaseChange::None && status.restored_at >= Some(last_commit_at);
    if is_held { Ok(()) } else { hold_messages(tx, cause).await }
}

async fn lock_status(store: &Store) -> Result<(Tx, DatabaseStatus)> {
    with_timeout(async {
        let mut tx = store.begin().await?;
        tx.lock_database_identity().await?;
        let status = tx.get_database_status().await?;
        Ok((tx, status))
    })
    .await
}

async fn hold_messages(tx: Tx, cause: LossCause) -> Result<()> {
    tokio::time::timeout(HOLD_TIMEOUT, hold_and_alert(tx, cause)).await.unwrap_or(Err(Error::Timeout))
}

async fn hold_and_alert(mut tx: Tx, cause: LossCause) -> Result<()> {
    let (held_count, cause) = (tx.mark_restored().await?, cause.describe());
    let action = tx.insert_action("billhook", "restored", "the database", cause).await?;
    tx.extend_action(action, held_count, &[]).await?;
    let detail = format!(
        "{cause}. Messages that may have been sent are held: compare `billhook messages --state held` with the provider's \
         log, and repeat any erasure, mute or revocation that the audit log lacks"
    );
    tx.insert_alert(&format!("restored/{action}"), "The database may have lost commits", &detail).await?;
    tx.commit().await?;
    tracing::error!(cause, held_count, "holding the messages that may have been sent");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failover_is_accepted_only_with_a_confirmation_and_no_unconfirmed_mailer() {
        use DatabaseChange::*;
        let unconfirmed = Resolution::Hold(LossCause::UnconfirmedFailover);
        for (change, confirmed_count, unconfirmed_count, seconds, expected) in [
            (Timeline, 1, 0, 0, &Resolution::Accept),
            (Timeline, 2, 1, 19, &Resolution::Wait),
            (Timeline, 2, 1, 20, &unconfirmed),
            (Timeline, 0, 0, 20, &unconfirmed),
            (Restart, 0, 0, 0, &Resolution::Accept),
            (Restart, 0, 1, 4, &Resolution::Wait),
            (Restart, 0, 1, 5, &Resolution::Accept),
            (LogicalCopy, 3, 0, 0, &Resolution::Hold(LossCause::LogicalCopy)),
        ] {
            let status = DatabaseStatus { change, confirmed_count, unconfirmed_count, restored_at: Option::None };
            assert_eq!(
                &choose_resolution(&status, Duration::from_secs(seconds)),
                expected,
                "{change:?} after {seconds} s"
            );
        }
    }
}

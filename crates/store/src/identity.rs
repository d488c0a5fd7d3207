//! The `database_identity` table: whether this is the copy of the database that messages were last claimed from.

use jiff::Timestamp;

use crate::{Result, Tx, from_sql};

/// How the database differs from the accepted one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DatabaseChange {
    None,
    /// The server has restarted on the same timeline, or pg_upgrade has moved the data.
    Restart,
    /// A standby was promoted, or a base backup was recovered, or the timeline of a restarted server cannot be read.
    Timeline,
    /// The database was loaded from a dump, or copied to another database.
    LogicalCopy,
}

pub struct DatabaseStatus {
    pub change: DatabaseChange,
    /// The number of processes that used the previous server and have found all of their commits on this one.
    pub confirmed_count: i64,
    /// The number of mailers that may have claimed messages on the previous server and have not checked this one.
    pub unconfirmed_count: i64,
    pub restored_at: Option<Timestamp>,
}

impl Tx {
    /// Serializes the processes that decide whether to accept the database.
    pub async fn lock_database_identity(&mut self) -> Result<()> {
        sqlx::query!("SELECT singleton FROM database_identity WHERE singleton FOR UPDATE")
            .fetch_all(&mut *self.0)
            .await?;
        Ok(())
    }

    pub async fn get_database_status(&mut self) -> Result<DatabaseStatus> {
        let row = sqlx::query!(
            r#"SELECT coalesce(is_logical_copy, true) AS "is_logical_copy!", is_same_server IS TRUE AS "is_same_server!",
                      -- Null where the server refuses to tell its timeline, so that a failover cannot be ruled out.
                      NOT is_same_server AND system_identifier IS NOT DISTINCT FROM billhook_system_identifier()
                          AND timeline <> billhook_timeline() AS is_new_timeline,
                      (SELECT count(*) FROM processes WHERE NOT is_same_server AND server_started_at = pg_postmaster_start_time()
                          AND previous_server_started_at = s.server_started_at) AS "confirmed_count!",
                      (SELECT count(*) FROM processes WHERE NOT is_same_server AND can_claim
                          AND server_started_at <> pg_postmaster_start_time()) AS "unconfirmed_count!",
                      restored_at
               FROM controls LEFT JOIN database_status s ON true WHERE is_the_row"#
        )
        .fetch_one(&mut *self.0)
        .await?;
        let change = match (row.is_logical_copy, row.is_same_server, row.is_new_timeline) {
            (true, ..) => DatabaseChange::LogicalCopy,
            (_, true, _) => DatabaseChange::None,
            (_, _, Some(true) | None) => DatabaseChange::Timeline,
            _ => DatabaseChange::Restart,
        };
        Ok(DatabaseStatus {
            change,
            confirmed_count: row.confirmed_count,
            unconfirmed_count: row.unconfirmed_count,
            restored_at: row.restored_at.map(from_sql),
        })
    }

    /// Lets mailers claim messages from this copy of the database, and makes the catch-up due immediately.
    pub async fn accept_database(&mut self) -> Result<()> {
        sqlx::query!("SELECT FROM billhook_accept_database()").execute(&mut *self.0).await?;
        self.trigger_periodic_jobs().await.map(drop)
    }
}

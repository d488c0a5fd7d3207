//! The store's errors, and whether the database or the job is at fault.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("PostgreSQL failed")]
    Database(#[from] sqlx::Error),
    #[error("the PostgreSQL operation timed out")]
    Timeout,
    #[error("the PostgreSQL server is read-only; DATABASE_URL must lead to the primary")]
    ReadOnly,
    #[error("the database has restarted or was replaced, and is being checked for lost commits")]
    Unconfirmed,
    #[error(
        "DATABASE_URL leads to a pooler in transaction or statement mode, which would apply billhook's session settings \
         to other clients; connect directly, or use session mode (PgBouncer: pool_mode = session; Supabase: port 5432)"
    )]
    TransactionPooler,
    #[error(
        "the TLS certificate of PostgreSQL is not valid for the host in DATABASE_URL; give its CA in PGSSLROOTCERT and, \
         to reach it by IP address, use postgres://user:password@NAME_IN_CERTIFICATE/database?hostaddr=IP_ADDRESS"
    )]
    Certificate(#[source] std::io::Error),
    #[error("the database cannot be migrated")]
    Migration(#[from] sqlx::migrate::MigrateError),
    #[error("the database is not prepared for this version; run `billhook migrate`")]
    NotMigrated,
    #[error("BILLHOOK_SECRET_KEY does not unwrap this database's keys; add the key that it was set up with")]
    WrongSecretKey,
    #[error("invalid data in {column} of {row_id}: {cause}")]
    InvalidData { column: &'static str, row_id: String, cause: String },
    #[error("cannot encrypt {label}: it exceeds the size limit of AES-GCM")]
    Encryption { label: String },
    #[error("the system's random number generator failed")]
    NoRandomness,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The SQLSTATEs that one job's data can cause: cardinality, data, constraints, size limits, triggers and corrupt
/// rows. Any other code comes from the server, a pooler or a permission, and would fail every job alike.
const JOB_ERRORS: [&str; 7] = ["21", "22", "23", "54", "P0", "XX001", "XX002"];
/// The SQLSTATEs of transient failures: connection errors, transaction conflicts, exhausted resources, shutdowns,
/// system errors, a read-only standby, and Supavisor's catch-all code.
const TRANSIENT_ERRORS: [&str; 8] = ["08", "40", "53", "57", "58", "25006", "25P03", "XX000"];

impl Error {
    pub fn invalid_data(column: &'static str, row_id: impl ToString, cause: impl ToString) -> Self {
        Self::InvalidData { column, row_id: row_id.to_string(), cause: cause.to_string() }
    }

    fn has_sqlstate(&self, prefixes: &[&str]) -> bool {
        let Self::Database(sqlx::Error::Database(error)) = self else { return false };
        error.code().is_some_and(|code| prefixes.iter().any(|prefix| code.starts_with(prefix)))
    }

    /// Whether the database is at fault and the job is not, so that the job must be retried without limit.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Database(sqlx::Error::Database(_)) => !self.has_sqlstate(&JOB_ERRORS),
            Self::Database(sqlx::Error::Tls(_)) => true,
            _ => self.is_transient(),
        }
    }

    /// Whether the error can clear without a change of settings. A starting process retries only these errors.
    pub fn is_transient(&self) -> bool {
        use sqlx::Error::*;
        match self {
            Self::Timeout | Self::ReadOnly | Self::Unconfirmed => true,
            Self::Database(Io(_) | Protocol(_) | PoolTimedOut | PoolClosed | WorkerCrashed) => true,
            _ => self.has_sqlstate(&TRANSIENT_ERRORS),
        }
    }

    /// Whether billhook's own limit or the server's `statement_timeout` was exceeded.
    pub fn is_timeout(&self) -> bool {
        matches!(self, Self::Timeout) || self.has_sqlstate(&["57014"])
    }

    pub fn is_read_only(&self) -> bool {
        matches!(self, Self::ReadOnly) || self.has_sqlstate(&["25006"])
    }

    pub fn is_disk_full(&self) -> bool {
        self.has_sqlstate(&["53100"])
    }
}

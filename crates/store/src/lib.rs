//! Every SQL statement, in one module per table. This crate loads and saves data, and has no business rules.
//!
//! Statements take their rows as arrays, so that a batch costs one round trip whatever its size.
//! Every write to an object or to its messages goes through a [`UnitOfWork`].

pub mod accounts;
pub mod actions;
pub mod alert_sources;
pub mod alerts;
pub mod attempts;
pub mod audit;
pub mod bodies;
pub mod catch_ups;
mod clock;
mod connect;
pub mod controls;
pub mod deliveries;
mod erasure;
mod error;
pub mod events;
pub mod findings;

pub mod identity;
mod keyring;
mod keys;
pub mod ledger;
pub mod links;
pub mod lists;

pub mod messages;
mod objects;
pub mod outbox;
pub mod overview;
pub mod periodic_jobs;
mod pooler;
mod privileges;
pub mod processes;
pub mod rate_limits;
mod reasons;
mod replays;
mod retention;
mod search;
pub mod suppressions;
mod time;
pub mod timeline;
pub mod timers;
mod tls;
pub mod tokens;
mod transitions;
mod unit_of_work;

use jiff::Timestamp;
use sqlx::{PgPool, Postgres, Transaction};

use self::connect::ConnectionCutoff;
pub use self::connect::Database;
pub use self::error::{Error, Result};
pub use self::keyring::{Keyring, SecretKeys};
use self::reasons::encode_reason;
pub use self::reasons::{StoredReason, decode_reason};
pub use self::time::Time;
use self::time::{from_sql, to_sql};
pub use self::unit_of_work::{LockSet, UnitOfWork};

/// Limits `work` to 30 seconds, since the database server may hang or disappear without closing the connection.
pub async fn with_timeout<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(std::time::Duration::from_secs(30), work).await.unwrap_or(Err(Error::Timeout))
}

#[derive(Clone, Debug)]
pub struct Store {
    pool: PgPool,
    connection_cutoff: ConnectionCutoff,
}

/// A database transaction. None is ever kept open during a call to another service.
pub struct Tx(Transaction<'static, Postgres>);

impl Store {
    pub async fn begin(&self) -> Result<Tx> {
        Ok(Tx(self.pool.begin().await?))
    }

    /// Begins a transaction whose statements are planned for their parameter values, which optional filters and reports
    /// need. All other statements use a cached generic plan.
    async fn begin_reporting_transaction(&self) -> Result<Transaction<'static, Postgres>> {
        let begin = "BEGIN; SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL enable_hashjoin = on;
                     SET LOCAL work_mem = '32MB'";
        Ok(self.pool.begin_with(begin).await?)
    }

    pub async fn now(&self) -> Result<Timestamp> {
        Ok(from_sql(sqlx::query_scalar!(r#"SELECT billhook_now() AS "now!""#).fetch_one(&self.pool).await?))
    }
}

impl Tx {
    pub async fn commit(self) -> Result<()> {
        Ok(self.0.commit().await?)
    }
}

/// Maps `rows` to one column of values, to bind as an SQL array.
fn collect_column<'a, Row, T>(rows: &'a [Row], value: impl Fn(&'a Row) -> T) -> Vec<T> {
    rows.iter().map(value).collect()
}

/// Serializes `value` for `column` of the row `row_id`.
fn to_json(value: &impl serde::Serialize, column: &'static str, row_id: impl std::fmt::Display) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::invalid_data(column, row_id, error))
}

/// Deserializes `json` from `column` of the row `row_id`.
fn from_json<T: serde::de::DeserializeOwned>(
    json: &str,
    column: &'static str,
    row_id: impl std::fmt::Display,
) -> Result<T> {
    serde_json::from_str(json).map_err(|error| Error::invalid_data(column, row_id, error))
}

/// Parses the enum variant `name` from `column` of the row `row_id`.
fn parse_name<T: std::str::FromStr>(name: &str, column: &'static str, row_id: impl std::fmt::Display) -> Result<T> {
    name.parse().map_err(|_| Error::invalid_data(column, row_id, format!("unknown value {name:?}")))
}

static MIGRATOR: sqlx::migrate::Migrator = sqlx::migrate!("../../migrations");

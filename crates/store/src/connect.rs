//! The connection pool and the migrations.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use billhook_config::{Settings, require};
use sqlx::migrate::Migrator;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, PgConnection, Row};

use crate::tls::{classify_connect_error, configure_tls};
use crate::{Error, MIGRATOR, Result, Store, pooler, privileges};

/// Session settings that force index scans. Every statement has a suitable index, but tables swing between empty and
/// huge faster than statistics are updated. A plan cached while a table was empty would keep scanning it sequentially,
/// or sort a whole backlog to save a few page reads.
const SESSION_SETTINGS_SQL: &str =
    "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_hashjoin = off;
    SET enable_mergejoin = off; SET random_page_cost = 1; SET seq_page_cost = 1; SET jit = off;
    SET idle_in_transaction_session_timeout = '30s';
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// A database that is not connected to yet.
#[derive(Clone)]
pub struct Database {
    options: PgConnectOptions,
    max_connections: u32,
}

/// Pooled connections that were opened before this instant are closed instead of reused.
#[derive(Clone, Debug, Default)]
pub(crate) struct ConnectionCutoff(Arc<Mutex<Option<Instant>>>);

impl ConnectionCutoff {
    fn is_expired(&self, connection_age: Duration) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).is_some_and(|cutoff| connection_age > cutoff.elapsed())
    }
}

impl Store {
    /// Whether commits survive a server crash. Neon has `fsync` off, but its storage service provides durability.
    pub async fn is_durable(&self) -> Result<bool> {
        let is_durable = sqlx::query_scalar!(
            r#"SELECT current_setting('fsync') = 'on' OR current_setting('neon.timeline_id', true) IS NOT NULL AS "is_durable!""#
        );
        Ok(is_durable.fetch_one(&self.pool).await?)
    }

    /// Calls [`Self::discard_connections`] if `error` shows that the server is no longer the primary.
    pub fn leave_read_only_server(&self, error: &Error) {
        if error.is_read_only() {
            self.discard_connections();
        }
    }

    /// Replaces every pooled connection, so that the next ones reach whichever server is now the primary.
    pub fn discard_connections(&self) {
        *self.connection_cutoff.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
    }
}

async fn is_read_only(connection: &mut PgConnection) -> sqlx::Result<bool> {
    sqlx::raw_sql("SELECT current_setting('transaction_read_only') = 'on'").fetch_one(connection).await?.try_get(0)
}

impl Database {
    pub fn new(settings: &Settings) -> Result<Self, billhook_config::Error> {
        let (database, parsed) =
            (&settings.database, require!(settings.database, url)?.expose().parse::<url::Url>().ok());
        let (options, url) =
            parsed.and_then(|url| Some((PgConnectOptions::from_url(&url).ok()?, url))).ok_or_else(|| {
                database.source.invalid_value_error("url", "must be like postgres://user:password@host/database")
            })?;
        Ok(Self {
            options: configure_tls(options, &url)
                .map_err(|problem| database.source.invalid_value_error("url", problem))?
                .application_name("billhook")
                // PgBouncer refuses this startup parameter by default, and PostgreSQL's own default is exact.
                .extra_float_digits(None)
                .disable_statement_logging(),
            max_connections: database.max_connections,
        })
    }

    /// Opens a connection outside any pool, since a pool would report every failure as a timeout.
    async fn open_session(&self) -> Result<PgConnection> {
        let connect = async || self.options.connect().await.map_err(classify_connect_error);
        let mut connections = [connect().await?, connect().await?];
        pooler::require_session_mode(&mut connections).await?;
        let [connection, spare] = connections;
        spare.close().await?;
        Ok(connection)
    }

    /// Applies the pending migrations. Any number of processes may call it concurrently.
    pub async fn migrate(&self) -> Result<()> {
        let mut connection = self.open_session().await?;
        if is_read_only(&mut connection).await? {
            return Err(Error::ReadOnly);
        }
        let pool = PgPoolOptions::new().max_connections(1).connect_lazy_with(self.options.clone());
        // Ignore migrations applied by a newer version, so that an older version can start after a rollback.
        let mut migrator = Migrator::with_migrations(MIGRATOR.iter().cloned().collect());
        let migrated = migrator.set_ignore_missing(true).run(&pool).await;
        pool.close().await;
        migrated?;
        privileges::revoke_api_grants(&mut connection).await?;
        Ok(connection.close().await?)
    }

    /// Connects to a migrated database, which may be a read-only replica.
    pub async fn connect(&self) -> Result<Store> {
        self.open_pool(false).await
    }

    /// Connects to a migrated database. The pool never keeps a connection to a read-only server.
    pub async fn connect_to_primary(&self) -> Result<Store> {
        self.open_pool(true).await
    }

    async fn open_pool(&self, needs_primary: bool) -> Result<Store> {
        let mut connection = self.open_session().await?;
        if needs_primary && is_read_only(&mut connection).await? {
            return Err(Error::ReadOnly);
        }
        let applied = sqlx::query_scalar!("SELECT max(version) FROM _sqlx_migrations WHERE success");
        let applied = match applied.fetch_one(&mut connection).await {
            Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some("42P01") => None,
            applied => applied?,
        };
        connection.close().await?;
        if applied < MIGRATOR.iter().map(|migration| migration.version).max() {
            return Err(Error::NotMigrated);
        }

        let connection_cutoff = ConnectionCutoff::default();
        let cutoff = connection_cutoff.clone();
        let pool = PgPoolOptions::new()
            .max_connections(self.max_connections)
            .acquire_timeout(Duration::from_secs(2))
            .test_before_acquire(false)
            .before_acquire(move |connection, metadata| {
                // Skip the ping for a connection that was used in the last 100 ms, to save a round trip.
                let (is_expired, is_recent) =
                    (cutoff.is_expired(metadata.age), metadata.idle_for < Duration::from_millis(100));
                Box::pin(async move { Ok(!is_expired && (is_recent || connection.ping().await.is_ok())) })
            })
            .after_connect(move |connection, _| {
                Box::pin(async move {
                    if needs_primary && is_read_only(connection).await? {
                        return Err(sqlx::Error::Configuration(Error::ReadOnly.into()));
                    }
                    sqlx::raw_sql(SESSION_SETTINGS_SQL).execute(connection).await.map(drop)
                })
            });
        Ok(Store { pool: pool.connect_lazy_with(self.options.clone()), connection_cutoff })
    }
}

//! Per-test databases and PostgreSQL servers, and helpers to dump and restore them.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use billhook_store::Database;
use billhook_testkit::servers::Postgres;
use sqlx::postgres::PgPoolOptions;
use sqlx::{AssertSqlSafe, Connection, PgConnection, PgPool};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::{TestEnvironment, get_server_url};

pub(crate) fn get_shared_server_url() -> String {
    get_server_url("TEST_DATABASE_URL")
}

/// Starts a server in the subdirectory `primary` of the returned directory.
pub(crate) async fn start_postgres() -> (TempDir, Postgres) {
    let directory = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o711)).tempdir().unwrap();
    let postgres = Postgres::start(&directory.path().join("primary")).await.unwrap();
    (directory, postgres)
}

/// Creates a database on the server at `admin_url`, and returns the URL of its owner, who has no other privilege.
pub(crate) async fn create_database(admin_url: &str) -> String {
    let name = format!("test_{}", uuid::Uuid::new_v4().simple());
    let (credentials, address) = admin_url.split_once('@').unwrap();
    let password = credentials.rsplit(':').next().unwrap();
    let mut connection = PgConnection::connect(admin_url).await.unwrap();
    for statement in
        [format!("CREATE ROLE {name} LOGIN PASSWORD '{password}'"), format!("CREATE DATABASE {name} OWNER {name}")]
    {
        sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut connection).await.unwrap();
    }
    format!("postgres://{name}:{password}@{}", address.replace("/postgres?", &format!("/{name}?")))
}

pub(super) async fn connect_pool(url: &str) -> PgPool {
    PgPoolOptions::new().max_connections(3).connect(url).await.unwrap()
}

pub(crate) async fn dump_database(url: &str) -> Vec<u8> {
    let mut pg_dump = Command::new(Postgres::find_program_directory().unwrap().join("pg_dump"));
    let output = pg_dump.args(["--no-owner", "--clean", "--if-exists", url]).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

pub(crate) async fn load_dump(url: &str, dump: &[u8]) {
    let mut psql = Command::new(Postgres::find_program_directory().unwrap().join("psql"));
    let psql = psql.args(["-X", "--single-transaction", "-v", "ON_ERROR_STOP=1", "-f", "-", url]);
    let mut child = psql.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(dump).await.unwrap();
    assert!(child.wait().await.unwrap().success());
}

impl TestEnvironment {
    /// Reopens the test's own connections after DATABASE_URL is redirected to another server.
    pub(crate) async fn reconnect(&mut self) {
        self.db = connect_pool(&self.variables["DATABASE_URL"]).await;
        self.store = Database::new(&self.settings()).unwrap().connect().await.unwrap();
    }
}

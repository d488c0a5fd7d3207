//! Tests of PostgreSQL deployments: behind PgBouncer, over TLS, with a full disk, and with a hosting provider's default
//! grants.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use billhook_testkit::allocate_port;
use billhook_testkit::servers::Child;
use billhook_testkit::story::HOUR;
use sqlx::{AssertSqlSafe, Connection, PgConnection, Row};
use tempfile::TempDir;
use tokio::process::Command;

use crate::harness::*;

/// Starts PgBouncer with its defaults and `pool_mode`, and points the test environment's services at it.
async fn start_pgbouncer(env: &mut TestEnvironment, pool_mode: &str) -> (Child, TempDir) {
    let directory = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o755)).tempdir().unwrap();
    let (mut url, port) = (reqwest::Url::parse(&env.variables["DATABASE_URL"]).unwrap(), allocate_port());
    let config = format!(
        "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
         unix_socket_dir =\nauth_file = users\npool_mode = {pool_mode}\n",
        url.port().unwrap()
    );
    std::fs::write(directory.path().join("pgbouncer.ini"), config).unwrap();
    std::fs::write(directory.path().join("users"), format!("{:?} {:?}\n", url.username(), url.password().unwrap()))
        .unwrap();
    let program = ["/usr/sbin/pgbouncer"].map(Path::new).into_iter().find(|path| path.exists());
    let mut command = Child::command(program.unwrap_or(Path::new("pgbouncer")), "KILL");
    // PgBouncer refuses to run as root.
    command.args(nix::unistd::Uid::effective().is_root().then_some("--user=nobody"));
    let mut child =
        Child::spawn(command.arg("pgbouncer.ini").current_dir(&directory), &directory.path().join("log")).unwrap();
    child.wait_until(async || tokio::net::TcpStream::connect(("127.0.0.1", port)).await.is_ok()).await.unwrap();
    url.set_port(Some(port)).unwrap();
    env.set("DATABASE_URL", url.as_str());
    (child, directory)
}

#[tokio::test]
async fn pgbouncer_in_session_mode_works_with_its_defaults() {
    let (mut env, mut s) = (TestEnvironment::new("smtp", "").await, new_story());
    let _pgbouncer = start_pgbouncer(&mut env, "session").await;
    env.run_command("migrate").await;
    let _pods = env.start_pods().await;
    add_guest_purchases(&mut s, 0..20);
    env.deliver_story(&mut s, HOUR).await;
    assert_eq!((env.count_states().await, env.count_distinct_emails()), (vec!["sent 20".into()], (20, 20)));
}

#[tokio::test]
async fn pgbouncer_in_transaction_mode_is_refused_before_any_setting_reaches_another_client() {
    let mut env = TestEnvironment::new("smtp", "").await;
    let _pgbouncer = start_pgbouncer(&mut env, "transaction").await;
    for service in ["ingress", "interpreter", "mailer"] {
        let error = env.get_start_error(service).await;
        assert!(error.contains("pool_mode = session"), "{error}");
    }
    assert!(env.try_run_command("migrate").await.2.contains("pool_mode = session"));
    // Each open transaction occupies another server connection.
    let leftovers =
        "BEGIN; SELECT name FROM pg_prepared_statements UNION SELECT name FROM pg_settings WHERE source = 'session'
                     AND name NOT IN ('application_name', 'DateStyle', 'TimeZone', 'client_encoding')";
    let options: sqlx::postgres::PgConnectOptions = env.variables["DATABASE_URL"].parse().unwrap();
    let mut clients = Vec::new();
    for _ in 0..4 {
        let mut client = PgConnection::connect_with(&options.clone().extra_float_digits(None)).await.unwrap();
        let rows = sqlx::raw_sql(leftovers).fetch_all(&mut client).await.unwrap();
        assert_eq!(Vec::from_iter(rows.iter().map(|row| row.get::<String, _>(0))), [""; 0]);
        clients.push(client);
    }
}

/// Makes every insert into `table` fail with `sqlstate`, until the trigger `fault` is dropped.
async fn fail_inserts(env: &TestEnvironment, table: &str, sqlstate: &str) {
    let statements = format!(
        "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$
         BEGIN PERFORM nextval('failure_count'); RAISE SQLSTATE '{sqlstate}'; END $$;
         CREATE SEQUENCE failure_count; CREATE TRIGGER fault BEFORE INSERT ON {table} FOR EACH ROW EXECUTE FUNCTION fail()"
    );
    env.execute(&statements).await;
}

#[tokio::test]
async fn ingress_is_unready_while_the_disk_is_too_full_for_an_event() {
    let (mut env, mut s) = (TestEnvironment::new("smtp", "").await, new_story());
    let pods = env.start_pods().await;
    fail_inserts(&env, "events", "53100").await;
    add_purchases(&mut s, 1);
    assert_eq!(env.endpoint().deliver(s.deliveries[0].event.to_string()).await.unwrap().0, 503);
    wait_until("ingress is unready", async || get(pods[0].health, "/readyz").await.0 == 503).await;
    env.execute("DROP TRIGGER fault ON events").await;
    wait_until("ingress is ready", async || get(pods[0].health, "/readyz").await.0 == 200).await;
    env.deliver_story(&mut s, HOUR).await;
    assert_eq!(env.count_distinct_emails(), (1, 1));
}

#[tokio::test]
async fn an_error_of_a_pooler_or_a_permission_never_counts_against_a_job() {
    let check = async |table, sqlstate| {
        let (env, mut s) = (TestEnvironment::started("").await, new_story());
        fail_inserts(&env, table, sqlstate).await;
        add_purchases(&mut s, 1);
        env.deliver_all(&mut s).await;
        let retried = "SELECT 'yes' FROM failure_count WHERE last_value > 3";
        wait_until("the job is retried", async || env.query_column(retried).await.len() == 1).await;
        env.execute(&format!("DROP TRIGGER fault ON {table}")).await;
        env.wait_for_states(&["sent 1"]).await;
        let failure_counts = "SELECT failures::text FROM events UNION ALL SELECT failures::text FROM messages";
        assert_eq!(env.query_column(failure_counts).await, ["0", "0"], "{sqlstate}");
    };
    tokio::join!(check("messages", "42P05"), check("attempts", "26000"), check("attempts", "42501"));
}

#[tokio::test]
async fn migrating_revokes_the_default_grants_of_a_public_data_api() {
    let mut admin = PgConnection::connect(&get_shared_server_url()).await.unwrap();
    let create_role = "DO $$ BEGIN CREATE ROLE anon; EXCEPTION WHEN duplicate_object THEN NULL; END $$";
    sqlx::raw_sql(create_role).execute(&mut admin).await.unwrap();
    let url = create_database(&get_shared_server_url()).await;
    let grant = "ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO anon; CREATE TABLE application_table ()";
    sqlx::raw_sql(grant).execute(&mut PgConnection::connect(&url).await.unwrap()).await.unwrap();
    let env = TestEnvironment::in_database(&url, "resend", "").await;
    let granted =
        "SELECT DISTINCT table_name::text FROM information_schema.table_privileges WHERE grantee = 'anon' ORDER BY 1";
    assert_eq!(env.query_column(granted).await, ["application_table", "moved_clock"]);
}

#[tokio::test]
async fn a_configured_ca_always_verifies_the_servers_name() {
    let (_directory, postgres) = start_postgres().await;
    let create_certificate = async |name: &str| {
        let arguments = format!(
            "req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -addext subjectAltName=DNS:{name}.example \
             -addext basicConstraints=critical,CA:FALSE -keyout {name}.key -out {name}.crt"
        );
        let output =
            Command::new("openssl").args(arguments.split_whitespace()).current_dir(&postgres.directory).output();
        assert!(output.await.unwrap().status.success());
        postgres.directory.join(format!("{name}.crt")).to_str().unwrap().to_owned()
    };
    let (certificate, other_certificate) = (create_certificate("db").await, create_certificate("other").await);
    let owner = std::os::unix::fs::MetadataExt::uid(&postgres.directory.metadata().unwrap());
    std::os::unix::fs::chown(postgres.directory.join("db.key"), Some(owner), None).unwrap();
    let settings = ["ssl_cert_file = '../db.crt'", "ssl_key_file = '../db.key'", "ssl = on"]
        .map(|setting| format!("ALTER SYSTEM SET {setting}"));
    postgres.execute(&[&settings[0], &settings[1], &settings[2], "SELECT pg_reload_conf()"]).await.unwrap();

    let mut env = TestEnvironment::in_database(&create_database(&postgres.url).await, "resend", "").await;
    let url = env.variables["DATABASE_URL"].replace("sslmode=disable", "hostaddr=127.0.0.1");
    for (host, mode, ca, is_accepted) in [
        ("db.example", "require", &certificate, true),
        ("db.example", "require", &other_certificate, false),
        ("other.example", "require", &certificate, false),
        ("other.example", "verify-ca", &certificate, false),
    ] {
        env.set("DATABASE_URL", &format!("{}&sslmode={mode}", url.replace("@127.0.0.1", &format!("@{host}"))));
        env.set("PGSSLROOTCERT", ca);
        let (status, _, errors) = env.try_run_command("migrate").await;
        assert_eq!(
            (status == 0, errors.contains("TLS certificate")),
            (is_accepted, !is_accepted),
            "{host} {mode}: {errors}"
        );
    }
}

#[tokio::test]
async fn a_batch_that_exceeds_the_statement_timeout_is_split() {
    let (mut env, mut s) = (TestEnvironment::new("resend", "").await, new_story());
    env.start("ingress").await;
    add_guest_purchases(&mut s, 0..8);
    env.deliver_all(&mut s).await;
    let limit = "CREATE FUNCTION time_out() RETURNS trigger LANGUAGE plpgsql AS $$
                 BEGIN IF (SELECT count(*) FROM inserted) > 1 THEN RAISE query_canceled; END IF; RETURN NULL; END $$;
                 CREATE TRIGGER fault AFTER INSERT ON messages REFERENCING NEW TABLE AS inserted EXECUTE FUNCTION time_out()";
    sqlx::raw_sql(AssertSqlSafe(limit)).execute(&env.db).await.unwrap();
    env.start("interpreter").await;
    env.wait_for_states(&["pending 8"]).await;
}

#[tokio::test]
async fn fsync_off_is_durable_only_on_neon() {
    let (_directory, server) = start_postgres().await;
    server.execute(&["ALTER SYSTEM SET fsync = off", "SELECT pg_reload_conf()"]).await.unwrap();
    let env = TestEnvironment::in_database(&create_database(&server.url).await, "smtp", "").await;
    wait_until("the database is not durable", async || !env.store.is_durable().await.unwrap()).await;
    server.execute(&["ALTER ROLE ALL SET neon.timeline_id = 'main'"]).await.unwrap();
    env.store.discard_connections();
    assert!(env.store.is_durable().await.unwrap());
}

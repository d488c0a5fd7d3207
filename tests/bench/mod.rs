//! Black-box benchmarks of billhook's processes. Each run uses a new database.

mod backlog;
mod load;
mod pages;
mod rates;
mod tasks;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use billhook_testkit::allocate_port;
use billhook_testkit::servers::Child;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use self::load::LoadGenerator;
use crate::cluster::{Cluster, wait_for_port};

#[derive(Clone, Copy, clap::ValueEnum)]
enum BenchmarkPart {
    /// Events per second that ingress alone acknowledges, compared with the Node baseline
    Ingress,
    /// Emails per second from webhook to provider, compared with the Node baseline
    Emails,
    /// Duration of start-up, CLI commands, retention and timers, at two data sizes
    Tasks,
    /// Latency of the console and the access API, with a million events and messages stored
    Pages,
    /// Each service's memory while a million jobs wait
    Backlog,
}

#[derive(clap::Args)]
pub(crate) struct Options {
    #[arg(value_enum, default_values = ["ingress", "emails", "tasks", "pages"])]
    parts: Vec<BenchmarkPart>,
    /// The directory of the Node baseline, with its packages installed. Without it, billhook runs alone
    #[arg(long)]
    baseline: Option<PathBuf>,
    /// Number of events per `emails` run. An `ingress` run posts three times as many
    #[arg(long, default_value_t = 30_000)]
    events: usize,
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Maximum number of concurrent sends
    #[arg(long, default_value_t = 256)]
    concurrency: usize,
    /// Run `ingress` and `emails` also with a million events and messages stored
    #[arg(long)]
    full: bool,
}

struct Bench {
    options: Options,
    cluster: Cluster,
    admin: PgConnection,
    runs: usize,
    has_million: bool,
}

/// One benchmark run: its database, load generator and fake provider.
struct BenchmarkRun {
    db: PgConnection,
    url: String,
    load: LoadGenerator,
}

/// The template databases from which a run's database can be copied.
const MIGRATED_DATABASE: &str = "postgres";
const MILLION_ROW_DATABASE: &str = "million";
const EMPTY_TEMPLATE: &str = "template0";

pub(crate) async fn run(options: Options) -> anyhow::Result<()> {
    let cluster = Cluster::start().await?;
    // Connect to `template1`, because PostgreSQL cannot copy a database that has open connections.
    let admin = PgConnection::connect(&cluster.database_url("template1")).await?;
    cluster.run_billhook("migrate").await?;
    let mut bench = Bench { options, cluster, admin, runs: 0, has_million: false };
    for part in bench.options.parts.clone() {
        match part {
            BenchmarkPart::Ingress => rates::measure_ingress(&mut bench).await?,
            BenchmarkPart::Emails => rates::measure_emails(&mut bench).await?,
            BenchmarkPart::Tasks => tasks::run(&mut bench).await?,
            BenchmarkPart::Pages => pages::run(&mut bench).await?,
            BenchmarkPart::Backlog => backlog::run(&mut bench).await?,
        }
    }
    Ok(())
}

async fn execute(connection: &mut PgConnection, statement: &str) -> sqlx::Result<()> {
    sqlx::raw_sql(AssertSqlSafe(statement)).execute(connection).await.map(drop)
}

impl Bench {
    /// Drops the previous run's database, and starts a run on a copy of `template`.
    async fn begin(&mut self, template: &str) -> anyhow::Result<BenchmarkRun> {
        if template == MILLION_ROW_DATABASE && !std::mem::replace(&mut self.has_million, true) {
            execute(&mut self.admin, &format!("CREATE DATABASE {MILLION_ROW_DATABASE} TEMPLATE {MIGRATED_DATABASE}"))
                .await?;
            let mut million = PgConnection::connect(&self.cluster.database_url(MILLION_ROW_DATABASE)).await?;
            execute(&mut million, include_str!("million.sql")).await?;
            execute(&mut million, "VACUUM ANALYZE").await?;
            million.close().await?;
        }
        execute(&mut self.admin, "DROP DATABASE IF EXISTS bench WITH (FORCE)").await?;
        execute(&mut self.admin, &format!("CREATE DATABASE bench TEMPLATE {template} STRATEGY file_copy")).await?;
        if template != EMPTY_TEMPLATE {
            // Otherwise billhook would treat the copy as a restored backup, and hold its messages.
            let mut copy = PgConnection::connect(&self.cluster.database_url("bench")).await?;
            execute(&mut copy, "SELECT billhook_accept_database()").await?;
            copy.close().await?;
        }
        let (url, load) = (self.cluster.database_url("bench"), LoadGenerator::new(allocate_port()).await?);
        self.runs += 1;
        self.cluster.set([
            ("database.url", &*url),
            ("broker.prefix", &format!("run{}", self.runs)),
            ("provider.kind", "resend"),
            ("provider.api_key", "re_trials"),
            ("provider.base_url", &load.provider),
            ("provider.rate_limit", "0"),
            ("provider.concurrency", &self.options.concurrency.to_string()),
        ]);
        Ok(BenchmarkRun { db: PgConnection::connect(&url).await?, url, load })
    }

    /// Starts a service, and waits until it is ready.
    async fn start(&mut self, run: &BenchmarkRun, service: &str) -> anyhow::Result<Child> {
        let health = allocate_port();
        self.cluster.set([("health.listen", format!("127.0.0.1:{health}"))]);
        let mut child = self.cluster.start_service(service, run.load.port)?;
        let http = billhook_runtime::http::build_client(Duration::from_secs(5))?;
        let request_readiness = || http.get(format!("http://127.0.0.1:{health}/readyz")).send();
        child.wait_until(async || request_readiness().await.is_ok_and(|reply| reply.status().is_success())).await?;
        if service == "ingress" {
            wait_for_port(&mut child, run.load.port).await?;
        }
        Ok(child)
    }
}

impl BenchmarkRun {
    /// Waits until a query finds no row.
    async fn wait_until_zero(&mut self, query: &str) -> anyhow::Result<()> {
        let query = format!("SELECT EXISTS ({query})");
        let wait = async {
            while sqlx::query_scalar(AssertSqlSafe(&*query)).fetch_one(&mut self.db).await? {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            Ok(())
        };
        tokio::time::timeout(Duration::from_mins(30), wait)
            .await
            .context("the query still returns rows after 30 minutes")?
    }
}

fn median<T: PartialOrd>(mut measurement: Vec<T>) -> T {
    measurement.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    measurement.swap_remove(measurement.len() / 2)
}

fn get_peak_memory(child: &Child) -> String {
    billhook_testkit::get_peak_memory(child.id()).map_or("?".into(), |megabytes| megabytes.to_string())
}

//! Runs a command with a private PostgreSQL and RabbitMQ, which it finds in TEST_DATABASE_URL and
//! TEST_AMQP_URL, and removes them afterwards. TEST_PROGRAMS is the directory of the workspace's binaries.

use std::os::unix::fs::PermissionsExt;
use std::process::ExitCode;

use anyhow::Context;
use billhook_runtime::shutdown::Shutdown;
use billhook_testkit::servers::{Postgres, RabbitMq};

#[tokio::main]
async fn main() -> anyhow::Result<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    let program = arguments.next().context("usage: with-servers COMMAND [ARGUMENT]...")?;
    // Ctrl-C also reaches the command, so this process only has to survive the signal and clean up.
    let _shutdown = Shutdown::on_signal()?;
    let directory =
        tempfile::Builder::new().prefix("billhook-").permissions(PermissionsExt::from_mode(0o711)).tempdir()?;
    let (data, queues) = (directory.path().join("postgres"), directory.path().join("rabbitmq"));
    let (postgres, rabbitmq) = tokio::try_join!(Postgres::start(&data), RabbitMq::start(&queues))?;
    // Each test creates a database, and autovacuum would start a worker for each of them every minute.
    postgres.execute(&["ALTER SYSTEM SET autovacuum = off", "SELECT pg_reload_conf()"]).await?;
    let mut command = tokio::process::Command::new(program);
    let status = command
        .args(arguments)
        .env("TEST_DATABASE_URL", &postgres.url)
        .env("TEST_AMQP_URL", &rabbitmq.url)
        .env("TEST_PROGRAMS", std::env::current_exe()?.with_file_name(""))
        .status()
        .await?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

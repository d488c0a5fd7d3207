//! Runs private PostgreSQL and RabbitMQ servers, and billhook's services as separate processes.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::ensure;
use billhook_testkit::servers::{Child, Postgres, RabbitMq};
use tempfile::TempDir;
use tokio::net::TcpStream;

pub(crate) const SECRET: &str = "whsec_trials";
pub(crate) const SERVICES: [&str; 3] = ["ingress", "interpreter", "mailer"];
const SETTINGS: &str = r#"
delivery = "live"
secret_key = "MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIzNDU2Nzg5MDE="
catch_up.enabled = false
messages.receipt.hold = "0s"
[brand]
name = "Acme"
from = "Acme <billing@acme.example>"
billing_url = "https://acme.example/billing"
support_url = "https://acme.example/help"
footer = "Acme, Inc., 1 Main Street, Springfield"
"#;

pub(crate) struct Cluster {
    pub postgres: Postgres,
    pub rabbitmq: RabbitMq,
    variables: BTreeMap<String, String>,
    pub directory: TempDir,
}

fn to_variable((key, value): (impl AsRef<str>, impl ToString)) -> (String, String) {
    (format!("BILLHOOK_{}", key.as_ref().replace('.', "__").to_uppercase()), value.to_string())
}

pub(crate) fn find_binary(name: &str) -> std::io::Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(name))
}

impl Cluster {
    pub(crate) async fn start() -> anyhow::Result<Self> {
        let directory =
            tempfile::Builder::new().prefix("billhook-").permissions(PermissionsExt::from_mode(0o711)).tempdir()?;
        let (data, queues) = (directory.path().join("postgres"), directory.path().join("rabbitmq"));
        let (postgres, rabbitmq) = tokio::try_join!(Postgres::start(&data), RabbitMq::start(&queues))?;
        std::fs::write(directory.path().join("billhook.toml"), SETTINGS)?;
        let (database, broker) = (postgres.url.clone(), rabbitmq.url.clone());
        let mut cluster = Self { postgres, rabbitmq, variables: BTreeMap::new(), directory };
        cluster.set([("database.url", &*database), ("broker.url", &broker), ("stripe.webhook_secret", SECRET)]);
        cluster.set([("stripe.api_base", "http://127.0.0.1:1"), ("health.listen", "127.0.0.1:0")]);
        Ok(cluster)
    }

    /// Applies `settings` to every process that starts after this call.
    pub(crate) fn set(&mut self, settings: impl IntoIterator<Item = (impl AsRef<str>, impl ToString)>) {
        self.variables.extend(settings.into_iter().map(to_variable));
    }

    pub(crate) fn database_url(&self, name: &str) -> String {
        self.postgres.url.replace("/postgres?", &format!("/{name}?"))
    }

    pub(crate) fn command(&self, program: &Path) -> Command {
        let mut command = Child::command(program, "KILL");
        command.current_dir(&self.directory).env_clear().envs(&self.variables);
        command
    }

    /// Runs `billhook` with `arguments`, and returns its duration. Fails on a non-zero exit status.
    pub(crate) async fn run_billhook(&self, arguments: &str) -> anyhow::Result<Duration> {
        self.run_billhook_with([], arguments).await
    }

    /// Like `run_billhook`, with additional `settings` for this invocation only.
    pub(crate) async fn run_billhook_with<const N: usize>(
        &self,
        settings: [(&str, &str); N],
        arguments: &str,
    ) -> anyhow::Result<Duration> {
        let (mut command, started_at) = (tokio::process::Command::new(find_binary("billhook")?), Instant::now());
        command.args(arguments.split(' ')).current_dir(&self.directory).env_clear().envs(&self.variables);
        let output = command.envs(settings.map(to_variable)).output().await?;
        let output_text = [output.stdout, output.stderr].concat();
        ensure!(output.status.success(), "billhook {arguments}: {}", String::from_utf8_lossy(&output_text));
        Ok(started_at.elapsed())
    }

    /// Starts the service `name`. `port` is the webhook port, which only ingress uses.
    pub(crate) fn start_service(&self, name: &str, port: u16) -> anyhow::Result<Child> {
        let mut command = self.command(&find_binary(&format!("billhook-{name}"))?);
        command.env("BILLHOOK_INGRESS__LISTEN", format!("127.0.0.1:{port}"));
        Child::spawn(&mut command, &self.directory.path().join(format!("{name}.log")))
    }
}

pub(crate) async fn wait_for_port(child: &mut Child, port: u16) -> anyhow::Result<()> {
    child.wait_until(async || TcpStream::connect(("127.0.0.1", port)).await.is_ok()).await
}

//! `billhook dev`: runs the whole pipeline on this machine, with a fake Stripe and a fake email provider.

mod progress_logger;
mod story;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use base64::Engine;
use billhook_admin::Admin;
use billhook_admin::tokens::{hash_token, new_secret};
use billhook_config::Settings;
use billhook_runtime::shutdown::Shutdown;
use billhook_store::Database;
use billhook_testkit::providers::FakeProvider;
use billhook_testkit::servers::{Child, Postgres, RabbitMq, load_or_create_secret};
use billhook_testkit::stripe::{Endpoint, Stripe};

use self::progress_logger::ProgressLogger;

/// The signing secret for the user's own events. A secret belongs to one account and mode, so the demo scenarios use
/// `SCENARIO_SECRET`.
const SECRET: &str = "whsec_dev";
const SCENARIO_SECRET: &str = "whsec_story";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Run each service in its own process, over a private RabbitMQ
    #[arg(long)]
    cluster: bool,
    /// Where the database is kept and, with --cluster, the logs
    #[arg(long, value_name = "DIR", default_value = ".billhook")]
    dir: PathBuf,
    /// The port for webhooks; if it is taken, any free one
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// The port for the inbox; if it is taken, any free one
    #[arg(long, default_value_t = 8025)]
    inbox_port: u16,
    /// The port for the console; if it is taken, any free one
    #[arg(long, default_value_t = 8081)]
    console_port: u16,
}

type Variables = Vec<(String, String)>;

fn allocate_address(port: u16) -> std::io::Result<String> {
    Ok(billhook_testkit::bind_listener(if port == 0 { billhook_testkit::allocate_port() } else { port })?
        .local_addr()?
        .to_string())
}

pub(crate) async fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let interrupted = Shutdown::on_signal()?;
    let dir = &arguments.dir;
    std::fs::create_dir_all(dir).with_context(|| format!("cannot create the directory {}", dir.display()))?;
    let lock = std::fs::File::create(dir.join("lock"))?;
    lock.try_lock()
        .ok()
        .with_context(|| format!("another `billhook dev` is using {}; stop it, or pass --dir", dir.display()))?;

    println!(
        "Starting a private PostgreSQL{} in {}",
        if arguments.cluster { " and RabbitMQ" } else { "" },
        dir.display()
    );
    let postgres = Postgres::start(&dir.join("postgres")).await?;
    let rabbitmq = if arguments.cluster { Some(RabbitMq::start(&dir.join("rabbitmq")).await?) } else { None };
    let (stripe, provider) = (Stripe::start()?, FakeProvider::start("resend")?);
    let inbox = provider.inbox().serve_pages(arguments.inbox_port)?;
    let (ingress, health) = (allocate_address(arguments.port)?, allocate_address(9090)?);
    let (console, token) = (
        allocate_address(arguments.console_port)?,
        load_or_create_secret(&dir.join("admin-token"), || new_secret("bh_"))?,
    );
    let mut variables = build_variables(dir, &postgres, &stripe, &provider)?;
    variables.extend([
        ("BILLHOOK_INGRESS__LISTEN".into(), ingress.clone()),
        ("BILLHOOK_HEALTH__LISTEN".into(), health.clone()),
        ("BILLHOOK_CONSOLE__LISTEN".into(), console.clone()),
        ("BILLHOOK_ADMIN_TOKEN".into(), token.clone()),
    ]);
    variables.extend(rabbitmq.as_ref().map(|broker| ("AMQP_URL".into(), broker.url.clone())));
    let settings = Settings::new("dev", "", variables.clone())?;
    let database = Database::new(&settings)?;
    database.migrate().await?;
    let store = database.connect().await?;
    let session =
        Admin::new(&settings, store.clone())?.open_session(&hash_token(&token), Duration::from_hours(24)).await?;
    let (_auto_login, signed_in) =
        billhook_testkit::auto_login::start_auto_login(&format!("billhook={session}"), &format!("http://{console}/"))?;
    let mut progress_logger = ProgressLogger::new(store).await?;

    let stopping = Shutdown::default();
    let _children = if arguments.cluster { spawn_services(dir, &variables, &health).await? } else { Vec::new() };
    let process = (!arguments.cluster).then(|| crate::serve::build_process(&settings)).transpose()?;
    let services = async {
        match process {
            Some(process) => process.run(stopping.clone()).await,
            None => Ok(()),
        }
    };
    let run_demo = async {
        story::deliver_scenarios(
            &stripe,
            &provider,
            &Endpoint::new(format!("http://{ingress}/webhooks/stripe/story"), SCENARIO_SECRET)?,
            &mut progress_logger,
        )
        .await?;
        println!(
            "\n  Console    http://{console} (token {token})\n  Signed in  {signed_in}\n  Inbox      {}\n  Webhooks   http://{ingress}/webhooks/stripe (signing secret {SECRET})\n  Metrics    http://{health}/metrics\n\n\
             For events from your own Stripe sandbox, set STRIPE_WEBHOOK_SECRET to what `stripe listen --print-secret`\n\
             gives before you start this, and run:\n\n  stripe listen --forward-to {ingress}/webhooks/stripe\n\n\
             Waiting for events. Ctrl-C stops everything.",
            inbox.url()
        );
        if std::io::stdout().is_terminal() {
            // Ignore a failure to open a browser: the URL is printed above.
            let _ = open::that_detached(&signed_in);
        }
        progress_logger.follow_changes().await
    };
    let until_interrupted = async {
        let result = interrupted.run_unless_begun(run_demo).await.unwrap_or(Ok(()));
        println!("\nStopping.");
        stopping.begin();
        result
    };
    tokio::try_join!(services, until_interrupted)?;
    Ok(ExitCode::SUCCESS)
}

/// Returns every setting as an environment variable. The demo scenarios have their own account, so that only their
/// events are rechecked against the fake Stripe, which has none of the user's objects.
fn build_variables(
    dir: &Path,
    postgres: &Postgres,
    stripe: &Stripe,
    provider: &FakeProvider,
) -> anyhow::Result<Variables> {
    let key = load_or_create_secret(&dir.join("secret-key"), || {
        base64::engine::general_purpose::STANDARD.encode(rand::random::<[u8; 32]>())
    })?;
    let secrets = format!("{SECRET},{}", std::env::var("STRIPE_WEBHOOK_SECRET").unwrap_or_default());
    let settings = [
        ("DELIVERY", "live"),
        ("TEST_RECIPIENTS", "*@*"),
        ("SECRET_KEY", &key),
        ("DATABASE__URL", &postgres.url),
        ("STRIPE__WEBHOOK_SECRET", &secrets),
        ("STRIPE__API_BASE", &stripe.site.url()),
        ("STRIPE__RATE_SHARE", "1"),
        ("ACCOUNTS__STORY__STRIPE__ACCOUNT_ID", "acct_story"),
        ("ACCOUNTS__STORY__STRIPE__WEBHOOK_SECRET", SCENARIO_SECRET),
        ("ACCOUNTS__STORY__STRIPE__API_KEY", "rk_live_sandbox"),
        ("BRAND__NAME", "Acme"),
        ("BRAND__FROM", "Acme <billing@acme.example>"),
        ("BRAND__SUPPORT_URL", "https://acme.example/help"),
        ("BRAND__BILLING_URL", "https://acme.example/billing"),
        ("MESSAGES__HOLD", "1s"),
        ("MESSAGES__RECEIPT__HOLD", "0s"),
        ("CATCH_UP__ENABLED", "false"),
        ("LOG__FORMAT", "text"),
    ];
    let settings = settings.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned()));
    let provider =
        provider.settings().into_iter().map(|(key, value)| (format!("PROVIDER__{}", key.to_uppercase()), value));
    Ok(settings.chain(provider).map(|(name, value)| (format!("BILLHOOK_{name}"), value)).collect())
}

/// Starts the service binaries from this executable's directory. Ingress gets the `health` address.
async fn spawn_services(dir: &Path, variables: &Variables, health: &str) -> anyhow::Result<Vec<Child>> {
    let http = billhook_runtime::http::build_client(Duration::from_secs(3))?;
    let mut children = Vec::new();
    for service in ["ingress", "interpreter", "mailer", "console"] {
        let program = std::env::current_exe()?.with_file_name(format!("billhook-{service}"));
        anyhow::ensure!(program.exists(), "{} is missing; `make run-cluster` builds it", program.display());
        let health = if service == "ingress" { health.to_owned() } else { allocate_address(0)? };
        let (mut command, log) = (Child::command(&program, "TERM"), dir.join(format!("{service}.log")));
        command.env_clear().envs(
            std::env::vars_os().filter(|(name, _)| name == "RUST_LOG" || name.as_encoded_bytes().starts_with(b"OTEL_")),
        );
        command.envs(variables.iter().cloned()).env("BILLHOOK_HEALTH__LISTEN", &health).args(["--config", "/dev/null"]);
        let mut child = Child::spawn(&mut command, &log)?;
        let is_ready = async || {
            http.get(format!("http://{health}/readyz")).send().await.is_ok_and(|reply| reply.status().is_success())
        };
        child.wait_until(is_ready).await.with_context(|| format!("cannot start the {service}"))?;
        println!("Started billhook-{service} as process {}, logging to {}", child.id(), log.display());
        children.push(child);
    }
    Ok(children)
}

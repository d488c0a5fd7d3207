//! `billhook init`: creates a settings file, its secrets and Stripe's webhook endpoint.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use base64::Engine;
use billhook_admin::tokens::new_secret;
use billhook_config::{
    DEFAULT_PATH, EmailProvider, Settings, TEST_SECRET_PREFIX, find_explicit_path, get_variables_path,
};
use billhook_domain::{Mailbox, list_required_events};
use billhook_stripe::api::{API_VERSION, StripeClients};

const EXAMPLE_SENDER: &str = "billing@acme.example";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Your company's or product's name
    #[arg(long, default_value = "Acme")]
    name: String,
    /// The address that emails come from
    #[arg(long, value_name = "ADDRESS", default_value = EXAMPLE_SENDER)]
    from: String,
    /// Also create the Stripe endpoint for billhook at this public address, with STRIPE_API_KEY
    #[arg(long, value_name = "URL")]
    endpoint: Option<url::Url>,
    /// The entry of [accounts] that the endpoint is for
    #[arg(long, value_name = "NAME", requires = "endpoint")]
    account: Option<String>,
}

/// Creates `path` with permissions `mode` and content `text`. Returns `false` if the file already exists.
fn create_file(path: &Path, mode: u32, text: &str) -> anyhow::Result<bool> {
    match OpenOptions::new().write(true).create_new(true).mode(mode).open(path) {
        Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => Ok(false),
        file => file
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .map(|()| true)
            .with_context(|| format!("cannot write {}", path.display())),
    }
}

/// Runs `billhook init`. It overwrites no file, so it can be run again to add the endpoint.
pub(crate) async fn run(config: Option<PathBuf>, arguments: Arguments) -> anyhow::Result<ExitCode> {
    let path = find_explicit_path(config.as_deref()).unwrap_or(DEFAULT_PATH.into());
    let secrets = get_variables_path(&path);
    let from = Mailbox::parse(arguments.from.trim()).context("--from must be an email address")?;
    let from = Mailbox { name: from.name.or(Some(arguments.name.clone())), ..from };
    ensure!(!arguments.name.trim().is_empty() && !arguments.name.contains(char::is_control), "--name must be one line");
    let quoted = |text: String| toml::Value::from(text).to_string();
    let text = format!(include_str!("billhook.toml"), name = quoted(arguments.name), from = quoted(from.to_string()));
    let is_new = create_file(&path, 0o644, &text)?;
    println!("{} {}.", if is_new { "Wrote, in shadow mode:" } else { "Left as it is:" }, path.display());
    // Write secrets only for a new settings file: an existing setup already has a key, possibly stored elsewhere.
    let key = base64::engine::general_purpose::STANDARD.encode(rand::random::<[u8; 32]>());
    if is_new
        && create_file(&secrets, 0o600, &format!(include_str!("billhook.env"), key = key, token = new_secret("bh_")))?
    {
        println!("Wrote fresh secrets to {}. Back it up, and keep it out of version control.", secrets.display());
    }
    if let Some(url) = arguments.endpoint {
        create_endpoint(&Settings::load(Some(&path))?, url, arguments.account.as_deref(), &secrets).await?;
    }
    let missing = list_missing_settings(&crate::settings::load_settings(Some(&path))?, &path);
    if !missing.is_empty() {
        println!("\nStill missing:\n{}", missing.concat().trim_end());
    }
    let config_option = match config {
        Some(path) => format!(" --config {}", shlex::try_quote(&path.to_string_lossy())?),
        None => String::new(),
    };
    println!(
        "\nThen run:\n{}",
        ["migrate", "doctor", "serve"].map(|command| format!("  billhook {command}{config_option}")).join("\n")
    );
    Ok(ExitCode::SUCCESS)
}

/// Returns a line for each setting that a new setup lacks, with the file to put it in. `path` is the settings file.
fn list_missing_settings(settings: &Settings, path: &Path) -> Vec<String> {
    let (account, variables_path) = (settings.main_account(), &*get_variables_path(path));
    let provider = &account.provider;
    let needs_provider_key =
        provider.api_key.is_none() && !matches!(provider.kind, Some(EmailProvider::Smtp | EmailProvider::Ses));
    let candidates = [
        (
            settings.secrets.secret_key.is_none(),
            "BILLHOOK_SECRET_KEY",
            variables_path,
            "the key that the database was set up with",
        ),
        (settings.database.url.is_none(), "DATABASE_URL", variables_path, "your PostgreSQL database"),
        (
            account.stripe.api_key.is_none(),
            "STRIPE_API_KEY",
            variables_path,
            "a restricted key, for rechecks and the catch-up",
        ),
        (
            account.stripe.webhook_secret.is_none(),
            "STRIPE_WEBHOOK_SECRET",
            variables_path,
            "`billhook init --endpoint URL` creates it",
        ),
        (
            account.brand.from.as_ref().is_none_or(|from| from.address == EXAMPLE_SENDER),
            "brand.from",
            path,
            "your own sender address",
        ),
        (needs_provider_key, "BILLHOOK_PROVIDER__API_KEY", variables_path, "needed before you go live"),
    ];
    let missing = candidates.into_iter().filter(|(is_missing, ..)| *is_missing);
    missing.map(|(_, name, file, advice)| format!("  {name} in {}: {advice}\n", file.display())).collect()
}

async fn create_endpoint(
    settings: &Settings,
    url: url::Url,
    account: Option<&str>,
    secrets: &Path,
) -> anyhow::Result<()> {
    let (account, clients) = (crate::settings::find_account(settings, account)?, StripeClients::new(settings)?);
    ensure!(
        url.scheme() == "https" && url.query().is_none(),
        "--endpoint must be an https:// address, such as https://billing.acme.example"
    );
    let (base, path) = (url.as_str().trim_end_matches('/'), account.webhook_path());
    let url = format!("{}{path}", base.strip_suffix(&path).unwrap_or(base));
    let account_contexts: Vec<_> = clients
        .list_origins()
        .into_iter()
        .filter(|account_context| account_context.config_account_id == account.id)
        .collect();
    ensure!(!account_contexts.is_empty(), "--endpoint needs STRIPE_API_KEY, with write access to Webhook Endpoints");
    // Open the file before creating the endpoint, since Stripe returns the signing secret only once.
    let mut file = OpenOptions::new()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(secrets)
        .with_context(|| format!("cannot write {}", secrets.display()))?;
    let variable = account.name.as_ref().map_or("STRIPE_WEBHOOK_SECRET".into(), |name| {
        format!("BILLHOOK_ACCOUNTS__{}__STRIPE__WEBHOOK_SECRET", name.to_uppercase())
    });
    let written = billhook_runtime::text::read_text_file(secrets)?;
    let earlier = written.lines().rev().find_map(|line| line.strip_prefix(&variable)?.strip_prefix('='));
    let mut all: Vec<String> = earlier
        .map(|list| list.trim().trim_matches(['"', '\'']).to_owned())
        .into_iter()
        .filter(|list| !list.is_empty())
        .collect();
    for account_context in account_contexts {
        let (client, mode) = (
            clients
                .get(&account_context)
                .with_context(|| format!("there is no Stripe API key for {}", account_context.scope))?,
            if account_context.scope.livemode { "live" } else { "test" },
        );
        let existing = client.list_endpoints(&account_context).await?.into_iter();
        if let Some(same) = existing
            .into_iter()
            .find(|other| other.url == url && other.api_version.as_deref() == Some(API_VERSION.as_str()))
        {
            println!(
                "Stripe already has {} for this address and version in {mode} mode. `billhook doctor` checks its events.",
                same.id
            );
            continue;
        }
        let events =
            list_required_events(&settings.read_policies()?.accounts[&account.id], account_context.scope.livemode);
        let prefix = if account_context.scope.livemode { "" } else { TEST_SECRET_PREFIX };
        all.push(format!("{prefix}{}", client.create_endpoint(&account_context, &url, &events).await?.expose()));
        writeln!(file, "\n{variable}={}", all.join(","))?;
        println!(
            "Created the {mode} endpoint {url}, on {API_VERSION}, with {} events. Its secret is in {}.",
            events.len(),
            secrets.display()
        );
    }
    Ok(())
}

//! Checks a setup from end to end, without sending an email or creating anything at Stripe.

#[cfg(feature = "dns-checks")]
mod dns;
mod report;
mod stripe;

use std::net::SocketAddr;
use std::process::ExitCode;
use std::time::Duration;

use billhook_channels::Provider;
use billhook_config::{Account, ChannelSettings, EmailProvider, Settings};
use billhook_domain::Channel;
use billhook_queue::QueueClient;
use billhook_render::Renderer;
use billhook_runtime::format_error_chain;
use billhook_service::find_account_conflict;
use billhook_store::{Database, SecretKeys, Store, with_timeout};
use url::Url;

use self::report::{Report, SEE_SETTING, print_checks};
use crate::terminal::Output;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Ask this DNS server, as address:port, in place of the system's
    #[arg(long, value_name = "SERVER")]
    pub dns: Option<SocketAddr>,
    /// A DKIM selector to look for, besides the provider's usual ones
    #[arg(long, value_name = "NAME")]
    pub dkim_selector: Option<String>,
}

pub(crate) async fn run(settings: &Settings, options: Options, out: Output) -> anyhow::Result<ExitCode> {
    let mut report = run_checks(settings, &options).await;
    // Ignore errors here: `run_checks` already reports an unreachable database.
    let find_conflict = async {
        anyhow::Ok(find_account_conflict(settings, &crate::settings::connect_to_database(settings).await?).await?)
    };
    for finding in crate::serve::format_refusals(settings).chain(find_conflict.await.ok().flatten()) {
        if !report.0.iter().any(|check| check.finding == finding) {
            report.fail("settings", finding, INVALID_SETTING_FIX);
        }
    }
    print_checks(&report.0, out)
}

/// Reports each mistake in the settings `file`, whose loading failed with `error`. Every other check needs the settings.
pub(crate) fn report_invalid_settings(file: Option<&std::path::Path>, error: &anyhow::Error, out: Output) -> ExitCode {
    let mut report = Report::default();
    report.fail("settings", format_error_chain(&**error), INVALID_SETTING_FIX);
    for error in Settings::list_errors(file).iter().skip(1) {
        report.fail("settings", format_error_chain(error), INVALID_SETTING_FIX);
    }
    print_checks(&report.0, out).unwrap_or(ExitCode::FAILURE)
}

const INVALID_SETTING_FIX: &str = "Correct it, or the service that reads it will not start.";

async fn run_checks(settings: &Settings, options: &Options) -> Report {
    let mut report = Report::default();
    let store = check_database(&mut report, settings).await;
    check_broker(&mut report, settings).await;
    let renderer =
        report.require_ok("templates", Renderer::new(settings), "Correct the file or setting that is named.");
    renderer.inspect(|renderer| report.ok("templates", format!("they compile, as version {}", renderer.version())));
    stripe::check_stripe(&mut report, settings, store.as_ref()).await;
    check_channels(&mut report, settings).await;

    let (mut domains, mut links) = (Vec::new(), Vec::new());
    let public_url = settings.ingress.public_url.as_ref();
    for account in &settings.accounts {
        if account.name.is_none() || account.has_own_provider {
            check_provider(&mut report, account).await;
        }
        for brand in account.list_brands() {
            domains.extend(brand.from.iter().map(|from| (from.domain().to_lowercase(), account.provider.kind)));
            let urls = [
                ("billing_url", &brand.billing_url),
                ("support_url", &brand.support_url),
                ("logo_url", &brand.logo_url),
            ];
            links.extend(urls.into_iter().filter_map(|(key, url)| Some((key, url.clone()?))));
            if brand.billing_url.is_none() && public_url.is_none() {
                report.warn(
                    "links",
                    "subscription emails have no billing page to link to",
                    "Set brand.billing_url to your billing page, or ingress.public_url for signed links to the Customer Portal.",
                );
            }
        }
    }
    links.extend(public_url.and_then(|url| {
        Some(("public_url", format!("{}/billing/pay/doctor", url.as_str().trim_end_matches('/')).parse().ok()?))
    }));
    links.sort();
    links.dedup();
    for (key, url) in links {
        check_link(&mut report, key, url).await;
    }
    domains.sort_by_key(|(domain, provider)| (domain.clone(), provider.map(<&str>::from)));
    domains.dedup();
    for (domain, provider) in domains {
        check_domain(&mut report, &domain, provider, options).await;
    }
    report
}

#[cfg(feature = "dns-checks")]
use self::dns::check_dns as check_domain;

#[cfg(not(feature = "dns-checks"))]
async fn check_domain(report: &mut Report, domain: &str, _: Option<EmailProvider>, _: &Options) {
    report.warn("DNS", format!("the records of {domain} are not checked"), "Use a build with the default features.");
}

async fn check_database(report: &mut Report, settings: &Settings) -> Option<Store> {
    let database = report.require_ok("database", Database::new(settings), SEE_SETTING)?;
    let fix = "Check DATABASE_URL and that PostgreSQL is up, then run `billhook migrate`.";
    let store = report.require_ok("database", with_timeout(database.connect()).await, fix)?;
    match report.require_ok("database", store.is_durable().await, fix)? {
        true => report.ok("database", "it is migrated, and its commits are durable"),
        false => report.fail(
            "database",
            "fsync is off, so a crash can lose acknowledged events",
            "Set fsync = on in postgresql.conf.",
        ),
    }
    if report.require_ok("database", store.has_api_grants().await, fix)? {
        let finding =
            "the role `anon` or `authenticated` can reach billhook's tables, which Supabase's data API exposes";
        report.fail("database", finding, "Run `billhook migrate`, which revokes those privileges.");
    }
    let now = report.require_ok("database", store.now().await, fix)?;
    report.check_clock("PostgreSQL", now);
    let keys = report.require_ok("secret key", SecretKeys::from_settings(settings), SEE_SETTING)?;
    report.require_ok(
        "secret key",
        store.verify_secret_keys(&keys).await,
        "Restore the key from your backup of it.",
    )?;
    report.ok("secret key", "the key decrypts this database's data keys");
    if report.require_ok("database", store.get_controls().await, fix)?.paused_at.is_some() {
        report.warn("sending", "an operator has paused sending", "Run `billhook resume` when you are ready.");
    }
    Some(store)
}

async fn check_broker(report: &mut Report, settings: &Settings) -> Option<()> {
    if settings.broker.url.is_none() {
        report.ok("broker", "AMQP_URL is not set, and `billhook serve` does not need it");
        return None;
    }
    match report.require_ok("broker", QueueClient::new_rabbitmq(settings), SEE_SETTING)?.check_connection().await {
        Ok(()) => report.ok("broker", "RabbitMQ accepts the connection"),
        Err(error) => report.fail("broker", error, "Check AMQP_URL, its virtual host, and that RabbitMQ is up."),
    }
    Some(())
}

async fn check_provider(report: &mut Report, account: &Account) -> Option<()> {
    let check = &format!("provider ({})", account.label());
    let provider = match Provider::new(ChannelSettings::Email(&account.provider), None) {
        Err(error) if account.is_shadow() => {
            report.warn(
                check,
                format!("shadow mode needs none, but {}", format_error_chain(&error)),
                "Fill in [provider] before you go live.",
            );
            return None;
        }
        provider => report.require_ok(check, provider, SEE_SETTING)?,
    };
    match provider.check_credentials(account.brand.from.as_ref()?).await {
        Ok(true) => report.ok(check, format!("{} accepts the credentials", provider.kind)),
        Ok(false) => report.warn(
            check,
            "its credentials cannot be checked without sending",
            "Run `billhook preview receipt --send ADDRESS`.",
        ),
        Err(error) => report.fail(
            check,
            error.to_string(),
            "Check the key or password in [provider], and the state of that account.",
        ),
    }
    let has_webhooks = !matches!(account.provider.kind, Some(EmailProvider::Smtp | EmailProvider::EmailBump));
    if has_webhooks && account.provider.webhook_secret.is_none() {
        let fix = "Set up the provider's delivery webhook, and provider.webhook_secret.";
        report.warn(check, "provider.webhook_secret is not set, so bounces and deliveries are not recorded", fix);
    }
    Some(())
}

/// Checks the channels other than email. Nothing is posted to Slack or to a webhook's destination.
async fn check_channels(report: &mut Report, settings: &Settings) -> Option<()> {
    let (policies, from) = (settings.read_policies().ok()?, settings.main_account().brand.from.clone()?);
    let (team, public_url) = (&policies.team, &settings.ingress.public_url);
    if team.alert_addresses.is_empty() && !team.alerts_in_slack {
        report.warn("alerts", "alerts go only to the log", "Set alerts.to or brand.reply_to, or switch on [slack].");
    } else if !team.alerts_in_slack && settings.alert_provider.is_none() {
        report.warn(
            "alerts",
            "alerts use the customers' email provider, so only the log reports a failure of that provider",
            "Switch on [slack], or add an [alerts.provider].",
        );
    }
    for (channel, name) in policies
        .list_side_channels()
        .into_iter()
        .filter(|(channel, _)| *channel != Channel::Staff || settings.alert_provider.is_some())
    {
        let check = &name.as_ref().map_or(channel.name().to_owned(), |name| format!("webhook ({name})"));
        let section = settings.get_side_channel(channel, name.as_ref(), &policies);
        if let Some(provider) = report.require_ok(check, Provider::new(section, public_url.as_ref()), SEE_SETTING)
            && let Some(is_checked) =
                report.require_ok(check, provider.check_credentials(&from).await, "Check its credentials.")
        {
            report.ok(check, if is_checked { "its credentials are accepted" } else { "its settings are complete" });
        }
    }
    Some(())
}

async fn check_link(report: &mut Report, key: &str, url: Url) -> Option<()> {
    let fix = format!("Correct {key}, or make that page reachable. Customers are sent there.");
    let client = report.require_ok("links", billhook_runtime::http::build_client(Duration::from_secs(10)), &fix)?;
    let reply = report.require_ok("links", client.get(url.clone()).send().await, &fix)?;
    let status = reply.status().as_u16();
    // A billing page may require a sign-in (401 or 403). Ingress is recognized by a header on its invalid-link page.
    let is_reachable = if key == "public_url" {
        reply.headers().contains_key("x-robots-tag")
    } else {
        status < 400 || matches!(status, 401 | 403)
    };
    match (is_reachable, url.scheme()) {
        (false, _) => report.fail("links", format!("{url} answers with status {status}"), fix),
        (true, "http") => report.warn("links", format!("{key} is not HTTPS"), "Use an https:// address."),
        (true, _) => report.ok("links", format!("{key} answers")),
    }
    Some(())
}

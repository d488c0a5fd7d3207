//! The chaos test: runs two replicas of each service, posts events with Stripe-like retries, and injects a sequence of
//! faults.

mod checker;
mod failover;
mod faults;
mod sender;
mod stories;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, ensure};
use billhook_testkit::allocate_port;
use billhook_testkit::fault_proxy::FaultProxy;
use billhook_testkit::providers::FakeProvider;
use billhook_testkit::stripe::Stripe;
use jiff::Timestamp;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use tokio::time::{Instant, sleep};

use self::faults::{ChaosEnvironment, Fault};
use self::sender::{KEYED_SECRET, Sender};
use self::stories::Cohort;
use crate::cluster::{Cluster, SERVICES};

/// One customer in this many is in the account with an API key. Stripe's rate limit would throttle a larger share.
const KEYED_INTERVAL: usize = 40;
/// The minimum interval between two faults.
const MIN_FAULT_INTERVAL: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub(crate) struct Options {
    #[arg(long, default_value_t = 100_000)]
    events: usize,
    #[arg(long, default_value_t = 208)]
    faults: usize,
    /// Random seed for the scenarios and the fault order. It does not determine their relative timing
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Send by SMTP, which has no idempotency key
    #[arg(long)]
    smtp: bool,
}

pub(crate) async fn run(options: Options) -> anyhow::Result<()> {
    let (mut environment, mut rng) = (create_environment(options.smtp).await?, StdRng::seed_from_u64(options.seed));
    let result = async {
        run_faults(&options, &mut environment, &mut rng).await?;
        failover::run(&mut environment, &mut rng).await
    }
    .await;
    environment.cluster.directory.disable_cleanup(result.is_err());
    result
        .with_context(|| format!("the logs and the database are in {}", environment.cluster.directory.path().display()))
}

async fn create_environment(is_smtp: bool) -> anyhow::Result<ChaosEnvironment> {
    let (mut cluster, stripe) = (Cluster::start().await?, Stripe::start()?);
    let provider = FakeProvider::start(if is_smtp { "smtp" } else { "resend" })?;
    let (to_postgres, to_stripe) =
        (FaultProxy::start(&cluster.postgres.url).await?, FaultProxy::start(&stripe.site.url()).await?);
    cluster.run_billhook("migrate").await?;
    cluster.set(provider.settings().into_iter().map(|(key, value)| (format!("provider.{key}"), value)));
    cluster.set([
        ("database.url", &*to_postgres.url),
        ("stripe.api_base", &to_stripe.url),
        ("provider.timeout", "3s"),
        // Enough for the claims of a backlog to overlap.
        ("provider.concurrency", "64"),
        ("messages.payment_failed.hold", "1s"),
        ("messages.receipt.hold", "1s"),
        ("messages.refund_issued.hold", "1s"),
        ("accounts.keyed.stripe.account_id", "acct_keyed"),
        ("accounts.keyed.stripe.webhook_secret", KEYED_SECRET),
        ("accounts.keyed.stripe.api_key", "rk_live_trials"),
    ]);
    let db = sqlx::PgPool::connect_lazy(&cluster.postgres.url)?;
    let mut environment = ChaosEnvironment {
        replicas: Vec::new(),
        cluster,
        db,
        to_postgres,
        to_stripe,
        stripe,
        provider,
        outage_ends_at: None,
        send_faults_expire_at: Instant::now().into(),
    };
    for service in SERVICES.repeat(2) {
        environment.add(service, if service == "ingress" { allocate_port() } else { 0 })?;
    }
    Ok(environment)
}

async fn run_faults(options: &Options, environment: &mut ChaosEnvironment, rng: &mut StdRng) -> anyhow::Result<()> {
    let start = Timestamp::now().as_second() - 60;
    let cohort = Cohort { prefix: "s", event_count: options.events, start, keyed_interval: KEYED_INTERVAL };
    let (customers, posts) = stories::generate_events(rng, &cohort, &environment.stripe);
    let (mut fault_sequence, mut fault_counts) = (Fault::build_sequence(options.faults), BTreeMap::new());
    fault_sequence.shuffle(rng);
    let sender = Sender::new(&posts, environment);
    let (started_at, posts_per_fault) = (Instant::now(), posts.len().div_ceil(fault_sequence.len() + 1));
    let inject_faults = async {
        for (fault_number, &fault) in (1..).zip(&fault_sequence) {
            // Inject each fault while events are being delivered.
            let min_interval = sleep(MIN_FAULT_INTERVAL);
            sender.release(fault_number * posts_per_fault, MIN_FAULT_INTERVAL).await;
            while sender.next.get() < (fault_number * posts_per_fault).min(posts.len()) {
                environment.end_expired_faults()?;
                sleep(Duration::from_millis(20)).await;
            }
            min_interval.await;
            sender.released.update(|count| count + posts_per_fault / 2);
            environment.end_expired_faults()?;
            eprintln!("{:>5.0?} {fault_number:>4}/{} {fault:?}", started_at.elapsed(), fault_sequence.len());
            environment.inject_fault(fault, rng).await.with_context(|| format!("cannot inject fault {fault:?}"))?;
            *fault_counts.entry(fault).or_insert(0) += 1;
        }
        sender.released.set(posts.len());
        while environment.end_expired_faults()? {
            sleep(MIN_FAULT_INTERVAL).await;
        }
        anyhow::Ok(())
    };
    tokio::try_join!(inject_faults, sender.deliver_all())?;
    wait_for_empty_outbox(&environment.db).await;

    let emails = environment.provider.inbox().emails();
    let check_result = checker::check_inbox(&customers, &sender.acknowledged.take(), &emails, &environment.db).await?;
    println!(
        "{} events for {} customers, and {} faults, in {:.0?}",
        posts.len(),
        customers.len(),
        fault_sequence.len(),
        started_at.elapsed()
    );
    fault_counts.iter().for_each(|(fault, count)| println!("{count:>7} {fault:?}"));
    println!("{} received {} emails", environment.provider.kind, emails.len());
    report_findings(&[
        ("lost", &check_result.lost, false),
        ("duplicated", &check_result.duplicated, false),
        ("stale", &check_result.stale, false),
        ("failure notices sent before they became stale", &check_result.sent_before_stale, true),
        ("unexpected", &check_result.unexpected, false),
        ("shown as ambiguous", &check_result.ambiguous, options.smtp),
        ("ambiguous emails that were expected and not received", &check_result.missing, options.smtp),
        ("abandoned: stale after an ambiguous attempt", &check_result.abandoned, true),
    ])?;
    environment.cluster.run_billhook("audit").await.map(drop)
}

/// Prints each finding with its count, and fails if one that is not allowed has occurred.
fn report_findings(findings: &[(&str, &Vec<String>, bool)]) -> anyhow::Result<()> {
    let mut is_consistent = true;
    for (name, addresses, is_allowed) in findings {
        let example = addresses.first().filter(|_| !is_allowed);
        println!("{:>7} {name}{}", addresses.len(), example.map(|to| format!(", such as {to}")).unwrap_or_default());
        is_consistent &= example.is_none();
    }
    ensure!(is_consistent, "a delivery guarantee was violated; see the counts above");
    Ok(())
}

/// Waits until the outbox is empty, or its row count has not changed for longer than any back-off in this test. The
/// checker reports stuck messages.
async fn wait_for_empty_outbox(db: &sqlx::PgPool) {
    let (mut remaining_count, mut last_change_at) = (None, Instant::now());
    while remaining_count != Some(0_i64) && last_change_at.elapsed() < Duration::from_secs(150) {
        sleep(MIN_FAULT_INTERVAL).await;
        let count = sqlx::query_scalar("SELECT count(*) FROM outbox").fetch_one(db).await.ok();
        if count != remaining_count {
            (remaining_count, last_change_at) = (count, Instant::now());
        }
    }
}

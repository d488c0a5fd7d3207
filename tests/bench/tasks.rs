//! Times start-up, CLI commands, retention and timers at two data sizes, one ten times the other.

use std::io::{BufWriter, Write};
use std::time::{Duration, Instant};

use billhook_testkit::stripe::Stripe;

use super::load::{build_paid_invoice, new_trial, randomize_ids};
use super::{Bench, MIGRATED_DATABASE, execute};
use crate::cluster::SERVICES;

const HAS_EVENT_JOBS: &str = "SELECT FROM outbox WHERE event_id IS NOT NULL";

fn print_timing(task: &str, count: usize, duration: Duration) {
    println!("  {task:<12}{count:>7} in {duration:>7.1?}, {:>6.0} a second", count as f64 / duration.as_secs_f64());
}

pub(super) async fn run(bench: &mut Bench) -> anyhow::Result<()> {
    println!("Start-up, commands, retention and timers");
    let run = bench.begin(MIGRATED_DATABASE).await?;
    for service in SERVICES {
        let started_at = Instant::now();
        let _child = bench.start(&run, service).await?;
        println!("  {service} is ready in {:.0?}", started_at.elapsed());
    }
    // Each size is a multiple of the load generator's connection count.
    for size in [10_048, 100_032] {
        measure_simulate(bench, size).await?;
        catch_up(bench, size / 10).await?;
        on_stored_events(bench, size).await?;
        measure_timers(bench, size).await?;
    }
    Ok(())
}

async fn measure_simulate(bench: &Bench, events: usize) -> anyhow::Result<()> {
    let (file, sample) =
        (std::fs::File::create(bench.cluster.directory.path().join("events.jsonl"))?, build_paid_invoice());
    let mut file = BufWriter::new(file);
    (0..events).try_for_each(|_| writeln!(file, "{}", randomize_ids(&sample)))?;
    file.flush()?;
    print_timing("simulate", events, bench.cluster.run_billhook("simulate events.jsonl").await?);
    Ok(())
}

/// Times the catch-up with `stripe.rate_share = 1`, so that Stripe's full rate limit is the bottleneck.
async fn catch_up(bench: &mut Bench, events: usize) -> anyhow::Result<()> {
    let (mut run, stripe, sample) = (bench.begin(MIGRATED_DATABASE).await?, Stripe::start()?, build_paid_invoice());
    for _ in 0..events {
        stripe.put(&serde_json::from_str(&randomize_ids(&sample))?);
    }
    let api_key_settings =
        [("stripe.api_base", &*stripe.site.url()), ("stripe.api_key", "rk_live_trials"), ("stripe.rate_share", "1")];
    let duration =
        bench.cluster.run_billhook_with(api_key_settings, "reconcile --since 1d --before-first-start -y").await?;
    let stored: i64 = sqlx::query_scalar("SELECT count(*) FROM events").fetch_one(&mut run.db).await?;
    print_timing("catch-up", stored.try_into()?, duration);
    Ok(())
}

async fn on_stored_events(bench: &mut Bench, events: usize) -> anyhow::Result<()> {
    let (mut run, mut children) = (bench.begin(MIGRATED_DATABASE).await?, Vec::new());
    for service in SERVICES {
        children.push(bench.start(&run, service).await?);
    }
    run.load.measure(events, true).await?;
    run.wait_until_zero("SELECT FROM outbox").await?;
    print_timing("ledger", events, bench.cluster.run_billhook("ledger").await?);

    let started_at = Instant::now();
    bench.cluster.run_billhook("replay --all -y -m timing").await?;
    run.wait_until_zero(HAS_EVENT_JOBS).await?;
    print_timing("replay", events, started_at.elapsed());

    let later = "CREATE OR REPLACE FUNCTION billhook_now() RETURNS timestamptz LANGUAGE sql STABLE
                 RETURN statement_timestamp() + interval '2 years'";
    execute(&mut run.db, later).await?;
    let started_at = Instant::now();
    run.wait_until_zero("SELECT FROM chores WHERE name = 'retention' AND done_at < now()").await?;
    let remaining = "SELECT (SELECT count(*) FROM event_bodies) + (SELECT count(*) FROM message_bodies)";
    let (duration, remaining): (_, i64) =
        (started_at.elapsed(), sqlx::query_scalar(remaining).fetch_one(&mut run.db).await?);
    print_timing("retention", 2 * events - usize::try_from(remaining)?, duration);
    Ok(())
}

/// Measures the time from when `count` timers become due until the provider receives the last reminder.
async fn measure_timers(bench: &mut Bench, count: usize) -> anyhow::Result<()> {
    bench.cluster.set([("messages.trial_started.owner", "none")]);
    let (mut run, mut children) = (bench.begin(MIGRATED_DATABASE).await?, Vec::new());
    for service in SERVICES {
        children.push(bench.start(&run, service).await?);
    }
    run.load.post(&new_trial(), count).await?;
    run.wait_until_zero("SELECT FROM outbox").await?;
    execute(&mut run.db, "UPDATE timers SET due_at = now() WHERE kind = 'trial_ending'").await?;
    let started_at = Instant::now();
    run.load.await_emails(count).await?;
    print_timing("timers", count, started_at.elapsed());
    Ok(())
}

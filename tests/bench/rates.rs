//! Measures the throughput of billhook and the Node baseline alternately, under the same load.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};
use billhook_testkit::servers::Child;

use super::load::Measurement;
use super::{Bench, BenchmarkRun, EMPTY_TEMPLATE, MIGRATED_DATABASE, MILLION_ROW_DATABASE, get_peak_memory, median};
use crate::cluster::{SECRET, SERVICES, wait_for_port};

#[derive(Clone, Copy)]
struct Comparison {
    /// Whether the measurement ends when the provider receives the email, instead of at the webhook response.
    is_end_to_end: bool,
    events: usize,
}

pub(super) async fn measure_ingress(bench: &mut Bench) -> anyhow::Result<()> {
    println!("Events acknowledged, per second");
    compare_rates(bench, Comparison { is_end_to_end: false, events: 3 * bench.options.events }).await
}

pub(super) async fn measure_emails(bench: &mut Bench) -> anyhow::Result<()> {
    println!("Emails end to end, per second");
    compare_rates(bench, Comparison { is_end_to_end: true, events: bench.options.events }).await
}

async fn compare_rates(bench: &mut Bench, comparison: Comparison) -> anyhow::Result<()> {
    let (mut billhook_rate, mut full, mut batched, mut plain) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let baseline = bench.options.baseline.as_deref().map(Path::canonicalize).transpose()?;
    for round in 0..bench.options.rounds.max(1) {
        let Measurement { rate, email_bytes, .. } = measure_billhook(bench, comparison, MIGRATED_DATABASE).await?;
        billhook_rate.push(rate);
        if bench.options.full {
            full.push(measure_billhook(bench, comparison, MILLION_ROW_DATABASE).await?.rate);
        }
        let Some(directory) = &baseline else { continue };
        batched.push(measure_node(bench, comparison, directory, "batched", email_bytes).await?);
        if round == 0 {
            plain.push(
                measure_node(
                    bench,
                    Comparison { events: comparison.events / 3, ..comparison },
                    directory,
                    "plain",
                    email_bytes,
                )
                .await?,
            );
        }
    }
    // Compare within each round, because CPU speed drifts less between consecutive runs than between rounds.
    let mut ratios = Vec::from_iter(
        billhook_rate.iter().zip(&batched).map(|(billhook_rate, baseline_rate)| billhook_rate / baseline_rate),
    );
    ratios.sort_by(f64::total_cmp);
    let billhook_rate = median(billhook_rate);
    println!("  median        {billhook_rate:>6.0}");
    for (name, rates) in [("batched Node", batched), ("plain Node", plain)] {
        if let Some(baseline_rate) = (!rates.is_empty()).then(|| median(rates)) {
            println!("  {:.2} times the {baseline_rate:.0} of {name}", billhook_rate / baseline_rate);
        }
    }
    if !ratios.is_empty() {
        println!("  ratio to batched Node in each round, sorted: {ratios:.2?}");
    }
    if bench.options.full {
        println!(
            "  {:.0}% of the median rate with a million events and messages stored",
            100.0 * median(full) / billhook_rate
        );
    }
    Ok(())
}

async fn measure_billhook(bench: &mut Bench, comparison: Comparison, template: &str) -> anyhow::Result<Measurement> {
    let (mut run, mut children) = (bench.begin(template).await?, Vec::new());
    for service in &SERVICES[..if comparison.is_end_to_end { 3 } else { 1 }] {
        children.push(bench.start(&run, service).await?);
    }
    let size = async |run: &mut BenchmarkRun| {
        sqlx::query_scalar::<_, i64>("SELECT pg_database_size('bench')").fetch_one(&mut run.db).await
    };
    run.load.warm_up(comparison.events, comparison.is_end_to_end).await?;
    let before = size(&mut run).await?;
    let measurement = run.load.measure(comparison.events, comparison.is_end_to_end).await?;
    let stored = (size(&mut run).await? - before) / comparison.events as i64;
    let (name, memory) = (
        if template == MILLION_ROW_DATABASE { ", full" } else { "" },
        Vec::from_iter(children.iter().map(get_peak_memory)),
    );
    println!("  billhook{name:<6}{measurement}; {stored} bytes stored for each; at most {} MB", memory.join(", "));
    if comparison.is_end_to_end {
        println!("{:23} when idle, {:.1?} from an event to its email", "", run.load.measure_idle_delay().await?);
    }
    Ok(measurement)
}

async fn measure_node(
    bench: &mut Bench,
    comparison: Comparison,
    directory: &Path,
    mode: &str,
    email_bytes: usize,
) -> anyhow::Result<f64> {
    let BenchmarkRun { url, load, .. } = bench.begin(EMPTY_TEMPLATE).await?;
    let variables = [
        ("DATABASE_URL", url),
        ("STRIPE_WEBHOOK_SECRET", SECRET.into()),
        ("PORT", load.port.to_string()),
        ("PROVIDER_URL", load.provider.clone()),
        ("CONNECTIONS", bench.options.concurrency.to_string()),
        ("EMAIL_BYTES", email_bytes.to_string()),
    ];
    let script = directory.join("peer.cjs");
    let migrated = Command::new("node").arg(&script).arg("migrate").envs(variables.clone()).output();
    ensure!(migrated.context("cannot run node")?.status.success(), "the baseline cannot prepare its database");
    let mut command = Child::command(Path::new("node"), "KILL");
    command.arg(script).args([if comparison.is_end_to_end { "end-to-end" } else { "ingress" }, mode]).envs(variables);
    let mut child = Child::spawn(&mut command, &bench.cluster.directory.path().join("node.log"))?;
    wait_for_port(&mut child, load.port).await?;
    load.warm_up(comparison.events, comparison.is_end_to_end).await?;
    let measurement = load.measure(comparison.events, comparison.is_end_to_end).await?;
    println!("  Node, {mode:<8}{measurement}; at most {} MB", get_peak_memory(&child));
    Ok(measurement.rate)
}

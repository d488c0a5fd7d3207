//! Measures each service's peak memory when it starts with a backlog of a million jobs.

use super::load::build_paid_invoice;
use super::{Bench, MIGRATED_DATABASE, get_peak_memory};

const JOB_COUNT: usize = 1_000_000;

pub(super) async fn run(bench: &mut Bench) -> anyhow::Result<()> {
    println!("Peak memory with a backlog of {JOB_COUNT} jobs");
    let mut run = bench.begin(MIGRATED_DATABASE).await?;
    let ingress = bench.start(&run, "ingress").await?;
    for _ in 0..10 {
        run.load.post(&build_paid_invoice(), JOB_COUNT / 10).await?;
    }
    let interpreter = bench.start(&run, "interpreter").await?;
    run.wait_until_zero("SELECT FROM outbox WHERE queue = 'events'").await?;
    let mailer = bench.start(&run, "mailer").await?;
    run.load.await_emails(JOB_COUNT / 10).await?;
    for (name, child) in [("ingress", ingress), ("interpreter", interpreter), ("mailer", mailer)] {
        println!("  {name:<12}{:>4} MB", get_peak_memory(&child));
    }
    Ok(())
}

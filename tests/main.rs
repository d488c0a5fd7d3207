//! The entry point of `make chaos` and `make bench`. Both run the binaries in this executable's directory, on loopback.

mod bench;
mod chaos;
mod cluster;

use clap::Parser;

#[derive(Parser)]
enum Command {
    /// Run billing scenarios with fault injection, and compare the received emails with the expected ones
    Chaos(chaos::Options),
    /// Benchmark billhook, optionally against the Node baseline
    Bench(bench::Options),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Chaos(options) => chaos::run(options).await,
        Command::Bench(options) => bench::run(options).await,
    }
}

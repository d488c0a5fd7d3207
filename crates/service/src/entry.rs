//! The entry point of each binary: loads the settings, starts telemetry and the async runtime, and prints a fatal error.

use std::path::PathBuf;
use std::process::ExitCode;

use billhook_config::Settings;
use billhook_runtime::shutdown::Shutdown;
use billhook_runtime::{format_error_chain, get_worker_count, telemetry};
use clap::{CommandFactory, FromArgMatches, Parser};

use crate::{Process, Service};

/// jemalloc reuses the most recently freed block, which is still in the CPU cache.
#[cfg(feature = "jemalloc")]
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// Starts telemetry and runs `work` on a new Tokio runtime. On error, prints one line and returns `ExitCode::FAILURE`.
pub fn run(
    name: &'static str,
    log_level: &str,
    threads: usize,
    settings: anyhow::Result<Settings>,
    work: impl AsyncFnOnce(Settings) -> anyhow::Result<ExitCode>,
) -> ExitCode {
    // Transparent huge pages would double each service's resident memory.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_thp_disable(true);
    let result = (|| {
        let settings = settings?;
        let _telemetry = telemetry::start(name, log_level, settings.log.format)?;
        tokio::runtime::Builder::new_multi_thread()
            .worker_threads(threads)
            .enable_all()
            .build()?
            .block_on(work(settings))
    })();
    result.unwrap_or_else(|error| {
        eprintln!("{name}: {}", format_error_chain(&*error));
        ExitCode::FAILURE
    })
}

#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The settings file [default: BILLHOOK_CONFIG, else billhook.toml if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

/// The `main` of a service's own binary. It is not generic, so that it is compiled once for all of them.
pub fn main(
    name: &'static str,
    about: &'static str,
    new: fn(&Settings) -> anyhow::Result<Box<dyn Service>>,
) -> ExitCode {
    let matches = Arguments::command().name(name).about(about).get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    run(
        name,
        "info",
        get_worker_count(),
        Settings::load(arguments.config.as_deref()).map_err(Into::into),
        async |settings| {
            let shutdown = Shutdown::on_signal()?;
            Process::with_one_service(&settings, new(&settings)?)?.run(shutdown).await?;
            Ok(ExitCode::SUCCESS)
        },
    )
}

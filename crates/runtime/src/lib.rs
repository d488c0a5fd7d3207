//! What every billhook process needs: telemetry, readiness, shutdown and retry.

pub mod batch;
pub mod http;
pub mod readiness;
pub mod retry;

pub mod shutdown;
pub mod telemetry;
pub mod text;
pub mod trace;

/// Formats `error` and its sources on one line.
pub fn format_error_chain(error: &dyn std::error::Error) -> String {
    let mut line = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string) {
        if !line.contains(&cause) {
            line = format!("{line}: {cause}");
        }
    }
    line
}

/// Returns the thread count of one service's pool: one per two cores, from 1 to 4. Each thread costs memory and
/// wake-ups, and the database, not the service, is the bottleneck.
pub fn get_worker_count() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, 4))
}

/// Returns the environment variable `name`. An empty value, which deployment templates often leave, counts as unset.
pub fn get_env_var(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

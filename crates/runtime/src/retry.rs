//! Back-off with jitter. This is the only module that uses the `backoff` crate.

use std::time::Duration;

use backoff::backoff::Backoff as _;
use backoff::{ExponentialBackoff, ExponentialBackoffBuilder};

/// Delays that double from `first` up to `ceiling`, each with up to 25% random jitter.
#[derive(Debug)]
pub struct Backoff(ExponentialBackoff);

impl Backoff {
    pub fn new(first: Duration, ceiling: Duration) -> Self {
        let mut builder = ExponentialBackoffBuilder::new();
        builder.with_initial_interval(first).with_max_interval(ceiling).with_multiplier(2.0);
        Self(builder.with_randomization_factor(0.25).with_max_elapsed_time(None).build())
    }

    /// Returns the back-off for reconnecting to PostgreSQL or RabbitMQ.
    pub fn for_reconnect() -> Self {
        Self::new(Duration::from_millis(100), Duration::from_secs(3))
    }

    pub fn next_delay(&mut self) -> Duration {
        self.0.next_backoff().unwrap_or(self.0.max_interval)
    }

    pub fn reset(&mut self) {
        self.0.reset();
    }
}

/// Returns the retry delay of a job that has already failed `earlier_failures` times.
pub fn compute_job_retry_delay(earlier_failures: u32) -> Duration {
    let mut backoff = Backoff::new(Duration::from_secs(5), Duration::from_secs(3600));
    // The ceiling is reached long before 16 doublings.
    (0..=earlier_failures.min(16)).fold(Duration::ZERO, |_, _| backoff.next_delay())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn job_retry_delays_double_up_to_an_hour_with_jitter() {
        for (failures, seconds) in [(0, 5.0), (3, 40.0), (12, 3600.0), (u32::MAX, 3600.0)] {
            let delays: Vec<f64> = (0..50).map(|_| compute_job_retry_delay(failures).as_secs_f64()).collect();
            assert!(delays.iter().all(|delay| (seconds * 0.74..=seconds * 1.26).contains(delay)), "{delays:?}");
            assert!(delays.iter().any(|delay| *delay != delays[0]));
        }
    }
}

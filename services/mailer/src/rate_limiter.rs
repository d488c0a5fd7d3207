//! Enforces a provider's rate limit, pauses and circuit breaker for one worker.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use billhook_store::rate_limits::{SendPermission, SendReservation};
use tokio::time::{Instant, sleep};

use crate::Context;

/// How often a worker with no rate limit checks whether another mailer has paused the provider.
const PAUSE_CHECK_INTERVAL: Duration = Duration::from_millis(500);

/// The provider's state at the time that `SendRateLimiter::admit_jobs` admitted a job.
#[derive(Clone, Default)]
pub(crate) struct ProviderStatus {
    /// The remaining duration of the provider's pause.
    pub pause: Option<Duration>,
    /// Whether the circuit breaker is open and this job may test the provider.
    pub is_probe: bool,
    pub paused_senders: Arc<[String]>,
}

pub(crate) struct SendRateLimiter {
    /// The number of reserved, unused sends. A message that is not sent leaves its reservation to the next.
    credit: usize,
    valid_until: Instant,
    status: ProviderStatus,
}

impl SendRateLimiter {
    pub(crate) fn new() -> Self {
        Self { credit: 0, valid_until: Instant::now(), status: ProviderStatus::default() }
    }

    /// Returns how many sends may start together: the rate limit's allowance for 50 ms, from 1 to `config.concurrency`.
    pub(crate) fn compute_burst_size(context: &Context) -> usize {
        let config = &context.config;
        let is_limited = config.rate_limit > 0.0 && config.provider.is_some();
        if is_limited { ((config.rate_limit / 20.0) as usize).clamp(1, config.concurrency) } else { config.concurrency }
    }

    /// Waits until some of `job_count` jobs may be claimed, and returns how many. It precedes the claim, so that no
    /// message waits between its recheck and its send. If `config.creates_other_jobs`, a pause is returned instead of awaited.
    pub(crate) async fn admit_jobs(&mut self, context: &Context, job_count: usize) -> (usize, ProviderStatus) {
        if context.config.provider.is_none() || job_count == 0 {
            return (job_count, ProviderStatus::default());
        }
        let is_current = !context.has_new_failure.swap(false, Ordering::Relaxed) && Instant::now() < self.valid_until;
        let needed_credit = if self.status.is_probe { 1 } else { job_count };
        if (!is_current || self.credit < needed_credit)
            && let Some(pause) = self.renew_credit(context, job_count).await
        {
            return (job_count, ProviderStatus { pause: Some(pause), ..ProviderStatus::default() });
        }
        (job_count.min(self.credit), self.status.clone())
    }

    /// Renews `credit`. If the provider is paused and `config.creates_other_jobs`, returns the remaining pause instead of
    /// waiting.
    async fn renew_credit(&mut self, context: &Context, job_count: usize) -> Option<Duration> {
        let (service_context, config) = (&context.service_context, &context.config);
        let is_limited = config.rate_limit > 0.0;
        let span =
            if is_limited { Duration::from_secs_f64(job_count as f64 / config.rate_limit) } else { Duration::ZERO };
        self.credit = 0;
        loop {
            let Ok(SendReservation { admission, paused_senders }) = service_context
                .retry_on_outage(|| service_context.store.reserve_send_time(&config.rate_limit_key, span))
                .await
            else {
                sleep(PAUSE_CHECK_INTERVAL).await;
                continue;
            };
            let is_paused = !matches!(admission, SendPermission::After(_));
            metrics::gauge!("billhook_provider_paused", "provider" => config.rate_limit_key.clone())
                .set(u8::from(is_paused));
            let (credit, lifetime) = match admission {
                SendPermission::After(wait) => {
                    if !wait.is_zero() {
                        sleep(wait).await;
                    }
                    if is_limited { (job_count, span) } else { (usize::MAX, PAUSE_CHECK_INTERVAL) }
                }
                SendPermission::Probe(interval) => (1, interval),
                SendPermission::Paused(remaining) if config.creates_other_jobs => return Some(remaining),
                SendPermission::Paused(remaining) => {
                    sleep(remaining.min(PAUSE_CHECK_INTERVAL)).await;
                    continue;
                }
            };
            (self.credit, self.valid_until) = (credit, Instant::now() + lifetime);
            self.status = ProviderStatus { pause: None, is_probe: is_paused, paused_senders: paused_senders.into() };
            return None;
        }
    }

    pub(crate) fn spend_credit(&mut self, sends: usize) {
        self.credit = self.credit.saturating_sub(sends);
    }
}

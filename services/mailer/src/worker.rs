//! The worker loop of one `WorkerConfig`: consumes as many jobs as it can send concurrently, then claims and sends them.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use billhook_domain::{Reason, SendOutcome};
use billhook_runtime::trace::{self, TracedStep};
use billhook_service::{BatchFailure, BatchResult};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout};
use tracing::field::Empty;

use crate::claim_batch::{Claim, ClaimResult};
use crate::external_requests::{self, ExternalRequest, SendJob};
use crate::rate_limiter::SendRateLimiter;
use crate::report::SendReport;
use crate::{Context, LEASE_MARGIN, claim, outcomes};

/// The maximum number of pending external requests. Bulk jobs may use only half, to leave capacity for urgent ones.
const MAX_PENDING_REQUESTS: usize = 64;
/// With no rate limit, the next claim runs concurrently with a claim of at least this many jobs: one renders while the
/// other waits for the database.
const LARGE_CLAIM: usize = 32;

pub(crate) async fn run(context: Arc<Context>) {
    let (reports, reported) = mpsc::unbounded_channel();
    // The recorder ends only after the last send has reported, so a shutdown leaves no send ambiguous.
    tokio::join!(dispatch_jobs(&context, reports), outcomes::run(&context, reported));
}

async fn dispatch_jobs(context: &Arc<Context>, reports: mpsc::UnboundedSender<SendReport>) {
    let (service_context, config) = (&context.service_context, &context.config);
    let consume = |queue| service_context.queue_client.consume(queue, &service_context.readiness);
    let (mut urgent, mut bulk) = (consume(&config.queue), config.bulk.as_ref().map(consume));
    let (slots, burst) = (Arc::new(Semaphore::new(config.concurrency)), SendRateLimiter::compute_burst_size(context));
    let (mut limiter, mut pending_requests, mut requesting_jobs) =
        (SendRateLimiter::new(), JoinSet::<SendJob>::new(), HashSet::new());
    let (mut claims, mut may_overlap) = (JoinSet::new(), false);
    // Jobs that the rate limiter did not admit, because an open circuit breaker allows only one probe.
    let mut deferred: Vec<SendJob> = Vec::new();
    loop {
        while claims.len() > usize::from(may_overlap)
            && let Some(claimed) = claims.join_next().await
        {
            let (sends, requests): (usize, Vec<(SendJob, ExternalRequest)>) = claimed.unwrap_or_default();
            limiter.spend_credit(sends);
            for (send_job, external_request) in requests {
                // Two concurrent claims can each hold a copy of the same job.
                if requesting_jobs.insert(send_job.job) {
                    pending_requests.spawn(external_requests::execute_request(
                        context.clone(),
                        send_job,
                        external_request,
                    ));
                }
            }
        }
        let next = async {
            let mut permits = acquire_slots(&slots, burst, may_overlap).await?;
            let capacity = permits.num_permits();
            let (jobs, mut send_jobs) = tokio::select! {
                biased;
                Some(resumed_job) = pending_requests.join_next() => (Vec::new(), Vec::from_iter(resumed_job)),
                () = std::future::ready(()), if !deferred.is_empty() => (Vec::new(), deferred.split_off(deferred.len().saturating_sub(capacity))),
                jobs = urgent.next(capacity), if pending_requests.len() < MAX_PENDING_REQUESTS => (jobs, Vec::new()),
                Some(jobs) = async { Some(bulk.as_mut()?.next(capacity).await) }, if pending_requests.len() < MAX_PENDING_REQUESTS / 2 => (jobs, Vec::new()),
                // No job is ready to start beside the running claim, so go back and await that claim.
                () = std::future::ready(()), if !claims.is_empty() => (Vec::new(), Vec::new()),
            };
            for send_job in &send_jobs {
                requesting_jobs.remove(&send_job.job);
            }
            // Skip a republished job whose external request is still pending.
            send_jobs.extend(jobs.into_iter().filter(|task| !requesting_jobs.contains(&task.job)).map(SendJob::new));
            let (admitted_count, status) = limiter.admit_jobs(context, send_jobs.len()).await;
            deferred.extend(send_jobs.split_off(admitted_count));
            send_jobs.iter_mut().for_each(|send_job| send_job.provider_status = status.clone());
            permits.split(send_jobs.len()).zip(Some(send_jobs))
        };
        let Some((slots, send_jobs)) = service_context.shutdown.run_unless_begun(next).await.flatten() else {
            return claims.detach_all();
        };
        may_overlap = config.rate_limit == 0.0 && send_jobs.len() >= LARGE_CLAIM;
        if !send_jobs.is_empty() {
            claims.spawn(claim_and_send(context.clone(), send_jobs, slots, reports.clone()));
        }
    }
}

/// Claims `send_jobs` and spawns their sends. Returns the number of sends, and the external requests still needed.
async fn claim_and_send(
    context: Arc<Context>,
    send_jobs: Vec<SendJob>,
    mut slots: OwnedSemaphorePermit,
    reports: mpsc::UnboundedSender<SendReport>,
) -> (usize, Vec<(SendJob, ExternalRequest)>) {
    let (mut send_count, mut remaining_requests) = (0, Vec::new());
    for ClaimResult { sends, requests } in claim_all(&context, &send_jobs).await {
        send_count += sends.len();
        remaining_requests.extend(requests);
        for claim in sends {
            tokio::spawn(send(context.clone(), claim, slots.split(1), reports.clone()));
        }
    }
    (send_count, remaining_requests)
}

/// Acquires from 1 to `max_count` permits of `slots`. Waits briefly for half of `max_count`, since a claim costs about the same
/// for one message as for many. Waits longer if `is_after_large`, because a large claim's sends take longer to finish.
async fn acquire_slots(slots: &Arc<Semaphore>, max_count: usize, is_after_large: bool) -> Option<OwnedSemaphorePermit> {
    let half = slots.clone().acquire_many_owned(max_count.div_ceil(2) as u32);
    let mut permits = match timeout(Duration::from_millis(if is_after_large { 25 } else { 3 }), half).await {
        Ok(half) => half.ok()?,
        Err(_) => slots.clone().acquire_owned().await.ok()?,
    };
    let more = slots.available_permits().min(max_count - permits.num_permits());
    permits.merge(slots.clone().try_acquire_many_owned(more as u32).ok()?);
    Some(permits)
}

async fn claim_all(context: &Context, send_jobs: &[SendJob]) -> Vec<ClaimResult> {
    let service_context = &context.service_context;
    let BatchResult { outputs, failures } =
        service_context.process_batch(send_jobs, |send_jobs| claim::claim_messages(context, send_jobs)).await;
    for (send_job, failure) in failures {
        if let BatchFailure::Work(error) = failure {
            tracing::error!(job = send_job.job, reason = error, "cannot evaluate a message");
            let reason = Reason::EvaluationFailed { error };
            // If this also fails, the job stays in the outbox and is republished.
            let _ = service_context.retry_on_outage(|| service_context.store.fail_message(send_job.job, &reason)).await;
        }
    }
    outputs
}

async fn send(
    context: Arc<Context>,
    claim: Claim,
    slot: Option<OwnedSemaphorePermit>,
    reports: mpsc::UnboundedSender<SendReport>,
) {
    let Claim { mut attempt, payload, began } = claim;
    let ((id, number), parent) = (attempt.key(), &*attempt.traceparent);
    let span = tracing::info_span!(
        "send", otel.kind = "client", otel.status_code = Empty, "error.type" = Empty,
        billhook.message.id = %id, billhook.attempt = number, billhook.provider = context.config.rate_limit_key,
    );
    // A retry starts a new, linked trace: it can run days later, when the tracing backend has closed the first.
    let step = if number > 1 {
        TracedStep::begin(trace::link_span(span, [parent]))
    } else {
        TracedStep::begin_after(parent, span)
    };
    let outcome = match &context.config.provider {
        // Send only if the whole timeout still fits in the lease: this process may have stalled since the claim.
        Some(provider) if Instant::now() < began + LEASE_MARGIN / 2 => provider.send(id, &payload).await,
        _ => SendOutcome::Transient { code: SendOutcome::CLAIM_TOO_SLOW.into(), retry_after: None },
    };
    if let Some(code) = outcome.code() {
        trace::mark_failed(&step.span, code);
    }
    attempt.traceparent = step.traceparent;
    // A failure keeps its slot until it is recorded, so that the circuit breaker can open before more sends begin.
    let slot = slot.filter(|_| outcome.code().is_some());
    // This cannot fail, because the recorder outlives every sender.
    let _ = reports.send(SendReport { attempt, outcome, _slot: slot });
}

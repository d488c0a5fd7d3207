//! Records the outcomes of send attempts, batching the available reports into one transaction.

use std::sync::atomic::Ordering;
use std::time::Duration;

use billhook_domain::{Channel, LoadKey, Message, SendOutcome, SuppressionCause};
use billhook_runtime::retry::compute_job_retry_delay;
use billhook_runtime::trace;
use billhook_service::BatchFailure;
use billhook_store::Result;
use tokio::sync::mpsc;

use crate::Context;
use crate::breaker::{apply_pauses, update_circuit_breaker};
use crate::claim_batch::SendAttempt;
use crate::report::SendReport;

const BATCH_SIZE: usize = 512;
/// Under load, the recorder waits this long for more reports, since a transaction costs far more than a row.
const BATCH_DELAY: Duration = Duration::from_millis(50);
/// Caps the delay of a requeued message at about 5 minutes, regardless of its number of probe attempts.
const MAX_REQUEUE_DOUBLINGS: u32 = 6;

pub(crate) async fn run(context: &Context, mut reported: mpsc::UnboundedReceiver<SendReport>) {
    let service_context = &context.service_context;
    let mut reports = Vec::new();
    while reported.recv_many(&mut reports, BATCH_SIZE).await > 0 {
        if reports.len() > 1 {
            tokio::time::sleep(BATCH_DELAY).await;
            reports.extend(std::iter::from_fn(|| reported.try_recv().ok()).take(BATCH_SIZE));
        }
        for (report, failure) in
            service_context.process_batch(&reports, |reports| record_outcomes(context, reports)).await.failures
        {
            // Unlike a job, an outcome is never republished, so a timeout is retried here.
            let result = match failure {
                BatchFailure::Timeout => {
                    service_context.retry_on_outage(|| record_outcomes(context, std::slice::from_ref(report))).await
                }
                failure => Err(failure),
            };
            if let Err(failure) = result {
                let (message_id, outcome) = (report.attempt.message.id, report.outcome.get_error_class());
                tracing::error!(%message_id, outcome, ?failure, "cannot record the outcome of a send; its lease will expire");
            }
        }
        if reports.iter().any(|report| report.outcome.code().is_some()) {
            context.has_new_failure.store(true, Ordering::Relaxed);
        }
        reports.clear();
    }
}

async fn record_outcomes(context: &Context, reports: &[SendReport]) -> Result<()> {
    let (store, config) = (&context.service_context.store, &context.config);
    let _span =
        trace::start_database_span("record attempts", reports.iter().map(|report| &*report.attempt.traceparent));
    apply_pauses(context, reports).await?;
    let mut tx = store.begin().await?;
    let provider_failures = update_circuit_breaker(context, &mut tx, reports).await?;
    let provider_failures =
        if provider_failures.is_empty() { Vec::new() } else { tx.find_messages(&provider_failures, "", &[]).await? };
    let locks = reports.iter().flat_map(|report| report.attempt.message.list_lock_keys());
    let locks =
        locks.chain(provider_failures.iter().flat_map(|(message_ref, _)| message_ref.list_lock_keys())).collect();
    let mut work = tx.lock(locks).await?;
    let now = work.now();
    let apply_outcome = |message: &mut Message, SendReport { attempt, outcome, .. }: &SendReport| {
        let deduplication_policy = config.get_deduplication_policy(&context.shared.policies, message);
        message.apply_send_outcome(
            attempt.message.attempt,
            outcome,
            deduplication_policy,
            config.get_retry_policy(message),
            now,
        )
    };
    let mut accepted = Vec::new();
    for report in reports.iter().filter(|report| matches!(report.outcome, SendOutcome::Accepted { .. })) {
        let mut message = report.attempt.message.clone();
        apply_outcome(&mut message, report);
        accepted.push((message, report.attempt.first_trace.clone()));
    }
    let accepted_keys = work.accept_claims(accepted).await?;

    // Apply a failure, or an acceptance that arrived late, to the message's current stored state.
    let others = || reports.iter().filter(|report| !accepted_keys.contains(&report.attempt.key()));

    for SendAttempt { message, .. } in others().map(|report| &report.attempt) {
        work.prefetch(&message.transition.account_context.scope, LoadKey::History(message.object().clone()));
    }
    for (message_ref, _) in &provider_failures {
        work.prefetch(&message_ref.scope, LoadKey::History(message_ref.object.clone()));
    }
    let mut undeliverable = Vec::new();
    for report @ SendReport { attempt: SendAttempt { message: claimed, .. }, outcome, .. } in others() {
        let stored = work.get_message(&claimed.transition.account_context.scope, claimed.object(), claimed.id).await?;
        // A stored message with fewer attempts lost this claim in a failover. It is already held, so skip it.
        let Some(mut message) = stored.filter(|stored| stored.attempt >= claimed.attempt) else { continue };
        if let SendOutcome::Undeliverable { .. } = outcome {
            let cause = if message.channel == Channel::Sms {
                SuppressionCause::OptOut
            } else {
                SuppressionCause::ProviderRefusal
            };
            undeliverable.push((message.clone(), cause, now));
        }
        if apply_outcome(&mut message, report) {
            work.put_message(message);
        }
    }
    for (message_ref, _) in &provider_failures {
        let Some(mut message) = work.get_message(&message_ref.scope, &message_ref.object, message_ref.id).await? else {
            continue;
        };
        let delay = compute_job_retry_delay(message.attempt.saturating_sub(1).min(MAX_REQUEUE_DOUBLINGS));
        if message.requeue_after_provider_failure(delay.try_into().unwrap_or_default(), now) {
            work.put_message(message);
        }
    }
    work.transaction().insert_suppressions(&undeliverable).await?;
    let attempts = reports.iter().map(|SendReport { attempt, outcome, .. }| (attempt.key(), outcome));
    work.transaction().finish_attempts(&attempts.collect::<Vec<_>>()).await?;
    work.commit().await?;
    for report in reports {
        metrics::counter!("billhook_attempts_total", "outcome" => report.outcome.get_error_class()).increment(1);
    }

    Ok(())
}

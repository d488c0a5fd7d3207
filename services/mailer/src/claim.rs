//! One transaction that locks a batch of due messages, loads the state that they depend on, and evaluates each.

use std::collections::HashMap;

use billhook_domain::{
    Decision, DecisionInput, LoadKey, Message, MessageState, OutgoingMessage, Reason, StateSnapshot, decide,
    may_change_channel,
};
use billhook_runtime::trace;
use billhook_store::messages::{ClaimingWorker, DueMessages, MessageRef};
use billhook_store::processes::CommittedClaim;
use billhook_store::{Error, Result};
use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use crate::Context;
use crate::claim_batch::{ClaimBatch, ClaimResult};
use crate::external_requests::SendJob;

/// How long a message of an account that this mailer does not know waits for a mailer that does.
const UNKNOWN_ACCOUNT_TIMEOUT: SignedDuration = SignedDuration::from_hours(1);

pub(crate) async fn claim_messages(context: &Context, send_jobs: &[SendJob]) -> Result<ClaimResult> {
    let began = Instant::now();
    let _span =
        trace::start_database_span("claim messages", send_jobs.iter().map(|send_job| &*send_job.step.traceparent));
    let mut send_jobs: HashMap<i64, SendJob> =
        send_jobs.iter().map(|send_job| (send_job.job, send_job.without_expired_responses())).collect();
    let tx = context.service_context.store.begin().await?;
    let jobs: Vec<i64> = send_jobs.keys().copied().collect();
    let (service_context, config) = (&context.service_context, &context.config);
    let queues = Vec::from_iter(config.bulk.iter().chain([&config.queue]).cloned());
    let claimant = ClaimingWorker {
        process_id: service_context.process_id,
        queues: &queues,
        can_pause: config.channel.is_customer_facing(),
    };
    let Some(DueMessages { mut work, now, restored_at, message_refs }) = tx.lock_due_messages(&jobs, &claimant).await?
    else {
        return Ok(ClaimResult::default());
    };
    let due: Vec<(MessageRef, SendJob)> = message_refs
        .into_iter()
        .filter_map(|(job, message_ref)| Some((message_ref, send_jobs.remove(&job)?)))
        .collect();

    for (message_ref, _) in &due {
        work.prefetch(&message_ref.scope, LoadKey::History(message_ref.object.clone()));
        work.prefetch(&message_ref.scope, LoadKey::Linked(message_ref.object.clone()));
        message_ref.list_lock_keys().for_each(|(scope, id)| work.prefetch(scope, LoadKey::Record(id.clone())));
    }

    let rule = |snapshot: &StateSnapshot, (message_ref, send_job): &(MessageRef, SendJob)| {
        evaluate_message(context, snapshot, message_ref, send_job, now, restored_at)
            .map(|(message, decision)| (message.clone(), decision))
    };
    let (mut batch, mut due) = (ClaimBatch::new(context, now, began), due.into_iter());
    while let Some(item) = due.next() {
        let evaluated =
            work.evaluate_in_batch(&item, due.as_slice(), |(message_ref, _)| &message_ref.scope, rule).await?;
        let (message_ref, send_job) = item;
        let (message, decision) =
            evaluated.ok_or_else(|| Error::invalid_data("messages", message_ref.id, "there is no row"))?;
        batch.process_message(&mut work, message, &message_ref, send_job, decision).await?;
    }
    let claimed = batch.save(work.transaction()).await?;
    work.commit().await?;
    if let Some((message, attempt)) = claimed.sends.first().map(|claim| claim.attempt.key()) {
        service_context.commit_log.record_claim(CommittedClaim { message, attempt, claimed_at: now });
    }

    Ok(claimed)
}

/// Returns the message of `message_ref` and the rules' `Decision`, which is `None` if an earlier attempt must be
/// resolved first.
fn evaluate_message<'a>(
    context: &Context,
    state_snapshot: &'a StateSnapshot,
    message_ref: &MessageRef,
    send_job: &SendJob,
    now: Timestamp,
    restored_at: Option<Timestamp>,
) -> Option<(&'a Message, Option<Decision>)> {
    let message = state_snapshot.get_message(&message_ref.object, message_ref.id)?;
    let responses = context.shared.clients.get(&message.transition.account_context).map(|_| &send_job.responses);
    let is_ready = (message.state.is_open() && message.state != MessageState::Sending) || message.is_monitored_draft();
    let Some(policy) = context.shared.policies.accounts.get(&message.transition.account_context.config_account_id)
    else {
        return Some((message, is_ready.then(|| defer_unknown_account(message, now))));
    };
    let decide =
        || decide(DecisionInput { state_snapshot, policy, responses, now, restored_at, awaits_events: true }, message);
    let decision = is_ready.then(|| {
        let Some(pause) = send_job.provider_status.pause else { return decide() };
        // Evaluate only once during a pause: that finds messages for another channel, and saves Stripe requests.
        let needs_evaluation = may_change_channel(policy, message) && message.reason != Some(Reason::ProviderPaused);
        match needs_evaluation.then(decide) {
            None | Some(Decision::Send(OutgoingMessage { capture: None, .. })) => {
                Decision::Defer { until: now + pause, reason: Reason::ProviderPaused, wake_on_ids: Vec::new() }
            }
            Some(decision) => decision,
        }
    });
    Some((message, decision))
}

fn defer_unknown_account(message: &Message, now: Timestamp) -> Decision {
    let reason = Reason::AccountUnknown { account: message.transition.account_context.config_account_id.clone() };
    if now < message.changed_at + UNKNOWN_ACCOUNT_TIMEOUT {
        Decision::Defer { until: now + SignedDuration::from_secs(10), reason, wake_on_ids: Vec::new() }
    } else if message.is_monitored_draft() {
        Decision::StopMonitoring(Reason::DraftAccountUnknown)
    } else {
        let state = if message.ambiguous_since.is_some() { MessageState::Ambiguous } else { MessageState::Held };
        Decision::Finish { state, reason }
    }
}

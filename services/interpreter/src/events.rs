//! Interprets snapshot events, one batch per transaction.

use std::collections::HashMap;
use std::sync::Arc;

use billhook_domain::{Effects, Event, EventState, Id, Input, LoadKey, Policy, StateSnapshot, interpret};
use billhook_queue::Task;
use billhook_runtime::retry::compute_job_retry_delay;
use billhook_runtime::trace;
use billhook_service::BatchFailure;
use billhook_store::events::{DueEvent, Outcome};
use billhook_store::outbox::Queue;
use billhook_store::{Result, Tx, UnitOfWork};
use billhook_stripe::read_event;

use crate::Context;

const BATCH_SIZE: usize = 256;
/// An event is dead-lettered after this many failures that are not caused by an outage.
const MAX_FAILURES: u32 = 5;
/// An event of an unknown account waits about 7 hours for an interpreter whose settings have that account.
const MAX_UNKNOWN_ACCOUNT_FAILURES: u32 = 16;

pub(crate) async fn run(context: Arc<Context>) {
    let service_context = &context.service_context;
    let mut consumer = service_context.queue_client.consume(&Queue::events(), &service_context.readiness);
    while let Some(jobs) = service_context.shutdown.run_unless_begun(consumer.next(BATCH_SIZE)).await {
        for (task, failure) in
            service_context.process_batch(&jobs, |tasks| process_events(&context, tasks)).await.failures
        {
            if let BatchFailure::Work(reason) = failure {
                fail_job(&context, &Queue::events(), task.job, &reason, MAX_FAILURES).await;
            }
        }
    }
}

/// Schedules a retry of the event of `job`, or dead-letters it once it has failed `limit` times.
pub(crate) async fn fail_job(context: &Context, queue: &Queue, job: i64, reason: &str, limit: u32) {
    let service_context = &context.service_context;
    let record = || async {
        let due = service_context.store.begin().await?.load_due_events(&service_context.keyring, queue, &[job]).await?;
        for event in due {
            record_failure(context, &event, reason, limit).await?;
        }
        Ok(())
    };
    // If this also fails, the job stays in the outbox and is republished.
    let _ = service_context.retry_on_outage(record).await;
}

async fn record_failure(context: &Context, event: &DueEvent, reason: &str, limit: u32) -> Result<()> {
    let delay = (event.failures + 1 < limit).then(|| compute_job_retry_delay(event.failures));
    context.service_context.store.fail_event(event.job, reason, delay).await?;
    log_outcomes(event, None, if delay.is_some() { EventState::RetryWait } else { EventState::DeadLetter }, reason);
    Ok(())
}

pub(crate) fn log_outcomes(event: &DueEvent, parsed_event: Option<&Event>, state: EventState, outcome: &str) {
    let (trace_id, name) = (trace::get_trace_id(&event.traceparent), <&str>::from(state));
    metrics::counter!("billhook_events_total", "state" => name).increment(1);
    let (account, object) =
        (&event.account_context.scope, parsed_event.and_then(|parsed_event| parsed_event.object_id.as_deref()));
    if state == EventState::Processed {
        tracing::info!(event = event.stripe_id, r#type = parsed_event.map(|parsed_event| &parsed_event.name), object, %account, trace_id, outcome, "interpreted an event");
    } else {
        tracing::error!(event = event.stripe_id, %account, trace_id, state = name, outcome, "cannot interpret an event");
    }
}

/// Returns the body of `due` and its account's `Policy`, or an error if the body is missing or corrupt.
pub(crate) fn get_body_and_policy<'a>(
    context: &'a Context,
    due: &'a DueEvent,
) -> Result<(&'a [u8], &'a Policy), String> {
    Ok((
        due.body.as_deref().ok_or("its body is gone or damaged")?,
        &context.policies.accounts[&due.account_context.config_account_id],
    ))
}

/// Returns the ids that make an event count as erased if any of them is erased.
fn list_related_ids<'a>(due: &'a DueEvent, event: Option<&'a Event>) -> impl Iterator<Item = &'a Id> {
    due.owner_id.iter().chain(event.into_iter().flat_map(Event::list_referenced_ids))
}

/// Begins a transaction, and loads the due events of `tasks`, each with its task's traceparent. Returns `None` if there
/// are none for this interpreter. Events that need newer settings are left to another interpreter.
pub(crate) async fn load_due_events(
    context: &Context,
    queue: &Queue,
    tasks: &[Task],
) -> Result<Option<(Tx, Vec<DueEvent>)>> {
    let (service_context, accounts) = (&context.service_context, &context.policies.accounts);
    let traces: HashMap<_, _> = tasks.iter().map(|task| (task.job, &task.step.traceparent)).collect();
    let (mut tx, jobs) = (service_context.store.begin().await?, Vec::from_iter(traces.keys().copied()));
    if tx.is_interpreter_superseded(service_context.process_id).await? {
        tx.mark_jobs_unpublished(&jobs).await?;
        return tx.commit().await.map(|()| None);
    }
    let mut due = tx.load_due_events(&service_context.keyring, queue, &jobs).await?;
    for event in &mut due {
        event.traceparent.clone_from(traces[&event.job]);
        // An ingress with older settings mistakes a newly added account for a connected account.
        if event.account_context.is_connected() && accounts.contains_key(&event.account_context.scope.account) {
            event.account_context.config_account_id = event.account_context.scope.account.clone();
        }
    }
    let unknown =
        Vec::from_iter(due.extract_if(.., |event| !accounts.contains_key(&event.account_context.config_account_id)));
    if !unknown.is_empty() {
        // Release this connection before `record_failure` takes one, since the pool may have no other free.
        tx.commit().await?;
        for event in &unknown {
            let reason =
                format!("account {} is not in the interpreter's settings", event.account_context.config_account_id);
            record_failure(context, event, &reason, MAX_UNKNOWN_ACCOUNT_FAILURES).await?;
        }
        tx = service_context.store.begin().await?;
    }
    Ok((!due.is_empty()).then_some((tx, due)))
}

async fn process_events(context: &Context, tasks: &[Task]) -> Result<()> {
    let _span = trace::start_database_span("interpret events", tasks.iter().map(|task| &*task.step.traceparent));
    let Some((tx, due_events)) = load_due_events(context, &Queue::events(), tasks).await? else { return Ok(()) };
    let mut batch = Vec::from_iter(due_events.into_iter().map(|due| ParsedEvent::parse(context, due)));
    let lock_keys = batch.iter().flat_map(|item| {
        item.lock_keys.iter().chain(&item.due.owner_id).map(|id| (&item.due.account_context.scope, id))
    });
    let locks = lock_keys.collect();
    let mut work = tx.lock(locks).await?;
    let claimed_jobs = work.transaction().finish_jobs(&Vec::from_iter(batch.iter().map(|item| item.due.job))).await?;
    batch.retain(|item| claimed_jobs.contains(&item.due.job));
    batch.iter().for_each(|item| item.prefetch_state(&mut work));

    let (mut outcomes, mut erased_events) = (Vec::new(), Vec::new());
    for ParsedEvent { due, event, lock_keys } in &batch {
        let (scope, policy) =
            (&due.account_context.scope, &context.policies.accounts[&due.account_context.config_account_id]);
        let rule = |snapshot: &StateSnapshot| {
            let is_erased = list_related_ids(due, event.as_ref().ok()).any(|id| snapshot.is_erased(id));
            let effects = match event {
                _ if is_erased => Ok(Effects::for_erased_event(event.as_ref().ok())),
                Ok(event) => Ok(interpret(snapshot, policy, Input::Event(event), due.received_at)),
                Err(error) => Err(error.clone()),
            };
            (effects, is_erased)
        };
        let (effects, is_erased) = work.evaluate(scope, rule).await?;
        erased_events.extend(is_erased.then_some(due.id));
        outcomes.push(match effects {
            Ok(mut effects) => {
                let (reason, has_raised_message) = (std::mem::take(&mut effects.outcome), effects.has_raised_message);
                work.apply(scope, effects, Some(due.id), &due.traceparent);
                Outcome { event: due.id, state: EventState::Processed, reason, blocks: false, has_raised_message }
            }
            // Parsing is deterministic, so a retry would fail again.
            Err(reason) => Outcome {
                event: due.id,
                state: EventState::DeadLetter,
                reason,
                blocks: true,
                has_raised_message: false,
            },
        });
        work.wake_jobs(lock_keys.iter().cloned());
    }
    work.transaction().record_outcomes(&outcomes).await?;
    work.transaction().drop_bodies(&erased_events).await?;
    let publish_permit = context.relay.acquire_publish_permit();
    let jobs = work.commit_as_published(publish_permit.lease()).await?;
    publish_permit.finish(jobs);
    for (item, outcome) in batch.iter().zip(&outcomes) {
        log_outcomes(&item.due, item.event.as_ref().ok(), outcome.state, &outcome.reason);
    }
    Ok(())
}

struct ParsedEvent {
    due: DueEvent,
    /// The event, or why it cannot be parsed.
    event: Result<Event, String>,
    lock_keys: Vec<Id>,
}

impl ParsedEvent {
    fn parse(context: &Context, due: DueEvent) -> Self {
        let event = get_body_and_policy(context, &due)
            .and_then(|(body, _)| read_event(body, due.account_context.clone()).map_err(|error| error.to_string()));
        Self { lock_keys: event.as_ref().map(Event::list_lock_keys).unwrap_or_default(), due, event }
    }

    fn prefetch_state(&self, work: &mut UnitOfWork) {
        let (scope, event) = (&self.due.account_context.scope, self.event.as_ref().ok());
        for id in list_related_ids(&self.due, event).chain(&self.lock_keys) {
            work.prefetch(scope, LoadKey::Record(id.clone()));
        }
        // A customer object seldom has messages, so its history is loaded only if a rule reads it.
        let customer = event.and_then(|event| event.object.as_ref()?.customer());
        for id in self.lock_keys.iter().filter(|&id| Some(id) != customer) {
            work.prefetch(scope, LoadKey::History(id.clone()));
        }
    }
}

//! Fetches the snapshot event that corresponds to each thin event, and stores it for interpretation.

use std::sync::Arc;

use billhook_domain::EventState::{DeadLetter, Processed};
use billhook_domain::{Envelope, EventState};
use billhook_service::BatchFailure;
use billhook_store::events::{DueEvent, NewEvent, Outcome, Source};
use billhook_store::outbox::Queue;
use billhook_stripe::api::ApiError;
use billhook_stripe::read_envelope;
use billhook_stripe::thin::{Snapshot, ThinEvent};
use futures_util::future::join_all;

use crate::Context;
use crate::events::{fail_job, get_body_and_policy, load_due_events, log_outcomes};

const MAX_CONCURRENT_FETCHES: usize = 8;
/// A thin event is dead-lettered after this many failures. With the back-off, the retries outlast a Stripe outage of
/// three days.
const MAX_FAILURES: u32 = 90;

enum Resolution {
    Snapshot(Box<Envelope>, Vec<u8>),
    Ended(EventState, String),
}

pub(crate) async fn run(context: Arc<Context>) {
    let service_context = &context.service_context;
    let mut consumer = service_context.queue_client.consume(&Queue::thin_events(), &service_context.readiness);
    let work = async {
        loop {
            let tasks = consumer.next(MAX_CONCURRENT_FETCHES).await;
            let load = || async {
                Ok(load_due_events(&context, &Queue::thin_events(), &tasks).await?.map_or_default(|(_, due)| due))
            };
            let due = service_context.retry_on_outage(load).await.unwrap_or_default();
            join_all(due.iter().map(|event| process_thin_event(&context, event))).await;
        }
    };
    // Each step is safe to repeat, so a shutdown need not wait for Stripe.
    service_context.shutdown.run_unless_begun(work).await;
}

async fn process_thin_event(context: &Context, due: &DueEvent) {
    let service_context = &context.service_context;
    let resolution = match resolve_thin_event(context, due).await {
        Ok(resolution) => resolution,
        Err(error) => {
            return fail_job(context, &Queue::thin_events(), due.job, &error.to_string(), MAX_FAILURES).await;
        }
    };
    let record = || async {
        let (state, reason) = match &resolution {
            Resolution::Ended(state, reason) => (*state, reason.clone()),
            Resolution::Snapshot(envelope, body) => {
                let (account_context, trace) = (due.account_context.clone(), due.traceparent.clone());
                let event = NewEvent::encrypt(
                    &service_context.keyring,
                    (**envelope).clone(),
                    body,
                    account_context,
                    Source::Fetched,
                    trace,
                )?;
                let is_new = service_context
                    .store
                    .insert_events(&[&event], None)
                    .await?
                    .iter()
                    .any(|result| result.job().is_some());
                (
                    Processed,
                    format!(
                        "it stands for {}, which {}",
                        envelope.id,
                        if is_new { "was fetched" } else { "is already stored" }
                    ),
                )
            }
        };
        let mut tx = service_context.store.begin().await?;
        if !tx.finish_jobs(&[due.job]).await?.is_empty() {
            // A dead-lettered thin event blocks no message: any existing message came from the matching snapshot event.
            tx.record_outcomes(&[Outcome {
                event: due.id,
                state,
                reason: reason.clone(),
                blocks: false,
                has_raised_message: false,
            }])
            .await?;
            tx.commit().await?;
            log_outcomes(due, None, state, &reason);
        }
        Ok(())
    };
    if let Err(BatchFailure::Work(reason)) = service_context.retry_on_outage(record).await {
        fail_job(context, &Queue::thin_events(), due.job, &reason, MAX_FAILURES).await;
    }
}

async fn resolve_thin_event(context: &Context, due: &DueEvent) -> Result<Resolution, ApiError> {
    let skip_event = |reason: &str| Ok(Resolution::Ended(Processed, format!("nothing to send: {reason}")));
    let dead_letter_event = |reason: String| Ok(Resolution::Ended(DeadLetter, reason));
    let thin = match get_body_and_policy(context, due) {
        Ok((_, policy)) if !policy.accepts_scope(&due.account_context) => {
            return skip_event("its account is not enabled in the settings");
        }
        Ok((body, _)) => ThinEvent::read(body).map_err(|error| error.to_string()),
        Err(reason) => Err(reason),
    };
    let (thin, client) = match (thin, context.clients.get(&due.account_context)) {
        (Err(reason), _) => return dead_letter_event(reason),
        (Ok(thin), _) if thin.get_snapshot_type().is_none() => {
            return skip_event("billhook has no use for this type of event");
        }
        (Ok(_), None) => {
            return dead_letter_event(
                "a thin event cannot be read without an API key for its mode; set STRIPE_API_KEY".into(),
            );
        }
        (Ok(thin), Some(client)) => (thin, client),
    };
    match thin.fetch_snapshot(client, &due.account_context).await {
        Ok(Snapshot::Body(body)) => match read_envelope(&body).filter(|envelope| !envelope.is_thin) {
            Some(envelope) => Ok(Resolution::Snapshot(Box::new(envelope), body)),
            None => dead_letter_event("what Stripe gave for it is not a snapshot event".into()),
        },
        Ok(Snapshot::ObjectDeleted) => skip_event("Stripe no longer has its object"),
        Ok(Snapshot::NoObject) => {
            skip_event("it names no object, so this type must also be delivered as a snapshot event")
        }
        Err(ApiError::Unreadable(error)) => dead_letter_event(error.to_string()),
        Err(error) => Err(error),
    }
}

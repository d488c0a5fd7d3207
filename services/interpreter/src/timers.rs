//! Fires the timers that are due.

use std::sync::Arc;
use std::time::Duration;

use billhook_domain::{Input, Kind, LoadKey, interpret};
use billhook_runtime::trace;
use billhook_service::BatchFailure;
use billhook_store::Result;
use billhook_store::timers::DueTimer;

use crate::{Context, is_superseded};

const BATCH_SIZE: i64 = 256;
const POLL_INTERVAL: Duration = Duration::from_millis(250);

pub(crate) async fn run(context: Arc<Context>) {
    let service_context = &context.service_context;
    let mut offsets = Vec::new();
    for (config_account_id, policy) in &context.policies.accounts {
        for kind in Kind::customer_kinds() {
            offsets.extend(
                (0..)
                    .zip(&policy.get_kind_policy(kind).offsets)
                    .map(|(step, &offset)| (config_account_id, kind, step, offset)),
            );
        }
    }
    if let Err(BatchFailure::Work(error)) =
        service_context.retry_on_outage(|| service_context.store.move_timers(&offsets)).await
    {
        tracing::error!(error, "cannot reschedule the timers to the configured offsets");
    }
    let config_account_ids: Vec<&str> =
        context.policies.accounts.keys().map(|config_account_id| &**config_account_id).collect();
    // `access.grace` or the destinations may have changed since the timers of past-due subscriptions were set.
    if context.policies.accounts.values().any(|policy| !policy.destinations.is_empty())
        && let Err(BatchFailure::Work(error)) =
            service_context.retry_on_outage(|| service_context.store.insert_access_timers(&config_account_ids)).await
    {
        tracing::error!(error, "cannot set the access timers of past-due subscriptions");
    }
    loop {
        let due = match service_context
            .retry_on_outage(|| service_context.store.list_due_timers(&config_account_ids, BATCH_SIZE))
            .await
        {
            Ok(due) => due,
            Err(BatchFailure::Stopping | BatchFailure::Timeout) => return,
            Err(BatchFailure::Work(error)) => {
                tracing::error!(error, "cannot read the timers");
                Vec::new()
            }
        };
        let mut delay = POLL_INTERVAL;
        if !due.is_empty() && matches!(is_superseded(service_context).await, Ok(false)) {
            delay = Duration::ZERO;
            // A timer that fails stays due, so that it is not lost.
            for (due, failure) in service_context.process_batch(&due, |due| fire_timers(&context, due)).await.failures {
                tracing::error!(object = %due.timer.object, ?failure, "cannot fire a timer");
                delay = Duration::from_secs(5);
            }
        }
        if !service_context.shutdown.sleep_unless_begun(delay).await {
            return;
        }
    }
}

async fn fire_timers(context: &Context, due: &[DueTimer]) -> Result<()> {
    let lock_keys: Vec<_> =
        due.iter().map(|due| (&due.timer.account_context.scope, due.timer.list_lock_keys())).collect();
    let locks = lock_keys.iter().flat_map(|(scope, ids)| ids.iter().map(|id| (*scope, id))).collect();
    let mut work = context.service_context.store.begin_work(locks).await?;
    let claimed_ids = work.transaction().finish_timers(&Vec::from_iter(due.iter().map(|due| due.id))).await?;
    let due = Vec::from_iter(due.iter().filter(|due| claimed_ids.contains(&due.id)));
    for DueTimer { timer, .. } in &due {
        work.prefetch(&timer.account_context.scope, LoadKey::History(timer.object.clone()));
    }
    let rule = |snapshot: &_, due: &&DueTimer| {
        interpret(
            snapshot,
            &context.policies.accounts[&due.timer.account_context.config_account_id],
            Input::Timer(&due.timer),
            due.now,
        )
    };
    let mut outcomes = Vec::new();
    for (index, item) in due.iter().enumerate() {
        let mut effects =
            work.evaluate_in_batch(item, &due[index + 1..], |due| &due.timer.account_context.scope, rule).await?;
        outcomes.push(std::mem::take(&mut effects.outcome));
        let traceparent = trace::get_traceparent(&tracing::info_span!("timer", kind = item.timer.timer_type.name()));
        work.apply(&item.timer.account_context.scope, effects, None, &traceparent);
    }
    work.commit().await?;
    context.relay.notify();
    for (due, outcome) in due.iter().zip(outcomes) {
        tracing::info!(kind = due.timer.timer_type.name(), object = %due.timer.object, outcome, "a timer fired");
    }
    Ok(())
}

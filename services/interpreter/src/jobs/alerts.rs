//! The rules for the team's alerts, and the digest that sends them. Successive runs scan overlapping periods, which is
//! safe because an alert's key deduplicates it.

use billhook_domain::{AlertGroup, Channel, Fact, FactType, Kind, MessageState};
use billhook_runtime::trace;
use billhook_store::alert_sources::UndeliveredMessage;
use billhook_store::alerts::{NewAlert, PendingAlerts};
use billhook_store::{LockSet, Result, Store};
use jiff::{SignedDuration, Timestamp};

use crate::Context;

const DAY: SignedDuration = SignedDuration::from_hours(24);
const ALERT_LOOKBACK: SignedDuration = SignedDuration::from_hours(3 * 24);
/// Stripe counts as silent after twice the longest gap between events in the last four weeks, and at least this long.
const MIN_SILENCE: SignedDuration = SignedDuration::from_hours(6);
/// The minimum number of minutes with events that is needed to estimate the usual gap between events.
const MIN_ACTIVE_MINUTES: i64 = 20;

const UNDELIVERED_NOTICE: &str = "A payment notice did not reach its customer";
const TRANSITION_TOPICS: [(FactType, &str); 2] =
    [(FactType::DisputeOpened, "A dispute was opened"), (FactType::RefundFailed, "A refund failed")];
const STATE_TOPICS: [(MessageState, &str); 5] = [
    (MessageState::Ambiguous, "A message may or may not have been sent"),
    (MessageState::Held, "A message is held"),
    (MessageState::DeadLetter, "A message could not be sent"),
    (MessageState::SkippedNoRecipient, "A message has no recipient"),
    (MessageState::SkippedSuppressed, UNDELIVERED_NOTICE),
];

/// Sends all alerts since the last call to the team, in one message per recipient.
pub(super) async fn send_digest(context: &Context) -> Result<()> {
    let store = &context.service_context.store;
    let now = store.now().await?;
    let alerts = [
        find_billing_alerts(context, now).await?,
        find_message_alerts(store, now).await?,
        find_pipeline_alerts(store, now).await?,
    ];
    store.insert_alerts(&Vec::from_iter(alerts.into_iter().flatten())).await?;

    let (mut work, mut groups) = (store.begin_work(LockSet::default()).await?, Vec::new());
    for pending in work.transaction().take_alerts().await? {
        let group = build_group(store, pending).await?;
        // The log and the metric need no provider, so they report a provider failure under any configuration.
        tracing::error!(
            topic = group.topic,
            count = group.count,
            first = group.examples.first(),
            "something needs a person"
        );
        metrics::counter!("billhook_alerts_total").increment(group.count as u64);
        groups.push(group);
    }
    if !groups.is_empty() {
        let (object, fact) = (format!("alert_{}", uuid::Uuid::new_v4().simple()), Fact::TeamAlerted(groups));
        let traceparent = trace::get_traceparent(&tracing::info_span!("notify the team", fact = fact.name()));
        let effects = context.policies.notify_team(object.into(), fact, work.now());
        work.apply(&context.policies.get_team_account_context().scope, effects, None, &traceparent);
    }
    work.commit().await
}

async fn find_billing_alerts(context: &Context, now: Timestamp) -> Result<Vec<NewAlert>> {
    let (store, mut alerts) = (&context.service_context.store, Vec::new());
    for (fact_type, topic) in TRANSITION_TOPICS {
        let transitions = store.list_recent_transitions(fact_type.name(), now - ALERT_LOOKBACK).await?;
        alerts.extend(transitions.into_iter().map(|row| NewAlert {
            key: row.key,
            topic,
            subject: row.object_id,
            detail: String::new(),
        }));
    }
    for id in store.list_failed_invoices(&context.settings.alerts.failed_payment_above, now - ALERT_LOOKBACK).await? {
        alerts.push(NewAlert {
            key: format!("failed/{id}"),
            topic: "A large payment failed",
            subject: id,
            detail: String::new(),
        });
    }
    Ok(alerts)
}

async fn find_message_alerts(store: &Store, now: Timestamp) -> Result<Vec<NewAlert>> {
    let mut alerts = Vec::new();
    for (state, topic) in STATE_TOPICS {
        for message in store.list_stopped_messages(state, now - ALERT_LOOKBACK).await? {
            let needs_alert = match state {
                _ if message.kind == Kind::TeamAlert.name() => false,
                // A removed contact needs no alert, because the application itself removed it.
                MessageState::SkippedNoRecipient => !message.has_audience,
                MessageState::SkippedSuppressed => is_dunning_email(&message),
                _ => true,
            };
            let reason = message.reason.as_ref().map_or_default(|reason| reason.0.to_string());
            alerts.extend(needs_alert.then(|| build_message_alert(message, topic, &reason)));
        }
    }
    let bounced = store.list_bounced_messages(now - ALERT_LOOKBACK).await?.into_iter().filter(is_dunning_email);
    alerts.extend(bounced.map(|message| build_message_alert(message, UNDELIVERED_NOTICE, "it bounced")));
    Ok(alerts)
}

fn is_dunning_email(message: &UndeliveredMessage) -> bool {
    message.channel == Channel::Email.name() && Kind::dunning_kinds().any(|kind| kind.name() == message.kind)
}

fn build_message_alert(message: UndeliveredMessage, topic: &'static str, cause: &str) -> NewAlert {
    let detail = format!("{} about {}: {cause}", message.kind, message.object_id);
    NewAlert { key: message.key, topic, subject: message.id.to_string(), detail }
}

async fn find_pipeline_alerts(store: &Store, now: Timestamp) -> Result<Vec<NewAlert>> {
    let mut alerts = Vec::new();
    // An event can be retried for days before it becomes a dead letter.
    for event in store.list_dead_events(now - DAY * 7).await? {
        let detail = event.outcome.unwrap_or_default();
        alerts.push(NewAlert {
            key: event.key,
            topic: "An event could not be interpreted",
            subject: event.stripe_id,
            detail,
        });
    }
    for provider in store.list_failing_providers(now - SignedDuration::from_mins(15)).await? {
        let (key, subject) = (
            format!("paused/{}/{}", provider.name, now.strftime("%F")),
            provider.name.trim_end_matches('/').to_owned(),
        );
        alerts.push(NewAlert {
            key,
            topic: "A provider is paused",
            subject,
            detail: provider.error_code.unwrap_or_default(),
        });
    }
    if let Some(activity) = store.measure_event_activity(now - DAY * 28).await?
        && activity.minute_count >= MIN_ACTIVE_MINUTES
        && let latest = activity.latest_minute.0
        && now.duration_since(latest)
            > MIN_SILENCE.max(SignedDuration::from_secs_f64(2.0 * activity.longest_gap_seconds))
    {
        let (key, detail) = (
            format!("silence/{}.000000", latest.as_second()),
            format!("no event has come since {} UTC", latest.strftime("%F %R")),
        );
        alerts.push(NewAlert { key, topic: "Stripe has been unusually silent", subject: String::new(), detail });
    }
    Ok(alerts)
}

/// Formats each example as its subject, the amount of that object if it has one, and its detail.
async fn build_group(store: &Store, pending: PendingAlerts) -> Result<AlertGroup> {
    let objects = store.load_objects(&pending.subjects).await?;
    let examples = pending.subjects.iter().zip(&pending.details).map(|(subject, detail)| {
        let object = objects.iter().find(|(_, id, ..)| **id == **subject).and_then(|(.., record)| record.state());
        let amount = object.and_then(|object| object.get_amount()).map_or_default(|amount| amount.to_string());
        Vec::from_iter([subject, &amount, detail].map(String::as_str).into_iter().filter(|part| !part.is_empty()))
            .join(", ")
    });
    Ok(AlertGroup { examples: examples.collect(), topic: pending.topic, count: pending.count.unsigned_abs() as usize })
}

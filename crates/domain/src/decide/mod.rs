//! The second entry point: decides whether a due message is sent, deferred or dropped.

mod decision;
mod fan_out;
mod plain_payload;
mod product_attributes;
mod recipient;

use jiff::SignedDuration;

pub use self::decision::{Decision, NextStep, OutgoingMessage};
pub use self::fan_out::may_change_channel;
use crate::rules::{self, DecisionContext, NotSendable};
use crate::time::add_duration_or_keep;
use crate::{
    Channel, DecisionInput, Delivery, Fact, Id, Kind, Message, MessageInput, MessageState, PendingEventStatus, Reason,
    TemplateInput,
};

/// A message that has passed every check.
enum ValidatedMessage {
    Ready(MessageInput),
    Split(Vec<Message>),
}

pub fn decide(decision_input: DecisionInput<'_>, message: &Message) -> Decision {
    let context = DecisionContext::new(decision_input, message);
    if message.is_monitored_draft() {
        return monitor_draft(&context);
    }
    let (validation_result, notified_at) = (validate_message(&context), context.get_object_time());
    let pending_queries = context.take_pending_queries();
    if !pending_queries.is_empty() {
        return Decision::QueryStripe(pending_queries);
    }
    let shadow = message.shadow.then_some(Reason::ShadowMode);
    let (state, reason) = match validation_result {
        Ok(ValidatedMessage::Split(messages)) => return Decision::Split(messages),
        Ok(ValidatedMessage::Ready(mut input)) => {
            let mut capture = shadow;
            if let MessageInput::Template(template_input) = &mut input
                && !template_input.livemode
            {
                template_input.cc.retain(|address| decision_input.policy.is_test_recipient(address));
                let is_allowed =
                    message.channel != Channel::Sms && decision_input.policy.is_test_recipient(&template_input.to);
                capture = capture.or((!is_allowed).then_some(Reason::NotTestRecipient));
            }
            return Decision::Send(OutgoingMessage { input, notified_at, capture });
        }
        Err(NotSendable::Defer { reason, .. }) if is_too_old(&context) => {
            (MessageState::Held, Reason::MaxAgeExceededWhileWaiting { cause: Box::new(reason) })
        }
        Err(NotSendable::Defer { delay, reason, wake_on_ids }) => {
            return Decision::Defer { until: decision_input.now + delay, reason, wake_on_ids };
        }
        Err(NotSendable::Drop(state, reason)) => (state, reason),
    };
    match (message.ambiguous_since, state) {
        (None, _) => Decision::Finish { state, reason },
        (Some(_), MessageState::SuppressedStale) => Decision::Finish { state: MessageState::Abandoned, reason },
        (Some(_), _) => Decision::Finish { state: MessageState::Ambiguous, reason },
    }
}

/// Checks whether a Gmail draft that awaits review is still valid.
fn monitor_draft(context: &DecisionContext<'_>) -> Decision {
    const DRAFT_CHECK_INTERVAL: SignedDuration = SignedDuration::from_hours(6);
    const MAX_DRAFT_AGE: SignedDuration = SignedDuration::from_hours(24 * 60);
    let message = context.message;
    let removed_at =
        message.customer.as_ref().and_then(|id| context.state_snapshot.get_record(id)?.profile.contact_removed_at);
    if message.is_erased() {
        return Decision::DeleteDraft(Reason::CustomerErased);
    }
    let (checked, pending_queries) = (rules::recheck_message(context), context.take_pending_queries());
    let delay = match checked {
        _ if !pending_queries.is_empty() => return Decision::QueryStripe(pending_queries),
        Err(NotSendable::Drop(MessageState::SuppressedStale, reason)) => return Decision::DeleteDraft(reason),
        _ if removed_at > Some(message.changed_at) => return Decision::DeleteDraft(Reason::DraftRecipientRemoved),
        _ if context.now > message.changed_at + MAX_DRAFT_AGE => return Decision::DeleteDraft(Reason::DraftExpired),
        Err(NotSendable::Defer { delay, .. }) => delay,
        // Poll soon, because the wake-up from an event that is being interpreted right now would be missed.
        _ if defer_for_pending_events(context).is_err_and(|stop| matches!(stop, NotSendable::Defer { .. })) => {
            SignedDuration::from_secs(5)
        }
        _ => DRAFT_CHECK_INTERVAL,
    };
    let wake_on_ids = context.list_owner_ids();
    Decision::Defer { until: context.now + delay, reason: Reason::DraftMonitored, wake_on_ids }
}

fn validate_message(context: &DecisionContext<'_>) -> Result<ValidatedMessage, NotSendable> {
    let message = context.message;
    if context.policy.delivery == Delivery::Shadow && !message.shadow {
        return Err(NotSendable::defer(60, Reason::LiveMessageInShadowMailer));
    }
    if !message.channel.is_customer_facing() {
        let input = plain_payload::build_input(context)?;
        if message.kind == Kind::MonthlySummary && predates_restore(context) {
            return Err(NotSendable::Drop(MessageState::Held, Reason::DatabaseRestored));
        }
        // An access change that has not been superseded is still current, so `max_age` does not apply.
        return if is_too_old(context) && !matches!(message.transition.fact, Fact::AccessChanged(_)) {
            Err(NotSendable::Drop(MessageState::Held, Reason::MaxAgeExceeded))
        } else {
            Ok(ValidatedMessage::Ready(input))
        };
    }
    let is_blocking = |other: &Message| {
        let is_for_another =
            other.get_parent_or_own_id() == message.get_parent_or_own_id() && other.audience != message.audience;
        other.id != message.id
            && other.state == MessageState::Sending
            && other.channel == message.channel
            && !is_for_another
    };
    if context.state_snapshot.get_history(context.object_id()).iter().any(is_blocking) {
        return Err(NotSendable::defer(1, Reason::OtherMessageSending));
    }
    if message.transition.fact.can_become_stale() {
        defer_for_pending_events(context)?;
    }
    defer_for_stale_drafts(context)?;
    let content = rules::recheck_message(context)?;
    let kind = (message.kind.descriptor().select_kind)(context);
    let brand = match &message.transition.fact {
        Fact::PortalRequested { brand } => brand.clone(),
        _ => product_attributes::select_brand(context)?,
    };
    if is_too_old(context) {
        return Err(NotSendable::Drop(MessageState::Held, Reason::MaxAgeExceeded));
    }
    if predates_restore(context) {
        return Err(NotSendable::Drop(MessageState::Held, Reason::DatabaseRestored));
    }
    if let Some(limit) = measure_flood(context) {
        let reason = Reason::FloodLimitExceeded { limit };
        return Err(NotSendable::Drop(MessageState::Held, reason));
    }
    if let Some(messages) = fan_out::merge_plan_change(context) {
        return Ok(ValidatedMessage::Split(messages));
    }
    if let Some(messages) = fan_out::split_message(context, &content) {
        // Check the mute before splitting, so that the recipients are the contacts at the time of sending.
        defer_while_muted(context, message.customer.as_ref().unwrap_or(context.object_id()))?;
        return Ok(ValidatedMessage::Split(messages));
    }
    let recipient = recipient::find_recipient(context)?;
    if kind == Kind::PortalLink && !recipient.is_verified {
        return Err(NotSendable::Drop(MessageState::SkippedNoRecipient, Reason::AddressChanged));
    }
    if let Some(cause) = context.state_snapshot.get_suppression(&recipient.address) {
        return Err(NotSendable::Drop(MessageState::SkippedSuppressed, Reason::AddressSuppressed { cause }));
    }
    defer_while_muted(context, recipient.customer.as_ref().unwrap_or(context.object_id()))?;
    if message.channel == Channel::Sms {
        fan_out::defer_until_daytime(context, recipient.time_zone.as_deref())?;
    }
    Ok(ValidatedMessage::Ready(MessageInput::Template(Box::new(TemplateInput {
        kind,
        cc: recipient.cc,
        time_zone: recipient.time_zone,
        to: recipient.address,
        name: recipient.name,
        locales: recipient.locales,
        brand,
        customer: recipient.customer,
        is_recipient_verified: recipient.is_verified,
        is_account_holder: recipient.is_account_holder,
        livemode: message.transition.account_context.scope.livemode,
        content,
    }))))
}

fn defer_for_pending_events(context: &DecisionContext<'_>) -> Result<(), NotSendable> {
    match context.awaits_events.then(|| context.get_pending_event_status()).flatten() {
        None => Ok(()),
        Some(PendingEventStatus::Dead) => Err(NotSendable::Drop(MessageState::Held, Reason::EventDeadLettered)),
        Some(PendingEventStatus::Waiting) => Err(NotSendable::Defer {
            delay: context.compute_retry_delay(1, 60),
            reason: Reason::EventPending,
            wake_on_ids: context.list_owner_ids(),
        }),
    }
}

/// Waits for stale drafts to be deleted: only that reveals whether they were sent, which later messages depend on.
fn defer_for_stale_drafts(context: &DecisionContext<'_>) -> Result<(), NotSendable> {
    const MAX_WAIT: SignedDuration = SignedDuration::from_secs(30);
    let is_stale = |draft| {
        matches!(
            context.evaluate_for(draft, rules::recheck_message),
            Err(NotSendable::Drop(MessageState::SuppressedStale, _))
        )
    };
    let should_wait =
        context.now < context.message.raised_at + context.policy.get_kind_policy(context.message.kind).hold + MAX_WAIT;
    if should_wait && context.list_other_messages().filter(|other| other.needs_review()).any(is_stale) {
        return Err(NotSendable::defer(1, Reason::StaleDraftPending));
    }
    Ok(())
}

/// Whether the message may have been sent between the last backup and its restore.
fn predates_restore(context: &DecisionContext<'_>) -> bool {
    let Some(restored_at) = context.restored_at.filter(|_| !context.message.holds_waived && !context.message.shadow)
    else {
        return false;
    };
    let message = context.message;
    // The restore may have lost a trial timer that fired before the equivalent `trial_will_end` event.
    let is_new = || {
        context.list_other_messages().any(|other| other.kind == Kind::TrialStarted && other.transition.at > restored_at)
    };
    let timer = match message.transition.fact {
        Fact::TrialEnding { date } if !is_new() => {
            context.policy.get_kind_policy(message.kind).offsets.first().map(|&lead| add_duration_or_keep(date, lead))
        }
        Fact::MonthClosed { until, .. } => Some(until),
        _ => None,
    };
    timer.into_iter().chain([message.transition.at]).any(|at| at <= restored_at)
}

fn defer_while_muted(context: &DecisionContext<'_>, owner_id: &Id) -> Result<(), NotSendable> {
    let until = context.state_snapshot.get_record(owner_id).and_then(|record| record.profile.muted_until);
    match until.filter(|&until| until > context.now) {
        None => Ok(()),
        Some(until) => Err(NotSendable::Defer {
            delay: until.duration_since(context.now),
            reason: Reason::Muted { until },
            wake_on_ids: vec![owner_id.clone()],
        }),
    }
}

fn is_too_old(context: &DecisionContext<'_>) -> bool {
    let message = context.message;
    !message.holds_waived
        && context.now
            > add_duration_or_keep(message.transition.at, context.policy.get_kind_policy(message.kind).max_age)
}

/// Returns the flood limit if messages of this kind exceed it within a window around this message, else `None`.
fn measure_flood(context: &DecisionContext<'_>) -> Option<usize> {
    const DEFAULT_LIMIT: usize = 100;
    const FLOOD_WINDOW: SignedDuration = SignedDuration::from_mins(10);
    let message = context.message;
    // A split message has already passed this check, and its copies must not be held separately.
    if message.holds_waived || !message.counts_towards_burst() || message.audience.is_some() {
        return None;
    }
    // The limit is exceeded if any `limit + 1` consecutive messages, including this one, fall within `FLOOD_WINDOW`.
    let is_exceeded = |limit: usize| {
        let at = message.transition.at;
        let mut times = context.state_snapshot.list_burst_times(message, limit);
        times.retain(|time| time.duration_since(at).abs() <= FLOOD_WINDOW);
        times.windows(limit + 1).any(|window| window[limit].duration_since(window[0]) <= FLOOD_WINDOW)
    };
    let limit = match context.policy.get_kind_policy(message.kind).flood_limit {
        Some(limit) => limit,
        None if is_exceeded(DEFAULT_LIMIT) => DEFAULT_LIMIT.max(context.state_snapshot.get_subscription_count() / 50),
        None => return None,
    };
    is_exceeded(limit).then_some(limit)
}

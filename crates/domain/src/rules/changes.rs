//! Changes to an existing subscription: cancellations, pauses and becoming unpaid.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::descriptor::KindDescriptor;
use super::subscription_content::{
    build_subscription_content, describe_status, list_unpaid_invoices, require_current_subscription,
};
use super::subscriptions::is_requested_early;
use super::{DecisionContext, KindFamily, NotSendable, ProcessingContext, require, samples};
use crate::EmailAction::{ManageSubscription, PayUnpaidInvoices, UpdatePaymentMethod};
use crate::message::NotifiedChange;
use crate::object::SubscriptionStatus::{Active, Paused, Trialing, Unpaid};
use crate::object::{FromObject, Object, Subscription};
use crate::{Content, Event, Fact, Id, Kind, Message, Reason, Variant};

pub(super) const FAMILY: KindFamily = KindFamily { kinds: KINDS, on_event };

const KINDS: &[KindDescriptor] = &[
    KindDescriptor {
        trigger: "An end date is set or moved",
        stops_if: "The date no longer stands, or it has ended",
        stripe_events: &["customer.subscription.updated"],
        ..describe_end_date_kind(Kind::CancellationScheduled)
    },
    KindDescriptor {
        trigger: "The end date is cleared",
        stops_if: "There is an end date again, or it has ended",
        stripe_events: &["customer.subscription.updated"],
        build_sample: samples::build_renewal,
        recheck: check_cancellation_reversed,
        ..KindDescriptor::for_subscription(Kind::CancellationReversed)
    },
    KindDescriptor {
        trigger: "A timer before the end date",
        stops_if: "The date no longer stands, or it has ended",
        is_reminder: true,
        defaults: &[r#"lead = "3d""#],
        stripe_events: &["customer.subscription.updated"],
        on_timer: |context, timer| context.emit_for_timer(timer, Fact::AccessEnding { date: timer.date }),
        ..describe_end_date_kind(Kind::AccessEnding)
    },
    KindDescriptor {
        trigger: "A subscription becomes unpaid",
        stops_if: "It is not unpaid",
        is_dunning: true,
        stripe_events: &["customer.subscription.updated"],
        list_actions: |_, _| &[PayUnpaidInvoices, UpdatePaymentMethod],
        build_sample: samples::build_owing_subscription,
        recheck: check_unpaid,
        ..KindDescriptor::for_subscription(Kind::SubscriptionUnpaid)
    },
    KindDescriptor {
        trigger: "customer.subscription.paused",
        stops_if: "It is not paused",
        stripe_events: &["customer.subscription.paused"],
        variants: &[Variant::Paused, Variant::Payment],
        list_actions: |content, _| match content.variant {
            Variant::Payment => &[PayUnpaidInvoices, UpdatePaymentMethod],
            _ => &[PayUnpaidInvoices, ManageSubscription],
        },
        recheck: check_paused,
        ..KindDescriptor::for_subscription(Kind::SubscriptionPaused)
    },
    KindDescriptor {
        trigger: "customer.subscription.resumed",
        stops_if: "It is neither active nor trialing",
        stripe_events: &["customer.subscription.resumed"],
        build_sample: samples::build_renewal,
        recheck: check_resumed,
        ..KindDescriptor::for_subscription(Kind::SubscriptionResumed)
    },
];

fn on_event(context: &mut ProcessingContext<'_>, event: &Event, id: &Id, object: &Object) {
    if let Object::Subscription(subscription) = object {
        on_subscription(context, event, id, subscription);
    }
}

fn on_subscription(context: &mut ProcessingContext<'_>, event: &Event, id: &Id, after: &Subscription) {
    let mut emit = |fact| context.emit_transition(id, Some(&after.customer), fact);
    match (event.name.as_str(), event.before.as_ref().and_then(Subscription::of)) {
        ("customer.subscription.paused", _) => emit(Fact::SubscriptionPaused),
        ("customer.subscription.resumed", _) => emit(Fact::SubscriptionResumed),
        ("customer.subscription.updated", Some(before)) => {
            match (before.cancels_on, after.cancels_on) {
                (before, Some(date)) if before != Some(date) => emit(Fact::CancellationScheduled { before, date }),
                (Some(before), None) => emit(Fact::CancellationReversed { before }),
                _ => {}
            }
            if before.status != Unpaid && after.status == Unpaid {
                emit(Fact::SubscriptionUnpaid);
            }
        }
        _ => {}
    }
}

pub(super) fn require_active_subscription<'a>(context: &DecisionContext<'a>) -> Result<&'a Subscription, NotSendable> {
    let subscription = require_current_subscription(context)?;
    require(!subscription.has_ended(), Reason::SubscriptionEnded)?;
    Ok(subscription)
}

/// The values that the kinds which announce an end date share.
const fn describe_end_date_kind(kind: Kind) -> KindDescriptor {
    KindDescriptor {
        variants: &[Variant::Requested, Variant::FixedTerm, Variant::Owing],
        list_actions: |_, _| &[PayUnpaidInvoices, ManageSubscription],
        build_sample: build_end_date_sample,
        recheck: check_cancellation_date,
        ..KindDescriptor::for_subscription(kind)
    }
}

fn build_end_date_sample(variant: Variant) -> Content {
    if variant == Variant::Owing {
        samples::build_owing_subscription(variant)
    } else {
        samples::build_subscription(variant)
    }
}

fn check_cancellation_date(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let (&Fact::CancellationScheduled { date, .. } | &Fact::AccessEnding { date }) = context.fact() else {
        return Err(context.skip_unsupported_fact());
    };
    let subscription = require_active_subscription(context)?;
    require(subscription.cancels_on == Some(date), Reason::CancellationDateChanged)?;
    let is_recent = subscription.cancellation_asked_at.is_some_and(|asked_at| !is_requested_early(asked_at, date));
    require(context.message.kind != Kind::AccessEnding || !is_recent, Reason::CancellationTooRecent)?;
    let unpaid_invoices = list_unpaid_invoices(context, subscription)?;
    let is_fixed_term =
        subscription.get_schedule_id().is_some() || subscription.period_end.is_some_and(|end| date > end);
    let is_paid_up = unpaid_invoices.is_empty() && matches!(subscription.status, Active | Trialing);
    let variant = match (is_fixed_term, is_paid_up) {
        (true, true) => Variant::FixedTerm,
        (false, true) => Variant::Requested,
        (_, false) => Variant::Owing,
    };
    Ok(Content {
        variant,
        date: Some(date),
        unpaid_invoices,
        ..build_subscription_content(context, context.object_id(), subscription)
    })
}

fn check_cancellation_reversed(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let subscription = require_active_subscription(context)?;
    require(subscription.cancels_on.is_none(), Reason::CancellationScheduledAgain)?;
    Ok(build_subscription_content(context, context.object_id(), subscription))
}

fn check_unpaid(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let subscription = require_current_subscription(context)?;
    require(subscription.status == Unpaid, describe_status(subscription))?;
    let is_later =
        |other: &Message| other.kind == Kind::SubscriptionUnpaid && other.transition.at > context.message.transition.at;
    require(!context.list_other_messages().any(is_later), Reason::UnpaidAgain)?;
    let unpaid_invoices = list_unpaid_invoices(context, subscription)?;
    Ok(Content { unpaid_invoices, ..build_subscription_content(context, context.object_id(), subscription) })
}

fn check_paused(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let subscription = require_current_subscription(context)?;
    require(subscription.status == Paused, describe_status(subscription))?;
    let variant = if subscription.paused_for_payment { Variant::Payment } else { Variant::Paused };
    let unpaid_invoices = list_unpaid_invoices(context, subscription)?;
    Ok(Content { variant, unpaid_invoices, ..build_subscription_content(context, context.object_id(), subscription) })
}

fn check_resumed(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let subscription = require_current_subscription(context)?;
    require(matches!(subscription.status, Active | Trialing), describe_status(subscription))?;
    Ok(build_subscription_content(context, context.object_id(), subscription))
}

/// Drops a change notice whose new value equals the last value notified or, if there is none, the initial value.
pub(super) fn require_changed_value(context: &DecisionContext<'_>) -> Result<(), NotSendable> {
    // A resend is an intentional repeat, so it is exempt.
    let Some(change) = context.message.transition.fact.get_change().filter(|_| context.message.resend_of.is_none())
    else {
        return Ok(());
    };
    let get_same_subject_change =
        |message: &Message| message.transition.fact.get_change().filter(|c| c.subject == change.subject);
    let sent_notices = context.list_other_messages().filter(|other| other.counts_as_sent()).filter_map(|other| {
        // Another sender's notice has no `notified_at`, so it is dated at its transition, not at its arrival.
        Some(((other.notified_at.unwrap_or(other.transition.at), other.transition.at), get_same_subject_change(other)?))
    });
    let last_notified_value = match sent_notices.max_by_key(|(when, _)| *when) {
        Some((_, sent_notices)) => Some(sent_notices.after),
        None => find_initial_value(
            context
                .list_other_messages()
                .chain([context.message])
                .filter_map(|m| Some((m.transition.at, get_same_subject_change(m)?))),
        ),
    };
    require(
        last_notified_value.is_some_and(|last_notified_value| last_notified_value != change.after),
        Reason::ValueUnchanged,
    )
}

/// Returns the value before the earliest of `changes`. Changes that revert each other within one second cannot be
/// ordered and have no net effect, so they are skipped. `None` if all changes are skipped.
pub(super) fn find_initial_value(changes: impl Iterator<Item = (Timestamp, NotifiedChange)>) -> Option<String> {
    let mut seconds: BTreeMap<Timestamp, BTreeMap<String, i32>> = BTreeMap::new();
    for (at, change) in changes {
        let surplus = seconds.entry(at).or_default();
        *surplus.entry(change.before).or_default() += 1;
        *surplus.entry(change.after).or_default() -= 1;
    }
    seconds.into_values().flatten().find(|&(_, surplus)| surplus > 0).map(|(value, _)| value)
}

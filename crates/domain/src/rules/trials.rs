//! `trial_started` and `trial_ending`.

use jiff::SignedDuration;

use super::descriptor::KindDescriptor;
use super::subscription_content::{
    build_subscription_content, describe_status, find_collection_method, require_current_subscription,
};
use super::{DecisionContext, KindFamily, NotSendable, ProcessingContext, require, samples};
use crate::EmailAction::{ManageSubscription, UpdatePaymentMethod};
use crate::object::SubscriptionStatus::Trialing;
use crate::object::{Object, Subscription};
use crate::projection::record::Milestone;
use crate::{Collection, Content, EmailAction, Event, Fact, Id, Kind, Reason, Record, TimerType, Variant};

pub(super) const FAMILY: KindFamily = KindFamily { kinds: KINDS, on_event };

const KINDS: &[KindDescriptor] = &[
    KindDescriptor {
        trigger: "A subscription is created with a trial",
        stops_if: "It is not trialing",
        stripe_events: &["customer.subscription.created"],
        variants: VARIANTS.split_at(VARIANTS.len() - 1).0,
        list_actions: list_trial_actions,
        build_sample,
        recheck: check_trial_started,
        ..KindDescriptor::for_subscription(Kind::TrialStarted)
    },
    KindDescriptor {
        trigger: "A timer before the trial ends, or trial_will_end",
        stops_if: "The trial has ended or moved, or a cancellation is scheduled",
        replaces: Some("Send a reminder email 7 days before a free trial ends"),
        is_reminder: true,
        defaults: &[r#"lead = "7d""#],
        stripe_events: &["customer.subscription.trial_will_end"],
        variants: VARIANTS,
        list_actions: list_trial_actions,
        on_timer: |context, timer| context.emit_for_timer(timer, Fact::TrialEnding { date: timer.date }),
        build_sample,
        recheck: check_trial_ending,
        ..KindDescriptor::for_subscription(Kind::TrialEnding)
    },
];

/// The last one is only for `trial_ending`.
const VARIANTS: &[Variant] = {
    use Variant::*;
    &[Charge, Invoice, Cancel, Pause, Owe, Cancelled, Free, Unknown, Resume]
};

fn list_trial_actions(content: &Content, _has_signed_links: bool) -> &'static [EmailAction] {
    match content.variant {
        Variant::Cancel | Variant::Pause | Variant::Owe => &[UpdatePaymentMethod, ManageSubscription],
        _ => &[ManageSubscription],
    }
}

fn has_charge(variant: Variant) -> bool {
    !matches!(variant, Variant::Cancel | Variant::Pause | Variant::Cancelled)
}

fn build_sample(variant: Variant) -> Content {
    if has_charge(variant) { samples::build_renewal(variant) } else { samples::build_subscription(variant) }
}

fn on_event(context: &mut ProcessingContext<'_>, event: &Event, id: &Id, object: &Object) {
    let Object::Subscription(subscription) = object else { return };
    let customer = Some(&subscription.customer);
    match (event.name.trim_start_matches("customer.subscription."), subscription.status, subscription.trial_end) {
        ("created", Trialing, _) => context.emit_transition(id, customer, Fact::TrialStarted),
        ("trial_will_end", _, Some(date)) => context.emit_transition(id, customer, Fact::TrialEnding { date }),
        _ => {}
    }
    if let Some(object @ Object::Subscription(newest)) = context.get_record(id).and_then(Record::state)
        && let (Trialing, Some(date)) = (newest.status, newest.trial_end)
    {
        context.set_timers(TimerType::Reminder(Kind::TrialEnding), id, &object.clone(), date, 0);
    }
}

/// Whether the subscription was billed before. Merchants also use `trialing` for a free month, and to migrate.
fn was_billed(context: &DecisionContext<'_>, subscription: &Subscription) -> bool {
    // The subscription's own payments are not known if they precede its record's `billing`.
    let has_customer_paid = || {
        context
            .state_snapshot
            .get_record(&subscription.customer)
            .is_some_and(|record| record.get_milestone(Milestone::Paid).is_some())
    };
    subscription.terms.as_ref().is_some_and(|terms| terms.is_backdated || (terms.is_trial_added && has_customer_paid()))
        || context.state_snapshot.get_record(context.object_id()).is_some_and(|record| record.billing.has_paid)
}

fn check_trial_started(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let subscription = require_current_subscription(context)?;
    require(subscription.status == Trialing, describe_status(subscription))?;
    require(!was_billed(context, subscription), Reason::NotATrial)?;
    Ok(build_trial_content(context, subscription))
}

fn check_trial_ending(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    const MIN_GAP: SignedDuration = SignedDuration::from_hours(24);
    let &Fact::TrialEnding { date } = context.fact() else { return Err(context.skip_unsupported_fact()) };
    let subscription = require_current_subscription(context)?;
    let now = context.get_object_time();
    require(subscription.status == Trialing, describe_status(subscription))?;
    require(subscription.trial_end == Some(date), Reason::TrialEndMoved)?;
    require(date > now, Reason::TrialOver)?;
    require(subscription.cancels_on.is_none_or(|end| end > date), Reason::CancellationScheduled)?;
    let content = build_trial_content(context, subscription);
    if was_billed(context, subscription) && has_charge(content.variant) {
        require(content.variant != Variant::Free, Reason::NothingToCharge)?;
        return Ok(Content { variant: Variant::Resume, ..content });
    }
    let is_repeat = context.list_other_messages().filter(|other| other.kind == Kind::TrialStarted).any(|started| {
        started.state.is_open()
            || (started.counts_as_sent() && now < started.notified_at.unwrap_or(started.raised_at) + MIN_GAP)
    });
    require(!is_repeat, Reason::TrialDateRecentlySent)?;
    Ok(content)
}

/// Builds the content that says what happens when the trial ends.
fn build_trial_content(context: &DecisionContext<'_>, subscription: &Subscription) -> Content {
    let mut content = build_subscription_content(context, context.object_id(), subscription);
    let is_charged = content.next_charge.as_ref().is_none_or(|charge| {
        let is_metered = charge.due_items.iter().all(|item| item.is_metered());
        charge.collection.is_collected() && (is_metered || Some(charge.date) == subscription.trial_end)
    });
    let variant = match (
        find_collection_method(context, subscription),
        subscription.after_trial_without_payment_method.as_deref(),
    ) {
        _ if subscription.cancels_on.is_some_and(|date| Some(date) <= subscription.trial_end) => Variant::Cancelled,
        (Collection::NoPaymentMethod, Some("cancel")) => Variant::Cancel,
        (Collection::NoPaymentMethod, Some("pause")) => Variant::Pause,
        _ if !is_charged => Variant::Free,
        (Collection::Invoice, _) => Variant::Invoice,
        (Collection::Automatic(_), _) => Variant::Charge,
        (Collection::NoPaymentMethod, _) => Variant::Owe,
        _ => Variant::Unknown,
    };
    content.next_charge.take_if(|_| !has_charge(variant));
    Content { variant, date: subscription.trial_end, ..content }
}

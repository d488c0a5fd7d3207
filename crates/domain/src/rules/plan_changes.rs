//! `plan_changed` and `plan_change_scheduled`. One action gets one email: quantity changes are collected, and the
//! receipt of a change's invoice includes the change.

use jiff::SignedDuration;

use super::changes::{find_initial_value, require_active_subscription, require_changed_value};
use super::descriptor::KindDescriptor;
use super::subscription_content::{build_plan_lines, build_subscription_content, resolve_phase_plan};
use super::{DecisionContext, KindFamily, NotSendable, ProcessingContext, require, samples};
use crate::object::{FromObject, Invoice, Object, Phase, Plan, Subscription, SubscriptionSchedule};
use crate::projection::MAX_EVENT_SKEW;
use crate::time::add_duration_or_keep;
use crate::{Content, Event, Fact, Id, Kind, Message, MessageState, Reason, Remark, StripeQuery, Variant};

pub(super) const FAMILY: KindFamily = KindFamily { kinds: KINDS, on_event };

const KINDS: &[KindDescriptor] = &[
    KindDescriptor {
        trigger: "A subscription's prices or quantities change",
        stops_if: "The plan has changed again, its terms are the same, a receipt includes it, or it has ended",
        stripe_events: &["customer.subscription.updated"],
        build_sample,
        recheck: check_plan_changed,
        ..KindDescriptor::for_subscription(Kind::PlanChanged)
    },
    KindDescriptor {
        trigger: "The next phase of a subscription's schedule has other prices or quantities",
        stops_if: "The schedule has changed again, or the subscription ends first",

        stripe_events: &["subscription_schedule.created", "subscription_schedule.updated"],
        build_sample,
        recheck: check_plan_change_scheduled,
        ..KindDescriptor::for_subscription(Kind::PlanChangeScheduled)
    },
];

/// How long quantity changes are collected, from the first one.
const QUANTITY_WINDOW: SignedDuration = SignedDuration::from_hours(4);

fn build_sample(variant: Variant) -> Content {
    Content { previous_plan: samples::build_plan("Basic", 1900, 3), ..samples::build_renewal(variant) }
}

fn on_event(context: &mut ProcessingContext<'_>, event: &Event, id: &Id, object: &Object) {
    match (event.name.as_str(), &event.before, object) {
        ("customer.subscription.updated", Some(Object::Subscription(before)), Object::Subscription(after))
            if before.plan.build_signature() != after.plan.build_signature() =>
        {
            let fact = Fact::PlanChanged { before: before.plan.clone(), after: after.plan.clone() };
            context.emit_transition(id, Some(&after.customer), fact);
        }
        (
            "subscription_schedule.created" | "subscription_schedule.updated",
            before,
            Object::SubscriptionSchedule(schedule),
        ) => {
            let known_phase =
                before.as_ref().and_then(SubscriptionSchedule::of).and_then(SubscriptionSchedule::find_plan_change);
            let is_new = |phase: &&Phase| {
                known_phase.is_none_or(|known| (known.start, &known.plan) != (phase.start, &phase.plan))
            };
            if let Some((subscription, phase)) =
                schedule.subscription.as_ref().zip(schedule.find_plan_change().filter(is_new))
            {
                let fact = Fact::PlanChangeScheduled { date: phase.start, plan: phase.plan.clone() };
                context.emit_transition(subscription, schedule.customer.as_ref(), fact);
            }
        }
        _ => {}
    }
}

fn check_plan_change_scheduled(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let &Fact::PlanChangeScheduled { date, ref plan } = context.fact() else {
        return Err(context.skip_unsupported_fact());
    };
    let subscription = require_active_subscription(context)?;
    require(subscription.cancels_on.is_none_or(|end| end > date), Reason::CancellationScheduled)?;
    let schedule = subscription.get_schedule_id().and_then(|id| {
        context.fetch_optional(StripeQuery::SubscriptionSchedule(id.clone()));
        context.get_cached::<SubscriptionSchedule>(id)
    });
    let phase = schedule
        .and_then(SubscriptionSchedule::find_plan_change)
        .filter(|phase| (phase.start, &phase.plan) == (date, plan) && date > context.get_object_time());
    let new_plan =
        resolve_phase_plan(context, subscription, phase.ok_or_else(|| NotSendable::stale(Reason::ScheduleChanged))?);
    require(!new_plan.has_same_terms(&subscription.plan), Reason::PlanTermsUnchanged)?;
    Ok(Content {
        date: Some(date),
        plan: build_plan_lines(context, &new_plan),
        previous_plan: build_plan_lines(context, &subscription.plan),
        ..build_subscription_content(context, context.object_id(), subscription)
    })
}

fn get_plans(message: &Message) -> Option<(&Plan, &Plan)> {
    if let Fact::PlanChanged { before, after } = &message.transition.fact { Some((before, after)) } else { None }
}

/// Returns the other plan changes of the message's subscription that are not later than its own.
fn list_earlier_changes<'a>(context: &DecisionContext<'a>) -> impl Iterator<Item = &'a Message> + use<'a> {
    let at = context.message.transition.at;
    context.list_other_messages().filter(move |other| other.kind == Kind::PlanChanged && other.transition.at <= at)
}

fn find_last_notified_change<'a>(context: &DecisionContext<'a>) -> Option<&'a Message> {
    list_earlier_changes(context).filter(|other| other.counts_as_sent()).max_by_key(|other| other.transition.at)
}

/// Returns the plan that the customer last knew, and the plan after the message's change.
fn find_plans<'a>(context: &DecisionContext<'a>) -> Result<(&'a Plan, &'a Plan), NotSendable> {
    let (before, after) = get_plans(context.message).ok_or_else(|| context.skip_unsupported_fact())?;
    let find_initial_plan = || {
        let changes = || list_earlier_changes(context).chain([context.message]);
        let signature =
            find_initial_value(changes().filter_map(|m| Some((m.transition.at, m.transition.fact.get_change()?))))?;
        changes().filter_map(get_plans).map(|(before, _)| before).find(|plan| plan.build_signature() == signature)
    };
    let last_notified = find_last_notified_change(context).and_then(get_plans).map(|(_, after)| after);
    Ok((last_notified.or_else(find_initial_plan).unwrap_or(before), after))
}

/// Checks that the message's change still stands and is news to the customer. Returns the plan that they last knew.
fn require_current_change<'a>(context: &DecisionContext<'a>) -> Result<(&'a Subscription, &'a Plan), NotSendable> {
    let (known_plan, new_plan) = find_plans(context)?;
    let subscription = require_active_subscription(context)?;
    require(subscription.plan.build_signature() == new_plan.build_signature(), Reason::PlanChangedAgain)?;
    require_changed_value(context)?;
    require(!known_plan.has_same_terms(new_plan), Reason::PlanTermsUnchanged)?;
    Ok((subscription, known_plan))
}

fn check_plan_changed(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let (subscription, known_plan) = require_current_change(context)?;
    defer_for_related_events(context, known_plan.has_same_prices(&subscription.plan))?;
    Ok(Content {
        plan: build_plan_lines(context, &subscription.plan),
        previous_plan: build_plan_lines(context, known_plan),
        ..build_subscription_content(context, context.object_id(), subscription)
    })
}

/// Waits for the receipt of the change's invoice if that is paid, and otherwise for more changes of quantity.
fn defer_for_related_events(context: &DecisionContext<'_>, is_quantity_change: bool) -> Result<(), NotSendable> {
    let at = context.message.transition.at;
    let update_invoice = context
        .state_snapshot
        .get_record(context.object_id())
        .and_then(|record| record.billing.update_invoice.as_ref());
    if let Some((_, invoice)) = update_invoice.filter(|(paid_at, _)| at.duration_since(*paid_at) <= MAX_EVENT_SKEW) {
        let is_waiting = |other: &&Message| other.kind == Kind::Receipt && other.state == MessageState::Pending;
        let Some(receipt) = context.state_snapshot.get_history(invoice).iter().find(is_waiting) else { return Ok(()) };
        let deadline =
            receipt.raised_at + context.policy.get_kind_policy(Kind::Receipt).hold + SignedDuration::from_secs(5);
        return context.defer_until(deadline, Reason::ReceiptPending, []);
    }
    if !is_quantity_change {
        return Ok(());
    }
    let notified_at = find_last_notified_change(context).map(|notified| notified.transition.at);
    let times = list_earlier_changes(context).map(|other| other.transition.at);
    let first_at = times.filter(|&time| Some(time) > notified_at && at.duration_since(time) < QUANTITY_WINDOW).min();
    let deadline = add_duration_or_keep(first_at.unwrap_or(at), QUANTITY_WINDOW);
    context.defer_until(deadline, Reason::QuantityChangesPending, [context.object_id()])
}

/// Returns the messages about the subscription whose change the message's invoice bills.
fn list_subscription_messages<'a>(context: &DecisionContext<'a>) -> &'a [Message] {
    let invoice = context.get_cached::<Invoice>(context.object_id()).filter(|invoice| invoice.is_for_update);
    invoice
        .and_then(|invoice| invoice.subscription.as_ref())
        .map_or_default(|id| context.state_snapshot.get_history(id))
}

fn find_covered_change<'a>(context: &DecisionContext<'a>) -> Option<&'a Message> {
    let receipt = Some(context.message.get_parent_or_own_id());
    list_subscription_messages(context).iter().find(|other| other.find_covering_message() == receipt)
}

/// Returns the unsent `plan_changed` message that the receipt in `context` can include.
pub(crate) fn find_coverable_plan_change<'a>(context: &DecisionContext<'a>) -> Option<&'a Message> {
    let is_unsent = |other: &&Message| {
        other.kind == Kind::PlanChanged && other.state == MessageState::Pending && other.attempt == 0
    };
    let is_valid = |other: &&Message| context.evaluate_for(other, |other| require_current_change(other).is_ok());
    find_covered_change(context)
        .is_none()
        .then(|| list_subscription_messages(context).iter().filter(is_unsent).find(is_valid))?
}

/// Adds the plan change that the receipt in `context` includes, if there is one, to its `content`.
pub(super) fn add_covered_change(context: &DecisionContext<'_>, content: &mut Content) {
    let build_lines = |change: &DecisionContext<'_>| {
        find_plans(change)
            .ok()
            .map(|(before, after)| (build_plan_lines(change, before), build_plan_lines(change, after)))
    };
    if let Some(lines) = find_covered_change(context).and_then(|change| context.evaluate_for(change, build_lines)) {
        (content.previous_plan, content.plan) = lines;
        content.remarks.push(Remark::PlanChanged);
    }
}

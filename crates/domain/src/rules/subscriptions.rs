//! The subscription lifecycle: start, renewals and end.

use jiff::{SignedDuration, Timestamp};

use super::descriptor::{KindDescriptor, OFF_BY_DEFAULT};
use super::subscription_content::{
    build_charge_content, build_subscription_content, describe_status, find_charge_on, list_unpaid_invoices,
    require_current_subscription,
};
use super::{DecisionContext, KindFamily, NotSendable, ProcessingContext, cards, require, samples};
use crate::EmailAction::{ManageSubscription, PayUnpaidInvoices, UpdatePaymentMethod};
use crate::object::SubscriptionStatus::{Active, Incomplete, IncompleteExpired, Trialing};
use crate::object::{FromObject, Invoice, Object, Subscription};
use crate::projection::record::Milestone;
use crate::time::add_duration_or_keep;
use crate::{
    Collection, Content, Event, Fact, Id, Kind, Reason, Record, StripeQuery, TimerType, UpcomingInvoice, Variant,
};

pub(super) const FAMILY: KindFamily = KindFamily { kinds: KINDS, on_event };

const KINDS: &[KindDescriptor] = &[
    KindDescriptor {
        trigger: "It is active and its first invoice is paid",
        stops_if: "It is not active",
        defaults: &[OFF_BY_DEFAULT],
        stripe_events: &["customer.subscription.created", "customer.subscription.updated", "invoice.paid"],
        build_sample: samples::build_renewal,
        recheck: check_started,
        ..KindDescriptor::for_subscription(Kind::SubscriptionStarted)
    },
    KindDescriptor {
        trigger: "invoice.upcoming for a long period",
        stops_if: "It is not active, is being cancelled, or has changed its plan",
        replaces: Some("Send emails about upcoming renewals"),
        is_reminder: true,
        defaults: &[r#"min_period = "180d""#],
        stripe_events: &["invoice.upcoming"],
        variants: &[Variant::Charge, Variant::Invoice, Variant::Owe, Variant::Unknown],
        list_actions: |content, _| match content.variant {
            Variant::Owe => &[UpdatePaymentMethod, ManageSubscription],
            _ => &[ManageSubscription],
        },
        build_sample: |variant| Content {
            amount: Some(samples::build_amount(4900)),
            ..samples::build_renewal(variant)
        },
        recheck: check_renewal,
        ..KindDescriptor::for_subscription(Kind::RenewalReminder)
    },
    KindDescriptor {
        trigger: "customer.subscription.deleted",
        stops_if: "It was only ever incomplete",
        stripe_events: &["customer.subscription.deleted"],
        variants: &[Variant::Ended, Variant::Unpaid, Variant::Covered, Variant::UnpaidCovered],
        list_actions: |_, _| &[PayUnpaidInvoices, ManageSubscription],
        recheck: check_ended,
        ..KindDescriptor::for_subscription(Kind::SubscriptionEnded)
    },
];

fn on_event(context: &mut ProcessingContext<'_>, event: &Event, id: &Id, object: &Object) {
    match object {
        Object::Invoice(invoice) => on_invoice(context, &event.name, invoice),
        Object::Subscription(subscription) => on_subscription(context, event, id, subscription),
        _ => {}
    }
}

const DAY: SignedDuration = SignedDuration::from_hours(24);

fn on_subscription(context: &mut ProcessingContext<'_>, event: &Event, id: &Id, subscription: &Subscription) {
    let customer = Some(&subscription.customer);
    let step = event.name.trim_start_matches("customer.subscription.");
    if step == "deleted" {
        let ended_at = if subscription.test_clock.is_some() { Timestamp::MAX } else { event.created };
        let on_schedule = subscription.cancels_on.is_some_and(|date| date <= add_duration_or_keep(ended_at, DAY));
        let expected = on_schedule || subscription.ended_for_non_payment || subscription.status == IncompleteExpired;
        context.emit_transition(id, customer, Fact::SubscriptionEnded { expected });
    }
    let was = event.before.as_ref().and_then(Subscription::of).map(|before| before.status);
    if subscription.status == Active && (step == "created" || matches!(was, Some(Incomplete | Trialing))) {
        emit_start(context, id);
    }

    let Some(record) = context.get_record(id) else { return };
    let (Some(object), changed_at) = (record.state().cloned(), record.as_of()) else { return };
    let Some(newest) = Subscription::of(&object).filter(|newest| !newest.has_ended()) else { return };

    cards::set_expiry_timer(context, id, &object);
    if let Some((date, asked_at)) = newest.cancels_on.zip(newest.cancellation_asked_at.or(changed_at))
        && is_requested_early(asked_at, date)
    {
        context.set_timers(TimerType::Reminder(Kind::AccessEnding), id, &object, date, 0);
    }
}

/// Whether a cancellation was requested so long before `ends_at` that the customer may have forgotten it.
pub(super) fn is_requested_early(asked_at: Timestamp, ends_at: Timestamp) -> bool {
    ends_at.duration_since(asked_at) >= DAY * 7
}

fn on_invoice(context: &mut ProcessingContext<'_>, name: &str, invoice: &Invoice) {
    if let ("invoice.paid", true, Some(id)) = (name, invoice.first, &invoice.subscription) {
        context.set_milestone(id, Milestone::FirstInvoicePaid);
        emit_start(context, id);
    }
}

/// Emits `SubscriptionStarted` once the first invoice is paid and the status is active, in either order.
fn emit_start(context: &mut ProcessingContext<'_>, id: &Id) {
    let paid = context.get_record(id).filter(|record| record.get_milestone(Milestone::FirstInvoicePaid).is_some());
    if let Some(Object::Subscription(subscription)) = paid.and_then(Record::state)
        && subscription.status == Active
    {
        let customer = subscription.customer.clone();
        context.emit_transition(id, Some(&customer), Fact::SubscriptionStarted);
    }
}

pub(super) fn on_upcoming_invoice(context: &mut ProcessingContext<'_>, event: &Event, invoice: &Invoice) {
    let (Some(id), Some(details)) = (&invoice.subscription, &event.document) else {
        return context.record_skip_reason("the upcoming invoice renews no subscription");
    };
    let announced = UpcomingInvoice::new(invoice, details).map(|upcoming| (event.created, upcoming));
    context.update_record(id, |record| {
        record.billing.upcoming_invoice = record.billing.upcoming_invoice.take().max(announced)
    });
    // An event holds ten lines, and prorations come first. A metered line bills the period that is ending.
    let subscription = context.get_record(id).and_then(Record::get::<Subscription>);
    let own_period = subscription.and_then(|subscription| {
        let date = subscription.get_renewal_date()?;
        Some((date, subscription.plan.items().iter().filter_map(|item| item.compute_period_end(date)).min()?))
    });
    let is_metered = subscription.is_some_and(|known| known.plan.items().iter().all(|item| item.is_metered()));
    match details.find_renewal_period().filter(|_| !is_metered).or(own_period) {
        Some((date, end)) if end.duration_since(date) > context.policy.min_renewal_period => {
            let amount = details.currency.with_amount(details.amount_due);
            context.emit_transition(id, invoice.customer.as_ref(), Fact::RenewalApproaching { date, amount });
        }
        _ => context.record_skip_reason("the period is no longer than min_period"),
    }
}

fn check_started(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let subscription = require_current_subscription(context)?;
    require(subscription.status == Active, describe_status(subscription))?;
    Ok(build_subscription_content(context, context.object_id(), subscription))
}

fn check_renewal(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let &Fact::RenewalApproaching { date, ref amount } = context.fact() else {
        return Err(context.skip_unsupported_fact());
    };
    let subscription = context.recheck::<Subscription>(context.object_id(), StripeQuery::Subscription)?;
    if let Some(subscription) = subscription {
        require(subscription.status == Active, describe_status(subscription))?;
        require(subscription.cancels_on.is_none_or(|end| end > date), Reason::CancellationScheduled)?;
    }
    require(date > context.get_object_time(), Reason::RenewalDatePassed)?;
    let Some(subscription) = subscription else {
        require(amount.amount > 0, Reason::NothingToCharge)?;
        return Ok(Content {
            variant: Variant::Unknown,
            date: Some(date),
            amount: Some(amount.clone()),
            ..Content::default()
        });
    };
    let changed_at =
        context.state_snapshot.get_record(context.object_id()).and_then(|record| record.billing.plan_changed_at);
    let has_moved = changed_at > Some(context.message.transition.at) && subscription.get_renewal_date() != Some(date);
    require(!has_moved, Reason::RenewalAmountOutdated)?;
    let charge = find_charge_on(context, context.object_id(), subscription, date).filter(|charge| charge.date == date);
    let charge = charge.ok_or_else(|| NotSendable::stale(Reason::NothingToCharge))?;
    let variant = match charge.collection {
        Collection::Automatic(_) => Variant::Charge,
        Collection::Invoice => Variant::Invoice,
        Collection::NoPaymentMethod => Variant::Owe,
        Collection::UnknownPaymentMethod => Variant::Unknown,
        Collection::Paused { .. } | Collection::Free => return Err(NotSendable::stale(Reason::NothingToCharge)),
    };
    Ok(Content { variant, amount: charge.amount.get_money().cloned(), ..build_charge_content(context, charge) })
}

fn check_ended(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let subscription: &Subscription = context.get_cached_object()?;
    require(
        !context.state_snapshot.get_record(context.object_id()).is_some_and(Record::has_never_started),
        Reason::SubscriptionNeverStarted,
    )?;
    context.fetch_optional(StripeQuery::SubscriptionsOfCustomer(subscription.customer.clone()));
    let has_other =
        context.find_referencing::<Subscription>(&subscription.customer).iter().any(|(_, other, _)| other.is_running());
    let variant = match (subscription.ended_for_non_payment, has_other) {
        (true, true) => Variant::UnpaidCovered,
        (true, false) => Variant::Unpaid,
        (false, true) => Variant::Covered,
        (false, false) => Variant::Ended,
    };
    let unpaid_invoices = list_unpaid_invoices(context, subscription)?;
    Ok(Content { variant, unpaid_invoices, ..build_subscription_content(context, context.object_id(), subscription) })
}

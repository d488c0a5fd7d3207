//! Payment method rules: `card_expiring` and `payment_method_updated`.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::descriptor::{KindDescriptor, OFF_BY_DEFAULT};
use super::subscription_content::{build_subscription_content, describe_status};
use super::{DecisionContext, KindFamily, NotSendable, ProcessingContext, require, samples};
use crate::EmailAction::{UpdatePaymentMethod, ViewBilling};
use crate::object::{Customer, Object, PaymentMethod, Subscription};
use crate::{Collection, Content, Event, Fact, Id, Kind, Reason, StripeQuery, Timer, TimerType};

pub(super) const FAMILY: KindFamily = KindFamily { kinds: KINDS, on_event };

const KINDS: &[KindDescriptor] = &[
    KindDescriptor {
        trigger: "A timer before a renewal that the card would miss",
        stops_if: "The card was updated or replaced, or no renewal is charged to it",
        replaces: Some("Send emails about expiring cards"),
        is_reminder: true,
        defaults: &[OFF_BY_DEFAULT, r#"lead = "14d""#],
        stripe_events: CARD_EVENTS,
        list_actions: |_, _| &[UpdatePaymentMethod],
        build_sample: |variant| Content { card: samples::build_card(), ..samples::build_renewal(variant) },
        on_timer: emit_if_card_expires,
        recheck: check_card_expiring,
        ..KindDescriptor::new(Kind::CardExpiring)
    },
    KindDescriptor {
        trigger: "The default payment method changes",
        stops_if: "It has changed again",
        defaults: &[OFF_BY_DEFAULT],
        stripe_events: CARD_EVENTS,
        list_actions: |_, _| &[ViewBilling],
        build_sample: |_| Content { card: samples::build_card(), ..Content::default() },
        recheck: check_method_changed,
        ..KindDescriptor::new(Kind::PaymentMethodUpdated)
    },
];

const CARD_EVENTS: &[&str] = &[
    "customer.source.created",
    "customer.source.updated",
    "payment_method.attached",
    "payment_method.automatically_updated",
    "payment_method.updated",
];

fn on_event(context: &mut ProcessingContext<'_>, event: &Event, id: &Id, object: &Object) {
    if let Object::Customer(_) | Object::Subscription(_) = object {
        on_holder(context, event, id, object);
    }
}

fn get_default_method(holder: &Object) -> Option<&Id> {
    match holder {
        Object::Customer(customer) => customer.payment_method.as_ref(),
        Object::Subscription(subscription) => subscription.payment_method.as_ref(),
        _ => None,
    }
}

/// The customer is the transition's object, because the portal updates the customer and the subscription together.
fn on_holder(context: &mut ProcessingContext<'_>, event: &Event, id: &Id, holder: &Object) {
    if let (Object::Customer(_), Some(before)) = (holder, &event.before)
        && get_default_method(before) != get_default_method(holder)
    {
        for (id, subscription) in context.find_referencing(id) {
            set_expiry_timer(context, &id, &subscription);
        }
    }
    if let (Some(before), Some(after)) =
        (event.before.as_ref().and_then(get_default_method), get_default_method(holder))
        && before != after
    {
        let customer = holder.customer().unwrap_or(id);
        let fact = Fact::PaymentMethodChanged { holder: id.clone(), before: before.clone(), after: after.clone() };
        context.emit_transition(customer, Some(customer), fact);
    }
}

/// Sets the timer that checks a subscription's card before its next renewal.
pub(super) fn set_expiry_timer(context: &mut ProcessingContext<'_>, id: &Id, object: &Object) {
    if let Object::Subscription(subscription) = object
        && let Some(date) = subscription.get_renewal_date()
        && subscription.cancels_on.is_none_or(|end| end > date)
        && !subscription.invoiced
        && !subscription.has_ended()
    {
        context.set_timers(TimerType::Reminder(Kind::CardExpiring), id, object, date, 0);
    }
}

fn does_expire_before(expires: (i16, i8), renewal: Timestamp) -> bool {
    let date = renewal.to_zoned_datetime(TimeZone::UTC);
    expires < (date.year(), date.month())
}

fn emit_if_card_expires(context: &mut ProcessingContext<'_>, timer: &Timer) {
    let expiring = || {
        let subscription: &Subscription = context.get_record(&timer.object)?.get()?;
        let id = subscription
            .get_payment_method(context.get_record(&subscription.customer).and_then(|record| record.get()))?;
        let expires = context.get_record(id)?.get::<PaymentMethod>()?.card.as_ref()?.expires?;
        does_expire_before(expires, timer.date).then(|| (id.clone(), expires))
    };
    match expiring() {
        Some((card, expires)) => {
            context.emit_transition(
                &card,
                timer.customer.as_ref(),
                Fact::CardExpiring { expires, subscription: timer.object.clone() },
            );
        }
        None => context.record_skip_reason("no card is known to expire before the renewal"),
    }
}

fn check_card_expiring(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let &Fact::CardExpiring { expires, subscription: ref id } = context.fact() else {
        return Err(context.skip_unsupported_fact());
    };
    let subscription = context.recheck::<Subscription>(id, StripeQuery::Subscription)?;
    let subscription = subscription.ok_or_else(|| NotSendable::stale(Reason::SubscriptionUnknown))?;
    require(subscription.is_running(), describe_status(subscription))?;
    require(
        subscription.cancels_on.is_none_or(|end| Some(end) > subscription.get_renewal_date()),
        Reason::CancellationScheduled,
    )?;
    let customer = context.recheck::<Customer>(&subscription.customer, StripeQuery::Customer)?;
    require(subscription.get_payment_method(customer) == Some(context.object_id()), Reason::RenewalUsesOtherMethod)?;
    let card = context.refresh_object::<PaymentMethod>(StripeQuery::PaymentMethod)?.card.clone();
    require(card.as_ref().and_then(|card| card.expires) == Some(expires), Reason::CardExpiryUpdated)?;
    let content = build_subscription_content(context, id, subscription);
    let charge = content.next_charge.as_ref().filter(|charge| does_expire_before(expires, charge.date));
    let charge = charge.ok_or_else(|| NotSendable::stale(Reason::NoRenewalAfterExpiry))?;
    require(charge.collection.is_collected(), Reason::NothingToCharge)?;
    require(charge.collection != Collection::Invoice, Reason::RenewalUsesOtherMethod)?;
    Ok(Content { card, ..content })
}

fn check_method_changed(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let Fact::PaymentMethodChanged { holder, after: method, .. } = context.fact() else {
        return Err(context.skip_unsupported_fact());
    };
    let default = if holder == context.object_id() {
        context.refresh_object::<Customer>(StripeQuery::Customer)?.payment_method.as_ref()
    } else {
        context
            .recheck::<Subscription>(holder, StripeQuery::Subscription)?
            .and_then(|held| held.payment_method.as_ref())
    };
    require(default == Some(method), Reason::PaymentMethodChangedAgain)?;
    let card = context
        .get_or_fetch::<PaymentMethod>(method, StripeQuery::PaymentMethod)
        .and_then(|method| method.card.clone());
    Ok(Content { card, ..Content::default() })
}

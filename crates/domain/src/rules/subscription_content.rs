//! What an email says about a subscription: its plan, its next charge and its unpaid invoices.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{DecisionContext, NotSendable};
use crate::object::{
    Customer, Invoice, InvoiceStatus, PaymentMethod, Phase, Plan, Price, Product, Subscription, SubscriptionSchedule,
    SubscriptionStatus,
};
use crate::{
    Collection, Content, Id, NextCharge, NextChargeInput, PlanLine, Reason, StripeQuery, StripeResponse, UnpaidInvoice,
    UpcomingInvoice,
};

pub(super) fn require_current_subscription<'a>(context: &DecisionContext<'a>) -> Result<&'a Subscription, NotSendable> {
    context.refresh_object(StripeQuery::Subscription)
}

pub(super) fn describe_status(subscription: &Subscription) -> Reason {
    Reason::SubscriptionStatus { status: subscription.status }
}

/// Calls `compute` with what is known about the subscription `id`, without querying Stripe about it.
fn with_charge_input<T>(
    context: &DecisionContext<'_>,
    id: &Id,
    subscription: &Subscription,
    preview: Option<&UpcomingInvoice>,
    compute: impl FnOnce(NextChargeInput<'_>) -> T,
) -> T {
    let (find_object, find_record) =
        (&|id: &Id| context.find_object(id), &|id: &Id| context.state_snapshot.get_record(id));
    compute(NextChargeInput { id, subscription, preview, find_object, find_record, now: context.get_time_of(id) })
}

/// Returns the next charge as the events show it. A receipt uses this, since it must not wait for Stripe's API.
pub(super) fn find_known_charge(
    context: &DecisionContext<'_>,
    id: &Id,
    subscription: &Subscription,
) -> Option<NextCharge> {
    with_charge_input(context, id, subscription, None, |input| input.compute_next_charge())
}

/// Returns the charge for the renewal on `date`, using Stripe's API if there is a key. No failed query defers it.
pub(super) fn find_charge_on(
    context: &DecisionContext<'_>,
    id: &Id,
    subscription: &Subscription,
    date: Timestamp,
) -> Option<NextCharge> {
    let compute =
        |preview| with_charge_input(context, id, subscription, preview, |input| input.compute_charge_on(date));
    compute(None)?;
    context.get_or_fetch::<Customer>(&subscription.customer, StripeQuery::Customer);
    if let Some(schedule) = subscription
        .get_schedule_id()
        .and_then(|id| context.get_or_fetch::<SubscriptionSchedule>(id, StripeQuery::SubscriptionSchedule))
    {
        schedule
            .phases
            .iter()
            .filter(|phase| (phase.start..phase.end).contains(&date))
            .for_each(|phase| fetch_prices(context, subscription, phase));
    }
    match context.fetch_optional(StripeQuery::InvoicePreview(id.clone())) {
        Some(StripeResponse::Preview(preview)) => compute(Some(preview)),
        _ => compute(None),
    }
}

fn fetch_prices(context: &DecisionContext<'_>, subscription: &Subscription, phase: &Phase) {
    for item in phase.plan.items() {
        let is_current = subscription.plan.items().iter().any(|current| current.price == item.price);
        if !is_current && context.get_cached::<Price>(&Price::build_key(&item.price)).is_none() {
            context.fetch_optional(StripeQuery::Price(item.price.clone()));
        }
    }
}

/// Returns the plan of `phase`, which belongs to the schedule of the message's subscription.
pub(super) fn resolve_phase_plan(context: &DecisionContext<'_>, subscription: &Subscription, phase: &Phase) -> Plan {
    fetch_prices(context, subscription, phase);
    with_charge_input(context, context.object_id(), subscription, None, |input| input.resolve_plan(phase))
}

pub(super) fn find_collection_method(context: &DecisionContext<'_>, subscription: &Subscription) -> Collection {
    context.get_or_fetch::<Customer>(&subscription.customer, StripeQuery::Customer);
    with_charge_input(context, context.object_id(), subscription, None, |input| input.find_collection_method(None))
}

pub(super) fn build_plan_lines(context: &DecisionContext<'_>, plan: &Plan) -> Vec<PlanLine> {
    let find_name = |id: &Id| context.get_or_fetch::<Product>(id, StripeQuery::Product)?.name.clone();
    plan.items()
        .iter()
        .map(|item| PlanLine { name: item.product.as_ref().and_then(find_name), item: item.clone() })
        .collect()
}

/// Builds the content for `charge`. Its `date` is unset if nothing is collected.
pub(super) fn build_charge_content(context: &DecisionContext<'_>, charge: NextCharge) -> Content {
    let card = match &charge.collection {
        Collection::Automatic(method) => {
            context.get_cached::<PaymentMethod>(method).and_then(|method| method.card.clone())
        }
        _ => None,
    };
    Content {
        plan: build_plan_lines(context, &charge.plan),
        date: charge.collection.is_collected().then_some(charge.date),
        card,
        next_charge: Some(charge),
        ..Content::default()
    }
}

/// Builds the content for the next charge of the subscription `id`, or for its plan if it has none.
pub(super) fn build_subscription_content(
    context: &DecisionContext<'_>,
    id: &Id,
    subscription: &Subscription,
) -> Content {
    match subscription.get_renewal_date().and_then(|date| find_charge_on(context, id, subscription, date)) {
        Some(charge) => build_charge_content(context, charge),
        None => Content { plan: build_plan_lines(context, &subscription.plan), ..Content::default() },
    }
}

/// Returns the unpaid invoices of the message's subscription, oldest first.
pub(super) fn list_unpaid_invoices(
    context: &DecisionContext<'_>,
    subscription: &Subscription,
) -> Result<Vec<UnpaidInvoice>, NotSendable> {
    let recorded = context
        .state_snapshot
        .get_record(context.object_id())
        .into_iter()
        .flat_map(|record| &record.billing.unpaid_invoices);
    let has_failed = matches!(subscription.status, SubscriptionStatus::PastDue | SubscriptionStatus::Unpaid)
        || subscription.paused_for_payment
        || subscription.ended_for_non_payment;
    let ids = BTreeSet::from_iter(recorded.chain(subscription.latest_invoice.as_ref().filter(|_| has_failed)));
    let mut invoices = Vec::new();
    for id in ids {
        invoices.extend(context.recheck::<Invoice>(id, StripeQuery::Invoice)?);
    }
    invoices.retain(|invoice| invoice.status == InvoiceStatus::Open && invoice.amount_remaining > 0);
    invoices.sort_by_key(|invoice| invoice.finalized_at);
    let convert = |invoice: &Invoice| UnpaidInvoice {
        number: invoice.number.clone(),
        amount: invoice.currency.with_amount(invoice.amount_remaining),
        page_url: invoice.hosted_url.clone(),
    };
    Ok(invoices.into_iter().map(convert).collect())
}

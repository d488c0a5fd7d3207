//! Updates a subscription's `BillingHistory` from the events about it, its invoices, its discounts and its schedule.

use super::{KindFamily, ProcessingContext};
use crate::object::{FromObject, Invoice, InvoiceStatus, Object, Subscription, SubscriptionStatus};
use crate::projection::record::Milestone;
use crate::{Event, Id};

pub(super) const FAMILY: KindFamily = KindFamily { kinds: &[], on_event };

fn on_event(context: &mut ProcessingContext<'_>, event: &Event, id: &Id, object: &Object) {
    let changed_id = match (object, &event.before) {
        (Object::Invoice(invoice), _) => return on_invoice(context, event, id, invoice),
        (Object::Subscription(after), before) => {
            return on_subscription(context, event, id, before.as_ref().and_then(Subscription::of), after);
        }
        (Object::Customer(after), Some(Object::Customer(before))) if before.terms != after.terms => Some(id),
        (Object::Discount(discount), _) => discount.subscription.as_ref(),
        (Object::SubscriptionSchedule(schedule), _) => schedule.subscription.as_ref(),
        _ => None,
    };
    if let Some(id) = changed_id {
        record_terms_change(context, id);
    }
}

fn record_terms_change(context: &mut ProcessingContext<'_>, id: &Id) {
    let at = Some(context.at);
    context.update_record(id, |record| record.billing.terms_changed_at = record.billing.terms_changed_at.max(at));
}

fn on_subscription(
    context: &mut ProcessingContext<'_>,
    event: &Event,
    id: &Id,
    before: Option<&Subscription>,
    after: &Subscription,
) {
    let has_new_plan = before.is_some_and(|before| before.plan.build_signature() != after.plan.build_signature());
    if has_new_plan {
        let at = Some(context.at);
        let get_period_start = |subscription: &Subscription| subscription.terms.as_ref()?.period_start;
        let is_prorated = after.status != SubscriptionStatus::Trialing
            && before.and_then(get_period_start) == get_period_start(after);
        context.update_record(id, |record| {
            record.billing.plan_changed_at = record.billing.plan_changed_at.max(at);
            record.billing.prorated_at = record.billing.prorated_at.max(at.filter(|_| is_prorated));
        });
    }
    let get_terms = |subscription: &Subscription| {
        let item_discounts = Vec::from_iter(subscription.plan.items().iter().flat_map(|item| item.discounts.clone()));
        let terms = subscription.terms.clone().map(|terms| (terms.discounts, terms.schedule, terms.is_taxed));
        (item_discounts, terms, subscription.cancels_on)
    };
    // The catch-up emits a `.seen` event only for a changed object, and does not list the changed fields.
    if has_new_plan
        || event.name.ends_with(".seen")
        || before.is_some_and(|before| get_terms(before) != get_terms(after))
    {
        record_terms_change(context, id);
    }
}

fn on_invoice(context: &mut ProcessingContext<'_>, event: &Event, id: &Id, invoice: &Invoice) {
    let Some(subscription) = &invoice.subscription else { return };
    let is_unpaid = context.get_record(id).is_some_and(|record| {
        let is_due = invoice.invoiced || record.get_milestone(Milestone::PaymentFailed).is_some();
        is_due && record.get::<Invoice>().is_some_and(|newest| newest.status == InvoiceStatus::Open)
    });
    let stored = context.get_record(subscription).map(|record| record.billing.clone()).unwrap_or_default();
    let mut history = stored.clone();
    if is_unpaid {
        history.unpaid_invoices.insert(id.clone());
    } else {
        history.unpaid_invoices.remove(id);
    }
    if let ("invoice.paid", Some(details)) = (event.name.as_str(), &event.document) {
        // A one-off fee at the start of a trial pays for no period.
        history.has_paid |= details.total > 0 && details.lines.iter().any(|line| line.recurring && line.amount > 0);
        history.update_invoice = history.update_invoice.max(invoice.is_for_update.then(|| (context.at, id.clone())));
    }
    // Most renewals change nothing here, and so cost no write.
    if history != stored {
        context.update_record(subscription, |record| record.billing = history);
    }
}

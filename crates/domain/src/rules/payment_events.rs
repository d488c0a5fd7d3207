//! Makes a receipt wait for the other events of its payment, so that its content, recipient and owner do not depend on
//! their order.

use jiff::SignedDuration;

use super::payment::Payment;
use super::{DecisionContext, NotSendable};
use crate::object::{Invoice, Subscription, SubscriptionStatus};
use crate::{Id, PendingEventStatus, Reason, ReceiptDetails, Settlement, StripeQuery};

/// Defers the receipt for up to `hold` while an object is missing, and then requests that object from Stripe.
pub(super) fn await_payment_objects<'a>(
    context: &DecisionContext<'a>,
    payment: &Payment<'a>,
    details: &ReceiptDetails,
    invoice: Option<&'a Invoice>,
) -> Result<(), NotSendable> {
    let (message, hold) = (context.message, context.policy.get_kind_policy(context.message.kind).hold);
    if hold.is_zero() {
        return Ok(());
    }
    let subscription_id = invoice.and_then(|invoice| invoice.subscription.as_ref());
    let lacks_charge = details.settlement == Settlement::Charged && payment.find_successful_charge().is_none();
    let lacks_subscription = subscription_id.is_some_and(|id| {
        context.get_cached::<Subscription>(id).is_none_or(|known| {
            let is_outdated =
                known.is_running() && known.test_clock.is_none() && known.get_renewal_date() <= Some(context.now);
            is_outdated || known.status == SubscriptionStatus::Incomplete
        })
    });
    // Nothing shows whether a first or one-off invoice came from Checkout.
    let lacks_session =
        payment.session.is_none() && invoice.is_some_and(|invoice| invoice.first || invoice.subscription.is_none());
    let lacks_plan_change =
        invoice.is_some_and(|invoice| invoice.is_for_update) && !has_recent_plan_change(context, subscription_id);
    let is_incomplete = lacks_charge || lacks_subscription || lacks_session || lacks_plan_change;
    if is_incomplete || context.get_pending_event_status() == Some(PendingEventStatus::Waiting) {
        let wake_on_ids = [Some(context.object_id()), message.customer.as_ref(), payment.intent_id, payment.charge_id];
        let mut deadline = message.raised_at + hold;
        // A guest's receipt shares no lock with its charge, so it misses the wake-up of one that is being interpreted.
        if message.customer.is_none() && message.reason.is_none() {
            deadline = deadline.min(context.now + SignedDuration::from_secs(1));
        }
        context.defer_until(deadline, Reason::PaymentEventsPending, wake_on_ids.into_iter().flatten())?;
    }
    if lacks_charge {
        payment.fetch_charge(context);
    }
    if let Some(id) = subscription_id.filter(|_| lacks_subscription) {
        context.fetch_optional(StripeQuery::Subscription(id.clone()));
    }
    let session_query = subscription_id.cloned().map(StripeQuery::SessionOfSubscription);
    if let Some(query) =
        session_query.or(payment.intent_id.cloned().map(StripeQuery::SessionOfPayment)).filter(|_| lacks_session)
    {
        context.fetch_optional(query);
    }
    Ok(())
}

fn has_recent_plan_change(context: &DecisionContext<'_>, subscription: Option<&Id>) -> bool {
    let changed_at = subscription.and_then(|id| context.state_snapshot.get_record(id)?.billing.plan_changed_at);
    changed_at.is_some_and(|at| context.message.transition.at.duration_since(at) <= crate::projection::MAX_EVENT_SKEW)
}

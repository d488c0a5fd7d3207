//! Facts exchanged with the application (access changes and `workspace_activated`), and the kinds that go to no customer.

use super::descriptor::{KindDescriptor, OFF_BY_DEFAULT, RecipientRule};
use super::{KindFamily, ProcessingContext};
use crate::object::Object;
use crate::projection::record::Milestone;
use crate::{Content, Event, Fact, Id, Kind, Record, TimerType};

pub(super) const FAMILY: KindFamily = KindFamily { kinds: KINDS, on_event };

const KINDS: &[KindDescriptor] = &[
    KindDescriptor {
        trigger: "The first payment is in, and the application has reported \"provisioned\"",
        defaults: &[OFF_BY_DEFAULT],
        recheck: |_| Ok(Content::default()),
        ..KindDescriptor::for_subscription(Kind::WorkspaceActivated)
    },
    KindDescriptor { recipient: RecipientRule::Internal, ..KindDescriptor::new(Kind::Webhook) },
    KindDescriptor { recipient: RecipientRule::Internal, ..KindDescriptor::new(Kind::TeamAlert) },
    KindDescriptor { recipient: RecipientRule::Internal, ..KindDescriptor::new(Kind::MonthlySummary) },
];

fn on_event(context: &mut ProcessingContext<'_>, _event: &Event, id: &Id, object: &Object) {
    match object {
        Object::Subscription(subscription) => reassess_access(context, &subscription.customer, Some(id)),
        Object::Customer(customer) if customer.deleted => reassess_access(context, id, None),
        _ => {}
    }
    let is_paid = context.has_raised(|fact| matches!(fact, Fact::InvoicePaid(paid) | Fact::CheckoutPaid(paid) if paid.total > 0 || paid.amount_paid > 0));
    if let Some(customer) = object.customer().filter(|_| is_paid) {
        record_progress(context, customer, Milestone::Paid);
    }
}

/// Emits `AccessChanged` if the access of `customer` differs from `announced_access`. `changed` is the subscription
/// that was just created or updated, or whose timer fired, possibly set under a different grace period.
pub(super) fn reassess_access(context: &mut ProcessingContext<'_>, customer: &Id, changed: Option<&Id>) {
    if !context.has_webhook_for_fact("access_changed") {
        return;
    }
    let (access_rules, mut ids) = (
        context.policy.get_access_rules(),
        Vec::from_iter(context.find_referencing(customer).into_iter().map(|(id, _)| id)),
    );
    ids.extend(changed.cloned());
    let last_notified = context.get_record(customer).and_then(|record| record.announced_access.clone());
    // A replayed event has an old arrival time, so never evaluate earlier than the last `AccessChanged`.
    let now = last_notified.as_ref().map_or(context.arrived_at, |(at, _)| context.arrived_at.max(*at));
    let subscriptions = ids.iter().filter_map(|id| context.get_record(id));
    let access = access_rules.compute_access(
        context.get_record(customer),
        subscriptions,
        |clock| Some(context.get_time_for(Some(clock))),
        now,
    );
    if let Some((id, record)) = changed.and_then(|id| Some((id, context.get_record(id)?)))
        && let (Some(object), Some(deadline)) = (record.state().cloned(), access_rules.compute_deadline(record))
    {
        context.set_timers(TimerType::AccessDeadline, id, &object, deadline, 0);
    }
    if last_notified.as_ref().map_or(!ids.is_empty(), |(_, known)| *known != access) {
        // The timestamp is the fact's version, so it must be strictly increasing.
        let at = last_notified.map_or(now, |(at, _)| now.max(at + jiff::SignedDuration::from_micros(1)));
        context.update_record(customer, |record| record.announced_access = Some((at, access.clone())));
        context.emit_transition_at(customer, Some(customer), Fact::AccessChanged(access), at);
    }
}

/// Sets `milestone`, and emits `WorkspaceActivated` once the customer first has both `Milestone::Paid` and `Milestone::Provisioned`.
pub(crate) fn record_progress(context: &mut ProcessingContext<'_>, customer: &Id, milestone: Milestone) {
    let is_active = |record: Option<&Record>| {
        record.is_some_and(|r| r.get_milestone(Milestone::Paid).and(r.get_milestone(Milestone::Provisioned)).is_some())
    };
    let was_active = is_active(context.get_record(customer));
    context.set_milestone(customer, milestone);
    if !was_active && is_active(context.get_record(customer)) {
        context.emit_transition(customer, Some(customer), Fact::WorkspaceActivated);
    }
}

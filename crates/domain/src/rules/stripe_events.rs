//! Which of Stripe's events billhook needs. `init` subscribes to these, `doctor` looks for them, and
//! the catch-up fetches them.

use crate::{FactType, Kind, Owner, Policy, Scope};

/// The event types that supply addresses, names, prices, payment details, credit notes and disputes.
const PROJECTION_EVENTS: &[&str] = &[
    "charge.captured",
    "charge.dispute.closed",
    "charge.dispute.created",
    "charge.failed",
    "charge.pending",
    "charge.succeeded",
    "coupon.created",
    "coupon.updated",
    "credit_note.created",
    "credit_note.voided",
    "customer.created",
    "customer.deleted",
    "customer.discount.created",
    "customer.discount.deleted",
    "customer.discount.updated",
    "customer.updated",
    "invoice_payment.paid",
    "payment_intent.payment_failed",
    "payment_intent.processing",
    "payment_intent.requires_action",
    "payment_intent.succeeded",
    "price.created",
    "price.updated",
    "product.created",
    "product.updated",
    "tax_rate.created",
    "tax_rate.updated",
];

/// Event types to avoid: Stripe waits for every endpoint to acknowledge them before it collects an invoice.
pub const BLOCKING_EVENTS: [&str; 2] = ["*", "invoice.created"];

const TEST_CLOCK_EVENTS: [&str; 2] = ["test_helpers.test_clock.created", "test_helpers.test_clock.ready"];

/// Whether a kind that is on by default needs the event type `name`.
pub fn is_essential_event(name: &str) -> bool {
    Kind::all()
        .map(Kind::descriptor)
        .any(|descriptor| descriptor.is_on_by_default() && descriptor.stripe_events.contains(&name))
}

/// Returns the sorted event types that an endpoint in the mode `livemode` needs under `policy`.
pub fn list_required_events(policy: &Policy, livemode: bool) -> Vec<&'static str> {
    let scope = Scope { livemode, ..Scope::default() };
    let has_destination = |fact_type: FactType| {
        policy.destinations.iter().any(|destination| destination.accepts_transition(fact_type.name(), &scope))
    };
    let is_needed = |&kind: &Kind| {
        kind.descriptor().is_on_by_default()
            || policy.get_kind_policy(kind).owner != Owner::None
            || FactType::list_public().any(|fact_type| fact_type.kind() == Some(kind) && has_destination(fact_type))
    };
    let projection_events = PROJECTION_EVENTS.iter().copied();
    let kind_events = Kind::all().filter(is_needed).flat_map(|kind| kind.descriptor().stripe_events).copied();
    let mut events =
        Vec::from_iter(kind_events.chain(projection_events).chain(TEST_CLOCK_EVENTS.into_iter().filter(|_| !livemode)));
    events.sort_unstable();
    events.dedup();
    events
}

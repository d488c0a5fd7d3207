//! The message rules. Each family of kinds has one file with its descriptors, triggers, rechecks and content.

mod application;
mod billing_history;
mod cards;
mod changes;
mod charges;
mod checkout;
mod decision_context;
mod descriptor;
mod dunning;
mod invoices;
mod not_sendable;
pub(crate) mod payment;
mod payment_events;
mod plan_changes;
mod portal_link;
mod processing_context;
mod receipts;
mod refunds;
mod samples;
mod stripe_events;
mod stripe_query;
mod subscription_content;
mod subscriptions;
mod trials;

use strum::EnumCount;

pub(crate) use self::application::record_progress;
pub(crate) use self::charges::require_no_invoice;
pub(crate) use self::decision_context::DecisionContext;
pub use self::decision_context::DecisionInput;
pub use self::descriptor::{AmountRole, EmailAction, KindDescriptor, Priority, RecipientRule};
pub(crate) use self::not_sendable::{NotSendable, require};
pub(crate) use self::plan_changes::find_coverable_plan_change;
pub use self::portal_link::{PORTAL_LINK_LIFETIME, get_portal_request_object, request_portal_link};
pub(crate) use self::processing_context::{MAX_CLOCK_SKEW, ProcessingContext};
pub use self::stripe_events::{BLOCKING_EVENTS, is_essential_event, list_required_events};
pub use self::stripe_query::{StripeQuery, StripeResponse, StripeResponses};
use crate::object::Object;
use crate::{Content, Event, Id, Kind, Timer, TimerType};

/// Related kinds, and the trigger that raises their facts from an event about the object `Id`.
struct KindFamily {
    kinds: &'static [KindDescriptor],
    on_event: fn(&mut ProcessingContext<'_>, &Event, &Id, &Object),
}

/// The triggers run in this order. `billing_history` reads the milestone that `dunning` sets, and `application` reads
/// what the others have raised.
const FAMILIES: &[KindFamily] = &[
    receipts::FAMILY,
    checkout::FAMILY,
    dunning::FAMILY,
    invoices::FAMILY,
    billing_history::FAMILY,
    trials::FAMILY,
    subscriptions::FAMILY,
    plan_changes::FAMILY,
    changes::FAMILY,
    cards::FAMILY,
    charges::FAMILY,
    refunds::FAMILY,
    portal_link::FAMILY,
    application::FAMILY,
];

/// The descriptors, indexed by kind. A kind with no descriptor, or with two, fails the compilation.
static DESCRIPTORS: [&KindDescriptor; Kind::COUNT] = {
    let mut descriptors = [&FAMILIES[0].kinds[0]; Kind::COUNT];
    let (mut is_described, mut family_index, mut count) = ([false; Kind::COUNT], 0, 0);
    while family_index < FAMILIES.len() {
        let mut remaining = FAMILIES[family_index].kinds;
        while let [descriptor, rest @ ..] = remaining {
            let index = descriptor.kind as usize;
            assert!(!is_described[index], "a kind has two descriptors");
            (descriptors[index], is_described[index], remaining) = (descriptor, true, rest);
            count += 1;
        }
        family_index += 1;
    }
    assert!(count == Kind::COUNT, "a kind has no descriptor in the KINDS of any family");
    descriptors
};

impl Kind {
    pub fn descriptor(self) -> &'static KindDescriptor {
        DESCRIPTORS[self as usize]
    }
}

pub(crate) fn on_event(context: &mut ProcessingContext<'_>, event: &Event) {
    match (&event.object_id, &event.object) {
        (Some(id), Some(object)) => FAMILIES.iter().for_each(|family| (family.on_event)(context, event, id, object)),
        (None, Some(Object::Invoice(invoice))) => subscriptions::on_upcoming_invoice(context, event, invoice),
        _ => context.record_skip_reason("billhook has no use for this type of event"),
    }
}

pub(crate) fn on_timer(context: &mut ProcessingContext<'_>, timer: &Timer) {
    match (timer.timer_type, &timer.customer) {
        (TimerType::Reminder(kind), _) => (kind.descriptor().on_timer)(context, timer),
        (TimerType::AccessDeadline, Some(customer)) => {
            application::reassess_access(context, customer, Some(&timer.object))
        }
        (TimerType::AccessDeadline, None) => {}
    }
}

/// Checks that the message is still true, and returns its content.
pub(crate) fn recheck_message(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let content = (context.message.kind.descriptor().recheck)(context)?;
    changes::require_changed_value(context)?;
    Ok(content)
}

//! Stripe's events.

use jiff::Timestamp;
use strum::{EnumIter, EnumString, IntoStaticStr};

use crate::object::Object;
use crate::{AccountContext, Id, ReceiptDetails};

/// The fields that can be read from any event, even if its object is malformed.
#[derive(Clone, Debug, PartialEq)]
pub struct Envelope {
    pub id: String,
    pub name: String,
    pub livemode: bool,
    pub created: Option<Timestamp>,
    pub api_version: Option<String>,
    /// Whether it is a thin event, which references its object instead of containing it.
    pub is_thin: bool,
    pub object: Option<Id>,
    pub customer: Option<Id>,
    /// The connected account that the event is from.
    pub account: Option<String>,
    /// The account within an organization that the event is from.
    pub context: Option<String>,
}

impl Envelope {
    /// Returns the customer id, else the object id. Messages about that id wait until this event is interpreted.
    pub fn get_owner_id(&self) -> Option<&Id> {
        self.customer.as_ref().or(self.object.as_ref())
    }
}

#[derive(Clone, Debug)]
pub struct Event {
    pub account_context: AccountContext,
    /// Stripe's event type, such as `invoice.paid`.
    pub name: String,
    pub created: Timestamp,
    /// `None` for `invoice.upcoming`, whose invoice does not exist yet.
    pub object_id: Option<Id>,
    /// `None` if billhook does not store this type of object.
    pub object: Option<Object>,
    /// The object's previous state: `object` with `previous_attributes` applied.
    pub before: Option<Object>,
    /// The lines and totals of an invoice or a Checkout Session.
    pub document: Option<ReceiptDetails>,
    /// Objects nested in `object`, such as a charge's refunds.
    pub embedded: Vec<(Id, Object)>,
}

impl Event {
    /// Returns `object_id` and the ids that the object references.
    pub fn list_referenced_ids(&self) -> impl Iterator<Item = &Id> {
        self.object_id.iter().chain(self.object.iter().flat_map(Object::list_references))
    }

    /// Returns the ids that interpreting this event may write to, or that a message may await it by. The interpreter
    /// locks them.
    pub fn list_lock_keys(&self) -> Vec<Id> {
        let Some(object) = &self.object else { return Vec::new() };
        let related = match object {
            Object::Invoice(invoice) => [invoice.subscription.as_ref(), None],
            Object::Discount(discount) => [discount.subscription.as_ref(), None],
            Object::SubscriptionSchedule(schedule) => [schedule.subscription.as_ref(), None],
            // A guest's events have no customer to lock, and share only their PaymentIntent.
            Object::Charge(charge) => [charge.payment_intent.as_ref(), None],
            Object::Session(session) => [session.payment_intent.as_ref(), None],
            Object::InvoicePayment(payment) => [Some(&payment.invoice), payment.payment_intent.as_ref()],
            _ => [None, None],
        };
        let embedded = self.embedded.iter().map(|(id, _)| id);
        self.object_id
            .iter()
            .chain(object.customer())
            .chain(related.into_iter().flatten())
            .chain(embedded)
            .cloned()
            .collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum EventState {
    Pending,
    Processed,
    RetryWait,
    DeadLetter,
}

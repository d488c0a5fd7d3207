//! billhook's copy of Stripe's objects: their fields, the ordering of their versions, and what is derived from them.

mod access;
mod billing_history;
mod event;
mod indexed_fields;
mod next_charge;
pub mod object;
mod payments;
mod pricing;
mod profile;
mod receipt_details;
pub(crate) mod record;

pub use self::access::{Access, AccessReason, AccessRules};
pub use self::billing_history::UpcomingInvoice;
pub use self::event::{Envelope, Event, EventState};
pub use self::indexed_fields::{IndexedFields, build_exact_token, build_name_tokens};
pub(crate) use self::next_charge::MAX_EVENT_SKEW;
pub use self::next_charge::{ChargeAmount, Collection, NextCharge, NextChargeInput};
pub use self::profile::{Contact, ContactTopic, CustomerProfile};
pub use self::receipt_details::{Line, ReceiptDetails, Settlement, Tax};
pub use self::record::Record;

/// Keeps a field that most objects do not use out of their stored JSON.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

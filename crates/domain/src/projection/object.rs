//! The fields that billhook stores for each Stripe object, independent of the API version.
//!
//! These types are stored as JSON. A new field needs a default, so that old rows still deserialize.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

use super::is_default;
pub use super::payments::{
    Card, Charge, Dispute, NextAction, NextActionType, OtherMethod, PaymentIntent, PaymentMethod, PaymentStatus,
    Refund, RefundStatus, Session, SessionPayment,
};
pub use super::pricing::{
    Coupon, Discount, Item, Metadata, Phase, PhaseDiscount, Plan, Price, ProductAttributes, Rate, SubscriptionSchedule,
    TaxMode,
};
use crate::{Currency, Id, Money};

/// A Stripe object type that an [`Object`] can be downcast to.
pub trait FromObject: Sized {
    fn of(object: &Object) -> Option<&Self>;
}

macro_rules! objects {
    ($($name:ident),* $(,)?) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum Object {
            $($name(Box<$name>)),*
        }

        $(
            impl FromObject for $name {
                fn of(object: &Object) -> Option<&Self> {
                    if let Object::$name(inner) = object { Some(inner) } else { None }
                }
            }

            impl From<$name> for Object {
                fn from(inner: $name) -> Self {
                    Self::$name(Box::new(inner))
                }
            }
        )*
    };
}

objects! {
    Charge, Coupon, CreditNote, Customer, Discount, Dispute, Invoice, InvoicePayment, PaymentIntent, PaymentMethod, Price,
    Product, Refund, Session, Subscription, SubscriptionSchedule, TaxId, TaxRate, TestClock,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Customer {
    pub email: Option<String>,
    pub name: Option<String>,
    pub locales: Vec<String>,
    pub payment_method: Option<Id>,
    pub metadata: Metadata,
    pub deleted: bool,
    /// `None` in a record of format version 1, until an event or the catch-up replaces it.
    #[serde(skip_serializing_if = "is_default")]
    pub terms: Option<CustomerTerms>,
}

/// The fields of a customer that change the amount of their invoices.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CustomerTerms {
    /// It applies to each subscription that has no discount of its own.
    #[serde(skip_serializing_if = "is_default")]
    pub discount: Option<Id>,
    /// The debt, or if negative the credit, that the next invoice settles.
    #[serde(skip_serializing_if = "is_default")]
    pub balance: i64,
    #[serde(skip_serializing_if = "is_default")]
    pub is_tax_exempt: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SubscriptionStatus {
    Incomplete,
    IncompleteExpired,
    Trialing,
    Active,
    PastDue,
    Unpaid,
    Paused,
    Canceled,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Subscription {
    pub customer: Id,
    pub status: SubscriptionStatus,
    pub plan: Plan,
    pub period_end: Option<Timestamp>,
    pub trial_end: Option<Timestamp>,
    /// Stripe's action when a trial ends without a payment method: `cancel`, `pause` or `create_invoice`.
    pub after_trial_without_payment_method: Option<String>,
    /// When a scheduled cancellation takes effect, however it was scheduled.
    pub cancels_on: Option<Timestamp>,
    pub cancellation_asked_at: Option<Timestamp>,
    pub ended_for_non_payment: bool,
    pub paused_for_payment: bool,
    pub payment_method: Option<Id>,
    /// Whether the customer is sent invoices to pay, instead of being charged automatically.
    pub invoiced: bool,
    pub metadata: Metadata,
    pub managed: bool,
    pub test_clock: Option<Id>,
    #[serde(skip_serializing_if = "is_default")]
    pub ended_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub latest_invoice: Option<Id>,
    /// `None` in a record of format version 1, until an event or the catch-up replaces it.
    #[serde(skip_serializing_if = "is_default")]
    pub terms: Option<SubscriptionTerms>,
}

/// The fields of a subscription that its next charge depends on, besides its plan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SubscriptionTerms {
    pub period_start: Option<Timestamp>,
    /// Whether its `start_date` is before its creation, as for a migrated subscription.
    #[serde(skip_serializing_if = "is_default")]
    pub is_backdated: bool,
    /// Whether its trial began later than the subscription.
    #[serde(skip_serializing_if = "is_default")]
    pub is_trial_added: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub discounts: Vec<Id>,
    #[serde(skip_serializing_if = "is_default")]
    pub schedule: Option<Id>,
    #[serde(skip_serializing_if = "is_default")]
    pub collection_pause: Option<CollectionPause>,
    /// Whether Stripe Tax or any tax rate applies.
    #[serde(skip_serializing_if = "is_default")]
    pub is_taxed: bool,
    /// Whether each charge is converted into the buyer's currency.
    #[serde(skip_serializing_if = "is_default")]
    pub is_converted: bool,
}

/// Stripe's `pause_collection`: the subscription continues, and its invoices are not collected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CollectionPause {
    pub resumes_at: Option<Timestamp>,
}

impl Subscription {
    pub fn is_running(&self) -> bool {
        matches!(self.status, SubscriptionStatus::Active | SubscriptionStatus::Trialing | SubscriptionStatus::PastDue)
    }

    /// Returns the end of the trial, else the earliest end of any item's period.
    pub fn get_renewal_date(&self) -> Option<Timestamp> {
        let trial_end = self.trial_end.filter(|_| self.status == SubscriptionStatus::Trialing);
        trial_end.or(self.plan.items().iter().filter_map(|item| item.period_end).min()).or(self.period_end)
    }

    /// Returns the subscription's default payment method, else that of `customer`.
    pub(crate) fn get_payment_method<'a>(&'a self, customer: Option<&'a Customer>) -> Option<&'a Id> {
        self.payment_method.as_ref().or(customer?.payment_method.as_ref())
    }

    pub(crate) fn get_schedule_id(&self) -> Option<&Id> {
        self.terms.as_ref()?.schedule.as_ref()
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.status, SubscriptionStatus::Canceled | SubscriptionStatus::IncompleteExpired)
    }

    pub fn get_product_attributes(&self) -> ProductAttributes {
        ProductAttributes {
            products: self.plan.items().iter().filter_map(|item| item.product.clone()).collect(),
            prices: self.plan.items().iter().map(|item| item.price.clone()).collect(),
            metadata: self.metadata.clone(),
            managed: self.managed,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum InvoiceStatus {
    #[default]
    Unknown,
    Draft,
    Open,
    Uncollectible,
    Void,
    Paid,
}

impl InvoiceStatus {
    /// The position in an invoice's lifecycle. It is stored in version keys.
    pub(crate) fn get_lifecycle_index(self) -> u8 {
        match self {
            Self::Unknown => 0,
            Self::Draft => 1,
            Self::Open => 2,
            Self::Uncollectible => 3,
            Self::Void => 4,
            Self::Paid => 5,
        }
    }
}

/// An invoice. This single projection drives its dunning.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Invoice {
    pub customer: Option<Id>,
    pub subscription: Option<Id>,
    pub status: InvoiceStatus,
    pub number: Option<String>,
    /// Whether this is the first invoice of its subscription.
    pub first: bool,
    /// Whether the invoice is sent to the customer to pay, instead of being charged automatically.
    pub invoiced: bool,
    pub currency: Currency,
    pub amount_due: i64,
    pub amount_remaining: i64,
    pub attempt_count: u32,
    pub next_attempt: Option<Timestamp>,
    pub due_date: Option<Timestamp>,
    pub finalized_at: Option<Timestamp>,
    pub email: Option<String>,
    pub name: Option<String>,
    pub hosted_url: Option<String>,
    pub pdf_url: Option<String>,
    pub charge: Option<Id>,
    pub payment_intent: Option<Id>,
    #[serde(rename = "goods")]
    pub product_attributes: ProductAttributes,
    /// `product_attributes` covers only the first lines, since an event holds ten at most.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_more_lines: bool,
    pub test_clock: Option<Id>,
    /// Whether it bills a change to its subscription.
    #[serde(skip_serializing_if = "is_default")]
    pub is_for_update: bool,
}

impl Invoice {
    /// Returns `attempt_count`, but at least 1: Stripe counts an attempt that still awaits authentication as 0.
    pub fn get_attempt_number(&self) -> u32 {
        self.attempt_count.max(1)
    }
}

/// Links an invoice to a payment, in the API versions where neither references the other.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct InvoicePayment {
    pub invoice: Id,
    pub payment_intent: Option<Id>,
    pub charge: Option<Id>,
    pub cancelled: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CreditNote {
    pub customer: Option<Id>,
    pub invoice: Option<Id>,
    pub number: Option<String>,
    pub amount: Money,
    pub refunds: Vec<Id>,
    pub pdf_url: Option<String>,
    pub void: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Product {
    pub name: Option<String>,
    pub metadata: Metadata,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaxId {
    pub value: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaxRate {
    pub name: String,
    /// The percentage as a decimal string, so that 8.875 is not rounded.
    pub percentage: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TestClock {
    pub frozen_time: Timestamp,
}

impl Object {
    pub fn customer(&self) -> Option<&Id> {
        match self {
            Self::Charge(charge) => charge.customer.as_ref(),
            Self::CreditNote(note) => note.customer.as_ref(),
            Self::Discount(discount) => discount.customer.as_ref(),
            Self::Invoice(invoice) => invoice.customer.as_ref(),
            Self::PaymentIntent(intent) => intent.customer.as_ref(),
            Self::PaymentMethod(method) => method.customer.as_ref(),
            Self::Refund(refund) => refund.customer.as_ref(),
            Self::Session(session) => session.customer.as_ref(),
            Self::Subscription(subscription) => Some(&subscription.customer),
            Self::SubscriptionSchedule(schedule) => schedule.customer.as_ref(),
            _ => None,
        }
    }

    pub fn get_amount(&self) -> Option<Money> {
        match self {
            Self::Invoice(invoice) => Some(invoice.currency.with_amount(invoice.amount_due)),
            Self::Session(session) => session.total.clone(),
            Self::Charge(charge) => Some(charge.amount.clone()),
            Self::Refund(refund) => Some(refund.amount.clone()),
            Self::Dispute(dispute) => Some(dispute.amount.clone()),
            Self::CreditNote(note) => Some(note.amount.clone()),
            _ => None,
        }
    }

    pub(crate) fn test_clock(&self) -> Option<&Id> {
        match self {
            Self::Invoice(invoice) => invoice.test_clock.as_ref(),
            Self::Subscription(subscription) => subscription.test_clock.as_ref(),
            _ => None,
        }
    }

    /// Returns the ids of related objects by which the rules look up this object.
    pub fn list_references(&self) -> impl Iterator<Item = &Id> {
        let (single, many): ([Option<&Id>; 3], &[Id]) = match self {
            Self::Charge(c) => ([c.invoice.as_ref(), c.payment_intent.as_ref(), None], &[]),
            Self::CreditNote(note) => ([None; 3], &note.refunds),
            Self::Dispute(dispute) => ([dispute.charge.as_ref(), None, None], &[]),
            Self::Refund(refund) => ([refund.charge.as_ref(), refund.payment_intent.as_ref(), None], &[]),
            Self::InvoicePayment(p) => ([Some(&p.invoice), p.payment_intent.as_ref(), p.charge.as_ref()], &[]),
            Self::PaymentIntent(intent) => ([intent.invoice.as_ref(), None, None], &[]),
            Self::Session(s) => ([s.invoice.as_ref(), s.payment_intent.as_ref(), s.subscription.as_ref()], &[]),
            Self::Subscription(subscription) => ([Some(&subscription.customer), None, None], &[]),
            _ => ([None; 3], &[]),
        };
        single.into_iter().flatten().chain(many)
    }
}

//! The reads from Stripe's API that a rule can request, and their responses.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::object::Object;
use crate::{Id, Line, UpcomingInvoice};

/// A read request to Stripe's API.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum StripeQuery {
    Charge(Id),
    Customer(Id),
    Invoice(Id),
    PaymentIntent(Id),
    PaymentMethod(Id),
    Price(Id),
    Product(Id),
    Refund(Id),
    Session(Id),
    Subscription(Id),
    SubscriptionSchedule(Id),
    TaxId(Id),
    TaxRate(Id),
    TestClock(Id),
    InvoiceLines(Id),
    SessionLines(Id),
    /// An invoice's payments, with their PaymentIntents.
    PaymentsOfInvoice(Id),
    /// The invoice payments that a PaymentIntent made.
    InvoicesOfPayment(Id),
    /// The Checkout Session that a PaymentIntent belongs to.
    SessionOfPayment(Id),
    /// The Checkout Session that created a subscription.
    SessionOfSubscription(Id),
    SubscriptionsOfCustomer(Id),
    /// The next invoice of a subscription.
    InvoicePreview(Id),
}

impl StripeQuery {
    /// Whether the client caches the response, because many messages share it.
    pub fn is_cached(&self) -> bool {
        matches!(self, Self::Price(_) | Self::Product(_) | Self::TaxId(_) | Self::TaxRate(_))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum StripeResponse {
    /// The objects as they were at `at`, by Stripe's clock.
    Objects {
        at: Timestamp,
        objects: Vec<(Id, Object)>,
    },
    Lines(Vec<Line>),
    Preview(UpcomingInvoice),
    /// Stripe has no such object.
    Missing,
    /// The request failed, for the given reason.
    Unavailable(String),
}

pub type StripeResponses = HashMap<StripeQuery, StripeResponse>;

//! What events about other objects have shown about a subscription. No field depends on their order of arrival.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::is_default;
use super::object::Invoice;
use crate::{Currency, Id, ReceiptDetails};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct BillingHistory {
    /// Whether any period has cost more than 0.
    #[serde(skip_serializing_if = "is_default")]
    pub has_paid: bool,
    /// Its open invoices that have failed, or that are paid manually.
    #[serde(skip_serializing_if = "is_default")]
    pub unpaid_invoices: BTreeSet<Id>,
    /// When its prices or quantities last changed.
    #[serde(skip_serializing_if = "is_default")]
    pub plan_changed_at: Option<Timestamp>,
    /// When its plan last changed within a period, which adds prorations to its next invoice.
    #[serde(skip_serializing_if = "is_default")]
    pub prorated_at: Option<Timestamp>,
    /// When anything that affects an invoice's amount last changed. A customer's record has this too.
    #[serde(skip_serializing_if = "is_default")]
    pub terms_changed_at: Option<Timestamp>,
    /// The newest `invoice.upcoming`, with its time.
    #[serde(skip_serializing_if = "is_default")]
    pub upcoming_invoice: Option<(Timestamp, UpcomingInvoice)>,
    /// The newest paid invoice for a change to it, with the time of payment.
    #[serde(skip_serializing_if = "is_default")]
    pub update_invoice: Option<(Timestamp, Id)>,
}

/// Stripe's own forecast of an invoice, from `invoice.upcoming` or from the API's preview.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct UpcomingInvoice {
    /// The renewal date, or the first payment attempt shortly after it.
    pub date: Timestamp,
    pub currency: Currency,
    pub total: i64,
    /// `total`, after the customer's balance.
    pub amount_due: i64,
}

impl UpcomingInvoice {
    /// Returns `None` if `invoice` does not show its date.
    pub fn new(invoice: &Invoice, details: &ReceiptDetails) -> Option<Self> {
        // A proration ends at the renewal, which gives the date when the event's ten lines omit the subscription's.
        let proration_end = details.lines.iter().filter_map(|line| Some(line.period?.1)).max();
        let date = invoice.next_attempt.or(details.find_renewal_period().map(|(start, _)| start)).or(proration_end)?;
        Some(Self { date, currency: details.currency.clone(), total: details.total, amount_due: details.amount_due })
    }
}

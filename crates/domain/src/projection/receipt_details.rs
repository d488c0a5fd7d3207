//! The lines and totals of a sale.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::is_default;
use super::object::TaxRate;
use crate::{Currency, Id};

/// The lines and totals of a sale, as they were when it was paid.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReceiptDetails {
    pub currency: Currency,
    pub paid_at: Option<Timestamp>,
    pub lines: Vec<Line>,
    /// Whether Stripe has more lines than `lines` contains.
    pub more_lines: bool,
    pub subtotal: i64,
    pub discount: i64,
    pub shipping: i64,
    pub taxes: Vec<Tax>,
    pub total: i64,
    /// Credit notes issued before the payment.
    pub credit_notes: i64,
    /// Credit spent from the customer's balance.
    pub credit: i64,
    /// Earlier debt added to this invoice or, if negative, an amount too small to charge that moves to the next one.
    pub carried: i64,
    pub amount_due: i64,
    pub amount_paid: i64,
    pub settlement: Settlement,
    pub customer_name: Option<String>,
    pub customer_address: Vec<String>,
    pub customer_tax_ids: Vec<String>,
    /// The seller's tax ids: the Stripe object id of each and, once fetched, its value.
    pub seller_tax_ids: Vec<(Id, Option<String>)>,
    pub reverse_charge: bool,
    /// Prepaid billing credits, which reduce the amount before tax.
    #[serde(skip_serializing_if = "is_default")]
    pub billing_credits: i64,
    /// The name and value of each custom field.
    #[serde(skip_serializing_if = "is_default")]
    pub custom_fields: Vec<(String, String)>,
    #[serde(skip_serializing_if = "is_default")]
    pub memo: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub footer: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Line {
    pub description: Option<String>,
    pub amount: i64,
    pub quantity: Option<i64>,
    pub period: Option<(Timestamp, Timestamp)>,
    /// Whether the line bills a subscription period and is not a proration.
    pub recurring: bool,
    pub product: Option<Id>,
    pub price: Option<Id>,
    /// The quantity as a decimal string, if it is not a whole number.
    #[serde(skip_serializing_if = "is_default")]
    pub fractional_quantity: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tax {
    pub amount: i64,
    /// Whether the tax is included in the prices instead of added to them.
    pub inclusive: bool,
    pub rate_id: Option<Id>,
    pub rate: Option<TaxRate>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Settlement {
    #[default]
    Charged,
    /// The customer's credit balance covered the whole amount.
    Credit,
    /// The amount was too small to charge, and is added to the next invoice.
    Carried,
    OutsideStripe,
}

impl ReceiptDetails {
    /// Returns the subscription period that starts last. Metered lines bill the period before it.
    pub(crate) fn find_renewal_period(&self) -> Option<(Timestamp, Timestamp)> {
        self.lines.iter().filter(|line| line.recurring).filter_map(|line| line.period).max()
    }
}

//! The lines and taxes of invoices and Checkout Sessions.

use billhook_domain::object::{TaxId, TaxRate};
use billhook_domain::{Line, Tax};
use serde::Deserialize;

use super::ParsedObject;
use super::field::{Amount, Ref, Text, Time, has_value, read_decimal, read_id, read_text};

#[derive(Deserialize)]
pub(crate) struct RawLine {
    description: Option<Text>,
    amount: Amount,
    quantity: Option<i64>,
    quantity_decimal: Option<Text>,
    period: Option<Period>,
    // Before 2025-03-31.
    #[serde(rename = "type")]
    kind: Option<Text>,
    proration: Option<bool>,
    price: Option<Price>,
    plan: Option<Price>,
    // Since 2025-03-31.
    parent: Option<Parent>,
    pricing: Option<Pricing>,
}

#[derive(Deserialize)]
struct Period {
    start: Option<Time>,
    end: Option<Time>,
}

#[derive(Deserialize)]
struct Price {
    #[serde(alias = "price")]
    id: Option<Ref>,
    product: Option<Ref>,
}

#[derive(Deserialize)]
struct Pricing {
    price_details: Option<Price>,
}

#[derive(Deserialize)]
struct Parent {
    subscription_item_details: Option<SubscriptionItem>,
}

#[derive(Deserialize)]
struct SubscriptionItem {
    proration: Option<bool>,
}

impl RawLine {
    pub(crate) fn read(self) -> Line {
        let item = self.parent.and_then(|parent| parent.subscription_item_details);
        let is_proration = self.proration.or(item.as_ref().and_then(|item| item.proration)).unwrap_or(false);
        let price = self.pricing.and_then(|pricing| pricing.price_details).or(self.price).or(self.plan);
        let (price, product) = price.map_or((None, None), |price| (read_id(price.id), read_id(price.product)));
        Line {
            description: read_text(self.description),
            amount: self.amount.0,
            quantity: self.quantity,
            fractional_quantity: read_decimal(self.quantity_decimal).filter(|decimal| decimal.contains('.')),
            period: self
                .period
                .and_then(|period| Some((period.start?.0, period.end?.0)))
                .filter(|(start, end)| start < end),
            recurring: (item.is_some() || has_value(&self.kind, "subscription")) && !is_proration,
            product,
            price,
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct RawSessionLine {
    description: Option<Text>,
    amount_subtotal: Amount,
    quantity: Option<i64>,
    price: Option<Price>,
}

impl RawSessionLine {
    pub(crate) fn read(self) -> Line {
        let (price, product) = self.price.map_or((None, None), |price| (read_id(price.id), read_id(price.product)));
        let (description, amount) = (read_text(self.description), self.amount_subtotal.0);
        Line { description, amount, quantity: self.quantity, product, price, ..Line::default() }
    }
}

#[derive(Deserialize)]
pub(super) struct RawTax {
    amount: Amount,
    taxability_reason: Option<Text>,
    // Before 2025-03-31.
    inclusive: Option<bool>,
    tax_rate: Option<Ref>,
    // Since 2025-03-31.
    tax_behavior: Option<Text>,
    tax_rate_details: Option<TaxRateDetails>,
}

#[derive(Deserialize)]
struct TaxRateDetails {
    tax_rate: Option<Ref>,
}

impl RawTax {
    pub(super) fn is_reverse_charge(&self) -> bool {
        has_value(&self.taxability_reason, "reverse_charge")
    }

    /// `rates` are the tax rates embedded in the invoice's `default_tax_rates`.
    pub(super) fn read(self, rates: &[RawTaxRate]) -> Tax {
        let rate_id = read_id(self.tax_rate.or(self.tax_rate_details.and_then(|details| details.tax_rate)));
        Tax {
            amount: self.amount.0,
            inclusive: self.inclusive.unwrap_or(has_value(&self.tax_behavior, "inclusive")),
            rate: rates.iter().find(|rate| Some(&rate.id.0) == rate_id.as_ref()).map(RawTaxRate::read_tax_rate),
            rate_id,
        }
    }
}

#[derive(Deserialize)]
pub(super) struct RawTaxId {
    id: Ref,
    value: Text,
}

impl RawTaxId {
    pub(super) fn read(self) -> ParsedObject {
        ParsedObject::new(self.id, TaxId { value: self.value.0 })
    }
}

#[derive(Deserialize)]
pub(super) struct RawTaxRate {
    id: Ref,
    display_name: Text,
    percentage: Option<f64>,
    effective_percentage: Option<f64>,
}

impl RawTaxRate {
    fn read_tax_rate(&self) -> TaxRate {
        let percentage = self.effective_percentage.or(self.percentage).filter(|&percentage| percentage > 0.0);
        TaxRate { name: self.display_name.0.clone(), percentage: percentage.map(|percentage| percentage.to_string()) }
    }

    pub(super) fn read(self) -> ParsedObject {
        let rate = self.read_tax_rate();
        ParsedObject::new(self.id, rate)
    }
}

//! Customers and their payment methods.

use billhook_domain::object::{Card, Customer, CustomerTerms, PaymentMethod};
use serde::Deserialize;

use super::field::*;
use super::{Expandable, ParsedObject, read_expandable};

#[derive(Deserialize)]
pub(super) struct RawCustomer {
    id: Ref,
    deleted: Option<bool>,
    email: Option<Text>,
    name: Option<Text>,
    preferred_locales: Option<Vec<Text>>,
    invoice_settings: Option<InvoiceSettings>,
    default_source: Option<Ref>,
    discount: Option<Expandable>,
    balance: Option<Amount>,
    tax_exempt: Option<Text>,
    metadata: RawMetadata,
}

#[derive(Deserialize)]
struct InvoiceSettings {
    default_payment_method: Option<Expandable>,
}

impl RawCustomer {
    pub(super) fn read(self) -> ParsedObject {
        let default = self.invoice_settings.and_then(|settings| settings.default_payment_method);
        let mut embedded = Vec::new();
        let terms = CustomerTerms {
            discount: read_expandable(self.discount, "customer.discount", &mut embedded),
            balance: read_amount(self.balance),
            is_tax_exempt: has_value(&self.tax_exempt, "exempt") || has_value(&self.tax_exempt, "reverse"),
        };
        let customer = Customer {
            email: read_text(self.email),
            name: read_text(self.name),
            locales: self.preferred_locales.into_iter().flatten().filter_map(Text::into_optional_text).collect(),
            payment_method: read_expandable(default, "payment_method", &mut embedded).or(read_id(self.default_source)),
            metadata: read_metadata(self.metadata),
            deleted: self.deleted.unwrap_or(false),
            terms: Some(terms),
        };
        ParsedObject { embedded, ..ParsedObject::new(self.id, customer) }
    }
}

/// A PaymentMethod or Source, with the card fields nested in `card`, or a legacy Card, with them at the top level.
#[derive(Deserialize)]
pub(super) struct RawPaymentMethod {
    id: Ref,
    object: Option<Text>,
    customer: Option<Ref>,
    card: Option<RawCard>,
    brand: Option<Text>,
    last4: Option<Text>,
    exp_year: Option<i16>,
    exp_month: Option<i8>,
}

#[derive(Deserialize)]
pub(super) struct RawCard {
    brand: Option<Text>,
    last4: Option<Text>,
    exp_year: Option<i16>,
    exp_month: Option<i8>,
}

impl RawCard {
    pub(super) fn read(self) -> Option<Card> {
        Some(Card {
            brand: read_text(self.brand).unwrap_or_default().to_lowercase(),
            last4: read_text(self.last4)?,
            expires: self.exp_year.zip(self.exp_month),
        })
    }
}

impl RawPaymentMethod {
    pub(super) fn read(self) -> ParsedObject {
        let own = RawCard { brand: self.brand, last4: self.last4, exp_year: self.exp_year, exp_month: self.exp_month };
        let card = self.card.or(has_value(&self.object, "card").then_some(own)).and_then(RawCard::read);
        ParsedObject::new(self.id, PaymentMethod { customer: read_id(self.customer), card })
    }
}

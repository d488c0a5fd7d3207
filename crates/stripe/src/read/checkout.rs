//! Checkout Sessions.

use billhook_domain::object::{ProductAttributes, Session, SessionPayment};
use billhook_domain::{ReceiptDetails, Tax};
use serde::Deserialize;

use super::ParsedObject;
use super::field::*;
use super::invoice::{Address, TaxId};
use super::line::RawSessionLine;

#[derive(Deserialize)]
pub(super) struct RawSession {
    id: Ref,
    mode: Option<Text>,
    payment_status: Option<Text>,
    customer: Option<Ref>,
    customer_details: Option<Buyer>,
    customer_email: Option<Text>,
    locale: Option<Text>,
    invoice: Option<Ref>,
    invoice_creation: Option<FeatureToggle>,
    subscription: Option<Ref>,
    payment_intent: Option<Ref>,
    currency: Option<Code>,
    amount_subtotal: Option<Amount>,
    amount_total: Option<Amount>,
    total_details: Option<Totals>,
    presentment_details: Option<Presentment>,
    line_items: Option<List<RawSessionLine>>,
    metadata: RawMetadata,
    managed_payments: Option<FeatureToggle>,
}

#[derive(Default, Deserialize)]
struct Buyer {
    email: Option<Text>,
    name: Option<Text>,
    address: Option<Address>,
    tax_ids: Option<Vec<TaxId>>,
    tax_exempt: Option<Text>,
}

#[derive(Default, Deserialize)]
struct Totals {
    amount_discount: Option<Amount>,
    amount_shipping: Option<Amount>,
    amount_tax: Option<Amount>,
}

impl RawSession {
    pub(super) fn read(self) -> ParsedObject {
        let (buyer, totals) = (self.customer_details.unwrap_or_default(), self.total_details.unwrap_or_default());
        let name = read_text(buyer.name);
        let total = self.currency.zip(self.amount_total).map(|(currency, total)| currency.0.with_amount(total.0));
        let document = total.as_ref().map(|total| {
            let subtotal = self.amount_subtotal.map_or(total.amount, |subtotal| subtotal.0);
            let (discount, shipping, tax) = (
                read_amount(totals.amount_discount),
                read_amount(totals.amount_shipping),
                read_amount(totals.amount_tax),
            );
            let inclusive = subtotal - discount + shipping == total.amount;
            ReceiptDetails {
                currency: total.currency.clone(),
                more_lines: self.line_items.as_ref().is_none_or(|lines| lines.has_more),
                lines: read_items(self.line_items).into_iter().map(RawSessionLine::read).collect(),
                subtotal,
                discount,
                shipping,
                taxes: (tax != 0).then(|| Tax { amount: tax, inclusive, ..Tax::default() }).into_iter().collect(),
                total: total.amount,
                amount_due: total.amount,
                amount_paid: total.amount,
                customer_name: name.clone(),
                customer_address: buyer.address.map(Address::read_address_lines).unwrap_or_default(),
                customer_tax_ids: buyer.tax_ids.into_iter().flatten().filter_map(|id| read_text(id.value)).collect(),
                reverse_charge: has_value(&buyer.tax_exempt, "reverse"),
                ..ReceiptDetails::default()
            }
        });
        let lines = || document.iter().flat_map(|document| &document.lines);
        let mut session = Session {
            customer: read_id(self.customer),
            one_off: has_value(&self.mode, "payment"),
            payment: match read_text(self.payment_status).as_deref() {
                Some("paid") => SessionPayment::Paid,
                Some("unpaid") => SessionPayment::Unpaid,
                _ => SessionPayment::NotRequired,
            },
            presentment: read_presentment(self.presentment_details, total.as_ref().map(|total| &total.currency)),
            pending_receipt: None,
            total,
            invoice: read_id(self.invoice),
            makes_invoice: is_on(self.invoice_creation),
            subscription: read_id(self.subscription),
            payment_intent: read_id(self.payment_intent),
            // `customer_email` is a prefill that the buyer cannot change, so it is a valid fallback.
            email: read_text(buyer.email).or(read_text(self.customer_email)),
            name,
            locale: read_text(self.locale).filter(|locale| locale != "auto"),
            product_attributes: ProductAttributes {
                products: lines().filter_map(|line| line.product.clone()).collect(),
                prices: lines().filter_map(|line| line.price.clone()).collect(),
                metadata: read_metadata(self.metadata),
                managed: is_on(self.managed_payments),
            },
        };
        if session.one_off
            && session.payment == SessionPayment::Unpaid
            && session.invoice.is_none()
            && !session.makes_invoice
        {
            session.pending_receipt = document.clone().filter(|details| details.total > 0);
        }
        ParsedObject { document, ..ParsedObject::new(self.id, session) }
    }
}

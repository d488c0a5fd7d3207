//! Invoices.

use billhook_domain::object::{Invoice, InvoiceStatus, ProductAttributes};
use billhook_domain::{Id, Line, ReceiptDetails, Settlement, Tax};
use serde::Deserialize;

use super::ParsedObject;
use super::field::*;
use super::line::{RawLine, RawTax, RawTaxRate};

#[derive(Deserialize)]
pub(super) struct RawInvoice {
    id: Option<Ref>,
    customer: Option<Ref>,
    customer_email: Option<Text>,
    customer_name: Option<Text>,
    customer_address: Option<Address>,
    customer_tax_ids: Option<Vec<TaxId>>,
    customer_tax_exempt: Option<Text>,
    account_tax_ids: Option<Vec<Ref>>,
    number: Option<Text>,
    description: Option<Text>,
    footer: Option<Text>,
    custom_fields: Option<Vec<CustomField>>,
    status: Option<Text>,
    status_transitions: Option<Transitions>,
    billing_reason: Option<Text>,
    collection_method: Option<Text>,
    attempt_count: Option<u32>,
    next_payment_attempt: Option<Time>,
    due_date: Option<Time>,
    hosted_invoice_url: Option<Text>,
    invoice_pdf: Option<Text>,
    currency: Code,
    lines: Option<List<RawLine>>,
    subtotal: Option<Amount>,
    total: Amount,
    total_discount_amounts: Option<Vec<Discount>>,
    total_pretax_credit_amounts: Option<Vec<PretaxCredit>>,
    amount_shipping: Option<Amount>,
    default_tax_rates: Option<Vec<RawTaxRate>>,
    pre_payment_credit_notes_amount: Option<Amount>,
    starting_balance: Option<Amount>,
    amount_due: Amount,
    amount_paid: Option<Amount>,
    amount_remaining: Option<Amount>,
    metadata: RawMetadata,
    managed_payments: Option<FeatureToggle>,
    test_clock: Option<Ref>,
    // Before API versions 2018-11 (which added `status`) and 2019-10 (which renamed `billing`).
    paid: Option<bool>,
    forgiven: Option<bool>,
    billing: Option<Text>,
    // Before 2025-03-31.
    subscription: Option<Ref>,
    subscription_details: Option<SubscriptionDetails>,
    charge: Option<Ref>,
    payment_intent: Option<Ref>,
    paid_out_of_band: Option<bool>,
    tax: Option<Amount>,
    total_tax_amounts: Option<Vec<RawTax>>,
    // Since 2025-03-31.
    parent: Option<Parent>,
    total_taxes: Option<Vec<RawTax>>,
    amount_paid_off_stripe: Option<Amount>,
}

#[derive(Deserialize)]
struct Transitions {
    finalized_at: Option<Time>,
    paid_at: Option<Time>,
}

#[derive(Deserialize)]
struct Parent {
    subscription_details: Option<SubscriptionDetails>,
}

#[derive(Deserialize)]
struct SubscriptionDetails {
    subscription: Option<Ref>,
    metadata: RawMetadata,
}

#[derive(Deserialize)]
struct Discount {
    amount: Amount,
}

#[derive(Deserialize)]
struct PretaxCredit {
    amount: Amount,
    #[serde(rename = "type")]
    credit_type: Option<Text>,
}

#[derive(Deserialize)]
struct CustomField {
    name: Text,
    value: Text,
}

#[derive(Deserialize)]
pub(super) struct TaxId {
    pub value: Option<Text>,
}

#[derive(Deserialize)]
pub(super) struct Address {
    line1: Option<Text>,
    line2: Option<Text>,
    postal_code: Option<Text>,
    city: Option<Text>,
    state: Option<Text>,
    country: Option<Text>,
}

impl Address {
    pub(super) fn read_address_lines(self) -> Vec<String> {
        let locality: Vec<String> =
            [self.postal_code, self.city, self.state].into_iter().filter_map(read_text).collect();
        let lines = [self.line1, self.line2, Some(Text(locality.join(" "))), self.country];
        lines.into_iter().filter_map(read_text).collect()
    }
}

impl RawInvoice {
    pub(super) fn read(mut self) -> ParsedObject {
        let status = match (self.status.take(), self.paid, self.forgiven) {
            (Some(status), ..) => status.0.parse().unwrap_or_default(),
            (None, _, Some(true)) => InvoiceStatus::Uncollectible,
            (None, Some(true), _) => InvoiceStatus::Paid,
            (None, Some(false), _) => InvoiceStatus::Open,
            (None, None, _) => InvoiceStatus::Unknown,
        };
        let document = self.read_document(status);
        let details = self.parent.and_then(|parent| parent.subscription_details).or(self.subscription_details);
        let (subscription, mut labels) =
            details.map(|d| (d.subscription, read_metadata(d.metadata))).unwrap_or_default();
        labels.extend(read_metadata(self.metadata));
        let distinct = |pick: fn(&Line) -> Option<Id>| {
            let mut ids: Vec<Id> = document.lines.iter().filter_map(pick).collect();
            ids.sort();
            ids.dedup();
            ids
        };
        let invoice = Invoice {
            customer: read_id(self.customer),
            subscription: read_id(subscription.or(self.subscription)),
            status,
            number: read_text(self.number),
            first: has_value(&self.billing_reason, "subscription_create"),
            invoiced: has_value(&self.collection_method.or(self.billing), "send_invoice"),
            currency: self.currency.0,
            amount_due: document.amount_due,
            amount_remaining: self.amount_remaining.unwrap_or(self.amount_due).0,
            attempt_count: self.attempt_count.unwrap_or(0).min(i32::MAX as u32),
            next_attempt: read_time(self.next_payment_attempt),
            due_date: read_time(self.due_date),
            finalized_at: read_time(self.status_transitions.and_then(|transitions| transitions.finalized_at)),
            email: read_text(self.customer_email),
            name: read_text(self.customer_name),
            hosted_url: read_url(self.hosted_invoice_url),
            pdf_url: read_url(self.invoice_pdf),
            charge: read_id(self.charge),
            payment_intent: read_id(self.payment_intent),
            product_attributes: ProductAttributes {
                products: distinct(|line| line.product.clone()),
                prices: distinct(|line| line.price.clone()),
                metadata: labels,
                managed: is_on(self.managed_payments),
            },
            has_more_lines: document.more_lines,
            is_for_update: has_value(&self.billing_reason, "subscription_update"),
            test_clock: read_id(self.test_clock),
        };
        ParsedObject { id: read_id(self.id), object: invoice.into(), document: Some(document), embedded: Vec::new() }
    }

    fn read_document(&mut self, status: InvoiceStatus) -> ReceiptDetails {
        let (total, amount_due) = (self.total.0, self.amount_due.0);
        let amount_paid =
            self.amount_paid.map_or(if status == InvoiceStatus::Paid { amount_due } else { 0 }, |paid| paid.0);
        let credit_notes = read_amount(self.pre_payment_credit_notes_amount);
        // Any other difference between `total` and `amount_due` is a transfer from or to the customer's balance.
        let from_balance = amount_due - (total - credit_notes);
        let credit = (-from_balance).min(-read_amount(self.starting_balance)).max(0);
        let carried = from_balance + credit;
        let is_outside = self.paid_out_of_band == Some(true) || read_amount(self.amount_paid_off_stripe) > 0;
        let settlement = match amount_due {
            0 if carried < 0 => Settlement::Carried,
            0 => Settlement::Credit,
            _ if is_outside || amount_paid == 0 => Settlement::OutsideStripe,
            _ => Settlement::Charged,
        };

        let raw_taxes = self.total_taxes.take().or(self.total_tax_amounts.take()).unwrap_or_default();
        let reverse_charge =
            has_value(&self.customer_tax_exempt, "reverse") || raw_taxes.iter().any(RawTax::is_reverse_charge);
        let rates = self.default_tax_rates.take().unwrap_or_default();
        let mut taxes: Vec<Tax> = raw_taxes.into_iter().map(|tax| tax.read(&rates)).collect();
        if taxes.is_empty() {
            taxes.push(Tax { amount: read_amount(self.tax), ..Tax::default() });
        }
        taxes.retain(|tax| tax.amount != 0);

        let subtotal = self.subtotal.map_or(total, |subtotal| subtotal.0);
        let shipping = read_amount(self.amount_shipping);
        let added_tax: i64 = taxes.iter().filter(|tax| !tax.inclusive).map(|tax| tax.amount).sum();
        // Stripe's subtotal is net of line discounts while its line amounts are not, and old API versions omit discount
        // amounts. The discount is therefore derived from `total`, which is reliable.
        let pretax_credits = self.total_pretax_credit_amounts.iter().flatten();
        let billing_credits: i64 = pretax_credits
            .filter(|credit| has_value(&credit.credit_type, "credit_balance_transaction"))
            .map(|credit| credit.amount.0)
            .sum();
        let off_subtotal = (subtotal + shipping + added_tax - billing_credits - total).max(0);
        let stated: i64 = self.total_discount_amounts.iter().flatten().map(|discount| discount.amount.0).sum();
        let discount = stated.max(off_subtotal);
        ReceiptDetails {
            currency: self.currency.0.clone(),
            paid_at: read_time(self.status_transitions.as_ref().and_then(|transitions| transitions.paid_at)),
            more_lines: self.lines.as_ref().is_some_and(|lines| lines.has_more),
            lines: read_items(self.lines.take()).into_iter().map(RawLine::read).collect(),
            subtotal: subtotal + discount - off_subtotal,
            discount,
            shipping,
            taxes,
            total,
            credit_notes,
            credit,
            carried,
            amount_due,
            amount_paid: if settlement == Settlement::OutsideStripe { amount_due } else { amount_paid },
            settlement,
            customer_name: self.customer_name.as_ref().and_then(|name| Text(name.0.clone()).into_optional_text()),
            customer_address: self.customer_address.take().map(Address::read_address_lines).unwrap_or_default(),
            customer_tax_ids: self
                .customer_tax_ids
                .take()
                .into_iter()
                .flatten()
                .filter_map(|id| read_text(id.value))
                .collect(),
            seller_tax_ids: self.account_tax_ids.take().into_iter().flatten().map(|id| (id.0, None)).collect(),
            reverse_charge,
            billing_credits,
            custom_fields: self
                .custom_fields
                .take()
                .into_iter()
                .flatten()
                .map(|field| (field.name.0, field.value.0))
                .collect(),
            memo: read_text(self.description.take()),
            footer: read_text(self.footer.take()),
        }
    }
}

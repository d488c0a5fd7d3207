//! Fields derived from a record for display, search and reports.

use std::collections::BTreeSet;

use icu_normalizer::DecomposingNormalizerBorrowed;
use jiff::Timestamp;

use crate::object::{InvoiceStatus, Object, SubscriptionTerms};
use crate::projection::record::Milestone;
use crate::{Money, Record};

/// The maximum byte length of a search token: longer than any address, and short enough for an index.
const LONGEST_TERM: usize = 400;

/// The denormalized status fields of an invoice or a subscription.
#[derive(Default)]
pub struct IndexedFields {
    pub status: Option<&'static str>,
    /// Whether the object is an open invoice, or a subscription that has not ended.
    pub is_running: bool,
    /// The next payment attempt or the period end, when a Stripe event is expected. `None` on a test clock.
    pub expected_at: Option<Timestamp>,
    pub failed_at: Option<Timestamp>,
    pub amount: Option<Money>,
}

/// Builds the search token that matches a whole address or invoice number.
pub fn build_exact_token(text: &str) -> String {
    format!("={}", text.trim().to_lowercase())
}

/// Builds one search token per word of `name`, ignoring case and accents.
pub fn build_name_tokens(name: &str) -> Vec<String> {
    let plain = DecomposingNormalizerBorrowed::new_nfkd().normalize(name).to_lowercase();
    let plain = plain.replace(|c| ('\u{300}'..='\u{36f}').contains(&c), "");
    let words = plain.split(|c: char| c.is_whitespace() || c.is_ascii_punctuation() || c == '’');
    words.filter(|word| !word.is_empty()).map(|word| format!("~{word}")).collect()
}

impl Record {
    /// Returns the name and email address of the record's customer or payer.
    pub fn get_name_and_email(&self) -> (Option<&str>, Option<&str>) {
        let (name, email) = match self.state() {
            Some(Object::Customer(customer)) => (&customer.name, customer.email.as_ref()),
            Some(Object::Session(session)) => (&session.name, session.email.as_ref()),
            Some(Object::Charge(c)) => (&c.name, c.receipt_email.as_ref().or(c.billing_email.as_ref())),
            Some(Object::Invoice(invoice)) if invoice.customer.is_none() => (&invoice.name, invoice.email.as_ref()),
            _ => (&None, None),
        };
        let billed = self.get_invoice_recipient();
        (
            name.as_deref().or(billed.and_then(|billed| billed.name.as_deref())),
            email.or(billed.map(|billed| &billed.email)).map(String::as_str),
        )
    }

    pub fn build_search_tokens(&self) -> BTreeSet<String> {
        let (name, email) = self.get_name_and_email();
        let other = match self.state() {
            Some(Object::Invoice(invoice)) => invoice.number.as_deref(),
            Some(Object::CreditNote(note)) => note.number.as_deref(),
            Some(Object::Charge(charge)) => charge.billing_email.as_deref(),
            _ => None,
        };
        let other = other
            .into_iter()
            .chain(self.profile.account_id.as_deref())
            .chain(self.profile.contacts.iter().filter_map(|c| c.phone.as_deref()));
        let exact = self.list_addresses().iter().map(String::as_str).chain(email).chain(other).map(build_exact_token);
        let words = name.map(build_name_tokens).unwrap_or_default().into_iter().take(32);
        exact.chain(words).filter(|term| term.len() <= LONGEST_TERM && !term.contains(char::is_control)).collect()
    }

    pub fn get_indexed_fields(&self) -> IndexedFields {
        let Some(object) = self.state() else { return IndexedFields::default() };
        let is_real = |_: &Timestamp| object.test_clock().is_none();
        match object {
            Object::Invoice(invoice) => IndexedFields {
                status: Some(invoice.status.into()),
                is_running: invoice.status == InvoiceStatus::Open,
                expected_at: invoice.next_attempt.filter(is_real),
                failed_at: self.get_milestone(Milestone::PaymentFailed),
                amount: Some(invoice.currency.with_amount(match invoice.status {
                    InvoiceStatus::Open => invoice.amount_remaining,
                    _ => invoice.amount_due,
                })),
            },
            Object::Subscription(subscription) => IndexedFields {
                status: Some(subscription.status.into()),
                is_running: !subscription.has_ended(),
                expected_at: subscription.period_end.filter(is_real),
                ..IndexedFields::default()
            },
            _ => IndexedFields::default(),
        }
    }
}

impl Object {
    /// Returns the fields that determine which messages are sent, as text. They are the same in every API version, so
    /// two states of an object differ exactly when their summaries do.
    pub fn build_summary(&self) -> Vec<(&'static str, String)> {
        fn format_value(value: Option<impl ToString>) -> String {
            value.map(|value| value.to_string()).unwrap_or_default()
        }
        let date = |time: Option<Timestamp>| format_value(time.map(|time| time.strftime("%F %T")));
        match self {
            Self::Customer(customer) if customer.deleted => vec![("status", "deleted".into())],
            Self::Customer(customer) => vec![
                ("name", format_value(customer.name.as_ref())),
                ("email", format_value(customer.email.as_ref())),
                ("languages", customer.locales.join(", ")),
                ("payment method", format_value(customer.payment_method.as_ref())),
                (
                    "discount",
                    format_value(customer.terms.as_ref().map(|terms| terms.discount.as_deref().unwrap_or("none"))),
                ),
                ("balance", format_value(customer.terms.as_ref().map(|terms| terms.balance))),
            ],
            Self::Subscription(subscription) => vec![
                ("status", <&str>::from(subscription.status).into()),
                ("plan", subscription.plan.build_signature()),
                ("period ends", date(subscription.period_end)),
                ("trial ends", date(subscription.trial_end)),
                ("cancels on", date(subscription.cancels_on)),
                ("payment method", format_value(subscription.payment_method.as_ref())),
                ("terms", format_value(subscription.terms.as_ref().map(format_terms))),
            ],
            Self::Invoice(invoice) => vec![
                ("number", format_value(invoice.number.as_ref())),
                ("status", <&str>::from(invoice.status).into()),
                ("remaining", invoice.currency.with_amount(invoice.amount_remaining).to_string()),
                ("attempts", invoice.attempt_count.to_string()),
                ("next attempt", date(invoice.next_attempt)),
                ("due", date(invoice.due_date)),
            ],
            Self::Price(price) => vec![("amount", format_value(price.item.compute_amount()))],
            Self::Product(product) => vec![("name", format_value(product.name.as_ref()))],
            _ => Vec::new(),
        }
    }
}

fn format_terms(terms: &SubscriptionTerms) -> String {
    let flags = [(terms.collection_pause.is_some(), "collection paused"), (terms.is_taxed, "taxed")];
    let ids = terms.discounts.iter().chain(&terms.schedule).map(|id| &**id);
    let parts = Vec::from_iter(flags.into_iter().filter_map(|(is_set, name)| is_set.then_some(name)).chain(ids));
    if parts.is_empty() { "standard".into() } else { parts.join(", ") }
}

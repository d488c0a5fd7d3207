//! Charges, PaymentIntents, refunds, credit notes and disputes.

use std::collections::BTreeMap;

use billhook_domain::object::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::customer::RawCard;
use super::field::*;
use super::{ParsedObject, ReadError, parse};

#[derive(Deserialize)]
pub(super) struct RawCharge {
    id: Ref,
    customer: Option<Ref>,
    payment_intent: Option<Ref>,
    status: Option<Text>,
    captured: Option<bool>,
    currency: Code,
    amount: Amount,
    amount_captured: Option<Amount>,
    description: Option<Text>,
    receipt_email: Option<Text>,
    receipt_url: Option<Text>,
    billing_details: Option<Payer>,
    payment_method: Option<Ref>,
    payment_method_details: Option<TypedDetails>,
    presentment_details: Option<Presentment>,
    outcome: Option<Outcome>,
    failure_code: Option<Text>,
    metadata: RawMetadata,
    managed_payments: Option<FeatureToggle>,
    // Before 2022-11-15.
    refunds: Option<List<RawRefund>>,
    // Before 2025-03-31.
    #[serde(default, deserialize_with = "deserialize_present")]
    invoice: Option<Option<Ref>>,
}

#[derive(Default, Deserialize)]
struct Payer {
    email: Option<Text>,
    name: Option<Text>,
}

/// An object whose `type` names its own member that has the details.
#[derive(Deserialize)]
struct TypedDetails(BTreeMap<Text, Box<RawValue>>);

impl TypedDetails {
    /// Returns the type, and its details if they can be read.
    fn read<T: DeserializeOwned>(&self) -> Option<(String, Option<T>)> {
        let get_json = |name: &str| Some(self.0.get(&Text(name.into()))?.get());
        let type_name =
            get_json("type").map_or(Some("card".into()), |json| read_text(serde_json::from_str(json).ok()))?;
        let details = get_json(&type_name).and_then(|json| serde_json::from_str(json).ok());
        Some((type_name, details))
    }
}

#[derive(Default, Deserialize)]
struct ActionDetails {
    #[serde(alias = "hosted_instructions_url", alias = "hosted_verification_url")]
    hosted_voucher_url: Option<Text>,
    #[serde(alias = "expires_after")]
    expires_at: Option<Time>,
}

fn read_next_action(action: &TypedDetails, method_types: &[Text]) -> Option<NextAction> {
    let (type_name, details) = action.read::<ActionDetails>()?;
    let details = details.unwrap_or_default();
    let url = read_url(details.hosted_voucher_url);
    let action_type = match type_name.as_str() {
        "verify_with_microdeposits" => NextActionType::Microdeposits,
        _ if url.is_some() => NextActionType::Instructions,
        "use_stripe_sdk" | "card_await_notification" => NextActionType::BankConfirmation,
        // Wallets redirect too.
        "redirect_to_url" if method_types.iter().all(|method| method.0 == "card") => NextActionType::BankConfirmation,
        _ => NextActionType::Other,
    };
    Some(NextAction { action_type, url, expires_at: read_time(details.expires_at) })
}

#[derive(Deserialize)]
struct Outcome {
    reason: Option<Text>,
}

impl RawCharge {
    pub(super) fn read(self) -> ParsedObject {
        let status = match read_text(self.status).as_deref() {
            Some("succeeded" | "paid") if self.captured != Some(false) => PaymentStatus::Succeeded,
            Some("pending") => PaymentStatus::Processing,
            Some("failed") => PaymentStatus::Failed,
            _ => PaymentStatus::Waiting,
        };
        let payer = self.billing_details.unwrap_or_default();
        let decline_code = read_text(self.outcome.and_then(|outcome| outcome.reason)).or(read_text(self.failure_code));
        let (mut card, mut other_method) = (None, None);
        if let Some((type_name, details)) = self.payment_method_details.and_then(|details| details.read::<RawCard>()) {
            let details = details.and_then(RawCard::read);
            match type_name.as_str() {
                "card" | "card_present" | "interac_present" => card = details,
                _ => other_method = Some(OtherMethod { type_name, last4: details.map(|details| details.last4) }),
            }
        }
        let charge = Charge {
            customer: read_id(self.customer),
            invoice_stated: self.invoice.is_some(),
            invoice: read_id(self.invoice.flatten()),
            payment_intent: read_id(self.payment_intent),
            status,
            amount: self
                .currency
                .0
                .with_amount(self.amount_captured.filter(|captured| captured.0 > 0).unwrap_or(self.amount).0),
            description: read_text(self.description),
            receipt_email: read_text(self.receipt_email),
            billing_email: read_text(payer.email),
            name: read_text(payer.name),
            receipt_url: read_url(self.receipt_url),
            card,
            other_method,
            presentment: read_presentment(self.presentment_details, Some(&self.currency.0)),
            decline_code: decline_code.filter(|_| status == PaymentStatus::Failed),
            product_attributes: ProductAttributes {
                metadata: read_metadata(self.metadata),
                managed: is_on(self.managed_payments),
                ..ProductAttributes::default()
            },
        };
        let mut embedded: Vec<_> =
            read_items(self.refunds).into_iter().flat_map(|refund| refund.read().into_objects()).collect();
        // A card that was saved before billhook was set up has no event of its own.
        if let (Some(method), Some(_), Some(Card { expires: Some(_), .. })) =
            (self.payment_method, &charge.customer, &charge.card)
        {
            embedded.push((
                method.0,
                PaymentMethod { customer: charge.customer.clone(), card: charge.card.clone() }.into(),
            ));
        }
        ParsedObject { embedded, ..ParsedObject::new(self.id, charge) }
    }
}

#[derive(Deserialize)]
pub(super) struct RawPaymentIntent {
    id: Ref,
    customer: Option<Ref>,
    status: Text,
    receipt_email: Option<Text>,
    last_payment_error: Option<PaymentError>,
    latest_charge: Option<Ref>,
    capture_method: Option<Text>,
    next_action: Option<TypedDetails>,
    payment_method_types: Option<Vec<Text>>,
    managed_payments: Option<FeatureToggle>,
    // Before 2025-03-31.
    invoice: Option<Ref>,
}

#[derive(Deserialize)]
struct PaymentError {
    code: Option<Text>,
    decline_code: Option<Text>,
}

impl RawPaymentIntent {
    pub(super) fn read(self) -> ParsedObject {
        let method_types = self.payment_method_types.unwrap_or_default();
        let intent = PaymentIntent {
            latest_charge: read_id(self.latest_charge),
            next_action: self.next_action.and_then(|action| read_next_action(&action, &method_types)),
            is_manual_capture: has_value(&self.capture_method, "manual"),
            managed: is_on(self.managed_payments),
            customer: read_id(self.customer),
            invoice: read_id(self.invoice),
            status: match self.status.0.as_str() {
                "succeeded" => PaymentStatus::Succeeded,
                "processing" | "requires_capture" => PaymentStatus::Processing,
                _ => PaymentStatus::Waiting,
            },
            receipt_email: read_text(self.receipt_email),
            decline_code: self
                .last_payment_error
                .and_then(|error| read_text(error.decline_code).or(read_text(error.code))),
        };
        ParsedObject::new(self.id, intent)
    }
}

#[derive(Deserialize)]
pub(super) struct RawInvoicePayment<'a> {
    id: Ref,
    invoice: Ref,
    status: Option<Text>,
    #[serde(borrow)]
    payment: PaymentReference<'a>,
}

#[derive(Deserialize)]
struct PaymentReference<'a> {
    #[serde(borrow)]
    payment_intent: Option<&'a RawValue>,
    charge: Option<Ref>,
}

impl RawInvoicePayment<'_> {
    pub(super) fn read(self, json_path: &str) -> Result<ParsedObject, ReadError> {
        let json_path = format!("{json_path}.payment.payment_intent");
        let intent = self.payment.payment_intent.map(|raw| raw.get().as_bytes());
        let expanded =
            intent.filter(|json| json.starts_with(b"{")).map(|json| parse::<RawPaymentIntent>(json, &json_path));
        let payment = InvoicePayment {
            invoice: self.invoice.0,
            payment_intent: read_id(intent.map(|json| parse(json, &json_path)).transpose()?),
            charge: read_id(self.payment.charge),
            cancelled: has_value(&self.status, "canceled"),
        };
        let embedded = expanded.transpose()?.into_iter().flat_map(|intent| intent.read().into_objects()).collect();
        Ok(ParsedObject { embedded, ..ParsedObject::new(self.id, payment) })
    }
}

#[derive(Deserialize)]
pub(super) struct RawRefund {
    id: Ref,
    charge: Option<Ref>,
    payment_intent: Option<Ref>,
    status: Option<Text>,
    reason: Option<Text>,
    currency: Code,
    amount: Amount,
    created: Time,
    pending_reason: Option<Text>,
    presentment_details: Option<Presentment>,
    // Since 2026-07-29.
    customer: Option<Ref>,
}

impl RawRefund {
    pub(super) fn read(self) -> ParsedObject {
        let refund = Refund {
            awaits_funds: has_value(&self.status, "pending") && has_value(&self.pending_reason, "insufficient_funds"),
            presentment: read_presentment(self.presentment_details, Some(&self.currency.0)),
            customer: read_id(self.customer),
            charge: read_id(self.charge),
            payment_intent: read_id(self.payment_intent),
            status: read_text(self.status).and_then(|status| status.parse().ok()).unwrap_or_default(),
            amount: self.currency.0.with_amount(self.amount.0),
            created: self.created.0,
            releases_hold: has_value(&self.reason, "expired_uncaptured_charge"),
        };
        ParsedObject::new(self.id, refund)
    }
}

#[derive(Deserialize)]
pub(super) struct RawCreditNote {
    id: Ref,
    customer: Option<Ref>,
    invoice: Option<Ref>,
    number: Option<Text>,
    status: Option<Text>,
    currency: Code,
    amount: Amount,
    pdf: Option<Text>,
    // Before 2025-03-31.
    refund: Option<Ref>,
    // Since 2025-03-31.
    refunds: Option<Vec<NoteRefund>>,
}

#[derive(Deserialize)]
struct NoteRefund {
    refund: Option<Ref>,
}

impl RawCreditNote {
    pub(super) fn read(self) -> ParsedObject {
        let refunds = self.refunds.into_iter().flatten().map(|entry| entry.refund).chain([self.refund]);
        let note = CreditNote {
            customer: read_id(self.customer),
            invoice: read_id(self.invoice),
            number: read_text(self.number),
            amount: self.currency.0.with_amount(self.amount.0),
            refunds: refunds.filter_map(read_id).collect(),
            pdf_url: read_url(self.pdf),
            void: has_value(&self.status, "void"),
        };
        ParsedObject::new(self.id, note)
    }
}

#[derive(Deserialize)]
pub(super) struct RawDispute {
    id: Ref,
    charge: Option<Ref>,
    status: Text,
    reason: Option<Text>,
    currency: Code,
    amount: Amount,
    evidence_details: Option<Evidence>,
}

#[derive(Deserialize)]
struct Evidence {
    due_by: Option<Time>,
}

impl RawDispute {
    pub(super) fn read(self) -> ParsedObject {
        let dispute = Dispute {
            charge: read_id(self.charge),
            amount: self.currency.0.with_amount(self.amount.0),
            status: self.status.0,
            reason: read_text(self.reason),
            evidence_due: read_time(self.evidence_details.and_then(|evidence| evidence.due_by)),
        };
        ParsedObject::new(self.id, dispute)
    }
}

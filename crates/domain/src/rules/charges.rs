//! Standalone charges: `charge_receipt` and `charge_failed`. Also disputes, which have no customer message.

use jiff::SignedDuration;

use super::descriptor::{KindDescriptor, OFF_BY_DEFAULT};
use super::payment::Payment;
use super::{DecisionContext, KindFamily, NotSendable, ProcessingContext, receipts, require, samples};
use crate::EmailAction::{DownloadPdf, UpdatePaymentMethod, ViewBilling, ViewReceipt};
use crate::object::{Charge, Object, PaymentIntent, PaymentStatus};
use crate::{Content, DeclineReason, Event, Fact, Id, Kind, Line, Reason, ReceiptDetails, StripeQuery, Variant};

pub(super) const FAMILY: KindFamily = KindFamily { kinds: KINDS, on_event };

const KINDS: &[KindDescriptor] = &[
    KindDescriptor {
        trigger: "charge.succeeded or charge.captured",
        stops_if: "It belongs to an invoice or a Session",
        replaces: Some("Successful payments"),
        defaults: &[OFF_BY_DEFAULT],
        stripe_events: &["charge.succeeded", "charge.captured"],
        variants: &[Variant::Charged],
        list_actions: |_, _| &[ViewReceipt, DownloadPdf, ViewBilling],
        build_sample: samples::build_receipt,
        recheck: check_charge_paid,
        ..KindDescriptor::for_payment(Kind::ChargeReceipt)
    },
    KindDescriptor {
        trigger: "charge.failed",
        stops_if: "It belongs to an invoice or a Session, or a later attempt is under way",
        defaults: &[OFF_BY_DEFAULT],
        stripe_events: &["charge.failed"],
        list_actions: |_, _| &[UpdatePaymentMethod],
        build_sample: |variant| Content {
            decline: Some(DeclineReason::Expired),
            card: samples::build_card(),
            ..samples::build_payment(variant)
        },
        recheck: check_charge_failed,
        ..KindDescriptor::for_payment(Kind::ChargeFailed)
    },
];

fn on_event(context: &mut ProcessingContext<'_>, event: &Event, id: &Id, object: &Object) {
    match object {
        Object::Charge(charge) => on_charge(context, &event.name, id, charge),
        Object::Dispute(_) => on_dispute(context, &event.name, id),
        _ => {}
    }
}

fn on_charge(context: &mut ProcessingContext<'_>, name: &str, id: &Id, charge: &Charge) {
    let fact = match (name, charge.status) {
        ("charge.succeeded" | "charge.captured", PaymentStatus::Succeeded) => Fact::ChargePaid,
        ("charge.failed", _) => Fact::ChargeFailed,
        _ => return,
    };
    if charge.invoice.is_some() {
        return context.record_skip_reason("the payment is told through its invoice");
    }
    context.emit_transition(id, charge.customer.as_ref(), fact);
}

fn on_dispute(context: &mut ProcessingContext<'_>, name: &str, id: &Id) {
    match name {
        "charge.dispute.created" => context.emit_transition(id, None, Fact::DisputeOpened),
        "charge.dispute.closed" => context.emit_transition(id, None, Fact::DisputeClosed),
        _ => {}
    }
}

/// Skips the webhook of a charge that pays an invoice. Since API version 2025-03-31, only a later event shows that.
pub(crate) fn require_no_invoice(context: &DecisionContext<'_>) -> Result<(), NotSendable> {
    const MAX_WAIT: SignedDuration = SignedDuration::from_secs(30);
    let payment = Payment::resolve(context);
    if payment.invoice.is_some() {
        return Err(NotSendable::skip(Reason::ChargeHasParent));
    }
    let may_have_invoice = payment.charge.is_some_and(|charge| !charge.invoice_stated && charge.customer.is_some());
    if let Some(id) = payment.intent_id.filter(|_| may_have_invoice) {
        context.defer_until(context.message.raised_at + MAX_WAIT, Reason::PaymentEventsPending, [id])?;
        context.fetch_optional(StripeQuery::InvoicesOfPayment(id.clone()));
    }
    Ok(())
}

/// Returns the payment if it provably belongs to no invoice and no Checkout Session, else skips the message.
fn require_standalone_payment<'a>(context: &DecisionContext<'a>, charge: &Charge) -> Result<Payment<'a>, NotSendable> {
    let payment = Payment::resolve(context);
    payment.list_parent_queries().try_for_each(|query| context.fetch_required(query).map(drop))?;
    if payment.invoice.is_some() || payment.session.is_some() {
        return Err(NotSendable::skip(Reason::ChargeHasParent));
    }
    // A paid Session's event arrives within the hold, but a Session has no event while its buyer is still retrying.
    let events_prove_it =
        charge.invoice_stated && (payment.intent_id.is_none() || charge.status != PaymentStatus::Failed);
    if !events_prove_it && (context.responses.is_none() || payment.intent_id.is_none()) {
        return Err(NotSendable::skip(Reason::ChargeParentUnknown));
    }
    Ok(payment)
}

fn check_charge_paid(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let charge: &Charge = context.get_cached_object()?;
    let payment = require_standalone_payment(context, charge)?;
    receipts::require_no_other_receipt(context, &payment)?;
    let amount = charge.amount.amount;
    let document = ReceiptDetails {
        currency: charge.amount.currency.clone(),
        paid_at: Some(context.message.transition.at),
        lines: vec![Line { description: charge.description.clone(), amount, ..Line::default() }],
        subtotal: amount,
        total: amount,
        amount_due: amount,
        amount_paid: amount,
        ..ReceiptDetails::default()
    };
    Ok(receipts::build_receipt_content(document, &payment))
}

fn check_charge_failed(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let charge: &Charge = context.get_cached_object()?;
    let payment = require_standalone_payment(context, charge)?;
    if let Some(id) = payment.intent_id {
        let status = context.recheck::<PaymentIntent>(id, StripeQuery::PaymentIntent)?.map(|intent| intent.status);
        let is_paid = status == Some(PaymentStatus::Succeeded)
            || context
                .find_referencing::<Charge>(id)
                .iter()
                .any(|(_, other, _)| other.status == PaymentStatus::Succeeded);
        require(!is_paid, Reason::LaterAttemptSucceeded)?;
        require(!payment.has_newer_payment(context, context.message.transition.at), Reason::NewChargeProcessing)?;
    }
    Ok(Content {
        amount: Some(charge.amount.clone()),
        decline: charge.decline_code.as_deref().and_then(DeclineReason::from_code),
        card: charge.card.clone(),
        other_method: charge.other_method.clone(),
        presentment: charge.presentment.clone(),
        ..Content::default()
    })
}

//! Refunds and credit notes: `refund_issued`, `refund_failed` and `credit_note_issued`.

use super::descriptor::{AmountRole, KindDescriptor, OFF_BY_DEFAULT};
use super::payment::Payment;
use super::{DecisionContext, KindFamily, NotSendable, ProcessingContext, require, samples};
use crate::EmailAction::{DownloadCreditNote, ViewBilling, ViewReceipt};
use crate::object::{Charge, CreditNote, FromObject, Invoice, Object, PaymentStatus, Refund, RefundStatus};
use crate::projection::record::Milestone;
use crate::{Content, Event, Fact, Id, Kind, Reason, StripeQuery, Variant};

pub(super) const FAMILY: KindFamily = KindFamily { kinds: KINDS, on_event };

const KINDS: &[KindDescriptor] = &[
    KindDescriptor {
        trigger: "A refund is pending or has succeeded",
        stops_if: "It has failed or was cancelled",
        replaces: Some("Refunds"),
        stripe_events: &["charge.refunded", "charge.refund.updated", "refund.created", "refund.updated"],
        list_actions: |_, _| &[ViewReceipt, DownloadCreditNote],
        amount_role: AmountRole::Credited,
        build_sample: samples::build_credit_note,
        recheck: check_refund_issued,
        ..KindDescriptor::for_payment(Kind::RefundIssued)
    },
    KindDescriptor {
        trigger: "A refund fails",
        stops_if: "The customer was not notified of the refund",
        stripe_events: &["refund.failed"],
        variants: &[Variant::Failed, Variant::Cancelled],
        build_sample: samples::build_payment,
        recheck: check_refund_failed,
        ..KindDescriptor::for_payment(Kind::RefundFailed)
    },
    KindDescriptor {
        trigger: "credit_note.created with no refund",
        stops_if: "It is void",
        replaces: Some("Send finalized invoices and credit notes to customers"),
        defaults: &[OFF_BY_DEFAULT],
        stripe_events: &["credit_note.created", "credit_note.voided"],
        list_actions: |_, _| &[DownloadCreditNote, ViewBilling],
        amount_role: AmountRole::Credited,
        build_sample: samples::build_credit_note,
        recheck: check_credit_note,
        ..KindDescriptor::new(Kind::CreditNoteIssued)
    },
];

fn on_event(context: &mut ProcessingContext<'_>, event: &Event, id: &Id, object: &Object) {
    match object {
        Object::Charge(charge) => on_charge(context, event, charge),
        Object::Refund(refund) => on_refund(context, id, refund, None),
        Object::CreditNote(note) => on_credit_note(context, &event.name, id, note),
        _ => {}
    }
}

fn on_charge(context: &mut ProcessingContext<'_>, event: &Event, charge: &Charge) {
    for (id, object) in &event.embedded {
        if let ("charge.refunded", Some(refund)) = (event.name.as_str(), Refund::of(object)) {
            on_refund(context, id, refund, charge.customer.as_ref());
        }
    }
}

fn on_refund(context: &mut ProcessingContext<'_>, id: &Id, refund: &Refund, customer: Option<&Id>) {
    let customer = refund.customer.as_ref().or(customer);
    if refund.awaits_funds {
        context.set_milestone(id, Milestone::AwaitedFunds);
    }
    let has_awaited_funds =
        context.get_record(id).is_some_and(|record| record.get_milestone(Milestone::AwaitedFunds).is_some());
    match refund.status {
        _ if refund.releases_hold => {
            context.record_skip_reason("the refund only releases a charge that was never captured")
        }
        RefundStatus::Pending if has_awaited_funds => context.record_skip_reason(Reason::RefundAwaitsFunds),
        RefundStatus::Succeeded if has_awaited_funds => {
            context.emit_transition(id, customer, Fact::RefundIssued(refund.amount.clone()))
        }
        RefundStatus::Pending | RefundStatus::Succeeded => {
            context.emit_transition_at(id, customer, Fact::RefundIssued(refund.amount.clone()), refund.created)
        }
        RefundStatus::Failed => context.emit_transition(id, customer, Fact::RefundFailed(refund.amount.clone())),
        RefundStatus::Canceled => context.emit_transition(id, customer, Fact::RefundCancelled(refund.amount.clone())),
        _ => {}
    }
}

fn on_credit_note(context: &mut ProcessingContext<'_>, name: &str, id: &Id, note: &CreditNote) {
    match name {
        "credit_note.created" if note.refunds.is_empty() => {
            context.emit_transition(id, note.customer.as_ref(), Fact::CreditNoteIssued)
        }
        "credit_note.created" => context.record_skip_reason("its refund's message covers the credit note"),
        _ => {}
    }
}

fn build_refund_content(context: &DecisionContext<'_>, refund: &Refund) -> Content {
    let payment = Payment::resolve(context);
    let (charge, invoice) = (payment.charge, payment.invoice.and_then(|id| context.get_cached::<Invoice>(id)));
    let fully_refunded = charge.filter(|charge| charge.amount == refund.amount);
    Content {
        amount: Some(refund.amount.clone()),
        presentment: refund.presentment.clone().or(fully_refunded.and_then(|charge| charge.presentment.clone())),
        date: Some(refund.created),
        invoice_number: invoice.and_then(|invoice| invoice.number.clone()),
        card: charge.and_then(|charge| charge.card.clone()),
        other_method: charge.and_then(|charge| charge.other_method.clone()),
        ..Content::default()
    }
}

fn check_refund_issued(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let refund: &Refund = context.refresh_object(StripeQuery::Refund)?;
    require(refund.status != RefundStatus::Failed, Reason::RefundFailed)?;
    require(refund.status != RefundStatus::Canceled, Reason::RefundCancelled)?;
    require(!refund.awaits_funds, Reason::RefundAwaitsFunds)?;
    if let Some(id) = refund.charge.as_ref() {
        let is_uncaptured =
            context.get_cached::<Charge>(id).is_some_and(|charge| charge.status == PaymentStatus::Waiting);
        // The event of its capture may be missing.
        if is_uncaptured {
            context.fetch_optional(StripeQuery::Charge(id.clone()));
        }
        require(!is_uncaptured, Reason::ChargeNotCaptured)?;
    }
    let note = context
        .find_referencing::<CreditNote>(context.object_id())
        .pop()
        .map(|(_, note, _)| note)
        .filter(|note| !note.void);
    Ok(Content {
        number: note.and_then(|note| note.number.clone()),
        pdf_url: note.and_then(|note| note.pdf_url.clone()),
        page_url: Payment::resolve(context).charge.and_then(|charge| charge.receipt_url.clone()),
        ..build_refund_content(context, refund)
    })
}

fn check_refund_failed(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    require(context.was_notified(context.object_id(), Kind::RefundIssued), Reason::RefundNotAnnounced)?;
    let variant = if let Fact::RefundCancelled(_) = context.fact() { Variant::Cancelled } else { Variant::Failed };
    Ok(Content { variant, ..build_refund_content(context, context.get_cached_object()?) })
}

fn check_credit_note(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let note: &CreditNote = context.get_cached_object()?;
    require(!note.void, Reason::CreditNoteVoid)?;
    Ok(Content {
        amount: Some(note.amount.clone()),
        number: note.number.clone(),
        pdf_url: note.pdf_url.clone(),
        ..Content::default()
    })
}

//! Checkout Sessions: their receipts, `payment_pending` and `checkout_failed`.

use jiff::Timestamp;

use super::descriptor::KindDescriptor;
use super::payment::{Payment, list_next_actions};
use super::{DecisionContext, KindFamily, NotSendable, ProcessingContext, require, samples};
use crate::object::{Invoice, InvoiceStatus, Object, PaymentStatus, Session, SessionPayment};
use crate::projection::record::Milestone;
use crate::{Content, Event, Fact, Id, Kind, Reason, ReceiptDetails, StripeQuery, Variant};

pub(super) const FAMILY: KindFamily = KindFamily { kinds: KINDS, on_event };

const KINDS: &[KindDescriptor] = &[
    KindDescriptor {
        trigger: "checkout.session.completed while unpaid",
        stops_if: "It is paid, is authorized or has failed",
        stripe_events: &["checkout.session.completed"],
        variants: &[Variant::Unknown, Variant::Instructions, Variant::Microdeposits],
        list_actions: |content, _| list_next_actions(content, &[]),
        build_sample: samples::build_pending_payment,
        recheck: check_checkout_pending,
        ..KindDescriptor::for_payment(Kind::PaymentPending)
    },
    KindDescriptor {
        trigger: "checkout.session.async_payment_failed",
        stripe_events: &["checkout.session.async_payment_failed"],
        build_sample: samples::build_payment,
        recheck: check_checkout_failed,
        ..KindDescriptor::for_payment(Kind::CheckoutFailed)
    },
];

fn on_event(context: &mut ProcessingContext<'_>, event: &Event, id: &Id, object: &Object) {
    match object {
        Object::Session(session) => on_session(context, event, id, session),
        Object::Charge(charge) if event.name == "charge.captured" => {
            emit_if_captured(context, charge.payment_intent.as_ref())
        }
        Object::PaymentIntent(intent) if intent.is_manual_capture => emit_if_captured(context, Some(id)),
        _ => {}
    }
}

/// Returns when the merchant captured the payment `intent_id`, if that is known.
fn find_capture_time(context: &ProcessingContext<'_>, intent_id: &Id) -> Option<Timestamp> {
    let charge_ids = context.find_referencing(intent_id).into_iter().map(|(id, _)| id);
    let get_capture_time = |id: Id| {
        let record = context.get_record(&id)?;
        match record.state()? {
            Object::Charge(charge) if charge.status == PaymentStatus::Succeeded => record.as_of(),
            Object::PaymentIntent(intent) if intent.status == PaymentStatus::Succeeded => record.as_of(),
            _ => None,
        }
    };
    charge_ids.chain([intent_id.clone()]).filter_map(get_capture_time).min()
}

/// Emits `CheckoutPaid` for the Session of a captured payment, since Stripe has no event about the Session for that.
fn emit_if_captured(context: &mut ProcessingContext<'_>, intent_id: Option<&Id>) {
    let Some((intent_id, paid_at)) = intent_id.and_then(|id| Some((id, find_capture_time(context, id)?))) else {
        return;
    };
    for (id, object) in context.find_referencing(intent_id) {
        if let Object::Session(session) = object
            && let (SessionPayment::Unpaid, Some(details)) = (session.payment, session.pending_receipt)
        {
            let fact = Fact::CheckoutPaid(ReceiptDetails { paid_at: Some(paid_at), ..details }.into());
            context.emit_transition_at(&id, session.customer.as_ref(), fact, paid_at);
        }
    }
}

fn on_session(context: &mut ProcessingContext<'_>, event: &Event, id: &Id, session: &Session) {
    let step = event.name.trim_start_matches("checkout.session.");
    let fact = match (step, session.payment) {
        ("completed", SessionPayment::Unpaid) => Fact::CheckoutPending,
        ("async_payment_failed", _) if session.one_off => Fact::CheckoutFailed,
        ("async_payment_failed", _) => return context.record_skip_reason("the failure is told through its invoice"),
        ("completed" | "async_payment_succeeded", SessionPayment::Paid) => match &event.document {
            _ if !session.one_off || session.invoice.is_some() || session.makes_invoice => {
                return context.record_skip_reason("the receipt comes from its invoice");
            }
            Some(document) if document.total > 0 => {
                Fact::CheckoutPaid(ReceiptDetails { paid_at: Some(event.created), ..document.clone() }.into())
            }
            _ => return context.record_skip_reason("the sale is for no money"),
        },
        _ => return,
    };
    context.emit_transition(id, session.customer.as_ref(), fact);
    if session.pending_receipt.is_some() {
        emit_if_captured(context, session.payment_intent.as_ref());
    }
}

fn check_checkout_pending(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let session: &Session = context.refresh_object(StripeQuery::Session)?;
    require(session.payment != SessionPayment::Paid, Reason::SessionPaid)?;
    require(session.payment != SessionPayment::Failed, Reason::SessionFailed)?;
    if let Some(id) = &session.invoice {
        let status = context.recheck::<Invoice>(id, StripeQuery::Invoice)?.map(|invoice| invoice.status);
        require(status != Some(InvoiceStatus::Paid), Reason::SessionInvoicePaid)?;
        // A card that was declined on the page, before the buyer chose a bank debit, does not count.
        let failed_at =
            context.state_snapshot.get_record(id).and_then(|record| record.get_milestone(Milestone::PaymentFailed));
        let has_failed = failed_at >= Some(context.message.transition.at) || status == Some(InvoiceStatus::Void);
        require(!has_failed, Reason::SessionInvoiceFailed)?;
    }
    let payment = Payment::resolve(context);
    match (payment.intent_id, payment.invoice) {
        (Some(id), _) => context.fetch_optional(StripeQuery::PaymentIntent(id.clone())),
        (None, invoice) => invoice.and_then(|id| context.fetch_optional(StripeQuery::PaymentsOfInvoice(id.clone()))),
    };
    let charge_status = payment.charge.map(|charge| charge.status);
    let intent_status = payment.intent.map(|intent| intent.status);
    require(![charge_status, intent_status].contains(&Some(PaymentStatus::Succeeded)), Reason::SessionPaid)?;
    let is_authorized = charge_status == Some(PaymentStatus::Waiting)
        || payment.intent.is_some_and(|intent| intent.is_manual_capture && intent.status == PaymentStatus::Processing);
    require(!is_authorized, Reason::PaymentAuthorized)?;
    let next_action = payment.describe_next_action(context.now).filter(|content| content.variant != Variant::Bank);
    Ok(Content {
        amount: session.total.clone(),
        presentment: session.presentment.clone(),
        ..next_action.unwrap_or(Content { variant: Variant::Unknown, ..Content::default() })
    })
}

fn check_checkout_failed(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let session: &Session = context.get_cached_object()?;
    Ok(Content { amount: session.total.clone(), presentment: session.presentment.clone(), ..Content::default() })
}

//! `receipt` and `payment_recovered`.

use jiff::SignedDuration;

use super::descriptor::KindDescriptor;
use super::payment::Payment;
use super::subscription_content::find_known_charge;
use super::{DecisionContext, KindFamily, NotSendable, ProcessingContext, payment_events, plan_changes, samples};
use crate::EmailAction::{CancelSubscription, DownloadPdf, ViewBilling, ViewInvoice, ViewReceipt};
use crate::object::{Invoice, Object, PaymentIntent, Session, Subscription, TaxId, TaxRate};
use crate::{
    ChargeAmount, Content, EmailAction, Event, Fact, Id, Kind, MessageState, PendingEventStatus, Reason,
    ReceiptDetails, Remark, Settlement, StripeQuery, StripeResponse, Variant,
};

pub(super) const FAMILY: KindFamily = KindFamily { kinds: KINDS, on_event };

const KINDS: &[KindDescriptor] = &[
    KindDescriptor {
        trigger: "invoice.paid, or a paid one-off Checkout Session",
        stops_if: "The payment has another receipt",
        has_early_recheck: true,
        defaults: &["# It goes earlier if the other events of its payment have arrived.", r#"hold = "30s""#],
        replaces: Some("Successful payments"),
        stripe_events: &["invoice.paid", "checkout.session.completed", "checkout.session.async_payment_succeeded"],
        variants: VARIANTS,
        list_actions: list_receipt_actions,
        build_sample: samples::build_subscription_receipt,
        recheck: check_receipt,
        select_kind: select_receipt_kind,
        ..KindDescriptor::for_payment(Kind::Receipt)
    },
    KindDescriptor {
        trigger: "A receipt, after the customer was notified of a failure",
        replaces: Some("Successful payments"),
        variants: VARIANTS,
        list_actions: list_receipt_actions,
        build_sample: samples::build_subscription_receipt,
        recheck: check_receipt,
        select_kind: select_receipt_kind,
        ..KindDescriptor::for_payment(Kind::PaymentRecovered)
    },
];

const VARIANTS: &[Variant] = {
    use Variant::*;
    &[Charged, Credit, CreditNote, Carried, ToBalance, OutsideStripe]
};

fn list_receipt_actions(content: &Content, _has_signed_links: bool) -> &'static [EmailAction] {
    if content.number.is_some() {
        &[ViewInvoice, DownloadPdf, ViewBilling, CancelSubscription]
    } else {
        &[ViewReceipt, DownloadPdf, ViewBilling, CancelSubscription]
    }
}

fn check_receipt(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    match context.fact() {
        Fact::InvoicePaid(document) => check_invoice_paid(context, document),
        Fact::CheckoutPaid(document) => check_checkout_paid(context, document),
        _ => Err(context.skip_unsupported_fact()),
    }
}

fn select_receipt_kind(context: &DecisionContext<'_>) -> Kind {
    let follows_failure_notice =
        context.list_other_messages().any(|other| other.kind.is_failure_notice() && other.counts_as_read());
    if follows_failure_notice { Kind::PaymentRecovered } else { Kind::Receipt }
}

fn on_event(context: &mut ProcessingContext<'_>, event: &Event, id: &Id, object: &Object) {
    if let Object::Invoice(invoice) = object {
        on_invoice(context, event, id, invoice);
    }
}

fn on_invoice(context: &mut ProcessingContext<'_>, event: &Event, id: &Id, invoice: &Invoice) {
    match (event.name.as_str(), &event.document) {
        ("invoice.paid", Some(document)) if document.total != 0 || document.amount_paid > 0 => {
            let document = ReceiptDetails { paid_at: document.paid_at.or(Some(event.created)), ..document.clone() };
            context.emit_transition(id, invoice.customer.as_ref(), Fact::InvoicePaid(document.into()));
        }
        ("invoice.paid", _) => context.record_skip_reason("the invoice is for no money"),
        ("invoice.payment_succeeded", _) => context.record_skip_reason("the receipt comes from invoice.paid"),
        _ => {}
    }
}

fn check_invoice_paid(context: &DecisionContext<'_>, document: &ReceiptDetails) -> Result<Content, NotSendable> {
    let invoice: &Invoice = context.get_cached_object()?;
    let payment = Payment::resolve(context);
    payment_events::await_payment_objects(context, &payment, document, Some(invoice))?;
    if payment.session.is_some_and(|(_, session)| session.one_off) {
        require_no_other_receipt(context, &payment)?;
    }
    let mut content = Content {
        number: invoice.number.clone(),
        page_url: invoice.hosted_url.clone(),
        pdf_url: invoice.pdf_url.clone(),
        ..build_receipt_content(complete_receipt_details(context, document, StripeQuery::InvoiceLines)?, &payment)
    };
    plan_changes::add_covered_change(context, &mut content);
    if let Some(id) = &invoice.subscription {
        add_subscription_status(context, id, &mut content);
    }
    Ok(content)
}

/// Adds the next charge of the subscription `id`, its end, and how to cancel it.
fn add_subscription_status(context: &DecisionContext<'_>, id: &Id, content: &mut Content) {
    // A receipt is not held for an unreadable event, so it omits what that event may have changed.
    let is_current = context.get_pending_event_status() != Some(PendingEventStatus::Dead);
    let subscription = context.get_cached::<Subscription>(id).filter(|_| is_current);
    if subscription.is_some_and(Subscription::has_ended) {
        return content.remarks.push(Remark::SubscriptionEnded);
    }
    content.next_charge = subscription.and_then(|subscription| find_known_charge(context, id, subscription));
    if let Some(charge) = content.next_charge.as_mut().filter(|_| content.presentment.is_some())
        && let ChargeAmount::Exact(money) = &charge.amount
    {
        charge.amount = ChargeAmount::Estimated(money.clone());
    }
    let end_date = subscription.and_then(|subscription| subscription.cancels_on);
    content.remarks.extend(end_date.map(Remark::SubscriptionEnds));
    if end_date.is_none() || content.next_charge.is_some() {
        content.remarks.push(Remark::HowToCancel);
    }
}

fn check_checkout_paid(context: &DecisionContext<'_>, document: &ReceiptDetails) -> Result<Content, NotSendable> {
    let session: &Session = context.get_cached_object()?;
    let payment = Payment::resolve(context);
    payment_events::await_payment_objects(context, &payment, document, None)?;
    if payment.charge.is_none() {
        session
            .payment_intent
            .as_ref()
            .and_then(|id| context.get_or_fetch::<PaymentIntent>(id, StripeQuery::PaymentIntent));
    }
    require_no_other_receipt(context, &payment)?;
    let mut document = complete_receipt_details(context, document, StripeQuery::SessionLines)?;
    // The merchant may have captured less than the buyer authorized.
    if let Some(charge) = payment.find_successful_charge().filter(|charge| charge.amount.currency == document.currency)
    {
        document.amount_paid = document.amount_paid.min(charge.amount.amount);
    }
    Ok(build_receipt_content(document, &payment))
}

pub(super) fn build_receipt_content(document: ReceiptDetails, payment: &Payment<'_>) -> Content {
    let charge = payment.find_successful_charge().filter(|_| document.settlement == Settlement::Charged);
    let (variant, amount) = match document.settlement {
        Settlement::Charged => (Variant::Charged, document.amount_paid),
        Settlement::OutsideStripe => (Variant::OutsideStripe, document.amount_paid),
        _ if document.total < 0 => (Variant::ToBalance, -document.total),
        Settlement::Credit if document.credit_notes > 0 => (Variant::CreditNote, document.total),
        Settlement::Credit => (Variant::Credit, document.total),
        Settlement::Carried => (Variant::Carried, document.total),
    };
    let amount = document.currency.with_amount(amount);
    // A converted amount applies only if it is that of the whole payment.
    let session = payment.session.map(|(_, session)| session).filter(|session| session.total.as_ref() == Some(&amount));
    let presentment = (session.and_then(|session| session.presentment.clone()))
        .or(charge.filter(|charge| charge.amount == amount).and_then(|charge| charge.presentment.clone()));
    Content {
        variant,
        amount: Some(amount),
        presentment: presentment.filter(|_| variant == Variant::Charged),
        date: document.paid_at,
        card: charge.and_then(|charge| charge.card.clone()),
        other_method: charge.and_then(|charge| charge.other_method.clone()),
        page_url: charge.and_then(|charge| charge.receipt_url.clone()),
        document: Some(document),
        ..Content::default()
    }
}

/// Drops the receipt of a one-off payment that already has a `charge_receipt` or gets Stripe's own receipt.
pub(super) fn require_no_other_receipt(
    context: &DecisionContext<'_>,
    payment: &Payment<'_>,
) -> Result<(), NotSendable> {
    if payment
        .charge_id
        .is_some_and(|charge| charge != context.object_id() && context.was_notified(charge, Kind::ChargeReceipt))
    {
        return Err(NotSendable::skip(Reason::ChargeHasReceipt));
    }
    if payment.has_stripe_receipt() {
        let reason = Reason::StripeSendsReceipt;
        return Err(NotSendable::Drop(MessageState::OwnedElsewhere, reason));
    }
    Ok(())
}

/// Adds the lines, tax rates and tax ids that the event omits. A receipt is valid without them, so it waits at most 10
/// minutes for the lines, and is then sent with `more_lines` set.
fn complete_receipt_details(
    context: &DecisionContext<'_>,
    document: &ReceiptDetails,
    lines: fn(Id) -> StripeQuery,
) -> Result<ReceiptDetails, NotSendable> {
    let mut document = document.clone();
    if document.more_lines {
        let query = lines(context.object_id().clone());
        let should_wait = context.now < context.message.raised_at + SignedDuration::from_mins(10);
        if let Some(StripeResponse::Lines(lines)) =
            if should_wait { context.fetch_required(query)? } else { context.fetch_optional(query) }
        {
            (document.lines, document.more_lines) = (lines.clone(), false);
        }
    }
    for tax in document.taxes.iter_mut().filter(|tax| tax.rate.is_none()) {
        tax.rate =
            tax.rate_id.as_ref().and_then(|id| context.get_or_fetch::<TaxRate>(id, StripeQuery::TaxRate)).cloned();
    }
    for (id, value) in &mut document.seller_tax_ids {
        *value = context.get_or_fetch::<TaxId>(id, StripeQuery::TaxId).map(|tax_id| tax_id.value.clone());
    }
    Ok(document)
}

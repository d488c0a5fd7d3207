//! `payment_failed`, `payment_action_required` and `retry_reminder`.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use super::descriptor::{AmountRole, KindDescriptor, OFF_BY_DEFAULT, Priority};
use super::payment::{Payment, list_next_actions};
use super::{DecisionContext, KindFamily, NotSendable, ProcessingContext, invoices, require, samples};
use crate::EmailAction::{ConfirmPayment, Pay, UpdatePaymentMethod};
use crate::object::{Invoice, InvoiceStatus, Object, Subscription, SubscriptionStatus};
use crate::projection::record::Milestone;
use crate::{Content, DeclineReason, EmailAction, Event, Fact, Id, Kind, Reason, StripeQuery, TimerType, Variant};

pub(super) const FAMILY: KindFamily = KindFamily { kinds: KINDS, on_event };

const KINDS: &[KindDescriptor] = &[
    KindDescriptor {
        trigger: "invoice.payment_failed",
        stops_if: NO_LONGER_OWED,
        replaces: Some("Send emails when card payments fail"),
        priority: Priority::Urgent,
        is_dunning: true,
        amount_role: AmountRole::Owed,
        defaults: &[
            "max_notices = 4",
            r#"min_gap = "60h""#,
            "# If any are listed, these attempts get a notice, in place of max_notices and min_gap.",
            "attempts = []",
        ],
        stripe_events: &["invoice.payment_failed", "invoice.updated", "invoice.voided", "invoice.marked_uncollectible"],
        variants: &[Variant::First, Variant::Later, Variant::Void, Variant::Final],
        list_actions: list_failure_actions,
        build_sample: build_failure_sample,
        recheck: check_payment_failed,
        ..KindDescriptor::new(Kind::PaymentFailed)
    },
    KindDescriptor {
        trigger: "invoice.payment_action_required",
        stops_if: NO_LONGER_OWED,
        replaces: Some("Send a Stripe-hosted link for customers to confirm their payments when required"),
        priority: Priority::Urgent,
        is_dunning: true,
        amount_role: AmountRole::Owed,
        stripe_events: &["invoice.payment_action_required"],
        variants: &[Variant::Bank, Variant::Instructions, Variant::Microdeposits, Variant::Unknown],
        list_actions: |content, _| list_next_actions(content, &[ConfirmPayment, UpdatePaymentMethod]),
        build_sample: |variant| {
            let Content { date, page_url, .. } = samples::build_pending_payment(variant);
            let invoice = samples::build_invoice(variant);
            Content { date, page_url: page_url.or(invoice.page_url.clone()), ..invoice }
        },
        recheck: check_action_required,
        ..KindDescriptor::new(Kind::PaymentActionRequired)
    },
    KindDescriptor {
        trigger: "A timer before the next attempt",
        stops_if: "As payment_failed, or the date has moved",
        is_reminder: true,
        is_dunning: true,
        amount_role: AmountRole::Owed,
        defaults: &[OFF_BY_DEFAULT, r#"lead = "24h""#],
        stripe_events: &["invoice.updated"],
        list_actions: list_failure_actions,
        build_sample: build_failure_sample,
        on_timer: |context, timer| {
            context.emit_for_timer(timer, Fact::RetryApproaching { attempt: timer.attempt, date: timer.date })
        },
        recheck: check_retry_reminder,
        ..KindDescriptor::new(Kind::RetryReminder)
    },
];

const NO_LONGER_OWED: &str = "The invoice is not open, a later attempt is known, a payment is under way, or the subscription is unpaid or ended after the invoice";

/// A signed link opens Stripe's portal, which changes only the customer's default payment method. A subscription's own
/// method overrides that, so paying the invoice comes first.
fn list_failure_actions(content: &Content, has_signed_links: bool) -> &'static [EmailAction] {
    match (content.variant, has_signed_links) {
        (Variant::Final, _) => &[Pay],
        (_, true) => &[Pay, UpdatePaymentMethod],
        (_, false) => &[UpdatePaymentMethod, Pay],
    }
}

fn build_failure_sample(variant: Variant) -> Content {
    let invoice = samples::build_invoice(variant);
    match variant {
        Variant::Void => Content { page_url: None, ..invoice },
        Variant::Final => invoice,
        _ => Content {
            date: samples::build_date(3),
            decline: Some(DeclineReason::Funds),
            card: samples::build_card(),
            ..invoice
        },
    }
}

fn on_event(context: &mut ProcessingContext<'_>, event: &Event, id: &Id, object: &Object) {
    if let Object::Invoice(invoice) = object {
        on_invoice(context, &event.name, id, invoice);
    }
}

fn on_invoice(context: &mut ProcessingContext<'_>, name: &str, id: &Id, invoice: &Invoice) {
    let (customer, attempt) = (invoice.customer.as_ref(), invoice.get_attempt_number());
    match name {
        "invoice.payment_failed" => {
            context.set_milestone(id, Milestone::PaymentFailed);
            context.emit_transition(
                id,
                customer,
                Fact::PaymentFailed { attempt, amount: invoice.currency.with_amount(invoice.amount_due) },
            );
        }
        "invoice.payment_action_required" => {
            context.emit_transition(id, customer, Fact::PaymentActionRequired { attempt })
        }
        _ => {}
    }
    // `next_attempt` can arrive in a later `invoice.updated`, so the timers are set after every invoice event.
    let Some(record) = context.get_record(id) else { return };
    if let Some(object @ Object::Invoice(newest)) = record.state()
        && newest.status == InvoiceStatus::Open
        && (newest.attempt_count > 0 || record.get_milestone(Milestone::PaymentFailed).is_some())
        && let Some(date) = newest.next_attempt
    {
        let (object, attempt) = (object.clone(), newest.get_attempt_number());
        context.set_timers(TimerType::Reminder(Kind::RetryReminder), id, &object, date, attempt);
    }
}

/// Checks the conditions that all three kinds share, and builds their common content.
fn require_open_invoice<'a>(
    context: &DecisionContext<'a>,
    attempt: u32,
) -> Result<(&'a Invoice, Content), NotSendable> {
    let invoice: &Invoice = context.refresh_object(StripeQuery::Invoice)?;
    // When a first bank debit fails, Stripe voids the invoice. The buyer must still be notified.
    let is_voided_debit =
        invoice.first && invoice.status == InvoiceStatus::Void && context.message.kind == Kind::PaymentFailed;
    if !is_voided_debit {
        invoices::require_open(invoice)?;
    }
    require(invoice.get_attempt_number() <= attempt, Reason::LaterAttemptKnown)?;

    let subscription = match &invoice.subscription {
        Some(id) => context.recheck::<Subscription>(id, StripeQuery::Subscription)?,
        None => None,
    };
    let status = subscription.map(|subscription| subscription.status);
    if invoice.first && is_buyer_on_payment_page(context, invoice, status) {
        return Err(NotSendable::stale(Reason::FailedOnPaymentPage));
    }
    let has_expired = status == Some(SubscriptionStatus::IncompleteExpired);
    // An invoice for the last usage is finalized after the end, so no earlier email has mentioned it.
    let is_final =
        subscription.and_then(|ended| ended.ended_at).is_some_and(|ended_at| invoice.finalized_at >= Some(ended_at));
    let is_first_notice = !context.message.kind.is_reminder()
        && !context.list_other_messages().any(|other| other.kind.is_failure_notice() && other.counts_as_sent());
    let has_ended = status == Some(SubscriptionStatus::Canceled) && !(is_final && is_first_notice);
    require(!has_ended && (is_voided_debit || !has_expired), Reason::InvoiceSubscriptionEnded)?;
    require(status != Some(SubscriptionStatus::Unpaid), Reason::InvoiceSubscriptionUnpaid)?;

    context.fetch_optional(StripeQuery::PaymentsOfInvoice(context.object_id().clone()));
    let payment = Payment::resolve(context);
    let record = context.state_snapshot.get_record(context.object_id());
    let failed_at = record.and_then(|record| record.get_milestone(Milestone::PaymentFailed));
    let since = failed_at.filter(|_| context.message.kind.is_reminder()).unwrap_or(context.message.transition.at);
    require(!payment.has_newer_payment(context, since), Reason::NewPaymentInProgress)?;

    let decline = payment.find_decline(context);
    let will_retry = !is_voided_debit && !decline.is_some_and(|(code, _)| DeclineReason::is_hard(code));
    // A hard decline stays valid, but any other decline code may belong to an earlier attempt.
    let belongs_to_attempt = |at: Timestamp| since.duration_since(at) < SignedDuration::from_hours(1);
    let code =
        decline.filter(|&(code, at)| DeclineReason::is_hard(code) || belongs_to_attempt(at)).map(|(code, _)| code);
    let content = Content {
        variant: if is_final { Variant::Final } else { Variant::Only },
        date: invoice.next_attempt.filter(|&date| will_retry && !is_final && date > context.get_object_time()),
        decline: code.and_then(DeclineReason::from_code),
        card: payment.charge.filter(|_| code.is_some()).and_then(|charge| charge.card.clone()),
        page_url: invoice.hosted_url.clone().filter(|_| !is_voided_debit),
        pdf_url: None,
        ..invoices::build_invoice_content(invoice)
    };
    Ok((invoice, content))
}

fn is_buyer_on_payment_page(
    context: &DecisionContext<'_>,
    invoice: &Invoice,
    status: Option<SubscriptionStatus>,
) -> bool {
    let failed_at =
        if invoice.test_clock.is_some() { context.get_object_time() } else { context.message.transition.at };
    let is_early = invoice.finalized_at.is_none_or(|at| failed_at.duration_since(at) <= SignedDuration::from_hours(1));
    let has_started =
        !matches!(status, None | Some(SubscriptionStatus::Incomplete | SubscriptionStatus::IncompleteExpired));
    let session = [Some(context.object_id()), invoice.subscription.as_ref()]
        .into_iter()
        .find_map(|link| context.find_session(link?));
    is_early && !has_started && !session.is_some_and(|(id, _)| context.was_notified(id, Kind::PaymentPending))
}

fn check_payment_failed(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let &Fact::PaymentFailed { attempt, .. } = context.fact() else { return Err(context.skip_unsupported_fact()) };
    let (invoice, content) = require_open_invoice(context, attempt)?;
    let policy = context.policy;
    let notices =
        context.list_other_messages().filter(|other| other.kind == Kind::PaymentFailed && other.counts_as_read());
    // A notice, its copies and its resends count as one notice, dated at the earliest of them.
    let mut sent_notices = HashMap::new();
    for notice in notices {
        let at = notice.notified_at.unwrap_or(notice.raised_at);
        sent_notices.entry(notice.get_parent_or_own_id()).and_modify(|first| *first = at.min(*first)).or_insert(at);
    }
    if context.message.resend_of.is_some() {
        // An operator's resend bypasses `notice_attempts`, `max_notices` and `min_gap`.
    } else if !policy.notice_attempts.is_empty() {
        if !policy.notice_attempts.contains(&attempt) {
            return Err(NotSendable::skip(Reason::AttemptNotSelected { attempt }));
        }
    } else if sent_notices.len() >= policy.max_notices {
        return Err(NotSendable::skip(Reason::MaxNoticesReached { max_notices: policy.max_notices }));
    } else if sent_notices.values().any(|&at| context.get_object_time().duration_since(at) < policy.min_gap) {
        return Err(NotSendable::skip(Reason::WithinMinGap));
    }
    let variant = match invoice.status {
        InvoiceStatus::Void => Variant::Void,
        _ if content.variant == Variant::Final => Variant::Final,
        _ if sent_notices.is_empty() => Variant::First,
        _ => Variant::Later,
    };
    Ok(Content { variant, ..content })
}

fn check_action_required(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let &Fact::PaymentActionRequired { attempt } = context.fact() else { return Err(context.skip_unsupported_fact()) };
    let (_, content) = require_open_invoice(context, attempt)?;
    let action = Payment::resolve(context).describe_next_action(context.now).unwrap_or_else(|| {
        let is_bank = content.decline == Some(DeclineReason::Authentication);
        Content { variant: if is_bank { Variant::Bank } else { Variant::Unknown }, ..Content::default() }
    });
    let page_url = action.page_url.or(content.page_url.clone());
    Ok(Content { variant: action.variant, date: action.date, page_url, decline: None, ..content })
}

fn check_retry_reminder(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let &Fact::RetryApproaching { attempt, date } = context.fact() else { return Err(context.skip_unsupported_fact()) };
    let (invoice, content) = require_open_invoice(context, attempt)?;
    require(invoice.next_attempt == Some(date), Reason::RetryDateMoved)?;
    require(content.date.is_some(), Reason::NoRetryScheduled)?;
    Ok(content)
}

//! Invoices that the customer pays manually: `invoice_issued` and `invoice_overdue`.

use jiff::Timestamp;

use super::descriptor::{AmountRole, KindDescriptor, OFF_BY_DEFAULT};
use super::payment::Payment;
use super::{DecisionContext, KindFamily, NotSendable, ProcessingContext, require, samples};
use crate::EmailAction::{DownloadPdf, Pay, ViewBilling};
use crate::object::{Invoice, InvoiceStatus, Object};
use crate::{Content, Event, Fact, Id, Kind, Reason, Record, StripeQuery, TimerType};

pub(super) const FAMILY: KindFamily = KindFamily { kinds: KINDS, on_event };

const KINDS: &[KindDescriptor] = &[
    KindDescriptor {
        trigger: "invoice.finalized, for an invoice with collection_method send_invoice",
        stops_if: "It is not open",
        replaces: Some("Send finalized invoices and credit notes to customers"),
        defaults: &[OFF_BY_DEFAULT],
        amount_role: AmountRole::Owed,
        stripe_events: &["invoice.finalized"],
        list_actions: |_, _| &[Pay, DownloadPdf, ViewBilling],
        build_sample: |variant| Content { date: samples::build_date(14), ..samples::build_invoice(variant) },
        recheck: check_invoice_issued,
        ..KindDescriptor::new(Kind::InvoiceIssued)
    },
    KindDescriptor {
        trigger: "Timers after the due date of a send_invoice invoice",
        stops_if: "It is not open, the date has moved, or a payment is under way",
        replaces: Some("Send reminders if a recurring invoice hasn't been paid"),
        is_dunning: true,
        is_reminder: true,
        defaults: &[OFF_BY_DEFAULT, r#"after = ["1d", "7d", "14d"]"#],
        amount_role: AmountRole::Owed,
        stripe_events: &["invoice.finalized"],
        list_actions: |_, _| &[Pay, DownloadPdf, ViewBilling],
        build_sample: |variant| Content { date: samples::build_date(14), ..samples::build_invoice(variant) },
        on_timer: |context, timer| {
            context.emit_for_timer(timer, Fact::InvoiceOverdue { step: timer.step, due_date: timer.date })
        },
        recheck: check_invoice_overdue,
        ..KindDescriptor::new(Kind::InvoiceOverdue)
    },
];

fn on_event(context: &mut ProcessingContext<'_>, event: &Event, id: &Id, object: &Object) {
    if let Object::Invoice(invoice) = object {
        on_invoice(context, &event.name, id, invoice);
    }
}

fn on_invoice(context: &mut ProcessingContext<'_>, name: &str, id: &Id, invoice: &Invoice) {
    let customer = invoice.customer.as_ref();
    match name {
        "invoice.finalized" if invoice.invoiced && invoice.amount_remaining > 0 => {
            context.emit_transition(id, customer, Fact::InvoiceIssued);
        }
        "invoice.voided" => context.emit_transition(id, customer, Fact::InvoiceVoided),
        "invoice.marked_uncollectible" => context.emit_transition(id, customer, Fact::InvoiceUncollectible),
        _ => {}
    }
    if let Some(object @ Object::Invoice(newest)) = context.get_record(id).and_then(Record::state)
        && newest.invoiced
        && newest.status == InvoiceStatus::Open
        && let Some(date) = newest.due_date
    {
        context.set_timers(TimerType::Reminder(Kind::InvoiceOverdue), id, &object.clone(), date, 0);
    }
}

pub(super) fn require_open(invoice: &Invoice) -> Result<(), NotSendable> {
    require(invoice.status == InvoiceStatus::Open, Reason::InvoiceStatus { status: invoice.status })
}

pub(super) fn build_invoice_content(invoice: &Invoice) -> Content {
    Content {
        amount: Some(invoice.currency.with_amount(invoice.amount_remaining)),
        date: invoice.due_date,
        number: invoice.number.clone(),
        page_url: invoice.hosted_url.clone(),
        pdf_url: invoice.pdf_url.clone(),
        ..Content::default()
    }
}

fn check_invoice_issued(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let invoice: &Invoice = context.refresh_object(StripeQuery::Invoice)?;
    require_open(invoice)?;
    Ok(build_invoice_content(invoice))
}

fn check_invoice_overdue(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    let &Fact::InvoiceOverdue { due_date, .. } = context.fact() else { return Err(context.skip_unsupported_fact()) };
    let content = check_invoice_issued(context)?;
    require(content.date == Some(due_date), Reason::DueDateMoved)?;
    let is_superseded = |other: &crate::Message| {
        other.kind == Kind::InvoiceOverdue && other.transition.at > context.message.transition.at
    };
    require(!context.list_other_messages().any(is_superseded), Reason::LaterReminderDue)?;
    context.fetch_optional(StripeQuery::PaymentsOfInvoice(context.object_id().clone()));
    require(!Payment::resolve(context).has_newer_payment(context, Timestamp::MIN), Reason::PaymentInProgress)?;
    Ok(content)
}

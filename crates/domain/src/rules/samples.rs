//! The parts that each kind's sample content is built from.

use jiff::{SignedDuration, Timestamp};

use crate::object::{Card, Item, Plan, TaxRate};
use crate::{
    ChargeAmount, Collection, Content, Currency, Line, Money, NextCharge, PlanLine, ReceiptDetails, Remark, Settlement,
    Tax, UnpaidInvoice, Variant,
};

const START: Timestamp = Timestamp::constant(1_772_445_600, 0);

pub(super) fn build_date(day_offset: i64) -> Option<Timestamp> {
    Some(START + SignedDuration::from_hours(24 * day_offset))
}

pub(super) fn build_amount(cents: i64) -> Money {
    Currency::new("usd").unwrap_or_default().with_amount(cents)
}

pub(super) fn build_card() -> Option<Card> {
    Some(Card { brand: "visa".into(), last4: "4242".into(), expires: Some((2026, 3)) })
}

pub(super) fn build_plan(name: &str, unit_cents: i64, quantity: i64) -> Vec<PlanLine> {
    let (quantity, unit_price) = (Some(quantity), Some(build_amount(unit_cents)));
    let item = Item { quantity, unit_price, interval: "month".into(), interval_count: 1, ..Item::default() };
    vec![PlanLine { name: Some(name.into()), item }]
}

pub(super) fn build_payment(variant: Variant) -> Content {
    Content { variant, amount: Some(build_amount(7319)), ..Content::default() }
}

pub(super) fn build_invoice(variant: Variant) -> Content {
    Content {
        number: Some("A1B2C3-0007".into()),
        page_url: Some("https://invoice.stripe.com/i/sample".into()),
        pdf_url: Some("https://pay.stripe.com/invoice/sample/pdf".into()),
        ..build_payment(variant)
    }
}

pub(super) fn build_credit_note(variant: Variant) -> Content {
    Content { number: Some("A1B2C3-0007-CN-01".into()), ..build_invoice(variant) }
}

pub(super) fn build_subscription(variant: Variant) -> Content {
    Content { variant, plan: build_plan("Pro", 4900, 1), date: build_date(30), ..Content::default() }
}

/// Like [`build_subscription`], with the next charge that `variant` implies.
pub(super) fn build_renewal(variant: Variant) -> Content {
    let content = build_subscription(variant);
    let collection = match variant {
        Variant::Invoice => Collection::Invoice,
        Variant::Owe => Collection::NoPaymentMethod,
        Variant::Unknown => Collection::UnknownPaymentMethod,
        Variant::Free => Collection::Paused { resumes_at: build_date(90) },
        _ => Collection::Automatic("pm_sample".into()),
    };
    let due_items = Vec::from_iter(content.plan.iter().map(|line| line.item.clone()));
    let (date, plan) = (build_date(30).unwrap_or(START), Plan::new(due_items.clone()));
    let amount =
        if variant == Variant::Invoice { ChargeAmount::Estimated } else { ChargeAmount::Exact }(build_amount(4900));
    Content { next_charge: Some(NextCharge { date, plan, due_items, amount, collection }), ..content }
}

pub(super) fn build_owing_subscription(variant: Variant) -> Content {
    let Content { number, page_url, .. } = build_invoice(variant);
    let unpaid_invoices = vec![UnpaidInvoice { number, amount: build_amount(7319), page_url }];
    Content { unpaid_invoices, ..build_subscription(variant) }
}

/// Builds the content of a payment that waits for the action that `variant` names.
pub(super) fn build_pending_payment(variant: Variant) -> Content {
    let has_page = matches!(variant, Variant::Instructions | Variant::Microdeposits);
    let page_url = has_page.then(|| "https://payments.stripe.com/sample".into());
    Content { page_url, date: build_date(3).filter(|_| variant == Variant::Instructions), ..build_payment(variant) }
}

pub(super) fn build_subscription_receipt(variant: Variant) -> Content {
    let next_charge = build_renewal(Variant::Charge).next_charge;
    Content { next_charge, remarks: vec![Remark::HowToCancel], ..build_receipt(variant) }
}

pub(super) fn build_receipt(variant: Variant) -> Content {
    let card = build_card().filter(|_| variant == Variant::Charged);
    Content { date: build_date(0), card, document: Some(build_document(variant)), ..build_invoice(variant) }
}

fn build_document(variant: Variant) -> ReceiptDetails {
    let period = Some((START, START + SignedDuration::from_hours(24 * 31)));
    let line =
        |description: &str, amount| Line { description: Some(description.into()), amount, period, ..Line::default() };
    let rate = Some(TaxRate { name: "VAT".into(), percentage: Some("19".into()) });
    let (settlement, credit, carried) = match variant {
        Variant::Credit => (Settlement::Credit, 7319, 0),
        Variant::Carried => (Settlement::Carried, 7299, -20),
        Variant::OutsideStripe => (Settlement::OutsideStripe, 0, 0),
        Variant::CreditNote | Variant::ToBalance => (Settlement::Credit, 0, 0),
        _ => (Settlement::Charged, 0, 0),
    };
    let details = ReceiptDetails {
        currency: build_amount(0).currency,
        paid_at: Some(START),
        lines: vec![
            line("1 × Pro (at $49.00 / month)", 4900),
            Line { quantity: Some(3), ..line("Extra storage", 1500) },
        ],
        subtotal: 6400,
        discount: 250,
        taxes: vec![Tax { amount: 1169, rate, ..Tax::default() }],
        total: 7319,
        credit,
        carried,
        amount_due: 7319 - credit + carried,
        amount_paid: 7319 - credit + carried,
        settlement,
        ..ReceiptDetails::default()
    };
    let unpaid = ReceiptDetails { amount_due: 0, amount_paid: 0, ..details.clone() };
    match variant {
        Variant::CreditNote => ReceiptDetails { credit_notes: 7319, ..unpaid },
        Variant::ToBalance => {
            let (lines, taxes) = (vec![line("Unused time on Pro", -7319)], Vec::new());
            ReceiptDetails { lines, subtotal: -7319, discount: 0, taxes, total: -7319, carried: 7319, ..unpaid }
        }
        _ => details,
    }
}

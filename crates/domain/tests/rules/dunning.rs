//! Failure notices, and the receipt that follows them.

use billhook_domain::Kind::{PaymentActionRequired, PaymentFailed, PaymentRecovered, Receipt};
use billhook_domain::MessageState::{SkippedPolicy, SuppressedStale};
use billhook_domain::object::{Invoice, InvoiceStatus};
use billhook_domain::{Reason, Variant};

use crate::harness::*;

fn fail_on_days(account: &mut Account, days: &[i64]) {
    for (attempt, day) in (1..).zip(days) {
        account.run_until(day * DAY);
        account.receive("invoice.payment_failed", "in_1", build_invoice(InvoiceStatus::Open, attempt));
    }
    account.run_until(days[days.len() - 1] * DAY + HOUR);
}

#[test]
fn a_payment_after_a_notice_is_a_recovery() {
    let mut account = Account::new("");
    fail_on_days(&mut account, &[0, 3]);
    account.pay_invoice("in_1", 2500);
    account.run_until(4 * DAY);
    let expected =
        [(PaymentFailed, Variant::First), (PaymentFailed, Variant::Later), (PaymentRecovered, Variant::Charged)];
    assert_eq!(account.list_sent(), expected);
}

#[test]
fn a_payment_during_the_hold_drops_the_notice() {
    let mut account = Account::new("");
    account.receive("invoice.payment_failed", "in_1", build_invoice(InvoiceStatus::Open, 1));
    account.run_until(10);
    account.pay_invoice("in_1", 2500);
    account.run_until(HOUR);
    assert_eq!(account.list_sent(), [(Receipt, Variant::Charged)]);
    assert_eq!(account.list_unsent(), [(SuppressedStale, Reason::InvoiceStatus { status: InvoiceStatus::Paid })]);
}

#[test]
fn notices_respect_min_gap_and_max_notices() {
    let mut account = Account::new("messages.payment_failed.max_notices = 2");
    fail_on_days(&mut account, &[0, 1, 4, 8]);
    assert_eq!(account.emails.len(), 2);
    let reasons = [Reason::WithinMinGap, Reason::MaxNoticesReached { max_notices: 2 }];
    assert_eq!(account.list_unsent(), reasons.map(|reason| (SkippedPolicy, reason)));
}

#[test]
fn a_list_of_attempts_overrides_min_gap() {
    let mut account = Account::new("messages.payment_failed.attempts = [1, 2]");
    fail_on_days(&mut account, &[0, 1, 9]);
    assert_eq!(account.emails.len(), 2);
    assert_eq!(account.list_unsent(), [(SkippedPolicy, Reason::AttemptNotSelected { attempt: 3 })]);
}

#[test]
fn an_authentication_request_replaces_the_notice_of_its_attempt_in_either_order() {
    let names = ["invoice.payment_failed", "invoice.payment_action_required"];
    for order in [[0, 1], [1, 0]] {
        let mut account = Account::new("");
        for index in order {
            account.receive(names[index], "in_1", build_invoice(InvoiceStatus::Open, 1));
        }
        account.run_until(HOUR);
        assert_eq!(account.list_sent(), [(PaymentActionRequired, Variant::Unknown)], "{order:?}");
    }
}

#[test]
fn a_notice_gives_the_remaining_amount_and_the_retry_date() {
    let (mut account, next_attempt) = (Account::new(""), Some(get_time(3 * DAY)));
    let invoice = Invoice { amount_remaining: 1000, next_attempt, ..build_invoice(InvoiceStatus::Open, 1) };
    account.receive("invoice.payment_failed", "in_1", invoice);
    account.run_until(HOUR);
    let content = &account.emails[0].content;
    assert_eq!((&content.amount, content.date), (&Some(build_usd(1000)), next_attempt));
}

#[test]
fn a_failure_on_the_payment_page_sends_nothing() {
    let mut account = Account::new("");
    let invoice = Invoice { first: true, finalized_at: Some(get_time(0)), ..build_invoice(InvoiceStatus::Open, 1) };
    account.receive("invoice.payment_failed", "in_1", invoice);
    account.run_until(HOUR);
    assert_eq!(account.list_unsent(), [(SuppressedStale, Reason::FailedOnPaymentPage)]);
}

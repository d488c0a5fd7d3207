//! Receipts and refunds.

use billhook_domain::Kind::{Receipt, RefundFailed, RefundIssued};
use billhook_domain::object::{Customer, Refund, RefundStatus};
use billhook_domain::{MessageState, Reason, Variant};

use crate::harness::*;

fn build_refund(status: RefundStatus) -> Refund {
    Refund { customer: Some("cus_1".into()), status, amount: build_usd(500), created: get_time(0), ..Refund::default() }
}

#[test]
fn a_repeated_event_sends_one_receipt() {
    let mut account = Account::new("");
    for hour in 1..=3 {
        account.pay_invoice("in_1", 2500);
        account.run_until(hour * HOUR);
    }
    assert_eq!(account.list_sent(), [(Receipt, Variant::Charged)]);
    let email = &account.emails[0];
    assert_eq!((&*email.to, &email.content.amount), ("kim@example.com", &Some(build_usd(2500))));
}

#[test]
fn an_invoice_of_zero_raises_no_message() {
    let mut account = Account::new("");
    account.pay_invoice("in_1", 0);
    assert_eq!(account.snapshot.list_messages().count(), 0);
}

#[test]
fn a_refund_that_fails_after_its_email_gets_a_correction() {
    let mut account = Account::new("");
    account.receive("refund.created", "re_1", build_refund(RefundStatus::Succeeded));
    account.run_until(DAY);
    account.receive("refund.failed", "re_1", build_refund(RefundStatus::Failed));
    account.run_until(2 * DAY);
    assert_eq!(account.list_sent(), [(RefundIssued, Variant::Only), (RefundFailed, Variant::Failed)]);
}

#[test]
fn a_refund_that_fails_during_the_hold_sends_nothing() {
    let mut account = Account::new("");
    account.receive("refund.created", "re_1", build_refund(RefundStatus::Pending));
    account.run_until(10);
    account.receive("refund.failed", "re_1", build_refund(RefundStatus::Failed));
    account.run_until(DAY);
    let reasons = [Reason::RefundFailed, Reason::RefundNotAnnounced];
    assert_eq!(account.list_unsent(), reasons.map(|reason| (MessageState::SuppressedStale, reason)));
}

#[test]
fn each_address_of_a_field_gets_the_receipt_once() {
    let mut account = Account::new("");
    account.run_until(1);
    let email = Some("Lee, Kim <kim@example.com>; books@example.com, KIM@example.com".into());
    account.receive("customer.updated", "cus_1", Customer { email, ..build_customer() });
    for hour in 1..=2 {
        account.pay_invoice("in_1", 2500);
        account.run_until(hour * HOUR);
    }
    let mut addresses = Vec::from_iter(account.emails.iter().map(|email| &*email.to));
    addresses.sort_unstable();
    assert_eq!(addresses, ["books@example.com", "kim@example.com"]);
}

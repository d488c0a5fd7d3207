//! The checks that apply to every kind.

use billhook_domain::MessageState::{Captured, Held, OwnedElsewhere};
use billhook_domain::object::InvoiceStatus;
use billhook_domain::{Delivery, Event, Input, PendingEventStatus, Reason};

use crate::harness::*;

#[test]
fn an_event_older_than_max_age_is_held() {
    let mut account = Account::new("");
    let event = account.build_event("invoice.payment_failed", "in_1", build_invoice(InvoiceStatus::Open, 1));
    account.interpret(Input::Event(&Event { created: get_time(-30 * DAY), ..event }));
    account.run_until(HOUR);
    assert_eq!(account.list_unsent(), [(Held, Reason::MaxAgeExceeded)]);
}

#[test]
fn a_dead_lettered_event_holds_its_customers_messages() {
    let mut account = Account::new("");
    account.snapshot.load_pending_event_status("cus_1".into(), PendingEventStatus::Dead);
    account.receive("invoice.payment_failed", "in_1", build_invoice(InvoiceStatus::Open, 1));
    account.run_until(HOUR);
    assert_eq!(account.list_unsent(), [(Held, Reason::EventDeadLettered)]);
}

#[test]
fn shadow_mode_captures_the_message() {
    let mut account = Account::new("");
    account.policy.delivery = Delivery::Shadow;
    account.pay_invoice("in_1", 2500);
    account.run_until(HOUR);
    assert_eq!(account.list_unsent(), [(Captured, Reason::ShadowMode)]);
}

#[test]
fn a_kind_that_stripe_owns_is_not_sent() {
    let mut account = Account::new("messages.receipt.owner = 'stripe'");
    account.pay_invoice("in_1", 2500);
    account.run_until(HOUR);
    assert_eq!(account.list_unsent(), [(OwnedElsewhere, Reason::OwnedByStripe)]);
}

//! Trials, plan changes, cancellations and endings.

use billhook_domain::Kind::*;
use billhook_domain::object::SubscriptionStatus::{Active, Canceled, Trialing};
use billhook_domain::object::{Customer, Subscription};
use billhook_domain::{Reason, Variant};

use crate::harness::*;

fn build_trial(day_count: i64) -> Subscription {
    let trial_end = Some(get_time(day_count * DAY));
    Subscription { trial_end, period_end: trial_end, ..build_subscription(Trialing) }
}

#[test]
fn the_timer_and_stripes_event_send_one_trial_reminder() {
    let mut account = Account::new("");
    account.receive("customer.subscription.created", "sub_1", build_trial(14));
    account.run_until(11 * DAY);
    account.receive("customer.subscription.trial_will_end", "sub_1", build_trial(14));
    account.run_until(13 * DAY);
    assert_eq!(account.list_sent(), [(TrialStarted, Variant::Charge), (TrialEnding, Variant::Charge)]);
}

#[test]
fn an_extended_trial_gets_a_reminder_of_its_new_date_only() {
    let mut account = Account::new("");
    account.receive("customer.subscription.created", "sub_1", build_trial(14));
    account.run_until(DAY);
    account.update_subscription(&build_trial(14), &build_trial(30));
    account.run_until(29 * DAY);
    let dates = Vec::from_iter(account.emails.iter().map(|email| (email.kind, email.content.date.unwrap())));
    assert_eq!(dates, [(TrialStarted, get_time(14 * DAY)), (TrialEnding, get_time(30 * DAY))]);
    assert_eq!(account.list_unsent()[0].1, Reason::TrialEndMoved);
}

#[test]
fn a_trial_without_a_payment_method_says_what_stripe_will_do() {
    for (behavior, expected) in
        [("cancel", Variant::Cancel), ("pause", Variant::Pause), ("create_invoice", Variant::Owe)]
    {
        let mut account = Account::new("");
        account.run_until(1);
        account.receive("customer.updated", "cus_1", Customer { payment_method: None, ..build_customer() });
        let trial = Subscription { after_trial_without_payment_method: Some(behavior.into()), ..build_trial(14) };
        account.receive("customer.subscription.created", "sub_1", trial);
        account.run_until(HOUR);
        assert_eq!(account.list_sent(), [(TrialStarted, expected)]);
    }
}

#[test]
fn a_plan_change_that_is_undone_during_the_hold_sends_nothing() {
    let (mut account, basic) = (Account::new(""), build_subscription(Active));
    let pro = Subscription { plan: build_plan("price_2", 4900), ..basic.clone() };
    account.update_subscription(&basic, &pro);
    account.run_until(10);
    account.update_subscription(&pro, &basic);
    account.run_until(DAY);
    assert_eq!((account.list_sent(), account.list_unsent().len()), (vec![], 2));
}

#[test]
fn a_reversed_cancellation_drops_its_reminder() {
    for (is_reversed, second_email) in
        [(false, (AccessEnding, Variant::Requested)), (true, (CancellationReversed, Variant::Only))]
    {
        let (mut account, active) = (Account::new(""), build_subscription(Active));
        let cancellation_asked_at = Some(get_time(0));
        let cancelled = Subscription { cancels_on: active.period_end, cancellation_asked_at, ..active.clone() };
        account.update_subscription(&active, &cancelled);
        account.run_until(DAY);
        if is_reversed {
            account.update_subscription(&cancelled, &active);
        }
        account.run_until(29 * DAY);
        assert_eq!(account.list_sent(), [(CancellationScheduled, Variant::Requested), second_email]);
    }
}

#[test]
fn the_ended_notice_depends_on_other_subscriptions() {
    for (other_status, expected) in [(Active, Variant::Covered), (Canceled, Variant::Ended)] {
        let mut account = Account::new("");
        account.receive("customer.subscription.updated", "sub_2", build_subscription(other_status));
        account.receive("customer.subscription.deleted", "sub_1", build_subscription(Canceled));
        account.run_until(HOUR);
        assert_eq!(account.list_sent(), [(SubscriptionEnded, expected)]);
    }
}

#[test]
fn a_new_price_id_is_a_plan_change_only_with_other_terms() {
    for (cents, expected) in [(2500, vec![]), (2600, vec![(PlanChanged, Variant::Only)])] {
        let (mut account, before) = (Account::new(""), build_subscription(Active));
        account.update_subscription(&before, &Subscription { plan: build_plan("price_2", cents), ..before.clone() });
        account.run_until(DAY);
        assert_eq!(account.list_sent(), expected);
    }
}

#[test]
fn an_end_date_after_the_current_period_is_a_fixed_term() {
    let (mut account, before) = (Account::new(""), build_subscription(Active));
    account.update_subscription(&before, &Subscription { cancels_on: Some(get_time(92 * DAY)), ..before.clone() });
    account.run_until(DAY);
    assert_eq!(account.list_sent(), [(CancellationScheduled, Variant::FixedTerm)]);
    assert_eq!(account.emails[0].content.next_charge.as_ref().unwrap().date, get_time(30 * DAY));
}

use billhook_testkit::story::{DAY, HOUR, MINUTE, Shape};
use serde_json::json;

use crate::harness::{START, add_subscriber};

stories! {
    fn a_trial_is_announced_and_reminded_once(s) {
        let (customer, price) = (s.add_customer("kim@example.com"), s.add_price("Pro", 4900));
        let settings = json!({"end_behavior": {"missing_payment_method": "pause"}});
        let fields = json!({"status": "trialing", "trial_end": START + 14 * DAY, "trial_settings": settings});
        let subscription = s.add_subscription(&customer, &price, fields);
        s.at(DAY).emit("customer.updated", &customer, json!({"invoice_settings": {"default_payment_method": "pm_1"}}));
        s.at(11 * DAY).emit("customer.subscription.trial_will_end", &subscription, json!({}));
        s.expect("trial_started sent", 2 * MINUTE, &["March 16, 2026", "no payment method on file", "will be paused"]);
        s.expect("trial_ending sent", 7 * DAY, &["March 16, 2026", "$49.00 per month", "You have a payment method on file"]);
    }

    fn an_extended_trial_is_reminded_of_its_new_date_only(s) {
        let (customer, price) = (s.add_customer("kim@example.com"), s.add_price("Pro", 4900));
        let subscription = s.add_subscription(&customer, &price, json!({"status": "trialing", "trial_end": START + 14 * DAY}));
        s.at(DAY).update_subscription(&subscription, json!({"trial_end": START + 21 * DAY}));
        s.expect("trial_started sent", 2 * MINUTE, &[]);
        s.expect("trial_ending suppressed_stale", 7 * DAY, &["moved"]);
        s.expect("trial_ending sent", 14 * DAY, &["March 23, 2026"]);
    }

    fn portal_cancellation_sends_confirmation_reminder_and_ended_notice(s) {
        let [_, subscription, _] = add_subscriber(s);
        let flag = s.shape() == Shape::Classic;
        s.update_subscription(&subscription, json!({"cancel_at": START + 30 * DAY, "canceled_at": START, "cancel_at_period_end": flag}));
        s.at(30 * DAY).emit("customer.subscription.deleted", &subscription, json!({"status": "canceled"}));
        s.expect("cancellation_scheduled sent", 2 * MINUTE, &["April 1, 2026"]);
        s.expect("access_ending sent", 27 * DAY, &["April 1, 2026"]);
        s.expect("subscription_ended sent", 30 * DAY + 2 * MINUTE, &["will not renew"]);
    }

    fn a_reversed_cancellation_stops_its_reminder(s) {
        let [_, subscription, _] = add_subscriber(s);
        s.update_subscription(&subscription, json!({"cancel_at_period_end": true, "canceled_at": START}));
        s.at(DAY).update_subscription(&subscription, json!({"cancel_at_period_end": false, "canceled_at": null}));
        s.expect("cancellation_scheduled sent", 2 * MINUTE, &["April 1, 2026"]);
        s.expect("cancellation_reversed sent", DAY + 2 * MINUTE, &["next renews on April 1, 2026"]);
        s.expect("access_ending suppressed_stale", 27 * DAY, &[]);
    }

    fn access_ending_reminder_is_suppressed_shortly_after_a_second_cancellation_notice(s) {
        let [_, subscription, _] = add_subscriber(s);
        for (at, is_cancelled) in [(0, true), (DAY, false), (26 * DAY, true)] {
            s.at(at).update_subscription(&subscription, json!({"cancel_at_period_end": is_cancelled, "canceled_at": is_cancelled.then_some(START + at)}));
            s.expect(if is_cancelled { "cancellation_scheduled sent" } else { "cancellation_reversed sent" }, at + 2 * MINUTE, &[]);
        }
        s.expect("access_ending suppressed_stale", 27 * DAY, &["less than 7 days"]);
    }

    fn a_subscription_that_was_paid_for_has_started_though_its_update_is_missing(s) {
        let (customer, price) = (s.add_customer("kim@example.com"), s.add_price("Pro", 4900));
        let subscription = s.add_subscription(&customer, &price, json!({"status": "incomplete"}));
        let invoice = s.add_invoice(&subscription, json!({"billing_reason": "subscription_create"}));
        s.at(5).pay_invoice(&invoice);
        s.at(DAY).emit("customer.subscription.deleted", &subscription, json!({"status": "canceled"}));
        s.expect("receipt sent", 5, &[]);
        s.expect("subscription_ended sent", DAY + 2 * MINUTE, &[]);
    }

    fn a_change_undone_in_the_same_second_sends_nothing_in_either_order(s) {
        let [_, subscription, _] = add_subscriber(s);
        s.update_subscription(&subscription, json!({"cancel_at": START + DAY})).delay_delivery(5);
        s.update_subscription(&subscription, json!({"cancel_at": null}));
        s.expect("cancellation_reversed suppressed_stale", 2 * MINUTE, &["nothing new"]);
        s.expect("cancellation_scheduled suppressed_stale", 5 + 2 * MINUTE, &["no longer scheduled"]);
    }

    fn out_of_order_plan_change_is_sent_if_still_current(s) {
        let [_, subscription, _] = add_subscriber(s);
        let team = s.add_price_without_event("Team", 1250);
        let items = s.build_items(&team, 12, 30 * DAY);
        s.update_subscription(&subscription, items).delay_delivery(HOUR);
        s.at(MINUTE).update_subscription(&subscription, json!({"metadata": {"crm": "7"}}));
        s.expect("plan_changed sent", HOUR + 2 * MINUTE, &[
            "Previous plan: Pro\n    $49.00 per month", "New plan: 12 × $12.50 = $150.00 per month", "!internal", "!price_",
        ]);
    }

    fn a_pause_and_its_end_are_mailed(s) {
        let [_, subscription, _] = add_subscriber(s);
        let cancellation = json!({"paused": {"subscription": {"type": "final_payment_failure"}}});
        s.emit("customer.subscription.paused", &subscription, json!({"status": "paused", "status_details": cancellation}));
        s.at(DAY).emit("customer.subscription.resumed", &subscription, json!({"status": "active", "status_details": null}));
        s.expect("subscription_paused sent", 2 * MINUTE, &["no working payment method"]);
        s.expect("subscription_resumed sent", DAY + 2 * MINUTE, &[]);
    }

    fn ended_notice_mentions_another_subscription_that_covers_the_product(s) {
        let [customer, subscription, _] = add_subscriber(s);
        let price = s.get_field(&subscription, "/items/data/0/price/id");
        s.add_subscription(&customer, &price, json!({}));
        s.emit("customer.subscription.deleted", &subscription, json!({"status": "canceled"}));
        s.expect("subscription_ended sent", 2 * MINUTE, &["You still have another subscription"]);
    }

    fn only_a_long_period_gets_a_renewal_reminder(s) {
        let [_, subscription, monthly] = add_subscriber(s);
        s.emit("invoice.upcoming", &monthly, json!({"status": "draft"}));
        let yearly = s.add_invoice(&subscription, json!({"status": "draft"}));
        let mut lines = s.object(&yearly)["lines"].clone();
        lines["data"][0]["period"] = json!({"start": START + 14 * DAY, "end": START + 379 * DAY});
        s.emit("invoice.upcoming", &yearly, json!({"lines": lines}));
        s.expect("renewal_reminder sent", 2 * MINUTE, &["renews on March 16, 2026, for $49.00"]);

        // Stripe computed this upcoming invoice's amount before the plan change below, so the reminder becomes stale.
        lines["data"][0]["period"] = json!({"start": START + 20 * DAY, "end": START + 385 * DAY});
        s.at(DAY).emit("invoice.upcoming", &yearly, json!({"lines": lines}));
        let items = s.build_items(&s.get_field(&subscription, "/items/data/0/price/id"), 2, 30 * DAY);
        s.at(DAY + 5).update_subscription(&subscription, items);
        s.expect("renewal_reminder suppressed_stale", DAY + 2 * MINUTE, &["plan has changed"]);
        s.expect("plan_changed sent", DAY + 5 + 4 * HOUR, &[]);
    }

    fn reminders_and_notices_follow_a_stripe_test_clock(s) {
        s.add_setting("test_recipients = ['*@example.com']");
        s.livemode = false;
        let (clock, customer, price) = (s.add_test_clock(200 * DAY), s.add_customer("kim@example.com"), s.add_price("Pro", 4900));
        let fields = json!({"status": "trialing", "trial_end": START + 214 * DAY, "test_clock": clock});
        let subscription = s.at(1).add_subscription(&customer, &price, fields);
        s.at(HOUR).emit("test_helpers.test_clock.ready", &clock, json!({"frozen_time": START + 208 * DAY}));
        let invoice = s.at(2 * HOUR).add_invoice(&subscription, json!({}));
        s.fail_invoice(&invoice, 1, Some(217 * DAY));
        s.at(3 * HOUR).emit("test_helpers.test_clock.ready", &clock, json!({"frozen_time": START + 217 * DAY}));
        s.fail_invoice(&invoice, 2, Some(222 * DAY));
        s.expect("trial_started sent", 1 + 2 * MINUTE, &["[Test]", "No real money"]);
        s.expect("trial_ending sent", HOUR, &["October 2, 2026"]);
        s.expect("payment_failed sent", 2 * HOUR + 2 * MINUTE, &[]);
        s.expect("payment_failed sent", 3 * HOUR + 2 * MINUTE, &["October 10, 2026"]);
    }

    fn a_renewal_a_discount_or_a_paused_collection_is_not_called_a_change_of_plan(s) {
        let [_, subscription, _] = add_subscriber(s);
        let price = s.get_field(&subscription, "/items/data/0/price/id");
        let (renewed, doubled) = (s.build_items(&price, 1, 60 * DAY), s.build_items(&price, 2, 60 * DAY));
        s.at(30 * DAY).update_subscription(&subscription, renewed);
        s.at(31 * DAY).update_subscription(&subscription, json!({"discounts": ["di_1"]}));
        s.at(32 * DAY).update_subscription(&subscription, json!({"pause_collection": {"behavior": "void"}}));
        s.at(33 * DAY).update_subscription(&subscription, doubled);
        s.expect("plan_changed sent", 33 * DAY + 4 * HOUR, &["2 × $49.00 = $98.00 per month"]);
    }
}

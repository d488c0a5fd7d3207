use billhook_testkit::story::{DAY, HOUR, MINUTE};
use serde_json::json;

use crate::harness::{DEFAULT_RECEIPT_HOLD, add_subscriber};

stories! {
    fn receipt_waits_for_a_late_charge_and_for_no_more_than_its_hold(s) {
        s.add_setting(DEFAULT_RECEIPT_HOLD);
        let [_, subscription, invoice] = add_subscriber(s);
        s.pay_invoice(&invoice);
        s.at(4).collect_payment(&invoice, json!({"billing_details": {"email": "cardholder@example.org"}}));
        let second = s.at(DAY).add_invoice(&subscription, json!({}));
        s.pay_invoice(&second);
        s.expect("receipt sent", 4, &["kim@example.com", "Visa •••• 4242", "Next payment: $49.00 on April 1, 2026\n    Billed per month", "Cancel subscription"]);
        s.expect("receipt sent", DAY + 30, &["!4242"]);
    }

    fn receipt_and_refund_name_the_method_the_invoice_and_the_buyers_currency(s) {
        let [.., invoice] = add_subscriber(s);
        let charge = s.collect_payment(&invoice, json!({
            "presentment_details": {"presentment_amount": 7350, "presentment_currency": "jpy"},
            "payment_method_details": {"type": "sepa_debit", "sepa_debit": {"last4": "3000"}},
        }));
        s.at(1).emit("invoice.updated", &invoice, json!({"number": "INV-7", "description": "Our memo", "footer": "Our footer"}));
        s.pay_invoice(&invoice);
        s.at(DAY).add_refund(&charge, 4900);
        s.expect("receipt sent", 1, &["payment of ¥7,350", "Amount paid: $49.00", "(SEPA) •••• 3000", "Our memo", "Our footer", "$49.00 (estimated)"]);
        s.expect("refund_issued sent", DAY + 2 * MINUTE, &["refund of ¥7,350", "Invoice: INV-7", "3000"]);
    }

    fn receipt_shows_billing_credits_as_credits(s) {
        let [_, subscription, _] = add_subscriber(s);
        let credits = json!([{"amount": 1000, "type": "credit_balance_transaction"}]);
        let invoice = s.add_invoice(&subscription, json!({"total_pretax_credit_amounts": credits, "total": 3900, "amount_due": 3900}));
        s.pay_invoice(&invoice);
        s.expect("receipt sent", 0, &["Subtotal: $49.00", "Credits: -$10.00", "!Discount"]);
    }

    fn receipt_is_skipped_when_a_later_event_shows_that_stripe_is_the_merchant(s) {
        s.add_setting(DEFAULT_RECEIPT_HOLD);
        let (customer, price) = (s.at(-60).add_customer("kim@example.com"), s.add_price("Pro", 4900));
        let subscription = s.at(0).add_subscription(&customer, &price, json!({"managed_payments": {"enabled": true}}));
        s.deliveries.last_mut().unwrap().delay_delivery(2);
        let invoice = s.add_invoice(&subscription, json!({"billing_reason": "subscription_create"}));
        s.pay_invoice(&invoice);
        s.expect("receipt skipped_policy", 30, &["merchant of record"]);
    }

    fn downgrade_and_its_credit_are_one_email(s) {
        s.add_setting(DEFAULT_RECEIPT_HOLD);
        let [_, subscription, _] = add_subscriber(s);
        let basic = s.at(-30).add_price("Basic", 1900);
        let invoice = s.at(0).add_invoice(&subscription, json!({"billing_reason": "subscription_update", "subtotal": -3000, "total": -3000, "amount_due": 0}));
        s.pay_invoice(&invoice);
        let items = s.build_items(&basic, 1, 30 * DAY);
        s.update_subscription(&subscription, items).delay_delivery(3);
        s.expect("receipt sent", 3, &["added $30.00 to your credit balance", "Previous plan: Pro", "New plan: Basic", "!Previous balance"]);
        s.expect("plan_changed skipped_policy", 3, &["included in the receipt"]);
    }

    fn quantity_changes_are_one_email_after_four_hours(s) {
        let [_, subscription, _] = add_subscriber(s);
        let price = s.get_field(&subscription, "/items/data/0/price/id");
        for (at, quantity) in [(0, 2), (HOUR, 5)] {
            let items = s.build_items(&price, quantity, 30 * DAY);
            s.at(at).update_subscription(&subscription, items);
        }
        s.expect("plan_changed suppressed_stale", HOUR, &["changed again"]);
        s.expect("plan_changed sent", 4 * HOUR, &["Previous plan: Pro\n    $49.00 per month", "5 × $49.00 = $245.00"]);
    }

    fn scheduled_plan_change_is_confirmed(s) {
        let [_, subscription, _] = add_subscriber(s);
        let basic = s.add_price("Basic", 1900);
        s.at(DAY).schedule_price(&subscription, &basic, (30 * DAY, 60 * DAY));
        s.expect("plan_change_scheduled sent", DAY + 2 * MINUTE, &["Current plan: Pro", "New plan: Basic", "$19.00 on April 1, 2026"]);
    }

    fn cancellation_states_the_unpaid_invoice_and_the_final_invoice_gets_one_notice(s) {
        let [_, subscription, invoice] = add_subscriber(s);
        s.fail_invoice(&invoice, 1, None);
        let end = s.time(2 * DAY);
        s.at(DAY).update_subscription(&subscription, json!({"status": "past_due", "cancel_at": end}));
        s.at(DAY + HOUR).emit("invoice.voided", &invoice, json!({"status": "void"}));
        s.at(2 * DAY).emit("customer.subscription.deleted", &subscription, json!({"status": "canceled", "ended_at": end}));
        let last = s.at(3 * DAY).add_invoice(&subscription, json!({}));
        s.fail_invoice(&last, 1, Some(9 * DAY));
        s.at(9 * DAY).fail_invoice(&last, 2, None);
        s.expect("payment_failed sent", 2 * MINUTE, &[]);
        s.expect("cancellation_scheduled sent", DAY + 2 * MINUTE, &["$49.00 to pay", "invoice.stripe.com", "!keep using"]);
        s.expect("subscription_ended sent", 2 * DAY + 2 * MINUTE, &["!to pay"]);
        s.expect("payment_failed sent", 3 * DAY + 2 * MINUTE, &["final invoice", "invoice.stripe.com"]);
        s.expect("payment_failed suppressed_stale", 9 * DAY + 2 * MINUTE, &["has ended"]);
    }

    fn pending_payment_links_its_voucher_or_verification_page(s) {
        let deadline = s.time(3 * DAY);
        for (at, name, details) in [
            (0, "konbini_display_details", json!({"hosted_voucher_url": "https://payments.stripe.com/voucher", "expires_at": deadline})),
            (HOUR, "verify_with_microdeposits", json!({"hosted_verification_url": "https://payments.stripe.com/verify"})),
        ] {
            let session = s.at(at).add_checkout_session("guest@example.org", json!({"payment_status": "unpaid"}));
            let intent = s.get_field(&session, "/payment_intent");
            s.emit("payment_intent.requires_action", &intent, json!({"status": "requires_action", "next_action": {"type": name, name: details}}));
            s.emit("checkout.session.completed", &session, json!({}));
        }
        s.expect("payment_pending sent", 2 * MINUTE, &["payments.stripe.com/voucher", "March 5, 2026"]);
        s.expect("payment_pending sent", HOUR + 2 * MINUTE, &["payments.stripe.com/verify", "must be verified"]);
    }

    fn authorized_checkout_gets_its_receipt_at_capture(s) {
        s.add_setting(DEFAULT_RECEIPT_HOLD);
        let session = s.add_checkout_session("guest@example.org", json!({"payment_status": "unpaid"}));
        let intent = s.get_field(&session, "/payment_intent");
        let charge = s.add_charge(&intent, json!({"amount": 2500, "amount_captured": 0, "captured": false}));
        s.emit("charge.succeeded", &charge, json!({}));
        s.emit("checkout.session.completed", &session, json!({}));
        s.at(2 * DAY).emit("charge.captured", &charge, json!({"amount_captured": 2000, "captured": true}));
        s.expect("payment_pending suppressed_stale", 2 * MINUTE, &["authorized"]);
        s.expect("receipt sent", 2 * DAY, &["Total: $25.00", "Amount paid: $20.00", "4242"]);
    }

    fn refund_that_awaits_funds_is_announced_when_it_succeeds_and_corrected_when_cancelled(s) {
        let [.., invoice] = add_subscriber(s);
        let charge = s.collect_payment(&invoice, json!({}));
        let refund = s.add_refund(&charge, 4900);
        s.deliveries.pop();
        s.emit("refund.created", &refund, json!({"status": "pending", "pending_reason": "insufficient_funds"}));
        s.at(20 * DAY).emit("refund.updated", &refund, json!({"status": "succeeded", "pending_reason": null}));
        s.at(21 * DAY).emit("refund.updated", &refund, json!({"status": "canceled"}));
        s.expect("refund_issued sent", 20 * DAY + 2 * MINUTE, &["$49.00"]);
        s.expect("refund_failed sent", 21 * DAY + 2 * MINUTE, &["has since been cancelled"]);
    }

    fn free_month_of_a_paying_customer_is_not_called_a_trial(s) {
        let [_, subscription, invoice] = add_subscriber(s);
        s.pay_invoice(&invoice);
        let trial_end = s.time(60 * DAY);
        s.at(10 * DAY).update_subscription(&subscription, json!({"status": "trialing", "trial_end": trial_end}));
        s.expect("receipt sent", 0, &[]);
        s.expect("trial_ending sent", 53 * DAY, &["billing resumes on May 1, 2026", "$49.00", "!trial"]);
    }
}

use billhook_testkit::story::{DAY, HOUR, MINUTE};
use serde_json::json;

use crate::harness::add_subscriber;

stories! {
    fn notices_escalate_respect_min_gap_and_end_with_payment_recovered(s) {
        let [.., invoice] = add_subscriber(s);
        s.fail_invoice(&invoice, 1, None);
        s.at(2).emit("invoice.updated", &invoice, json!({"next_payment_attempt": crate::harness::START + DAY}));
        s.at(DAY).fail_invoice(&invoice, 2, Some(4 * DAY));
        s.at(4 * DAY).fail_invoice(&invoice, 3, None);
        s.at(5 * DAY).pay_invoice(&invoice);
        s.expect("payment_failed sent", 2 * MINUTE, &["$49.00", "try again on March 3, 2026", "!still"]);
        s.expect("payment_failed skipped_policy", DAY + 2 * MINUTE, &["min_gap"]);
        s.expect("payment_failed sent", 4 * DAY + 2 * MINUTE, &["still unpaid", "!try again"]);
        s.expect("payment_recovered sent", 5 * DAY, &["Amount paid: $49.00"]);
    }

    fn a_failure_that_arrives_after_the_payment_is_suppressed(s) {
        let [.., invoice] = add_subscriber(s);
        s.fail_invoice(&invoice, 1, Some(DAY)).delay_delivery(HOUR);
        s.at(MINUTE).pay_invoice(&invoice);
        s.expect("receipt sent", MINUTE, &[]);
        s.expect("payment_failed suppressed_stale", HOUR + 2 * MINUTE, &["the invoice is paid"]);
    }

    fn a_failure_that_is_still_waiting_at_the_payment_is_suppressed(s) {
        let [.., invoice] = add_subscriber(s);
        s.fail_invoice(&invoice, 1, Some(DAY));
        s.at(MINUTE).pay_invoice(&invoice);
        s.expect("receipt sent", MINUTE, &[]);
        s.expect("payment_failed suppressed_stale", 2 * MINUTE, &["the invoice is paid"]);
    }

    fn one_3d_secure_attempt_gets_one_request_in_either_order(s) {
        let [_, subscription, first] = add_subscriber(s);
        s.emit("invoice.payment_action_required", &first, json!({}));
        s.at(1).fail_invoice(&first, 1, None);
        let second = s.at(HOUR).add_invoice(&subscription, json!({}));
        s.fail_invoice(&second, 1, None);
        s.at(HOUR + 1).emit("invoice.payment_action_required", &second, json!({}));
        s.expect("payment_action_required sent", 2 * MINUTE, &["Confirm payment:\nhttps://invoice.stripe.com/i/sample"]);
        s.expect("payment_action_required sent", HOUR + 1 + 2 * MINUTE, &[]);
    }

    fn no_notice_is_sent_while_a_new_payment_is_processing_but_its_failure_is_mailed(s) {
        let [customer, _, invoice] = add_subscriber(s);
        let intent = s.add_payment_intent(Some(&customer), Some(&invoice), json!({}));
        s.fail_invoice(&invoice, 1, None);
        s.at(30).emit("payment_intent.processing", &intent, json!({"status": "processing", "invoice": invoice}));
        let error = json!({"type": "card_error", "code": "insufficient_funds"});
        let failed = json!({"status": "requires_payment_method", "last_payment_error": error});
        let event = &mut s.at(3 * DAY).emit("payment_intent.payment_failed", &intent, failed).event;
        event["data"]["object"]["invoice"] = invoice.clone().into();
        s.fail_invoice(&invoice, 1, None);
        s.expect("payment_failed sent", 3 * DAY + 2 * MINUTE, &["Reason: Insufficient funds"]);
    }

    fn on_session_payment_failure_sends_no_notice(s) {
        let (customer, price) = (s.add_customer("kim@example.com"), s.add_price("Pro", 4900));
        let subscription = s.add_subscription(&customer, &price, json!({"status": "incomplete"}));
        let invoice = s.add_invoice(&subscription, json!({"billing_reason": "subscription_create"}));
        s.at(3).fail_invoice(&invoice, 1, None);
        s.at(HOUR).emit("customer.subscription.deleted", &subscription, json!({"status": "canceled"}));
        s.expect("payment_failed suppressed_stale", 3 + 2 * MINUTE, &["payment page"]);
        s.expect("subscription_ended suppressed_stale", HOUR + 2 * MINUTE, &["never got past incomplete"]);
    }

    fn an_off_session_failure_is_mailed_though_it_arrives_with_an_on_session_one(s) {
        let (customer, price) = (s.add_customer("kim@example.com"), s.add_price("Pro", 4900));
        let subscription = s.add_subscription(&customer, &price, json!({"status": "incomplete"}));
        let invoice = s.add_invoice(&subscription, json!({"billing_reason": "subscription_create"}));
        s.at(3).fail_invoice(&invoice, 1, None).delay_delivery(6 * HOUR - 3);
        s.emit("invoice.payment_action_required", &invoice, json!({})).delay_delivery(6 * HOUR + 7);
        s.at(5 * HOUR).fail_invoice(&invoice, 1, None).delay_delivery(HOUR + 5);
        s.expect("payment_failed sent", 6 * HOUR + 5 + 2 * MINUTE, &[]);
    }

    fn notice_omits_the_decline_reason_of_an_earlier_attempt(s) {
        let [customer, _, invoice] = add_subscriber(s);
        let intent = s.add_payment_intent(Some(&customer), Some(&invoice), json!({}));
        let charge = s.add_charge(&intent, json!({"status": "failed", "failure_code": "expired_card"}));
        s.emit("charge.failed", &charge, json!({})).event["data"]["object"]["invoice"] = invoice.clone().into();
        s.fail_invoice(&invoice, 1, None);
        s.at(3 * DAY).fail_invoice(&invoice, 2, None);
        s.expect("payment_failed sent", 2 * MINUTE, &["has expired"]);
        s.expect("payment_failed sent", 3 * DAY + 2 * MINUTE, &["!has expired"]);
    }

    fn the_failure_of_a_first_debit_is_mailed_after_its_pending_notice(s) {
        let (customer, price) = (s.add_customer("kim@example.com"), s.add_price("Pro", 4900));
        let subscription = s.add_subscription(&customer, &price, json!({"status": "incomplete"}));
        let invoice = s.add_invoice(&subscription, json!({"billing_reason": "subscription_create"}));
        let fields = json!({"mode": "subscription", "payment_status": "unpaid", "customer": customer, "invoice": invoice});
        let session = s.add_checkout_session("kim@example.com", fields);
        s.emit("checkout.session.completed", &session, json!({}));
        s.at(30 * MINUTE).fail_invoice(&invoice, 1, None);
        s.emit("invoice.voided", &invoice, json!({"status": "void"}));
        s.expect("payment_pending sent", 2 * MINUTE, &[]);
        s.expect("payment_failed sent", 32 * MINUTE, &["first payment", "!Pay this invoice"]);
    }

    fn exhausted_retries_send_the_unpaid_and_ended_notices(s) {
        let [_, subscription, invoice] = add_subscriber(s);
        s.fail_invoice(&invoice, 4, None);
        s.update_subscription(&subscription, json!({"status": "unpaid"})).delay_delivery(10);
        let ended = json!({"status": "canceled", "cancellation_details": {"reason": "payment_failed"}});
        s.at(DAY).emit("customer.subscription.deleted", &subscription, ended);
        s.expect("payment_failed suppressed_stale", 2 * MINUTE, &["unpaid"]);
        s.expect("subscription_unpaid sent", 10 + 2 * MINUTE, &["intent=update_payment_method"]);
        s.expect("subscription_ended sent", DAY + 2 * MINUTE, &["not able to collect your payment"]);
    }

    fn smart_retries_bring_no_more_than_four_notices(s) {
        let [.., invoice] = add_subscriber(s);
        let days = [0, 1, 2, 4, 6, 8, 11, 14, 18];
        for (attempt, pair) in (1..).zip(days.windows(2)) {
            s.at(pair[0] * DAY).fail_invoice(&invoice, attempt, Some(pair[1] * DAY));
            let at = pair[0] * DAY + 2 * MINUTE;
            match pair[0] {
                0 | 4 | 8 | 11 => s.expect("payment_failed sent", at, &[]),
                14 => s.expect("payment_failed skipped_policy", at, &["its 4 notices"]),
                _ => s.expect("payment_failed skipped_policy", at, &["min_gap"]),
            }
        }
    }

    fn an_attempt_that_was_not_chosen_gets_no_notice(s) {
        s.add_setting("messages.payment_failed.attempts = [1, 3]");
        let [.., invoice] = add_subscriber(s);
        for attempt in 1..=3 {
            s.at((attempt - 1) * DAY).fail_invoice(&invoice, attempt, None);
        }
        s.expect("payment_failed sent", 2 * MINUTE, &[]);
        s.expect("payment_failed skipped_policy", DAY + 2 * MINUTE, &["not among the chosen"]);
        s.expect("payment_failed sent", 2 * DAY + 2 * MINUTE, &["still unpaid"]);
    }

    fn uncollectible_invoice_gets_no_failure_notice(s) {
        let [.., invoice] = add_subscriber(s);
        s.fail_invoice(&invoice, 1, None);
        s.at(30).emit("invoice.marked_uncollectible", &invoice, json!({"status": "uncollectible"}));
        s.expect("payment_failed suppressed_stale", 2 * MINUTE, &["the invoice is uncollectible"]);
    }
}

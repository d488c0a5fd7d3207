use billhook_testkit::story::{DAY, HOUR, MINUTE, Shape};
use serde_json::json;

use crate::harness::{START, add_subscriber};

stories! {
    fn a_retry_reminder_follows_its_date_when_that_moves(s) {
        s.enable_kinds("retry_reminder");
        let [.., invoice] = add_subscriber(s);
        s.fail_invoice(&invoice, 1, Some(3 * DAY));
        s.at(DAY).emit("invoice.updated", &invoice, json!({"next_payment_attempt": START + 5 * DAY}));
        s.expect("payment_failed sent", 2 * MINUTE, &[]);
        s.expect("retry_reminder sent", 4 * DAY, &["March 7, 2026", "$49.00"]);
    }

    fn a_subscription_starts_with_its_payment_or_its_status_whichever_is_last(s) {
        s.enable_kinds("subscription_started");
        s.add_setting("messages.receipt.owner = 'none'");
        let (customer, price) = (s.add_customer("kim@example.com"), s.add_price("Pro", 4900));
        for (at, status) in [(0, "incomplete"), (DAY, "active")] {
            let subscription = s.at(at).add_subscription(&customer, &price, json!({"status": status}));
            let invoice = s.add_invoice(&subscription, json!({"billing_reason": "subscription_create"}));
            s.at(at + HOUR).pay_invoice(&invoice);
            s.at(at + 2 * HOUR).update_subscription(&subscription, json!({"status": "active"}));
        }
        s.expect("subscription_started sent", 2 * HOUR + 2 * MINUTE, &["renews on April 1, 2026"]);
        s.expect("subscription_started sent", DAY + HOUR + 2 * MINUTE, &[]);
    }

    fn an_expiring_card_is_mailed_once_for_two_subscriptions(s) {
        s.enable_kinds("card_expiring");
        let (customer, price) = (s.add_customer("kim@example.com"), s.add_price("Pro", 4900));
        let (expiring, good) = (s.add_card(&customer, 2026, 3), s.add_card(&customer, 2026, 4));
        for card in [&expiring, &expiring, &good] {
            s.add_subscription(&customer, &price, json!({"default_payment_method": card}));
        }
        s.expect("card_expiring sent", 16 * DAY, &["Visa •••• 4242", "April 1, 2026"]);
    }

    fn new_default_card_is_checked_for_expiry_after_the_normal_reminder_date(s) {
        s.enable_kinds("card_expiring");
        let [customer, ..] = add_subscriber(s);
        let card = s.at(20 * DAY - 1).add_card(&customer, 2026, 3);
        s.at(20 * DAY).emit("customer.updated", &customer, json!({"invoice_settings": {"default_payment_method": card}}));
        s.expect("card_expiring sent", 20 * DAY, &[]);
    }

    fn same_default_card_on_customer_and_subscription_is_mailed_once(s) {
        s.enable_kinds("payment_method_updated");
        let [customer, subscription, _] = add_subscriber(s);
        for at in [0, DAY] {
            let card = s.at(at).add_card(&customer, 2030, 1);
            s.emit("customer.updated", &customer, json!({"invoice_settings": {"default_payment_method": card}}));
            s.at(at + 5).update_subscription(&subscription, json!({"default_payment_method": card}));
        }
        s.expect("payment_method_updated sent", DAY + 2 * MINUTE, &["Visa •••• 4242"]);
        s.expect("payment_method_updated suppressed_stale", DAY + 5 + 2 * MINUTE, &["nothing new"]);
    }

    fn issued_invoice_gets_overdue_reminders_until_paid(s) {
        s.enable_kinds("invoice_issued");
        s.enable_kinds("invoice_overdue");
        let [.., invoice] = add_subscriber(s);
        s.emit("invoice.finalized", &invoice, json!({"collection_method": "send_invoice", "due_date": START + 10 * DAY}));
        s.at(20 * DAY).pay_invoice(&invoice);
        s.expect("invoice_issued sent", 2 * MINUTE, &["pay it by March 12, 2026", "$49.00"]);
        s.expect("invoice_overdue sent", 11 * DAY, &["was due on March 12, 2026"]);
        s.expect("invoice_overdue sent", 17 * DAY, &[]);
        s.expect("receipt sent", 20 * DAY, &[]);
        s.expect("invoice_overdue suppressed_stale", 24 * DAY, &["paid"]);
    }

    fn a_credit_note_is_mailed_unless_its_refund_is(s) {
        s.enable_kinds("credit_note_issued");
        let [customer, _, invoice] = add_subscriber(s);
        let note = json!({"object": "credit_note", "customer": customer, "invoice": invoice, "amount": 700, "currency": "usd",
                          "number": "CN-01", "pdf": "https://pay.stripe.com/credit_notes/sample/pdf", "refunds": []});
        let alone = s.add("cn", note.clone(), json!({}));
        s.emit("credit_note.created", &alone, json!({}));
        let intent = s.add_payment_intent(Some(&customer), Some(&invoice), json!({}));
        let charge = s.add_charge(&intent, json!({}));
        s.at(DAY).emit("charge.refunded", &charge, json!({}));
        let refund = s.add_refund(&charge, 700);
        let refunded = s.add("cn", note, json!({"number": "CN-02", "refunds": [{"refund": refund}]}));
        s.emit("credit_note.created", &refunded, json!({}));
        s.expect("credit_note_issued sent", 2 * MINUTE, &["$7.00", "CN-01"]);
        s.expect("refund_issued sent", DAY + 2 * MINUTE, &["CN-02", "credit_notes/sample/pdf"]);
    }

    fn a_charge_is_mailed_only_with_proof_that_it_is_standalone(s) {
        s.enable_kinds("charge_receipt");
        s.enable_kinds("charge_failed");
        let customer = s.add_customer("kim@example.com");
        for (at, status, reason) in [(0, "succeeded", None), (HOUR, "failed", Some("expired_card"))] {
            let intent = s.at(at).add_payment_intent(Some(&customer), None, json!({}));
            let charge = s.add_charge(&intent, json!({"status": status, "outcome": {"reason": reason}, "description": "Poster"}));
            s.emit(&format!("charge.{status}"), &charge, json!({}));
        }
        let intent = s.at(DAY).add_payment_intent(Some(&customer), None, json!({}));
        let bare = s.add_charge(&intent, json!({"status": "failed", "failure_code": "expired_card", "payment_intent": null}));
        s.emit("charge.failed", &bare, json!({}));
        if s.shape() == Shape::Classic {
            s.expect("charge_receipt sent", 2 * MINUTE, &["Poster: $49.00"]);
            s.expect("charge_failed skipped_policy", HOUR + 2 * MINUTE, &["API key"]);
            // A Checkout charge always has a PaymentIntent, so a charge without one is standalone.
            s.expect("charge_failed sent", DAY + 2 * MINUTE, &["The card has expired"]);
        } else {
            s.expect("charge_receipt skipped_policy", 2 * MINUTE, &["API key"]);
            s.expect("charge_failed skipped_policy", HOUR + 2 * MINUTE, &["API key"]);
            s.expect("charge_failed skipped_policy", DAY + 2 * MINUTE, &["API key"]);
        }
    }

    fn no_retry_reminder_follows_the_payment(s) {
        s.enable_kinds("retry_reminder");
        let [.., invoice] = add_subscriber(s);
        s.fail_invoice(&invoice, 1, Some(3 * DAY));
        s.at(DAY).pay_invoice(&invoice);
        s.expect("payment_failed sent", 2 * MINUTE, &[]);
        s.expect("payment_recovered sent", DAY, &[]);
        s.expect("retry_reminder suppressed_stale", 2 * DAY, &["the invoice is paid"]);
    }
}

use billhook_testkit::story::{DAY, HOUR, MINUTE, Shape};
use serde_json::json;

use crate::harness::add_subscriber;

stories! {
    fn receipt_includes_lines_discounts_taxes_and_totals(s) {
        let [_, subscription, _] = add_subscriber(s);
        let rate = s.at(-5).add_tax_rate("Sales tax", 8.875);
        s.emit("tax_rate.created", &rate, json!({}));
        let tax = json!({"amount": 391, "tax_behavior": "exclusive", "tax_rate_details": {"tax_rate": rate}});
        let invoice = s.at(0).add_invoice(&subscription, json!({
            "total_discount_amounts": [{"amount": 490}], "total_taxes": [tax], "total": 4801, "starting_balance": -1000,
            "amount_due": 3801, "customer_tax_ids": [{"value": "DE123456789"}],
        }));
        s.pay_invoice(&invoice);
        s.expect("receipt sent", 0, &[
            "1 × Pro: $49.00\n    March 2, 2026 – April 1, 2026", "Discount: -$4.90", "Sales tax (8.875%): $3.91", "Total: $48.01",
            "Credit applied: -$10.00", "Amount paid: $38.01", "Tax ID: DE123456789", "https://pay.stripe.com/invoice/sample/pdf",
        ]);
    }

    fn an_invoice_paid_outside_stripe_claims_no_card_charge(s) {
        let [customer, _, invoice] = add_subscriber(s);
        let intent = s.add_payment_intent(Some(&customer), Some(&invoice), json!({}));
        let charge = s.add_charge(&intent, json!({"status": "failed"}));
        s.emit("charge.failed", &charge, json!({}));
        s.at(DAY).emit("invoice.paid", &invoice, json!({"status": "paid", "amount_paid_off_stripe": 4900}));
        s.expect("receipt sent", DAY, &["$49.00, made outside Stripe", "!Visa"]);
    }

    fn receipt_uses_the_current_customer_address_instead_of_the_card_address(s) {
        let [customer, _, invoice] = add_subscriber(s);
        s.at(1).emit("customer.updated", &customer, json!({"email": "kim@new.example"}));
        let intent = s.add_payment_intent(Some(&customer), Some(&invoice), json!({}));
        let charge = s.add_charge(&intent, json!({"billing_details": {"email": "kim@example.com"}}));
        s.at(2).emit("charge.succeeded", &charge, json!({}));
        s.at(3).pay_invoice(&invoice);
        s.expect("receipt sent", 3, &["kim@new.example"]);
    }

    fn receipt_is_not_sent_to_the_billing_address_of_a_failed_charge(s) {
        let [customer, _, invoice] = add_subscriber(s);
        let intent = s.add_payment_intent(Some(&customer), Some(&invoice), json!({}));
        let charge = s.add_charge(&intent, json!({"status": "failed", "billing_details": {"email": "former@example.net"}}));
        s.emit("charge.failed", &charge, json!({}));
        s.at(HOUR).pay_invoice(&invoice);
        s.expect("receipt sent", HOUR, &["kim@example.com"]);
    }

    fn renewals_keep_the_language_of_the_checkout_that_began_them(s) {
        let [customer, subscription, invoice] = add_subscriber(s);
        let session = s.add_checkout_session("kim@example.com", json!({"mode": "subscription", "customer": customer, "subscription": subscription, "locale": "de"}));
        s.emit("checkout.session.completed", &session, json!({}));
        s.at(HOUR).pay_invoice(&invoice);
        s.expect("receipt sent", HOUR, &["2. März 2026"]);
    }

    fn invalid_recipient_address_is_skipped(s) {
        let session = s.add_checkout_session("guest@example.org\r\nBcc: x@example.net", json!({}));
        s.emit("checkout.session.completed", &session, json!({}));
        s.expect("receipt skipped_no_recipient", 0, &["not one email address"]);
    }

    fn one_off_payment_with_receipt_email_is_owned_by_stripe(s) {
        let session = s.add_checkout_session("guest@example.org", json!({}));
        let intent = s.get_field(&session, "/payment_intent");
        let charge = s.add_charge(&intent, json!({"receipt_email": "guest@example.org"}));
        s.emit("charge.succeeded", &charge, json!({}));
        s.at(1).emit("checkout.session.completed", &session, json!({}));
        s.expect("receipt owned_elsewhere", 1, &["receipt_email"]);
    }

    fn a_guests_bank_debit_settles_and_is_refunded_in_their_language(s) {
        let session = s.add_checkout_session("gast@example.org", json!({"payment_status": "unpaid", "locale": "de-AT"}));
        s.emit("checkout.session.completed", &session, json!({}));
        s.at(3 * DAY).emit("checkout.session.async_payment_succeeded", &session, json!({"payment_status": "paid"}));
        let intent = s.get_field(&session, "/payment_intent");
        let charge = s.add_charge(&intent, json!({}));
        let refund = s.at(5 * DAY).add_refund(&charge, 1000);
        s.at(6 * DAY).emit("refund.failed", &refund, json!({"status": "failed"}));
        s.expect("payment_pending sent", 2 * MINUTE, &["gast@example.org", "25,00"]);
        s.expect("receipt sent", 3 * DAY, &["5. März 2026", "!acme.example/billing"]);
        s.expect("refund_issued sent", 5 * DAY + 2 * MINUTE, &["gast@example.org", "10,00", "!25,00"]);
        s.expect("refund_failed sent", 6 * DAY + 2 * MINUTE, &["10,00"]);
    }

    fn a_bank_debit_that_fails_at_once_is_not_called_pending(s) {
        let session = s.add_checkout_session("guest@example.org", json!({"payment_status": "unpaid"}));
        s.emit("checkout.session.completed", &session, json!({}));
        s.at(MINUTE).emit("checkout.session.async_payment_failed", &session, json!({}));
        s.expect("payment_pending suppressed_stale", 2 * MINUTE, &["has failed"]);
        s.expect("checkout_failed sent", 3 * MINUTE, &["$25.00"]);
    }

    fn a_refund_waits_for_the_charge_that_names_its_recipient(s) {
        let intent = s.add_payment_intent(None, None, json!({}));
        let charge = s.add_charge(&intent, json!({"billing_details": {"email": "guest@example.org"}}));
        s.add_refund(&charge, 500);
        s.emit("charge.refunded", &charge, json!({"amount_refunded": 500})).delay_delivery(17 * MINUTE);
        s.expect("refund_issued sent", 17 * MINUTE, &["guest@example.org", "$5.00", "Visa •••• 4242"]);
    }

    fn deleted_customer_gets_a_refund_notice_if_the_refund_has_the_customer_id(s) {
        let [customer, ..] = add_subscriber(s);
        s.emit("customer.deleted", &customer, json!({}));
        let intent = s.add_payment_intent(Some(&customer), None, json!({}));
        let charge = s.add_charge(&intent, json!({}));
        s.add_refund(&charge, 500);
        match s.shape() {
            Shape::Current => s.expect("refund_issued sent", 2 * MINUTE, &["kim@example.com"]),
            Shape::Classic => s.expect("refund_issued skipped_no_recipient", HOUR, &[]),
        }
    }

    fn a_checkout_that_makes_an_invoice_gets_no_second_receipt(s) {
        let [customer, _, invoice] = add_subscriber(s);
        // Stripe makes the invoice afterwards, so the Session does not name it yet.
        let session = s.add_checkout_session("kim@example.com", json!({"customer": customer, "invoice_creation": {"enabled": true}}));
        s.emit("checkout.session.completed", &session, json!({}));
        s.at(5).pay_invoice(&invoice);
        s.expect("receipt sent", 5, &["Amount paid: $49.00"]);
    }

    fn the_other_events_of_a_payment_raise_no_receipt(s) {
        let [customer, _, invoice] = add_subscriber(s);
        let intent = s.add_payment_intent(Some(&customer), Some(&invoice), json!({}));
        let charge = s.add_charge(&intent, json!({}));
        s.emit("charge.succeeded", &charge, json!({}));
        s.at(1).emit("payment_intent.succeeded", &intent, json!({}));
        s.at(2).pay_invoice(&invoice).delay_delivery(MINUTE);
        s.emit("invoice.payment_succeeded", &invoice, json!({}));
        s.expect("receipt sent", 2 + MINUTE, &["Amount paid: $49.00"]);
    }

    fn zero_amount_payment_gets_no_receipt(s) {
        let [_, subscription, nonzero_invoice] = add_subscriber(s);
        let free = s.add_invoice(&subscription, json!({"total": 0, "amount_due": 0, "amount_remaining": 0}));
        s.pay_invoice(&free);
        let session = s.add_checkout_session("guest@example.org", json!({"amount_total": 0}));
        s.emit("checkout.session.completed", &session, json!({}));
        s.at(HOUR).pay_invoice(&nonzero_invoice);
        s.expect("receipt sent", HOUR, &["Amount paid: $49.00"]);
    }

    fn late_receipt_ignores_newer_invoice_state(s) {
        let [.., invoice] = add_subscriber(s);
        s.pay_invoice(&invoice).delay_delivery(DAY);
        let mut lines = s.object(&invoice)["lines"].clone();
        lines["data"][0]["description"] = "Edited".into();
        s.at(HOUR).emit("invoice.updated", &invoice, json!({"lines": lines, "total": 100, "amount_due": 100, "amount_paid": 100}));
        s.expect("receipt sent", DAY, &["1 × Pro: $49.00", "Amount paid: $49.00", "!Edited", "!$1.00", "!March 3, 2026"]);
    }

    fn a_date_is_not_left_in_utc_when_the_brand_has_a_time_zone(s) {
        s.add_setting("brand.time_zone = 'Pacific/Kiritimati'");
        let [.., invoice] = add_subscriber(s);
        s.pay_invoice(&invoice);
        s.expect("receipt sent", 0, &["March 3, 2026", "!March 2, 2026"]);
    }

    fn a_refund_that_is_cancelled_in_the_hold_is_not_announced(s) {
        let [customer, ..] = add_subscriber(s);
        let intent = s.add_payment_intent(Some(&customer), None, json!({}));
        let charge = s.add_charge(&intent, json!({}));
        s.emit("charge.succeeded", &charge, json!({}));
        let refund = s.at(1).add_refund(&charge, 500);
        s.at(30).emit("refund.updated", &refund, json!({"status": "canceled"}));
        s.expect("refund_issued suppressed_stale", 1 + 2 * MINUTE, &["the refund was cancelled"]);
        s.expect("refund_failed suppressed_stale", 30 + 2 * MINUTE, &["never notified of the refund"]);
    }
}

use billhook_testkit::story::{DAY, HOUR, MINUTE};
use serde_json::json;

use crate::harness::{START, add_subscriber};

stories! {
    fn stripe_owns_a_kind_until_the_cut_over(s) {
        s.add_setting("messages.payment_failed.owner = 'stripe'\nmessages.receipt.from = 2026-03-02T12:00:00Z");
        let [_, subscription, first] = add_subscriber(s);
        let second = s.add_invoice(&subscription, json!({}));
        s.fail_invoice(&second, 1, None);
        s.at(HOUR).pay_invoice(&first).delay_delivery(2 * HOUR);
        s.at(4 * HOUR).pay_invoice(&second);
        s.expect("payment_failed owned_elsewhere", 0, &["Stripe"]);
        s.expect("receipt owned_elsewhere", 3 * HOUR, &["2026-03-02T12:00:00Z"]);
        s.expect("payment_recovered sent", 4 * HOUR, &[]);
    }

    fn cancellation_reversal_is_suppressed_if_the_cancellation_notice_is_disabled(s) {
        s.add_setting("messages.cancellation_scheduled.owner = 'none'");
        let [_, subscription, _] = add_subscriber(s);
        s.update_subscription(&subscription, json!({"cancel_at": START + DAY}));
        s.at(40).update_subscription(&subscription, json!({"cancel_at": null}));
        s.expect("cancellation_scheduled skipped_policy", 0, &["switched off"]);
        s.expect("cancellation_reversed suppressed_stale", 40 + 2 * MINUTE, &[]);
    }

    fn an_old_event_is_held(s) {
        let [.., invoice] = add_subscriber(s);
        s.pay_invoice(&invoice).delay_delivery(7 * DAY + 1);
        s.expect("receipt held", 7 * DAY + 1, &["max_age"]);
    }

    fn messages_over_flood_limit_are_held_only_within_the_window(s) {
        s.add_setting("messages.flood_limit = 2");
        let (customer, price) = (s.add_customer("kim@example.com"), s.add_price("Pro", 4900));
        let new_price = s.add_price("Team", 9900);
        for (at, outcome) in [(0, "sent"), (9 * MINUTE, "held"), (10 * MINUTE, "held"), (21 * MINUTE, "sent")] {
            let subscription = s.at(at).add_subscription(&customer, &price, json!({}));
            let items = s.build_items(&new_price, 1, 30 * DAY);
            s.update_subscription(&subscription, items);
            s.expect(if outcome == "sent" { "plan_changed sent" } else { "plan_changed held" }, at + 2 * MINUTE, &[]);
        }
    }

    fn test_mode_is_kept_apart_from_live_mode(s) {
        let [.., invoice] = add_subscriber(s);
        s.fail_invoice(&invoice, 1, None);
        s.livemode = false;
        s.at(5).pay_invoice(&invoice);
        s.expect("receipt captured", 5, &["[Test]"]);
        s.expect("payment_failed sent", 2 * MINUTE, &["![Test]"]);
    }

    fn sales_of_other_accounts_products_or_merchants_send_no_receipt(s) {
        let [customer, _, ours] = add_subscriber(s);
        let product = s.get_field(&ours, "/lines/data/0/pricing/price_details/product");
        s.add_setting(&format!("stripe.products = ['{product}']\nstripe.connected_accounts = ['acct_partner']"));
        s.pay_invoice(&ours).event["account"] = "acct_stranger".into();
        s.at(1).pay_invoice(&ours).event["account"] = "acct_partner".into();
        let (other_price, price) = (s.add_price("Theirs", 100), s.get_field(&ours, "/lines/data/0/pricing/price_details/price"));
        for (at, price, fields) in [(10, other_price, json!({})), (20, price, json!({"managed_payments": {"enabled": true}}))] {
            let subscription = s.at(at).add_subscription(&customer, &price, fields);
            let invoice = s.add_invoice(&subscription, json!({}));
            s.at(at + 1).pay_invoice(&invoice);
        }
        let session = s.at(30).add_checkout_session("guest@example.org", json!({}));
        s.emit("checkout.session.completed", &session, json!({}));
        s.expect("receipt sent", 1, &[]);
        s.expect("receipt skipped_policy", 11, &["product filter"]);
        s.expect("receipt skipped_policy", 21, &["merchant of record"]);
        s.expect("receipt held", 30, &["what was sold is not known"]);
    }

    fn a_brand_is_chosen_by_product_price_or_metadata(s) {
        let customer = s.add_customer("kim@example.com");
        let prices = ["A", "B", "C", "D"].map(|name| s.add_price(name, 100));
        let product = s.get_field(&prices[0], "/product");
        for (brand, rule) in [("One", format!("products = ['{product}']")), ("Two", format!("prices = ['{}']", prices[1])), ("Three", "metadata.app = 'c'".into())] {
            s.add_setting(&format!("brands.{brand} = {{ name = '{brand}', from = 'a@b.example', {rule} }}"));
        }
        for (at, (price, app)) in (1..).zip(prices.iter().zip(["a", "b", "c", "d"])) {
            let subscription = s.at(10 * at).add_subscription(&customer, price, json!({"metadata": {"app": app}}));
            let invoice = s.add_invoice(&subscription, json!({}));
            s.at(10 * at + 1).pay_invoice(&invoice);
        }
        s.expect("receipt sent", 11, &["from One", "!acme.example"]);
        s.expect("receipt sent", 21, &["from Two"]);
        s.expect("receipt sent", 31, &["from Three"]);
        s.expect("receipt sent", 41, &["from Acme", "acme.example"]);
    }
}

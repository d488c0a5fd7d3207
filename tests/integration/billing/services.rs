//! The next charge, receipts and recipients through the services, with an API key and the application's API.

use billhook_testkit::story::{DAY, HOUR, MINUTE, Story};
use serde_json::json;

use crate::channels::list_webhooks;
use crate::harness::*;
use crate::stripe_api::{put_story_objects, start_env_with_key};

/// Adds a trial of 14 days at $49.00, with a discount that no event describes. Returns the subscription's id.
fn add_discounted_trial(s: &mut Story) -> String {
    let (customer, price) = (s.add_customer("kim@example.com"), s.add_price("Pro", 4900));
    let discount = s.add_discount(&customer, json!({"percent_off": 50}), None);
    s.add_subscription(
        &customer,
        &price,
        json!({"status": "trialing", "trial_end": s.time(14 * DAY), "discounts": [discount]}),
    )
}

fn count_requests(env: &TestEnvironment, path: &str) -> usize {
    env.stripe.state().requests.iter().filter(|request| request.path.contains(path)).count()
}

#[tokio::test]
async fn the_invoice_preview_gives_the_exact_amount() {
    let (env, mut s) = (start_env_with_key("").await, new_story());
    let subscription = add_discounted_trial(&mut s);
    let preview =
        s.at(14 * DAY).add_invoice(&subscription, json!({"status": "draft", "total": 2450, "amount_due": 2450}));
    env.stripe.state().previews.insert(subscription, s.object(&preview).clone());
    env.deliver_story(&mut s, HOUR).await;
    let text = &env.list_emails()[0].text;
    assert!(text.contains("Next payment: $24.50 on March 16, 2026"), "{text}");
}

#[tokio::test]
async fn a_key_without_the_new_permissions_gives_an_estimate_without_delay() {
    let (env, mut s) = (start_env_with_key("").await, new_story());
    env.stripe.state().forbidden = vec!["create_preview", "prices", "coupons", "subscription_schedules"];
    let subscription = add_discounted_trial(&mut s);
    s.update_subscription(&subscription, json!({"schedule": "sub_sched_1"}));
    env.deliver_story(&mut s, 2 * MINUTE).await;
    let text = &env.list_emails()[0].text;
    assert!(text.contains("Next payment: $49.00 (estimated) on March 16, 2026"), "{text}");
    env.run_until(8 * DAY).await;
    assert_eq!((env.list_emails().len(), count_requests(&env, "create_preview")), (2, 1));
}

#[tokio::test]
async fn a_receipt_fetches_its_missing_charge_and_is_not_delayed_by_a_failure() {
    for (settings, forbidden, offset, has_card) in
        [(DEFAULT_RECEIPT_HOLD, "", 30, true), (DEFAULT_RECEIPT_HOLD, "charges", 30, false), ("", "", 0, false)]
    {
        let (env, mut s) = (start_env_with_key(settings).await, new_story());
        env.stripe.state().forbidden = vec![forbidden];
        let [customer, _, invoice] = add_subscriber(&mut s);
        let intent = s.add_payment_intent(Some(&customer), Some(&invoice), json!({}));
        let charge = s.add_charge(&intent, json!({}));
        put_story_objects(&env.stripe, &s);
        let mut intent = s.object(&intent).clone();
        intent["latest_charge"] = charge.into();
        env.stripe.put(&intent);
        s.pay_invoice(&invoice);
        env.deliver_story(&mut s, offset).await;
        assert_eq!(env.list_emails()[0].text.contains("4242"), has_card, "{settings} {forbidden}");
        assert_eq!(env.stripe.state().requests.is_empty(), offset == 0);
        assert_eq!(count_requests(&env, "create_preview"), 0);
    }
}

#[tokio::test]
async fn the_catch_up_learns_the_terms_that_the_api_and_console_show() {
    for (forbidden, amount, certainty) in
        [(vec![], json!(950), "exact"), (vec!["coupons", "prices"], json!(4900), "estimated")]
    {
        let (env, mut s) = (start_env_with_key("").await.with_console().await, new_story());
        env.stripe.state().forbidden = forbidden;
        let (customer, prices) =
            (s.at(-DAY).add_customer("kim@example.com"), [s.add_price("Pro", 4900), s.add_price("Basic", 1900)]);
        let (discount, card) =
            (s.add_discount(&customer, json!({"percent_off": 50}), None), s.add_card(&customer, 2034, 12));
        let subscription =
            s.add_subscription(&customer, &prices[0], json!({"discounts": [discount], "default_payment_method": card}));
        s.schedule_price(&subscription, &prices[1], (30 * DAY, 60 * DAY));
        put_story_objects(&env.stripe, &s);
        env.run_command("reconcile").await;
        env.run_until(HOUR).await;
        let charge = &env.get_json(&format!("/customers/{customer}")).await["next_charges"][0];
        assert_eq!(
            [&charge["amount"], &charge["certainty"], &charge["collection"], &charge["date"]],
            [&amount, &json!(certainty), &json!("automatic"), &json!("2026-04-01T10:00:00Z")]
        );
        assert_eq!(env.list_emails(), []);
        let (cookie, _) = crate::console::sign_in(&env, ADMIN_TOKEN).await.unwrap();
        let page = env
            .build_console_request(reqwest::Method::GET, &format!("/customers/{customer}"))
            .header("Cookie", cookie)
            .send()
            .await;
        assert!(page.unwrap().text().await.unwrap().contains(charge["formatted_amount"].as_str().unwrap()));
    }
}

#[tokio::test]
async fn contacts_get_the_topics_that_they_receive() {
    let (env, mut s) = (TestEnvironment::started("").await.with_console().await, new_story());
    let [customer, subscription, invoice] = add_subscriber(&mut s);
    env.deliver_story(&mut s, 0).await;
    let contacts = json!([
        {"id": "owner", "email": "owner@example.com"},
        {"id": "books", "email": "books@example.com", "receives": ["payments"]},
        {"id": "kim", "email": "KIM@example.com", "receives": ["account", "payments"]},
    ]);
    env.put_contacts(&customer, json!({"contacts": contacts})).await;
    s.at(1).pay_invoice(&invoice);
    s.update_subscription(&subscription, json!({"cancel_at_period_end": true}));
    env.deliver_story(&mut s, HOUR).await;
    let mut sent =
        Vec::from_iter(env.list_emails().iter().map(|email| (email.subject.contains("receipt"), email.to.clone())));
    sent.sort();
    let expected = [(false, "KIM"), (false, "owner"), (true, "books"), (true, "kim")];
    assert_eq!(sent, expected.map(|(is_receipt, user)| (is_receipt, format!("{user}@example.com"))));
}

#[tokio::test]
async fn a_renewal_sends_invoice_paid_and_no_charge_paid() {
    let (mut env, mut s) = (TestEnvironment::new("resend", "webhooks.app.events = ['*']").await, new_story());
    let app = env.attach_fake("webhook", "webhooks.app");
    let env = env.with_pipeline_services().await;
    let [customer, _, invoice] = add_subscriber(&mut s);
    s.collect_payment(&invoice, json!({}));
    s.deliveries.last_mut().unwrap().delay_delivery(5);
    s.pay_invoice(&invoice);
    let intent = s.at(HOUR).add_payment_intent(Some(&customer), None, json!({}));
    let standalone_charge = s.add_charge(&intent, json!({}));
    s.emit("charge.succeeded", &standalone_charge, json!({}));
    env.deliver_story(&mut s, 2 * HOUR).await;
    let payments =
        list_webhooks(&app).into_iter().filter(|webhook| webhook["type"].as_str().unwrap().ends_with("_paid"));
    assert_eq!(Vec::from_iter(payments.map(|webhook| webhook["data"]["object"].clone())), [invoice, standalone_charge]);
}

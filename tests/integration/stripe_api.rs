//! Tests of the features that use a Stripe API key.

use std::time::Duration;

use billhook_config::Settings;
use billhook_domain::{AccountContext, Scope, StripeQuery, StripeResponse};
use billhook_stripe::api::StripeClients;
use billhook_testkit::story::{DAY, HOUR, MINUTE, Story};
use billhook_testkit::stripe::{Fault, Stripe};
use serde_json::{Value, json};

use crate::harness::*;

pub(crate) async fn start_env_with_key(settings: &str) -> TestEnvironment {
    TestEnvironment::new("resend", settings)
        .await
        .with("STRIPE_API_KEY", "rk_live_1,rk_test_1")
        .with_pipeline_services()
        .await
}

pub(crate) fn put_story_objects(stripe: &Stripe, story: &Story) {
    story.objects().for_each(|object| stripe.put(object));
}

/// Delivers a payment failure whose notice is due after two minutes, and returns the invoice id.
async fn deliver_failure(env: &TestEnvironment, s: &mut Story) -> String {
    let [.., invoice] = add_subscriber(s);
    s.fail_invoice(&invoice, 1, Some(3 * DAY));
    env.deliver_story(s, 0).await;
    invoice
}

#[tokio::test]
async fn the_recheck_finds_a_payment_whose_event_never_came() {
    let (env, mut s) = (start_env_with_key("").await, new_story());
    let invoice = deliver_failure(&env, &mut s).await;
    env.stripe.put(&s.at(MINUTE).pay_invoice(&invoice).object);
    env.run_until(HOUR).await;
    assert_eq!((env.list_reasons().await, env.list_emails()), (vec!["the invoice is paid".into()], vec![]));
}

#[tokio::test]
async fn message_stays_pending_with_a_reason_while_the_api_cannot_find_its_object() {
    let (env, mut s) = (start_env_with_key("").await, new_story());
    let [.., invoice] = add_subscriber(&mut s);
    s.fail_invoice(&invoice, 1, None);
    env.deliver_all(&mut s).await;
    env.run_until(HOUR).await;
    let expected =
        format!("an event showed {invoice}, and Stripe's API denies it; check that the API key is this account's");
    assert_eq!(
        (env.list_messages().await, env.list_reasons().await),
        (vec!["payment_failed pending".into()], vec![expected])
    );
    s.objects().for_each(|object| env.stripe.put(object));
    env.run_until(3 * HOUR).await;
    assert_eq!(env.list_messages().await, ["payment_failed sent"]);
}

#[tokio::test]
async fn a_missing_permission_is_named_and_holds_back_notices_but_no_receipt() {
    let (env, mut s) = (start_env_with_key("").await, new_story());
    env.stripe.state().forbidden = vec!["invoices", "customers"];
    deliver_failure(&env, &mut s).await;
    let session = s.add_checkout_session("guest@example.org", json!({"customer": "cus_unknown"}));
    s.emit("checkout.session.completed", &session, json!({}));
    env.deliver_story(&mut s, 2 * MINUTE).await;
    assert_eq!(env.list_messages().await, ["payment_failed pending", "receipt sent"]);
    assert_eq!(env.list_reasons().await, ["the Stripe API key lacks a permission; give it access to Invoices"]);
    env.stripe.state().forbidden.clear();
    env.run_until(HOUR).await;
    assert_eq!(env.list_messages().await, ["payment_failed sent", "receipt sent"]);
}

#[tokio::test]
async fn decline_reason_is_fetched_and_a_hard_decline_mentions_no_retry() {
    for (code, expected_text, forbidden_text) in
        [("insufficient_funds", "Reason: Insufficient funds", "stolen"), ("stolen_card", "$49.00", "try again")]
    {
        let (env, mut s) = (start_env_with_key("").await, new_story());
        let invoice = deliver_failure(&env, &mut s).await;
        let error = json!({"type": "card_error", "code": "card_declined", "decline_code": code});
        s.add_payment_intent(
            None,
            Some(&invoice),
            json!({"status": "requires_payment_method", "last_payment_error": error}),
        );
        put_story_objects(&env.stripe, &s);
        env.run_until(HOUR).await;
        let text = &env.list_emails()[0].text;
        assert!(text.contains(expected_text) && !text.contains(forbidden_text) && !text.contains("stolen"), "{text}");
    }
}

#[tokio::test]
async fn a_payment_that_only_stripe_knows_to_be_processing_stops_the_notice() {
    let (env, mut s) = (start_env_with_key("").await, new_story());
    let invoice = deliver_failure(&env, &mut s).await;
    s.add_payment_intent(None, Some(&invoice), json!({"status": "processing"}));
    put_story_objects(&env.stripe, &s);
    env.run_until(HOUR).await;
    assert_eq!(env.list_reasons().await, ["a new payment is under way"]);
}

#[tokio::test]
async fn unknown_customers_charges_and_products_are_fetched() {
    let (env, mut s) = (start_env_with_key("").await, new_story());
    let (customer, price) = (
        s.add_customer_without_event("uli@example.com", json!({"preferred_locales": ["sv", "de"]})),
        s.add_price_without_event("Studio", 900),
    );
    s.add_subscription(&customer, &price, json!({"status": "trialing", "trial_end": START + 3 * DAY}));
    let intent = s.add_payment_intent(None, None, json!({}));
    let charge = s.add_charge(&intent, json!({"billing_details": {"email": "guest@example.org"}}));
    s.at(10).add_refund(&charge, 500);
    put_story_objects(&env.stripe, &s);
    env.deliver_story(&mut s, HOUR).await;
    assert_eq!(env.list_recipients(), ["uli@example.com", "guest@example.org"]);
    let text = &env.list_emails()[0].text;
    assert!(text.contains("Studio") && text.contains("5. März 2026"), "{text}");
}

#[tokio::test]
async fn a_customer_that_stripe_says_is_deleted_gets_no_notice() {
    let (env, mut s) = (start_env_with_key("").await, new_story());
    let (customer, price) = (s.add_customer_without_event("kim@example.com", json!({})), s.add_price("Pro", 900));
    env.stripe.put(&json!({"id": customer, "object": "customer", "deleted": true}));
    s.add_subscription(&customer, &price, json!({"status": "trialing", "trial_end": START + DAY}));
    env.deliver_story(&mut s, 2 * MINUTE).await;
    assert_eq!(env.list_reasons().await, ["the customer was deleted"]);
}

#[tokio::test]
async fn a_long_invoice_and_a_session_get_all_their_lines() {
    let (env, mut s) = (start_env_with_key("").await, new_story());
    let [_, subscription, _] = add_subscriber(&mut s);
    let lines: Vec<Value> = (1..=130).map(|n| s.build_line(&format!("Seat {n}"), 100, 30)).collect();
    let rate = s.add_tax_rate("VAT", 19.0);
    let tax = json!({"amount": 782, "tax_behavior": "inclusive", "tax_rate_details": {"tax_rate": rate}});
    let invoice = s.add_invoice(
        &subscription,
        json!({"lines": {"data": lines[..10], "has_more": true}, "total_taxes": [tax], "account_tax_ids": ["txi_1"]}),
    );
    env.stripe.put(&json!({"id": "txi_1", "object": "tax_id", "value": "DE999"}));
    env.stripe.put_lines(&invoice, lines);
    s.pay_invoice(&invoice);
    let (session, price) =
        (s.at(5).add_checkout_session("guest@example.org", json!({})), s.add_price_without_event("Poster", 2500));
    env.stripe.put_lines(&session, vec![s.build_session_line("Poster", 2500, &price)]);
    s.emit("checkout.session.completed", &session, json!({}));
    put_story_objects(&env.stripe, &s);
    env.deliver_story(&mut s, HOUR).await;
    let emails = env.list_emails();
    assert!(
        emails[0].text.matches("Seat ").count() == 130 && emails[0].text.contains("VAT (19%), included: $7.82"),
        "{}",
        emails[0].text
    );
    assert!(emails[0].text.contains("Acme · Tax ID: DE999"), "{}", emails[0].text);
    assert!(emails[1].text.contains("Poster: $25.00"), "{}", emails[1].text);
}

#[tokio::test]
async fn receipt_is_sent_with_partial_lines_when_stripe_stays_unavailable() {
    let (env, mut s) = (start_env_with_key("").await, new_story());
    env.stripe.state().faults.extend([Fault::Failing { should_retry: false }; 200]);
    let [_, subscription, _] = add_subscriber(&mut s);
    let invoice = s.add_invoice(&subscription, json!({"lines": {"has_more": true}}));
    s.pay_invoice(&invoice);
    env.deliver_story(&mut s, 0).await;
    assert_eq!(env.list_reasons().await, ["Stripe cannot be reached (status 500, Something went wrong.)"]);
    env.set_clock(time(10 * MINUTE)).await;
    env.wait_until_idle().await;
    assert!(env.list_emails()[0].text.contains("Not every item is listed"));
}

#[tokio::test]
async fn a_refund_is_traced_to_a_sale_that_stripe_made() {
    let (env, mut s) = (start_env_with_key("").await, new_story());
    let (customer, price) = (s.add_customer("kim@example.com"), s.add_price("Pro", 4900));
    let subscription = s.add_subscription(&customer, &price, json!({"managed_payments": {"enabled": true}}));
    let invoice = s.add_invoice(&subscription, json!({}));
    let intent = s.add_payment_intent(Some(&customer), Some(&invoice), json!({}));
    let charge = s.add_charge(&intent, json!({}));
    s.add_refund(&charge, 100);
    put_story_objects(&env.stripe, &s);
    env.deliver_story(&mut s, HOUR).await;
    assert_eq!(env.list_reasons().await, ["Stripe is the merchant of record for this sale"]);
}

#[tokio::test]
async fn api_lookup_determines_whether_a_charge_is_standalone() {
    let (env, mut s) = (start_env_with_key("messages.charge_receipt.owner = 'billhook'").await, new_story());
    let [customer, _, invoice] = add_subscriber(&mut s);
    let session = s.add_checkout_session("guest@example.org", json!({}));
    let intents = [
        s.add_payment_intent(Some(&customer), None, json!({})),
        s.add_payment_intent(Some(&customer), Some(&invoice), json!({})),
        s.get_field(&session, "/payment_intent"),
    ];
    for (at, intent) in (1..).zip(intents) {
        let charge = s.at(at).add_charge(&intent, json!({}));
        s.emit("charge.succeeded", &charge, json!({}));
    }
    put_story_objects(&env.stripe, &s);
    env.deliver_story(&mut s, HOUR).await;
    assert_eq!(
        env.list_messages().await,
        ["charge_receipt sent", "charge_receipt skipped_policy", "charge_receipt skipped_policy"]
    );
}

#[tokio::test]
async fn recheck_uses_the_test_clock_time_from_the_api() {
    let (env, mut s) = (start_env_with_key("test_recipients = ['kim@example.com']").await, new_story());
    s.livemode = false;
    let (clock, customer, price) = (s.add_test_clock(0), s.add_customer("kim@example.com"), s.add_price("Pro", 900));
    let subscription = s.add_subscription(
        &customer,
        &price,
        json!({"status": "trialing", "trial_end": START + 3 * DAY, "test_clock": clock}),
    );
    env.deliver_story(&mut s, HOUR).await;
    env.stripe
        .put(&s.at(HOUR).emit("test_helpers.test_clock.ready", &clock, json!({"frozen_time": START + 2 * DAY})).object);
    s.deliveries.clear();
    s.emit("customer.subscription.trial_will_end", &subscription, json!({}));
    env.deliver_story(&mut s, 2 * HOUR).await;
    assert_eq!(env.list_messages().await, ["trial_started sent", "trial_ending sent"]);
    assert!(env.stripe.state().requests.iter().all(|request| request.key == "rk_test_1"));
}

fn build_clients(stripe: &Stripe, share: f64) -> (StripeClients, AccountContext) {
    let text =
        format!("stripe = {{ api_key = 'rk_live_1', api_base = '{}', rate_share = {share} }}", stripe.site.url());
    let account_context =
        AccountContext { scope: Scope { livemode: true, ..Scope::default() }, ..AccountContext::default() };
    (StripeClients::new(&Settings::new("", &text, []).unwrap()).unwrap(), account_context)
}

#[tokio::test]
async fn client_respects_rate_share_429_and_should_retry() {
    let stripe = Stripe::start().unwrap();
    let ((clients, account_context), query) = (build_clients(&stripe, 0.2), StripeQuery::Customer("cus_1".into()));
    let execute = || clients.get(&account_context).unwrap().execute_query(&account_context, &query);
    let requests = || std::mem::take(&mut stripe.state().requests);

    let started_at = std::time::Instant::now();
    assert_eq!(futures_util::future::join_all((0..6).map(|_| execute())).await, vec![StripeResponse::Missing; 6]);
    assert!(requests()[5].at - started_at >= Duration::from_secs(1));

    stripe.state().faults.push_back(Fault::RateLimited);
    assert_eq!(execute().await, StripeResponse::Missing);
    assert!(matches!(&requests()[..], [first, second] if second.at - first.at >= Duration::from_secs(1)));

    for (should_retry, is_answered, count) in [(true, true, 2), (false, false, 1)] {
        stripe.state().faults.push_back(Fault::Failing { should_retry });
        assert_eq!((execute().await == StripeResponse::Missing, requests().len()), (is_answered, count));
    }
}

#[tokio::test]
async fn non_stripe_404_is_treated_as_unavailable() {
    let stripe = Stripe::start().unwrap();
    let text = format!("stripe = {{ api_key = 'rk_test_1', api_base = '{}/elsewhere' }}", stripe.site.url());
    let (clients, account_context) =
        (StripeClients::new(&Settings::new("", &text, []).unwrap()).unwrap(), AccountContext::default());
    let answer = clients
        .get(&account_context)
        .unwrap()
        .execute_query(&account_context, &StripeQuery::Invoice("in_1".into()))
        .await;
    assert_eq!(
        answer,
        StripeResponse::Unavailable("Stripe refused the request (status 404, Unrecognized request URL.)".into())
    );
}

#[tokio::test]
async fn fake_stripe_responses_parse_as_async_stripe_types() {
    use stripe_shared::*;
    use stripe_types::List;
    let (stripe, mut s) = (Stripe::start().unwrap(), new_story());
    let [customer, subscription, invoice] = add_subscriber(&mut s);
    let (card, clock, rate) = (s.add_card(&customer, 2030, 1), s.add_test_clock(0), s.add_tax_rate("VAT", 19.0));
    let error = json!({"type": "card_error", "code": "card_declined", "decline_code": "insufficient_funds"});
    let intent = s.add_payment_intent(Some(&customer), Some(&invoice), json!({"last_payment_error": error}));
    let (charge, session) = (s.add_charge(&intent, json!({})), s.add_checkout_session("guest@example.org", json!({})));
    let (refund, price) = (s.add_refund(&charge, 100), s.get_field(&subscription, "/items/data/0/price/id"));
    let (product, event) = (s.get_field(&price, "/product"), s.pay_invoice(&invoice).event.clone());
    put_story_objects(&stripe, &s);
    stripe.put(&event);
    stripe.put_lines(&session, vec![s.build_session_line("Poster", 2500, &price)]);

    let get = async |path: String| {
        get_http_client()
            .get(format!("{}/v1/{path}", stripe.site.url()))
            .bearer_auth("rk_live_1")
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap()
    };
    macro_rules! parse {
        ($type:ty, $path:literal) => {{
            let body = get(format!($path)).await;
            miniserde::json::from_str::<$type>(&body).unwrap_or_else(|_| panic!("not a {}: {body}", stringify!($type)))
        }};
    }
    assert_eq!(parse!(Customer, "customers/{customer}").email.as_deref(), Some("kim@example.com"));
    assert_eq!(parse!(Subscription, "subscriptions/{subscription}").items.data[0].current_period_end, START + 30 * DAY);
    assert_eq!(
        parse!(Invoice, "invoices/{invoice}").parent.unwrap().subscription_details.unwrap().subscription.id().as_str(),
        subscription
    );
    assert_eq!(parse!(Charge, "charges/{charge}").amount, 4900);
    assert!(parse!(PaymentIntent, "payment_intents/{intent}").last_payment_error.is_some());
    assert_eq!(parse!(PaymentMethod, "payment_methods/{card}").card.unwrap().exp_year, 2030);
    assert_eq!(parse!(Product, "products/{product}").name, "Pro");
    assert_eq!(parse!(Refund, "refunds/{refund}").amount, 100);
    assert_eq!(parse!(TaxRate, "tax_rates/{rate}").display_name, "VAT");
    assert_eq!(parse!(TestHelpersTestClock, "test_helpers/test_clocks/{clock}").frozen_time, START);
    assert_eq!(parse!(CheckoutSession, "checkout/sessions/{session}").amount_total, Some(2500));
    assert_eq!(
        parse!(List<CheckoutSessionItem>, "checkout/sessions/{session}/line_items").data[0].amount_subtotal,
        2500
    );
    assert_eq!(parse!(List<InvoiceLineItem>, "invoices/{invoice}/lines").data[0].amount, 4900);
    assert_eq!(parse!(List<Subscription>, "subscriptions?customer={customer}").data.len(), 1);
    assert_eq!(parse!(List<Event>, "events").data[0].type_, EventType::InvoicePaid);
    let payments =
        parse!(List<InvoicePayment>, "invoice_payments?invoice={invoice}&expand[0]=data.payment.payment_intent");
    assert!(payments.data[0].payment.payment_intent.as_ref().unwrap().is_object());
    assert_eq!(parse!(Error, "invoices/in_none").error.code, Some(ApiErrorsCode::ResourceMissing));
}

#[tokio::test]
async fn the_product_filter_reads_the_lines_that_an_event_leaves_out() {
    let mut s = new_story();
    let [_, subscription, _] = add_subscriber(&mut s);
    let price = s.add_price("Add-on", 100);
    let env = start_env_with_key(&format!("stripe.products = ['{}']", s.get_field(&price, "/product"))).await;
    let invoice = s.add_invoice(&subscription, json!({"lines": {"has_more": true}}));
    let mut lines = vec![s.object(&invoice)["lines"]["data"][0].clone(); 11];
    lines.iter_mut().enumerate().for_each(|(index, line)| line["id"] = format!("il_{index}").into());
    lines[10]["pricing"]["price_details"] = json!({"price": price, "product": s.get_field(&price, "/product")});
    env.stripe.put_lines(&invoice, lines);
    s.pay_invoice(&invoice);
    s.objects().for_each(|object| env.stripe.put(object));
    env.deliver_story(&mut s, HOUR).await;
    assert_eq!(env.list_messages().await, ["receipt sent"]);
}

#[tokio::test]
async fn receipt_stays_pending_with_a_reason_while_the_api_cannot_find_its_customer() {
    let (env, mut s) = (start_env_with_key("").await, new_story());
    let (customer, price) =
        (s.add_customer_without_event("kim@example.com", json!({})), s.add_price_without_event("Pro", 4900));
    let subscription = s.add_subscription(&customer, &price, json!({}));
    let invoice = s.add_invoice(&subscription, json!({"customer_email": null}));
    s.pay_invoice(&invoice);
    env.deliver_all(&mut s).await;
    env.run_until(2 * HOUR).await;
    assert_eq!(env.list_messages().await[0], "receipt pending");
    assert!(env.list_reasons().await[0].contains(&customer));
    s.objects().for_each(|object| env.stripe.put(object));
    env.run_until(4 * HOUR).await;
    assert_eq!(env.list_recipients(), ["kim@example.com"]);
}

//! Tests that stored data, signing secrets and API keys are bound to one account and mode.

use billhook_testkit::story::{DAY, HOUR, Shape, Story};
use billhook_testkit::stripe::Endpoint;
use serde_json::{Value, json};

use crate::harness::*;

const EUROPE_ACCOUNT_SETTINGS: &str =
    "[accounts.europe]\nstripe = { account_id = 'acct_eu', webhook_secret = 'whsec_eu' }\n";

/// Posts a purchase whose event has the fields of `envelope`, and returns the status.
async fn post_purchase(env: &TestEnvironment, s: &mut Story, path: &str, secret: &str, envelope: Value) -> u16 {
    add_purchases(s, 1);
    let mut event = s.deliveries.pop().unwrap().event;
    billhook_testkit::story::merge(&mut event, envelope);
    let endpoint = Endpoint::new(env.url(&format!("/webhooks/stripe{path}")), secret).unwrap();
    endpoint.deliver(event.to_string()).await.unwrap().0
}

#[tokio::test]
async fn moving_the_main_account_under_accounts_fails_startup_with_instructions() {
    // The moved account is identified by its previous `account_id` setting, or else by its signing secret.
    for (old_settings, secret) in [("stripe.account_id = 'acct_main'\n", "whsec_rolled"), ("", SECRET)] {
        let (mut env, mut s) = (TestEnvironment::started(old_settings).await, new_story());
        add_purchases(&mut s, 1);
        env.deliver_story(&mut s, 0).await;
        env.text =
            format!("{SETTINGS}[accounts.main]\nstripe = {{ account_id = 'acct_main', webhook_secret = '{secret}' }}");
        env.set("STRIPE_WEBHOOK_SECRET", "whsec_second_account");
        for service in ["ingress", "interpreter", "mailer"] {
            let error = env.get_start_error(service).await;
            assert!(error.contains("back to the top level") && error.contains("would be mailed again"), "{error}");
        }
        env.run_command("accounts reset --yes -m intended").await;
        env.start_pod("ingress").await.stop().await;
    }
}

#[tokio::test]
async fn moving_an_account_to_the_top_level_or_replacing_the_main_account_fails_startup() {
    let (mut env, mut s) = (
        TestEnvironment::started(&format!("stripe.account_id = 'acct_main'\n{EUROPE_ACCOUNT_SETTINGS}")).await,
        new_story(),
    );
    assert_eq!(post_purchase(&env, &mut s, "", SECRET, json!({})).await, 200);
    assert_eq!(post_purchase(&env, &mut s, "/europe", "whsec_eu", json!({})).await, 200);
    env.wait_until_idle().await;
    for (id, expected) in
        [("acct_eu", "back to an entry of [accounts]"), ("acct_new", "keep that account at the top level")]
    {
        env.text = format!("{SETTINGS}stripe.account_id = '{id}'");
        let error = env.get_start_error("interpreter").await;
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test]
async fn a_secret_that_has_signed_a_test_event_never_gets_a_live_one_accepted() {
    let env = TestEnvironment::new("resend", "")
        .await
        .with("STRIPE_WEBHOOK_SECRET", "whsec_live,whsec_sandbox,test:whsec_marked");
    let (mut env, mut s) = (env.with_pipeline_services().await, new_story());
    for (secret, livemode, expected) in [
        ("whsec_marked", true, 403),
        ("whsec_marked", false, 200),
        ("whsec_sandbox", false, 200),
        ("whsec_sandbox", true, 403),
        ("whsec_live", true, 200),
    ] {
        assert_eq!(
            post_purchase(&env, &mut s, "", secret, json!({"livemode": livemode})).await,
            expected,
            "{secret} {livemode}"
        );
    }
    // A new ingress process also rejects live events signed with the test-mode secret.
    let _pod = env.start_pod("ingress").await;
    assert_eq!(post_purchase(&env, &mut s, "", "whsec_sandbox", json!({})).await, 403);
    env.wait_for_alert("An event was signed with the wrong secret").await;
    env.wait_for_states(&["captured 2", "sent 1"]).await;
}

#[tokio::test]
async fn a_live_connect_endpoint_may_send_test_events() {
    let (env, mut s) = (TestEnvironment::started("stripe.connected_accounts = ['*']").await, new_story());
    for livemode in [false, true] {
        let envelope = json!({"account": "acct_seller", "livemode": livemode});
        assert_eq!(post_purchase(&env, &mut s, "", SECRET, envelope).await, 200);
    }
}

#[tokio::test]
async fn one_accounts_secret_cannot_write_to_another_and_an_organizations_can() {
    let settings = format!("stripe.account_id = 'acct_main'\n{EUROPE_ACCOUNT_SETTINGS}");
    let env =
        TestEnvironment::new("resend", &settings).await.with("STRIPE_WEBHOOK_SECRET", "whsec_main,whsec_organization");
    let (env, mut s) = (env.with_pipeline_services().await, new_story());
    let ping = json!({"id": "evt_ping", "object": "v2.core.event", "type": "v2.core.event_destination.ping", "livemode": true, "created": time(0)});
    let endpoint = Endpoint::new(env.url("/webhooks/stripe"), "whsec_organization").unwrap();
    assert_eq!(endpoint.deliver(ping.to_string()).await.unwrap().0, 200);
    for (path, secret, envelope, expected) in [
        ("/europe", "whsec_eu", json!({"context": "acct_main"}), 403),
        ("/europe", "whsec_eu", json!({"account": "acct_main"}), 403),
        ("", "whsec_main", json!({}), 200),
        ("", "whsec_main", json!({"context": "acct_eu"}), 403),
        ("", "whsec_main", json!({"account": "acct_eu"}), 403),
        ("", "whsec_organization", json!({"context": "acct_main"}), 200),
        ("", "whsec_organization", json!({"context": "acct_eu"}), 200),
    ] {
        assert_eq!(post_purchase(&env, &mut s, path, secret, envelope.clone()).await, expected, "{secret} {envelope}");
    }
    assert_eq!(env.query_column("SELECT scope FROM events ORDER BY 1").await, ["live", "live", "live", "live:acct_eu"]);
}

#[tokio::test]
async fn another_accounts_key_mails_none_of_its_customers_and_drops_no_notice() {
    let (mut env, mut s) = (
        TestEnvironment::new("resend", "").await.with("STRIPE_API_KEY", "rk_live_other").with_pipeline_services().await,
        new_story(),
    );
    env.stripe.state().key_accounts.insert("rk_live_other", "acct_other");
    let mut other = Story::new(Shape::Current, START, "other");
    add_guest_purchases(other.at(1), 0..3);
    other
        .objects()
        .chain(other.deliveries.iter().map(|delivery| &delivery.event))
        .for_each(|object| env.stripe.put_in("acct_other", object));
    let [.., invoice] = add_subscriber(&mut s);
    s.fail_invoice(&invoice, 1, None);
    env.deliver_story(&mut s, HOUR).await;
    assert_eq!(env.count_states().await, ["pending 1"]);
    assert!(env.list_reasons().await[0].contains("API key"), "{:?}", env.list_reasons().await);

    let (status, _, errors) = env.try_run_command("reconcile").await;
    assert!(status == 1 && errors.contains("belongs to another account"), "{errors}");
    env.wait_for_alert("An API key belongs to another account").await;

    env.set("STRIPE_API_KEY", "rk_live_own");
    env.restart("mailer").await;
    env.run_until(DAY).await;
    assert_eq!(env.list_recipients(), ["kim@example.com"]);
}

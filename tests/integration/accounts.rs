//! Several Stripe accounts, Connect, organizations, and settings that change.

use billhook_testkit::providers::{FakeProvider, Fault};
use billhook_testkit::story::{DAY, HOUR, Story};
use billhook_testkit::stripe::Endpoint;
use serde_json::json;

use crate::harness::*;

const EUROPE_ACCOUNT_SETTINGS: &str = r#"
[accounts.europe]
stripe = { account_id = "acct_eu", webhook_secret = "whsec_eu" }
brand = { name = "Acme EU", from = "eu@acme.example", locale = "fr" }
messages.payment_failed.owner = "stripe"
"#;

async fn deliver_to(env: &TestEnvironment, path: &str, secret: &str, s: &mut Story) -> Vec<u16> {
    let (endpoint, mut statuses) = (Endpoint::new(env.url(path), secret).unwrap(), Vec::new());
    for delivery in std::mem::take(&mut s.deliveries) {
        statuses.push(endpoint.deliver(delivery.event.to_string()).await.unwrap().0);
    }
    statuses
}

#[tokio::test]
async fn each_account_has_its_own_endpoint_brand_owners_and_provider() {
    let (mut env, europe, mut s) = (
        TestEnvironment::new("resend", EUROPE_ACCOUNT_SETTINGS).await,
        FakeProvider::start("smtp").unwrap(),
        new_story(),
    );
    env.variables.extend(build_provider_variables("ACCOUNTS__EUROPE__", &europe));
    let env = env.with_pipeline_services().await;
    let [.., invoice] = add_subscriber(&mut s);
    // The main account's provider is paused. That must not delay the Europe account's provider.
    env.provider.state().faults.push_back(Fault::Account);
    s.pay_invoice(&invoice);
    env.deliver_story(&mut s, 0).await;

    s.pay_invoice(&invoice);
    assert_eq!(deliver_to(&env, "/webhooks/stripe/europe", SECRET, &mut s).await, [400]);
    s.pay_invoice(&invoice);
    s.fail_invoice(&invoice, 1, None);
    assert_eq!(deliver_to(&env, "/webhooks/stripe/europe", "whsec_eu", &mut s).await, [200, 200]);
    env.wait_until_idle().await;
    let [email] = &europe.inbox().emails()[..] else { panic!("expected exactly one email") };
    assert!(
        email.subject.contains("Acme EU") && email.text.contains("2 mars 2026") && env.list_emails().is_empty(),
        "{email:?}"
    );
    env.run_until(HOUR).await;
    assert_eq!((env.list_emails().len(), env.list_messages().await[0].as_str()), (1, "payment_failed owned_elsewhere"));
}

#[tokio::test]
async fn renaming_an_account_or_adding_an_organization_endpoint_sends_no_duplicate() {
    let (mut env, mut s) = (TestEnvironment::started(EUROPE_ACCOUNT_SETTINGS).await, new_story());
    let [.., invoice] = add_subscriber(&mut s);
    s.pay_invoice(&invoice);
    deliver_to(&env, "/webhooks/stripe/europe", "whsec_eu", &mut s).await;
    env.wait_until_idle().await;
    env.text = env.text.replace("accounts.europe", "accounts.emea");
    for service in ["ingress", "interpreter", "mailer"] {
        env.restart(service).await;
    }
    s.pay_invoice(&invoice);
    assert_eq!(deliver_to(&env, "/webhooks/stripe/emea", "whsec_eu", &mut s).await, [200]);
    s.pay_invoice(&invoice).event["context"] = "acct_eu".into();
    env.deliver_all(&mut s).await;
    env.run_until(HOUR).await;
    assert_eq!((env.list_messages().await, env.list_emails().len()), (vec!["receipt sent".into()], 1));
}

#[tokio::test]
async fn connect_and_organization_events_are_rechecked_in_their_own_account() {
    let seller = json!({"account": "acct_seller", "context": "acct_main/acct_seller"});
    for (key, envelope, header) in [
        ("rk_live_1", json!({"account": "acct_seller"}), "acct_seller"),
        ("sk_org_live_1", json!({"context": "acct_main"}), "acct_main"),
        ("sk_org_live_1", seller, "acct_main/acct_seller"),
    ] {
        let settings = "stripe.account_id = 'acct_main'\nstripe.connected_accounts = ['*']";
        let (env, mut s) = (
            TestEnvironment::new("resend", settings).await.with("STRIPE_API_KEY", key).with_pipeline_services().await,
            new_story(),
        );
        let [.., invoice] = add_subscriber(&mut s);
        s.fail_invoice(&invoice, 1, None);
        s.deliveries
            .iter_mut()
            .for_each(|delivery| billhook_testkit::story::merge(&mut delivery.event, envelope.clone()));
        s.objects().for_each(|object| env.stripe.put_in(header, object));
        env.deliver_all(&mut s).await;
        env.run_until(HOUR).await;
        assert_eq!(env.list_messages().await, ["payment_failed sent"], "{header}");
        let requests = env.stripe.state().requests.clone();
        assert!(!requests.is_empty() && requests.iter().all(|request| request.account == header), "{requests:?}");
    }
}

#[tokio::test]
async fn enabling_a_reminder_with_a_new_lead_reschedules_existing_timers() {
    let (mut env, mut s) = (TestEnvironment::started("").await, new_story());
    let [.., invoice] = add_subscriber(&mut s);
    s.fail_invoice(&invoice, 1, Some(5 * DAY));
    env.deliver_story(&mut s, DAY).await;
    env.text += "messages.retry_reminder = { owner = 'billhook', lead = '2d' }";
    env.restart("interpreter").await;
    let moved = format!("SELECT kind FROM timers WHERE due_at = '{}'", time(3 * DAY));
    wait_until("the timer has moved", async || env.query_column(&moved).await == ["retry_reminder"]).await;
    env.run_until(3 * DAY).await;
    assert_eq!(env.list_messages().await, ["payment_failed sent", "retry_reminder sent"]);
}

#[tokio::test]
async fn a_fact_that_stripe_owned_is_not_mailed_after_a_change_of_owner() {
    let (mut env, mut s) = (TestEnvironment::started("messages.receipt.owner = 'stripe'").await, new_story());
    let [.., invoice] = add_subscriber(&mut s);
    s.pay_invoice(&invoice);
    env.deliver_story(&mut s, 0).await;
    env.set("BILLHOOK_MESSAGES__RECEIPT__OWNER", "billhook");
    env.restart("interpreter").await;
    s.pay_invoice(&invoice);
    env.deliver_story(&mut s, HOUR).await;
    assert_eq!((env.list_messages().await, env.list_emails()), (vec!["receipt owned_elsewhere".into()], vec![]));
}

//! Tests of the catch-up, which fetches events that Stripe never delivered.

use billhook_testkit::story::{DAY, HOUR, Story};
use serde_json::{Value, json};

use crate::harness::*;

async fn create_env_with_key(settings: &str) -> TestEnvironment {
    TestEnvironment::new("resend", settings).await.with("STRIPE_API_KEY", "rk_live_1")
}

/// Adds the story's objects to the fake Stripe without delivering webhooks. If `is_listed`, the API also lists its
/// events.
fn put_without_webhook(env: &TestEnvironment, s: &mut Story, is_listed: bool) {
    s.objects().for_each(|object| env.stripe.put(object));
    std::mem::take(&mut s.deliveries).iter().filter(|_| is_listed).for_each(|delivery| env.stripe.put(&delivery.event));
}

async fn wait_for_catch_up(env: &TestEnvironment) {
    let done = "SELECT name FROM chores WHERE done_at = billhook_now() AND name LIKE 'c% live'";
    wait_until("the catch-up has run", async || env.query_column(done).await.len() == 2).await;
    env.wait_until_idle().await;
}

async fn reconcile(env: &TestEnvironment, options: &str) -> Value {
    let result = serde_json::from_str(&env.run_command(&format!("reconcile --json{options}")).await).unwrap();
    env.wait_until_idle().await;
    result
}

#[tokio::test]
async fn missed_day_is_fetched_once_and_a_replay_with_new_templates_sends_nothing() {
    let (mut env, mut s) = (create_env_with_key("").await.with_pipeline_services().await, new_story());
    let [_, subscription, before] = add_subscriber(&mut s);
    s.pay_invoice(&before);
    s.deliveries.iter().for_each(|delivery| env.stripe.put(&delivery.event));
    env.deliver_story(&mut s, HOUR).await;

    let [recovered, unpaid] = [(); 2].map(|()| s.at(2 * HOUR).add_invoice(&subscription, json!({})));
    s.fail_invoice(&recovered, 1, None);
    s.fail_invoice(&unpaid, 1, Some(5 * DAY));
    s.at(3 * HOUR).pay_invoice(&recovered);
    // Create more than one API page of events, and one event of a type that billhook ignores.
    for number in 0..110 {
        let session = s.at(4 * HOUR + number).add_checkout_session(&format!("guest{number}@example.org"), json!({}));
        s.emit("checkout.session.completed", &session, json!({}));
    }
    s.emit("invoice.created", &unpaid, json!({}));
    put_without_webhook(&env, &mut s, true);
    // Remove the mailer's API key, or each guest receipt would make a rate-limited request for its line items.
    env.variables.remove("STRIPE_API_KEY");
    env.restart("mailer").await;
    env.set_clock(time(DAY)).await;
    let mut env = env.with("STRIPE_API_KEY", "rk_live_1").with("BILLHOOK_CATCH_UP__ENABLED", "true");
    env.restart("interpreter").await;
    wait_for_catch_up(&env).await;
    env.run_until(DAY + HOUR).await;
    let outcomes = "SELECT kind || ' ' || state || ' ' || count(*) FROM messages GROUP BY kind, state ORDER BY 1";
    assert_eq!(
        env.query_column(outcomes).await,
        ["payment_failed sent 1", "payment_failed suppressed_stale 1", "receipt sent 112"]
    );
    assert_eq!(env.query_column("SELECT type FROM events WHERE type = 'invoice.created'").await, [""; 0]);
    assert_eq!(reconcile(&env, " --since 2d").await["scopes"][0]["missed_events"], 0);

    let templates = tempfile::tempdir().unwrap();
    std::fs::write(templates.path().join("receipt.txt"), "A new receipt").unwrap();
    env.set("BILLHOOK_TEMPLATES__DIR", templates.path().to_str().unwrap());
    env.restart("mailer").await;
    assert!(env.run_command("replay --all --dry-run").await.ends_with("at most: 0.\n"));
    env.run_command("replay --all --yes -m templates").await;
    env.run_until(2 * DAY).await;
    assert_eq!(
        (
            env.list_emails().len(),
            env.query_column("SELECT type FROM events WHERE replays = 0 AND type NOT LIKE '%.seen'").await.len()
        ),
        (113, 0)
    );
}

#[tokio::test]
async fn first_start_imports_objects_and_sets_timers_without_mailing_past_events() {
    let (env, mut s) = (create_env_with_key("").await.with("BILLHOOK_CATCH_UP__ENABLED", "true"), new_story());
    let (customer, price) = (s.at(-DAY).add_customer("kim@example.com"), s.add_price("Pro", 4900));
    let subscription =
        s.add_subscription(&customer, &price, json!({"status": "trialing", "trial_end": s.time(10 * DAY)}));
    let [paid, unpaid] = [(); 2].map(|()| s.add_invoice(&subscription, json!({})));
    s.pay_invoice(&paid);
    s.fail_invoice(&unpaid, 1, None);
    put_without_webhook(&env, &mut s, true);
    let env = env.with_pipeline_services().await;
    wait_for_catch_up(&env).await;
    let result = reconcile(&env, " --since 30d").await;
    assert_eq!(json!([result["scopes"][0]["clamped"], result["scopes"][0]["corrected"]]), json!([true, 0]));
    assert_eq!(
        env.query_column("SELECT kind FROM objects ORDER BY 1").await,
        ["customer", "invoice", "price", "product", "subscription"]
    );
    env.run_until(2 * DAY).await;
    assert_eq!(env.list_messages().await, [""; 0]);
    env.run_until(4 * DAY).await;
    assert_eq!(env.list_messages().await, ["trial_ending sent"]);
    assert!(env.list_emails()[0].text.contains("Pro"));

    reconcile(&env, " --since 30d --before-first-start --yes").await;
    assert!(env.list_messages().await.contains(&"receipt sent".into()));
}

#[tokio::test]
async fn gap_older_than_stripe_event_retention_is_detected_by_object_comparison() {
    let (env, mut s) = (create_env_with_key("").await.with_pipeline_services().await, new_story());
    let [customer, subscription, paid] = add_subscriber(&mut s);
    let price = s.get_field(&subscription, "/items/data/0/price/id");
    let (cancelled, stalled) =
        (s.add_subscription(&customer, &price, json!({})), s.add_invoice(&subscription, json!({})));
    s.fail_invoice(&paid, 1, Some(3 * DAY));
    s.fail_invoice(&stalled, 1, Some(3 * DAY));
    env.deliver_story(&mut s, HOUR).await;
    reconcile(&env, "").await;
    s.at(DAY).pay_invoice(&paid);
    s.emit("customer.subscription.deleted", &cancelled, json!({"status": "canceled"}));
    s.update_subscription(&subscription, s.build_items(&price, 1, 60 * DAY));
    put_without_webhook(&env, &mut s, false);
    env.run_until(40 * DAY).await;
    env.store.run_health_checks().await.unwrap();
    let found = "SELECT name || ' ' || count FROM findings ORDER BY 1";
    assert_eq!(env.query_column(found).await, ["retry_not_attempted 2", "subscription_unconfirmed 2"]);

    let sync_report = reconcile(&env, "").await["scopes"][0].take();
    assert_eq!(json!([sync_report["corrected"], sync_report["unheard_payments"]]), json!([4, 1]));
    let out = env.run_command("reconcile").await;
    assert!(out.contains(&format!("paid invoices for which no event came: 1, such as {paid}")), "{out}");
    assert_eq!(env.query_column(found).await, ["paid_without_outcome 1", "retry_not_attempted 1"]);
    assert_eq!(
        env.query_column("SELECT status FROM objects WHERE status IS NOT NULL ORDER BY 1").await,
        ["active", "canceled", "open", "paid"]
    );
    assert_eq!(env.list_messages().await, ["payment_failed sent", "payment_failed sent", "receipt held"]);
}

#[tokio::test]
async fn failed_event_listing_is_retried_and_overdue_jobs_are_reported() {
    let (mut env, mut s) = (create_env_with_key("").await, new_story());
    env.start("ingress").await;
    env.run_command("reconcile").await;
    let session = s.at(HOUR).add_checkout_session("guest@example.org", json!({}));
    s.emit("checkout.session.completed", &session, json!({}));
    put_without_webhook(&env, &mut s, true);
    env.set_clock(time(DAY)).await;
    env.stripe.state().forbidden.push("events");
    let (status, _, errors) = env.try_run_command("reconcile").await;
    assert!(status == 1 && errors.contains("give it access to Events"), "{errors}");
    env.stripe.state().forbidden.clear();
    // Neither the failed run nor a run with a shorter `--since` may advance the catch-up cursor past the missed event.
    env.run_command("reconcile --since 1h").await;
    assert!(env.run_command("reconcile --json").await.contains(r#""missed_events":1"#));
    env.set_clock(time(DAY + HOUR)).await;
    assert!(env.run_command("reconcile").await.contains("due for over 15 minutes: 1"));
}

#[tokio::test]
async fn catch_up_raises_an_alert_when_webhooks_are_not_arriving() {
    // An alert is raised for many missed events despite a recent webhook, and for one missed event after a day without
    // webhooks.
    tokio::join!(
        assert_alert_for_missed_events(10, 3 * HOUR, 1),
        assert_alert_for_missed_events(1, DAY, 1),
        assert_alert_for_missed_events(1, 3 * HOUR, 0)
    );
}

async fn assert_alert_for_missed_events(missed: i64, until: i64, count: usize) {
    let (mut env, mut s) = (create_env_with_key("").await.with_pipeline_services().await, new_story());
    s.add_customer("kim@example.com");
    env.deliver_story(&mut s, HOUR).await;
    for number in 0..missed {
        s.at(2 * HOUR + number).add_customer(&format!("kim{number}@example.com"));
    }
    put_without_webhook(&env, &mut s, true);
    env.set_clock(time(until)).await;
    env.set("BILLHOOK_CATCH_UP__ENABLED", "true");
    env.restart("interpreter").await;
    wait_for_catch_up(&env).await;
    let alerts = env.query_column("SELECT topic || ': ' || detail FROM alerts").await;
    let expected = format!("Stripe's events are not arriving: the catch-up fetched {missed} ");
    assert!(alerts.len() == count && alerts.iter().all(|alert| alert.starts_with(&expected)), "{alerts:?}");
    assert_eq!(env.store.get_seconds_since_last_event().await.unwrap(), Some(until as f64));
}

#[tokio::test]
async fn connected_accounts_share_one_read_allowance() {
    let accounts = Vec::from_iter((0..20).map(|index| format!("acct_{index}")));
    let env = create_env_with_key(&format!("stripe.connected_accounts = {accounts:?}")).await;
    let env = env.with("BILLHOOK_CATCH_UP__ENABLED", "true").with_pipeline_services().await;
    let query = "SELECT (due_at - done_at)::text FROM chores WHERE name IN ('catch up live', 'catch up live:acct_0')
                 AND done_at IS NOT NULL ORDER BY name";
    wait_until("both listings have run", async || env.query_column(query).await.len() == 2).await;
    // 20 accounts, each listed every 7.2 hours, make 2,000 requests a month: a fifth of the smallest allowance.
    assert_eq!(env.query_column(query).await, ["00:15:00", "07:12:00"]);
}

//! Providers that fail every message for a while, and those that refuse one sender.

use billhook_testkit::providers::Fault;
use billhook_testkit::story::HOUR;
use serde_json::json;

use crate::harness::*;

const RECEIPT_COUNT: usize = 30;

async fn wait_until_nothing_is_sending(env: &TestEnvironment) {
    wait_until("every send has ended", async || !env.count_states().await.join("").contains("sending")).await;
}

/// Queues receipts while every send fails with `fault`. Returns the test environment after the provider has recovered.
async fn run_outage(provider: &'static str, fault: Fault) -> TestEnvironment {
    let mut env =
        TestEnvironment::new(provider, "alerts.every = '1m'").await.with("BILLHOOK_PROVIDER__CONCURRENCY", "1");
    let mut s = new_story();
    env.provider.state().outage = Some(fault);
    let _pods = env.start_pods().await;
    add_guest_purchases(&mut s, 0..RECEIPT_COUNT);
    env.deliver_all(&mut s).await;
    let open = "SELECT name FROM provider_gates WHERE probe_interval IS NOT NULL";
    wait_until("the breaker is open", async || env.query_column(open).await.len() == 1).await;
    // Each minute allows one probe at most.
    let send_count = env.provider.state().sends.len();
    for minute in 1..=2 {
        wait_until_nothing_is_sending(&env).await;
        env.set_clock(time(minute * 60)).await;
        wait_until("a probe is sent", async || env.provider.state().sends.len() >= send_count + minute as usize).await;
    }
    env.wait_for_alert("A provider is paused").await;
    assert!(env.provider.state().sends.len() <= 8, "{provider}: {} sends", env.provider.state().sends.len());
    wait_until_nothing_is_sending(&env).await;

    env.provider.state().outage = None;
    env.set_clock(time(HOUR)).await;
    env.wait_until_idle().await;
    env
}

#[tokio::test]
async fn messages_that_a_failing_provider_certainly_refused_are_sent_once_it_recovers() {
    let check = async |provider, fault| {
        let env = run_outage(provider, fault).await;
        assert_eq!(env.count_states().await, [format!("sent {RECEIPT_COUNT}")], "{provider}");
        assert_eq!(env.count_distinct_emails(), (RECEIPT_COUNT, RECEIPT_COUNT), "{provider}");
    };
    tokio::join!(
        check("resend", Fault::Reply(422, r#"{"name":"validation_error","message":"Invalid request."}"#)),
        check("smtp", Fault::Reply(554, "554 5.6.0 Message rejected")),
        check("postmark", Fault::Reply(503, r#"{"ErrorCode":100,"Message":"Maintenance"}"#)),
    );
}

#[tokio::test]
async fn an_outage_with_unknown_results_leaves_only_the_first_sends_and_the_probes_ambiguous() {
    let env = run_outage("postmark", Fault::Reply(503, "<h1>Service Unavailable</h1>")).await;
    let ambiguous_count = env.query_column("SELECT state FROM messages WHERE state = 'ambiguous'").await.len();
    assert!((5..=8).contains(&ambiguous_count), "{ambiguous_count}");
    assert_eq!(env.count_distinct_emails(), (RECEIPT_COUNT - ambiguous_count, RECEIPT_COUNT - ambiguous_count));
}

#[tokio::test]
async fn a_relay_that_refuses_the_sender_at_data_dead_letters_nothing() {
    let (env, mut s) = (TestEnvironment::new("smtp", "").await.with_pipeline_services().await, new_story());
    env.provider.state().outage =
        Some(Fault::Reply(554, "554 5.2.252 SendAsDenied; not allowed to send as billing@acme.example"));
    add_guest_purchases(&mut s, 0..10);
    env.deliver_all(&mut s).await;
    env.wait_for_alert("A sender is paused").await;
    env.wait_until_idle().await;
    env.provider.state().outage = None;
    env.run_until(HOUR).await;
    assert_eq!((env.count_states().await, env.count_distinct_emails()), (vec!["sent 10".into()], (10, 10)));
}

#[tokio::test]
async fn an_unverified_sender_pauses_no_other_brand() {
    let settings = "[brands.new]\nname = 'New'\nfrom = 'billing@new.example'\nmetadata.brand = 'new'";
    let (env, mut s) = (TestEnvironment::started(settings).await, new_story());
    let reply = r#"{"name":"validation_error","message":"The new.example domain is not verified."}"#;
    env.provider.state().refusal = Some(("billing@new.example", Fault::Reply(403, reply)));
    let session = s.add_checkout_session("new@example.org", json!({"metadata": {"brand": "new"}}));
    s.emit("checkout.session.completed", &session, json!({}));
    env.deliver_all(&mut s).await;
    env.wait_for_alert("A sender is paused").await;

    // The test clock is frozen, so these receipts would never be sent if the entire provider were paused.
    add_guest_purchases(&mut s, 0..10);
    env.deliver_all(&mut s).await;
    env.wait_for_states(&["retry_wait 1", "sent 10"]).await;
    env.provider.state().refusal = None;
    env.run_until(HOUR).await;
    assert_eq!(env.count_distinct_emails(), (11, 11));
}

#[tokio::test]
async fn a_failing_webhook_destination_opens_its_own_breaker() {
    let (mut env, mut s) =
        (TestEnvironment::new("resend", "webhooks.app.events = ['checkout_paid']").await, new_story());
    let destination = env.attach_fake("webhook", "webhooks.app");
    destination.state().outage = Some(Fault::Reply(500, ""));
    let env = env.with_pipeline_services().await;
    add_guest_purchases(&mut s, 0..10);
    env.deliver_all(&mut s).await;
    let open = "SELECT name FROM provider_gates WHERE probe_interval IS NOT NULL";
    wait_until("one breaker is open", async || env.query_column(open).await.len() == 1).await;
    wait_until("every email is sent", async || env.list_emails().len() == 10).await;
    wait_until_nothing_is_sending(&env).await;
    destination.state().outage = None;
    env.set_clock(time(HOUR)).await;
    env.run_until(2 * HOUR).await;
    assert_eq!(destination.inbox().emails().len(), 10);
}

#[tokio::test]
async fn only_an_enhanced_status_code_suppresses_an_address() {
    let (env, mut s) = (TestEnvironment::new("smtp", "").await.with_pipeline_services().await, new_story());
    for (index, reply) in
        ["554 5.7.1 <unknown[10.15.1.12]>: Client host rejected", "550 5.1.1 <guest1@example.org>: no such user"]
            .into_iter()
            .enumerate()
    {
        env.provider.state().faults.push_back(Fault::RecipientReply(reply));
        add_guest_purchases(s.at(index as i64 * HOUR), index..index + 1);
        env.deliver_story(&mut s, (index as i64 + 1) * HOUR).await;
    }
    assert_eq!(env.query_column("SELECT address FROM suppressions").await, ["guest1@example.org"]);
}

//! Thin events.

use billhook_testkit::story::{DAY, Delivery, HOUR};
use billhook_testkit::stripe::Fault;
use serde_json::{Value, json};

use crate::harness::*;
use crate::stripe_api::start_env_with_key;

/// Returns the thin webhook payload for `snapshot`. The fake Stripe API serves the same event with `extra_fields`
/// merged in.
fn build_thin_event(env: &TestEnvironment, snapshot: &Delivery, resource: &str, extra_fields: Value) -> Value {
    let (event, id) = (&snapshot.event, snapshot.object["id"].as_str().unwrap());
    let webhook_payload = json!({
        "id": format!("{}_thin", event["id"].as_str().unwrap()), "object": "v2.core.event", "livemode": true,
        "type": format!("v1.{}", event["type"].as_str().unwrap()),
        "created": format!("{:.3}", jiff::Timestamp::from_millisecond(event["created"].as_i64().unwrap() * 1000 + 250).unwrap()),
        "related_object": {"id": id, "type": snapshot.object["object"], "url": format!("/v1/{resource}/{id}")},
    });
    let mut full = webhook_payload.clone();
    billhook_testkit::story::merge(&mut full, extra_fields);
    env.stripe.put(&full);
    env.stripe.put(&snapshot.object);
    webhook_payload
}

#[tokio::test]
async fn a_thin_event_and_its_snapshot_give_one_email_in_either_order() {
    let (env, mut s) = (start_env_with_key("").await, new_story());
    let [_, subscription, first] = add_subscriber(&mut s);
    let second = s.add_invoice(&subscription, json!({}));
    env.deliver_story(&mut s, 0).await;
    for (invoice, is_thin_first) in [(first, true), (second, false)] {
        let snapshot = s.pay_invoice(&invoice).clone();
        env.stripe.put(&snapshot.event);
        let thin = build_thin_event(&env, &snapshot, "invoices", json!({"snapshot_event": snapshot.event["id"]}));
        for event in if is_thin_first { [&thin, &snapshot.event] } else { [&snapshot.event, &thin] } {
            env.deliver(event).await;
            env.wait_until_idle().await;
        }
    }
    assert_eq!(env.list_emails().len(), 2);
    assert_eq!(
        env.query_column("SELECT source FROM events WHERE type = 'invoice.paid' ORDER BY id").await,
        ["fetched", "webhook"]
    );
}

#[tokio::test]
async fn a_thin_event_with_no_snapshot_is_read_from_its_object_and_its_changes() {
    let (env, mut s) = (start_env_with_key("").await, new_story());
    let [_, subscription, _] = add_subscriber(&mut s);
    env.deliver_story(&mut s, 0).await;
    let snapshot = s.update_subscription(&subscription, json!({"cancel_at": START + DAY})).clone();
    let changes = json!({"changes": {"before": {"cancel_at": null}, "after": {"cancel_at": START + DAY}}});
    // The first Stripe request fails, which only defers the event.
    env.stripe.state().faults.push_back(Fault::Failing { should_retry: false });
    env.deliver(&build_thin_event(&env, &snapshot, "subscriptions", changes)).await;
    env.run_until(HOUR).await;
    assert_eq!(env.list_messages().await, ["cancellation_scheduled sent"]);
    env.deliver(&snapshot.event).await;
    env.run_until(2 * HOUR).await;
    assert_eq!((env.list_messages().await.len(), env.list_emails().len()), (1, 1));
}

#[tokio::test]
async fn thin_event_without_an_api_key_is_dead_lettered_and_blocks_no_message() {
    let (env, mut s) = (TestEnvironment::started("").await, new_story());
    let [.., invoice] = add_subscriber(&mut s);
    let snapshot = s.fail_invoice(&invoice, 1, None).clone();
    env.deliver(&build_thin_event(&env, &snapshot, "invoices", json!({}))).await;
    env.deliver(&json!({"id": "evt_ping", "object": "v2.core.event", "type": "v2.core.event_destination.ping", "created": time(0)})).await;
    env.deliver_all(&mut s).await;
    env.run_until(HOUR).await;
    assert_eq!(env.list_messages().await, ["payment_failed sent"]);
    let outcomes =
        env.query_column("SELECT state || ': ' || outcome FROM events WHERE type LIKE 'v_.%' ORDER BY id").await;
    assert!(
        outcomes[0].starts_with("dead_letter")
            && outcomes[0].contains("STRIPE_API_KEY")
            && outcomes[1].starts_with("processed"),
        "{outcomes:?}"
    );
}

#[tokio::test]
async fn a_thin_upcoming_invoice_without_an_object_is_no_dead_letter() {
    let env = start_env_with_key("").await;
    let event = json!({"id": "evt_1", "object": "v2.core.event", "type": "v1.invoice.upcoming", "livemode": true, "created": time(0)});
    env.stripe.put(&event);
    env.deliver(&event).await;
    env.run_until(HOUR).await;
    let outcomes = env.query_column("SELECT state || ': ' || outcome FROM events").await;
    assert!(outcomes[0].starts_with("processed") && outcomes[0].contains("as a snapshot event"), "{outcomes:?}");
}

//! Property tests over random lifecycles and delivery orders. Expected values come from the raw events, not from
//! billhook's state.

use std::collections::{BTreeMap, BTreeSet};

use billhook::simulate::simulator::Simulation;
use billhook_config::Settings;
use billhook_domain::object::{Customer, Invoice, Subscription};
use billhook_domain::{Fact, Id, Kind, Message, MessageState, Record};
use billhook_testkit::story::{DAY, Delivery, HOUR, MINUTE};
use futures_util::future::join_all;
use serde_json::Value;

use crate::harness::*;
use crate::lifecycles::{create_rng, generate_story, shuffle_deliveries};

const SEED_COUNT: u64 = 60;

fn run(deliveries: &[Delivery]) -> Simulation {
    simulate(&Settings::new("", SETTINGS, []).unwrap(), deliveries, 250 * DAY)
}

fn load_projection(simulation: &Simulation) -> BTreeMap<&Id, &Record> {
    simulation.state_snapshot.values().flat_map(|state_snapshot| state_snapshot.list_records()).collect()
}

#[test]
fn the_projection_never_depends_on_the_order_even_with_ties() {
    for seed in 0..SEED_COUNT {
        let mut rng = create_rng(seed);
        let story = generate_story(&mut rng, &[0, 0, 0, 1, HOUR], 1);
        let in_order = run(&story.deliveries);
        for _ in 0..2 {
            assert!(
                load_projection(&run(&shuffle_deliveries(&mut rng, &story.deliveries))) == load_projection(&in_order),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn final_projection_matches_the_stripe_state() {
    for seed in 0..SEED_COUNT {
        let mut rng = create_rng(seed);
        let story = generate_story(&mut rng, &[1, MINUTE, DAY], 2);
        let simulation = run(&shuffle_deliveries(&mut rng, &story.deliveries));
        for (id, record) in load_projection(&simulation) {
            let expected_state = story.object(id);
            if let Some(customer) = record.get::<Customer>() {
                assert_eq!(customer.email.as_deref(), expected_state["email"].as_str(), "seed {seed}");
            } else if let Some(invoice) = record.get::<Invoice>() {
                assert!(
                    expected_state["status"] == <&str>::from(invoice.status)
                        && expected_state["attempt_count"] == invoice.attempt_count,
                    "seed {seed}"
                );
            } else if let Some(subscription) = record.get::<Subscription>() {
                assert_eq!(expected_state["status"], <&str>::from(subscription.status), "seed {seed}");
                assert_eq!(
                    subscription.cancels_on.map(|date| date.as_second()),
                    expected_state["cancel_at"].as_i64(),
                    "seed {seed}"
                );
                assert_eq!(subscription.plan.build_signature(), format_plan(expected_state), "seed {seed}");
            }
        }
    }
}

fn format_plan(subscription: &Value) -> String {
    let item = &subscription["items"]["data"][0];
    format!("{}x{}", item["price"]["id"].as_str().unwrap(), item["quantity"])
}

/// Returns the newest state of the object `id` among the events received before `message` was sent.
fn find_latest_state<'a>(deliveries: &'a [Delivery], message: &Message, id: &str) -> &'a Value {
    let arrived = deliveries.iter().filter(|d| d.received_at <= message.changed_at.as_second() && d.object["id"] == id);
    // A story numbers its events in the order in which they happen.
    arrived.max_by_key(|delivery| delivery.event["id"].as_str()).map_or(&Value::Null, |delivery| &delivery.object)
}

fn matches_known_state(deliveries: &[Delivery], message: &Message) -> bool {
    let object = find_latest_state(deliveries, message, message.object());
    let is_active = object["status"] != "canceled";
    match &message.transition.fact {
        Fact::InvoicePaid(_) => object["status"] == "paid",
        Fact::PaymentFailed { attempt, .. } | Fact::PaymentActionRequired { attempt } => {
            let subscription = find_latest_state(
                deliveries,
                message,
                object["parent"]["subscription_details"]["subscription"].as_str().unwrap(),
            );
            object["status"] == "open" && object["attempt_count"] == *attempt && subscription["status"] != "canceled"
        }
        Fact::PlanChanged { after, .. } => is_active && format_plan(object) == after.build_signature(),
        Fact::CancellationScheduled { date, .. } => is_active && object["cancel_at"] == date.as_second(),
        Fact::CancellationReversed { .. } => is_active && object["cancel_at"].is_null(),
        Fact::SubscriptionPaused => object["status"] == "paused",
        Fact::SubscriptionResumed => object["status"] == "active",
        Fact::SubscriptionEnded { .. } => !is_active,
        Fact::RefundIssued(_) => object["status"] != "failed",
        Fact::RefundFailed(_) => object["status"] == "failed",
        other => panic!("no lifecycle leads to {other:?}"),
    }
}

#[test]
fn no_message_is_lost_duplicated_or_sent_when_stale() {
    let mut kinds = BTreeSet::new();
    for seed in 0..SEED_COUNT * 2 {
        let mut rng = create_rng(seed);
        let story = generate_story(&mut rng, &[1, 30, 5 * MINUTE, HOUR, 3 * DAY], 2);
        let deliveries = shuffle_deliveries(&mut rng, &story.deliveries);
        let simulation = run(&deliveries);
        let sent: Vec<&Message> =
            simulation.list_messages().into_iter().filter(|message| message.state == MessageState::Sent).collect();
        let (mut facts, mut last_sent_values) = (BTreeSet::new(), BTreeMap::new());
        for message in &sent {
            assert!(matches_known_state(&deliveries, message) && message.attempt == 1, "seed {seed}: {message:#?}");
            let object = message.object();
            let is_new = match &message.transition.fact {
                Fact::PaymentFailed { attempt, .. } | Fact::PaymentActionRequired { attempt } => {
                    facts.insert((object, attempt.to_string()))
                }
                Fact::PlanChanged { after, .. } => {
                    last_sent_values.insert((object, "plan"), after.build_signature()) != Some(after.build_signature())
                }
                fact @ (Fact::CancellationScheduled { .. } | Fact::CancellationReversed { .. }) => {
                    last_sent_values.insert((object, "cancellation"), fact.name().into()) != Some(fact.name().into())
                }
                fact @ (Fact::SubscriptionPaused | Fact::SubscriptionResumed) => {
                    last_sent_values.insert((object, "pause"), fact.name().into()) != Some(fact.name().into())
                }
                fact => facts.insert((object, fact.name().into())),
            };
            assert!(is_new, "seed {seed}: duplicate message: {message:#?}");
            kinds.insert(message.kind);
        }
        let paid = story.objects().filter(|object| object["status"] == "paid").count();
        assert_eq!(
            sent.iter().filter(|message| matches!(message.kind, Kind::Receipt | Kind::PaymentRecovered)).count(),
            paid,
            "seed {seed}"
        );
    }
    assert_eq!(kinds.len(), 12, "the generated lifecycles must cover 12 message kinds: {kinds:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn two_interpreters_and_two_mailers_give_the_same_messages_as_one_of_each() {
    let mut rng = create_rng(7);
    let story = generate_story(&mut rng, &[1, 2, 30], 12);
    let deliveries = shuffle_deliveries(&mut rng, &story.deliveries);
    let outcome = async |replicas| {
        let mut env = TestEnvironment::new("smtp", "").await;
        for _ in 0..replicas {
            env = env.with_pipeline_services().await;
        }
        env.set_clock(time(DAY)).await;
        let endpoint = env.endpoint();
        for batch in deliveries.chunks(16) {
            for reply in join_all(batch.iter().map(|delivery| endpoint.deliver(delivery.event.to_string()))).await {
                assert_eq!(reply.unwrap().0, 200);
            }
        }
        env.run_until(2 * DAY).await;
        for service in ["ingress", "interpreter", "mailer"] {
            env.stop(service).await;
        }
        // billhook retries deadlocks silently, so check PostgreSQL's deadlock counter, which is updated when the
        // connections close.
        let others = "SELECT 'open' FROM pg_stat_activity WHERE datname = current_database() AND state <> 'idle' AND pid <> pg_backend_pid()";
        wait_until("the services are idle", async || env.query_column(others).await.is_empty()).await;
        assert_eq!(
            env.query_column("SELECT deadlocks::text FROM pg_stat_database WHERE datname = current_database()").await,
            ["0"]
        );
        let sent =
            env.query_column("SELECT kind || ' ' || object_id FROM messages WHERE state = 'sent' ORDER BY 1").await;
        assert_eq!(env.list_emails().len(), sent.len());
        (
            sent,
            env.query_column("SELECT id || record::text FROM objects ORDER BY id").await,
            env.query_column("SELECT id::text FROM messages ORDER BY id").await,
        )
    };
    let (one, two) = tokio::join!(outcome(1), outcome(2));
    assert!(one.0.len() > 30, "{:?}", one.0);
    assert_eq!(one, two);
}

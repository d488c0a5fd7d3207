//! Seeded fuzz tests of all external input. No input may cause a panic, and no forged input may be accepted.

use billhook::simulate::event_file::RecordedEvent;
use billhook::simulate::simulator::Simulator;
use billhook_channels::Receiver;
use billhook_channels::delivery_webhooks::Webhook;
use billhook_config::Settings;
use billhook_domain::{Id, LinkPurpose, MessageId};
use billhook_store::SecretKeys;
use billhook_stripe::signature::{Verifier, sign};
use billhook_stripe::thin::ThinEvent;
use billhook_stripe::{read_envelope, read_event};
use billhook_testkit::inbox::ReceivedMessage;
use billhook_testkit::providers::{FakeProvider, Report};
use billhook_testkit::story::{DAY, HOUR};
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use serde_json::{Value, json};

use crate::harness::*;
use crate::lifecycles::{create_rng, generate_story};

fn mutate_text(rng: &mut StdRng, text: &str) -> String {
    let mut bytes = text.as_bytes().to_vec();
    let at = rng.random_range(0..bytes.len());
    let end = bytes.len().min(at + rng.random_range(0..3));
    let fragments = ["", ",", "=", "-", "\0", "é", "💸", "v1=", "t=", "99999999999999999999", "A", "0"];
    bytes.splice(at..end, fragments.choose(rng).unwrap().bytes());
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Replaces one random node of `value` with an edge-case value, usually of the same JSON type.
fn mutate_json(rng: &mut StdRng, value: &mut Value) {
    let numbers = [0, -1, i64::MAX, i64::MIN, 253_402_207_200, -377_705_023_201, i64::from(u32::MAX)];
    let is_kept = rng.random_ratio(15, 16);
    *value = match value {
        Value::Object(fields) if is_kept && !fields.is_empty() => {
            let field = fields.values_mut().choose(rng).unwrap();
            return mutate_json(rng, field);
        }
        Value::Array(items) if is_kept && !items.is_empty() => return mutate_json(rng, &mut items[0]),
        Value::Number(_) if is_kept => json!(numbers.choose(rng)),
        Value::String(text) if is_kept && !text.is_empty() => json!(mutate_text(rng, text)),
        Value::Null if is_kept => Value::Null,
        _ => [json!(null), json!(""), json!([]), json!({}), json!(1.5e300), json!(true)].choose(rng).unwrap().clone(),
    };
}

#[test]
fn mutated_events_are_rejected_or_processed_without_panic() {
    let settings = Settings::new("", &format!("{SETTINGS}messages.retry_reminder.owner = 'billhook'"), []).unwrap();
    let (simulator, mut refused, mut messages) = (Simulator::new(&settings).unwrap(), 0, 0);
    for seed in 0..300 {
        let (mut rng, mut bodies) = (create_rng(seed), Vec::new());
        for mut delivery in generate_story(&mut rng, &[1, HOUR, DAY], 1).deliveries {
            (0..6).for_each(|_| mutate_json(&mut rng, &mut delivery.event["data"]["object"]));
            if rng.random_ratio(1, 5) {
                mutate_json(&mut rng, &mut delivery.event);
            }
            bodies.push((jiff::Timestamp::from_second(delivery.received_at).ok(), delivery.event.to_string()));
        }
        let recorded_events = bodies.iter().map(|(at, body)| RecordedEvent {
            file: "",
            line: 0,
            received_at: *at,
            body: body.as_bytes(),
        });
        let simulation = simulator.run(&Id::default(), &Vec::from_iter(recorded_events), Some(time(60 * DAY)));
        (refused, messages) = (refused + simulation.unreadable.len(), messages + simulation.list_messages().len());
    }
    assert!(refused > 100 && messages > 100, "{refused} refused, {messages} messages");
}

#[test]
fn event_parsers_reject_truncated_or_deeply_nested_json() {
    let thin = json!({"id": "evt_1", "object": "v2.core.event", "type": "v1.invoice.paid", "livemode": true,
                      "created": "2026-03-02T10:00:00Z", "related_object": {"id": "in_1", "type": "invoice", "url": "/v1/invoices/in_1"}});
    let reads = |body: &[u8]| {
        [read_envelope(body).is_some(), ThinEvent::read(body).is_ok(), read_event(body, Default::default()).is_ok()]
    };
    let mut rng = create_rng(0);
    assert!(reads(thin.to_string().as_bytes())[1]);
    for event in [thin, generate_story(&mut rng, &[1], 1).deliveries.pop().unwrap().event] {
        for _ in 0..2000 {
            let mut mutated = event.clone();
            mutate_json(&mut rng, &mut mutated);
            let body = mutated.to_string();
            reads(mutate_text(&mut rng, &body).as_bytes());
            assert_eq!(reads(&body.as_bytes()[..rng.random_range(0..body.len())]), [false; 3]);
        }
    }
    for start in ["", r#"{"id":"evt_1","type":"invoice.updated","data":{"previous_attributes":"#] {
        assert_eq!(reads((start.to_owned() + &r#"{"a":["#.repeat(500_000)).as_bytes()), [false; 3]);
    }
}

#[test]
fn mutated_signature_verifies_only_if_its_timestamp_and_digest_are_intact() {
    let (verifier, header, mut rng) = (Verifier::new([SECRET]), sign(SECRET, b"{}", START), create_rng(0));
    for _ in 0..20_000 {
        let mutated = mutate_text(&mut rng, &header);
        let is_intact = header.split(',').all(|part| mutated.to_lowercase().split(',').any(|found| found == part));
        assert!(is_intact || verifier.verify(Some(mutated.as_bytes()), b"{}", START).is_err(), "{mutated}");
    }
}

#[tokio::test]
async fn mutated_link_token_is_rejected() {
    let (env, mut rng) = (TestEnvironment::new("resend", "").await, create_rng(0));
    let keyring = env.store.load_keyring(&SecretKeys::from_settings(&env.settings()).unwrap()).await.unwrap();
    let id = MessageId(uuid::Uuid::new_v4());
    let token = keyring.create_link_token(id, LinkPurpose::Invoice);
    for _ in 0..20_000 {
        let mutated = mutate_text(&mut rng, &token);
        assert_eq!(keyring.verify_link(&mutated, LinkPurpose::Invoice), (mutated == token).then_some(id), "{mutated}");
    }
}

#[tokio::test]
async fn mutated_signed_delivery_webhook_is_rejected_or_parses_identically() {
    let mut rng = create_rng(0);
    for (kind, is_signed) in
        [("resend", true), ("sendgrid", true), ("ses", true), ("postmark", false), ("mailgun", false)]
    {
        let fake = FakeProvider::start(kind).unwrap();
        let settings = Settings::new("", SETTINGS, build_provider_variables("", &fake)).unwrap();
        let receiver = Receiver::new(&settings.main_account().provider).unwrap().unwrap();
        let id = uuid::Uuid::new_v4().to_string();
        let email = ReceivedMessage {
            message_id: id,
            provider_id: "p1".into(),
            to: "kim@example.com".into(),
            ..ReceivedMessage::default()
        };
        let sent = fake.build_webhook(&email, Report::HardBounce, jiff::Timestamp::now().as_second()).unwrap();
        let read = async |body: &str| {
            let headers = sent.headers.iter().map(|(name, value)| (*name, &**value)).collect();
            receiver
                .read_webhook(&Webhook { headers, target: "/", body: body.as_bytes(), now: jiff::Timestamp::now() })
                .await
        };
        let expected_state = read(&sent.body).await.unwrap();
        assert_eq!(expected_state.events.len(), 1, "{kind}");
        for _ in 0..400 {
            let mut json: Value = serde_json::from_str(&sent.body).unwrap();
            mutate_json(&mut rng, &mut json);
            for body in [json.to_string(), mutate_text(&mut rng, &sent.body)] {
                let reading = read(&body).await;
                assert!(!is_signed || reading.is_err() || reading.as_ref() == Ok(&expected_state), "{kind}: {body}");
            }
        }
    }
}

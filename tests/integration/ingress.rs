//! What ingress accepts, refuses and stores.

use billhook_stripe::signature::sign;
use billhook_testkit::story::{Shape, Story};
use billhook_testkit::stripe::Endpoint;
use futures_util::future::join_all;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::harness::*;

fn build_padded_event(id: &str, size: usize) -> String {
    let event = json!({"id": id, "type": "some.thing", "created": START}).to_string();
    let padding = " ".repeat(size - event.len());
    event + &padding
}

#[tokio::test]
async fn twenty_five_concurrent_deliveries_give_one_row_and_one_email() {
    let (mut env, mut s) = (TestEnvironment::started("").await, new_story());
    let first = env.endpoint();
    env.start("ingress").await;
    let endpoints = [first, env.endpoint()];
    let [.., invoice] = add_subscriber(&mut s);
    let body = s.pay_invoice(&invoice).event.to_string();
    let replies = join_all((0..25).map(|n| endpoints[n % 2].deliver(body.clone()))).await;
    let replies: Vec<_> = replies.into_iter().map(Result::unwrap).collect();
    assert!(replies.iter().all(|(status, _)| *status == 200));
    assert_eq!(replies.iter().filter(|(_, reply)| reply == "stored\n").count(), 1);
    env.run_until(600).await;
    assert_eq!(env.query_column("SELECT state FROM events").await, ["processed"]);
    assert_eq!(env.list_recipients(), ["kim@example.com"]);
}

#[tokio::test]
async fn a_bad_request_is_refused_and_stores_nothing() {
    let mut env = TestEnvironment::new("resend", "").await;
    env.start("ingress").await;
    let (endpoint, body, now) =
        (env.endpoint(), build_padded_event("evt_1", 100).into_bytes(), Timestamp::now().as_second());
    for signature in
        [None, Some(sign("whsec_other", &body, now)), Some(sign(SECRET, &body, now - 400)), Some("t=,v1".into())]
    {
        assert_eq!(endpoint.post(body.clone(), signature.as_deref()).await.unwrap().0, 400, "{signature:?}");
    }
    assert_eq!(endpoint.deliver("not JSON").await.unwrap().0, 400);
    assert_eq!(Endpoint::new(env.url("/webhooks/stripe/nobody"), SECRET).unwrap().deliver(body).await.unwrap().0, 404);
    assert_eq!(env.query_column("SELECT stripe_id FROM events").await, [""; 0]);
}

#[tokio::test]
async fn body_of_4_mib_is_accepted_and_one_byte_more_is_rejected() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    let mut env = TestEnvironment::new("resend", "").await;
    env.start("ingress").await;
    assert_eq!(env.endpoint().deliver(build_padded_event("evt_1", 4 << 20)).await.unwrap().0, 200);
    let over = (4 << 20) + 1;
    // The first request is rejected by its Content-Length header. The chunked one is rejected when its body exceeds the
    // limit.
    for rest in [
        format!("Content-Length: {over}\r\n\r\n"),
        format!("Transfer-Encoding: chunked\r\n\r\n{over:x}\r\n{}", build_padded_event("evt_2", over)),
    ] {
        let mut socket = tokio::net::TcpStream::connect(env.url("").trim_start_matches("http://")).await.unwrap();
        socket.write_all(format!("POST /webhooks/stripe HTTP/1.1\r\nHost: here\r\n{rest}").as_bytes()).await.unwrap();
        let mut status = [0; 12];
        socket.read_exact(&mut status).await.unwrap();
        assert_eq!(&status, b"HTTP/1.1 413");
    }
    assert_eq!(env.query_column("SELECT stripe_id FROM events").await, ["evt_1"]);
}

#[tokio::test]
async fn both_secrets_work_during_a_rotation() {
    let mut env = TestEnvironment::new("resend", "").await.with("STRIPE_WEBHOOK_SECRET", "whsec_old, whsec_new");
    env.start("ingress").await;
    for (secret, status) in [("whsec_old", 200), ("whsec_new", 200), ("whsec_older", 400)] {
        let endpoint = Endpoint::new(env.url("/webhooks/stripe"), secret).unwrap();
        assert_eq!(endpoint.deliver(build_padded_event(secret, 100)).await.unwrap().0, status);
    }
    assert_eq!(env.query_column("SELECT stripe_id FROM events ORDER BY id").await, ["whsec_old", "whsec_new"]);
}

#[tokio::test]
async fn failed_insert_is_not_acknowledged_and_does_not_affect_other_events() {
    let mut env = TestEnvironment::new("resend", "").await;
    // The insert into `events` succeeds, and the insert into `outbox` in the same transaction fails.
    let refuse = "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                      IF (SELECT stripe_id FROM events WHERE id = NEW.event_id) = 'evt_7' THEN RAISE 'no'; END IF; RETURN NEW;
                  END $$; CREATE TRIGGER refuse AFTER INSERT ON outbox FOR EACH ROW EXECUTE FUNCTION refuse()";
    env.execute(refuse).await;
    env.start("ingress").await;
    let endpoint = env.endpoint();
    let replies = join_all((0..20).map(|n| endpoint.deliver(build_padded_event(&format!("evt_{n}"), 100)))).await;
    for (n, reply) in replies.into_iter().enumerate() {
        assert_eq!(reply.unwrap().0, if n == 7 { 503 } else { 200 });
    }
    let stored = env.query_column("SELECT stripe_id FROM events").await;
    assert!(stored.len() == 19 && !stored.contains(&"evt_7".into()), "{stored:?}");
}

#[tokio::test]
async fn a_full_write_queue_refuses_without_waiting_for_the_database() {
    use rand::{Rng, SeedableRng};
    let mut env = TestEnvironment::new("resend", "").await;
    env.start("ingress").await;
    let mut random_bytes = vec![0; 1_900_000];
    rand::rngs::StdRng::seed_from_u64(1).fill_bytes(&mut random_bytes);
    let random_bytes = hex::encode(random_bytes);
    let mut blocker = env.db.begin().await.unwrap();
    sqlx::raw_sql("LOCK TABLE events").execute(&mut *blocker).await.unwrap();
    let mut requests = tokio::task::JoinSet::new();
    for n in 0..12 {
        let (endpoint, body) = (env.endpoint(), format!(r#"{{"id": "evt_{n}", "noise": "{random_bytes}"}}"#));
        requests.spawn(async move { endpoint.deliver(body).await.unwrap().0 });
    }
    assert_eq!(requests.join_next().await.unwrap().unwrap(), 503);
    blocker.rollback().await.unwrap();
    // The requests that fit in the queue were still waiting, so the 503 was not caused by a timeout.
    assert!(requests.join_all().await.contains(&200));
}

#[tokio::test]
async fn unknown_and_unreadable_events_get_an_outcome_without_blocking_a_valid_one() {
    let (mut env, mut s) = (TestEnvironment::new("resend", "").await, new_story());
    let [_, subscription, invoice] = add_subscriber(&mut s);
    let (second, third) = (s.add_invoice(&subscription, json!({})), s.add_invoice(&subscription, json!({})));
    s.deliveries.clear();
    s.pay_invoice(&second).event["data"]["object"]["total"] = "much".into();
    s.pay_invoice(&invoice).event["data"]["object"]["lines"]["data"][0]["description"] = "R\0&D".into();
    s.emit("meter.melted", &invoice, json!({})).event["data"] = Value::Null;
    s.pay_invoice(&third);
    // A CHECK constraint rejects the projection of the third invoice.
    env.execute(&format!("ALTER TABLE objects ADD CHECK (id <> '{third}')")).await;
    env.start("ingress").await;
    env.deliver_all(&mut s).await;
    let env = env.with_pipeline_services().await;
    env.run_until(3600).await;

    let outcomes = env.query_column("SELECT state || ' ' || failures || ' ' || outcome FROM events ORDER BY id").await;
    assert_eq!(outcomes[0], "dead_letter 0 cannot read `data.object.total`: expected i64");
    assert_eq!(
        outcomes[1..3],
        ["processed 0 raised receipt", "processed 0 nothing to send: billhook has no use for this type of event"]
    );
    assert!(outcomes[3].starts_with("dead_letter 5 PostgreSQL failed"), "{}", outcomes[3]);
    let emails = env.list_emails();
    assert!(emails.len() == 1 && emails[0].text.contains("R&D"), "{emails:?}");
}

#[tokio::test]
async fn bodies_are_encrypted_and_an_event_shares_its_trace_with_its_message() {
    let (env, mut s) = (TestEnvironment::started("").await, new_story());
    let [.., invoice] = add_subscriber(&mut s);
    s.deliveries.clear();
    s.pay_invoice(&invoice);
    env.deliver_story(&mut s, 1).await;
    let bodies = env.query_column("SELECT encode(sealed, 'escape') FROM event_bodies UNION ALL SELECT encode(sealed, 'escape') FROM message_bodies").await;
    assert!(bodies.len() == 2 && bodies.iter().all(|body| !body.contains("kim@") && !body.contains("A1B2C3")));
    let traces = env.query_column("SELECT traceparent FROM events UNION SELECT traceparent FROM messages").await;
    assert!(traces.len() == 1 && traces[0].len() == 55, "{traces:?}");
}

#[tokio::test]
async fn endpoints_on_two_api_versions_send_no_duplicate_and_each_event_keeps_its_version() {
    let env = TestEnvironment::started("").await;
    // The two stories give their events the same ids, as Stripe does for two endpoints.
    for shape in [Shape::Classic, Shape::Current] {
        let mut s = Story::new(shape, START, "t");
        let [_, subscription, first] = add_subscriber(&mut s);
        s.pay_invoice(&first);
        if shape == Shape::Current {
            let second = s.add_invoice(&subscription, json!({}));
            s.pay_invoice(&second);
        }
        env.deliver_all(&mut s).await;
    }
    env.run_until(600).await;
    assert_eq!(env.list_messages().await, ["receipt sent"; 2]);
    // The stories use the API version that `init` pins. This assertion fails when an async-stripe upgrade changes that
    // version, so that the stories are checked against the new one.
    assert_eq!(
        env.query_column("SELECT api_version FROM events WHERE type = 'invoice.paid' ORDER BY id").await,
        ["2024-06-20", billhook_stripe::api::API_VERSION.as_str()]
    );
}

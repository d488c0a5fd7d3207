//! What the separate processes export: spans, logs and metrics.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use actix_web::web;
use billhook_testkit::TestServer;
use billhook_testkit::providers::{API_KEY, Fault, Report};
use billhook_testkit::story::{DAY, HOUR, MINUTE};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value};
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use serde_json::{Value, json};

use crate::deliveries::build_report;
use crate::harness::*;

/// Keeps the OTLP requests that it receives.
struct Collector {
    site: TestServer,
    bodies: Arc<Mutex<Vec<web::Bytes>>>,
}

impl Collector {
    fn start() -> Self {
        let bodies = Arc::new(Mutex::new(Vec::new()));
        let shared = web::Data::from(bodies.clone());
        let keep = async |body: web::Bytes, bodies: web::Data<Mutex<Vec<web::Bytes>>>| {
            bodies.lock().unwrap().push(body);
            ""
        };
        let site = TestServer::serve(0, move |routes| {
            _ = routes.app_data(shared.clone()).route("/v1/traces", web::post().to(keep))
        });
        Self { site: site.unwrap(), bodies }
    }

    /// Returns each received span with the name of its service.
    fn list_spans(&self) -> Vec<(String, Span)> {
        let bodies = self.bodies.lock().unwrap().clone();
        let mut spans = Vec::new();
        for batch in bodies.into_iter().flat_map(|body| ExportTraceServiceRequest::decode(body).unwrap().resource_spans)
        {
            let service = get_attribute(&batch.resource.unwrap().attributes, "service.name");
            spans.extend(
                batch.scope_spans.into_iter().flat_map(|scope| scope.spans).map(|span| (service.clone(), span)),
            );
        }
        spans
    }
}

fn get_attribute(attributes: &[KeyValue], key: &str) -> String {
    match attributes.iter().find(|pair| pair.key == key).and_then(|pair| pair.value.clone()?.value) {
        Some(any_value::Value::StringValue(text)) => text,
        Some(any_value::Value::IntValue(number)) => number.to_string(),
        _ => String::new(),
    }
}

async fn start_all(env: &mut TestEnvironment) -> Vec<Pod> {
    let mut pods = Vec::new();
    for service in ["ingress", "interpreter", "mailer", "console"] {
        pods.push(env.start_pod(service).await);
    }
    pods
}

async fn stop_all(pods: Vec<Pod>) -> String {
    futures_util::future::join_all(pods.into_iter().map(Pod::stop)).await.concat()
}

#[tokio::test]
async fn one_trace_follows_each_email_through_batches_and_the_hold() {
    let (collector, mut s) = (Collector::start(), new_story());
    let mut env = TestEnvironment::new("resend", "").await.with("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.site.url());
    let pods = start_all(&mut env).await;
    let [_, subscription, failed] = add_subscriber(&mut s);
    s.fail_invoice(&failed, 1, None);
    for _ in 0..11 {
        let invoice = s.add_invoice(&subscription, json!({}));
        s.pay_invoice(&invoice);
    }
    env.provider.state().faults.push_back(Fault::AcceptThenFail);
    futures_util::future::join_all(s.deliveries.iter().map(|delivery| env.deliver(&delivery.event))).await;
    env.run_until(HOUR).await;
    build_report(&env, &env.list_emails()[0], Report::Delivered, HOUR).await;
    let (logs, spans) = (stop_all(pods).await, collector.list_spans());

    let named = |name: &'static str| spans.iter().map(|(_, span)| span).filter(move |span| span.name == name);
    let sends = |attempt: &'static str| {
        named("send").filter(move |span| get_attribute(&span.attributes, "billhook.attempt") == attempt)
    };
    let traces = BTreeSet::from_iter(sends("1").map(|span| &span.trace_id));
    assert_eq!((traces.len(), sends("1").count(), env.list_emails().len()), (12, 12, 12));
    for send in sends("1") {
        let find = |id: &[u8]| spans.iter().find(|(_, span)| span.span_id == id && span.trace_id == send.trace_id);
        let line = Vec::from_iter(std::iter::successors(find(&send.span_id), |(_, span)| find(&span.parent_span_id)));
        assert_eq!(
            Vec::from_iter(line.iter().rev().map(|(service, span)| format!("{service}: {}", span.name))),
            [
                "billhook-ingress: POST /webhooks/stripe",
                "billhook-ingress: publish events",
                "billhook-interpreter: process events",
                "billhook-interpreter: publish email.urgent",
                "billhook-mailer: process email.urgent",
                "billhook-mailer: send",
            ]
        );
        let (request, publish) = (&line[5].1, &line[4].1);
        assert_eq!(get_attribute(&request.attributes, "http.response.status_code"), "200");
        assert_eq!(get_attribute(&publish.attributes, "messaging.system"), "rabbitmq");
        for batch in ["INSERT events", "interpret events", "claim messages", "record attempts"] {
            let is_linked = |span: &Span| {
                span.trace_id == send.trace_id || span.links.iter().any(|link| link.trace_id == send.trace_id)
            };
            assert!(named(batch).any(is_linked), "{batch}");
        }
        let id = get_attribute(&send.attributes, "billhook.message.id");
        let lines = logs.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let lines = Vec::from_iter(lines.filter(|line| line["trace_id"] == hex::encode(&send.trace_id)));
        let has = |line: &Value, fields: &str| fields.split(' ').all(|field| line[field].is_string());
        assert!(lines.iter().any(|line| has(line, "event type object account outcome")), "{lines:#?}");
        let fields = "kind channel transition object account templates provider_id state";
        assert!(lines.iter().any(|line| line["message_id"] == id && has(line, fields)), "{lines:#?}");
    }
    assert!(named("INSERT events").any(|span| span.links.len() > 1), "nothing was batched");
    for later in [sends("2").next().unwrap(), named("POST /webhooks/{provider}").next().unwrap()] {
        assert!(!traces.contains(&later.trace_id) && traces.contains(&later.links[0].trace_id), "{later:#?}");
    }
    // Polls and health probes ran throughout the test, and must not have created spans.
    let names = BTreeSet::from_iter(spans.iter().map(|(_, span)| &*span.name));
    assert_eq!(names.len(), 11, "{names:?}");
}

#[tokio::test]
async fn no_secret_or_address_is_exported_and_every_metric_that_is_watched_exists() {
    const PUBLIC_URL: &str = "https://billing.acme.example";
    let (collector, mut s) = (Collector::start(), new_story());
    let mut env = TestEnvironment::new("resend", "").await.with("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.site.url());
    env.text = env.text.replace("brand.billing_url", "brand.support_url");
    let database = env.variables["DATABASE_URL"].clone();
    let mut env = env
        .with("STRIPE_API_KEY", "rk_live_planted")
        .with("BILLHOOK_INGRESS__PUBLIC_URL", PUBLIC_URL)
        .with("RUST_LOG", "info,billhook=trace");
    let mut pods = start_all(&mut env).await;
    let [customer, subscription, invoice] = add_subscriber(&mut s);
    s.emit("customer.updated", &customer, json!({"name": "Planted Name"}));
    s.fail_invoice(&invoice, 1, None);
    env.deliver_story(&mut s, HOUR).await;
    let email = &env.list_emails()[0];
    let link = email.text.lines().find_map(|line| line.strip_prefix(PUBLIC_URL)).unwrap();
    assert_eq!(get_http_client().post(env.url(link)).send().await.unwrap().status(), 303);
    env.provider.state().faults.extend([Fault::Busy, Fault::Rejected]);
    let other = s.at(HOUR).add_invoice(&subscription, json!({}));
    s.pay_invoice(&other);
    s.emit("invoice.updated", &other, json!({"total": "kim@example.com"}));
    env.deliver_story(&mut s, HOUR + 10 * MINUTE).await;
    for outcome in [Report::Delivered, Report::HardBounce] {
        build_report(&env, email, outcome, HOUR).await;
    }
    assert_eq!(env.endpoint().post(b"kim@example.com".into(), Some("t=1,v1=00")).await.unwrap().0, 400);
    assert_eq!(get_http_client().get(env.url("/kim@example.com")).send().await.unwrap().status(), 404);
    env.get_json("/search?q=kim@example.com").await;
    env.put_contacts(&customer, json!({"contacts": [{"id": "1", "email": "kim@example.com"}]})).await;

    // A new interpreter updates its gauges immediately at start-up.
    pods.push(env.start_pod("interpreter").await);
    let files = [
        include_str!("../../deploy/helm/billhook/files/alerts.yaml"),
        include_str!("../../deploy/helm/billhook/files/dashboard.json"),
    ];
    let words = files.iter().flat_map(|file| file.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let mut missing = BTreeSet::from_iter(words.filter(|word| word.starts_with("billhook_")));
    assert!(missing.len() > 10);
    let mut metrics = String::new();
    for _ in 0..100 {
        for pod in &pods {
            metrics += &get(pod.health, "/metrics").await.1;
        }
        missing.retain(|name| !metrics.lines().any(|line| line.split(['{', ' ']).next() == Some(name)));
        tokio::time::sleep(std::time::Duration::from_millis(if missing.is_empty() { break } else { 200 })).await;
    }
    assert_eq!(missing, [].into());

    let logs = stop_all(pods).await;
    let spans = String::from_utf8_lossy(&collector.bodies.lock().unwrap().concat()).into_owned();
    assert!(
        spans.contains("/billing/{purpose}/{token}")
            && spans.contains("/api/v1/search")
            && logs.contains("cannot interpret")
    );
    let (token, signing) = (link.rsplit('/').next().unwrap(), &env.variables["BILLHOOK_PROVIDER__WEBHOOK_SECRET"]);
    let secrets = [SECRET, SECRET_KEY, ADMIN_TOKEN, API_KEY, "rk_live_planted", signing, &database, token];
    for secret_value in secrets.into_iter().chain(["kim@", "kim%40", "Planted Name", &email.subject]) {
        for (destination, text) in [("logs", &logs), ("spans", &spans), ("metrics", &metrics)] {
            assert_eq!(
                text.lines().find(|line| line.contains(secret_value)),
                None,
                "{secret_value} is in the {destination}"
            );
        }
    }
}

#[tokio::test]
async fn unresponsive_collector_blocks_neither_sending_nor_shutdown() {
    let (unresponsive_listener, mut s) = (billhook_testkit::bind_listener(0).unwrap(), new_story());
    let mut env = TestEnvironment::new("resend", "")
        .await
        .with("OTEL_EXPORTER_OTLP_ENDPOINT", &format!("http://{}", unresponsive_listener.local_addr().unwrap()))
        .with("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000")
        .with("OTEL_BSP_SCHEDULE_DELAY", "1")
        .with("OTEL_BSP_MAX_QUEUE_SIZE", "2");
    let pods = start_all(&mut env).await;
    let [_, _, invoice] = add_subscriber(&mut s);
    s.pay_invoice(&invoice);
    env.deliver_story(&mut s, HOUR).await;
    assert_eq!(env.list_messages().await, ["receipt sent"]);
    tokio::time::timeout(std::time::Duration::from_secs(60), stop_all(pods)).await.unwrap();
}

#[tokio::test]
async fn spans_that_cannot_be_exported_are_reported() {
    let env = TestEnvironment::new("resend", "").await.with("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:1");
    let mut env = env.with("RUST_LOG", "").with("OTEL_BSP_SCHEDULE_DELAY", "10");
    let pod = env.start_pod("console").await;
    env.get_json("/search?q=x").await;
    let log = pod.stop().await;
    assert!(log.contains("serving the console") && log.contains("ExportError"), "{log}");
}

/// Returns the value of `series`, which is a metric name with its labels.
async fn get_metric(pod: &Pod, series: &str) -> Option<f64> {
    let (_, metrics) = get(pod.health, "/metrics").await;
    metrics.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
}

#[tokio::test]
async fn unconsumed_jobs_increase_the_queue_age_metric() {
    const OLDEST_EVENT_JOB_METRIC: &str = r#"billhook_oldest_due_job_seconds{queue="events"}"#;
    const OLDEST_EMAIL_JOB_METRIC: &str = r#"billhook_oldest_due_job_seconds{queue="email.urgent"}"#;
    let (mut env, mut s) = (TestEnvironment::new("resend", "").await, new_story());
    let ingress = env.start_pod("ingress").await;
    add_purchases(&mut s, 1);
    env.deliver_all(&mut s).await;
    env.set_clock(time(10 * MINUTE)).await;
    wait_until("the events queue's age metric is 600 seconds", async || {
        get_metric(&ingress, OLDEST_EVENT_JOB_METRIC).await == Some(600.0)
    })
    .await;

    let interpreter = env.start_pod("interpreter").await;
    wait_until("the event is interpreted", async || env.list_messages().await == ["receipt pending"]).await;
    wait_until("the events queue's age metric is 0", async || {
        get_metric(&ingress, OLDEST_EVENT_JOB_METRIC).await == Some(0.0)
    })
    .await;
    env.set_clock(time(30 * MINUTE)).await;
    wait_until("the email queue's age metric is at least 1200 seconds", async || {
        get_metric(&interpreter, OLDEST_EMAIL_JOB_METRIC).await >= Some(1200.0)
    })
    .await;

    env.start("mailer").await;
    wait_until("the email queue's age metric is 0", async || {
        get_metric(&interpreter, OLDEST_EMAIL_JOB_METRIC).await == Some(0.0)
    })
    .await;
    env.wait_until_idle().await;
    assert_eq!(env.list_recipients(), ["guest@example.org"]);
}

#[tokio::test]
async fn items_needing_operator_attention_are_counted_by_label() {
    let (mut env, mut s) = (TestEnvironment::new("smtp", "").await.with_pipeline_services().await, new_story());
    env.provider.state().faults.extend([Fault::DropReply, Fault::Rejected, Fault::Rejected]);
    let [_, subscription, _] = add_subscriber(&mut s);
    // Three receipts get the injected faults, and three are older than `max_age`.
    for (n, age) in (0..).zip([0, 0, 0, 8 * DAY, 8 * DAY, 8 * DAY]) {
        let session = s.at(n * MINUTE - age).add_checkout_session(&format!("guest{n}@example.org"), json!({}));
        s.emit("checkout.session.completed", &session, json!({})).delay_delivery(age);
    }
    for _ in 0..4 {
        let invoice = s.at(10 * MINUTE).add_invoice(&subscription, json!({}));
        s.pay_invoice(&invoice).event["data"]["object"]["total"] = "much".into();
    }
    env.deliver_story(&mut s, HOUR).await;
    // A new interpreter process updates its gauges at start-up, and has its own metrics registry.
    let pod = env.start_pod("interpreter").await;
    for (what, count) in [("ambiguous", 1.0), ("dead_messages", 2.0), ("held", 3.0), ("dead_events", 4.0)] {
        let series = format!(r#"billhook_needing_attention{{what="{what}"}}"#);
        wait_until(&series, async || get_metric(&pod, &series).await.is_some_and(|value| value > 0.0)).await;
        assert_eq!(get_metric(&pod, &series).await, Some(count), "{what}");
    }
}

/// These counters are initialized to 0, so their existence does not prove that they are incremented.
#[tokio::test]
async fn counters_used_by_alert_rules_are_incremented() {
    let (mut env, mut s) = (TestEnvironment::new("resend", "").await, new_story());
    env.start("interpreter").await;
    let (ingress, mailer) = (env.start_pod("ingress").await, env.start_pod("mailer").await);
    for to in ["a@example.org", "b@example.org"] {
        let session = s.add_checkout_session(to, json!({}));
        s.emit("checkout.session.completed", &session, json!({}));
    }
    env.deliver_story(&mut s, MINUTE).await;
    let emails = env.list_emails();
    build_report(&env, &emails[0], Report::HardBounce, MINUTE).await;
    build_report(&env, &emails[1], Report::Complained, MINUTE).await;
    let unauthenticated = billhook_testkit::stripe::Endpoint::new(env.url("/webhooks/stripe"), "whsec_other").unwrap();
    assert_eq!(unauthenticated.deliver("{}").await.unwrap().0, 400);
    env.execute("ALTER TABLE events ADD CHECK (stripe_id <> 'evt_refused')").await;
    let refused = json!({"id": "evt_refused", "type": "some.thing", "created": START});
    assert_eq!(env.endpoint().deliver(refused.to_string()).await.unwrap().0, 503);

    for (pod, series, count) in [
        (&ingress, r#"billhook_deliveries_total{status="bounced"}"#, 1.0),
        (&ingress, r#"billhook_deliveries_total{status="complained"}"#, 1.0),
        (&ingress, r#"billhook_signature_failures_total{cause="mismatch"}"#, 1.0),
        (&ingress, r#"billhook_webhooks_total{sender="stripe",status="503"}"#, 1.0),
        (&mailer, r#"billhook_attempts_total{outcome="accepted"}"#, 2.0),
    ] {
        wait_until(&format!("{series} is {count}"), async || get_metric(pod, series).await == Some(count)).await;
    }
}

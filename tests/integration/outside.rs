//! Checks against material that is not part of the project. OUTSIDE_MATERIAL names its directory.

use std::path::PathBuf;

use billhook_testkit::providers::{FakeProvider, Report};
use serde_json::{Value, json};

use crate::harness::*;
use crate::providers::{build_adapter, build_email};

fn read_outside_file(path: &str) -> String {
    std::fs::read_to_string(PathBuf::from(std::env::var_os("OUTSIDE_MATERIAL").unwrap()).join(path)).unwrap()
}

#[tokio::test]
#[ignore = "needs OUTSIDE_MATERIAL"]
async fn public_stripe_events_all_reach_an_outcome() {
    let env = TestEnvironment::started("messages.max_age = '9000d'").await;
    let manifest = read_outside_file("stripe-events/MANIFEST.tsv");
    let files: Vec<Vec<&str>> = manifest.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    for row in &files {
        let body = read_outside_file(&format!("stripe-events/{}", row[0]));
        let mut event: Value = serde_json::from_str(&body).unwrap();
        if row[1] == "data-only" {
            event = json!({"object": "event", "type": row[2], "created": START, "livemode": false, "data": event});
        } else {
            assert_eq!(env.get_endpoint_for(&event).deliver(body).await.unwrap().0, 200, "{}", row[0]);
        }
        // Many sample events share an id, so deliver each again with a unique id.
        event["id"] = row[0].into();
        env.deliver(&event).await;
    }
    env.run_until(7200).await;
    // This body is labelled as an invoice, and is an invoice payment.
    let mislabelled =
        "bodies/pay-rails/invoice.updated__unknown__1.json: cannot read `data.object.total`: it is missing";
    assert_eq!(
        env.query_column("SELECT stripe_id || ': ' || outcome FROM events WHERE state <> 'processed'").await,
        [mislabelled]
    );
    assert_eq!(env.query_column("SELECT stripe_id FROM events WHERE stripe_id LIKE '%.json'").await.len(), files.len());
    let messages = env.list_messages().await;
    assert!(
        messages.contains(&"refund_issued captured".into())
            && !messages.iter().any(|message| message.ends_with("dead_letter")),
        "{messages:?}"
    );
}

/// Sends an email with every optional field to a new fake of `kind`, and returns the fake.
async fn send_sample(kind: &'static str) -> FakeProvider {
    let (fake, (id, email)) = (FakeProvider::start(kind).unwrap(), build_email("kim@example.com"));
    assert_eq!(
        build_adapter(&fake, &[("STREAM", "billing")]).send(id, &to_payload(&email)).await.get_error_class(),
        "accepted"
    );
    fake
}

fn read_spec(name: &str) -> Value {
    serde_json::from_str(&read_outside_file(&format!("reference/provider-specs/{name}.json"))).unwrap()
}

/// Sets `additionalProperties` to false throughout `schema`, so that a misspelt field fails validation.
fn deny_unknown_fields(schema: &mut Value) {
    if schema["type"] == "object" && schema.get("properties").is_some() && !schema["additionalProperties"].is_object() {
        schema["additionalProperties"] = false.into();
    }
    schema
        .as_object_mut()
        .into_iter()
        .flat_map(|fields| fields.values_mut())
        .filter(|inner| inner.is_object())
        .for_each(deny_unknown_fields);
}

/// Validates `request` against the request body schema at the JSON pointer `operation`, and returns the errors.
fn list_schema_errors(mut spec: Value, operation: &str, request: &Value) -> Vec<String> {
    let body = &spec.pointer(operation).unwrap()["requestBody"];
    let body = body["$ref"].as_str().map_or(body, |reference| spec.pointer(&reference[1..]).unwrap());
    let mut schema = body["content"].as_object().unwrap().values().next().unwrap()["schema"].clone();
    schema["components"] = spec["components"].take();
    jsonschema::draft7::new(&schema)
        .unwrap()
        .iter_errors(request)
        .map(|error| format!("{}: {error}", error.instance_path()))
        .collect()
}

#[tokio::test]
#[ignore = "needs OUTSIDE_MATERIAL"]
async fn requests_match_the_vendor_schemas() {
    for (kind, operation) in [
        ("resend", "/paths/~1emails/post"),
        ("sendgrid", "/paths/~1v3~1mail~1send/post"),
        ("mailgun", "/paths/~1v3~1{domain_name}~1messages/post"),
    ] {
        let mut request = send_sample(kind).await.state().last_request.take();
        if kind == "mailgun" {
            // Its schema has one placeholder for each prefix, and lists for the fields that may repeat.
            let field = |(name, value): (&String, &Value)| match &name[..2] {
                "h:" => ("h:X-My-Header".to_owned(), value.clone()),
                "v:" => ("v:my-var".to_owned(), value.clone()),
                "to" | "bc" | "at" => (name.clone(), json!([value])),
                _ => (name.clone(), value.clone()),
            };
            request = request.as_object().unwrap().iter().map(field).collect();
        }
        let mut spec = read_spec(kind);
        deny_unknown_fields(&mut spec);
        assert_eq!(list_schema_errors(spec.clone(), operation, &request), [""; 0], "{kind}");
        request["subjetc"] = "A misspelt field".into();
        assert_eq!(list_schema_errors(spec, operation, &request).len(), 1, "{kind}");
    }
}

#[tokio::test]
#[ignore = "needs OUTSIDE_MATERIAL"]
async fn ses_request_matches_the_aws_model() {
    fn check(shapes: &Value, name: &Value, value: &Value) {
        let shape = &shapes[name.as_str().unwrap_or_else(|| panic!("the SES model has no member for {value}"))];
        match (shape["type"].as_str().unwrap(), value) {
            ("structure", Value::Object(fields)) => {
                assert!(
                    shape["required"]
                        .as_array()
                        .into_iter()
                        .flatten()
                        .all(|name| fields.contains_key(name.as_str().unwrap())),
                    "{name}"
                );
                fields.iter().for_each(|(field, value)| check(shapes, &shape["members"][field]["shape"], value));
            }
            ("list", Value::Array(items)) => {
                items.iter().for_each(|item| check(shapes, &shape["member"]["shape"], item))
            }
            ("string" | "blob", Value::String(_)) => {
                assert!(shape["enum"].as_array().is_none_or(|choices| choices.contains(value)), "{name}")
            }
            _ => panic!("{value} does not match the shape {name}"),
        }
    }
    let request = send_sample("ses").await.state().last_request.take();
    check(&read_spec("ses")["shapes"], &"SendEmailRequest".into(), &request);
}

#[tokio::test]
#[ignore = "needs OUTSIDE_MATERIAL"]
async fn fake_resend_webhooks_match_the_resend_schema() {
    let fake = send_sample("resend").await;
    for report in [Report::Deferred, Report::Delivered, Report::HardBounce, Report::Complained] {
        let event: Value =
            serde_json::from_str(&fake.build_webhook(&fake.inbox().emails()[0], report, START).unwrap().body).unwrap();
        assert_eq!(
            list_schema_errors(
                read_spec("resend"),
                &format!("/webhooks/{}/post", event["type"].as_str().unwrap()),
                &event
            ),
            [""; 0]
        );
    }
}

#[tokio::test]
#[ignore = "needs OUTSIDE_MATERIAL"]
async fn external_released_databases_are_fully_readable() {
    let directory = PathBuf::from(std::env::var_os("OUTSIDE_MATERIAL").unwrap()).join("released");
    crate::released::check_released_databases(&directory).await;
}

//! Databases that released versions wrote. Each directory holds a dump, the events that were posted, the API's replies
//! about them, and the API's description.

use std::path::Path;

use serde_json::{Value, json};

use crate::harness::*;

fn read_gzip(path: &Path) -> Vec<u8> {
    let output = std::process::Command::new("gzip").arg("-dc").arg(path).output().unwrap();
    assert!(output.status.success(), "cannot read {}", path.display());
    output.stdout
}

/// Fails unless `actual` has every field and item of `expected`. `path` locates them in the message.
fn assert_contains(actual: &Value, expected: &Value, path: &str) {
    match expected {
        Value::Object(fields) => {
            for (name, value) in fields {
                let field = actual.get(name).unwrap_or_else(|| panic!("{path}/{name} is missing"));
                assert_contains(field, value, &format!("{path}/{name}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(actual.as_array().map(Vec::len), Some(items.len()), "{path}");
            items
                .iter()
                .enumerate()
                .for_each(|(index, item)| assert_contains(&actual[index], item, &format!("{path}/{index}")));
        }
        _ => assert_eq!(actual, expected, "{path}"),
    }
}

/// Lists each operation in the OpenAPI `description` with its parameters and its request and response fields, ignoring
/// schema names.
fn list_api_members(description: &Value) -> Vec<String> {
    fn visit(description: &Value, node: &Value, path: &str, members: &mut Vec<String>) {
        if let Some(reference) = node["$ref"].as_str() {
            return visit(description, description.pointer(&reference[1..]).unwrap(), path, members);
        }
        members.extend(node["name"].as_str().map(|parameter| format!("{path}?{parameter}")));
        members.extend(node["enum"].as_array().into_iter().flatten().map(|value| format!("{path}={value}")));
        node.as_array().into_iter().flatten().for_each(|item| visit(description, item, path, members));
        for (key, child) in node.as_object().into_iter().flatten() {
            if key != "properties" {
                visit(description, child, path, members);
            }
        }
        for (name, schema) in node["properties"].as_object().into_iter().flatten() {
            members.push(format!("{path}.{name}"));
            visit(description, schema, &format!("{path}.{name}"), members);
        }
    }
    let mut members = Vec::new();
    for (route, operations) in description["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            members.push(format!("{method} {route}"));
            visit(description, operation, &format!("{method} {route}"), &mut members);
        }
    }
    members
}

/// Checks every released database in the subdirectories of `parent`.
pub(crate) async fn check_released_databases(parent: &Path) {
    let directories = Vec::from_iter(
        std::fs::read_dir(parent).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()),
    );
    assert!(!directories.is_empty());
    for directory in directories {
        check_released_database(&directory).await;
    }
}

async fn check_released_database(directory: &Path) {
    let expected: Value = serde_json::from_slice(&read_gzip(&directory.join("expected.json.gz"))).unwrap();
    let url = create_database(&get_shared_server_url()).await;
    load_dump(&url, &read_gzip(&directory.join("database.sql.gz"))).await;
    let env = TestEnvironment::in_database(&url, "smtp", "")
        .await
        .with("BILLHOOK_SECRET_KEY", expected["secret_key"].as_str().unwrap());
    let last_event =
        env.query_column("SELECT (extract(epoch FROM max(received_at))::bigint + 60)::text FROM events").await;
    env.set_clock(jiff::Timestamp::from_second(last_event[0].parse().unwrap()).unwrap()).await;
    let env = env.with_console().await;

    for message in expected["messages"].as_array().unwrap() {
        let path = format!("/messages/{}", message["message"]["id"].as_str().unwrap());
        assert_contains(&env.get_json(&path).await, message, &path);
    }
    assert_contains(&env.get_json("/events?limit=100").await["items"], &expected["events"], "/events");
    for (customer, contacts) in expected["contacts"].as_object().unwrap() {
        let request =
            env.build_console_request(reqwest::Method::GET, &format!("/api/v1/customers/{customer}/contacts"));
        let reply = request.bearer_auth(expected["app_token"].as_str().unwrap()).send().await.unwrap();
        assert_contains(&reply.json().await.unwrap(), contacts, customer);
    }
    let released_api = serde_json::from_slice(&std::fs::read(directory.join("openapi.json")).unwrap()).unwrap();
    let (mut removed_members, members) =
        (list_api_members(&released_api), list_api_members(&env.get_json("/openapi.json").await));
    removed_members.retain(|member| !members.contains(member));
    assert_eq!(removed_members, [""; 0]);

    let (states, env) = (env.count_states().await, env.with_pipeline_services().await);
    env.run_command("replay --all --yes -m upgrade").await;
    for line in String::from_utf8(read_gzip(&directory.join("events.jsonl.gz"))).unwrap().lines() {
        let mut event: Value = serde_json::from_str(line).unwrap();
        event["id"] = json!(format!("{}_again", event["id"].as_str().unwrap()));
        env.deliver(&event).await;
    }
    env.wait_until_idle().await;
    assert_eq!((env.list_recipients(), env.count_states().await), (vec![], states));
    assert!(!env.list_alert_topics().await.iter().any(|topic| topic.contains("lost commits")));
}

#[tokio::test]
async fn released_database_is_fully_readable_and_no_message_is_resent() {
    check_released_databases(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/released"))).await;
}

//! Runs the binaries as Kubernetes does: with the rendered Helm chart, and through a rolling update.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use billhook_testkit::providers::{API_KEY, Fault};
use billhook_testkit::story::{HOUR, Shape, Story};
use billhook_testkit::stripe::Endpoint;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::commands::run;
use crate::harness::*;

fn run_with_input(program: &str, arguments: &str, input: &[u8]) -> Vec<u8> {
    let mut command = Command::new(program);
    command
        .args(arguments.split(' '))
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
        .env("KUBECONFIG", "/dev/null");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{program} {arguments}");
    output.stdout
}

/// Renders the chart with `values`, and returns its objects keyed by `kind/name`.
fn render_chart(values: &Value) -> BTreeMap<String, Value> {
    let yaml = run_with_input("helm", "template billhook deploy/helm/billhook -f -", values.to_string().as_bytes());
    let json = run_with_input("kubectl", "label --local -f - -o json read=true", &yaml);
    let objects = serde_json::Deserializer::from_slice(&json).into_iter::<Value>().map(Result::unwrap);
    objects
        .map(|object| (format!("{}/{}", get_text(&object["kind"]), get_text(&object["metadata"]["name"])), object))
        .collect()
}

fn get_text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn get_items(value: &Value) -> &[Value] {
    value.as_array().map_or_default(Vec::as_slice)
}

/// Resolves the environment variables of `container` as the kubelet does.
fn resolve_environment(container: &Value, secret: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let variables = get_items(&container["env"]).iter().filter_map(|variable| {
        let from = &variable["valueFrom"]["secretKeyRef"];
        let value = variable["value"].as_str().or_else(|| secret.get(get_text(&from["key"])).map(String::as_str));
        assert!(value.is_some() || from["optional"] == true, "{variable}");
        Some((get_text(&variable["name"]).to_owned(), value?.to_owned()))
    });
    variables.collect()
}

#[tokio::test]
#[ignore = "needs Helm and kubectl; `make test-deploy` runs it"]
async fn services_configured_by_the_rendered_chart_send_an_email() {
    let (mut env, mut s) = (TestEnvironment::new("resend", "").await, new_story());
    let (app, port) = (env.attach_fake("webhook", "webhooks.app"), billhook_testkit::allocate_port);
    let secret = env.variables.clone();
    let chart = render_chart(&json!({
        "existingSecret": "billhook", "bindAddress": "127.0.0.1", "drain": "1s", "templatesConfigMap": "own",
        "settings": {
            "delivery": "live",
            "brand": {"name": "Acme \"Ü\" & Co", "from": "Acme <billing@acme.example>", "billing_url": "https://acme.example/billing"},
            "provider": {"kind": "resend", "base_url": env.provider.url(), "concurrency": 32},
            "stripe": {"api_base": env.stripe.site.url()},
            "broker": {"prefix": secret["BILLHOOK_BROKER__PREFIX"]},
            "webhooks": {"app": {"url": app.url() + "/hook", "events": ["invoice_paid"]}},
        },
        "ingress": {"port": port(), "healthPort": port()}, "interpreter": {"healthPort": port()},
        "mailer": {"healthPort": port()}, "console": {"port": port(), "healthPort": port()},
    }));
    let custom_config_map = json!({"data": {"en.ftl": "receipt =\n    .subject = Thanks from the ConfigMap\n"}});

    let migration = &chart["Job/billhook-migrate"]["spec"]["template"]["spec"]["containers"][0];
    let mut migrate = build_command(get_text(&migration["command"][0]));
    migrate
        .args(get_items(&migration["command"])[1..].iter().map(get_text))
        .envs(resolve_environment(migration, &secret));
    assert_eq!(run(migrate).await, (0, "The database is ready.\n".into(), String::new()));

    let mut pods = Vec::new();
    for service in ["ingress", "interpreter", "mailer", "console"] {
        let spec = &chart[&format!("Deployment/billhook-{service}")]["spec"]["template"]["spec"];
        let (container, directory) = (&spec["containers"][0], tempfile::tempdir().unwrap());
        for mount in get_items(&container["volumeMounts"]) {
            let volume = get_items(&spec["volumes"]).iter().find(|volume| volume["name"] == mount["name"]).unwrap();
            let map = chart
                .get(&format!("ConfigMap/{}", get_text(&volume["configMap"]["name"])))
                .unwrap_or(&custom_config_map);
            let path =
                std::path::Path::new(get_text(&mount["mountPath"])).strip_prefix(get_text(&container["workingDir"]));
            // The kubelet's own layout: each file is a link into a hidden directory.
            let path = directory.path().join(path.unwrap());
            std::fs::create_dir_all(path.join("..data")).unwrap();
            for (name, content) in map["data"].as_object().unwrap() {
                std::fs::write(path.join("..data").join(name), get_text(content)).unwrap();
                std::os::unix::fs::symlink(format!("..data/{name}"), path.join(name)).unwrap();
            }
        }
        let variables = resolve_environment(container, &secret);
        for (value, owner) in [(API_KEY, "mailer"), (SECRET, "ingress"), (ADMIN_TOKEN, "console")] {
            assert_eq!(variables.values().any(|given| given.contains(value)), service == owner, "{service}: {value}");
        }
        let [command] = get_items(&container["command"]) else { panic!("{container}") };
        pods.push(Pod::start(get_text(command), directory, &variables).await);
        env.route_requests_to(service, pods.last().unwrap());
    }

    // `helm test`, with each Service's name resolved.
    let test = get_items(&chart["Pod/billhook-test"]["spec"]["containers"][0]["command"]);
    let ready = || {
        let resolve =
            |word: &str| word.split_once(':').map_or(word.to_owned(), |(_, port)| format!("127.0.0.1:{port}"));
        let mut command = build_command(get_text(&test[0]));
        command.args(test[1..].iter().map(get_text).map(resolve));
        run(command)
    };
    assert_eq!(ready().await.0, 0);
    let [_, _, invoice] = add_subscriber(&mut s);
    s.pay_invoice(&invoice);
    env.deliver_story(&mut s, HOUR).await;
    let [email] = &env.list_emails()[..] else { panic!("{:?}", env.list_reasons().await) };
    assert!(email.subject == "Thanks from the ConfigMap" && email.text.contains("Acme \"Ü\" & Co"), "{email:?}");
    assert_eq!(app.inbox().emails().len(), 1);

    crate::deliveries::build_report(&env, email, billhook_testkit::providers::Report::HardBounce, HOUR).await;
    let lifted = env.post("/suppressions/lift", json!({"address": email.to})).await;
    assert!(get_text(&lifted["notes"][0]).contains("lift it there too"), "{lifted}");
    pods.pop().unwrap().stop().await;
    assert!(ready().await.2.contains("does not answer"));
}

/// Uses SMTP, where an interrupted send stays ambiguous.
#[tokio::test]
async fn rolling_update_across_a_migration_drops_no_request_and_leaves_no_ambiguous_message() {
    const SERVICES: [&str; 3] = ["ingress", "interpreter", "mailer"];
    let mut env = TestEnvironment::new("smtp", "health.drain = '3s'").await;
    env.use_real_clock().await;
    env.provider.state().faults.extend([Fault::Slow(Duration::from_millis(300)); 5000]);
    let mut old = Vec::new();
    for service in SERVICES {
        old.push(env.start_pod(service).await);
    }
    let (balancer, is_done) = (RefCell::new(env.url("/webhooks/stripe")), Cell::new(false));
    let load = async |client: usize| {
        let mut s = Story::new(Shape::Current, jiff::Timestamp::now().as_second(), &format!("c{client}"));
        let (mut endpoint, mut sent) = (Endpoint::new(String::new(), SECRET).unwrap(), 0);
        while !is_done.get() {
            let session = s.add_checkout_session(&format!("{client}.{sent}@example.org"), json!({}));
            s.emit("checkout.session.completed", &session, json!({}));
            endpoint.url.clone_from(&balancer.borrow());
            assert_eq!(endpoint.deliver(s.deliveries.pop().unwrap().event.to_string()).await.unwrap().0, 200);
            sent += 1;
            sleep(Duration::from_millis(100)).await;
        }
        sent
    };
    let update = async {
        wait_until("the first email is sent", async || !env.list_emails().is_empty()).await;
        // Simulate a later release's migration. Every process, running or restarted, is then older than the schema.
        for table in ["events", "messages", "outbox", "transitions", "objects", "attempts"] {
            env.execute(&format!("ALTER TABLE {table} ADD later text NOT NULL DEFAULT ''")).await;
        }
        env.execute("INSERT INTO _sqlx_migrations VALUES (9999, 'later', now(), true, '', 0)").await;
        env.run_command("migrate").await;
        let mut new = Vec::new();
        for (service, old) in SERVICES.into_iter().zip(old) {
            new.push(env.start_pod(service).await);
            if service == "ingress" {
                old.terminate();
                wait_until("the old ingress reports unready", async || get(old.health, "/readyz").await.0 == 503).await;
                sleep(Duration::from_millis(500)).await;
                balancer.replace(env.url("/webhooks/stripe"));
            }
            old.stop().await;
        }
        is_done.set(true);
        new
    };
    let (sent, _pods) = tokio::join!(futures_util::future::join_all((0..4).map(load)), update);
    env.wait_until_idle().await;
    let (sent, recipients) = (sent.iter().sum::<usize>(), env.list_recipients());
    assert_eq!(env.list_messages().await, vec!["receipt sent"; sent]);
    assert_eq!((recipients.len(), BTreeSet::from_iter(&recipients).len()), (sent, sent));
}

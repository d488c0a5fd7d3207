//! The `billhook` command, run as a user would.

use std::path::Path;
use std::process::Stdio;

use billhook_testkit::story::{DAY, Shape, Story};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::harness::*;

/// Builds a `billhook` command that runs in `directory` with the settings of `env`.
pub(crate) fn build_cli_command(env: &TestEnvironment, directory: &Path, arguments: &str) -> Command {
    std::fs::write(directory.join("billhook.toml"), &env.text).unwrap();
    let mut command = build_command("billhook");
    command.args(arguments.split(' ')).current_dir(directory).envs(&env.variables);
    command
}

/// Runs `command`, and returns its exit status, stdout and stderr.
pub(crate) async fn run(mut command: Command) -> (i32, String, String) {
    let output = command.output().await.unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

async fn interrupt(mut child: Child, signal: Signal) {
    kill(Pid::from_raw(child.id().unwrap().cast_signed()), signal).unwrap();
    assert!(child.wait().await.unwrap().success());
}

#[tokio::test]
async fn simulate_reports_unreadable_events_and_processes_the_rest() {
    let (env, directory, mut s) = (TestEnvironment::new("resend", "").await, tempfile::tempdir().unwrap(), new_story());
    let [_, subscription, invoice] = add_subscriber(&mut s);
    let broken = s.add_invoice(&subscription, json!({"total": "much"}));
    s.pay_invoice(&broken);
    s.pay_invoice(&invoice);
    let lines: Vec<String> = s.deliveries.iter().map(|delivery| delivery.event.to_string()).collect();
    std::fs::write(directory.path().join("events.jsonl"), format!("\u{feff}{}\r\n", lines.join("\r\n"))).unwrap();

    let (status, out, errors) = run(build_cli_command(&env, directory.path(), "simulate events.jsonl --json")).await;
    assert_eq!(
        (status, &*errors),
        (1, "events.jsonl, line 4: evt_t0012: cannot read `data.object.total`: expected i64\n")
    );
    let line: Value = serde_json::from_str(&out).unwrap();
    let shown = json!([line["kind"], line["state"], line["object"], line["to"], line["at"]]);
    assert_eq!(shown, json!(["receipt", "sent", invoice, "kim@example.com", "2026-03-02T10:00:00Z"]));

    let (_, timeline, _) = run(build_cli_command(&env, directory.path(), "simulate events.jsonl --out emails")).await;
    assert!(
        timeline.contains(&format!("2026-03-02T10:00:00Z  EMAIL  receipt for {invoice}: sent to kim@example.com")),
        "{timeline}"
    );
    assert_eq!(std::fs::read_to_string(directory.path().join("emails/0001-receipt.html")).unwrap(), line["html"]);
}

#[tokio::test]
async fn simulate_pages_through_stripes_events() {
    let (env, directory) =
        (TestEnvironment::new("resend", "").await.with("STRIPE_API_KEY", "rk_live_1"), tempfile::tempdir().unwrap());
    let mut s = Story::new(Shape::Classic, jiff::Timestamp::now().as_second(), "t");
    for at in [-40 * DAY].into_iter().chain(-DAY..-DAY + 150) {
        let session = s.at(at).add_checkout_session("guest@example.org", json!({}));
        env.stripe.put(&s.emit("checkout.session.completed", &session, json!({})).event);
    }
    let (status, out, errors) = run(build_cli_command(&env, directory.path(), "simulate --since 30d")).await;
    assert_eq!(
        (status, out.lines().last()),
        (0, Some("Events: 150. Messages: 150, sent: 150. Nothing was really sent.")),
        "{errors}"
    );
    assert_eq!(env.list_emails(), []);
}

#[tokio::test]
async fn serve_needs_only_postgres_and_audit_detects_an_event_without_a_job() {
    let (mut env, directory, mut s) =
        (TestEnvironment::new("resend", "").await, tempfile::tempdir().unwrap(), new_story());
    env.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public").await;
    env.variables.remove("AMQP_URL");
    let (status, _, errors) = run(build_cli_command(&env, directory.path(), "audit")).await;
    assert!(status == 1 && errors.contains("run `billhook migrate`"), "{errors}");

    let [ingress, health] = [(); 2].map(|()| billhook_testkit::bind_listener(0).unwrap().local_addr().unwrap());
    let env =
        env.with("BILLHOOK_INGRESS__LISTEN", &ingress.to_string()).with("BILLHOOK_HEALTH__LISTEN", &health.to_string());
    let server = build_cli_command(&env, directory.path(), "serve").stderr(Stdio::null()).spawn().unwrap();
    wait_until("`billhook serve` is ready", async || get(health, "/readyz").await.0 == 200).await;
    let session = s.at(jiff::Timestamp::now().as_second() - START).add_checkout_session("guest@example.org", json!({}));
    let endpoint =
        billhook_testkit::stripe::Endpoint::new(format!("http://{ingress}/webhooks/stripe"), SECRET).unwrap();
    endpoint.deliver(s.emit("checkout.session.completed", &session, json!({})).event.to_string()).await.unwrap();
    let counted = r#"billhook_messages_total{kind="receipt",state="sent"} 1"#;
    wait_until("the receipt is counted", async || get(health, "/metrics").await.1.contains(counted)).await;
    interrupt(server, Signal::SIGTERM).await;

    assert_eq!(run(build_cli_command(&env, directory.path(), "migrate")).await.0, 0);
    let (status, out, _) = run(build_cli_command(&env, directory.path(), "audit --json")).await;
    assert_eq!((status, out.trim()), (0, r#"{"ok":true,"events":{"processed":1},"messages":{"sent":1}}"#));
    env.execute("UPDATE events SET state = 'pending'").await;
    let (status, out, _) = run(build_cli_command(&env, directory.path(), "audit")).await;
    assert!(status == 1 && out.contains("1  unfinished events that have no job"), "{out}");
}

#[tokio::test]
async fn preview_shows_an_email_and_mails_it_with_credentials_from_awss_chain() {
    let (mut env, directory) = (TestEnvironment::new("ses", "").await, tempfile::tempdir().unwrap());
    let (status, out, _) =
        run(build_cli_command(&env, directory.path(), "preview payment_failed --locale de --variant later")).await;
    assert!(status == 0 && out.contains("73,19") && out.contains("5. März 2026"), "{out}");
    let (status, _, errors) = run(build_cli_command(&env, directory.path(), "preview receipt --locale tlh")).await;
    assert!(status == 1 && errors.contains("pt-BR"), "{errors}");

    env.variables.remove("BILLHOOK_PROVIDER__USERNAME");
    std::fs::write(
        directory.path().join("aws"),
        "[billing]\naws_access_key_id = sandbox\naws_secret_access_key = sandbox-key\n",
    )
    .unwrap();
    let mut command = build_cli_command(&env, directory.path(), "preview receipt --send me@acme.example");
    command.envs([
        ("AWS_SHARED_CREDENTIALS_FILE", "aws"),
        ("AWS_CONFIG_FILE", "/dev/null"),
        ("AWS_PROFILE", "billing"),
    ]);
    command.envs([("AWS_EC2_METADATA_DISABLED", "true"), ("AWS_ENDPOINT_URL", &env.stripe.site.url())]);
    let (status, _, errors) = run(command).await;
    assert_eq!((status, env.list_recipients()), (0, vec!["me@acme.example".into()]), "{errors}");
    assert!(env.list_emails()[0].subject.starts_with("[Test] Your receipt"));
}

async fn assert_dev_completes_story(arguments: &[&str]) {
    let directory =
        tempfile::Builder::new().permissions(std::os::unix::fs::PermissionsExt::from_mode(0o711)).tempdir().unwrap();
    let mut command = build_command("billhook");
    command.env("PATH", std::env::var_os("PATH").unwrap());
    command
        .args(["dev", "--port", "0", "--inbox-port", "0", "--console-port", "0"])
        .args(arguments)
        .current_dir(&directory);
    let mut dev = command.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let (mut lines, mut output_text) = (BufReader::new(dev.stdout.take().unwrap()).lines(), String::new());
    while !output_text.contains("Waiting for events") {
        output_text += &(lines
            .next_line()
            .await
            .unwrap()
            .unwrap_or_else(|| panic!("`billhook dev` exited early with this output:\n{output_text}"))
            + "\n");
    }
    for line in ["a duplicate", "payment_recovered sent", "payment_failed suppressed_stale: the invoice is paid"] {
        assert!(output_text.contains(line), "{output_text}");
    }
    let inbox = output_text
        .split("Inbox")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next()
        .unwrap()
        .trim_start_matches("http://")
        .parse()
        .unwrap();
    assert_eq!(get(inbox, "/").await.1.matches("href=\"/emails/").count(), 5);
    let auto_login = get_http_client()
        .get(output_text.split("Signed in").nth(1).unwrap().split_whitespace().next().unwrap())
        .send()
        .await
        .unwrap();
    let [cookie, console] = ["set-cookie", "location"].map(|name| auto_login.headers()[name].to_str().unwrap());
    let queue = get_http_client()
        .get(format!("{console}queue"))
        .header("Cookie", cookie)
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    assert!(queue.contains("guest@exmaple.org"), "{queue}");
    interrupt(dev, Signal::SIGINT).await;
    assert!(!directory.path().join(".billhook/postgres/data/postmaster.pid").exists());
}

#[tokio::test]
async fn dev_runs_its_demo_scenario_and_shuts_down() {
    assert_dev_completes_story(&[]).await;
}

#[tokio::test]
async fn dev_runs_its_demo_scenario_in_cluster_mode() {
    assert_dev_completes_story(&["--cluster"]).await;
}

#[tokio::test]
async fn database_url_or_invalid_variable_cannot_disable_certificate_verification() {
    for (variable, value, cause) in [
        ("PGSSLMODE", "verify-full", "TLS"),
        ("PGSSLROOTCERT", "billhook.toml", "TLS"),
        ("PGSSLMODE", "verify_full", "PGSSLMODE"),
        ("PGSSLROOTCERT", "missing.crt", "PGSSLROOTCERT"),
    ] {
        // The test's DATABASE_URL contains `sslmode=disable`.
        let (status, _, errors) =
            TestEnvironment::new("resend", "").await.with(variable, value).try_run_command("migrate").await;
        assert!(status == 1 && errors.contains(cause), "{variable}={value}: {errors}");
    }
}

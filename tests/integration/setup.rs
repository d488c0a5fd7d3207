//! `billhook init` and `billhook doctor`.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use billhook_config::Settings;
use billhook_domain::list_required_events;
use billhook_testkit::dns::Dns;
use serde_json::{Value, json};

use crate::commands::{build_cli_command, run};
use crate::harness::*;

const VALID_DNS_RECORDS: [(&str, &str); 3] = [
    ("acme.example", "v=spf1 include:mail.example ~all"),
    ("own._domainkey.acme.example", "v=DKIM1; p=MIGf"),
    ("_dmarc.acme.example", "v=DMARC1; p=none"),
];

/// Creates a test environment that uses the real clock, and whose billing URL points to its own ingress.
async fn create_doctor_env(provider: &'static str) -> TestEnvironment {
    let mut env = TestEnvironment::new(provider, "").await.with("STRIPE_API_KEY", "rk_live_1");
    env.use_real_clock().await;
    env.stripe.state().now = None;
    env.start("ingress").await;
    let health = format!("http://{}/healthz", env.running[0].1.health);
    env.with("BILLHOOK_BRAND__BILLING_URL", &health)
}

/// Runs `billhook doctor`, and returns its exit status and each check whose status is not `ok`, with its fix.
async fn run_doctor(env: &TestEnvironment, dns: &Dns) -> (i32, Vec<String>) {
    let (status, out, errors) =
        env.try_run_command(&format!("doctor --json --dns {} --dkim-selector own", dns.address)).await;
    let checks: Vec<Value> = serde_json::from_str(&out).unwrap_or_else(|_| panic!("{errors}"));
    let line =
        |check: &Value| ["status", "check", "finding", "fix"].map(|field| check[field].as_str().unwrap()).join(" | ");
    (status, checks.iter().filter(|check| check["status"] != "ok").map(line).collect())
}

#[tokio::test]
async fn init_writes_a_safe_setup_that_doctor_passes() {
    let (env, directory, dns) = (
        create_doctor_env("resend").await,
        tempfile::tempdir().unwrap(),
        Dns::start(&VALID_DNS_RECORDS).await.unwrap(),
    );
    let init = || {
        build_cli_command(
            &env,
            directory.path(),
            r#"--config new.toml init --name A"c\me --endpoint https://billing.acme.example/"#,
        )
    };
    let (status, out, errors) = run(init()).await;
    assert_eq!(status, 0, "{out}{errors}");
    let [text, secrets] =
        ["new.toml", "new.env"].map(|name| std::fs::read_to_string(directory.path().join(name)).unwrap());
    let variables = secrets.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('='));
    let variables: Vec<(String, String)> = variables.map(|(name, value)| (name.into(), value.into())).collect();
    assert!(
        variables.len() == 3 && variables.iter().all(|(_, secret)| !text.contains(secret) && !out.contains(secret))
    );
    assert_eq!(directory.path().join("new.env").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let settings = Settings::new("new.toml", &text, variables).unwrap();
    let account = settings.main_account();
    assert_eq!((account.is_shadow(), account.brand.name.as_deref()), (true, Some(r#"A"c\me"#)));
    billhook_store::SecretKeys::from_settings(&settings).unwrap();

    let form = env.stripe.state().requests.last().unwrap().form.clone();
    assert!(
        form.contains("invoice.paid")
            && form.contains("api_version=20")
            && !form.contains("invoice.created")
            && !form.contains('*'),
        "{form}"
    );
    let (status, out, errors) = run(init()).await;
    assert!(status == 0 && out.contains("already has we_"), "{out}{errors}");
    assert_eq!(std::fs::read_to_string(directory.path().join("new.env")).unwrap(), secrets);

    let (status, findings) = run_doctor(&env, &dns).await;
    assert_eq!((status, findings.len()), (0, 4), "{findings:#?}");
    assert!(
        findings[0].contains("charge_receipt")
            && findings[0].contains("Keep that off in Stripe")
            && findings[1].contains("expiring cards")
            && !findings[1].contains("Successful payments")
            && findings[2].contains("only to the log")
            && findings[3].contains("billing_url is not HTTPS"),
        "{findings:#?}"
    );
}

#[tokio::test]
async fn doctor_names_each_fault_with_its_fix() {
    let dns = Dns::start(&[("acme.example", "v=spf1 a"), ("acme.example", "v=spf1 mx")]).await.unwrap();
    let (env, mut s) = (create_doctor_env("resend").await, new_story());
    let closed_address = billhook_testkit::bind_listener(0).unwrap().local_addr().unwrap();
    let missing = env.url("/nothing");
    let env = (env.with("AMQP_URL", &format!("amqp://{closed_address}")).with("BILLHOOK_BRAND__SUPPORT_URL", &missing))
        .with("BILLHOOK_SECRET_KEY", "bmV3IGtleSBuZXcga2V5IG5ldyBrZXkgbmV3IGtleSE=")
        .with("BILLHOOK_TEMPLATES__DIR", "no-such-folder");
    env.stripe.put(&json!({"id": "we_1", "object": "webhook_endpoint", "status": "enabled", "api_version": "2020-08-27",
                             "url": "https://billing.acme.example/webhooks/stripe", "enabled_events": ["invoice.created", "invoice.paid"]}));
    let intent = s.at(jiff::Timestamp::now().as_second() - START).add_payment_intent(None, None, json!({}));
    let charge = s.add_charge(&intent, json!({"receipt_number": "1234-5678"}));
    env.stripe.put(s.object(&charge));
    env.stripe.state().forbidden.push("subscriptions");
    env.stripe.state().now = Some(START);

    let (status, findings) = run_doctor(&env, &dns).await;
    assert_eq!(status, 1);
    for (start, part) in [
        ("problem | secret key", "does not unwrap"),
        ("problem | broker", "AMQP_URL"),
        ("problem | templates", "no-such-folder"),
        ("problem | API key", "read access to: Subscriptions."),
        ("problem | clock", "off Stripe's"),
        ("problem | endpoint", "Remove `invoice.created`"),
        ("problem | endpoint", "invoice.payment_failed"),
        ("warning | endpoint", "2020-08-27"),
        ("warning | Stripe's receipts", "may get two"),
        ("problem | links", "status 404"),
        ("problem | SPF", "several records"),
        ("problem | DKIM", "no key"),
        ("problem | DMARC", "_dmarc.acme.example"),
    ] {
        assert!(findings.iter().any(|line| line.starts_with(start) && line.contains(part)), "{start}: {findings:#?}");
    }
}

#[tokio::test]
async fn each_providers_credentials_are_checked_without_a_send() {
    for kind in ["resend", "postmark", "sendgrid", "ses", "mailgun", "smtp"] {
        let fake = billhook_testkit::providers::FakeProvider::start(kind).unwrap();
        let check = async |secret: &str| {
            let mut variables = build_provider_variables("", &fake);
            variables
                .extend(["API_KEY", "PASSWORD"].map(|key| (format!("BILLHOOK_PROVIDER__{key}"), secret.to_owned())));
            let settings = Settings::new("", "", variables).unwrap();
            let provider = billhook_channels::Provider::new(
                billhook_config::ChannelSettings::Email(&settings.main_account().provider),
                None,
            )
            .unwrap();
            provider.check_credentials(&billhook_domain::Mailbox::parse("billing@acme.example").unwrap()).await.ok()
        };
        assert_eq!(
            [check(billhook_testkit::providers::API_KEY).await, check("wrong").await],
            [Some(true), None],
            "{kind}"
        );
        assert_eq!(fake.inbox().emails(), []);
    }
}

#[test]
fn the_manual_lists_every_event_that_is_needed() {
    let all_on: String =
        billhook_domain::Kind::customer_kinds().map(|kind| format!("messages.{kind}.owner = 'billhook'\n")).collect();
    let policies = Settings::new("", &format!("{SETTINGS}{all_on}"), []).unwrap().read_policies().unwrap();
    let manual = include_str!("../../docs/messages.md").split("## Events to subscribe to").nth(1).unwrap();
    for event in list_required_events(policies.accounts.values().next().unwrap(), false) {
        assert!(manual.contains(event), "{event}");
    }
}

#[tokio::test]
async fn doctor_reports_an_unpinned_wildcard_or_disabled_endpoint() {
    let (env, dns) = (create_doctor_env("resend").await, Dns::start(&VALID_DNS_RECORDS).await.unwrap());
    for (status, start, part) in [
        ("enabled", "warning | endpoint", "is not pinned"),
        ("enabled", "problem | endpoint", "Remove `*`"),
        ("disabled", "problem | endpoint", "no enabled endpoint"),
    ] {
        env.stripe.put(&json!({"id": "we_1", "object": "webhook_endpoint", "status": status, "api_version": null,
                                 "url": "https://billing.acme.example/webhooks/stripe", "description": "billhook",
                                 "enabled_events": ["*"]}));
        let (exit, findings) = run_doctor(&env, &dns).await;
        assert!(
            exit == 1 && findings.iter().any(|line| line.starts_with(start) && line.contains(part)),
            "{findings:#?}"
        );
    }
}

#[tokio::test]
async fn doctor_reports_settings_that_would_fail_service_startup() {
    let (mut env, dns) = (create_doctor_env("resend").await, Dns::start(&VALID_DNS_RECORDS).await.unwrap());
    env.set("BILLHOOK_RETENTION__EVENTS", "1h");
    env.set("BILLHOOK_CONSOLE__PROXY_SECRET", "short");
    env.set("BILLHOOK_PROVIDER__CONCURRENCY", "0");
    let (exit, findings) = run_doctor(&env, &dns).await;
    for setting in ["retention.events", "console.proxy_secret", "provider.concurrency"] {
        let is_named = |line: &String| line.starts_with("problem | settings") && line.contains(setting);
        assert!(exit == 1 && findings.iter().any(is_named), "{setting}: {findings:#?}");
    }
}

#[tokio::test]
async fn doctor_fails_a_connect_setup_without_its_endpoint_or_its_permissions() {
    let (mut env, dns) = (create_doctor_env("resend").await, Dns::start(&VALID_DNS_RECORDS).await.unwrap());
    env.text += "stripe.connected_accounts = ['acct_seller']";
    env.stripe.state().forbidden_accounts.push("acct_seller");
    env.stripe
        .put(&json!({"id": "we_1", "object": "webhook_endpoint", "status": "enabled", "api_version": "2020-08-27",
                           "url": "https://billing.acme.example/webhooks/stripe", "enabled_events": ["*"]}));
    let (status, findings) = run_doctor(&env, &dns).await;
    assert_eq!(status, 1);
    for expected in ["Connect permissions in acct_seller", "no endpoint takes their events"] {
        assert!(
            findings.iter().any(|finding| finding.starts_with("problem") && finding.contains(expected)),
            "{findings:#?}"
        );
    }
}

#[test]
fn the_stripe_clis_sandbox_key_is_a_test_key() {
    let settings = Settings::new("", "", [("STRIPE_API_KEY".to_owned(), "rkcs_test_1".to_owned())]).unwrap();
    let keys = settings.main_account().stripe.api_key.clone().unwrap();
    assert_eq!(Vec::from_iter(keys.iter().map(|key| key.livemode)), [false]);
}

/// Runs `billhook` in `directory` with only the given environment `variables`.
async fn run_isolated(directory: &Path, arguments: &str, variables: &[(&str, &str)]) -> (i32, String, String) {
    let mut command = build_command("billhook");
    command.args(arguments.split(' ')).current_dir(directory).envs(variables.iter().copied());
    run(command).await
}

#[tokio::test]
async fn init_names_the_missing_settings_and_keeps_the_config_option() {
    let directory = tempfile::tempdir().unwrap();
    let variables = [("DATABASE_URL", "postgres://127.0.0.1:1/billhook")];
    let (status, output, errors) = run_isolated(directory.path(), "--config eu.toml init", &variables).await;
    assert_eq!(status, 0, "{errors}");
    for expected in ["STRIPE_WEBHOOK_SECRET in eu.env", "brand.from in eu.toml", "billhook migrate --config eu.toml"] {
        assert!(output.contains(expected), "{expected}: {output}");
    }
    assert!(!output.contains("DATABASE_URL") && !output.contains("BILLHOOK_SECRET_KEY"), "{output}");
}

#[tokio::test]
async fn the_variables_file_is_read_and_the_environment_overrides_it() {
    let directory = tempfile::tempdir().unwrap();
    let settings = "delivery = 'live'\nbrand = { name = 'Acme', from = 'billing@acme.example' }";
    std::fs::write(directory.path().join("billhook.toml"), settings).unwrap();
    let file_text = "\u{feff}# A comment\r\nexport BILLHOOK_BRAND__NAME=\"From File\"\r\n";
    std::fs::write(directory.path().join("billhook.env"), file_text).unwrap();
    for (variables, expected) in [(&[][..], "From File"), (&[("BILLHOOK_BRAND__NAME", "From Shell")], "From Shell")] {
        let (_, output, errors) = run_isolated(directory.path(), "preview receipt", variables).await;
        assert!(output.contains(&format!("Your receipt from {expected}")), "{output}{errors}");
    }
}

#[tokio::test]
async fn every_command_rejects_the_same_mistake() {
    let directory = tempfile::tempdir().unwrap();
    for (mistake, expected) in [
        ("brand.from = 'billing'", "brand.from"),
        ("messages.receipt.hold = 'soon'", "messages.receipt.hold"),
        ("brand.nmae = 'Acme'", "brand.name"),
    ] {
        std::fs::write(directory.path().join("billhook.toml"), format!("delivery = 'live'\n{mistake}")).unwrap();
        for arguments in ["preview receipt", "simulate events.json", "kinds", "migrate", "serve", "doctor", "status"] {
            let (status, output, errors) = run_isolated(directory.path(), arguments, &[]).await;
            let text = output + &errors;
            assert!(status != 0 && text.contains(expected) && text.contains("line 2"), "{arguments}: {text}");
        }
    }
}

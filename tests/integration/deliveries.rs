//! Delivery webhooks, look-ups and suppressed addresses.

use std::time::Duration;

use billhook_channels::Receiver;
use billhook_channels::delivery_webhooks::{self, WebhookError};
use billhook_config::Settings;
use billhook_testkit::inbox::ReceivedMessage;
use billhook_testkit::providers::{FakeProvider, Fault, LookupBehavior, Report, Webhook, build_sns_message};
use billhook_testkit::story::{DAY, HOUR, MINUTE, Story};
use serde_json::json;

use crate::commands::{build_cli_command, run};
use crate::harness::*;

pub(crate) async fn post(env: &TestEnvironment, webhook: &Webhook) -> u16 {
    let request =
        get_http_client().post(env.url(&format!("/webhooks/{}", env.provider.kind))).body(webhook.body.clone());
    webhook
        .headers
        .iter()
        .fold(request, |request, (name, value)| request.header(*name, value))
        .send()
        .await
        .unwrap()
        .status()
        .as_u16()
}

pub(crate) async fn build_report(env: &TestEnvironment, email: &ReceivedMessage, report: Report, at: i64) -> Webhook {
    let webhook = env.provider.build_webhook(email, report, START + at).unwrap();
    assert_eq!(post(env, &webhook).await, 200, "{report:?}");
    webhook
}

fn add_sale(s: &mut Story, at: i64) -> &mut Story {
    let session = s.at(at).add_checkout_session("Guest@example.org", json!({}));
    s.emit("checkout.session.completed", &session, json!({}));
    s
}

async fn list_delivery_statuses(env: &TestEnvironment) -> Vec<String> {
    env.query_column("SELECT status FROM message_deliveries").await
}

async fn reports_count_once_in_any_order_and_a_hard_bounce_suppresses(kind: &'static str) {
    let (env, directory, mut s) = (
        TestEnvironment::new(kind, "").await.with_pipeline_services().await,
        tempfile::tempdir().unwrap(),
        new_story(),
    );
    env.deliver_story(add_sale(&mut s, 0), 1).await;
    let (email, projection) = (&env.list_emails()[0], env.query_column("SELECT record::text FROM objects").await);
    let delivered = build_report(&env, email, Report::Delivered, 20).await;
    build_report(&env, email, Report::Deferred, 10).await;
    assert_eq!(post(&env, &delivered).await, 200);
    build_report(&env, &ReceivedMessage { to: "archive@acme.example".into(), ..email.clone() }, Report::HardBounce, 25)
        .await;
    build_report(
        &env,
        &ReceivedMessage { message_id: String::new(), provider_id: "other-mail".into(), ..email.clone() },
        Report::HardBounce,
        25,
    )
    .await;
    assert_eq!(
        (list_delivery_statuses(&env).await, env.query_column("SELECT provider FROM delivery_webhooks").await.len()),
        (vec!["delivered".into()], 2)
    );

    build_report(&env, email, Report::SoftBounce, 30).await;
    build_report(&env, email, Report::PolicyBounce, 31).await;
    assert_eq!(
        (list_delivery_statuses(&env).await, env.store.list_suppressions(None).await.unwrap().len()),
        (vec!["bounced".into()], 0)
    );
    // A late bounce may carry only the provider's own id.
    let message_id = if kind == "resend" { email.message_id.clone() } else { String::new() };
    let bounced = build_report(&env, &ReceivedMessage { message_id, ..email.clone() }, Report::HardBounce, 40).await;
    assert_eq!(env.query_column("SELECT record::text FROM objects").await, projection);
    env.deliver_story(add_sale(&mut s, HOUR), HOUR).await;
    assert_eq!(env.list_messages().await, ["receipt sent", "receipt skipped_suppressed"]);

    assert_eq!(
        run(build_cli_command(&env, directory.path(), "suppressions list")).await.1.lines().skip(1).collect::<Vec<_>>(),
        ["2026-03-02 10:00:40  guest@example.org  a hard bounce"]
    );
    let (status, out, errors) =
        run(build_cli_command(&env, directory.path(), "suppressions lift GUEST@example.org -m fixed")).await;
    assert!(status == 0 && out.contains(&format!("Lifted at {kind}")), "{out}{errors}");
    assert_eq!(env.provider.state().admin_requests[0].to_lowercase(), "guest@example.org");
    // Neither a duplicate nor a late report of an earlier bounce suppresses the address again. A new complaint does.
    assert_eq!(post(&env, &bounced).await, 200);
    build_report(&env, email, Report::HardBounce, 50).await;
    env.deliver_story(add_sale(&mut s, DAY), DAY).await;
    build_report(&env, &env.list_emails()[1], Report::Complained, DAY + 5).await;
    assert_eq!(env.store.list_suppressions(None).await.unwrap()[0].cause, "a complaint");
}

async fn webhook_resolves_an_ambiguous_send_and_may_precede_the_send_response(kind: &'static str) {
    let (env, mut s) = (TestEnvironment::new(kind, "").await.with_pipeline_services().await, new_story());
    env.provider.state().faults.extend([Fault::DropReply, Fault::Slow(Duration::from_secs(3))]);
    env.deliver_story(add_sale(&mut s, 0), 1).await;
    build_report(&env, &env.list_emails()[0], Report::Delivered, 1).await;
    assert_eq!(env.list_messages().await, ["receipt reconciled_sent"]);

    env.deliver_all(add_sale(&mut s, 1)).await;
    wait_until("the provider has received the second email", async || env.list_emails().len() == 2).await;
    build_report(&env, &env.list_emails()[1], Report::Delivered, 2).await;
    wait_until("the reply is recorded", async || {
        env.list_messages().await == ["receipt reconciled_sent", "receipt sent"]
    })
    .await;
    env.run_until(DAY).await;
    assert_eq!(list_delivery_statuses(&env).await, ["delivered"; 2]);
    assert_eq!(env.provider.state().sends.len(), 2);
}

async fn webhook_is_acknowledged_only_if_authentic_and_stored(kind: &'static str) {
    let (mut env, mut s) = (TestEnvironment::new(kind, "").await.with_pipeline_services().await, new_story());
    env.deliver_story(add_sale(&mut s, 0), 1).await;
    let genuine = build_report(&env, &env.list_emails()[0], Report::Delivered, 5).await;
    let forged = match kind {
        // Postmark does not sign webhooks, so a forged request can only have a wrong password.
        "postmark" => {
            Webhook { headers: vec![("authorization", "Basic YmlsbGhvb2s6d3Jvbmc=".into())], ..genuine.clone() }
        }
        _ => Webhook { body: genuine.body.replace("Guest@", "Other@"), ..genuine.clone() },
    };
    assert_eq!(post(&env, &forged).await, 401);
    assert_eq!(post(&env, &Webhook { headers: Vec::new(), body: "{}".into() }).await, 401);

    env.execute("ALTER TABLE deliveries ADD CHECK (status <> 'bounced')").await;
    assert_eq!(
        post(&env, &env.provider.build_webhook(&env.list_emails()[0], Report::HardBounce, START).unwrap()).await,
        503
    );
    env.variables.remove("BILLHOOK_PROVIDER__WEBHOOK_SECRET");
    env.restart("ingress").await;
    assert_eq!((post(&env, &genuine).await, list_delivery_statuses(&env).await), (401, vec!["delivered".into()]));
}

crate::providers::conformance! {
    [resend, postmark, sendgrid, ses, mailgun]:
    (reports_count_once_in_any_order_and_a_hard_bounce_suppresses,
    webhook_resolves_an_ambiguous_send_and_may_precede_the_send_response,
    webhook_is_acknowledged_only_if_authentic_and_stored)
}

#[tokio::test]
async fn lookup_is_retried_after_lag_or_403_and_an_empty_result_applies_when_ambiguous() {
    for kind in ["postmark", "sendgrid", "mailgun"] {
        let (env, mut s) = (
            TestEnvironment::new(kind, "messages.when_ambiguous = 'resend'").await.with_pipeline_services().await,
            new_story(),
        );
        env.provider.state().faults.extend([Fault::DropReply, Fault::DropRequest]);
        env.deliver_all(add_sale(&mut s, 0)).await;
        for (look_ups, until, state) in [
            (LookupBehavior::Forbidden, MINUTE, "receipt ambiguous"),
            (LookupBehavior::FindNothing, 20 * MINUTE, "receipt ambiguous"),
            (LookupBehavior::Work, HOUR, "receipt reconciled_sent"),
        ] {
            env.provider.state().look_ups = look_ups;
            env.run_until(until).await;
            assert_eq!(env.list_messages().await, [state], "{kind}");
        }
        // The lookup must not match the earlier email to the same address. The provider never received this one.
        env.deliver_story(add_sale(&mut s, HOUR), HOUR + 39 * MINUTE).await;
        assert_eq!(env.list_messages().await[1], "receipt ambiguous", "{kind}");
        env.run_until(2 * HOUR).await;
        assert_eq!((&*env.list_messages().await[1], env.list_emails().len()), ("receipt sent", 2), "{kind}");
    }
}

#[tokio::test]
async fn an_address_that_is_refused_at_the_send_is_suppressed() {
    for kind in ["postmark", "smtp"] {
        let (env, mut s) = (TestEnvironment::new(kind, "").await.with_pipeline_services().await, new_story());
        env.provider.state().faults.push_back(Fault::Rejected);
        env.deliver_story(add_sale(add_sale(&mut s, 0), HOUR), DAY).await;
        assert_eq!(env.list_messages().await, ["receipt dead_letter", "receipt skipped_suppressed"], "{kind}");
    }
}

#[tokio::test]
async fn the_archive_copys_delivery_does_not_make_a_refused_message_sent() {
    let (env, mut s) = (TestEnvironment::new("postmark", "").await.with_pipeline_services().await, new_story());
    env.provider.state().faults.push_back(Fault::Rejected);
    env.deliver_story(add_sale(&mut s, 0), 1).await;
    let message_id = env.query_column("SELECT id::text FROM messages").await.remove(0);
    build_report(
        &env,
        &ReceivedMessage { message_id, to: "archive@acme.example".into(), ..ReceivedMessage::default() },
        Report::Delivered,
        1,
    )
    .await;
    assert_eq!(env.list_messages().await, ["receipt dead_letter"]);
}

#[tokio::test]
async fn a_shadow_mailer_leaves_an_ambiguous_message_to_a_live_one() {
    let (mut env, mut s) = (
        TestEnvironment::new("postmark", "messages.when_ambiguous = 'resend'").await.with_pipeline_services().await,
        new_story(),
    );
    env.provider.state().faults.push_back(Fault::DropReply);
    env.deliver_story(add_sale(&mut s, 0), 1).await;
    for (delivery, until) in [("shadow", MINUTE), ("live", HOUR)] {
        env.set("BILLHOOK_DELIVERY", delivery);
        env.restart("mailer").await;
        env.run_until(until).await;
    }
    assert_eq!((env.list_messages().await, env.list_emails().len()), (vec!["receipt reconciled_sent".into()], 1));
}

async fn read(settings: &Settings, headers: &[(&str, &str)], body: &str, now: i64) -> Result<usize, WebhookError> {
    let receiver = Receiver::new(&settings.main_account().provider).unwrap().unwrap();
    let webhook = delivery_webhooks::Webhook {
        target: "",
        headers: headers.to_vec(),
        body: body.as_bytes(),
        now: jiff::Timestamp::from_second(now).unwrap(),
    };
    receiver.read_webhook(&webhook).await.map(|reading| reading.events.len())
}

#[tokio::test]
async fn published_signatures_verify_until_they_are_too_old() {
    let sendgrid_key = "MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE83T4O/n84iotIvIW4mdBgQ/7dAfSmpqIM8kF9mN1flpVKS3GRqe62gw+2fNNRaINXvVpiglSI8eNEc6wEA3F+g==";
    let sendgrid_signature =
        "MEUCIGHQVtGj+Y3LkG9fLcxf3qfI10QysgDWmMOVmxG0u6ZUAiEAyBiXDWzM+uOe5W0JuG+luQAbPIqHh89M15TluLtEZtM=";
    let sendgrid_body = concat!(
        r#"[{"email":"hello@world.com","event":"dropped","reason":"Bounced Address","#,
        r#""sg_event_id":"ZHJvcC0xMDk5NDkxOS1MUnpYbF9OSFN0T0doUTRrb2ZTbV9BLTA","#,
        r#""sg_message_id":"LRzXl_NHStOGhQ4kofSm_A.filterdrecv-p3mdw1-756b745b58-kmzbl-18-5F5FC76C-9.0","#,
        r#""smtp-id":"<LRzXl_NHStOGhQ4kofSm_A@ismtpd0039p1iad1.sendgrid.net>","timestamp":1600112492}]"#,
        "\r\n"
    );
    let twilio = [
        ("x-twilio-email-event-webhook-timestamp", "1600112502"),
        ("x-twilio-email-event-webhook-signature", sendgrid_signature),
    ];
    let svix = [
        ("svix-id", "msg_p5jXN8AQM9LWM0D4loKWxJek"),
        ("svix-timestamp", "1614265330"),
        ("svix-signature", "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="),
    ];
    // Mailgun publishes no test vector. This HMAC-SHA256 signature was computed with an independent implementation.
    let mailgun = json!({"signature": {"timestamp": "1798902000", "token": "0123456789abcdef0123456789abcdef0123456789abcdef01",
                                       "signature": "b65efb253f1e32c7a697e1bf458b3258ce67a6dde20573bfef9e9f70347cd4c3"}});
    for (kind, secret, headers, body, at, events) in [
        ("sendgrid", sendgrid_key, &twilio[..], sendgrid_body, 1_600_112_502, 1),
        ("resend", "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", &svix, r#"{"test": 2432232314}"#, 1_614_265_330, 0),
        ("mailgun", "example-signing-key", &[], &mailgun.to_string(), 1_798_902_000, 0),
    ] {
        let settings = |secret| {
            Settings::new("", &format!("provider = {{ kind = '{kind}', webhook_secret = '{secret}' }}"), []).unwrap()
        };
        assert_eq!(read(&settings(secret), headers, body, at).await, Ok(events), "{kind}");
        assert_eq!(
            read(&settings(secret), headers, body, at + 2 * DAY).await,
            Err(WebhookError::NotAuthentic),
            "{kind}"
        );
        let other = secret.replace("83T4", "83T5").replace("MfKQ", "MfKR").replace("example", "other");
        assert_eq!(read(&settings(&other), headers, body, at).await, Err(WebhookError::NotAuthentic), "{kind}");
    }
}

#[tokio::test]
async fn sns_is_trusted_only_for_our_topic_and_its_own_host() {
    let fake = FakeProvider::start("ses").unwrap();
    let settings = Settings::new("", "", build_provider_variables("", &fake)).unwrap();
    let subscribe =
        |url| json!({"Type": "SubscriptionConfirmation", "Message": "Hello", "Token": "1", "SubscribeURL": url});
    let refused = || Err(WebhookError::NotAuthentic);
    for (fields, expected) in [
        (json!({"Message": "Successfully validated SNS topic"}), Ok(0)),
        (json!({"Message": "{}", "TopicArn": "arn:aws:sns:eu-west-1:999999999999:billing"}), refused()),
        (
            json!({"Message": "{}", "SigningCertURL": "https://sns.eu-west-1.amazonaws.com.example/sandbox.pem"}),
            refused(),
        ),
        (json!({"Message": "{}", "SigningCertURL": format!("{}/sandbox.pem", fake.url())}), refused()),
        (subscribe("https://elsewhere.example/?Token=0"), refused()),
        (subscribe("https://sns.eu-west-1.amazonaws.com/?Token=1"), Ok(0)),
    ] {
        assert_eq!(
            read(&settings, &[], &build_sns_message(fields.clone()).unwrap().body, START).await,
            expected,
            "{fields}"
        );
    }
    assert_eq!(fake.state().admin_requests, ["Token=1"]);

    // SNS still defaults to SHA-1, which ring cannot sign with. This signature was created by OpenSSL with the test
    // kit's key.
    let signature = "fCNMhmvwKjFB7zpcgldnVyKGLQStxzTY3FnnM+GbnaLgxeH/kXo1rozNa2jvi63VF9+CAWnvx2xqBF3vpMCaxlbl49\
        bj+0BTFo9Ov+50bEYQiiQEGR/rdIOksIyOnYQeahLjomzDRv5BcvWoFIp1ZS+t+i7RxELQeDXQ5cJoDkpVrkIYybAw\
        UStb0USo+nSCvRjMYuP5b+uO6AmM9tUAJNGlx0OF2YmMornrLmANx+xSzilMZbSeMQRBRGEzG6z6DxOYMf/dlzSUjE\
        R8Ui2pvAh3K1xFjF1nezAX7jLkykYIP3QmAMruGSzSr4yLc6DdBghLjTc/mDA5WFtsAJMWGg==";
    let mut message: serde_json::Value =
        serde_json::from_str(&build_sns_message(json!({"Message": "hello", "Timestamp": time(0)})).unwrap().body)
            .unwrap();
    (message["SignatureVersion"], message["Signature"]) = ("1".into(), signature.into());
    assert_eq!(read(&settings, &[], &message.to_string(), START).await, Ok(0));
}

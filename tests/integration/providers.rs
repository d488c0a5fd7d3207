//! One suite for every adapter, against its fake provider.

use std::time::Duration;

use base64::Engine;
use billhook_channels::Provider;
use billhook_config::Settings;
use billhook_domain::{Attachment, Email, Mailbox, MessageId, SendOutcome};
use billhook_testkit::providers::{FakeProvider, Fault};
use billhook_testkit::story::HOUR;
use serde_json::json;

use crate::harness::*;

pub(crate) fn build_adapter(fake: &FakeProvider, changes: &[(&str, &str)]) -> Provider {
    let changes = changes.iter().map(|(key, value)| (format!("BILLHOOK_PROVIDER__{key}"), value.to_string()));
    let settings = Settings::new("", "", build_provider_variables("", fake).into_iter().chain(changes)).unwrap();
    Provider::new(billhook_config::ChannelSettings::Email(&settings.main_account().provider), None).unwrap()
}

pub(crate) fn build_email(to: &str) -> (MessageId, Email) {
    let syntax = "{{ a }} {% b %} %recipient.c% %unsubscribe_url%";
    let email = Email {
        from: Mailbox::parse("Äcme, Inc. <billing@acme.example>").unwrap(),
        to: to.into(),
        reply_to: Mailbox::parse("help@acme.example"),
        date: time(0),
        subject: format!("領収書 {syntax} {}€", "long ".repeat(30)),
        text: format!("One\n.\n.two {syntax}\n{}€", "x".repeat(1200)),
        html: format!(r#"<a href="https://acme.example/?a=%2F">Zoë &amp; {syntax}</a>"#),
        archive: Some("archive@acme.example".into()),
        cc: Vec::new(),
        attachment: Some(Attachment { name: "A1.pdf".into(), base64: "JVBERi0xLjQ=".into() }),
    };
    (MessageId(uuid::Uuid::new_v4()), email)
}

async fn delivers_every_field(kind: &'static str) {
    let (fake, (id, sent)) = (FakeProvider::start(kind).unwrap(), build_email("kim@bücher.example"));
    let outcome = build_adapter(&fake, &[]).send(id, &to_payload(&sent)).await;
    let [received] = &fake.inbox().emails()[..] else { panic!("expected exactly one email: {outcome:?}") };
    assert_eq!(outcome, SendOutcome::Accepted { provider_id: (kind != "smtp").then(|| received.provider_id.clone()) });
    assert!(received.message_id == id.to_string() || kind == "emailbump");
    assert_eq!(
        [&*received.to, &received.bcc, &received.pdf],
        ["kim@xn--bcher-kva.example", "archive@acme.example", "JVBERi0xLjQ="]
    );
    // Undo the template escaping, to compare the text as a mail client displays it.
    let normalize = |text: &str| text.trim_end().replace('\u{2060}', "").replace("&#123;", "{").replace("&#37;", "%");
    assert_eq!(
        [&received.subject, &received.text, &received.html].map(|part| normalize(part)),
        [sent.subject, sent.text, sent.html]
    );
}

async fn classifies_every_fault(kind: &'static str) {
    let fake = FakeProvider::start(kind).unwrap();
    assert_fault_classes(&fake, &build_adapter(&fake, &[]), &build_adapter(&fake, &[("TIMEOUT", "3s")]), || {
        let (id, email) = build_email("kim@example.com");
        (id, to_payload(&email))
    })
    .await;
}

/// Asserts the outcome class of each fault. A failure that is not classified as ambiguous must not have delivered the
/// message.
pub(crate) async fn assert_fault_classes(
    fake: &FakeProvider,
    default_adapter: &Provider,
    short_timeout_adapter: &Provider,
    build_payload: impl Fn() -> (MessageId, billhook_domain::Payload),
) {
    let kind = fake.kind;
    for (fault, class, accepted_count) in [
        (Fault::Busy, "transient", 0),
        (Fault::Account, "operator", 0),
        (Fault::Rejected, if kind == "webhook" { "transient" } else { "permanent" }, 0),
        (Fault::DropRequest, if kind == "smtp" { "transient" } else { "ambiguous" }, 0),
        (Fault::DropReply, "ambiguous", 1),
        (Fault::AcceptThenFail, "ambiguous", 1),
        (Fault::Quirk, if kind == "resend" { "ambiguous" } else { "accepted" }, 1),
        (Fault::Slow(Duration::from_secs(30)), "ambiguous", 1),
        (Fault::Late(Duration::from_secs(5)), "ambiguous", 1),
    ] {
        let provider =
            if matches!(fault, Fault::Slow(_) | Fault::Late(_)) { short_timeout_adapter } else { default_adapter };
        let (before, (id, payload)) = (fake.inbox().emails().len(), build_payload());
        fake.state().faults.push_back(fault);
        let outcome = provider.send(id, &payload).await;
        assert_eq!(outcome.get_error_class(), class, "{fault:?}: {outcome:?}");
        wait_until(&format!("the provider has accepted {accepted_count} new messages after {fault:?}"), async || {
            fake.inbox().emails().len() == before + accepted_count
        })
        .await;
        if accepted_count == 0 || provider.get_idempotency_ttl().is_some() {
            assert_eq!(default_adapter.send(id, &payload).await.get_error_class(), "accepted", "{fault:?}");
            assert_eq!(fake.inbox().emails().len(), before + 1, "{fault:?}");
        }
    }
}

async fn rejects_invalid_recipients(kind: &'static str) {
    let fake = FakeProvider::start(kind).unwrap();
    for to in ["a@example.com, b@example.com", "Kim <kim@example.com>", "kim@example.com\r\nBcc: x@example.net", "kim"]
    {
        let (id, email) = build_email(to);
        assert_eq!(
            build_adapter(&fake, &[]).send(id, &to_payload(&email)).await,
            SendOutcome::Permanent { code: "invalid_address".into() }
        );
    }
    let (id, email) = build_email("kim@example.com");
    let unauthenticated = build_adapter(&fake, &[("API_KEY", "wrong"), ("PASSWORD", "wrong")]);
    assert_eq!(unauthenticated.send(id, &to_payload(&email)).await.get_error_class(), "operator");
    // Bind the socket without listening, so that connections are refused and no other test can use the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = closed.local_addr().unwrap();
    let misconfigured =
        build_adapter(&fake, &[("BASE_URL", &format!("http://{address}")), ("PORT", &address.port().to_string())]);
    assert_eq!(
        (misconfigured.send(id, &to_payload(&email)).await.get_error_class(), fake.inbox().emails()),
        ("transient", vec![])
    );
}

/// Sends one receipt per fault through the running services, without delivery webhooks.
async fn sends_exactly_once(kind: &'static str) {
    let (env, mut s) = (TestEnvironment::new(kind, "").await.with_pipeline_services().await, new_story());
    let faults = [
        Fault::Busy,
        Fault::Account,
        Fault::Rejected,
        Fault::DropRequest,
        Fault::DropReply,
        Fault::AcceptThenFail,
        Fault::Quirk,
    ];
    for (n, fault) in (0..).zip(faults) {
        let to = format!("guest{n}@example.org");
        let session = s.at(n * HOUR).add_checkout_session(&to, json!({}));
        s.emit("checkout.session.completed", &session, json!({}));
        env.provider.state().faults.push_back(fault);
        env.deliver_story(&mut s, (n + 1) * HOUR).await;
        let expected = match (fault, kind) {
            (Fault::Rejected, _) => ("dead_letter", 0),
            (Fault::Busy | Fault::Account | Fault::Quirk, _) | (_, "resend") | (Fault::DropRequest, "smtp") => {
                ("sent", 1)
            }
            (Fault::DropRequest, _) => ("ambiguous", 0),
            (_, "postmark" | "sendgrid" | "mailgun") => ("reconciled_sent", 1),
            _ => ("ambiguous", 1),
        };
        let state = env.query_column(&format!("SELECT state FROM messages WHERE object_id = '{session}'")).await;
        assert_eq!(
            (&*state[0], env.list_recipients().iter().filter(|received| **received == to).count()),
            expected,
            "{fault:?}"
        );
    }
}

/// Runs each case against each provider.
macro_rules! conformance {
    ([$($kind:ident),*]: $cases:tt) => {$(
        mod $kind {
            $crate::providers::conformance!($kind $cases);
        }
    )*};
    ($kind:ident ($($case:ident),*)) => {$(
        #[tokio::test]
        async fn $case() {
            super::$case(stringify!($kind)).await;
        }
    )*};
}

pub(crate) use conformance;

conformance! {
    [resend, postmark, sendgrid, ses, mailgun, emailbump, smtp]:
    (delivers_every_field, classifies_every_fault, rejects_invalid_recipients, sends_exactly_once)
}

#[tokio::test]
async fn link_tracking_is_off_and_the_stream_is_named() {
    for (kind, stream, switch, off) in [
        ("postmark", "/MessageStream", "/TrackLinks", json!("None")),
        ("sendgrid", "/ip_pool_name", "/tracking_settings/click_tracking/enable", json!(false)),
        ("ses", "/ConfigurationSetName", "/ConfigurationOverrides/Tracking/ClickTrackingEnabled", json!("DISABLED")),
        ("mailgun", "/o:sending-ip-pool", "/o:tracking-clicks", json!("no")),
    ] {
        let (fake, (id, email)) = (FakeProvider::start(kind).unwrap(), build_email("kim@example.com"));
        build_adapter(&fake, &[("STREAM", "billing")]).send(id, &to_payload(&email)).await;
        let request = fake.state().last_request.clone();
        assert_eq!((request.pointer(stream), request.pointer(switch)), (Some(&json!("billing")), Some(&off)), "{kind}");
    }
}

#[tokio::test]
async fn resend_reports_a_conflict_for_a_reused_key_with_a_different_body() {
    let fake = FakeProvider::start("resend").unwrap();
    let (provider, (id, email)) = (build_adapter(&fake, &[]), build_email("kim@example.com"));
    provider.send(id, &to_payload(&email)).await;
    std::assert_matches!(
        provider.send(id, &to_payload(&Email { subject: "Other".into(), ..email })).await,
        SendOutcome::Conflict { .. }
    );
}

#[tokio::test]
async fn smtp_sends_nothing_in_the_clear_when_starttls_is_missing() {
    let (fake, (id, email)) = (FakeProvider::start("smtp").unwrap(), build_email("kim@example.com"));
    let outcome = build_adapter(&fake, &[("TLS", "starttls")]).send(id, &to_payload(&email)).await;
    assert_eq!(
        (outcome, fake.inbox().emails()),
        (SendOutcome::AccountError { code: "smtp_tls_unsupported".into() }, vec![])
    );
}

#[tokio::test]
async fn every_provider_sends_the_from_reply_to_and_auto_submitted_fields() {
    let (from, reply, auto_submitted) = ("Acme <billing@acme.example>", "help@acme.example", "auto-generated");
    let request_to = async |kind: &'static str| {
        let env =
            TestEnvironment::new(kind, "brand.reply_to = 'help@acme.example'").await.with_pipeline_services().await;
        let mut s = new_story();
        add_purchases(&mut s, 1);
        env.deliver_story(&mut s, 1).await;
        env.provider.state().last_request.clone()
    };
    for (kind, fields) in [
        ("resend", vec![("/from", from), ("/reply_to", reply), ("/headers/Auto-Submitted", auto_submitted)]),
        ("postmark", vec![("/From", from), ("/ReplyTo", reply), ("/Headers/0/Value", auto_submitted)]),
        ("mailgun", vec![("/from", from), ("/h:Reply-To", reply), ("/h:Auto-Submitted", auto_submitted)]),
        ("emailbump", vec![("/from", from), ("/reply_to", reply)]),
        (
            "sendgrid",
            vec![
                ("/from/name", "Acme"),
                ("/from/email", "billing@acme.example"),
                ("/reply_to/email", reply),
                ("/headers/Auto-Submitted", auto_submitted),
            ],
        ),
    ] {
        let request = request_to(kind).await;
        for (pointer, value) in fields {
            assert_eq!(request.pointer(pointer), Some(&json!(value)), "{kind} {pointer}");
        }
    }
    // SES takes the same bytes as SMTP.
    let request = request_to("ses").await;
    let raw = base64::engine::general_purpose::STANDARD.decode(request["Content"]["Raw"]["Data"].as_str().unwrap());
    let raw = String::from_utf8(raw.unwrap()).unwrap();
    let head = raw.split("\r\n\r\n").next().unwrap();
    for header in [format!("From: {from}"), format!("Reply-To: {reply}"), format!("Auto-Submitted: {auto_submitted}")] {
        assert!(head.lines().any(|line| line == header), "{header}: {head}");
    }
}

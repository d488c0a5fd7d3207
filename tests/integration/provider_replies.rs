//! Replies and request fields that the providers' own documents specify.

use billhook_domain::SendOutcome;
use billhook_testkit::providers::{FakeProvider, Fault, Report, build_sns_message};
use billhook_testkit::story::HOUR;
use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::channels::{build_channel_adapter, build_payload};
use crate::deliveries::{build_report, post};
use crate::harness::*;
use crate::providers::{build_adapter, build_email};

type Predicate = fn(&SendOutcome) -> bool;

#[tokio::test]
async fn error_response_is_classified_as_sender_account_or_transient() {
    let is_sender = |outcome: &SendOutcome| matches!(outcome, SendOutcome::SenderRefused { .. });
    let is_account = |outcome: &SendOutcome| matches!(outcome, SendOutcome::AccountError { .. });
    let is_transient =
        |outcome: &SendOutcome| matches!(outcome, SendOutcome::Transient { retry_after: None::<SignedDuration>, .. });
    let cases: [(_, _, _, Predicate); _] = [
        ("postmark", 422, r#"{"ErrorCode":400,"Message":"Sender signature not found"}"#, is_sender),
        ("postmark", 503, r#"{"ErrorCode":100,"Message":"Maintenance"}"#, is_transient),
        ("resend", 422, r#"{"name":"invalid_from_address","message":"Invalid `from` field."}"#, is_sender),
        ("resend", 429, r#"{"name":"daily_quota_exceeded","message":"Quota"}"#, is_account),
        ("sendgrid", 403, r#"{"errors":[{"field":"from","message":"Not a verified sender"}]}"#, is_sender),
        ("mailgun", 400, r#"{"message":"from parameter is not a valid address"}"#, is_sender),
    ];
    for (provider, status, body, is_expected) in cases {
        let (fake, (id, email)) = (FakeProvider::start(provider).unwrap(), build_email("kim@example.com"));
        fake.state().faults.push_back(Fault::Reply(status, body));
        let outcome = build_adapter(&fake, &[]).send(id, &to_payload(&email)).await;
        assert!(is_expected(&outcome), "{provider} {body}: {outcome:?}");
    }
}

#[tokio::test]
async fn sendgrid_bypasses_the_unsubscribe_list_and_no_other() {
    let (fake, (id, email)) = (FakeProvider::start("sendgrid").unwrap(), build_email("kim@example.com"));
    build_adapter(&fake, &[]).send(id, &to_payload(&email)).await;
    let expected = json!({"bypass_unsubscribe_management": {"enable": true}});
    assert_eq!(fake.state().last_request["mail_settings"], expected);
}

#[tokio::test]
async fn a_domain_with_hyphens_in_its_third_and_fourth_position_is_valid() {
    let (fake, (id, email)) = (FakeProvider::start("resend").unwrap(), build_email("kim@ab--cd.example"));
    assert_eq!(build_adapter(&fake, &[]).send(id, &to_payload(&email)).await.get_error_class(), "accepted");
}

/// Sends one receipt through SES, reports it delivered, and then posts `bounce` about it.
async fn bounce_after_delivery(bounce_type: &str, recipient: Value) -> TestEnvironment {
    let (env, mut s) = (TestEnvironment::new("ses", "").await.with_pipeline_services().await, new_story());
    add_purchases(&mut s, 1);
    env.deliver_story(&mut s, 0).await;
    let email = env.list_emails().remove(0);
    build_report(&env, &email, Report::Delivered, 1).await;
    let event = json!({
        "eventType": "Bounce", "mail": {"messageId": email.provider_id, "tags": {"outbox_id": [email.message_id]}},
        "bounce": {"bounceType": bounce_type, "bounceSubType": "General", "timestamp": time(2), "bouncedRecipients": [recipient]},
    });
    assert_eq!(post(&env, &build_sns_message(json!({"Message": event.to_string()})).unwrap()).await, 200);
    env
}

#[tokio::test]
async fn an_automatic_reply_leaves_an_email_delivered() {
    let env = bounce_after_delivery("Transient", json!({"emailAddress": "guest@example.org"})).await;
    assert_eq!(env.query_column("SELECT status FROM message_deliveries").await, ["delivered"]);
}

#[tokio::test]
async fn apples_refusal_of_an_unregistered_sender_suppresses_no_address() {
    let recipient = json!({"emailAddress": "guest@example.org", "status": "5.1.1", "diagnosticCode": "smtp; 550 5.1.1 <guest@example.org>: unauthorized sender"});
    let env = bounce_after_delivery("Permanent", recipient).await;
    assert_eq!(env.query_column("SELECT status FROM message_deliveries").await, ["bounced"]);
    assert_eq!(env.query_column("SELECT address FROM suppressions").await, [""; 0]);
}

#[tokio::test]
async fn twilios_refusal_of_one_destination_is_not_an_account_error() {
    let (fake, (id, text)) = (FakeProvider::start("twilio").unwrap(), build_payload("twilio"));
    fake.state()
        .faults
        .push_back(Fault::Reply(400, r#"{"code":21606,"message":"Not a valid sender for this destination"}"#));
    assert_eq!(build_channel_adapter(&fake, &[]).send(id, &text).await.get_error_class(), "permanent");
}

#[tokio::test]
async fn a_gmail_draft_that_was_sent_and_kept_its_id_is_not_deleted() {
    let (mut env, mut s) =
        (TestEnvironment::new("resend", "messages.payment_failed.draft_above = ['1 USD']").await, new_story());
    let gmail = env.attach_fake("gmail", "gmail");
    let env = env.with_pipeline_services().await;
    let [.., invoice] = add_subscriber(&mut s);
    s.fail_invoice(&invoice, 1, None);
    env.deliver_story(&mut s, HOUR).await;
    let draft_id = gmail.inbox().emails().remove(0).provider_id;
    gmail.state().sent_drafts.push(draft_id);
    s.at(2 * HOUR).pay_invoice(&invoice);
    env.deliver_story(&mut s, 3 * HOUR).await;
    assert_eq!(gmail.inbox().emails().len(), 1);
    assert_eq!(env.query_column("SELECT state FROM messages WHERE channel = 'draft'").await, ["sent"]);
}

#[tokio::test]
async fn a_paused_ses_account_is_an_account_error_in_a_send_and_in_the_credentials_check() {
    let (fake, (id, email)) = (FakeProvider::start("ses").unwrap(), build_email("kim@example.com"));
    let paused = Fault::Reply(400, r#"{"__type":"MessageRejected","message":"Sending paused for this account."}"#);
    fake.state().faults.extend([paused, Fault::Reply(403, r#"{"__type":"AccessDeniedException"}"#)]);
    let provider = build_adapter(&fake, &[]);
    assert_eq!(provider.send(id, &to_payload(&email)).await.get_error_class(), "operator");
    let error = provider.check_credentials(&email.from).await.unwrap_err().to_string();
    assert!(error.contains("http_403_AccessDeniedException"), "{error}");
}

#[tokio::test]
async fn an_email_that_is_dropped_over_the_quota_alerts_the_team_and_suppresses_no_address() {
    let (env, mut s) = (TestEnvironment::started("").await, new_story());
    add_purchases(&mut s, 1);
    env.deliver_story(&mut s, 0).await;
    build_report(&env, &env.list_emails()[0], Report::OverQuota, 1).await;
    env.wait_for_alert("The provider dropped an email").await;
    assert_eq!(env.query_column("SELECT address FROM suppressions").await, [""; 0]);
}

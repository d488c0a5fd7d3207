//! Tests of when the mailer defers a message, and how it handles each send outcome.

use std::time::Duration;

use billhook_testkit::providers::Fault;
use billhook_testkit::story::{DAY, HOUR, MINUTE};
use serde_json::json;

use crate::harness::*;

/// Sends a receipt with `faults` injected into its attempts, and advances the clock by one day.
async fn send_receipt_with_faults(provider: &'static str, settings: &str, faults: &[Fault]) -> TestEnvironment {
    let (env, mut s) = (TestEnvironment::new(provider, settings).await.with_pipeline_services().await, new_story());
    env.provider.state().faults.extend(faults);
    let [.., invoice] = add_subscriber(&mut s);
    s.pay_invoice(&invoice);
    env.deliver_story(&mut s, DAY).await;
    env
}

async fn list_attempts(env: &TestEnvironment) -> Vec<String> {
    env.query_column("SELECT concat_ws(' ', outcome, code) FROM attempts ORDER BY number").await
}

#[tokio::test]
async fn two_events_for_one_fact_give_one_email_though_the_address_changes() {
    let (env, mut s) = (TestEnvironment::started("").await, new_story());
    let [customer, _, invoice] = add_subscriber(&mut s);
    s.pay_invoice(&invoice);
    s.pay_invoice(&invoice);
    s.at(HOUR).emit("customer.updated", &customer, json!({"email": "kim@new.example"}));
    s.at(2 * HOUR).emit("invoice.paid", &invoice, json!({"customer_email": "kim@new.example"}));
    env.deliver_story(&mut s, DAY).await;
    assert_eq!(env.list_recipients(), ["kim@example.com"]);
    let again = "nothing to send: this fact already has its receipt";
    assert_eq!(
        env.query_column("SELECT outcome FROM events WHERE type = 'invoice.paid' ORDER BY outcome DESC").await,
        ["raised receipt", again, again]
    );
}

#[tokio::test]
async fn a_failure_waits_for_a_payment_that_is_stored_but_not_interpreted() {
    let (env, mut s) = (TestEnvironment::started("").await, new_story());
    let [.., invoice] = add_subscriber(&mut s);
    s.fail_invoice(&invoice, 1, Some(DAY));
    env.deliver_story(&mut s, MINUTE).await;
    // Store the payment event, but delay its job so that the interpreter does not process it yet.
    env.execute("ALTER TABLE outbox ALTER due_at SET DEFAULT billhook_now() + interval '5 minutes'").await;
    s.at(MINUTE).pay_invoice(&invoice);
    env.deliver_story(&mut s, 2 * MINUTE + 3).await;
    assert_eq!(env.list_messages().await, ["payment_failed pending"]);
    assert_eq!(env.list_reasons().await, ["an event for the same customer is not interpreted yet"]);
    env.set_clock(time(6 * MINUTE)).await;
    env.run_until(HOUR).await;
    assert_eq!(env.list_messages().await, ["payment_failed suppressed_stale", "receipt sent"]);
    assert_eq!(env.list_emails().len(), 1);
}

#[tokio::test]
async fn dead_lettered_event_holds_its_customers_notices() {
    let (env, mut s) = (TestEnvironment::started("").await, new_story());
    let [.., invoice] = add_subscriber(&mut s);
    s.fail_invoice(&invoice, 1, Some(DAY));
    s.at(5).pay_invoice(&invoice).event["data"]["object"]["currency"] = 7.into();
    env.deliver_story(&mut s, HOUR).await;
    assert_eq!((env.list_messages().await, env.list_emails()), (vec!["payment_failed held".into()], vec![]));
}

#[tokio::test]
async fn a_provider_that_refuses_and_then_recovers_gets_one_email() {
    let env = send_receipt_with_faults("resend", "", &[Fault::Busy; 3]).await;
    assert_eq!((env.list_messages().await, env.list_emails().len()), (vec!["receipt sent".into()], 1));
    assert_eq!(list_attempts(&env).await[2..], ["transient http_429_rate_limit_exceeded", "accepted"]);
    let waits = env.query_column("SELECT extract(epoch FROM started_at - lag(started_at) OVER (ORDER BY number))::text FROM attempts OFFSET 1").await;
    for (wait, nominal_delay) in waits.iter().zip([5.0, 10.0, 20.0]) {
        assert!((0.74 * nominal_delay..1.26 * nominal_delay).contains(&wait.parse::<f64>().unwrap()), "{waits:?}");
    }
}

#[tokio::test]
async fn a_message_that_is_out_of_attempts_is_a_dead_letter() {
    let env = send_receipt_with_faults("resend", "provider.max_attempts = 3", &[Fault::Busy; 9]).await;
    assert_eq!((env.list_messages().await, list_attempts(&env).await.len()), (vec!["receipt dead_letter".into()], 3));
}

#[tokio::test]
async fn an_account_problem_pauses_the_provider_and_spends_no_attempts() {
    let env = send_receipt_with_faults("resend", "provider.max_attempts = 1", &[Fault::Account; 3]).await;
    assert_eq!((env.list_messages().await, env.list_emails().len()), (vec!["receipt sent".into()], 1));
    assert_eq!(env.query_column("SELECT pause_reason FROM provider_gates").await, ["http_429_monthly_quota_exceeded"]);
}

#[tokio::test]
async fn a_paused_provider_is_sent_nothing_until_the_pause_ends() {
    let (mut env, mut s) = (TestEnvironment::started("").await, new_story());
    env.provider.state().faults.push_back(Fault::Account);
    let [_, subscription, invoice] = add_subscriber(&mut s);
    s.pay_invoice(&invoice);
    env.deliver_story(&mut s, 0).await;
    env.restart("mailer").await;
    let second = s.add_invoice(&subscription, json!({}));
    s.pay_invoice(&second);
    env.deliver_all(&mut s).await;
    let published = "SELECT 'yes' FROM outbox WHERE message_id IS NOT NULL AND published_until IS NOT NULL";
    wait_until("the second receipt's job is published", async || !env.query_column(published).await.is_empty()).await;
    env.stop("mailer").await;
    assert_eq!(env.provider.state().sends.len(), 1);
    env.start("mailer").await;
    env.set_clock(time(61)).await;
    env.wait_until_idle().await;
    assert_eq!(env.list_emails().len(), 2);
}

#[tokio::test]
async fn lost_resend_response_is_resolved_by_a_retry_with_the_same_idempotency_key() {
    let env = send_receipt_with_faults("resend", "", &[Fault::DropReply]).await;
    assert_eq!((env.list_messages().await, env.list_emails().len()), (vec!["receipt sent".into()], 1));
    assert_eq!(list_attempts(&env).await, ["ambiguous connection_lost", "accepted"]);
    let keys: Vec<String> = env.provider.state().keys.keys().cloned().collect();
    assert_eq!(keys, env.query_column("SELECT id::text FROM messages").await);
}

#[tokio::test]
async fn smtp_drops_the_reply_and_the_message_is_ambiguous() {
    let env = send_receipt_with_faults("smtp", "", &[Fault::DropReply]).await;
    assert_eq!((env.list_messages().await, env.list_emails().len()), (vec!["receipt ambiguous".into()], 1));
    assert_eq!(list_attempts(&env).await, ["ambiguous smtp_body_broken"]);
}

#[tokio::test]
async fn when_ambiguous_resend_sends_a_possible_duplicate() {
    let env = send_receipt_with_faults("smtp", "messages.receipt.when_ambiguous = 'resend'", &[Fault::DropReply]).await;
    let emails = env.list_emails();
    assert_eq!(
        (env.list_messages().await, emails.len(), &emails[0].html),
        (vec!["receipt sent".into()], 2, &emails[1].html)
    );
}

#[tokio::test]
async fn retry_reuses_the_rendered_body_and_stops_after_the_idempotency_key_expires() {
    for (later, state, sends) in [(HOUR, "receipt sent", 2), (DAY, "receipt ambiguous", 1)] {
        let (mut env, mut s) = (TestEnvironment::started("").await, new_story());
        env.provider.state().faults.push_back(Fault::DropReply);
        let [.., invoice] = add_subscriber(&mut s);
        s.pay_invoice(&invoice);
        env.deliver_story(&mut s, 0).await;
        env.set("BILLHOOK_BRAND__NAME", "Renamed");
        env.restart("mailer").await;
        env.set_clock(time(later)).await;
        env.run_until(later).await;
        let sent = env.provider.state().sends.len();
        assert_eq!((env.list_messages().await, env.list_emails().len(), sent), (vec![state.into()], 1, sends));
    }
}

#[tokio::test]
async fn ambiguous_notice_that_becomes_stale_is_abandoned() {
    let (env, mut s) = (TestEnvironment::started("").await, new_story());
    env.provider.state().faults.push_back(Fault::DropRequest);
    let [.., invoice] = add_subscriber(&mut s);
    s.fail_invoice(&invoice, 1, None);
    s.at(2 * MINUTE + 1).pay_invoice(&invoice);
    env.deliver_story(&mut s, HOUR).await;
    assert_eq!(env.list_messages().await, ["payment_failed abandoned", "payment_recovered sent"]);
    assert_eq!(env.list_emails().len(), 1);
}

#[tokio::test]
async fn a_notice_abandoned_late_does_not_count_as_the_last_one_sent() {
    let (env, mut s) = (TestEnvironment::started("messages.hold = '0s'").await, new_story());
    env.provider.state().faults.push_back(Fault::AcceptThenFail);
    let [_, subscription, _] = add_subscriber(&mut s);
    for (at, cancel_at) in [(0, Some(START + DAY)), (1, None), (HOUR, Some(START + DAY))] {
        s.at(at).update_subscription(&subscription, json!({"cancel_at": cancel_at}));
    }
    env.deliver_story(&mut s, 2 * HOUR).await;
    assert_eq!(
        env.list_messages().await,
        ["cancellation_scheduled abandoned", "cancellation_reversed sent", "cancellation_scheduled sent"]
    );
}

#[tokio::test]
async fn burst_of_reminders_does_not_delay_a_receipt() {
    let (mut env, mut s) = (
        TestEnvironment::new("resend", "messages.hold = '0s'").await.with("BILLHOOK_PROVIDER__RATE_LIMIT", "4"),
        new_story(),
    );
    env.use_real_clock().await;
    env.start("ingress").await;
    env.start("interpreter").await;
    let now = jiff::Timestamp::now().as_second() - START;
    let (customer, price) = (s.at(now).add_customer("kim@example.com"), s.add_price("Pro", 4900));
    for _ in 0..90 {
        s.add_subscription(&customer, &price, json!({"status": "trialing", "trial_end": START + now + DAY}));
    }
    env.deliver_all(&mut s).await;
    env.start("mailer").await;
    wait_until("the burst has begun", async || !env.list_emails().is_empty()).await;
    add_purchases(&mut s, 1);
    env.deliver_all(&mut s).await;
    wait_until("the receipt is sent", async || env.list_recipients().contains(&"guest@example.org".into())).await;
    assert!(
        env.list_emails().len() < 45,
        "the receipt was delayed: {} emails were already sent",
        env.list_emails().len()
    );
}

#[tokio::test]
async fn pdf_and_archive_copy_are_included_and_a_missing_pdf_does_not_block_the_send() {
    let env = TestEnvironment::new("smtp", "brand.attach_pdf = true\nbrand.archive = 'archive@acme.example'").await;
    let (base, mut s) = (env.stripe.site.url(), new_story());
    let env = env.with("BILLHOOK_STRIPE__PDF_BASE", &base).with_pipeline_services().await;
    let [_, subscription, first] = add_subscriber(&mut s);
    s.pay_invoice(&first);
    for (at, link) in [(1, "https://pay.stripe.com/gone"), (2, "https://elsewhere.example/pdf")] {
        let invoice = s.at(at).add_invoice(&subscription, json!({"invoice_pdf": link}));
        s.pay_invoice(&invoice);
    }
    env.deliver_story(&mut s, HOUR).await;
    let sent: Vec<_> = env.list_emails().into_iter().map(|email| format!("{} {}", email.bcc, email.pdf)).collect();
    assert_eq!(
        sent,
        ["archive@acme.example JVBERi0xLjQgYSBzYW1wbGU=", "archive@acme.example ", "archive@acme.example "]
    );
}

#[tokio::test]
async fn acceptance_after_the_lease_expires_marks_the_message_sent() {
    let (env, mut s) = (TestEnvironment::new("smtp", "").await.with_pipeline_services().await, new_story());
    env.provider.state().faults.push_back(Fault::Slow(Duration::from_secs(6)));
    let [.., invoice] = add_subscriber(&mut s);
    s.pay_invoice(&invoice);
    env.deliver_all(&mut s).await;
    wait_until("the SMTP server has received the email", async || env.list_emails().len() == 1).await;
    env.set_clock(time(2 * MINUTE)).await;
    wait_until("the receipt is ambiguous", async || env.list_messages().await == ["receipt ambiguous"]).await;
    wait_until("the receipt is sent", async || env.list_messages().await == ["receipt sent"]).await;
    env.run_until(DAY).await;
    assert_eq!((list_attempts(&env).await, env.list_emails().len()), (vec!["accepted".into()], 1));
}

#[tokio::test]
async fn graceful_shutdown_completes_the_in_flight_send() {
    let (mut env, mut s) = (TestEnvironment::new("smtp", "").await.with_pipeline_services().await, new_story());
    env.provider.state().faults.push_back(Fault::Slow(Duration::from_secs(1)));
    let [.., invoice] = add_subscriber(&mut s);
    s.pay_invoice(&invoice);
    env.deliver_all(&mut s).await;
    wait_until("the SMTP server has received the email", async || env.list_emails().len() == 1).await;
    env.stop("mailer").await;
    assert_eq!(env.list_messages().await, ["receipt sent"]);
}

#[tokio::test]
async fn shadow_messages_are_never_sent_and_a_shadow_mailer_leaves_live_ones() {
    let (mut env, mut s) = (TestEnvironment::new("resend", "").await, new_story());
    let [_, subscription, live] = add_subscriber(&mut s);
    env.start("ingress").await;
    env.start("interpreter").await;
    env.set("BILLHOOK_DELIVERY", "shadow");
    env.start("mailer").await;
    s.pay_invoice(&live);
    env.deliver_story(&mut s, 0).await;
    assert_eq!(env.list_messages().await, ["receipt pending"]);

    env.restart("interpreter").await;
    env.set("BILLHOOK_DELIVERY", "live");
    env.restart("mailer").await;
    let shadow = s.at(1).add_invoice(&subscription, json!({}));
    s.pay_invoice(&shadow);
    env.deliver_story(&mut s, HOUR).await;
    assert_eq!(
        (env.list_messages().await, env.list_emails().len()),
        (vec!["receipt sent".into(), "receipt captured".into()], 1)
    );
}

#[tokio::test]
async fn two_mailers_share_one_rate_limit() {
    let (mut env, mut s) = (
        TestEnvironment::new("resend", "")
            .await
            .with("BILLHOOK_PROVIDER__RATE_LIMIT", "5")
            .with_pipeline_services()
            .await,
        new_story(),
    );
    env.start("mailer").await;
    env.use_real_clock().await;
    s.at(jiff::Timestamp::now().as_second() - START);
    for _ in 0..12 {
        add_purchases(&mut s, 1);
        env.deliver_all(&mut s).await;
        // Wait so that each message is published in its own batch, and both mailers receive jobs.
        let unpublished = "SELECT 'yes' FROM outbox WHERE published_until IS NULL OR event_id IS NOT NULL";
        wait_until("the message's job is published", async || env.query_column(unpublished).await.is_empty()).await;
    }
    env.wait_until_idle().await;
    let span =
        env.query_column("SELECT extract(epoch FROM max(started_at) - min(started_at))::text FROM attempts").await;
    assert!(env.list_emails().len() == 12 && span[0].parse::<f64>().unwrap() >= 2.0, "{span:?}");
}

#[tokio::test]
async fn claims_that_overlap_send_a_backlog_once() {
    // Use SMTP, which has no idempotency key that could mask a duplicate.
    let env = TestEnvironment::new("smtp", "").await.with("BILLHOOK_PROVIDER__CONCURRENCY", "64");
    let (mut env, mut s) = (env.with("BILLHOOK_PROVIDER__RATE_LIMIT", "0"), new_story());
    env.start("ingress").await;
    env.start("interpreter").await;
    for guest in 0..150 {
        let session = s.add_checkout_session(&format!("guest{guest}@example.org"), json!({}));
        s.emit("checkout.session.completed", &session, json!({}));
    }
    env.deliver_all(&mut s).await;
    wait_until("all 150 messages are created", async || env.list_messages().await.len() == 150).await;
    env.start("mailer").await;
    // A graceful shutdown completes both claimed batches.
    wait_until("the first email is sent", async || !env.list_emails().is_empty()).await;
    env.stop("mailer").await;
    assert!(!env.list_messages().await.contains(&"receipt sending".into()));
    // A job that the mailer had taken and not claimed is published again after 30 seconds.
    env.set_clock(time(60)).await;
    env.start("mailer").await;
    env.run_until(60).await;
    assert_eq!(env.list_messages().await, ["receipt sent"; 150]);
    assert_eq!(
        (env.list_emails().len(), std::collections::BTreeSet::from_iter(env.list_recipients()).len()),
        (150, 150)
    );
}

//! Tests of team alerts and the finance ledger.

use base64::Engine;
use billhook_testkit::providers::{FakeProvider, Fault, Report};
use billhook_testkit::story::{DAY, HOUR, MINUTE};
use serde_json::json;

use crate::deliveries::build_report;
use crate::harness::*;

/// Sets the clock to `at`, and waits until the periodic job `name` has run.
async fn run_periodic_job(env: &TestEnvironment, name: &str, at: i64) {
    env.set_clock(time(at)).await;
    let done = format!("SELECT name FROM chores WHERE name = '{name}' AND done_at = billhook_now()");
    wait_until("the periodic job has run", async || env.query_column(&done).await.len() == 1).await;
}

fn collect_alert_text(fake: &FakeProvider) -> String {
    fake.inbox().emails().into_iter().map(|note| note.text).collect()
}

#[tokio::test]
async fn each_alert_is_sent_once_and_many_make_one_digest() {
    let settings =
        "brand.reply_to = 'team@acme.example'\nslack.alerts = true\nalerts.failed_payment_above = ['40 USD']";
    let (mut env, mut s) = (TestEnvironment::new("resend", settings).await, new_story());
    let slack = env.attach_fake("slack", "slack");
    let env = env.with_pipeline_services().await;
    let [customer, subscription, invoice] = add_subscriber(&mut s);
    s.fail_invoice(&invoice, 1, None);
    let intent = s.add_payment_intent(Some(&customer), None, json!({}));
    let charge = s.add_charge(&intent, json!({}));
    let dispute = s.add(
        "dp",
        json!({"object": "dispute", "charge": charge, "amount": 4900, "currency": "usd", "status": "needs_response"}),
        json!({}),
    );
    s.emit("charge.dispute.created", &dispute, json!({}));
    let refund = s.add_refund(&charge, 100);
    s.emit("refund.failed", &refund, json!({"status": "failed"}));
    let nameless = s.add_checkout_session("", json!({}));
    s.emit("checkout.session.completed", &nameless, json!({}));
    env.deliver_story(&mut s, 2 * HOUR).await;
    build_report(
        &env,
        env.list_emails().iter().find(|email| email.to == "kim@example.com").unwrap(),
        Report::HardBounce,
        2 * HOUR,
    )
    .await;
    run_periodic_job(&env, "alerts", 3 * HOUR).await;
    env.wait_until_idle().await;
    let before = slack.inbox().emails().len();

    for _ in 0..30 {
        let old = s.at(-8 * DAY).add_checkout_session("guest@example.org", json!({}));
        s.emit("checkout.session.completed", &old, json!({}));
    }
    let broken = s.at(3 * HOUR).add_invoice(&subscription, json!({"total": "much"}));
    s.pay_invoice(&broken);
    env.deliver_all(&mut s).await;
    for _ in 0..5 {
        let unauthenticated =
            billhook_testkit::stripe::Endpoint::new(env.url("/webhooks/stripe"), "whsec_old").unwrap();
        assert_eq!(unauthenticated.deliver("{}").await.unwrap().0, 400);
    }
    env.wait_until_idle().await;
    wait_until("the signature failure alert is stored", async || {
        env.query_column("SELECT key FROM alerts WHERE NOT is_told").await.len() == 1
    })
    .await;
    for hour in [4, 5] {
        run_periodic_job(&env, "alerts", hour * HOUR).await;
        env.wait_until_idle().await;
    }
    let (output_text, digest) = (collect_alert_text(&slack), slack.inbox().emails().pop().unwrap());
    assert_eq!((slack.inbox().emails().len() - before, &*digest.subject), (1, "billhook: 32 things need attention"));
    for part in [
        &format!("A dispute was opened (1)\n- {dispute}, 49.00 USD"),
        &format!("A refund failed (1)\n- {refund}, 1.00 USD"),
        &format!("A large payment failed (1)\n- {invoice}, 49.00 USD"),
        "A message has no recipient (1)",
        "A payment notice did not reach its customer (1)",
        "A message is held (30)",
        "and 20 more",
        "An event could not be interpreted (1)",
        "Stripe's signatures keep failing (1)",
    ] {
        assert_eq!(output_text.matches(part).count(), 1, "{part}: {output_text}");
    }
    let to_team = env.list_emails().into_iter().filter(|email| email.to == "team@acme.example");
    assert!(
        to_team.map(|email| email.text).collect::<String>() == output_text && !output_text.contains('@'),
        "{output_text}"
    );
}

#[tokio::test]
async fn provider_failure_and_missing_stripe_events_are_alerted_on_other_channels() {
    let (mut env, mut s) =
        (TestEnvironment::new("resend", "alerts.to = ['team@acme.example']\nslack.alerts = true").await, new_story());
    let (slack, second_fake) = (env.attach_fake("slack", "slack"), env.attach_fake("smtp", "alerts.provider"));
    let env = env.with_pipeline_services().await;
    env.execute(
        "INSERT INTO tallies SELECT billhook_now() - n * interval '4 hours', 1, 0, 0, 0 FROM generate_series(1, 20) n",
    )
    .await;
    let [_, _, invoice] = add_subscriber(&mut s);
    s.pay_invoice(&invoice);
    env.provider.state().faults.extend([Fault::Account; 99]);
    env.deliver_all(&mut s).await;
    wait_until("the provider is paused and the receipt is in retry_wait", async || {
        env.list_messages().await == ["receipt retry_wait"]
    })
    .await;
    run_periodic_job(&env, "tally", 6 * MINUTE).await;
    let wait_for_alert_on_both_channels = async |part: &str| {
        wait_until(part, async || [&slack, &second_fake].iter().all(|fake| collect_alert_text(fake).contains(part)))
            .await
    };
    wait_for_alert_on_both_channels("A provider is paused (1)\n- resend, http_429_monthly_quota_exceeded").await;
    run_periodic_job(&env, "alerts", 7 * HOUR).await;
    assert_eq!(env.query_column("SELECT key FROM alerts WHERE key LIKE 'silence%'").await, [""; 0]);
    run_periodic_job(&env, "alerts", 9 * HOUR).await;
    wait_for_alert_on_both_channels("no event has come since 2026-03-02 10:00 UTC").await;
    assert_eq!(env.list_emails(), []);
}

#[tokio::test]
async fn ledger_is_identical_in_the_cli_api_and_monthly_email() {
    let (mut env, mut s) =
        (TestEnvironment::started("finance.to = ['books@acme.example']").await.with_console().await, new_story());
    env.start("interpreter").await;
    let [customer, subscription, recovered] = add_subscriber(&mut s);
    s.emit("customer.updated", &customer, json!({"name": "=HYPERLINK(\"x\",\"é\")"}));
    s.emit("invoice.updated", &recovered, json!({"number": "0007"}));
    s.at(1).fail_invoice(&recovered, 1, None);
    s.at(DAY).pay_invoice(&recovered);
    let intent = s.add_payment_intent(Some(&customer), None, json!({}));
    let charge = s.add_charge(&intent, json!({}));
    let refund = s.at(2 * DAY).add_refund(&charge, 1005);
    let session = s.at(3 * DAY).add_checkout_session("guest@example.org", json!({"currency": "jpy"}));
    s.emit("checkout.session.completed", &session, json!({}));
    let april = s.at(29 * DAY + 15 * HOUR).add_invoice(&subscription, json!({}));
    s.pay_invoice(&april);
    env.deliver_story(&mut s, 29 * DAY + 16 * HOUR).await;
    build_report(&env, &env.list_emails()[0], Report::Delivered, HOUR).await;

    let name = r#""'=HYPERLINK(""x"",""é"")""#;
    let expected = format!(
        "\u{feff}time,entry,amount,currency,number,object,customer,name,account_id,stripe_account,message,delivery,reason\r\n\
         2026-03-02T10:00:01Z,failure,49.00,USD,'0007,{recovered},{customer},{name},,,sent,delivered,\r\n\
         2026-03-03T10:00:00Z,recovery,49.00,USD,'0007,{recovered},{customer},{name},,,sent,,\r\n\
         2026-03-04T10:00:00Z,refund,10.05,USD,,{refund},{customer},{name},,,sent,,\r\n\
         2026-03-05T10:00:00Z,payment,2500,JPY,,{session},,Sample Guest,,,sent,,\r\n"
    );
    assert_eq!(env.run_command("ledger --until 2026-03-31").await, expected);
    let reply = env
        .build_console_request(reqwest::Method::GET, "/api/v1/ledger.csv?until=2026-03-31")
        .bearer_auth(ADMIN_TOKEN)
        .send()
        .await
        .unwrap();
    assert_eq!(reply.bytes().await.unwrap(), expected.as_bytes());
    assert_eq!(env.run_command("ledger --mode test").await.lines().count(), 1);

    let summaries = || Vec::from_iter(env.list_emails().into_iter().filter(|email| email.to == "books@acme.example"));
    assert_eq!(summaries(), []);
    for day in [30, 31] {
        run_periodic_job(&env, "monthly summary", day * DAY).await;
        env.wait_until_idle().await;
    }
    let [summary] = &summaries()[..] else { panic!("expected exactly one summary") };
    assert!(
        summary.subject == "Billing summary for 2026-03"
            && summary.text.contains("Paid after a failure: 1, for 49.00 USD"),
        "{summary:?}"
    );
    assert_eq!(base64::engine::general_purpose::STANDARD.decode(&summary.pdf).unwrap(), expected.as_bytes());
    // `object_id` is hashed into the message id, so changing its format would resend the summary after an upgrade.
    assert_eq!(
        env.query_column("SELECT object_id FROM messages WHERE kind = 'monthly_summary'").await,
        ["month_2026-03"]
    );
}

#[tokio::test]
async fn ledger_keeps_historical_amounts_and_offsets_a_cancelled_refund() {
    let (env, mut s) = (TestEnvironment::started("").await, new_story());
    let [customer, _, invoice] = add_subscriber(&mut s);
    s.at(1).fail_invoice(&invoice, 1, None);
    s.at(HOUR).emit("invoice.updated", &invoice, json!({"amount_due": 2000}));
    s.at(2 * HOUR).pay_invoice(&invoice);
    let intent = s.add_payment_intent(Some(&customer), None, json!({}));
    let charge = s.add_charge(&intent, json!({}));
    let refund = s.at(3 * HOUR).add_refund(&charge, 700);
    s.at(4 * HOUR).emit("refund.updated", &refund, json!({"status": "canceled"}));
    let never_begun = s.add("re", s.object(&refund).clone(), json!({"id": "re_never"}));
    s.emit("refund.updated", &never_begun, json!({}));
    env.deliver_story(&mut s, DAY).await;
    let entries = async || {
        let ledger = env.run_command("ledger").await;
        Vec::from_iter(ledger.lines().skip(1).map(|line| Vec::from_iter(line.split(',').skip(1).take(2)).join(" ")))
    };
    let before = entries().await;
    assert_eq!(before, ["failure 49.00", "recovery 20.00", "refund 7.00", "refund_cancelled 7.00"]);
    env.run_command(&format!("erase {customer} --yes --reason asked")).await;
    assert_eq!(entries().await, before);
}

#[tokio::test]
async fn the_ledger_has_a_standalone_charge_and_counts_no_payment_twice() {
    let (env, mut s) = (TestEnvironment::started("").await, new_story());
    let [customer, subscription, linked] = add_subscriber(&mut s);
    let charge = |s: &mut billhook_testkit::story::Story, intent: &str, amount: i64| {
        let charge = s.add_charge(intent, json!({"amount": amount, "amount_captured": amount}));
        s.emit("charge.succeeded", &charge, json!({}));
    };
    let intent = s.add_payment_intent(Some(&customer), Some(&linked), json!({}));
    let link =
        s.objects().find(|object| object["object"] == "invoice_payment").unwrap()["id"].as_str().unwrap().to_owned();
    charge(&mut s, &intent, 4900);
    s.emit("invoice_payment.paid", &link, json!({"status": "paid"}));
    s.pay_invoice(&linked);
    let intent = s.at(HOUR).add_payment_intent(Some(&customer), None, json!({}));
    charge(&mut s, &intent, 1500);
    // No `invoice_payment.paid` arrives for this invoice.
    let unlinked = s.at(3 * DAY).add_invoice(&subscription, json!({}));
    let intent = s.add_payment_intent(Some(&customer), Some(&unlinked), json!({}));
    charge(&mut s, &intent, 4900);
    s.pay_invoice(&unlinked);
    env.deliver_story(&mut s, 4 * DAY).await;
    let ledger = env.run_command("ledger").await;
    let amounts = Vec::from_iter(ledger.lines().skip(1).map(|line| line.split(',').nth(2).unwrap()));
    assert_eq!(amounts, ["49.00", "15.00", "49.00"]);
}

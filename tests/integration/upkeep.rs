//! Restores, retention, erasure and the rotation of the secret key.

use billhook_testkit::providers::{Fault, Report};
use billhook_testkit::story::{DAY, HOUR};
use serde_json::json;

use crate::deliveries::build_report;
use crate::harness::*;

const SERVICES: [&str; 3] = ["ingress", "interpreter", "mailer"];

async fn list_tables(env: &TestEnvironment) -> Vec<String> {
    env.query_column("SELECT tablename::text FROM pg_tables WHERE schemaname = 'public' ORDER BY 1 DESC").await
}

#[tokio::test]
async fn restore_holds_messages_that_may_already_have_been_sent() {
    let (mut env, mut s) = (TestEnvironment::new("smtp", "").await.with_pipeline_services().await, new_story());
    let [customer, subscription, unpaid] = add_subscriber(&mut s);
    let price = s.get_field(&subscription, "/items/data/0/price/id");
    s.add_subscription(&customer, &price, json!({"status": "trialing", "trial_end": s.time(9 * DAY)}));
    s.fail_invoice(&unpaid, 1, None);
    env.deliver_story(&mut s, 1).await;
    let tables: Vec<String> =
        list_tables(&env).await.into_iter().filter(|table| !["moved_clock", "actions"].contains(&&**table)).collect();
    env.execute(
        &tables.iter().map(|table| format!("CREATE TABLE backup_{table} AS TABLE {table};")).collect::<String>(),
    )
    .await;

    let paid = s.at(DAY).add_invoice(&subscription, json!({}));
    let expired_event = s.pay_invoice(&paid).event.clone();
    env.deliver_story(&mut s, 3 * DAY).await;
    assert_eq!(env.list_emails().len(), 4);
    for name in SERVICES {
        env.stop(name).await;
    }
    for table in &tables {
        // As in a dump, the generated columns are left out.
        let stored =
            format!("attrelid = '{table}'::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''");
        let columns =
            env.query_column(&format!("SELECT quote_ident(attname) FROM pg_attribute WHERE {stored}")).await.join(", ");
        let fill =
            format!("INSERT INTO {table} ({columns}) OVERRIDING SYSTEM VALUE SELECT {columns} FROM backup_{table}");
        env.execute(&format!("TRUNCATE {table}; {fill}")).await;
    }
    let output_text = env.run_command("restored").await;
    assert!(
        output_text.contains("ends at about 2026-03-02 10:00:00") && output_text.ends_with("now held: 2.\n"),
        "{output_text}"
    );

    let env = env.with_pipeline_services().await;
    env.deliver(&expired_event).await;
    let new = s.at(4 * DAY).add_invoice(&subscription, json!({}));
    s.pay_invoice(&new);
    env.deliver_story(&mut s, 4 * DAY).await;
    let messages = env.query_column("SELECT kind || ' ' || state FROM messages ORDER BY 1").await;
    assert_eq!(
        messages,
        ["payment_failed held", "receipt held", "receipt sent", "trial_ending held", "trial_started held"]
    );
    assert_eq!(env.list_emails().len(), 5);
    assert!(
        env.run_command("release --kind receipt --dry-run")
            .await
            .ends_with("at most: 1. The customer may already have 1 of them.\n")
    );
}

#[tokio::test]
async fn trial_reminder_whose_timer_was_lost_in_a_restore_is_held() {
    let (env, mut s) = (TestEnvironment::started("").await, new_story());
    let (customer, price) = (s.add_customer("kim@example.com"), s.add_price("Pro", 4900));
    let trial = s.add_subscription(&customer, &price, json!({"status": "trialing", "trial_end": s.time(14 * DAY)}));
    env.set_clock(time(8 * DAY)).await;
    env.run_command("restored").await;
    env.deliver_all(&mut s).await;
    s.at(11 * DAY).emit("customer.subscription.trial_will_end", &trial, json!({}));
    env.deliver_story(&mut s, 12 * DAY).await;
    assert_eq!(env.list_messages().await, ["trial_started held", "trial_ending held"]);
}

#[tokio::test]
async fn erasing_one_customer_keeps_anothers_complaint() {
    let (env, mut s) = (TestEnvironment::started("").await, new_story());
    let ([erased, _, first], [other, _, second]) = (add_subscriber(&mut s), add_subscriber(&mut s));
    s.pay_invoice(&first);
    s.at(HOUR).pay_invoice(&second);
    env.deliver_story(&mut s, HOUR).await;
    build_report(&env, &env.list_emails()[1], Report::Complained, HOUR).await;
    let (status, _, output_text) = env.try_run_command(&format!("erase {erased} --yes -m request")).await;
    assert!(status == 0 && output_text.contains(&other), "{output_text}");
    assert_eq!(env.query_column("SELECT cause FROM suppressions").await, ["a complaint"]);
}

#[tokio::test]
async fn retention_deletes_old_bodies_and_keeps_keys_and_unfinished_work() {
    let (env, mut s) = (TestEnvironment::new("postmark", "").await.with_pipeline_services().await, new_story());
    let [_, subscription, sent] = add_subscriber(&mut s);
    let again = s.pay_invoice(&sent).event.clone();
    env.deliver_story(&mut s, 1).await;
    build_report(&env, &env.list_emails()[0], Report::Delivered, 1).await;
    let (refused, broken) =
        (s.at(2).add_invoice(&subscription, json!({})), s.add_invoice(&subscription, json!({"total": "much"})));
    env.provider.state().faults.push_back(Fault::Rejected);
    s.pay_invoice(&refused);
    s.pay_invoice(&broken);
    env.deliver_story(&mut s, HOUR).await;
    let count = "SELECT concat_ws(' ', (SELECT count(*) FROM event_bodies), (SELECT count(*) FROM delivery_webhooks), (SELECT count(*) FROM message_bodies))";
    for (days, expected) in [(89, "6 1 2"), (91, "1 0 2"), (401, "1 0 1")] {
        env.run_until(days * DAY).await;
        let done = "SELECT name FROM chores WHERE name = 'retention' AND done_at = billhook_now()";
        wait_until("retention has run", async || env.query_column(done).await.len() == 1).await;
        assert_eq!(env.query_column(count).await, [expected], "after {days} days");
    }
    assert_eq!(env.endpoint().deliver(again.to_string()).await.unwrap().1, "already stored\n");
    let (status, _, errors) = env.try_run_command(&format!("replay {} -m x", again["id"].as_str().unwrap())).await;
    assert!(status == 1 && errors.contains("no longer kept"), "{errors}");
    s.at(401 * DAY).emit("invoice.paid", &sent, json!({}));
    env.deliver_story(&mut s, 402 * DAY).await;
    assert_eq!(env.list_messages().await, ["receipt sent", "receipt dead_letter"]);
}

#[tokio::test]
async fn erased_customer_data_is_removed_and_not_recreated_by_later_events() {
    let (env, mut s) = (
        TestEnvironment::new("resend", "")
            .await
            .with("STRIPE_API_KEY", "rk_live_1")
            .with_pipeline_services()
            .await
            .with_console()
            .await,
        new_story(),
    );
    let [customer, subscription, paid] = add_subscriber(&mut s);
    s.emit("customer.updated", &customer, json!({"email": "kim@new.example"}));
    s.emit("invoice.updated", &paid, json!({"customer_address": {"line1": "1 Secret Street"}}));
    s.pay_invoice(&paid);
    let intent = s.add_payment_intent(Some(&customer), None, json!({}));
    let charge = s.add_charge(&intent, json!({"billing_details": {"email": "kim@card.example"}}));
    s.emit("charge.succeeded", &charge, json!({}));
    let dispute =
        json!({"object": "dispute", "charge": charge, "amount": 1, "currency": "usd", "status": "needs_response"});
    let dispute = s.add("dp", dispute, json!({}));
    s.emit("charge.dispute.created", &dispute, json!({}));
    let session = s.add_checkout_session("guest@example.org", json!({}));
    s.at(1).emit("checkout.session.completed", &session, json!({}));
    env.deliver_story(&mut s, HOUR).await;
    build_report(&env, &env.list_emails()[0], Report::HardBounce, HOUR).await;
    let resend = json!({"id": env.list_emails()[0].message_id, "action": "resend", "to": "kim@other.example", "reason": "kim@other.example asked"});
    env.post("/actions", resend).await;
    let unpaid = s.at(HOUR).add_invoice(&subscription, json!({}));
    s.fail_invoice(&unpaid, 1, Some(3 * DAY));
    env.deliver_story(&mut s, HOUR).await;
    let traces = async || {
        let mut traces = Vec::new();
        for table in list_tables(&env).await {
            let query = format!(
                "SELECT '{table}' FROM {table} t WHERE t::text ~* 'kim@|Sample Customer|Secret Street' LIMIT 1"
            );
            traces.extend(env.query_column(&query).await);
        }
        // Only the bodies that belong to the product and the guest may remain after the erasure.
        let bodies = "SELECT concat_ws(' ', (SELECT count(*) FROM event_bodies), (SELECT count(*) FROM delivery_webhooks), (SELECT count(*) FROM message_bodies))";
        (traces, env.query_column(bodies).await.remove(0))
    };
    assert_eq!(traces().await.0, ["transitions", "suppressions", "objects", "messages", "actions"]);

    assert_eq!(env.try_run_command(&format!("erase {customer} -m request")).await.0, 1);
    let product = s.get_field(&subscription, "/items/data/0/price/product");
    assert!(env.try_run_command(&format!("erase {product} --yes -m slip")).await.2.contains("names nobody"));
    env.run_command(&format!("erase {customer} --yes -m kim@new.example")).await;
    assert_eq!(traces().await, (vec![], "2 0 1".into()));

    s.at(DAY).pay_invoice(&unpaid);
    s.emit("invoice.paid", &paid, json!({}));
    s.emit("charge.dispute.closed", &dispute, json!({"status": "won"}));
    s.emit("invoice.updated", &paid, json!({"total": "unreadable"}));
    s.emit("customer.updated", &customer, json!({"name": "Sample Customer II"}));
    s.deliveries.iter().for_each(|delivery| env.stripe.put(&delivery.event));
    s.objects().for_each(|object| env.stripe.put(object));
    env.run_until(2 * DAY).await;
    assert!(env.run_command("reconcile --json").await.contains(r#""missed_events":5"#));
    env.run_until(40 * DAY).await;
    // The third event body is that of the price, which the catch-up has imported.
    assert_eq!((traces().await, env.list_emails().len()), ((vec![], "3 0 1".into()), 3));
    assert_eq!(
        env.try_post("/actions", json!({"id": env.list_emails()[0].message_id, "action": "resend"})).await.0,
        409
    );
    assert_eq!(env.get_json(&format!("/customers/{customer}/state?live=true")).await["objects"], json!([]));
}

#[tokio::test]
async fn stored_bodies_decrypt_after_secret_key_rotation() {
    const NEW_KEY: &str = "bmV3IGtleSBuZXcga2V5IG5ldyBrZXkgbmV3IGtleSE=";
    let (mut env, mut s) = (TestEnvironment::started("").await, new_story());
    let [_, _, invoice] = add_subscriber(&mut s);
    s.pay_invoice(&invoice);
    env.deliver_story(&mut s, HOUR).await;
    env.set("BILLHOOK_SECRET_KEY", NEW_KEY);
    assert!(env.try_run_command("replay --all --dry-run").await.2.contains("does not unwrap"));
    for keys in [format!("{SECRET_KEY},{NEW_KEY}"), format!("{NEW_KEY},{SECRET_KEY}"), NEW_KEY.to_owned()] {
        env.set("BILLHOOK_SECRET_KEY", &keys);
        for name in SERVICES {
            env.restart(name).await;
        }
    }
    let (mut env, sent) = (env.with_console().await, |env: &TestEnvironment| env.list_emails().remove(0));
    assert_eq!(env.get_json(&format!("/messages/{}", sent(&env).message_id)).await["email"]["html"], sent(&env).html);
    assert_eq!(env.run_bulk("replay", json!({})).await, [4, 0]);
    assert_eq!(env.query_column("SELECT DISTINCT state FROM events").await, ["processed"]);
    env.set("BILLHOOK_SECRET_KEY", SECRET_KEY);
    assert!(env.try_run_command("replay --all --dry-run").await.2.contains("does not unwrap"));
}

#[tokio::test]
async fn stored_email_decompresses_after_the_compression_dictionary_changes() {
    let (mut env, mut s) = (TestEnvironment::started("").await, new_story());
    for (hour, footer) in [(1, "The first footer"), (2, "Another one, which is longer")] {
        env.set("BILLHOOK_BRAND__FOOTER", footer);
        env.restart("mailer").await;
        // Delete the unused dictionary, as a restore from before the mailer's start would.
        env.execute("DELETE FROM dictionaries WHERE id NOT IN (SELECT dictionary FROM message_bodies)").await;
        let session = s.at(hour * 3600).add_checkout_session(&format!("guest{hour}@example.org"), json!({}));
        s.emit("checkout.session.completed", &session, json!({}));
        env.deliver_story(&mut s, hour * 3600 + 60).await;
    }
    assert_eq!(env.query_column("SELECT count(*)::text FROM dictionaries").await, ["2"]);
    let keyring =
        env.store.load_keyring(&billhook_store::SecretKeys::from_settings(&env.settings()).unwrap()).await.unwrap();
    assert_eq!(env.list_emails().len(), 2);
    for sent in env.list_emails() {
        let id = billhook_domain::MessageId(sent.message_id.parse().unwrap());
        let kept = env.store.begin().await.unwrap().load_body(&keyring, id).await.unwrap().unwrap();
        assert_eq!((kept.html, kept.text), (sent.html, sent.text));
    }
    assert_eq!(
        env.query_column("SELECT message_id::text FROM message_bodies WHERE length(sealed) > 2000").await,
        [""; 0]
    );
}

#[tokio::test]
async fn outbox_backlog_is_not_rescanned_per_batch_with_stale_statistics() {
    const BACKLOG_SIZE: usize = 50_000;
    let (mut env, mut s) = (TestEnvironment::new("resend", "").await, new_story());
    // Give the outbox the statistics of an emptied table, as autovacuum does, and then insert jobs that are due in the
    // future.
    let stale = format!(
        "ALTER TABLE outbox SET (autovacuum_enabled = off, vacuum_truncate = off);
         INSERT INTO outbox (queue, event_id, traceparent) SELECT 'events', -n, '' FROM generate_series(1, 1000) n;
         DELETE FROM outbox; ANALYZE;
         INSERT INTO outbox (queue, message_id, due_at, traceparent)
         SELECT 'email.urgent', gen_random_uuid(), '2999-01-01', '' FROM generate_series(1, {BACKLOG_SIZE})"
    );
    env.execute(&stale).await;
    // Postpone the periodic jobs, which are allowed to scan the entire outbox.
    env.execute("INSERT INTO chores (name, due_at) SELECT unnest('{inspect,alerts}'::text[]), '2999-01-01'").await;
    env.use_real_clock().await;
    let session = s.at(jiff::Timestamp::now().as_second() - START).add_checkout_session("guest@example.org", json!({}));
    s.emit("checkout.session.completed", &session, json!({}));
    let pods = [env.start_pod("ingress").await, env.start_pod("interpreter").await, env.start_pod("mailer").await];
    env.deliver_all(&mut s).await;
    wait_until("the receipt is sent", async || env.list_messages().await == ["receipt sent"]).await;
    for pod in pods {
        pod.stop().await;
    }
    // PostgreSQL flushes a connection's statistics when it closes.
    let connected =
        "SELECT 'one' FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'billhook'
                     AND query LIKE '%outbox%'";
    wait_until("the services' database connections are closed", async || env.query_column(connected).await.is_empty())
        .await;
    let read =
        "SELECT (seq_tup_read + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relid = t.relid))::text
                FROM pg_stat_user_tables t WHERE relname = 'outbox'";
    let read: usize = env.query_column(read).await[0].parse().unwrap();
    assert!((1..BACKLOG_SIZE / 2).contains(&read), "{read} rows");
}

//! Tests that operator actions on events and messages never send a stale or duplicate email.

use billhook_testkit::providers::Fault;
use billhook_testkit::story::{DAY, HOUR, MINUTE};
use serde_json::json;

use crate::harness::*;

async fn run_action(env: &TestEnvironment, action: &str, id: &str) -> u16 {
    let status = env.try_post("/actions", json!({"id": id, "action": action})).await.0;
    env.wait_until_idle().await;
    status
}

#[tokio::test]
async fn release_sends_only_previewed_messages_that_are_not_stale() {
    let (env, mut s) = (TestEnvironment::started("").await.with_console().await, new_story());
    let [_, subscription, unpaid] = add_subscriber(&mut s);
    let [settled, later] = [(); 2].map(|()| s.add_invoice(&subscription, json!({})));
    s.fail_invoice(&unpaid, 1, None).delay_delivery(8 * DAY);
    s.fail_invoice(&settled, 1, None).delay_delivery(8 * DAY);
    s.at(9 * DAY).emit("invoice.voided", &settled, json!({"status": "void"}));
    env.deliver_story(&mut s, 9 * DAY).await;
    let plan = env.post("/bulk/preview", json!({"action": "release", "filter": {}})).await;
    assert_eq!(
        (json!([plan["rows"], plan["emails"], plan["repeats"]]), env.list_emails().len()),
        (json!([2, 1, 0]), 0)
    );

    s.at(0).pay_invoice(&later).delay_delivery(10 * DAY);
    env.deliver_story(&mut s, 10 * DAY).await;
    env.post(
        "/bulk",
        json!({"action": "release", "filter": {}, "as_of": plan["as_of"], "reason": "the outage is over"}),
    )
    .await;
    env.run_until(11 * DAY).await;
    assert_eq!(env.list_messages().await, ["payment_failed sent", "payment_failed suppressed_stale", "receipt held"]);
    let log = &env.get_json("/actions").await["items"][0];
    assert_eq!(
        json!([log["actor"], log["verb"], log["changed"], log["reason"]]),
        json!(["admin", "release", 2, "the outage is over"])
    );

    let held = env.find_message_in_state("held").await;
    assert_eq!(env.try_post("/actions", json!({"id": held, "action": "cancel", "reason": " "})).await.0, 400);
    assert_eq!(
        [
            run_action(&env, "retry", &held).await,
            run_action(&env, "cancel", &held).await,
            run_action(&env, "release", &held).await
        ],
        [409, 200, 409]
    );
    assert_eq!(env.run_bulk("replay", json!({})).await, [7, 0]);
    assert_eq!(env.list_emails().len(), 1);
}

#[tokio::test]
async fn an_ambiguous_message_is_repeated_only_by_a_retry_that_warns_of_it() {
    let (env, mut s) =
        (TestEnvironment::new("smtp", "").await.with_pipeline_services().await.with_console().await, new_story());
    let [_, _, invoice] = add_subscriber(&mut s);
    env.provider.state().faults.extend([Fault::Rejected, Fault::DropReply]);
    s.pay_invoice(&invoice);
    env.deliver_story(&mut s, 8 * DAY).await;
    env.post("/suppressions/lift", json!({"address": "kim@example.com"})).await;
    assert_eq!(run_action(&env, "retry", &env.find_message_in_state("dead_letter").await).await, 200);
    let id = env.find_message_in_state("ambiguous").await;
    let (status, _, errors) = env.try_run_command("retry --state ambiguous -m sure").await;
    assert!(
        status == 1
            && errors.contains("at most: 1. The customer may already have 1 of them.")
            && errors.contains("--yes"),
        "{errors}"
    );
    assert_eq!(env.list_emails().len(), 1);
    env.run_command(&format!("retry {id} -m sure")).await;
    env.run_until(9 * DAY).await;
    assert_eq!(
        (env.list_messages().await, &env.list_emails()[1].html),
        (vec!["receipt sent".into()], &env.list_emails()[0].html)
    );
}

#[tokio::test]
async fn resend_has_its_own_id_is_rechecked_and_is_idempotent_per_key() {
    let (env, mut s) =
        (TestEnvironment::started("messages.payment_failed.max_notices = 2").await.with_console().await, new_story());
    let [_, subscription, invoice] = add_subscriber(&mut s);
    env.provider.state().faults.push_back(Fault::Rejected);
    s.fail_invoice(&invoice, 1, None);
    env.deliver_story(&mut s, HOUR).await;
    let first = env.find_message_in_state("dead_letter").await;
    let resend = |to: &str, key: &str| json!({"id": first, "action": "resend", "to": to, "key": key});
    assert_eq!(env.try_post("/actions", resend("a@example.com, b@example.com", "0")).await.0, 400);
    for (key, status) in [("1", 200), ("1", 409), ("2", 200)] {
        assert_eq!(env.try_post("/actions", resend("Kim <right@example.com>", key)).await.0, status);
        env.wait_until_idle().await;
    }
    assert_eq!(
        (env.list_recipients(), env.find_message_in_state("cancelled").await),
        (vec!["right@example.com".into(); 2], first.clone())
    );
    assert_eq!(env.get_json("/search?q=right@example.com").await["people"].as_array().unwrap().len(), 1);

    // The three messages for the first payment attempt count as one notice, so the second attempt still gets a notice.
    s.at(4 * DAY).fail_invoice(&invoice, 2, None);
    let price = s.add_price("Max", 9900);
    s.update_subscription(&subscription, s.build_items(&price, 1, 30 * DAY));
    env.deliver_story(&mut s, 5 * DAY).await;
    assert_eq!(env.list_emails().len(), 4);
    assert_eq!(run_action(&env, "resend", &first).await, 200);
    assert_eq!(env.query_reasons("state = 'suppressed_stale'").await, ["a later attempt is known"]);
    assert_eq!(env.run_bulk("resend", json!({"type": "plan_changed"})).await, [1, 1]);
    assert_eq!(env.list_emails().len(), 5);
    // A bulk resend skips messages that were never sent.
    assert_eq!(
        env.run_bulk("resend", json!({"type": "payment_failed", "until": "2026-03-02", "object": invoice})).await,
        [1, 0]
    );
}

#[tokio::test]
async fn corrected_address_applies_to_later_resends_and_replaces_a_mistyped_one() {
    let (env, mut s) = (TestEnvironment::started("").await.with_console().await, new_story());
    let [customer, _, invoice] = add_subscriber(&mut s);
    s.pay_invoice(&invoice);
    env.deliver_story(&mut s, HOUR).await;
    let first = env.find_message_in_state("sent").await;
    env.provider.state().faults.push_back(Fault::Rejected);
    for to in [json!("typo@example.com"), json!("right@example.com"), json!(null)] {
        env.post("/actions", json!({"id": first, "action": "resend", "to": to})).await;
        env.wait_until_idle().await;
    }
    assert_eq!(env.list_recipients(), ["kim@example.com", "right@example.com", "right@example.com"]);
    assert_eq!(env.run_bulk("retry", json!({})).await, [0, 0]);
    for address in ["kim@example.com", "Typo@example.com", "right@example.com"] {
        assert_eq!(env.get_json(&format!("/search?q={address}")).await["people"][0]["id"], customer, "{address}");
    }
}

#[tokio::test]
async fn send_captured_sends_the_messages_in_a_date_range_only_in_live_mode() {
    let (mut env, mut s) = (
        TestEnvironment::new("resend", "")
            .await
            .with("BILLHOOK_DELIVERY", "shadow")
            .with_pipeline_services()
            .await
            .with_console()
            .await,
        new_story(),
    );
    let [_, subscription, early] = add_subscriber(&mut s);
    s.pay_invoice(&early);
    let invoice = s.at(DAY).add_invoice(&subscription, json!({}));
    s.fail_invoice(&invoice, 1, None);
    s.at(DAY + HOUR).pay_invoice(&invoice);
    env.deliver_story(&mut s, 2 * DAY).await;
    let range = json!({"since": "2026-03-03", "until": "2026-03-03"});
    assert_eq!(env.run_bulk("send_captured", range.clone()).await, [0, 0]);
    env.set("BILLHOOK_DELIVERY", "live");
    for name in ["interpreter", "mailer", "console"] {
        env.restart(name).await;
    }
    assert_eq!(
        [env.run_bulk("send_captured", range.clone()).await, env.run_bulk("send_captured", range).await],
        [[2, 1], [0, 0]]
    );
    env.run_until(3 * DAY).await;
    // An event created during shadow mode is captured, even if it arrives after the switch to live mode.
    let missed = s.at(DAY).add_invoice(&subscription, json!({}));
    s.pay_invoice(&missed).delay_delivery(2 * DAY);
    env.deliver_story(&mut s, 3 * DAY).await;
    // The customer never got the failure notice, so the receipt must not speak of a recovery.
    assert_eq!(
        env.list_messages().await,
        ["receipt captured", "payment_failed suppressed_stale", "receipt sent", "receipt captured"]
    );
}

#[tokio::test]
async fn mute_and_pause_defer_messages_without_losing_any() {
    let (env, mut s) = (TestEnvironment::started("").await.with_console().await, new_story());
    let [customer, subscription, invoice] = add_subscriber(&mut s);
    env.deliver_story(&mut s, 0).await;
    env.run_command(&format!("mute {customer} --for 2d -m calling")).await;
    s.fail_invoice(&invoice, 1, None);
    s.at(HOUR).pay_invoice(&invoice);
    env.deliver_story(&mut s, DAY).await;
    assert_eq!(
        (env.list_emails().len(), &*env.list_reasons().await[1]),
        (0, "the customer is muted until 2026-03-04T10:00:00Z")
    );
    env.run_until(2 * DAY).await;
    assert_eq!(env.list_messages().await, ["payment_failed suppressed_stale", "receipt sent"]);

    env.post(&format!("/customers/{customer}/mute"), json!({"until": "30d"})).await;
    let second = s.at(2 * DAY).add_invoice(&subscription, json!({}));
    s.pay_invoice(&second);
    env.deliver_story(&mut s, 2 * DAY).await;
    env.post("/sending/pause", json!({})).await;
    env.post(&format!("/customers/{customer}/unmute"), json!({})).await;
    // While sending is paused, the mailer skips the job. The job is published again when its lease expires.
    let published = async || {
        env.query_column("SELECT published_until::text FROM outbox WHERE published_until > billhook_now()").await
    };
    wait_until("the job is published", async || published().await.len() == 1).await;
    env.set_clock(time(2 * DAY + MINUTE)).await;
    wait_until("the job is published again", async || published().await.len() == 1).await;
    assert_eq!((env.list_emails().len(), &env.get_json("/overview").await["sending"]["due"]), (1, &json!(1)));
    env.run_command("resume --yes -m done").await;
    env.wait_until_idle().await;
    assert_eq!(env.list_emails().len(), 2);
}

#[tokio::test]
async fn dead_lettered_event_holds_its_customers_notices_until_dismissed() {
    let (env, mut s) = (TestEnvironment::started("").await.with_console().await, new_story());
    let [_, subscription, invoice] = add_subscriber(&mut s);
    let broken = s.add_invoice(&subscription, json!({"total": "much"}));
    let event = s.pay_invoice(&broken).event["id"].as_str().unwrap().to_owned();
    s.fail_invoice(&invoice, 1, None);
    env.deliver_story(&mut s, HOUR).await;
    let held = env.find_message_in_state("held").await;
    assert_eq!([run_action(&env, "replay", &event).await, run_action(&env, "release", &held).await], [200, 200]);
    assert_eq!(env.list_messages().await, ["payment_failed held"]);
    env.store.run_health_checks().await.unwrap();
    assert_eq!(env.get_json("/overview").await["findings"][0]["examples"], json!([event]));
    assert_eq!([run_action(&env, "dismiss", &event).await, run_action(&env, "release", &held).await], [200, 200]);
    env.run_until(DAY).await;
    assert_eq!(env.list_messages().await, ["payment_failed sent"]);
    // A full replay neither reprocesses the dismissed event nor changes the outcomes of the other events.
    assert_eq!(env.run_bulk("replay", json!({})).await, [4, 0]);
    let outcomes =
        env.query_column("SELECT left(outcome, 21) FROM events WHERE type LIKE 'invoice%' ORDER BY id").await;
    assert_eq!(outcomes, ["dismissed by admin: c", "raised payment_failed"]);
}

#[tokio::test]
async fn replay_preview_counts_the_notice_of_the_replayed_dead_lettered_event() {
    let (env, mut s) = (TestEnvironment::started("").await.with_console().await, new_story());
    let [.., invoice] = add_subscriber(&mut s);
    env.deliver_story(&mut s, 0).await;
    // Store the failure event, and dead-letter it before an interpreter processes it.
    env.execute("ALTER TABLE outbox ALTER due_at SET DEFAULT billhook_now() + interval '1 day'").await;
    s.fail_invoice(&invoice, 1, None);
    env.deliver_story(&mut s, MINUTE).await;
    env.execute("ALTER TABLE outbox ALTER due_at SET DEFAULT billhook_now(); DELETE FROM outbox").await;
    env.execute("UPDATE events SET state = 'dead_letter', outcome = 'a bug' WHERE state = 'pending'").await;
    assert_eq!(env.run_bulk("replay", json!({"state": "dead_letter"})).await, [1, 1]);
    env.run_until(HOUR).await;
    assert_eq!(env.list_messages().await, ["payment_failed sent"]);
}

#[tokio::test]
async fn replay_counts_and_sends_messages_enabled_by_a_changed_setting() {
    let (mut env, mut s) = (
        TestEnvironment::new("resend", "")
            .await
            .with("BILLHOOK_MESSAGES__RECEIPT__OWNER", "none")
            .with_pipeline_services()
            .await,
        new_story(),
    );
    let [_, _, invoice] = add_subscriber(&mut s);
    s.pay_invoice(&invoice);
    s.emit("invoice.paid", &invoice, json!({}));
    env.deliver_story(&mut s, HOUR).await;
    env.set("BILLHOOK_MESSAGES__RECEIPT__OWNER", "billhook");
    env.restart("interpreter").await;
    assert_eq!(
        env.run_command("replay --all --dry-run").await,
        "Events that it applies to: 5. Emails that it causes, at most: 1.\n"
    );
    assert_eq!(env.run_command("replay --all --yes -m on --json").await, "{\"action\":1,\"changed\":5}\n");
    env.run_until(DAY).await;
    assert_eq!(env.list_messages().await, ["receipt sent"]);
}

//! A database clock that is set back, and an event with a date in the future.

use billhook_testkit::story::{DAY, HOUR, MINUTE};
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn setting_the_clock_back_neither_stalls_sending_nor_lengthens_a_wait() {
    let env = TestEnvironment::new("resend", "").await.with("BILLHOOK_PROVIDER__RATE_LIMIT", "100");
    let (env, mut s) = (env.with_pipeline_services().await, new_story());
    let [.., invoice] = add_subscriber(&mut s);
    s.fail_invoice(&invoice, 1, None);
    add_guest_purchases(&mut s, 0..1);
    env.deliver_story(&mut s, 0).await;
    let due_at = env.store.get_next_due_time().await.unwrap().unwrap();

    env.execute("UPDATE moved_clock SET now = now - interval '10 minutes'").await;
    add_guest_purchases(s.at(-10 * MINUTE), 1..2);
    env.deliver_all(&mut s).await;
    env.wait_for_states(&["pending 1", "sent 2"]).await;
    let expected = Some(due_at - jiff::SignedDuration::from_mins(10));
    wait_until("the due time is shifted back by the same 10 minutes as the clock", async || {
        env.store.get_next_due_time().await.unwrap() == expected
    })
    .await;
}

#[tokio::test]
async fn an_event_dated_a_year_ahead_hides_no_later_change() {
    let (env, mut s) = (TestEnvironment::started("").await, new_story());
    let [customer, subscription, _] = add_subscriber(&mut s);
    s.emit("customer.updated", &customer, json!({"email": "old@example.com"})).event["created"] =
        (START + 365 * DAY).into();
    s.at(HOUR).emit("customer.updated", &customer, json!({"email": "new@example.com"}));
    let invoice = s.at(2 * HOUR).add_invoice(&subscription, json!({"customer_email": "new@example.com"}));
    s.fail_invoice(&invoice, 1, None);
    env.deliver_story(&mut s, 3 * HOUR).await;
    assert_eq!(env.list_recipients(), ["new@example.com"]);
}

#[tokio::test]
async fn the_migration_redates_a_stored_version_from_the_future() {
    let (env, mut s) = (TestEnvironment::started("").await, new_story());
    let customer = s.at(100 * 365 * DAY).add_customer("old@example.com");
    env.set_clock(time(100 * 365 * DAY)).await;
    env.deliver_story(&mut s, 100 * 365 * DAY).await;
    env.execute(include_str!("../../migrations/0014_future_versions.sql")).await;
    s.at(50 * 365 * DAY).emit("customer.updated", &customer, json!({"email": "new@example.com"}));
    env.deliver_all(&mut s).await;
    env.wait_until_idle().await;
    assert!(env.run_command(&format!("explain {customer}")).await.contains("<new@example.com>"));
}

//! Tests of PostgreSQL failovers, restores and restarts without a manual `billhook restored`. The tests use SMTP, which
//! has no idempotency key that could mask a duplicate.

use billhook_testkit::servers::Postgres;
use billhook_testkit::story::{HOUR, Story};
use serde_json::Value;

use crate::harness::*;

const LOST_COMMITS_ALERT: &str = "The database may have lost commits";

/// A test environment whose database is on `primary`, behind the returned proxy.
async fn create_environment(primary: &Postgres) -> (TestEnvironment, FaultProxy) {
    let proxy = FaultProxy::start(&create_database(&primary.url).await).await.unwrap();
    (TestEnvironment::in_database(&proxy.url, "smtp", "").await, proxy)
}

async fn fail_over(env: &mut TestEnvironment, proxy: &FaultProxy, primary: &Postgres, standby: &Postgres) {
    primary.demote().await.unwrap();
    standby.promote().await.unwrap();
    proxy.redirect(&standby.url);
    env.reconnect().await;
}

async fn deliver_with_retries(env: &TestEnvironment, events: &[Value]) {
    for event in events {
        let is_accepted = async || env.endpoint().deliver(event.to_string()).await.unwrap().0 == 200;
        wait_until("ingress accepts the event", is_accepted).await;
    }
}

fn take_events(s: &mut Story) -> Vec<Value> {
    s.deliveries.drain(..).map(|delivery| delivery.event).collect()
}

/// Leaves 10 receipts pending, with no service running.
async fn queue_receipts(env: &mut TestEnvironment, s: &mut Story) {
    env.start("ingress").await;
    env.start("interpreter").await;
    add_guest_purchases(s, 0..10);
    env.deliver_all(s).await;
    env.wait_for_states(&["pending 10"]).await;
    env.stop("ingress").await;
    env.stop("interpreter").await;
}

/// Sends the queued receipts and 10 more, and returns the events of the latter.
async fn send_receipts(env: &TestEnvironment, s: &mut Story) -> Vec<Value> {
    add_guest_purchases(s, 10..20);
    let events = take_events(s);
    deliver_with_retries(env, &events).await;
    env.wait_for_states(&["sent 20"]).await;
    events
}

/// Asserts that the 20 sent receipts are held, even when `lost_events` are redelivered, and that a new purchase is
/// mailed.
async fn assert_only_new_receipts_are_sent(env: &TestEnvironment, s: &mut Story, lost_events: &[Value]) {
    env.wait_for_alert(LOST_COMMITS_ALERT).await;
    deliver_with_retries(env, lost_events).await;
    env.set_clock(time(HOUR)).await;
    add_guest_purchases(s.at(HOUR), 20..21);
    deliver_with_retries(env, &take_events(s)).await;
    env.wait_for_states(&["held 20", "sent 1"]).await;
    assert_eq!(env.count_distinct_emails(), (21, 21));
}

async fn promote_lagging_standby(do_services_survive: bool) {
    let ((directory, primary), mut s) = (start_postgres().await, new_story());
    let (mut env, proxy) = create_environment(&primary).await;
    queue_receipts(&mut env, &mut s).await;
    let standby = primary.start_standby(&directory.path().join("standby")).await.unwrap();
    standby.stop_replication().await.unwrap();
    let mut pods = Vec::from(env.start_pods().await);
    let lost_events = send_receipts(&env, &mut s).await;
    if !do_services_survive {
        pods.clear();
    }
    fail_over(&mut env, &proxy, &primary, &standby).await;
    if !do_services_survive {
        pods.extend(env.start_pods().await);
    }
    assert_only_new_receipts_are_sent(&env, &mut s, &lost_events).await;
}

#[tokio::test]
async fn running_services_reconnect_after_failover_and_hold_messages_with_lost_commits() {
    promote_lagging_standby(true).await;
}

#[tokio::test]
async fn services_started_after_failover_hold_possibly_sent_messages() {
    promote_lagging_standby(false).await;
}

#[tokio::test]
async fn an_older_dump_is_detected_when_it_is_restored_into_the_same_database() {
    let (mut env, mut s) = (TestEnvironment::new("smtp", "").await, new_story());
    queue_receipts(&mut env, &mut s).await;
    let url = env.variables["DATABASE_URL"].clone();
    let dump = dump_database(&url).await;
    let pods = env.start_pods().await;
    let lost_events = send_receipts(&env, &mut s).await;
    for pod in pods {
        pod.stop().await;
    }
    load_dump(&url, &dump).await;
    env.reconnect().await;
    let _pods = env.start_pods().await;
    assert_only_new_receipts_are_sent(&env, &mut s, &lost_events).await;
}

/// Queues two failure notices, which stay pending during the failover or restart.
async fn queue_failure_notices(env: &TestEnvironment, s: &mut Story) {
    for _ in 0..2 {
        let [.., invoice] = add_subscriber(s);
        s.fail_invoice(&invoice, 1, None);
    }
    env.deliver_all(s).await;
    env.wait_for_states(&["pending 2"]).await;
    env.wait_until_idle().await;
}

async fn assert_nothing_is_held(env: &TestEnvironment) {
    env.set_clock(time(HOUR)).await;
    env.wait_for_states(&["sent 2"]).await;
    assert_eq!((env.list_alert_topics().await, env.count_distinct_emails()), (vec![], (2, 2)));
}

#[tokio::test]
async fn a_failover_that_lost_nothing_holds_nothing() {
    let (directory, primary) = start_postgres().await;
    let (mut env, proxy) = create_environment(&primary).await;
    let standby = primary.start_standby(&directory.path().join("standby")).await.unwrap();
    primary.execute(&["ALTER SYSTEM SET synchronous_standby_names = '*'", "SELECT pg_reload_conf()"]).await.unwrap();
    let _pods = env.start_pods().await;
    queue_failure_notices(&env, &mut new_story()).await;
    fail_over(&mut env, &proxy, &primary, &standby).await;
    assert_nothing_is_held(&env).await;
}

#[tokio::test]
async fn a_restart_holds_nothing() {
    let (directory, primary) = start_postgres().await;
    let (mut env, proxy) = create_environment(&primary).await;
    let pods = env.start_pods().await;
    queue_failure_notices(&env, &mut new_story()).await;
    drop((pods, primary));
    let restarted = Postgres::start(&directory.path().join("primary")).await.unwrap();
    proxy.redirect(&restarted.url);
    env.reconnect().await;
    let _pods = env.start_pods().await;
    assert_nothing_is_held(&env).await;
}

#[tokio::test]
async fn no_service_is_ready_while_its_server_is_read_only() {
    let (_directory, primary) = start_postgres().await;
    let (mut env, _proxy) = create_environment(&primary).await;
    let pods = env.start_pods().await;
    primary.demote().await.unwrap();
    for pod in &pods {
        wait_until("the service is unready", async || get(pod.health, "/readyz").await.0 == 503).await;
    }
    assert_eq!(get(pods[0].address.unwrap(), "/").await.0, 503);
    primary.execute(&["ALTER SYSTEM RESET default_transaction_read_only", "SELECT pg_reload_conf()"]).await.unwrap();
    for pod in &pods {
        wait_until("the service is ready", async || get(pod.health, "/readyz").await.0 == 200).await;
    }
    assert_eq!(get(pods[0].address.unwrap(), "/").await.0, 200);
}

#[tokio::test]
async fn a_process_is_unready_while_a_lock_stalls_the_hold() {
    let (mut env, mut s) = (TestEnvironment::new("smtp", "").await, new_story());
    queue_receipts(&mut env, &mut s).await;
    env.start("ingress").await;
    let health = env.running[0].1.health;
    let mut blocker = env.db.begin().await.unwrap();
    sqlx::raw_sql("SELECT FROM messages FOR UPDATE").execute(&mut *blocker).await.unwrap();
    env.execute("DELETE FROM database_identity").await;
    wait_until("ingress is unready", async || get(health, "/readyz").await.0 == 503).await;
    blocker.rollback().await.unwrap();
    env.wait_for_states(&["held 10"]).await;
    wait_until("ingress is ready", async || get(health, "/readyz").await.0 == 200).await;
}

//! Tests of the relay from the outbox to the queues. Leases expire only when a test advances the clock, so a retry
//! cannot mask a lost job.

use std::time::Duration;

use billhook_domain::Id;
use billhook_store::SecretKeys;
use billhook_store::events::{NewEvent, Source};
use billhook_stripe::{AccountResolver, read_envelope};
use billhook_testkit::story::Story;

use crate::harness::*;

/// Adds a trigger that records in the table `direct` each job inserted as already published, if its queue matches
/// `pattern`. Locking that table blocks such inserts.
async fn watch_direct_jobs(env: &TestEnvironment, pattern: &str) {
    let watch = format!(
        "CREATE TABLE direct (queue text);
         CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO direct VALUES (NEW.queue); RETURN NEW; END';
         CREATE TRIGGER note BEFORE INSERT ON outbox FOR EACH ROW
         WHEN (NEW.published_until IS NOT NULL AND NEW.queue LIKE '{pattern}') EXECUTE FUNCTION note()"
    );
    env.execute(&watch).await;
}

/// Delivers one purchase, and waits long enough for the relays to become idle.
async fn add_spaced_purchases(env: &TestEnvironment, s: &mut Story) {
    add_purchases(s, 1);
    env.deliver_all(s).await;
    tokio::time::sleep(Duration::from_millis(150)).await;
}

async fn assert_emails_sent_by(env: &TestEnvironment, offset: i64) {
    env.set_clock(time(offset)).await;
    env.run_until(offset).await;
    let events = env.query_column("SELECT stripe_id FROM events").await.len();
    assert_eq!(env.count_distinct_emails(), (events, events));
}

#[tokio::test]
async fn jobs_are_published_directly_while_the_relay_is_idle() {
    let (env, mut s) = (TestEnvironment::started("").await, new_story());
    watch_direct_jobs(&env, "%").await;
    wait_until("an event job and a message job are published directly", async || {
        add_spaced_purchases(&env, &mut s).await;
        env.query_column("SELECT DISTINCT queue FROM direct ORDER BY 1").await == ["email.urgent", "events"]
    })
    .await;
    assert_emails_sent_by(&env, 0).await;
}

#[tokio::test]
async fn no_job_is_published_directly_while_an_earlier_job_is_unpublished() {
    let (mut env, mut s) = (TestEnvironment::new("resend", "").await, new_story());
    env.start("ingress").await;
    add_spaced_purchases(&env, &mut s).await;
    watch_direct_jobs(&env, "%").await;
    for _ in 0..5 {
        add_spaced_purchases(&env, &mut s).await;
    }
    assert_eq!(env.query_column("TABLE direct").await, [""; 0]);
}

#[tokio::test]
async fn a_direct_job_is_soon_published_though_the_reply_to_its_commit_is_lost() {
    let (env, mut s) = (TestEnvironment::new("resend", "").await, new_story());
    let (url, proxy) =
        (env.variables["DATABASE_URL"].clone(), FaultProxy::start(&env.variables["DATABASE_URL"]).await.unwrap());
    let mut env = env.with("DATABASE_URL", &proxy.url);
    env.start("ingress").await;
    let mut env = env.with("DATABASE_URL", &url);
    env.start("interpreter").await;
    env.start("mailer").await;
    watch_direct_jobs(&env, "events").await;
    let lock = env.db.begin_with("BEGIN; LOCK direct").await.unwrap();

    let waiting = "SELECT 'yes' FROM pg_locks WHERE relation = 'direct'::regclass AND NOT granted
                   AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
    tokio::select! {
        () = wait_until("the insert of a direct job is blocked by the lock", async || !env.query_column(waiting).await.is_empty()) => {}
        () = async { loop { add_spaced_purchases(&env, &mut s).await } } => {}
    }
    proxy.set_up(false);
    wait_until("ingress has lost the database", async || get(env.running[0].1.health, "/readyz").await.0 == 503).await;
    lock.commit().await.unwrap();
    wait_until("the write is committed", async || env.query_column("TABLE direct").await == ["events"]).await;
    proxy.set_up(true);
    assert_emails_sent_by(&env, 2).await;
}

#[tokio::test]
async fn job_silently_lost_by_the_broker_is_republished() {
    let (env, mut s) = (TestEnvironment::started("").await, new_story());
    add_purchases(&mut s, 1);
    env.deliver_story(&mut s, 0).await;
    add_purchases(&mut s, 1);
    let (body, settings) = (s.deliveries.remove(0).event.to_string().into_bytes(), env.settings());
    let (envelope, keyring) =
        (read_envelope(&body).unwrap(), env.store.load_keyring(&SecretKeys::from_settings(&settings).unwrap()).await);
    let account_context = AccountResolver::new(&settings).resolve_account_context(&Id::default(), &envelope);
    let event =
        NewEvent::encrypt(&keyring.unwrap(), envelope, &body, account_context, Source::Webhook, String::new()).unwrap();
    env.store.insert_events(&[&event], Some(Duration::from_secs(30))).await.unwrap();

    add_spaced_purchases(&env, &mut s).await;
    wait_until("the later sale is mailed", async || env.list_emails().len() >= 2).await;
    assert_eq!(env.query_column("SELECT stripe_id FROM events WHERE state = 'pending'").await, [event.envelope.id]);
    assert_emails_sent_by(&env, 31).await;
    assert_eq!(env.list_emails().len(), 3);
}

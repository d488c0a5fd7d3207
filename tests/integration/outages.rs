//! Tests of recovery from PostgreSQL and RabbitMQ outages.

use billhook_store::{Error, SecretKeys};
use billhook_testkit::servers::RabbitMq;

use crate::harness::*;

async fn list_readiness_statuses(env: &TestEnvironment) -> Vec<u16> {
    futures_util::future::join_all(env.running.iter().map(async |(_, running)| get(running.health, "/readyz").await.0))
        .await
}

#[tokio::test]
async fn wiping_rabbitmq_loses_and_duplicates_no_email() {
    let directory = tempfile::tempdir().unwrap();
    let mut broker = RabbitMq::start(&directory.path().join("rabbitmq")).await.unwrap();
    // Use SMTP, which has no idempotency key that could mask a duplicate.
    let (mut env, mut s) = (
        TestEnvironment::new("smtp", "").await.with("AMQP_URL", &broker.url).with_pipeline_services().await,
        new_story(),
    );
    add_purchases(&mut s, 10);
    env.deliver_story(&mut s, 0).await;

    // Publish ten message jobs and ten event jobs to the broker while their consumers are stopped.
    let published = async |env: &TestEnvironment, count| {
        let jobs =
            "SELECT queue FROM outbox WHERE published_until IS NOT NULL AND (SELECT count(*) FROM messages) = 20";
        wait_until("the jobs are published", async || env.query_column(jobs).await.len() == count).await;
    };
    env.stop("mailer").await;
    add_purchases(&mut s, 10);
    env.deliver_all(&mut s).await;
    wait_until("all 20 events are interpreted", async || env.list_messages().await.len() == 20).await;
    published(&env, 10).await;
    env.stop("interpreter").await;
    add_purchases(&mut s, 10);
    env.deliver_all(&mut s).await;
    published(&env, 20).await;

    broker.stop();
    add_purchases(&mut s, 10);
    env.deliver_all(&mut s).await;
    assert_eq!(list_readiness_statuses(&env).await, [200]);
    broker.start_empty().await.unwrap();
    env.start("interpreter").await;
    env.start("mailer").await;
    env.run_until(0).await;
    assert_eq!(env.count_distinct_emails(), (40, 40));
}

#[tokio::test]
async fn every_service_reconnects_to_rabbitmq() {
    let (env, mut s) = (TestEnvironment::new("smtp", "").await, new_story());
    let proxy = FaultProxy::start(&env.variables["AMQP_URL"]).await.unwrap();
    let env = env.with("AMQP_URL", &proxy.url).with_pipeline_services().await;
    proxy.set_up(false);
    wait_until("only ingress is ready", async || list_readiness_statuses(&env).await == [200, 503, 503]).await;
    add_purchases(&mut s, 5);
    env.deliver_all(&mut s).await;
    proxy.set_up(true);
    env.run_until(0).await;
    assert_eq!(env.count_distinct_emails(), (5, 5));
}

#[tokio::test]
async fn every_service_recovers_after_a_postgres_outage() {
    let (env, mut s) = (TestEnvironment::new("smtp", "").await, new_story());
    let proxy = FaultProxy::start(&env.variables["DATABASE_URL"]).await.unwrap();
    let env = env.with("DATABASE_URL", &proxy.url).with_pipeline_services().await;
    add_purchases(&mut s, 1);
    let event = s.deliveries[0].event.to_string();
    proxy.set_up(false);
    assert_eq!(env.endpoint().deliver(event.clone()).await.unwrap().0, 503);
    wait_until("no service is ready", async || list_readiness_statuses(&env).await == [503; 3]).await;
    assert_eq!(get(env.running[0].1.health, "/healthz").await.0, 200);
    proxy.set_up(true);
    wait_until("ingress accepts the redelivered event", async || {
        env.endpoint().deliver(event.clone()).await.unwrap().0 == 200
    })
    .await;
    wait_until("all services are ready", async || list_readiness_statuses(&env).await == [200; 3]).await;
    env.run_until(0).await;
    assert_eq!(env.count_distinct_emails(), (1, 1));
}

#[tokio::test]
async fn secret_key_can_be_rotated_and_an_unknown_key_is_rejected() {
    const NEW_KEY: &str = "bmV3IG5ldyBuZXcgbmV3IG5ldyBuZXcgbmV3IG5ldyA=";
    let (mut env, mut s) = (TestEnvironment::new("resend", "").await, new_story());
    env.start("ingress").await;
    add_purchases(&mut s, 1);
    env.deliver_all(&mut s).await;
    env.set("BILLHOOK_SECRET_KEY", NEW_KEY);
    assert!(matches!(
        env.store.load_keyring(&SecretKeys::from_settings(&env.settings()).unwrap()).await,
        Err(Error::WrongSecretKey)
    ));

    env.set("BILLHOOK_SECRET_KEY", &format!("{NEW_KEY},{SECRET_KEY}"));
    env.restart("ingress").await;
    let env = env.with("BILLHOOK_SECRET_KEY", NEW_KEY).with_pipeline_services().await;
    env.run_until(0).await;
    assert_eq!(env.count_distinct_emails(), (1, 1));
}

#[tokio::test]
async fn a_queue_that_has_lost_its_log_is_replaced() {
    let directory = tempfile::tempdir().unwrap();
    let mut broker = RabbitMq::start(&directory.path().join("rabbitmq")).await.unwrap();
    let (env, mut s) = (
        TestEnvironment::new("smtp", "").await.with("AMQP_URL", &broker.url).with_pipeline_services().await,
        new_story(),
    );
    add_purchases(&mut s, 1);
    env.deliver_story(&mut s, 0).await;
    broker.stop();
    std::fs::remove_dir_all(directory.path().join("rabbitmq/data/billhook@localhost/quorum")).unwrap();
    broker.launch().await.unwrap();
    add_purchases(&mut s, 10);
    env.deliver_story(&mut s, 0).await;
    assert_eq!(env.count_distinct_emails(), (11, 11));
}

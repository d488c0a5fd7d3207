//! Promotes a lagging standby under load, and leaves the old primary reachable and read-only. This phase runs last,
//! because the lost commits include the `attempts` rows that the checker needs for the other faults.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::ensure;
use jiff::Timestamp;
use rand::rngs::StdRng;
use sqlx::PgPool;
use tokio::time::{Instant, sleep};

use super::faults::ChaosEnvironment;
use super::sender::Sender;
use super::stories::{self, Cohort, Customer, EmailType, STORY_SECONDS, WebhookPost};
use super::{report_findings, wait_for_empty_outbox};

/// The count is small because every customer is in the account with an API key, which Stripe's rate limit throttles.
const EVENT_COUNT: usize = 450;
/// The time for each third of the events: before the standby lags, while it lags, and across its promotion.
const PHASE_DURATION: Duration = Duration::from_secs(5);
const RECOVERY_TIMEOUT: Duration = Duration::from_secs(90);

pub(super) async fn run(environment: &mut ChaosEnvironment, rng: &mut StdRng) -> anyhow::Result<()> {
    environment.cluster.set([("catch_up.enabled", "true")]);
    environment.restart_all()?;
    let standby =
        environment.cluster.postgres.start_standby(&environment.cluster.directory.path().join("standby")).await?;
    let first_email_index = environment.provider.inbox().emails().len();

    let start = Timestamp::now().as_second() - STORY_SECONDS;
    let cohort = Cohort { prefix: "f", event_count: EVENT_COUNT, start, keyed_interval: 1 };
    let (mut customers, posts) = stories::generate_events(rng, &cohort, &environment.stripe);
    let sender = Sender::new(&posts, environment);
    let fail_over = async {
        sender.release(posts.len() / 3, PHASE_DURATION).await;
        standby.stop_replication().await?;
        sender.release(posts.len() * 2 / 3, PHASE_DURATION).await;
        for WebhookPost { body, .. } in &posts[..sender.next.get()] {
            environment.stripe.put(&serde_json::from_str(body)?);
        }
        environment.cluster.postgres.demote().await?;
        standby.promote().await?;
        environment.to_postgres.redirect(&standby.url);
        sender.release(posts.len(), PHASE_DURATION).await;
        anyhow::Ok(())
    };
    tokio::try_join!(fail_over, sender.deliver_all())?;

    let old_primary = std::mem::replace(&mut environment.db, PgPool::connect_lazy(&standby.url)?);
    let lost_event_ids = wait_for_catch_up(&old_primary, &environment.db).await?;
    let count_fetched = "SELECT count(*) FROM events WHERE source = 'fetched' AND stripe_id LIKE 'evt_f%'";
    let fetched_count: i64 = sqlx::query_scalar(count_fetched).fetch_one(&environment.db).await?;
    ensure!(fetched_count > 0, "the standby lost no events, so the failover did not test recovery");

    // Messages for events created after the failover must be sent, not held.
    let cohort =
        Cohort { prefix: "a", event_count: EVENT_COUNT / 3, start: Timestamp::now().as_second() + 1, ..cohort };
    let (later_customers, later_posts) = stories::generate_events(rng, &cohort, &environment.stripe);
    let sender = Sender::new(&later_posts, environment);
    sender.released.set(later_posts.len());
    sender.deliver_all().await?;
    wait_for_empty_outbox(&environment.db).await;
    environment.end_expired_faults()?;

    let emails = environment.provider.inbox().emails().split_off(first_email_index);
    let (mut received, mut duplicated) = (HashSet::new(), Vec::new());
    for email in &emails {
        if !received.insert((&*email.to, EmailType::of(&email.subject))) {
            duplicated.push(email.to.clone());
        }
    }
    let is_unsent = |customer: &Customer| {
        customer.expected_email.is_some_and(|email_type| !received.contains(&(&customer.address, email_type)))
    };
    let (mut held, mut lost) =
        (Vec::new(), Vec::from_iter(later_customers.into_iter().filter(is_unsent).map(|c| c.address)));
    customers.retain(is_unsent);
    for Customer { address, .. } in customers {
        if is_shown_as_unsent(&environment.db, &address).await? { &mut held } else { &mut lost }.push(address);
    }
    println!("A lagging standby was promoted amid {} more events", posts.len() + later_posts.len());
    println!("{fetched_count:>7} events were recovered by the catch-up");
    println!("{:>7} emails were received", emails.len());
    report_findings(&[
        ("events lost", &lost_event_ids, false),
        ("lost", &lost, false),
        ("duplicated", &duplicated, false),
        ("emails expected, not received, and marked held or ambiguous", &held, true),
    ])?;
    environment.cluster.run_billhook("audit").await.map(drop)
}

/// Waits until `primary` has the events that `old_primary` had, and returns the ids of those that it still lacks.
async fn wait_for_catch_up(old_primary: &PgPool, primary: &PgPool) -> sqlx::Result<Vec<String>> {
    let list_ids = |db| sqlx::query_scalar("SELECT stripe_id FROM events WHERE stripe_id LIKE 'evt_f%'").fetch_all(db);
    let (mut missing_ids, deadline): (Vec<String>, _) =
        (list_ids(old_primary).await?, Instant::now() + RECOVERY_TIMEOUT);
    while !missing_ids.is_empty() && Instant::now() < deadline {
        sleep(Duration::from_millis(500)).await;
        let stored_ids: Vec<String> = list_ids(primary).await?;
        missing_ids.retain(|id| !stored_ids.contains(id));
    }
    Ok(missing_ids)
}

/// Returns whether a message for `address` is held or ambiguous. Matches on `object_id`, which contains the same prefix
/// as the address, because `recipient` is not set until the message is claimed.
async fn is_shown_as_unsent(db: &PgPool, address: &str) -> sqlx::Result<bool> {
    let query = "SELECT EXISTS (SELECT FROM messages WHERE state IN ('held', 'ambiguous')
                                AND object_id LIKE '%\\_' || split_part($1, '@', 1) || 'n%')";
    sqlx::query_scalar(query).bind(address).fetch_one(db).await
}

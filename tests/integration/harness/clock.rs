//! A fake database clock that advances only when a test sets it, so that tests need not wait for holds and retries.

use billhook_admin::audit::audit;
use billhook_testkit::story::Story;
use jiff::Timestamp;
use sqlx::PgPool;

use super::{START, TestEnvironment, time, wait_until};

pub(super) async fn install_clock(db: &PgPool) {
    let clock = "CREATE TABLE moved_clock (now timestamptz); INSERT INTO moved_clock VALUES (NULL);
                 CREATE OR REPLACE FUNCTION billhook_now() RETURNS timestamptz LANGUAGE sql STABLE
                 AS 'SELECT coalesce(now, statement_timestamp()) FROM moved_clock'";
    sqlx::raw_sql(clock).execute(db).await.unwrap();
}

impl TestEnvironment {
    pub(crate) async fn set_clock(&self, now: Timestamp) {
        self.stripe.state().now = Some(now.as_second());
        // Update `clock_readings` too, or billhook would detect a clock fault when a story starts at an earlier time.
        let set = format!("UPDATE moved_clock SET now = '{now}'; UPDATE clock_readings SET read_at = '{now}'");
        self.execute(&format!("LOCK clock_readings; {set}")).await;
    }

    pub(crate) async fn use_real_clock(&self) {
        self.execute("UPDATE moved_clock SET now = NULL").await;
    }

    /// Waits until nothing is due or being sent.
    pub(crate) async fn wait_until_idle(&self) {
        let busy = "SELECT 'busy' WHERE EXISTS (SELECT FROM outbox WHERE due_at <= billhook_now())
                       OR EXISTS (SELECT FROM messages WHERE state = 'sending')
                       OR EXISTS (SELECT FROM timers t WHERE due_at <= CASE WHEN test_clock IS NULL THEN billhook_now()
                                  ELSE (SELECT frozen_time FROM test_clocks WHERE id = t.test_clock) END)";
        wait_until("no job or timer is due and no message is being sent", async || {
            self.query_column(busy).await.is_empty()
        })
        .await;
    }

    /// Steps the clock through everything that is due up to `offset`, and checks that the audit finds no fault.
    pub(crate) async fn run_until(&self, offset: i64) {
        self.wait_until_idle().await;
        while let Some(due) = self.store.get_next_due_time().await.unwrap().filter(|&due| due <= time(offset)) {
            // Provider pauses use the same clock, so advance past the latest pause too.
            let pause = self.query_column("SELECT extract(epoch FROM max(paused_until))::bigint::text FROM provider_gates HAVING count(*) > 0").await;
            let pause = pause.first().map(|until| Timestamp::from_second(until.parse::<i64>().unwrap() + 1).unwrap());
            self.set_clock(due.max(pause.unwrap_or_default())).await;
            self.wait_until_idle().await;
        }
        self.set_clock(time(offset)).await;
        assert_eq!(audit(&self.store).await.unwrap().faults, [].into());
    }

    /// Delivers each event of `story` at its `received_at` time, updates the fake Stripe to match, and advances the
    /// clock to `until`.
    pub(crate) async fn deliver_story(&self, story: &mut Story, until: i64) {
        let mut deliveries = std::mem::take(&mut story.deliveries);
        deliveries.sort_by_key(|delivery| delivery.received_at);
        if self.query_column("SELECT 'any' FROM events LIMIT 1").await.is_empty() {
            self.set_clock(time(deliveries[0].received_at - START)).await;
        }
        for batch in deliveries.chunk_by(|a, b| a.received_at == b.received_at) {
            self.run_until(batch[0].received_at - START).await;
            batch.iter().for_each(|delivery| self.stripe.put(&delivery.object));
            for delivery in batch {
                self.deliver(&delivery.event).await;
            }
        }
        self.run_until(until).await;
    }
}

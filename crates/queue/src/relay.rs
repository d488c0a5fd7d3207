//! Publishes due outbox rows. Ingress runs it for events, and the interpreter for messages.

use std::time::Duration;

use billhook_runtime::format_error_chain;
use billhook_runtime::retry::Backoff;
use billhook_runtime::shutdown::Shutdown;
use billhook_runtime::trace::TracedStep;
use billhook_store::outbox::{self, Queue};
use billhook_store::{Store, with_timeout};
use tokio::time::{Instant, sleep, timeout};

use crate::{Error, Job, JobBatch, Publisher, QueueClient, REPUBLISH_AFTER, RelayNotifier};

/// Only this many of a queue's oldest due jobs are published. The rest of a backlog stays in PostgreSQL.
pub(crate) const MAX_PUBLISHED_JOBS: i64 = 1024;
const MAX_BATCH_SIZE: usize = 128;
/// The minimum interval between two outbox polls under load. It lets batches fill, which reduces the load on the broker
/// and the database. The first job after an idle period is not delayed.
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(50);
const IDLE_POLL_INTERVAL: Duration = Duration::from_millis(250);
const BACKLOG_MEASURE_INTERVAL: Duration = Duration::from_secs(2);

pub struct Relay {
    pub store: Store,
    pub queue_client: QueueClient,
    pub queues: Vec<Queue>,
    pub relay_notifier: RelayNotifier,
}

#[cfg_attr(not(feature = "rabbitmq"), allow(unreachable_code, reason = "the in-process transport cannot fail"))]
impl Relay {
    pub async fn run(self, shutdown: Shutdown) {
        shutdown.run_unless_begun(futures_util::future::join(self.run_with_reconnect(), self.measure_backlog())).await;
    }

    async fn run_with_reconnect(&self) {
        let mut backoff = Backoff::for_reconnect();
        loop {
            let error = match self.queue_client.open_publisher(&self.queues).await {
                Ok(publisher) => self.publish_due_jobs(&publisher, &mut backoff).await,
                Err(error) => error,
            };
            tracing::warn!(error = format_error_chain(&error), "cannot publish jobs; they remain in the outbox");
            sleep(backoff.next_delay()).await;
        }
    }

    /// Publishes due jobs until the transport fails, and returns that error.
    async fn publish_due_jobs(&self, publisher: &Publisher, backoff: &mut Backoff) -> Error {
        // The first poll ignores leases: the broker may have lost the jobs published before this connection.
        let mut is_first = true;
        let (mut poll_interval, mut was_woken) = (MIN_POLL_INTERVAL, false);
        loop {
            let notified_jobs = self.relay_notifier.take_pending_jobs();
            let due = if is_first || notified_jobs.is_empty() {
                with_timeout(self.store.take_jobs(&self.queues, MAX_PUBLISHED_JOBS, REPUBLISH_AFTER, is_first)).await
            } else {
                Ok(Some(notified_jobs))
            };
            let (is_idle, mut jobs) = match due {
                Ok(due) => (due.is_none(), due.unwrap_or_default()),
                Err(error) => {
                    tracing::warn!(error = format_error_chain(&error), "cannot read the outbox; will try again");
                    sleep(backoff.next_delay()).await;
                    continue;
                }
            };
            is_first = false;
            let started = Instant::now();
            jobs.sort_by_key(|job| job.id);
            if let Err(error) = self.publish(publisher, &jobs).await {
                return error;
            }
            backoff.reset();
            // Wait for `MIN_POLL_INTERVAL` even if a notification found no jobs: `MAX_PUBLISHED_JOBS` may be full, and more
            // notifications will follow.
            if was_woken || !jobs.is_empty() {
                tokio::time::sleep_until(started + MIN_POLL_INTERVAL).await;
                (poll_interval, was_woken) = (MIN_POLL_INTERVAL, false);
            }
            if jobs.is_empty() {
                was_woken = timeout(poll_interval, self.relay_notifier.wait_for_notification(is_idle)).await.is_ok();
                poll_interval = IDLE_POLL_INTERVAL.min(poll_interval * 2);
            }
        }
    }

    async fn publish(&self, publisher: &Publisher, jobs: &[outbox::Job]) -> Result<(), Error> {
        let (mut job_batches, mut spans) = (Vec::new(), Vec::new());
        for queue in &self.queues {
            let (tracer, mut queue_jobs) = (self.queue_client.create_tracer(queue), Vec::new());
            for job in jobs.iter().filter(|job| job.queue == queue.name()) {
                let TracedStep { span, traceparent } = tracer.publish(job.id, &job.traceparent);
                spans.push(span);
                queue_jobs.push(Job { id: job.id, traceparent });
            }
            job_batches.extend(queue_jobs.chunks(MAX_BATCH_SIZE).map(|jobs| (queue, JobBatch { jobs: jobs.to_vec() })));
        }
        publisher.publish(job_batches).await?;
        let repeats = jobs.iter().filter(|job| job.is_repeat).count();
        metrics::counter!("billhook_jobs_published_total").increment(jobs.len() as u64);
        metrics::counter!("billhook_jobs_republished_total").increment(repeats as u64);
        Ok(())
    }

    async fn measure_backlog(&self) {
        loop {
            sleep(BACKLOG_MEASURE_INTERVAL).await;
            // Errors are ignored, because `publish_due_jobs` already logs a database outage.
            let _ = with_timeout(async {
                for backlog in self.store.measure_backlogs(&self.queues).await? {
                    metrics::gauge!("billhook_oldest_due_job_seconds", "queue" => backlog.queue).set(backlog.age);
                }
                Ok(())
            })
            .await;
        }
    }
}

//! Group commit: one writer stores the events of all waiting requests, so that they share one WAL flush.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use billhook_queue::RelayNotifier;
use billhook_runtime::batch::run_isolating_failures;
use billhook_runtime::{format_error_chain, trace};
use billhook_service::ServiceContext;
use billhook_store::Error;
use billhook_store::accounts::SecretUsage;
use billhook_store::events::{InsertResult, NewEvent};
use moka::sync::Cache;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::timeout;

const MAX_QUEUED_EVENTS: usize = 4096;
const MAX_QUEUED_BYTES: usize = 32 << 20;
const MAX_BATCH_SIZE: usize = 256;
/// Under load, the writer waits up to this duration for this batch size, since a commit costs far more than a row.
const BATCH_TARGET: (Duration, usize) = (Duration::from_millis(2), 32);
/// The maximum wait for a commit. Stripe Checkout waits 10 seconds for a webhook's reply before it redirects the buyer.
const COMMIT_TIMEOUT: Duration = Duration::from_secs(5);

/// A secret's usage is recorded again after this long, in case the database was reset or replaced.
const SECRET_USAGE_TTL: Duration = Duration::from_secs(10);

struct WriteRequest {
    event: NewEvent,
    /// Dropping this sender fails the request.
    reply: oneshot::Sender<InsertResult>,
    _memory_permits: OwnedSemaphorePermit,
}

pub(crate) struct EventWriter {
    writes: mpsc::Sender<WriteRequest>,
    memory_permits: Arc<Semaphore>,
}

impl EventWriter {
    /// Spawns the writer task, which runs until the returned `EventWriter` is dropped.
    pub(crate) fn open(service_context: ServiceContext, relay: RelayNotifier) -> Self {
        let (writes, queue) = mpsc::channel(MAX_QUEUED_EVENTS);
        let recorded_usages = Cache::builder().time_to_live(SECRET_USAGE_TTL).build();
        tokio::spawn(Writer { service_context, relay, recorded_usages }.run(queue));
        Self { writes, memory_permits: Arc::new(Semaphore::new(MAX_QUEUED_BYTES)) }
    }

    /// Inserts `event`, and returns the result once it is committed. `None` if the commit is not confirmed.
    pub(crate) async fn store_event(&self, event: NewEvent) -> Option<InsertResult> {
        let memory_permits = self.memory_permits.clone().try_acquire_many_owned(event.size().try_into().ok()?).ok()?;
        let (reply, committed) = oneshot::channel();
        self.writes.try_send(WriteRequest { event, reply, _memory_permits: memory_permits }).ok()?;
        timeout(COMMIT_TIMEOUT, committed).await.ok()?.ok()
    }
}

struct Writer {
    service_context: ServiceContext,
    relay: RelayNotifier,
    recorded_usages: Cache<SecretUsage, ()>,
}

impl Writer {
    async fn run(self, mut queue: mpsc::Receiver<WriteRequest>) {
        let (mut batch, mut recent_batch_size) = (Vec::new(), 0);
        while queue.recv_many(&mut batch, MAX_BATCH_SIZE).await > 0 {
            fill_batch(&mut queue, &mut batch, recent_batch_size).await;
            recent_batch_size = batch.len();
            let (events, mut replies): (Vec<_>, VecDeque<_>) =
                batch.drain(..).map(|write| (write.event, (write.reply, write._memory_permits))).unzip();
            let mut unstored_event = None;
            for (events, result) in
                run_isolating_failures(&events, |events| self.insert(events), |error| !error.is_outage()).await
            {
                let replies = replies.drain(..events.len());
                match result {
                    // Send errors are ignored: a client that has disconnected will resend the event.
                    Ok(results) => replies.zip(results).for_each(|((reply, _), result)| _ = reply.send(result)),
                    Err(error) if error.is_outage() => {
                        tracing::error!(
                            error = format_error_chain(&error),
                            "cannot store events; refusing webhooks until PostgreSQL is back"
                        );
                        unstored_event = Some(&events[..1]);
                    }
                    Err(error) => tracing::error!(
                        event = events[0].envelope.id,
                        error = format_error_chain(&error),
                        "cannot store an event"
                    ),
                }
            }
            if let Some(event) = unstored_event {
                self.refuse_until_writable(event, &mut queue).await;
            }
            recent_batch_size += queue.len();
        }
    }

    async fn insert(&self, events: &[NewEvent]) -> Result<Vec<InsertResult>, Error> {
        let result = timeout(COMMIT_TIMEOUT, self.try_insert(events)).await.unwrap_or(Err(Error::Timeout));
        result.inspect_err(|error| {
            self.recorded_usages.invalidate_all();
            self.service_context.store.leave_read_only_server(error);
        })
    }

    async fn try_insert(&self, events: &[NewEvent]) -> Result<Vec<InsertResult>, Error> {
        let _span = trace::start_database_span("INSERT events", events.iter().map(|event| &*event.traceparent));
        for usage in events.iter().filter_map(|event| event.secret.as_ref()) {
            if !self.recorded_usages.contains_key(usage) {
                self.service_context.store.record_secret_usage(usage).await?;
                self.recorded_usages.insert(usage.clone(), ());
            }
        }
        let publish_permit = self.relay.acquire_publish_permit();
        let results = self.service_context.store.insert_events(&Vec::from_iter(events), publish_permit.lease()).await?;
        let inserted = || events.iter().zip(&results).filter_map(|(event, result)| Some((event, result.job()?)));
        if let Some((event, _)) = inserted().next() {
            self.service_context.commit_log.record_event(&event.envelope.id, event.account_context.scope.livemode);
        }
        publish_permit.finish(inserted().map(|(event, job)| event.job(job)));
        Ok(results)
    }

    /// Rejects requests immediately, and keeps the process unready, until `event` can be stored. Only a real insert
    /// proves that a full disk has free space again. When Stripe resends `event`, it is a duplicate.
    async fn refuse_until_writable(&self, event: &[NewEvent], queue: &mut mpsc::Receiver<WriteRequest>) {
        let _unready = self.service_context.process_readiness.block_until_dropped("PostgreSQL to store events");
        let store_event = async {
            while self.insert(event).await.is_err_and(|error| error.is_outage()) {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        let refuse = async { while queue.recv().await.is_some() {} };
        tokio::select! {
            () = store_event => {}
            () = refuse => {}
        }
    }
}

/// Waits briefly until `batch` reaches `recent_batch_size`, the previous batch's size plus the requests queued behind
/// it. After a single request, there is therefore no wait.
async fn fill_batch<T>(queue: &mut mpsc::Receiver<T>, batch: &mut Vec<T>, recent_batch_size: usize) {
    let (wait, target_size) = BATCH_TARGET;
    let fill = async {
        while batch.len() < recent_batch_size.min(target_size)
            && queue.recv_many(batch, MAX_BATCH_SIZE - target_size).await > 0
        {}
    };
    let _ = timeout(wait, fill).await;
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the final size of a batch that starts with one request, if `later` more arrive while the writer waits.
    async fn measure_batch_size(recent_batch_size: usize, later: usize) -> usize {
        let ((writes, mut queue), mut batch) = (mpsc::channel(MAX_QUEUED_EVENTS), vec![()]);
        let arrive = async { (0..later).for_each(|_| writes.try_send(()).unwrap()) };
        tokio::join!(biased; fill_batch(&mut queue, &mut batch, recent_batch_size), arrive);
        batch.len()
    }

    #[tokio::test]
    async fn fill_batch_waits_only_under_load_and_times_out() {
        assert_eq!(
            [measure_batch_size(1, 5).await, measure_batch_size(6, 5).await, measure_batch_size(7, 5).await],
            [1, 6, 6]
        );
        assert!((BATCH_TARGET.1..=MAX_BATCH_SIZE).contains(&measure_batch_size(500, 500).await));
    }
}

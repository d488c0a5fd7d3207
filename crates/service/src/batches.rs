//! Failure handling for service loops: retries during a database outage, and isolates a job that fails by itself.

use std::panic::AssertUnwindSafe;

use billhook_runtime::batch::run_isolating_failures;
use billhook_runtime::format_error_chain;
use billhook_runtime::retry::Backoff;
use billhook_store::with_timeout;
use futures_util::FutureExt;

use crate::ServiceContext;

#[derive(Clone, Debug)]
pub enum BatchFailure {
    /// The job itself caused the failure. Holds the error message.
    Work(String),
    /// The operation exceeded a time limit. Its jobs are still in the outbox, and are published again.
    Timeout,
    /// The process is stopping, and the database is down. The jobs are still in the outbox.
    Stopping,
}

/// The outputs of the operations that succeeded, and each item that failed with its `BatchFailure`.
pub struct BatchResult<'a, Item, T> {
    pub outputs: Vec<T>,
    pub failures: Vec<(&'a Item, BatchFailure)>,
}

impl ServiceContext {
    /// Retries `operation` for as long as the database is unavailable, so that an outage neither consumes more jobs nor
    /// uses up attempts. Never returns [`BatchFailure::Timeout`].
    pub async fn retry_on_outage<T, F>(&self, operation: impl Fn() -> F) -> Result<T, BatchFailure>
    where
        F: Future<Output = billhook_store::Result<T>>,
    {
        self.retry_while_unavailable(operation, true).await
    }

    /// Runs `operation` on all of `items`. If that fails or times out, runs it on each item separately, so that one
    /// bad job or one oversized batch blocks no other.
    pub async fn process_batch<'a, Item, T, F>(
        &self,
        items: &'a [Item],
        operation: impl Fn(&'a [Item]) -> F,
    ) -> BatchResult<'a, Item, T>
    where
        F: Future<Output = billhook_store::Result<T>>,
    {
        let mut result = BatchResult { outputs: Vec::new(), failures: Vec::new() };
        let attempt = |items| {
            let operation = &operation;
            self.retry_while_unavailable(move || operation(items), false)
        };
        for (items, outcome) in
            run_isolating_failures(items, attempt, |failure| !matches!(failure, BatchFailure::Stopping)).await
        {
            match outcome {
                Ok(output) => result.outputs.push(output),
                Err(failure) => result.failures.extend(items.iter().map(|item| (item, failure.clone()))),
            }
        }
        result
    }

    async fn retry_while_unavailable<T, F>(
        &self,
        operation: impl Fn() -> F,
        retries_timeouts: bool,
    ) -> Result<T, BatchFailure>
    where
        F: Future<Output = billhook_store::Result<T>>,
    {
        let (mut backoff, mut disk_full) = (Backoff::for_reconnect(), None);
        loop {
            let error = match AssertUnwindSafe(with_timeout(operation())).catch_unwind().await {
                Ok(Ok(output)) => return Ok(output),
                Ok(Err(error)) if error.is_outage() => error,
                Ok(Err(error)) => return Err(BatchFailure::Work(format_error_chain(&error))),
                Err(_) => return Err(BatchFailure::Work("billhook panicked; the log has the details".into())),
            };
            tracing::warn!(error = format_error_chain(&error), "PostgreSQL is not available; will try again");
            self.store.leave_read_only_server(&error);
            // A heartbeat allocates no page and succeeds on a full disk, so readiness must be blocked here.
            if error.is_disk_full() {
                disk_full
                    .get_or_insert_with(|| self.process_readiness.block_until_dropped("free disk space in PostgreSQL"));
            }
            if !self.shutdown.sleep_unless_begun(backoff.next_delay()).await {
                return Err(BatchFailure::Stopping);
            }
            if error.is_timeout() && !retries_timeouts {
                return Err(BatchFailure::Timeout);
            }
        }
    }
}

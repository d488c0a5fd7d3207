//! Lets code that inserts jobs notify the relay in the same process. This only reduces latency: polling alone is
//! correct.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use billhook_store::outbox::Job;
use tokio::sync::Notify;

/// The lease of a directly published job. It is short, because the job may never reach the relay: the reply to its
/// commit can be lost, or the process can stop.
const PUBLISH_LEASE: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub struct RelayNotifier(Arc<(Mutex<PendingJobs>, Notify)>);

/// The jobs and notifications received since the relay last called `take_pending_jobs`.
#[derive(Default)]
struct PendingJobs {
    /// Jobs that are marked as published in the outbox, but that the relay has not published yet.
    jobs: Vec<Job>,
    is_notified: bool,
    is_relay_idle: bool,
}

/// A permit for one insert of jobs. If the relay is idle, the jobs are inserted as already published and passed to it
/// directly, which saves a statement and a commit. Otherwise the relay reads them from the outbox in order.
pub struct PublishPermit {
    relay_notifier: RelayNotifier,
    is_direct: bool,
}

impl RelayNotifier {
    fn lock_pending_jobs(&self) -> MutexGuard<'_, PendingJobs> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notifies the relay that new jobs may be due.
    pub fn notify(&self) {
        let mut pending_jobs = self.lock_pending_jobs();
        (pending_jobs.is_notified, pending_jobs.is_relay_idle) = (true, false);
        self.0.1.notify_one();
    }

    /// Returns a permit for one insert of jobs. Call this immediately before the insert.
    pub fn acquire_publish_permit(&self) -> PublishPermit {
        PublishPermit {
            relay_notifier: self.clone(),
            is_direct: std::mem::take(&mut self.lock_pending_jobs().is_relay_idle),
        }
    }

    pub(crate) fn take_pending_jobs(&self) -> Vec<Job> {
        std::mem::take(&mut *self.lock_pending_jobs()).jobs
    }

    /// Waits for a call to `notify`. `is_idle` means that no job was due, so publishing the next jobs directly cannot
    /// overtake older ones.
    pub(crate) async fn wait_for_notification(&self, is_idle: bool) {
        {
            let mut pending_jobs = self.lock_pending_jobs();
            pending_jobs.is_relay_idle = is_idle && !pending_jobs.is_notified;
        }
        self.0.1.notified().await;
    }
}

impl PublishPermit {
    /// Returns how long to mark the jobs as published, or `None` if they are not published directly.
    pub fn lease(&self) -> Option<Duration> {
        self.is_direct.then_some(PUBLISH_LEASE)
    }

    /// Notifies the relay, and passes it `jobs` if the permit is direct. Call this after `jobs` are committed.
    pub fn finish(self, jobs: impl IntoIterator<Item = Job>) {
        if self.is_direct {
            self.relay_notifier.lock_pending_jobs().jobs.extend(jobs);
        }
        self.relay_notifier.notify();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn build_job() -> Job {
        Job { queue: "events".into(), id: 7, traceparent: String::new(), is_repeat: false }
    }

    fn create_idle_notifier(is_idle: bool) -> RelayNotifier {
        let relay_notifier = RelayNotifier::default();
        assert_eq!(relay_notifier.wait_for_notification(is_idle).now_or_never(), None);
        relay_notifier
    }

    #[test]
    fn only_the_first_permit_after_an_idle_period_is_direct() {
        let relay_notifier = create_idle_notifier(true);
        let (first, second) = (relay_notifier.acquire_publish_permit(), relay_notifier.acquire_publish_permit());
        assert_eq!((first.lease(), second.lease()), (Some(PUBLISH_LEASE), None));
        first.finish([build_job()]);
        second.finish([build_job()]);
        assert_eq!(relay_notifier.take_pending_jobs().len(), 1);
        assert_eq!(relay_notifier.wait_for_notification(true).now_or_never(), Some(()));
    }

    #[test]
    fn a_permit_is_not_direct_with_a_backlog_or_a_pending_notification() {
        assert_eq!(create_idle_notifier(false).acquire_publish_permit().lease(), None);
        let relay_notifier = RelayNotifier::default();
        relay_notifier.notify();
        relay_notifier.wait_for_notification(true).now_or_never();
        assert_eq!(relay_notifier.acquire_publish_permit().lease(), None);
    }
}

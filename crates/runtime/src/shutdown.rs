//! Graceful shutdown: loops finish their current work, and start no new work.

use std::io;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

#[derive(Clone, Debug, Default)]
pub struct Shutdown(CancellationToken);

impl Shutdown {
    /// Returns a `Shutdown` that begins on SIGTERM, SIGINT or SIGHUP.
    pub fn on_signal() -> io::Result<Self> {
        let shutdown = Self::default();
        for kind in [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()] {
            let (mut signal, shutdown) = (signal(kind)?, shutdown.clone());
            tokio::spawn(async move {
                signal.recv().await;
                shutdown.begin();
            });
        }
        Ok(shutdown)
    }

    pub fn begin(&self) {
        self.0.cancel();
    }

    pub fn has_begun(&self) -> bool {
        self.0.is_cancelled()
    }

    pub async fn wait_until_begun(&self) {
        self.0.cancelled().await;
    }

    /// Returns the output of `work`, or cancels it and returns `None` once the shutdown begins.
    pub async fn run_unless_begun<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.wait_until_begun() => None,
            output = work => Some(output),
        }
    }

    /// Sleeps for `duration`. Returns `false`, without waiting further, if the shutdown has begun.
    pub async fn sleep_unless_begun(&self, duration: Duration) -> bool {
        self.run_unless_begun(tokio::time::sleep(duration)).await.is_some()
    }
}

//! The `Service` trait, and the handles that a running service gets.

use std::time::Duration;

use billhook_queue::QueueClient;
use billhook_runtime::readiness::ReadinessState;
use billhook_runtime::shutdown::Shutdown;
use billhook_store::processes::Registration;
use billhook_store::{Keyring, Store};
use futures_util::future::BoxFuture;
use uuid::Uuid;

use crate::CommitLog;

/// The shared handles of a running service.
#[derive(Clone)]
pub struct ServiceContext {
    pub store: Store,
    pub keyring: Keyring,
    pub queue_client: QueueClient,
    /// The readiness of a service's queues. In a process that runs all services, it does not affect `/readyz`.
    pub readiness: ReadinessState,
    /// The readiness that `/readyz` reports.
    pub process_readiness: ReadinessState,
    pub shutdown: Shutdown,
    /// The id of this process's row in the `processes` table.
    pub process_id: Uuid,
    pub commit_log: CommitLog,
    pub(crate) drain: Duration,
}

impl ServiceContext {
    /// Completes `health.drain` after the shutdown begins, when a server should stop accepting requests. The delay
    /// gives a load balancer time to detect the shutdown.
    pub fn wait_for_drain(&self) -> impl Future<Output = ()> + use<> {
        let (shutdown, drain) = (self.shutdown.clone(), self.drain);
        async move {
            shutdown.wait_until_begun().await;
            tokio::time::sleep(drain).await;
        }
    }
}

/// A service whose settings are already parsed, so that an invalid setting fails the startup immediately.
pub trait Service: Send {
    fn needs_broker(&self) -> bool {
        true
    }

    /// Adds what other processes must know about this service to its process's `registration`.
    fn register(&self, _registration: &mut Registration) {}

    /// Runs until the shutdown begins and the work in progress is finished.
    fn run(self: Box<Self>, service_context: ServiceContext) -> BoxFuture<'static, anyhow::Result<()>>;
}

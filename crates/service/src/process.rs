//! Starts the services of one process, and stops them.

use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use anyhow::Context;
use billhook_config::Settings;
use billhook_queue::QueueClient;
use billhook_runtime::format_error_chain;
use billhook_runtime::readiness::ReadinessState;
use billhook_runtime::retry::Backoff;
use billhook_runtime::shutdown::Shutdown;
use billhook_store::processes::Registration;
use billhook_store::{Database, Keyring, SecretKeys, Store, with_timeout};
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::heartbeat::{HeartbeatTask, set_postgres_status};
use crate::{CommitLog, Service, ServiceContext, accounts, find_account_conflict, health};

/// The services of one process, before they start.
pub struct Process {
    services: Vec<Box<dyn Service>>,
    settings: Settings,
    database: Database,
    secrets: SecretKeys,
    queue_client: QueueClient,
    health: TcpListener,
    drain: Duration,
    /// Whether the process runs every service. Such a process also runs migrations, and needs no broker.
    runs_all_services: bool,
}

/// Binds `address`, which is the value of `setting`.
pub fn bind_listener(address: SocketAddr, setting: &str) -> anyhow::Result<TcpListener> {
    let listener = (|| {
        let socket = if address.is_ipv4() { tokio::net::TcpSocket::new_v4() } else { tokio::net::TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(2048)?.into_std()
    })();
    listener.with_context(|| format!("cannot listen on {address}; free it, or set `{setting}`"))
}

impl Process {
    pub fn with_all_services(settings: &Settings, services: Vec<Box<dyn Service>>) -> anyhow::Result<Self> {
        Self::new(settings, services, QueueClient::for_one_process(settings)?, true)
    }

    pub fn with_one_service(settings: &Settings, service: Box<dyn Service>) -> anyhow::Result<Self> {
        let queue_client =
            if service.needs_broker() { QueueClient::new_rabbitmq(settings)? } else { QueueClient::new_local() };
        Self::new(settings, vec![service], queue_client, false)
    }

    fn new(
        settings: &Settings,
        services: Vec<Box<dyn Service>>,
        queue_client: QueueClient,
        runs_all_services: bool,
    ) -> anyhow::Result<Self> {
        let (database, secrets) = (Database::new(settings)?, SecretKeys::from_settings(settings)?);
        let drain = settings.health.drain;
        let health = bind_listener(settings.health.listen, "health.listen")?;
        Ok(Self {
            services,
            settings: settings.clone(),
            database,
            secrets,
            queue_client,
            drain,
            health,
            runs_all_services,
        })
    }

    pub fn health_address(&self) -> std::io::Result<SocketAddr> {
        self.health.local_addr()
    }

    pub async fn run(self, shutdown: Shutdown) -> anyhow::Result<()> {
        let readiness = ReadinessState::default();
        set_postgres_status(&readiness, false);
        let health = health::serve(self.health.try_clone()?, readiness.clone())?;
        let handle = health.handle();
        tokio::spawn(health);
        let result = self.run_services(readiness, shutdown).await;
        handle.stop(false).await;
        result
    }

    async fn run_services(self, readiness: ReadinessState, shutdown: Shutdown) -> anyhow::Result<()> {
        let Self { services, settings, database, secrets, queue_client, drain, runs_all_services, .. } = self;
        let mut registration = Registration { id: Uuid::new_v4(), ..Registration::default() };
        services.iter().for_each(|service| service.register(&mut registration));
        if !registration.services.is_empty() {
            let policies = format!("{:?}", settings.read_policies()?);
            registration.settings_digest = Uuid::new_v5(&Uuid::nil(), policies.as_bytes()).into();
        }
        let (process_id, commit_log) = (registration.id, CommitLog::default());
        let start = async {
            let (store, keyring) = retry_until_reachable(|| open_store(&database, &secrets, runs_all_services)).await?;
            if let Some(conflict) = retry_until_reachable(|| find_account_conflict(&settings, &store)).await? {
                anyhow::bail!(conflict);
            }
            retry_until_reachable(|| accounts::store_main_account_id(&settings, &store)).await?;
            let mut heartbeat = HeartbeatTask::new(store.clone(), registration, readiness.clone(), commit_log.clone());
            heartbeat.start().await;
            Ok((store, keyring, heartbeat))
        };
        let Some((store, keyring, heartbeat)) = shutdown.run_unless_begun(start).await.transpose()? else {
            return Ok(());
        };

        let service_context = ServiceContext {
            store,
            keyring,
            queue_client,
            // Webhooks are stored in the outbox during a broker outage, so a process with all services stays ready.
            readiness: if runs_all_services { ReadinessState::default() } else { readiness.clone() },
            process_readiness: readiness.clone(),
            shutdown: shutdown.clone(),
            process_id,
            commit_log,
            drain,
        };
        let (mut tasks, stopped) = (JoinSet::new(), Shutdown::default());
        for service in services {
            tasks.spawn(service.run(service_context.clone()));
        }
        tasks.spawn({
            let shutdown = shutdown.clone();
            async move {
                shutdown.wait_until_begun().await;
                readiness.set_status("the shutdown", false);
                Ok(())
            }
        });
        let heartbeat = tokio::spawn(heartbeat.run(shutdown.clone(), stopped.clone()));
        let mut result = Ok(());
        while let Some(ended) = tasks.join_next().await {
            // A service ends only at shutdown or on failure, and the process must not continue without it.
            shutdown.begin();
            result = result.and(ended.context("a service crashed").flatten());
        }
        stopped.begin();
        heartbeat.await?;
        result
    }
}

async fn open_store(
    database: &Database,
    secrets: &SecretKeys,
    migrate: bool,
) -> billhook_store::Result<(Store, Keyring)> {
    if migrate {
        database.migrate().await?;
    }
    let store = with_timeout(database.connect_to_primary()).await?;
    let keyring = store.load_keyring(secrets).await?;
    Ok((store, keyring))
}

/// Retries `operation` while the database is starting, unreachable or read-only. Returns any other error.
async fn retry_until_reachable<T, F>(operation: impl Fn() -> F) -> billhook_store::Result<T>
where
    F: Future<Output = billhook_store::Result<T>>,
{
    let mut backoff = Backoff::for_reconnect();
    loop {
        match operation().await {
            Err(error) if error.is_transient() => {
                tracing::warn!(error = format_error_chain(&error), "waiting for PostgreSQL")
            }
            result => return result,
        }
        tokio::time::sleep(backoff.next_delay()).await;
    }
}

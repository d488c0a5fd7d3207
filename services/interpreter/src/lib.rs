//! The interpreter: turns stored events and timers into the projection, transitions and messages, and relays the
//! messages that are due. It is the only writer of the projection, and it runs the periodic jobs.

mod events;
pub mod jobs;
mod thin;
mod timers;

use std::sync::Arc;
use std::time::Duration;

use billhook_config::Settings;
use billhook_domain::{Delivery, Policies, Priority};
use billhook_queue::{Relay, RelayNotifier};
use billhook_runtime::telemetry;
use billhook_service::{BatchFailure, Service, ServiceContext};
use billhook_store::outbox::Queue;
use billhook_store::processes::{INTERPRETER, Registration};
use billhook_stripe::api::StripeClients;
use futures_util::future::BoxFuture;

use self::jobs::catch_up::StripeSync;

pub struct Interpreter {
    settings: Settings,
    policies: Policies,
    clients: StripeClients,
}

/// The state shared by the interpreter's loops.
struct Context {
    service_context: ServiceContext,
    policies: Policies,
    settings: Settings,
    clients: StripeClients,
    relay: RelayNotifier,
}

impl Context {
    fn get_stripe_sync(&self) -> StripeSync<'_> {
        let Self { settings, policies, clients, service_context, .. } = self;
        StripeSync { settings, policies, store: &service_context.store, keyring: &service_context.keyring, clients }
    }
}

impl Interpreter {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        Ok(Self {
            settings: settings.clone(),
            policies: settings.read_policies()?,
            clients: StripeClients::new(settings)?,
        })
    }
}

/// Returns the queues of all messages that `policies` can create.
fn list_queues(policies: &Policies) -> Vec<Queue> {
    let config_account_ids = policies.accounts.keys();
    let emails = config_account_ids.flat_map(|config_account_id| {
        [Priority::Urgent, Priority::Bulk].map(|priority| Queue::emails(priority, config_account_id))
    });
    emails
        .chain(policies.list_side_channels().iter().map(|(channel, name)| Queue::side_channel(*channel, name.as_ref())))
        .collect()
}

/// Returns whether an interpreter with newer settings is active, in which case this one does no work.
async fn is_superseded(service_context: &ServiceContext) -> billhook_store::Result<bool> {
    billhook_store::with_timeout(async {
        service_context.store.begin().await?.is_interpreter_superseded(service_context.process_id).await
    })
    .await
}

impl Service for Interpreter {
    fn register(&self, registration: &mut Registration) {
        registration.services.push(INTERPRETER);
        registration.config_account_ids = self.policies.accounts.keys().map(ToString::to_string).collect();
        registration.queues = list_queues(&self.policies).iter().map(ToString::to_string).collect();
    }

    fn run(self: Box<Self>, service_context: ServiceContext) -> BoxFuture<'static, anyhow::Result<()>> {
        Box::pin(async move {
            // Outdated settings must not revert an account to shadow delivery, or reschedule its timers.
            while is_superseded(&service_context).await.unwrap_or(true) {
                if !service_context.shutdown.sleep_unless_begun(Duration::from_millis(250)).await {
                    return Ok(());
                }
            }
            let mut policies = self.policies;
            let modes = Vec::from_iter(
                policies
                    .accounts
                    .iter()
                    .map(|(config_account_id, policy)| (&**config_account_id, policy.delivery == Delivery::Live)),
            );
            let live_since =
                match service_context.retry_on_outage(|| service_context.store.record_activations(&modes)).await {
                    Ok(live_since) => live_since,
                    Err(BatchFailure::Stopping | BatchFailure::Timeout) => return Ok(()),
                    Err(BatchFailure::Work(error)) => anyhow::bail!(error),
                };
            for (config_account_id, since) in live_since {
                policies
                    .accounts
                    .entry(config_account_id.into())
                    .and_modify(|policy| policy.live_since = since.map(|time| time.0));
            }
            let relay = Relay {
                store: service_context.store.clone(),
                queue_client: service_context.queue_client.clone(),
                queues: list_queues(&policies),
                relay_notifier: RelayNotifier::default(),
            };
            let (shutdown, settings, clients) = (service_context.shutdown.clone(), self.settings, self.clients);
            let context =
                Arc::new(Context { service_context, policies, settings, clients, relay: relay.relay_notifier.clone() });
            telemetry::report_running_service("interpreter");
            tracing::info!("interpreting events");
            tokio::try_join!(
                tokio::spawn(relay.run(shutdown)),
                tokio::spawn(events::run(context.clone())),
                tokio::spawn(thin::run(context.clone())),
                tokio::spawn(jobs::gauges::run(context.clone())),
                tokio::spawn(timers::run(context.clone())),
                tokio::spawn(jobs::unrouted::run(context.clone())),
                tokio::spawn(jobs::run(context)),
            )?;
            Ok(())
        })
    }
}

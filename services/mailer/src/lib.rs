//! The mailer: claims a message, rechecks it, stores its rendered body, commits, and only then calls the provider.
//!
//! Each account's email and each other channel has its own worker, so that a slow or paused provider delays no other.

mod breaker;
mod claim;
mod claim_batch;
mod compose;
mod external_requests;
mod outcomes;
mod rate_limiter;
mod report;
mod worker;
mod worker_config;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use billhook_config::Settings;
use billhook_domain::{Id, Kind, Policies};
use billhook_render::{Renderer, samples};
use billhook_runtime::telemetry;
use billhook_service::{Service, ServiceContext};
use billhook_store::bodies::Dictionary;
use billhook_store::processes::{MAILER, Registration};
use billhook_stripe::api::{PdfClient, StripeClients};
use futures_util::future::{BoxFuture, try_join_all};
use jiff::{SignedDuration, Timestamp};
use url::Url;

use self::worker_config::WorkerConfig;

/// How much longer than the send timeout a lease lasts, for the commits before and after the send.
const LEASE_MARGIN: Duration = Duration::from_secs(30);

pub struct Mailer {
    configs: Vec<WorkerConfig>,
    shared: Arc<SharedState>,
}

/// The state shared by all workers.
struct SharedState {
    policies: Policies,
    renderer: Renderer,
    clients: StripeClients,
    pdf_client: PdfClient,
    /// The base URL of signed links, from `ingress.public_url`.
    public_url: Option<Url>,
    link_lifetime: SignedDuration,
    /// The id of this process (`<hostname>/<pid>`), stored with each attempt.
    claimant: String,
}

/// The state shared by the tasks of one worker.
struct Context {
    service_context: ServiceContext,
    config: WorkerConfig,
    shared: Arc<SharedState>,
    dictionary: Arc<Dictionary>,
    /// Set when a failure has been recorded, so that `SendRateLimiter` reads the provider's state again.
    has_new_failure: AtomicBool,
}

impl Mailer {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        let policies = settings.read_policies()?;
        let configs = WorkerConfig::list_all(settings, &policies)?;
        let shared = SharedState {
            policies,
            renderer: Renderer::new(settings)?,
            clients: StripeClients::new(settings)?,
            pdf_client: PdfClient::new(settings)?,
            public_url: settings.ingress.public_url.clone(),
            link_lifetime: settings.ingress.link_life,
            claimant: format!("{}/{}", std::env::var("HOSTNAME").as_deref().unwrap_or("mailer"), std::process::id()),
        };
        Ok(Self { configs, shared: Arc::new(shared) })
    }
}

impl Service for Mailer {
    fn register(&self, registration: &mut Registration) {
        registration.services.push(MAILER);
    }

    fn run(self: Box<Self>, service_context: ServiceContext) -> BoxFuture<'static, anyhow::Result<()>> {
        Box::pin(async move {
            telemetry::report_running_service("mailer");
            telemetry::count_from_zero("billhook_stripe_requests_total", "status", &["200", "none"]);
            let outcomes = ["accepted", "transient", "ambiguous", "operator", "permanent"];
            telemetry::count_from_zero("billhook_attempts_total", "outcome", &outcomes);
            tracing::info!(
                claimant = self.shared.claimant,
                templates = self.shared.renderer.version(),
                "sending emails"
            );
            let sample = samples::build_template_input(Kind::Receipt, Kind::Receipt.descriptor().variants[0]);
            let sample = self.shared.renderer.render(&Id::default(), &sample, Timestamp::UNIX_EPOCH, None)?;
            let dictionary = Arc::new(Dictionary::new(&service_context.keyring, sample)?);
            let context = |config| {
                Arc::new(Context {
                    service_context: service_context.clone(),
                    config,
                    shared: self.shared.clone(),
                    dictionary: dictionary.clone(),
                    has_new_failure: AtomicBool::new(false),
                })
            };
            let workers: Vec<_> =
                self.configs.into_iter().map(|config| tokio::spawn(worker::run(context(config)))).collect();
            try_join_all(workers).await?;
            Ok(())
        })
    }
}

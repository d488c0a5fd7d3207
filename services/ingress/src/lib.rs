//! Ingress: the internet-facing service. It verifies, stores and relays Stripe's webhooks, receives the providers'
//! delivery webhooks, and serves signed links. It needs only PostgreSQL to accept a webhook.

mod body;
mod deliveries;
mod event_writer;
mod links;
mod stripe;
mod webhook;

use std::net::{SocketAddr, TcpListener};

use actix_web::middleware::from_fn;
use actix_web::{App, HttpServer, web};
use billhook_config::Settings;
use billhook_queue::{Relay, RelayNotifier};
use billhook_runtime::{get_worker_count, telemetry};
use billhook_service::{Service, ServiceContext};
use billhook_store::outbox::Queue;
use futures_util::future::BoxFuture;

use self::deliveries::Receivers;
use self::event_writer::EventWriter;
use self::links::Links;
use self::stripe::Endpoints;

/// The connection limit; further connections wait. It also bounds the memory of bodies too small to need a permit.
const MAX_CONNECTIONS: usize = 2048;

pub struct Ingress {
    listener: TcpListener,
    endpoints: Endpoints,
    receivers: Receivers,
    links: Option<Links>,
}

impl Ingress {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        Ok(Self {
            endpoints: Endpoints::new(settings)?,
            receivers: Receivers::new(settings)?,
            links: Links::new(settings)?,
            listener: billhook_service::bind_listener(settings.ingress.listen, "ingress.listen")?,
        })
    }

    pub fn address(&self) -> std::io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}

impl Service for Ingress {
    fn run(self: Box<Self>, service_context: ServiceContext) -> BoxFuture<'static, anyhow::Result<()>> {
        Box::pin(async move {
            let address = self.address()?;
            let (relay_notifier, queues) = (RelayNotifier::default(), vec![Queue::events(), Queue::thin_events()]);
            let event_writer = web::Data::new(EventWriter::open(service_context.clone(), relay_notifier.clone()));
            let (endpoints, shared) = (web::Data::new(self.endpoints), web::Data::new(service_context.clone()));
            let (receivers, links) = (web::Data::new(self.receivers), self.links.map(web::Data::new));
            let app = move || {
                App::new()
                    .wrap(from_fn(billhook_service::trace_request))
                    .app_data(shared.shutdown.clone())
                    .app_data(endpoints.clone())
                    .app_data(event_writer.clone())
                    .app_data(receivers.clone())
                    .app_data(shared.clone())
                    // GKE's load balancer ignores a probe on another port, and requests this path instead.
                    .route(
                        "/",
                        web::get().to(async |service_context: web::Data<ServiceContext>| {
                            billhook_service::build_readiness_response(&service_context.process_readiness)
                        }),
                    )
                    .service(web::resource("/webhooks/stripe").post(stripe::handle_webhook))
                    .service(web::resource("/webhooks/stripe/{account}").post(stripe::handle_webhook))
                    .service(
                        web::resource(["/webhooks/{provider}", "/webhooks/{provider}/{account}"])
                            .post(deliveries::handle_webhook),
                    )
                    .configure(|routes| {
                        if let Some(links) = links.clone() {
                            let link = web::resource("/billing/{purpose}/{token}").app_data(links);
                            routes.service(link.get(links::open_link).head(links::open_link).post(links::open_link));
                        }
                    })
            };
            telemetry::report_running_service("ingress");
            telemetry::count_from_zero("billhook_signature_failures_total", "cause", &["mismatch", "expired"]);
            telemetry::count_from_zero("billhook_deliveries_total", "status", &["delivered", "bounced", "complained"]);
            metrics::counter!("billhook_webhooks_total", "sender" => "stripe", "status" => "503").increment(0);
            let server = HttpServer::new(app)
                .workers(get_worker_count())
                .max_connections(MAX_CONNECTIONS / get_worker_count())
                .shutdown_signal(service_context.wait_for_drain())
                .shutdown_timeout(15)
                .tcp_nodelay(true)
                .listen(self.listener)?
                .run();
            tracing::info!(%address, "listening for Stripe's webhooks");
            let relay = Relay {
                store: service_context.store,
                queue_client: service_context.queue_client,
                queues,
                relay_notifier,
            }
            .run(service_context.shutdown.clone());
            let serve = async {
                let served = server.await;
                service_context.shutdown.begin();
                served
            };
            Ok(tokio::join!(serve, relay).0?)
        })
    }
}

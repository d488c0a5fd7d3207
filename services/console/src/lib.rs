//! The console: pages for operators, and `/api/v1`. Both only call `billhook-admin`.
//!
//! Every route is listed in one table with its required role, and one function authorizes them all.

mod api;
mod authentication;
mod http;
mod openapi;
mod pages;
mod problem;
mod request;
mod route;
mod sign_in;
mod views;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use actix_web::middleware::{DefaultHeaders, from_fn};
use actix_web::{App, HttpServer, web};
use billhook_admin::Admin;
use billhook_admin::kinds::{KindOwnership, get_ownership};
use billhook_config::Settings;
use billhook_runtime::telemetry;
use billhook_service::{Service, ServiceContext};
use billhook_store::Keyring;
use futures_util::future::BoxFuture;

use self::authentication::Authenticator;
pub use self::route::Route;
use self::views::PageRenderer;

const SECURITY_HEADERS: [(&str, &str); 5] = [
    ("Cache-Control", "no-store"),
    (
        "Content-Security-Policy",
        "default-src 'none'; style-src 'self'; img-src 'self'; frame-src 'self'; form-action 'self'; \
         frame-ancestors 'none'; base-uri 'none'",
    ),
    // The URL of a search contains the email address.
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("X-Robots-Tag", "noindex"),
];

pub struct Console {
    listener: TcpListener,
    settings: Settings,
    authenticator: Authenticator,
    views: PageRenderer,
    ownership: KindOwnership,
}

/// The state shared by all request handlers.
struct Context {
    admin: Admin,
    keyring: Keyring,
    authenticator: Authenticator,
    views: PageRenderer,
    ownership: KindOwnership,
}

/// Returns every route that the console serves.
pub fn list_routes() -> Vec<Route> {
    [sign_in::list_routes(), pages::list_routes(), api::list_routes()].into_iter().flatten().collect()
}

impl Console {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        Ok(Self {
            authenticator: Authenticator::new(settings),
            views: PageRenderer::new(settings)?,
            ownership: get_ownership(settings)?,
            settings: settings.clone(),
            listener: billhook_service::bind_listener(settings.console.listen, "console.listen")?,
        })
    }

    pub fn address(&self) -> std::io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}

impl Service for Console {
    fn needs_broker(&self) -> bool {
        false
    }

    fn run(self: Box<Self>, service_context: ServiceContext) -> BoxFuture<'static, anyhow::Result<()>> {
        Box::pin(async move {
            let address = self.address()?;
            let Self { listener, settings, authenticator, views, ownership } = *self;
            let (drained, shutdown) = (service_context.wait_for_drain(), service_context.shutdown);
            let admin = Admin::new(&settings, service_context.store)?;
            let context =
                web::Data::new(Context { admin, keyring: service_context.keyring, authenticator, views, ownership });
            let routes: Vec<Arc<Route>> = list_routes().into_iter().map(Arc::new).collect();
            let app = move || {
                let headers = SECURITY_HEADERS.into_iter().fold(DefaultHeaders::new(), DefaultHeaders::add);
                let app = App::new()
                    .app_data(context.clone())
                    .wrap(headers)
                    .default_service(web::to(route::handle_unknown_route));
                let app = app.app_data(shutdown.clone()).wrap(from_fn(billhook_service::trace_request));
                routes.iter().fold(app, |app, route| app.route(route.path, route.clone().with_authentication()))
            };
            telemetry::report_running_service("console");
            let server = HttpServer::new(app).workers(2).shutdown_signal(drained);
            let server = server.shutdown_timeout(15).tcp_nodelay(true).listen(listener)?.run();
            tracing::info!(%address, "serving the console");
            Ok(server.await?)
        })
    }
}

//! `/healthz`, `/readyz` and `/metrics`.

use std::io;
use std::net::TcpListener;

use actix_web::dev::Server;
use actix_web::{App, HttpResponse, HttpServer, web};
use billhook_runtime::readiness::ReadinessState;
use billhook_runtime::telemetry;

/// Returns the response to a readiness probe: 200, or 503 with the pending dependencies.
pub fn build_readiness_response(readiness: &ReadinessState) -> HttpResponse {
    let pending = Vec::from_iter(readiness.list_pending());
    if pending.is_empty() {
        HttpResponse::Ok().body("ready\n")
    } else {
        HttpResponse::ServiceUnavailable().body(format!("waiting for {}\n", pending.join(", ")))
    }
}

async fn handle_readiness(readiness: web::Data<ReadinessState>) -> HttpResponse {
    build_readiness_response(&readiness)
}

async fn handle_metrics() -> HttpResponse {
    HttpResponse::Ok().content_type("text/plain; version=0.0.4").body(telemetry::get_metrics_handle().render())
}

pub(crate) fn serve(listener: TcpListener, readiness: ReadinessState) -> io::Result<Server> {
    let app = move || {
        App::new()
            .app_data(web::Data::new(readiness.clone()))
            // Liveness checks no dependency, because restarting this process would not fix a database outage.
            .route("/healthz", web::get().to(async || "alive\n"))
            .route("/readyz", web::get().to(handle_readiness))
            .route("/metrics", web::get().to(handle_metrics))
    };
    Ok(HttpServer::new(app).workers(1).disable_signals().listen(listener)?.run())
}

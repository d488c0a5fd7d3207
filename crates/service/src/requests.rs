//! The request middleware of ingress and the console.

use actix_web::body::MessageBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::ConnectionType;
use actix_web::middleware::Next;
use billhook_runtime::shutdown::Shutdown;
use billhook_runtime::trace;
use tracing::Instrument;
use tracing::field::Empty;

/// Traces a request, and closes its connection on a 4xx status or during shutdown. The app data must hold [`Shutdown`].
pub async fn trace_request(
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    // Record only the route pattern: a path can contain a link token, and a query an email address.
    let span = tracing::info_span!(
        "request",
        otel.kind = "server",
        otel.status_code = Empty,
        "error.type" = Empty,
        otel.name = request.match_pattern().map_or("HTTP".into(), |route| format!("{} {route}", request.method())),
        http.request.method = request.method().as_str(),
        http.route = request.match_pattern(),
        http.response.status_code = Empty,
        url.scheme = "http",
    );
    let mut response = next.call(request).instrument(span.clone()).await?;
    span.record("http.response.status_code", i64::from(response.status().as_u16()));
    if response.status().is_server_error() {
        trace::mark_failed(&span, response.status().as_str());
    }
    // Close during shutdown, so that a proxy sends its next request to another replica and none races the exit.
    let is_stopping = response.request().app_data::<Shutdown>().is_some_and(Shutdown::has_begun);
    // Connections are limited, so a client must not keep one open with invalid requests.
    if is_stopping || response.status().is_client_error() {
        response.response_mut().head_mut().set_connection_type(ConnectionType::Close);
    }
    Ok(response)
}

//! The errors and responses shared by all webhook endpoints.

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use billhook_channels::delivery_webhooks;
use billhook_stripe::signature;

pub(crate) const MIB: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Rejection {
    #[error("no account in the settings has this endpoint")]
    NoEndpoint,
    #[error("the body is over {} MiB", .0 / MIB)]
    TooLarge(usize),
    #[error("too many large bodies are arriving at once; send it again")]
    OutOfMemoryPermits,
    #[error("the request body was incomplete or timed out")]
    Incomplete,
    #[error(transparent)]
    Signature(#[from] signature::SignatureError),
    #[error(transparent)]
    Provider(#[from] delivery_webhooks::WebhookError),
    #[error("the body is not a JSON object with an `id`")]
    NotAnEvent,
    #[error("its signing secret belongs to a test endpoint or to another account")]
    WrongSecret,
    #[error("the webhook was not stored; send it again")]
    NotStored,
}

impl Rejection {
    fn status(&self) -> StatusCode {
        match self {
            Self::NoEndpoint => StatusCode::NOT_FOUND,
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Incomplete => StatusCode::REQUEST_TIMEOUT,
            Self::WrongSecret => StatusCode::FORBIDDEN,
            Self::Signature(_) | Self::NotAnEvent => StatusCode::BAD_REQUEST,
            Self::NotStored
            | Self::OutOfMemoryPermits
            | Self::Provider(delivery_webhooks::WebhookError::Unverifiable) => StatusCode::SERVICE_UNAVAILABLE,
            // Respond with 401 instead of 403, because Postmark never retries after a 403.
            Self::Provider(_) => StatusCode::UNAUTHORIZED,
        }
    }
}

/// Builds the response to a webhook from `sender`. `stored` is `Ok(true)` if it was new, and `Ok(false)` otherwise.
pub(crate) fn build_response(sender: &'static str, stored: Result<bool, Rejection>) -> HttpResponse {
    let response = match stored {
        Ok(true) => HttpResponse::Ok().body("stored\n"),
        Ok(false) => HttpResponse::Ok().body("already stored\n"),
        Err(rejection) => {
            if let Rejection::Signature(cause) = rejection {
                metrics::counter!("billhook_signature_failures_total", "cause" => cause.label()).increment(1);
            }
            tracing::warn!(sender, reason = %rejection, "refused a webhook");
            let mut response = HttpResponse::build(rejection.status());
            if rejection.status() == StatusCode::UNAUTHORIZED {
                response.insert_header(("WWW-Authenticate", r#"Basic realm="billhook""#));
            }
            response.body(format!("{rejection}\n"))
        }
    };
    metrics::counter!("billhook_webhooks_total", "sender" => sender, "status" => response.status().as_str().to_owned())
        .increment(1);
    response
}

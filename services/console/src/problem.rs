//! Error responses, as RFC 9457 problem details.

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use billhook_admin::Error;
use billhook_runtime::format_error_chain;
use serde::Serialize;

/// How long a client with too many invalid tokens must wait.
pub(crate) const RETRY_DELAY: std::time::Duration = std::time::Duration::from_mins(5);

#[derive(Debug)]
pub(crate) struct Problem {
    pub status: StatusCode,
    pub detail: String,
}

#[derive(Serialize, schemars::JsonSchema)]
#[schemars(rename = "Problem")]
pub(crate) struct Body<'a> {
    status: u16,
    title: &'a str,
    /// The cause and, where there is one, the fix.
    detail: &'a str,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, detail: detail.into() }
    }

    pub(crate) fn invalid(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail.to_string())
    }

    pub(crate) fn to_body(&self) -> Body<'_> {
        Body {
            status: self.status.as_u16(),
            title: self.status.canonical_reason().unwrap_or_default(),
            detail: &self.detail,
        }
    }

    pub(crate) fn to_json_response(&self) -> HttpResponse {
        let mut response = HttpResponse::build(self.status);
        match self.status {
            StatusCode::UNAUTHORIZED => response.insert_header(("WWW-Authenticate", "Bearer")),
            StatusCode::TOO_MANY_REQUESTS => response.insert_header(("Retry-After", RETRY_DELAY.as_secs())),
            _ => &mut response,
        };
        response.content_type("application/problem+json").json(self.to_body())
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match &error {
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Conflict(_) => StatusCode::CONFLICT,
            Error::Store(error) if error.is_outage() => StatusCode::SERVICE_UNAVAILABLE,
            Error::Stripe(_) => StatusCode::BAD_GATEWAY,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        if status.is_server_error() {
            tracing::error!(error = format_error_chain(&error), "a console request failed");
        }
        Self::new(status, error.to_string())
    }
}

impl From<billhook_store::Error> for Problem {
    fn from(error: billhook_store::Error) -> Self {
        Error::from(error).into()
    }
}

//! The Stripe client for one API key: request headers, retries and status handling.

use std::sync::Arc;
use std::time::Duration;

use billhook_config::Secret;
use billhook_domain::{AccountContext, Id, Scope, StripeQuery, StripeResponse};
use billhook_runtime::retry::Backoff;
use bytes::Bytes;
use jiff::Timestamp;
use moka::sync::Cache;
use reqwest::StatusCode;
use stripe_client_core::{RequestBuilder, VERSION};
use url::Url;

use super::ApiError;
use super::error_reply::ErrorReply;
use super::rate_limiter::RateLimiter;

const MAX_ATTEMPTS: u32 = 3;

pub struct Client {
    http: reqwest::Client,
    base: Url,
    key: Secret,
    /// For an organization's key: the account id sent in `Stripe-Context`.
    context: Option<Id>,
    rate_limiter: Arc<RateLimiter>,
    /// A cache of product and tax responses, which many messages share.
    pub(super) cache: Cache<(Scope, StripeQuery), StripeResponse>,
}

pub(super) struct Reply {
    pub body: Bytes,
    /// The response time by Stripe's clock, which also dates the events.
    pub at: Timestamp,
    request_id: Option<String>,
}

impl Client {
    pub(super) fn new(base: Url, key: Secret, context: Option<Id>, share: f64) -> reqwest::Result<Self> {
        let http = billhook_runtime::http::build_client(Duration::from_secs(10))?;
        let rate_limiter = RateLimiter::get_shared((base.as_str(), key.expose(), &context), share);
        let cache = Cache::builder().time_to_live(Duration::from_mins(10)).build();
        Ok(Self { http, base, key, context, rate_limiter, cache })
    }

    pub fn key(&self) -> &Secret {
        &self.key
    }

    /// Sends `request`, and retries where Stripe allows. Returns `None` if Stripe has no such resource. `permission` is
    /// the key permission that the request needs.
    pub(super) async fn send_with_retries(
        &self,
        account_context: &AccountContext,
        request: RequestBuilder,
        permission: &'static str,
    ) -> Result<Option<Reply>, ApiError> {
        let mut backoff = Backoff::new(Duration::from_millis(500), Duration::from_secs(4));
        let (mut attempt, key) = (0, uuid::Uuid::new_v4().to_string());
        loop {
            attempt += 1;
            if !self.rate_limiter.acquire_slot().await {
                return Err(ApiError::Unreachable("it failed a moment ago".into()));
            }
            let exchange = self.send_request(account_context, &request, &key).await;
            let status = exchange.as_ref().map(|(status, ..)| *status).ok();
            metrics::counter!("billhook_stripe_requests_total", "status" => status.map_or("none".into(), |s| s.as_str().to_owned()))
                .increment(1);
            let (error, should_retry) = match exchange {
                Ok((status, _, reply)) if status.is_success() => return Ok(Some(reply)),
                Ok((status, advice, reply)) => {
                    let error = ErrorReply::parse(&reply.body);
                    let describe = |error: ErrorReply| error.describe(status.as_u16(), reply.request_id.as_deref());
                    match status.as_u16() {
                        // A proxy or a wrong `api_base` can also cause a 404, so accept only Stripe's own.
                        404 if error.is_missing_resource() => return Ok(None),
                        401 => return Err(ApiError::BadKey),
                        403 if error.is_missing_permission() => return Err(ApiError::Denied(permission)),
                        409 | 429 | 500.. => (ApiError::Unreachable(describe(error)), advice.unwrap_or(true)),
                        _ => (ApiError::Refused(describe(error)), advice.unwrap_or(false)),
                    }
                }
                Err(error) => (
                    ApiError::Unreachable(if error.is_timeout() { "no reply in time" } else { "no connection" }.into()),
                    !error.is_timeout(),
                ),
            };
            let delay = backoff.next_delay();
            if status == Some(StatusCode::TOO_MANY_REQUESTS) {
                self.rate_limiter.pause_for(delay.max(Duration::from_secs(1)));
            }
            if !should_retry || attempt == MAX_ATTEMPTS {
                if status.is_none() {
                    self.rate_limiter.record_outage();
                }
                return Err(error);
            }
            tokio::time::sleep(delay).await;
        }
    }

    /// Sends `request` once, and returns the status, the `Stripe-Should-Retry` header and the reply.
    async fn send_request(
        &self,
        account_context: &AccountContext,
        request: &RequestBuilder,
        idempotency_key: &str,
    ) -> reqwest::Result<(StatusCode, Option<bool>, Reply)> {
        let mut url = self.base.clone();
        let version = if request.path.starts_with("/v2/") { "" } else { "/v1" };
        url.set_path(&format!("{}{version}{}", self.base.path().trim_end_matches('/'), request.path));
        url.set_query(request.query.as_deref().filter(|query| !query.is_empty()));
        let builder = match &request.body {
            Some(form) => self
                .http
                .post(url)
                .header("Content-Type", "application/x-www-form-urlencoded")
                .header("Idempotency-Key", idempotency_key)
                .body(form.clone()),
            None => self.http.get(url),
        };
        let builder = builder.bearer_auth(self.key.expose()).header("Stripe-Version", VERSION.as_str());
        let connected = account_context.is_connected().then_some(&account_context.scope.account);
        let builder = match (&self.context, connected) {
            (Some(context), Some(account)) => builder.header("Stripe-Context", format!("{context}/{account}")),
            (Some(context), None) => builder.header("Stripe-Context", &**context),
            (None, Some(account)) => builder.header("Stripe-Account", &**account),
            (None, None) => builder,
        };
        let response = builder.send().await?;
        let header = |name| response.headers().get(name)?.to_str().ok();
        let advice = header("stripe-should-retry").and_then(|advice| advice.parse().ok());
        let date = header("date").and_then(|date| jiff::fmt::rfc2822::parse(date).ok());
        let at = date.map_or_else(Timestamp::now, |date| date.timestamp());
        let request_id = header("request-id").map(str::to_owned);
        Ok((response.status(), advice, Reply { at, request_id, body: response.bytes().await? }))
    }
}

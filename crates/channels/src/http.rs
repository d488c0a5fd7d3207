//! Shared code of the HTTP adapters: sends one request, and classifies the failures common to all providers.

use std::time::Duration;

use billhook_domain::SendOutcome;
use jiff::{SignedDuration, Timestamp};
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Method, RequestBuilder};
use serde::Serialize;
use serde_json::Value;
use url::Url;

use crate::adapter::{Error, account_error, ambiguous_error, permanent_error, transient_error};

const MAX_REPLY_SIZE: usize = 4 << 20;

pub(crate) struct HttpApi {
    client: reqwest::Client,
    base: String,
}

impl HttpApi {
    pub(crate) fn new(base_url: Option<&Url>, default_base_url: &str, timeout: Duration) -> Result<Self, Error> {
        let base = base_url.map_or(default_base_url, Url::as_str);
        Ok(Self { client: billhook_runtime::http::build_client(timeout)?, base: base.trim_end_matches('/').into() })
    }

    pub(crate) fn build_request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, self.build_url(path))
    }

    pub(crate) fn build_url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }
}

/// Returns the string at `pointer` in `json`, or `""` if there is none.
pub(crate) fn get_text<'a>(json: &'a Value, pointer: &str) -> &'a str {
    json.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

pub(crate) fn get_items<'a>(json: &'a Value, pointer: &str) -> std::slice::Iter<'a, Value> {
    json.pointer(pointer).and_then(Value::as_array).map_or_default(Vec::as_slice).iter()
}

/// Recursively removes null fields from `json`, because providers reject explicit nulls.
pub(crate) fn without_nulls(json: Value) -> Value {
    match json {
        Value::Object(fields) => {
            fields.into_iter().filter(|(_, v)| !v.is_null()).map(|(name, v)| (name, without_nulls(v))).collect()
        }
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        other => other,
    }
}

/// Sets `json` as the body of `request`. `sonic_rs` escapes HTML about twice as fast as `serde_json`, but allocates a
/// buffer six times as large, so the output is copied and that buffer freed.
pub(crate) fn with_json(request: RequestBuilder, json: &impl Serialize) -> Result<RequestBuilder, SendOutcome> {
    let serialized = sonic_rs::to_vec(json).map_err(|_| permanent_error("not_json"))?;
    Ok(request.header(CONTENT_TYPE, "application/json").body(serialized.as_slice().to_vec()))
}

pub(crate) struct Reply {
    pub status: u16,
    headers: HeaderMap,
    /// The parsed body, or `Null` if it is not JSON, such as a proxy's HTML error page.
    pub json: Value,
    /// The trimmed body if it has at most 64 bytes, and otherwise empty.
    pub word: String,
}

pub(crate) async fn send_request(request: RequestBuilder) -> Result<Reply, SendOutcome> {
    let failure = |error: reqwest::Error| match &error {
        _ if error.is_builder() => account_error("invalid_request_settings"),
        _ if error.is_connect() => transient_error("no_connection"),
        _ if error.is_timeout() => ambiguous_error("timeout"),
        _ => ambiguous_error("connection_lost"),
    };
    let mut response = request.send().await.map_err(failure)?;
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    let mut body = Vec::new();
    // A webhook receiver is arbitrary code, and may send an endless body.
    while body.len() < MAX_REPLY_SIZE
        && let Some(chunk) = response.chunk().await.map_err(failure)?
    {
        body.extend_from_slice(&chunk);
    }
    let word = if body.len() <= 64 { String::from_utf8_lossy(&body).trim().to_owned() } else { String::new() };
    Ok(Reply { status, headers, json: serde_json::from_slice(&body).unwrap_or_default(), word })
}

impl Reply {
    pub(crate) fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub(crate) fn get_text(&self, pointer: &str) -> &str {
        get_text(&self.json, pointer)
    }

    pub(crate) fn get_header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub(crate) fn require_success(self) -> Result<Self, SendOutcome> {
        if self.is_success() { Ok(self) } else { Err(self.classify_refusal(self.format_code(""))) }
    }

    /// Like `require_success`, but also accepts 404, which means that there was nothing to delete.
    pub(crate) fn require_deleted(self) -> Result<(), SendOutcome> {
        if self.status == 404 { Ok(()) } else { self.require_success().map(drop) }
    }

    /// Validates the provider's message `id`. A success without a valid id may come from any server, so it is
    /// ambiguous.
    pub(crate) fn get_accepted_id(id: &str) -> Result<Option<String>, SendOutcome> {
        let is_id = (1..=255).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic());
        if is_id { Ok(Some(id.to_owned())) } else { Err(ambiguous_error("reply_without_id")) }
    }

    /// Returns `http_<status>`, with `_<name>` appended only if the provider's error `name` is an identifier. Free text
    /// is omitted, because it can contain an address.
    pub(crate) fn format_code(&self, name: &str) -> String {
        let is_name =
            (1..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if is_name { format!("http_{}_{name}", self.status) } else { format!("http_{}", self.status) }
    }

    /// Returns the delay from `Retry-After`, or else until `X-RateLimit-Reset`, which is the only header that Mailgun
    /// and SendGrid send. At most one hour.
    fn get_retry_delay(&self, now: Timestamp) -> Option<SignedDuration> {
        // Mailgun documents the reset time in milliseconds, but its SDK reads seconds, so accept both.
        let reset = self
            .get_header("x-ratelimit-reset")
            .parse::<i64>()
            .ok()
            .map(|time| if time > 100_000_000_000 { time / 1000 } else { time });
        let until_reset = reset.map(|time| time.saturating_sub(now.as_second())).filter(|&seconds| seconds >= 0);
        let seconds = self
            .get_header("retry-after")
            .parse::<u32>()
            .ok()
            .map(i64::from)
            .or(until_reset.map(|seconds| seconds + 1))?;
        Some(SignedDuration::from_secs(seconds.min(3600)))
    }

    /// Returns the default `SendOutcome` for the HTTP status, for errors with no provider-specific meaning.
    pub(crate) fn classify_refusal(&self, code: String) -> SendOutcome {
        match self.status {
            408 | 409 | 425 | 429 => {
                SendOutcome::Transient { code, retry_after: self.get_retry_delay(Timestamp::now()) }
            }
            400 | 413 | 415 | 422 => permanent_error(code),
            // A redirect, a wrong path or a wrong API key would fail every message.
            300..500 => account_error(code),
            _ => ambiguous_error(code),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_retry_delay_comes_from_either_header_in_either_unit() {
        for (name, value, expected_seconds) in [
            ("retry-after", "7", Some(7)),
            ("x-ratelimit-reset", "1800000030", Some(31)),
            ("x-ratelimit-reset", "1800000030000", Some(31)),
            ("x-ratelimit-reset", "1900000000", Some(3600)),
            ("x-ratelimit-reset", "1700000000", None),
        ] {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            let reply = Reply { status: 429, headers, json: Value::Null, word: String::new() };
            let delay = reply.get_retry_delay(Timestamp::constant(1_800_000_000, 0));
            assert_eq!(delay, expected_seconds.map(SignedDuration::from_secs), "{name}: {value}");
        }
    }
}

//! Delivery webhooks. Each provider's module implements `SignatureScheme`, which authenticates and parses them.

use async_trait::async_trait;
use billhook_domain::{DeliveryEvent, DeliveryStatus, MessageId};
use jiff::Timestamp;
use serde_json::Value;

use crate::http::get_text;
use crate::smtp_reply;

pub struct Webhook<'a> {
    /// The request headers, with lower-case names.
    pub headers: Vec<(&'a str, &'a str)>,
    /// The request's path and query.
    pub target: &'a str,
    pub body: &'a [u8],
    pub now: Timestamp,
}

#[derive(Debug, Default, PartialEq)]
pub struct ParsedWebhook {
    pub events: Vec<DeliveryEvent>,
    /// For a signature that does not cover the body: a token that must never be accepted with a different body.
    pub token: Option<String>,
    /// A phone number, and whether it sent START (`true`) or STOP (`false`).
    pub consent: Option<(String, bool)>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum WebhookError {
    #[error("no `provider.webhook_secret` is set, so no delivery webhook is trusted")]
    NoSecret,
    #[error("the webhook is not signed by the provider, or its signature is too old")]
    NotAuthentic,
    #[error("the provider could not be reached to check the webhook; send it again")]
    Unverifiable,
}

#[async_trait]
pub(crate) trait SignatureScheme: Send + Sync {
    /// Authenticates and parses `webhook`. Unknown event types and fields are ignored.
    async fn read(&self, webhook: &Webhook<'_>) -> Result<ParsedWebhook, WebhookError>;

    /// Returns whether the signature is inside the JSON, so that the body must be parsed before it is authenticated.
    fn signs_inside(&self) -> bool {
        false
    }
}

impl Webhook<'_> {
    pub(crate) fn get_header(&self, name: &str) -> &str {
        self.headers.iter().find(|(known, _)| *known == name).map_or("", |(_, value)| value)
    }

    pub(crate) fn parse_json(&self) -> Value {
        serde_json::from_slice(self.body).unwrap_or_default()
    }

    /// Returns whether `time`, in Unix seconds, is within `seconds` of `self.now`.
    pub(crate) fn is_within(&self, time: &str, seconds: u64) -> bool {
        time.parse::<i64>().is_ok_and(|time| time.abs_diff(self.now.as_second()) <= seconds)
    }

    /// Builds a `DeliveryEvent` from a provider's fields. `at` is an RFC 3339 string or Unix seconds.
    pub(crate) fn build_delivery_event(
        &self,
        status: DeliveryStatus,
        id: &str,
        provider_id: &str,
        address: &str,
        at: &Value,
    ) -> DeliveryEvent {
        let seconds = at.as_f64().and_then(|seconds| Timestamp::from_second(seconds as i64).ok());
        DeliveryEvent {
            message: id.parse().ok().map(MessageId),
            provider_id: crate::http::Reply::get_accepted_id(provider_id).ok().flatten(),
            address: address.to_owned(),
            status,
            at: seconds.or(get_text(at, "").parse().ok()).filter(|at| at.as_second() > 0).unwrap_or(self.now),
        }
    }
}

/// Classifies a permanent bounce: `SoftBounce` if the receiving server's reply, anywhere in `diagnosis`, rejects the
/// sender, and otherwise `HardBounce`.
pub(crate) fn classify_bounce(diagnosis: &Value) -> DeliveryStatus {
    if smtp_reply::blames_sender(&diagnosis.to_string()) {
        DeliveryStatus::SoftBounce
    } else {
        DeliveryStatus::HardBounce
    }
}

pub(crate) fn require_authentic(is_authentic: bool) -> Result<(), WebhookError> {
    if is_authentic { Ok(()) } else { Err(WebhookError::NotAuthentic) }
}

impl FromIterator<DeliveryEvent> for ParsedWebhook {
    fn from_iter<I: IntoIterator<Item = DeliveryEvent>>(events: I) -> Self {
        Self { events: events.into_iter().collect(), ..Self::default() }
    }
}

//! Outgoing webhooks, in the Standard Webhooks format. Delivery is at least once: a receiver deduplicates by
//! `webhook-id`.

use std::time::Duration;

use async_trait::async_trait;
use billhook_config::{Secret, WebhookSettings, require};
use billhook_domain::{MessageId, WebhookRequest};
use jiff::{SignedDuration, Timestamp};
use url::Url;

use crate::adapter::{Adapter, CallResult, Error, account_error, transient_error};
use crate::http::send_request;

pub(crate) struct WebhookSender {
    client: reqwest::Client,
    url: Url,
    keys: Vec<standardwebhooks::Webhook>,
}

/// Parses `secrets` as signing keys. Returns `None` unless each is `whsec_` followed by a key in base64.
pub(crate) fn parse_secrets(secrets: &[Secret]) -> Option<Vec<standardwebhooks::Webhook>> {
    secrets.iter().map(|secret| standardwebhooks::Webhook::new(secret.expose().strip_prefix("whsec_")?).ok()).collect()
}

impl WebhookSender {
    pub(crate) fn new(settings: &WebhookSettings, timeout: Duration) -> Result<Self, Error> {
        let keys = parse_secrets(&require!(settings, secret)?);
        let keys =
            keys.ok_or_else(|| settings.source.invalid_value_error("secret", "must be whsec_ and a key in base64"))?;
        Ok(Self { client: billhook_runtime::http::build_client(timeout)?, url: require!(settings, url)?, keys })
    }
}

#[async_trait]
impl Adapter<WebhookRequest> for WebhookSender {
    fn get_idempotency_ttl(&self) -> Option<SignedDuration> {
        // Deduplication is the receiver's responsibility, so a retry is always allowed.
        Some(SignedDuration::from_hours(24 * 3650))
    }

    fn can_confirm_sends(&self) -> bool {
        false
    }

    async fn send(&self, _: MessageId, hook: &WebhookRequest, _: &str) -> CallResult<Option<String>> {
        let (id, time) = (&hook.webhook_id, Timestamp::now().as_second());
        let signatures =
            self.keys.iter().map(|key| key.sign(id, time, hook.json.as_bytes())).collect::<Result<Vec<_>, _>>();
        let signatures = signatures.map_err(|_| account_error("cannot_sign"))?;
        let request =
            self.client.post(self.url.clone()).header("Content-Type", "application/json").body(hook.json.clone());
        let request = request
            .header("webhook-id", id)
            .header("webhook-timestamp", time)
            .header("webhook-signature", signatures.join(" "));
        let reply = send_request(request).await?;
        match reply.status {
            // Retry these statuses: from an arbitrary receiver, they may concern only one customer, or a secret being
            // rotated.
            400 | 402 | 404..=407 | 411..=424 => Err(transient_error(reply.format_code(""))),
            _ => reply.require_success().map(|_| Some(id.clone())),
        }
    }
}

//! The receiver of one provider's delivery webhooks.

use billhook_config::{ProviderSettings, SmsSettings};

use crate::delivery_webhooks::{ParsedWebhook, SignatureScheme, Webhook, WebhookError};
use crate::{Error, ProviderKind, email, sms};

pub struct Receiver {
    pub kind: ProviderKind,
    scheme: Option<Box<dyn SignatureScheme>>,
}

impl Receiver {
    /// Returns `None` if `settings` name no provider that has delivery webhooks.
    pub fn new(settings: &ProviderSettings) -> Result<Option<Self>, Error> {
        let Some(provider) = settings.kind else { return Ok(None) };
        let has_secret = settings.webhook_secret.as_ref().is_some_and(|secrets| !secrets.is_empty());
        let scheme = email::create_signature_scheme(provider, settings)?;
        Ok(scheme.map(|scheme| Self { kind: ProviderKind::Email(provider), scheme: has_secret.then_some(scheme) }))
    }

    /// Creates Twilio's receiver. Returns `None` without `auth_token` or `public_url`, which is needed because Twilio
    /// signs the request URL.
    pub fn for_sms(settings: &SmsSettings, public_url: Option<url::Url>) -> Option<Self> {
        let signature = sms::SignatureVerifier::new(settings.auth_token.as_ref()?, public_url?);
        Some(Self { kind: ProviderKind::Twilio, scheme: Some(Box::new(signature)) })
    }

    /// Returns the body size limit in bytes. Parsing uses many times a body's size in memory, so the limit is lower if
    /// parsing precedes authentication.
    pub fn max_body_size(&self) -> usize {
        if self.scheme.as_ref().is_some_and(|scheme| scheme.signs_inside()) { 1 << 20 } else { 4 << 20 }
    }

    pub async fn read_webhook(&self, webhook: &Webhook<'_>) -> Result<ParsedWebhook, WebhookError> {
        self.scheme.as_ref().ok_or(WebhookError::NoSecret)?.read(webhook).await
    }
}

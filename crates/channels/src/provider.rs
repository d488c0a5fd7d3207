//! A configured provider of any channel.

use std::time::Duration;

use billhook_config::{ChannelSettings, EmailProvider, require};
use billhook_domain::{Email, Mailbox, MessageId, Payload, SendOutcome, SlackPost, Sms, WebhookRequest};
use jiff::{SignedDuration, Timestamp};
use url::Url;

use crate::adapter::{Adapter, CallResult, Error, RequestError, normalize_address, permanent_error};
use crate::{email, gmail, slack, sms, webhook};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProviderKind {
    Email(EmailProvider),
    Gmail,
    Twilio,
    Slack,
    Webhook,
}

impl ProviderKind {
    /// Returns the provider name that is stored with each attempt, and used in the delivery webhook's path.
    pub fn name(self) -> &'static str {
        match self {
            Self::Email(provider) => provider.into(),
            Self::Gmail => "gmail",
            Self::Twilio => "twilio",
            Self::Slack => "slack",
            Self::Webhook => "webhook",
        }
    }
}

impl std::fmt::Display for ProviderKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

enum TypedAdapter {
    Email(Box<dyn Adapter<Email>>),
    Sms(Box<dyn Adapter<Sms>>),
    Slack(Box<dyn Adapter<SlackPost>>),
    Webhook(Box<dyn Adapter<WebhookRequest>>),
}

/// Evaluates `$call` with the provider's adapter, whatever its payload type.
macro_rules! with_adapter {
    ($provider:expr, $adapter:ident => $call:expr) => {
        match &$provider.adapter {
            TypedAdapter::Email($adapter) => $call,
            TypedAdapter::Sms($adapter) => $call,
            TypedAdapter::Slack($adapter) => $call,
            TypedAdapter::Webhook($adapter) => $call,
        }
    };
}

pub struct Provider {
    adapter: TypedAdapter,
    pub kind: ProviderKind,
    /// The maximum duration of one send.
    pub timeout: Duration,
}

impl Provider {
    /// Creates the provider for `settings`. `public_url` is the base URL of ingress, to which Twilio posts status
    /// callbacks.
    pub fn new(settings: ChannelSettings<'_>, public_url: Option<&Url>) -> Result<Self, Error> {
        let timeout = settings.limits().timeout;
        let (kind, adapter) = match settings {
            ChannelSettings::Email(settings) => {
                let provider = require!(settings, kind)?;
                (
                    ProviderKind::Email(provider),
                    TypedAdapter::Email(email::create_adapter(provider, settings, timeout)?),
                )
            }
            ChannelSettings::Gmail(settings) => {
                (ProviderKind::Gmail, TypedAdapter::Email(Box::new(gmail::Gmail::new(settings, timeout)?)))
            }
            ChannelSettings::Sms(settings) => {
                (ProviderKind::Twilio, TypedAdapter::Sms(Box::new(sms::Twilio::new(settings, timeout, public_url)?)))
            }
            ChannelSettings::Slack(settings) => {
                (ProviderKind::Slack, TypedAdapter::Slack(Box::new(slack::Slack::new(settings, timeout)?)))
            }
            ChannelSettings::Webhook(settings) => (
                ProviderKind::Webhook,
                TypedAdapter::Webhook(Box::new(webhook::WebhookSender::new(settings, timeout)?)),
            ),
        };
        Ok(Self { adapter, kind, timeout })
    }

    /// Makes one attempt to send `payload`.
    pub async fn send(&self, id: MessageId, payload: &Payload) -> SendOutcome {
        let result = match (&self.adapter, payload) {
            (TypedAdapter::Email(adapter), Payload::Email(email)) => send_to(&**adapter, id, email, &email.to).await,
            (TypedAdapter::Sms(adapter), Payload::Sms(sms)) => send_to(&**adapter, id, sms, &sms.to).await,
            (TypedAdapter::Slack(adapter), Payload::Slack(post)) => adapter.send(id, post, "").await,
            (TypedAdapter::Webhook(adapter), Payload::Webhook(request)) => adapter.send(id, request, "").await,
            _ => Err(permanent_error("payload_of_another_channel")),
        };
        result.map_or_else(|outcome| outcome, |provider_id| SendOutcome::Accepted { provider_id })
    }

    /// Deletes a draft, and returns whether it still existed.
    pub async fn delete_draft(&self, provider_id: &str) -> Result<bool, RequestError> {
        Ok(with_adapter!(self, adapter => adapter.delete_draft(provider_id).await)?)
    }

    pub fn get_idempotency_ttl(&self) -> Option<SignedDuration> {
        with_adapter!(self, adapter => adapter.get_idempotency_ttl())
    }

    /// Returns how long to wait for confirmation of an ambiguous send, or `None` if the provider offers none. Mailgun,
    /// the slowest, may take 30 minutes to index a message.
    pub fn get_confirmation_timeout(&self) -> Option<SignedDuration> {
        with_adapter!(self, adapter => adapter.can_confirm_sends()).then_some(SignedDuration::from_mins(40))
    }

    /// Returns the provider's id for message `id`, if found. `None` does not prove that the message was not sent.
    pub async fn find_sent_message(
        &self,
        id: MessageId,
        to: &str,
        since: Timestamp,
    ) -> Result<Option<String>, RequestError> {
        let Some(to) = with_adapter!(self, adapter => adapter.normalize_recipient(to)) else { return Ok(None) };
        // Allow for clock skew between billhook and the provider.
        Ok(with_adapter!(self, adapter => adapter.look_up(id, &to, since - SignedDuration::from_mins(5)).await)?)
    }

    /// Verifies the credentials without delivering a message. Returns `false` if the provider has no such check.
    pub async fn check_credentials(&self, from: &Mailbox) -> Result<bool, RequestError> {
        Ok(with_adapter!(self, adapter => adapter.check(from).await)?)
    }

    /// Removes `address` from the provider's suppression list. Returns `false` if `address` is invalid or the provider
    /// has no API for that.
    pub async fn lift_suppression(&self, address: &str) -> Result<bool, RequestError> {
        let Some(address) = normalize_address(address) else { return Ok(false) };
        Ok(with_adapter!(self, adapter => adapter.lift_suppression(&address).await)?)
    }
}

async fn send_to<P: Sync>(
    adapter: &dyn Adapter<P>,
    id: MessageId,
    payload: &P,
    to: &str,
) -> CallResult<Option<String>> {
    let to = adapter.normalize_recipient(to).ok_or_else(|| permanent_error(SendOutcome::INVALID_ADDRESS))?;
    adapter.send(id, payload, &to).await
}

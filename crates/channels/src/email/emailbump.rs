//! Email Bump, which is experimental: it documents no idempotency key, metadata, errors or webhooks.

use std::time::Duration;

use async_trait::async_trait;
use billhook_config::{ProviderSettings, Secret, require};
use billhook_domain::{Email, MessageId};
use reqwest::Method;
use serde_json::json;

use crate::adapter::{Adapter, CallResult, Error};
use crate::email::template_syntax;
use crate::http::{HttpApi, Reply, send_request, with_json, without_nulls};

pub(crate) struct EmailBump {
    api: HttpApi,
    key: Secret,
    stream: Option<String>,
}

impl EmailBump {
    pub(crate) fn new(settings: &ProviderSettings, timeout: Duration) -> Result<Self, Error> {
        tracing::warn!("the Email Bump adapter is experimental");
        let api = HttpApi::new(settings.base_url.as_ref(), "https://emailbump.com", timeout)?;
        Ok(Self { api, key: require!(settings, api_key)?, stream: settings.stream.clone() })
    }
}

#[async_trait]
impl Adapter for EmailBump {
    fn can_confirm_sends(&self) -> bool {
        false
    }

    async fn send(&self, _: MessageId, email: &Email, to: &str) -> CallResult<Option<String>> {
        // Email Bump renders the content as a Liquid template.
        let email = template_syntax::escape_template_syntax(email, &["{{", "{%"]);
        let body = without_nulls(json!({
            "from": email.from.to_string(),
            "to": to,
            "bcc": email.archive.as_ref().map(|archive| [archive]),
            "reply_to": email.reply_to.as_ref().map(|mailbox| &mailbox.address),
            "subject": email.subject,
            "text": email.text,
            "html": email.html,
            "attachments": email.attachment.as_ref().map(|file| [json!({"filename": file.name, "content": file.base64, "content_type": file.content_type()})]),
            "stream": self.stream,
        }));
        let request = self.api.build_request(Method::POST, "/api/v1/emails").bearer_auth(self.key.expose());
        Reply::get_accepted_id(send_request(with_json(request, &body)?).await?.require_success()?.get_text("/id"))
    }
}

//! Resend. Its idempotency key deduplicates a byte-identical request for 24 hours.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use billhook_config::{ProviderSettings, Secret, require};
use billhook_domain::DeliveryStatus::*;
use billhook_domain::{Email, Mailbox, MessageId, SendOutcome};
use billhook_runtime::http::encode_url_component;
use jiff::SignedDuration;
use reqwest::Method;
use reqwest::header::HeaderMap;
use serde::Serialize;

use crate::adapter::{Adapter, CallResult, Error, ID_TAG, account_error, ambiguous_error, sender_refused};
use crate::delivery_webhooks::{
    ParsedWebhook, SignatureScheme, Webhook, WebhookError, classify_bounce, require_authentic,
};
use crate::email::mime;
use crate::http::{HttpApi, Reply, get_items, get_text, send_request, with_json};

pub(crate) struct Resend {
    api: HttpApi,
    key: Secret,
}

impl Resend {
    pub(crate) fn new(settings: &ProviderSettings, timeout: Duration) -> Result<Self, Error> {
        Ok(Self {
            api: HttpApi::new(settings.base_url.as_ref(), "https://api.resend.com", timeout)?,
            key: require!(settings, api_key)?,
        })
    }
}

/// The body of a send request. A retry must be byte-identical, even from a later billhook version, so keep the fields
/// in alphabetical order.
#[derive(Serialize)]
struct EmailRequest<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    attachments: Option<[AttachmentRequest<'a>; 1]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bcc: Option<&'a str>,
    from: String,
    headers: BTreeMap<&'static str, String>,
    html: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reply_to: Option<String>,
    subject: &'a str,
    tags: [Tag; 1],
    text: &'a str,
    to: [&'a str; 1],
}

#[derive(Serialize)]
struct AttachmentRequest<'a> {
    content: &'a str,
    content_type: &'a str,
    filename: &'a str,
}

#[derive(Serialize)]
struct Tag {
    name: &'static str,
    value: MessageId,
}

impl<'a> EmailRequest<'a> {
    fn new(id: MessageId, email: &'a Email, to: &'a str) -> Self {
        Self {
            attachments: email.attachment.as_ref().map(|file| {
                [AttachmentRequest { content: &file.base64, content_type: file.content_type(), filename: &file.name }]
            }),
            bcc: email.archive.as_deref(),
            from: email.from.to_string(),
            headers: mime::build_headers(id, email),
            html: &email.html,
            reply_to: email.reply_to.as_ref().map(ToString::to_string),
            subject: &email.subject,
            tags: [Tag { name: ID_TAG, value: id }],
            text: &email.text,
            to: [to],
        }
    }
}

#[async_trait]
impl Adapter for Resend {
    fn get_idempotency_ttl(&self) -> Option<SignedDuration> {
        // Resend's 24 hours, minus one hour for clock skew and the request's duration.
        Some(SignedDuration::from_hours(23))
    }

    async fn send(&self, id: MessageId, email: &Email, to: &str) -> CallResult<Option<String>> {
        let body = EmailRequest::new(id, email, to);
        let request = self.api.build_request(Method::POST, "/emails").bearer_auth(self.key.expose());
        let reply = send_request(with_json(request.header("Idempotency-Key", id.to_string()), &body)?).await?;
        if reply.is_success() {
            return Reply::get_accepted_id(reply.get_text("/id"));
        }
        let (name, message) = (reply.get_text("/name"), reply.get_text("/message"));
        let code = reply.format_code(name);
        Err(match name {
            // An earlier request with this idempotency key is still running, and may still send the message.
            "concurrent_idempotent_requests" => ambiguous_error(code),
            "invalid_idempotent_request" => SendOutcome::Conflict { code },
            "daily_quota_exceeded" | "monthly_quota_exceeded" => account_error(code),
            "validation_error" if message.contains("API key") => account_error(code),
            "invalid_from_address" => sender_refused(code),
            "validation_error" if message.contains("`from`") || message.contains("not verified") => {
                sender_refused(code)
            }
            _ => reply.classify_refusal(code),
        })
    }

    async fn check(&self, _: &Mailbox) -> CallResult<bool> {
        let reply =
            send_request(self.api.build_request(Method::GET, "/domains").bearer_auth(self.key.expose())).await?;
        // `restricted_api_key` means that the key is valid, but may only send.
        if reply.get_text("/name") == "restricted_api_key" { Ok(true) } else { reply.require_success().map(|_| true) }
    }

    async fn lift_suppression(&self, address: &str) -> CallResult<bool> {
        let request =
            self.api.build_request(Method::DELETE, &format!("/suppressions/{}", encode_url_component(address)));
        send_request(request.bearer_auth(self.key.expose())).await?.require_deleted().map(|()| true)
    }
}

/// Resend's signing secrets. Its webhooks follow Standard Webhooks, under Svix's header names.
pub(crate) struct SvixVerifier(Vec<standardwebhooks::Webhook>);

impl SvixVerifier {
    pub(crate) fn new(secrets: &[Secret]) -> Option<Self> {
        crate::webhook::parse_secrets(secrets).map(Self)
    }
}

#[async_trait]
impl SignatureScheme for SvixVerifier {
    async fn read(&self, webhook: &Webhook<'_>) -> Result<ParsedWebhook, WebhookError> {
        // Svix is Standard Webhooks with another prefix in its header names.
        let mut headers = HeaderMap::new();
        for (name, svix_name) in [
            ("webhook-id", "svix-id"),
            ("webhook-timestamp", "svix-timestamp"),
            ("webhook-signature", "svix-signature"),
        ] {
            headers.insert(name, webhook.get_header(svix_name).parse().map_err(|_| WebhookError::NotAuthentic)?);
        }
        require_authentic(
            self.0.iter().any(|key| key.verify_with_timestamp(webhook.body, &headers, webhook.now.as_second()).is_ok()),
        )?;
        let event = webhook.parse_json();
        let status = match get_text(&event, "/type") {
            "email.sent" => Accepted,
            "email.delivery_delayed" => Deferred,
            "email.delivered" => Delivered,
            "email.bounced" if event["data"]["bounce"]["type"] == "Permanent" => {
                classify_bounce(&event["data"]["bounce"])
            }
            "email.failed" if get_text(&event, "/data/failed/reason").contains("quota") => OverQuota,
            "email.suppressed" => HardBounce,
            "email.bounced" | "email.failed" => SoftBounce,
            "email.complained" => Complained,
            _ => return Ok(ParsedWebhook::default()),
        };
        let (id, provider_id) = (get_text(&event["data"]["tags"][ID_TAG], ""), get_text(&event, "/data/email_id"));
        let build_event =
            |to| webhook.build_delivery_event(status, id, provider_id, get_text(to, ""), &event["created_at"]);
        Ok(get_items(&event, "/data/to").map(build_event).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn request_body_serialization_is_stable() {
        let email = r#"{"from":{"name":null,"address":"a@b.example"},"to":"c@d.example","date":"2026-03-02T10:00:00Z",
            "reply_to":{"name":null,"address":"e@b.example"},"subject":"Zoë","text":"\t\r\n\u001b\u007f\\","html":"<a href=\"/\">",
            "archive":"f@b.example","attachment":{"name":"1.pdf","base64":"AA=="}}"#;
        let (email, id): (Email, _) = (serde_json::from_str(email).unwrap(), MessageId(Default::default()));
        let request = billhook_runtime::http::build_client(Duration::MAX).unwrap().post("http://127.0.0.1:1");
        let request = with_json(request, &EmailRequest::new(id, &email, &email.to)).unwrap().build().unwrap();
        let expected = concat!(
            r#"{"attachments":[{"content":"AA==","content_type":"application/pdf","filename":"1.pdf"}],"bcc":"f@b.example","#,
            r#""from":"a@b.example","headers":{"Auto-Submitted":"auto-generated","Message-ID":"<UUID@b.example>","#,
            r#""X-Auto-Response-Suppress":"OOF, AutoReply"},"html":"<a href=\"/\">","reply_to":"e@b.example","subject":"Zoë","#,
            r#""tags":[{"name":"outbox_id","value":"UUID"}],"text":"\t\r\n\u001b"#,
            "\u{7f}",
            r#"\\","to":["c@d.example"]}"#,
        );
        let body = request.body().and_then(|body| str::from_utf8(body.as_bytes()?).ok());
        assert_eq!(body, Some(&*expected.replace("UUID", &id.to_string())));
    }
}

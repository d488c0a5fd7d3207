//! SendGrid. It has no idempotency key. A lookup searches its logs by recipient, and then matches billhook's message
//! id.

use std::time::Duration;

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use billhook_config::{ProviderSettings, Secret, require};
use billhook_domain::DeliveryStatus::*;
use billhook_domain::{Email, Mailbox, MessageId};
use billhook_runtime::http::encode_url_component;
use jiff::Timestamp;
use reqwest::{Method, RequestBuilder};
use ring::signature::{ECDSA_P256_SHA256_ASN1, UnparsedPublicKey};
use serde_json::{Value, json};

use crate::adapter::{Adapter, CallResult, Error, ID_TAG, account_error, sender_refused};
use crate::delivery_webhooks::{
    ParsedWebhook, SignatureScheme, Webhook, WebhookError, classify_bounce, require_authentic,
};
use crate::email::mime;
use crate::http::{HttpApi, Reply, get_items, get_text, send_request, with_json, without_nulls};

pub(crate) struct SendGrid {
    api: HttpApi,
    key: Secret,
    ip_pool: Option<String>,
}

impl SendGrid {
    pub(crate) fn new(settings: &ProviderSettings, timeout: Duration) -> Result<Self, Error> {
        let api = HttpApi::new(settings.base_url.as_ref(), "https://api.sendgrid.com", timeout)?;
        Ok(Self { api, key: require!(settings, api_key)?, ip_pool: settings.stream.clone() })
    }

    fn build_request(&self, method: Method, path: &str) -> RequestBuilder {
        self.api.build_request(method, path).bearer_auth(self.key.expose())
    }
}

/// Returns the id that the send returned. An event's `sg_message_id` is that id, a dot and a suffix.
fn parse_send_id(event_id: &str) -> &str {
    event_id.split('.').next().unwrap_or_default()
}

#[async_trait]
impl Adapter for SendGrid {
    async fn send(&self, id: MessageId, email: &Email, to: &str) -> CallResult<Option<String>> {
        let mailbox = |mailbox: &Mailbox| json!({"email": mailbox.address, "name": mailbox.name});
        // SendGrid rejects a message that lists an address twice.
        let archive = email.archive.as_ref().filter(|archive| !archive.eq_ignore_ascii_case(to));
        let off = json!({"enable": false});
        let body = without_nulls(json!({
            "personalizations": [{"to": [{"email": to}], "bcc": archive.map(|to| [json!({"email": to})]), "custom_args": {ID_TAG: id}}],
            "from": mailbox(&email.from),
            "reply_to": email.reply_to.as_ref().map(mailbox),
            "subject": email.subject,
            "content": [{"type": "text/plain", "value": email.text}, {"type": "text/html", "value": email.html}],
            "attachments": email.attachment.as_ref().map(|file| [json!({"filename": file.name, "content": file.base64, "type": file.content_type()})]),
            "headers": mime::build_headers(id, email),
            "ip_pool_name": self.ip_pool,
            // Otherwise a customer who unsubscribed from a newsletter gets no receipt. Bounces and complaints still
            // apply.
            "mail_settings": {"bypass_unsubscribe_management": {"enable": true}},
            "tracking_settings": {
                "click_tracking": {"enable": false, "enable_text": false},
                "open_tracking": off, "subscription_tracking": off, "ganalytics": off,
            },
        }));
        let reply = send_request(with_json(self.build_request(Method::POST, "/v3/mail/send"), &body)?).await?;
        let field = reply.get_text("/errors/0/field");
        match reply.status {
            202 => Reply::get_accepted_id(reply.get_header("x-message-id")),
            400 | 403 if field.starts_with("from") => Err(sender_refused(reply.format_code("sender"))),
            400 if field == "ip_pool_name" => Err(account_error(reply.format_code(field))),
            _ => Err(reply.classify_refusal(reply.format_code(""))),
        }
    }

    async fn look_up(&self, id: MessageId, to: &str, since: Timestamp) -> CallResult<Option<String>> {
        // SendGrid's query language has no documented escape, so an address with a quote or backslash is not searched
        // for.
        if to.contains(['\'', '\\']) {
            return Ok(None);
        }
        let query = format!(r#"to_email = '{to}' AND sg_message_id_created_at > TIMESTAMP "{since:.0}""#);
        let search = self.build_request(Method::POST, "/v3/logs").json(&json!({"query": query, "limit": 20}));
        let found = send_request(search).await?.require_success()?.json;
        for candidate in
            get_items(&found, "/messages").map(|found| get_text(found, "/sg_message_id")).collect::<Vec<_>>()
        {
            let log =
                send_request(self.build_request(Method::GET, &format!("/v3/logs/{}", encode_url_component(candidate))))
                    .await?
                    .require_success()?
                    .json;
            if get_items(&log, "/events").chain([&log]).any(|entry| entry["custom_args"][ID_TAG] == id.to_string()) {
                return Ok(Some(parse_send_id(candidate).to_owned()));
            }
        }
        Ok(None)
    }

    async fn check(&self, _: &Mailbox) -> CallResult<bool> {
        let reply = send_request(self.build_request(Method::GET, "/v3/scopes")).await?.require_success()?;
        if get_items(&reply.json, "/scopes").any(|scope| scope == "mail.send") {
            Ok(true)
        } else {
            Err(account_error("no_mail_send_scope"))
        }
    }

    async fn lift_suppression(&self, address: &str) -> CallResult<bool> {
        for list in ["bounces", "spam_reports", "invalid_emails"] {
            send_request(
                self.build_request(
                    Method::DELETE,
                    &format!("/v3/suppression/{list}/{}", encode_url_component(address)),
                ),
            )
            .await?
            .require_deleted()?;
        }
        Ok(true)
    }
}

/// The P-256 public points of SendGrid's verification keys.
pub(crate) struct EcdsaVerifier(Vec<Vec<u8>>);

impl EcdsaVerifier {
    pub(crate) fn new(secrets: &[Secret]) -> Option<Self> {
        // A P-256 SubjectPublicKeyInfo is 26 bytes of header and then the point.
        let point = |key: &Secret| {
            STANDARD.decode(key.expose()).ok().filter(|der| der.len() == 91).map(|der| der[26..].to_vec())
        };
        secrets.iter().map(point).collect::<Option<_>>().map(Self)
    }
}

#[async_trait]
impl SignatureScheme for EcdsaVerifier {
    async fn read(&self, webhook: &Webhook<'_>) -> Result<ParsedWebhook, WebhookError> {
        let time = webhook.get_header("x-twilio-email-event-webhook-timestamp");
        let signature =
            STANDARD.decode(webhook.get_header("x-twilio-email-event-webhook-signature")).unwrap_or_default();
        let signed = [time.as_bytes(), webhook.body].concat();
        let is_signed =
            |point| UnparsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, point).verify(&signed, &signature).is_ok();
        // SendGrid retries for 24 hours, possibly with the original signature.
        require_authentic(webhook.is_within(time, 25 * 3600) && self.0.iter().any(is_signed))?;
        let parse_delivery_event = |event: &Value| {
            let status = match (get_text(event, "/event"), get_text(event, "/type"), get_text(event, "/reason")) {
                ("processed", ..) => Accepted,
                ("deferred", ..) => Deferred,
                ("delivered", ..) => Delivered,
                ("bounce", "blocked", _) => SoftBounce,
                ("bounce", ..) => classify_bounce(&json!([event["status"], event["reason"]])),
                ("dropped", _, "Bounced Address" | "Invalid") => HardBounce,
                ("dropped", _, reason) if reason.contains("Quota") => OverQuota,
                ("spamreport", ..) | ("dropped", _, "Spam Reporting Address") => Complained,
                ("dropped", ..) => SoftBounce,
                _ => return None,
            };
            let provider_id = parse_send_id(get_text(event, "/sg_message_id"));
            Some(webhook.build_delivery_event(
                status,
                get_text(&event[ID_TAG], ""),
                provider_id,
                get_text(event, "/email"),
                &event["timestamp"],
            ))
        };
        Ok(get_items(&webhook.parse_json(), "").filter_map(parse_delivery_event).collect())
    }
}

//! Mailgun. It has no idempotency key. A lookup searches its logs by recipient, and then matches billhook's message id.

use std::time::Duration;

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use billhook_config::{ProviderSettings, Secret, require};
use billhook_domain::DeliveryStatus::*;
use billhook_domain::{Email, Mailbox, MessageId};
use billhook_runtime::http::encode_url_component;
use jiff::Timestamp;
use reqwest::multipart::{Form, Part};
use reqwest::{Method, RequestBuilder};
use ring::hmac;
use serde_json::json;

use crate::adapter::{Adapter, CallResult, Error, ID_TAG, permanent_error, sender_refused};
use crate::delivery_webhooks::{
    ParsedWebhook, SignatureScheme, Webhook, WebhookError, classify_bounce, require_authentic,
};
use crate::email::{mime, template_syntax};
use crate::http::{HttpApi, Reply, get_items, get_text, send_request};

/// The prefixes of the variables that Mailgun would substitute in a message.
const TEMPLATE_MARKERS: [&str; 4] =
    ["%recipient", "%unsubscribe_url", "%tag_unsubscribe_url", "%mailing_list_unsubscribe_url"];

pub(crate) struct Mailgun {
    api: HttpApi,
    key: Secret,
    domain: String,
    ip_pool: Option<String>,
}

impl Mailgun {
    pub(crate) fn new(settings: &ProviderSettings, timeout: Duration) -> Result<Self, Error> {
        let api = HttpApi::new(settings.base_url.as_ref(), "https://api.mailgun.net", timeout)?;
        Ok(Self {
            api,
            key: require!(settings, api_key)?,
            domain: require!(settings, domain)?,
            ip_pool: settings.stream.clone(),
        })
    }

    fn build_request(&self, method: Method, path: &str) -> RequestBuilder {
        self.api
            .build_request(method, &format!("/v3/{}{path}", encode_url_component(&self.domain)))
            .basic_auth("api", Some(self.key.expose()))
    }
}

#[async_trait]
impl Adapter for Mailgun {
    async fn send(&self, id: MessageId, email: &Email, to: &str) -> CallResult<Option<String>> {
        let email = template_syntax::escape_template_syntax(email, &TEMPLATE_MARKERS);
        let mut form = Form::new().percent_encode_noop().text(format!("v:{ID_TAG}"), id.to_string());
        for (name, value) in mime::build_headers(id, &email) {
            form = form.text(format!("h:{name}"), value);
        }
        for name in ["o:tracking", "o:tracking-clicks", "o:tracking-opens"] {
            form = form.text(name, "no");
        }
        for (name, value) in [
            ("from", Some(email.from.to_string())),
            ("to", Some(to.to_owned())),
            ("bcc", email.archive),
            ("h:Reply-To", email.reply_to.map(|mailbox| mailbox.to_string())),
            ("subject", Some(email.subject)),
            ("text", Some(email.text)),
            ("html", Some(email.html)),
            ("o:sending-ip-pool", self.ip_pool.clone()),
        ] {
            form = value.into_iter().fold(form, |form, value| form.text(name, value));
        }
        if let Some(file) = email.attachment {
            let part = STANDARD
                .decode(&file.base64)
                .ok()
                .and_then(|bytes| Part::bytes(bytes).mime_str(file.content_type()).ok());
            form = form
                .part("attachment", part.ok_or_else(|| permanent_error("invalid_attachment"))?.file_name(file.name));
        }
        let reply = send_request(self.build_request(Method::POST, "/messages").multipart(form)).await?;
        match reply.status {
            // Mailgun's events report the id without the angle brackets.
            200 => Reply::get_accepted_id(reply.get_text("/id").trim_matches(['<', '>'])),
            400 if reply.get_text("/message").starts_with("from parameter") => {
                Err(sender_refused(reply.format_code("sender")))
            }
            _ => Err(reply.classify_refusal(reply.format_code(""))),
        }
    }

    async fn look_up(&self, id: MessageId, to: &str, since: Timestamp) -> CallResult<Option<String>> {
        let equals = |attribute, value: &str| json!({"attribute": attribute, "comparator": "=", "values": [{"label": value, "value": value}]});
        let query = json!({
            "start": since.strftime("%a, %d %b %Y %T +0000").to_string(),
            "events": ["accepted"],
            "filter": {"AND": [equals("domain", &self.domain), equals("recipient", to)]},
            "pagination": {"sort": "timestamp:asc", "limit": 100},
        });
        let request =
            self.api.build_request(Method::POST, "/v1/analytics/logs").basic_auth("api", Some(self.key.expose()));
        let reply = send_request(request.json(&query)).await?.require_success()?;
        // The Logs API returns `user-variables` as a JSON string, in which billhook's id occurs nowhere else.
        let found = get_items(&reply.json, "/items")
            .find(|event| event["user-variables"].to_string().contains(&id.to_string()));
        Ok(found.map(|event| get_text(event, "/message/headers/message-id").to_owned()))
    }

    async fn check(&self, _: &Mailbox) -> CallResult<bool> {
        // A sending key may call only this endpoint. An empty request with a valid key returns 400.
        let reply = send_request(self.build_request(Method::POST, "/messages")).await?;
        if reply.status == 400 { Ok(true) } else { reply.require_success().map(|_| true) }
    }

    async fn lift_suppression(&self, address: &str) -> CallResult<bool> {
        for list in ["bounces", "complaints"] {
            send_request(self.build_request(Method::DELETE, &format!("/{list}/{}", encode_url_component(address))))
                .await?
                .require_deleted()?;
        }
        Ok(true)
    }
}

/// Mailgun's signing keys.
pub(crate) struct SignatureVerifier(Vec<hmac::Key>);

impl SignatureVerifier {
    pub(crate) fn new(secrets: &[Secret]) -> Self {
        Self(secrets.iter().map(|secret| hmac::Key::new(hmac::HMAC_SHA256, secret.expose().as_bytes())).collect())
    }
}

#[async_trait]
impl SignatureScheme for SignatureVerifier {
    fn signs_inside(&self) -> bool {
        true
    }

    async fn read(&self, webhook: &Webhook<'_>) -> Result<ParsedWebhook, WebhookError> {
        let json = webhook.parse_json();
        let [time, token, tag] =
            ["/signature/timestamp", "/signature/token", "/signature/signature"].map(|at| get_text(&json, at));
        let (signed, tag) = (format!("{time}{token}"), hex::decode(tag).unwrap_or_default());
        // Mailgun retries for about 8 hours.
        require_authentic(
            webhook.is_within(time, 12 * 3600)
                && self.0.iter().any(|key| hmac::verify(key, signed.as_bytes(), &tag).is_ok()),
        )?;
        let event = &json["event-data"];
        let status = match (get_text(event, "/event"), get_text(event, "/severity"), get_text(event, "/reason")) {
            ("accepted", ..) => Some(Accepted),
            ("delivered", ..) => Some(Delivered),
            ("complained", ..) | ("failed", _, "suppress-complaint") => Some(Complained),
            ("failed", "temporary", _) => Some(Deferred),
            ("failed", _, "bounce" | "hardfail" | "suppress-bounce") => {
                Some(classify_bounce(&event["delivery-status"]))
            }
            ("failed" | "rejected", ..) => Some(SoftBounce),
            _ => None,
        };
        let (id, provider_id) =
            (get_text(&event["user-variables"][ID_TAG], ""), get_text(event, "/message/headers/message-id"));
        let delivery_event = status.map(|status| {
            webhook.build_delivery_event(status, id, provider_id, get_text(event, "/recipient"), &event["timestamp"])
        });
        // Use the whole signed string as the token, so that a replay cannot move digits between `time` and `token`.
        Ok(ParsedWebhook { token: Some(signed), ..delivery_event.into_iter().collect() })
    }
}

//! Postmark. It has no idempotency key. A lookup searches by billhook's message id in the metadata.

use std::time::Duration;

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use billhook_config::{ProviderSettings, Secret, require};
use billhook_domain::DeliveryStatus::*;
use billhook_domain::{Email, Mailbox, MessageId, SendOutcome};
use billhook_runtime::http::encode_url_component;
use jiff::Timestamp;
use reqwest::{Method, RequestBuilder};
use serde_json::json;
use subtle::ConstantTimeEq;

use crate::adapter::{
    Adapter, CallResult, Error, ID_TAG, account_error, is_same_address, sender_refused, transient_error,
};
use crate::delivery_webhooks::{
    ParsedWebhook, SignatureScheme, Webhook, WebhookError, classify_bounce, require_authentic,
};
use crate::email::{mime, template_syntax};
use crate::http::{HttpApi, Reply, get_items, get_text, send_request, with_json, without_nulls};

pub(crate) struct Postmark {
    api: HttpApi,
    token: Secret,
    stream: String,
}

impl Postmark {
    pub(crate) fn new(settings: &ProviderSettings, timeout: Duration) -> Result<Self, Error> {
        Ok(Self {
            api: HttpApi::new(settings.base_url.as_ref(), "https://api.postmarkapp.com", timeout)?,
            token: require!(settings, api_key)?,
            stream: settings.stream.clone().unwrap_or("outbound".into()),
        })
    }

    fn build_request(&self, method: Method, path: &str) -> RequestBuilder {
        self.api
            .build_request(method, path)
            .header("X-Postmark-Server-Token", self.token.expose())
            .header("Accept", "application/json")
    }
}

#[async_trait]
impl Adapter for Postmark {
    async fn send(&self, id: MessageId, email: &Email, to: &str) -> CallResult<Option<String>> {
        let email = template_syntax::escape_template_syntax(email, &["{{"]);
        let headers =
            mime::build_headers(id, &email).into_iter().map(|(name, value)| json!({"Name": name, "Value": value}));
        let body = without_nulls(json!({
            "From": email.from.to_string(),
            "To": to,
            "Bcc": email.archive,
            "ReplyTo": email.reply_to.as_ref().map(ToString::to_string),
            "Subject": email.subject,
            "TextBody": email.text,
            "HtmlBody": email.html,
            "Headers": headers.collect::<Vec<_>>(),
            "Attachments": email.attachment.as_ref().map(|file| [json!({"Name": file.name, "Content": file.base64, "ContentType": file.content_type()})]),
            "Metadata": {ID_TAG: id},
            "MessageStream": self.stream,
            "TrackOpens": false,
            "TrackLinks": "None",
        }));
        let reply = send_request(with_json(self.build_request(Method::POST, "/email"), &body)?).await?;
        let (error, message) = (reply.json["ErrorCode"].as_u64().unwrap_or(0), reply.get_text("/Message"));
        let code = reply.format_code(&error.to_string());
        let names_recipient = message.split([' ', ',']).any(|word| is_same_address(to, word.trim_end_matches('.')));
        Err(match error {
            // With an archive Bcc the request succeeds, and only `Message` reports that the customer was skipped.
            0 if message.contains("inactive") && names_recipient => SendOutcome::Undeliverable { code },
            // During a delivery delay, a successful reply has no `ErrorCode`.
            0 if reply.is_success() => return Reply::get_accepted_id(reply.get_text("/MessageID")),
            406 => SendOutcome::Undeliverable { code },
            100 => transient_error(code),
            // Postmark's own 503 is a planned outage. A proxy's has no `ErrorCode`, and stays ambiguous.
            _ if reply.status == 503 && reply.json.get("ErrorCode").is_some() => transient_error(code),
            10 | 405 | 412 | 413 | 1235 | 1236 => account_error(code),
            400 | 401 => sender_refused(code),
            300 if message.contains("'From'") => sender_refused(code),
            _ => reply.classify_refusal(code),
        })
    }

    async fn look_up(&self, id: MessageId, _: &str, _: Timestamp) -> CallResult<Option<String>> {
        let query = json!({"count": 50, "offset": 0, "messagestream": self.stream, format!("metadata_{ID_TAG}"): id});
        let reply = send_request(self.build_request(Method::GET, "/messages/outbound").query(&query))
            .await?
            .require_success()?;
        // Check the metadata again, so that an ignored filter cannot produce a false match.
        let found = get_items(&reply.json, "/Messages").find(|found| found["Metadata"][ID_TAG] == id.to_string());
        Ok(found.map(|found| get_text(found, "/MessageID").to_owned()))
    }

    async fn check(&self, _: &Mailbox) -> CallResult<bool> {
        send_request(self.build_request(Method::GET, "/server")).await?.require_success().map(|_| true)
    }

    async fn lift_suppression(&self, address: &str) -> CallResult<bool> {
        let request = self.build_request(
            Method::POST,
            &format!("/message-streams/{}/suppressions/delete", encode_url_component(&self.stream)),
        );
        let reply = send_request(request.json(&json!({"Suppressions": [{"EmailAddress": address}]})))
            .await?
            .require_success()?;
        // Only Postmark's support can remove a suppression caused by a spam complaint.
        if reply.get_text("/Suppressions/0/Status") == "Deleted" {
            Ok(true)
        } else {
            Err(account_error("not_liftable"))
        }
    }
}

/// Postmark does not sign webhooks. The webhook URL carries the secret as a Basic authentication password.
pub(crate) struct PasswordVerifier(Vec<Secret>);

impl PasswordVerifier {
    pub(crate) fn new(secrets: &[Secret]) -> Option<Self> {
        secrets.iter().all(|secret| secret.expose().len() >= 16).then(|| Self(secrets.to_vec()))
    }
}

#[async_trait]
impl SignatureScheme for PasswordVerifier {
    async fn read(&self, webhook: &Webhook<'_>) -> Result<ParsedWebhook, WebhookError> {
        let credentials =
            STANDARD.decode(webhook.get_header("authorization").trim_start_matches("Basic ")).unwrap_or_default();
        let password = credentials.splitn(2, |&byte| byte == b':').nth(1).unwrap_or_default();
        require_authentic(self.0.iter().any(|secret| secret.expose().as_bytes().ct_eq(password).into()))?;
        let record = webhook.parse_json();
        let (status, address, at) = match (get_text(&record, "/RecordType"), get_text(&record, "/Type")) {
            ("Delivery", _) => (Delivered, "/Recipient", "DeliveredAt"),
            ("SpamComplaint", _) => (Complained, "/Email", "BouncedAt"),
            ("Bounce", _) if record["Inactive"] == true => (classify_bounce(&record["Details"]), "/Email", "BouncedAt"),
            ("Bounce", "Transient") => (Deferred, "/Email", "BouncedAt"),
            // These are replies from the recipient's mailbox, so the message has arrived.
            ("Bounce", "AutoResponder" | "Subscribe" | "Unsubscribe" | "AddressChange" | "ChallengeVerification") => {
                (Accepted, "/Email", "BouncedAt")
            }
            ("Bounce", _) => (SoftBounce, "/Email", "BouncedAt"),
            _ => return Ok(ParsedWebhook::default()),
        };
        let id = get_text(&record["Metadata"][ID_TAG], "");
        Ok(ParsedWebhook::from_iter([webhook.build_delivery_event(
            status,
            id,
            get_text(&record, "/MessageID"),
            get_text(&record, address),
            &record[at],
        )]))
    }
}

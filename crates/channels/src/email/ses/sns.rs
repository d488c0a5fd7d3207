//! Verifies and parses SES events, which SNS delivers.
//!
//! Any AWS customer can obtain a validly signed message, so the topic ARN is checked first. URLs are fetched only from
//! the SNS host of that topic's region.

use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use billhook_config::{ProviderSettings, Secret};
use billhook_domain::DeliveryStatus::*;
use ring::signature::{RSA_PKCS1_2048_8192_SHA1_FOR_LEGACY_USE_ONLY, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use serde_json::Value;
use tokio::sync::Mutex;
use url::{Position, Url};

use crate::adapter::{Error, ID_TAG};
use crate::delivery_webhooks::{
    ParsedWebhook, SignatureScheme, Webhook, WebhookError, classify_bounce, require_authentic,
};
use crate::http::{get_items, get_text};
use crate::smtp_reply::has_failure_code;

pub(crate) struct SnsVerifier {
    /// Maps each trusted topic's ARN to the SNS host of its region.
    topics: HashMap<String, String>,
    base: Option<Url>,
    http: reqwest::Client,
    /// The cached public keys, by certificate URL.
    keys: Mutex<HashMap<String, Vec<u8>>>,
}

impl SnsVerifier {
    pub(crate) fn new(settings: &ProviderSettings, topics: &[Secret]) -> Result<Option<Self>, Error> {
        let topic = |arn: &Secret| match arn.expose().split(':').collect::<Vec<_>>()[..] {
            ["arn", partition, "sns", region, _, _] if billhook_config::is_aws_region(region) => {
                let domain_suffix = if partition == "aws-cn" { ".cn" } else { "" };
                Some((arn.expose().to_owned(), format!("sns.{region}.amazonaws.com{domain_suffix}")))
            }
            _ => None,
        };
        let (base, http) = (settings.sns_url.clone(), billhook_runtime::http::build_client(Duration::from_secs(8))?);
        Ok(topics.iter().map(topic).collect::<Option<_>>().map(|topics| Self {
            topics,
            base,
            http,
            keys: Mutex::default(),
        }))
    }

    /// Fetches `url`, which comes from an SNS message. Returns `NotAuthentic` unless it is an HTTPS URL on `host`.
    async fn fetch_from_sns(&self, url: &str, host: &str) -> Result<Vec<u8>, WebhookError> {
        let url = Url::parse(url).ok().filter(|url| url[..Position::BeforePath] == format!("https://{host}"));
        let url = url.ok_or(WebhookError::NotAuthentic)?;
        let base = self.base.as_ref().unwrap_or(&url);
        let request = self.http.get(format!("{}{}", &base[..Position::BeforePath], &url[Position::BeforePath..]));
        let reply = request.send().await.map_err(|_| WebhookError::Unverifiable)?;
        require_authentic(!reply.status().is_client_error())?;
        let reply = reply.error_for_status().map_err(|_| WebhookError::Unverifiable)?;
        Ok(reply.bytes().await.map_err(|_| WebhookError::Unverifiable)?.into())
    }

    async fn load_signing_key(&self, url: &str, host: &str) -> Result<Vec<u8>, WebhookError> {
        // Accept only SNS's certificate URL format, so that an attacker cannot make us call its API or fill the cache.
        let name = url.strip_prefix(&format!("https://{host}/")).and_then(|name| name.strip_suffix(".pem"));
        require_authentic(
            name.is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')),
        )?;
        if let Some(key) = self.keys.lock().await.get(url) {
            return Ok(key.clone());
        }
        let (_, pem) = x509_parser::pem::parse_x509_pem(&self.fetch_from_sns(url, host).await?)
            .map_err(|_| WebhookError::NotAuthentic)?;
        let key =
            pem.parse_x509().map_err(|_| WebhookError::NotAuthentic)?.public_key().subject_public_key.data.to_vec();
        self.keys.lock().await.insert(url.to_owned(), key.clone());
        Ok(key)
    }
}

#[async_trait]
impl SignatureScheme for SnsVerifier {
    fn signs_inside(&self) -> bool {
        true
    }

    async fn read(&self, webhook: &Webhook<'_>) -> Result<ParsedWebhook, WebhookError> {
        // SNS fields are all strings. Other values could hold many times their size in memory during a certificate
        // fetch.
        let mut message = webhook.parse_json();
        let fields = message.as_object_mut().filter(|fields| fields.len() <= 32).ok_or(WebhookError::NotAuthentic)?;
        fields.retain(|_, value| value.is_string());
        let host = self.topics.get(get_text(&message, "/TopicArn")).ok_or(WebhookError::NotAuthentic)?;
        let names: &[&str] = match get_text(&message, "/Type") {
            "Notification" => &["Message", "MessageId", "Subject", "Timestamp", "TopicArn", "Type"],
            _ => &["Message", "MessageId", "SubscribeURL", "Timestamp", "Token", "TopicArn", "Type"],
        };
        let signed: String =
            names.iter().filter_map(|name| Some(format!("{name}\n{}\n", message[name].as_str()?))).collect();
        let algorithm = match get_text(&message, "/SignatureVersion") {
            "1" => &RSA_PKCS1_2048_8192_SHA1_FOR_LEGACY_USE_ONLY,
            _ => &RSA_PKCS1_2048_8192_SHA256,
        };
        let key = UnparsedPublicKey::new(
            algorithm,
            self.load_signing_key(get_text(&message, "/SigningCertURL"), host).await?,
        );
        require_authentic(
            key.verify(signed.as_bytes(), &STANDARD.decode(get_text(&message, "/Signature")).unwrap_or_default())
                .is_ok(),
        )?;
        if message["Type"] == "SubscriptionConfirmation" {
            self.fetch_from_sns(get_text(&message, "/SubscribeURL"), host).await?;
            tracing::info!(topic = get_text(&message, "/TopicArn"), "confirmed an SNS subscription");
        }
        // SES's setup message is plain text, not JSON, and yields no events.
        Ok(parse_events(webhook, &serde_json::from_str(get_text(&message, "/Message")).unwrap_or_default()))
    }
}

fn parse_events(webhook: &Webhook<'_>, event: &Value) -> ParsedWebhook {
    let (status, part, list) = match get_text(event.get("eventType").unwrap_or(&event["notificationType"]), "") {
        "Send" => (Accepted, "mail", "/destination"),
        "Delivery" => (Delivered, "delivery", "/recipients"),
        "DeliveryDelay" => (Deferred, "deliveryDelay", "/delayedRecipients"),
        "Bounce" if event["bounce"]["bounceType"] == "Permanent" => {
            (classify_bounce(&event["bounce"]["bouncedRecipients"]), "bounce", "/bouncedRecipients")
        }
        // SES reports an out-of-office reply as a general transient bounce, although the message has arrived.
        "Bounce"
            if event["bounce"]["bounceSubType"] == "General"
                && event["bounce"]["bounceType"] == "Transient"
                && !has_failure_code(&event["bounce"]["bouncedRecipients"].to_string()) =>
        {
            (Accepted, "bounce", "/bouncedRecipients")
        }
        "Bounce" => (SoftBounce, "bounce", "/bouncedRecipients"),
        "Reject" => (SoftBounce, "mail", "/destination"),
        "Complaint" if event["complaint"]["complaintFeedbackType"] != "not-spam" => {
            (Complained, "complaint", "/complainedRecipients")
        }
        _ => return ParsedWebhook::default(),
    };
    let (id, provider_id) = (get_text(&event["mail"]["tags"][ID_TAG], "/0"), get_text(event, "/mail/messageId"));
    let build_event = |recipient: &Value| {
        let address = recipient.as_str().unwrap_or(get_text(recipient, "/emailAddress"));
        webhook.build_delivery_event(status, id, provider_id, address, &event[part]["timestamp"])
    };
    get_items(&event[part], list).map(build_event).collect()
}

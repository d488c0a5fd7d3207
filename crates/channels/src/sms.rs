//! SMS through Twilio. It has no idempotency key, so billhook's message id is put in the status callback URL, which
//! Twilio signs.

use std::collections::BTreeSet;
use std::time::Duration;

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use billhook_config::{Secret, SmsSettings, require};
use billhook_domain::DeliveryStatus::*;
use billhook_domain::{Mailbox, MessageId, SendOutcome, Sms, is_e164_number};
use billhook_runtime::http::encode_url_component;
use reqwest::{Method, RequestBuilder};
use ring::hmac;
use url::{Url, form_urlencoded};

use crate::adapter::{Adapter, CallResult, Error, account_error};
use crate::delivery_webhooks::{ParsedWebhook, SignatureScheme, Webhook, WebhookError, require_authentic};
use crate::http::{HttpApi, Reply, send_request};

const OPTED_OUT_ERROR_CODE: &str = "21610";
/// Twilio drops an SMS that it cannot forward within this many seconds, so that none arrives at night.
const VALIDITY_PERIOD_SECONDS: &str = "1800";
const STOP_WORDS: [&str; 8] = ["STOP", "STOPALL", "UNSUBSCRIBE", "CANCEL", "END", "QUIT", "REVOKE", "OPTOUT"];

pub(crate) struct Twilio {
    api: HttpApi,
    account: String,
    token: Secret,
    from: String,
    callback: String,
}

impl Twilio {
    pub(crate) fn new(settings: &SmsSettings, timeout: Duration, public_url: Option<&Url>) -> Result<Self, Error> {
        let base = public_url.ok_or_else(|| {
            settings.source.invalid_value_error(
                "kinds",
                "needs `ingress.public_url`, where Twilio reports deliveries and opt-outs",
            )
        })?;

        Ok(Self {
            api: HttpApi::new(Some(&settings.base_url), "", timeout)?,
            account: require!(settings, account_sid)?,
            token: require!(settings, auth_token)?,
            from: require!(settings, from)?,
            callback: format!("{}/webhooks/twilio", base.as_str().trim_end_matches('/')),
        })
    }

    fn build_messages_request(&self, method: Method) -> RequestBuilder {
        let path = format!("/2010-04-01/Accounts/{}/Messages.json", encode_url_component(&self.account));
        self.api.build_request(method, &path).basic_auth(&self.account, Some(self.token.expose()))
    }
}

#[async_trait]
impl Adapter<Sms> for Twilio {
    fn normalize_recipient(&self, to: &str) -> Option<String> {
        is_e164_number(to).then(|| to.to_owned())
    }

    async fn send(&self, id: MessageId, sms: &Sms, to: &str) -> CallResult<Option<String>> {
        let (sender, callback) = (
            if is_e164_number(&self.from) { "From" } else { "MessagingServiceSid" },
            format!("{}?message={id}", self.callback),
        );
        let fields = [
            ("To", to),
            (sender, &self.from),
            ("Body", &sms.text),
            ("StatusCallback", &callback),
            ("ValidityPeriod", VALIDITY_PERIOD_SECONDS),
        ];
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let reply = send_request(
            self.build_messages_request(Method::POST)
                .header("Content-Type", "application/x-www-form-urlencoded")
                .body(form),
        )
        .await?;
        if reply.is_success() {
            return Reply::get_accepted_id(reply.get_text("/sid"));
        }
        let error = reply.json["code"].as_u64().map(|code| code.to_string()).unwrap_or_default();
        let code = reply.format_code(&error);
        Err(match &*error {
            OPTED_OUT_ERROR_CODE => SendOutcome::Undeliverable { code },
            // The sender is invalid or unregistered. 21408 and 21606 are omitted: they can depend on the destination.
            "21212" | "21659" | "21660" | "21701" | "21703" | "30034" => account_error(code),
            _ => reply.classify_refusal(code),
        })
    }

    async fn check(&self, _: &Mailbox) -> CallResult<bool> {
        send_request(self.build_messages_request(Method::GET).query(&[("PageSize", "1")]))
            .await?
            .require_success()
            .map(|_| true)
    }
}

pub(crate) struct SignatureVerifier {
    key: hmac::Key,
    public_url: Url,
}

impl SignatureVerifier {
    pub(crate) fn new(token: &Secret, public_url: Url) -> Self {
        Self { key: hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, token.expose().as_bytes()), public_url }
    }
}

#[async_trait]
impl SignatureScheme for SignatureVerifier {
    async fn read(&self, webhook: &Webhook<'_>) -> Result<ParsedWebhook, WebhookError> {
        let fields: BTreeSet<_> = form_urlencoded::parse(webhook.body).collect();
        let signed: String = fields.iter().flat_map(|(name, value)| [&**name, value]).collect();
        let tag = STANDARD.decode(webhook.get_header("x-twilio-signature")).unwrap_or_default();
        // Twilio signs the URL either with or without its port.
        let url = &self.public_url;
        let ports = [String::new(), url.port_or_known_default().map(|port| format!(":{port}")).unwrap_or_default()];
        let address = |port| {
            format!(
                "{}://{}{port}{}{}",
                url.scheme(),
                url.host_str().unwrap_or_default(),
                url.path().trim_end_matches('/'),
                webhook.target
            )
        };
        require_authentic(
            ports.iter().any(|port| hmac::verify(&self.key, (address(port) + &signed).as_bytes(), &tag).is_ok()),
        )?;

        let field = |name: &str| fields.iter().find(|(known, _)| known == name).map_or("", |(_, value)| value);
        let status = match field("MessageStatus") {
            _ if field("ErrorCode") == OPTED_OUT_ERROR_CODE => OptedOut,
            "accepted" | "queued" | "sending" | "sent" => Accepted,
            "delivered" | "read" => Delivered,
            "undelivered" | "failed" => SoftBounce,
            // Without a delivery status, the webhook is an incoming SMS.
            _ => {
                let word = Some(field("OptOutType")).filter(|word| !word.is_empty()).unwrap_or(field("Body"));
                let word = word.trim_matches(|c: char| !c.is_alphabetic()).to_uppercase();
                let consents = if STOP_WORDS.contains(&&*word) {
                    Some(false)
                } else {
                    matches!(&*word, "START" | "UNSTOP").then_some(true)
                };
                let consent = consents
                    .filter(|_| is_e164_number(field("From")))
                    .map(|consents| (field("From").to_owned(), consents));
                return Ok(ParsedWebhook { consent, ..ParsedWebhook::default() });
            }
        };
        let id = webhook.target.split_once("?message=").map_or("", |(_, id)| id);
        let delivery_event =
            webhook.build_delivery_event(status, id, field("MessageSid"), field("To"), &serde_json::Value::Null);
        Ok(ParsedWebhook::from_iter([delivery_event]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn twilios_published_signature_verifies() {
        let scheme = SignatureVerifier::new(&Secret::new("12345"), "https://mycompany.com".parse().unwrap());
        let body = "Digits=1234&To=%2B18005551212&From=%2B14158675309&Caller=%2B14158675309&CallSid=CA1234567890ABCDE";
        for (target, is_authentic) in [("/myapp.php?foo=1&bar=2", true), ("/myapp.php?foo=2&bar=2", false)] {
            let headers = vec![("x-twilio-signature", "RSOYDt4T1cUTdK1PDd93/VVr8B8=")];
            let webhook = Webhook { headers, target, body: body.as_bytes(), now: jiff::Timestamp::UNIX_EPOCH };
            assert_eq!(scheme.read(&webhook).await.is_ok(), is_authentic);
        }
    }
}

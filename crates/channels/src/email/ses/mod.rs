//! Amazon SES v2. It has neither an idempotency key nor a search API, so only its events can confirm an ambiguous send.

mod credentials;
mod sns;

use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use billhook_config::{ProviderSettings, require};
use billhook_domain::{Email, Mailbox, MessageId, SendOutcome};
use billhook_runtime::http::encode_url_component;
use reqwest::Method;
use serde_json::json;

use self::credentials::CredentialSource;
pub(crate) use self::sns::SnsVerifier;
use crate::adapter::{Adapter, CallResult, Error, ID_TAG, account_error, permanent_error, sender_refused};
use crate::email::mime;
use crate::http::{HttpApi, Reply, send_request, without_nulls};

const SIMULATOR_ADDRESS: &str = "success@simulator.amazonses.com";

pub(crate) struct Ses {
    api: HttpApi,
    region: String,
    credentials: CredentialSource,
    configuration_set: Option<String>,
}

impl Ses {
    pub(crate) fn new(settings: &ProviderSettings, timeout: Duration) -> Result<Self, Error> {
        let region: String = require!(settings, region)?;
        Ok(Self {
            // Loading the credentials and sending share `timeout`.
            api: HttpApi::new(
                settings.base_url.as_ref(),
                &format!("https://email.{region}.amazonaws.com"),
                timeout * 3 / 4,
            )?,
            credentials: CredentialSource::new(settings, &region, timeout / 4)?,
            configuration_set: settings.stream.clone(),
            region,
        })
    }

    async fn send_request(&self, method: Method, path: &str, body: Vec<u8>) -> CallResult<Reply> {
        let identity = self.credentials.get_credentials().await?.into();
        let (url, headers) = (self.api.build_url(path), [("content-type", "application/json")]);
        let signed = (|| {
            let parameters = v4::SigningParams::builder().identity(&identity).region(&self.region).name("ses");
            let parameters =
                parameters.time(SystemTime::now()).settings(SigningSettings::default()).build().ok()?.into();
            let request =
                SignableRequest::new(method.as_str(), &url, headers.into_iter(), SignableBody::Bytes(&body)).ok()?;
            Some(sign(request, &parameters).ok()?.into_parts().0)
        })();
        let signed = signed.ok_or_else(|| account_error("cannot_sign"))?;
        let request = signed
            .headers()
            .chain(headers)
            .fold(self.api.build_request(method, path), |request, (name, value)| request.header(name, value));
        send_request(request.body(body)).await
    }
}

#[async_trait]
impl Adapter for Ses {
    async fn send(&self, id: MessageId, email: &Email, to: &str) -> CallResult<Option<String>> {
        let message =
            mime::build_mime_message(id, email, to).ok_or_else(|| permanent_error(SendOutcome::INVALID_ADDRESS))?;
        let body = without_nulls(json!({
            "Destination": {"ToAddresses": [to], "BccAddresses": email.archive.as_ref().map(|archive| [archive])},
            "Content": {"Raw": {"Data": STANDARD.encode(message.formatted())}},
            "EmailTags": [{"Name": ID_TAG, "Value": id}],
            "ConfigurationSetName": self.configuration_set,
            "ConfigurationOverrides": {"Tracking": {"OpenTrackingEnabled": "DISABLED", "ClickTrackingEnabled": "DISABLED"}},
        }));
        let reply = self.send_request(Method::POST, "/v2/email/outbound-emails", body.to_string().into_bytes()).await?;
        if reply.is_success() {
            return Reply::get_accepted_id(reply.get_text("/MessageId"));
        }
        let (name, message) = (
            reply.get_header("x-amzn-errortype").split(':').next().unwrap_or_default(),
            reply.get_text("/message").to_lowercase(),
        );
        let code = reply.format_code(name);
        Err(match name {
            "LimitExceededException" | "AccountSuspendedException" | "SendingPausedException" => account_error(code),
            "MailFromDomainNotVerifiedException" => sender_refused(code),
            "MessageRejected" if message.contains("not verified") => sender_refused(code),
            "MessageRejected" if message.contains("sending paused") || message.contains("suspended") => {
                account_error(code)
            }
            "TooManyRequestsException" if message.contains("daily") => account_error(code),
            _ => reply.classify_refusal(code),
        })
    }

    async fn check(&self, from: &Mailbox) -> CallResult<bool> {
        let reply = self.send_request(Method::GET, "/v2/email/account", Vec::new()).await?;
        // Credentials that may only send are denied this call.
        if !reply.get_header("x-amzn-errortype").starts_with("AccessDenied") {
            let account = reply.require_success()?.json;
            if account["SendingEnabled"] == false {
                return Err(account_error("sending_is_disabled"));
            } else if account["ProductionAccessEnabled"] == false {
                return Err(account_error("account_is_in_the_ses_sandbox"));
            }
        }
        // Only a send shows whether `ses:SendRawEmail` is granted. The simulator delivers nothing and counts no quota.
        let email = Email {
            from: from.clone(),
            to: SIMULATOR_ADDRESS.into(),
            reply_to: None,
            date: jiff::Timestamp::now(),
            subject: "billhook doctor".into(),
            text: "A check of the credentials.".into(),
            html: "A check of the credentials.".into(),
            archive: None,
            attachment: None,
            cc: Vec::new(),
        };
        self.send(MessageId(Default::default()), &email, SIMULATOR_ADDRESS).await.map(|_| true)
    }

    async fn lift_suppression(&self, address: &str) -> CallResult<bool> {
        self.send_request(
            Method::DELETE,
            &format!("/v2/email/suppression/addresses/{}", encode_url_component(address)),
            Vec::new(),
        )
        .await?
        .require_deleted()?;
        Ok(true)
    }
}

//! Fakes of the email providers and the other channels. Each validates requests and can fail like the real service.

mod emailbump;
mod fake_state;
mod gmail;
mod hooks;
mod mailgun;
mod postmark;
mod resend;
mod sendgrid;
mod ses;
mod smtp;
mod twilio;

use std::sync::MutexGuard;
use std::time::Duration;

use actix_web::web;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use self::fake_state::FakeState;
pub use self::fake_state::{LookupBehavior, State};
pub use self::ses::{TOPIC, build_sns_message};
pub use self::twilio::build_twilio_callback;
use crate::inbox::{Inbox, ReceivedMessage};
use crate::{TestServer, lock};

pub const API_KEY: &str = "sandbox-key";

/// A fault to inject into one send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A temporary rejection: a rate limit, or SMTP 451.
    Busy,
    /// A rejection caused by the provider account.
    Account,
    /// A permanent rejection.
    Rejected,
    /// The connection closes before the message is accepted.
    DropRequest,
    /// The message is accepted, and then the connection closes with no reply.
    DropReply,
    /// The message is accepted, but the reply is an HTML error page, or an invalid line on SMTP.
    AcceptThenFail,
    /// The message is accepted immediately, and the reply is delayed by this duration.
    Slow(Duration),
    /// The message is accepted only after this duration.
    Late(Duration),
    /// The message is accepted, but Resend reports a concurrent request and Postmark omits `ErrorCode`. Other providers
    /// reply normally.
    Quirk,
    /// A rejection with this HTTP status and body. SMTP replies with the body as its line after the message data.
    Reply(u16, &'static str),
    /// SMTP rejects the recipient with this reply line.
    RecipientReply(&'static str),
}

/// A delivery status that a provider's webhook can report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Report {
    Deferred,
    Delivered,
    SoftBounce,
    HardBounce,
    /// A permanent bounce, with 5.7.515: the receiver does not trust the sender.
    PolicyBounce,
    /// The provider dropped the email, because the account is over its quota. The fakes other than Resend report a soft bounce.
    OverQuota,
    Complained,
}

impl Report {
    /// Returns the receiving server's enhanced status code.
    fn status(self) -> &'static str {
        if self == Self::PolicyBounce { "5.7.515" } else { "5.1.1" }
    }
}

/// A signed delivery webhook.
#[derive(Clone, Debug)]
pub struct Webhook {
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

enum Server {
    Http(TestServer),
    Smtp { port: u16, _task: AbortOnDropHandle<()> },
}

pub struct FakeProvider {
    pub kind: &'static str,
    fake_state: FakeState,
    server: Server,
}

impl FakeProvider {
    /// Starts the fake of the provider that the settings call `kind`.
    pub fn start(kind: &'static str) -> anyhow::Result<Self> {
        let fake_state = FakeState::default();
        let shared = web::Data::new(fake_state.clone());
        let http = |register_routes: fn(&mut web::ServiceConfig)| {
            TestServer::serve(0, move |config| register_routes(config.app_data(shared.clone()))).map(Server::Http)
        };
        let server = match kind {
            "resend" => http(resend::register_routes)?,
            "postmark" => http(postmark::register_routes)?,
            "sendgrid" => http(sendgrid::register_routes)?,
            "ses" => http(ses::register_routes)?,
            "mailgun" => http(mailgun::register_routes)?,
            "emailbump" => http(emailbump::register_routes)?,
            "webhook" | "slack" => http(hooks::register_routes)?,
            "twilio" => http(twilio::register_routes)?,
            "gmail" => http(gmail::register_routes)?,
            "smtp" => smtp::serve(fake_state.clone())?,
            _ => anyhow::bail!("the test kit has no fake of {kind}"),
        };
        Ok(Self { kind, fake_state, server })
    }

    pub fn inbox(&self) -> &Inbox {
        &self.fake_state.inbox
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.fake_state.state)
    }

    pub fn url(&self) -> String {
        if let Server::Http(site) = &self.server { site.url() } else { String::new() }
    }

    /// Returns the keys and values of the settings section that points billhook at this fake.
    pub fn settings(&self) -> Vec<(&'static str, String)> {
        let (url, key) = (self.url(), || API_KEY.to_owned());
        let unlimited = ("rate_limit", "0".into());
        match self.kind {
            "webhook" => vec![("url", url + "/hook"), ("secret", hooks::build_signing_secret()), unlimited],
            "slack" => vec![("url", url + "/slack"), unlimited],
            "twilio" => vec![
                ("base_url", url),
                ("account_sid", twilio::ACCOUNT.into()),
                ("auth_token", key()),
                ("from", "+14155550100".into()),
                unlimited,
            ],
            "gmail" => {
                let urls = [
                    ("auth_url", format!("{url}/auth")),
                    ("token_url", format!("{url}/token")),
                    ("base_url", url),
                    unlimited,
                ];
                urls.into_iter()
                    .chain(["client_id", "client_secret", "refresh_token"].map(|name| (name, key())))
                    .collect()
            }
            _ => self.list_provider_settings(),
        }
    }

    fn list_provider_settings(&self) -> Vec<(&'static str, String)> {
        let mut settings = vec![("kind", self.kind.into()), ("rate_limit", "0".into())];
        settings.extend(
            [("api_key", API_KEY), ("username", "sandbox"), ("password", API_KEY)]
                .map(|(key, value)| (key, value.into())),
        );
        match &self.server {
            Server::Http(site) => settings.extend([("base_url", site.url()), ("sns_url", site.url())]),
            Server::Smtp { port, .. } => {
                settings.extend([("host", "127.0.0.1".into()), ("port", port.to_string()), ("tls", "none".into())])
            }
        }
        settings.extend(match self.kind {
            "resend" => vec![("webhook_secret", resend::build_signing_secret())],
            "postmark" => vec![("webhook_secret", postmark::PASSWORD.into())],
            "sendgrid" => vec![("webhook_secret", sendgrid::get_verification_key())],
            "ses" => vec![("webhook_secret", TOPIC.into()), ("region", ses::REGION.into())],
            "mailgun" => vec![("webhook_secret", mailgun::SIGNING_KEY.into()), ("domain", mailgun::DOMAIN.into())],
            _ => vec![],
        });
        settings
    }

    /// Builds this provider's delivery webhook for `email` and `report`, at Unix time `at`. `None` if it has no
    /// webhooks.
    pub fn build_webhook(&self, email: &ReceivedMessage, report: Report, at: i64) -> Option<Webhook> {
        let at = jiff::Timestamp::from_second(at).ok()?;
        match self.kind {
            "resend" => Some(resend::build_webhook(email, report, at)),
            "postmark" => Some(postmark::build_webhook(email, report, at)),
            "sendgrid" => sendgrid::build_webhook(email, report, at),
            "ses" => ses::build_webhook(email, report, at),
            "mailgun" => Some(mailgun::build_webhook(email, report, at)),
            _ => None,
        }
    }
}

fn get_text(json: &Value, pointer: &str) -> String {
    json.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned()
}

/// Reads an email from the JSON pointers of its id, sender, recipient, subject, text, HTML, blind copy and PDF.
fn read_email(json: &Value, pointers: [&str; 8]) -> ReceivedMessage {
    let [message_id, from, to, subject, text, html, bcc, pdf] = pointers.map(|pointer| get_text(json, pointer));
    ReceivedMessage {
        message_id,
        provider_id: uuid::Uuid::new_v4().to_string(),
        from,
        to,
        subject,
        text,
        html,
        bcc,
        pdf,
    }
}

/// Parses the MIME message `raw`. `to` and `bcc` are its envelope recipients.
fn parse_mime(raw: &[u8], to: String, bcc: String) -> Option<ReceivedMessage> {
    use base64::Engine;
    let message = mail_parser::MessageParser::default().parse(raw)?;
    let (from, pdf) = (message.from()?.first()?, message.attachments().next().map_or_default(|part| part.decoded()));
    Some(ReceivedMessage {
        message_id: message.message_id()?.split('@').next()?.to_owned(),
        provider_id: uuid::Uuid::new_v4().to_string(),
        from: format!("{} <{}>", from.name().unwrap_or_default(), from.address()?),
        to,
        subject: message.subject()?.to_owned(),
        text: message.body_text(0)?.replace("\r\n", "\n"),
        html: message.body_html(0)?.replace("\r\n", "\n"),
        bcc,
        pdf: base64::engine::general_purpose::STANDARD.encode(pdf),
    })
}

/// Simulates a provider's template engine: replaces each of `marks` in `email` with `[expanded]`.
fn expand_template_syntax(mut email: ReceivedMessage, marks: &[&str]) -> ReceivedMessage {
    for part in [&mut email.subject, &mut email.text, &mut email.html] {
        *part = marks.iter().fold(part.clone(), |part, mark| part.replace(mark, "[expanded]"));
    }
    email
}

fn hmac(key: &[u8], data: &str) -> Vec<u8> {
    ring::hmac::sign(&ring::hmac::Key::new(ring::hmac::HMAC_SHA256, key), data.as_bytes()).as_ref().to_vec()
}

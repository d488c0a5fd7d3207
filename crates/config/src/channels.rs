//! The sections of the channels: the email provider, Gmail, SMS, Slack and webhook destinations.

use std::ops::Deref;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use billhook_domain::{FactType, Kind, is_e164_number};
use url::Url;

use crate::choices::{EmailProvider, SmtpTls, StripeMode};
use crate::section::{Section, SettingLayers, section};
use crate::{Error, Secret};

section! {
    /// The keys that every channel's section has.
    SendLimits {
        rate_limit: f64 = ("0, or at least 0.01", |&rate| rate == 0.0 || rate >= 0.01),
        concurrency: usize = ("from 1 to 512", |count| (1..=512).contains(count)),
        max_attempts: u32 = ("at least 1", |&count| count >= 1),
        timeout: Duration = (
            r#"from "100ms" to "10m""#,
            |timeout| (Duration::from_millis(100)..=Duration::from_mins(10)).contains(timeout)
        ),
    }
}

section! {
    ProviderSettings {
        tls: SmtpTls,
    } optional {
        kind: EmailProvider,
        api_key: Secret = (
            "a server token; POSTMARK_API_TEST reports success and sends nothing",
            |key| key.expose() != "POSTMARK_API_TEST"
        ),
        base_url: Url,
        webhook_secret: Vec<Secret>,
        stream: String,
        domain: String,
        region: String = (r#"an AWS region, such as "eu-west-1""#, |region| is_aws_region(region)),
        sns_url: Url,
        host: String,
        port: u16,
        username: String,
        password: Secret,
    }
}

section! {
    GmailSettings {
        base_url: Url,
        auth_url: Url,
        token_url: Url,
    } optional {
        client_id: String,
        client_secret: Secret,
        refresh_token: Secret,
    }
}

section! {
    SmsSettings {
        kinds: Vec<Kind> = (
            format!("a list of these: {}", Vec::from_iter(Kind::dunning_kinds().map(Kind::name)).join(", ")),
            |kinds| kinds.iter().all(|kind| kind.descriptor().is_dunning)
        ),
        from_hour: u16 = ("from 6 to 20", |hour| (6..=20).contains(hour)),
        until_hour: u16,
        base_url: Url,
    } optional {
        account_sid: String,
        auth_token: Secret,
        from: String = (
            r#"a number such as "+14155550123", or a Messaging Service's MG... id"#,
            |from| is_e164_number(from) || from.starts_with("MG")
        ),
    }
}

section! {
    SlackSettings {
        alerts: bool,
    } optional {
        url: Url,
    }
}

section! {
    /// An entry of `[webhooks]`.
    WebhookSettings {} optional {
        url: Url,
        secret: Vec<Secret> = (
            "whsec_ and then at least 24 bytes in base64 (`openssl rand -base64 32`)",
            |secrets| !secrets.is_empty() && secrets.iter().all(is_webhook_secret)
        ),
        events: Vec<String> = (
            format!(r#"["*"], or a list of these: {}"#, Vec::from_iter(FactType::list_public().map(FactType::name)).join(", ")),
            |events| !events.is_empty() && events.iter().all(|event| is_webhook_type(event))
        ),
        mode: StripeMode,
    }
}

/// A channel's section, with its [`SendLimits`].
#[derive(Clone, Debug)]
pub struct Sender<T> {
    pub limits: SendLimits,
    section: T,
}

impl<T> Deref for Sender<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.section
    }
}

impl SettingLayers<'_> {
    /// Parses a channel's section. Its limits fall back to `default_limits`.
    pub(crate) fn parse_sender<T: Section>(&self, default_limits: &Self) -> Result<Sender<T>, Error> {
        Ok(Sender { limits: self.clone().with_fallback(default_limits.clone()).parse()?, section: self.parse()? })
    }
}

/// The section of any one channel.
#[derive(Clone, Copy)]
pub enum ChannelSettings<'a> {
    Email(&'a Sender<ProviderSettings>),
    Gmail(&'a Sender<GmailSettings>),
    Sms(&'a Sender<SmsSettings>),
    Slack(&'a Sender<SlackSettings>),
    Webhook(&'a Sender<WebhookSettings>),
}

impl<'a> ChannelSettings<'a> {
    pub fn limits(self) -> &'a SendLimits {
        match self {
            Self::Email(sender) => &sender.limits,
            Self::Gmail(sender) => &sender.limits,
            Self::Sms(sender) => &sender.limits,
            Self::Slack(sender) => &sender.limits,
            Self::Webhook(sender) => &sender.limits,
        }
    }
}

pub fn is_aws_region(region: &str) -> bool {
    !region.is_empty() && region.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
}

fn is_webhook_secret(secret: &Secret) -> bool {
    secret.expose().strip_prefix("whsec_").is_some_and(|key| STANDARD.decode(key).is_ok_and(|key| key.len() >= 24))
}

fn is_webhook_type(name: &str) -> bool {
    name == "*" || FactType::list_public().any(|fact_type| fact_type.name() == name)
}

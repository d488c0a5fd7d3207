//! The types that a setting can have.

use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use billhook_domain::{Delivery, Id, Kind, Mailbox, Money, Owner, WhenAmbiguous};
use billhook_runtime::telemetry::LogFormat;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use strum::VariantNames;
use url::Url;

use crate::choices::{EmailProvider, SmtpTls, StripeMode};

/// Deserializes a setting. An error's text follows the setting's name.
pub(crate) fn deserialize<'de, D: Deserializer<'de>, T: Setting>(deserializer: D) -> Result<T, D::Error> {
    T::read(&Value::deserialize(deserializer)?).map_err(|expected| D::Error::custom(format!("must be {expected}")))
}

pub(crate) fn deserialize_some<'de, D: Deserializer<'de>, T: Setting>(deserializer: D) -> Result<Option<T>, D::Error> {
    deserialize(deserializer).map(Some)
}

/// A value as it was written. A variable is always text, so every type is parsed from text.
#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Text(String),
    List(Vec<String>),
}

pub trait Setting: Sized {
    /// Describes the valid values, to follow "must be" in an error. The given value is omitted, since it may be a
    /// secret.
    fn expected() -> String;

    fn parse(text: &str) -> Option<Self>;

    fn read(value: &Value) -> Result<Self, String> {
        match value {
            Value::Text(text) => Self::parse(text),
            Value::List(_) => None,
        }
        .ok_or_else(Self::expected)
    }
}

impl<T: Setting> Setting for Vec<T> {
    fn expected() -> String {
        format!("a list, each item {}", T::expected())
    }

    fn parse(text: &str) -> Option<Self> {
        text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(T::parse).collect()
    }

    fn read(value: &Value) -> Result<Self, String> {
        match value {
            Value::Text(text) => Self::parse(text),
            Value::List(items) => items.iter().map(|item| T::parse(item)).collect(),
        }
        .ok_or_else(Self::expected)
    }
}

/// A value that must not reach a log.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(secret: impl Into<String>) -> Self {
        Self(secret.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}

/// Marks a signing secret as a test endpoint's. A `whsec_` secret does not encode its mode.
pub const TEST_SECRET_PREFIX: &str = "test:";

#[derive(Clone, Debug)]
pub struct SigningSecret {
    pub value: Secret,
    pub is_test_only: bool,
}

#[derive(Clone, Debug)]
pub struct ApiKey {
    pub value: Secret,
    pub livemode: bool,
    pub is_organization: bool,
}

/// An sRGB colour, and the text that it was given as.
#[derive(Clone, Debug)]
pub struct Color {
    pub text: String,
    pub rgb: [u8; 3],
}

fn parse_signing_secret(text: &str) -> Option<SigningSecret> {
    let unmarked = text.strip_prefix(TEST_SECRET_PREFIX);
    let value = Some(unmarked.unwrap_or(text)).filter(|value| value.starts_with("whsec_"))?;
    Some(SigningSecret { value: Secret::new(value), is_test_only: unmarked.is_some() })
}

fn parse_api_key(text: &str) -> Option<ApiKey> {
    let (mode, is_organization) = match text.splitn(4, '_').collect::<Vec<_>>()[..] {
        ["sk" | "rk", "org", mode, _] => (mode, true),
        // `rkcs_` is the key of a claimable sandbox, which the Stripe CLI creates.
        ["sk" | "rk", mode, _, ..] | ["rkcs", mode @ "test", _, ..] => (mode, false),
        _ => return None,
    };
    // The mode is required, because a key of the other mode would report every object as missing.
    Some(ApiKey {
        value: Secret::new(text),
        livemode: mode.parse::<StripeMode>().ok()? == StripeMode::Live,
        is_organization,
    })
}

fn parse_color(text: &str) -> Option<Color> {
    Some(Color { rgb: hex::decode(text.strip_prefix('#')?).ok()?.try_into().ok()?, text: text.to_owned() })
}

fn format_choices(choices: &[&str]) -> String {
    format!("one of \"{}\"", choices.join("\", \""))
}

fn parse_text(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

fn parse_value<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.parse().ok()
}

fn parse_duration(text: &str) -> Option<SignedDuration> {
    const MAX_DURATION: SignedDuration = SignedDuration::from_hours(24 * 36_525);
    let span: Span = if text == "0" { Span::new() } else { text.parse().ok()? };
    let duration = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    (SignedDuration::ZERO..=MAX_DURATION).contains(&duration).then_some(duration)
}

fn parse_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

macro_rules! settings {
    ($($type:ty: $expected:expr, $parse:expr;)*) => {$(
        impl Setting for $type {
            fn expected() -> String {
                $expected.into()
            }

            fn parse(text: &str) -> Option<Self> {
                $parse(text)
            }
        }
    )*};
}

const DURATION_DESCRIPTION: &str = r#"a duration with its unit, such as "30s", "2m", "60h" or "7d""#;

settings! {
    String: "some text", parse_text;
    Secret: "some text", |secret| parse_text(secret).map(Secret);
    Id: "a Stripe id", |id| parse_text(id).map(Id::from);
    PathBuf: "a path", |path| parse_text(path).map(PathBuf::from);
    Mailbox: r#"an email address, such as "Acme <billing@acme.example>""#, Mailbox::parse;
    Money: r#"an amount and its currency, such as "1000 USD" or "99.50 EUR""#, Money::parse;
    Kind: "a kind of message, such as payment_failed", parse_value;
    bool: "true or false", parse_value;
    u16: "a whole number up to 65535", parse_value;
    u32: "a whole number", parse_value;
    usize: "a whole number", |number| parse_value::<u32>(number).map(|number| number as usize);
    f64: "a number that is not negative", |number| parse_value(number).filter(|n: &f64| n.is_finite() && *n >= 0.0);
    SocketAddr: r#"an address and a port, such as "127.0.0.1:8080""#, parse_value;
    Url: "a web address that starts with https:// or http://", parse_url;
    Timestamp: r#"a time with its offset, such as "2027-03-01T00:00:00Z""#, parse_value;
    TimeZone: r#"an IANA time zone, such as "Europe/Berlin""#, |name| TimeZone::get(name).ok();
    SignedDuration: DURATION_DESCRIPTION, parse_duration;
    Duration: DURATION_DESCRIPTION, |text| parse_duration(text).map(SignedDuration::unsigned_abs);
    SigningSecret: "a Stripe signing secret, which starts with whsec_", parse_signing_secret;
    ApiKey: "a key that starts with rk_live_, rk_test_, sk_live_, sk_test_ or rkcs_test_", parse_api_key;
    Color: r##"like "#2f4bd8""##, parse_color;
    EmailProvider: format_choices(EmailProvider::VARIANTS), parse_value;
    SmtpTls: format_choices(SmtpTls::VARIANTS), parse_value;
    StripeMode: format_choices(StripeMode::VARIANTS), parse_value;
    LogFormat: format_choices(LogFormat::VARIANTS), parse_value;
    Delivery: format_choices(Delivery::VARIANTS), parse_value;
    Owner: format_choices(Owner::VARIANTS), parse_value;
    WhenAmbiguous: format_choices(WhenAmbiguous::VARIANTS), parse_value;
}

//! The types that Stripe's individual fields are deserialized into.

use std::collections::BTreeMap;
use std::fmt;

use billhook_domain::object::Metadata;
use billhook_domain::{Currency, Id, Money};
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, Visitor};

/// A string made safe for a header, a log and PostgreSQL: one line, with no control characters.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Text(pub String);

impl Text {
    fn clean(text: &str) -> Self {
        let kept = text.chars().filter_map(|c| match c {
            '\n' | '\t' | '\u{2028}' | '\u{2029}' => Some(' '),
            // Bidirectional control characters could reverse the display of the surrounding text.
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => None,
            _ => Some(c).filter(|c| !c.is_control()),
        });
        let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        Self(if is_plain { text.trim().to_owned() } else { kept.collect::<String>().trim().to_owned() })
    }

    pub(crate) fn into_optional_text(self) -> Option<String> {
        (!self.0.is_empty()).then_some(self.0)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes;

        impl Visitor<'_> for Bytes {
            type Value = Text;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text::clean(&String::from_utf8_lossy(bytes)))
            }
        }

        // Deserialize as bytes, so that an unpaired surrogate in a name does not make the event unreadable.
        deserializer.deserialize_bytes(Bytes)
    }
}

pub(crate) fn read_text(field: Option<Text>) -> Option<String> {
    field.and_then(Text::into_optional_text)
}

pub(crate) fn has_value(field: &Option<Text>, value: &str) -> bool {
    field.as_ref().is_some_and(|text| text.0 == value)
}

/// Returns the URL only if it is HTTPS, so that it is safe to use as a button's target.
pub(crate) fn read_url(field: Option<Text>) -> Option<String> {
    read_text(field).filter(|url| url.starts_with("https://"))
}

/// The id of a referenced object, read from either an id string or an expanded object.
#[derive(Debug)]
pub(crate) struct Ref(pub Id);

impl<'de> Deserialize<'de> for Ref {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        #[derive(Deserialize)]
        struct Expanded {
            id: Ref,
        }

        impl<'de> Visitor<'de> for Either {
            type Value = Ref;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an id of up to 255 characters, or an object with one")
            }

            fn visit_str<E: de::Error>(self, id: &str) -> Result<Ref, E> {
                if id.is_empty() || id.len() > 255 || id.contains(char::is_control) {
                    return Err(E::invalid_length(id.len(), &self));
                }
                Ok(Ref(id.into()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Ref, A::Error> {
                Ok(Expanded::deserialize(de::value::MapAccessDeserializer::new(map))?.id)
            }
        }

        deserializer.deserialize_any(Either)
    }
}

pub(crate) fn read_id(field: Option<Ref>) -> Option<Id> {
    field.map(|reference| reference.0)
}

/// Unix seconds or, in thin events, an RFC 3339 string. Only whole seconds are kept.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Time(pub Timestamp);

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl Visitor<'_> for Either {
            type Value = Time;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a time between the years 1970 and 9000")
            }

            fn visit_u64<E: de::Error>(self, seconds: u64) -> Result<Time, E> {
                let time = (seconds < 221_845_392_000).then(|| Timestamp::from_second(seconds as i64).ok()).flatten();
                time.map(Time).ok_or_else(|| E::invalid_value(de::Unexpected::Unsigned(seconds), &self))
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Time, E> {
                let time: Timestamp = text.parse().map_err(|_| E::invalid_value(de::Unexpected::Str(text), &self))?;
                self.visit_u64(time.as_second() as u64)
            }
        }

        deserializer.deserialize_any(Either)
    }
}

pub(crate) fn read_time(field: Option<Time>) -> Option<Timestamp> {
    field.map(|time| time.0)
}

/// An amount in a currency's smallest unit. It is bounded, so that summing an invoice cannot overflow.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(try_from = "i64")]
pub(crate) struct Amount(pub i64);

impl TryFrom<i64> for Amount {
    type Error = &'static str;

    fn try_from(amount: i64) -> Result<Self, Self::Error> {
        if amount.unsigned_abs() < 10_u64.pow(13) {
            Ok(Self(amount))
        } else {
            Err("more than any amount that Stripe handles")
        }
    }
}

pub(crate) fn read_amount(field: Option<Amount>) -> i64 {
    field.unwrap_or_default().0
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "Text")]
pub(crate) struct Code(pub Currency);

impl TryFrom<Text> for Code {
    type Error = &'static str;

    fn try_from(code: Text) -> Result<Self, Self::Error> {
        Currency::new(&code.0).map(Self).ok_or("not a currency code of three letters")
    }
}

/// An amount in the buyer's own currency.
#[derive(Deserialize)]
pub(crate) struct Presentment {
    presentment_amount: Option<Amount>,
    presentment_currency: Option<Code>,
}

impl Presentment {
    pub(crate) fn has_other_currency(&self, currency: Option<&Currency>) -> bool {
        self.presentment_currency.as_ref().is_some_and(|code| Some(&code.0) != currency)
    }
}

/// Returns the amount in `field`, unless it is in `currency`.
pub(crate) fn read_presentment(field: Option<Presentment>, currency: Option<&Currency>) -> Option<Money> {
    let field = field.filter(|field| field.has_other_currency(currency))?;
    Some(field.presentment_currency?.0.with_amount(field.presentment_amount?.0))
}

/// Returns a decimal string without trailing zeros. `None` unless it is a number that Stripe could have sent.
pub(crate) fn read_decimal(field: Option<Text>) -> Option<String> {
    let text = read_text(field)?;
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let fraction = fraction.trim_end_matches('0');
    let is_valid = (1..=13).contains(&whole.len())
        && fraction.len() <= 12
        && whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    is_valid.then(|| if fraction.is_empty() { whole.to_owned() } else { format!("{whole}.{fraction}") })
}

#[derive(Debug, Deserialize)]
pub(crate) struct List<T> {
    pub data: Vec<T>,
    #[serde(default)]
    pub has_more: bool,
}

pub(crate) fn read_items<T>(field: Option<List<T>>) -> Vec<T> {
    field.map(|list| list.data).unwrap_or_default()
}

/// Metadata. In `previous_attributes`, a key that was not set is null.
pub(crate) type RawMetadata = Option<BTreeMap<Text, Option<Text>>>;

pub(crate) fn read_metadata(field: RawMetadata) -> Metadata {
    field.into_iter().flatten().filter_map(|(key, value)| Some((key.0, value?.0))).collect()
}

/// A feature's settings, such as `{"enabled": true}`.
#[derive(Debug, Deserialize)]
pub(crate) struct FeatureToggle {
    enabled: Option<bool>,
}

pub(crate) fn is_on(field: Option<FeatureToggle>) -> bool {
    field.and_then(|switch| switch.enabled).unwrap_or(false)
}

/// Distinguishes a null field (`Some(None)`) from an absent one (`None`). Use with `#[serde(default)]`.
pub(crate) fn deserialize_present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    field: D,
) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(field).map(Some)
}

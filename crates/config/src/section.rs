//! Deserializes one section of the settings from its layers, and remembers where each value came from.

use std::collections::BTreeMap;

use config::{Config, ConfigError};
use serde::de::DeserializeOwned;

use crate::Error;
use crate::sources::{Entries, Entry};

/// The places that a section's keys are read from, each with its name prefix. The first that has a key wins.
#[derive(Clone)]
pub(crate) struct SettingLayers<'a>(pub Vec<(&'a Entries, String)>);

/// The full name and the location of each value in a section, for error messages.
#[derive(Clone, Debug, Default)]
pub struct SectionSource {
    prefix: String,
    locations: BTreeMap<String, (String, String)>,
}

pub(crate) trait Section: DeserializeOwned {
    /// Stores `source` in the section, and checks the constraints on its values.
    fn validate(self, source: SectionSource) -> Result<Self, Error>;
}

impl<'a> SettingLayers<'a> {
    /// Returns the layers of the subsection `name`.
    pub(crate) fn enter_section(&self, name: &str) -> Self {
        Self(self.0.iter().map(|(entries, prefix)| (*entries, format!("{prefix}{name}."))).collect())
    }

    /// Appends the layers of `fallback`.
    pub(crate) fn with_fallback(mut self, fallback: Self) -> Self {
        self.0.extend(fallback.0);
        self
    }

    /// Returns the key, the full name and the entry of each value at any depth, from the last layer to the first.
    pub(crate) fn list_entries(&self) -> impl Iterator<Item = (&'a str, &'a String, &'a Entry)> {
        self.0.iter().rev().flat_map(|(entries, prefix)| {
            entries.iter().filter_map(move |(name, entry)| Some((name.strip_prefix(prefix)?, name, entry)))
        })
    }

    /// Returns the sorted names of the keys and subsections.
    pub(crate) fn list_children(&self) -> Vec<&'a str> {
        let mut names = Vec::from_iter(self.list_entries().filter_map(|(key, ..)| key.split('.').next()));
        names.dedup();
        names
    }

    pub(crate) fn parse<T: Section>(&self) -> Result<T, Error> {
        let mut source = SectionSource { prefix: self.0[0].1.clone(), locations: BTreeMap::new() };
        let mut builder = Config::builder();
        for (key, name, entry) in self.list_entries().filter(|(key, ..)| !key.contains('.')) {
            source.locations.insert(key.to_owned(), (name.clone(), entry.location.clone()));
            builder = builder.set_override(key, entry.value.clone())?;
        }
        match builder.build()?.try_deserialize::<T>() {
            Ok(section) => section.validate(source),
            Err(ConfigError::At { error, key: Some(key), .. }) => {
                Err(source.invalid_value_error(&key, error.to_string()))
            }
            Err(error) => Err(error.into()),
        }
    }
}

impl SectionSource {
    /// Returns an error with the name and location of `key`. In its message, `problem` follows the name.
    pub fn invalid_value_error(&self, key: &str, problem: impl Into<String>) -> Error {
        match self.locations.get(key).cloned() {
            Some((name, location)) => Error::InvalidValue { name, location, problem: problem.into() },
            None => self.missing_value_error(key),
        }
    }

    pub fn missing_value_error(&self, key: &str) -> Error {
        Error::Missing { name: format!("{}{key}", self.prefix) }
    }

    pub(crate) fn check<T>(
        &self,
        key: &str,
        value: Option<&T>,
        expected: impl std::fmt::Display,
        is_valid: fn(&T) -> bool,
    ) -> Result<(), Error> {
        if value.is_none_or(is_valid) {
            Ok(())
        } else {
            Err(self.invalid_value_error(key, format!("must be {expected}")))
        }
    }

    /// Returns the full name of the setting that `key` was read from.
    pub(crate) fn get_full_name(&self, key: &str) -> Option<&str> {
        self.locations.get(key).map(|(name, _)| name.as_str())
    }
}

/// Returns a clone of the optional setting `$section.$key`, or the error that says how to set it.
#[macro_export]
macro_rules! require {
    ($section:expr, $key:ident) => {
        $section.$key.clone().ok_or_else(|| $section.source.missing_value_error(stringify!($key)))
    };
}

/// Declares a section. A key in the first block has a default, and one in the `optional` block becomes an `Option`.
/// `= (expected, predicate)` constrains a value, and `expected` follows "must be" in the error.
macro_rules! section {
    (
        $(#[$attribute:meta])*
        $name:ident {
            $($key:ident: $type:ty $(= ($expected:expr, $is_valid:expr))?,)*
        } $(optional {
            $($optional_key:ident: $optional_type:ty $(= ($optional_expected:expr, $is_optional_valid:expr))?,)*
        })?
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, serde::Deserialize)]
        #[allow(unreachable_pub, dead_code, reason = "some sections are private, and nothing reads their `source`")]
        pub struct $name {
            $(#[serde(deserialize_with = "crate::value::deserialize")] pub $key: $type,)*
            $($(
                #[serde(default, deserialize_with = "crate::value::deserialize_some")]
                pub $optional_key: Option<$optional_type>,
            )*)?
            #[serde(skip)]
            pub source: $crate::SectionSource,
        }

        impl $crate::section::Section for $name {
            fn validate(self, source: $crate::SectionSource) -> Result<Self, $crate::Error> {
                $($(source.check::<$type>(stringify!($key), Some(&self.$key), $expected, $is_valid)?;)?)*
                $($($(source.check::<$optional_type>(
                    stringify!($optional_key), self.$optional_key.as_ref(), $optional_expected, $is_optional_valid,
                )?;)?)*)?
                Ok(Self { source, ..self })
            }
        }
    };
}
pub(crate) use section;

//! Validates setting names. The default settings are the only list of them.

use std::collections::BTreeSet;

use billhook_domain::Kind;

use crate::Error;
use crate::sources::{self, Entries};

/// The top-level keys and sections that an entry of `[accounts]` can set.
const PER_ACCOUNT_KEYS: [&str; 8] =
    ["delivery", "test_recipients", "access", "stripe", "brand", "brands", "provider", "messages"];

/// The keys of an entry of `[webhooks]`. The last four are valid for every channel.
const DESTINATION_KEYS: [&str; 8] =
    ["url", "secret", "events", "mode", "rate_limit", "concurrency", "timeout", "max_attempts"];

/// The largest edit distance at which a name counts as a misspelling of another.
const MAX_TYPO_DISTANCE: usize = 2;

struct SettingNames(BTreeSet<String>);

/// Fails on the first of `entries` whose name is not in `default_text`.
pub(crate) fn check_names(default_text: &str, entries: &Entries) -> Result<(), Error> {
    let names = SettingNames::new(default_text)?;
    entries.iter().try_for_each(|(name, entry)| names.check(name, &entry.location))
}

impl SettingNames {
    fn new(default_text: &str) -> Result<Self, Error> {
        let is_example = |rest: &&str| rest.starts_with(|c: char| c.is_ascii_lowercase());
        let lines: Vec<&str> =
            default_text.lines().map(|line| line.strip_prefix('#').filter(is_example).unwrap_or(line)).collect();
        let mut names: BTreeSet<String> = sources::parse_toml("the defaults", &lines.join("\n"))?.into_keys().collect();
        let shared = names.iter().filter_map(|name| name.strip_prefix("messages.")).filter(|key| !key.contains('.'));
        let per_kind: Vec<String> =
            shared.flat_map(|key| Kind::customer_kinds().map(move |kind| format!("messages.{kind}.{key}"))).collect();
        let of_provider =
            names.iter().filter(|name| name.starts_with("provider.") && !name.ends_with("webhook_secret"));
        let for_alerts: Vec<String> = of_provider.map(|name| format!("alerts.{name}")).collect();
        let send_limit_names = ["gmail", "slack", "sms"]
            .into_iter()
            .flat_map(|table| DESTINATION_KEYS[4..].iter().map(move |key| format!("{table}.{key}")));
        names.extend(per_kind.into_iter().chain(for_alerts).chain(send_limit_names));
        Ok(Self(names))
    }

    fn check(&self, name: &str, location: &str) -> Result<(), Error> {
        let candidates = self.list_candidates(name);
        if candidates.iter().any(|candidate| candidate == name) {
            return Ok(());
        }
        let distances = candidates.iter().map(|candidate| (strsim::damerau_levenshtein(name, candidate), candidate));
        let misspelt =
            distances.filter(|(distance, _)| *distance <= MAX_TYPO_DISTANCE).min().map(|(_, candidate)| candidate);
        // A key under the wrong table header is as common as a misspelt one.
        let same_key = Vec::from_iter(
            candidates.iter().filter(|candidate| candidate.rsplit('.').next() == name.rsplit('.').next()),
        );
        let advice = match (misspelt, &same_key[..]) {
            (Some(suggestion), _) | (None, &[suggestion]) => format!("did you mean `{suggestion}`?"),
            _ => "`billhook settings` lists them all".into(),
        };
        Err(Error::UnknownName { name: name.into(), location: location.into(), advice })
    }

    /// Returns the valid setting names, with the account, brand or webhook destination in `name` as their prefix.
    fn list_candidates(&self, name: &str) -> Vec<String> {
        let (destination, _) = split_named(name, "webhooks.");
        if !destination.is_empty() {
            return DESTINATION_KEYS.iter().map(|key| format!("{destination}{key}")).collect();
        }
        let (account, rest) = split_named(name, "accounts.");
        let (brand, key) = split_named(rest, "brands.");
        let names: Vec<&str> = if brand.is_empty() {
            let is_allowed = |name: &&str| PER_ACCOUNT_KEYS.iter().any(|table| name.split('.').next() == Some(table));
            self.0.iter().map(String::as_str).filter(|name| account.is_empty() || is_allowed(name)).collect()
        } else {
            let rule = ["products", "prices", if key.starts_with("metadata.") { key } else { "metadata.key" }];
            self.0.iter().filter_map(|name| name.strip_prefix("brand.")).chain(rule).collect()
        };
        names.into_iter().map(|name| format!("{account}{brand}{name}")).collect()
    }
}

/// Splits `accounts.europe.delivery` into `accounts.europe.` and `delivery`.
fn split_named<'a>(name: &'a str, table: &str) -> (&'a str, &'a str) {
    let inner = name.strip_prefix(table).and_then(|rest| rest.find('.'));
    name.split_at(inner.map_or(0, |dot| table.len() + dot + 1))
}

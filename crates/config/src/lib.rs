//! billhook's settings, parsed once into typed sections: the built-in defaults, then the settings file, then
//! `billhook.env` beside it, then the environment.
//!
//! Every name and value is validated at load time. A setting that only some processes need is an `Option`, which they
//! read with [`require!`].

mod account;
mod channels;
mod choices;
mod defaults;
mod error;
mod messages;
mod names;
mod policy;
mod process;
mod section;
mod sources;
#[cfg(test)]
mod tests;
mod value;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use billhook_domain::Id;

pub use self::account::{Account, BrandSettings};
pub use self::channels::{
    ChannelSettings, GmailSettings, ProviderSettings, SendLimits, Sender, SlackSettings, SmsSettings, WebhookSettings,
    is_aws_region,
};
pub use self::choices::{EmailProvider, SmtpTls, StripeMode};
pub use self::defaults::format_defaults;
pub use self::error::Error;
pub use self::process::*;
pub use self::section::SectionSource;
use self::section::SettingLayers;
use self::sources::Entries;
pub use self::value::{ApiKey, Color, Secret, Setting, SigningSecret, TEST_SECRET_PREFIX};

#[derive(Clone, Debug)]
pub struct Settings {
    pub secrets: SecretSettings,
    pub database: DatabaseSettings,
    pub broker: BrokerSettings,
    /// The main account first, and then the entries of `[accounts]`.
    pub accounts: Vec<Account>,
    pub templates: TemplateSettings,
    pub ingress: IngressSettings,
    pub console: ConsoleSettings,
    pub catch_up: CatchUpSettings,
    pub retention: RetentionSettings,
    pub webhooks: BTreeMap<Id, Sender<WebhookSettings>>,
    pub alerts: AlertSettings,
    /// `[alerts.provider]`.
    pub alert_provider: Option<Sender<ProviderSettings>>,
    pub slack: Sender<SlackSettings>,
    pub finance: FinanceSettings,
    pub gmail: Sender<GmailSettings>,
    pub sms: Sender<SmsSettings>,
    pub health: HealthSettings,
    pub log: LogSettings,
}

/// Returns `file`, else BILLHOOK_CONFIG. `None` means the default, [`DEFAULT_PATH`].
pub fn find_explicit_path(file: Option<&Path>) -> Option<PathBuf> {
    file.map(Path::to_owned).or_else(|| std::env::var_os("BILLHOOK_CONFIG").map(PathBuf::from))
}

pub const DEFAULT_PATH: &str = "billhook.toml";

/// Returns the path of the variables file beside the settings file `path`: `billhook.env` for `billhook.toml`.
pub fn get_variables_path(path: &Path) -> PathBuf {
    path.with_extension("env")
}

fn load_entries(file: Option<&Path>) -> Result<Entries, Error> {
    let explicit_path = find_explicit_path(file);
    let path = explicit_path.as_deref().unwrap_or(Path::new(DEFAULT_PATH));
    let text = if explicit_path.is_some() || path.exists() { sources::read_file(path)? } else { String::new() };
    let mut entries = sources::parse_toml(&path.display().to_string(), &text)?;
    entries.extend(sources::load_environment(&get_variables_path(path))?);
    Ok(entries)
}

impl Settings {
    /// Reads `file`, else BILLHOOK_CONFIG, else `billhook.toml` if it exists; the variables file beside it; and this
    /// process's environment. It exports the file's variables, so call it before other threads start.
    pub fn load(file: Option<&Path>) -> Result<Self, Error> {
        Self::parse(&load_entries(file)?)
    }

    /// Returns every error that [`Self::load`] would give if each one before it were corrected.
    pub fn list_errors(file: Option<&Path>) -> Vec<Error> {
        let (mut entries, mut errors) = match load_entries(file) {
            Ok(entries) => (entries, Vec::new()),
            Err(error) => return vec![error],
        };
        while let Err(error) = Self::parse(&entries) {
            let is_removed = matches!(&error, Error::UnknownName { name, .. } | Error::InvalidValue { name, .. } if entries.remove(name).is_some());
            // Any other error may result from an earlier removal.
            if is_removed || errors.is_empty() {
                errors.push(error);
            }
            if !is_removed {
                break;
            }
        }
        errors
    }

    /// Parses the TOML `text` and the `variables`, which win over it. `file` names the text in error messages.
    pub fn new(file: &str, text: &str, variables: impl IntoIterator<Item = (String, String)>) -> Result<Self, Error> {
        let mut entries = sources::parse_toml(file, text)?;
        entries.extend(sources::parse_variables(variables, "")?);
        Self::parse(&entries)
    }

    fn parse(entries: &Entries) -> Result<Self, Error> {
        let default_text = format_defaults();
        names::check_names(&default_text, entries)?;
        let default_entries = sources::parse_toml("the defaults", &default_text)?;
        let [given, defaults] =
            [entries, &default_entries].map(|entries| SettingLayers(vec![(entries, String::new())]));
        let (root, default_provider) =
            (given.clone().with_fallback(defaults.clone()), defaults.enter_section("provider"));
        let account_names =
            [None].into_iter().chain(given.enter_section("accounts").list_children().into_iter().map(Some));
        let parse_webhook = |name: &str| {
            Ok((name.into(), root.enter_section("webhooks").enter_section(name).parse_sender(&default_provider)?))
        };
        let alert_provider =
            Some(given.enter_section("alerts.provider")).filter(|layers| !layers.list_children().is_empty());
        let settings = Self {
            secrets: root.parse()?,
            database: root.enter_section("database").parse()?,
            broker: root.enter_section("broker").parse()?,
            accounts: account_names.map(|name| Account::parse(&given, &defaults, name)).collect::<Result<_, _>>()?,
            templates: root.enter_section("templates").parse()?,
            ingress: root.enter_section("ingress").parse()?,
            console: root.enter_section("console").parse()?,
            catch_up: root.enter_section("catch_up").parse()?,
            retention: root.enter_section("retention").parse()?,
            webhooks: given
                .enter_section("webhooks")
                .list_children()
                .into_iter()
                .map(parse_webhook)
                .collect::<Result<_, Error>>()?,
            alerts: root.enter_section("alerts").parse()?,
            alert_provider: alert_provider
                .map(|own| own.with_fallback(default_provider.clone()).parse_sender(&default_provider))
                .transpose()?,
            slack: root.enter_section("slack").parse_sender(&default_provider)?,
            finance: root.enter_section("finance").parse()?,
            gmail: root.enter_section("gmail").parse_sender(&default_provider)?,
            sms: root.enter_section("sms").parse_sender(&default_provider)?,
            health: root.enter_section("health").parse()?,
            log: root.enter_section("log").parse()?,
        };
        settings.check_consistency().map(|()| settings)
    }

    /// Checks the constraints that involve more than one value.
    fn check_consistency(&self) -> Result<(), Error> {
        for (index, account) in self.accounts.iter().enumerate().skip(1) {
            let is_taken =
                self.accounts[..index].iter().any(|other| other.stripe.account_id == account.stripe.account_id);
            if is_taken || !account.id.starts_with("acct_") {
                let problem = "must be a Stripe account id (acct_...) that no other account here has; one account serves both modes";
                return Err(account.stripe.source.invalid_value_error("account_id", problem));
            }
        }
        if !(self.sms.from_hour + 1..=22).contains(&self.sms.until_hour) {
            return Err(self.sms.source.invalid_value_error("until_hour", "must be after from_hour, and at most 22"));
        }
        if self.slack.url.is_some() && !self.slack.alerts {
            return Err(self
                .slack
                .source
                .invalid_value_error("url", "has no effect without `alerts = true` beside it"));
        }
        Ok(())
    }

    pub fn main_account(&self) -> &Account {
        &self.accounts[0]
    }

    pub fn find_account(&self, id: &Id) -> Option<&Account> {
        self.accounts.iter().find(|account| account.id == *id)
    }
}

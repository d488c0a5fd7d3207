//! Loads a command's settings, connects to the database and looks up accounts.

use std::path::Path;

use anyhow::Context;
use billhook_channels::Receiver;
use billhook_config::{Account, Settings};
use billhook_store::{Database, Store, with_timeout};

/// Loads the settings, and also checks the values whose formats only other crates know, so that every command rejects
/// the same mistakes.
pub(crate) fn load_settings(file: Option<&Path>) -> anyhow::Result<Settings> {
    let settings = Settings::load(file)?;
    billhook_render::validate_locales(&settings)?;
    for account in &settings.accounts {
        Receiver::new(&account.provider)?;
    }
    Ok(settings)
}

pub(crate) async fn connect_to_database(settings: &Settings) -> anyhow::Result<Store> {
    Ok(with_timeout(Database::new(settings)?.connect()).await?)
}

/// Returns the entry of `[accounts]` called `name`, or the main account if `name` is `None`.
pub(crate) fn find_account<'a>(settings: &'a Settings, name: Option<&str>) -> anyhow::Result<&'a Account> {
    let found = settings.accounts.iter().find(|account| account.name.as_deref() == name);
    found.with_context(|| format!("--account {:?} is not defined in [accounts]", name.unwrap_or_default()))
}

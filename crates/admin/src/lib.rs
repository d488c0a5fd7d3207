//! The operators' use cases, independent of the interface. The console, its API and the command line all call
//! [`Admin`], and each formats the results itself.

pub mod api;
pub mod application;
pub mod audit;
pub mod audit_log;
pub mod bulk;
pub mod controls;
pub mod erase;
pub mod input;
pub mod kinds;
pub mod ledger;
pub mod lists;
pub mod next_charges;
pub mod overview;
mod redaction;
pub mod roles;
pub mod search;
pub mod stripe_state;
pub mod suppressions;
pub mod timeline;
pub mod tokens;

use std::sync::OnceLock;

use billhook_config::{self as settings, Settings};
use billhook_domain::Policies;
use billhook_store::{Keyring, SecretKeys, Store};
use billhook_stripe::api::{ApiError, SetupError, StripeClients};
use tokio::sync::OnceCell;

use self::audit_log::AuditEntry;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    /// The request is valid, but the current state does not allow it.
    #[error("{0}")]
    Conflict(String),
    #[error(transparent)]
    Store(#[from] billhook_store::Error),
    #[error(transparent)]
    Settings(#[from] settings::Error),
    #[error(transparent)]
    Stripe(#[from] ApiError),
    #[error(transparent)]
    StripeSetup(#[from] SetupError),
    #[error(transparent)]
    Provider(#[from] billhook_channels::Error),
    #[error(transparent)]
    Render(#[from] billhook_render::Error),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The entry point of the admin operations. Each operation reads only the settings that it uses, when it is called.
pub struct Admin {
    pub store: Store,
    settings: Settings,
    pub clients: StripeClients,
    policies: OnceLock<Policies>,
    keyring: OnceCell<Keyring>,
}

impl Admin {
    pub fn new(settings: &Settings, store: Store) -> Result<Self> {
        Ok(Self {
            store,
            settings: settings.clone(),
            clients: StripeClients::new(settings)?,
            policies: OnceLock::new(),
            keyring: OnceCell::new(),
        })
    }

    fn load_policies(&self) -> Result<&Policies> {
        match self.policies.get() {
            Some(policies) => Ok(policies),
            None => Ok(self.settings.read_policies().map(|policies| self.policies.get_or_init(|| policies))?),
        }
    }

    async fn load_keyring(&self) -> Result<&Keyring> {
        self.keyring
            .get_or_try_init(async || Ok(self.store.load_keyring(&SecretKeys::from_settings(&self.settings)?).await?))
            .await
    }
}

//! The Stripe API client. `async-stripe` builds the requests and `reqwest` sends them. The replies are parsed by the
//! same tolerant reader as events, so that an object is interpreted identically in both.

mod client;
mod endpoints;
mod error_reply;
mod lists;
mod pdf;
mod portal;
mod queries;
mod rate_limiter;

use std::collections::HashMap;

use billhook_config::{self as settings, ApiKey, Settings, require};
use billhook_domain::{AccountContext, Id, Scope};
/// The API version that billhook's requests specify, and that a new endpoint is pinned to.
pub use stripe_client_core::VERSION as API_VERSION;

pub use self::client::Client;
pub use self::endpoints::Endpoint;
pub use self::lists::{Listing, MissingPermissions, Page, Pages};
pub use self::pdf::PdfClient;
use crate::ReadError;

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("Stripe cannot be reached ({0})")]
    Unreachable(String),
    #[error("Stripe does not accept the API key; replace it")]
    BadKey,
    #[error("the Stripe API key lacks a permission; give it access to {0}")]
    Denied(&'static str),
    #[error("Stripe refused the request ({0})")]
    Refused(String),
    #[error("Stripe's API has neither this event nor its object; check that the API key is this account's")]
    UnknownEvent,
    #[error("Stripe's reply is not as expected: {0}")]
    Unreadable(#[from] ReadError),
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error(transparent)]
    Settings(#[from] settings::Error),
    #[error("cannot set up an HTTP client")]
    Http(#[from] reqwest::Error),
}

/// A client for each account and mode that has an API key.
pub struct StripeClients(HashMap<(Id, bool), Client>);

impl StripeClients {
    pub fn new(settings: &Settings) -> Result<Self, SetupError> {
        let mut clients = HashMap::new();
        for account in &settings.accounts {
            for ApiKey { value, livemode, is_organization } in account.stripe.api_key.iter().flatten().cloned() {
                let context = is_organization.then(|| require!(account.stripe, account_id)).transpose()?;
                let api = &account.stripe_api;
                clients.insert(
                    (account.id.clone(), livemode),
                    Client::new(api.api_base.clone(), value, context, api.rate_share)?,
                );
            }
        }
        Ok(Self(clients))
    }

    /// Returns the origin of each configured account in each mode that has an API key, sorted.
    pub fn list_origins(&self) -> Vec<AccountContext> {
        let account_context = |(config_account_id, livemode): &(Id, bool)| AccountContext {
            scope: Scope { account: config_account_id.clone(), livemode: *livemode },
            config_account_id: config_account_id.clone(),
        };
        let mut account_contexts: Vec<AccountContext> = self.0.keys().map(account_context).collect();
        account_contexts.sort();
        account_contexts
    }

    pub fn get(&self, account_context: &AccountContext) -> Option<&Client> {
        self.0.get(&(account_context.config_account_id.clone(), account_context.scope.livemode))
    }
}

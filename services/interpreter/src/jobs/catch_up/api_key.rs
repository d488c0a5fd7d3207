//! Checks that an API key belongs to the account whose history it would be used for.

use billhook_config::Settings;
use billhook_domain::{AccountContext, Id, Scope, StripeQuery};
use billhook_store::Store;
use billhook_store::accounts::CredentialDigest;
use billhook_stripe::api::{ApiError, Client};

use super::StripeSync;
use crate::jobs::error::{Error, Result};

/// How many of the latest webhook events are sampled, and how many of their objects are requested from Stripe.
const EVENT_SAMPLE_SIZE: i64 = 50;
const MAX_OBJECT_REQUESTS: usize = 5;

pub enum KeyMatch {
    Confirmed,
    /// No webhook has arrived yet, and no account id can be compared.
    Unknown,
    /// The key belongs to another account. The string describes the evidence.
    Mismatch(String),
}

/// Returns the request for the object `id`, or `None` unless its type identifies one account. Products and prices can
/// have the same id in several accounts.
fn build_query(id: &str) -> Option<StripeQuery> {
    let query = match id.split('_').next()? {
        "in" => StripeQuery::Invoice,
        "sub" => StripeQuery::Subscription,
        "ch" | "py" => StripeQuery::Charge,
        "pi" => StripeQuery::PaymentIntent,
        "cs" => StripeQuery::Session,
        "re" => StripeQuery::Refund,
        "cus" => StripeQuery::Customer,
        _ => return None,
    };
    Some(query(id.into()))
}

async fn compare_with_history(store: &Store, client: &Client, account_context: &AccountContext) -> Result<KeyMatch> {
    let ids = store.list_delivered_object_ids(&account_context.scope, EVENT_SAMPLE_SIZE).await?;
    let mut samples: Vec<(&String, StripeQuery)> = Vec::new();
    for (id, query) in ids.iter().filter_map(|id| Some((id, build_query(id)?))) {
        if samples.iter().all(|(known, _)| *known != id) {
            samples.push((id, query));
        }
    }
    // Customers keep their ids when Stripe copies them to another account, so use them only if there are no other
    // samples.
    let is_customer = |(_, query): &(_, StripeQuery)| matches!(query, StripeQuery::Customer(_));
    if !samples.iter().all(is_customer) {
        samples.retain(|sample| !is_customer(sample));
    }
    let mut result = KeyMatch::Unknown;
    for (id, query) in samples.iter().take(MAX_OBJECT_REQUESTS) {
        match client.retrieve(account_context, query).await {
            Ok(Some(_)) => return Ok(KeyMatch::Confirmed),
            Ok(None) => {
                result = KeyMatch::Mismatch(format!("it finds none of the objects that webhooks showed, such as {id}"))
            }
            Err(ApiError::Denied(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(result)
}

/// Compares the key of `client` with the account id and stored webhook events of `account_context`. Writes nothing.
pub async fn compare_api_key(
    settings: &Settings,
    store: &Store,
    client: &Client,
    account_context: &AccountContext,
) -> Result<KeyMatch> {
    let configured_id =
        settings.find_account(&account_context.config_account_id).and_then(|account| account.stripe.account_id.clone());
    let expected_id = match configured_id {
        // A Stripe sandbox has its own account id, so there is none to compare in test mode.
        _ if !account_context.scope.livemode => None,
        Some(id) => Some(id),
        None => store.get_main_account_id().await?,
    };
    let actual_id = if expected_id.is_some() { client.get_account_id(account_context).await? } else { None };
    let ids = expected_id.zip(actual_id);
    if let Some((expected, actual)) = ids.as_ref().filter(|(expected, actual)| expected != actual) {
        return Ok(KeyMatch::Mismatch(format!("it is a key of {actual}, and the account is {expected}")));
    }
    Ok(match compare_with_history(store, client, account_context).await? {
        KeyMatch::Unknown if ids.is_some() => KeyMatch::Confirmed,
        result => result,
    })
}

impl StripeSync<'_> {
    /// Fails, and alerts the team, if the key of `client` is not that of the account `config_account_id`. Mailers then stop using it.
    pub(crate) async fn verify_api_key(&self, client: &Client, config_account_id: &Id, livemode: bool) -> Result<()> {
        let (store, digest) = (self.store, CredentialDigest::new(client.key().expose()));
        if store.get_key_match(digest, config_account_id).await? == Some(true) {
            return Ok(());
        }
        let account_context = AccountContext {
            scope: Scope { account: config_account_id.clone(), livemode },
            config_account_id: config_account_id.clone(),
        };
        match compare_api_key(self.settings, store, client, &account_context).await? {
            KeyMatch::Unknown => Ok(()),
            KeyMatch::Confirmed => {
                if config_account_id.is_empty()
                    && livemode
                    && store.get_main_account_id().await?.is_none()
                    && let Some(id) = client.get_account_id(&account_context).await?
                {
                    store.set_main_account_id(&id).await?;
                }
                Ok(store.set_key_match(digest, config_account_id, true).await?)
            }
            KeyMatch::Mismatch(evidence) => {
                store.set_key_match(digest, config_account_id, false).await?;
                let error = Error::WrongApiKey { scope: account_context.scope.clone(), evidence };
                store
                    .insert_daily_alert(
                        &format!("wrong_key/{}", account_context.scope),
                        "An API key belongs to another account",
                        &error.to_string(),
                    )
                    .await?;
                Err(error)
            }
        }
    }
}

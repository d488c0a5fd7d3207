//! Checks that each configured account matches the history stored for it. A history is keyed by the account's position
//! in the settings (top level or `[accounts]`), so a moved account would start with an empty history, and its customers
//! would be mailed again.

use billhook_config::{Account, Settings};
use billhook_domain::Id;
use billhook_store::accounts::CredentialDigest;
use billhook_store::{Result, Store};

const RESET_ADVICE: &str = "If the settings are right, run `billhook accounts reset`";

fn describe_position(config_account_id: &Id) -> String {
    if config_account_id.is_empty() {
        "the top level".into()
    } else {
        format!("an entry of [accounts] with account_id = \"{config_account_id}\"")
    }
}

/// Returns a description of the first conflict between `settings` and the database, with its fix.
pub async fn find_account_conflict(settings: &Settings, store: &Store) -> Result<Option<String>> {
    let add_advice = |conflict| Ok(Some(format!("{conflict}. {RESET_ADVICE}")));
    if let Some(conflict) = find_id_conflict(&settings.accounts, store).await? {
        return add_advice(conflict);
    }
    for account in &settings.accounts {
        if let Some(conflict) = find_credential_conflict(account, &settings.accounts, store).await? {
            return add_advice(conflict);
        }
    }
    Ok(None)
}

async fn find_id_conflict(accounts: &[Account], store: &Store) -> Result<Option<String>> {
    let Some((main, named)) = accounts.split_first() else { return Ok(None) };
    let stored_id = store.get_main_account_id().await?;
    for account in named {
        let is_main = match &stored_id {
            Some(id) => *id == account.id,
            None if store.was_account_configured(&account.id).await? => false,
            None => store.find_main_account_id_in_invoices().await?.as_ref() == Some(&account.id),
        };
        if is_main && store.has_history(&main.id).await? {
            return Ok(Some(format!(
                "[accounts.{}] has account_id \"{}\", whose history is stored at the top level, so its customers would be \
                 mailed again; move its settings back to the top level, and put the other account under [accounts]",
                account.label(),
                account.id,
            )));
        }
    }
    let Some(id) = main.stripe.account_id.as_ref().filter(|&id| Some(id) != stored_id.as_ref()) else {
        return Ok(None);
    };
    if store.was_account_configured(id).await? && store.has_history(id).await? {
        return Ok(Some(format!(
            "`stripe.account_id` is \"{id}\", whose history is stored under [accounts], so its customers would be mailed \
             again; move its settings back to an entry of [accounts]"
        )));
    }
    match stored_id {
        Some(stored_id) if store.has_history(&main.id).await? => Ok(Some(format!(
            "`stripe.account_id` is \"{id}\", but the history at the top level belongs to \"{stored_id}\"; keep that \
             account at the top level, and put \"{id}\" under [accounts]"
        ))),
        _ => Ok(None),
    }
}

async fn find_credential_conflict(account: &Account, accounts: &[Account], store: &Store) -> Result<Option<String>> {
    let list_secrets = |account: &Account| {
        let secrets = account.stripe.webhook_secret.iter().flatten();
        Vec::from_iter(secrets.map(|secret| CredentialDigest::new(secret.value.expose())))
    };
    let secrets = list_secrets(account).into_iter().map(|digest| ("stripe.webhook_secret", digest));
    // An organization API key is valid for several accounts, so it identifies none.
    let keys = account.stripe.api_key.iter().flatten().filter(|key| !key.is_organization);
    let keys = keys.map(|key| ("stripe.api_key", CredentialDigest::new(key.value.expose())));
    for (setting, digest) in Vec::from_iter(secrets.chain(keys)) {
        let owners = store.list_credential_owners(digest).await?;
        let Some(owner) = owners.first().filter(|_| !owners.contains(&account.id)) else { continue };
        // A secret that its owner still lists is only a placeholder in `account`. Ingress rejects it if it is used.
        if !accounts.iter().any(|other| other.id == *owner && list_secrets(other).contains(&digest)) {
            return Ok(Some(format!(
                "`{setting}` of the account \"{}\" holds a credential of the account whose history is stored at {position}, \
                 so that account's customers would be mailed again; move the credential back to {position}",
                account.label(),
                position = describe_position(owner),
            )));
        }
    }
    Ok(None)
}

/// Stores `stripe.account_id` as the main account's id, if it is set and differs from the stored id.
pub(crate) async fn store_main_account_id(settings: &Settings, store: &Store) -> Result<()> {
    match settings.main_account().stripe.account_id.clone() {
        Some(id) if store.get_main_account_id().await?.as_ref() != Some(&id) => store.set_main_account_id(&id).await,
        _ => Ok(()),
    }
}

//! Lists suppressed addresses, and lifts suppressions.

use billhook_channels::Provider;
use billhook_config::ChannelSettings;
use billhook_domain::MessageId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{Suppression, convert_rows};
use crate::roles::Actor;
use crate::{Admin, AuditEntry, Error, Result, input};

#[derive(Serialize, JsonSchema)]
pub struct Suppressions {
    pub items: Vec<Suppression>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Lift")]
pub struct LiftRequest {
    pub address: String,
    pub reason: String,
}

/// billhook's own suppression is lifted whatever the providers say.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Lifted")]
pub struct LiftResult {
    /// The result at each provider.
    pub notes: Vec<String>,
    /// A provider that has a list did not lift it.
    pub refused: bool,
}

impl Admin {
    pub async fn list_suppressions(&self) -> Result<Suppressions> {
        Ok(Suppressions { items: convert_rows(self.store.list_suppressions(None).await?) })
    }

    /// Lifts the suppression of `address` in every account that has one.
    pub async fn lift_suppression(
        &self,
        actor: &Actor,
        LiftRequest { address, reason }: LiftRequest,
    ) -> Result<LiftResult> {
        let address = input::normalize_identifier(&address);
        let suppressions = self.store.list_suppressions(Some(&[&address])).await?;
        let first = suppressions.first().ok_or_else(|| Error::NotFound("`address` is not suppressed".into()))?;
        // The audit log's target is the bounced message's id, so that no address remains there after an erasure.
        let target = first.message.to_string();
        let audit_entry = AuditEntry::new(actor, "lift_suppression", &target, &reason)?;
        let mut lifted = LiftResult { notes: Vec::new(), refused: false };
        // Lift it at the provider first, or the next message would bounce there and suppress the address again.
        for account in &self.settings.accounts {
            if suppressions.iter().any(|suppression| suppression.config_account_id == *account.id) {
                // The console may be configured without the provider's credentials.
                let Ok(provider) = Provider::new(ChannelSettings::Email(&account.provider), None) else {
                    lifted.notes.push("This process has no settings for the provider, so lift it there too.".into());
                    continue;
                };
                let (kind, result) = (provider.kind, provider.lift_suppression(&address).await);
                lifted.refused |= result.is_err();
                lifted.notes.push(match result {
                    Ok(true) => format!("Lifted at {kind}."),
                    Ok(false) => format!("If your {kind} provider keeps a list of its own, lift it there too."),
                    Err(error) => format!("Not lifted at {kind}: {error}. Lift it in the provider's dashboard."),
                });
            }
        }
        let mut tx = self.store.begin().await?;
        tx.lift_suppression(&address).await?;
        // A guest has no customer id, so record the messages' object ids too. An erasure finds the entry by them.
        let messages = Vec::from_iter(suppressions.iter().map(|suppression| MessageId(suppression.message)));
        let handles = tx.find_messages(&messages, "", &[]).await?;
        let subjects = handles.iter().flat_map(|(handle, _)| handle.list_lock_keys()).map(|(_, id)| &**id);
        audit_entry.commit(tx, 1, &Vec::from_iter(subjects)).await?;
        Ok(lifted)
    }
}

//! The operators' controls: mutes, the pause, restores, link revocation, account resets and the catch-up.

use billhook_domain::{Id, Scope};
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::audit_log::{ActionResult, ReasonRequest, TargetRequest};
use crate::input::{self, TimeBound};
use crate::roles::Actor;
use crate::{Admin, AuditEntry, Error, Result};

const MAX_MUTE_DURATION: SignedDuration = SignedDuration::from_hours(24 * 366);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mute {
    pub id: String,
    /// A duration such as `7d`, a date or a time, within a year.
    pub until: String,
    pub reason: String,
}

impl Admin {
    /// Mutes the customer `id` until `until`. Their messages are deferred, and are rechecked when the mute ends.
    pub async fn mute(&self, actor: &Actor, Mute { id, until, reason }: Mute) -> Result<ActionResult> {
        let now = self.store.now().await?;
        let until = input::parse_time("until", &until, TimeBound::Ahead, now)?;
        if until <= now || until > now + MAX_MUTE_DURATION {
            return Err(Error::Invalid(format!(
                "`until` is {until:.0}, but a mute must end in the future, and within a year"
            )));
        }
        self.set_mute(actor, &id, Some(until), &reason).await
    }

    pub async fn unmute(&self, actor: &Actor, TargetRequest { id, reason }: TargetRequest) -> Result<ActionResult> {
        self.set_mute(actor, &id, None, &reason).await
    }

    async fn set_mute(&self, actor: &Actor, id: &str, until: Option<Timestamp>, reason: &str) -> Result<ActionResult> {
        let customer_graph = self.load_related_ids(id).await?;
        let target = until.map_or(customer_graph.id.clone(), |until| format!("{} until {until:.0}", customer_graph.id));
        let audit_entry = AuditEntry::new(actor, if until.is_some() { "mute" } else { "unmute" }, &target, reason)?;
        let objects = self.store.load_objects(&customer_graph.related_ids).await?;
        // A guest has no customer record to store the mute on, so each of their objects is muted.
        let is_guest =
            objects.iter().all(|(_, _, customer, _)| customer.is_none()) && !customer_graph.id.starts_with("cus_");
        let mut muted_keys: Vec<(Scope, Id)> = objects
            .into_iter()
            .map(|(scope, id, ..)| (scope, if is_guest { id } else { Id::from(&*customer_graph.id) }))
            .collect();
        muted_keys.sort();
        muted_keys.dedup();
        if muted_keys.is_empty() {
            return Err(Error::Conflict(format!("no event about {} has been interpreted yet", customer_graph.id)));
        }

        let mut work = self.store.begin_work(muted_keys.iter().map(|(scope, id)| (scope, id)).collect()).await?;
        for (scope, id) in muted_keys {
            let mut record = work.get_record(&scope, &id).await?;
            record.profile.muted_until = until;
            work.put_record(&scope, &id, record);
            work.wake_jobs([id]);
        }
        audit_entry.commit_work(work, 1, &[&customer_graph.id]).await
    }

    /// Pauses sending: no message is claimed after this returns. Sends in progress finish, and events are still
    /// interpreted.
    pub async fn pause(&self, actor: &Actor, ReasonRequest { reason }: ReasonRequest) -> Result<ActionResult> {
        let audit_entry = AuditEntry::new(actor, "pause", "all sending", &reason)?;
        let mut tx = self.store.begin().await?;
        tx.pause_sending().await?;
        audit_entry.commit(tx, 1, &[]).await
    }

    pub async fn resume(&self, actor: &Actor, ReasonRequest { reason }: ReasonRequest) -> Result<ActionResult> {
        let audit_entry = AuditEntry::new(actor, "resume", "all sending", &reason)?;
        let mut tx = self.store.begin().await?;
        tx.resume_sending().await?;
        audit_entry.commit(tx, 1, &[]).await
    }

    /// Records a database restore. The backup has no record of later sends, so every message dated before now is held
    /// until an operator releases it.
    pub async fn mark_restored(&self, actor: &Actor, ReasonRequest { reason }: ReasonRequest) -> Result<ActionResult> {
        let audit_entry = AuditEntry::new(actor, "restored", "the database", &reason)?;
        let mut tx = self.store.begin().await?;
        let held = tx.mark_restored().await?;
        audit_entry.commit(tx, held, &[]).await
    }

    /// Clears the recorded account of every signing secret and API key, and accepts the accounts in the settings.
    pub async fn reset_accounts(&self, actor: &Actor, ReasonRequest { reason }: ReasonRequest) -> Result<ActionResult> {
        let audit_entry = AuditEntry::new(actor, "reset_accounts", "all accounts", &reason)?;
        let main_account_id = &self.settings.main_account().stripe.account_id;
        let config_account_ids = Vec::from_iter(self.settings.accounts.iter().map(|account| account.id.to_string()));
        let mut tx = self.store.begin().await?;
        let credential_count = tx.reset_account_identities(main_account_id.as_deref(), &config_account_ids).await?;
        audit_entry.commit(tx, credential_count, &[]).await
    }

    /// Makes the catch-up and the other periodic jobs due now. Does not wait for the interpreter to run them.
    pub async fn request_catch_up(
        &self,
        actor: &Actor,
        ReasonRequest { reason }: ReasonRequest,
    ) -> Result<ActionResult> {
        let audit_entry = AuditEntry::new(actor, "reconcile", "since the last", &reason)?;
        let mut tx = self.store.begin().await?;
        let triggered_count = tx.trigger_periodic_jobs().await?;
        audit_entry.commit(tx, triggered_count, &[]).await
    }

    /// Records in the audit log that the caller is about to run a catch-up from `since`.
    pub async fn record_catch_up(&self, actor: &Actor, since: Option<Timestamp>) -> Result<ActionResult> {
        let target = since.map_or("since the last".into(), |since| format!("since {since:.0}"));
        AuditEntry::new(actor, "reconcile", &target, "a catch-up on request")?
            .commit(self.store.begin().await?, 0, &[])
            .await
    }

    /// Revokes the signed links of the message `id`, or of all messages sent so far to the customer `id`.
    pub async fn revoke_links(
        &self,
        actor: &Actor,
        TargetRequest { id, reason }: TargetRequest,
    ) -> Result<ActionResult> {
        let id = input::normalize_identifier(&id);
        let audit_entry = AuditEntry::new(actor, "revoke_links", &id, &reason)?;
        let mut tx = self.store.begin().await?;
        match tx.revoke_links(&id).await? {
            0 => Err(Error::NotFound("no message or customer with that id has links that are not yet revoked".into())),
            count => audit_entry.commit(tx, count as usize, &[&id]).await,
        }
    }
}

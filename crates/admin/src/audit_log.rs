//! Records who changed what, and why.

use billhook_store::{Tx, UnitOfWork};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::roles::Actor;
use crate::{Error, Result};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Reasoned")]
pub struct ReasonRequest {
    /// For the audit log.
    pub reason: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Targeted")]
pub struct TargetRequest {
    pub id: String,
    /// For the audit log.
    pub reason: String,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Done")]
pub struct ActionResult {
    /// Its id in the audit log.
    pub action: i64,
    /// How many things it changed.
    pub changed: usize,
}

/// An action to record in the audit log.
pub(crate) struct AuditEntry<'a> {
    actor: &'a Actor,
    verb: &'a str,
    target: &'a str,
    pub reason: &'a str,
}

impl<'a> AuditEntry<'a> {
    pub(crate) fn new(actor: &'a Actor, verb: &'a str, target: &'a str, reason: &'a str) -> Result<Self> {
        if !(1..=1000).contains(&reason.trim().chars().count()) {
            return Err(Error::Invalid(
                "`reason` is required: give a reason for the audit log, of at most 1,000 characters".into(),
            ));
        }
        Ok(Self { actor, verb, target, reason: reason.trim() })
    }

    async fn insert(&self, tx: &mut Tx, changed: usize, subjects: &[&str]) -> Result<ActionResult> {
        let action = tx.insert_action(&self.actor.name, self.verb, self.target, self.reason).await?;
        tx.extend_action(action, changed, subjects).await?;
        Ok(ActionResult { action, changed })
    }

    /// Inserts this entry and commits `tx`, so that a change and its audit entry are atomic.
    pub(crate) async fn commit(&self, mut tx: Tx, changed: usize, subjects: &[&str]) -> Result<ActionResult> {
        let action_result = self.insert(&mut tx, changed, subjects).await?;
        tx.commit().await?;
        Ok(action_result)
    }

    /// Like [`Self::commit`], for a change to records or messages.
    pub(crate) async fn commit_work(
        &self,
        mut work: UnitOfWork,
        changed: usize,
        subjects: &[&str],
    ) -> Result<ActionResult> {
        let action_result = self.insert(work.transaction(), changed, subjects).await?;
        work.commit().await?;
        Ok(action_result)
    }
}

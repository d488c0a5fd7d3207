//! Erases a person's data, but keeps the deduplication keys that prevent a second email.

use std::collections::BTreeSet;

use billhook_domain::{
    Action, ERASED_OUTCOME, ERASED_RECIPIENT, Id, LoadKey, MessageState, Reason, Record, Schedule, Scope,
};
use billhook_store::lists::ListQuery;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::audit_log::ActionResult;
use crate::redaction::{mentions_person, redact_reason};
use crate::roles::Actor;
use crate::search::{Person, Query};
use crate::{Admin, AuditEntry, Error, Result, input};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ErasureRequest {
    pub id: String,
    /// More ids to erase, separated by commas, such as a guest's other purchases.
    pub also: Option<String>,
    /// For the audit log, which keeps only its common words and ticket references.
    pub reason: String,
}

impl Admin {
    /// Returns the other customers and guests' purchases that have used the email address of `person`.
    pub async fn list_people_with_same_address(&self, person: &Person) -> Result<Vec<Person>> {
        let mut people = self.search(Query { q: person.email.clone().unwrap_or_default() }).await?.people;
        people.retain(|other| other.id != person.id);
        Ok(people)
    }

    /// Permanently erases the people in `id` and `also`. Later events about them are dropped when they are interpreted.
    pub async fn erase(
        &self,
        actor: &Actor,
        ErasureRequest { id, also, reason }: ErasureRequest,
    ) -> Result<ActionResult> {
        let others = also.as_deref().map_or_default(input::split_list);
        // Every id is resolved, and every name removed from the reason, before anything is erased.
        let mut reason = AuditEntry::new(actor, "erase", &id, &reason)?.reason.to_owned();
        for id in others.iter().chain([&id]) {
            reason = redact_reason(&reason, self.find_owner(id).await?.name.as_deref());
        }
        let mut action_result = self.erase_person(actor, &id, &reason).await?;
        for id in &others {
            action_result.changed += self.erase_person(actor, id, &reason).await?.changed;
        }
        Ok(action_result)
    }

    async fn erase_person(&self, actor: &Actor, id: &str, reason: &str) -> Result<ActionResult> {
        let customer_graph = self.load_related_ids(id).await?;
        let person = self.load_person(&customer_graph.id).await?;
        if !customer_graph.id.starts_with("cus_") && !person.erased && (&person.name, &person.email) == (&None, &None) {
            return Err(Error::Invalid(format!(
                "{} names nobody; give a customer's id, or that of a guest's Session or charge",
                customer_graph.id
            )));
        }
        let audit_entry = AuditEntry::new(actor, "erase", &customer_graph.id, reason)?;
        let list_query = ListQuery { about: Some(customer_graph.related_ids.clone()), ..ListQuery::default() };
        let objects = self.store.load_objects(&customer_graph.related_ids).await?;
        let known_addresses = objects.iter().flat_map(|(.., record)| record.list_addresses()).chain(&person.email);
        let known_addresses = Vec::from_iter(known_addresses.cloned());
        let mut scopes: BTreeSet<Scope> = objects.into_iter().map(|(scope, ..)| scope).collect();
        scopes.extend(self.store.list_events(&list_query, 100).await?.iter().map(|event| Scope::parse(&event.scope)));

        // Commit the erased marker first. No data is added for the person after that, so the reads below are complete.
        let customer = Id::from(&*customer_graph.id);
        let mut work = self.store.begin_work(scopes.iter().map(|scope| (scope, &customer)).collect()).await?;
        scopes.iter().for_each(|scope| work.put_record(scope, &customer, Record::erased()));
        // The reason of a bulk action, or of an action on another customer, may also mention the person.
        let mut reasons = work.transaction().list_action_reasons().await?;
        reasons.retain(|(_, reason)| mentions_person(reason, person.name.as_deref(), &known_addresses));
        work.transaction().erase_action_reasons(&Vec::from_iter(reasons.into_iter().map(|(id, _)| id))).await?;
        let mut action_result = audit_entry.commit_work(work, 0, &[&customer_graph.id]).await?;

        // Erase in batches, since each object takes a lock. If interrupted, running the erasure again completes it.
        for related_ids in self.store.list_related_object_ids(&customer_graph.related_ids).await?.chunks(200) {
            let ids: Vec<Id> = related_ids.iter().map(|id| Id::from(&**id)).collect();
            let keys = || scopes.iter().flat_map(|scope| ids.iter().map(move |id| (scope, id)));
            let mut work = self.store.begin_work(keys().collect()).await?;
            let now = work.now();
            keys().for_each(|(scope, id)| work.prefetch(scope, LoadKey::History(id.clone())));
            let (mut messages, mut addresses) = (Vec::new(), Vec::new());
            for (scope, id) in keys() {
                work.put_record(scope, id, Record::erased());
                for mut message in work.evaluate(scope, |snapshot| snapshot.get_history(id).to_vec()).await? {
                    if message.state == MessageState::Sending || Action::Cancel.applies_to(message.state) {
                        message.cancel(Reason::CustomerErased, now);
                    }
                    if let Some(recipient) = &mut message.recipient {
                        addresses.push(std::mem::replace(recipient, ERASED_RECIPIENT.into()).to_lowercase());
                    }
                    // Make the message due, so that a mailer deletes its draft from the team's mailbox.
                    if message.is_monitored_draft() {
                        message.schedule = Schedule::at(now);
                    }

                    messages.push(message.id.0);
                    work.put_message(message);
                }
            }
            work.transaction().erase(related_ids, &messages, &addresses, ERASED_OUTCOME, action_result.action).await?;
            work.transaction().extend_action(action_result.action, related_ids.len(), &[]).await?;
            work.commit().await?;
            action_result.changed += related_ids.len();
        }
        Ok(action_result)
    }
}

//! Applies one action to a batch of events or messages.

use billhook_domain::{Action, Delivery, LoadKey, Message, MessageCommand, Policies, StateSnapshot};
use billhook_store::lists::{EventRow, MessageRow};
use billhook_store::{LockSet, Store, UnitOfWork};
use jiff::Timestamp;

use super::Verb;
use crate::Result;

pub(super) enum Batch {
    Events(Vec<EventRow>),
    Messages(Vec<MessageRow>),
}

/// The parameters that all rows of one action share.
pub(super) struct ActionParameters<'a> {
    pub verb: Verb,
    pub actor: &'a str,
    pub policies: &'a Policies,
    /// For a resend: a corrected address, and the idempotency key.
    pub to: Option<String>,
    pub key: String,
}

#[derive(Default)]
pub(super) struct BatchOutcome {
    pub changed: usize,
    /// The messages that were changed or created.
    pub messages: Vec<Message>,
    subjects: Vec<String>,
    /// Why the last unchanged row was skipped.
    pub refusal: Option<String>,
}

impl BatchOutcome {
    pub(super) fn list_subject_ids(&self) -> Vec<&str> {
        self.subjects.iter().map(String::as_str).collect()
    }
}

impl ActionParameters<'_> {
    /// Applies the action to `batch` in a new unit of work, which the caller commits.
    pub(super) async fn apply_to_batch(&self, store: &Store, batch: &Batch) -> Result<(UnitOfWork, BatchOutcome)> {
        let references = match batch {
            Batch::Events(_) => Vec::new(),
            Batch::Messages(rows) => rows.iter().map(MessageRow::to_message_ref).collect(),
        };
        let mut work = store
            .begin_work(LockSet::from_iter(references.iter().flat_map(|reference| reference.list_lock_keys())))
            .await?;
        let outcome = match batch {
            Batch::Events(rows) => self.apply_to_events(&mut work, rows).await?,
            Batch::Messages(rows) => self.apply_to_messages(&mut work, rows).await?,
        };
        Ok((work, outcome))
    }

    async fn apply_to_events(&self, work: &mut UnitOfWork, events: &[EventRow]) -> Result<BatchOutcome> {
        let row_ids = Vec::from_iter(events.iter().map(|event| event.row));
        let changed_ids = match self.verb {
            Verb::Replay => work.transaction().replay_events(&row_ids).await?,
            _ => work.transaction().dismiss_events(&row_ids, &format!("dismissed by {}: ", self.actor)).await?,
        };
        let changed_events = events.iter().filter(|event| changed_ids.contains(&event.row));
        let subjects = changed_events.filter_map(|event| event.customer.clone().or(event.object.clone())).collect();
        let refusal = events.last().map(|event| match event.has_body {
            false if self.verb == Verb::Replay => "its body is no longer kept".to_owned(),
            _ => format!("the event is {}", event.state),
        });
        Ok(BatchOutcome { changed: changed_ids.len(), messages: Vec::new(), subjects, refusal })
    }

    pub(super) async fn apply_to_messages(&self, work: &mut UnitOfWork, rows: &[MessageRow]) -> Result<BatchOutcome> {
        let (references, now) = (Vec::from_iter(rows.iter().map(MessageRow::to_message_ref)), work.now());
        for reference in &references {
            work.prefetch(&reference.scope, LoadKey::History(reference.object.clone()));
            reference.list_lock_keys().for_each(|(scope, id)| work.prefetch(scope, LoadKey::Record(id.clone())));
        }
        let mut outcome = BatchOutcome::default();
        for (reference, row) in references.iter().zip(rows) {
            let rule = |snapshot: &StateSnapshot| {
                let (message, action) =
                    snapshot.get_message(&reference.object, reference.id).zip(self.verb.to_message_action())?;
                Some(if reference.list_lock_keys().any(|(_, id)| snapshot.is_erased(id)) {
                    Err("its customer was erased".into())
                } else if message.changed_at != row.changed_at.0 {
                    Err(format!("its state has just changed to {}", message.state))
                } else {
                    self.run_command(action, message, snapshot, now)
                })
            };
            match work.evaluate(&reference.scope, rule).await? {
                Some(Ok(messages)) => {
                    outcome.changed += 1;
                    outcome.subjects.push(row.object.clone());
                    messages.iter().for_each(|message| work.put_message(message.clone()));
                    outcome.messages.extend(messages);
                }
                Some(Err(refusal)) => outcome.refusal = Some(refusal),
                None => {}
            }
        }
        Ok(outcome)
    }

    fn run_command(
        &self,
        action: Action,
        message: &Message,
        snapshot: &StateSnapshot,
        now: Timestamp,
    ) -> Result<Vec<Message>, String> {
        let policy = self.policies.accounts.get(&message.transition.account_context.config_account_id);
        if policy.is_none() && !matches!(action, Action::Cancel | Action::MarkSent) {
            return Err("its account is no longer in the settings".into());
        }
        let shadow = policy.is_some_and(|policy| policy.delivery == Delivery::Shadow);
        let command = MessageCommand { action, actor: self.actor, to: self.to.as_deref(), key: &self.key, shadow, now };
        command.apply(message, snapshot.get_history(message.object()))
    }
}

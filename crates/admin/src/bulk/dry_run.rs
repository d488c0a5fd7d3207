//! Counts the emails that a bulk action would cause, by running the real rules and saving nothing.

use std::collections::HashSet;

use billhook_domain::{
    AccountContext, Decision, DecisionInput, Effects, Event, Input, LoadKey, Message, MessageId, MessageState,
    OutgoingMessage, StateSnapshot, decide, interpret,
};
use billhook_store::lists::EventRow;
use billhook_store::{LockSet, UnitOfWork};
use billhook_stripe::read_event;
use jiff::Timestamp;

use super::apply::{ActionParameters, Batch};
use super::{BulkPreview, Verb};
use crate::{Admin, Result};

pub(super) struct DryRun<'a> {
    admin: &'a Admin,
    parameters: &'a ActionParameters<'a>,
    now: Timestamp,
    restored_at: Option<Timestamp>,
    rows: usize,
    counted: HashSet<MessageId>,
    emails: usize,
    others: usize,
    repeats: usize,
}

impl<'a> DryRun<'a> {
    pub(super) async fn new(admin: &'a Admin, parameters: &'a ActionParameters<'a>, now: Timestamp) -> Result<Self> {
        let restored_at = admin.store.get_controls().await?.restored_at.map(|time| time.0);
        Ok(Self {
            admin,
            parameters,
            now,
            restored_at,
            rows: 0,
            counted: HashSet::new(),
            emails: 0,
            others: 0,
            repeats: 0,
        })
    }

    pub(super) fn into_plan(self) -> BulkPreview {
        BulkPreview {
            action: self.parameters.verb,
            rows: self.rows,
            emails: self.emails,
            others: self.others,
            repeats: self.repeats,
            as_of: self.now,
        }
    }

    pub(super) async fn add_batch(&mut self, batch: &Batch) -> Result<()> {
        let events = match batch {
            Batch::Events(rows) if self.parameters.verb == Verb::Replay => self.load_parsed_events(rows).await?,
            _ => Vec::new(),
        };
        // This unit of work takes no locks, and is never committed.
        let mut work = self.admin.store.begin_work(LockSet::default()).await?;
        let messages = match batch {
            Batch::Events(rows) => {
                self.rows += rows.iter().filter(|row| row.has_body || self.parameters.verb == Verb::Dismiss).count();
                self.predict_replay_messages(&mut work, &events).await?
            }
            Batch::Messages(rows) => {
                let outcome = self.parameters.apply_to_messages(&mut work, rows).await?;
                self.rows += outcome.changed;
                outcome.messages
            }
        };
        let is_open = |message: &&Message| message.state.is_open() && !message.shadow;
        let open = Vec::from_iter(messages.iter().filter(is_open).filter(|message| self.counted.insert(message.id)));
        for (index, message) in open.iter().enumerate() {
            let rule = |snapshot: &StateSnapshot, message: &&Message| {
                (self.count_max_sends(snapshot, message), self.is_repeat(snapshot, message))
            };
            let (count, is_repeat) = work
                .evaluate_in_batch(
                    message,
                    &open[index + 1..],
                    |message| &message.transition.account_context.scope,
                    rule,
                )
                .await?;
            if !message.channel.is_customer_facing() {
                self.others += count;
                continue;
            }
            self.emails += count;
            self.repeats += if is_repeat { count } else { 0 };
        }
        Ok(())
    }

    /// Whether the recipient may already have received `message`.
    fn is_repeat(&self, state_snapshot: &StateSnapshot, message: &Message) -> bool {
        let counts_as_sent = |other: &Message| {
            other.get_original_id() == message.get_original_id()
                && other.counts_as_sent()
                && other.state != MessageState::Captured
        };
        self.restored_at >= Some(message.transition.at)
            || state_snapshot.get_history(message.object()).iter().any(counts_as_sent)
    }

    /// Returns the maximum number of sends that `message` can cause.
    fn count_max_sends(&self, state_snapshot: &StateSnapshot, message: &Message) -> usize {
        let policy = &self.parameters.policies.accounts[&message.transition.account_context.config_account_id];
        let decision_input = DecisionInput {
            state_snapshot,
            policy,
            responses: None,
            now: self.now,
            restored_at: self.restored_at,
            awaits_events: false,
        };
        match decide(decision_input, message) {
            Decision::Split(messages) => messages.len(),
            Decision::Send(OutgoingMessage { capture: None, .. }) => 1,
            Decision::Defer { .. } if message.audience.is_some() || message.recipient.is_some() => 1,
            Decision::Defer { .. } => state_snapshot.get_contacts(message.customer.as_ref()).len().max(1),
            // The dry run does not query Stripe, which may have the missing address.
            Decision::Finish { state: MessageState::SkippedNoRecipient, .. } => {
                usize::from(self.admin.clients.get(&message.transition.account_context).is_some())
            }
            _ => 0,
        }
    }

    /// Returns the events of `rows` that can be parsed, each with its arrival time.
    async fn load_parsed_events(&mut self, rows: &[EventRow]) -> Result<Vec<(Event, Timestamp)>> {
        // A dead-lettered thin event's content is unknown until it is fetched, so count one email for each.
        self.emails += rows.iter().filter(|row| row.state == "dead_letter" && row.name.starts_with("v1.")).count();
        let (rows, keyring) = (Vec::from_iter(rows.iter().map(|row| row.row)), self.admin.load_keyring().await?);
        let stored = self.admin.store.load_stored_events(keyring, &rows).await?.into_iter();
        let configured_events = stored
            .filter(|stored| self.parameters.policies.accounts.contains_key(&stored.account_context.config_account_id));
        Ok(configured_events
            .filter_map(|stored| Some((read_event(&stored.body?, stored.account_context).ok()?, stored.received_at)))
            .collect())
    }

    /// Returns the messages that `events` would raise, including those from timers that would fire immediately.
    async fn predict_replay_messages(
        &self,
        work: &mut UnitOfWork,
        events: &[(Event, Timestamp)],
    ) -> Result<Vec<Message>> {
        for (event, _) in events {
            let keys =
                event.list_lock_keys().into_iter().flat_map(|id| [LoadKey::Record(id.clone()), LoadKey::History(id)]);
            keys.for_each(|key| work.prefetch(&event.account_context.scope, key));
        }
        let mut raised = Vec::new();
        for (event, arrival_time) in events {
            let effects =
                self.interpret_input(work, &event.account_context, Input::Event(event), *arrival_time).await?;
            raised.extend(effects.messages);
            for timer in effects.timers.iter().filter(|timer| timer.due_at <= self.now) {
                raised.extend(
                    self.interpret_input(work, &event.account_context, Input::Timer(timer), self.now).await?.messages,
                );
            }
        }
        Ok(raised)
    }

    async fn interpret_input(
        &self,
        work: &mut UnitOfWork,
        account_context: &AccountContext,
        input: Input<'_>,
        arrival_time: Timestamp,
    ) -> Result<Effects> {
        let policy = &self.parameters.policies.accounts[&account_context.config_account_id];
        let effects =
            work.evaluate(&account_context.scope, |snapshot| interpret(snapshot, policy, input, arrival_time)).await?;
        work.apply(&account_context.scope, effects.clone(), None, "");
        Ok(effects)
    }
}

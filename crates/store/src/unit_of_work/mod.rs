//! The one way to change records and messages: lock, load, evaluate, save, schedule and log.

mod loading;
mod state_changes;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use billhook_domain::{
    Effects, Id, LoadKey, Message, MessageId, MessageState, Record, Scope, StateSnapshot, Timer, Transition,
};
use jiff::Timestamp;

use crate::outbox::Job;
use crate::{Result, Store, Tx, from_sql};

/// The customers and objects that a [`UnitOfWork`] may change.
#[derive(Default)]
pub struct LockSet(Vec<String>);

impl<'a> FromIterator<(&'a Scope, &'a Id)> for LockSet {
    fn from_iter<I: IntoIterator<Item = (&'a Scope, &'a Id)>>(ids: I) -> Self {
        Self(ids.into_iter().map(|(scope, id)| format!("{scope}/{id}")).collect())
    }
}

/// A transaction that holds its locks, with the state that it has loaded and the changes that it will save.
///
/// State is readable only inside [`Self::evaluate`], which reruns a rule until all that it read was loaded. A result
/// that was computed from missing data therefore never reaches the caller.
pub struct UnitOfWork {
    tx: Tx,
    now: Timestamp,
    snapshots: HashMap<Scope, StateSnapshot>,
    has_prefetch_keys: bool,
    /// The trace context of each message that was loaded or raised.
    traceparents: HashMap<MessageId, String>,
    /// The state and `changed_at` of each message when it was loaded.
    loaded_states: HashMap<MessageId, (MessageState, Timestamp)>,
    records: BTreeMap<(Scope, Id), Record>,
    transitions: Vec<(Transition, Option<i64>)>,
    messages: BTreeMap<MessageId, Message>,
    timers: Vec<Timer>,
    /// Messages that [`Self::accept_claims`] has already written, each with its trace context.
    accepted: Vec<(Message, String)>,
    wake_ids: Vec<Id>,
}

impl Store {
    /// Begins a transaction, and takes `locks`.
    pub async fn begin_work(&self, locks: LockSet) -> Result<UnitOfWork> {
        self.begin().await?.lock(locks).await
    }
}

impl Tx {
    /// Takes the advisory `locks` until the transaction ends. Every transaction takes its locks once and in the same
    /// order, which prevents deadlocks.
    pub async fn lock(mut self, locks: LockSet) -> Result<UnitOfWork> {
        let row = sqlx::query!(
            r#"SELECT billhook_now() AS "now!", count(pg_advisory_xact_lock(key))
               FROM (SELECT DISTINCT hashtextextended(name, 0) AS key FROM unnest($1::text[]) AS name ORDER BY key) AS keys"#,
            &locks.0,
        );
        let now = from_sql(row.fetch_one(&mut *self.0).await?.now);
        Ok(UnitOfWork {
            tx: self,
            now,
            snapshots: HashMap::new(),
            has_prefetch_keys: false,
            traceparents: HashMap::new(),
            loaded_states: HashMap::new(),
            records: BTreeMap::new(),
            transitions: Vec::new(),
            messages: BTreeMap::new(),
            timers: Vec::new(),
            accepted: Vec::new(),
            wake_ids: Vec::new(),
        })
    }
}

impl UnitOfWork {
    /// The database's time when the locks were requested.
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// The transaction, for statements on other tables.
    pub fn transaction(&mut self) -> &mut Tx {
        &mut self.tx
    }

    fn get_snapshot(&mut self, scope: &Scope) -> &mut StateSnapshot {
        self.snapshots.entry(scope.clone()).or_insert_with(StateSnapshot::new_lazy)
    }

    /// Schedules `key` to be loaded with the next evaluation, so that a batch needs one round trip. It affects only
    /// speed.
    pub fn prefetch(&mut self, scope: &Scope, key: LoadKey) {
        self.get_snapshot(scope).prefetch(key);
        self.has_prefetch_keys = true;
    }

    /// Returns the result of `rule` on the state of `scope`, including the changes made so far.
    pub async fn evaluate<T>(&mut self, scope: &Scope, rule: impl Fn(&StateSnapshot) -> T) -> Result<T> {
        self.evaluate_in_batch(&scope, &[], |scope| scope, |snapshot, _| rule(snapshot)).await
    }

    /// Like [`Self::evaluate`], for `item`. When `rule` misses a key, it is also run on the `later_items` and those
    /// results are discarded, so that the whole batch's keys are loaded together.
    pub async fn evaluate_in_batch<Item, T>(
        &mut self,
        item: &Item,
        later_items: &[Item],
        get_scope: impl Fn(&Item) -> &Scope,
        rule: impl Fn(&StateSnapshot, &Item) -> T,
    ) -> Result<T> {
        if std::mem::take(&mut self.has_prefetch_keys) {
            self.load_missing_keys().await?;
        }
        loop {
            let snapshot = self.get_snapshot(get_scope(item));
            let result = rule(snapshot, item);
            if !snapshot.has_missing_keys() {
                return Ok(result);
            }
            for later in later_items {
                rule(self.get_snapshot(get_scope(later)), later);
            }
            self.load_missing_keys().await?;
        }
    }

    /// Returns the record `id`, which is empty if none is stored.
    pub async fn get_record(&mut self, scope: &Scope, id: &Id) -> Result<Record> {
        self.evaluate(scope, |snapshot| snapshot.get_record(id).cloned().unwrap_or_default()).await
    }

    pub async fn get_message(&mut self, scope: &Scope, object: &Id, id: MessageId) -> Result<Option<Message>> {
        self.evaluate(scope, |snapshot| snapshot.get_message(object, id).cloned()).await
    }

    /// Adds `effects` to the changes. `event` is the row id of the event that caused them, if one did.
    pub fn apply(&mut self, scope: &Scope, effects: Effects, event: Option<i64>, traceparent: &str) {
        for (id, record) in effects.records {
            self.put_record(scope, &id, record);
        }
        for message in effects.messages {
            self.traceparents.insert(message.id, traceparent.to_owned());
            self.put_message(message);
        }
        self.transitions.extend(effects.transitions.into_iter().map(|transition| (transition, event)));
        self.timers.extend(effects.timers);
    }

    pub fn put_record(&mut self, scope: &Scope, id: &Id, record: Record) {
        self.get_snapshot(scope).put_record(id.clone(), record.clone());
        self.records.insert((scope.clone(), id.clone()), record);
    }

    /// Adds a changed message, or a new copy or resend of a loaded one, whose trace it continues.
    pub fn put_message(&mut self, message: Message) {
        self.get_snapshot(&message.transition.account_context.scope).put_message(message.clone());
        self.messages.insert(message.id, message);
    }

    /// Makes the jobs that await `ids` due at the commit.
    pub fn wake_jobs(&mut self, ids: impl IntoIterator<Item = Id>) {
        self.wake_ids.extend(ids);
    }

    /// Writes each accepted message in `sent` whose claim is still valid, without loading it, and returns the id and
    /// attempt number of those. This fast path covers nearly every send. Each message has its trace context.
    pub async fn accept_claims(&mut self, mut sent: Vec<(Message, String)>) -> Result<HashSet<(MessageId, u32)>> {
        let accepted = self.tx.mark_claims_sent(&Vec::from_iter(sent.iter().map(|(message, _)| message))).await?;
        sent.retain(|(message, _)| accepted.contains(&(message.id, message.attempt)));
        self.tx
            .schedule_jobs(
                &Vec::from_iter(sent.iter().map(|(message, traceparent)| (message, traceparent.as_str()))),
                None,
            )
            .await?;
        self.accepted.extend(sent);
        Ok(accepted)
    }

    pub async fn commit(self) -> Result<()> {
        self.commit_as_published(None).await.map(drop)
    }

    /// Saves the changes, commits, and logs each change of a message's state. With a `lease`, the jobs that are due now
    /// are marked as published for that long, and returned for the caller to publish.
    pub async fn commit_as_published(self, lease: Option<Duration>) -> Result<Vec<Job>> {
        let Self { mut tx, traceparents, loaded_states, .. } = self;
        let get_traceparent = |message: &Message| {
            [message.id, message.get_parent_or_own_id()]
                .iter()
                .find_map(|id| traceparents.get(id))
                .map_or("", String::as_str)
        };
        let records = Vec::from_iter(self.records.iter().map(|((scope, id), record)| (scope.to_string(), id, record)));
        let mut messages = Vec::from_iter(self.messages.values().map(|message| (message, get_traceparent(message))));
        tx.save_records(&records).await?;
        tx.insert_transitions(&self.transitions).await?;
        tx.insert_timers(&self.timers).await?;
        tx.save_messages(&messages).await?;
        let jobs = tx.schedule_jobs(&messages, lease).await?;
        tx.wake_jobs(&Vec::from_iter(self.wake_ids.iter().map(|id| &**id))).await?;
        tx.commit().await?;
        messages.retain(|(message, _)| loaded_states.get(&message.id) != Some(&(message.state, message.changed_at)));
        state_changes::log_state_changes(
            self.accepted.iter().map(|(message, traceparent)| (message, traceparent.as_str())).chain(messages),
        );
        Ok(jobs)
    }
}

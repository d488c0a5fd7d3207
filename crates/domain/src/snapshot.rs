//! The state that the rules read: one scope's projection and message history.
//!
//! A simulation holds the complete state. A service loads lazily: reading data that is not loaded returns nothing and
//! records a [`LoadKey`], so the caller loads that key and reruns the rule. The rules thus declare their dependencies
//! by reading them, and a load never grows with a customer's history.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use crate::object::{FromObject, Object, TestClock};
use crate::{Contact, Effects, Id, Kind, Message, MessageId, Record, SuppressionCause};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LoadKey {
    Record(Id),
    /// The records that reference this id.
    Linked(Id),
    /// The messages about this object.
    History(Id),
    /// The `limit` nearest messages of `kind` that count towards a flood, on each side of `at`.
    BurstWindow {
        kind: Kind,
        at: Timestamp,
        limit: usize,
    },
    SubscriptionCount,
    /// Whether this address, in lower case, is suppressed.
    Suppression(String),
    /// The stored but uninterpreted events of these customers and objects. They are loaded together, because a thin
    /// event about an object can at any time be replaced by a snapshot event about its customer.
    PendingEventStatus(Vec<Id>),
}

/// The status of events that are stored but not yet applied to the projection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PendingEventStatus {
    Waiting,
    Dead,
}

impl PendingEventStatus {
    /// One dead letter outweighs any number of waiting events.
    fn combine(self, other: Self) -> Self {
        if self == Self::Dead { self } else { other }
    }
}

#[derive(Debug, Default)]
pub struct StateSnapshot {
    records: HashMap<Id, Record>,
    links: HashMap<Id, BTreeSet<Id>>,
    histories: HashMap<Id, Vec<Message>>,
    burst_window: BTreeSet<(Kind, Timestamp, MessageId)>,
    subscriptions: usize,
    pending_events: HashMap<Id, PendingEventStatus>,
    /// The suppression cause, by lower-case address.
    suppressed: HashMap<String, SuppressionCause>,
    /// The keys that have been loaded. `None` if the snapshot is complete.
    loaded: Option<HashSet<LoadKey>>,
    missing_keys: Mutex<BTreeSet<LoadKey>>,
}

impl StateSnapshot {
    /// A snapshot that holds all of the state.
    pub fn new_complete() -> Self {
        Self::default()
    }

    /// A snapshot that records each miss, so that a store can load it.
    pub fn new_lazy() -> Self {
        Self { loaded: Some(HashSet::default()), ..Self::default() }
    }

    /// Records the key `key` as missing unless it is loaded, so that it is loaded with the next batch.
    pub fn prefetch(&self, key: LoadKey) {
        if self.loaded.as_ref().is_some_and(|loaded| !loaded.contains(&key)) {
            self.missing_keys.lock().unwrap_or_else(PoisonError::into_inner).insert(key);
        }
    }

    /// Whether any key read since the last load was missing. If so, the rule's result must be discarded.
    pub fn has_missing_keys(&self) -> bool {
        !self.missing_keys.lock().unwrap_or_else(PoisonError::into_inner).is_empty()
    }

    /// Returns the missing keys and marks them as loaded. The caller must load all of them.
    pub fn take_missing_keys(&mut self) -> BTreeSet<LoadKey> {
        let keys = std::mem::take(self.missing_keys.get_mut().unwrap_or_else(PoisonError::into_inner));
        if let Some(loaded) = &mut self.loaded {
            loaded.extend(keys.iter().cloned());
        }
        keys
    }

    /// Adds a stored record, unless the snapshot already has one for `id`, which may be newer.
    pub fn load_record(&mut self, id: Id, record: Record) {
        if !self.records.contains_key(&id) {
            self.put_record(id, record);
        }
    }

    /// Adds a stored message, unless the snapshot already has it, possibly in a newer state.
    pub fn load_message(&mut self, message: Message) {
        if !self
            .histories
            .get(message.object())
            .is_some_and(|history| history.iter().any(|known| known.id == message.id))
        {
            self.put_message(message);
        }
    }

    pub fn load_burst_window(&mut self, kind: Kind, at: Timestamp, id: MessageId) {
        self.burst_window.insert((kind, at, id));
    }

    pub fn load_subscription_count(&mut self, count: usize) {
        self.subscriptions = count;
    }

    pub fn load_suppression(&mut self, address: String, cause: SuppressionCause) {
        self.suppressed.insert(address, cause);
    }

    /// Records an uninterpreted event. `owner_id` is its customer id or, if it has none, its object id.
    pub fn load_pending_event_status(&mut self, owner_id: Id, pending_events: PendingEventStatus) {
        self.pending_events
            .entry(owner_id)
            .and_modify(|combined| *combined = pending_events.combine(*combined))
            .or_insert(pending_events);
    }

    pub fn apply(&mut self, effects: &Effects) {
        for (id, record) in &effects.records {
            self.put_record(id.clone(), record.clone());
        }
        for message in &effects.messages {
            self.put_message(message.clone());
        }
    }

    pub fn put_record(&mut self, id: Id, record: Record) {
        for link in record.state().into_iter().flat_map(Object::list_references) {
            self.links.entry(link.clone()).or_default().insert(id.clone());
        }
        let is_subscription = |record: &Record| matches!(record.state(), Some(Object::Subscription(_)));
        let counts = self.loaded.is_none() && is_subscription(&record);
        if !self.records.insert(id, record).is_some_and(|old| is_subscription(&old)) && counts {
            self.subscriptions += 1;
        }
    }

    pub fn put_message(&mut self, message: Message) {
        if message.counts_towards_burst() {
            self.burst_window.insert((message.kind, message.transition.at, message.id));
        }
        let history = self.histories.entry(message.object().clone()).or_default();
        match history.iter_mut().find(|known| known.id == message.id) {
            Some(known) => *known = message,
            None => history.push(message),
        }
    }

    pub fn get_record(&self, id: &Id) -> Option<&Record> {
        self.prefetch(LoadKey::Record(id.clone()));
        self.records.get(id)
    }

    pub fn get<T: FromObject>(&self, id: &Id) -> Option<&T> {
        self.get_record(id)?.get()
    }

    pub fn is_erased(&self, id: &Id) -> bool {
        self.get_record(id).is_some_and(Record::is_erased)
    }

    /// Returns the contacts that the application has registered for `customer`.
    pub fn get_contacts(&self, customer: Option<&Id>) -> &[Contact] {
        customer.and_then(|id| self.get_record(id)).map_or_default(|record| record.profile.contacts.as_slice())
    }

    pub fn get_history(&self, object: &Id) -> &[Message] {
        self.prefetch(LoadKey::History(object.clone()));
        self.histories.get(object).map_or_default(Vec::as_slice)
    }

    pub fn get_message(&self, object: &Id, id: MessageId) -> Option<&Message> {
        self.get_history(object).iter().find(|message| message.id == id)
    }

    pub fn list_records(&self) -> impl Iterator<Item = (&Id, &Record)> {
        self.records.iter()
    }

    pub fn list_messages(&self) -> impl Iterator<Item = &Message> {
        self.histories.values().flatten()
    }

    /// The time on a test clock, if it is known.
    pub fn get_test_clock_time(&self, clock: &Id) -> Option<Timestamp> {
        self.get::<TestClock>(clock).map(|clock| clock.frozen_time)
    }

    pub fn find_referencing(&self, link: &Id) -> impl Iterator<Item = &Id> + use<'_> {
        self.prefetch(LoadKey::Linked(link.clone()));
        self.links.get(link).into_iter().flatten()
    }

    /// Returns the worst status among the uninterpreted events of `owner_ids`, or `None` if there are none.
    pub(crate) fn get_pending_event_status(&self, owner_ids: &[Id]) -> Option<PendingEventStatus> {
        self.prefetch(LoadKey::PendingEventStatus(owner_ids.to_vec()));
        owner_ids
            .iter()
            .filter_map(|owner_id| self.pending_events.get(owner_id))
            .copied()
            .reduce(PendingEventStatus::combine)
    }

    /// Returns why `address` is suppressed, or `None` if it is not.
    pub(crate) fn get_suppression(&self, address: &str) -> Option<SuppressionCause> {
        let address = address.to_lowercase();
        let cause = self.suppressed.get(&address).copied();
        self.prefetch(LoadKey::Suppression(address));
        cause
    }

    pub(crate) fn get_subscription_count(&self) -> usize {
        self.prefetch(LoadKey::SubscriptionCount);
        self.subscriptions
    }

    /// Returns the sorted transition times of `message` and of up to `limit` messages of its kind on each side.
    pub(crate) fn list_burst_times(&self, message: &Message, limit: usize) -> Vec<Timestamp> {
        let (kind, at) = (message.kind, message.transition.at);
        self.prefetch(LoadKey::BurstWindow { kind, at, limit });
        let own = (kind, at, message.id);
        let earlier = self.burst_window.range(..own).rev().take_while(|entry| entry.0 == kind).take(limit);
        let later = self.burst_window.range(own..).take_while(|entry| entry.0 == kind).take(limit + 1);
        let mut times: Vec<_> = earlier.map(|entry| entry.1).collect();
        times.reverse();
        times.extend(later.map(|entry| entry.1));
        times
    }
}

//! The data available to one decision: the state snapshot, updated with Stripe's responses.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Deref;

use jiff::{SignedDuration, Timestamp};

use super::NotSendable;
use crate::object::{FromObject, Object, Session, TestClock};
use crate::projection::record::VersionKey;
use crate::time::add_duration_or_keep;
use crate::{
    Fact, Id, Kind, Message, PendingEventStatus, Policy, Reason, StateSnapshot, StripeQuery, StripeResponse,
    StripeResponses,
};

#[derive(Clone, Copy, Debug)]
pub struct DecisionInput<'a> {
    pub state_snapshot: &'a StateSnapshot,
    pub policy: &'a Policy,
    /// Stripe's responses fetched so far for this decision. `None` without an API key.
    pub responses: Option<&'a StripeResponses>,
    pub now: Timestamp,
    /// When the database was last restored from a backup.
    pub restored_at: Option<Timestamp>,
    /// Whether pending events defer the message. False in a dry run, which predicts the decision without them.
    pub awaits_events: bool,
}

pub(crate) struct DecisionContext<'a> {
    decision_input: DecisionInput<'a>,
    pub message: &'a Message,
    pending_queries: RefCell<BTreeSet<StripeQuery>>,
}

impl<'a> Deref for DecisionContext<'a> {
    type Target = DecisionInput<'a>;

    fn deref(&self) -> &DecisionInput<'a> {
        &self.decision_input
    }
}

impl<'a> DecisionContext<'a> {
    pub(crate) fn new(decision_input: DecisionInput<'a>, message: &'a Message) -> Self {
        Self { decision_input, message, pending_queries: RefCell::default() }
    }

    /// Runs `rule` on another `message`, and adds the Stripe queries that it requests to this context.
    pub(crate) fn evaluate_for<T>(&self, message: &Message, rule: impl FnOnce(&DecisionContext<'_>) -> T) -> T {
        let other = DecisionContext::new(self.decision_input, message);
        let result = rule(&other);
        self.pending_queries.borrow_mut().extend(other.take_pending_queries());
        result
    }

    pub(crate) fn take_pending_queries(&self) -> Vec<StripeQuery> {
        self.pending_queries.take().into_iter().collect()
    }

    pub(crate) fn fact(&self) -> &'a Fact {
        &self.message.transition.fact
    }

    /// The result of a recheck whose kind does not announce the message's fact.
    pub(crate) fn skip_unsupported_fact(&self) -> NotSendable {
        NotSendable::skip(Reason::NoMessageForFact { fact: self.fact().name().into() })
    }

    pub(crate) fn object_id(&self) -> &'a Id {
        self.message.object()
    }

    /// Returns the response to `query`. `None` without an API key, or if not fetched yet, which queues the query.
    pub(crate) fn fetch_optional(&self, query: StripeQuery) -> Option<&'a StripeResponse> {
        let response = self.decision_input.responses?.get(&query);
        if response.is_none() {
            self.pending_queries.borrow_mut().insert(query);
        }
        response
    }

    /// Like [`Self::fetch_optional`], but defers the message if the response is `StripeResponse::Unavailable`.
    pub(crate) fn fetch_required(&self, query: StripeQuery) -> Result<Option<&'a StripeResponse>, NotSendable> {
        match self.fetch_optional(query) {
            Some(StripeResponse::Unavailable(error)) => Err(NotSendable::Defer {
                delay: self.compute_retry_delay(5, 600),
                reason: Reason::StripeUnavailable { error: error.clone() },
                wake_on_ids: Vec::new(),
            }),
            response => Ok(response),
        }
    }

    /// Defers the message until `deadline`, or until an event about one of `wake_on_ids`. A message that an operator
    /// has requested, or that is too old to be sent, does not wait.
    pub(crate) fn defer_until<'i>(
        &self,
        deadline: Timestamp,
        reason: Reason,
        wake_on_ids: impl IntoIterator<Item = &'i Id>,
    ) -> Result<(), NotSendable> {
        let expires_at =
            add_duration_or_keep(self.message.transition.at, self.policy.get_kind_policy(self.message.kind).max_age);
        if self.now >= deadline || deadline >= expires_at || self.message.holds_waived || !self.awaits_events {
            return Ok(());
        }
        let wake_on_ids = wake_on_ids.into_iter().cloned().collect();
        Err(NotSendable::Defer { delay: deadline.duration_since(self.now), reason, wake_on_ids })
    }

    /// Returns the message's customer and object, whose events can change what it says.
    pub(crate) fn list_owner_ids(&self) -> Vec<Id> {
        self.message.customer.iter().chain([self.object_id()]).cloned().collect()
    }

    /// Returns the status of the uninterpreted events about [`Self::list_owner_ids`], if there are any.
    pub(crate) fn get_pending_event_status(&self) -> Option<PendingEventStatus> {
        self.state_snapshot.get_pending_event_status(&self.list_owner_ids())
    }

    /// Returns a quarter of the time since the message was first due, clamped to between `min_seconds` and `max_seconds` seconds.
    pub(crate) fn compute_retry_delay(&self, min_seconds: i64, max_seconds: i64) -> SignedDuration {
        let due = self.message.raised_at + self.policy.get_kind_policy(self.message.kind).hold;
        SignedDuration::from_secs((self.now.duration_since(due).as_secs() / 4).clamp(min_seconds, max_seconds))
    }

    fn list_fetched_objects(&self) -> impl Iterator<Item = (&'a Id, &'a Object, Timestamp)> + use<'a> {
        self.decision_input.responses.into_iter().flat_map(StripeResponses::values).flat_map(|response| {
            let (at, objects) = match response {
                StripeResponse::Objects { at, objects } => (*at, objects.as_slice()),
                _ => Default::default(),
            };
            objects.iter().map(move |(id, object)| (id, object, at))
        })
    }

    /// Returns the newest state of object `id` and its timestamp. On a tie, a fetched state wins over the projection.
    fn get_newest_object(&self, id: &Id) -> Option<(&'a Object, Timestamp)> {
        let projected =
            self.decision_input.state_snapshot.get_record(id).and_then(|record| record.state().zip(record.as_of()));
        let fetched =
            self.list_fetched_objects().filter(|(known, ..)| *known == id).map(|(_, object, at)| (object, at));
        projected.into_iter().chain(fetched).max_by_key(|&(object, at)| VersionKey::of(object, at))
    }

    pub(crate) fn find_object(&self, id: &Id) -> Option<&'a Object> {
        self.get_newest_object(id).map(|(object, _)| object)
    }

    /// Returns the newest known state of object `id`, without querying Stripe.
    pub(crate) fn get_cached<T: FromObject>(&self, id: &Id) -> Option<&'a T> {
        self.get_with_timestamp(id).map(|(object, _)| object)
    }

    pub(crate) fn get_with_timestamp<T: FromObject>(&self, id: &Id) -> Option<(&'a T, Timestamp)> {
        self.get_newest_object(id).and_then(|(object, at)| Some((T::of(object)?, at)))
    }

    /// Returns an optional object, and queues `query` if it is unknown. A failed fetch does not defer the message.
    pub(crate) fn get_or_fetch<T: FromObject>(&self, id: &Id, query: fn(Id) -> StripeQuery) -> Option<&'a T> {
        self.get_cached(id).or_else(|| self.fetch_optional(query(id.clone())).and(None))
    }

    /// Returns an object that the message's validity depends on, refetched unless it is in a terminal state.
    pub(crate) fn recheck<T: FromObject>(
        &self,
        id: &Id,
        query: fn(Id) -> StripeQuery,
    ) -> Result<Option<&'a T>, NotSendable> {
        let is_settled = self
            .state_snapshot
            .get_record(id)
            .and_then(|record| record.get_version_key())
            .is_some_and(|rank| rank.last);
        if !is_settled {
            self.fetch_existing(id, query)?;
        }
        Ok(self.get_cached(id))
    }

    /// Fetches object `id`, which an event showed. Stripe does not delete such objects, so if its API denies one, the
    /// likely cause is another account's key, and the message is deferred.
    pub(crate) fn fetch_existing(&self, id: &Id, query: fn(Id) -> StripeQuery) -> Result<(), NotSendable> {
        if self.fetch_required(query(id.clone()))? == Some(&StripeResponse::Missing) {
            let reason = Reason::ObjectDenied { id: id.clone() };
            return Err(NotSendable::Defer {
                delay: self.compute_retry_delay(5, 600),
                reason,
                wake_on_ids: vec![id.clone()],
            });
        }
        Ok(())
    }

    /// Calls [`Self::recheck`] on the message's own object.
    pub(crate) fn refresh_object<T: FromObject>(&self, query: fn(Id) -> StripeQuery) -> Result<&'a T, NotSendable> {
        self.recheck(self.object_id(), query)?.ok_or_else(|| self.drop_for_unknown_object())
    }

    /// Returns the message's own object without refetching it, for a message that later changes cannot invalidate.
    pub(crate) fn get_cached_object<T: FromObject>(&self) -> Result<&'a T, NotSendable> {
        self.get_cached(self.object_id()).ok_or_else(|| self.drop_for_unknown_object())
    }

    fn drop_for_unknown_object(&self) -> NotSendable {
        NotSendable::stale(Reason::ObjectUnknown { id: self.object_id().clone() })
    }

    /// Returns the objects of type `T` that reference `link`, oldest first.
    pub(crate) fn find_referencing<T: FromObject>(&self, link: &Id) -> Vec<(&'a Id, &'a T, Timestamp)> {
        let fetched = self
            .list_fetched_objects()
            .filter(|(_, object, _)| object.list_references().any(|id| id == link))
            .map(|(id, ..)| id);
        let ids: BTreeSet<&Id> = self.decision_input.state_snapshot.find_referencing(link).chain(fetched).collect();
        let mut found: Vec<_> =
            ids.into_iter().filter_map(|id| self.get_with_timestamp(id).map(|(t, at)| (id, t, at))).collect();
        found.sort_by_key(|&(.., at)| at);
        found
    }

    /// Returns the latest Checkout Session that references `link`.
    pub(crate) fn find_session(&self, link: &Id) -> Option<(&'a Id, &'a Session)> {
        self.find_referencing(link).pop().map(|(id, session, _)| (id, session))
    }

    /// Returns the customer-facing messages about the same object, except this message's parent, copies and resends.
    pub(crate) fn list_other_messages(&self) -> impl Iterator<Item = &'a Message> + use<'a> {
        let first = self.message.get_parent_or_own_id();
        self.decision_input
            .state_snapshot
            .get_history(self.object_id())
            .iter()
            .filter(move |other| other.get_parent_or_own_id() != first && other.channel.is_customer_facing())
    }

    /// Whether a message of `kind` about `object` was sent, or counts as sent.
    pub(crate) fn was_notified(&self, object: &Id, kind: Kind) -> bool {
        self.state_snapshot.get_history(object).iter().any(|other| other.kind == kind && other.counts_as_sent())
    }

    /// Returns [`Self::get_time_of`] for the message's object.
    pub(crate) fn get_object_time(&self) -> Timestamp {
        self.get_time_of(self.object_id())
    }

    /// Returns the time of object `id`'s test clock if it has one, else the real time.
    pub(crate) fn get_time_of(&self, id: &Id) -> Timestamp {
        let Some(clock) = self.get_newest_object(id).and_then(|(object, _)| object.test_clock()) else {
            return self.now;
        };
        self.fetch_optional(StripeQuery::TestClock(clock.clone()));
        self.get_cached::<TestClock>(clock).map_or(self.now, |clock| clock.frozen_time)
    }
}

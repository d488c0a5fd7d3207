//! The projection of one object: its newest state by Stripe timestamp, regardless of the order of arrival.
//!
//! `created` has a resolution of one second, and comparing events within a second pairwise is not transitive. A record
//! therefore keeps every `StateEdge` of its newest `VersionGroup`, and selects the final state from the whole set. Each
//! field is a union or a maximum, so neither order nor duplicates can change the result.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::billing_history::BillingHistory;
use super::is_default;
use crate::id::derive_uuid;
use crate::object::{
    FromObject, InvoiceStatus, Object, PaymentStatus, RefundStatus, SessionPayment, SubscriptionStatus,
};
use crate::{Access, Contact, CustomerProfile};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The states in the newest version group, by digest. There is nearly always exactly one.
    states: BTreeMap<Uuid, Arc<Object>>,
    /// The two newest version groups, newest first.
    moments: Vec<VersionGroup>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    marks: BTreeMap<Milestone, Timestamp>,
    /// For a customer: the name and address on their most recently finalized invoice.
    #[serde(skip_serializing_if = "Option::is_none")]
    billed: Option<InvoiceRecipient>,
    /// For a customer: every email address seen for them.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    addresses: BTreeSet<String>,
    /// For a subscription: the times at which it was seen past due, since it was last seen in another status.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    past_due: BTreeSet<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) billing: BillingHistory,

    /// For a customer: the time and value of the last `AccessChanged` fact.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) announced_access: Option<(Timestamp, Access)>,
    #[serde(flatten)]
    pub profile: CustomerProfile,
}

/// A milestone in an object's lifecycle that its later states no longer show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Milestone {
    Incomplete,
    Started,
    FirstInvoicePaid,
    PaymentFailed,
    NotPastDue,
    Paid,
    Provisioned,
    /// A refund was pending until the merchant's balance covered it.
    AwaitedFunds,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct InvoiceRecipient {
    pub at: Timestamp,
    pub email: String,
    pub name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct VersionGroup {
    rank: VersionKey,
    steps: BTreeSet<StateEdge>,
}

/// The key that orders the states of an object. The fields are compared in declaration order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct VersionKey {
    /// Whether the state is terminal, such as paid, void, ended or deleted.
    pub last: bool,
    /// A monotonic counter: an invoice's `attempt_count` or a test clock's time.
    count: i64,
    at: Timestamp,
    /// The status's position in the lifecycle, which orders states within one second.
    progress: u8,
}

impl VersionKey {
    pub(crate) fn of(object: &Object, at: Timestamp) -> Self {
        let payment = |status| (status == PaymentStatus::Succeeded, 0, 0);
        let (last, count, progress) = match object {
            Object::Invoice(invoice) => (
                matches!(invoice.status, InvoiceStatus::Paid | InvoiceStatus::Void),
                invoice.attempt_count.into(),
                invoice.status.get_lifecycle_index(),
            ),
            Object::Subscription(s) => (s.has_ended(), 0, u8::from(s.status != SubscriptionStatus::Incomplete)),
            Object::Refund(r) => {
                (matches!(r.status, RefundStatus::Failed | RefundStatus::Canceled), 0, r.status.get_lifecycle_index())
            }
            Object::Session(s) => (matches!(s.payment, SessionPayment::Paid | SessionPayment::Failed), 0, 0),
            Object::Charge(charge) if charge.status == PaymentStatus::Failed => (true, 0, 0),
            Object::Charge(charge) => payment(charge.status),
            Object::PaymentIntent(intent) => payment(intent.status),
            Object::Customer(customer) => (customer.deleted, 0, 0),
            Object::CreditNote(note) => (note.void, 0, 0),
            Object::Discount(discount) => (discount.deleted, 0, 0),
            Object::SubscriptionSchedule(schedule) => (schedule.has_ended, 0, 0),
            Object::Dispute(dispute) => (dispute.is_closed(), 0, 0),
            Object::TestClock(clock) => (false, clock.frozen_time.as_second(), 0),
            _ => (false, 0, 0),
        };
        Self { last, count, at, progress }
    }
}

/// One event's update, as state digests: `to` is the new state, `from` the one in `previous_attributes`, if any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct StateEdge {
    to: Uuid,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    from: Option<Uuid>,
    /// Whether the object was created in the state `to`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    first: bool,
}

impl VersionGroup {
    /// Returns the digest of the group's final state. `start` is the final state of the previous group.
    fn choose_final_state(&self, start: Option<Uuid>) -> Option<Uuid> {
        let created = self.steps.iter().find(|step| step.first).map(|step| step.to);
        let start = created.or(start);
        let sort_key = |state: Uuid| {
            let entered = self.steps.iter().filter(|step| step.from.is_some() && step.to == state).count();
            let left = self.steps.iter().filter(|step| step.from == Some(state)).count();
            // A chain of changes ends in the state entered more often than left, and a reverted change ends in the
            // start state. The digest breaks any remaining tie: unlike an event id, it is the same for duplicate
            // events.
            (entered as i64 - left as i64, entered > 0 && start == Some(state), created != Some(state), state)
        };
        self.steps.iter().map(|step| step.to).max_by_key(|&state| sort_key(state))
    }
}

fn compute_digest(object: &Object) -> Uuid {
    derive_uuid(&serde_json::to_vec(object).unwrap_or_default())
}

impl Record {
    pub fn erased() -> Self {
        Self { profile: CustomerProfile { erased: true, ..CustomerProfile::default() }, ..Self::default() }
    }

    pub fn is_erased(&self) -> bool {
        self.profile.erased
    }

    pub fn state(&self) -> Option<&Object> {
        if self.states.len() <= 1 {
            return self.states.values().next().map(Arc::as_ref);
        }
        let start = self.moments.get(1).and_then(|earlier| earlier.choose_final_state(None));
        self.states.get(&self.moments.first()?.choose_final_state(start)?).map(Arc::as_ref)
    }

    pub fn get<T: FromObject>(&self) -> Option<&T> {
        self.state().and_then(T::of)
    }

    /// Returns the Stripe timestamp of the newest state.
    pub fn as_of(&self) -> Option<Timestamp> {
        self.get_version_key().map(|rank| rank.at)
    }

    pub(crate) fn get_version_key(&self) -> Option<VersionKey> {
        self.moments.first().map(|group| group.rank)
    }

    pub(crate) fn get_milestone(&self, milestone: Milestone) -> Option<Timestamp> {
        self.marks.get(&milestone).copied()
    }

    pub(crate) fn past_due_since(&self) -> Option<Timestamp> {
        self.past_due.first().copied().or(self.as_of())
    }

    pub fn is_provisioned(&self) -> bool {
        self.get_milestone(Milestone::Provisioned).is_some()
    }

    pub(crate) fn get_invoice_recipient(&self) -> Option<&InvoiceRecipient> {
        self.billed.as_ref()
    }

    /// Returns every email address seen for this customer.
    pub fn list_addresses(&self) -> &BTreeSet<String> {
        &self.addresses
    }

    /// Merges one event's state into the record. An out-of-order event never reverts a newer state.
    pub(crate) fn apply_update(&mut self, object: &Object, before: Option<&Object>, at: Timestamp, first: bool) {
        for state in before.into_iter().chain([object]) {
            self.update_history(state, at);
        }
        if let Object::Subscription(subscription) = object {
            self.past_due.extend((subscription.status == SubscriptionStatus::PastDue).then_some(at));
            let since = self.get_milestone(Milestone::NotPastDue).unwrap_or(Timestamp::MIN);
            self.past_due.retain(|&seen| seen >= since);
        }
        let (rank, to) = (VersionKey::of(object, at), compute_digest(object));
        let step = StateEdge { to, from: before.map(compute_digest).filter(|&from| from != to), first };
        let index = self.moments.iter().position(|group| group.rank <= rank).unwrap_or(self.moments.len());
        if self.moments.get(index).is_none_or(|group| group.rank != rank) {
            self.moments.insert(index, VersionGroup { rank, steps: BTreeSet::new() });
            if index == 0 {
                self.states.clear();
            }
        }
        self.moments[index].steps.insert(step);
        self.moments.truncate(2);
        if index == 0 {
            self.states.entry(to).or_insert_with(|| Arc::new(object.clone()));
        }
    }

    fn update_history(&mut self, state: &Object, at: Timestamp) {
        if matches!(state, Object::Subscription(subscription) if subscription.status != SubscriptionStatus::PastDue) {
            self.set_milestone(Milestone::NotPastDue, at);
        }
        match state {
            Object::Customer(customer) => self.addresses.extend(customer.email.clone()),
            Object::Subscription(subscription) => match subscription.status {
                SubscriptionStatus::Incomplete | SubscriptionStatus::IncompleteExpired => {
                    self.set_milestone(Milestone::Incomplete, at)
                }
                SubscriptionStatus::Canceled => {}
                _ => self.set_milestone(Milestone::Started, at),
            },
            _ => {}
        }
    }

    pub(crate) fn set_milestone(&mut self, milestone: Milestone, at: Timestamp) {
        self.marks.entry(milestone).and_modify(|latest| *latest = at.max(*latest)).or_insert(at);
    }

    /// Replaces the contacts. A removed contact's address stays in `addresses`, so that searches still find it.
    pub fn set_contacts(&mut self, contacts: Vec<Contact>, now: Timestamp) {
        if self.profile.contacts.iter().any(|old| !contacts.iter().any(|new| new.email == old.email)) {
            self.profile.contact_removed_at = Some(now);
        }
        self.addresses.extend(contacts.iter().map(|contact| contact.email.clone()));
        self.profile.contacts = contacts;
    }

    pub(crate) fn update_invoice_recipient(&mut self, billed: InvoiceRecipient) {
        self.addresses.insert(billed.email.clone());
        self.billed = self.billed.take().max(Some(billed));
    }

    /// Whether the subscription was seen as incomplete, and never as started or with its first invoice paid.
    pub(crate) fn has_never_started(&self) -> bool {
        self.get_milestone(Milestone::Incomplete).is_some()
            && self.get_milestone(Milestone::Started).or(self.get_milestone(Milestone::FirstInvoicePaid)).is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::{Customer, Invoice};

    fn build_customer(name: &str) -> Object {
        Customer { name: Some(name.into()), ..Customer::default() }.into()
    }

    /// Checks that every rotation of `steps`, forwards and backwards, ends in `expected`.
    fn assert_final_state(expected: &Object, steps: &[(i64, Option<Object>, Object)]) {
        let mut steps = steps.to_vec();
        let mut records = Vec::new();
        for iteration in 0..steps.len() * 2 {
            if iteration == steps.len() {
                steps.reverse();
            }
            steps.rotate_left(1);
            let mut record = Record::default();
            for (second, before, after) in &steps {
                record.apply_update(after, before.as_ref(), Timestamp::from_second(*second).unwrap(), false);
            }
            assert_eq!(record.state(), Some(expected));
            records.push(record);
        }
        assert!(records.windows(2).all(|pair| pair[0] == pair[1]));
    }

    #[test]
    fn previous_attributes_order_the_changes_of_one_second() {
        for [a, b, c, d] in [["a", "b", "c", "d"], ["d", "c", "b", "a"]].map(|names| names.map(build_customer)) {
            assert_final_state(&d.clone(), &[(5, Some(a), b.clone()), (5, Some(b), c.clone()), (5, Some(c), d)]);
        }
    }

    #[test]
    fn a_change_undone_within_its_second_ends_where_it_began() {
        for [a, b] in [["a", "b"], ["b", "a"]].map(|names| names.map(build_customer)) {
            assert_final_state(&a.clone(), &[(1, None, a.clone()), (5, Some(a.clone()), b.clone()), (5, Some(b), a)]);
        }
    }

    #[test]
    fn a_paid_invoice_stays_paid() {
        let invoice = |status| Object::from(Invoice { status, attempt_count: 1, ..Invoice::default() });
        let (open, paid) = (invoice(InvoiceStatus::Open), invoice(InvoiceStatus::Paid));
        assert_final_state(&paid.clone(), &[(5, None, open.clone()), (5, None, paid), (6, None, open)]);
    }
}

//! Whether a customer may use the products they subscribe to. Computed from the projection alone, never from emails.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::object::{Customer, Subscription, SubscriptionStatus};
use crate::time::add_duration_or_keep;
use crate::{Id, Record, TimeSchema};

/// Why access is allowed or denied. Of several subscriptions, the one with the most favourable reason decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AccessReason {
    Active,
    Trialing,
    /// It runs until a cancellation takes effect.
    Cancelling,
    /// It is past due, and within the grace period.
    Grace,
    /// It is past due, and the grace period is over.
    PastDue,
    Unpaid,
    Paused,
    /// Its first payment has not been made.
    Incomplete,
    /// Stripe gave a status that billhook does not know.
    Unknown,
    Ended,
    NoSubscription,
}

impl AccessReason {
    const MOST_FAVOURABLE_FIRST: [Self; 11] = [
        Self::Active,
        Self::Trialing,
        Self::Cancelling,
        Self::Grace,
        Self::PastDue,
        Self::Unpaid,
        Self::Paused,
        Self::Incomplete,
        Self::Unknown,
        Self::Ended,
        Self::NoSubscription,
    ];

    fn allows_access(self) -> bool {
        matches!(self, Self::Active | Self::Trialing | Self::Cancelling | Self::Grace)
    }

    fn select_more_favourable(self, other: Self) -> Self {
        Self::MOST_FAVOURABLE_FIRST.into_iter().find(|reason| [self, other].contains(reason)).unwrap_or(self)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Access {
    pub allowed: bool,
    pub reason: AccessReason,
    /// The end of the paid period, the trial or the grace period. An active or trialing subscription
    /// stays allowed beyond it until Stripe says otherwise.
    #[schemars(with = "Option<TimeSchema>")]
    pub until: Option<Timestamp>,
    /// The products of the subscriptions that allow it.
    #[schemars(with = "Vec<String>")]
    pub products: Vec<Id>,
}

#[derive(Clone, Copy)]
pub struct AccessRules<'a> {
    pub grace: SignedDuration,
    /// If not empty, only subscriptions to these products grant access.
    pub products: &'a [Id],
}

impl AccessRules<'_> {
    /// Returns when the subscription's grace period ends or its cancellation takes effect, whichever is earlier.
    pub(crate) fn compute_deadline(&self, record: &Record) -> Option<Timestamp> {
        let subscription: &Subscription = record.get()?;
        let since = record.past_due_since().filter(|_| subscription.status == SubscriptionStatus::PastDue);
        since.map(|since| add_duration_or_keep(since, self.grace)).into_iter().chain(subscription.cancels_on).min()
    }

    fn evaluate_subscription(
        &self,
        record: &Record,
        subscription: &Subscription,
        now: Timestamp,
        clock: Timestamp,
    ) -> (AccessReason, Option<Timestamp>) {
        use AccessReason as Reason;
        use SubscriptionStatus as Status;
        let deadline = self.compute_deadline(record);
        match subscription.status {
            _ if subscription.has_ended() || subscription.cancels_on.is_some_and(|date| date <= clock) => {
                (Reason::Ended, None)
            }
            Status::Active | Status::Trialing if deadline.is_some() => (Reason::Cancelling, deadline),
            Status::Active => (Reason::Active, subscription.period_end),
            Status::Trialing => (Reason::Trialing, subscription.trial_end),
            // Event timestamps are in real time, so the grace period uses `now` even on a test clock.
            Status::PastDue
                if record.past_due_since().is_some_and(|since| now < add_duration_or_keep(since, self.grace)) =>
            {
                (Reason::Grace, deadline)
            }
            Status::PastDue => (Reason::PastDue, None),
            Status::Unpaid => (Reason::Unpaid, None),
            Status::Paused => (Reason::Paused, None),
            Status::Incomplete => (Reason::Incomplete, None),
            _ => (Reason::Unknown, None),
        }
    }

    /// Computes the access of `customer` from `subscriptions`. `clock_time` returns a test clock's current time.
    pub fn compute_access<'r>(
        &self,
        customer: Option<&Record>,
        subscriptions: impl IntoIterator<Item = &'r Record>,
        clock_time: impl Fn(&Id) -> Option<Timestamp>,
        now: Timestamp,
    ) -> Access {
        let is_deleted = customer.and_then(Record::get::<Customer>).is_some_and(|customer| customer.deleted);
        let mut access =
            Access { allowed: false, reason: AccessReason::NoSubscription, until: None, products: Vec::new() };
        for (record, subscription) in
            subscriptions.into_iter().filter_map(|record| Some((record, record.get::<Subscription>()?)))
        {
            let mut products = subscription.get_product_attributes().products;
            products.retain(|product| self.products.is_empty() || self.products.contains(product));
            if products.is_empty() && !self.products.is_empty() {
                continue;
            }
            let clock = subscription.test_clock.as_ref().map_or(now, |clock| clock_time(clock).unwrap_or_default());
            // Deleting a customer ends their subscriptions, even if those events have not arrived yet.
            let (reason, until) = if is_deleted {
                (AccessReason::Ended, None)
            } else {
                self.evaluate_subscription(record, subscription, now, clock)
            };
            access.reason = access.reason.select_more_favourable(reason);
            if reason.allows_access() {
                (access.allowed, access.until) = (true, access.until.max(until));
                access.products.extend(products);
            }
        }
        access.products.sort();
        access.products.dedup();
        access
    }
}

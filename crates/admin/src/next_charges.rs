//! The next charge of each of a customer's subscriptions, as billhook's own state shows it.

use billhook_domain::object::Subscription;
use billhook_domain::{Collection, Id, NextCharge, NextChargeInput, Scope, StateSnapshot, TimeSchema};
use billhook_store::LockSet;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Admin, Result};

#[derive(Serialize, JsonSchema)]
pub struct SubscriptionCharge {
    pub subscription: String,
    #[schemars(with = "TimeSchema")]
    pub date: Timestamp,
    /// In the currency's smallest unit. Absent if it is not known.
    pub amount: Option<i64>,
    pub currency: Option<String>,
    /// The amount and currency as text, such as `49.00 USD`.
    pub formatted_amount: Option<String>,
    /// `exact`, `estimated` or `unknown`.
    pub certainty: &'static str,
    /// `automatic`, `no_payment_method`, `unknown_payment_method`, `invoice`, `paused` or `free`.
    pub collection: &'static str,
    /// When paused collection resumes.
    #[schemars(with = "Option<TimeSchema>")]
    pub resumes_at: Option<Timestamp>,
}

impl SubscriptionCharge {
    fn new(subscription: &Id, charge: NextCharge) -> Self {
        let money = charge.amount.get_money();
        Self {
            subscription: subscription.to_string(),
            date: charge.date,
            amount: money.map(|money| money.amount),
            currency: money.map(|money| money.currency.code().to_owned()),
            formatted_amount: money.map(ToString::to_string),
            certainty: charge.amount.get_certainty(),
            collection: (&charge.collection).into(),
            resumes_at: if let Collection::Paused { resumes_at } = charge.collection { resumes_at } else { None },
        }
    }
}

fn find_charge(snapshot: &StateSnapshot, id: &Id, now: Timestamp) -> Option<SubscriptionCharge> {
    let subscription = snapshot.get::<Subscription>(id)?;
    let now = subscription.test_clock.as_ref().and_then(|clock| snapshot.get_test_clock_time(clock)).unwrap_or(now);
    let (find_object, find_record) = (&|id: &Id| snapshot.get_record(id)?.state(), &|id: &Id| snapshot.get_record(id));
    let input = NextChargeInput { id, subscription, preview: None, find_object, find_record, now };
    Some(SubscriptionCharge::new(id, input.compute_next_charge()?))
}

impl Admin {
    /// Returns the charges in order of date.
    pub(crate) async fn list_next_charges(&self, scope: &Scope, customer: &Id) -> Result<Vec<SubscriptionCharge>> {
        let mut work = self.store.begin_work(LockSet::default()).await?;
        let now = work.now();
        let list_charges = |snapshot: &StateSnapshot| {
            Vec::from_iter(snapshot.find_referencing(customer).filter_map(|id| find_charge(snapshot, id, now)))
        };
        let mut charges = work.evaluate(scope, list_charges).await?;
        work.commit().await?;
        charges.sort_by_key(|charge| charge.date);
        Ok(charges)
    }
}

//! A subscription's next charge: its date, plan, amount and collection. Every email that speaks of the future, the
//! console and the API use this one computation.

use jiff::{SignedDuration, Timestamp};

use super::billing_history::UpcomingInvoice;
use super::object::{
    Coupon, Customer, Discount, FromObject, Item, Object, Phase, PhaseDiscount, Plan, Price, Subscription,
    SubscriptionSchedule, SubscriptionStatus, TaxMode,
};
use super::record::Record;
use crate::time::add_duration_or_keep;
use crate::{Id, Money};

#[derive(Clone, Debug, PartialEq)]
pub struct NextCharge {
    pub date: Timestamp,
    /// The subscription's plan from `date` on.
    pub plan: Plan,
    /// The items of `plan` that are billed on `date`. With mixed intervals, the others are billed later.
    pub due_items: Vec<Item>,
    pub amount: ChargeAmount,
    pub collection: Collection,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ChargeAmount {
    Exact(Money),
    /// Usage, tax, prorations, a balance or unknown terms may change it.
    Estimated(Money),
    Unknown,
}

impl ChargeAmount {
    pub fn get_money(&self) -> Option<&Money> {
        match self {
            Self::Exact(money) | Self::Estimated(money) => Some(money),
            Self::Unknown => None,
        }
    }

    /// Returns `exact`, `estimated` or `unknown`, as the translations and the API name them.
    pub fn get_certainty(&self) -> &'static str {
        match self {
            Self::Exact(_) => "exact",
            Self::Estimated(_) => "estimated",
            Self::Unknown => "unknown",
        }
    }

    fn new(money: Money, is_estimate: bool) -> Self {
        if is_estimate { Self::Estimated(money) } else { Self::Exact(money) }
    }
}

#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Collection {
    /// Stripe charges this payment method.
    Automatic(Id),
    NoPaymentMethod,
    /// The subscription has no payment method, and its customer is not known.
    UnknownPaymentMethod,
    Invoice,
    Paused {
        resumes_at: Option<Timestamp>,
    },
    /// The period costs nothing.
    Free,
}

impl Collection {
    /// Whether the customer is asked for money.
    pub fn is_collected(&self) -> bool {
        !matches!(self, Self::Paused { .. } | Self::Free)
    }
}

#[derive(Clone, Copy)]
pub struct NextChargeInput<'a> {
    pub id: &'a Id,
    pub subscription: &'a Subscription,
    /// Stripe's current preview of the next invoice.
    pub preview: Option<&'a UpcomingInvoice>,
    /// Returns the newest known state of an object.
    pub find_object: &'a dyn Fn(&Id) -> Option<&'a Object>,
    pub find_record: &'a dyn Fn(&Id) -> Option<&'a Record>,
    /// The current time, by the subscription's test clock if it has one.
    pub now: Timestamp,
}

/// The maximum time by which an invoice's payment is dated before the change that it bills.
pub(crate) const MAX_EVENT_SKEW: SignedDuration = SignedDuration::from_mins(1);
/// The events of one billing action are dated within this duration of it.
const ACTION_DURATION: SignedDuration = SignedDuration::from_hours(1);
/// Stripe makes the first payment attempt at most this long after a renewal.
const MAX_FINALIZATION_DELAY: SignedDuration = SignedDuration::from_hours(3 * 24);

/// An amount during its computation.
struct Subtotal {
    money: Money,
    is_estimate: bool,
}

impl<'a> NextChargeInput<'a> {
    /// Returns `None` if the subscription is not running, ends before it renews, or has no known future renewal.
    pub fn compute_next_charge(self) -> Option<NextCharge> {
        self.compute_charge_on(self.subscription.get_renewal_date()?)
    }

    /// Like [`Self::compute_next_charge`], for a renewal `date` that Stripe has announced.
    pub(crate) fn compute_charge_on(self, mut date: Timestamp) -> Option<NextCharge> {
        while let Some(trial_end) =
            self.find_future_phase(date).and_then(|phase| phase.trial_end).filter(|&end| end > date)
        {
            date = trial_end;
        }
        // Usage is billed after its period, and usage during a trial is free.
        let items = self.subscription.plan.items();
        if self.is_trialing() && items.iter().all(Item::is_metered) {
            date = items.iter().filter_map(|item| item.compute_period_end(date)).min().unwrap_or(date);
        }
        if !self.subscription.is_running() || date <= self.now || self.find_end_date().is_some_and(|end| end <= date) {
            return None;
        }
        let phase = self.find_future_phase(date);
        let plan = phase.map_or_else(|| self.subscription.plan.clone(), |phase| self.resolve_plan(phase));
        let due_items = self.list_due_items(&plan, date);
        let is_metered = due_items.iter().any(Item::is_metered);
        let (amount, is_free) = match self.find_forecast(date) {
            // Usage may still be reported, so 0 is no estimate of it.
            Some(forecast) if is_metered && forecast.amount_due == 0 => (ChargeAmount::Unknown, false),
            Some(forecast) => {
                let is_estimate =
                    is_metered || self.subscription.terms.as_ref().is_some_and(|terms| terms.is_converted);
                let is_free = forecast.total == 0;
                (ChargeAmount::new(forecast.currency.with_amount(forecast.amount_due), is_estimate), is_free)
            }
            None => {
                let amount = self.compute_amount(&due_items, phase, date);
                let is_zero = |money: &Money| money.amount == 0;
                let is_free_plan = due_items.iter().all(|item| item.compute_amount().as_ref().is_some_and(is_zero));
                let is_free = (is_free_plan && !due_items.is_empty())
                    || matches!(&amount, ChargeAmount::Exact(money) if is_zero(money));
                (amount, is_free)
            }
        };
        let pause = self.subscription.terms.as_ref().and_then(|terms| terms.collection_pause);
        let collection = match pause.filter(|pause| pause.resumes_at.is_none_or(|at| at > date)) {
            Some(pause) => Collection::Paused { resumes_at: pause.resumes_at },
            None if is_free => Collection::Free,
            None => self.find_collection_method(phase),
        };
        Some(NextCharge { date, plan, due_items, amount, collection })
    }

    /// Returns how an amount above 0 is collected, during `phase` if one is given.
    pub(crate) fn find_collection_method(self, phase: Option<&Phase>) -> Collection {
        let customer = self.find::<Customer>(&self.subscription.customer);
        match self.subscription.get_payment_method(customer) {
            _ if phase.and_then(|phase| phase.invoiced).unwrap_or(self.subscription.invoiced) => Collection::Invoice,
            Some(method) => Collection::Automatic(method.clone()),
            None if customer.is_some() => Collection::NoPaymentMethod,
            None => Collection::UnknownPaymentMethod,
        }
    }

    /// Returns the plan of `phase`, with the terms of each price that is known.
    pub(crate) fn resolve_plan(self, phase: &Phase) -> Plan {
        let (current_items, terms) = (self.subscription.plan.items(), self.subscription.terms.as_ref());
        let get_currency = |item: &Item| {
            item.unit_price
                .as_ref()
                .map(|unit| &unit.currency)
                .or(item.rate.as_ref().map(|rate| &rate.currency))
                .cloned()
        };
        let resolve_item = |scheduled: &Item| {
            let current = current_items.iter().find(|item| item.price == scheduled.price).cloned();
            let listed = || {
                let mut item = self.find::<Price>(&Price::build_key(&scheduled.price))?.item.clone();
                // A price with several currencies shows only its default one.
                if get_currency(&item) != phase.currency {
                    (item.unit_price, item.rate) = (None, None);
                }
                if terms.is_some_and(|terms| terms.is_taxed) && item.tax_mode != TaxMode::Included {
                    item.tax_mode = TaxMode::Unknown;
                }
                Some(item)
            };
            let item = current.or_else(listed).unwrap_or_else(|| scheduled.clone());
            let quantity = item.quantity.map(|_| scheduled.quantity.unwrap_or(1));
            Item { quantity, discounts: Vec::new(), ..item }
        };
        Plan::new(phase.plan.items().iter().map(resolve_item).collect())
    }

    fn find<T: FromObject>(self, id: &Id) -> Option<&'a T> {
        (self.find_object)(id).and_then(T::of)
    }

    fn find_schedule(self) -> Option<&'a SubscriptionSchedule> {
        self.find::<SubscriptionSchedule>(self.subscription.get_schedule_id()?).filter(|schedule| !schedule.has_ended)
    }

    /// Returns the phase that is in effect on `date`, unless the subscription's own fields already show it.
    fn find_future_phase(self, date: Timestamp) -> Option<&'a Phase> {
        self.find_schedule()?
            .phases
            .iter()
            .find(|phase| self.now < phase.start && (phase.start..phase.end).contains(&date))
    }

    fn find_end_date(self) -> Option<Timestamp> {
        let last_phase = self.find_schedule().filter(|schedule| schedule.cancels_at_end).and_then(|s| s.phases.last());
        self.subscription.cancels_on.into_iter().chain(last_phase.map(|phase| phase.end)).min()
    }

    fn list_due_items(self, plan: &Plan, date: Timestamp) -> Vec<Item> {
        let mut items = plan.items().to_vec();
        let earliest_end = items.iter().filter_map(|item| item.period_end).min();
        if self.subscription.status != SubscriptionStatus::Trialing {
            items.retain(|item| item.period_end.is_none() || item.period_end == earliest_end);
            if self.has_undated_mixed_intervals() {
                let shortest_end = items.iter().filter_map(|item| item.compute_period_end(date)).min();
                items.retain(|item| item.compute_period_end(date) == shortest_end);
            }
        }
        items
    }

    /// Whether the items have different intervals, in an API version that does not show when each one renews.
    fn has_undated_mixed_intervals(self) -> bool {
        self.subscription.plan.items().array_windows().any(|[first, second]| {
            first.period_end.is_none()
                && (&first.interval, first.interval_count) != (&second.interval, second.interval_count)
        })
    }

    /// Returns Stripe's preview, else its newest `invoice.upcoming`, if that is for `date` and still current.
    fn find_forecast(self, date: Timestamp) -> Option<&'a UpcomingInvoice> {
        let changed_at =
            [self.id, &self.subscription.customer].map(|id| (self.find_record)(id)?.billing.terms_changed_at);
        let announced = (self.find_record)(self.id).and_then(|record| record.billing.upcoming_invoice.as_ref());
        let announced = announced.filter(|(at, _)| changed_at.iter().all(|&changed_at| changed_at <= Some(*at)));
        let is_for_date = |forecast: &&UpcomingInvoice| {
            (-ACTION_DURATION..=MAX_FINALIZATION_DELAY).contains(&forecast.date.duration_since(date))
        };
        self.preview.into_iter().chain(announced.map(|(_, invoice)| invoice)).find(is_for_date)
    }

    fn compute_amount(self, due_items: &[Item], phase: Option<&Phase>, date: Timestamp) -> ChargeAmount {
        let compute_item = |item: &Item| {
            let mut subtotal = Subtotal { money: item.compute_amount()?, is_estimate: false };
            item.discounts.iter().for_each(|id| self.apply_discount(&mut subtotal, id, date));
            Some(subtotal)
        };
        let subtotals: Option<Vec<_>> = due_items.iter().filter(|item| !item.is_metered()).map(compute_item).collect();
        let add_subtotal = |sum: Subtotal, next: Subtotal| Subtotal {
            money: sum.money.currency.with_amount(sum.money.amount.saturating_add(next.money.amount)),
            is_estimate: sum.is_estimate || next.is_estimate,
        };
        let Some(mut total) = subtotals.into_iter().flatten().reduce(add_subtotal) else {
            return ChargeAmount::Unknown;
        };
        let undiscounted = total.money.clone();
        for discount in self.list_discounts(phase) {
            match (&discount.discount, &discount.coupon) {
                (Some(id), _) => self.apply_discount(&mut total, id, date),
                (None, coupon) => total.apply_coupon(coupon.as_ref().and_then(|id| self.find(&Coupon::build_key(id)))),
            }
        }
        // Events do not show which products a coupon is limited to, and Stripe rounds each line separately.
        total.is_estimate |= due_items.len() > 1 && total.money != undiscounted;
        match due_items.iter().any(Item::is_metered) {
            true if total.money.amount == 0 => ChargeAmount::Unknown,
            is_metered => ChargeAmount::new(
                total.money,
                total.is_estimate || is_metered || self.has_unknown_adjustments(due_items, phase, date),
            ),
        }
    }

    /// Returns the discounts of `phase` or the subscription, else the customer's.
    fn list_discounts(self, phase: Option<&Phase>) -> Vec<PhaseDiscount> {
        let from_id = |id: &Id| PhaseDiscount { discount: Some(id.clone()), coupon: None };
        let own = match phase {
            Some(phase) => phase.discounts.clone(),
            None => self.subscription.terms.iter().flat_map(|terms| &terms.discounts).map(from_id).collect(),
        };
        let inherited =
            self.find::<Customer>(&self.subscription.customer).and_then(|c| c.terms.as_ref()?.discount.as_ref());
        if own.is_empty() { Vec::from_iter(inherited.map(from_id)) } else { own }
    }

    fn apply_discount(self, subtotal: &mut Subtotal, id: &Id, date: Timestamp) {
        let discount = self.find::<Discount>(id);
        if discount.is_some_and(|discount| discount.deleted || discount.end.is_some_and(|end| end <= date)) {
            return;
        }
        let coupon = discount.and_then(|discount| self.find::<Coupon>(&Coupon::build_key(discount.coupon.as_ref()?)));
        if coupon.is_some_and(|coupon| coupon.is_once) {
            // Stripe removes the discount once an invoice has used it, but that event may not have arrived.
            subtotal.is_estimate = true;
            if !self.is_after_last_invoice(discount.and_then(|discount| discount.start)) && !self.is_trialing() {
                return;
            }
        }
        subtotal.apply_coupon(coupon);
    }

    fn is_trialing(self) -> bool {
        self.subscription.status == SubscriptionStatus::Trialing
    }

    fn is_after_last_invoice(self, time: Option<Timestamp>) -> bool {
        let period_start = self.subscription.terms.as_ref().and_then(|terms| terms.period_start);
        time > period_start.map(|start| add_duration_or_keep(start, ACTION_DURATION))
    }

    fn has_pending_prorations(self) -> bool {
        let Some(history) = (self.find_record)(self.id).map(|record| &record.billing) else { return false };
        let period_start = self.subscription.terms.as_ref().and_then(|terms| terms.period_start);
        let invoiced_until =
            history.update_invoice.as_ref().map(|(paid_at, _)| add_duration_or_keep(*paid_at, MAX_EVENT_SKEW));
        // A test clock's periods cannot be compared with the time of an event.
        let is_in_period = history.prorated_at >= period_start || self.subscription.test_clock.is_some();
        history.prorated_at > invoiced_until && is_in_period
    }

    /// Whether the invoice on `date` may have tax, prorations, a balance or anything else that billhook cannot compute.
    fn has_unknown_adjustments(self, due_items: &[Item], phase: Option<&Phase>, date: Timestamp) -> bool {
        let customer_terms = self.find::<Customer>(&self.subscription.customer).and_then(|c| c.terms.as_ref());
        let (Some(terms), Some(customer_terms)) = (&self.subscription.terms, customer_terms) else { return true };
        let includes_tax =
            !customer_terms.is_tax_exempt && due_items.iter().all(|item| item.tax_mode == TaxMode::Included);
        let period_end = due_items.iter().filter_map(|item| item.compute_period_end(date)).max();
        let is_partial_period = self.find_end_date().zip(period_end).is_some_and(|(end, period_end)| end < period_end);
        let has_unbilled_usage = self.subscription.plan.items().iter().any(Item::is_metered);
        let has_earlier_phase = self
            .find_schedule()
            .is_some_and(|schedule| schedule.phases.iter().any(|phase| self.now < phase.start && phase.start < date));
        (terms.is_taxed && !includes_tax)
            || terms.is_converted
            || customer_terms.balance != 0
            || self.has_pending_prorations()
            || is_partial_period
            || has_earlier_phase
            || phase.is_some_and(|phase| phase.has_adjustments || has_unbilled_usage)
            || terms.schedule.as_ref().is_some_and(|id| self.find::<SubscriptionSchedule>(id).is_none())
            || self.has_undated_mixed_intervals()
    }
}

impl Subtotal {
    /// `coupon` is `None` if its terms are not known.
    fn apply_coupon(&mut self, coupon: Option<&Coupon>) {
        let amount = self.money.amount;
        let reduction = match coupon {
            Some(Coupon { basis_points_off: Some(points), .. }) => {
                amount.saturating_mul(*points).saturating_add(5000) / 10_000
            }
            Some(Coupon { amount_off: Some(off), .. }) if off.currency == self.money.currency => off.amount,
            _ => return self.is_estimate = true,
        };
        self.money.amount -= reduction.clamp(0, amount);
    }
}

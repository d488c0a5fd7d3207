//! What is sold and what it costs: a subscription's items, and Stripe's prices, coupons, discounts and schedules.

use std::collections::BTreeMap;

use jiff::{Span, Timestamp};
use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{Currency, Id, Money};

/// A subscription's items, sorted by price.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan(Vec<Item>);

impl Plan {
    pub fn new(mut items: Vec<Item>) -> Self {
        items.sort_by(|a, b| (&a.price, a.quantity).cmp(&(&b.price, b.quantity)));
        Self(items)
    }

    pub fn items(&self) -> &[Item] {
        &self.0
    }

    /// Formats the set of (price, quantity) pairs. Two plans count as equal exactly when their signatures are equal.
    pub fn build_signature(&self) -> String {
        let items: Vec<_> =
            self.0.iter().map(|item| format!("{}x{}", item.price, item.quantity.unwrap_or(1))).collect();
        items.join("+")
    }

    /// Whether a customer would see no difference between the two plans, whatever their price ids.
    pub(crate) fn has_same_terms(&self, other: &Self) -> bool {
        let contains = |plan: &Self, item: &Item| plan.0.iter().any(|candidate| candidate.has_same_terms(item));
        self.0.len() == other.0.len()
            && self.0.iter().all(|item| contains(other, item))
            && other.0.iter().all(|item| contains(self, item))
    }

    /// Whether the two plans differ in nothing but quantities.
    pub(crate) fn has_same_prices(&self, other: &Self) -> bool {
        self.0.iter().map(|item| &item.price).eq(other.0.iter().map(|item| &item.price))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Item {
    pub price: Id,
    pub product: Option<Id>,
    /// `None` for metered prices.
    pub quantity: Option<i64>,
    /// `None` if there is no single unit price: tiers, packages and fractions of a cent.
    pub unit_price: Option<Money>,
    /// `day`, `week`, `month` or `year`.
    pub interval: String,
    pub interval_count: i64,
    /// Set instead of `unit_price` for packs and fractions of a cent.
    #[serde(skip_serializing_if = "is_default")]
    pub rate: Option<Rate>,
    #[serde(skip_serializing_if = "is_default")]
    pub tax_mode: TaxMode,
    /// The end of the item's own period. Only API versions since 2025-03-31 have it.
    #[serde(skip_serializing_if = "is_default")]
    pub period_end: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub discounts: Vec<Id>,
}

/// Whether a price includes tax.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaxMode {
    /// Any tax is added to the price.
    #[default]
    Excluded,
    Included,
    /// It depends on an account setting that events do not show.
    Unknown,
}

/// A price per pack of units, or with fractions of the currency's smallest unit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rate {
    pub currency: Currency,
    /// The price of one pack in the currency's smallest unit, with up to 12 decimals.
    pub decimal: String,
    pub pack_size: i64,
    /// Whether an incomplete pack is charged.
    pub rounds_up: bool,
}

impl Rate {
    const DECIMAL_COUNT: usize = 12;

    /// Returns the price of `quantity` units, rounded to the nearest whole amount. `None` if it is out of range.
    fn compute_amount(&self, quantity: i64) -> Option<i64> {
        let (whole, fraction) = self.decimal.split_once('.').unwrap_or((&self.decimal, ""));
        let scaled: i128 = format!("{whole}{fraction:0<0$.0$}", Self::DECIMAL_COUNT).parse().ok()?;
        let has_partial_pack = self.rounds_up && quantity.checked_rem(self.pack_size)? > 0;
        let pack_count = i128::from(quantity.checked_div(self.pack_size)?) + i128::from(has_partial_pack);
        let scale = 10_i128.pow(Self::DECIMAL_COUNT as u32);
        (scaled.checked_mul(pack_count)?.checked_add(scale / 2)? / scale).try_into().ok()
    }
}

impl Item {
    pub fn is_metered(&self) -> bool {
        self.quantity.is_none()
    }

    /// Returns the price of one period, before discounts. `None` for usage, tiers and unknown prices.
    pub fn compute_amount(&self) -> Option<Money> {
        /// Larger than any amount that Stripe accepts, and small enough that no sum or percentage overflows.
        const MAX_AMOUNT: i64 = 10_i64.pow(13);
        let quantity = self.quantity?;
        let money = match (&self.unit_price, &self.rate) {
            (Some(unit), _) => unit.currency.with_amount(unit.amount.checked_mul(quantity)?),
            (None, Some(rate)) => rate.currency.with_amount(rate.compute_amount(quantity)?),
            (None, None) => return None,
        };
        (0..MAX_AMOUNT).contains(&money.amount).then_some(money)
    }

    /// Returns the end of a billing period that begins at `start`. `None` if the interval is not known.
    pub(crate) fn compute_period_end(&self, start: Timestamp) -> Option<Timestamp> {
        let add_interval = match self.interval.as_str() {
            "day" => Span::try_days,
            "week" => Span::try_weeks,
            "month" => Span::try_months,
            "year" => Span::try_years,
            _ => return None,
        };
        let interval = add_interval(Span::new(), self.interval_count).ok()?;
        Some(start.to_zoned_datetime(jiff::tz::TimeZone::UTC).checked_add(interval).ok()?.timestamp())
    }

    /// Whether a customer would see no difference between the two items, whatever their price ids.
    fn has_same_terms(&self, other: &Self) -> bool {
        let has_known_price = self.product.is_some() && (self.unit_price.is_some() || self.rate.is_some());
        let has_same_price = (&self.product, &self.unit_price, &self.rate)
            == (&other.product, &other.unit_price, &other.rate)
            && (&self.interval, self.interval_count) == (&other.interval, other.interval_count);
        self.quantity == other.quantity && (self.price == other.price || (has_known_price && has_same_price))
    }
}

/// A recurring Price.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Price {
    /// The item of a subscription to one unit of it.
    pub item: Item,
}

impl Price {
    /// Returns the key of the record. A merchant may give a plan, a coupon and a product the same id.
    pub fn build_key(id: &Id) -> Id {
        format!("price:{id}").into()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Coupon {
    /// The reduction in hundredths of a percent.
    pub basis_points_off: Option<i64>,
    pub amount_off: Option<Money>,
    /// Whether it reduces only one invoice.
    pub is_once: bool,
}

impl Coupon {
    /// Returns the key of the record. See [`Price::build_key`].
    pub fn build_key(id: &Id) -> Id {
        format!("coupon:{id}").into()
    }
}

/// A coupon that is applied to a customer, a subscription or one of its items.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Discount {
    pub customer: Option<Id>,
    pub subscription: Option<Id>,
    pub coupon: Option<Id>,
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
    pub deleted: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SubscriptionSchedule {
    pub customer: Option<Id>,
    pub subscription: Option<Id>,
    /// Whether it was released, cancelled or completed.
    pub has_ended: bool,
    /// Whether the subscription ends with the last phase.
    pub cancels_at_end: bool,
    pub current_phase_end: Option<Timestamp>,
    /// In chronological order.
    pub phases: Vec<Phase>,
}

impl SubscriptionSchedule {
    /// Returns the phase after the current one, if its items differ.
    pub(crate) fn find_plan_change(&self) -> Option<&Phase> {
        let is_current = |phase: &Phase| Some(phase.end) == self.current_phase_end && !self.has_ended;
        let [current, next] = self.phases.array_windows().find(|[phase, _]| is_current(phase))?;
        (current.plan.build_signature() != next.plan.build_signature()).then_some(next)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Phase {
    pub start: Timestamp,
    pub end: Timestamp,
    pub currency: Option<Currency>,
    /// Only the `price` and `quantity` of its items are set.
    pub plan: Plan,
    pub discounts: Vec<PhaseDiscount>,
    pub trial_end: Option<Timestamp>,
    /// Whether it is paid by invoice. `None` if it keeps the subscription's collection method.
    pub invoiced: Option<bool>,
    /// Whether it has one-off items, item discounts or tax settings, which billhook does not compute.
    pub has_adjustments: bool,
}

/// An existing discount that a phase keeps, or a coupon that it applies. Neither is set for a promotion code.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PhaseDiscount {
    pub discount: Option<Id>,
    pub coupon: Option<Id>,
}

pub type Metadata = BTreeMap<String, String>;

/// The attributes of a sale that brand rules and the product filter use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProductAttributes {
    pub products: Vec<Id>,
    pub prices: Vec<Id>,
    pub metadata: Metadata,
    /// Whether Stripe is the merchant of record, and so emails the buyer itself.
    pub managed: bool,
}

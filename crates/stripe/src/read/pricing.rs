//! Prices, coupons, discounts and subscription schedules.

use std::collections::BTreeMap;

use billhook_domain::Currency;
use billhook_domain::object::{
    Coupon, Discount, Item, Phase, PhaseDiscount, Plan, Price, Rate, SubscriptionSchedule, TaxMode,
};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::field::*;
use super::{Expandable, ParsedObject, read_expandable};

/// A Price, or a legacy Plan.
#[derive(Deserialize)]
pub(super) struct RawPrice {
    id: Ref,
    product: Option<Ref>,
    currency: Option<Code>,
    #[serde(alias = "amount")]
    unit_amount: Option<Amount>,
    #[serde(alias = "amount_decimal")]
    unit_amount_decimal: Option<Text>,
    tax_behavior: Option<Text>,
    /// Present only if the request included it.
    currency_options: Option<BTreeMap<Text, CurrencyOption>>,
    #[serde(alias = "transform_usage")]
    transform_quantity: Option<Pack>,
    recurring: Option<Recurring>,
    interval: Option<Text>,
    interval_count: Option<i64>,
}

#[derive(Default, Deserialize)]
struct CurrencyOption {
    unit_amount: Option<Amount>,
    unit_amount_decimal: Option<Text>,
    tax_behavior: Option<Text>,
}

#[derive(Deserialize)]
struct Pack {
    divide_by: Option<i64>,
    round: Option<Text>,
}

#[derive(Deserialize)]
struct Recurring {
    interval: Option<Text>,
    interval_count: Option<i64>,
    usage_type: Option<Text>,
}

impl RawPrice {
    /// Returns the item for `quantity` units, billed in `currency` or else in the price's default currency.
    pub(super) fn read_item(self, quantity: Option<i64>, currency: Option<&Currency>) -> Item {
        let default_currency = self.currency.map(|code| code.0);
        let currency = currency.or(default_currency.as_ref());
        let option = if currency == default_currency.as_ref() {
            CurrencyOption {
                unit_amount: self.unit_amount,
                unit_amount_decimal: self.unit_amount_decimal,
                tax_behavior: self.tax_behavior,
            }
        } else {
            let mut options = self.currency_options.into_iter().flatten();
            options.find(|(code, _)| Currency::new(&code.0).as_ref() == currency).map_or_default(|(_, option)| option)
        };
        let unit_price = currency.zip(option.unit_amount).filter(|_| self.transform_quantity.is_none());
        let decimal =
            read_decimal(option.unit_amount_decimal).or(option.unit_amount.map(|amount| amount.0.to_string()));
        let (pack_size, rounds_up) =
            self.transform_quantity.map_or((Some(1), false), |pack| (pack.divide_by, has_value(&pack.round, "up")));
        let build_rate = || {
            Some(Rate {
                currency: currency?.clone(),
                decimal: decimal?,
                pack_size: pack_size.filter(|&size| size > 0)?,
                rounds_up,
            })
        };
        let recurring = self.recurring.unwrap_or(Recurring {
            interval: self.interval,
            interval_count: self.interval_count,
            usage_type: None,
        });
        Item {
            price: self.id.0,
            product: read_id(self.product),
            quantity,
            unit_price: unit_price.map(|(currency, amount)| currency.with_amount(amount.0)),
            rate: build_rate().filter(|_| unit_price.is_none()),
            interval: read_text(recurring.interval).unwrap_or_default(),
            interval_count: recurring.interval_count.unwrap_or(1),
            tax_mode: match read_text(option.tax_behavior).as_deref() {
                Some("inclusive") => TaxMode::Included,
                Some("exclusive") => TaxMode::Excluded,
                _ => TaxMode::Unknown,
            },
            ..Item::default()
        }
    }

    pub(super) fn read(self) -> ParsedObject {
        let is_metered = self.recurring.as_ref().is_some_and(|recurring| has_value(&recurring.usage_type, "metered"));
        let mut item = self.read_item((!is_metered).then_some(1), None);
        if item.tax_mode == TaxMode::Unknown {
            item.tax_mode = TaxMode::Excluded;
        }
        ParsedObject::new(Ref(Price::build_key(&item.price)), Price { item })
    }
}

#[derive(Deserialize)]
pub(super) struct RawCoupon {
    id: Ref,
    percent_off: Option<f64>,
    amount_off: Option<Amount>,
    currency: Option<Code>,
    duration: Option<Text>,
}

impl RawCoupon {
    pub(super) fn read(self) -> ParsedObject {
        let coupon = Coupon {
            basis_points_off: self.percent_off.map(|percent| (percent * 100.0).round() as i64),
            amount_off: self.currency.zip(self.amount_off).map(|(currency, amount)| currency.0.with_amount(amount.0)),
            is_once: has_value(&self.duration, "once"),
        };
        ParsedObject::new(Ref(Coupon::build_key(&self.id.0)), coupon)
    }
}

#[derive(Deserialize)]
pub(super) struct RawDiscount {
    id: Ref,
    customer: Option<Ref>,
    subscription: Option<Ref>,
    start: Option<Time>,
    end: Option<Time>,
    // Before 2025-09-30.
    coupon: Option<Expandable>,
    // Since 2025-09-30.
    source: Option<DiscountSource>,
}

#[derive(Deserialize)]
struct DiscountSource {
    coupon: Option<Expandable>,
}

impl RawDiscount {
    pub(super) fn read(self) -> ParsedObject {
        let mut embedded = Vec::new();
        let discount = Discount {
            customer: read_id(self.customer),
            subscription: read_id(self.subscription),
            coupon: read_expandable(
                self.source.and_then(|source| source.coupon).or(self.coupon),
                "coupon",
                &mut embedded,
            ),
            start: read_time(self.start),
            end: read_time(self.end),
            deleted: false,
        };
        ParsedObject { embedded, ..ParsedObject::new(self.id, discount) }
    }
}

#[derive(Deserialize)]
pub(super) struct RawSchedule {
    id: Ref,
    customer: Option<Ref>,
    subscription: Option<Ref>,
    released_subscription: Option<Ref>,
    status: Option<Text>,
    end_behavior: Option<Text>,
    current_phase: Option<CurrentPhase>,
    phases: Option<Vec<RawPhase>>,
}

#[derive(Deserialize)]
struct CurrentPhase {
    end_date: Option<Time>,
}

#[derive(Deserialize)]
struct RawPhase {
    start_date: Time,
    end_date: Time,
    currency: Option<Code>,
    items: Option<Vec<RawPhaseItem>>,
    discounts: Option<Vec<RawPhaseDiscount>>,
    trial_end: Option<Time>,
    collection_method: Option<Text>,
    add_invoice_items: Option<Vec<IgnoredAny>>,
    default_tax_rates: Option<Vec<IgnoredAny>>,
    automatic_tax: Option<FeatureToggle>,
    // Before 2025-03-31.
    coupon: Option<Ref>,
    // Before 2020-08-27, in place of `items`.
    plans: Option<Vec<RawPhaseItem>>,
}

#[derive(Deserialize)]
struct RawPhaseItem {
    price: Option<Ref>,
    plan: Option<Ref>,
    quantity: Option<i64>,
    discounts: Option<Vec<IgnoredAny>>,
    tax_rates: Option<Vec<IgnoredAny>>,
}

#[derive(Deserialize)]
struct RawPhaseDiscount {
    discount: Option<Ref>,
    coupon: Option<Ref>,
}

impl RawPhase {
    fn read(self) -> Phase {
        let items = self.items.or(self.plans).unwrap_or_default();
        let item_lists = items.iter().flat_map(|item| [&item.discounts, &item.tax_rates]);
        let has_entries =
            item_lists.chain([&self.add_invoice_items, &self.default_tax_rates]).flatten().any(|list| !list.is_empty());
        let read_item = |item: RawPhaseItem| {
            Some(Item { price: read_id(item.price.or(item.plan))?, quantity: item.quantity, ..Item::default() })
        };
        let read_discount = |entry: RawPhaseDiscount| PhaseDiscount {
            discount: read_id(entry.discount),
            coupon: read_id(entry.coupon),
        };
        let single = self.coupon.map(|coupon| vec![RawPhaseDiscount { discount: None, coupon: Some(coupon) }]);
        Phase {
            start: self.start_date.0,
            end: self.end_date.0,
            currency: self.currency.map(|code| code.0),
            plan: Plan::new(items.into_iter().filter_map(read_item).collect()),
            discounts: self
                .discounts
                .filter(|list| !list.is_empty())
                .or(single)
                .into_iter()
                .flatten()
                .map(read_discount)
                .collect(),
            trial_end: read_time(self.trial_end),
            invoiced: self.collection_method.map(|method| method.0 == "send_invoice"),
            has_adjustments: has_entries || is_on(self.automatic_tax),
        }
    }
}

impl RawSchedule {
    pub(super) fn read(self) -> ParsedObject {
        let schedule = SubscriptionSchedule {
            customer: read_id(self.customer),
            subscription: read_id(self.subscription.or(self.released_subscription)),
            has_ended: ["released", "canceled", "completed"].iter().any(|status| has_value(&self.status, status)),
            cancels_at_end: has_value(&self.end_behavior, "cancel"),
            current_phase_end: read_time(self.current_phase.and_then(|phase| phase.end_date)),
            phases: self.phases.into_iter().flatten().map(RawPhase::read).collect(),
        };
        ParsedObject::new(self.id, schedule)
    }
}

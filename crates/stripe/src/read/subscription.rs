//! Subscriptions, their products and their test clocks.

use billhook_domain::object::{
    CollectionPause, Item, Plan, Product, Subscription, SubscriptionTerms, TaxMode, TestClock,
};
use jiff::SignedDuration;
use serde::Deserialize;

use super::field::*;
use super::pricing::RawPrice;
use super::{Expandable, ParsedObject, read_discounts, read_expandable};

#[derive(Deserialize)]
pub(super) struct RawSubscription {
    id: Ref,
    customer: Ref,
    status: Text,
    status_details: Option<serde_json::Value>,
    currency: Option<Code>,
    items: Option<List<RawItem>>,
    trial_end: Option<Time>,
    trial_settings: Option<TrialSettings>,
    cancel_at: Option<Time>,
    cancel_at_period_end: Option<bool>,
    canceled_at: Option<Time>,
    cancellation_details: Option<Cancellation>,
    default_payment_method: Option<Expandable>,
    default_source: Option<Ref>,
    collection_method: Option<Text>,
    metadata: RawMetadata,
    managed_payments: Option<FeatureToggle>,
    test_clock: Option<Ref>,
    created: Option<Time>,
    start_date: Option<Time>,
    trial_start: Option<Time>,
    ended_at: Option<Time>,
    latest_invoice: Option<Ref>,
    discounts: Option<Vec<Expandable>>,
    schedule: Option<Expandable>,
    pause_collection: Option<PauseCollection>,
    automatic_tax: Option<FeatureToggle>,
    default_tax_rates: Option<Vec<TaxRate>>,
    presentment_details: Option<Presentment>,
    // In the oldest versions, in place of `items` and `collection_method`.
    plan: Option<RawPrice>,
    quantity: Option<i64>,
    billing: Option<Text>,
    // Before 2025-03-31.
    discount: Option<Expandable>,
    current_period_start: Option<Time>,
    current_period_end: Option<Time>,
}

#[derive(Default, Deserialize)]
struct RawItem {
    price: Option<RawPrice>,
    plan: Option<RawPrice>,
    quantity: Option<i64>,
    discounts: Option<Vec<Expandable>>,
    tax_rates: Option<Vec<TaxRate>>,
    current_period_start: Option<Time>,
    current_period_end: Option<Time>,
}

#[derive(Deserialize)]
struct TaxRate {
    inclusive: Option<bool>,
}

#[derive(Deserialize)]
struct PauseCollection {
    resumes_at: Option<Time>,
}

#[derive(Deserialize)]
struct TrialSettings {
    end_behavior: Option<EndBehavior>,
}

#[derive(Deserialize)]
struct EndBehavior {
    missing_payment_method: Option<Text>,
}

#[derive(Deserialize)]
struct Cancellation {
    reason: Option<Text>,
}

/// Returns the tax mode of an item with manual tax `rates`. `price_mode` applies only under Stripe Tax.
fn select_tax_mode(price_mode: TaxMode, rates: &[TaxRate], has_automatic_tax: bool) -> TaxMode {
    match rates.iter().filter(|rate| rate.inclusive == Some(true)).count() {
        0 if rates.is_empty() && (has_automatic_tax || price_mode == TaxMode::Included) => price_mode,
        0 => TaxMode::Excluded,
        inclusive_count if inclusive_count == rates.len() => TaxMode::Included,
        _ => TaxMode::Unknown,
    }
}

impl RawSubscription {
    pub(super) fn read(self) -> ParsedObject {
        let only_item = RawItem { plan: self.plan, quantity: self.quantity, ..RawItem::default() };
        let items = self.items.map_or_else(|| vec![only_item], |items| items.data);
        let period_end = read_time(self.current_period_end)
            .or(items.iter().filter_map(|item| read_time(item.current_period_end)).max());
        let pause =
            self.status_details.as_ref().and_then(|details| details.pointer("/paused/subscription/type")?.as_str());
        let (mut embedded, currency) = (Vec::new(), self.currency.map(|code| code.0));
        let (has_automatic_tax, default_rates) =
            (is_on(self.automatic_tax), self.default_tax_rates.unwrap_or_default());
        let has_item_rates = items.iter().any(|item| item.tax_rates.as_ref().is_some_and(|rates| !rates.is_empty()));
        let start_date = read_time(self.start_date);
        let is_after_start = |time: Option<Time>| {
            time.zip(start_date)
                .is_some_and(|(time, start)| time.0.duration_since(start) > SignedDuration::from_hours(24))
        };
        let terms = SubscriptionTerms {
            period_start: read_time(self.current_period_start)
                .or(items.iter().filter_map(|item| read_time(item.current_period_start)).max()),
            is_backdated: is_after_start(self.created),
            is_trial_added: is_after_start(self.trial_start),
            discounts: read_discounts(self.discounts, self.discount, &mut embedded),
            schedule: read_expandable(self.schedule, "subscription_schedule", &mut embedded),
            collection_pause: self
                .pause_collection
                .map(|pause| CollectionPause { resumes_at: read_time(pause.resumes_at) }),
            is_taxed: has_automatic_tax || has_item_rates || !default_rates.is_empty(),
            is_converted: self.presentment_details.is_some_and(|details| details.has_other_currency(currency.as_ref())),
        };
        let payment_method = read_expandable(self.default_payment_method, "payment_method", &mut embedded);
        let read_item = |raw: RawItem| {
            let item = raw.price.or(raw.plan)?.read_item(raw.quantity, currency.as_ref());
            let rates = raw.tax_rates.as_ref().filter(|rates| !rates.is_empty()).unwrap_or(&default_rates);
            Some(Item {
                tax_mode: select_tax_mode(item.tax_mode, rates, has_automatic_tax),
                period_end: read_time(raw.current_period_end),
                discounts: read_discounts(raw.discounts, None, &mut embedded),
                ..item
            })
        };
        let subscription = Subscription {
            customer: self.customer.0,
            status: self.status.0.parse().unwrap_or_default(),
            plan: Plan::new(items.into_iter().filter_map(read_item).collect()),
            period_end,
            trial_end: read_time(self.trial_end),
            after_trial_without_payment_method: read_text(
                self.trial_settings.and_then(|s| s.end_behavior?.missing_payment_method),
            ),
            // In flexible billing mode the portal sets only `cancel_at`; the API may set only `cancel_at_period_end`.
            cancels_on: read_time(self.cancel_at).or(period_end.filter(|_| self.cancel_at_period_end == Some(true))),
            cancellation_asked_at: read_time(self.canceled_at),
            ended_for_non_payment: has_value(
                &self.cancellation_details.and_then(|details| details.reason),
                "payment_failed",
            ),
            paused_for_payment: pause.is_some_and(|reason| reason.contains("payment")),
            payment_method: payment_method.or(read_id(self.default_source)),
            invoiced: has_value(&self.collection_method.or(self.billing), "send_invoice"),
            metadata: read_metadata(self.metadata),
            managed: is_on(self.managed_payments),
            test_clock: read_id(self.test_clock),
            ended_at: read_time(self.ended_at),
            latest_invoice: read_id(self.latest_invoice),
            terms: Some(terms),
        };
        ParsedObject { embedded, ..ParsedObject::new(self.id, subscription) }
    }
}

#[derive(Deserialize)]
pub(super) struct RawProduct {
    id: Ref,
    name: Option<Text>,
    metadata: RawMetadata,
}

impl RawProduct {
    pub(super) fn read(self) -> ParsedObject {
        ParsedObject::new(self.id, Product { name: read_text(self.name), metadata: read_metadata(self.metadata) })
    }
}

#[derive(Deserialize)]
pub(super) struct RawTestClock {
    id: Ref,
    frozen_time: Time,
}

impl RawTestClock {
    pub(super) fn read(self) -> ParsedObject {
        ParsedObject::new(self.id, TestClock { frozen_time: self.frozen_time.0 })
    }
}

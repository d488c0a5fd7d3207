//! A property test: every amount and date in every email equals what is then billed, or is marked as an estimate.

use std::collections::BTreeMap;

use billhook_domain::{ChargeAmount, Collection, Kind};
use billhook_testkit::story::{DAY, Shape};
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::model::{Coupon, Pricing, Setup, Tax};
use crate::harness::time;
use crate::lifecycles::create_rng;

fn generate_pricing(rng: &mut StdRng) -> Pricing {
    match rng.random_range(0..6) {
        0 => Pricing::Fractional(rng.random_range(100_001..900_000)),
        1 => {
            Pricing::Packs { cents: rng.random_range(500..5000), size: rng.random_range(2..6), rounds_up: rng.random() }
        }
        2 => Pricing::Tiered,
        3 => Pricing::Metered(rng.random_range(1..30)),
        _ => Pricing::PerUnit(rng.random_range(100..50_000)),
    }
}

fn generate_setup(rng: &mut StdRng) -> Setup {
    let coupons = [
        Coupon::Percent(rng.random_range(1..=10_000), None),
        Coupon::Percent(2500, Some(rng.random_range(1..4))),
        Coupon::Percent(10_000, Some(2)),
        Coupon::Amount(rng.random_range(100..3000)),
        Coupon::Once(1000),
    ];
    Setup {
        pricing: generate_pricing(rng),
        quantity: rng.random_range(1..20),
        interval_months: *[1, 1, 12].choose(rng).unwrap(),
        trial_days: *[0, 14, 30].choose(rng).unwrap(),
        coupon: coupons.choose(rng).copied().filter(|_| rng.random()),
        has_discount_events: rng.random_ratio(3, 4),
        tax: *[Tax::Untaxed, Tax::Untaxed, Tax::Included, Tax::Added].choose(rng).unwrap(),
        is_invoiced: rng.random_ratio(1, 3),
        scheduled_pricing: rng.random_ratio(1, 3).then(|| generate_pricing(rng)),
        has_upcoming_events: rng.random(),
        seat_change: rng.random_ratio(1, 3).then(|| (rng.random_range(0..4), rng.random())),
        is_converted: false,
        period_count: 4,
    }
}

#[test]
fn every_amount_and_date_is_billed_or_marked_as_an_estimate() {
    let mut counts = BTreeMap::<(Kind, &str), usize>::new();
    for seed in 0..120 {
        let rng = &mut create_rng(seed);
        let setup = generate_setup(rng);
        let billing = setup.run_billing(*[Shape::Classic, Shape::Current].choose(rng).unwrap());
        let emails = billing.list_emails("messages.subscription_started.owner = 'billhook'");
        let receipts = emails.iter().filter(|(_, input, _)| input.kind == Kind::Receipt);
        let amounts = Vec::from_iter(receipts.map(|(_, input, _)| input.content.amount.as_ref().unwrap().amount));
        assert_eq!(amounts, billing.payments, "seed {seed}: {setup:?}");

        for (sent_at, input, email) in &emails {
            let label = format!("seed {seed}, day {}: {setup:?}\n{}", sent_at / DAY, email.text);
            let &(date, total) = billing.renewals.iter().find(|(date, _)| date > sent_at).unwrap();
            let charge = input.content.next_charge.as_ref().unwrap_or_else(|| panic!("no next charge: {label}"));
            assert_eq!(charge.date, time(date), "{label}");
            let is_trial = matches!(input.kind, Kind::TrialStarted | Kind::TrialEnding);
            let expected_date = time(if is_trial { setup.trial_days * DAY } else { date });
            assert!(
                input.kind == Kind::Receipt || input.content.date.is_none_or(|stated| stated == expected_date),
                "{label}"
            );
            *counts.entry((input.kind, charge.amount.get_certainty())).or_default() += 1;
            if billing.changes.iter().any(|change| (sent_at + 1..date).contains(change)) {
                continue;
            }
            if charge.collection == Collection::Free {
                assert_eq!(total, 0, "{label}");
                continue;
            }
            assert_eq!(charge.collection == Collection::Invoice, setup.is_invoiced, "{label}");
            assert_eq!(
                email.text.contains("(estimated)"),
                matches!(charge.amount, ChargeAmount::Estimated(_)),
                "{label}"
            );
            if let ChargeAmount::Exact(money) = &charge.amount {
                assert_eq!(money.amount, total, "{label}");
                assert!(email.text.replace(',', "").contains(&format!("${}", money.format_decimal())), "{label}");
            }
        }
    }
    // The test would also pass if billhook called every amount an estimate.
    for kind in [Kind::Receipt, Kind::TrialStarted, Kind::TrialEnding, Kind::RenewalReminder, Kind::PlanChangeScheduled]
    {
        assert!(
            counts.get(&(kind, "exact")) >= Some(&5) && counts.contains_key(&(kind, "estimated")),
            "{kind}: {counts:?}"
        );
    }
}

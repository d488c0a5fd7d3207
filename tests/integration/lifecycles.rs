//! Generates random subscription lifecycles for one customer, and unreliable deliveries of their events.

use billhook_testkit::story::{DAY, Delivery, HOUR, MINUTE, Shape, Story};
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::harness::START;

pub(crate) fn create_rng(seed: u64) -> StdRng {
    StdRng::seed_from_u64(seed)
}

/// Generates a story in chronological order. The delay between two steps is chosen at random from `gaps`.
pub(crate) fn generate_story(rng: &mut StdRng, gaps: &[i64], subscriptions: usize) -> Story {
    let mut s = Story::new(*[Shape::Classic, Shape::Current].choose(rng).unwrap(), START, "t");
    let (customer, prices) =
        (s.at(-HOUR).add_customer("kim0@example.com"), [s.add_price("Basic", 1900), s.add_price("Pro", 4900)]);
    let mut now = 0;
    for _ in 0..subscriptions {
        now += 1;
        let subscription = s.at(now).add_subscription(&customer, &prices[0], json!({}));
        let (mut invoice, mut attempt) = (s.add_invoice(&subscription, json!({})), 0);
        for _ in 0..rng.random_range(5..25) {
            now += gaps.choose(rng).unwrap();
            s.at(now);
            let is_paused = s.get_field(&subscription, "/status") == "paused";
            match rng.random_range(0..9) {
                0 | 1 => {
                    attempt += 1;
                    s.fail_invoice(&invoice, attempt, Some(now + 3 * DAY));
                    if rng.random_bool(0.3) {
                        s.emit("invoice.payment_action_required", &invoice, json!({}));
                    }
                }
                2 => {
                    if rng.random_bool(0.8) {
                        s.pay_invoice(&invoice)
                    } else {
                        s.emit("invoice.voided", &invoice, json!({"status": "void"}))
                    };
                    (invoice, attempt) = (s.add_invoice(&subscription, json!({})), 0);
                }
                3 | 4 => {
                    _ = s.update_subscription(
                        &subscription,
                        s.build_items(prices.choose(rng).unwrap(), rng.random_range(1..3), 300 * DAY),
                    )
                }
                5 => {
                    _ = s.update_subscription(
                        &subscription,
                        json!({"cancel_at": rng.random_bool(0.5).then_some(START + 300 * DAY)}),
                    )
                }
                6 => {
                    let (status, name) = if is_paused { ("active", "resumed") } else { ("paused", "paused") };
                    s.update_subscription(&subscription, json!({"status": status}));
                    s.emit(&format!("customer.subscription.{name}"), &subscription, json!({}));
                }
                7 => _ = s.emit("customer.updated", &customer, json!({"email": format!("kim{now}@example.com")})),
                _ => {
                    let intent = s.add_payment_intent(Some(&customer), None, json!({}));
                    let charge = s.add_charge(&intent, json!({}));
                    s.emit("charge.refunded", &charge, json!({}));
                    let refund = s.add_refund(&charge, 100);
                    if rng.random_bool(0.4) {
                        s.emit("refund.failed", &refund, json!({"status": "failed"}));
                    }
                }
            }
        }
        if rng.random_bool(0.4) {
            now += gaps.choose(rng).unwrap();
            s.at(now).emit("customer.subscription.deleted", &subscription, json!({"status": "canceled"}));
        }
    }
    s
}

/// Shuffles, delays and repeats deliveries, some of the repeats under a new event id.
pub(crate) fn shuffle_deliveries(rng: &mut StdRng, deliveries: &[Delivery]) -> Vec<Delivery> {
    let mut shuffled = Vec::new();
    for delivery in deliveries {
        for copy in 0..rng.random_range(1..4) {
            let mut delivery = delivery.clone();
            delivery.delay_delivery(*[0, 0, 1, MINUTE, 5 * MINUTE, HOUR, 2 * DAY].choose(rng).unwrap());
            if rng.random_bool(0.5) {
                delivery.event["id"] = format!("{}_{copy}", delivery.event["id"].as_str().unwrap()).into();
            }
            shuffled.push(delivery);
        }
    }
    shuffled.shuffle(rng);
    shuffled
}

//! Generates Stripe events, and the email that each customer is expected to receive.

use billhook_testkit::story::{Shape, Story};
use billhook_testkit::stripe::Stripe;
use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::json;

/// The type of an email, derived from its subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum EmailType {
    Paid,
    Failed,
    Refunded,
    Other,
}

impl EmailType {
    pub(super) fn of(subject: &str) -> Self {
        let words = [
            ("receipt", Self::Paid),
            ("now paid", Self::Paid),
            ("not go through", Self::Failed),
            ("refund", Self::Refunded),
        ];
        words.into_iter().find(|(word, _)| subject.contains(word)).map_or(Self::Other, |(_, email_type)| email_type)
    }
}

pub(super) struct Customer {
    pub address: String,
    pub expected_email: Option<EmailType>,
    /// The id of the event that makes the customer's failure notice stale once ingress acknowledges it.
    pub failure_ends_with: Option<String>,
}

pub(super) struct WebhookPost {
    pub id: String,
    pub body: String,
    /// Whether the event belongs to the account that has an API key.
    pub is_keyed: bool,
}

/// A group of customers whose events are generated together.
pub(super) struct Cohort {
    /// The prefix that makes this cohort's ids and addresses unique.
    pub prefix: &'static str,
    pub event_count: usize,
    /// The Unix time at which each story starts. A story takes [`STORY_SECONDS`].
    pub start: i64,
    /// One customer in this many is in the account that has an API key.
    pub keyed_interval: usize,
}

pub(super) const STORY_SECONDS: i64 = 20;

/// Returns the customers, and at least `event_count` posts in delivery order, including duplicates.
pub(super) fn generate_events(rng: &mut StdRng, cohort: &Cohort, stripe: &Stripe) -> (Vec<Customer>, Vec<WebhookPost>) {
    let &Cohort { prefix, event_count: events, start, keyed_interval } = cohort;
    let (mut customers, mut posts) = (Vec::new(), Vec::new());
    while posts.len() < events {
        let number = customers.len();
        let shape = if rng.random() { Shape::Current } else { Shape::Classic };
        let (mut s, address) =
            (Story::new(shape, start, &format!("{prefix}{number}n")), format!("{prefix}{number}@example.com"));
        let (expected_email, failure_ends_with) = build_scenario(rng.random_range(0..7), &mut s, &address);
        customers.push(Customer { address, expected_email, failure_ends_with });
        let (is_keyed, post_index) = (number % keyed_interval == 0, posts.len());
        s.objects().filter(|_| is_keyed).for_each(|object| stripe.put(object));
        for delivery in &s.deliveries {
            for _ in 0..if rng.random_ratio(1, 10) { 2 } else { 1 } {
                let (id, body) =
                    (delivery.event["id"].as_str().unwrap_or_default().to_owned(), delivery.event.to_string());
                // Spread a customer's events over a few seconds, which is longer than the hold.
                posts.push((
                    post_index + rng.random_range(0..(events / 3).clamp(1, 6000)),
                    WebhookPost { id, body, is_keyed },
                ));
            }
        }
    }
    posts.sort_by_key(|(post_index, _)| *post_index);
    (customers, posts.into_iter().map(|(_, post)| post).collect())
}

fn build_scenario(scenario_index: u8, s: &mut Story, address: &str) -> (Option<EmailType>, Option<String>) {
    if scenario_index == 0 {
        let session = s.add_checkout_session(address, json!({}));
        s.emit("checkout.session.completed", &session, json!({}));
        return (Some(EmailType::Paid), None);
    }
    let customer = s.add_customer(address);
    if scenario_index == 1 {
        let intent = s.add_payment_intent(Some(&customer), None, json!({}));
        let charge = s.add_charge(&intent, json!({}));
        s.emit("charge.succeeded", &charge, json!({}));
        let refund = s.add_refund(&charge, 500);
        s.emit("refund.updated", &refund, json!({}));
        return (Some(EmailType::Refunded), None);
    }
    let price = s.add_price_without_event("Pro", 4900);
    let subscription = s.add_subscription(&customer, &price, json!({}));
    let invoice = s.add_invoice(&subscription, json!({}));
    if scenario_index > 2 {
        s.at(10).fail_invoice(&invoice, 1, None);
    }
    s.at(STORY_SECONDS);
    match scenario_index {
        2 => {
            // Emit two events for the same payment. Their ids differ, so deduplication by event id cannot catch them.
            s.pay_invoice(&invoice);
            s.pay_invoice(&invoice);
            (Some(EmailType::Paid), None)
        }
        3 => (Some(EmailType::Failed), None),
        4 => (None, s.emit("invoice.voided", &invoice, json!({"status": "void"})).event["id"].as_str().map(Into::into)),
        _ => (Some(EmailType::Paid), s.pay_invoice(&invoice).event["id"].as_str().map(Into::into)),
    }
}

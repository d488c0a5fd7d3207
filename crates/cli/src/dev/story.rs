//! The demo scenarios that `billhook dev` delivers.

use billhook_testkit::providers::{FakeProvider, Fault};
use billhook_testkit::story::{DAY, Delivery, Shape, Story};
use billhook_testkit::stripe::{Endpoint, Stripe};
use serde_json::json;

use super::progress_logger::ProgressLogger;

const REJECTED_SCENARIO_TITLE: &str =
    "A guest mistypes their address, and the provider refuses it. That waits in the console's queue.";

fn build_scenarios(s: &mut Story, stripe: &Stripe) -> Vec<(&'static str, Vec<Delivery>)> {
    let mut steps = Vec::new();
    let mut finish_scenario = |title, s: &mut Story| steps.push((title, std::mem::take(&mut s.deliveries)));

    let (customer, basic, pro) = (
        s.add_customer("customer@example.com"),
        s.add_price_without_event("Acme Basic", 1900),
        s.add_price_without_event("Acme Pro", 4900),
    );
    let subscription = s.add_subscription(&customer, &basic, json!({}));
    let first = s.add_invoice(&subscription, json!({}));
    let paid = s.at(1).pay_invoice(&first).clone();
    finish_scenario("A customer subscribes and pays.", s);

    s.deliveries.push(paid);
    s.emit("invoice.paid", &first, json!({}));
    finish_scenario("Stripe delivers that payment again, and then a second event for it.", s);

    let plan = s.build_items(&pro, 1, 30 * DAY);
    s.at(2).update_subscription(&subscription, plan);
    finish_scenario("They move to a bigger plan.", s);

    let second = s.add_invoice(&subscription, json!({}));
    let error = json!({"type": "card_error", "code": "card_declined", "decline_code": "insufficient_funds"});
    s.add_payment_intent(
        Some(&customer),
        Some(&second),
        json!({"status": "requires_payment_method", "last_payment_error": error}),
    );
    s.at(3).fail_invoice(&second, 1, Some(3 * DAY));
    finish_scenario("Their next payment fails. Its notice waits a moment, and is checked with Stripe.", s);

    s.at(4).pay_invoice(&second);
    finish_scenario("They pay after all.", s);

    let third = s.add_invoice(&subscription, json!({}));
    s.at(5).fail_invoice(&third, 1, Some(3 * DAY));
    s.at(6).pay_invoice(&third);
    s.deliveries.reverse();
    finish_scenario("Another payment fails and is then made, but Stripe delivers the failure late.", s);

    let session = s.at(7).add_checkout_session("guest@exmaple.org", json!({}));
    s.emit("checkout.session.completed", &session, json!({}));
    finish_scenario(REJECTED_SCENARIO_TITLE, s);

    s.objects().filter(|object| object["object"] != "invoice").for_each(|object| stripe.put(object));
    steps
}

pub(super) async fn deliver_scenarios(
    stripe: &Stripe,
    provider: &FakeProvider,
    endpoint: &Endpoint,
    progress_logger: &mut ProgressLogger,
) -> anyhow::Result<()> {
    // Use random ids, so that the events are not duplicates in the database of an earlier run.
    let mut story = Story::new(
        Shape::Current,
        jiff::Timestamp::now().as_second() - 10,
        &format!("{:06x}", rand::random::<u32>() >> 8),
    );
    for (title, deliveries) in build_scenarios(&mut story, stripe) {
        println!("\n{title}");
        provider.state().faults.extend((title == REJECTED_SCENARIO_TITLE).then_some(Fault::Rejected));
        for Delivery { event, object, .. } in deliveries {
            stripe.put(&object);
            let (status, reply) = endpoint.deliver(event.to_string()).await?;
            anyhow::ensure!(status == 200, "ingress answered {status}: {reply}");
            if reply.starts_with("already") {
                ProgressLogger::print_line(
                    event["type"].as_str().unwrap_or_default(),
                    "a duplicate: acknowledged, and not stored again",
                );
            }
            progress_logger.print_backlog().await?;
        }
    }
    // The late failure event left a stale invoice in the fake Stripe, so restore every object's final state.
    story.objects().for_each(|object| stripe.put(object));
    Ok(())
}

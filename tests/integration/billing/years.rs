//! A year of four customers' inboxes, as snapshots.

use billhook_testkit::story::Shape;

use super::model::{Coupon, Pricing, Setup, Tax};
use crate::harness::time;

/// Returns the text of every email, which must be the same for both API shapes.
fn format_inbox(setup: &Setup, settings: &str) -> String {
    let [classic, current] =
        [Shape::Classic, Shape::Current].map(|shape| {
            let mut billing = setup.run_billing(shape);
            billing.story.deliveries.reverse();
            let emails = billing.list_emails(settings).into_iter();
            Vec::from_iter(emails.map(|(at, _, email)| {
                format!("==== {} {}\n\n{}\n", time(at).strftime("%F"), email.subject, email.text)
            }))
        });
    // Invoice numbers count the story's ids, of which the current shape has more.
    let remove_numbers = |emails: &[String]| {
        let parts = emails
            .concat()
            .split("A1B2C3-")
            .enumerate()
            .map(|(index, part)| part[4 * index.min(1)..].to_owned())
            .collect::<Vec<_>>();
        parts.join("A1B2C3")
    };
    assert_eq!(remove_numbers(&classic), remove_numbers(&current));
    remove_numbers(&current)
}

#[test]
fn a_team_with_seats_and_a_coupon() {
    let (coupon, seat_change) = (Some(Coupon::Percent(2000, Some(3))), Some((4, true)));
    let setup =
        Setup { pricing: Pricing::PerUnit(1200), quantity: 8, trial_days: 14, coupon, seat_change, ..Setup::default() };
    insta::assert_snapshot!("team", format_inbox(&setup, ""));
}

#[test]
fn a_metered_api_account() {
    insta::assert_snapshot!(
        "metered",
        format_inbox(&Setup { pricing: Pricing::Metered(2), trial_days: 14, ..Setup::default() }, "")
    );
}

#[test]
fn an_invoiced_enterprise() {
    let setup = Setup {
        pricing: Pricing::PerUnit(30_000),
        quantity: 50,
        interval_months: 12,
        tax: Tax::Added,
        is_invoiced: true,
        seat_change: Some((0, true)),
        period_count: 2,
        ..Setup::default()
    };
    insta::assert_snapshot!("enterprise", format_inbox(&setup, "messages.invoice_issued.owner = 'billhook'"));
}

#[test]
fn a_buyer_in_another_currency() {
    let setup = Setup { pricing: Pricing::PerUnit(2500), tax: Tax::Included, is_converted: true, ..Setup::default() };
    insta::assert_snapshot!("converted", format_inbox(&setup, ""));
}

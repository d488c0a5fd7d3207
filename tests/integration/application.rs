//! Contacts, access and activation.

use billhook_domain::{Id, StateSnapshot};
use billhook_testkit::providers::Fault;
use billhook_testkit::story::{DAY, HOUR, MINUTE};
use rand::seq::SliceRandom;
use serde_json::{Value, json};

use crate::channels::list_webhooks;
use crate::harness::*;
use crate::lifecycles::create_rng;

fn sorted(mut list: Vec<String>) -> Vec<String> {
    list.sort();
    list
}

#[tokio::test]
async fn account_messages_are_sent_once_per_contact_and_suppressed_for_all_when_stale() {
    let (env, mut s) = (TestEnvironment::started("").await.with_console().await, new_story());
    let [customer, subscription, invoice] = add_subscriber(&mut s);
    let contact = |id: &str, email: &str| json!({"id": id, "email": email});
    let german = json!({"id": "1", "email": "a@example.com", "name": "Alex", "language": "de", "time_zone": "Pacific/Kiritimati"});
    let mut contacts =
        vec![german, contact("2", "b@example.com"), contact("3", "B@example.com"), contact("4", "gone@example.com")];
    env.put_contacts(&customer, json!({"contacts": contacts})).await;
    s.fail_invoice(&invoice, 1, Some(3 * DAY));
    env.deliver_story(&mut s, MINUTE).await;
    contacts.pop();
    env.put_contacts(&customer, json!({"contacts": contacts})).await;
    env.run_until(HOUR).await;
    assert_eq!(sorted(env.list_recipients()), ["a@example.com", "b@example.com"]);
    let to_alex = env.list_emails().into_iter().find(|email| email.to == "a@example.com").unwrap();
    assert!(to_alex.text.contains("Alex") && to_alex.text.contains("6. März 2026"), "{}", to_alex.text);

    // Earlier notices are not resent to a new contact or address, and the copies for two contacts count as one notice.
    let contacts = [contact("1", "new@example.com"), contact("2", "b@example.com"), contact("5", "e@example.com")];
    env.put_contacts(&customer, json!({"contacts": contacts})).await;
    assert_eq!(env.run_bulk("replay", json!({})).await[1], 0);
    env.provider.state().faults.extend([Fault::Busy; 3]);
    s.at(3 * DAY).fail_invoice(&invoice, 2, None);
    env.deliver_story(&mut s, 3 * DAY + 2 * MINUTE).await;
    env.put_contacts(&customer, json!({"contacts": contacts[1..]})).await;
    env.run_until(4 * DAY).await;
    assert_eq!(sorted(env.list_recipients().split_off(2)), ["b@example.com", "e@example.com"]);
    assert_eq!(env.list_reasons().await, ["its contact was removed"]);

    // The payment suppresses every pending copy, and the receipt is sent only to the payer.
    env.provider.state().faults.extend([Fault::Busy; 2]);
    s.at(6 * DAY).fail_invoice(&invoice, 3, None);
    s.at(6 * DAY + 2 * MINUTE + 1).pay_invoice(&invoice);
    let price = s.at(7 * DAY).add_price("Max", 9900);
    s.update_subscription(&subscription, s.build_items(&price, 1, 30 * DAY));
    env.deliver_story(&mut s, 8 * DAY).await;
    assert_eq!(sorted(env.list_recipients().split_off(4)), ["b@example.com", "e@example.com", "kim@example.com"]);
}

#[tokio::test]
async fn invalid_contact_is_rejected_with_the_field_name() {
    let env = TestEnvironment::new("resend", "").await.with_console().await;
    for (field, value) in [
        ("email", json!("a@x.example, b@x.example")),
        ("phone", json!("0415 555")),
        ("time_zone", json!("CET+1x")),
        ("sms_consent", json!(true)),
        ("id", json!("1")),
    ] {
        let mut contact = json!({"id": "2", "email": "b@example.com"});
        contact[field] = value;
        let request = env
            .build_console_request(reqwest::Method::PUT, "/api/v1/customers/cus_1/contacts")
            .bearer_auth(ADMIN_TOKEN);
        let reply =
            request.json(&json!({"contacts": [{"id": "1", "email": "a@example.com"}, contact]})).send().await.unwrap();
        assert!(
            reply.status() == 400 && reply.text().await.unwrap().contains(&format!("contacts[1].{field}")),
            "{field}"
        );
    }
    assert_eq!(env.get_json("/customers/cus_1/contacts").await["contacts"], json!([]));
}

#[tokio::test]
async fn access_is_right_for_every_status() {
    let (env, mut s) = (TestEnvironment::started("").await.with_console().await, new_story());
    let price = s.add_price("Pro", 4900);
    let day = |days: i64| json!(time(days * DAY));
    let cases = [
        (json!({"status": "active"}), true, "active", day(30)),
        (json!({"status": "trialing", "trial_end": s.time(14 * DAY)}), true, "trialing", day(14)),
        (json!({"cancel_at_period_end": true}), true, "cancelling", day(30)),
        (json!({"cancel_at": s.time(HOUR)}), false, "ended", Value::Null),
        (json!({"status": "past_due"}), true, "grace", day(7)),
        (json!({"status": "past_due", "cancel_at": s.time(2 * DAY)}), true, "grace", day(2)),
        (json!({"status": "unpaid"}), false, "unpaid", Value::Null),
        (json!({"status": "paused"}), false, "paused", Value::Null),
        (json!({"status": "incomplete"}), false, "incomplete", Value::Null),
        (json!({"status": "incomplete_expired"}), false, "ended", Value::Null),
        (json!({"status": "canceled"}), false, "ended", Value::Null),
        (json!({"status": "from_the_future"}), false, "unknown", Value::Null),
    ];
    let customers = cases.clone().map(|(fields, ..)| {
        let customer = s.add_customer("kim@example.com");
        s.add_subscription(&customer, &price, json!({"status": "canceled"}));
        s.add_subscription(&customer, &price, fields);
        customer
    });
    // The provider rejects every email, which must not affect access.
    env.provider.state().faults.extend([Fault::Rejected; 9]);
    env.deliver_story(&mut s, DAY).await;
    for (customer, (fields, allowed, reason, until)) in customers.iter().zip(cases) {
        let products = Vec::from_iter(allowed.then(|| s.get_field(&price, "/product")));
        let expected = json!({"allowed": allowed, "reason": reason, "until": until, "products": products, "livemode": true, "confirmed_at": day(0)});
        assert_eq!(env.get_json(&format!("/customers/{customer}/access")).await, expected, "{fields}");
    }
    for path in ["/customers/cus_nobody/access".to_owned(), format!("/customers/{}/access?mode=test", customers[0])] {
        assert_eq!(env.get_json(&path).await["reason"], "no_subscription");
    }
    assert!(env.run_command(&format!("access {}", customers[4])).await.contains("grace"));
}

#[test]
fn access_is_the_same_in_any_order_of_events() {
    let mut s = new_story();
    let [customer, subscription, _] = add_subscriber(&mut s);
    for (day, changes) in [
        (1, json!({"status": "past_due"})),
        (3, json!({"status": "active"})),
        (10, json!({"status": "past_due"})),
        (12, json!({"metadata": {"a": "b"}})),
    ] {
        s.at(day * DAY).update_subscription(&subscription, changes);
    }
    let settings = billhook_config::Settings::new("", SETTINGS, []).unwrap();
    let policy = &settings.read_policies().unwrap().accounts[&Id::default()];
    for seed in 0..100 {
        let mut deliveries = [s.deliveries.clone(), s.deliveries[seed % 7..].to_vec()].concat();
        deliveries.shuffle(&mut create_rng(seed as u64));
        deliveries.iter_mut().zip(0..).for_each(|(delivery, offset)| delivery.received_at = s.time(13 * DAY + offset));
        let simulation = simulate(&settings, &deliveries, 14 * DAY);
        let (state_snapshot, customer): (&StateSnapshot, Id) =
            (simulation.state_snapshot.values().next().unwrap(), customer.as_str().into());
        let at = |now| {
            let access = policy.get_access_rules().compute_access(
                None,
                state_snapshot.find_referencing(&customer).filter_map(|id| state_snapshot.get_record(id)),
                |_| None,
                time(now),
            );
            (access.allowed, access.until)
        };
        assert_eq!([at(17 * DAY - 1), at(17 * DAY)], [(true, Some(time(17 * DAY))), (false, None)], "seed {seed}");
    }
}

#[tokio::test]
async fn every_access_change_sends_a_webhook_including_time_based_changes() {
    let (mut env, mut s) = (
        TestEnvironment::new("resend", "webhooks.app.events = ['access_changed']\naccess.grace = '3d'").await,
        new_story(),
    );
    let app = env.attach_fake("webhook", "webhooks.app");
    let env = env.with_pipeline_services().await.with_console().await;
    let [_, subscription, _] = add_subscriber(&mut s);
    s.at(DAY).update_subscription(&subscription, json!({"status": "past_due"}));
    s.at(2 * DAY).update_subscription(&subscription, json!({"metadata": {"a": "b"}}));
    env.deliver_story(&mut s, 5 * DAY).await;
    // Neither a replay nor pausing customer email affects the `access_changed` webhooks.
    env.run_bulk("replay", json!({})).await;
    env.post("/sending/pause", json!({})).await;
    app.state().faults.push_back(Fault::Busy);
    s.at(5 * DAY).update_subscription(&subscription, json!({"status": "unpaid"}));
    s.at(5 * DAY + 1).update_subscription(&subscription, json!({"status": "active"}));
    env.deliver_story(&mut s, 5 * DAY + MINUTE).await;
    let webhooks =
        list_webhooks(&app).iter().map(|hook| json!([hook["data"]["reason"], hook["timestamp"]])).collect::<Value>();
    assert_eq!(
        webhooks,
        json!([
            ["active", time(-60)],
            ["grace", time(DAY)],
            ["past_due", time(4 * DAY)],
            ["active", time(5 * DAY + 1)]
        ])
    );
}

#[tokio::test]
async fn a_workspace_is_activated_once_by_the_payment_and_the_application_in_either_order() {
    let (env, mut s) = (
        TestEnvironment::started("messages.workspace_activated.owner = 'billhook'").await.with_console().await,
        new_story(),
    );
    let ([early, renewed, first], [late, _, second]) = (add_subscriber(&mut s), add_subscriber(&mut s));
    let provision = async |customer: &str| {
        let request =
            env.build_console_request(reqwest::Method::POST, &format!("/api/v1/customers/{customer}/provisioned"));
        assert_eq!(
            request.bearer_auth(ADMIN_TOKEN).send().await.unwrap().json::<Value>().await.unwrap()["provisioned"],
            true
        );
    };
    let activated = async || {
        env.query_column(
            "SELECT customer_id FROM messages WHERE kind = 'workspace_activated' AND state = 'sent' ORDER BY raised_at",
        )
        .await
    };
    provision(&early).await;
    s.pay_invoice(&second);
    env.deliver_story(&mut s, HOUR).await;
    assert_eq!(activated().await, [""; 0]);
    provision(&late).await;
    s.at(2 * HOUR).pay_invoice(&first);
    let next = s.at(DAY).add_invoice(&renewed, json!({}));
    s.pay_invoice(&next);
    env.deliver_story(&mut s, DAY).await;
    provision(&late).await;
    env.run_until(2 * DAY).await;
    assert_eq!(activated().await, [late, early]);
    assert_eq!(env.list_emails().iter().filter(|email| email.subject == "Your Acme workspace is ready").count(), 2);
}

#[tokio::test]
async fn access_end_webhook_uses_a_lengthened_grace_period() {
    let (mut env, mut s) =
        (TestEnvironment::new("resend", "webhooks.app.events = ['access_changed']").await, new_story());
    let app = env.attach_fake("webhook", "webhooks.app");
    let mut env = env.with_pipeline_services().await;
    let [_, subscription, _] = add_subscriber(&mut s);
    s.at(DAY).update_subscription(&subscription, json!({"status": "past_due"}));
    env.deliver_story(&mut s, 2 * DAY).await;
    env.set("BILLHOOK_ACCESS__GRACE", "10d");
    env.restart("interpreter").await;
    env.run_until(20 * DAY).await;
    let last = list_webhooks(&app).pop().unwrap();
    assert_eq!(json!([last["data"]["allowed"], last["timestamp"]]), json!([false, time(11 * DAY)]));
}

#[tokio::test]
async fn access_end_webhook_uses_a_shortened_grace_period() {
    let (mut env, mut s) =
        (TestEnvironment::new("resend", "webhooks.app.events = ['access_changed']").await, new_story());
    let app = env.attach_fake("webhook", "webhooks.app");
    let mut env = env.with_pipeline_services().await;
    let [_, subscription, _] = add_subscriber(&mut s);
    s.at(DAY).update_subscription(&subscription, json!({"status": "past_due"}));
    env.deliver_story(&mut s, 2 * DAY).await;
    let hook_count = list_webhooks(&app).len();
    env.set("BILLHOOK_ACCESS__GRACE", "3d");
    env.restart("interpreter").await;
    wait_until("the new deadline is announced", async || list_webhooks(&app).len() > hook_count).await;
    env.run_until(5 * DAY).await;
    let last = list_webhooks(&app).pop().unwrap();
    assert_eq!(json!([last["data"]["allowed"], last["timestamp"]]), json!([false, time(4 * DAY)]));
}

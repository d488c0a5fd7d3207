//! Processes with old and new settings side by side, and work whose settings were removed.

use billhook_testkit::story::{HOUR, Story};
use billhook_testkit::stripe::Endpoint;

use crate::harness::*;

const EUROPE_ACCOUNT_SETTINGS: &str =
    "[accounts.europe]\nstripe = { account_id = 'acct_eu', webhook_secret = 'whsec_eu' }\n";

async fn deliver_to_europe(env: &TestEnvironment, s: &mut Story) {
    let endpoint = Endpoint::new(env.url("/webhooks/stripe/europe"), "whsec_eu").unwrap();
    for delivery in s.deliveries.drain(..) {
        assert_eq!(endpoint.deliver(delivery.event.to_string()).await.unwrap().0, 200);
    }
}

#[tokio::test]
async fn old_processes_leave_a_new_accounts_events_to_the_new_ones() {
    let (mut env, mut s) = (TestEnvironment::new("smtp", "").await, new_story());
    let _old_pods = env.start_pods().await;
    env.text += EUROPE_ACCOUNT_SETTINGS;
    // Ingress is updated first, so for a while no interpreter knows the account.
    let _new_ingress = env.start_pod("ingress").await;
    add_guest_purchases(&mut s, 0..10);
    deliver_to_europe(&env, &mut s).await;
    env.wait_until_idle().await;
    let _new_pods = [env.start_pod("interpreter").await, env.start_pod("mailer").await];
    add_guest_purchases(&mut s, 10..30);
    deliver_to_europe(&env, &mut s).await;
    env.run_until(HOUR).await;
    assert_eq!((env.count_states().await, env.count_distinct_emails()), (vec!["sent 30".into()], (30, 30)));
}

#[tokio::test]
async fn old_processes_in_shadow_mode_capture_nothing_once_a_live_one_runs() {
    let (mut env, mut s) = (TestEnvironment::new("smtp", "").await.with("BILLHOOK_DELIVERY", "shadow"), new_story());
    let _old_pods = env.start_pods().await;
    env.set("BILLHOOK_DELIVERY", "live");
    let _new_pods = env.start_pods().await;
    add_guest_purchases(&mut s, 0..30);
    env.deliver_all(&mut s).await;
    env.wait_for_states(&["sent 30"]).await;
    assert_eq!(env.count_distinct_emails(), (30, 30));
}

#[tokio::test]
async fn an_old_interpreter_holds_no_message_of_a_channel_that_a_new_mailer_has_added() {
    let (mut env, mut s) = (TestEnvironment::new("resend", "").await, new_story());
    env.start("ingress").await;
    env.start("interpreter").await;
    env.text += "messages.payment_failed.draft_above = ['1 USD']";
    let gmail = env.attach_fake("gmail", "gmail");
    env.start("mailer").await;
    let [.., invoice] = add_subscriber(&mut s);
    s.fail_invoice(&invoice, 1, None);
    env.deliver_story(&mut s, 0).await;
    env.set_clock(time(HOUR)).await;
    let drafts = "SELECT state FROM messages WHERE channel = 'draft'";
    wait_until("the notice has become a draft", async || !env.query_column(drafts).await.is_empty()).await;
    env.set_clock(time(2 * HOUR)).await;
    // Longer than the interval at which an interpreter looks for messages without a queue.
    tokio::time::sleep(std::time::Duration::from_secs(4)).await;
    env.restart("interpreter").await;
    wait_until("the draft is created", async || gmail.inbox().emails().len() == 1).await;
}

#[tokio::test]
async fn old_processes_take_over_again_when_the_new_ones_stop() {
    let (mut env, mut s) = (TestEnvironment::new("smtp", "").await, new_story());
    let _old_pods = env.start_pods().await;
    env.text += EUROPE_ACCOUNT_SETTINGS;
    for service in ["interpreter", "mailer"] {
        env.start_pod(service).await.stop().await;
    }
    add_guest_purchases(&mut s, 0..5);
    env.deliver_all(&mut s).await;
    env.wait_for_states(&["sent 5"]).await;
}

#[tokio::test]
async fn the_messages_of_a_removed_account_or_destination_are_held_and_can_be_cancelled() {
    let (mut env, mut s) = (
        TestEnvironment::new("resend", &format!("webhooks.app.events = ['checkout_paid']\n{EUROPE_ACCOUNT_SETTINGS}"))
            .await,
        new_story(),
    );
    let _destination = env.attach_fake("webhook", "webhooks.app");
    env.start("ingress").await;
    env.start("interpreter").await;
    add_guest_purchases(&mut s, 0..1);
    deliver_to_europe(&env, &mut s).await;
    add_guest_purchases(&mut s, 1..2);
    env.deliver_all(&mut s).await;
    env.wait_for_states(&["pending 4"]).await;

    env.text = SETTINGS.into();
    env.variables.retain(|name, _| !name.starts_with("BILLHOOK_WEBHOOKS__"));
    env.restart("interpreter").await;
    let (status, out, _) = env.try_run_command("audit").await;
    assert!(status == 1 && out.contains("settings"), "{out}");
    env.start("mailer").await;
    env.wait_for_states(&["pending 3", "sent 1"]).await;
    env.set_clock(time(5 * 60)).await;
    env.wait_for_states(&["held 3", "sent 1"]).await;
    assert!(env.list_reasons().await.iter().all(|reason| reason.contains("no longer in the settings")));
    for id in env.query_column("SELECT id::text FROM messages WHERE state = 'held'").await {
        env.run_command(&format!("cancel {id} -m removed")).await;
    }
    env.run_until(HOUR).await;
    assert_eq!(env.count_states().await, ["cancelled 3", "sent 1"]);
}

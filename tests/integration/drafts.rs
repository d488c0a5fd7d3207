//! Gmail drafts.

use std::process::Stdio;

use billhook_testkit::providers::{API_KEY, Fault};
use billhook_testkit::story::{DAY, HOUR, MINUTE};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::commands::build_cli_command;
use crate::harness::*;

#[tokio::test]
async fn large_failed_payment_creates_one_draft_that_is_deleted_when_stale() {
    let (mut env, mut s) =
        (TestEnvironment::new("resend", "messages.payment_failed.draft_above = ['100 USD']").await, new_story());
    let gmail = env.attach_fake("gmail", "gmail");
    let env = env.with_pipeline_services().await.with_console().await;
    let [customer, subscription, small] = add_subscriber(&mut s);
    let contacts = json!([{"id": "1", "email": "a@example.com"}, {"id": "2", "email": "b@example.com"}]);
    env.put_contacts(&customer, json!({"contacts": contacts})).await;
    let [lost, sent] =
        [(); 2].map(|()| s.add_invoice(&subscription, json!({"amount_due": 10_001, "amount_remaining": 10_001})));
    gmail.state().faults.push_back(Fault::DropReply);
    s.fail_invoice(&small, 1, None);
    s.fail_invoice(&lost, 1, None);
    s.at(HOUR).fail_invoice(&sent, 1, None);
    s.emit("invoice.payment_failed", &sent, json!({}));
    env.deliver_story(&mut s, DAY).await;
    let drafts = gmail.inbox().emails();
    assert_eq!(
        Vec::from_iter(drafts.iter().map(|draft| format!("{} {}", draft.to, draft.bcc))),
        ["a@example.com b@example.com"; 2]
    );
    assert_eq!(env.list_emails().len(), 2);

    // Simulate a user sending the second draft. Both invoices are then paid.
    assert!(gmail.inbox().remove(&drafts[1].provider_id));
    s.at(DAY + MINUTE).pay_invoice(&lost);
    env.deliver_story(&mut s, DAY + 2 * MINUTE).await;
    s.at(DAY + HOUR).pay_invoice(&sent);
    env.deliver_story(&mut s, DAY + 2 * HOUR).await;
    let states = env.query_column("SELECT state FROM messages WHERE channel = 'draft' ORDER BY raised_at").await;
    let reasons = env.query_reasons("channel = 'draft'").await;
    let outcomes = Vec::from_iter(states.iter().zip(reasons).map(|(state, reason)| format!("{state}: {reason}")));
    assert_eq!(
        outcomes,
        [
            "suppressed_stale: the invoice is paid, so its draft was deleted",
            "sent: somebody has sent or deleted its draft"
        ]
    );
    assert_eq!(
        (gmail.inbox().emails().len(), env.store.get_next_due_time().await.unwrap().filter(|&due| due < time(9 * DAY))),
        (0, None)
    );
}

#[tokio::test]
async fn the_gmail_command_obtains_a_refresh_token() {
    let (mut env, directory) = (TestEnvironment::new("resend", "").await, tempfile::tempdir().unwrap());
    let _gmail = env.attach_fake("gmail", "gmail");
    env.variables.remove("BILLHOOK_GMAIL__REFRESH_TOKEN");
    let mut command = build_cli_command(&env, directory.path(), "gmail")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut lines, mut url) = (BufReader::new(command.stderr.take().unwrap()).lines(), String::new());
    while !url.starts_with("http") {
        url = lines.next_line().await.unwrap().unwrap();
    }
    let back = get_http_client().get(url).send().await.unwrap().headers()["location"].to_str().unwrap().to_owned();
    for (url, answer) in [(back.replace("state=", "state=x"), "not the answer"), (back, "close this tab")] {
        assert!(get_http_client().get(url).send().await.unwrap().text().await.unwrap().contains(answer));
    }
    assert_eq!(
        command.wait_with_output().await.unwrap().stdout,
        format!("BILLHOOK_GMAIL__REFRESH_TOKEN={API_KEY}\n").as_bytes()
    );
}

#[tokio::test]
async fn an_unsent_draft_does_not_count_as_a_notice() {
    let (mut env, mut s) = (TestEnvironment::new("resend", "messages.payment_failed.draft = true").await, new_story());
    let gmail = env.attach_fake("gmail", "gmail");
    let env = env.with_pipeline_services().await;
    let [_, subscription, unsent] = add_subscriber(&mut s);
    let sent = s.add_invoice(&subscription, json!({}));
    s.fail_invoice(&unsent, 1, None);
    s.at(HOUR).fail_invoice(&unsent, 2, None);
    s.at(2 * HOUR).fail_invoice(&sent, 1, None);
    env.deliver_story(&mut s, 3 * HOUR).await;
    let [_, second] = &gmail.inbox().emails()[..] else { panic!("{:?}", env.list_reasons().await) };
    assert!(gmail.inbox().remove(&second.provider_id));
    s.at(4 * HOUR).pay_invoice(&unsent);
    s.at(5 * HOUR).pay_invoice(&sent);
    env.deliver_story(&mut s, 6 * HOUR).await;
    assert_eq!(env.list_messages().await[3..], ["receipt sent", "payment_recovered sent"]);
}

#[tokio::test]
async fn draft_is_addressed_to_the_current_contacts() {
    let (mut env, mut s) = (TestEnvironment::new("resend", "messages.payment_failed.draft = true").await, new_story());
    let gmail = env.attach_fake("gmail", "gmail");
    let env = env.with_pipeline_services().await.with_console().await;
    let [customer, _, invoice] = add_subscriber(&mut s);
    let keep = async |names: &[&str]| {
        let contacts =
            Vec::from_iter(names.iter().map(|name| json!({"id": name, "email": format!("{name}@example.com")})));
        env.put_contacts(&customer, json!({"contacts": contacts})).await;
    };
    let drafts = || Vec::from_iter(gmail.inbox().emails().iter().map(|draft| format!("{} {}", draft.to, draft.bcc)));
    keep(&["a", "bounced", "b", "c"]).await;
    gmail.state().faults.push_back(Fault::Busy);
    s.fail_invoice(&invoice, 1, None);
    env.deliver_story(&mut s, 2 * MINUTE).await;
    assert_eq!(env.list_messages().await, ["payment_failed retry_wait"]);
    env.execute("INSERT INTO suppressions (scope, address, cause, message_id, home, suppressed_at) SELECT scope, 'bounced@example.com', 'a hard bounce', id, '', now() FROM messages").await;
    keep(&["bounced", "b", "c"]).await;
    env.run_until(HOUR).await;
    assert_eq!(drafts(), ["b@example.com c@example.com"]);
    keep(&["b"]).await;
    env.run_until(DAY).await;
    assert_eq!(drafts(), ["b@example.com "]);
}

#[tokio::test]
async fn a_draft_that_nobody_sends_in_60_days_is_deleted() {
    let (mut env, mut s) = (TestEnvironment::new("resend", "messages.payment_failed.draft = true").await, new_story());
    let gmail = env.attach_fake("gmail", "gmail");
    let env = env.with_pipeline_services().await;
    let [.., invoice] = add_subscriber(&mut s);
    s.fail_invoice(&invoice, 1, None);
    env.deliver_story(&mut s, HOUR).await;
    assert_eq!(gmail.inbox().emails().len(), 1);
    env.set_clock(time(61 * DAY)).await;
    env.wait_for_states(&["suppressed_stale 1"]).await;
    assert_eq!(gmail.inbox().emails(), []);
}

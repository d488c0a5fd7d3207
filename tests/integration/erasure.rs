//! Tests that erasure also removes personal data outside the customer's own records.

use billhook_testkit::providers::Report;
use billhook_testkit::story::HOUR;
use reqwest::Method;
use serde_json::json;

use crate::deliveries::build_report;
use crate::harness::*;

#[tokio::test]
async fn erasure_redacts_a_guests_name_from_audit_reasons_and_can_include_other_purchases() {
    let (env, mut s) = (TestEnvironment::started("").await.with_console().await, new_story());
    let [first, second] = [(); 2].map(|()| {
        let session = s.add_checkout_session("guest@example.org", json!({"customer_details": {"name": "Zoë Müller"}}));
        s.emit("checkout.session.completed", &session, json!({}));
        session
    });
    env.deliver_story(&mut s, HOUR).await;
    build_report(&env, &env.list_emails()[0], Report::HardBounce, HOUR).await;
    env.post("/suppressions/lift", json!({"address": "guest@example.org", "reason": "Zoe has a new mailbox"})).await;

    let (cookie, _) = crate::console::sign_in(&env, ADMIN_TOKEN).await.unwrap();
    let page = env
        .build_console_request(Method::GET, &format!("/customers/{first}"))
        .header("Cookie", cookie)
        .send()
        .await
        .unwrap();
    let page = page.text().await.unwrap();
    assert!(page.contains(&format!(r#"name="also" value="{second}""#)), "{page}");
    let erasure = json!({"also": second, "reason": "request from MUELLER, zoe, ticket 4711"});
    env.post(&format!("/customers/{first}/erase"), erasure).await;
    let reasons = env.query_column("SELECT reason FROM actions").await.join("\n").to_lowercase();
    assert!(reasons.contains("ticket 4711") && !reasons.contains("zo") && !reasons.contains("ller"), "{reasons}");
    assert_eq!(env.query_column("SELECT id FROM objects o WHERE o::text LIKE '%guest@%'").await, [""; 0]);
}

#[tokio::test]
async fn an_erasure_deletes_the_persons_gmail_draft() {
    let (mut env, mut s) =
        (TestEnvironment::new("resend", "messages.payment_failed.draft_above = ['1 USD']").await, new_story());
    let gmail = env.attach_fake("gmail", "gmail");
    let env = env.with_pipeline_services().await;
    let [customer, _, invoice] = add_subscriber(&mut s);
    s.fail_invoice(&invoice, 1, None);
    env.deliver_story(&mut s, HOUR).await;
    assert_eq!(gmail.inbox().emails().len(), 1);
    env.run_command(&format!("erase {customer} --yes -m request")).await;
    env.wait_until_idle().await;
    assert_eq!(gmail.inbox().emails(), []);
}

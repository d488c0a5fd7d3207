//! Tests of the signed links that emails use when a brand has no billing page.

use billhook_testkit::story::{DAY, HOUR, Story};
use reqwest::Method;
use serde_json::json;

use crate::commands::{build_cli_command, run};
use crate::harness::*;

const PUBLIC_URL: &str = "https://billing.acme.example";

/// Sends a failure notice from a brand with no billing page. Returns the environment, story, customer id and invoice
/// id.
async fn send_failure_notice(variables: &[(&str, &str)]) -> (TestEnvironment, Story, String, String) {
    let (mut env, mut s) = (TestEnvironment::new("resend", "").await, new_story());
    env.text = env.text.replace("brand.billing_url", "brand.support_url");
    variables.iter().for_each(|(name, value)| env.set(name, value));
    let env = env.with_pipeline_services().await;
    let [customer, _, invoice] = add_subscriber(&mut s);
    s.fail_invoice(&invoice, 1, None);
    env.deliver_story(&mut s, HOUR).await;
    (env, s, customer, invoice)
}

const LINK_VARIABLES: [(&str, &str); 2] =
    [("BILLHOOK_INGRESS__PUBLIC_URL", PUBLIC_URL), ("STRIPE_API_KEY", "rk_live_1")];

fn list_link_paths(env: &TestEnvironment, email: usize) -> Vec<String> {
    env.list_emails()[email].text.lines().filter_map(|line| line.strip_prefix(PUBLIC_URL)).map(str::to_owned).collect()
}

/// Requests `path`, and returns the status and the `Location` header, or the body if there is no redirect.
async fn open_link(env: &TestEnvironment, method: Method, path: &str) -> (u16, String) {
    let reply = get_http_client()
        .request(method, env.url(path))
        .header("Accept-Language", "sv, en;q=0.8, de;q=0.5")
        .send()
        .await
        .unwrap();
    assert_eq!(
        (&reply.headers()["referrer-policy"], &reply.headers()["cache-control"]),
        (&"no-referrer".parse().unwrap(), &"no-store".parse().unwrap())
    );
    let (status, location) =
        (reply.status().as_u16(), reply.headers().get("location").map(|url| url.to_str().unwrap().to_owned()));
    (status, location.unwrap_or(reply.text().await.unwrap()))
}

#[tokio::test]
async fn get_has_no_side_effects_and_post_redirects_by_the_current_state() {
    let (env, mut s, customer, invoice) = send_failure_notice(&LINK_VARIABLES).await;
    let [pay, method] = &list_link_paths(&env, 0)[..] else { panic!("{}", env.list_emails()[0].text) };
    assert!(
        pay.starts_with("/billing/pay/")
            && !env.list_emails()[0].html.contains(&invoice)
            && !env.list_emails()[0].html.contains(&customer)
    );
    env.stripe.state().requests.clear();
    for path in [pay, method] {
        let (status, page) = open_link(&env, Method::GET, path).await;
        assert!(status == 200 && page.contains(r#"<form method="post">"#) && !page.contains("<script"), "{page}");
        assert_eq!(open_link(&env, Method::HEAD, path).await.0, 200);
    }
    assert_eq!(env.stripe.state().requests.len(), 0);

    env.stripe.put(
        &s.emit("invoice.updated", &invoice, json!({"hosted_invoice_url": "https://invoice.stripe.com/i/fresh"}))
            .object,
    );
    assert_eq!(open_link(&env, Method::POST, pay).await, (303, "https://invoice.stripe.com/i/fresh".into()));
    let sessions = [open_link(&env, Method::POST, method).await, open_link(&env, Method::POST, method).await];
    assert!(
        sessions[0] != sessions[1] && sessions.iter().all(|(_, url)| url.starts_with("https://billing.stripe.com/")),
        "{sessions:?}"
    );
    let form = env.stripe.state().requests.last().unwrap().form.clone();
    assert!(form.contains(&format!("customer={customer}")) && form.contains("=payment_method_update"), "{form}");

    env.stripe.state().forbidden.push("invoices");
    assert_eq!(open_link(&env, Method::POST, pay).await.0, 503);
    env.stripe.state().forbidden.clear();
    s.at(HOUR).pay_invoice(&invoice);
    env.deliver_story(&mut s, HOUR).await;
    assert!(open_link(&env, Method::POST, pay).await.1.contains("This invoice is already paid"));
    // A receipt links to its invoice, and to the page that asks for proof of the mailbox before any cancellation.
    let [receipt, cancel] = &list_link_paths(&env, 1)[..] else { panic!("{}", env.list_emails()[1].text) };
    assert!(cancel.starts_with("/billing/subscription/"), "{cancel}");
    assert_eq!(open_link(&env, Method::POST, receipt).await, (303, "https://invoice.stripe.com/i/fresh".into()));
}

async fn assert_link_rejected(env: &TestEnvironment, path: &str, status: u16) {
    env.stripe.state().requests.clear();
    for method in [Method::GET, Method::POST] {
        let (actual_status, page) = open_link(env, method, path).await;
        assert!(
            actual_status == status && page.contains("most recent email") && !page.contains("<form"),
            "{path}: {actual_status} {page}"
        );
    }
    assert_eq!(env.stripe.state().requests.len(), 0);
}

#[tokio::test]
async fn forged_wrong_purpose_expired_or_revoked_link_is_rejected() {
    let (env, _, customer, _) = send_failure_notice(&LINK_VARIABLES).await;
    let pay = &list_link_paths(&env, 0)[0];
    let altered =
        |at: usize| format!("{}{}{}", &pay[..at], if &pay[at..=at] == "A" { "B" } else { "A" }, &pay[at + 1..]);
    let (other_installation, ..) = send_failure_notice(&LINK_VARIABLES).await;
    for path in [
        altered(14),
        altered(pay.len() - 1),
        pay[..pay.len() - 4].into(),
        list_link_paths(&other_installation, 0).remove(0),
    ] {
        assert_link_rejected(&env, &path, 404).await;
    }
    for purpose in ["subscription", "invoice", "payment-method", "admin"] {
        assert_link_rejected(&env, &pay.replace("/pay/", &format!("/{purpose}/")), 404).await;
    }

    env.set_clock(time(31 * DAY)).await;
    assert_link_rejected(&env, pay, 410).await;
    env.set_clock(time(29 * DAY)).await;
    assert_eq!(open_link(&env, Method::POST, pay).await.0, 303);
    let directory = tempfile::tempdir().unwrap();
    assert_eq!(
        run(build_cli_command(&env, directory.path(), &format!("links revoke {customer} -m forwarded"))).await.0,
        0
    );
    assert_link_rejected(&env, pay, 410).await;
}

#[tokio::test]
async fn the_archive_gets_no_link_into_a_customers_account() {
    let (env, mut s, _, invoice) = send_failure_notice(&[
        LINK_VARIABLES[0],
        LINK_VARIABLES[1],
        ("BILLHOOK_BRAND__ARCHIVE", "archive@acme.example"),
    ])
    .await;
    s.at(HOUR).pay_invoice(&invoice);
    env.deliver_story(&mut s, HOUR).await;
    assert_eq!(env.list_emails().iter().map(|email| &*email.bcc).collect::<Vec<_>>(), ["", "archive@acme.example"]);
}

#[tokio::test]
async fn without_both_a_public_url_and_a_key_the_button_is_stripes_invoice_page() {
    for variables in [&LINK_VARIABLES[..1], &LINK_VARIABLES[1..]] {
        let (env, ..) = send_failure_notice(variables).await;
        let text = &env.list_emails()[0].text;
        assert!(
            text.contains("Pay this invoice:\nhttps://invoice.stripe.com/i/sample") && !text.contains(PUBLIC_URL),
            "{text}"
        );
    }
}

#[tokio::test]
async fn the_console_shows_an_email_without_the_tokens_of_its_links() {
    let (env, ..) = send_failure_notice(&LINK_VARIABLES).await;
    let (env, sent) = (env.with_console().await, |env: &TestEnvironment| env.list_emails().remove(0));
    let mut expected = sent(&env).html;
    for path in list_link_paths(&env, 0) {
        expected = expected.replace(path.rsplit('/').next().unwrap(), "hidden");
    }
    let shown = env.get_json(&format!("/messages/{}", sent(&env).message_id)).await;
    assert!(expected != sent(&env).html && shown["email"]["html"] == expected);
    assert!(list_link_paths(&env, 0).iter().all(|path| !shown.to_string().contains(path.rsplit('/').next().unwrap())));
}

/// Sends a `trial_started` email, and returns the environment and the path of the email's subscription link.
async fn send_subscription_link() -> (TestEnvironment, String) {
    let (mut env, mut s) = (TestEnvironment::new("resend", "").await, new_story());
    env.text = env.text.replace("brand.billing_url", "brand.support_url");
    LINK_VARIABLES.iter().for_each(|(name, value)| env.set(name, value));
    let env = env.with_pipeline_services().await;
    let (customer, price) = (s.add_customer("kim@example.com"), s.add_price("Pro", 4900));
    s.add_subscription(&customer, &price, json!({"status": "trialing", "trial_end": s.time(60 * DAY)}));
    env.deliver_story(&mut s, HOUR).await;
    let path = list_link_paths(&env, 0).into_iter().find(|path| path.starts_with("/billing/subscription/")).unwrap();
    (env, path)
}

#[tokio::test]
async fn full_portal_requires_a_short_lived_link_mailed_to_the_recipient() {
    let (env, subscription) = send_subscription_link().await;
    for _ in 0..3 {
        assert_eq!(open_link(&env, Method::POST, &subscription).await.0, 200);
    }
    env.wait_until_idle().await;
    assert!(!env.stripe.state().requests.iter().any(|request| request.path.contains("billing_portal")));
    assert_eq!(env.list_recipients(), ["kim@example.com"; 2]);

    let [portal] = &list_link_paths(&env, 1)[..] else { panic!("{}", env.list_emails()[1].text) };
    let (status, location) = open_link(&env, Method::POST, portal).await;
    assert!(status == 303 && location.starts_with("https://billing.stripe.com/"), "{status} {location}");
    assert_link_rejected(&env, &subscription.replace("/subscription/", "/portal/"), 404).await;
    env.set_clock(time(HOUR + 16 * 60)).await;
    assert_eq!(open_link(&env, Method::POST, portal).await.0, 410);
}

#[tokio::test]
async fn a_forwarded_email_can_cause_only_five_portal_links_a_day() {
    let (env, subscription) = send_subscription_link().await;
    for hour in 2..10 {
        env.run_until(hour * HOUR).await;
        open_link(&env, Method::POST, &subscription).await;
    }
    env.wait_until_idle().await;
    assert_eq!(env.list_emails().len(), 1 + 5);
}

#[tokio::test]
async fn a_resend_to_another_address_carries_no_signed_link() {
    let (env, ..) = send_failure_notice(&LINK_VARIABLES).await;
    let (env, id) = (env.with_console().await, |env: &TestEnvironment| env.list_emails()[0].message_id.clone());
    for to in ["kim@example.com", "agent@acme.example"] {
        env.post("/actions", json!({"id": id(&env), "action": "resend", "to": to, "key": to})).await;
        env.wait_until_idle().await;
    }
    assert_eq!(env.list_recipients(), ["kim@example.com", "kim@example.com", "agent@acme.example"]);
    assert_eq!(
        Vec::from_iter(
            env.list_emails().iter().map(|email| (email.text.clone() + &email.html).contains("billing.acme.example"))
        ),
        [true, true, false]
    );
}

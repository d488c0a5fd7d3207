//! Runs the provider conformance suite on the other channels, and tests behaviour specific to webhooks and SMS.

use billhook_channels::Provider;
use billhook_config::{ChannelSettings, Settings};
use billhook_domain::{Email, MessageId, Payload, SendOutcome, SlackPost, Sms, WebhookRequest};
use billhook_testkit::providers::{FakeProvider, Fault, build_twilio_callback};
use billhook_testkit::story::{DAY, HOUR, MINUTE};
use serde_json::{Value, json};

use crate::harness::*;
use crate::providers::{assert_fault_classes, build_email, conformance};

pub(crate) const PUBLIC_URL: &str = "https://billing.acme.example";
const SMS_SETTINGS: &str = "sms.kinds = ['payment_failed']\ningress.public_url = 'https://billing.acme.example'";
const PHONE: &str = "+14155550123";

pub(crate) fn build_channel_adapter(fake: &FakeProvider, changes: &[(&str, &str)]) -> Provider {
    let table = match fake.kind {
        "gmail" => "gmail",
        "twilio" => "sms",
        "slack" => "slack",
        _ => "webhooks.app",
    };
    let changes = changes.iter().map(|(key, value)| (*key, value.to_string()));
    let variables = fake
        .settings()
        .into_iter()
        .chain(changes)
        .chain((table == "slack").then(|| ("alerts", "true".to_owned())))
        .map(|(key, value)| (to_variable_name(&format!("{table}.{key}")), value));
    let settings = Settings::new("", "", variables).unwrap();
    let channel_settings = match fake.kind {
        "gmail" => ChannelSettings::Gmail(&settings.gmail),
        "twilio" => ChannelSettings::Sms(&settings.sms),
        "slack" => ChannelSettings::Slack(&settings.slack),
        _ => ChannelSettings::Webhook(&settings.webhooks[&billhook_domain::Id::from("app")]),
    };
    Provider::new(channel_settings, PUBLIC_URL.parse().ok().as_ref()).unwrap()
}

pub(crate) fn build_payload(kind: &str) -> (MessageId, Payload) {
    let (id, email) = build_email("kim@example.com");
    let (label, text) = (format!("msg_{}", id.0.simple()), email.text.clone());
    let payload = match kind {
        "gmail" => to_payload(&Email { subject: label, ..email }),
        "twilio" => Payload::Sms(Sms { to: PHONE.into(), text }),
        "slack" => Payload::Slack(SlackPost { title: label, text }),
        _ => Payload::Webhook(WebhookRequest { destination: "app".into(), webhook_id: label, json: text }),
    };
    (id, payload)
}

async fn classifies_every_fault(kind: &'static str) {
    let fake = FakeProvider::start(kind).unwrap();
    assert_fault_classes(
        &fake,
        &build_channel_adapter(&fake, &[]),
        &build_channel_adapter(&fake, &[("timeout", "3s")]),
        || build_payload(kind),
    )
    .await;
}

async fn delivers_only_with_valid_credentials(kind: &'static str) {
    let (fake, (id, sent)) = (FakeProvider::start(kind).unwrap(), build_payload(kind));
    let invalid_setting = match kind {
        "gmail" => ("refresh_token", "revoked".into()),
        "twilio" => ("auth_token", "wrong".into()),
        "slack" => ("url", format!("{}/revoked", fake.url())),
        _ => ("secret", format!("whsec_{SECRET_KEY}")),
    };
    assert_eq!(
        build_channel_adapter(&fake, &[(invalid_setting.0, &invalid_setting.1)])
            .send(id, &sent)
            .await
            .get_error_class(),
        "operator"
    );
    assert_eq!(build_channel_adapter(&fake, &[]).send(id, &sent).await.get_error_class(), "accepted");
    assert_eq!(
        Vec::from_iter(fake.inbox().emails().iter().map(|got| got.text.replace('\r', ""))),
        [build_email("").1.text]
    );
}

conformance! {
    [webhook, slack, twilio, gmail]: (classifies_every_fault, delivers_only_with_valid_credentials)
}

#[tokio::test]
async fn a_webhook_follows_no_redirect() {
    let (fake, (id, hook)) = (FakeProvider::start("webhook").unwrap(), build_payload("webhook"));
    let outcome = build_channel_adapter(&fake, &[("url", &format!("{}/moved", fake.url()))]).send(id, &hook).await;
    assert_eq!((outcome, fake.inbox().emails()), (SendOutcome::AccountError { code: "http_307".into() }, vec![]));
}

pub(crate) fn list_webhooks(fake: &FakeProvider) -> Vec<Value> {
    let mut hooks: Vec<Value> =
        fake.inbox().emails().iter().map(|hook| serde_json::from_str(&hook.text).unwrap()).collect();
    hooks.sort_by_key(|hook| (hook["version"].as_i64(), hook["type"].to_string()));
    hooks
}

#[tokio::test]
async fn webhooks_verify_with_the_official_library_and_are_sent_once_per_fact() {
    let (mut env, mut s) = (
        TestEnvironment::new("resend", "webhooks.app.events = ['*']\nmessages.receipt.owner = 'none'").await,
        new_story(),
    );
    let app = env.attach_fake("webhook", "webhooks.app");
    let secrets = [env.variables["BILLHOOK_WEBHOOKS__APP__SECRET"].clone(), format!("whsec_{SECRET_KEY}")];
    let env = env
        .with("BILLHOOK_WEBHOOKS__APP__SECRET", &secrets.join(","))
        .with_pipeline_services()
        .await
        .with_console()
        .await;
    app.state().faults.extend([Fault::DropReply, Fault::Busy, Fault::AcceptThenFail]);
    let [customer, subscription, invoice] = add_subscriber(&mut s);
    env.deliver_story(&mut s, MINUTE).await;
    env.put_contacts(&customer, json!({"account_id": "team-7", "contacts": []})).await;
    s.at(HOUR).fail_invoice(&invoice, 1, Some(3 * DAY)).delay_delivery(MINUTE);
    s.pay_invoice(&invoice);
    s.emit("invoice.paid", &invoice, json!({}));
    s.livemode = false;
    s.emit("customer.subscription.paused", &subscription, json!({"status": "paused"}));
    env.deliver_story(&mut s, 4 * DAY).await;
    assert_eq!(env.run_bulk("replay", json!({})).await[1], 0);
    env.run_until(5 * DAY).await;

    let webhooks = list_webhooks(&app);
    assert_eq!(
        Vec::from_iter(webhooks.iter().map(|hook| &hook["type"])),
        ["access_changed", "payment_failed", "invoice_paid"]
    );
    let data = json!({"object": invoice, "status": "paid", "customer": customer, "account_id": "team-7", "amount": 4900, "currency": "USD"});
    assert_eq!((&webhooks[2]["data"], app.state().sends.len()), (&data, 6));
    for (hook, secret) in app.inbox().emails().iter().flat_map(|hook| secrets.iter().map(move |secret| (hook, secret)))
    {
        let (time, signatures) = hook.html.split_once(' ').unwrap();
        let headers = [("webhook-id", &*hook.subject), ("webhook-timestamp", time), ("webhook-signature", signatures)];
        let headers =
            headers.into_iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        let official = standardwebhooks::Webhook::new(secret).unwrap();
        official.verify(hook.text.as_bytes(), &headers).unwrap();
        assert!(
            official.verify(hook.text.replace("true", "false").as_bytes(), &headers).is_err()
                && hook.text.contains(&hook.subject)
        );
    }
}

#[tokio::test]
async fn slow_destination_delays_no_other_channel_and_a_stale_timer_sends_no_webhook() {
    let settings = "webhooks.app.events = ['invoice_paid', 'trial_ending']\nwebhooks.crm.events = ['invoice_paid']";
    let (mut env, mut s) = (TestEnvironment::new("resend", settings).await, new_story());
    let (app, crm) = (env.attach_fake("webhook", "webhooks.app"), env.attach_fake("webhook", "webhooks.crm"));
    let env = env.with_pipeline_services().await;
    crm.state().faults.push_back(Fault::Late(std::time::Duration::from_secs(8)));
    let [customer, subscription, invoice] = add_subscriber(&mut s);
    s.pay_invoice(&invoice);
    env.deliver_all(&mut s).await;
    wait_until("the email and the app webhook are delivered", async || {
        (env.list_emails().len(), list_webhooks(&app).len()) == (1, 1)
    })
    .await;
    assert_eq!(list_webhooks(&crm).len(), 0);

    let price = s.get_field(&subscription, "/items/data/0/price/id");
    let [kept, dropped] = [(); 2]
        .map(|()| s.add_subscription(&customer, &price, json!({"status": "trialing", "trial_end": s.time(10 * DAY)})));
    s.at(DAY).emit("customer.subscription.deleted", &dropped, json!({"status": "canceled"}));
    s.at(7 * DAY).emit("customer.subscription.trial_will_end", &kept, json!({}));
    env.deliver_story(&mut s, 8 * DAY).await;
    assert_eq!(Vec::from_iter(list_webhooks(&app).iter().map(|hook| &hook["data"]["object"])), [&invoice, &kept]);
    assert_eq!(list_webhooks(&crm)[0]["id"], list_webhooks(&app)[0]["id"]);
}

#[tokio::test]
async fn sms_is_sent_in_daytime_to_consenting_contacts_until_they_opt_out() {
    let (mut env, mut s) = (TestEnvironment::new("resend", SMS_SETTINGS).await, new_story());
    let twilio = env.attach_fake("twilio", "sms");
    let env = env.with_pipeline_services().await.with_console().await;
    let call_back = async |url: &str, signed_as: &str, fields: &[(&str, &str)]| {
        let webhook = build_twilio_callback(signed_as, fields);
        let request = get_http_client()
            .post(env.url(url.strip_prefix(PUBLIC_URL).unwrap()))
            .header(webhook.headers[0].0, &webhook.headers[0].1);
        request.body(webhook.body).send().await.unwrap().status().as_u16()
    };
    let [customer, subscription, invoice] = add_subscriber(&mut s);
    // The time is 10:00 UTC, which is 02:00 in the first contact's time zone.
    let contacts = json!([
        {"id": "1", "email": "a@example.com", "phone": "+1 415-555-0123", "sms_consent": true, "time_zone": "America/Los_Angeles", "language": "de"},
        {"id": "2", "email": "b@example.com", "phone": "+14155550199", "time_zone": "UTC"},
    ]);
    env.put_contacts(&customer, json!({"contacts": contacts})).await;
    let paid_at_night = s.add_invoice(&subscription, json!({}));
    s.fail_invoice(&invoice, 1, None);
    s.fail_invoice(&paid_at_night, 1, None);
    s.at(HOUR).pay_invoice(&paid_at_night);
    twilio.state().faults.push_back(Fault::DropReply);
    env.deliver_story(&mut s, 7 * HOUR - 1).await;
    assert_eq!((env.list_emails().len(), twilio.state().sends.len()), (5, 0));
    env.run_until(7 * HOUR).await;
    let [text] = &twilio.inbox().emails()[..] else { panic!("expected exactly one SMS") };
    assert!(
        text.to == PHONE
            && text.text.contains("Acme")
            && text.text.contains("https://acme.example/billing?")
            && text.text.contains("Sie mit STOP"),
        "{text:?}"
    );

    let texts =
        async || env.query_column("SELECT state FROM messages WHERE channel = 'sms' ORDER BY raised_at, state").await;
    let status = [("MessageSid", &*text.provider_id), ("MessageStatus", "delivered"), ("To", PHONE)];
    assert_eq!(call_back(&text.html, &format!("{PUBLIC_URL}/webhooks/twilio"), &status).await, 401);
    assert_eq!(texts().await, ["ambiguous", "suppressed_stale"]);
    assert_eq!(call_back(&text.html, &text.html, &status).await, 200);

    let inbound = format!("{PUBLIC_URL}/webhooks/twilio");
    for (day, word) in [(1, " Stop. "), (2, "START")] {
        assert_eq!(call_back(&inbound, &inbound, &[("From", PHONE), ("Body", word)]).await, 200);
        let next = s.at(day * DAY + 8 * HOUR).add_invoice(&subscription, json!({}));
        s.fail_invoice(&next, 1, None);
        env.deliver_story(&mut s, day * DAY + 9 * HOUR).await;
    }
    assert_eq!(
        (texts().await, env.list_emails().len()),
        (["reconciled_sent", "suppressed_stale", "skipped_suppressed", "sent"].map(String::from).into(), 9)
    );
}

fn build_sms_contact() -> Value {
    json!({"contacts": [{"id": "1", "email": "a@example.com", "phone": PHONE, "sms_consent": true, "time_zone": "UTC"}]})
}

#[tokio::test]
async fn sms_deferred_until_morning_does_not_delay_the_next_notice() {
    let (mut env, mut s) = (TestEnvironment::new("resend", SMS_SETTINGS).await, new_story());
    let twilio = env.attach_fake("twilio", "sms");
    let env = env.with_pipeline_services().await.with_console().await;
    let [customer, subscription, _] = add_subscriber(&mut s);
    env.put_contacts(&customer, build_sms_contact()).await;
    // Use several invoices, because the order of an invoice's messages depends on their ids.
    let invoices = [(); 6].map(|()| s.add_invoice(&subscription, json!({})));
    for (attempt, at) in [(1, 11 * HOUR), (2, 11 * HOUR + 61 * HOUR)] {
        invoices.iter().for_each(|invoice| _ = s.at(at).fail_invoice(invoice, attempt, None));
    }
    env.deliver_story(&mut s, 5 * DAY).await;
    assert_eq!((env.list_emails().len(), twilio.inbox().emails().len()), (12, 12));
}

#[tokio::test]
async fn paused_email_provider_does_not_block_sms_or_drafts() {
    let settings = &format!("{SMS_SETTINGS}\nmessages.payment_failed.draft_above = ['100 USD']");
    let (mut env, mut s) = (TestEnvironment::new("resend", settings).await, new_story());
    let (twilio, gmail) = (env.attach_fake("twilio", "sms"), env.attach_fake("gmail", "gmail"));
    env.execute(&format!(
        "INSERT INTO provider_gates (name, next_slot, paused_until) VALUES ('resend/', '{0}', '{0}')",
        time(HOUR)
    ))
    .await;
    let env = env.with_pipeline_services().await.with_console().await;
    let [customer, subscription, small] = add_subscriber(&mut s);
    env.put_contacts(&customer, build_sms_contact()).await;
    let large = s.add_invoice(&subscription, json!({"amount_due": 90_000, "amount_remaining": 90_000}));
    s.fail_invoice(&small, 1, None);
    s.fail_invoice(&large, 1, None);
    env.deliver_all(&mut s).await;
    env.wait_until_idle().await;
    env.set_clock(time(10 * MINUTE)).await;
    env.wait_until_idle().await;
    let counts = || [&env.provider, &twilio, &gmail].map(|fake| fake.inbox().emails().len());
    assert_eq!(counts(), [0, 1, 1]);
    env.run_until(2 * HOUR).await;
    assert_eq!(counts(), [1, 1, 1]);
}

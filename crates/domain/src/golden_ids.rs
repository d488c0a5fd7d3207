//! Pins every string that is hashed into an id. Released databases hold these ids, so a changed line in
//! `golden_ids.jsonl` means that a replay mails customers again. Add a line for a new fact, and never edit one.

use jiff::Timestamp;
use strum::{IntoEnumIterator, VariantNames};
use uuid::Uuid;

use crate::{AccountContext, Channel, Fact, FactType, Kind, Message, MessageId, Scope, Transition};

fn derive_expected_id(text: &str) -> Uuid {
    Uuid::new_v5(&uuid::uuid!("6b1e5c0f-93d4-4c7a-8f21-b111400c0001"), text.as_bytes())
}

fn build_transition(scope: Scope, fact: Fact) -> Transition {
    let (account_context, at) = (AccountContext { scope, ..AccountContext::default() }, Timestamp::constant(1000, 0));
    Transition { account_context, object: "obj_1".into(), customer: Some("cus_1".into()), at, fact }
}

/// Returns each fact's name, its business key, the time in its transition's id, and the fact as it is stored.
fn list_cases() -> Vec<(String, String, i64, Fact)> {
    include_str!("golden_ids.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn every_fact_has_its_released_ids_in_every_kind_of_scope() {
    let mut names = Vec::from_iter(list_cases().into_iter().map(|(name, ..)| name));
    names.dedup();
    assert_eq!(names, Vec::from_iter(FactType::iter().map(FactType::name)));
    for (account, livemode, scope) in [("", true, "live"), ("", false, "test"), ("acct_1", true, "live:acct_1")] {
        for (name, key, time, fact) in list_cases() {
            let transition = build_transition(Scope { account: account.into(), livemode }, fact);
            let message = Message::new(transition.clone(), Kind::Receipt, transition.at, false);
            assert_eq!(transition.build_key(), key);
            assert_eq!(message.id.0, derive_expected_id(&format!("message/{scope}/{key}/customer")), "{name}");
            assert_eq!(
                transition.id(),
                derive_expected_id(&format!("transition/{scope}/{key}/{name}/{time}")),
                "{name}"
            );
            assert_eq!(
                transition.build_webhook_id(),
                format!("msg_{}", derive_expected_id(&format!("hook/{scope}/{key}/{name}")).simple())
            );
        }
    }
}

#[test]
fn copies_webhooks_and_resends_have_their_released_ids() {
    const ORIGINAL_MESSAGE_ID: &str = "00000000-0000-0000-0000-00000000002a";
    let original = MessageId(Uuid::from_u128(42));
    let channels = [Channel::Email, Channel::Draft, Channel::Sms, Channel::Webhook, Channel::Slack, Channel::Staff];
    let names = ["email", "draft", "sms", "webhook", "slack", "staff"];
    assert_eq!(names, Channel::VARIANTS);
    for (channel, name) in channels.into_iter().zip(names) {
        assert_eq!(
            MessageId::for_copy(original, channel, "kim").0,
            derive_expected_id(&format!("copy/{ORIGINAL_MESSAGE_ID}/{name}/kim"))
        );
    }
    let webhook = MessageId::for_webhook(original, "invoice_paid", "app");
    assert_eq!(webhook.0, derive_expected_id(&format!("copy/{ORIGINAL_MESSAGE_ID}/webhook/invoice_paid/app")));
    assert_eq!(
        MessageId::for_resend(original, "key").0,
        derive_expected_id(&format!("resend/{ORIGINAL_MESSAGE_ID}/key"))
    );
}

//! Parses the few event fields that ingress needs to store an event, even if the rest is malformed.

use billhook_config::Settings;
use billhook_domain::{AccountContext, Envelope, Id};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::read::field::{Ref, Text, Time};

/// The maximum byte length of an id or name: longer than any of Stripe's, and short enough for an index.
const MAX_ID_LENGTH: usize = 255;

/// The type parameter is `Data` for a normal event, and `IgnoredAny` for one whose `data` has another shape.
#[derive(Deserialize)]
struct RawEnvelope<'a, Data> {
    id: Text,
    #[serde(borrow)]
    object: Option<&'a RawValue>,
    #[serde(rename = "type")]
    name: Option<&'a RawValue>,
    livemode: Option<&'a RawValue>,
    created: Option<&'a RawValue>,
    api_version: Option<&'a RawValue>,
    account: Option<&'a RawValue>,
    context: Option<&'a RawValue>,
    related_object: Option<&'a RawValue>,
    data: Option<Data>,
}

#[derive(Deserialize)]
struct Data<'a> {
    #[serde(borrow)]
    object: Option<ObjectIds<'a>>,
}

#[derive(Deserialize)]
struct ObjectIds<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    customer: Option<&'a RawValue>,
}

fn deserialize_lenient<'a, T: Deserialize<'a>>(raw: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}

/// Returns `None` only if `body` is not a JSON object with an id.
pub fn read_envelope(body: &[u8]) -> Option<Envelope> {
    match serde_json::from_slice::<RawEnvelope<'_, Data<'_>>>(body) {
        Ok(mut raw) => {
            let ids = raw.data.take().and_then(|data| data.object);
            parse_envelope(raw, ids)
        }
        Err(_) => parse_envelope(serde_json::from_slice::<RawEnvelope<'_, serde::de::IgnoredAny>>(body).ok()?, None),
    }
}

fn parse_envelope<D>(raw: RawEnvelope<'_, D>, ids: Option<ObjectIds<'_>>) -> Option<Envelope> {
    let text = |raw| {
        deserialize_lenient::<Text>(raw).and_then(Text::into_optional_text).filter(|text| text.len() <= MAX_ID_LENGTH)
    };
    let id = |raw| deserialize_lenient::<Ref>(raw).map(|id| id.0).filter(|id| id.len() <= MAX_ID_LENGTH);
    Some(Envelope {
        id: raw.id.into_optional_text().filter(|id| id.len() <= MAX_ID_LENGTH)?,
        name: text(raw.name).unwrap_or_default(),
        livemode: deserialize_lenient(raw.livemode).unwrap_or(false),
        created: deserialize_lenient::<Time>(raw.created).map(|time| time.0),
        api_version: text(raw.api_version),
        is_thin: text(raw.object).as_deref() == Some("v2.core.event"),
        object: id(ids.as_ref().and_then(|ids| ids.id).or(raw.related_object)),
        customer: id(ids.and_then(|ids| ids.customer)),
        account: text(raw.account),
        context: text(raw.context),
    })
}

/// Maps Stripe account ids to the configured accounts.
#[derive(Clone, Debug)]
pub struct AccountResolver(Vec<(Id, Id)>);

impl AccountResolver {
    pub fn new(settings: &Settings) -> Self {
        let accounts = settings.accounts.iter();
        Self(accounts.filter_map(|account| Some((account.stripe.account_id.clone()?, account.id.clone()))).collect())
    }

    /// Resolves the origin of `envelope`. `endpoint` is the account whose endpoint received the event.
    pub fn resolve_account_context(&self, endpoint: &Id, envelope: &Envelope) -> AccountContext {
        let own = |stripe_id: &str| self.0.iter().find(|(known, _)| &**known == stripe_id).map(|(_, id)| id.clone());
        AccountContext::resolve(
            endpoint,
            envelope.livemode,
            envelope.account.as_deref(),
            envelope.context.as_deref(),
            own,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_id_has_to_be_right() {
        for data in [r#"7"#, r#"{"object": "x"}"#, r#"{"object": {"id": 5, "customer": []}}"#] {
            let body =
                format!(r#"{{"id": "evt_1", "type": "a\u0000b", "created": 1e99, "livemode": 1, "data": {data}}}"#);
            let envelope = read_envelope(body.as_bytes()).unwrap();
            assert_eq!(
                (&*envelope.id, &*envelope.name, envelope.created, envelope.get_owner_id()),
                ("evt_1", "ab", None, None)
            );
        }
        for body in ["", "[]", "{}", r#"{"id": ""}"#, r#"{"id": 1}"#] {
            assert_eq!(read_envelope(body.as_bytes()), None, "{body}");
        }
    }

    #[test]
    fn connect_and_organization_events_find_their_account() {
        let text = "stripe.account_id = 'acct_main'\naccounts.eu.stripe.account_id = 'acct_eu'";
        let directory = AccountResolver::new(&Settings::new("test", text, []).unwrap());
        for (fields, account, config_account_id) in [
            ("", "", ""),
            (r#""account": "acct_seller","#, "acct_seller", ""),
            (r#""account": "acct_eu","#, "acct_eu", "acct_eu"),
            (r#""context": "acct_main","#, "", ""),
            (r#""context": "acct_eu","#, "acct_eu", "acct_eu"),
            (r#""context": "acct_eu/acct_seller","#, "acct_seller", "acct_eu"),
            (r#""context": "acct_sibling","#, "acct_sibling", ""),
        ] {
            let envelope = read_envelope(format!(r#"{{{fields} "id": "evt_1"}}"#).as_bytes()).unwrap();
            let account_context = directory.resolve_account_context(&Id::default(), &envelope);
            assert_eq!(
                (&*account_context.scope.account, &*account_context.config_account_id),
                (account, config_account_id),
                "{fields}"
            );
        }
    }
}

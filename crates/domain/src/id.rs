//! Identifiers: Stripe object ids, account scopes, and the ids that billhook derives from them.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// The id of a Stripe object.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Id(Arc<str>);

impl<T: Into<Arc<str>>> From<T> for Id {
    fn from(id: T) -> Self {
        Self(id.into())
    }
}

impl Deref for Id {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}

/// One Stripe account in one mode. State and keys never cross scopes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Scope {
    /// The account's Stripe id. Empty for the main account, whose events contain no account id.
    pub account: Id,
    pub livemode: bool,
}

impl Scope {
    /// Parses the output of `Display`.
    pub fn parse(text: &str) -> Self {
        let (mode, account) = text.split_once(':').unwrap_or((text, ""));
        Self { account: account.into(), livemode: mode == "live" }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.livemode { "live" } else { "test" })?;
        if self.account.is_empty() { Ok(()) } else { write!(f, ":{}", self.account) }
    }
}

/// The scope of a fact, and the account whose settings apply to it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AccountContext {
    pub scope: Scope,
    /// The configured account whose settings apply: the scope's own account, or its Connect platform.
    pub config_account_id: Id,
}

impl AccountContext {
    pub fn is_connected(&self) -> bool {
        self.scope.account != self.config_account_id
    }
}

/// Changing this namespace, or the text of any key, would mail every customer again on a replay.
const UUID_NAMESPACE: Uuid = Uuid::from_u128(0x6b1e_5c0f_93d4_4c7a_8f21_b111_400c_0001);

pub(crate) fn derive_uuid(text: &[u8]) -> Uuid {
    Uuid::new_v5(&UUID_NAMESPACE, text)
}

/// A message's id. It is derived from the fact's key, so the same fact never gets a second message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct MessageId(pub Uuid);

impl MessageId {
    pub(crate) fn for_customer(scope: &Scope, key: &str) -> Self {
        Self(derive_uuid(format!("message/{scope}/{key}/customer").as_bytes()))
    }

    pub(crate) fn for_copy(of: Self, channel: crate::Channel, audience: &str) -> Self {
        Self(derive_uuid(format!("copy/{of}/{}/{audience}", channel.name()).as_bytes()))
    }

    pub(crate) fn for_webhook(of: Self, fact_name: &str, destination: &str) -> Self {
        Self::for_copy(of, crate::Channel::Webhook, &format!("{fact_name}/{destination}"))
    }

    pub(crate) fn for_resend(of: Self, idempotency_key: &str) -> Self {
        Self(derive_uuid(format!("resend/{of}/{idempotency_key}").as_bytes()))
    }
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

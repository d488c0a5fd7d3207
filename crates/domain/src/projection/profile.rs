//! What the application and operators have recorded about a customer. Unlike the rest of a record, it cannot be rebuilt
//! from Stripe.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CustomerProfile {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub contacts: Vec<Contact>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) contact_removed_at: Option<Timestamp>,
    /// The application's own id for the customer's account.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account_id: Option<String>,
    /// An operator has deferred the customer's messages until this time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub muted_until: Option<Timestamp>,
    /// Whether an operator has erased the object. Its record stays empty, and events about it are dropped.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) erased: bool,
}

/// Somebody who gets a customer's account messages.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Contact {
    /// Your own id for them. It is what makes them the same person when their address changes.
    pub id: String,
    pub email: String,
    pub name: Option<String>,
    /// Such as `de` or `pt-BR`.
    pub language: Option<String>,
    /// An IANA name, such as `Europe/Berlin`.
    pub time_zone: Option<String>,
    /// In E.164, such as `+14155550123`.
    pub phone: Option<String>,
    /// They have agreed to texts about failed payments. Requires `phone` and `time_zone`.
    #[serde(default)]
    pub sms_consent: bool,
    /// The messages that they get: `["account"]` by default, and `"payments"` for receipts and refunds.
    #[serde(default = "list_default_topics", skip_serializing_if = "is_default_topics")]
    pub receives: Vec<ContactTopic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ContactTopic {
    Account,
    Payments,
}

fn list_default_topics() -> Vec<ContactTopic> {
    vec![ContactTopic::Account]
}

fn is_default_topics(topics: &[ContactTopic]) -> bool {
    topics == list_default_topics()
}

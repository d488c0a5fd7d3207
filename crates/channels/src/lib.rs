//! One adapter per email provider and other channel, behind one trait, and a parser for each one's delivery webhooks.
//!
//! An adapter makes one attempt and returns its `SendOutcome`. It never retries. If it cannot determine whether the
//! provider accepted the message, the outcome is `Ambiguous`.

mod adapter;
pub mod delivery_webhooks;
mod email;
pub mod gmail;
mod http;
mod provider;
mod receiver;
mod slack;
mod sms;
mod smtp_reply;
mod webhook;

pub use self::adapter::{Error, RequestError, is_same_address};
pub use self::provider::{Provider, ProviderKind};
pub use self::receiver::Receiver;

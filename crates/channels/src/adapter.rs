//! The trait that each provider implements, and the helpers that adapters share.

use async_trait::async_trait;
use billhook_domain::{Email, Mailbox, MessageId, SendOutcome};
use idna::uts46::{AsciiDenyList, DnsLength, Hyphens, Uts46};
use jiff::{SignedDuration, Timestamp};

/// The name of billhook's message id in a provider's metadata. It fits every provider's limits.
pub(crate) const ID_TAG: &str = "outbox_id";

/// The result of one provider call. `Err` holds any `SendOutcome` other than success.
pub(crate) type CallResult<T> = Result<T, SendOutcome>;

/// One provider's API for payloads of type `P`.
#[async_trait]
pub(crate) trait Adapter<P: Sync = Email>: Send + Sync {
    /// Returns how long after a first attempt the provider deduplicates a retry. `None` if it never does.
    fn get_idempotency_ttl(&self) -> Option<SignedDuration> {
        None
    }

    /// Returns whether a lookup or a delivery webhook can confirm that the provider accepted a message.
    fn can_confirm_sends(&self) -> bool {
        true
    }

    /// Returns `to` in the format that the provider requires, or `None` if it is not a valid recipient.
    fn normalize_recipient(&self, to: &str) -> Option<String> {
        normalize_address(to)
    }

    /// Deletes a draft, and returns whether it still existed.
    async fn delete_draft(&self, _provider_id: &str) -> CallResult<bool> {
        Ok(false)
    }

    /// Sends `payload`, and returns the provider's id for it. `to` is the validated recipient, with its domain in ASCII.
    async fn send(&self, id: MessageId, payload: &P, to: &str) -> CallResult<Option<String>>;

    /// Returns the provider's id for a message that it accepted after `since`, or `None` if none is found.
    async fn look_up(&self, _id: MessageId, _to: &str, _since: Timestamp) -> CallResult<Option<String>> {
        Ok(None)
    }

    /// Verifies the credentials without delivering a message. Returns `false` if the provider has no such check.
    async fn check(&self, _from: &Mailbox) -> CallResult<bool> {
        Ok(false)
    }

    /// Removes an address from the provider's suppression list. Returns `false` if the provider has no API for that.
    async fn lift_suppression(&self, _address: &str) -> CallResult<bool> {
        Ok(false)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Settings(#[from] billhook_config::Error),
    #[error("cannot set up an HTTP client")]
    Http(#[from] reqwest::Error),
    #[error("cannot set up TLS for SMTP")]
    Tls(#[from] lettre::transport::smtp::Error),
}

/// Returns `address` with its domain in ASCII. `None` unless it is exactly one bare address, so that no text from
/// Stripe can add a recipient.
pub(crate) fn normalize_address(address: &str) -> Option<String> {
    let mailbox = Mailbox::parse(address).filter(|mailbox| mailbox.address == address)?;
    let (user, domain) = mailbox.address.split_once('@')?;
    // Registered names such as `ab--cd.example` break the hyphen rules of the strict conversion.
    let domain =
        Uts46::new().to_ascii(domain.as_bytes(), AsciiDenyList::STD3, Hyphens::Allow, DnsLength::Verify).ok()?;
    Some(format!("{user}@{domain}"))
}

/// Returns whether the address `reported` by a provider equals `recipient`, ignoring case, display name and IDNA form.
pub fn is_same_address(recipient: &str, reported: &str) -> bool {
    let plain =
        |address: &str| normalize_address(&Mailbox::parse(address)?.address).map(|address| address.to_lowercase());
    recipient == reported || plain(recipient).is_some_and(|recipient| Some(recipient) == plain(reported))
}

pub(crate) fn transient_error(code: impl Into<String>) -> SendOutcome {
    SendOutcome::Transient { code: code.into(), retry_after: None }
}

pub(crate) fn ambiguous_error(code: impl Into<String>) -> SendOutcome {
    SendOutcome::Ambiguous { code: code.into() }
}

pub(crate) fn account_error(code: impl Into<String>) -> SendOutcome {
    SendOutcome::AccountError { code: code.into() }
}

pub(crate) fn sender_refused(code: impl Into<String>) -> SendOutcome {
    SendOutcome::SenderRefused { code: code.into() }
}

pub(crate) fn permanent_error(code: impl Into<String>) -> SendOutcome {
    SendOutcome::Permanent { code: code.into() }
}

/// The failure of a provider request other than a send. Holds billhook's error code.
#[derive(Debug, thiserror::Error)]
#[error("the request to the provider failed ({0})")]
pub struct RequestError(String);

impl From<SendOutcome> for RequestError {
    fn from(outcome: SendOutcome) -> Self {
        Self(outcome.code().unwrap_or_default().to_owned())
    }
}

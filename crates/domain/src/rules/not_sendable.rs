//! The result of a check that stops a message from being sent now.

use jiff::SignedDuration;

use crate::{Id, MessageState, Reason};

/// Why a message is deferred or dropped instead of sent.
#[derive(Debug)]
pub(crate) enum NotSendable {
    Defer { delay: SignedDuration, reason: Reason, wake_on_ids: Vec<Id> },
    Drop(MessageState, Reason),
}

impl NotSendable {
    pub(crate) fn stale(reason: Reason) -> Self {
        Self::Drop(MessageState::SuppressedStale, reason)
    }

    pub(crate) fn skip(reason: Reason) -> Self {
        Self::Drop(MessageState::SkippedPolicy, reason)
    }

    pub(crate) fn defer(seconds: i64, reason: Reason) -> Self {
        Self::Defer { delay: SignedDuration::from_secs(seconds), reason, wake_on_ids: Vec::new() }
    }
}

/// Fails with `NotSendable::stale(otherwise)` if `condition` is false.
pub(crate) fn require(condition: bool, otherwise: Reason) -> Result<(), NotSendable> {
    if condition { Ok(()) } else { Err(NotSendable::stale(otherwise)) }
}

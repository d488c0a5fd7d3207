//! A message: the intent to notify one recipient of one fact, and its state machine.

mod catalog;
mod circuit_breaker;
mod commands;
mod content;
mod delivery;
mod link;
mod payload;
mod reason;
mod sending;
mod transition;

use std::fmt;

use jiff::Timestamp;
use strum::{EnumIter, EnumString, IntoStaticStr};

pub(crate) use self::catalog::NotifiedChange;
pub use self::catalog::{AlertGroup, Fact, FactType, Kind, Variant};
pub use self::circuit_breaker::CircuitBreaker;
pub use self::commands::{Action, MessageCommand};
pub use self::content::{Content, DeclineReason, MessageInput, PlanLine, Remark, TemplateInput, UnpaidInvoice};
pub use self::delivery::{DeliveryEvent, DeliveryStatus, SuppressionCause};
pub use self::link::LinkPurpose;
pub use self::payload::{Attachment, Email, Payload, SlackPost, Sms, TeamEmail, WebhookRequest};
pub use self::reason::Reason;
pub use self::sending::{DeduplicationPolicy, RetryPolicy, SendOutcome, WhenAmbiguous};
pub use self::transition::Transition;
use crate::{Channel, Id, MessageId, Scope};

/// Replaces the recipient of each message of an erased customer.
pub const ERASED_RECIPIENT: &str = "(erased)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum MessageState {
    Pending,
    Sending,
    Sent,
    RetryWait,
    Ambiguous,
    ReconciledSent,
    RetryApproved,
    Abandoned,
    DeadLetter,
    Held,
    Captured,
    OwnedElsewhere,
    SuppressedStale,
    Cancelled,
    SkippedNoRecipient,
    SkippedSuppressed,
    SkippedPolicy,
}

impl MessageState {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn all() -> impl Iterator<Item = Self> {
        <Self as strum::IntoEnumIterator>::iter()
    }

    /// Whether a mailer will process a message in this state without operator action.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Sending | Self::RetryWait | Self::RetryApproved)
    }
}

impl fmt::Display for MessageState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// When a mailer next processes a message.
#[derive(Clone, Debug, PartialEq)]
pub enum Schedule {
    /// As already stored. A message is loaded with this, so that saving it keeps its job.
    Unchanged,
    Never,
    /// At `due_at`, or as soon as an event about one of `wake_on_ids` is interpreted. In the state `Sending`, `due_at` is
    /// the end of the lease.
    At {
        due_at: Timestamp,
        wake_on_ids: Vec<Id>,
    },
}

impl Schedule {
    pub fn at(due_at: Timestamp) -> Self {
        Self::At { due_at, wake_on_ids: Vec::new() }
    }

    pub fn due_at(&self) -> Option<Timestamp> {
        if let Self::At { due_at, .. } = self { Some(*due_at) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub id: MessageId,
    pub transition: Transition,
    pub kind: Kind,
    pub channel: Channel,
    /// The application's id for a contact, or the name of a webhook's destination.
    pub audience: Option<Id>,
    /// The parent message, if this is its copy for another contact or channel.
    pub parent_id: Option<MessageId>,
    pub state: MessageState,
    /// Why the message is in `state`.
    pub reason: Option<Reason>,
    pub changed_at: Timestamp,
    /// When the message's event arrived, or its timer fired.
    pub raised_at: Timestamp,
    pub schedule: Schedule,
    /// Whether the message was raised in shadow mode, and so is never sent.
    pub shadow: bool,
    /// Whether an operator requested the send, which waives every hold except the one for a dead-lettered event.
    pub holds_waived: bool,
    /// The original message, if this is an operator's resend.
    pub resend_of: Option<MessageId>,
    /// The transition's customer, or the customer resolved later.
    pub customer: Option<Id>,
    /// The recipient's address, fixed at the first claim.
    pub recipient: Option<String>,
    /// When the message was last claimed, by its object's test clock if any.
    pub notified_at: Option<Timestamp>,
    /// The number of the latest attempt. It only increases, so it identifies a claim.
    pub attempt: u32,
    /// The number of failed attempts that count towards `max_attempts`.
    pub failures: u32,
    /// The start of the first attempt that may have been delivered. Cleared only when an unsent draft is deleted.
    pub ambiguous_since: Option<Timestamp>,
    /// The type of provider used for the latest attempt.
    pub provider: Option<String>,
    /// The provider's id for the message.
    pub provider_id: Option<String>,
    pub template_version: Option<String>,
}

impl Message {
    pub(crate) fn new(transition: Transition, kind: Kind, raised_at: Timestamp, shadow: bool) -> Self {
        Self {
            id: MessageId::for_customer(&transition.account_context.scope, &transition.build_key()),
            customer: transition.customer.clone(),
            transition,
            kind,
            channel: Channel::Email,
            audience: None,
            parent_id: None,
            state: MessageState::Pending,
            reason: None,
            changed_at: raised_at,
            raised_at,
            schedule: Schedule::at(raised_at),
            shadow,
            holds_waived: false,
            resend_of: None,
            recipient: None,
            notified_at: None,
            attempt: 0,
            failures: 0,
            ambiguous_since: None,
            provider: None,
            provider_id: None,
            template_version: None,
        }
    }

    pub fn object(&self) -> &Id {
        &self.transition.object
    }

    /// Returns the keys that must be locked to modify the message.
    pub fn list_lock_keys(&self) -> impl Iterator<Item = (&Scope, &Id)> {
        self.customer.iter().chain([self.object()]).map(|id| (&self.transition.account_context.scope, id))
    }

    /// Returns the id of the fact's first message: the parent of a copy, the original of a resend, else `id`.
    pub fn get_parent_or_own_id(&self) -> MessageId {
        self.parent_id.unwrap_or(self.get_original_id())
    }

    /// Returns `resend_of` for a resend, else `id`.
    pub fn get_original_id(&self) -> MessageId {
        self.resend_of.unwrap_or(self.id)
    }

    /// Whether the message counts towards `flood_limit`. Copies and resends do not, so each fact counts once.
    pub fn counts_towards_burst(&self) -> bool {
        self.transition.fact.can_flood() && self.channel.is_customer_facing() && self.get_parent_or_own_id() == self.id
    }

    /// Whether the message is a Gmail draft that may still be in the mailbox, and must be deleted if it becomes stale
    /// or its customer is erased.
    pub fn is_monitored_draft(&self) -> bool {
        let is_created =
            matches!(self.state, MessageState::Sent | MessageState::ReconciledSent) && self.provider_id.is_some();
        self.channel == Channel::Draft && is_created && (self.transition.fact.can_become_stale() || self.is_erased())
    }

    pub fn is_erased(&self) -> bool {
        self.recipient.as_deref() == Some(ERASED_RECIPIENT)
    }

    /// Returns the id of the email that includes this message's content, if there is one.
    pub(crate) fn find_covering_message(&self) -> Option<MessageId> {
        if let Some(Reason::CoveredByReceipt { message }) = self.reason { Some(MessageId(message)) } else { None }
    }

    /// Whether the message was sent, may have been sent, was captured, is part of another email, or is another sender's
    /// responsibility.
    pub fn counts_as_sent(&self) -> bool {
        use MessageState::*;
        self.ambiguous_since.is_some()
            || matches!(self.state, Sent | ReconciledSent | Captured | OwnedElsewhere)
            || self.find_covering_message().is_some()
    }

    /// Whether the message is a Gmail draft that is not known to have been sent.
    pub(crate) fn needs_review(&self) -> bool {
        self.is_monitored_draft() && self.reason != Some(Reason::DraftSentOrDeleted)
    }

    /// Whether other messages may assume that the customer has read this one. Unsent drafts do not count.
    pub(crate) fn counts_as_read(&self) -> bool {
        self.counts_as_sent() && !self.needs_review()
    }

    /// Moves the message to `state` with no due time, so that no mailer processes it again.
    pub fn enter_final_state(&mut self, state: MessageState, reason: Reason, now: Timestamp) {
        self.enter_state(state, Some(reason), None, now);
    }

    /// Defers the message until `until`, without changing its state or counting an attempt.
    pub fn defer(&mut self, until: Timestamp, reason: Reason, wake_on_ids: Vec<Id>) {
        (self.schedule, self.reason) = (Schedule::At { due_at: until, wake_on_ids }, Some(reason));
    }

    pub(crate) fn enter_state(
        &mut self,
        state: MessageState,
        reason: Option<Reason>,
        due: Option<Timestamp>,
        now: Timestamp,
    ) {
        (self.state, self.reason, self.changed_at) = (state, reason, now);
        self.schedule = if self.is_monitored_draft() { Some(now) } else { due }.map_or(Schedule::Never, Schedule::at);
    }
}

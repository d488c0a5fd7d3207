//! The result of deciding on a message, and the state change that follows from it.

use jiff::Timestamp;

use crate::{Id, Message, MessageInput, MessageState, Reason, Schedule, StripeQuery};

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Send(OutgoingMessage),
    /// Save these messages, which include the original, and decide again on each that is open.
    Split(Vec<Message>),
    /// Decide again at `until`, or when an event about one of `wake_on_ids` is interpreted.
    Defer {
        until: Timestamp,
        reason: Reason,
        wake_on_ids: Vec<Id>,
    },
    Finish {
        state: MessageState,
        reason: Reason,
    },
    /// Execute these Stripe queries, and decide again.
    QueryStripe(Vec<StripeQuery>),
    /// The message's Gmail draft must be deleted, if it still exists.
    DeleteDraft(Reason),
    /// Stop monitoring the message's Gmail draft.
    StopMonitoring(Reason),
}

/// A message that has passed every check and has a recipient.
#[derive(Clone, Debug, PartialEq)]
pub struct OutgoingMessage {
    pub input: MessageInput,
    /// The current time, by the test clock of the message's object if it has one.
    pub notified_at: Timestamp,
    /// If set, why the message is rendered and stored but not sent.
    pub capture: Option<Reason>,
}

/// What the caller of [`Decision::apply`] must do next.
pub enum NextStep {
    Save(Vec<Message>),
    /// Render the message, call [`OutgoingMessage::mark_rendered`], and claim the message if that returns true.
    Render(Box<Message>, OutgoingMessage),
    QueryStripe(Vec<StripeQuery>),
    DeleteDraft(Box<Message>, Reason),
}

impl Decision {
    /// Applies the part of the decision that needs no I/O to `message`.
    pub fn apply(self, mut message: Message, now: Timestamp) -> NextStep {
        match self {
            Self::Split(messages) => return NextStep::Save(messages),
            Self::QueryStripe(queries) => return NextStep::QueryStripe(queries),
            Self::DeleteDraft(reason) => return NextStep::DeleteDraft(Box::new(message), reason),
            // Capturing would hide that an earlier attempt may have been delivered.
            Self::Send(OutgoingMessage { capture: Some(reason), .. }) if message.ambiguous_since.is_some() => {
                message.enter_final_state(MessageState::Ambiguous, reason, now);
            }
            Self::Send(outgoing) => return NextStep::Render(Box::new(message), outgoing),
            Self::Defer { until, reason, wake_on_ids } => message.defer(until, reason, wake_on_ids),
            Self::Finish { state, reason } => message.enter_final_state(state, reason, now),
            Self::StopMonitoring(reason) => (message.reason, message.schedule) = (Some(reason), Schedule::Never),
        }
        NextStep::Save(vec![message])
    }
}

impl OutgoingMessage {
    /// Records in `message` that it was rendered with `template_version`. Returns true if it is to be sent, and false
    /// if it is now captured.
    pub fn mark_rendered(&self, message: &mut Message, template_version: &str, now: Timestamp) -> bool {
        message.set_recipient(&self.input, self.notified_at, template_version);
        let Some(reason) = self.capture.clone() else { return true };
        message.enter_final_state(MessageState::Captured, reason, now);
        false
    }
}

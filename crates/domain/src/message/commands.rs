//! Operator commands on messages. A command never sends: at most it returns the message to the mailer, which
//! revalidates it like any other.

use jiff::Timestamp;

use crate::MessageState::{self, *};
use crate::{Channel, Message, MessageId, Reason};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Retry,
    Release,
    Cancel,
    MarkSent,
    Resend,
    SendCaptured,
}

impl Action {
    pub fn applies_to(self, state: MessageState) -> bool {
        match self {
            Self::Retry => matches!(state, DeadLetter | RetryWait | Ambiguous),
            Self::Release => state == Held,
            Self::Cancel => matches!(state, Pending | RetryWait | RetryApproved | Held | DeadLetter | Ambiguous),
            Self::MarkSent => matches!(state, Ambiguous | Abandoned | Held | DeadLetter),
            Self::Resend => !state.is_open(),
            Self::SendCaptured => state == Captured,
        }
    }
}

/// An operator's action and its parameters.
#[derive(Clone, Copy, Debug)]
pub struct MessageCommand<'a> {
    pub action: Action,
    pub actor: &'a str,
    /// For a resend: a corrected address.
    pub to: Option<&'a str>,
    /// For a resend: the idempotency key. Commands with the same key create one message.
    pub key: &'a str,
    /// Whether the message's account is in shadow mode.
    pub shadow: bool,
    pub now: Timestamp,
}

impl MessageCommand<'_> {
    /// Returns the messages that the command changes or adds, or the reason why it is rejected. `history` contains all
    /// messages about the same object.
    pub fn apply(&self, message: &Message, history: &[Message]) -> Result<Vec<Message>, String> {
        if !self.action.applies_to(message.state) {
            return Err(format!("the message is {}", message.state));
        }
        let list_resend_chain = || history.iter().filter(|other| other.get_original_id() == message.get_original_id());
        let mut duplicates = list_resend_chain().filter(|other| other.id != message.id);
        let (mut changed, actor) = (message.clone(), self.actor.to_owned());
        match self.action {
            Action::Retry if message.state == Ambiguous => {
                self.reopen(&mut changed, RetryApproved, Reason::ApprovedAgain { actor })
            }
            Action::Retry => self.reopen(&mut changed, Pending, Reason::Retried { actor }),
            Action::Release => self.reopen(&mut changed, Pending, Reason::Released { actor }),
            Action::Cancel => changed.cancel(Reason::Cancelled { actor }, self.now),
            Action::MarkSent => changed.enter_final_state(ReconciledSent, Reason::MarkedSent { actor }, self.now),
            Action::SendCaptured if !message.shadow => return Err("it was captured in Stripe's test mode".into()),
            Action::SendCaptured if self.shadow => return Err("delivery is still in shadow mode".into()),
            Action::SendCaptured if duplicates.any(|duplicate| !duplicate.shadow || duplicate.id < message.id) => {
                return Err("it has been resent".into());
            }
            Action::SendCaptured => {
                (changed.shadow, changed.notified_at) = (false, None);
                changed.recipient.take_if(|_| message.resend_of.is_none() && message.channel != Channel::Staff);
                self.reopen(&mut changed, Pending, Reason::TakenOutOfShadow { actor });
            }
            Action::Resend => {
                let id = MessageId::for_resend(message.get_original_id(), self.key);
                if history.iter().any(|other| other.id == id) || duplicates.any(|duplicate| duplicate.state.is_open()) {
                    return Err("it has just been resent".into());
                }
                let channel = if message.channel == Channel::Draft { Channel::Email } else { message.channel };
                if self.to.is_some() && channel != Channel::Email {
                    return Err("only a customer's email can go to a corrected address".into());
                }
                // Without `to`, reuse the latest corrected address that a resend was sent to.
                let first_address = list_resend_chain()
                    .find(|other| other.resend_of.is_none())
                    .and_then(|first| first.recipient.as_deref());
                let corrections = list_resend_chain().filter(|other| {
                    other.counts_as_sent() && other.audience.is_none() && other.recipient.as_deref() != first_address
                });
                let to = self
                    .to
                    .or(corrections.max_by_key(|other| other.raised_at).and_then(|other| other.recipient.as_deref()));
                let resend = Message {
                    id,
                    resend_of: Some(message.get_original_id()),
                    parent_id: message.parent_id,
                    channel,
                    audience: message.audience.clone().filter(|_| to.is_none()),
                    holds_waived: true,
                    recipient: to
                        .map(str::to_owned)
                        .or(message.recipient.clone().filter(|_| channel == Channel::Staff)),
                    customer: message.customer.clone(),
                    reason: Some(Reason::Resent { actor: actor.clone() }),
                    ..Message::new(message.transition.clone(), message.kind, self.now, self.shadow)
                };
                // Cancel the original and earlier resends, or another operator could send them from the queue too.
                let mut replaced: Vec<Message> =
                    list_resend_chain().filter(|other| Action::Cancel.applies_to(other.state)).cloned().collect();
                replaced
                    .iter_mut()
                    .for_each(|other| other.cancel(Reason::ReplacedByResend { actor: actor.clone() }, self.now));
                return Ok(replaced.into_iter().chain([resend]).collect());
            }
        }
        Ok(vec![changed])
    }

    fn reopen(&self, message: &mut Message, state: MessageState, reason: Reason) {
        (message.holds_waived, message.failures) = (true, 0);
        message.enter_state(state, Some(reason), Some(self.now), self.now);
    }
}

impl Message {
    /// Cancels the message permanently. The state is `Abandoned` if it may have been sent, else `Cancelled`.
    pub fn cancel(&mut self, reason: Reason, now: Timestamp) {
        if self.state == Sending {
            self.ambiguous_since.get_or_insert(self.changed_at);
        }
        self.enter_final_state(if self.ambiguous_since.is_some() { Abandoned } else { Cancelled }, reason, now);
    }
}

//! The actions on events and messages, and the states that each applies to.

use billhook_domain::{Action, MessageState};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use crate::lists::Rows;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verb {
    /// Interprets a finished event again, under the same rules and keys.
    Replay,
    /// Discards a dead-lettered event, so that it no longer blocks messages.
    Dismiss,
    /// Tries a dead, waiting or ambiguous message again. For an ambiguous one, that may be a second email.
    Retry,
    /// Releases a held message for sending.
    Release,
    /// Sends what shadow mode captured.
    SendCaptured,
    /// Records that the customer has it.
    MarkSent,
    /// Sends the same fact again, as a new message.
    Resend,
    Cancel,
}

impl Verb {
    pub(super) fn to_message_action(self) -> Option<Action> {
        Some(match self {
            Self::Replay | Self::Dismiss => return None,
            Self::Retry => Action::Retry,
            Self::Release => Action::Release,
            Self::Cancel => Action::Cancel,
            Self::MarkSent => Action::MarkSent,
            Self::Resend => Action::Resend,
            Self::SendCaptured => Action::SendCaptured,
        })
    }

    pub fn get_row_type(self) -> Rows {
        if self.to_message_action().is_some() { Rows::Messages } else { Rows::Events }
    }

    /// Returns the states of the rows that this verb applies to.
    pub fn list_states(self) -> Vec<&'static str> {
        match self.to_message_action() {
            Some(action) => {
                MessageState::all().filter(|&state| action.applies_to(state)).map(MessageState::name).collect()
            }
            None if self == Self::Replay => vec!["processed", "dead_letter"],
            None => vec!["dead_letter"],
        }
    }

    pub(crate) fn for_message(message: &crate::api::MessageRow) -> Vec<Self> {
        let applies =
            |verb: &Self| verb.get_row_type() == Rows::Messages && verb.list_states().contains(&&*message.state);
        Self::VARIANTS
            .iter()
            .copied()
            .filter(applies)
            .filter(|&verb| verb != Self::SendCaptured || message.shadow)
            .collect()
    }
}

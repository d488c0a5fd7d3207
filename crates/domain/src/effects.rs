//! The result of interpreting one input.

use crate::{Event, Id, Message, Record, Timer, Transition};

/// All changes that result from one input. They are committed atomically.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    pub records: Vec<(Id, Record)>,
    pub transitions: Vec<Transition>,
    pub messages: Vec<Message>,
    pub timers: Vec<Timer>,
    /// A human-readable description of the result and its reason. Never empty.
    pub outcome: String,
    /// Whether a message was raised to be sent. If not, a replay keeps the event's first outcome.
    pub has_raised_message: bool,
}

impl Effects {
    /// Only marks the object of `event` as erased, so that objects that reference it also count as erased.
    pub fn for_erased_event(event: Option<&Event>) -> Self {
        let object_id = event.and_then(|event| event.object_id.as_ref());
        Self {
            records: object_id.into_iter().map(|id| (id.clone(), Record::erased())).collect(),
            outcome: ERASED_OUTCOME.into(),
            ..Self::default()
        }
    }
}

/// The outcome of an event about a customer whom an operator has erased.
pub const ERASED_OUTCOME: &str = "nothing to send: the customer was erased";

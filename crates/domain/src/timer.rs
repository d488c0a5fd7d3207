//! Timers, for reminders that no Stripe event triggers early enough.

use jiff::Timestamp;

use crate::{AccountContext, Id, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TimerType {
    /// Raises a reminder of this kind.
    Reminder(Kind),
    /// Reassesses a customer's access when a grace period ends or a cancellation takes effect.
    AccessDeadline,
}

impl TimerType {
    /// Returns the name that is stored in `timers.kind`, and that the API shows.
    pub fn name(self) -> &'static str {
        match self {
            Self::Reminder(kind) => kind.name(),
            Self::AccessDeadline => "webhook",
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        if name == Self::AccessDeadline.name() {
            Some(Self::AccessDeadline)
        } else {
            name.parse().ok().map(Self::Reminder)
        }
    }
}

/// A timer is set even if its kind is off, so that enabling the kind covers existing subscriptions. A timer is never
/// cancelled: the pre-send check detects that its message no longer applies, and records why.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timer {
    pub due_at: Timestamp,
    pub account_context: AccountContext,
    pub object: Id,
    pub customer: Option<Id>,
    pub timer_type: TimerType,
    /// The date that the reminder is about, from which `due_at` is offset.
    pub date: Timestamp,
    /// The index into the kind's `offsets`.
    pub step: u32,
    /// The number of the payment attempt that the timer belongs to, or 0 if none.
    pub attempt: u32,
    /// The Stripe test clock that `due_at` refers to. `None` for real time.
    pub test_clock: Option<Id>,
}

impl Timer {
    /// Returns the ids that firing this timer may write to. The interpreter locks them.
    pub fn list_lock_keys(&self) -> Vec<Id> {
        self.customer.iter().chain([&self.object]).cloned().collect()
    }
}

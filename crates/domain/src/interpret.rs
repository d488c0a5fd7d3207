//! The first entry point: computes the state changes and the messages that result from an event or a timer.

use jiff::Timestamp;

use crate::projection::record::Milestone;
use crate::rules::{self, MAX_CLOCK_SKEW, ProcessingContext};
use crate::time::add_duration_or_keep;
use crate::{AccountContext, Effects, Event, Id, Policy, StateSnapshot, Timer};

#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    Event(&'a Event),
    Timer(&'a Timer),
    /// The application has reported this customer as provisioned.
    Provisioned(&'a AccountContext, &'a Id),
}

/// Interprets `input`. `arrived_at` is when the event arrived or the timer fired.
pub fn interpret(state_snapshot: &StateSnapshot, policy: &Policy, input: Input<'_>, arrived_at: Timestamp) -> Effects {
    // An event dated in the future would outrank every real change until that date.
    if let Input::Event(event) = input
        && event.created > add_duration_or_keep(arrived_at, MAX_CLOCK_SKEW)
    {
        let redated =
            Event { created: Timestamp::from_second(arrived_at.as_second()).unwrap_or(arrived_at), ..event.clone() };
        let effects = interpret(state_snapshot, policy, Input::Event(&redated), arrived_at);
        let outcome = format!("{}; it is dated {}, so its arrival time was used", effects.outcome, event.created);
        return Effects { outcome, ..effects };
    }
    let (account_context, at) = match input {
        Input::Event(event) => (&event.account_context, event.created),
        Input::Provisioned(account_context, _) => (account_context, arrived_at),
        // A test clock's `due_at` is not real time, so it cannot be used to measure a message's age.
        Input::Timer(timer) => {
            (&timer.account_context, if timer.test_clock.is_some() { arrived_at } else { timer.due_at })
        }
    };
    let is_timer_input = matches!(input, Input::Timer(_));
    let mut context = ProcessingContext::new(state_snapshot, policy, account_context, at, arrived_at, is_timer_input);
    match input {
        _ if !policy.accepts_scope(account_context) => {
            context.record_skip_reason(format!(
                "account {} is not enabled in the settings",
                account_context.scope.account
            ));
        }
        Input::Event(event) => {
            context.update_projection(event);
            rules::on_event(&mut context, event);
        }
        Input::Timer(timer) => rules::on_timer(&mut context, timer),
        Input::Provisioned(_, customer) => rules::record_progress(&mut context, customer, Milestone::Provisioned),
    }
    context.into_effects()
}

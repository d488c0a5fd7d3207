//! Logs and metrics for message state changes.

use billhook_domain::{Message, MessageState};
use billhook_runtime::trace;

/// Logs and counts the `messages` whose state a committed transaction changed. Each is paired with its traceparent.
pub(super) fn log_state_changes<'a>(messages: impl Iterator<Item = (&'a Message, &'a str)>) {
    use MessageState::*;
    for (message, traceparent) in messages {
        let (kind, state, reason) =
            (message.kind.name(), message.state.name(), message.reason.as_ref().map(ToString::to_string));
        let (id, object, trace_id) = (message.id, &**message.object(), trace::get_trace_id(traceparent));
        let (provider_id, templates) = (message.provider_id.as_deref(), message.template_version.as_deref());
        let (account, transition) = (&message.transition.account_context.scope, message.transition.fact.name());
        macro_rules! log {
            ($level:ident, $text:literal) => {
                tracing::$level!(
                    message_id = %id, kind, channel = message.channel.name(), transition, object, %account, trace_id,
                    state, reason, provider_id, templates, $text
                )
            };
        }
        match message.state {
            Pending | Sending => continue,
            Sent => {
                let delay = message.changed_at.duration_since(message.raised_at).as_secs_f64();
                metrics::histogram!("billhook_event_to_send_seconds", "kind" => kind).record(delay);
                log!(info, "the provider accepted a message");
            }
            ReconciledSent => log!(info, "a message was reconciled as sent"),
            RetryWait | Ambiguous | DeadLetter | Held => log!(warn, "a message has not been sent"),
            _ => log!(info, "a message changed state without being sent"),
        }
        metrics::counter!("billhook_messages_total", "kind" => kind, "state" => state).increment(1);
    }
}

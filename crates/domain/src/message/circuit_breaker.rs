//! Distinguishes a failing provider from failing messages. One refusal is attributed to the message. Consecutive
//! failures for different recipients are attributed to the provider, so the breaker opens and only probes are sent.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::id::derive_uuid;
use crate::{Channel, Message, MessageId, SendOutcome};

/// The breaker opens after consecutive failures for this many different recipients.
const RECIPIENT_THRESHOLD: usize = 5;
/// The threshold including retried messages. It is higher, or five bad messages would reopen the breaker at each retry.
const RETRIED_RECIPIENT_THRESHOLD: usize = 15;
/// Bounds the stored state while failures that do not count towards the threshold accumulate.
const MAX_REFUSED_MESSAGES: usize = 1000;
/// Sends overlap, so an acceptance can be recorded after the first refusals of an outage. It therefore confirms only
/// the refusals that were claimed at least this long before it.
const MAX_SEND_OVERLAP: Duration = Duration::from_secs(30);
const FIRST_PROBE_INTERVAL: Duration = Duration::from_secs(5);
const MAX_PROBE_INTERVAL: Duration = Duration::from_secs(30);
/// Each probe with an unknown result leaves one more message `ambiguous`, so those are sent less often.
const MAX_AMBIGUOUS_PROBE_INTERVAL: Duration = Duration::from_mins(5);
const ACCOUNT_ERROR_PROBE_INTERVAL: Duration = Duration::from_secs(60);

/// The failures since a provider last accepted a message. It is stored as JSON, and shared by all mailers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CircuitBreaker {
    recipient_digests: HashSet<Uuid>,
    retried_recipient_digests: HashSet<Uuid>,
    /// The id and claim time of each refused message.
    refused_messages: Vec<(MessageId, Timestamp)>,
    /// Set while the breaker is open.
    probe_interval: Option<Duration>,
    last_error_code: Option<String>,
}

impl CircuitBreaker {
    /// The time between single sends. `None` while the breaker is closed.
    pub fn probe_interval(&self) -> Option<Duration> {
        self.probe_interval
    }

    pub fn last_error_code(&self) -> Option<&str> {
        self.last_error_code.as_deref()
    }

    /// Records the `outcome` of sending `message`, which must be in the state that its claim wrote. Returns the ids of
    /// the refused messages to requeue, because their failures are now attributed to the provider.
    pub fn record_outcome(&mut self, message: &Message, outcome: &SendOutcome, is_idempotent: bool) -> Vec<MessageId> {
        if let SendOutcome::Accepted { .. } = outcome {
            let mut refused_messages = std::mem::take(&mut self.refused_messages);
            refused_messages.retain(|(_, claimed_at)| *claimed_at + MAX_SEND_OVERLAP > message.changed_at);
            *self = Self { refused_messages, ..Self::default() };
        }
        if !outcome.may_be_provider_failure() {
            return Vec::new();
        }
        self.last_error_code = outcome.code().map(str::to_owned);
        let is_ambiguous = matches!(outcome, SendOutcome::Ambiguous { .. });
        if !is_ambiguous && self.refused_messages.len() < MAX_REFUSED_MESSAGES {
            self.refused_messages.push((message.id, message.changed_at));
        }

        let is_unsafe_to_repeat = is_ambiguous && !is_idempotent;
        if self.probe_interval.is_none() {
            let is_retry = message.failures > 0 && !is_unsafe_to_repeat;
            let digests = if is_retry { &mut self.retried_recipient_digests } else { &mut self.recipient_digests };
            digests.insert(digest_recipient(message));
        }
        let should_open = self.recipient_digests.len() >= RECIPIENT_THRESHOLD
            || self.recipient_digests.union(&self.retried_recipient_digests).count() >= RETRIED_RECIPIENT_THRESHOLD;
        let max_interval = if is_unsafe_to_repeat { MAX_AMBIGUOUS_PROBE_INTERVAL } else { MAX_PROBE_INTERVAL };
        self.probe_interval = match (outcome, self.probe_interval) {
            (SendOutcome::AccountError { .. }, _) => Some(ACCOUNT_ERROR_PROBE_INTERVAL),
            (_, Some(interval)) => Some(interval.min(max_interval)),
            (_, None) => should_open.then_some(FIRST_PROBE_INTERVAL),
        };
        if self.probe_interval.is_none() {
            return Vec::new();
        }
        self.refused_messages.drain(..).map(|(id, _)| id).collect()
    }

    /// Doubles the interval of an open breaker. Call before `record_outcome` for a probe, which caps the interval.
    pub fn extend_probe_interval(&mut self) {
        self.probe_interval = self.probe_interval.map(|interval| (interval * 2).min(MAX_AMBIGUOUS_PROBE_INTERVAL));
    }
}

/// Hashes the recipient, or the customer or message id on channels with a fixed destination (webhook, Slack, staff).
fn digest_recipient(message: &Message) -> Uuid {
    let key = match message.channel {
        Channel::Webhook => message.customer.as_deref(),
        Channel::Slack | Channel::Staff => None,
        Channel::Email | Channel::Draft | Channel::Sms => message.recipient.as_deref(),
    };
    key.map_or(message.id.0, |key| derive_uuid(key.to_lowercase().as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{AccountContext, Fact, Kind, Transition};

    fn build_message(index: usize, recipient: &str) -> Message {
        let (object, at) = (format!("ch_{index}").into(), jiff::Timestamp::UNIX_EPOCH);
        let transition = Transition {
            account_context: AccountContext::default(),
            object,
            customer: None,
            at,
            fact: Fact::ChargePaid,
        };
        Message { recipient: Some(recipient.into()), ..Message::new(transition, Kind::ChargeReceipt, at, false) }
    }

    fn build_messages(count: usize) -> Vec<Message> {
        (0..count).map(|index| build_message(index, &format!("{index}@example.com"))).collect()
    }

    /// Returns how many messages each outcome put back in the queue.
    fn record_all(breaker: &mut CircuitBreaker, messages: &[Message], outcome: &SendOutcome) -> Vec<usize> {
        messages.iter().map(|message| breaker.record_outcome(message, outcome, false).len()).collect()
    }

    fn build_refusal() -> SendOutcome {
        SendOutcome::Permanent { code: "http_422".into() }
    }

    #[test]
    fn the_fifth_recipient_opens_it_and_an_acceptance_closes_it() {
        let (mut breaker, messages) = (CircuitBreaker::default(), build_messages(6));
        assert_eq!(record_all(&mut breaker, &messages, &build_refusal()), [0, 0, 0, 0, 5, 1]);
        assert_eq!(breaker.probe_interval(), Some(FIRST_PROBE_INTERVAL));
        breaker.record_outcome(&messages[0], &SendOutcome::Accepted { provider_id: None }, false);
        assert_eq!(breaker, CircuitBreaker::default());
    }

    #[test]
    fn an_acceptance_confirms_only_the_refusals_that_it_cannot_overlap() {
        for (delay, expected_count) in [(Duration::ZERO, 7), (MAX_SEND_OVERLAP, 5)] {
            let (mut breaker, mut messages) = (CircuitBreaker::default(), build_messages(8));
            record_all(&mut breaker, &messages[..2], &build_refusal());
            messages[2].changed_at += delay;
            breaker.record_outcome(&messages[2], &SendOutcome::Accepted { provider_id: None }, false);
            assert_eq!(record_all(&mut breaker, &messages[3..], &build_refusal()), [0, 0, 0, 0, expected_count]);
        }
    }

    #[test]
    fn it_reopens_when_the_requeued_messages_are_refused_again() {
        let retried = Vec::from_iter(build_messages(15).into_iter().map(|message| Message { failures: 1, ..message }));
        assert_eq!(record_all(&mut CircuitBreaker::default(), &retried, &build_refusal()).pop(), Some(15));
    }

    #[test]
    fn one_recipient_retried_messages_and_unknown_addresses_do_not_open_it() {
        let same_recipient = Vec::from_iter((0..9).map(|index| build_message(index, "kim@example.com")));
        let retried = Vec::from_iter(build_messages(9).into_iter().map(|message| Message { failures: 1, ..message }));
        let unknown_address = SendOutcome::Undeliverable { code: "smtp_recipient_550".into() };
        for (messages, outcome) in
            [(same_recipient, build_refusal()), (retried, build_refusal()), (build_messages(9), unknown_address)]
        {
            let mut breaker = CircuitBreaker::default();
            assert_eq!((record_all(&mut breaker, &messages, &outcome), breaker.probe_interval()), (vec![0; 9], None));
        }
    }

    #[test]
    fn ambiguous_probes_are_never_requeued_and_back_off_further_than_refused_ones() {
        let ambiguous = SendOutcome::Ambiguous { code: "http_502".into() };
        for (outcome, requeued_count, expected) in
            [(ambiguous, 0, MAX_AMBIGUOUS_PROBE_INTERVAL), (build_refusal(), 20, MAX_PROBE_INTERVAL)]
        {
            let (mut breaker, mut total) = (CircuitBreaker::default(), 0);
            for message in build_messages(20) {
                breaker.extend_probe_interval();
                total += breaker.record_outcome(&message, &outcome, false).len();
            }
            assert_eq!((total, breaker.probe_interval()), (requeued_count, Some(expected)));
        }
    }
}

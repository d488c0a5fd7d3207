//! A message's state machine from its claim onwards: the state change for each send outcome.

use jiff::{SignedDuration, Timestamp};
use strum::{EnumString, VariantNames};

use crate::{Message, MessageInput, MessageState, Reason, Schedule};

/// The delay between an ambiguous attempt and the first provider lookup.
const FIRST_LOOK: SignedDuration = SignedDuration::from_secs(30);

/// The result of one send attempt. `code` is billhook's own code for the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SendOutcome {
    Accepted {
        provider_id: Option<String>,
    },
    /// The provider definitely did not accept the message, and a retry may succeed.
    Transient {
        code: String,
        retry_after: Option<SignedDuration>,
    },
    /// The provider may have accepted the message.
    Ambiguous {
        code: String,
    },
    /// The provider has seen the idempotency key with a different body, so a retry cannot resolve the outcome.
    Conflict {
        code: String,
    },
    /// The provider account has an error that is unrelated to the message.
    AccountError {
        code: String,
    },
    /// The provider refuses this sender address, and may accept others.
    SenderRefused {
        code: String,
    },
    /// The provider will never accept this message.
    Permanent {
        code: String,
    },
    /// The provider will never accept a message to this address, so the address is suppressed.
    Undeliverable {
        code: String,
    },
}

impl SendOutcome {
    /// The codes of attempts that billhook ends without calling the provider.
    pub const INVALID_ADDRESS: &str = "invalid_address";
    pub const CLAIM_TOO_SLOW: &str = "claim_too_slow";

    pub fn get_error_class(&self) -> &'static str {
        match self {
            Self::Accepted { .. } => "accepted",
            Self::Transient { .. } => "transient",
            Self::Ambiguous { .. } | Self::Conflict { .. } => "ambiguous",
            Self::AccountError { .. } | Self::SenderRefused { .. } => "operator",
            Self::Permanent { .. } | Self::Undeliverable { .. } => "permanent",
        }
    }

    pub fn code(&self) -> Option<&str> {
        match self {
            Self::Accepted { .. } => None,
            Self::Transient { code, .. }
            | Self::Ambiguous { code }
            | Self::Conflict { code }
            | Self::AccountError { code }
            | Self::SenderRefused { code }
            | Self::Permanent { code }
            | Self::Undeliverable { code } => Some(code),
        }
    }

    /// Whether a provider that fails every message could produce this outcome. A rate limit has its own pause, and the
    /// other excluded outcomes concern one message, address or sender.
    pub fn may_be_provider_failure(&self) -> bool {
        match self {
            Self::Transient { code, retry_after: None } => code != Self::CLAIM_TOO_SLOW,
            Self::Permanent { code } => code != Self::INVALID_ADDRESS,
            Self::Ambiguous { .. } | Self::AccountError { .. } => true,
            _ => false,
        }
    }
}

/// What to do with a message that the provider may have accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum WhenAmbiguous {
    Hold,
    Resend,
}

/// The provider capabilities and the setting that prevent a retry from sending a duplicate.
#[derive(Clone, Copy, Debug)]
pub struct DeduplicationPolicy<'a> {
    pub provider: &'a str,
    /// How long the provider stores an idempotency key. `None` if it does not support them.
    pub idempotency_ttl: Option<SignedDuration>,
    /// How long a look-up or a delivery webhook may take to show that the provider has a message.
    pub confirmation_timeout: Option<SignedDuration>,
    pub when_ambiguous: WhenAmbiguous,
}

#[derive(Clone, Copy, Debug)]
pub struct RetryPolicy {
    /// The back-off before the next attempt.
    pub delay: SignedDuration,
    pub max_attempts: u32,
}

impl Message {
    /// Stores the recipient, kind and template version for a send or a capture, unless `ambiguous_since` is set.
    pub fn set_recipient(&mut self, input: &MessageInput, notified_at: Timestamp, template_version: &str) {
        if self.ambiguous_since.is_none() {
            (self.notified_at, self.template_version) = (Some(notified_at), Some(template_version.to_owned()));
            match input {
                MessageInput::Template(draft) => {
                    (self.kind, self.recipient, self.customer) =
                        (draft.kind, Some(draft.to.clone()), draft.customer.clone())
                }
                MessageInput::TeamEmail(email) => self.recipient = Some(email.to.clone()),
                MessageInput::Slack(_) => self.recipient = Some("Slack".into()),
                MessageInput::Webhook(request) => self.recipient = Some(request.destination.clone()),
            }
        }
    }

    /// Begins an attempt, and leases the message for the duration `lease`.
    pub fn claim(&mut self, provider: &str, lease: SignedDuration, now: Timestamp) {
        self.attempt += 1;
        self.provider = Some(provider.to_owned());
        self.enter_state(MessageState::Sending, None, Some(now + lease), now);
    }

    /// Records that the provider accepted the message.
    pub fn mark_accepted(&mut self, provider_id: Option<String>, now: Timestamp) {
        self.provider_id = provider_id.or(self.provider_id.take());
        if self.state != MessageState::Sent {
            self.enter_state(MessageState::Sent, None, None, now);
        }
    }

    /// Records `evidence` that the provider has the message, and returns whether the state changed. Evidence can arrive
    /// at any time: before the send returns, or long after the message was abandoned.
    pub fn reconcile(&mut self, provider_id: Option<String>, evidence: Reason, now: Timestamp) -> bool {
        let is_new_information =
            self.attempt > 0 && !matches!(self.state, MessageState::Sent | MessageState::ReconciledSent);
        if is_new_information {
            self.provider_id = provider_id.or(self.provider_id.take());
            self.enter_state(MessageState::ReconciledSent, Some(evidence), None, now);
        }
        is_new_information
    }

    /// Records the result of deleting a stale draft. `existed` is whether the draft still existed, `None` if unknown.
    pub fn apply_draft_deletion(&mut self, existed: Option<bool>, reason: Reason, now: Timestamp) {
        let (is_still_valid, cause) = (reason == Reason::DraftRecipientRemoved, Box::new(reason));
        match existed {
            Some(true) => {
                // The draft was deleted unsent, so the customer was definitely not notified.
                self.ambiguous_since = None;
                self.enter_final_state(MessageState::SuppressedStale, Reason::DraftDeleted { cause }, now);
                if is_still_valid {
                    (self.state, self.schedule, self.provider_id) = (MessageState::Pending, Schedule::at(now), None);
                }
            }
            Some(false) => (self.reason, self.schedule) = (Some(Reason::DraftSentOrDeleted), Schedule::Never),
            None => self.defer(now + SignedDuration::from_mins(1), Reason::DraftDeletionFailed { cause }, Vec::new()),
        }
    }

    /// Updates an ambiguous message after a lookup that found nothing. That is inconclusive, so the lookup is repeated
    /// until `confirmation_timeout` expires, and then `when_ambiguous` applies.
    pub fn apply_empty_lookup(
        &mut self,
        deduplication_policy: DeduplicationPolicy<'_>,
        retry: RetryPolicy,
        now: Timestamp,
    ) {
        let end = self.changed_at + deduplication_policy.confirmation_timeout.unwrap_or_default();
        if now < end {
            self.schedule = Schedule::at(end.min(now + FIRST_LOOK.max(now.duration_since(self.changed_at))));
        } else if deduplication_policy.when_ambiguous == WhenAmbiguous::Resend && self.failures < retry.max_attempts {
            let reason = Reason::UnconfirmedResend;
            self.enter_state(MessageState::RetryApproved, Some(reason), Some(now), now);
        } else {
            self.schedule = Schedule::Never;
        }
    }

    /// Requeues a dead-lettered message, because the provider turned out to be failing for every recipient. `failures`
    /// is set to 1, so that a refusal after the provider has recovered is final. Returns whether the message changed.
    pub fn requeue_after_provider_failure(&mut self, delay: SignedDuration, now: Timestamp) -> bool {
        let is_dead_letter = self.state == MessageState::DeadLetter;
        if is_dead_letter {
            self.failures = 1;
            let reason = Reason::ProviderRefusesAll;
            self.enter_state(MessageState::RetryWait, Some(reason), Some(now + delay), now);
        }
        is_dead_letter
    }

    /// Returns why retrying an ambiguous message at `now` could send a duplicate, or `None` if a retry is allowed.
    pub fn get_duplicate_risk(&self, deduplication_policy: DeduplicationPolicy<'_>, now: Timestamp) -> Option<Reason> {
        let since = self.ambiguous_since?;
        if self.provider.as_deref() != Some(deduplication_policy.provider) {
            Some(Reason::ProviderChanged)
        } else if self.state == MessageState::RetryApproved
            || deduplication_policy.when_ambiguous == WhenAmbiguous::Resend
            || deduplication_policy.idempotency_ttl.is_some_and(|window| now < since + window)
        {
            None
        } else {
            Some(Reason::IdempotencyKeyExpired)
        }
    }

    /// Records the `outcome` of attempt number `attempt`, and returns whether it was applied. An acceptance is applied
    /// however late it arrives. A failure is applied only while that attempt still holds the claim.
    pub fn apply_send_outcome(
        &mut self,
        attempt: u32,
        outcome: &SendOutcome,
        deduplication_policy: DeduplicationPolicy<'_>,
        retry: RetryPolicy,
        now: Timestamp,
    ) -> bool {
        use MessageState::*;
        if let SendOutcome::Accepted { provider_id } = outcome {
            self.mark_accepted(provider_id.clone(), now);
            return true;
        }
        if self.state != Sending || self.attempt != attempt {
            return false;
        }
        let error_code = outcome.code().unwrap_or_default().to_owned();
        if matches!(outcome, SendOutcome::Ambiguous { .. } | SendOutcome::Conflict { .. }) {
            // `changed_at` is still the time of the claim, from which `idempotency_ttl` is measured.
            self.ambiguous_since.get_or_insert(self.changed_at);
        }
        let given_up = if self.ambiguous_since.is_some() { Ambiguous } else { DeadLetter };
        let next = now + retry.delay;
        let (state, reason, due) = match outcome {
            SendOutcome::AccountError { .. } | SendOutcome::SenderRefused { .. } => {
                let reason = match outcome {
                    SendOutcome::AccountError { .. } => Reason::ProviderAccountError { error_code },
                    _ => Reason::SenderRefused { error_code },
                };
                self.enter_state(RetryWait, Some(reason), Some(next), now);
                return true;
            }
            SendOutcome::Transient { retry_after, .. } => {
                let due = next.max(now + retry_after.unwrap_or_default());
                (RetryWait, Reason::SendFailed { error_code }, Some(due))
            }
            SendOutcome::Ambiguous { .. } => {
                let reason = Reason::SendAmbiguous { error_code };
                let keyed = deduplication_policy
                    .idempotency_ttl
                    .zip(self.ambiguous_since)
                    .is_some_and(|(w, since)| next < since + w);
                match deduplication_policy.when_ambiguous {
                    _ if keyed => (RetryWait, reason, Some(next)),
                    _ if deduplication_policy.confirmation_timeout.is_some() => {
                        (Ambiguous, reason, Some(now + FIRST_LOOK))
                    }
                    WhenAmbiguous::Resend => (RetryApproved, reason, Some(next)),
                    WhenAmbiguous::Hold => (Ambiguous, reason, None),
                }
            }
            SendOutcome::Conflict { .. } => (Ambiguous, Reason::IdempotencyConflict { error_code }, None),
            _ => (given_up, Reason::SendRefused { error_code }, None),
        };
        self.failures += 1;
        if state.is_open() && self.failures >= retry.max_attempts {
            self.enter_final_state(
                given_up,
                Reason::AttemptsExhausted { cause: Box::new(reason), max_attempts: retry.max_attempts },
                now,
            );
        } else {
            self.enter_state(state, Some(reason), due, now);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use MessageState::*;

    use super::*;
    use crate::{AccountContext, Fact, Kind, Transition};

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;
    const HOUR: SignedDuration = SignedDuration::from_hours(1);
    const RETRY: RetryPolicy = RetryPolicy { delay: SignedDuration::from_secs(5), max_attempts: 3 };
    const NO_DEDUPLICATION: DeduplicationPolicy<'_> = DeduplicationPolicy {
        provider: "p",
        idempotency_ttl: None,
        confirmation_timeout: None,
        when_ambiguous: WhenAmbiguous::Hold,
    };
    const IDEMPOTENCY_KEYS: DeduplicationPolicy<'_> =
        DeduplicationPolicy { idempotency_ttl: Some(HOUR), ..NO_DEDUPLICATION };

    fn apply_outcomes(deduplication_policy: DeduplicationPolicy<'_>, outcomes: &[SendOutcome]) -> Message {
        let transition = Transition {
            account_context: AccountContext::default(),
            object: "re_1".into(),
            customer: None,
            at: NOW,
            fact: Fact::RefundIssued(Default::default()),
        };
        let mut message = Message::new(transition, Kind::RefundIssued, NOW, false);
        for outcome in outcomes {
            message.claim("p", HOUR, NOW);
            assert!(message.apply_send_outcome(message.attempt, outcome, deduplication_policy, RETRY, NOW));
        }
        message
    }

    fn build_refusal() -> SendOutcome {
        SendOutcome::Transient { code: "busy".into(), retry_after: None }
    }

    fn build_lost_reply() -> SendOutcome {
        SendOutcome::Ambiguous { code: "timeout".into() }
    }

    #[test]
    fn attempts_are_capped() {
        assert_eq!(apply_outcomes(NO_DEDUPLICATION, &[build_refusal(), build_refusal()]).state, RetryWait);
        assert_eq!(
            apply_outcomes(NO_DEDUPLICATION, &[build_refusal(), build_refusal(), build_refusal()]).state,
            DeadLetter
        );
    }

    #[test]
    fn an_account_problem_spends_no_attempt() {
        let message = apply_outcomes(NO_DEDUPLICATION, &vec![SendOutcome::AccountError { code: "bad_key".into() }; 9]);
        assert_eq!((message.state, message.failures), (RetryWait, 0));
    }

    #[test]
    fn a_lost_reply_is_repeated_only_under_a_key_or_by_choice() {
        assert_eq!(apply_outcomes(NO_DEDUPLICATION, &[build_lost_reply()]).state, Ambiguous);
        assert_eq!(apply_outcomes(IDEMPOTENCY_KEYS, &[build_lost_reply()]).state, RetryWait);
        assert_eq!(
            apply_outcomes(
                DeduplicationPolicy { when_ambiguous: WhenAmbiguous::Resend, ..NO_DEDUPLICATION },
                &[build_lost_reply()]
            )
            .state,
            RetryApproved
        );
    }

    #[test]
    fn a_later_refusal_does_not_clear_the_doubt() {
        assert_eq!(
            apply_outcomes(IDEMPOTENCY_KEYS, &[build_lost_reply(), SendOutcome::Permanent { code: "bad".into() }])
                .state,
            Ambiguous
        );
        assert_eq!(
            apply_outcomes(IDEMPOTENCY_KEYS, &[build_lost_reply(), build_refusal(), build_refusal()]).state,
            Ambiguous
        );
    }

    #[test]
    fn a_repeat_needs_the_same_provider_and_a_key_in_its_window() {
        let message = apply_outcomes(IDEMPOTENCY_KEYS, &[build_lost_reply()]);
        assert_eq!(message.get_duplicate_risk(IDEMPOTENCY_KEYS, NOW + HOUR / 2), None);
        assert!(message.get_duplicate_risk(IDEMPOTENCY_KEYS, NOW + HOUR).is_some());
        assert!(
            message.get_duplicate_risk(DeduplicationPolicy { provider: "other", ..IDEMPOTENCY_KEYS }, NOW).is_some()
        );
    }

    #[test]
    fn a_late_failure_is_ignored_and_a_late_acceptance_is_not() {
        let mut message = apply_outcomes(IDEMPOTENCY_KEYS, &[build_lost_reply()]);
        message.claim("p", HOUR, NOW);
        assert!(!message.apply_send_outcome(1, &build_refusal(), IDEMPOTENCY_KEYS, RETRY, NOW));
        assert_eq!(message.state, Sending);
        assert!(message.apply_send_outcome(
            1,
            &SendOutcome::Accepted { provider_id: None },
            IDEMPOTENCY_KEYS,
            RETRY,
            NOW
        ));
        assert_eq!(message.state, Sent);
    }
}

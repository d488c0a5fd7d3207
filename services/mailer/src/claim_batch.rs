//! Applies the decisions of one claim transaction: renders, stores and claims the messages to send, and updates the
//! rest.

use billhook_domain::{
    Channel, Decision, Fact, Kind, Mailbox, Message, MessageId, MessageInput, MessageState, NextStep, OutgoingMessage,
    PORTAL_LINK_LIFETIME, Payload, Reason, Schedule, SendOutcome,
};
use billhook_runtime::format_error_chain;
use billhook_store::bodies::EncryptedBody;
use billhook_store::links::NewLink;
use billhook_store::messages::MessageRef;
use billhook_store::rate_limits::SENDER_PAUSE;
use billhook_store::{Result, Tx, UnitOfWork};
use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use crate::compose::render_payload;
use crate::external_requests::{ExternalRequest, SendJob};
use crate::{Context, LEASE_MARGIN};

/// A message that is being sent.
pub(crate) struct SendAttempt {
    /// The message as the claim transaction stored it.
    pub message: Message,
    /// The traceparent stored with the message.
    pub first_trace: String,
    /// The traceparent of this attempt's latest span.
    pub traceparent: String,
    /// `None` unless the message is an email.
    pub sender: Option<Mailbox>,
    /// Whether this attempt tests a provider whose circuit breaker is open.
    pub is_probe: bool,
}

impl SendAttempt {
    pub(crate) fn key(&self) -> (MessageId, u32) {
        (self.message.id, self.message.attempt)
    }
}

pub(crate) struct Claim {
    pub attempt: SendAttempt,
    pub payload: Payload,
    /// When the claim began, which is no later than the start of the lease.
    pub began: Instant,
}

#[derive(Default)]
pub(crate) struct ClaimResult {
    pub sends: Vec<Claim>,
    pub requests: Vec<(SendJob, ExternalRequest)>,
}

pub(crate) struct ClaimBatch<'a> {
    context: &'a Context,
    now: Timestamp,
    began: Instant,
    claimed: ClaimResult,
    encrypted_bodies: Vec<EncryptedBody>,
    links: Vec<NewLink>,
    /// The message id and attempt number of each attempt whose lease expired.
    expired_leases: Vec<(MessageId, u32)>,
}

fn build_lease_expired_outcome() -> SendOutcome {
    SendOutcome::Ambiguous { code: "lease_expired".into() }
}

impl<'a> ClaimBatch<'a> {
    pub(crate) fn new(context: &'a Context, now: Timestamp, began: Instant) -> Self {
        Self {
            context,
            now,
            began,
            claimed: ClaimResult::default(),
            encrypted_bodies: Vec::new(),
            links: Vec::new(),
            expired_leases: Vec::new(),
        }
    }

    /// Acts on `decision`, which is `None` if an earlier attempt of `message` must be resolved first. The message is
    /// unchanged if an `ExternalRequest` must run first.
    pub(crate) async fn process_message(
        &mut self,
        work: &mut UnitOfWork,
        mut message: Message,
        message_ref: &MessageRef,
        send_job: SendJob,
        decision: Option<Decision>,
    ) -> Result<()> {
        if (decision.is_none() || message.is_monitored_draft()) && self.context.config.provider.is_none() {
            // A mailer in shadow delivery has no provider to query about an attempt, so leave it to a live mailer.
            message.schedule = Schedule::at(self.now + SignedDuration::from_mins(1));
            work.put_message(message);
            return Ok(());
        }
        let Some(decision) = decision else {
            let request = self.resolve_earlier_attempt(work, message, &send_job);
            self.claimed.requests.extend(request.map(|request| (send_job, request)));
            return Ok(());
        };
        let account_context = message.transition.account_context.clone();
        let request = match decision.apply(message, self.now) {
            NextStep::Save(messages) => {
                messages.into_iter().for_each(|message| work.put_message(message));
                None
            }
            NextStep::QueryStripe(queries) => Some(ExternalRequest::Stripe(account_context, queries)),
            NextStep::DeleteDraft(mut message, reason) => {
                match (send_job.draft_deletion, message.provider_id.clone()) {
                    (None, Some(draft_id)) => Some(ExternalRequest::DeleteDraft(draft_id)),
                    (result, _) => {
                        message.apply_draft_deletion(result.flatten(), reason, self.now);
                        work.put_message(*message);
                        None
                    }
                }
            }
            NextStep::Render(mut message, outgoing) => {
                let request = self.find_missing_attachment(&message, &outgoing, &send_job);
                if request.is_none() {
                    self.render_and_claim(work.transaction(), &mut message, message_ref, &outgoing, &send_job).await?;
                    work.put_message(*message);
                }
                request
            }
        };
        self.claimed.requests.extend(request.map(|request| (send_job, request)));
        Ok(())
    }

    /// Handles a message whose lease has expired, or whose ambiguous attempt is due for a lookup.
    fn resolve_earlier_attempt(
        &mut self,
        work: &mut UnitOfWork,
        mut message: Message,
        send_job: &SendJob,
    ) -> Option<ExternalRequest> {
        let (config, now) = (&self.context.config, self.now);
        let (policy, retry) = (
            config.get_deduplication_policy(&self.context.shared.policies, &message),
            config.get_retry_policy(&message),
        );
        match (message.state, send_job.found.clone(), message.recipient.clone().zip(message.ambiguous_since)) {
            (MessageState::Sending, ..) => {
                // The mailer crashed or stalled, so the attempt's outcome is unknown.
                self.expired_leases.push((message.id, message.attempt));
                message.apply_send_outcome(message.attempt, &build_lease_expired_outcome(), policy, retry, now);
            }
            (MessageState::Ambiguous, None, Some((to, since))) => {
                return Some(ExternalRequest::FindMessage { message: message.id, to, since });
            }
            (MessageState::Ambiguous, Some(Some(provider_id)), _) => {
                _ = message.reconcile(Some(provider_id), Reason::ConfirmedByLookup, now)
            }
            (MessageState::Ambiguous, ..) => message.apply_empty_lookup(policy, retry, now),
            _ => message.schedule = Schedule::Never,
        }
        work.put_message(message);
        None
    }

    fn find_missing_attachment(
        &self,
        message: &Message,
        outgoing: &OutgoingMessage,
        send_job: &SendJob,
    ) -> Option<ExternalRequest> {
        if outgoing.capture.is_some() || send_job.file.is_some() || message.ambiguous_since.is_some() {
            return None;
        }
        match (&outgoing.input, &message.transition.fact) {
            (MessageInput::Template(template_input), _) if message.channel != Channel::Sms => {
                let url = self
                    .context
                    .shared
                    .renderer
                    .get_attachment_url(&message.transition.account_context.config_account_id, template_input)?;
                Some(ExternalRequest::Pdf(url.to_owned()))
            }
            (_, Fact::MonthClosed { from, until, .. }) => Some(ExternalRequest::Ledger(*from, *until)),
            _ => None,
        }
    }

    async fn render_and_claim(
        &mut self,
        tx: &mut Tx,
        message: &mut Message,
        message_ref: &MessageRef,
        outgoing: &OutgoingMessage,
        send_job: &SendJob,
    ) -> Result<()> {
        let Context { config, shared, service_context, .. } = self.context;
        // Only a worker in shadow delivery has no provider, and the rules capture every message there.
        let Some(provider) = config.provider.as_ref().filter(|_| outgoing.capture.is_none()) else {
            return self.render_and_store(message, outgoing, message.attempt, send_job).map(drop);
        };
        if let Some(risk) =
            message.get_duplicate_risk(config.get_deduplication_policy(&shared.policies, message), self.now)
        {
            message.enter_final_state(MessageState::Ambiguous, risk, self.now);
            return Ok(());
        }
        let brand = if let MessageInput::Template(template_input) = &outgoing.input {
            template_input.brand.as_deref()
        } else {
            None
        };
        let sender = shared.renderer.get_sender(&message.transition.account_context.config_account_id, brand);
        if send_job.provider_status.paused_senders.iter().any(|paused| Some(&**paused) == sender) {
            // Each retry costs a Stripe request, so the delay grows with age. `billhook resume` ends the wait.
            let delay = (self.now.duration_since(message.raised_at) / 4)
                .clamp(SignedDuration::from_mins(1), SignedDuration::from_mins(15));
            message.defer(self.now + delay, Reason::SenderPaused, vec![SENDER_PAUSE.into()]);
            return Ok(());
        }
        // After an ambiguous attempt, the stored body is reused unchanged. Until then each attempt is rendered again,
        // so that it has the latest data and a corrected sender.
        let payload = if message.ambiguous_since.is_some() {
            Some(tx.load_payload(&service_context.keyring, message.id, message.channel).await?)
        } else {
            self.render_and_store(message, outgoing, message.attempt + 1, send_job)?
        };
        if let Some(payload) = payload {
            message.claim(
                provider.kind.name(),
                (provider.timeout + LEASE_MARGIN).try_into().unwrap_or_default(),
                self.now,
            );
            let attempt = SendAttempt {
                message: message.clone(),
                first_trace: message_ref.traceparent.clone(),
                traceparent: send_job.step.traceparent.clone(),
                sender: if let Payload::Email(email) = &payload { Some(email.from.clone()) } else { None },
                is_probe: send_job.provider_status.is_probe,
            };
            self.claimed.sends.push(Claim { attempt, payload, began: self.began });
        }
        Ok(())
    }

    /// Renders the payload, adds it to the bodies to save, and returns it if it is to be sent. A captured message is not,
    /// and neither is one that cannot be rendered, which becomes a dead letter.
    fn render_and_store(
        &mut self,
        message: &mut Message,
        outgoing: &OutgoingMessage,
        attempt: u32,
        send_job: &SendJob,
    ) -> Result<Option<Payload>> {
        let (Context { shared, service_context, dictionary, .. }, now) = (self.context, self.now);
        let file = send_job.file.as_ref().and_then(Option::as_deref);
        let (mut payload, is_linked) = match render_payload(self.context, message, &outgoing.input, file, now) {
            Ok(rendered) => rendered,
            Err(error) => {
                message.enter_final_state(
                    MessageState::DeadLetter,
                    Reason::RenderingFailed { error: format_error_chain(&error) },
                    now,
                );
                return Ok(None);
            }
        };
        if let (MessageInput::Template(template_input), true) = (&outgoing.input, is_linked) {
            let (customer, brand) = (template_input.customer.clone(), template_input.brand.clone());
            let lifetime =
                if template_input.kind == Kind::PortalLink { PORTAL_LINK_LIFETIME } else { shared.link_lifetime };
            self.links.push(NewLink { message: message.id, customer, brand, expires_at: now + lifetime });
        }
        self.encrypted_bodies.push(dictionary.encrypt_body(
            &service_context.keyring,
            message.id,
            attempt,
            &mut payload,
            now,
        )?);
        Ok(outgoing.mark_rendered(message, shared.renderer.version(), now).then_some(payload))
    }

    pub(crate) async fn save(self, tx: &mut Tx) -> Result<ClaimResult> {
        let (Context { config, shared, dictionary, .. }, outcome) = (self.context, build_lease_expired_outcome());
        let expired_leases: Vec<_> = self.expired_leases.iter().map(|&key| (key, &outcome)).collect();
        let started_attempts: Vec<_> = self.claimed.sends.iter().map(|claim| claim.attempt.key()).collect();
        tx.insert_bodies(dictionary, &self.encrypted_bodies).await?;
        tx.insert_links(&self.links).await?;
        tx.finish_attempts(&expired_leases).await?;
        tx.begin_attempts(
            self.now,
            &shared.claimant,
            config.provider.as_ref().map_or("", |provider| provider.kind.name()),
            &started_attempts,
        )
        .await?;
        Ok(self.claimed)
    }
}

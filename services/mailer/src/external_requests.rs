//! The network requests that a decision about a message depends on. They run between two transactions, so that no
//! transaction is open during a request.

use std::sync::Arc;
use std::time::Duration;

use billhook_domain::{AccountContext, MessageId, StripeQuery, StripeResponse, StripeResponses};
use billhook_ledger::Ledger;
use billhook_queue::Task;
use billhook_runtime::trace::TracedStep;
use billhook_store::accounts::CredentialDigest;
use billhook_store::with_timeout;
use billhook_stripe::api::Client;
use futures_util::future::join_all;
use jiff::Timestamp;
use tokio::time::Instant;

use crate::Context;
use crate::rate_limiter::ProviderStatus;

/// The maximum size of an attached ledger, about 40,000 rows. In base64 it stays within every provider's 10 MB limit.
const MAX_LEDGER_SIZE: usize = 6 << 20;

/// A Stripe response older than this is too stale for the pre-send check, and is fetched again.
const MAX_RESPONSE_AGE: Duration = Duration::from_secs(45);

pub(crate) enum ExternalRequest {
    Stripe(AccountContext, Vec<StripeQuery>),
    Pdf(String),
    Ledger(Timestamp, Timestamp),
    /// Deletes the draft with this provider id, if it still exists.
    DeleteDraft(String),
    /// Checks whether the provider accepted an ambiguous message.
    FindMessage {
        message: MessageId,
        to: String,
        since: Timestamp,
    },
}

/// A job, with the results of its external requests so far.
#[derive(Clone)]
pub(crate) struct SendJob {
    pub job: i64,
    pub step: TracedStep,
    pub provider_status: ProviderStatus,
    pub responses: StripeResponses,
    /// The attachment. `None` until it is requested, and `Some(None)` if it was unavailable.
    pub file: Option<Option<Arc<[u8]>>>,
    /// The provider's id for the message. `None` until it is looked up, and `Some(None)` if it was not found.
    pub found: Option<Option<String>>,
    pub draft_deletion: Option<Option<bool>>,
    /// When the oldest of `responses` was received.
    oldest_response_at: Option<Instant>,
    /// The Stripe queries whose responses have expired. They are repeated together, so that they cannot expire
    /// alternately forever.
    expired_queries: Vec<StripeQuery>,
}

impl SendJob {
    pub(crate) fn new(Task { job, step }: Task) -> Self {
        Self {
            job,
            step,
            provider_status: ProviderStatus::default(),
            responses: StripeResponses::new(),
            file: None,
            found: None,
            draft_deletion: None,
            oldest_response_at: None,
            expired_queries: Vec::new(),
        }
    }

    /// Returns a copy of this job, with `responses` cleared if the oldest has reached `MAX_RESPONSE_AGE`.
    pub(crate) fn without_expired_responses(&self) -> Self {
        let mut send_job = self.clone();
        if send_job.oldest_response_at.take_if(|time| time.elapsed() >= MAX_RESPONSE_AGE).is_some() {
            send_job.expired_queries = send_job.responses.drain().map(|(query, _)| query).collect();
        }
        send_job
    }
}

/// Returns Stripe's response to `query`, and when it was received.
async fn fetch_from_stripe(
    context: &Context,
    client: &Client,
    account_context: &AccountContext,
    query: &StripeQuery,
) -> (StripeResponse, Instant) {
    let (response, received_at) = (client.execute_query(account_context, query).await, Instant::now());
    if let (
        StripeResponse::Missing,
        StripeQuery::Invoice(id)
        | StripeQuery::Subscription(id)
        | StripeQuery::Refund(id)
        | StripeQuery::Session(id)
        | StripeQuery::Charge(id)
        | StripeQuery::Customer(id),
    ) = (&response, query)
        && account_context.scope.livemode
    {
        let (key, topic) =
            (format!("denied/{}", account_context.scope), "Stripe's API denies an object that an event showed");
        let detail =
            format!("{id} in {}; `billhook doctor` checks that the API key is this account's", account_context.scope);
        // The message's `reason` also records this, so a failure to store the alert loses nothing.
        let _ = with_timeout(context.service_context.store.insert_daily_alert(&key, topic, &detail)).await;
    }
    (response, received_at)
}

async fn query_stripe(
    context: &Context,
    client: &Client,
    send_job: &mut SendJob,
    account_context: &AccountContext,
    mut queries: Vec<StripeQuery>,
) {
    queries.append(&mut send_job.expired_queries);
    queries.sort();
    queries.dedup();
    let key_match = context
        .service_context
        .store
        .get_key_match(CredentialDigest::new(client.key().expose()), &account_context.config_account_id);
    let responses = if let Ok(Some(false)) = with_timeout(key_match).await {
        let refusal = StripeResponse::Unavailable("the Stripe API key belongs to another account; replace it".into());
        vec![(refusal, Instant::now()); queries.len()]
    } else {
        join_all(queries.iter().map(|query| fetch_from_stripe(context, client, account_context, query))).await
    };
    // Products and taxes are cached and do not affect whether a message is still valid, so their age is ignored.
    let times = queries.iter().zip(&responses).filter(|(query, _)| !query.is_cached()).map(|(_, (_, time))| *time);
    send_job.oldest_response_at = times.chain(send_job.oldest_response_at).min();
    send_job.responses.extend(queries.into_iter().zip(responses.into_iter().map(|(response, _)| response)));
}

pub(crate) async fn execute_request(
    context: Arc<Context>,
    mut send_job: SendJob,
    external_request: ExternalRequest,
) -> SendJob {
    match external_request {
        ExternalRequest::Stripe(account_context, queries) => {
            if let Some(client) = context.shared.clients.get(&account_context) {
                query_stripe(&context, client, &mut send_job, &account_context, queries).await;
            }
        }
        ExternalRequest::Pdf(link) => {
            let pdf = context.shared.pdf_client.download(&link).await;
            let pdf = pdf.inspect_err(|reason| {
                tracing::warn!(reason, "cannot download a PDF; the email is sent with only a link to it")
            });
            send_job.file = Some(pdf.ok().map(Arc::from));
        }
        ExternalRequest::Ledger(from, until) => {
            send_job.file = Some(build_ledger_csv(&context, from, until).await.map(Arc::from))
        }
        ExternalRequest::DeleteDraft(draft) => {
            if let Some(provider) = &context.config.provider {
                let draft_deletion = provider.delete_draft(&draft).await;
                send_job.draft_deletion = Some(
                    draft_deletion.inspect_err(|error| tracing::warn!(%error, "cannot delete a stale draft")).ok(),
                );
            }
        }
        ExternalRequest::FindMessage { message, to, since } => {
            send_job.found = Some(None);
            if let Some(provider) = &context.config.provider {
                match provider.find_sent_message(message, &to, since).await {
                    Ok(found) => send_job.found = Some(found),
                    Err(error) => {
                        tracing::warn!(message_id = %message, %error, "cannot look up an ambiguous message at the provider")
                    }
                }
            }
        }
    }
    send_job
}

/// Returns the ledger as CSV, or `None` if it exceeds `MAX_LEDGER_SIZE` or cannot be read.
async fn build_ledger_csv(context: &Context, from: Timestamp, until: Timestamp) -> Option<Vec<u8>> {
    let (mut ledger, mut file) = (Ledger::new(&context.service_context.store, true, from, until), Vec::new());
    while let Some(part) =
        ledger.next().await.inspect_err(|error| tracing::warn!(%error, "cannot read the ledger")).ok()?
    {
        file.extend(Some(part).filter(|part| file.len() + part.len() <= MAX_LEDGER_SIZE)?);
    }
    Some(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_responses_expire_with_the_oldest_one() {
        let query = StripeQuery::Invoice("in_1".into());
        for (age, expected_count) in [(MAX_RESPONSE_AGE / 2, 1), (MAX_RESPONSE_AGE, 0)] {
            let mut send_job = SendJob::new(Task { job: 1, step: TracedStep::begin(tracing::Span::none()) });
            send_job.responses.insert(query.clone(), StripeResponse::Missing);
            send_job.oldest_response_at = Some(Instant::now() - age);
            let current = send_job.without_expired_responses();
            assert_eq!((current.responses.len(), current.expired_queries.len()), (expected_count, 1 - expected_count));
        }
    }
}

//! Applies send outcomes to the provider state that all mailers share: pauses and the circuit breaker.

use std::collections::BTreeMap;

use billhook_domain::{CircuitBreaker, MessageId, SendOutcome};
use billhook_store::{Result, Tx};

use crate::Context;
use crate::report::SendReport;

/// Pauses the provider for the longest `retry_after` in `reports`, and pauses each sender address that it rejected.
pub(crate) async fn apply_pauses(context: &Context, reports: &[SendReport]) -> Result<()> {
    let (store, rate_limit_key) = (&context.service_context.store, &context.config.rate_limit_key);
    let (mut longest_pause, mut refused_senders) = (None, BTreeMap::new());
    for SendReport { attempt, outcome, .. } in reports {
        match outcome {
            SendOutcome::Transient { code, retry_after: Some(wait) } => {
                longest_pause = longest_pause.max(Some((wait.unsigned_abs(), code)));
            }
            SendOutcome::SenderRefused { code } => {
                refused_senders.extend(attempt.sender.iter().map(|sender| (&sender.address, (sender, code))))
            }
            _ => {}
        }
    }
    if let Some((duration, code)) = longest_pause {
        store.pause_provider(rate_limit_key, duration, code).await?;
        tracing::warn!(provider = rate_limit_key, code, seconds = duration.as_secs(), "paused the provider");
    }
    for (sender, code) in refused_senders.into_values() {
        store.pause_sender(rate_limit_key, &sender.address).await?;
        let (provider, domain) = (rate_limit_key.trim_end_matches('/'), sender.domain());
        let detail = format!("{provider} refuses a sender at {domain} ({code}); verify it there");
        store.insert_daily_alert(&format!("sender/{rate_limit_key}/{domain}"), "A sender is paused", &detail).await?;
        tracing::warn!(provider = rate_limit_key, domain, code, "paused a sender");
    }
    Ok(())
}

/// Updates the circuit breaker, and returns the ids of rejected messages whose failure it attributes to the provider.
pub(crate) async fn update_circuit_breaker(
    context: &Context,
    tx: &mut Tx,
    reports: &[SendReport],
) -> Result<Vec<MessageId>> {
    let config = &context.config;
    let has_failures = reports.iter().any(|report| report.outcome.may_be_provider_failure());
    let stored: CircuitBreaker = tx.lock_circuit_breaker(&config.rate_limit_key, has_failures).await?;
    let is_idempotent = config.provider.as_ref().is_some_and(|provider| provider.get_idempotency_ttl().is_some());
    let (mut breaker, mut provider_failures) = (stored.clone(), Vec::new());
    for SendReport { attempt, outcome, .. } in reports {
        if attempt.is_probe && outcome.may_be_provider_failure() {
            breaker.extend_probe_interval();
        }
        provider_failures.extend(breaker.record_outcome(&attempt.message, outcome, is_idempotent));
    }
    if breaker != stored || has_failures {
        tx.save_circuit_breaker(&config.rate_limit_key, &breaker).await?;
    }
    match (stored.probe_interval(), breaker.probe_interval()) {
        (None, Some(_)) => {
            tracing::error!(
                provider = config.rate_limit_key,
                code = breaker.last_error_code(),
                "the circuit breaker opened"
            )
        }
        (Some(_), None) => {
            metrics::gauge!("billhook_provider_paused", "provider" => config.rate_limit_key.clone()).set(0);
            tracing::info!(provider = config.rate_limit_key, "the circuit breaker closed");
        }
        _ => {}
    }
    Ok(provider_failures)
}

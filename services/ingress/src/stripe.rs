//! `POST /webhooks/stripe`.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use actix_web::{HttpRequest, HttpResponse, web};
use billhook_config::{self as settings, Settings, require};
use billhook_domain::{AccountContext, Envelope, Id};
use billhook_runtime::trace;
use billhook_service::ServiceContext;
use billhook_store::Keyring;
use billhook_store::accounts::{CredentialDigest, SecretUsage};
use billhook_store::events::{InsertResult, NewEvent, Source};
use billhook_stripe::signature::{self, Verifier};
use billhook_stripe::{AccountResolver, read_envelope};
use jiff::Timestamp;
use tracing::Span;

use crate::body;
use crate::event_writer::EventWriter;
use crate::webhook::{MIB, Rejection, build_response};

/// One account's webhook endpoint.
struct Endpoint {
    config_account_id: Id,
    verifier: Verifier,
    /// For each of the verifier's secrets: its digest, and whether the settings mark it as a test secret.
    secrets: Vec<(CredentialDigest, bool)>,
}

pub(crate) struct Endpoints {
    /// The endpoints by account name in the URL path, which is empty for the main account.
    accounts: HashMap<String, Endpoint>,
    account_resolver: AccountResolver,
    /// The start of the current one-hour window, and the number of signature failures in it.
    failures: Mutex<(Instant, u32)>,
}

impl Endpoints {
    pub(crate) fn new(settings: &Settings) -> Result<Self, settings::Error> {
        let mut accounts = HashMap::new();
        for account in &settings.accounts {
            let secrets = require!(account.stripe, webhook_secret)?;
            let endpoint = Endpoint {
                verifier: Verifier::new(secrets.iter().map(|secret| secret.value.expose())),
                secrets: secrets.iter().map(|s| (CredentialDigest::new(s.value.expose()), s.is_test_only)).collect(),
                config_account_id: account.id.clone(),
            };
            accounts.insert(account.name.clone().unwrap_or_default(), endpoint);
        }
        Ok(Self {
            accounts,
            account_resolver: AccountResolver::new(settings),
            failures: Mutex::new((Instant::now(), 0)),
        })
    }

    /// Counts a signature failure. Returns `true` for exactly the fifth in the one-hour window, which triggers an
    /// alert.
    fn record_signature_failure(&self) -> bool {
        let (since, count) = &mut *self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        if since.elapsed() > Duration::from_hours(1) {
            (*since, *count) = (Instant::now(), 0);
        }
        *count = count.saturating_add(1);
        *count == 5
    }

    /// Checks that the settings allow the secret at `secret_index` of `endpoint` to sign this event. The insert checks
    /// the secret's usage by earlier events, so that the result is consistent across replicas.
    fn authorize_secret(
        &self,
        endpoint: &Endpoint,
        secret_index: usize,
        envelope: &Envelope,
        account_context: &AccountContext,
    ) -> Result<SecretUsage, Rejection> {
        let (digest, is_test_only) = endpoint.secrets[secret_index];
        let is_listed_by = |other: &Endpoint| other.secrets.iter().any(|(listed, _)| *listed == digest);
        // A Connect or organization secret may sign for another account at the main endpoint, or if that account lists
        // it.
        let may_write = endpoint.config_account_id.is_empty()
            || self
                .accounts
                .values()
                .any(|other| other.config_account_id == account_context.config_account_id && is_listed_by(other));
        if !may_write || (is_test_only && envelope.livemode) {
            return Err(Rejection::WrongSecret);
        }
        let names_no_account = envelope.account.is_none() && envelope.context.is_none();
        // A live Connect endpoint also receives connected accounts' test events. A thin event names the account only in
        // `context`.
        let is_own =
            names_no_account || (envelope.account.is_none() && !envelope.is_thin && !account_context.is_connected());
        // A ping is about the destination, and proves nothing about the account or the mode of its events.
        let is_ping = envelope.name.ends_with("event_destination.ping");
        Ok(SecretUsage {
            digest,
            own_config_account_id: (names_no_account && !is_ping).then(|| account_context.config_account_id.clone()),
            is_own_test_event: is_own && !envelope.livemode && !is_ping,
        })
    }
}

pub(crate) async fn handle_webhook(
    request: HttpRequest,
    payload: web::Payload,
    endpoints: web::Data<Endpoints>,
    event_writer: web::Data<EventWriter>,
    service_context: web::Data<ServiceContext>,
) -> HttpResponse {
    let stored = verify_and_store(&request, payload, &endpoints, &event_writer, &service_context.keyring).await;
    let alert = match &stored {
        // A missing signature is not counted, because it usually comes from a scanner.
        Err(Rejection::Signature(
            cause @ (signature::SignatureError::Mismatch | signature::SignatureError::Expired),
        )) if endpoints.record_signature_failure() => {
            Some(("signatures", "Stripe's signatures keep failing", format!("the latest: {cause}")))
        }
        Err(rejection @ Rejection::WrongSecret) => Some((
            "wrong_secret",
            "An event was signed with the wrong secret",
            format!(
                "{} refused it: {rejection}. Roll that secret, or run `billhook accounts reset` if it is in the right place",
                request.path()
            ),
        )),
        _ => None,
    };
    if let Some((key, topic, detail)) = alert {
        let store = service_context.store.clone();
        tokio::spawn(async move { store.insert_daily_alert(key, topic, &detail).await });
    }
    build_response("stripe", stored)
}

/// Verifies and stores the request's event. Returns whether it was new, once it is committed.
async fn verify_and_store(
    request: &HttpRequest,
    payload: web::Payload,
    endpoints: &Endpoints,
    event_writer: &EventWriter,
    keyring: &Keyring,
) -> Result<bool, Rejection> {
    let name = request.match_info().get("account").unwrap_or_default();
    let endpoint = endpoints.accounts.get(name).ok_or(Rejection::NoEndpoint)?;
    let body = body::read(request, payload, 4 * MIB).await?;
    let started = Instant::now();
    let header = request.headers().get("stripe-signature").map(|value| value.as_bytes());
    let secret_index = endpoint.verifier.verify(header, &body.bytes, Timestamp::now().as_second())?;

    let envelope = read_envelope(&body.bytes).ok_or(Rejection::NotAnEvent)?;
    let account_context = endpoints.account_resolver.resolve_account_context(&endpoint.config_account_id, &envelope);
    let secret = endpoints.authorize_secret(endpoint, secret_index, &envelope, &account_context)?;
    let traceparent = trace::get_traceparent(&Span::current());
    let mut event = NewEvent::encrypt(keyring, envelope, &body.bytes, account_context, Source::Webhook, traceparent)
        .map_err(|_| Rejection::NotStored)?;
    event.secret = Some(secret);
    drop(body);
    let insertion = event_writer.store_event(event).await.ok_or(Rejection::NotStored)?;
    metrics::histogram!("billhook_webhook_commit_seconds").record(started.elapsed());
    match insertion {
        InsertResult::New { .. } => Ok(true),
        InsertResult::Duplicate => Ok(false),
        InsertResult::WrongSecret => Err(Rejection::WrongSecret),
    }
}

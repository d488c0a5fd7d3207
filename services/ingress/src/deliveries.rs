//! `POST /webhooks/<provider>`: records deliveries, resolves ambiguous sends and suppresses addresses.

use std::collections::HashMap;

use actix_web::{HttpRequest, HttpResponse, web};
use billhook_channels::delivery_webhooks::{self, ParsedWebhook, Webhook};
use billhook_channels::{ProviderKind, Receiver, is_same_address};
use billhook_config::Settings;
use billhook_domain::{DeliveryEvent, DeliveryStatus, LoadKey, Reason};
use billhook_runtime::{format_error_chain, trace};
use billhook_service::ServiceContext;
use billhook_store::messages::MessageRef;
use billhook_store::{Tx, with_timeout};
use jiff::Timestamp;
use tracing::Span;

use crate::body;
use crate::webhook::{Rejection, build_response};

/// Each `Receiver` with its account's name in the URL path, which is empty for the main account.
pub(crate) struct Receivers(Vec<(String, Receiver)>);

impl Receivers {
    pub(crate) fn new(settings: &Settings) -> anyhow::Result<Self> {
        let twilio = Receiver::for_sms(&settings.sms, settings.ingress.public_url.clone());
        let mut receivers = Vec::from_iter(twilio.map(|receiver| (String::new(), receiver)));
        for account in &settings.accounts {
            let name = account.name.clone().unwrap_or_default();
            receivers.extend(Receiver::new(&account.provider)?.map(|receiver| (name, receiver)));
        }
        Ok(Self(receivers))
    }
}

pub(crate) async fn handle_webhook(
    request: HttpRequest,
    payload: web::Payload,
    receivers: web::Data<Receivers>,
    service_context: web::Data<ServiceContext>,
) -> HttpResponse {
    let path = |part| request.match_info().get(part).unwrap_or_default();
    let Some((_, receiver)) = receivers
        .0
        .iter()
        .find(|(account, receiver)| account == path("account") && receiver.kind.name() == path("provider"))
    else {
        return build_response("unknown", Err(Rejection::NoEndpoint));
    };
    let accept = async {
        let body = body::read(&request, payload, receiver.max_body_size()).await?;
        let headers =
            request.headers().iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?))).collect();
        let parsed_webhook = receiver
            .read_webhook(&Webhook {
                headers,
                target: request.uri().path_and_query().map_or("", |target| target.as_str()),
                body: &body.bytes,
                now: Timestamp::now(),
            })
            .await?;
        let stored =
            with_timeout(store_webhook(&service_context, receiver.kind.name(), &body.bytes, &parsed_webhook)).await;
        let stored = stored
            .inspect_err(|error| tracing::error!(error = format_error_chain(error), "cannot store a delivery webhook"));
        stored.map_err(|_| Rejection::NotStored)?.ok_or(delivery_webhooks::WebhookError::NotAuthentic.into())
    };
    match accept.await {
        // Twilio would send any other response body to the phone as an SMS.
        Ok(_) if receiver.kind == ProviderKind::Twilio => {
            HttpResponse::Ok().content_type("text/xml").body("<Response/>")
        }
        stored => build_response(receiver.kind.name(), stored),
    }
}

/// Pairs each of `delivery_events` with its message, found by billhook's id or else by the provider's. Omits unmatched
/// events.
async fn match_messages<'a>(
    tx: &mut Tx,
    provider: &str,
    delivery_events: &'a [DeliveryEvent],
) -> billhook_store::Result<Vec<(MessageRef, &'a DeliveryEvent)>> {
    let ids: Vec<_> = delivery_events.iter().filter_map(|delivery_event| delivery_event.message).collect();
    let provider_ids: Vec<_> =
        delivery_events.iter().filter_map(|delivery_event| delivery_event.provider_id.as_deref()).collect();
    let found = tx.find_messages(&ids, provider, &provider_ids).await?;
    let by_id: HashMap<_, _> = found.iter().map(|(message_ref, _)| (message_ref.id, message_ref)).collect();
    let by_provider_id: HashMap<_, _> =
        found.iter().filter_map(|(message_ref, id)| Some((id.as_ref()?, message_ref))).collect();
    let message_ref = |delivery_event: &DeliveryEvent| {
        delivery_event
            .message
            .map_or_else(|| by_provider_id.get(delivery_event.provider_id.as_ref()?), |id| by_id.get(&id))
    };
    Ok(delivery_events
        .iter()
        .filter_map(|delivery_event| Some(((*message_ref(delivery_event)?).clone(), delivery_event)))
        .collect())
}

/// Stores `parsed_webhook`, and returns whether any delivery event was new. `None` if its token was used with another
/// body.
async fn store_webhook(
    service_context: &ServiceContext,
    provider: &'static str,
    body: &[u8],
    parsed_webhook: &ParsedWebhook,
) -> billhook_store::Result<Option<bool>> {
    let mut tx = service_context.store.begin().await?;
    let delivery_events = match_messages(&mut tx, provider, &parsed_webhook.events).await?;
    trace::link_span(Span::current(), delivery_events.iter().map(|(message_ref, _)| &*message_ref.traceparent));
    let locks = delivery_events.iter().flat_map(|(message_ref, _)| message_ref.list_lock_keys()).collect();
    let mut work = tx.lock(locks).await?;
    let now = work.now();
    if let Some(token) = &parsed_webhook.token
        && !work.transaction().bind_token(token, body).await?
    {
        return Ok(None);
    }

    for (message_ref, _) in &delivery_events {
        work.prefetch(&message_ref.scope, LoadKey::History(message_ref.object.clone()));
    }
    let (mut matched, mut deliveries, mut causes) = (Vec::new(), Vec::new(), Vec::new());
    for (message_ref, delivery_event) in &delivery_events {
        let Some(mut message) = work.get_message(&message_ref.scope, &message_ref.object, message_ref.id).await? else {
            continue;
        };
        matched.push((message_ref, delivery_event, message.kind, message.raised_at));
        // An event for the archive copy is not the customer's delivery status. It can only resolve an ambiguous send.
        let is_customer_address =
            message.recipient.as_ref().is_some_and(|recipient| is_same_address(recipient, &delivery_event.address));
        if is_customer_address {
            causes.extend(
                delivery_event.status.get_suppression_cause().map(|cause| (message.clone(), cause, delivery_event.at)),
            );
            deliveries.push((message_ref.id, *delivery_event));
        }
        if (is_customer_address || message.ambiguous_since.is_some())
            && message.reconcile(delivery_event.provider_id.clone(), Reason::ConfirmedByWebhook, now)
        {
            work.put_message(message);
        }
    }
    let tx = work.transaction();
    let is_new = tx.insert_deliveries(&service_context.keyring, provider, body, &deliveries).await? > 0;
    if is_new {
        tx.insert_suppressions(&causes).await?;
        for (message_ref, _) in
            delivery_events.iter().filter(|(_, delivery_event)| delivery_event.status == DeliveryStatus::OverQuota)
        {
            let detail = format!("raise the quota at {provider}, then run `billhook resend {}`", message_ref.id);
            tx.insert_alert(&format!("over_quota/{}", message_ref.id), "The provider dropped an email", &detail)
                .await?;
        }
    }
    match &parsed_webhook.consent {
        Some((phone, true)) => tx.lift_suppression(phone).await?,
        Some((phone, false)) => tx.record_opt_out(phone).await?,
        None => {}
    }
    work.commit().await?;
    for (message_ref, delivery_event, kind, raised_at) in matched.into_iter().filter(|_| is_new) {
        let (status, trace_id) = (<&str>::from(delivery_event.status), trace::get_trace_id(&message_ref.traceparent));
        metrics::counter!("billhook_deliveries_total", "status" => status).increment(1);
        if delivery_event.status == DeliveryStatus::Delivered {
            let delay = delivery_event.at.duration_since(raised_at).as_secs_f64().max(0.0);
            metrics::histogram!("billhook_event_to_delivery_seconds", "kind" => kind.name()).record(delay);
        }
        if delivery_event.status == DeliveryStatus::OverQuota {
            tracing::error!(message_id = %message_ref.id, provider, trace_id, "the provider dropped a message; raise the account's quota");
        } else {
            tracing::info!(message_id = %message_ref.id, provider, status, trace_id, "the provider reported a message's delivery status");
        }
    }
    Ok(Some(is_new))
}

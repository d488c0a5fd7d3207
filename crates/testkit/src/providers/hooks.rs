//! The fakes of Slack, and of an application that receives webhooks.

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse, web};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::fake_state::{FakeState, get_header, get_refusal_status};
use super::{Fault, get_text, hmac};
use crate::inbox::ReceivedMessage;
use crate::lock;

const KEY: &[u8] = b"the sandbox's key for webhooks out";

pub(super) fn build_signing_secret() -> String {
    format!("whsec_{}", STANDARD.encode(KEY))
}

pub(super) fn register_routes(routes: &mut web::ServiceConfig) {
    let moved = async || HttpResponse::TemporaryRedirect().insert_header(("Location", "/hook")).finish();
    routes
        .route("/hook", web::post().to(handle_webhook))
        .route("/moved", web::post().to(moved))
        .route("/slack", web::post().to(handle_slack_post));
}

/// Receives a webhook, deduplicating by `webhook-id`. The timestamp and signatures are stored in `ReceivedMessage::html`.
async fn handle_webhook(request: HttpRequest, body: String, fake_state: web::Data<FakeState>) -> HttpResponse {
    let [id, time, signatures] =
        ["webhook-id", "webhook-timestamp", "webhook-signature"].map(|name| get_header(&request, name));
    let expected = format!("v1,{}", STANDARD.encode(hmac(KEY, &format!("{id}.{time}.{body}"))));
    if !signatures.split(' ').any(|signature| signature == expected) {
        return HttpResponse::Unauthorized().finish();
    }
    let accept = |_| {
        let is_new = lock(&fake_state.state).keys.insert(id.to_owned(), Default::default()).is_none();
        let (from, to, html) = ("billhook".into(), "application".into(), format!("{time} {signatures}"));
        let received =
            ReceivedMessage { from, to, subject: id.into(), text: body.clone(), html, ..ReceivedMessage::default() };
        (is_new.then_some(received), HttpResponse::NoContent().finish())
    };
    fake_state.receive(&request, &Value::Null, |fault| HttpResponse::new(get_refusal_status(fault)), accept).await
}

async fn handle_slack_post(
    request: HttpRequest,
    json: web::Json<Value>,
    fake_state: web::Data<FakeState>,
) -> HttpResponse {
    let blocks = json["blocks"].as_array().map_or_default(Vec::as_slice);
    let fits = |block: &Value| (1..=3000).contains(&get_text(block, "/text/text").chars().count());
    if blocks.is_empty() || blocks.len() > 50 || !blocks.iter().all(fits) {
        return HttpResponse::BadRequest().body("invalid_blocks");
    }
    let refuse = |fault| match fault {
        Fault::Account => HttpResponse::build(StatusCode::GONE).body("channel_is_archived"),
        _ => HttpResponse::build(get_refusal_status(fault)).body("invalid_payload"),
    };
    let accept = |_| {
        let text = Vec::from_iter(blocks[1..].iter().map(|block| get_text(block, "/text/text"))).join("\n\n");
        let subject = super::get_text(&blocks[0], "/text/text");
        (
            Some(ReceivedMessage {
                from: "billhook".into(),
                to: "Slack".into(),
                subject,
                text,
                ..ReceivedMessage::default()
            }),
            HttpResponse::Ok().body("ok"),
        )
    };
    fake_state.receive(&request, &json, refuse, accept).await
}

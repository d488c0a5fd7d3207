//! SendGrid's fake.

use std::sync::LazyLock;

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse, web};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_ASN1_SIGNING as P256, EcdsaKeyPair, KeyPair};
use serde_json::{Value, json};

use super::fake_state::{FakeState, get_header};
use super::{API_KEY, Fault, Report, Webhook, get_text, read_email};
use crate::inbox::ReceivedMessage;

static KEY: LazyLock<EcdsaKeyPair> = LazyLock::new(|| {
    let document = EcdsaKeyPair::generate_pkcs8(&P256, &SystemRandom::new()).expect("cannot generate a P-256 key pair");
    EcdsaKeyPair::from_pkcs8(&P256, document.as_ref(), &SystemRandom::new())
        .expect("cannot parse the generated PKCS#8 key")
});

pub(super) fn get_verification_key() -> String {
    const P256_HEADER: &[u8] =
        b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00";
    STANDARD.encode([P256_HEADER, KEY.public_key().as_ref()].concat())
}

fn build_event_id(email: &ReceivedMessage) -> String {
    format!("{}.filter-1.0", email.provider_id)
}

pub(super) fn register_routes(routes: &mut web::ServiceConfig) {
    routes.route(
        "/v3/scopes",
        web::get().to(async |request: HttpRequest| {
            FakeState::check_request(is_authorized(&request), json!({"scopes": ["mail.send"]}))
        }),
    );
    let search = async |request: HttpRequest, body: web::Json<Value>, fake_state: web::Data<FakeState>| {
        let is_requested =
            |email: &ReceivedMessage| get_text(&body, "/query").contains(&format!("to_email = '{}'", email.to));
        let found = |email: ReceivedMessage| json!({"sg_message_id": build_event_id(&email), "to_email": email.to});
        fake_state.look_up(
            is_authorized(&request),
            |emails| json!({"messages": emails.into_iter().filter(is_requested).map(found).collect::<Value>()}),
        )
    };
    let log = async |request: HttpRequest, id: web::Path<String>, fake_state: web::Data<FakeState>| {
        fake_state.look_up(is_authorized(&request), |emails| {
            json!({"custom_args": {"outbox_id": emails.iter().find(|email| build_event_id(email) == *id).map(|email| &email.message_id)}})
        })
    };
    let remove_suppression =
        async |request: HttpRequest, path: web::Path<(String, String)>, fake_state: web::Data<FakeState>| {
            fake_state.record_admin_request(is_authorized(&request), path.into_inner().1, Value::Null)
        };
    routes
        .route("/v3/mail/send", web::post().to(send))
        .route("/v3/suppression/{list}/{address}", web::delete().to(remove_suppression));
    routes.route("/v3/logs", web::post().to(search)).route("/v3/logs/{id}", web::get().to(log));
}

fn is_authorized(request: &HttpRequest) -> bool {
    get_header(request, "authorization") == format!("Bearer {API_KEY}")
}

fn build_error_response(status: StatusCode) -> HttpResponse {
    HttpResponse::build(status).json(json!({"errors": [{"message": "The sandbox says no.", "field": null}]}))
}

async fn send(request: HttpRequest, json: web::Json<Value>, fake_state: web::Data<FakeState>) -> HttpResponse {
    if !is_authorized(&request) {
        return build_error_response(StatusCode::UNAUTHORIZED);
    }
    let refuse = |fault| match fault {
        Fault::Busy => build_error_response(StatusCode::TOO_MANY_REQUESTS),
        Fault::Account => build_error_response(StatusCode::FORBIDDEN),
        _ => HttpResponse::PayloadTooLarge().content_type("text/html").body("<h1>Too large</h1>"),
    };
    let accept = |_| {
        let [id, to, bcc] =
            ["custom_args/outbox_id", "to/0/email", "bcc/0/email"].map(|field| format!("/personalizations/0/{field}"));
        let email = read_email(
            &json,
            [
                &id,
                "/from/email",
                &to,
                "/subject",
                "/content/0/value",
                "/content/1/value",
                &bcc,
                "/attachments/0/content",
            ],
        );
        let reply = HttpResponse::Accepted().insert_header(("X-Message-Id", &*email.provider_id)).finish();
        (Some(email), reply)
    };
    fake_state.receive(&request, &json, refuse, accept).await
}

pub(super) fn build_webhook(email: &ReceivedMessage, report: Report, at: Timestamp) -> Option<Webhook> {
    let (name, kind) = match report {
        Report::Deferred => ("deferred", None),
        Report::Delivered => ("delivered", None),
        Report::SoftBounce | Report::OverQuota => ("bounce", Some("blocked")),
        Report::HardBounce | Report::PolicyBounce => ("bounce", Some("bounce")),
        Report::Complained => ("spamreport", None),
    };
    let event = json!({"event": name, "type": kind, "status": report.status(), "email": email.to, "timestamp": at.as_second(),
                       "sg_message_id": build_event_id(email), "outbox_id": email.message_id});
    let (body, now) = (format!("{}\r\n", json!([{"event": "open"}, event])), Timestamp::now().as_second().to_string());
    let signature = STANDARD.encode(KEY.sign(&SystemRandom::new(), format!("{now}{body}").as_bytes()).ok()?);
    Some(Webhook {
        headers: vec![
            ("x-twilio-email-event-webhook-timestamp", now),
            ("x-twilio-email-event-webhook-signature", signature),
        ],
        body,
    })
}

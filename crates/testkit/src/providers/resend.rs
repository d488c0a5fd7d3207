//! Resend's fake.

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse, web};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::fake_state::{FakeState, get_header};
use super::{API_KEY, Fault, Report, Webhook, hmac, read_email};
use crate::inbox::ReceivedMessage;
use crate::lock;

const SIGNING_KEY: &[u8] = b"the sandbox's signing key";

pub(super) fn build_signing_secret() -> String {
    format!("whsec_{}", STANDARD.encode(SIGNING_KEY))
}

pub(super) fn register_routes(routes: &mut web::ServiceConfig) {
    let domains = async |request: HttpRequest| match is_authorized(&request) {
        true => build_error_response(StatusCode::UNAUTHORIZED, "restricted_api_key"),
        false => build_error_response(StatusCode::FORBIDDEN, "invalid_api_key"),
    };
    routes.route("/domains", web::get().to(domains));
    let remove_suppression =
        async |request: HttpRequest, address: web::Path<String>, fake_state: web::Data<FakeState>| {
            fake_state.record_admin_request(is_authorized(&request), address.into_inner(), json!({"deleted": true}))
        };
    routes
        .route("/emails", web::post().to(send))
        .route("/suppressions/{address}", web::delete().to(remove_suppression));
}

fn is_authorized(request: &HttpRequest) -> bool {
    !get_header(request, "user-agent").is_empty() && get_header(request, "authorization") == format!("Bearer {API_KEY}")
}

fn build_error_response(status: StatusCode, name: &str) -> HttpResponse {
    HttpResponse::build(status)
        .json(json!({"statusCode": status.as_u16(), "name": name, "message": "The sandbox says no."}))
}

async fn send(request: HttpRequest, body: web::Bytes, fake_state: web::Data<FakeState>) -> HttpResponse {
    if !is_authorized(&request) {
        return build_error_response(StatusCode::FORBIDDEN, "invalid_api_key");
    }
    let json: Value = serde_json::from_slice(&body).unwrap_or_default();
    let refuse = |fault| match fault {
        Fault::Busy => build_error_response(StatusCode::TOO_MANY_REQUESTS, "rate_limit_exceeded"),
        Fault::Account => build_error_response(StatusCode::TOO_MANY_REQUESTS, "monthly_quota_exceeded"),
        _ => build_error_response(StatusCode::UNPROCESSABLE_ENTITY, "validation_error"),
    };
    let accept = |fault| {
        let (key, mut state) = (get_header(&request, "idempotency-key"), lock(&fake_state.state));
        match state.keys.get(key) {
            Some((first, id)) if *first == body => return (None, HttpResponse::Ok().json(json!({"id": id}))),
            Some(_) => return (None, build_error_response(StatusCode::CONFLICT, "invalid_idempotent_request")),
            None => {}
        }
        let email = read_email(
            &json,
            ["/tags/0/value", "/from", "/to/0", "/subject", "/text", "/html", "/bcc", "/attachments/0/content"],
        );
        if !key.is_empty() {
            state.keys.insert(key.to_owned(), (body.clone(), email.provider_id.clone()));
        }
        let reply = match fault {
            Some(Fault::Quirk) => build_error_response(StatusCode::CONFLICT, "concurrent_idempotent_requests"),
            _ => HttpResponse::Ok().json(json!({"id": email.provider_id})),
        };
        (Some(email), reply)
    };
    fake_state.receive(&request, &json, refuse, accept).await
}

pub(super) fn build_webhook(email: &ReceivedMessage, report: Report, at: Timestamp) -> Webhook {
    let bounce = |kind| json!({"bounce": {"type": kind, "subType": "General", "message": "No.", "diagnosticCode": [format!("smtp; 550 {}", report.status())]}});
    let (name, mut data) = match report {
        Report::Deferred => ("email.delivery_delayed", json!({})),
        Report::Delivered => ("email.delivered", json!({})),
        Report::OverQuota => ("email.failed", json!({"failed": {"reason": "reached_daily_quota"}})),
        Report::SoftBounce => ("email.bounced", bounce("Transient")),
        Report::HardBounce | Report::PolicyBounce => ("email.bounced", bounce("Permanent")),
        Report::Complained => ("email.complained", json!({})),
    };
    let common = json!({"email_id": email.provider_id, "created_at": at, "from": email.from, "to": [email.to],
                        "subject": email.subject, "tags": {"outbox_id": email.message_id}});
    crate::story::merge(&mut data, common);
    let (body, now) = (json!({"type": name, "created_at": at, "data": data}).to_string(), Timestamp::now().as_second());
    let signature = format!("v1,AAAA v1,{}", STANDARD.encode(hmac(SIGNING_KEY, &format!("msg_1.{now}.{body}"))));
    Webhook {
        headers: vec![("svix-id", "msg_1".into()), ("svix-timestamp", now.to_string()), ("svix-signature", signature)],
        body,
    }
}

//! Mailgun's fake.

use actix_web::{HttpRequest, HttpResponse, web};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::fake_state::{FakeState, get_header, get_refusal_status};
use super::{API_KEY, Report, Webhook, expand_template_syntax, hmac, read_email};
use crate::inbox::ReceivedMessage;
use crate::lock;

pub(super) const DOMAIN: &str = "mg.acme.example";
pub(super) const SIGNING_KEY: &str = "the-sandbox-signing-key";

pub(super) fn register_routes(routes: &mut web::ServiceConfig) {
    let search = async |request: HttpRequest, query: web::Json<Value>, fake_state: web::Data<FakeState>| {
        let filters = query["filter"]["AND"].as_array().map_or_default(Vec::as_slice);
        let is_recipient = |email: &&ReceivedMessage| {
            filters.iter().any(|filter| filter["attribute"] == "recipient" && filter["values"][0]["value"] == email.to)
        };
        let log_entry = |email: &ReceivedMessage| {
            let mut entry = build_event(email, "accepted");
            entry["user-variables"] = entry["user-variables"].to_string().into();
            entry
        };

        lock(&fake_state.state).last_request = query.clone();
        fake_state.look_up(
            is_authorized(&request),
            |emails| json!({"items": emails.iter().filter(is_recipient).map(log_entry).collect::<Value>()}),
        )
    };
    let remove_suppression = async |request: HttpRequest,
                                    path: web::Path<(String, String)>,
                                    fake_state: web::Data<FakeState>| {
        fake_state.record_admin_request(is_authorized(&request), path.into_inner().1, json!({"message": "Removed."}))
    };
    let domain = web::scope(&format!("/v3/{DOMAIN}")).route("/messages", web::post().to(send));
    routes.route("/v1/analytics/logs", web::post().to(search));
    routes.service(domain.route("/{list}/{address}", web::delete().to(remove_suppression)));
}

fn is_authorized(request: &HttpRequest) -> bool {
    get_header(request, "authorization") == format!("Basic {}", STANDARD.encode(format!("api:{API_KEY}")))
}

/// Parses a multipart form into a JSON object. File contents, which are always text in tests, are base64-encoded.
fn parse_form(request: &HttpRequest, body: &str) -> Value {
    let boundary = format!("--{}", get_header(request, "content-type").split("boundary=").nth(1).unwrap_or_default());
    let field = |part: &str| {
        let (head, value) = part.strip_suffix("\r\n")?.split_once("\r\n\r\n")?;
        let value = if head.contains("filename=") { STANDARD.encode(value) } else { value.to_owned() };
        Some((head.split('"').nth(1)?.to_owned(), value))
    };
    body.split(&boundary).filter_map(field).collect()
}

async fn send(request: HttpRequest, body: String, fake_state: web::Data<FakeState>) -> HttpResponse {
    if !is_authorized(&request) {
        return HttpResponse::Unauthorized().body("Forbidden");
    }
    let fields = parse_form(&request, &body);
    let refuse =
        |fault| HttpResponse::build(get_refusal_status(fault)).json(json!({"message": "The sandbox says no."}));
    let accept = |_| {
        let email =
            read_email(&fields, ["/v:outbox_id", "/from", "/to", "/subject", "/text", "/html", "/bcc", "/attachment"]);
        let reply = HttpResponse::Ok().json(json!({"id": format!("<{}>", email.provider_id), "message": "Queued."}));
        (Some(expand_template_syntax(email, &["%recipient", "%unsubscribe_url%"])), reply)
    };
    fake_state.receive(&request, &fields, refuse, accept).await
}

fn build_event(email: &ReceivedMessage, name: &str) -> Value {
    json!({"event": name, "recipient": email.to, "message": {"headers": {"message-id": email.provider_id}},
           "user-variables": {"outbox_id": email.message_id}})
}

pub(super) fn build_webhook(email: &ReceivedMessage, report: Report, at: Timestamp) -> Webhook {
    let (name, severity, reason) = match report {
        Report::Deferred => ("failed", Some("temporary"), Some("generic")),
        Report::Delivered => ("delivered", None, None),
        Report::SoftBounce | Report::OverQuota => ("failed", Some("permanent"), Some("old")),
        Report::HardBounce | Report::PolicyBounce => ("failed", Some("permanent"), Some("bounce")),
        Report::Complained => ("complained", None, None),
    };
    let mut data = build_event(email, name);
    crate::story::merge(
        &mut data,
        json!({"severity": severity, "reason": reason, "timestamp": at.as_second() as f64 + 0.5}),
    );
    data["delivery-status"] = json!({"code": 550, "message": format!("{} No.", report.status())});
    let (now, token) = (Timestamp::now().as_second().to_string(), hex::encode(rand::random::<[u8; 25]>()));
    let signature = hex::encode(hmac(SIGNING_KEY.as_bytes(), &format!("{now}{token}")));
    Webhook {
        headers: Vec::new(),
        body: json!({"signature": {"timestamp": now, "token": token, "signature": signature}, "event-data": data})
            .to_string(),
    }
}

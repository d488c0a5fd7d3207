//! Postmark's fake.

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse, web};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::fake_state::{FakeState, get_header};
use super::{API_KEY, Fault, Report, Webhook, expand_template_syntax, get_text, read_email};
use crate::inbox::ReceivedMessage;

pub(super) const PASSWORD: &str = "the-sandbox-password";

pub(super) fn register_routes(routes: &mut web::ServiceConfig) {
    routes.route(
        "/server",
        web::get().to(async |request: HttpRequest| FakeState::check_request(is_authorized(&request), json!({"ID": 1}))),
    );
    // The fake ignores the filter, as Postmark does with an unknown filter.
    let search = async |request: HttpRequest, fake_state: web::Data<FakeState>| {
        let found = |email: ReceivedMessage| json!({"MessageID": email.provider_id, "Status": "Sent", "Metadata": {"outbox_id": email.message_id}});
        fake_state.look_up(
            is_authorized(&request),
            |emails| json!({"Messages": emails.into_iter().map(found).collect::<Value>()}),
        )
    };
    let remove_suppression = async |request: HttpRequest, body: web::Json<Value>, fake_state: web::Data<FakeState>| {
        fake_state.record_admin_request(
            is_authorized(&request),
            get_text(&body, "/Suppressions/0/EmailAddress"),
            json!({"Suppressions": [{"Status": "Deleted"}]}),
        )
    };
    routes.route("/email", web::post().to(send)).route("/messages/outbound", web::get().to(search));
    routes.route("/message-streams/{stream}/suppressions/delete", web::post().to(remove_suppression));
}

fn is_authorized(request: &HttpRequest) -> bool {
    get_header(request, "x-postmark-server-token") == API_KEY && get_header(request, "accept") == "application/json"
}

fn build_error_response(status: StatusCode, code: u16) -> HttpResponse {
    HttpResponse::build(status).json(json!({"ErrorCode": code, "Message": "The sandbox says no."}))
}

async fn send(request: HttpRequest, json: web::Json<Value>, fake_state: web::Data<FakeState>) -> HttpResponse {
    if !is_authorized(&request) {
        return build_error_response(StatusCode::UNAUTHORIZED, 10);
    }
    let refuse = |fault| match fault {
        Fault::Busy => HttpResponse::TooManyRequests().finish(),
        Fault::Account => build_error_response(StatusCode::UNPROCESSABLE_ENTITY, 405),
        _ => build_error_response(StatusCode::UNPROCESSABLE_ENTITY, 406),
    };
    let accept = |fault| {
        let pointers = [
            "/Metadata/outbox_id",
            "/From",
            "/To",
            "/Subject",
            "/TextBody",
            "/HtmlBody",
            "/Bcc",
            "/Attachments/0/Content",
        ];
        let email = expand_template_syntax(read_email(&json, pointers), &["{{"]);
        let reply = match fault {
            Some(Fault::Quirk) => {
                json!({"MessageID": email.provider_id, "Message": "Accepted, but delivery may be delayed."})
            }
            _ => json!({"MessageID": email.provider_id, "ErrorCode": 0, "Message": "OK"}),
        };
        (Some(email), HttpResponse::Ok().json(reply))
    };
    fake_state.receive(&request, &json, refuse, accept).await
}

pub(super) fn build_webhook(email: &ReceivedMessage, report: Report, at: Timestamp) -> Webhook {
    let bounce = |kind, is_inactive| json!({"RecordType": "Bounce", "Type": kind, "Inactive": is_inactive, "Email": email.to, "BouncedAt": at});
    let mut record = match report {
        Report::Deferred => bounce("Transient", false),
        Report::Delivered => json!({"RecordType": "Delivery", "Recipient": email.to, "DeliveredAt": at}),
        Report::SoftBounce | Report::OverQuota => bounce("SoftBounce", false),
        Report::PolicyBounce => bounce("DMARCPolicy", false),
        Report::HardBounce => bounce("HardBounce", true),
        Report::Complained => json!({"RecordType": "SpamComplaint", "Email": email.to, "BouncedAt": at}),
    };
    crate::story::merge(
        &mut record,
        json!({"MessageID": email.provider_id, "Metadata": {"outbox_id": email.message_id}}),
    );
    let credentials = format!("Basic {}", STANDARD.encode(format!("billhook:{PASSWORD}")));
    Webhook { headers: vec![("authorization", credentials)], body: record.to_string() }
}

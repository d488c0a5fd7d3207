//! The fake of Gmail's drafts, and of Google's OAuth.

use std::collections::HashMap;

use actix_web::{HttpRequest, HttpResponse, web};
use base64::Engine;
use base64::engine::general_purpose::{URL_SAFE, URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use super::fake_state::{FakeState, get_header, get_refusal_status};
use super::{API_KEY, Fault, get_text};
use crate::inbox::ReceivedMessage;
use crate::lock;

const ACCESS_TOKEN: &str = "ya29.sandbox";

type Fields = HashMap<String, String>;

pub(super) fn register_routes(routes: &mut web::ServiceConfig) {
    let list = async |request: HttpRequest, query: web::Query<Fields>, fake_state: web::Data<FakeState>| {
        fake_state.look_up(is_authorized(&request), |drafts| {
            let found = drafts.iter().filter(|draft| query.get("q").is_none_or(|q| q.contains(&draft.to)));
            json!({"drafts": found.map(|draft| json!({"id": draft.provider_id})).collect::<Value>()})
        })
    };
    // Like Gmail reportedly does, replace the Message-ID and keep the other headers.
    let get = async |request: HttpRequest, id: web::Path<String>, fake_state: web::Data<FakeState>| {
        if fake_state.inbox.emails().iter().all(|draft| draft.provider_id != *id) {
            return HttpResponse::NotFound().finish();
        }
        let label = if lock(&fake_state.state).sent_drafts.contains(&id) { "SENT" } else { "DRAFT" };
        fake_state.look_up(is_authorized(&request), |drafts| {
            let outbox_id = drafts.iter().find(|draft| draft.provider_id == *id).map(|draft| &draft.message_id);
            let headers = json!([{"name": "Message-Id", "value": "<own@mail.gmail.com>"}, {"name": "X-Outbox-Id", "value": outbox_id}]);
            json!({"message": {"labelIds": [label], "payload": {"headers": headers}}})
        })
    };
    let delete =
        async |request: HttpRequest, id: web::Path<String>, fake_state: web::Data<FakeState>| match is_authorized(
            &request,
        ) {
            true if fake_state.inbox.remove(&id) => HttpResponse::NoContent().finish(),
            true => HttpResponse::NotFound().finish(),
            false => HttpResponse::Unauthorized().finish(),
        };
    routes.route("/auth", web::get().to(handle_consent)).route("/token", web::post().to(handle_token_request));
    routes.service(web::resource("/gmail/v1/users/me/drafts").post(create_draft).get(list));
    routes.service(web::resource("/gmail/v1/users/me/drafts/{id}").get(get).delete(delete));
}

fn is_authorized(request: &HttpRequest) -> bool {
    get_header(request, "authorization") == format!("Bearer {ACCESS_TOKEN}")
}

/// Grants consent immediately. The authorization code is the PKCE challenge, which `token` then verifies.
async fn handle_consent(query: web::Query<Fields>) -> HttpResponse {
    let field = |name: &str| query.get(name).map_or("", String::as_str);
    let result_query = if field("access_type") == "offline" {
        format!("code={}", field("code_challenge"))
    } else {
        "error=online".into()
    };
    HttpResponse::Found()
        .insert_header(("Location", format!("{}/?{result_query}&state={}", field("redirect_uri"), field("state"))))
        .finish()
}

async fn handle_token_request(form: web::Form<Fields>) -> HttpResponse {
    let field = |name: &str| form.get(name).map_or("", String::as_str);
    let challenge =
        URL_SAFE_NO_PAD.encode(ring::digest::digest(&ring::digest::SHA256, field("code_verifier").as_bytes()));
    if field("client_secret") == API_KEY && (field("refresh_token") == API_KEY || field("code") == challenge) {
        return HttpResponse::Ok()
            .json(json!({"access_token": ACCESS_TOKEN, "expires_in": 3599, "refresh_token": API_KEY}));
    }
    HttpResponse::BadRequest().json(json!({"error": "invalid_grant"}))
}

/// Creates a draft. Its Cc addresses are stored in `ReceivedMessage::bcc`.
async fn create_draft(request: HttpRequest, json: web::Json<Value>, fake_state: web::Data<FakeState>) -> HttpResponse {
    if !is_authorized(&request) {
        return HttpResponse::Unauthorized().finish();
    }
    let refuse = |fault| match fault {
        Fault::Busy => {
            HttpResponse::Forbidden().json(json!({"error": {"errors": [{"reason": "userRateLimitExceeded"}]}}))
        }
        _ => HttpResponse::new(get_refusal_status(fault)),
    };
    let accept = |_| {
        let raw = URL_SAFE.decode(get_text(&json, "/message/raw")).unwrap_or_default();
        let message = mail_parser::MessageParser::default().parse(&raw).unwrap_or_default();
        let addresses = |list: Option<mail_parser::AddressList<'_>>| {
            Vec::from_iter(list.iter().flat_map(|list| list.mailboxes()).filter_map(|one| one.address())).join(" ")
        };
        let id = message.headers().get("X-Outbox-Id").map_or_default(|header| header.raw_value());
        let draft = ReceivedMessage {
            message_id: String::from_utf8_lossy(id).trim().into(),
            provider_id: format!("r-{}", rand::random::<u32>()),
            from: addresses(message.from()),
            to: addresses(message.to()),
            bcc: addresses(message.cc()),
            subject: message.subject().unwrap_or_default().into(),
            text: message.body_text(0).unwrap_or_default().into(),
            ..ReceivedMessage::default()
        };
        let reply = HttpResponse::Ok().json(json!({"id": draft.provider_id, "message": {"id": "1"}}));
        (Some(draft), reply)
    };
    fake_state.receive(&request, &json, refuse, accept).await
}

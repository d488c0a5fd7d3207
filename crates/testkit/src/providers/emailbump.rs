//! A fake of Email Bump. Its error bodies are undocumented, so the fake returns only HTTP status codes.

use actix_web::{HttpRequest, HttpResponse, web};
use serde_json::{Value, json};

use super::fake_state::{FakeState, get_header, get_refusal_status};
use super::{API_KEY, expand_template_syntax, read_email};

pub(super) fn register_routes(routes: &mut web::ServiceConfig) {
    routes.route("/api/v1/emails", web::post().to(send));
}

async fn send(request: HttpRequest, json: web::Json<Value>, fake_state: web::Data<FakeState>) -> HttpResponse {
    if get_header(&request, "authorization") != format!("Bearer {API_KEY}") {
        return HttpResponse::Unauthorized().finish();
    }
    let refuse = |fault| HttpResponse::new(get_refusal_status(fault));
    let accept = |_| {
        let email = read_email(
            &json,
            ["/nowhere", "/from", "/to", "/subject", "/text", "/html", "/bcc/0", "/attachments/0/content"],
        );
        let reply = HttpResponse::Ok().json(json!({"id": email.provider_id}));
        (Some(expand_template_syntax(email, &["{{", "{%"])), reply)
    };
    fake_state.receive(&request, &json, refuse, accept).await
}

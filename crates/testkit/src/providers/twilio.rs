//! Twilio's fake.

use std::collections::BTreeMap;

use actix_web::{HttpRequest, HttpResponse, web};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::hmac;
use serde_json::json;

use super::fake_state::{FakeState, get_header, get_refusal_status};
use super::{API_KEY, Fault, Webhook, read_email};

pub(super) const ACCOUNT: &str = "AC00000000000000000000000000000000";

pub(super) fn register_routes(routes: &mut web::ServiceConfig) {
    let list = async |request: HttpRequest| FakeState::check_request(is_authorized(&request), json!({"messages": []}));
    routes.service(web::resource(format!("/2010-04-01/Accounts/{ACCOUNT}/Messages.json")).post(send).get(list));
}

fn is_authorized(request: &HttpRequest) -> bool {
    get_header(request, "authorization") == format!("Basic {}", STANDARD.encode(format!("{ACCOUNT}:{API_KEY}")))
}

/// Accepts an SMS. The status callback URL is stored in `ReceivedMessage::html`.
async fn send(
    request: HttpRequest,
    form: web::Form<BTreeMap<String, String>>,
    fake_state: web::Data<FakeState>,
) -> HttpResponse {
    if !is_authorized(&request) {
        return HttpResponse::Unauthorized().json(json!({"code": 20003, "status": 401}));
    }
    let fields = json!(*form);
    let refuse = |fault| {
        let code = match fault {
            Fault::Busy => 20429,
            Fault::Account => 20005,
            _ => 21610,
        };
        HttpResponse::build(get_refusal_status(fault)).json(json!({"code": code, "message": "The sandbox says no."}))
    };
    let accept = |_| {
        let text = read_email(&fields, ["/-", "/From", "/To", "/Body", "/Body", "/StatusCallback", "/-", "/-"]);
        let reply =
            HttpResponse::Created().json(json!({"sid": text.provider_id, "status": "queued", "error_code": null}));
        (Some(text), reply)
    };
    fake_state.receive(&request, &fields, refuse, accept).await
}

/// Builds the signed webhook that Twilio posts to `url`: a delivery status or an incoming SMS.
pub fn build_twilio_callback(url: &str, fields: &[(&str, &str)]) -> Webhook {
    let signed: String =
        BTreeMap::from_iter(fields.iter().copied()).into_iter().flat_map(|(name, value)| [name, value]).collect();
    let tag = hmac::sign(
        &hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, API_KEY.as_bytes()),
        format!("{url}{signed}").as_bytes(),
    );
    let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    Webhook { headers: vec![("x-twilio-signature", STANDARD.encode(tag))], body }
}

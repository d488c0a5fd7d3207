//! The fake of SES, and of the SNS topic that carries its events.

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse, web};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use ring::digest::{SHA256, digest};
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use serde_json::{Value, json};

use super::fake_state::{FakeState, get_header};
use super::{API_KEY, Fault, Report, Webhook, get_text, hmac, parse_mime};
use crate::inbox::ReceivedMessage;

pub(super) const REGION: &str = "eu-west-1";
pub const TOPIC: &str = "arn:aws:sns:eu-west-1:123456789012:billing";

pub(super) fn register_routes(routes: &mut web::ServiceConfig) {
    let account = async |request: HttpRequest| {
        FakeState::check_request(
            is_authorized(&request, b""),
            json!({"SendingEnabled": true, "ProductionAccessEnabled": true}),
        )
    };
    routes.route("/v2/email/account", web::get().to(account));
    let remove_suppression =
        async |request: HttpRequest, address: web::Path<String>, fake_state: web::Data<FakeState>| {
            fake_state.record_admin_request(is_authorized(&request, b""), address.into_inner(), json!({}))
        };
    let confirm = async |request: HttpRequest, fake_state: web::Data<FakeState>| {
        fake_state.record_admin_request(true, request.query_string().into(), json!({}))
    };
    routes.route("/v2/email/outbound-emails", web::post().to(send));
    routes.route("/v2/email/suppression/addresses/{address}", web::delete().to(remove_suppression));
    routes
        .route("/sandbox.pem", web::get().to(async || include_str!("sns-certificate.pem")))
        .route("/", web::get().to(confirm));
}

/// Computes a SigV4 signature independently, to verify the library that billhook signs with.
fn compute_signature(secret: &str, time: &str, scope: &str, canonical_request: &str) -> String {
    let key = scope.split('/').fold(format!("AWS4{secret}").into_bytes(), |key, part| hmac(&key, part));
    let hashed = hex::encode(digest(&SHA256, canonical_request.as_bytes()));
    hex::encode(hmac(&key, &format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{hashed}")))
}

fn is_authorized(request: &HttpRequest, body: &[u8]) -> bool {
    let field = |name| {
        get_header(request, "authorization")
            .split([' ', ','])
            .find_map(|part| part.strip_prefix(name))
            .unwrap_or_default()
    };
    let (time, names) = (get_header(request, "x-amz-date"), field("SignedHeaders="));
    let headers: String = names.split(';').map(|name| format!("{name}:{}\n", get_header(request, name))).collect();
    // The path is encoded a second time.
    let (path, hashed) = (request.uri().path().replace('%', "%25"), hex::encode(digest(&SHA256, body)));
    let canonical = format!("{}\n{path}\n\n{headers}\n{names}\n{hashed}", request.method());
    let scope = format!("{}/{REGION}/ses/aws4_request", time.get(..8).unwrap_or_default());
    field("Credential=") == format!("sandbox/{scope}")
        && field("Signature=") == compute_signature(API_KEY, time, &scope, &canonical)
}

fn build_error_response(status: StatusCode, name: &str) -> HttpResponse {
    HttpResponse::build(status)
        .insert_header(("x-amzn-ErrorType", format!("{name}:")))
        .json(json!({"message": "The sandbox says no."}))
}

async fn send(request: HttpRequest, body: web::Bytes, fake_state: web::Data<FakeState>) -> HttpResponse {
    if !is_authorized(&request, &body) {
        return build_error_response(StatusCode::FORBIDDEN, "InvalidSignatureException");
    }
    let json: Value = serde_json::from_slice(&body).unwrap_or_default();
    let refuse = |fault| match fault {
        Fault::Busy => build_error_response(StatusCode::TOO_MANY_REQUESTS, "TooManyRequestsException"),
        Fault::Account => build_error_response(StatusCode::BAD_REQUEST, "SendingPausedException"),
        _ => build_error_response(StatusCode::BAD_REQUEST, "MessageRejected"),
    };
    let accept = |_| {
        let raw = STANDARD.decode(get_text(&json, "/Content/Raw/Data")).unwrap_or_default();
        let email = parse_mime(
            &raw,
            get_text(&json, "/Destination/ToAddresses/0"),
            get_text(&json, "/Destination/BccAddresses/0"),
        );
        // SES replaces the Message-ID, so only the tag carries billhook's message id.
        let email = ReceivedMessage { message_id: get_text(&json, "/EmailTags/0/Value"), ..email.unwrap_or_default() };
        let reply = HttpResponse::Ok().json(json!({"MessageId": email.provider_id}));
        (Some(email).filter(|email| !email.to.ends_with("@simulator.amazonses.com")), reply)
    };
    fake_state.receive(&request, &json, refuse, accept).await
}

/// Builds an SNS message with `fields`, signed with the key of the test kit's own certificate.
pub fn build_sns_message(fields: Value) -> Option<Webhook> {
    let mut message = json!({"Type": "Notification", "MessageId": "1", "TopicArn": TOPIC, "Timestamp": Timestamp::now(),
                             "SignatureVersion": "2", "SigningCertURL": format!("https://sns.{REGION}.amazonaws.com/sandbox.pem")});
    crate::story::merge(&mut message, fields);
    let names = ["Message", "MessageId", "Subject", "SubscribeURL", "Timestamp", "Token", "TopicArn", "Type"];
    let signed: String =
        names.iter().filter_map(|name| Some(format!("{name}\n{}\n", message[name].as_str()?))).collect();
    let (key, mut signature) = (RsaKeyPair::from_pkcs8(include_bytes!("sns-sandbox-key.der")).ok()?, [0; 256]);
    key.sign(&RSA_PKCS1_SHA256, &ring::rand::SystemRandom::new(), signed.as_bytes(), &mut signature).ok()?;
    message["Signature"] = STANDARD.encode(signature).into();
    Some(Webhook { headers: vec![("content-type", "text/plain; charset=UTF-8".into())], body: message.to_string() })
}

pub(super) fn build_webhook(email: &ReceivedMessage, report: Report, at: Timestamp) -> Option<Webhook> {
    let recipients = json!([{"emailAddress": email.to, "status": report.status()}]);
    let bounce = |kind| json!({"eventType": "Bounce", "bounce": {"bounceType": kind, "timestamp": at, "bouncedRecipients": recipients}});
    let mut event = match report {
        Report::Deferred => {
            json!({"eventType": "DeliveryDelay", "deliveryDelay": {"timestamp": at, "delayedRecipients": recipients}})
        }
        Report::Delivered => json!({"eventType": "Delivery", "delivery": {"timestamp": at, "recipients": [email.to]}}),
        Report::SoftBounce | Report::OverQuota => bounce("Transient"),
        Report::HardBounce | Report::PolicyBounce => bounce("Permanent"),
        Report::Complained => {
            json!({"eventType": "Complaint", "complaint": {"timestamp": at, "complainedRecipients": recipients}})
        }
    };
    event["mail"] =
        json!({"messageId": email.provider_id, "destination": [email.to], "tags": {"outbox_id": [email.message_id]}});
    build_sns_message(json!({"Message": event.to_string(), "Subject": "Amazon SES Email Event Notification"}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signature_matches_awss_published_vector() {
        let empty = hex::encode(digest(&SHA256, b""));
        let request =
            format!("GET\n/\n\nhost:example.amazonaws.com\nx-amz-date:20150830T123600Z\n\nhost;x-amz-date\n{empty}");
        let (secret, scope) = ("wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY", "20150830/us-east-1/service/aws4_request");
        let expected = "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31";
        assert_eq!(compute_signature(secret, "20150830T123600Z", scope, &request), expected);
    }
}

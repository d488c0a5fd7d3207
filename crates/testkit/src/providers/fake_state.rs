//! The state shared by all fake providers, and provider-independent fault injection.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse, web};
use serde_json::Value;

use super::Fault;
use crate::inbox::{Inbox, ReceivedMessage};
use crate::{close_connection, lock};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LookupBehavior {
    #[default]
    Work,
    /// Lookups return no results, as if the message were not yet indexed or had expired.
    FindNothing,
    Forbidden,
}

#[derive(Default)]
pub struct State {
    /// The faults to inject into the next sends, one per send.
    pub faults: VecDeque<Fault>,
    /// The fault to inject into every send once `faults` is empty.
    pub outage: Option<Fault>,
    /// A text, such as a sender address, and the fault to inject into every send whose request contains it.
    pub refusal: Option<(&'static str, Fault)>,
    /// The Gmail drafts that a person has sent, and whose ids still resolve.
    pub sent_drafts: Vec<String>,
    /// The arrival time of each send request, including failed ones.
    pub sends: Vec<Instant>,
    /// The body of the latest send, with a form's fields as JSON.
    pub last_request: Value,
    pub look_ups: LookupBehavior,
    /// The addresses removed from the suppression list, and the confirmed SNS subscriptions.
    pub admin_requests: Vec<String>,
    /// For each idempotency key, the request body and the provider id that was returned.
    pub keys: HashMap<String, (web::Bytes, String)>,
}

#[derive(Clone, Default)]
pub(super) struct FakeState {
    pub state: Arc<Mutex<State>>,
    pub inbox: Inbox,
}

pub(super) fn get_header<'a>(request: &'a HttpRequest, name: &str) -> &'a str {
    request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// Returns the default HTTP status for `fault`.
pub(super) fn get_refusal_status(fault: Fault) -> StatusCode {
    match fault {
        Fault::Busy => StatusCode::TOO_MANY_REQUESTS,
        Fault::Account => StatusCode::FORBIDDEN,
        _ => StatusCode::BAD_REQUEST,
    }
}

impl FakeState {
    pub(super) fn take_next_fault(&self) -> Option<Fault> {
        let mut state = lock(&self.state);
        state.sends.push(Instant::now());
        state.faults.pop_front().or(state.outage)
    }

    /// Handles an HTTP send request. `refuse` builds the provider's error response for a fault. `accept` returns the
    /// email (`None` for a duplicate) and the success response.
    pub(super) async fn receive(
        &self,
        request: &HttpRequest,
        body: &Value,
        refuse: impl FnOnce(Fault) -> HttpResponse,
        accept: impl FnOnce(Option<Fault>) -> (Option<ReceivedMessage>, HttpResponse),
    ) -> HttpResponse {
        lock(&self.state).last_request = body.clone();
        let refusal = lock(&self.state).refusal.filter(|(text, _)| body.to_string().contains(text));
        let fault = self.take_next_fault().or(refusal.map(|(_, fault)| fault));
        match fault {
            Some(Fault::Reply(status, body)) => {
                let mut response = HttpResponse::build(StatusCode::from_u16(status).unwrap_or_default());
                // AWS repeats the error's type in a header.
                if let Some(name) = serde_json::from_str::<Value>(body).unwrap_or_default()["__type"].as_str() {
                    response.insert_header(("x-amzn-ErrorType", name));
                }
                return response.body(body);
            }
            Some(fault @ (Fault::Busy | Fault::Account | Fault::Rejected)) => return refuse(fault),
            Some(Fault::Late(delay)) => tokio::time::sleep(delay).await,
            _ => {}
        }
        let (email, reply) =
            if fault == Some(Fault::DropRequest) { (None, HttpResponse::Gone().finish()) } else { accept(fault) };
        if let Some(email) = email {
            if [&email.from, &email.to, &email.subject].iter().any(|field| field.is_empty()) || !email.to.is_ascii() {
                return refuse(Fault::Rejected);
            }
            self.inbox.add(email);
        }
        match fault {
            Some(Fault::DropRequest | Fault::DropReply) => close_connection(request),
            Some(Fault::AcceptThenFail) => {
                return HttpResponse::BadGateway().content_type("text/html").body("<h1>Bad gateway</h1>");
            }
            Some(Fault::Slow(delay)) => tokio::time::sleep(delay).await,
            _ => {}
        }
        reply
    }

    /// Responds to a lookup with the JSON that `reply` builds from the emails that `look_ups` makes visible.
    pub(super) fn look_up(
        &self,
        is_authorized: bool,
        reply: impl FnOnce(Vec<ReceivedMessage>) -> Value,
    ) -> HttpResponse {
        let look_ups = lock(&self.state).look_ups;
        match look_ups {
            LookupBehavior::Work if is_authorized => HttpResponse::Ok().json(reply(self.inbox.emails())),
            LookupBehavior::FindNothing => HttpResponse::Ok().json(reply(Vec::new())),
            _ => HttpResponse::Forbidden().finish(),
        }
    }

    /// Responds to a request that only checks the credentials.
    pub(super) fn check_request(is_authorized: bool, reply: Value) -> HttpResponse {
        if is_authorized { HttpResponse::Ok().json(reply) } else { HttpResponse::Unauthorized().finish() }
    }

    pub(super) fn record_admin_request(&self, is_authorized: bool, what: String, reply: Value) -> HttpResponse {
        if !is_authorized {
            return HttpResponse::Unauthorized().finish();
        }
        lock(&self.state).admin_requests.push(what);
        HttpResponse::Ok().json(reply)
    }
}

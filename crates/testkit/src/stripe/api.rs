//! Handles API requests, with Stripe's pagination and error formats.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Instant;

use actix_web::http::StatusCode;
use actix_web::http::header::{DATE, HeaderName, HeaderValue};
use actix_web::{HttpRequest, HttpResponse, web};
use serde_json::{Value, json};

use super::{Fault, Request, State};
use crate::lock;

/// Each resource's path, and the `object` of its members.
const RESOURCES: [(&str, &str); 19] = [
    ("/v1/charges", "charge"),
    ("/v1/checkout/sessions", "checkout.session"),
    ("/v1/coupons", "coupon"),
    ("/v1/customers", "customer"),
    ("/v1/events", "event"),
    ("/v1/invoice_payments", "invoice_payment"),
    ("/v1/invoices", "invoice"),
    ("/v1/payment_intents", "payment_intent"),
    ("/v1/payment_methods", "payment_method"),
    ("/v1/prices", "price"),
    ("/v1/products", "product"),
    ("/v1/refunds", "refund"),
    ("/v1/subscription_schedules", "subscription_schedule"),
    ("/v1/subscriptions", "subscription"),
    ("/v1/tax_ids", "tax_id"),
    ("/v1/tax_rates", "tax_rate"),
    ("/v1/test_helpers/test_clocks", "test_helpers.test_clock"),
    ("/v1/webhook_endpoints", "webhook_endpoint"),
    ("/v2/core/events", "v2.core.event"),
];

type Query = HashMap<String, String>;

fn build_error(status: StatusCode, code: Option<&str>, message: &str) -> HttpResponse {
    let kind = if status.is_server_error() { "api_error" } else { "invalid_request_error" };
    HttpResponse::build(status).json(json!({"error": {"type": kind, "code": code, "message": message}}))
}

fn add_header(mut response: HttpResponse, name: &'static str, value: &'static str) -> HttpResponse {
    response.headers_mut().insert(HeaderName::from_static(name), HeaderValue::from_static(value));
    response
}

pub(super) async fn handle_request(
    request: HttpRequest,
    query: web::Query<Query>,
    form: String,
    state: web::Data<Mutex<State>>,
) -> HttpResponse {
    let header = |name| request.headers().get(name).and_then(|value| value.to_str().ok());
    let key = header("authorization").and_then(|value| value.strip_prefix("Bearer ")).unwrap_or_default();
    let (path, account) = (request.path(), header("stripe-context").or(header("stripe-account")).unwrap_or_default());
    let mut state = lock(&state);
    state.requests.push(Request {
        at: Instant::now(),
        path: path.into(),
        key: key.into(),
        account: account.into(),
        form: form.clone(),
    });
    let account = state.key_accounts.get(key).copied().unwrap_or(account);
    let mut response = match state.faults.pop_front() {
        Some(Fault::RateLimited) => add_header(
            build_error(StatusCode::TOO_MANY_REQUESTS, Some("rate_limit"), "Too many requests."),
            "stripe-rate-limited-reason",
            "global-rate",
        ),
        Some(Fault::Failing { should_retry }) => add_header(
            build_error(StatusCode::INTERNAL_SERVER_ERROR, None, "Something went wrong."),
            "stripe-should-retry",
            if should_retry { "true" } else { "false" },
        ),
        // A PDF link needs no API key, and redirects to a file store.
        None if path.ends_with("/pdf") => HttpResponse::Found().insert_header(("Location", "/files/sample")).finish(),
        None if path == "/files/sample" => HttpResponse::Ok().content_type("application/pdf").body(super::PDF),
        None if !key.starts_with("rk_") && !key.starts_with("sk_") => {
            build_error(StatusCode::UNAUTHORIZED, None, "Invalid API key.")
        }
        None if state.forbidden_accounts.contains(&account)
            || state.forbidden.iter().any(|resource| is_resource_requested(resource, path, &query)) =>
        {
            build_error(StatusCode::FORBIDDEN, None, "The key does not have the required permissions.")
        }
        None if path == "/v1/account" => {
            let mut objects = state.objects.get(account).into_iter().flatten();
            objects.find(|object| object["object"] == "account").map_or_else(
                || {
                    build_error(
                        StatusCode::FORBIDDEN,
                        Some("more_permissions_required"),
                        "The key cannot read the account.",
                    )
                },
                |account| HttpResponse::Ok().json(account),
            )
        }
        None if path == "/v1/billing_portal/sessions" && request.method() == "POST" => {
            let id = format!("bps_{}", state.requests.len());
            HttpResponse::Ok().json(json!({
                "id": id, "object": "billing_portal.session", "configuration": "bpc_1", "created": 0, "customer": "cus_1",
                "livemode": true, "url": format!("https://billing.stripe.com/p/session/{id}"),
            }))
        }
        None if path == "/v1/invoices/create_preview" && request.method() == "POST" => {
            match form.strip_prefix("subscription=").and_then(|id| state.previews.get(id)) {
                Some(invoice) => HttpResponse::Ok().json(invoice),
                None => build_error(StatusCode::NOT_FOUND, Some("invoice_upcoming_none"), "No upcoming invoices."),
            }
        }
        None if path == "/v1/webhook_endpoints" && request.method() == "POST" => {
            create_endpoint(&mut state, account, &form)
        }
        None => route_request(&state, account, path, &query)
            .unwrap_or_else(|| build_error(StatusCode::NOT_FOUND, None, "Unrecognized request URL.")),
    };
    let date = state.now.and_then(|now| jiff::Timestamp::from_second(now).ok());
    if let Some(date) = date.and_then(|date| date.strftime("%a, %d %b %Y %T GMT").to_string().parse().ok()) {
        response.headers_mut().insert(DATE, date);
    }
    response
}

/// Whether the request reads `resource`, by its path or by an expansion.
fn is_resource_requested(resource: &str, path: &str, query: &Query) -> bool {
    let is_expanded = |(name, field): (&String, &String)| {
        name.starts_with("expand[")
            && resource.strip_suffix('s').is_some_and(|kind| field.ends_with(&format!(".source.{kind}")))
    };
    path.split('/').nth(2) == Some(resource)
        || path.ends_with(&format!("/invoices/{resource}"))
        || query.iter().any(is_expanded)
}

fn create_endpoint(state: &mut State, account: &str, form: &str) -> HttpResponse {
    let values =
        |name| url::form_urlencoded::parse(form.as_bytes()).filter(move |(key, _)| key == name).map(|(_, value)| value);
    let number = state.requests.len();
    let mut endpoint = json!({
        "id": format!("we_{number}"), "object": "webhook_endpoint", "status": "enabled", "created": 0, "livemode": true, "metadata": {},
        "description": values("description").next(), "url": values("url").next(), "api_version": values("api_version").next(), "enabled_events": Vec::from_iter(values("enabled_events[]")),
    });
    state.objects.entry(account.to_owned()).or_default().push(endpoint.clone());
    endpoint["secret"] = format!("whsec_made{number}").into();
    HttpResponse::Ok().json(endpoint)
}

fn route_request(state: &State, account: &str, path: &str, query: &Query) -> Option<HttpResponse> {
    let (rest, kind) = RESOURCES.iter().find_map(|(prefix, kind)| Some((path.strip_prefix(prefix)?, *kind)))?;
    let all = state.objects.get(account).map_or_default(Vec::as_slice);
    let mut members = all.iter().filter(|object| object["object"] == kind);
    let mut parts = rest.split('/').skip(1);
    let Some(id) = parts.next() else {
        return Some(build_page(
            path,
            members.rev().filter(|object| matches_query(object, query)).collect(),
            query,
            all,
        ));
    };
    let Some(object) = members.find(|object| object["id"] == id) else {
        let code = if path.starts_with("/v2") { "not_found" } else { "resource_missing" };
        return Some(build_error(StatusCode::NOT_FOUND, Some(code), &format!("No such {kind}: '{id}'")));
    };
    match (kind, parts.next()) {
        (_, None) => Some(HttpResponse::Ok().json(object)),
        ("invoice", Some("lines")) | ("checkout.session", Some("line_items")) => {
            let lines = state.lines.get(id).or(object["lines"]["data"].as_array());
            Some(build_page(path, lines.into_iter().flatten().collect(), query, all))
        }
        _ => None,
    }
}

fn matches_query(object: &Value, query: &Query) -> bool {
    // Stripe omits cancelled subscriptions unless they are requested.
    let is_listed = object["object"] != "subscription" || object["status"] != "canceled";
    is_listed
        && query.iter().all(|(name, value)| match name.as_str() {
            "customer" | "invoice" | "payment_intent" | "status" | "subscription" => object[name] == **value,
            "payment[payment_intent]" => object["payment"]["payment_intent"] == **value,
            "created[gte]" => object["created"].as_i64() >= value.parse().ok(),
            _ => true,
        })
}

fn expand_fields(object: &Value, query: &Query, all: &[Value]) -> Value {
    let mut object = object.clone();
    for (_, path) in query.iter().filter(|(name, _)| name.starts_with("expand[")) {
        expand_path(&mut object, &Vec::from_iter(path.split('.').skip(1)), all);
    }
    object
}

/// Replaces each id along `path` in `value` with its object.
fn expand_path(value: &mut Value, path: &[&str], all: &[Value]) {
    if let Value::Array(entries) = value {
        return entries.iter_mut().for_each(|entry| expand_path(entry, path, all));
    }
    if let Some(object) = all.iter().find(|object| value.is_string() && object["id"] == *value) {
        *value = object.clone();
    }
    if let Some((field, rest)) = path.split_first().and_then(|(name, rest)| Some((value.get_mut(name)?, rest))) {
        expand_path(field, rest, all);
    }
}

fn build_page(url: &str, items: Vec<&Value>, query: &Query, all: &[Value]) -> HttpResponse {
    let Some(limit) =
        query.get("limit").map_or(Some(10), |limit| limit.parse().ok()).filter(|limit| (1..=100).contains(limit))
    else {
        return build_error(StatusCode::BAD_REQUEST, Some("parameter_invalid_integer"), "limit must be from 1 to 100.");
    };
    let start =
        query.get("starting_after").map_or(Some(0), |id| Some(items.iter().position(|item| item["id"] == **id)? + 1));
    let Some(rest) = start.map(|start| &items[start..]) else {
        return build_error(StatusCode::BAD_REQUEST, Some("resource_missing"), "No such object: starting_after.");
    };
    let data = Vec::from_iter(rest.iter().take(limit).map(|item| expand_fields(item, query, all)));
    HttpResponse::Ok().json(json!({"object": "list", "url": url, "has_more": rest.len() > limit, "data": data}))
}

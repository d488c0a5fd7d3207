//! A fake Stripe: the part of its API that billhook uses, and its webhook deliveries.

mod api;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use actix_web::web;
use serde_json::Value;

use crate::{TestServer, lock};

pub const PDF: &str = "%PDF-1.4 a sample";

pub struct Stripe {
    state: Arc<Mutex<State>>,
    pub site: TestServer,
}

#[derive(Default)]
pub struct State {
    /// Each account's objects in creation order. The API key's own account is `""`.
    objects: HashMap<String, Vec<Value>>,
    /// The complete line items, by invoice or Checkout Session id.
    lines: HashMap<String, Vec<Value>>,
    /// The next invoice of each subscription.
    pub previews: HashMap<String, Value>,
    /// The Unix time for the `Date` response header, instead of the real time.
    pub now: Option<i64>,
    /// The faults to inject into the next requests, one per request.
    pub faults: VecDeque<Fault>,
    /// Resources that the key may not read, by the first part of their path, or `create_preview`.
    pub forbidden: Vec<&'static str>,
    /// The keys that belong to another account, each with that account's name in [`Stripe::put_in`].
    pub key_accounts: HashMap<&'static str, &'static str>,
    /// The connected accounts in which the key has no permission.
    pub forbidden_accounts: Vec<&'static str>,
    pub requests: Vec<Request>,
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    RateLimited,
    /// A 500 response whose `Stripe-Should-Retry` header is `should_retry`.
    Failing {
        should_retry: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Request {
    pub at: Instant,
    pub path: String,
    pub key: String,
    /// The `Stripe-Context` or `Stripe-Account` header.
    pub account: String,
    pub form: String,
}

impl Stripe {
    pub fn start() -> std::io::Result<Self> {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = web::Data::from(state.clone());
        let site = TestServer::serve(0, move |routes| {
            routes.app_data(shared.clone()).default_service(web::to(api::handle_request));
        })?;
        Ok(Self { state, site })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Adds or replaces an object, or an event.
    pub fn put(&self, object: &Value) {
        self.put_in("", object);
    }

    pub fn put_in(&self, account: &str, object: &Value) {
        let mut state = self.state();
        let objects = state.objects.entry(account.to_owned()).or_default();
        match objects.iter_mut().find(|known| known["id"] == object["id"]) {
            Some(known) => *known = object.clone(),
            None => objects.push(object.clone()),
        }
    }

    pub fn put_lines(&self, owner: &str, lines: Vec<Value>) {
        self.state().lines.insert(owner.to_owned(), lines);
    }
}

/// A client that posts events to a webhook endpoint as Stripe does.
#[derive(Clone)]
pub struct Endpoint {
    http: reqwest::Client,
    pub url: String,
    pub secret: String,
}

impl Endpoint {
    pub fn new(url: String, secret: &str) -> reqwest::Result<Self> {
        Ok(Self {
            http: billhook_runtime::http::build_client(Duration::from_secs(15))?,
            url,
            secret: secret.to_owned(),
        })
    }

    /// Signs and posts `body`, and returns the response's status and body.
    pub async fn deliver(&self, body: impl Into<Vec<u8>>) -> reqwest::Result<(u16, String)> {
        let body = body.into();
        let signature = billhook_stripe::signature::sign(&self.secret, &body, jiff::Timestamp::now().as_second());
        self.post(body, Some(&signature)).await
    }

    pub async fn post(&self, body: Vec<u8>, signature: Option<&str>) -> reqwest::Result<(u16, String)> {
        let mut request =
            self.http.post(&self.url).header("Content-Type", "application/json; charset=utf-8").body(body);
        if let Some(signature) = signature {
            request = request.header("Stripe-Signature", signature);
        }
        let response = request.send().await?;
        Ok((response.status().as_u16(), response.text().await?))
    }
}

//! The messages that the fake providers have accepted, and a web page that lists them.

use std::sync::{Arc, Mutex};

use actix_web::{HttpResponse, web};
use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde::Serialize;

use crate::{TestServer, lock};

/// One email, as a provider would deliver it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ReceivedMessage {
    /// billhook's message id, read from the provider-specific metadata or header.
    pub message_id: String,
    pub provider_id: String,
    pub from: String,
    pub to: String,
    pub subject: String,
    pub text: String,
    pub html: String,
    pub bcc: String,
    /// An attachment, in base64.
    pub pdf: String,
}

#[derive(Clone, Default)]
pub struct Inbox(Arc<Mutex<Vec<ReceivedMessage>>>);

impl Inbox {
    pub fn emails(&self) -> Vec<ReceivedMessage> {
        lock(&self.0).clone()
    }

    pub(crate) fn add(&self, email: ReceivedMessage) {
        lock(&self.0).push(email);
    }

    /// Removes the draft with `provider_id`, and returns whether it existed.
    pub fn remove(&self, provider_id: &str) -> bool {
        lock(&self.0).extract_if(.., |draft| draft.provider_id == provider_id).count() > 0
    }

    /// Serves the inbox as web pages on `port`.
    pub fn serve_pages(&self, port: u16) -> std::io::Result<TestServer> {
        let inbox = web::Data::new(self.clone());
        TestServer::serve(port, move |routes| {
            routes
                .app_data(inbox.clone())
                .route("/", web::get().to(async |inbox| render_page(inbox, None)))
                .route("/emails.json", web::get().to(async |inbox: web::Data<Self>| web::Json(inbox.emails())))
                .route(
                    "/emails/{number}",
                    web::get().to(async |inbox, number: web::Path<usize>| render_page(inbox, Some(*number))),
                );
        })
    }
}

fn render_page(inbox: web::Data<Inbox>, number: Option<usize>) -> HttpResponse {
    let emails = inbox.emails();
    let chosen = number.unwrap_or(emails.len()).min(emails.len());
    match Environment::new().render_named_str(
        "inbox.html",
        include_str!("inbox.html"),
        context! { emails => Serde(&emails), chosen },
    ) {
        Ok(page) => HttpResponse::Ok().content_type("text/html; charset=utf-8").body(page),
        Err(error) => HttpResponse::InternalServerError().body(error.to_string()),
    }
}

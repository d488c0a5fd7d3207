//! `/billing/<purpose>/<token>`: the signed links in emails.
//!
//! Mail scanners open links and run their scripts, so a GET only shows a button. The button's POST queries Stripe, and
//! redirects the recipient to a current URL.

use std::time::Duration;

use actix_web::http::header::{AcceptLanguage, Header};
use actix_web::http::{Method, StatusCode};
use actix_web::{HttpRequest, HttpResponse, web};
use billhook_config::Settings;
use billhook_domain::object::{FromObject, Invoice, InvoiceStatus};
use billhook_domain::{
    Id, LinkPurpose, StateSnapshot, StripeQuery, StripeResponse, get_portal_request_object, request_portal_link,
};
use billhook_render::{Page, Renderer};
use billhook_runtime::{format_error_chain, trace};
use billhook_service::ServiceContext;
use billhook_store::links::Link;
use billhook_store::with_timeout;
use billhook_stripe::api::StripeClients;

/// The token is in the URL, so the page must not be cached, framed or named in a referrer.
const SECURITY_HEADERS: [(&str, &str); 5] = [
    ("Cache-Control", "no-store"),
    (
        "Content-Security-Policy",
        "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
    ("X-Robots-Tag", "noindex"),
];

pub(crate) struct Links {
    renderer: Renderer,
    clients: StripeClients,
}

impl Links {
    /// Returns `None` unless `ingress.public_url` is set, so that ingress otherwise needs no brand and no API key.
    pub(crate) fn new(settings: &Settings) -> anyhow::Result<Option<Self>> {
        if settings.ingress.public_url.is_none() {
            return Ok(None);
        }
        Ok(Some(Self { renderer: Renderer::new(settings)?, clients: StripeClients::new(settings)? }))
    }

    /// Returns the URL to redirect `link` to, or the `Page` that explains why there is none.
    async fn resolve_link(
        &self,
        service_context: &ServiceContext,
        link: &Link,
        purpose: LinkPurpose,
    ) -> Result<String, Page> {
        let client = self.clients.get(&link.account_context).ok_or(Page::Unavailable)?;
        if purpose == LinkPurpose::Subscription {
            let requested = with_timeout(mail_portal_link(service_context, link)).await;
            let requested = requested.inspect_err(|error| {
                tracing::error!(error = format_error_chain(error), "cannot request a portal link")
            });
            return Err(requested.map_or(Page::Unavailable, |()| Page::LinkSent));
        }
        if let LinkPurpose::PaymentMethod | LinkPurpose::Portal = purpose {
            let customer = link.customer.as_ref().ok_or(Page::Expired)?;
            let session = client
                .create_portal_session(&link.account_context, customer, purpose == LinkPurpose::PaymentMethod)
                .await;
            let session = session.inspect_err(
                |error| tracing::error!(%error, "cannot open the Customer Portal; is it set up in Stripe?"),
            );
            return session.map_err(|_| Page::Unavailable)?.ok_or(Page::Expired);
        }
        let objects =
            match client.execute_query(&link.account_context, &StripeQuery::Invoice(link.object.clone())).await {
                StripeResponse::Objects { objects, .. } => objects,
                // A finalized invoice is never deleted, so a missing one means a wrong API key and may still be owed.
                _ => return Err(Page::Unavailable),
            };
        let invoice = objects.iter().find_map(|(_, object)| Invoice::of(object)).ok_or(Page::Closed)?;
        match (purpose, invoice.status) {
            (LinkPurpose::Invoice, _) | (_, InvoiceStatus::Open) => invoice.hosted_url.clone().ok_or(Page::Closed),
            (_, InvoiceStatus::Paid) => Err(Page::Paid),
            _ => Err(Page::Closed),
        }
    }
}

/// Queues an email with a Customer Portal link, for the recipient of the email that contained `link`.
async fn mail_portal_link(service_context: &ServiceContext, link: &Link) -> billhook_store::Result<()> {
    let (scope, requests) = (&link.account_context.scope, get_portal_request_object(link.message));

    let locks = link.customer.iter().chain([&requests]).map(|id| (scope, id)).collect();
    let mut work = service_context.store.begin_work(locks).await?;
    let now = work.now();
    let rule = |state_snapshot: &StateSnapshot| {
        let source = state_snapshot.get_message(&link.object, link.message).filter(|source| !source.is_erased());
        let earlier_requests = state_snapshot.get_history(&requests);
        source.map_or_default(|source| request_portal_link(source, link.brand.clone(), earlier_requests, now))
    };
    let effects = work.evaluate(scope, rule).await?;
    work.apply(scope, effects, None, &trace::get_traceparent(&tracing::Span::current()));
    work.commit().await
}

pub(crate) async fn open_link(
    request: HttpRequest,
    path: web::Path<(String, String)>,
    links: web::Data<Links>,
    service_context: web::Data<ServiceContext>,
) -> HttpResponse {
    let signed =
        path.0.parse().ok().and_then(|purpose| Some((purpose, service_context.keyring.verify_link(&path.1, purpose)?)));
    let mut link = None;
    let destination = async {
        let (purpose, message) = signed.ok_or(Page::Expired)?;
        link = service_context.store.load_link(message).await.map_err(|_| Page::Unavailable)?;
        let link = link.as_ref().filter(|link| link.works).ok_or(Page::Expired)?;
        if request.method() == Method::POST {
            links.resolve_link(&service_context, link, purpose).await
        } else {
            Err(Page::Open(purpose))
        }
    };
    let destination =
        tokio::time::timeout(Duration::from_secs(15), destination).await.unwrap_or(Err(Page::Unavailable));

    let mut response = HttpResponse::build(match destination {
        Ok(_) => StatusCode::SEE_OTHER,
        Err(Page::Expired) if signed.is_none() => StatusCode::NOT_FOUND,
        Err(Page::Expired) => StatusCode::GONE,
        Err(Page::Unavailable) => StatusCode::SERVICE_UNAVAILABLE,
        Err(_) => StatusCode::OK,
    });
    for header in SECURITY_HEADERS {
        response.insert_header(header);
    }
    let page = match destination {
        Ok(url) => return response.insert_header(("Location", url)).finish(),
        Err(page) => page,
    };
    let languages = AcceptLanguage::parse(&request).map(|accepted| accepted.ranked()).unwrap_or_default();
    let languages: Vec<String> = languages.iter().map(ToString::to_string).collect();
    let (config_account_id, brand) =
        link.map_or((Id::default(), None), |link| (link.account_context.config_account_id, link.brand));
    match links.renderer.render_page(&config_account_id, brand.as_deref(), &languages, page) {
        Ok(html) => response.content_type("text/html; charset=utf-8").body(html),
        Err(error) => {
            tracing::error!(error = format_error_chain(&error), "cannot render a link's page");
            response.status(StatusCode::INTERNAL_SERVER_ERROR).finish()
        }
    }
}

//! Webhook endpoints, for `billhook init` and `billhook doctor`.

use billhook_config::Secret;
use billhook_domain::AccountContext;
use serde::Deserialize;
use stripe_client_core::{RequestBuilder, StripeMethod, VERSION};
use url::form_urlencoded::Serializer;

use super::{ApiError, Client, Pages};
use crate::read::parse;

#[derive(Deserialize)]
pub struct Endpoint {
    pub id: String,
    pub url: String,
    pub status: String,
    pub description: Option<String>,
    /// `None` if the endpoint uses the account's default version.
    pub api_version: Option<String>,
    pub enabled_events: Vec<String>,
    /// Set for a Connect endpoint, which receives the connected accounts' events and none of the platform's own.
    pub application: Option<String>,
}

#[derive(Deserialize)]
struct CreatedEndpoint {
    secret: String,
}

impl Client {
    pub async fn list_endpoints(&self, account_context: &AccountContext) -> Result<Vec<Endpoint>, ApiError> {
        let pages = Pages::new(
            self,
            account_context,
            RequestBuilder::new(StripeMethod::Get, "/webhook_endpoints"),
            "Webhook Endpoints",
        );
        let items = pages.fetch_all(|_| {}).await?.into_iter().flat_map(|page| page.items);
        Ok(items.map(|item| parse(&item, "data")).collect::<Result<_, _>>()?)
    }

    /// Creates an endpoint and returns its signing secret, which Stripe's API returns only on creation.
    pub async fn create_endpoint(
        &self,
        account_context: &AccountContext,
        url: &str,
        events: &[&str],
    ) -> Result<Secret, ApiError> {
        let fields = [("url", url), ("api_version", VERSION.as_str()), ("description", "billhook")];
        let fields = fields.into_iter().chain(events.iter().map(|event| ("enabled_events[]", *event)));
        let body = Some(Serializer::new(String::new()).extend_pairs(fields).finish());
        let request = RequestBuilder { body, ..RequestBuilder::new(StripeMethod::Post, "/webhook_endpoints") };
        let reply = self
            .send_with_retries(account_context, request, "Webhook Endpoints, for writing")
            .await?
            .ok_or(ApiError::Refused("status 404".into()))?;
        Ok(Secret::new(parse::<CreatedEndpoint>(&reply.body, "")?.secret))
    }
}

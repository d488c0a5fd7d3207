//! The requests with which billhook reads from Stripe.

use billhook_domain::object::{FromObject, Invoice, Object};
use billhook_domain::{AccountContext, Id, StripeQuery, StripeResponse, UpcomingInvoice};
use billhook_runtime::http::encode_url_component;
use bytes::Bytes;
use serde_json::json;
use stripe_client_core::{RequestBuilder, StripeMethod};

use super::lists::{Item, build_get, build_list};
use super::{ApiError, Client, Page, Pages};
use crate::read::{RawLine, RawSessionLine, parse, read_object};

enum ResponseShape {
    One(&'static str),
    Many(&'static str),
    Lines,
    Preview,
}

/// Returns the request for `query`, the shape of its reply, and the permission that it needs.
fn build_request(query: &StripeQuery) -> (RequestBuilder, ResponseShape, &'static str) {
    use ResponseShape::*;
    // A product id can be any text that the merchant chose, so ids are encoded.
    let retrieve = |collection: &str, id: &Id| build_get(&format!("{collection}/{}", encode_url_component(id)));
    let list_under = |collection: &str, id: &Id, name: &str| {
        build_list(&format!("{collection}/{}/{name}", encode_url_component(id)), json!({}))
    };
    match query {
        StripeQuery::Charge(id) => (retrieve("/charges", id), One("charge"), "Charges and Refunds"),
        StripeQuery::Customer(id) => (retrieve("/customers", id), One("customer"), "Customers"),
        StripeQuery::Invoice(id) => (retrieve("/invoices", id), One("invoice"), "Invoices"),
        StripeQuery::PaymentIntent(id) => (retrieve("/payment_intents", id), One("payment_intent"), "PaymentIntents"),
        StripeQuery::PaymentMethod(id) => (retrieve("/payment_methods", id), One("payment_method"), "PaymentMethods"),
        StripeQuery::Price(id) => (retrieve("/prices", id), One("price"), "Prices"),
        StripeQuery::Product(id) => (retrieve("/products", id), One("product"), "Products"),
        StripeQuery::Refund(id) => (retrieve("/refunds", id), One("refund"), "Charges and Refunds"),
        StripeQuery::Session(id) => (retrieve("/checkout/sessions", id), One("checkout.session"), "Checkout Sessions"),
        StripeQuery::Subscription(id) => {
            (retrieve("/subscriptions", id), One("customer.subscription"), "Subscriptions")
        }
        StripeQuery::SubscriptionSchedule(id) => {
            (retrieve("/subscription_schedules", id), One("subscription_schedule"), "Subscriptions")
        }
        StripeQuery::TaxId(id) => (retrieve("/tax_ids", id), One("tax_id"), "Tax IDs"),
        StripeQuery::TaxRate(id) => (retrieve("/tax_rates", id), One("tax_rate"), "Tax Rates"),
        StripeQuery::TestClock(id) => {
            (retrieve("/test_helpers/test_clocks", id), One("test_helpers.test_clock"), "Test Clocks")
        }
        StripeQuery::InvoiceLines(id) => (list_under("/invoices", id, "lines"), Lines, "Invoices"),
        StripeQuery::SessionLines(id) => {
            (list_under("/checkout/sessions", id, "line_items"), Lines, "Checkout Sessions")
        }
        StripeQuery::PaymentsOfInvoice(id) => {
            let filter = json!({"invoice": id, "expand": ["data.payment.payment_intent"]});
            (build_list("/invoice_payments", filter), Many("invoice_payment"), "Invoices and PaymentIntents")
        }
        StripeQuery::InvoicesOfPayment(id) => {
            let filter = json!({"payment": {"type": "payment_intent", "payment_intent": id}});
            (build_list("/invoice_payments", filter), Many("invoice_payment"), "Invoices")
        }
        StripeQuery::SessionOfPayment(id) => (
            build_list("/checkout/sessions", json!({"payment_intent": id})),
            Many("checkout.session"),
            "Checkout Sessions",
        ),
        StripeQuery::SessionOfSubscription(id) => (
            build_list("/checkout/sessions", json!({"subscription": id})),
            Many("checkout.session"),
            "Checkout Sessions",
        ),
        StripeQuery::InvoicePreview(id) => {
            let request = RequestBuilder::new(StripeMethod::Post, "/invoices/create_preview");
            (request.form(&json!({"subscription": id})), Preview, "Invoices")
        }
        StripeQuery::SubscriptionsOfCustomer(id) => {
            (build_list("/subscriptions", json!({"customer": id})), Many("customer.subscription"), "Subscriptions")
        }
    }
}

impl Client {
    /// Executes `query`, or returns its cached response. An error is returned as `StripeResponse::Unavailable`.
    pub async fn execute_query(&self, account_context: &AccountContext, query: &StripeQuery) -> StripeResponse {
        let key = (account_context.scope.clone(), query.clone());
        // A key that may not preview one invoice may preview none, so all previews share that response.
        let denial_key = matches!(query, StripeQuery::InvoicePreview(_))
            .then(|| (key.0.clone(), StripeQuery::InvoicePreview(Id::default())));
        if let Some(response) =
            query.is_cached().then_some(&key).or(denial_key.as_ref()).and_then(|key| self.cache.get(key))
        {
            return response;
        }
        match self.try_query(account_context, query).await {
            Ok(response) if query.is_cached() => {
                self.cache.insert(key, response.clone());
                response
            }
            Ok(response) => response,
            Err(error) => {
                tracing::warn!(?query, %error, "a Stripe API query failed");
                let response = StripeResponse::Unavailable(error.to_string());
                if let (ApiError::Denied(_), Some(key)) = (error, denial_key) {
                    self.cache.insert(key, response.clone());
                }
                response
            }
        }
    }

    async fn try_query(
        &self,
        account_context: &AccountContext,
        query: &StripeQuery,
    ) -> Result<StripeResponse, ApiError> {
        let (request, shape, permission) = build_request(query);
        let found = match shape {
            ResponseShape::One(_) | ResponseShape::Preview => self.retrieve(account_context, query).await?,
            ResponseShape::Many(_) | ResponseShape::Lines => {
                Pages::new(self, account_context, request, permission).fetch_all(|_| {}).await?
            }
        };
        let Some(Page { at, items: bodies }) = found else { return Ok(StripeResponse::Missing) };
        Ok(match shape {
            ResponseShape::One(resource) | ResponseShape::Many(resource) => {
                let mut objects = Vec::new();
                for body in &bodies {
                    objects.extend(
                        read_object(resource, body, resource)?.into_iter().flat_map(|parsed| parsed.into_objects()),
                    );
                }
                if let StripeQuery::Charge(_) = query {
                    // The charge shows its card as it was at the payment.
                    objects.retain(|(_, object)| !matches!(object, Object::PaymentMethod(_)));
                }
                StripeResponse::Objects { at, objects }
            }
            ResponseShape::Preview => {
                let parsed = bodies.first().map(|body| read_object("invoice", body, "invoice")).transpose()?.flatten();
                let preview =
                    parsed.and_then(|parsed| UpcomingInvoice::new(Invoice::of(&parsed.object)?, &parsed.document?));
                preview.map_or(StripeResponse::Missing, StripeResponse::Preview)
            }
            ResponseShape::Lines => {
                let lines = bodies.iter().map(|body| match query {
                    StripeQuery::SessionLines(_) => parse(body, "line_items").map(RawSessionLine::read),
                    _ => parse(body, "lines").map(RawLine::read),
                });
                StripeResponse::Lines(lines.collect::<Result<_, _>>()?)
            }
        })
    }

    /// Returns the raw JSON of one object as a one-item page. `None` if Stripe has no such object.
    pub async fn retrieve(
        &self,
        account_context: &AccountContext,
        query: &StripeQuery,
    ) -> Result<Option<Page>, ApiError> {
        let (request, _, permission) = build_request(query);
        Ok(self
            .send_with_retries(account_context, request, permission)
            .await?
            .map(|reply| Page { at: reply.at, items: vec![reply.body] }))
    }

    /// The id of the account that the key belongs to. `None` if the key may not read it.
    pub async fn get_account_id(&self, account_context: &AccountContext) -> Result<Option<Id>, ApiError> {
        match self.fetch_body(account_context, RequestBuilder::new(StripeMethod::Get, "/account"), "Accounts").await {
            Ok(body) => Ok(body.map(|body| parse::<Item>(&body, "")).transpose()?.map(|account| account.id.0)),
            Err(ApiError::Denied(_) | ApiError::Refused(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The id of any one connected account. `None` if there is none.
    pub async fn find_connected_account(&self, account_context: &AccountContext) -> Result<Option<Id>, ApiError> {
        let request =
            RequestBuilder { query: Some("limit=1".into()), ..RequestBuilder::new(StripeMethod::Get, "/accounts") };
        let items =
            Pages::new(self, account_context, request, "Accounts").next().await?.map_or_default(|page| page.items);
        Ok(items.first().map(|item| parse::<Item>(item, "data")).transpose()?.map(|account| account.id.0))
    }

    pub(crate) async fn fetch_event(
        &self,
        account_context: &AccountContext,
        id: &Id,
    ) -> Result<Option<Bytes>, ApiError> {
        self.fetch_body(account_context, build_get(&format!("/events/{}", encode_url_component(id))), "Events").await
    }

    pub(crate) async fn fetch_thin_event(
        &self,
        account_context: &AccountContext,
        id: &Id,
    ) -> Result<Option<Bytes>, ApiError> {
        self.fetch_body(
            account_context,
            RequestBuilder::new(StripeMethod::Get, format!("/v2/core/events/{id}")),
            "Events",
        )
        .await
    }

    /// `path` comes from an event, so it is used only as a URL path. The host is always that of `api_base`.
    pub(crate) async fn fetch_related_object(
        &self,
        account_context: &AccountContext,
        path: &str,
    ) -> Result<Option<Bytes>, ApiError> {
        let path = path.strip_prefix("/v1").ok_or_else(|| crate::ReadError::missing("related_object.url"))?;
        self.fetch_body(
            account_context,
            RequestBuilder::new(StripeMethod::Get, path),
            "the object that the thin event names",
        )
        .await
    }

    async fn fetch_body(
        &self,
        account_context: &AccountContext,
        request: RequestBuilder,
        permission: &'static str,
    ) -> Result<Option<Bytes>, ApiError> {
        Ok(self.send_with_retries(account_context, request, permission).await?.map(|reply| reply.body))
    }
}

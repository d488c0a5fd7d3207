//! Pagination of Stripe's list endpoints, which return the newest items first.

use billhook_domain::AccountContext;
use bytes::Bytes;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use stripe_client_core::{RequestBuilder, StripeMethod};
use url::form_urlencoded::Serializer;

use super::{ApiError, Client};
use crate::read::field::{List, Ref};
use crate::read::parse;

pub(super) const PAGE_SIZE: i64 = 100;

/// For each read permission that billhook needs: an API path that requires it, and the permission's name.
const PERMISSIONS: [(&str, &str); 11] = [
    ("/charges", "Charges and Refunds"),
    ("/checkout/sessions", "Checkout Sessions"),
    ("/customers", "Customers"),
    ("/events", "Events"),
    ("/invoices", "Invoices"),
    ("/payment_intents", "PaymentIntents"),
    ("/payment_methods", "PaymentMethods"),
    ("/products", "Products"),
    ("/subscriptions", "Subscriptions"),
    ("/tax_ids", "Tax IDs"),
    ("/tax_rates", "Tax Rates"),
];

/// Without these permissions, billhook knows less about a next charge.
const OPTIONAL_PERMISSIONS: [(&str, &str); 2] = [("/coupons", "Coupons"), ("/prices", "Prices")];

/// The permissions that an API key lacks.
#[derive(Default)]
pub struct MissingPermissions {
    pub required: Vec<&'static str>,
    pub optional: Vec<&'static str>,
}

#[derive(Clone, Copy, Debug)]
pub enum Listing {
    /// The events created since this time. Stripe retains events for 30 days.
    Events(Timestamp),
    Charges(Timestamp),
    Invoices(Timestamp),
    OpenInvoices,
    Customers,
    Products,
    /// The recurring prices. The list is empty if the key may not read it.
    Prices,
    /// The subscriptions that are not cancelled.
    Subscriptions,
}

pub struct Page {
    /// The response time, by Stripe's clock.
    pub at: Timestamp,
    pub items: Vec<Bytes>,
}

pub struct Pages<'a> {
    client: &'a Client,
    account_context: &'a AccountContext,
    first: RequestBuilder,
    permission: &'static str,
    /// The request to use instead of `first` if the key may not read the objects that `first` expands.
    unexpanded: Option<RequestBuilder>,
    is_optional: bool,
    /// The pagination cursor: the id of the last item returned.
    after: Option<String>,
    has_more: bool,
}

#[derive(Deserialize)]
pub(super) struct Item {
    pub id: Ref,
}

impl<'a> Pages<'a> {
    pub(super) fn new(
        client: &'a Client,
        account_context: &'a AccountContext,
        first: RequestBuilder,
        permission: &'static str,
    ) -> Self {
        Self {
            client,
            account_context,
            first,
            permission,
            unexpanded: None,
            is_optional: false,
            after: None,
            has_more: true,
        }
    }

    /// Fetches the next page. `None` after the last page, or if Stripe has no such list.
    pub async fn next(&mut self) -> Result<Option<Page>, ApiError> {
        match (self.fetch_page().await, self.unexpanded.take()) {
            (Err(ApiError::Denied(_)), _) if self.is_optional => Ok(None),
            (Err(ApiError::Denied(_) | ApiError::Refused(_)), Some(request)) => {
                self.first = request;
                self.fetch_page().await
            }
            (result, _) => result,
        }
    }

    async fn fetch_page(&mut self) -> Result<Option<Page>, ApiError> {
        if !self.has_more {
            return Ok(None);
        }
        let mut query = self.first.query.clone().unwrap_or_default();
        if let Some(after) = &self.after {
            Serializer::new(&mut query).append_pair("starting_after", after);
        }
        let request = RequestBuilder { query: Some(query), ..RequestBuilder::new(self.first.method, &self.first.path) };
        let Some(reply) = self.client.send_with_retries(self.account_context, request, self.permission).await? else {
            // A 404 after the first page must not be mistaken for the end of the list.
            return if self.after.is_some() { Err(ApiError::Refused("status 404".into())) } else { Ok(None) };
        };
        let page: List<&RawValue> = parse(&reply.body, "")?;
        let items: Vec<Bytes> = page.data.iter().map(|item| reply.body.slice_ref(item.get().as_bytes())).collect();
        self.after =
            items.last().map(|last| parse::<Item>(last, "data")).transpose()?.map(|last| last.id.0.to_string());
        self.has_more = page.has_more && self.after.is_some();
        Ok(Some(Page { at: reply.at, items }))
    }

    /// Returns all items, with the time of the first page. Calls `progress` with the item count so far.
    pub async fn fetch_all(mut self, mut progress: impl FnMut(usize)) -> Result<Option<Page>, ApiError> {
        let Some(mut all) = self.next().await? else { return Ok(None) };
        while let Some(page) = self.next().await? {
            all.items.extend(page.items);
            progress(all.items.len());
        }
        Ok(Some(all))
    }
}

pub(super) fn build_get(path: &str) -> RequestBuilder {
    RequestBuilder::new(StripeMethod::Get, path)
}

/// Builds the request for the first page of the list at `path`. `filter` is an object of query parameters.
pub(super) fn build_list(path: &str, mut filter: Value) -> RequestBuilder {
    filter["limit"] = PAGE_SIZE.into();
    build_get(path).query(&filter)
}

impl Client {
    pub fn list<'a>(&'a self, account_context: &'a AccountContext, listing: Listing) -> Pages<'a> {
        let created_since = |time: Timestamp| json!({"created": {"gte": time.as_second()}});
        let (path, mut filter, permission) = match listing {
            Listing::Events(since) => ("/events", created_since(since), "Events"),
            Listing::Charges(since) => ("/charges", created_since(since), "Charges and Refunds"),
            Listing::Invoices(since) => ("/invoices", created_since(since), "Invoices"),
            Listing::OpenInvoices => ("/invoices", json!({"status": "open"}), "Invoices"),
            Listing::Customers => ("/customers", json!({}), "Customers"),
            Listing::Products => ("/products", json!({}), "Products"),
            Listing::Prices => ("/prices", json!({"type": "recurring"}), "Prices"),
            Listing::Subscriptions => ("/subscriptions", json!({}), "Subscriptions"),
        };
        let expansions: &[&str] = match listing {
            Listing::Customers => &["data.invoice_settings.default_payment_method", "data.discount.source.coupon"],
            Listing::Subscriptions => &["data.default_payment_method", "data.discounts.source.coupon", "data.schedule"],
            _ => &[],
        };
        let unexpanded = (!expansions.is_empty()).then(|| build_list(path, filter.clone()));
        if unexpanded.is_some() {
            filter["expand"] = expansions.into();
        }
        let is_optional = matches!(listing, Listing::Prices);
        Pages { unexpanded, is_optional, ..Pages::new(self, account_context, build_list(path, filter), permission) }
    }

    /// Returns the permissions that the key lacks, and the time by Stripe's clock if any request succeeded.
    pub async fn probe_permissions(
        &self,
        account_context: &AccountContext,
    ) -> Result<(MissingPermissions, Option<Timestamp>), ApiError> {
        let (mut lacking, mut at) = (MissingPermissions::default(), None);
        for entry @ (path, permission) in PERMISSIONS.into_iter().chain(OPTIONAL_PERMISSIONS) {
            let request =
                RequestBuilder { query: Some("limit=1".into()), ..RequestBuilder::new(StripeMethod::Get, path) };
            match self.send_with_retries(account_context, request, permission).await {
                Ok(reply) => at = reply.map(|reply| reply.at),
                Err(ApiError::Denied(_)) if OPTIONAL_PERMISSIONS.contains(&entry) => lacking.optional.push(permission),
                Err(ApiError::Denied(_)) => lacking.required.push(permission),
                Err(error) => return Err(error),
            }
        }
        Ok((lacking, at))
    }
}

//! Compares the projection with Stripe's objects. This imports the existing customers on the first start, and covers
//! gaps older than Stripe's 30 days of events.
//!
//! An object that differs enters the inbox as a `*.seen` event, which updates the projection and sets future timers,
//! but raises no message.

use std::collections::{HashMap, HashSet};

use billhook_domain::object::{InvoiceStatus, Object};
use billhook_domain::{Event, Id, Record, StripeQuery};
use billhook_stripe::api::{Listing, Page};
use billhook_stripe::{read_event, synthetic_event};
use jiff::{SignedDuration, Timestamp};

use super::CatchUp;
use crate::jobs::error::Result;

const DAY: SignedDuration = SignedDuration::from_hours(24);
/// How stale a response may be at its timestamp. Backdating it by this much lets an event from that interval win.
const MAX_RESPONSE_STALENESS: SignedDuration = SignedDuration::from_secs(15);
/// The event of a payment more recent than this may still be in transit.
const MAX_EVENT_TRANSIT_TIME: SignedDuration = SignedDuration::from_hours(1);

impl CatchUp<'_> {
    /// Compares the stored objects with Stripe's. `since` extends the range of invoices compared, which by default
    /// starts a week before the last comparison.
    pub async fn compare_objects(&mut self, since: Option<Timestamp>) -> Result<()> {
        let (store, scope) = (self.sync.store, &self.account_context.scope);
        let (progress, now) = (store.get_catch_up_progress(scope).await?, store.now().await?);
        let recent = progress.compared_at.map_or(progress.began_at, |at| at - DAY * 7);
        // Events keep customers and products current. List them only at first, or if missed events may have expired.
        let is_initial_sync = progress.compared_at.is_none_or(|at| at < now - DAY * 28);
        let listings = [
            (Listing::Products, "product"),
            (Listing::Customers, "customer"),
            (Listing::Prices, "price"),
            (Listing::Subscriptions, "customer.subscription"),
            (Listing::OpenInvoices, "invoice"),
            (Listing::Invoices(since.map_or(recent, |since| since.min(recent)).max(progress.began_at)), "invoice"),
        ];
        let mut listed = HashSet::new();
        for (listing, resource) in listings.into_iter().skip(if is_initial_sync { 0 } else { 2 }) {
            let mut pages = self.client.list(self.account_context, listing);
            while let Some(page) = pages.next().await? {
                self.compare_page(resource, &page, progress.began_at, &mut listed).await?;
            }
        }
        // An object that is active locally but missing from Stripe's lists has ended without an event. Fetch it.
        let mut after = Id::default();
        while let running @ [.., (last, _)] = &*store.list_active_objects(scope, &after, 1000).await? {
            for (id, is_invoice) in running {
                let (query, resource) = match is_invoice {
                    _ if listed.contains(id) => continue,
                    true => (StripeQuery::Invoice(id.clone()), "invoice"),
                    false => (StripeQuery::Subscription(id.clone()), "customer.subscription"),
                };
                let page = self
                    .client
                    .retrieve(self.account_context, &query)
                    .await?
                    .unwrap_or(Page { at: now, items: Vec::new() });
                self.compare_page(resource, &page, progress.began_at, &mut listed).await?;
            }
            after = last.clone();
        }
        Ok(store.advance_catch_up(scope, None, Some(now)).await?)
    }

    async fn compare_page(
        &mut self,
        resource: &str,
        page: &Page,
        began_at: Timestamp,
        listed: &mut HashSet<Id>,
    ) -> Result<()> {
        let (store, scope, at) = (self.sync.store, &self.account_context.scope, page.at - MAX_RESPONSE_STALENESS);
        self.record_page(page.items.len());
        let (name, mut parsed_objects) = (format!("{resource}.seen"), Vec::new());
        for body in &page.items {
            match read_event(
                &synthetic_event::build_event("", &name, at, scope.livemode, body),
                self.account_context.clone(),
            ) {
                Ok(Event { object_id: Some(id), object: Some(object), document, embedded, .. }) => {
                    let is_running = matches!(object, Object::Invoice(_) | Object::Subscription(_));
                    if !is_running || listed.insert(id.clone()) {
                        parsed_objects.push((id, object, embedded, document, body));
                    }
                }
                Ok(_) => {}
                Err(error) => tracing::warn!(resource, %error, "cannot compare an object with Stripe's"),
            }
        }
        let ids = parsed_objects.iter().flat_map(|(id, object, embedded, ..)| {
            object.customer().into_iter().chain([id]).chain(embedded.iter().map(|(id, _)| id))
        });
        let stored = store.load_objects(&Vec::from_iter(ids.map(Id::to_string))).await?.into_iter();
        let records: HashMap<Id, Record> =
            stored.filter(|(own, ..)| own == scope).map(|(_, id, _, record)| (id, record)).collect();

        let (mut synthetic_events, mut confirmed, mut paid) = (Vec::new(), Vec::new(), Vec::new());
        for (id, object, embedded, document, body) in &parsed_objects {
            if object.customer().into_iter().chain([id]).any(|id| records.get(id).is_some_and(Record::is_erased)) {
                continue;
            }
            self.sync_report.compared += 1;
            let is_closed = matches!(object, Object::Invoice(invoice) if invoice.status != InvoiceStatus::Open);
            let knows_embedded =
                embedded.iter().all(|(id, object)| records.get(id).and_then(Record::state) == Some(object));
            match records.get(id).and_then(Record::state) {
                Some(known) if knows_embedded && known.build_summary() == object.build_summary() => {
                    confirmed.push(&**id)
                }
                None if is_closed => {}
                _ => synthetic_events.push(synthetic_event::build_event(
                    &format!("seen_{id}_{}", at.as_second()),
                    &name,
                    at,
                    scope.livemode,
                    body,
                )),
            }
            let is_paid = matches!(object, Object::Invoice(invoice) if invoice.status == InvoiceStatus::Paid);
            let paid_at = document
                .as_ref()
                .filter(|document| is_paid && document.total > 0)
                .and_then(|document| document.paid_at);
            paid.extend(
                paid_at
                    .filter(|&paid_at| began_at <= paid_at && paid_at < at - MAX_EVENT_TRANSIT_TIME)
                    .map(|paid_at| (&**id, paid_at, body)),
            );
        }
        // The synthetic event has the payment's time, so that a receipt that is now too old is held for an operator.
        let known = store.list_known_payments(&Vec::from_iter(paid.iter().map(|(id, ..)| *id))).await?;
        let missed_payments = paid.iter().filter(|(id, ..)| !known.contains(*id));
        let missed_payments: Vec<Vec<u8>> = missed_payments
            .map(|(id, paid_at, body)| {
                synthetic_event::build_event(&format!("unheard_{id}"), "invoice.paid", *paid_at, scope.livemode, body)
            })
            .collect();
        self.sync_report.unheard_payments +=
            self.store_events(missed_payments.iter().map(Vec::as_slice).collect()).await?;
        self.sync_report.corrected += self.store_events(synthetic_events.iter().map(Vec::as_slice).collect()).await?;
        Ok(store.confirm_objects(scope, &confirmed, at).await?)
    }
}

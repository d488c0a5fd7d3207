//! Fetches what Stripe never delivered. Everything enters the inbox as events, under the same rules and deduplication
//! keys as webhooks, so any step can safely be repeated or interrupted.

mod api_key;
mod compare;

use std::time::Duration;

use billhook_config::Settings;
use billhook_domain::{AccountContext, Policies, Scope, list_required_events};
use billhook_runtime::trace;
use billhook_store::events::{NewEvent, Source};
use billhook_store::{Keyring, Store};
use billhook_stripe::api::{Client, Listing, StripeClients};
use billhook_stripe::read_envelope;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

pub use self::api_key::{KeyMatch, compare_api_key};
use super::error::{Error, Result};

/// How far each listing overlaps the previous one, to include events that Stripe lists late.
const LISTING_OVERLAP: SignedDuration = SignedDuration::from_mins(30);

/// The maximum interval between event listings. It is well within the 30 days for which Stripe keeps events.
const MAX_LISTING_INTERVAL: Duration = Duration::from_hours(7 * 24);

/// What one run did in one scope.
#[derive(Clone, Debug, Default, Serialize)]
pub struct SyncReport {
    pub scope: String,
    pub since: Timestamp,
    /// Whether the requested `since` was before billhook's first start, and was clamped to that time.
    pub clamped: bool,
    /// Events that were not in the inbox.
    pub missed_events: usize,
    /// Customers, products, subscriptions and invoices that were compared with Stripe.
    pub compared: usize,
    /// The compared objects that were unknown or differed from Stripe's.
    pub corrected: usize,
    /// Paid invoices for which no event is stored or listed.
    pub unheard_payments: usize,
    pub requests: usize,
}

/// The dependencies of a catch-up. The interpreter runs a catch-up periodically, and `billhook reconcile` on request.
#[derive(Clone, Copy)]
pub struct StripeSync<'a> {
    pub settings: &'a Settings,
    pub policies: &'a Policies,
    pub store: &'a Store,
    pub keyring: &'a Keyring,
    pub clients: &'a StripeClients,
}

/// A running catch-up of one scope.
pub struct CatchUp<'a> {
    sync: StripeSync<'a>,
    account_context: &'a AccountContext,
    client: &'a Client,
    /// Called with the item count of each page read.
    progress: &'a (dyn Fn(usize) + Sync),
    pub sync_report: SyncReport,
}

impl<'a> StripeSync<'a> {
    /// Returns every account and mode that has an API key, and the connected accounts that their settings allow.
    pub async fn list_origins(&self) -> Result<Vec<AccountContext>> {
        let (policies, mut account_contexts) = (&self.policies.accounts, self.clients.list_origins());
        for own in self.clients.list_origins() {
            let connected = &policies[&own.config_account_id].connected_accounts;
            let named = connected.iter().filter(|id| &***id != "*" && !policies.contains_key(id));
            let scope = |account| Scope { account, livemode: own.scope.livemode };
            account_contexts.extend(named.map(|id| AccountContext {
                scope: scope(id.clone()),
                config_account_id: own.config_account_id.clone(),
            }));
            if connected.iter().any(|id| &**id == "*") {
                let seen = self.store.list_connected_origins().await?.into_iter();
                account_contexts.extend(seen.filter(|seen| {
                    (&seen.config_account_id, seen.scope.livemode) == (&own.config_account_id, own.scope.livemode)
                }));
            }
        }
        account_contexts.sort();
        account_contexts.dedup();
        Ok(account_contexts)
    }

    /// Starts a catch-up of `account_context`. Fails if its API key is another account's, whose customers the catch-up
    /// would otherwise mail.
    pub async fn start_catch_up(
        self,
        account_context: &'a AccountContext,
        progress: &'a (dyn Fn(usize) + Sync),
    ) -> Result<CatchUp<'a>> {
        let client = self.clients.get(account_context).ok_or_else(|| Error::NoApiKey(account_context.scope.clone()))?;
        self.verify_api_key(client, &account_context.config_account_id, account_context.scope.livemode).await?;
        let sync_report = SyncReport { scope: account_context.scope.to_string(), ..SyncReport::default() };
        Ok(CatchUp { sync: self, account_context, client, progress, sync_report })
    }
}

impl CatchUp<'_> {
    /// Stores the events that Stripe lists and the inbox lacks, from `since` or else from where the last run ended. The
    /// newest come first, so a payment is stored before the earlier failure that it supersedes.
    pub async fn fetch_missed_events(&mut self, since: Option<Timestamp>, before_first_start: bool) -> Result<()> {
        let (store, scope) = (self.sync.store, &self.account_context.scope);
        let progress = store.get_catch_up_progress(scope).await?;
        let resume =
            progress.listed_until.map_or(progress.began_at, |until| progress.began_at.max(until - LISTING_OVERLAP));
        let requested_since = since.unwrap_or(resume);
        self.sync_report.clamped = requested_since < progress.began_at && !before_first_start;
        self.sync_report.since = if self.sync_report.clamped { progress.began_at } else { requested_since };

        let needed =
            list_required_events(&self.sync.policies.accounts[&self.account_context.config_account_id], scope.livemode);
        let (mut pages, mut listed_at) =
            (self.client.list(self.account_context, Listing::Events(self.sync_report.since)), None);
        while let Some(page) = pages.next().await? {
            listed_at.get_or_insert(page.at);
            self.record_page(page.items.len());
            let is_needed =
                |body: &&bytes::Bytes| read_envelope(body).is_some_and(|envelope| needed.contains(&&*envelope.name));
            self.sync_report.missed_events +=
                self.store_events(page.items.iter().filter(is_needed).map(|body| &**body).collect()).await?;
        }
        // If `since` is after `resume`, keep `listed_until` unchanged, so that the next run covers the gap.
        Ok(store.advance_catch_up(scope, listed_at.filter(|_| self.sync_report.since <= resume), None).await?)
    }

    fn record_page(&mut self, items: usize) {
        self.sync_report.requests += 1;
        (self.progress)(items);
    }

    /// Inserts the events in `bodies` into the inbox, and returns how many were new.
    async fn store_events(&self, bodies: Vec<&[u8]>) -> Result<usize> {
        let (keyring, mut events) = (self.sync.keyring, Vec::new());
        for (envelope, body) in bodies.into_iter().filter_map(|body| Some((read_envelope(body)?, body))) {
            let trace = trace::get_traceparent(&tracing::info_span!("catch up", event = envelope.id));
            events.push(NewEvent::encrypt(
                keyring,
                envelope,
                body,
                self.account_context.clone(),
                Source::Fetched,
                trace,
            )?);
        }
        if events.is_empty() {
            return Ok(0);
        }
        let jobs = self.sync.store.insert_events(&Vec::from_iter(&events), None).await?;
        Ok(jobs.iter().filter_map(|result| result.job()).count())
    }

    /// Returns the delay until the next comparison: `min_interval`, or longer to keep all scopes within the request budget.
    pub async fn get_comparison_interval(&self, min_interval: Duration) -> Result<Duration> {
        let (scope_count, payment_count) = self.measure_allowance().await?;
        Ok(min_interval.max(compute_interval(self.sync_report.requests * scope_count, payment_count)))
    }

    /// Returns the delay until the next event listing: `min_interval` for the platform account, and possibly longer for its
    /// connected accounts, which share one request budget.
    pub async fn get_listing_interval(&self, min_interval: Duration) -> Result<Duration> {
        if !self.account_context.is_connected() {
            return Ok(min_interval);
        }
        let (scope_count, payment_count) = self.measure_allowance().await?;
        Ok(min_interval.max(compute_interval(scope_count - 1, payment_count).min(MAX_LISTING_INTERVAL)))
    }

    /// Returns the number of scopes that share this API key's read allowance (a platform and its connected accounts),
    /// and their payment count over the last 30 days.
    async fn measure_allowance(&self) -> Result<(usize, i64)> {
        let shares_key = |other: &AccountContext| {
            (&other.config_account_id, other.scope.livemode)
                == (&self.account_context.config_account_id, self.account_context.scope.livemode)
        };
        let scopes = Vec::from_iter(
            self.sync.list_origins().await?.into_iter().filter(shares_key).map(|account_context| account_context.scope),
        );
        Ok((scopes.len().max(1), self.sync.store.count_recent_payments(&scopes).await?))
    }
}

/// Returns the interval at which runs of `request_count` requests use a fifth of Stripe's read allowance, which is 500
/// per payment and at least 10,000 per month.
fn compute_interval(request_count: usize, payment_count: i64) -> Duration {
    let budget = (payment_count * 500).max(10_000) / 5;
    Duration::from_hours(30 * 24).mul_f64(request_count as f64 / budget as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_account_with_few_payments_is_compared_less_often() {
        assert_eq!(compute_interval(1000, 0), Duration::from_hours(15 * 24));
        assert!(compute_interval(1000, 1000) < Duration::from_hours(24));
    }
}

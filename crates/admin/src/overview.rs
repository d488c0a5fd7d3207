//! The system overview, and the queue of items that need an operator's review.

use std::time::Duration;

use billhook_domain::Kind;
use billhook_store::lists::ListQuery;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{
    Controls, EventRow, MessageRow, PeriodicJobRow, Point, ProviderRecord, ReviewCounts, UndeliveredInvoice,
    convert_rows, format_decimal,
};
use crate::{Admin, Result};

/// The maximum number of rows per category in the review queue. The list endpoints return all rows.
const MAX_REVIEW_ROWS: usize = 25;

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    /// By the hour
    Day,
    /// In steps of six hours
    #[default]
    Week,
    /// 30 days, by the day
    Month,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OverviewQuery {
    #[serde(default)]
    pub period: Period,
}

#[derive(Serialize, JsonSchema)]
pub struct Overview {
    pub period: Period,
    pub points: Vec<Point>,
    pub attention: ReviewCounts,
    /// Open invoices whose latest notice bounced, up to 25 in each currency.
    pub unreached: usize,
    pub findings: Vec<Finding>,
    pub sending: Sending,
    pub providers: Vec<ProviderRecord>,
    /// The catch-up, retention and other recurring work.
    pub chores: Vec<PeriodicJobRow>,
    /// Live invoices whose payment last failed in the period.
    pub recovery: Vec<RecoveryTotals>,
}

#[derive(Serialize, JsonSchema)]
pub struct Sending {
    #[serde(flatten)]
    pub controls: Controls,
    /// Messages that are due now. While sending is paused, at most this many go when it resumes.
    pub due: i64,
    /// The accounts that are in shadow delivery.
    pub shadow: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Finding {
    pub name: String,
    pub count: i64,
    pub what: &'static str,
    pub fix: &'static str,
    pub examples: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Recovery")]
pub struct RecoveryTotals {
    pub currency: String,
    pub failed: InvoiceTotals,
    pub recovered: InvoiceTotals,
    pub open: InvoiceTotals,
    /// Void or uncollectible.
    pub lost: InvoiceTotals,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Sum")]
pub struct InvoiceTotals {
    pub invoices: i64,
    /// An exact decimal, in whole units of the currency.
    pub amount: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Queue {
    pub counts: ReviewCounts,
    pub ambiguous: Vec<MessageRow>,
    pub held: Vec<MessageRow>,
    pub dead_messages: Vec<MessageRow>,
    pub dead_events: Vec<EventRow>,
    /// By currency, the most money first.
    pub unreached: Vec<UndeliveredInvoice>,
}

fn describe_finding(finding: &str) -> (&'static str, &'static str) {
    match finding {
        "paid_without_outcome" => (
            "paid invoices for which no event came",
            "Their receipts have been raised, and old ones are held: release or cancel them. `billhook doctor` checks the endpoint.",
        ),
        "subscription_unconfirmed" => (
            "subscriptions that Stripe has not confirmed for long",
            "Run `billhook reconcile`, and `billhook doctor` to see whether their events are subscribed to.",
        ),
        "retry_not_attempted" => (
            "open invoices whose retry date passed with no attempt",
            "Run `billhook reconcile`. If they stay, look at the invoices in Stripe.",
        ),
        "repeated_dead_letters" => {
            ("dead letters with a cause that repeats", "Fix the cause that they name, then replay or retry them.")
        }
        _ => (
            "jobs and timers that have been due for over 15 minutes",
            "Check that an ingress, an interpreter and a mailer are ready, and that the provider is not paused or its rate limit too low.",
        ),
    }
}

impl Admin {
    pub async fn get_overview(&self, OverviewQuery { period }: OverviewQuery) -> Result<Overview> {
        let (hours, steps) = match period {
            Period::Day => (1, 24),
            Period::Week => (6, 28),
            Period::Month => (24, 30),
        };
        let store = &self.store;
        let volume = async {
            store.refresh_minute_stats().await?;
            let points = store.list_interval_stats(Duration::from_hours(hours), steps).await?;
            let failures =
                store.list_failures_since(points.first().map(|point| point.at.0).unwrap_or_default()).await?;
            Ok((points, failures))
        };
        let problems = async {
            Ok::<_, crate::Error>((store.count_review_items().await?, self.list_undelivered_invoices().await?.len()))
        };
        let ((points, failures), (attention, unreached)) = tokio::try_join!(volume, problems)?;
        let recovery = failures.chunk_by(|a, b| a.currency == b.currency).map(|rows| {
            let currency = rows[0].currency.clone();
            let sum = |counts: fn(&str) -> bool| {
                let rows = rows.iter().filter(|row| counts(&row.status));
                let amount = rows.clone().fold(0, |sum: i64, row| sum.saturating_add(row.amount));
                InvoiceTotals { invoices: rows.map(|row| row.count).sum(), amount: format_decimal(&currency, amount) }
            };
            RecoveryTotals {
                failed: sum(|_| true),
                recovered: sum(|status| status == "paid"),
                open: sum(|status| status == "open"),
                lost: sum(|status| !matches!(status, "paid" | "open")),
                currency,
            }
        });
        Ok(Overview {
            period,
            recovery: recovery.collect(),
            points: convert_rows(points),
            attention: attention.into(),
            unreached,
            findings: self.list_findings().await?,
            sending: self.get_sending_status().await?,
            providers: convert_rows(store.list_provider_stats().await?),
            chores: convert_rows(store.list_periodic_jobs().await?),
        })
    }

    pub async fn get_sending_status(&self) -> Result<Sending> {
        let shadow_accounts = self.settings.accounts.iter().filter(|account| account.is_shadow());
        let shadow = shadow_accounts.map(|account| account.label().to_owned()).collect();
        Ok(Sending {
            controls: self.store.get_controls().await?.into(),
            due: self.store.count_due_messages().await?,
            shadow,
        })
    }

    /// Returns the findings of the latest health check run.
    pub async fn list_findings(&self) -> Result<Vec<Finding>> {
        let findings = self.store.list_findings().await?.into_iter().map(|row| {
            let (what, fix) = describe_finding(&row.name);
            Finding { name: row.name, count: row.count, what, fix, examples: row.examples }
        });
        Ok(findings.collect())
    }

    pub async fn get_review_queue(&self) -> Result<Queue> {
        let in_state = |state: &str| ListQuery { states: Some(vec![state.to_owned()]), ..ListQuery::default() };
        Ok(Queue {
            counts: self.store.count_review_items().await?.into(),
            ambiguous: convert_rows(self.store.list_messages(&in_state("ambiguous"), MAX_REVIEW_ROWS).await?),
            held: convert_rows(self.store.list_messages(&in_state("held"), MAX_REVIEW_ROWS).await?),
            dead_messages: convert_rows(self.store.list_messages(&in_state("dead_letter"), MAX_REVIEW_ROWS).await?),
            dead_events: convert_rows(self.store.list_events(&in_state("dead_letter"), MAX_REVIEW_ROWS).await?),
            unreached: self.list_undelivered_invoices().await?,
        })
    }

    async fn list_undelivered_invoices(&self) -> Result<Vec<UndeliveredInvoice>> {
        let dunning = Vec::from_iter(Kind::dunning_kinds().map(Kind::name));
        Ok(convert_rows(self.store.list_undelivered_invoices(&dunning, MAX_REVIEW_ROWS as i64).await?))
    }
}

//! Periodic jobs: the catch-up from Stripe, retention, alerts, the monthly summary and the overview's statistics. Each
//! job is leased, so only one interpreter runs it at a time.

mod alerts;
pub mod catch_up;
mod error;
pub(crate) mod gauges;
mod monthly_summary;
pub(crate) mod unrouted;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use billhook_domain::AccountContext;
use billhook_runtime::format_error_chain;
use billhook_store::with_timeout;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

pub use self::error::Error;
use self::error::Result;
use crate::{Context, is_superseded};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Another interpreter can take over a periodic job whose lease has not been renewed for this long.
const JOB_LEASE: Duration = Duration::from_mins(2);
const FAILURE_RETRY_DELAY: Duration = Duration::from_mins(15);
/// How often the list of jobs is rebuilt, because connected accounts are added and removed.
const JOB_LIST_REFRESH_INTERVAL: Duration = Duration::from_hours(1);
/// The maximum number of concurrent jobs. More would only wait for Stripe's rate limit and for database connections.
const MAX_CONCURRENT_JOBS: usize = 4;

#[derive(Clone)]
enum PeriodicJob {
    FetchMissedEvents(AccountContext),
    Compare(AccountContext),
    Retention,
    RefreshMinuteStats,
    RunHealthChecks,
    Alert,
    CloseMonth,
}

async fn list_periodic_jobs(context: &Context) -> Result<HashMap<String, PeriodicJob>> {
    let fixed = [
        ("retention", PeriodicJob::Retention),
        ("tally", PeriodicJob::RefreshMinuteStats),
        ("inspect", PeriodicJob::RunHealthChecks),
        ("alerts", PeriodicJob::Alert),
        ("monthly summary", PeriodicJob::CloseMonth),
    ];
    let mut periodic_jobs: HashMap<_, _> = fixed.map(|(name, periodic_job)| (name.to_owned(), periodic_job)).into();
    if context.settings.catch_up.enabled {
        for account_context in context.get_stripe_sync().list_origins().await? {
            periodic_jobs.insert(
                format!("catch up {}", account_context.scope),
                PeriodicJob::FetchMissedEvents(account_context.clone()),
            );
            periodic_jobs.insert(format!("compare {}", account_context.scope), PeriodicJob::Compare(account_context));
        }
    }
    context.service_context.store.set_periodic_jobs(&Vec::from_iter(periodic_jobs.keys().cloned())).await?;
    Ok(periodic_jobs)
}

pub(crate) async fn run(context: Arc<Context>) {
    let (service_context, mut running) = (&context.service_context, JoinSet::new());
    let (mut periodic_jobs, mut listed_at) = (HashMap::new(), None::<Instant>);
    let work = async {
        loop {
            while running.try_join_next().is_some() {}
            // Errors are not logged, because the other loops already log a database outage.
            if is_superseded(service_context).await.unwrap_or(true) {
                listed_at = None;
                sleep(POLL_INTERVAL).await;
                continue;
            }
            if listed_at.is_none_or(|at| at.elapsed() > JOB_LIST_REFRESH_INTERVAL)
                && let Ok(listed) = list_periodic_jobs(&context).await
            {
                (periodic_jobs, listed_at) = (listed, Some(Instant::now()));
            }
            let (names, capacity) =
                (Vec::from_iter(periodic_jobs.keys().cloned()), MAX_CONCURRENT_JOBS - running.len());
            for name in with_timeout(service_context.store.lease_periodic_jobs(&names, capacity, JOB_LEASE))
                .await
                .unwrap_or_default()
            {
                running.spawn(run_with_lease(context.clone(), periodic_jobs[&name].clone(), name));
            }
            if running.is_empty() {
                sleep(POLL_INTERVAL).await;
            } else {
                let _ = tokio::time::timeout(POLL_INTERVAL, running.join_next()).await;
            }
        }
    };
    // Every periodic job is safe to cancel and repeat, so the shutdown does not wait for them.
    service_context.shutdown.run_unless_begun(work).await;
}

async fn run_with_lease(context: Arc<Context>, periodic_job: PeriodicJob, name: String) {
    let store = &context.service_context.store;
    let renew = async {
        loop {
            sleep(JOB_LEASE / 4).await;
            let _ = with_timeout(store.reschedule_periodic_job(&name, JOB_LEASE, None)).await;
        }
    };
    let run_result = tokio::select! {
        run_result = run_periodic_job_once(&context, periodic_job) => run_result.map_err(|error| format_error_chain(&error)),
        never = renew => never,
    };
    if let Err(error) = &run_result {
        tracing::warn!(periodic_job = name, error, "a periodic job failed; it will be tried again");
    }
    let (delay, ended) =
        (*run_result.as_ref().unwrap_or(&FAILURE_RETRY_DELAY), run_result.as_ref().map(drop).map_err(String::as_str));
    // If this fails, the job runs again when its lease expires.
    let _ = with_timeout(store.reschedule_periodic_job(&name, delay, Some(ended))).await;
}

/// Runs `periodic_job`, and returns the delay until its next run.
async fn run_periodic_job_once(context: &Context, periodic_job: PeriodicJob) -> Result<Duration> {
    let (store, settings, sync) = (&context.service_context.store, &context.settings, context.get_stripe_sync());
    Ok(match periodic_job {
        PeriodicJob::FetchMissedEvents(account_context) => {
            let mut catch_up = sync.start_catch_up(&account_context, &|_| {}).await?;
            catch_up.fetch_missed_events(None, false).await?;
            let missed = catch_up.sync_report.missed_events;
            metrics::counter!("billhook_missed_events_total").increment(missed as u64);
            if missed > 0 {
                tracing::warn!(scope = %account_context.scope, missed, "fetched events that Stripe had not delivered");
            }
            // A few missed events may still have been in transit, unless no webhook has arrived for 6 hours.
            let is_long = |seconds: f64| seconds > 6.0 * 3600.0;
            if missed >= 10 || (missed > 0 && store.get_seconds_since_last_event().await?.is_none_or(is_long)) {
                let detail = format!(
                    "the catch-up fetched {missed} in {}; `billhook doctor` checks the endpoint",
                    account_context.scope
                );
                store.insert_daily_alert("missed", "Stripe's events are not arriving", &detail).await?;
            }
            catch_up.get_listing_interval(settings.catch_up.every).await?
        }
        PeriodicJob::Compare(account_context) => {
            let mut catch_up = sync.start_catch_up(&account_context, &|_| {}).await?;
            catch_up.compare_objects(None).await?;
            let (compared, corrected) = (catch_up.sync_report.compared, catch_up.sync_report.corrected);
            tracing::info!(scope = %account_context.scope, compared, corrected, "compared the stored objects with Stripe's");
            catch_up.get_comparison_interval(settings.catch_up.compare_every).await?
        }
        PeriodicJob::Retention => {
            while store.delete_expired_bodies(settings.retention.events, settings.retention.emails).await? > 0 {
                sleep(Duration::from_millis(20)).await;
            }
            Duration::from_hours(1)
        }
        PeriodicJob::Alert => alerts::send_digest(context).await.map(|()| settings.alerts.every)?,
        PeriodicJob::CloseMonth => monthly_summary::raise_summary(context).await.map(|()| Duration::from_hours(1))?,
        PeriodicJob::RefreshMinuteStats => store.refresh_minute_stats().await.map(|()| Duration::from_mins(1))?,
        PeriodicJob::RunHealthChecks => store.run_health_checks().await.map(|()| Duration::from_mins(10))?,
    })
}

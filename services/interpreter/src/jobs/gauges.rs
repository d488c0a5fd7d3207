//! Periodically updates the gauges whose values come from the database.

use std::sync::Arc;
use std::time::{Duration, Instant};

use billhook_store::{Result, Store, with_timeout};

use crate::Context;

const REFRESH_INTERVAL: Duration = Duration::from_secs(15);

pub(crate) async fn run(context: Arc<Context>) {
    let (service_context, started) = (&context.service_context, Instant::now());
    let work = async {
        loop {
            // Errors are ignored, because the other loops already log a database outage.
            let _ = with_timeout(update_gauges(&service_context.store, started)).await;
            tokio::time::sleep(REFRESH_INTERVAL).await;
        }
    };
    service_context.shutdown.run_unless_begun(work).await;
}

async fn update_gauges(store: &Store, started: Instant) -> Result<()> {
    let counts = store.count_review_items().await?;
    for (what, count) in [
        ("ambiguous", counts.ambiguous),
        ("held", counts.held),
        ("dead_messages", counts.dead_messages),
        ("dead_events", counts.dead_events),
    ] {
        metrics::gauge!("billhook_needing_attention", "what" => what).set(count as f64);
    }
    // If no event has ever arrived, report the uptime, so that an endpoint that never worked also alerts.
    let seconds_since_event = store.get_seconds_since_last_event().await?.unwrap_or(started.elapsed().as_secs_f64());
    metrics::gauge!("billhook_seconds_since_last_event").set(seconds_since_event);
    Ok(())
}

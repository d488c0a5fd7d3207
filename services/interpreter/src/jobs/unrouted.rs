//! Holds the messages of accounts, destinations and channels that were removed from the settings. No relay publishes
//! their jobs, so they would otherwise stay pending without anybody noticing.

use std::sync::Arc;
use std::time::Duration;

use billhook_store::with_timeout;

use crate::{Context, list_queues};

const CHECK_INTERVAL: Duration = Duration::from_secs(3);

pub(crate) async fn run(context: Arc<Context>) {
    let (service_context, queues) = (&context.service_context, list_queues(&context.policies));
    let hold_forever = async {
        loop {
            while let Ok(job_count @ 1..) =
                with_timeout(service_context.store.hold_unrouted_messages(service_context.process_id, &queues)).await
            {
                tracing::warn!(
                    job_count,
                    "held messages whose account, destination or channel is no longer in the settings"
                );
            }

            tokio::time::sleep(CHECK_INTERVAL).await;
        }
    };
    service_context.shutdown.run_unless_begun(hold_forever).await;
}

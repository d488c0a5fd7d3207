//! Prints the outcome of each event and its messages, as the database records them.

use std::collections::HashSet;
use std::time::Duration;

use billhook_domain::MessageState;
use billhook_store::{Store, StoredReason};

const RECENT_ROW_COUNT: i64 = 500;
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct ProgressLogger {
    store: Store,
    /// The `(event id, line)` pairs already printed for the recent events.
    printed_states: HashSet<(String, String)>,
}

impl ProgressLogger {
    /// Treats existing events as already printed, so that an earlier run's output is not repeated.
    pub(super) async fn new(store: Store) -> anyhow::Result<Self> {
        let mut progress_logger = Self { store, printed_states: HashSet::new() };
        progress_logger.list_changes().await?;
        Ok(progress_logger)
    }

    pub(super) fn print_line(event: &str, what: &str) {
        println!("  {event:<31} {what}");
    }

    /// Returns the lines not yet printed, and whether any event or message is still in progress.
    async fn list_changes(&mut self) -> anyhow::Result<(Vec<(String, String)>, bool)> {
        let (mut lines, mut is_busy) = (Vec::new(), false);
        for summary in self.store.list_event_summaries(RECENT_ROW_COUNT).await? {
            is_busy |= summary.outcome.is_none();
            let prefix = if summary.state == "processed" { String::new() } else { format!("{}: ", summary.state) };
            lines.extend(summary.outcome.map(|outcome| (summary.stripe_id.clone(), summary.name, prefix + &outcome)));
            let Some((kind, state)) =
                summary.kind.zip(summary.message_state.and_then(|state| state.parse::<MessageState>().ok()))
            else {
                continue;
            };
            match summary.reason {
                None if state.is_open() => is_busy = true,
                None => lines.push((
                    summary.stripe_id,
                    String::new(),
                    format!("→ {kind} {state} to {}", summary.recipient.unwrap_or_default()),
                )),
                Some(StoredReason(reason)) => {
                    lines.push((summary.stripe_id, String::new(), format!("→ {kind} {state}: {reason}")))
                }
            }
        }
        let mut printed_states = std::mem::replace(
            &mut self.printed_states,
            lines.iter().map(|(id, _, line)| (id.clone(), line.clone())).collect(),
        );
        lines.retain(|(id, _, line)| printed_states.insert((id.clone(), line.clone())));
        Ok((lines.into_iter().map(|(_, name, line)| (name, line)).collect(), is_busy))
    }

    async fn print_changes(&mut self) -> anyhow::Result<bool> {
        let (lines, is_busy) = self.list_changes().await?;
        lines.iter().for_each(|(name, line)| Self::print_line(name, line));
        Ok(is_busy)
    }

    /// Prints changes until no event or message is in progress.
    pub(super) async fn print_backlog(&mut self) -> anyhow::Result<()> {
        while self.print_changes().await? {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }

    pub(super) async fn follow_changes(&mut self) -> anyhow::Result<()> {
        loop {
            self.print_changes().await?;
            tokio::time::sleep(POLL_INTERVAL * 3).await;
        }
    }
}

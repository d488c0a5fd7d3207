//! Checks the invariants: every event and message is either finished or has a job.

use std::collections::BTreeMap;

use billhook_store::Store;
use billhook_store::audit::InvariantViolation;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Audit {
    pub ok: bool,
    pub events: BTreeMap<String, i64>,
    pub messages: BTreeMap<String, i64>,
    /// The number of accepted messages in each delivery status that providers have reported.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub deliveries: BTreeMap<String, i64>,
    /// Each violated invariant, with the number of rows that violate it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub faults: BTreeMap<String, i64>,
}

pub async fn audit(store: &Store) -> billhook_store::Result<Audit> {
    let counts = store.load_counts().await?;
    Ok(Audit {
        ok: counts.faults.is_empty(),
        events: counts.events,
        messages: counts.messages,
        deliveries: counts.deliveries,
        faults: counts
            .faults
            .into_iter()
            .map(|(violation, count)| (describe_violation(violation).to_owned(), count))
            .collect(),
    })
}

fn describe_violation(violation: InvariantViolation) -> &'static str {
    use InvariantViolation::*;
    match violation {
        EventWithoutJob => "unfinished events that have no job",
        EventWithoutBody => "unprocessed events that have no body",
        MessageWithoutJob => "unfinished messages that have no job",
        JobWithoutWork => "jobs that have no unfinished work",
        UnroutedJob => "jobs of an account or destination that is not in the settings",
        MessageWithoutTransition => "messages that have no transition",
        SentWithoutAcceptance => "sent messages that no provider accepted",
        AcceptedButNotSent => "accepted attempts whose message is not sent",
        AcceptedTwice => "messages accepted twice with no doubt about the first",
    }
}

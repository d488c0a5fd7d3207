//! The result of one send, which a worker passes on to be recorded.

use billhook_domain::SendOutcome;
use tokio::sync::OwnedSemaphorePermit;

use crate::claim_batch::SendAttempt;

pub(crate) struct SendReport {
    pub attempt: SendAttempt,
    pub outcome: SendOutcome,
    pub _slot: Option<OwnedSemaphorePermit>,
}

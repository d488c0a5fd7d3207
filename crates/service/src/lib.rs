//! Starts services: reads their settings, opens their connections, serves the health endpoints and shuts down.
//!
//! A service's own binary runs one service. `billhook serve` and the tests run all of them in one process.

mod accounts;
mod batches;
mod context;
mod continuity;
mod entry;
mod health;
mod heartbeat;
mod process;
mod requests;

pub use self::accounts::find_account_conflict;
pub use self::batches::{BatchFailure, BatchResult};
pub use self::context::{Service, ServiceContext};
pub use self::entry::{main, run};
pub use self::health::build_readiness_response;
pub use self::heartbeat::CommitLog;
pub use self::process::{Process, bind_listener};
pub use self::requests::trace_request;

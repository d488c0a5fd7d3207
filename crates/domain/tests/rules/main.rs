//! The rules under the default settings, through `interpret` and `decide`. No server is needed.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod dunning;
mod harness;
mod holds;
mod payments;
mod subscriptions;

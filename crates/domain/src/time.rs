//! Helpers for timestamps.

use jiff::{SignedDuration, Timestamp};

/// Stands for a `jiff::Timestamp`, which schemars knows only from before jiff 1.
#[derive(schemars::JsonSchema)]
#[schemars(inline, description = "", extend("format" = "date-time"))]
pub struct TimeSchema(pub String);

/// Returns `date + by` without panicking on overflow, since a date from Stripe can have any value.
pub(crate) fn add_duration_or_keep(date: Timestamp, by: SignedDuration) -> Timestamp {
    date.saturating_add(by).unwrap_or(date)
}

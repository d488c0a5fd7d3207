//! The ledger export.

use billhook_ledger::Ledger;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::application::Mode;
use crate::input::{self, TimeBound};
use crate::{Admin, Result};

#[derive(Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct LedgerQuery {
    /// From then on, by Stripe's time: 2027-03-01, 2027-03-01T09:30 (UTC), or a time ago such as 30d
    #[arg(long, value_name = "TIME")]
    pub since: Option<String>,
    /// Up to then. A date takes in its whole day
    #[arg(long, value_name = "TIME")]
    pub until: Option<String>,
    /// Live by default
    #[arg(long, value_enum)]
    pub mode: Option<Mode>,
}

impl Admin {
    pub async fn get_ledger(&self, LedgerQuery { since, until, mode }: LedgerQuery) -> Result<Ledger> {
        let now = self.store.now().await?;
        let from = since
            .map(|since| input::parse_time("since", &since, TimeBound::Since, now))
            .transpose()?
            .unwrap_or_default();
        let until = until
            .map(|until| input::parse_time("until", &until, TimeBound::Until, now))
            .transpose()?
            .unwrap_or(Timestamp::MAX);
        Ok(Ledger::new(
            &self.store,
            mode != Some(Mode::Test),
            from,
            until.saturating_add(SignedDuration::from_micros(1)).unwrap_or(until),
        ))
    }
}

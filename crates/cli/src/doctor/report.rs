//! The results of the checks.

use std::process::ExitCode;

use billhook_runtime::format_error_chain;
use jiff::Timestamp;
use serde::Serialize;

use crate::terminal::Output;

/// The maximum clock skew, in seconds. Stripe's and AWS's signatures allow five minutes.
const CLOCK_TOLERANCE: i64 = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(super) enum Status {
    Ok,
    /// The finding may be intentional, or the check could not run.
    Warning,
    Problem,
}

#[derive(Debug, Serialize)]
pub(super) struct Check {
    pub check: String,
    pub status: Status,
    pub finding: String,
    pub fix: Option<String>,
}

#[derive(Default)]
pub(super) struct Report(pub Vec<Check>);

impl Report {
    pub(super) fn ok(&mut self, check: &str, finding: impl Into<String>) {
        self.0.push(Check { check: check.into(), status: Status::Ok, finding: finding.into(), fix: None });
    }

    pub(super) fn warn(&mut self, check: &str, finding: impl Into<String>, fix: impl Into<String>) {
        self.0.push(Check {
            check: check.into(),
            status: Status::Warning,
            finding: finding.into(),
            fix: Some(fix.into()),
        });
    }

    pub(super) fn fail(&mut self, check: &str, finding: impl Into<String>, fix: impl Into<String>) {
        self.0.push(Check {
            check: check.into(),
            status: Status::Problem,
            finding: finding.into(),
            fix: Some(fix.into()),
        });
    }

    /// Records an `Err` as a problem and returns `None`, so that the other checks still run.
    pub(super) fn require_ok<T>(
        &mut self,
        check: &str,
        result: Result<T, impl std::error::Error>,
        fix: &str,
    ) -> Option<T> {
        result.map_err(|error| self.fail(check, format_error_chain(&error), fix)).ok()
    }

    pub(super) fn check_clock(&mut self, other: &str, time: Timestamp) {
        match Timestamp::now().duration_since(time).as_secs().abs() {
            ..=CLOCK_TOLERANCE => self.ok("clock", format!("it agrees with {other}'s")),
            seconds => {
                self.fail("clock", format!("it is {seconds} seconds off {other}'s"), "Synchronise the clocks with NTP.")
            }
        }
    }
}

pub(super) const SEE_SETTING: &str = "Correct the setting that is named.";

/// Prints `checks`, and returns a failure if any is a problem.
pub(super) fn print_checks(checks: &[Check], out: Output) -> anyhow::Result<ExitCode> {
    let count = |status| checks.iter().filter(|check| check.status == status).count();
    out.print_output(&checks, |checks| {
        let lines = checks.iter().map(|check| {
            let fix = check.fix.as_ref().map(|fix| format!("         Fix: {fix}\n")).unwrap_or_default();
            format!("{:<8} {}: {}\n{fix}", <&str>::from(check.status), check.check, check.finding)
        });
        format!(
            "{}\nProblems: {}. Warnings: {}.\n",
            lines.collect::<String>(),
            count(Status::Problem),
            count(Status::Warning)
        )
    })?;
    Ok(ExitCode::from(u8::from(count(Status::Problem) > 0)))
}

//! Parses operator input: times, lists and pasted identifiers.

use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp, civil};

use crate::{Error, Result};

/// Whether a duration counts back or forward from now, and whether a date means the start or the end of its day.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TimeBound {
    Since,
    Until,
    Ahead,
}

/// Parses `text` as a time with an offset, a UTC time or date, or a duration from `now`. Errors cite `name`.
pub fn parse_time(name: &str, text: &str, bound: TimeBound, now: Timestamp) -> Result<Timestamp> {
    let text = text.trim();
    let parse_civil_time = || {
        let mut time: civil::DateTime = text.parse().ok()?;
        if bound != TimeBound::Since && !text.contains(':') {
            time = time
                .end_of_day()
                .round(jiff::civil::DateTimeRound::new().smallest(jiff::Unit::Microsecond).mode(jiff::RoundMode::Trunc))
                .ok()?;
        }
        TimeZone::UTC.to_timestamp(time).ok()
    };
    let parse_relative_time = || {
        let duration = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.abs();
        now.checked_add(if bound == TimeBound::Ahead { duration } else { -duration }).ok()
    };
    let time = text
        .parse()
        .ok()
        .or_else(parse_civil_time)
        .or_else(parse_relative_time)
        .filter(|&time| time >= Timestamp::UNIX_EPOCH);
    time.ok_or_else(|| Error::Invalid(format!("`{name}` must be like 2027-03-01, 2027-03-01T09:30 (in UTC) or 3d")))
}

/// Splits `text` at commas and whitespace, and drops empty items.
pub(crate) fn split_list(text: &str) -> Vec<String> {
    text.split(|c: char| c == ',' || c.is_whitespace()).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

/// Extracts the address or id from `text` pasted from a mail client or the Stripe Dashboard.
pub(crate) fn normalize_identifier(text: &str) -> String {
    let text = text.replace(|c: char| c.is_control() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{feff}'), " ");
    let text = text.trim().trim_matches(['"', '\'', '`', '“', '”', ',', ';', '.', '#']).trim();
    let bare = match text.strip_suffix('>').and_then(|rest| rest.rsplit_once('<')) {
        Some((_, address)) => address,
        None if text.starts_with("https://") => text
            .split(['?', '#'])
            .next()
            .and_then(|path| path.split('/').rfind(|part| part.contains('_')))
            .unwrap_or(text),
        None => text.trim_start_matches("mailto:"),
    };
    // A Message-ID header has the form `<message id>@<sender's domain>`.
    let id = bare.split('@').next().filter(|user| user.len() == 36 && user.parse::<uuid::Uuid>().is_ok());
    id.unwrap_or(bare).trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_time_accepts_dates_times_and_durations() {
        let now = "2027-03-10T12:00:00Z".parse().unwrap();
        for (text, bound, expected) in [
            ("2027-03-01", TimeBound::Since, "2027-03-01T00:00:00Z"),
            ("2027-03-01", TimeBound::Until, "2027-03-01T23:59:59.999999Z"),
            (" 2027-03-01 09:30 ", TimeBound::Until, "2027-03-01T09:30:00Z"),
            ("2027-03-01T09:30:00+02:00", TimeBound::Since, "2027-03-01T07:30:00Z"),
            ("3d", TimeBound::Since, "2027-03-07T12:00:00Z"),
            ("2 hours ago", TimeBound::Until, "2027-03-10T10:00:00Z"),
            ("1 week", TimeBound::Ahead, "2027-03-17T12:00:00Z"),
        ] {
            assert_eq!(parse_time("t", text, bound, now).unwrap().to_string(), expected);
        }
        for text in ["01/02/2027", "3", "", "900000d"] {
            assert!(parse_time("t", text, TimeBound::Since, now).is_err(), "{text}");
        }
    }

    #[test]
    fn normalize_identifier_extracts_the_address_or_id() {
        let id = "264d1285-d14e-408c-8002-a59b08bb5e95";
        for (text, expected) in [
            ("Lee, Kim <kim@example.com>", "kim@example.com"),
            ("\u{a0}mailto:kim@example.com,\n", "kim@example.com"),
            ("#A1B2-0007", "A1B2-0007"),
            ("https://dashboard.stripe.com/acct_1/test/customers/cus_1?tab=x_y", "cus_1"),
            (&format!("<{id}@acme.example>"), id),
        ] {
            assert_eq!(normalize_identifier(text), expected);
        }
    }
}

//! Exports every payment, failure, recovery and refund as CSV, with the state of its messages.

use billhook_domain::object::Object;
use billhook_domain::{Fact, Money};
use billhook_store::ledger::LedgerRow;
use billhook_store::{Result, Store};
use jiff::Timestamp;
use strum::IntoStaticStr;
use uuid::Uuid;

const BATCH_SIZE: i64 = 2000;
/// The leading byte order mark tells a spreadsheet that the file is UTF-8.
const CSV_HEADER: &str = "\u{feff}time,entry,amount,currency,number,object,customer,name,account_id,stripe_account,message,delivery,reason\r\n";

/// Streams the CSV one batch at a time, so that memory use does not grow with the row count.
pub struct Ledger {
    store: Store,
    mode: &'static str,
    after: (Timestamp, Uuid),
    until: Timestamp,
    has_begun: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum EntryType {
    Payment,
    /// A payment after a failure.
    Recovery,
    Failure,
    Refund,
    RefundFailed,
    RefundCancelled,
}

/// Returns the type of the entry in `row`, and its amount.
pub fn build_entry(row: &LedgerRow) -> (EntryType, Money) {
    let name = match row.fact {
        Fact::PaymentFailed { .. } => EntryType::Failure,
        Fact::RefundIssued(_) => EntryType::Refund,
        Fact::RefundFailed(_) => EntryType::RefundFailed,
        Fact::RefundCancelled(_) => EntryType::RefundCancelled,
        _ if row.has_failed => EntryType::Recovery,
        _ => EntryType::Payment,
    };
    (name, row.fact.get_amount(row.object.state()).unwrap_or_default())
}

/// Prefixes `text` with an apostrophe if a spreadsheet would otherwise run it as a formula, or convert it to a number
/// or a date.
fn escape_cell(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        || text.starts_with(['\t', '\r', '\'']);
    let is_numeric = text.contains(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_digit() || " .,-/:%eE()".contains(c));
    if is_formula || is_numeric { format!("'{text}") } else { text.to_owned() }
}

fn format_cells(row: &LedgerRow) -> [String; 13] {
    let ((name, money), text) = (build_entry(row), |text: Option<&str>| escape_cell(text.unwrap_or_default()));
    let number = if let Some(Object::Invoice(invoice)) = row.object.state() { invoice.number.as_deref() } else { None };
    [
        row.at.strftime("%FT%TZ").to_string(),
        <&str>::from(name).into(),
        if money.currency.code().is_empty() { String::new() } else { money.format_decimal() },
        money.currency.code().into(),
        text(number),
        escape_cell(&row.object_id),
        text(row.customer_id.as_deref()),
        text(row.customer.get_name_and_email().0.or(row.object.get_name_and_email().0)),
        text(row.customer.profile.account_id.as_deref()),
        text(row.scope.split_once(':').map(|(_, account)| account)),
        row.states.clone().unwrap_or("none".into()),
        text(row.deliveries.as_deref()),
        escape_cell(&row.reason.as_ref().map_or_default(ToString::to_string)),
    ]
}

impl Ledger {
    /// Covers the period from `from` (inclusive) to `until` (exclusive).
    pub fn new(store: &Store, livemode: bool, from: Timestamp, until: Timestamp) -> Self {
        let mode = if livemode { "live" } else { "test" };
        Self { store: store.clone(), mode, after: (from, Uuid::nil()), until, has_begun: false }
    }

    pub async fn load_rows(&mut self) -> Result<Vec<LedgerRow>> {
        let rows = self.store.load_ledger(self.mode, self.after, self.until, BATCH_SIZE).await?;
        self.after = rows.last().map_or(self.after, |row| (row.at, row.id));
        Ok(rows)
    }

    /// Returns the next chunk of the CSV, or `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        let (rows, has_begun) = (self.load_rows().await?, std::mem::replace(&mut self.has_begun, true));
        let mut csv = csv::WriterBuilder::new()
            .terminator(csv::Terminator::CRLF)
            .from_writer(Vec::from(if has_begun { "" } else { CSV_HEADER }));
        // Writing rows with equal field counts to memory cannot fail.
        rows.iter().for_each(|row| _ = csv.write_record(format_cells(row)));
        Ok(csv.into_inner().ok().filter(|bytes| !bytes.is_empty()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_cell_prefixes_formulas_and_numbers() {
        for text in ["=1+1", " +49 30", "-2", "@SUM(A1)", "＝1", "\tx", "0007", "1E5", "3-4", "'quoted"] {
            assert_eq!(escape_cell(text), format!("'{text}"));
        }
        for text in ["", "Kim", "1A2B-0007", "E", "O'Neill"] {
            assert_eq!(escape_cell(text), text);
        }
    }
}

//! Terminal input and output: tables or JSON, prompts and progress bars.

use std::io::{IsTerminal, Write};

use anyhow::ensure;
use billhook_admin::api::Time;
use comfy_table::{ColumnConstraint, ContentArrangement, Table};
use indicatif::{ProgressBar, ProgressStyle};

#[derive(Clone, Copy)]
pub(crate) struct Output {
    pub json: bool,
}

impl Output {
    pub(crate) fn print_output<T: serde::Serialize>(
        self,
        value: &T,
        as_text: impl FnOnce(&T) -> String,
    ) -> anyhow::Result<()> {
        let text = if self.json { serde_json::to_string(value)? + "\n" } else { as_text(value) };
        // Strip control characters, so that untrusted text cannot move the cursor or set the terminal's title.
        let text = text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "");
        match std::io::stdout().write_all(text.as_bytes()) {
            Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
            written => Ok(written?),
        }
    }
}

pub(crate) fn format_table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    build_table(header, rows).trim_fmt() + "\n"
}

/// Like [`format_table`], but wraps the last column so that the table fits 80 columns.
pub(crate) fn format_wrapped_table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = build_table(header, rows);
    table
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(80)
        .set_constraints(vec![ColumnConstraint::ContentWidth; N - 1]);
    table.trim_fmt() + "\n"
}

fn build_table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Table {
    let mut table = Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| cell.replace(char::is_control, " "))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table
}

pub(crate) fn format_time(time: Time) -> String {
    time.0.strftime("%F %T").to_string()
}

fn read_input(prompt: &str) -> anyhow::Result<String> {
    eprint!("{prompt} ");
    Ok(std::io::stdin().lines().next().transpose()?.unwrap_or_default().trim().to_owned())
}

/// Fails unless `has_agreed` is set or the user confirms `consequence` at a prompt.
pub(crate) fn confirm(has_agreed: bool, consequence: &str) -> anyhow::Result<()> {
    if !has_agreed {
        ensure!(std::io::stdin().is_terminal(), "{consequence} Nothing was done; add --yes to go ahead.");
        ensure!(
            matches!(&*read_input(&format!("{consequence} Go ahead? [y/N]"))?.to_lowercase(), "y" | "yes"),
            "nothing was done"
        );
    }
    Ok(())
}

#[derive(clap::Args)]
pub(crate) struct ReasonArgument {
    /// Why, for the audit log [asked for at a terminal]
    #[arg(long, short = 'm')]
    reason: Option<String>,
}

impl ReasonArgument {
    pub(crate) fn read(self) -> anyhow::Result<String> {
        ensure!(self.reason.is_some() || std::io::stdin().is_terminal(), "add --reason \"...\", for the audit log");
        self.reason.map_or_else(|| read_input("Reason, for the audit log:"), Ok)
    }
}

/// Creates a spinner, which is drawn on standard error only if that is a terminal.
pub(crate) fn create_spinner(what: &'static str) -> ProgressBar {
    apply_style(ProgressBar::no_length().with_message(what), "{spinner} {human_pos} {msg}")
}

pub(crate) fn create_progress_bar(total: u64) -> ProgressBar {
    apply_style(ProgressBar::new(total), "{wide_bar} {human_pos}/{human_len} {eta}")
}

fn apply_style(bar: ProgressBar, template: &str) -> ProgressBar {
    bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}

//! `billhook kinds`.

use std::process::ExitCode;

use billhook_admin::kinds::{AccountKinds, get_ownership};
use billhook_config::Settings;

use crate::terminal::{Output, format_wrapped_table};

pub(crate) fn run(settings: &Settings, out: Output) -> anyhow::Result<ExitCode> {
    out.print_output(&get_ownership(settings)?, |ownership| {
        let tables = ownership.accounts.iter().map(|account| match ownership.accounts.len() {
            1 => format_account(account),
            _ => format!("Account {}\n{}", account.account, format_account(account)),
        });
        Vec::from_iter(tables).join("\n") + "\n--json adds each kind's recipient, templates and stop condition.\n"
    })?;
    Ok(ExitCode::SUCCESS)
}

fn format_account(account: &AccountKinds) -> String {
    let rows = account.kinds.iter().map(|kind| [kind.kind, kind.owner, kind.trigger].map(str::to_owned));
    format_wrapped_table(["Kind", "Owner", "Trigger"], rows)
}

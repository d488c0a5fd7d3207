//! The commands that act on events and messages: immediately for one id, and after a preview for more.

use anyhow::ensure;
use billhook_admin::Admin;
use billhook_admin::bulk::{ActionRequest, BulkOptions, BulkPreview, BulkPreviewRequest, BulkRequest, Verb};
use billhook_admin::lists::{Filter, Rows};
use billhook_admin::roles::Actor;

use crate::terminal::{Output, ReasonArgument, confirm, create_progress_bar, create_spinner};

#[derive(clap::Args)]
pub(crate) struct RowSelection {
    /// The ids to act on. Without any, give a filter or --all
    ids: Vec<String>,
    #[command(flatten)]
    filter: Filter,
    /// Select every row that the action applies to
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    /// Only count the emails that it would cause
    #[arg(long)]
    dry_run: bool,
    /// Skip the confirmation prompt
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    reason_argument: ReasonArgument,
}

fn describe_preview(plan: &BulkPreview) -> String {
    let noun = if plan.action.get_row_type() == Rows::Events { "Events" } else { "Messages" };
    let repeats = if plan.repeats > 0 {
        format!(" The customer may already have {} of them.", plan.repeats)
    } else {
        String::new()
    };
    let others =
        if plan.others > 0 { format!(" Webhooks and messages to the team: {}.", plan.others) } else { String::new() };
    format!(
        "{noun} that it applies to: {}. Emails that it causes, at most: {}.{repeats}{others}",
        plan.rows, plan.emails
    )
}

pub(super) async fn run(
    admin: &Admin,
    actor: &Actor,
    action: Verb,
    choice: RowSelection,
    to: Option<String>,
    out: Output,
) -> anyhow::Result<()> {
    let RowSelection { ids, mut filter, all, dry_run, yes, reason_argument } = choice;
    let is_filtered = filter != Filter::default();
    if let ([id], false, false) = (&ids[..], is_filtered, dry_run) {
        let done = admin
            .run_action(actor, ActionRequest { id: id.clone(), action, reason: reason_argument.read()?, to, key: None })
            .await?;
        return out.print_output(&done, |_| format!("Done. `billhook explain {id}` shows what comes of it.\n"));
    }
    ensure!(to.is_none(), "--to takes one message's id, and no filter");
    ensure!(all || is_filtered || !ids.is_empty(), "give some ids, a filter such as --since, or --all");
    filter.id = (!ids.is_empty()).then(|| ids.join(","));

    let spinner = create_spinner("looked at");
    let options = BulkOptions { max_row_count: None, progress: &|count| spinner.inc(count as u64) };
    let plan = admin.preview_bulk(actor, BulkPreviewRequest { action, filter: filter.clone() }, options).await;
    spinner.finish_and_clear();
    let plan = plan?;
    if dry_run || plan.rows == 0 {
        return out.print_output(&plan, |plan| describe_preview(plan) + "\n");
    }
    if yes {
        eprintln!("{}", describe_preview(&plan));
    }
    confirm(yes, &describe_preview(&plan))?;
    let (bulk, progress_bar) = (
        BulkRequest { action, filter, as_of: plan.as_of, reason: reason_argument.read()? },
        create_progress_bar(spinner.position()),
    );
    let done = admin
        .run_bulk(actor, bulk, BulkOptions { max_row_count: None, progress: &|count| progress_bar.inc(count as u64) })
        .await;
    progress_bar.finish_and_clear();
    out.print_output(&done?, |done| format!("Done. Changed: {}.\n", done.changed))
}

//! The commands that mirror the console. They connect to the database directly, so anyone with its URL has the operator
//! role. The audit log records their login name.

pub(crate) mod actions;
mod explain;
mod reconcile;
mod report;

use std::io::Write;
use std::process::ExitCode;

use billhook_admin::Admin;
use billhook_admin::application::{Customer, Mode};
use billhook_admin::audit_log::{ActionResult, ReasonRequest, TargetRequest};
use billhook_admin::bulk::Verb;
use billhook_admin::controls::Mute;
use billhook_admin::erase::ErasureRequest;
use billhook_admin::ledger::LedgerQuery;
use billhook_admin::lists::{Filter, PageRequest};
use billhook_admin::overview::{OverviewQuery, Period};
use billhook_admin::roles::{Actor, Role};
use billhook_admin::suppressions::LiftRequest;
use billhook_admin::tokens::NewToken;
use billhook_config::Settings;

use self::actions::RowSelection;
use crate::terminal::{Output, ReasonArgument, confirm, create_spinner};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show what a customer was sent, or why not
    Explain {
        /// An address, a name, an invoice number, or the id of a Stripe object, an event or a message
        #[arg(required = true, num_args = 1..)]
        query: Vec<String>,
        /// Compare what billhook knows with Stripe
        #[arg(long)]
        live: bool,
        /// Continue from an earlier page
        #[arg(long)]
        cursor: Option<String>,
    },
    /// Show volume, latency, problems and recovered revenue
    Status {
        #[arg(long, value_enum, default_value_t)]
        period: Period,
    },
    /// List the messages and events that need review
    Queue,
    /// List events
    Events(Listing),
    /// List messages
    Messages(Listing),
    /// Export payments, failures and refunds as CSV
    Ledger(LedgerQuery),
    /// Show whether a customer has access, and why
    Access {
        customer: String,
        /// Live by default
        #[arg(long, value_enum)]
        mode: Option<Mode>,
    },
    /// Show the audit log
    Actions(PageRequest),
    /// Reprocess events, without sending duplicates
    Replay(RowSelection),
    /// Discard dead-lettered events, so that they block nothing
    Dismiss(RowSelection),
    /// Retry dead-lettered, waiting or ambiguous messages
    Retry(RowSelection),
    /// Send held messages, if they are still valid
    Release(RowSelection),
    /// Cancel unsent messages
    Cancel(RowSelection),
    /// Mark messages as sent, without sending them
    MarkSent(RowSelection),
    /// Send messages again, if they are still valid
    Resend {
        #[command(flatten)]
        choice: RowSelection,
        /// A corrected address, for one message
        #[arg(long, value_name = "ADDRESS")]
        to: Option<String>,
    },
    /// Send the messages that shadow mode captured
    SendCaptured(RowSelection),
    /// Defer a customer's messages until a given time
    Mute {
        customer: String,
        /// A duration such as 7d, a date or a time
        #[arg(long, visible_alias = "for", value_name = "TIME")]
        until: String,
        #[command(flatten)]
        reason_argument: ReasonArgument,
    },
    /// End a customer's mute
    Unmute(TargetArguments),
    /// Pause sending to customers; events are still accepted
    Pause(ReasonArgument),
    /// Resume sending
    Resume {
        #[command(flatten)]
        reason_argument: ReasonArgument,
        /// Skip the confirmation prompt
        #[arg(long, short)]
        yes: bool,
    },
    /// Fetch missed events, and compare the state with Stripe's
    Reconcile {
        /// A time, or a time ago such as 3d [default: where the last catch-up ended]
        #[arg(long, value_name = "TIME")]
        since: Option<String>,
        /// Also fetch events from before billhook's first start, and so mail customers about them
        #[arg(long, requires = "since")]
        before_first_start: bool,
        /// Skip the confirmation prompt
        #[arg(long, short)]
        yes: bool,
    },
    /// Hold possibly sent messages after a database restore
    ///
    /// Needed only for a disk snapshot that was restored while billhook was stopped, or a dump from before migration 11.
    Restored,
    /// Permanently erase a customer's data, and stop their mail
    Erase {
        #[command(flatten)]
        target: TargetArguments,
        /// More ids to erase, separated by commas, such as a guest's other purchases
        #[arg(long, value_name = "IDS")]
        also: Option<String>,
        /// Skip the confirmation prompt
        #[arg(long, short)]
        yes: bool,
    },
    /// Manage the stored identities of Stripe accounts
    #[command(subcommand)]
    Accounts(Accounts),
    /// Manage console and API tokens
    #[command(subcommand)]
    Tokens(Tokens),
    /// List or lift address suppressions
    #[command(subcommand)]
    Suppressions(Suppressions),
    /// Revoke the signed links in sent emails
    #[command(subcommand)]
    Links(Links),
}

#[derive(clap::Args)]
pub(crate) struct Listing {
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    paging: PageRequest,
}

#[derive(clap::Args)]
pub(crate) struct TargetArguments {
    id: String,
    #[command(flatten)]
    reason_argument: ReasonArgument,
}

#[derive(clap::Subcommand)]
pub(crate) enum Accounts {
    /// Forget which account and mode each signing secret and API key belongs to, and accept the present settings
    Reset {
        #[command(flatten)]
        reason_argument: ReasonArgument,
        /// Skip the confirmation prompt
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(clap::Subcommand)]
pub(crate) enum Tokens {
    /// List the tokens
    List,
    /// Create a token, and print it once
    Create {
        name: String,
        #[arg(long, value_enum)]
        role: Role,
        #[command(flatten)]
        reason_argument: ReasonArgument,
    },
    /// Revoke the token of this name
    Revoke(TargetArguments),
}

#[derive(clap::Subcommand)]
pub(crate) enum Suppressions {
    /// List the suppressed addresses, each with when and why
    List,
    /// Lift an address's suppression, at the provider too if it has an API for that
    Lift {
        address: String,
        #[command(flatten)]
        reason_argument: ReasonArgument,
    },
}

#[derive(clap::Subcommand)]
pub(crate) enum Links {
    /// Revoke the links of one message, or of all that a customer has been sent so far
    Revoke(TargetArguments),
}

impl TargetArguments {
    fn read(self) -> anyhow::Result<TargetRequest> {
        Ok(TargetRequest { id: self.id, reason: self.reason_argument.read()? })
    }
}

pub(crate) async fn run(settings: &Settings, command: Command, out: Output) -> anyhow::Result<ExitCode> {
    let admin = &Admin::new(settings, crate::settings::connect_to_database(settings).await?)?;
    let login = ["SUDO_USER", "USER", "LOGNAME"].into_iter().find_map(|name| std::env::var(name).ok());
    let actor = &Actor { name: format!("cli:{}", login.as_deref().unwrap_or("unknown")), role: Role::Operator };
    let done = |done: ActionResult, what: &str| {
        out.print_output(&done, |done| {
            format!("{what}{}\n", if what.ends_with(": ") { format!("{}.", done.changed) } else { String::new() })
        })
    };
    let act = |verb, choice, to| actions::run(admin, actor, verb, choice, to, out);
    match command {
        Command::Explain { query, live, cursor } => {
            return explain::run(admin, query.join(" "), live, cursor, out).await;
        }
        Command::Status { period } => {
            out.print_output(&admin.get_overview(OverviewQuery { period }).await?, report::format_overview)
        }
        Command::Queue => out.print_output(&admin.get_review_queue().await?, report::format_queue),
        Command::Events(Listing { filter, paging }) => out
            .print_output(&admin.list_events(&filter, &paging).await?, |page| {
                report::format_page(page, report::format_events)
            }),
        Command::Messages(Listing { filter, paging }) => out
            .print_output(&admin.list_messages(&filter, &paging).await?, |page| {
                report::format_page(page, report::format_messages)
            }),
        Command::Actions(paging) => out.print_output(&admin.list_actions(&paging).await?, |page| {
            report::format_page(page, report::format_actions)
        }),
        Command::Ledger(query) => {
            let (mut ledger, bar) = (admin.get_ledger(query).await?, create_spinner("bytes written"));
            while let Some(part) = ledger.next().await? {
                bar.suspend(|| std::io::stdout().write_all(&part))?;
                bar.inc(part.len() as u64);
            }
            bar.finish_and_clear();
            Ok(())
        }
        Command::Access { customer, mode } => out.print_output(
            &admin.get_access(Customer { id: customer, account: None, mode }).await?,
            report::format_access,
        ),
        Command::Replay(choice) => act(Verb::Replay, choice, None).await,
        Command::Dismiss(choice) => act(Verb::Dismiss, choice, None).await,
        Command::Retry(choice) => act(Verb::Retry, choice, None).await,
        Command::Release(choice) => act(Verb::Release, choice, None).await,
        Command::Cancel(choice) => act(Verb::Cancel, choice, None).await,
        Command::MarkSent(choice) => act(Verb::MarkSent, choice, None).await,
        Command::Resend { choice, to } => act(Verb::Resend, choice, to).await,
        Command::SendCaptured(choice) => act(Verb::SendCaptured, choice, None).await,
        Command::Mute { customer, until, reason_argument } => done(
            admin.mute(actor, Mute { id: customer, until, reason: reason_argument.read()? }).await?,
            "Muted. Their messages wait, and are rechecked when it ends.",
        ),
        Command::Unmute(target) => done(admin.unmute(actor, target.read()?).await?, "The mute has ended."),
        Command::Pause(reason_argument) => {
            done(admin.pause(actor, ReasonRequest { reason: reason_argument.read()? }).await?, "Sending is paused.")
        }
        Command::Resume { reason_argument, yes } => {
            let due = admin.get_sending_status().await?.due;
            confirm(yes || due == 0, &format!("At most {due} emails go at once."))?;
            done(admin.resume(actor, ReasonRequest { reason: reason_argument.read()? }).await?, "Sending has resumed.")
        }
        Command::Reconcile { since, before_first_start, yes } => {
            confirm(
                yes || !before_first_start,
                "This mails customers about things from before billhook began, which Stripe may have told them. `billhook simulate --since` counts those emails.",
            )?;
            let bar = create_spinner("read from Stripe");
            let result = reconcile::run(settings, admin, actor, since.as_deref(), before_first_start, &|count| {
                bar.inc(count as u64)
            })
            .await;
            bar.finish_and_clear();
            out.print_output(&result?, report::format_reconciliation)
        }
        Command::Restored => {
            let latest = admin
                .store
                .list_events(&Default::default(), 1)
                .await?
                .pop()
                .map(|event| billhook_admin::api::Time(event.received_at.0));
            let done = admin.mark_restored(actor, ReasonRequest { reason: "a backup was restored".into() }).await?;
            let tokens = admin.list_tokens().await?;
            out.print_output(&done, |done| report::format_restore(done.changed, latest, &tokens))
        }
        Command::Erase { target: TargetArguments { id, reason_argument }, also, yes } => {
            let person = admin.find_owner(&id).await?;
            let mut others = admin.list_people_with_same_address(&person).await?;
            others.retain(|other| !also.as_ref().is_some_and(|ids| ids.contains(&other.id)));
            for other in &others {
                eprintln!(
                    "{} has had the same address, and is erased only if --also names it.",
                    report::format_person(other)
                );
            }
            let also_text = also.as_ref().map_or_default(|ids| format!(" and {ids}"));
            confirm(
                yes,
                &format!(
                    "This erases {}{also_text} for good, and they get no more mail.",
                    report::format_person(&person)
                ),
            )?;
            let request = ErasureRequest { id, also, reason: reason_argument.read()? };
            done(admin.erase(actor, request).await?, "Erased. Only ids, amounts and outcomes are kept.")
        }
        Command::Accounts(Accounts::Reset { reason_argument, yes }) => {
            confirm(
                yes,
                "If an account has moved to or from the top level of the settings, its customers are mailed again.",
            )?;
            done(
                admin.reset_accounts(actor, ReasonRequest { reason: reason_argument.read()? }).await?,
                "Secrets and keys forgotten: ",
            )
        }
        Command::Tokens(Tokens::List) => out.print_output(&admin.list_tokens().await?, report::format_tokens),
        Command::Tokens(Tokens::Create { name, role, reason_argument }) => out.print_output(
            &admin.create_token(actor, NewToken { name, role, reason: reason_argument.read()? }).await?,
            |created| format!("{}\n", created.token),
        ),
        Command::Tokens(Tokens::Revoke(target)) => done(admin.revoke_token(actor, target.read()?).await?, "Revoked."),
        Command::Suppressions(Suppressions::List) => {
            out.print_output(&admin.list_suppressions().await?, report::format_suppressions)
        }
        Command::Suppressions(Suppressions::Lift { address, reason_argument }) => {
            let lifted =
                admin.lift_suppression(actor, LiftRequest { address, reason: reason_argument.read()? }).await?;
            out.print_output(&lifted, |lifted| {
                format!(
                    "Lifted in billhook. Messages that were skipped meanwhile are not sent.\n{}\n",
                    lifted.notes.join("\n")
                )
            })?;
            return Ok(ExitCode::from(u8::from(lifted.refused)));
        }
        Command::Links(Links::Revoke(target)) => {
            done(admin.revoke_links(actor, target.read()?).await?, "Messages whose links are now revoked: ")
        }
    }?;
    Ok(ExitCode::SUCCESS)
}

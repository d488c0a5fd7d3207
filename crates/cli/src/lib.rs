//! The `billhook` command.

mod admin;
mod arguments;
mod audit;
mod dev;
mod doctor;
mod gmail;
mod init;
mod kinds;
mod preview;
mod ready;
#[cfg(test)]
mod reference;
mod serve;
mod settings;
pub mod simulate;
mod terminal;

use std::process::ExitCode;

use billhook_config::{Settings, format_defaults};
use billhook_store::Database;
use clap::FromArgMatches;

use self::arguments::{Arguments, Command, build_parser};
use self::terminal::Output;

pub fn run() -> ExitCode {
    let arguments = Arguments::from_arg_matches(&build_parser().get_matches());
    let Arguments { config, json, command } = arguments.unwrap_or_else(|error| error.exit());
    let out = Output { json };
    let settings = match command {
        // `dev` must never use a real database or provider from the user's settings, and the others need no settings.
        Command::Dev(_) | Command::Init(_) | Command::Settings | Command::Completions { .. } => {
            Settings::new("", "log.format = 'text'", []).map_err(Into::into)
        }
        _ => settings::load_settings(config.as_deref()),
    };
    if let (Command::Doctor(_), Err(error)) = (&command, &settings) {
        return doctor::report_invalid_settings(config.as_deref(), error, out);
    }
    let print = |text: &str| Output { json: false }.print_output(&(), |()| text.to_owned()).map(|()| ExitCode::SUCCESS);
    let log_level = if matches!(command, Command::Serve) { "info" } else { "warn" };
    let hosts_services = matches!(command, Command::Serve | Command::Dev(_));
    let thread_count = billhook_runtime::get_worker_count() * if hosts_services { 2 } else { 1 };
    billhook_service::run("billhook", log_level, thread_count, settings, async |settings| match command {
        Command::Dev(arguments) => dev::run(arguments).await,
        Command::Init(arguments) => init::run(config, arguments).await,
        Command::Doctor(options) => doctor::run(&settings, options, out).await,
        Command::Migrate => {
            Database::new(&settings)?.migrate().await?;
            print("The database is ready.\n")
        }
        Command::Serve => serve::run(&settings).await,
        Command::Ready { addresses } => ready::run(&settings, addresses).await,
        Command::Simulate(arguments) => simulate::run(&settings, arguments, json).await,
        Command::Preview(arguments) => preview::run(&settings, arguments).await,
        Command::Kinds => kinds::run(&settings, out),
        Command::Audit => audit::run(&settings, json).await,
        Command::Admin(command) => admin::run(&settings, *command, out).await,
        Command::Gmail { port } => gmail::run(&settings, port).await,
        Command::Settings => print(&format_defaults()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut build_parser(), "billhook", &mut script);
            print(&String::from_utf8(script)?)
        }
    })
}

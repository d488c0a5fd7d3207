//! The command line's syntax and help.

use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand};

use crate::{admin, dev, doctor, init, preview, simulate};

/// Each heading of the help, with the names of its commands.
pub(crate) const GROUPS: [(&str, &str); 7] = [
    ("Try it", "dev simulate preview"),
    ("Set up", "init doctor migrate settings kinds gmail completions"),
    ("Run", "serve ready pause resume"),
    ("Inspect", "status queue explain events messages access ledger actions audit"),
    ("Act on messages", "retry release resend cancel mark-sent send-captured"),
    ("Recover events", "replay dismiss reconcile restored"),
    ("Manage customers and access", "mute unmute erase suppressions links tokens accounts"),
];

#[derive(Parser)]
#[command(version, about)]
pub(crate) struct Arguments {
    /// The settings file [default: BILLHOOK_CONFIG, else billhook.toml if there is one]
    #[arg(long, global = true, value_name = "FILE", display_order = 100)]
    pub config: Option<PathBuf>,
    /// Print JSON
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a local demo, with a fake Stripe and a fake inbox
    Dev(dev::Arguments),
    /// Create a settings file, secrets and the Stripe endpoint
    Init(init::Arguments),
    /// Check the setup, and print a fix for each problem
    Doctor(doctor::Options),
    /// Apply the database migrations
    Migrate,
    /// Run all services in one process
    ///
    /// Without AMQP_URL it needs only PostgreSQL.
    Serve,
    /// Check that running processes are ready
    Ready {
        /// Their health addresses [default: health.listen]
        #[arg(value_name = "HOST:PORT")]
        addresses: Vec<String>,
    },
    /// Show what a file of events would send, without sending
    Simulate(simulate::Arguments),
    /// Render a sample email, or send it as a test
    Preview(preview::Arguments),
    /// List each kind of message, its owner and its trigger
    Kinds,
    /// Check that every event and message is accounted for
    Audit,
    #[command(flatten)]
    Admin(Box<admin::Command>),
    /// Obtain the OAuth refresh token for Gmail drafts
    Gmail {
        /// The port on this machine that Google sends the browser back to [default: any free one]
        #[arg(long, default_value_t = 0, hide_default_value = true)]
        port: u16,
    },
    /// Print every setting with its default
    Settings,
    /// Print a shell completion script
    Completions { shell: clap_complete::Shell },
}

/// Returns the parser. clap lists subcommands under one heading, so the grouped list is written into its template.
pub(crate) fn build_parser() -> clap::Command {
    let parser = Arguments::command();
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (heading, names) in GROUPS {
        template += &format!("\n{heading}:\n");
        for command in names.split(' ').filter_map(|name| parser.find_subcommand(name)) {
            template += &format!("  {:<15}{}\n", command.get_name(), command.get_about().unwrap_or_default());
        }
    }
    parser.help_template(template + "\nOptions:\n{options}\n\n`billhook COMMAND --help` describes one command.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_is_in_one_group_and_its_summary_fits_80_columns() {
        let parser = build_parser();
        let mut names = Vec::from_iter(parser.get_subcommands().map(clap::Command::get_name));
        let mut grouped_names = Vec::from_iter(GROUPS.iter().flat_map(|(_, names)| names.split(' ')));
        names.sort_unstable();
        grouped_names.sort_unstable();
        assert_eq!(grouped_names, names);
        let help = build_parser().render_help().to_string();
        let commands = help.split("Options:").next().unwrap();
        assert_eq!(Vec::from_iter(commands.lines().filter(|line| line.len() > 80)), [""; 0]);
    }
}

//! `billhook simulate`.

pub mod event_file;
pub mod simulator;

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use billhook_config::{Setting, Settings};
use billhook_domain::{AccountContext, Email, Id, Message, Scope};
use billhook_render::Renderer;
use billhook_stripe::api::{Listing, StripeClients};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use self::event_file::RecordedEvent;
use self::simulator::{InterpretedEvent, Simulation, Simulator};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Events: single JSON files, arrays, Stripe list replies or JSON Lines
    #[arg(value_name = "FILE", required_unless_present = "since")]
    files: Vec<PathBuf>,
    /// Take the events of this long from Stripe's API, such as 30d; it needs STRIPE_API_KEY
    #[arg(long, value_name = "DURATION", value_parser = parse_setting::<SignedDuration>)]
    since: Option<SignedDuration>,
    /// Run the clock on to this RFC 3339 time [default: a day after the last arrival, or now with --since]
    #[arg(long, value_name = "TIME", value_parser = parse_setting::<Timestamp>)]
    until: Option<Timestamp>,
    /// Deliver the events to this entry of [accounts] instead of the main account
    #[arg(long, value_name = "NAME")]
    account: Option<String>,
    /// Write each email to this directory, as HTML and as text
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

fn parse_setting<T: Setting>(text: &str) -> Result<T, String> {
    T::parse(text).ok_or_else(|| format!("it must be {}", T::expected()))
}

pub(crate) async fn run(settings: &Settings, arguments: Arguments, as_json: bool) -> anyhow::Result<ExitCode> {
    let (simulator, renderer) = (Simulator::new(settings)?, Renderer::new(settings)?);
    let account = &crate::settings::find_account(settings, arguments.account.as_deref())?.id;

    let mut texts = Vec::new();
    for path in &arguments.files {
        let text =
            billhook_runtime::text::read_text_file(path).with_context(|| format!("cannot read {}", path.display()))?;
        texts.push((path.display().to_string(), text));
    }
    let fetched = match arguments.since {
        Some(since) => fetch_events(settings, account, since).await?,
        None => Vec::new(),
    };
    let (mut found, mut unreadable) = (Vec::new(), Vec::new());
    for result in texts.iter().flat_map(|(file, text)| event_file::parse_events(file, text)) {
        match result {
            Ok(recorded_event) => found.push(recorded_event),
            Err(error) => unreadable.push(error),
        }
    }
    found.extend((1..).zip(&fetched).map(|(line, body)| RecordedEvent {
        file: "Stripe's event list",
        line,
        received_at: None,
        body,
    }));

    let simulation = simulator.run(account, &found, arguments.until.or(arguments.since.map(|_| Timestamp::now())));
    match print_simulation(&simulation, &renderer, &arguments, as_json) {
        // A broken pipe is not an error: the reader, such as `head`, has exited.
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) => {}
        printed => printed?,
    }
    unreadable.extend(simulation.unreadable);
    unreadable.iter().for_each(|error| eprintln!("{error}"));
    Ok(if unreadable.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn fetch_events(settings: &Settings, account: &Id, since: SignedDuration) -> anyhow::Result<Vec<Vec<u8>>> {
    anyhow::ensure!(
        since <= SignedDuration::from_hours(30 * 24),
        "Stripe keeps events for 30 days, so --since can be at most 30d"
    );
    let clients = StripeClients::new(settings)?;
    let account_contexts = [true, false].map(|livemode| AccountContext {
        scope: Scope { account: account.clone(), livemode },
        config_account_id: account.clone(),
    });
    let context_and_client =
        account_contexts.iter().find_map(|account_context| Some((account_context, clients.get(account_context)?)));
    let (account_context, client) = context_and_client
        .context("--since reads from Stripe's API; set STRIPE_API_KEY to a key that can read events")?;
    let bar = crate::terminal::create_spinner("events fetched");
    let events = client
        .list(account_context, Listing::Events(Timestamp::now() - since))
        .fetch_all(|count| bar.set_position(count as u64))
        .await?;
    bar.finish_and_clear();
    Ok(events.into_iter().flat_map(|page| page.items).rev().map(Vec::from).collect())
}

fn print_simulation(
    simulation: &Simulation,
    renderer: &Renderer,
    arguments: &Arguments,
    as_json: bool,
) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, std::io::stdout().lock());
    if let Some(directory) = &arguments.out {
        std::fs::create_dir_all(directory)
            .with_context(|| format!("cannot create the directory {}", directory.display()))?;
    }
    let mut events = simulation.events.iter().filter(|_| !as_json).peekable();
    let messages = simulation.list_messages();
    for (number, message) in (1..).zip(&messages) {
        let render = |template_input| {
            renderer.render(
                &message.transition.account_context.config_account_id,
                template_input,
                message.changed_at,
                None,
            )
        };
        let email = simulation.template_inputs.get(&message.id).map(render).transpose()?;
        if let Some((directory, email)) = arguments.out.as_ref().zip(email.as_ref()) {
            save_emails(directory, &format!("{number:04}-{}", message.kind), email)
                .with_context(|| format!("cannot write to {}", directory.display()))?;
        }
        while let Some(event) = events.next_if(|event| event.at <= message.changed_at) {
            write_event_line(&mut out, event)?;
        }
        if as_json { write_json_line(&mut out, message, email) } else { write_message_line(&mut out, message, email) }?;
    }
    events.try_for_each(|event| write_event_line(&mut out, event))?;
    if !as_json {
        let mut states = std::collections::BTreeMap::new();
        messages.iter().for_each(|message| *states.entry(message.state).or_insert(0) += 1);
        let states: String = states.iter().map(|(state, count)| format!(", {state}: {count}")).collect();
        writeln!(
            out,
            "\nEvents: {}. Messages: {}{states}. Nothing was really sent.",
            simulation.events.len(),
            messages.len()
        )?;
    }
    Ok(out.flush()?)
}

pub(crate) fn save_emails(directory: &Path, name: &str, email: &Email) -> std::io::Result<()> {
    std::fs::write(directory.join(format!("{name}.html")), &email.html)?;
    std::fs::write(directory.join(format!("{name}.txt")), as_text(email))
}

pub(crate) fn as_text(email: &Email) -> String {
    format!("To: {}\nSubject: {}\n\n{}\n", email.to, email.subject, email.text.trim_end())
}

fn write_event_line(out: &mut impl Write, event: &InterpretedEvent) -> std::io::Result<()> {
    writeln!(out, "{}  event  {} ({}): {}", event.at, event.name, event.id, event.outcome)
}

fn write_message_line(out: &mut impl Write, message: &Message, email: Option<Email>) -> std::io::Result<()> {
    write!(out, "{}  EMAIL  {} for {}: {}", message.changed_at, message.kind, message.object(), message.state)?;
    email.map_or(Ok(()), |email| write!(out, " to {}, \"{}\"", email.to, email.subject))?;
    writeln!(out, "{}", message.reason.as_ref().map_or_default(|reason| format!(", because {reason}")))
}

fn write_json_line(out: &mut impl Write, message: &Message, email: Option<Email>) -> std::io::Result<()> {
    let mut line = json!({
        "kind": message.kind, "state": message.state.name(), "reason": message.reason.as_ref().map(ToString::to_string),
        "object": message.object(), "to": message.recipient, "at": message.changed_at,
    });
    if let Some(Email { subject, text, html, .. }) = email {
        (line["subject"], line["text"], line["html"]) = (subject.into(), text.into(), html.into());
    }
    serde_json::to_writer(&mut *out, &line)?;
    writeln!(out)
}

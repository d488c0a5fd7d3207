//! `billhook explain`.

use std::process::ExitCode;

use billhook_admin::Admin;
use billhook_admin::lists::{Filter, PageRequest};
use billhook_admin::search::{Query, SearchResults};
use billhook_admin::stripe_state::{State, StateQuery};
use billhook_admin::timeline::{Entry, MessageHistory, Timeline, TimelineQuery};
use serde::Serialize;

use super::report;
use crate::terminal::{Output, format_table, format_time};

#[derive(Serialize)]
struct Explanation {
    #[serde(flatten)]
    timeline: Timeline,
    state: State,
}

pub(super) async fn run(
    admin: &Admin,
    q: String,
    live: bool,
    cursor: Option<String>,
    out: Output,
) -> anyhow::Result<ExitCode> {
    let found = admin.search(Query { q }).await?;
    match (&found.people[..], &found.event) {
        ([person], _) => {
            let timeline = admin.get_timeline(TimelineQuery { id: person.id.clone(), cursor }).await?;
            let state = admin.get_state(StateQuery { id: person.id.clone(), live }).await?;
            out.print_output(&Explanation { timeline, state }, |explanation| format_explanation(explanation, live))?;
        }
        (_, Some(event)) => {
            let filter = Filter { id: Some(event.clone()), ..Filter::default() };
            out.print_output(&admin.list_events(&filter, &PageRequest::default()).await?, |page| {
                report::format_events(&page.items)
            })?;
        }
        ([], None) => {
            anyhow::bail!(
                "no customer matches the query; if the customer exists in Stripe, `billhook reconcile` fetches what was missed"
            )
        }
        _ => out.print_output(&found, format_matches)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn format_matches(found: &SearchResults) -> String {
    let rows = found
        .people
        .iter()
        .map(|p| [p.id.clone(), p.name.clone().unwrap_or_default(), p.email.clone().unwrap_or_default()]);
    let more = if found.more { "There are more. " } else { "" };
    format!("{}{more}Run it again with one of these ids.\n", format_table(["Id", "Name", "Address"], rows))
}

fn format_explanation(Explanation { timeline, state }: &Explanation, live: bool) -> String {
    let mut head = vec![report::format_person(&timeline.person)];
    head.extend(
        (!timeline.former_addresses.is_empty()).then(|| format!("Formerly {}", timeline.former_addresses.join(", "))),
    );
    head.extend(timeline.muted_until.map(|until| format!("Muted until {until:.0}")));
    head.extend(timeline.suppressions.iter().map(|s| format!("{} is suppressed, after {}", s.address, s.cause)));
    head.extend(timeline.next.map(|next| format!("For what came earlier, add --cursor {next}")));
    // Print the oldest entry first, so that the newest is next to the prompt.
    let history =
        format_table(["Time (UTC)", "What", "About", "Outcome"], timeline.entries.iter().rev().flat_map(build_rows));
    let mut text = format!("{}\n\n{history}", head.join("\n"));
    if live {
        let fields = state.objects.iter().flat_map(|object| object.fields.iter().map(move |field| (object, field)));
        let rows = fields.filter_map(|(object, field)| {
            let live = field.live.clone().filter(|live| !live.is_empty() || !field.local.is_empty())?;
            let mark = if live == field.local { "" } else { "differs" };
            Some([object.id.clone(), field.name.into(), field.local.clone(), live, mark.into()])
        });
        text += &format!("\n{}", format_table(["Object", "Field", "billhook", "Stripe", ""], rows));
        text.extend(state.problem.iter().map(|problem| format!("Stripe's side is missing: {problem}.\n")));
    }
    text
}

fn build_rows(entry: &Entry) -> Vec<[String; 4]> {
    let at = format_time(entry.get_sort_key().0);
    match entry {
        Entry::Event { event, transitions } => {
            let names: String = transitions.iter().map(|transition| format!(" → {}", transition.name)).collect();
            vec![[
                at,
                format!("{}{names}", event.name),
                event.object.clone().unwrap_or_default(),
                report::format_event_outcome(event),
            ]]
        }
        Entry::Timer { transition } => {
            vec![[at, format!("a timer → {}", transition.name), transition.object.clone(), String::new()]]
        }
        Entry::Action { action } => {
            vec![[at, format!("{} by {}", action.verb, action.actor), String::new(), action.reason.clone()]]
        }
        Entry::Message(account) => {
            let MessageHistory { message, verdict, attempts, deliveries, .. } = &**account;
            let reason =
                message.reason.as_ref().map(|reason| format!(" ({}: {reason})", message.state)).unwrap_or_default();
            let to = message.recipient.as_ref().map(|to| format!("to {to}, ")).unwrap_or_default();
            let step = |at, text| [at, String::new(), String::new(), text];
            let mut rows = vec![
                [
                    at,
                    format!(
                        "{} {}",
                        message.channel.to_uppercase(),
                        if message.kind == "webhook" { &message.transition } else { &message.kind }
                    ),
                    message.object.clone(),
                    format!("{verdict}{reason}"),
                ],
                step(String::new(), format!("{to}message {}", message.id)),
            ];
            rows.extend(attempts.iter().map(|attempt| {
                let (outcome, code) =
                    (attempt.outcome.as_deref().unwrap_or("under way"), attempt.code.as_deref().unwrap_or_default());
                step(
                    format_time(attempt.started_at),
                    format!("attempt {} through {}: {outcome} {code}", attempt.number, attempt.provider),
                )
            }));
            rows.extend(deliveries.iter().map(|report| {
                step(format_time(report.occurred_at), format!("the provider reports: {}", report.status))
            }));
            rows
        }
    }
}

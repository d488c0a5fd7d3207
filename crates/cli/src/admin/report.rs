//! Formats the results of admin operations as text and tables.

use billhook_admin::api::{ActionRow, EventRow, MessageRow, Time};
use billhook_admin::application::AccessResponse;
use billhook_admin::lists::Page;
use billhook_admin::overview::{Finding, InvoiceTotals, Overview, Queue};
use billhook_admin::search::Person;
use billhook_admin::suppressions::Suppressions;
use billhook_admin::timeline::describe_delivery;
use billhook_admin::tokens::Tokens;

use super::reconcile::Reconciliation;
use crate::terminal::{format_table, format_time};

fn format_optional(value: &Option<String>) -> String {
    value.clone().unwrap_or_default()
}

pub(super) fn format_person(person: &Person) -> String {
    let parts = [
        person.name.clone(),
        person.email.as_ref().map(|email| format!("<{email}>")),
        Some(format!("({})", person.id)),
    ];
    let parts = parts.into_iter().flatten().chain(person.erased.then(|| "was erased".into()));
    parts.collect::<Vec<_>>().join(" ")
}

pub(super) fn format_page<T>(page: &Page<T>, rows: fn(&[T]) -> String) -> String {
    rows(&page.items)
        + &page.next.as_ref().map(|next| format!("For older ones, add --cursor {next}\n")).unwrap_or_default()
}

pub(super) fn format_event_outcome(event: &EventRow) -> String {
    match &event.outcome {
        Some(outcome) if event.state == "processed" => outcome.clone(),
        Some(outcome) => format!("{} ({}): {outcome}", event.state, event.id),
        None => event.state.clone(),
    }
}

pub(super) fn format_events(rows: &[EventRow]) -> String {
    let rows = rows.iter().map(|e| {
        [
            format_time(e.received_at),
            e.id.clone(),
            e.name.clone(),
            format_optional(&e.object),
            e.state.clone(),
            format_optional(&e.outcome),
        ]
    });
    format_table(["Received (UTC)", "Id", "Type", "Object", "State", "Outcome"], rows)
}

pub(super) fn format_messages(rows: &[MessageRow]) -> String {
    let rows = rows.iter().map(|m| {
        let note =
            m.reason.clone().unwrap_or_else(|| describe_delivery(&m.channel, &m.state, m.delivery.as_deref()).into());
        [
            format_time(m.raised_at),
            m.id.to_string(),
            m.kind.clone(),
            format_optional(&m.recipient.clone().or(m.audience.clone())),
            m.state.clone(),
            note,
        ]
    });
    format_table(["Raised (UTC)", "Id", "Kind", "To", "State", "Note"], rows)
}

pub(super) fn format_actions(rows: &[ActionRow]) -> String {
    let rows = rows.iter().map(|a| {
        [format_time(a.at), a.actor.clone(), a.verb.clone(), a.target.clone(), a.changed.to_string(), a.reason.clone()]
    });
    format_table(["When (UTC)", "Who", "What", "On", "Changed", "Why"], rows)
}

pub(super) fn format_tokens(tokens: &Tokens) -> String {
    let rows = tokens.items.iter().map(|t| {
        [t.name.clone(), t.role.clone(), format_time(t.created_at), t.revoked_at.map(format_time).unwrap_or_default()]
    });
    format_table(["Name", "Role", "Made (UTC)", "Revoked"], rows)
}

pub(super) fn format_suppressions(suppressions: &Suppressions) -> String {
    format_table(
        ["Since (UTC)", "Address", "After"],
        suppressions.items.iter().map(|s| [format_time(s.since), s.address.clone(), s.cause.clone()]),
    )
}

pub(super) fn format_queue(queue: &Queue) -> String {
    let unreached = queue.unreached.iter().map(|u| {
        [
            format!("{} {}", u.amount, u.currency),
            u.invoice.clone(),
            format_optional(&u.recipient),
            u.message.to_string(),
        ]
    });
    let parts = [
        ("Ambiguous", queue.counts.ambiguous, format_messages(&queue.ambiguous)),
        ("Held", queue.counts.held, format_messages(&queue.held)),
        ("Dead messages", queue.counts.dead_messages, format_messages(&queue.dead_messages)),
        ("Dead events", queue.counts.dead_events, format_events(&queue.dead_events)),
        (
            "Bounced notices",
            queue.unreached.len() as i64,
            format_table(["At risk", "Invoice", "Address", "Message"], unreached),
        ),
    ];
    parts
        .map(
            |(title, count, rows)| {
                if count > 0 { format!("{title}: {count}\n{rows}\n") } else { format!("{title}: 0\n") }
            },
        )
        .concat()
}

fn format_findings(findings: &[Finding]) -> String {
    findings
        .iter()
        .map(|f| format!("Found {}: {}, such as {}.\n  {}\n", f.what, f.count, f.examples.join(", "), f.fix))
        .collect()
}

pub(super) fn format_overview(overview: &Overview) -> String {
    let Overview { points, attention: a, sending, .. } = overview;
    let (events, emails) =
        points.iter().fold((0, 0), |(events, emails), point| (events + point.events, emails + point.emails));
    let delay: f64 = points.iter().map(|point| point.mean_delay.unwrap_or_default() * point.emails as f64).sum();
    let mut lines = Vec::from_iter(
        sending
            .controls
            .paused_at
            .map(|at| format!("Sending has been paused since {}. Due: {}.\n", format_time(at), sending.due)),
    );
    lines.extend((!sending.shadow.is_empty()).then(|| format!("In shadow mode: {}.\n", sending.shadow.join(", "))));
    let since = points.first().map(|point| format_time(point.at)).unwrap_or_default();
    lines.push(format!(
        "Since {since} UTC. Events: {events}. Emails: {emails}. Mean delay: {:.1} s.\n",
        delay / emails.max(1) as f64
    ));
    lines.push(format!(
        "Ambiguous: {}. Held: {}. Dead messages: {}. Dead events: {}. Bounced notices: {}.\n",
        a.ambiguous, a.held, a.dead_messages, a.dead_events, overview.unreached
    ));
    lines.push(format_findings(&overview.findings));
    let sum = |sum: &InvoiceTotals| format!("{} ({})", sum.amount, sum.invoices);
    let recovery = overview
        .recovery
        .iter()
        .map(|r| [r.currency.clone(), sum(&r.failed), sum(&r.recovered), sum(&r.open), sum(&r.lost)]);
    let providers = overview.providers.iter().map(|p| {
        let paused = p.paused_until.map(format_time).unwrap_or_default();
        [
            p.provider.clone(),
            format!("{} of {}", p.accepted, p.attempts),
            p.delivered.to_string(),
            p.bounced.to_string(),
            format_optional(&p.last_error),
            paused,
        ]
    });
    let periodic_jobs = overview.chores.iter().map(|c| {
        [
            c.name.clone(),
            c.done_at.map_or("never".into(), format_time),
            format_time(c.due_at),
            format_optional(&c.error),
        ]
    });
    let tables = [
        format_table(["Currency", "Failed", "Recovered", "Still open", "Written off"], recovery),
        format_table(["Provider", "Accepted", "Delivered", "Bounced", "Last error", "Paused until"], providers),
        format_table(["Work", "Last done", "Next", "Error"], periodic_jobs),
    ];
    lines.extend(tables.into_iter().filter(|table| table.lines().count() > 1).map(|table| format!("\n{table}")));
    lines.concat()
}

pub(super) fn format_reconciliation(result: &Reconciliation) -> String {
    let rows = result.scopes.iter().map(|t| {
        let [missed, compared, corrected, missed_payments] =
            [t.missed_events, t.compared, t.corrected, t.unheard_payments].map(|count| count.to_string());
        [t.scope.clone(), format!("{:.0}", t.since), missed, compared, corrected, missed_payments]
    });
    let mut text =
        format_table(["Scope", "Since", "Missed events", "Compared", "Corrected", "Payments with no event"], rows);
    if result.scopes.iter().any(|sync_report| sync_report.clamped) {
        text += "Events from before billhook's first start were left alone. --before-first-start fetches them, and mails about them.\n";
    }
    text + "What was fetched is in the inbox, for the interpreter.\n" + &format_findings(&result.findings)
}

pub(super) fn format_access(answer: &AccessResponse) -> String {
    let fields = serde_json::to_value(answer).unwrap_or_default();
    let rows = ["allowed", "reason", "until", "products", "confirmed_at"]
        .map(|name| [name.to_owned(), fields[name].to_string().replace('"', "")]);
    format_table(["Field", "Value"], rows)
}

/// Formats the instructions to follow after a restore. `latest` is the arrival time of the backup's last event.
pub(super) fn format_restore(held: usize, latest: Option<Time>, tokens: &Tokens) -> String {
    let active_token_names =
        Vec::from_iter(tokens.items.iter().filter(|token| token.revoked_at.is_none()).map(|token| &*token.name));
    format!(
        "The backup ends at about {} UTC. Before you start the services, repeat every erasure, mute, revocation and\n\
         change of contacts since then: it has forgotten them. Tokens that it has in force: {}.\n\
         Nothing dated before now goes without `billhook release`. Unfinished messages now held: {held}.\n",
        latest.map_or("an unknown time".into(), format_time),
        if active_token_names.is_empty() { "none".into() } else { active_token_names.join(", ") },
    )
}

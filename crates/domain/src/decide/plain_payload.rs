//! Payloads of messages that are not for the customer: webhooks to the application, and notifications to the team.

use serde_json::{Value, json};

use super::defer_for_pending_events;
use crate::object::{Object, Plan};
use crate::rules::{self, DecisionContext, NotSendable, require};
use crate::{
    AlertGroup, Channel, Fact, Message, MessageInput, MessageState, Money, Reason, SlackPost, TeamEmail, WebhookRequest,
};

pub(super) fn build_input(context: &DecisionContext<'_>) -> Result<MessageInput, NotSendable> {
    let message = context.message;
    let to = message.recipient.as_deref().or(message.audience.as_deref()).unwrap_or_default().to_owned();
    let (subject, text) = match &message.transition.fact {
        Fact::TeamAlerted(groups) => format_alert_digest(groups, context.policy.console_url.as_deref()),
        Fact::MonthClosed { month, lines, .. } => (
            format!("Billing summary for {month}"),
            format!(
                "{}\n\n",
                if lines.is_empty() { "Nothing was paid, failed or refunded.".into() } else { lines.join("\n") }
            ),
        ),
        _ => {
            validate_payload(context)?;
            let (webhook_id, json) = (message.transition.build_webhook_id(), build_webhook_body(context).to_string());
            return Ok(MessageInput::Webhook(WebhookRequest { destination: to, webhook_id, json }));
        }
    };
    Ok(match message.channel {
        Channel::Slack => MessageInput::Slack(SlackPost { title: subject, text }),
        _ => MessageInput::TeamEmail(TeamEmail { to, subject, text }),
    })
}

/// Drops webhooks for stale reminders and superseded access changes. Any other fact was reported by an event, and stays
/// valid regardless of later changes.
fn validate_payload(context: &DecisionContext<'_>) -> Result<(), NotSendable> {
    let message = context.message;
    if let Fact::AccessChanged(_) = message.transition.fact {
        let latest =
            context.state_snapshot.get_record(context.object_id()).and_then(|record| record.announced_access.as_ref());
        return require(latest.is_none_or(|(at, _)| *at <= message.transition.at), Reason::AccessChangedAgain);
    }
    if let Fact::ChargePaid | Fact::ChargeFailed = message.transition.fact {
        return rules::require_no_invoice(context);
    }
    let Some(kind) = message.transition.fact.kind().filter(|kind| kind.is_reminder()) else { return Ok(()) };
    defer_for_pending_events(context)?;
    match context
        .evaluate_for(&Message { kind, ..message.clone() }, |context| rules::recheck_message(context).map(drop))
    {
        Err(NotSendable::Drop(state, _)) if state != MessageState::SuppressedStale => Ok(()),
        checked => checked,
    }
}

/// Builds a webhook's JSON body. The format is public, so it is written out here, independent of any stored type.
fn build_webhook_body(context: &DecisionContext<'_>) -> Value {
    let (transition, record) = (&context.message.transition, context.state_snapshot.get_record(context.object_id()));
    let plan = |plan: &Plan| {
        Value::from_iter(
            plan.items()
                .iter()
                .map(|item| json!({"price": item.price, "product": item.product, "quantity": item.quantity})),
        )
    };
    let mut data = match &transition.fact {
        Fact::AccessChanged(access) => json!(access),
        Fact::PaymentFailed { attempt, .. } | Fact::PaymentActionRequired { attempt } => json!({"attempt": attempt}),
        Fact::RetryApproaching { attempt, date } => json!({"attempt": attempt, "date": date}),
        Fact::TrialEnding { date }
        | Fact::AccessEnding { date }
        | Fact::RenewalApproaching { date, .. }
        | Fact::CancellationScheduled { date, .. }
        | Fact::InvoiceOverdue { due_date: date, .. } => json!({"date": date}),
        Fact::PlanChangeScheduled { date, plan: after } => json!({"date": date, "after": plan(after)}),
        Fact::PlanChanged { before, after } => json!({"before": plan(before), "after": plan(after)}),
        _ => json!({}),
    };
    if let Some(Money { amount, currency }) = transition.fact.get_amount(record.and_then(|record| record.state())) {
        (data["amount"], data["currency"]) = (json!(amount), json!(currency));
    }
    let charge = match record.and_then(|record| record.state()) {
        Some(Object::Dispute(dispute)) => dispute.charge.as_ref(),
        Some(Object::Refund(refund)) => refund.charge.as_ref(),
        _ => None,
    };
    let customer =
        transition.customer.as_ref().or_else(|| context.state_snapshot.get_record(charge?)?.state()?.customer());
    data["object"] = json!(transition.object);
    data["status"] = json!(record.and_then(|record| record.get_indexed_fields().status));
    data["customer"] = json!(customer);
    data["account_id"] =
        json!(customer.and_then(|id| context.state_snapshot.get_record(id)?.profile.account_id.as_ref()));
    let scope = &transition.account_context.scope;
    json!({
        "id": transition.build_webhook_id(), "type": transition.fact.name(), "timestamp": transition.at, "version": transition.compute_version(),
        "livemode": scope.livemode, "stripe_account": Some(&scope.account).filter(|account| !account.is_empty()), "data": data,
    })
}

fn format_alert_digest(groups: &[AlertGroup], console: Option<&str>) -> (String, String) {
    let subject = match groups {
        [only] if only.count == 1 => format!("billhook: {}", only.topic),
        _ => format!("billhook: {} things need attention", groups.iter().map(|group| group.count).sum::<usize>()),
    };
    let section = |group: &AlertGroup| {
        let more = group.count - group.examples.len();
        let lines = group.examples.iter().cloned().chain((more > 0).then(|| format!("and {more} more")));
        format!("{} ({})\n{}\n", group.topic, group.count, lines.map(|line| format!("- {line}\n")).collect::<String>())
    };
    let next = console.map_or("`billhook queue` and `billhook explain ID` show more.".into(), |url| {
        format!("{}/queue", url.trim_end_matches('/'))
    });
    (subject, format!("{}{next}\n", groups.iter().map(section).collect::<String>()))
}

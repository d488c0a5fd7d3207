//! Makes one message for each recipient and channel, and one email for one action. A message is split only once, which
//! fixes the recipients of its fact.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::recipient::{self, select_contacts};
use crate::rules::{DecisionContext, NotSendable};
use crate::{
    Channel, ContactTopic, Content, Id, Kind, Message, MessageId, MessageState, Policy, Reason, Schedule, rules,
};

/// Whether `message` is an unsplit email that may still become a Gmail draft or get an SMS copy.
pub fn may_change_channel(policy: &Policy, message: &Message) -> bool {
    let kind_policy = policy.get_kind_policy(message.kind);
    is_unexpanded(message)
        && (kind_policy.draft || !kind_policy.draft_above.is_empty() || policy.sms_kinds.contains(&message.kind))
}

fn is_unexpanded(message: &Message) -> bool {
    message.channel == Channel::Email && message.audience.is_none() && message.recipient.is_none()
}

/// Returns the updated message and its copies, to be saved. `None` if the message is sent without splitting.
pub(super) fn split_message(context: &DecisionContext<'_>, content: &Content) -> Option<Vec<Message>> {
    let (message, policy) = (context.message, context.policy);
    if !is_unexpanded(message) {
        return None;
    }
    let kind_policy = policy.get_kind_policy(message.kind);
    let is_large = |amount: &crate::Money| {
        kind_policy.draft_above.iter().any(|limit| limit.currency == amount.currency && amount.amount > limit.amount)
    };
    let mut parent = Message { schedule: Schedule::at(context.now), reason: None, ..message.clone() };
    // A resend never becomes a draft, because an operator has already reviewed it.
    if message.resend_of.is_none() && (kind_policy.draft || content.amount.as_ref().is_some_and(is_large)) {
        parent.channel = Channel::Draft;
        return Some(vec![parent]);
    }
    let recipients = recipient::list_recipients(context);
    // The only address of the customer or payer needs no `audience`.
    if recipients.is_empty() || (recipients.len() == 1 && select_contacts(context).is_empty()) {
        return None;
    }
    let mut targets = Vec::from_iter(recipients.into_iter().map(|(audience, _)| (Channel::Email, audience)));
    parent.audience = Some(targets.remove(0).1);
    if policy.sms_kinds.contains(&message.kind) && message.resend_of.is_none() {
        let (contacts, mut phones) = (context.state_snapshot.get_contacts(message.customer.as_ref()), Vec::new());
        for contact in
            contacts.iter().filter(|contact| contact.sms_consent && contact.receives.contains(&ContactTopic::Account))
        {
            if !phones.contains(&&contact.phone) {
                phones.push(&contact.phone);
                targets.push((Channel::Sms, Id::from(contact.id.as_str())));
            }
        }
    }
    let copies = targets.into_iter().filter_map(|(channel, audience)| {
        let id = MessageId::for_copy(message.id, channel, &audience);
        // A stale reminder that is raised again may already have a copy with this id.
        let earlier = context.state_snapshot.get_message(message.object(), id);
        if earlier.is_some_and(|earlier| {
            earlier.counts_as_sent() || matches!(earlier.state, MessageState::Sending | MessageState::Cancelled)
        }) {
            return None;
        }
        let (attempt, audience) = (earlier.map_or(0, |earlier| earlier.attempt), Some(audience));
        Some(Message {
            id,
            channel,
            audience,
            attempt,
            parent_id: Some(message.get_parent_or_own_id()),
            ..parent.clone()
        })
    });
    let copies: Vec<Message> = copies.collect();
    Some([parent].into_iter().chain(copies).collect())
}

/// If the message is a receipt that can include a plan change, returns it with that change's message, which is then
/// not sent. The receipt must reach everybody whom the other message would have reached.
pub(super) fn merge_plan_change(context: &DecisionContext<'_>) -> Option<Vec<Message>> {
    let (receipt, policy) = (context.message, context.policy);
    let is_plain_email = |message: &Message| {
        is_unexpanded(message) && message.resend_of.is_none() && !may_change_channel(policy, message)
    };
    if receipt.kind != Kind::Receipt
        || !is_plain_email(receipt)
        || !context.awaits_events
        || policy.get_kind_policy(receipt.kind).hold.is_zero()
    {
        return None;
    }
    let mut change = rules::find_coverable_plan_change(context)
        .filter(|change| is_plain_email(change) && change.shadow == receipt.shadow)?
        .clone();
    let (reached, required) =
        (recipient::list_recipients(context), context.evaluate_for(&change, recipient::list_recipients));
    if required.is_empty()
        || !required.iter().all(|(_, address)| reached.iter().any(|(_, other)| other.eq_ignore_ascii_case(address)))
    {
        return None;
    }
    change.enter_final_state(
        MessageState::SkippedPolicy,
        Reason::CoveredByReceipt { message: receipt.id.0 },
        context.now,
    );
    Some(vec![Message { schedule: Schedule::at(context.now), ..receipt.clone() }, change])
}

/// Defers an SMS until `sms_hours` begin in the recipient's time `zone`.
pub(super) fn defer_until_daytime(context: &DecisionContext<'_>, zone: Option<&str>) -> Result<(), NotSendable> {
    let zone = zone.and_then(|name| TimeZone::get(name).ok());
    let zone = zone.ok_or_else(|| NotSendable::skip(Reason::TimeZoneUnknown))?;
    match compute_next_morning(context.now, zone, context.policy.sms_hours) {
        None => Ok(()),
        Some(morning) => Err(NotSendable::Defer {
            delay: morning.duration_since(context.now),
            reason: Reason::OutsideSmsHours,
            wake_on_ids: Vec::new(),
        }),
    }
}

/// Returns the next occurrence of hour `from` in `zone`. `None` if the local hour is within `from..until`.
fn compute_next_morning(now: Timestamp, zone: TimeZone, (from, until): (i8, i8)) -> Option<Timestamp> {
    let local = now.to_zoned_datetime(zone.clone());
    let day = if local.hour() < from { local.date() } else { local.date().tomorrow().ok()? };
    day.at(from, 0, 0, 0)
        .to_zoned_datetime(zone)
        .ok()
        .filter(|_| !(from..until).contains(&local.hour()))
        .map(|morning| morning.timestamp())
}

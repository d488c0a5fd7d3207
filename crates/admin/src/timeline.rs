//! Loads a customer's timeline, and the details of one message.

use std::collections::BTreeSet;

use billhook_domain::{Contact, LinkPurpose, MessageId, MessageState, TimeSchema};
use billhook_store::lists::ListQuery;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::api::{
    ActionRow, Attempt, DeliveryReport, EventRow, MessageRow, Suppression, Time, TimerRow, TransitionRow, convert_rows,
};
use crate::bulk::Verb;
use crate::input::{self, TimeBound};
use crate::next_charges::SubscriptionCharge;
use crate::search::Person;
use crate::{Admin, Error, Result};

const PAGE_SIZE: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Named")]
pub struct IdParameter {
    pub id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TimelineQuery {
    /// A customer's id, or that of any object of theirs.
    pub id: String,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Timeline {
    pub person: Person,
    pub former_addresses: Vec<String>,
    /// As the application has registered them.
    pub contacts: Vec<Contact>,
    pub account_id: Option<String>,
    #[schemars(with = "Option<TimeSchema>")]
    pub muted_until: Option<Timestamp>,
    pub suppressions: Vec<Suppression>,
    /// One for each subscription that will renew.
    pub next_charges: Vec<SubscriptionCharge>,
    /// The pending timers, including those of disabled kinds.
    pub timers: Vec<TimerRow>,
    /// Newest first.
    pub entries: Vec<Entry>,
    #[schemars(with = "Option<TimeSchema>")]
    pub next: Option<Timestamp>,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "entry", rename_all = "snake_case")]
pub enum Entry {
    Event {
        event: EventRow,
        transitions: Vec<TransitionRow>,
    },
    /// A transition that no event made: a timer's, or the application's.
    Timer {
        transition: TransitionRow,
    },
    Message(Box<MessageHistory>),
    Action {
        action: ActionRow,
    },
}

/// All that happened to one message.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "MessageHistory")]
pub struct MessageHistory {
    pub message: MessageRow,
    /// A short description of the delivery status.
    pub verdict: String,
    pub attempts: Vec<Attempt>,
    pub deliveries: Vec<DeliveryReport>,
    /// What an operator can do to it now.
    pub actions: Vec<Verb>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Detail")]
pub struct MessageDetail {
    #[serde(flatten)]
    pub account: MessageHistory,
    /// Absent if it was never rendered, or is no longer kept.
    pub email: Option<SentEmail>,
}

/// The email as it was sent or captured. Only the tokens of its signed links are hidden, since they
/// would let the reader act as the customer.
#[derive(Serialize, JsonSchema)]
pub struct SentEmail {
    pub from: String,
    pub to: String,
    #[schemars(with = "TimeSchema")]
    pub date: Timestamp,
    pub subject: String,
    pub text: String,
    pub html: String,
    pub attachment: Option<String>,
}

impl Entry {
    /// Returns a key that sorts by time, and puts causes before their effects at equal times.
    pub fn get_sort_key(&self) -> (Time, u8, i64) {
        match self {
            Self::Action { action } => (action.at, 0, action.id),
            Self::Event { event, .. } => (event.received_at, 1, event.row),
            Self::Timer { transition } => (transition.occurred_at, 1, 0),
            Self::Message(account) => (account.message.raised_at, 2, 0),
        }
    }
}

/// Describes a message's delivery status. Accepted is not delivered: only a provider's report confirms delivery.
pub fn describe_delivery(channel: &str, state: &str, delivery: Option<&str>) -> &'static str {
    use MessageState::*;
    match (state.parse().unwrap_or(Pending), delivery) {
        (_, Some("delivered")) => "delivered",
        (_, Some("bounced")) => "accepted, then bounced",
        (_, Some("complained")) => "delivered, then reported as spam",
        (_, Some("deferred")) => "accepted, delivery delayed",
        (Sent | ReconciledSent, _) if channel == "draft" => "a draft, for a person to send",
        (Sent | ReconciledSent, _) if matches!(channel, "webhook" | "slack") => "delivered",
        (Sent | ReconciledSent, _) => "accepted, delivery unknown",
        (Ambiguous | Abandoned, _) => "may have been sent",
        (Pending | Sending | RetryWait | RetryApproved, _) => "not sent yet",
        _ => "not sent",
    }
}

impl Admin {
    pub async fn get_timeline(&self, TimelineQuery { id, cursor }: TimelineQuery) -> Result<Timeline> {
        let (customer_graph, now) = (self.load_related_ids(&id).await?, self.store.now().await?);
        let until = cursor.map(|cursor| input::parse_time("cursor", &cursor, TimeBound::Until, now)).transpose()?;
        let list_query = ListQuery { about: Some(customer_graph.related_ids.clone()), until, ..ListQuery::default() };
        let events = self.store.list_events(&list_query, PAGE_SIZE + 1).await?;
        let rows: Vec<i64> = events.iter().map(|event| event.row).collect();
        let transitions = self.store.list_transitions(&customer_graph.related_ids, &rows).await?;
        let accounts = self.load_message_histories(self.store.list_messages(&list_query, PAGE_SIZE + 1).await?).await?;

        let record = self
            .store
            .load_objects(std::slice::from_ref(&customer_graph.id))
            .await?
            .pop()
            .map(|(.., record)| record)
            .unwrap_or_default();
        let person = self.load_person(&customer_graph.id).await?;
        let recipients = accounts.iter().filter_map(|account| account.message.recipient.as_deref());
        let addresses: BTreeSet<&str> = record.list_addresses().iter().map(String::as_str).chain(recipients).collect();
        let suppressions = convert_rows(self.store.list_suppressions(Some(&Vec::from_iter(addresses))).await?);

        let caused_by = |row| {
            transitions.iter().filter(move |transition| transition.event_row == row).cloned().map(TransitionRow::from)
        };
        let mut entries: Vec<Entry> = caused_by(None).map(|transition| Entry::Timer { transition }).collect();
        entries.extend(
            events
                .into_iter()
                .map(|event| Entry::Event { transitions: caused_by(Some(event.row)).collect(), event: event.into() }),
        );
        entries.extend(accounts.into_iter().map(Box::new).map(Entry::Message));
        let actions = self.store.list_actions(Some(&customer_graph.related_ids), None, 1000).await?;
        entries.extend(actions.into_iter().map(|action| Entry::Action { action: action.into() }));
        entries.retain(|entry| until.is_none_or(|until| entry.get_sort_key().0.0 <= until));
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.get_sort_key()));

        let scope = billhook_domain::Scope::parse(person.scope.as_deref().unwrap_or("live"));
        Ok(Timeline {
            next_charges: self.list_next_charges(&scope, &person.id.as_str().into()).await?,
            former_addresses: record
                .list_addresses()
                .iter()
                .filter(|&address| {
                    Some(address) != person.email.as_ref()
                        && record.profile.contacts.iter().all(|contact| contact.email != *address)
                })
                .cloned()
                .collect(),
            person,
            muted_until: record.profile.muted_until.filter(|&until| until > now),
            suppressions,
            contacts: record.profile.contacts.clone(),
            account_id: record.profile.account_id.clone(),
            timers: convert_rows(self.store.list_timers(&customer_graph.related_ids).await?),
            next: truncate_page(&mut entries),
            entries,
        })
    }

    async fn load_message_histories(
        &self,
        messages: Vec<billhook_store::lists::MessageRow>,
    ) -> Result<Vec<MessageHistory>> {
        let ids: Vec<_> = messages.iter().map(|message| message.id).collect();
        let (attempts, deliveries) =
            (self.store.list_attempts(&ids).await?, self.store.list_delivery_reports(&ids).await?);
        let account = |message: MessageRow| MessageHistory {
            verdict: describe_delivery(&message.channel, &message.state, message.delivery.as_deref()).to_owned(),
            attempts: convert_rows(attempts.iter().filter(|attempt| attempt.message == message.id).cloned()),
            deliveries: convert_rows(deliveries.iter().filter(|report| report.message == message.id).cloned()),
            actions: Verb::for_message(&message),
            message,
        };
        Ok(messages.into_iter().map(MessageRow::from).map(account).collect())
    }

    pub async fn get_message(&self, IdParameter { id }: IdParameter) -> Result<MessageDetail> {
        let list_query = ListQuery { ids: Some(vec![input::normalize_identifier(&id)]), ..ListQuery::default() };
        let account = self.load_message_histories(self.store.list_messages(&list_query, 1).await?).await?.pop();
        let account = account.ok_or_else(|| Error::NotFound(format!("there is no message {id}")))?;
        let (id, keyring) = (MessageId(account.message.id), self.load_keyring().await?);
        let email = self.store.begin().await?.load_body(keyring, id).await?;
        let redact_link_tokens = |text| {
            LinkPurpose::VARIANTS
                .iter()
                .fold(text, |text: String, &purpose| text.replace(&keyring.create_link_token(id, purpose), "hidden"))
        };
        let email = email.map(|email| SentEmail {
            from: email.from.to_string(),
            to: email.to,
            date: email.date,
            subject: email.subject,
            text: redact_link_tokens(email.text),
            html: redact_link_tokens(email.html),
            attachment: email.attachment.map(|file| file.name),
        });
        Ok(MessageDetail { account, email })
    }
}

/// Truncates `entries` to one page without splitting entries of equal time. Returns the time at which the next page
/// begins, or `None` on the last page.
fn truncate_page(entries: &mut Vec<Entry>) -> Option<Timestamp> {
    let next = entries.get(PAGE_SIZE)?.get_sort_key().0;
    if entries[0].get_sort_key().0 == next {
        entries.retain(|entry| entry.get_sort_key().0 == next);
        return Some(next.0 - SignedDuration::from_micros(1));
    }
    entries.retain(|entry| entry.get_sort_key().0 > next);
    Some(next.0)
}

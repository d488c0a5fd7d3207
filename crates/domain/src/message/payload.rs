//! The rendered content of a message, with one type per channel.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Mailbox;

/// Everything that a provider request is built from, so that a retry is byte-identical.
#[derive(Clone, Debug, PartialEq)]
pub enum Payload {
    /// An email to a customer or the team, or a Gmail draft.
    Email(Box<Email>),
    Sms(Sms),
    Slack(SlackPost),
    Webhook(WebhookRequest),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sms {
    pub to: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SlackPost {
    pub title: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct WebhookRequest {
    /// The destination's name in `[webhooks]`.
    pub destination: String,
    /// The `webhook-id` header, which is the same for every destination and every retry.
    pub webhook_id: String,
    pub json: String,
}

/// An email to the team, before it has a sender.
#[derive(Clone, Debug, PartialEq)]
pub struct TeamEmail {
    pub to: String,
    pub subject: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Email {
    pub from: Mailbox,
    pub to: String,
    pub reply_to: Option<Mailbox>,
    pub date: Timestamp,
    pub subject: String,
    pub text: String,
    pub html: String,
    /// The team's own address, which gets a blind copy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub archive: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attachment: Option<Attachment>,
    /// For `Channel::Draft`: the addresses of the customer's other contacts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cc: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    /// An ASCII file name that ends in `.pdf` or `.csv`.
    pub name: String,
    pub base64: String,
}

impl Attachment {
    pub fn content_type(&self) -> &'static str {
        if self.name.ends_with(".csv") { "text/csv" } else { "application/pdf" }
    }
}

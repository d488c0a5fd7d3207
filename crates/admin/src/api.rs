//! The API's form of the store's rows. Their names, fields and doc comments are part of the OpenAPI document.

use billhook_domain::{Currency, TimeSchema};
use billhook_store as store;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use uuid::Uuid;

/// A time in RFC 3339.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Time(#[schemars(with = "TimeSchema")] pub Timestamp);

/// Converts a column's value to the type of the API field with the same name.
trait IntoField<T> {
    fn into_field(self) -> T;
}

impl<T> IntoField<T> for T {
    fn into_field(self) -> T {
        self
    }
}

impl IntoField<Time> for store::Time {
    fn into_field(self) -> Time {
        Time(self.0)
    }
}

impl IntoField<Option<Time>> for Option<store::Time> {
    fn into_field(self) -> Option<Time> {
        self.map(IntoField::into_field)
    }
}

impl IntoField<Option<String>> for Option<store::StoredReason> {
    fn into_field(self) -> Option<String> {
        self.map(|reason| reason.0.to_string())
    }
}

pub(crate) fn convert_rows<Row, T: From<Row>>(rows: impl IntoIterator<Item = Row>) -> Vec<T> {
    rows.into_iter().map(T::from).collect()
}

/// Declares an API type, and its conversion from the fields of the same names in a row.
macro_rules! api_type {
    ($(#[$attribute:meta])* $name:ident from $row:path { $($(#[$field_attribute:meta])* $field:ident: $type:ty,)* }) => {
        #[derive(Clone, Debug, Serialize, JsonSchema)]
        $(#[$attribute])*
        pub struct $name {
            $($(#[$field_attribute])* pub $field: $type,)*
        }

        impl From<$row> for $name {
            fn from(row: $row) -> Self {
                Self { $($field: row.$field.into_field(),)* }
            }
        }
    };
}

api_type! {
    #[schemars(rename = "Action")]
    ActionRow from store::actions::ActionRow {
        id: i64,
        at: Time,
        actor: String,
        verb: String,
        /// An id, or the filter of a bulk action.
        target: String,
        reason: String,
        /// How many things it changed.
        changed: i32,
    }
}

api_type! {
    Controls from store::controls::Controls {
        /// Since when an operator has paused all sending.
        paused_at: Option<Time>,
        /// When billhook last found, or was told, that the database may have lost commits.
        restored_at: Option<Time>,
    }
}

api_type! {
    #[schemars(rename = "Event")]
    EventRow from store::lists::EventRow {
        #[serde(skip)]
        row: i64,
        id: String,
        #[serde(rename = "type")]
        name: String,
        /// `live` or `test`, then `:acct_...` unless it is the main account.
        scope: String,
        /// `webhook`, or `fetched` from Stripe's API.
        source: String,
        api_version: Option<String>,
        object: Option<String>,
        customer: Option<String>,
        received_at: Time,
        state: String,
        /// The result of interpreting the event, with its reason.
        outcome: Option<String>,
        failures: i32,
        replays: i32,
        /// Its body is still stored, which a replay needs.
        has_body: bool,
        trace_id: String,
    }
}

api_type! {
    #[schemars(rename = "Message")]
    MessageRow from store::lists::MessageRow {
        id: Uuid,
        kind: String,
        /// `email`, `draft`, `sms`, `webhook`, `slack` or `staff`.
        channel: String,
        /// The contact's id, or the name of the webhook's destination.
        audience: Option<String>,
        state: String,
        reason: Option<String>,
        /// The most significant delivery status that the provider reported. Absent if it reported none.
        delivery: Option<String>,
        scope: String,
        object: String,
        customer: Option<String>,
        recipient: Option<String>,
        /// The transition that it announces.
        transition: String,
        /// The event that raised it. Absent if a timer did.
        event: Option<String>,
        raised_at: Time,
        changed_at: Time,
        /// When a mailer will next look at it.
        due_at: Option<Time>,
        attempts: i32,
        shadow: bool,
        resend_of: Option<Uuid>,
        provider: Option<String>,
        provider_id: Option<String>,
        template_version: Option<String>,
        trace_id: String,
    }
}

api_type! {
    Point from store::overview::Point {
        /// The start of the interval.
        at: Time,
        events: i64,
        /// Emails that a provider accepted.
        emails: i64,
        /// Seconds from an event's arrival to the provider's acceptance, the hold included.
        mean_delay: Option<f64>,
        longest_delay: Option<f64>,
    }
}

api_type! {
    /// The numbers of messages and events that need an operator's review.
    ReviewCounts from store::overview::ReviewCounts {
        ambiguous: i64,
        held: i64,
        dead_messages: i64,
        dead_events: i64,
    }
}

api_type! {
    /// One provider's statistics over the latest 1,000 attempts.
    ProviderRecord from store::overview::ProviderRecord {
        provider: String,
        attempts: i64,
        accepted: i64,
        delivered: i64,
        bounced: i64,
        last_attempt_at: Time,
        last_error: Option<String>,
        paused_until: Option<Time>,
        pause_reason: Option<String>,
    }
}

api_type! {
    #[schemars(rename = "Chore")]
    PeriodicJobRow from store::periodic_jobs::PeriodicJobRow {
        name: String,
        due_at: Time,
        /// When it last succeeded.
        done_at: Option<Time>,
        /// Why its latest run failed, if it did.
        error: Option<String>,
    }
}

api_type! {
    Suppression from store::suppressions::Suppression {
        address: String,
        customer: Option<String>,
        /// The id of the message that caused the bounce or complaint.
        message: uuid::Uuid,
        cause: String,
        since: Time,
    }
}

api_type! {
    #[schemars(rename = "Transition")]
    TransitionRow from store::timeline::TransitionRow {
        name: String,
        object: String,
        occurred_at: Time,
    }
}

api_type! {
    Attempt from store::timeline::Attempt {
        number: i32,
        provider: String,
        claimant: String,
        started_at: Time,
        /// Absent while it is under way.
        outcome: Option<String>,
        code: Option<String>,
    }
}

api_type! {
    DeliveryReport from store::timeline::DeliveryReport {
        status: String,
        occurred_at: Time,
    }
}

api_type! {
    #[schemars(rename = "Timer")]
    TimerRow from store::timeline::TimerRow {
        kind: String,
        object: String,
        due_at: Time,
    }
}

api_type! {
    #[schemars(rename = "Token")]
    TokenRow from store::tokens::TokenRow {
        name: String,
        role: String,
        created_at: Time,
        revoked_at: Option<Time>,
    }
}

/// An open invoice whose latest notice bounced, or was for a suppressed address.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Unreached")]
pub struct UndeliveredInvoice {
    pub message: Uuid,
    pub invoice: String,
    pub customer: Option<String>,
    pub recipient: Option<String>,
    pub raised_at: Time,
    pub currency: String,
    pub amount: String,
}

impl From<store::overview::UndeliveredInvoice> for UndeliveredInvoice {
    fn from(row: store::overview::UndeliveredInvoice) -> Self {
        let store::overview::UndeliveredInvoice { message, invoice, customer, recipient, raised_at, currency, amount } =
            row;
        Self {
            message,
            invoice,
            customer,
            recipient,
            raised_at: Time(raised_at.0),
            amount: format_decimal(&currency, amount),
            currency,
        }
    }
}

/// Formats `amount`, in the smallest unit of `currency`, as an exact decimal.
pub(crate) fn format_decimal(currency: &str, amount: i64) -> String {
    Currency::new(currency).unwrap_or_default().with_amount(amount).format_decimal()
}

//! The facts that billhook recognizes, the kinds of message that announce them, and the wording variants of those kinds.
//! Each kind's behaviour is in its [`crate::KindDescriptor`].

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{EnumCount, EnumDiscriminants, EnumIter, EnumString, IntoEnumIterator, IntoStaticStr};

use crate::object::{Object, Plan};
use crate::{Access, Id, Money, ReceiptDetails};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    EnumCount,
    EnumIter,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Receipt,
    PaymentRecovered,
    PaymentPending,
    CheckoutFailed,
    PaymentFailed,
    PaymentActionRequired,
    RetryReminder,
    TrialStarted,
    SubscriptionStarted,
    TrialEnding,
    RenewalReminder,
    PlanChanged,
    PlanChangeScheduled,
    CancellationScheduled,
    CancellationReversed,
    AccessEnding,
    SubscriptionUnpaid,
    SubscriptionPaused,
    SubscriptionResumed,
    SubscriptionEnded,
    RefundIssued,
    RefundFailed,
    CardExpiring,
    PaymentMethodUpdated,
    InvoiceIssued,
    InvoiceOverdue,
    CreditNoteIssued,
    ChargeReceipt,
    ChargeFailed,
    WorkspaceActivated,
    PortalLink,
    Webhook,
    TeamAlert,
    MonthlySummary,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Kind {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::iter()
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// One of a kind's wordings. Its name is `$variant` in the translations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Variant {
    /// The kind has only one wording.
    #[default]
    #[strum(serialize = "")]
    Only,
    // How an invoice was settled.
    Charged,
    Credit,
    Carried,
    OutsideStripe,
    CreditNote,
    ToBalance,
    // What a payment waits for.
    Bank,
    Instructions,
    Microdeposits,
    // Which failure notice of an invoice it is.
    First,
    Later,
    Void,
    Final,
    // What happens at a renewal, or at the end of a trial.
    Charge,
    Invoice,
    Cancel,
    Pause,
    Owe,
    Cancelled,
    Unknown,
    Free,
    /// The free period of a subscription that has been billed before ends.
    Resume,
    // Why a subscription has an end date, and whether it has an unpaid invoice.
    Requested,
    FixedTerm,
    Owing,
    // Why a subscription is paused.
    Paused,
    Payment,
    // Why a subscription ended, and whether the customer has another one.
    Ended,
    Unpaid,
    Covered,
    UnpaidCovered,
    // Why a refund was not paid. The other wording is `Cancelled`.
    Failed,
}

impl Variant {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A billing occurrence, with its details at that time. It is stored as JSON and never changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, EnumDiscriminants)]
#[serde(rename_all = "snake_case")]
#[strum_discriminants(name(FactType), derive(EnumIter, IntoStaticStr), strum(serialize_all = "snake_case"))]
pub enum Fact {
    InvoicePaid(Arc<ReceiptDetails>),
    InvoiceIssued,
    InvoiceOverdue { step: u32, due_date: Timestamp },
    InvoiceVoided,
    InvoiceUncollectible,
    PaymentFailed { attempt: u32, amount: Money },
    PaymentActionRequired { attempt: u32 },
    RetryApproaching { attempt: u32, date: Timestamp },
    CheckoutPaid(Arc<ReceiptDetails>),
    CheckoutPending,
    CheckoutFailed,
    ChargePaid,
    ChargeFailed,
    TrialStarted,
    TrialEnding { date: Timestamp },
    SubscriptionStarted,
    RenewalApproaching { date: Timestamp, amount: Money },
    PlanChanged { before: Plan, after: Plan },
    PlanChangeScheduled { date: Timestamp, plan: Plan },
    CancellationScheduled { before: Option<Timestamp>, date: Timestamp },
    CancellationReversed { before: Timestamp },
    AccessEnding { date: Timestamp },
    SubscriptionUnpaid,
    SubscriptionPaused,
    SubscriptionResumed,
    SubscriptionEnded { expected: bool },
    RefundIssued(Money),
    RefundFailed(Money),
    RefundCancelled(Money),
    CreditNoteIssued,
    CardExpiring { expires: (i16, i8), subscription: Id },
    PaymentMethodChanged { holder: Id, before: Id, after: Id },
    DisputeOpened,
    DisputeClosed,
    WorkspaceActivated,
    AccessChanged(Access),

    PortalRequested { brand: Option<String> },
    TeamAlerted(Vec<AlertGroup>),
    MonthClosed { month: String, from: Timestamp, until: Timestamp, lines: Vec<String> },
}

/// The alerts on one topic, in a digest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlertGroup {
    pub topic: String,
    pub count: usize,
    /// The first few alerts. They contain ids, but no names or addresses.
    pub examples: Vec<String>,
}

/// A setting that the customer is notified about (`subject`), and its value before and after a change.
#[derive(Debug)]
pub(crate) struct NotifiedChange {
    pub subject: &'static str,
    pub before: String,
    pub after: String,
    /// Whether another kind announces the opposite change.
    pub is_reversible: bool,
}

impl FactType {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Returns the types that a webhook destination can subscribe to. The others originate in billhook.
    pub fn list_public() -> impl Iterator<Item = Self> {
        Self::iter()
            .filter(|fact_type| !matches!(fact_type, Self::PortalRequested | Self::TeamAlerted | Self::MonthClosed))
    }

    /// Returns the kind of customer message for this fact, or `None` if it has none.
    pub fn kind(self) -> Option<Kind> {
        Some(match self {
            Self::InvoicePaid | Self::CheckoutPaid => Kind::Receipt,
            Self::InvoiceIssued => Kind::InvoiceIssued,
            Self::InvoiceOverdue => Kind::InvoiceOverdue,
            Self::PaymentFailed => Kind::PaymentFailed,
            Self::PaymentActionRequired => Kind::PaymentActionRequired,
            Self::RetryApproaching => Kind::RetryReminder,
            Self::CheckoutPending => Kind::PaymentPending,
            Self::CheckoutFailed => Kind::CheckoutFailed,
            Self::ChargePaid => Kind::ChargeReceipt,
            Self::ChargeFailed => Kind::ChargeFailed,
            Self::TrialStarted => Kind::TrialStarted,
            Self::TrialEnding => Kind::TrialEnding,
            Self::SubscriptionStarted => Kind::SubscriptionStarted,
            Self::RenewalApproaching => Kind::RenewalReminder,
            Self::PlanChanged => Kind::PlanChanged,
            Self::PlanChangeScheduled => Kind::PlanChangeScheduled,
            Self::CancellationScheduled => Kind::CancellationScheduled,
            Self::CancellationReversed => Kind::CancellationReversed,
            Self::AccessEnding => Kind::AccessEnding,
            Self::SubscriptionUnpaid => Kind::SubscriptionUnpaid,
            Self::SubscriptionPaused => Kind::SubscriptionPaused,
            Self::SubscriptionResumed => Kind::SubscriptionResumed,
            Self::SubscriptionEnded => Kind::SubscriptionEnded,
            Self::RefundIssued => Kind::RefundIssued,
            Self::RefundFailed | Self::RefundCancelled => Kind::RefundFailed,
            Self::CreditNoteIssued => Kind::CreditNoteIssued,
            Self::CardExpiring => Kind::CardExpiring,
            Self::PaymentMethodChanged => Kind::PaymentMethodUpdated,
            Self::WorkspaceActivated => Kind::WorkspaceActivated,
            Self::PortalRequested => Kind::PortalLink,
            Self::InvoiceVoided | Self::InvoiceUncollectible | Self::DisputeOpened | Self::DisputeClosed => {
                return None;
            }
            Self::AccessChanged | Self::TeamAlerted | Self::MonthClosed => {
                return None;
            }
        })
    }
}

impl Fact {
    pub fn name(&self) -> &'static str {
        FactType::from(self).name()
    }

    pub fn kind(&self) -> Option<Kind> {
        FactType::from(self).kind()
    }

    /// Builds the business key of this fact about `object` at `time`. It contains only Stripe's ids and values, never an
    /// event id, a template version or an address.
    pub(super) fn build_key(&self, object: &Id, time: Timestamp) -> String {
        let (name, at) = (self.name(), time.as_second());
        if let Some(NotifiedChange { subject, before, after, .. }) = self.get_change() {
            return format!("{subject}/{object}/{at}/{before}/{after}");
        }
        match self {
            Self::PaymentFailed { attempt, .. } | Self::PaymentActionRequired { attempt } => {
                format!("payment_attempt/{object}/{attempt}")
            }
            Self::RetryApproaching { attempt: step, .. } | Self::InvoiceOverdue { step, .. } => {
                format!("{name}/{object}/{step}")
            }
            Self::TrialEnding { date } | Self::RenewalApproaching { date, .. } | Self::AccessEnding { date } => {
                format!("{name}/{object}/{}", date.as_second())
            }

            Self::CardExpiring { expires: (year, month), .. } => format!("{name}/{object}/{year}-{month}"),
            Self::AccessChanged(_) => format!("{name}/{object}/{}", time.as_microsecond()),
            Self::SubscriptionUnpaid | Self::PortalRequested { .. } => format!("{name}/{object}/{at}"),
            _ => format!("{name}/{object}"),
        }
    }

    /// Whether the fact can occur again under the same key. The id of its transition then includes its time.
    pub(super) fn can_recur(&self) -> bool {
        use FactType::*;
        matches!(
            self.into(),
            PaymentFailed
                | PaymentActionRequired
                | RetryApproaching
                | InvoiceOverdue
                | TrialEnding
                | RenewalApproaching
                | AccessEnding
                | CardExpiring
        )
    }

    /// Orders the facts of one second: those that start a lifecycle come first, and those that end it come last.
    pub(super) fn get_version_offset(&self) -> i64 {
        use Fact::*;
        match self {
            AccessChanged(_) | TrialStarted | SubscriptionStarted | InvoiceIssued | CheckoutPending
            | RefundIssued(_) | DisputeOpened => 0,
            InvoicePaid(_)
            | InvoiceVoided
            | CheckoutPaid(_)
            | CheckoutFailed
            | SubscriptionEnded { .. }
            | RefundFailed(_)
            | RefundCancelled(_)
            | DisputeClosed => 2,
            _ => 1,
        }
    }

    /// Whether later events can make the fact's message untrue.
    pub(crate) fn can_become_stale(&self) -> bool {
        !matches!(self, Self::InvoicePaid(_) | Self::CheckoutPaid(_) | Self::CheckoutFailed)
    }

    /// Returns the fact's own amount, else the amount of `object`.
    pub fn get_amount(&self, object: Option<&Object>) -> Option<Money> {
        match (self, object) {
            (Self::InvoicePaid(paid) | Self::CheckoutPaid(paid), _) => {
                Some(paid.currency.with_amount(paid.amount_paid))
            }
            (
                Self::RenewalApproaching { amount, .. }
                | Self::PaymentFailed { amount, .. }
                | Self::RefundIssued(amount)
                | Self::RefundFailed(amount)
                | Self::RefundCancelled(amount),
                _,
            ) => Some(amount.clone()),
            _ => object?.get_amount(),
        }
    }

    pub(crate) fn get_change(&self) -> Option<NotifiedChange> {
        let date = |date: Option<&Timestamp>| date.map_or("none".into(), |date| date.as_second().to_string());
        let (subject, before, after) = match self {
            Self::PlanChanged { before, after } => ("plan", before.build_signature(), after.build_signature()),
            Self::PlanChangeScheduled { date: on, plan } => {
                ("scheduled plan", date(None), format!("{}@{}", plan.build_signature(), date(Some(on))))
            }
            Self::CancellationScheduled { before, date: on } => ("cancellation", date(before.as_ref()), date(Some(on))),
            Self::CancellationReversed { before } => ("cancellation", date(Some(before)), date(None)),
            Self::SubscriptionPaused => ("pause", "running".into(), "paused".into()),
            Self::SubscriptionResumed => ("pause", "paused".into(), "running".into()),
            Self::PaymentMethodChanged { before, after, .. } => {
                ("payment method", before.to_string(), after.to_string())
            }
            _ => return None,
        };
        let is_reversible = !matches!(
            self,
            Self::PlanChanged { .. } | Self::PlanChangeScheduled { .. } | Self::PaymentMethodChanged { .. }
        );
        Some(NotifiedChange { subject, before, after, is_reversible })
    }

    /// Removes personal data. The fact's key and totals are unchanged.
    pub fn anonymize(&mut self) {
        if let Self::InvoicePaid(document) | Self::CheckoutPaid(document) = self {
            let document = Arc::make_mut(document);
            (document.customer_name, document.customer_address, document.customer_tax_ids) = Default::default();
            (document.lines, document.custom_fields, document.memo, document.footer) = Default::default();
        }
    }

    /// Whether a burst of these facts suggests a bulk edit rather than scheduled billing activity.
    pub fn can_flood(&self) -> bool {
        match self {
            Self::SubscriptionEnded { expected } => !expected,
            Self::TrialStarted
            | Self::SubscriptionStarted
            | Self::PlanChanged { .. }
            | Self::PlanChangeScheduled { .. }
            | Self::CancellationScheduled { .. }
            | Self::CancellationReversed { .. }
            | Self::SubscriptionPaused
            | Self::SubscriptionResumed => true,
            _ => false,
        }
    }
}

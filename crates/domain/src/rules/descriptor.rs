//! The descriptor of a kind of message. `kinds`, `doctor`, `init`, `preview`, the default settings and the reference
//! page all derive from it.

use strum::IntoStaticStr;

use super::{DecisionContext, NotSendable, ProcessingContext};
use crate::{Content, Kind, Timer, Variant};

pub struct KindDescriptor {
    pub kind: Kind,
    /// When the kind is raised, in English.
    pub trigger: &'static str,
    /// What the recheck drops it for, in English.
    pub stops_if: &'static str,
    /// The setting in Stripe's Dashboard whose email it replaces.
    pub replaces: Option<&'static str>,
    pub recipient: RecipientRule,
    pub priority: Priority,
    /// Whether it requests an outstanding payment.
    pub is_dunning: bool,
    /// Whether it is scheduled relative to a date. A stale reminder can be raised again.
    pub is_reminder: bool,
    /// Whether its recheck runs at once and waits at most `hold`, instead of always running after `hold`.
    pub(crate) has_early_recheck: bool,
    /// The lines of `[messages.<kind>]` in the default settings.
    pub defaults: &'static [&'static str],
    /// The Stripe event types that raise it or show that it is stale.
    pub stripe_events: &'static [&'static str],
    /// Its wordings, the most common first.
    pub variants: &'static [Variant],
    pub amount_role: AmountRole,
    /// Returns the button's action and then the links. The flag is whether billhook serves signed links.
    pub list_actions: fn(&Content, bool) -> &'static [EmailAction],
    /// Builds the content for previews and for validating custom templates.
    pub build_sample: fn(Variant) -> Content,
    /// Raises the kind's fact when one of its timers fires.
    pub(crate) on_timer: fn(&mut ProcessingContext<'_>, &Timer),
    /// Checks that a message is still true just before it is sent, and builds its content.
    pub(crate) recheck: fn(&DecisionContext<'_>) -> Result<Content, NotSendable>,
    /// Returns the kind that a rechecked message is sent as.
    pub(crate) select_kind: fn(&DecisionContext<'_>) -> Kind,
}

/// The line of [`KindDescriptor::defaults`] for a kind that a team must switch on.
pub(super) const OFF_BY_DEFAULT: &str = r#"owner = "none""#;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecipientRule {
    /// The address given with the payment, else the customer's.
    Payer,
    /// Each billing contact, else the customer.
    Contacts,
    /// The recipient of the email that it was requested from.
    Requester,
    /// The team or the application. Such a kind has no template and no settings of its own.
    Internal,
}

/// Each priority has its own queue, so that a burst of reminders does not delay receipts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Priority {
    Urgent,
    Bulk,
}

/// What a message's amount and number refer to, which selects their labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AmountRole {
    Neutral,
    Owed,
    Credited,
}

/// A button or link. One whose URL is not available is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EmailAction {
    ViewInvoice,
    ViewReceipt,
    DownloadPdf,
    DownloadCreditNote,
    Pay,
    /// Opens Stripe's page, the only one that can run a bank's authentication challenge.
    ConfirmPayment,
    /// Opens the voucher or the transfer instructions at `Content::page_url`.
    ViewInstructions,
    VerifyBankAccount,
    /// One link for each of `Content::unpaid_invoices`.
    PayUnpaidInvoices,
    UpdatePaymentMethod,
    ManageSubscription,
    /// Shown with `Remark::HowToCancel`. It falls back to the support page, and then to the reply address.
    CancelSubscription,
    ViewBilling,
    OpenPortal,
}

impl KindDescriptor {
    /// The values that a descriptor has unless it sets its own.
    pub(super) const fn new(kind: Kind) -> Self {
        Self {
            kind,
            trigger: "",
            stops_if: "Never",
            replaces: None,
            recipient: RecipientRule::Contacts,
            priority: Priority::Bulk,
            is_dunning: false,
            is_reminder: false,
            has_early_recheck: false,
            defaults: &[],
            stripe_events: &[],
            variants: &[Variant::Only],
            amount_role: AmountRole::Neutral,
            list_actions: |_, _| &[],
            build_sample: |_| Content::default(),
            on_timer: |context, timer| {
                context.record_skip_reason(format!("no timer raises {}", timer.timer_type.name()))
            },
            recheck: |context| Err(context.skip_unsupported_fact()),
            select_kind: |context| context.message.kind,
        }
    }

    /// Like [`Self::new`], for an urgent message to the payer.
    pub(super) const fn for_payment(kind: Kind) -> Self {
        Self { recipient: RecipientRule::Payer, priority: Priority::Urgent, ..Self::new(kind) }
    }

    /// Like [`Self::new`], for a message that shows a subscription's plan and links to it.
    pub(super) const fn for_subscription(kind: Kind) -> Self {
        Self {
            list_actions: |_, _| &[EmailAction::ManageSubscription],
            build_sample: super::samples::build_subscription,
            ..Self::new(kind)
        }
    }

    pub fn is_on_by_default(&self) -> bool {
        !self.defaults.contains(&OFF_BY_DEFAULT)
    }
}

impl Kind {
    /// Returns the kinds that go to customers.
    pub fn customer_kinds() -> impl Iterator<Item = Self> {
        Self::all().filter(|kind| kind.descriptor().recipient != RecipientRule::Internal)
    }

    pub fn dunning_kinds() -> impl Iterator<Item = Self> {
        Self::all().filter(|kind| kind.descriptor().is_dunning)
    }

    pub fn is_payment_kind(self) -> bool {
        self.descriptor().recipient == RecipientRule::Payer
    }

    pub(crate) fn is_reminder(self) -> bool {
        self.descriptor().is_reminder
    }

    pub(crate) fn is_failure_notice(self) -> bool {
        matches!(self, Self::PaymentFailed | Self::PaymentActionRequired)
    }
}

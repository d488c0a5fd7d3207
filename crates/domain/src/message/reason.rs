//! Why a message is in its state. A reason is stored as its code and parameters, and `Display` gives its English text.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::object::{InvoiceStatus, SubscriptionStatus};
use crate::{Id, Kind, SuppressionCause};

/// The names of the variants and their fields are stored. The texts can be reworded freely.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(tag = "code", rename_all = "snake_case")]
pub enum Reason {
    /// A reason that format version 1 stored, of which only the text is known.
    #[error("{text}")]
    Text { text: String },

    // Waiting
    #[error("it was raised live, and this mailer is in shadow mode")]
    LiveMessageInShadowMailer,
    #[error("another message about the same object is being sent")]
    OtherMessageSending,
    #[error("an event for the same customer is not interpreted yet")]
    EventPending,
    #[error("a stale draft about the same object is being deleted")]
    StaleDraftPending,
    #[error("the customer is muted until {until:.0}")]
    Muted { until: Timestamp },
    #[error("it is outside the recipient's SMS hours")]
    OutsideSmsHours,
    #[error("no event has named its recipient yet")]
    RecipientPending,
    #[error("{error}")]
    StripeUnavailable { error: String },
    #[error("an event showed {id}, and Stripe's API denies it; check that the API key is this account's")]
    ObjectDenied { id: Id },
    #[error("the other events of its payment may still arrive")]
    PaymentEventsPending,
    #[error("more quantity changes may follow, and they get one email")]
    QuantityChangesPending,
    #[error("the receipt of its invoice may include it")]
    ReceiptPending,
    #[error("its provider is paused")]
    ProviderPaused,
    #[error("the provider refuses its sender address")]
    SenderPaused,
    #[error("account {account} is not in the mailer's settings")]
    AccountUnknown { account: Id },

    // Held
    #[error("it is older than max_age")]
    MaxAgeExceeded,
    #[error("it passed max_age while waiting: {cause}")]
    MaxAgeExceededWhileWaiting { cause: Box<Reason> },
    #[error("it may have been sent before the database was restored from a backup")]
    DatabaseRestored,
    #[error("more than {limit} of its kind within 10 minutes look like a bulk edit")]
    FloodLimitExceeded { limit: usize },
    #[error("an event for the same customer could not be read, so it may no longer be true")]
    EventDeadLettered,
    #[error("a product filter is set, and what was sold is not known")]
    ProductsUnknown,
    #[error("its account, destination or channel is no longer in the settings")]
    RemovedFromSettings,

    // Captured
    #[error("delivery is in shadow mode")]
    ShadowMode,
    #[error("it is from Stripe's test mode, and its address is not in test_recipients")]
    NotTestRecipient,

    // Owned elsewhere, or skipped by a setting
    #[error("Stripe sends this kind")]
    OwnedByStripe,
    #[error("billhook sends this kind from {from}")]
    BeforeCutOver { from: Timestamp },
    #[error("the payment has a receipt_email, so Stripe sends its receipt")]
    StripeSendsReceipt,
    #[error("{kind} is switched off")]
    KindDisabled { kind: Kind },
    #[error("no customer message announces {fact}")]
    NoMessageForFact { fact: String },
    #[error("Stripe is the merchant of record for this sale")]
    StripeIsMerchant,
    #[error("none of its products is in the product filter")]
    ProductFiltered,
    #[error("the contact's time zone is not known, so neither is their night")]
    TimeZoneUnknown,
    #[error("the charge belongs to an invoice or a Checkout Session")]
    ChargeHasParent,
    #[error("nothing proves that the charge stands alone; that takes an API key")]
    ChargeParentUnknown,
    #[error("it is included in the receipt {message}")]
    CoveredByReceipt { message: uuid::Uuid },
    #[error("its charge already got a receipt")]
    ChargeHasReceipt,
    #[error("attempt {attempt} is not among the chosen attempts")]
    AttemptNotSelected { attempt: u32 },
    #[error("the invoice has had its {max_notices} notices")]
    MaxNoticesReached { max_notices: usize },
    #[error("the last notice went less than min_gap ago")]
    WithinMinGap,

    // No usable recipient
    #[error("the customer was erased")]
    CustomerErased,
    #[error("the customer was deleted")]
    CustomerDeleted,
    #[error("no address is known for it")]
    AddressUnknown,
    #[error("what Stripe has for it is not one email address")]
    AddressInvalid,
    #[error("its address is no longer the customer's")]
    AddressChanged,
    #[error("its address is suppressed ({cause})")]
    AddressSuppressed { cause: SuppressionCause },
    #[error("its contact was removed")]
    ContactRemoved,
    #[error("its contact no longer consents to texts at this number")]
    SmsConsentWithdrawn,

    // Stale
    #[error("object {id} is not stored")]
    ObjectUnknown { id: Id },
    #[error("it would tell the customer nothing new")]
    ValueUnchanged,
    #[error("the customer's access has changed again")]
    AccessChangedAgain,
    #[error("the link was requested over an hour ago")]
    LinkRequestExpired,
    #[error("the invoice is {status}")]
    InvoiceStatus { status: InvoiceStatus },
    #[error("the subscription is {status}")]
    SubscriptionStatus { status: SubscriptionStatus },
    #[error("its subscription is not known")]
    SubscriptionUnknown,
    #[error("the subscription has ended")]
    SubscriptionEnded,
    #[error("it never got past incomplete")]
    SubscriptionNeverStarted,
    #[error("a cancellation is scheduled")]
    CancellationScheduled,
    #[error("a cancellation is scheduled again")]
    CancellationScheduledAgain,
    #[error("it is no longer scheduled to end on that date")]
    CancellationDateChanged,
    #[error("the cancellation was asked for less than 7 days ahead")]
    CancellationTooRecent,
    #[error("the plan has changed again")]
    PlanChangedAgain,
    #[error("the new price has the same terms as the old one")]
    PlanTermsUnchanged,
    #[error("the schedule no longer has this change ahead")]
    ScheduleChanged,
    #[error("the subscription has been billed before, so its free period is not a trial")]
    NotATrial,
    #[error("nothing will be charged: the period is free, or collection is paused")]
    NothingToCharge,
    #[error("the payment is authorized, and its receipt follows the capture")]
    PaymentAuthorized,
    #[error("the charge was never captured, so no money moved")]
    ChargeNotCaptured,
    #[error("the refund waits for funds")]
    RefundAwaitsFunds,
    #[error("it has become unpaid again since")]
    UnpaidAgain,
    #[error("the trial's end has moved")]
    TrialEndMoved,
    #[error("the trial is over")]
    TrialOver,
    #[error("trial_started has only just given the same date")]
    TrialDateRecentlySent,
    #[error("the renewal date has passed")]
    RenewalDatePassed,
    #[error("the plan has changed since Stripe gave the amount")]
    RenewalAmountOutdated,
    #[error("the renewal will use another payment method")]
    RenewalUsesOtherMethod,
    #[error("the card's expiry date has been updated")]
    CardExpiryUpdated,
    #[error("no renewal lies ahead that the card would miss")]
    NoRenewalAfterExpiry,
    #[error("the payment method has changed again")]
    PaymentMethodChangedAgain,
    #[error("a later attempt succeeded")]
    LaterAttemptSucceeded,
    #[error("a later attempt is known")]
    LaterAttemptKnown,
    #[error("a new payment is processing")]
    NewChargeProcessing,
    #[error("a new payment is under way")]
    NewPaymentInProgress,
    #[error("a payment is under way")]
    PaymentInProgress,
    #[error("it has been paid")]
    SessionPaid,
    #[error("its payment has failed")]
    SessionFailed,
    #[error("its invoice has been paid")]
    SessionInvoicePaid,
    #[error("its invoice's payment has failed")]
    SessionInvoiceFailed,
    #[error("the buyer saw it fail on the payment page")]
    FailedOnPaymentPage,
    #[error("its subscription has ended")]
    InvoiceSubscriptionEnded,
    #[error("its subscription has become unpaid")]
    InvoiceSubscriptionUnpaid,
    #[error("the retry date has moved")]
    RetryDateMoved,
    #[error("no retry lies ahead: its date has passed, or the decline was final")]
    NoRetryScheduled,
    #[error("the due date has moved")]
    DueDateMoved,
    #[error("a later reminder is due")]
    LaterReminderDue,
    #[error("the refund has failed")]
    RefundFailed,
    #[error("the refund was cancelled")]
    RefundCancelled,
    #[error("the customer was never notified of the refund")]
    RefundNotAnnounced,
    #[error("the credit note is void")]
    CreditNoteVoid,

    // Gmail drafts
    #[error("it is a draft, which is deleted if it goes stale")]
    DraftMonitored,
    #[error("somebody has sent or deleted its draft")]
    DraftSentOrDeleted,
    #[error("one of the customer's contacts was removed after the draft was created")]
    DraftRecipientRemoved,
    #[error("nobody sent it in 60 days")]
    DraftExpired,
    #[error("it is a draft of an account that is not in the settings")]
    DraftAccountUnknown,
    #[error("{cause}, so its draft was deleted")]
    DraftDeleted { cause: Box<Reason> },
    #[error("{cause}, and its draft cannot be deleted yet")]
    DraftDeletionFailed { cause: Box<Reason> },

    // Send attempts
    #[error("the provider account needs attention ({error_code})")]
    ProviderAccountError { error_code: String },
    #[error("the provider refuses its sender address ({error_code})")]
    SenderRefused { error_code: String },
    #[error("the send failed ({error_code})")]
    SendFailed { error_code: String },
    #[error("the provider refused it ({error_code})")]
    SendRefused { error_code: String },
    #[error("the provider may or may not have taken it ({error_code})")]
    SendAmbiguous { error_code: String },
    #[error("the provider reports a conflict for its idempotency key ({error_code})")]
    IdempotencyConflict { error_code: String },
    #[error("{cause}, and all {max_attempts} attempts are spent")]
    AttemptsExhausted { cause: Box<Reason>, max_attempts: u32 },
    #[error("the provider is refusing all messages, so it is retried")]
    ProviderRefusesAll,
    #[error("the provider has changed since an attempt that may have gone through")]
    ProviderChanged,
    #[error("an attempt may have gone through, and the provider no longer remembers its key")]
    IdempotencyKeyExpired,
    #[error("a look-up shows that the provider has it")]
    ConfirmedByLookup,
    #[error("a delivery webhook shows that the provider has it")]
    ConfirmedByWebhook,
    #[error("nothing shows that the provider has it, and when_ambiguous is \"resend\"")]
    UnconfirmedResend,
    #[error("it cannot be rendered: {error}")]
    RenderingFailed { error: String },
    #[error("{error}")]
    EvaluationFailed { error: String },

    // Operators' actions
    #[error("{actor} approved a repeat of the ambiguous send")]
    ApprovedAgain { actor: String },
    #[error("retried by {actor}")]
    Retried { actor: String },
    #[error("released by {actor}")]
    Released { actor: String },
    #[error("cancelled by {actor}")]
    Cancelled { actor: String },
    #[error("marked as sent by {actor}")]
    MarkedSent { actor: String },
    #[error("taken out of shadow mode by {actor}")]
    TakenOutOfShadow { actor: String },
    #[error("resent by {actor}")]
    Resent { actor: String },
    #[error("replaced by a resend from {actor}")]
    ReplacedByResend { actor: String },
}

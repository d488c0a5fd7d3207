//! The stored fields of Checkout Sessions, charges, PaymentIntents, refunds, disputes and payment methods.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use super::is_default;
use super::pricing::ProductAttributes;
use crate::{Id, Money, ReceiptDetails};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionPayment {
    #[default]
    NotRequired,
    Unpaid,
    Failed,
    Paid,
}

/// A Checkout Session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    pub customer: Option<Id>,
    /// Whether the Session is in `payment` mode.
    pub one_off: bool,
    pub payment: SessionPayment,
    pub total: Option<Money>,
    pub invoice: Option<Id>,
    pub makes_invoice: bool,
    pub subscription: Option<Id>,
    pub payment_intent: Option<Id>,
    pub email: Option<String>,
    pub name: Option<String>,
    pub locale: Option<String>,
    #[serde(rename = "goods")]
    pub product_attributes: ProductAttributes,
    /// The amount in the buyer's currency, if it differs.
    #[serde(skip_serializing_if = "is_default")]
    pub presentment: Option<Money>,
    /// For an unpaid one-off Session: the details of its receipt, which a later capture needs.
    #[serde(skip_serializing_if = "is_default")]
    pub pending_receipt: Option<ReceiptDetails>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PaymentStatus {
    /// The payment is not in progress: it awaits a payment method, a customer action or a capture.
    #[default]
    Waiting,
    Processing,
    Failed,
    Succeeded,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Charge {
    pub customer: Option<Id>,
    pub invoice: Option<Id>,
    /// Whether the API version has the `invoice` field. If so, `None` means that the charge has no invoice.
    pub invoice_stated: bool,
    pub payment_intent: Option<Id>,
    pub status: PaymentStatus,
    pub amount: Money,
    pub description: Option<String>,
    pub receipt_email: Option<String>,
    pub billing_email: Option<String>,
    pub name: Option<String>,
    pub receipt_url: Option<String>,
    pub card: Option<Card>,
    pub decline_code: Option<String>,
    #[serde(rename = "goods")]
    pub product_attributes: ProductAttributes,
    #[serde(skip_serializing_if = "is_default")]
    pub other_method: Option<OtherMethod>,
    /// The amount in the buyer's currency, if it differs.
    #[serde(skip_serializing_if = "is_default")]
    pub presentment: Option<Money>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PaymentIntent {
    pub customer: Option<Id>,
    pub invoice: Option<Id>,
    pub status: PaymentStatus,
    pub receipt_email: Option<String>,
    pub decline_code: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub latest_charge: Option<Id>,
    #[serde(skip_serializing_if = "is_default")]
    pub next_action: Option<NextAction>,
    /// Whether the merchant captures it separately from its authorization.
    #[serde(skip_serializing_if = "is_default")]
    pub is_manual_capture: bool,
    /// Whether Stripe is the merchant of record.
    #[serde(skip_serializing_if = "is_default")]
    pub managed: bool,
}

/// A payment method other than a card.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OtherMethod {
    /// Stripe's type, such as `sepa_debit`.
    pub type_name: String,
    pub last4: Option<String>,
}

/// What the payer must do to complete a payment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NextAction {
    pub action_type: NextActionType,
    /// Stripe's page with the voucher, the instructions or the verification form.
    pub url: Option<String>,
    pub expires_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NextActionType {
    BankConfirmation,
    /// Paying a voucher, a QR code or a bank transfer.
    Instructions,
    Microdeposits,
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RefundStatus {
    #[default]
    Unknown,
    RequiresAction,
    Pending,
    Succeeded,
    Canceled,
    Failed,
}

impl RefundStatus {
    /// The position in a refund's lifecycle. It is stored in version keys.
    pub(crate) fn get_lifecycle_index(self) -> u8 {
        match self {
            Self::Unknown => 0,
            Self::RequiresAction => 1,
            Self::Pending => 2,
            Self::Succeeded => 3,
            Self::Canceled => 4,
            Self::Failed => 5,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Refund {
    pub customer: Option<Id>,
    pub charge: Option<Id>,
    pub payment_intent: Option<Id>,
    pub status: RefundStatus,
    pub amount: Money,
    pub created: Timestamp,
    /// Whether the refund only releases a charge that was never captured, so no money moved.
    pub releases_hold: bool,
    /// Whether it waits for the merchant's balance to cover it.
    #[serde(skip_serializing_if = "is_default")]
    pub awaits_funds: bool,
    /// The amount in the buyer's currency, if it differs.
    #[serde(skip_serializing_if = "is_default")]
    pub presentment: Option<Money>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dispute {
    pub charge: Option<Id>,
    pub amount: Money,
    pub status: String,
    pub reason: Option<String>,
    pub evidence_due: Option<Timestamp>,
}

impl Dispute {
    pub fn is_closed(&self) -> bool {
        matches!(&*self.status, "won" | "lost" | "warning_closed" | "prevented" | "charge_refunded")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PaymentMethod {
    pub customer: Option<Id>,
    pub card: Option<Card>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Card {
    pub brand: String,
    pub last4: String,
    /// The year and month of expiry. The card is valid through that month.
    pub expires: Option<(i16, i8)>,
}

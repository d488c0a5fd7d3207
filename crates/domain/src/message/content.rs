//! The language-independent content of a message.

use jiff::Timestamp;
use strum::IntoStaticStr;

use crate::object::{Card, Item, OtherMethod};
use crate::{Id, Kind, Money, NextCharge, ReceiptDetails, SlackPost, TeamEmail, Variant, WebhookRequest};

/// What a validated message is rendered from.
#[derive(Clone, Debug, PartialEq)]
pub enum MessageInput {
    /// An email, a Gmail draft or an SMS to a customer.
    Template(Box<TemplateInput>),
    TeamEmail(TeamEmail),
    Slack(SlackPost),
    Webhook(WebhookRequest),
}

/// The template input of a message that is validated, addressed and ready to render.
#[derive(Clone, Debug, PartialEq)]
pub struct TemplateInput {
    pub kind: Kind,
    pub to: String,
    pub name: Option<String>,
    /// For `Channel::Draft`: the addresses of the customer's other contacts.
    pub cc: Vec<String>,
    /// The recipient's time zone, if known.
    pub time_zone: Option<String>,
    /// The recipient's locales, most preferred first.
    pub locales: Vec<String>,
    /// The brand that a `BrandRule` selected. `None` for the account's default brand.
    pub brand: Option<String>,
    pub customer: Option<Id>,
    /// False if `to` is not an address that Stripe or the application has for the customer. Such an email gets no
    /// signed links.
    pub is_recipient_verified: bool,
    /// Whether `to` is the customer's own address or a contact's. A payer's address may be neither.
    pub is_account_holder: bool,
    pub livemode: bool,
    pub content: Content,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Content {
    /// Selects one of the kind's wording variants.
    pub variant: Variant,
    pub amount: Option<Money>,
    /// `amount` in the buyer's currency, if that differs.
    pub presentment: Option<Money>,
    /// The date that the message is about: a retry, the end of a trial, a renewal.
    pub date: Option<Timestamp>,
    /// The number of an invoice or credit note.
    pub number: Option<String>,
    /// For a refund: the number of its invoice.
    pub invoice_number: Option<String>,
    pub decline: Option<DeclineReason>,
    pub plan: Vec<PlanLine>,
    pub previous_plan: Vec<PlanLine>,
    pub card: Option<Card>,
    pub other_method: Option<OtherMethod>,
    pub document: Option<ReceiptDetails>,
    /// The URL of Stripe's hosted invoice or receipt page.
    pub page_url: Option<String>,
    pub pdf_url: Option<String>,
    pub next_charge: Option<NextCharge>,
    /// The subscription's unpaid invoices, oldest first.
    pub unpaid_invoices: Vec<UnpaidInvoice>,
    pub remarks: Vec<Remark>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct UnpaidInvoice {
    pub number: Option<String>,
    pub amount: Money,
    pub page_url: Option<String>,
}

/// A sentence about the subscription that follows the body of a receipt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remark {
    PlanChanged,
    SubscriptionEnds(Timestamp),
    SubscriptionEnded,
    HowToCancel,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PlanLine {
    /// The product's name, if it is known.
    pub name: Option<String>,
    pub item: Item,
}

/// The decline reasons that are safe and useful to show to a customer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum DeclineReason {
    Funds,
    Expired,
    Details,
    Authentication,
    Unsupported,
    Temporary,
}

impl DeclineReason {
    /// Returns `None` for any other `code`, including lost, stolen and fraudulent, which Stripe says to hide.
    pub(crate) fn from_code(code: &str) -> Option<Self> {
        Some(match code {
            "insufficient_funds" | "card_velocity_exceeded" | "withdrawal_count_limit_exceeded" => Self::Funds,
            "expired_card" => Self::Expired,
            "incorrect_number" | "invalid_number" | "incorrect_cvc" | "invalid_cvc" | "incorrect_zip" => Self::Details,
            "invalid_expiry_month" | "invalid_expiry_year" | "invalid_account" => Self::Details,
            "new_account_information_available" => Self::Details,
            "authentication_required" => Self::Authentication,
            "card_not_supported" | "currency_not_supported" => Self::Unsupported,
            "processing_error" | "issuer_not_available" | "reenter_transaction" => Self::Temporary,
            "approve_with_id" | "try_again_later" => Self::Temporary,
            _ => return None,
        })
    }

    /// Whether `code` is a hard decline: Stripe sets a retry date, but does not charge until the card is replaced.
    pub(crate) fn is_hard(code: &str) -> bool {
        matches!(
            code,
            "incorrect_number"
                | "lost_card"
                | "pickup_card"
                | "stolen_card"
                | "revocation_of_authorization"
                | "revocation_of_all_authorizations"
                | "authentication_required"
                | "highest_risk_level"
                | "transaction_not_allowed"
        )
    }
}

//! Delivery statuses that a provider reports for accepted messages. They never affect billing state.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

use crate::MessageId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum DeliveryStatus {
    /// The provider has accepted the message, and reports nothing further.
    Accepted,
    Deferred,
    Delivered,
    /// The message will not be delivered, for a reason unrelated to the address.
    #[strum(serialize = "bounced")]
    SoftBounce,
    /// The address permanently rejects mail.
    #[strum(serialize = "bounced")]
    HardBounce,
    /// The provider accepted the message, and then dropped it because the account is over its quota.
    #[strum(serialize = "bounced")]
    OverQuota,
    Complained,
    /// The phone's owner has texted STOP.
    #[strum(serialize = "bounced")]
    OptedOut,
}

/// Why an address gets no more mail. The `serialize` strings are stored in `suppressions.cause`, and the API shows them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
pub enum SuppressionCause {
    #[strum(serialize = "a hard bounce")]
    HardBounce,
    #[strum(serialize = "a complaint")]
    Complaint,
    #[strum(serialize = "an opt-out")]
    OptOut,
    #[strum(serialize = "the provider's refusal of the address")]
    ProviderRefusal,
}

impl DeliveryStatus {
    /// Returns why the address must be suppressed, or `None` if this status does not suppress it.
    pub fn get_suppression_cause(self) -> Option<SuppressionCause> {
        match self {
            Self::HardBounce => Some(SuppressionCause::HardBounce),
            Self::Complained => Some(SuppressionCause::Complaint),
            Self::OptedOut => Some(SuppressionCause::OptOut),
            _ => None,
        }
    }
}

/// One status event from a delivery webhook.
#[derive(Clone, Debug, PartialEq)]
pub struct DeliveryEvent {
    /// `None` for mail that billhook did not send, and for some late bounces.
    pub message: Option<MessageId>,
    pub provider_id: Option<String>,
    pub address: String,
    pub status: DeliveryStatus,
    /// The provider's timestamp. It is unchanged in a redelivery, so it is used to detect duplicates.
    pub at: Timestamp,
}

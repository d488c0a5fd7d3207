//! The channels that a message can be sent on.

use strum::{EnumString, IntoStaticStr, VariantNames};

/// Each channel has its own queue and sender, so that an outage of one delays no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Channel {
    Email,
    /// A draft in the team's Gmail, for a person to send.
    Draft,
    Sms,
    Webhook,
    Slack,
    /// Email to the team.
    Staff,
}

impl Channel {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_customer_facing(self) -> bool {
        matches!(self, Self::Email | Self::Draft | Self::Sms)
    }
}

/// Returns whether `text` is a phone number in E.164 format.
pub fn is_e164_number(text: &str) -> bool {
    let is_number = |digits: &str| {
        (7..=15).contains(&digits.len()) && !digits.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit())
    };
    text.strip_prefix('+').is_some_and(is_number)
}

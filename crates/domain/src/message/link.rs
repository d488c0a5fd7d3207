//! The purposes of signed links. A link's target is resolved when the link is used.

use strum::{EnumString, IntoStaticStr, VariantArray};

/// The single action that a link authorizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum LinkPurpose {
    /// Pay or confirm the message's invoice, while it is open.
    Pay,
    /// View the message's invoice, whatever its status.
    Invoice,
    PaymentMethod,
    /// Have a [`Self::Portal`] link mailed to the message's recipient.
    Subscription,
    /// Open the Customer Portal.
    Portal,
}

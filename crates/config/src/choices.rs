//! The settings whose value is one of a fixed set of names.

use strum::{EnumString, IntoStaticStr, VariantNames};

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum EmailProvider {
    Resend,
    Postmark,
    SendGrid,
    Ses,
    Mailgun,
    EmailBump,
    Smtp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum SmtpTls {
    StartTls,
    Implicit,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum StripeMode {
    Live,
    Test,
}

//! The email providers.

mod emailbump;
mod mailgun;
pub(crate) mod mime;
mod postmark;
mod resend;
mod sendgrid;
mod ses;
mod smtp;
mod template_syntax;

use std::time::Duration;

use billhook_config::{EmailProvider, ProviderSettings};

use crate::adapter::{Adapter, Error};
use crate::delivery_webhooks::SignatureScheme;

pub(crate) fn create_adapter(
    provider: EmailProvider,
    settings: &ProviderSettings,
    timeout: Duration,
) -> Result<Box<dyn Adapter>, Error> {
    Ok(match provider {
        EmailProvider::Resend => Box::new(resend::Resend::new(settings, timeout)?),
        EmailProvider::Postmark => Box::new(postmark::Postmark::new(settings, timeout)?),
        EmailProvider::SendGrid => Box::new(sendgrid::SendGrid::new(settings, timeout)?),
        EmailProvider::Ses => Box::new(ses::Ses::new(settings, timeout)?),
        EmailProvider::Mailgun => Box::new(mailgun::Mailgun::new(settings, timeout)?),
        EmailProvider::EmailBump => Box::new(emailbump::EmailBump::new(settings, timeout)?),
        EmailProvider::Smtp => Box::new(smtp::Smtp::new(settings, timeout)?),
    })
}

/// Returns the scheme of the provider's delivery webhooks, or `None` if it has none.
pub(crate) fn create_signature_scheme(
    provider: EmailProvider,
    settings: &ProviderSettings,
) -> Result<Option<Box<dyn SignatureScheme>>, Error> {
    let secrets = settings.webhook_secret.as_deref().unwrap_or_default();
    let invalid = |expected| settings.source.invalid_value_error("webhook_secret", format!("must be {expected}"));
    Ok(Some(match provider {
        EmailProvider::Resend => Box::new(
            resend::SvixVerifier::new(secrets)
                .ok_or_else(|| invalid("Resend's signing secret, which starts with whsec_"))?,
        ),
        EmailProvider::Postmark => Box::new(
            postmark::PasswordVerifier::new(secrets).ok_or_else(|| invalid("a password of at least 16 characters"))?,
        ),
        EmailProvider::SendGrid => Box::new(
            sendgrid::EcdsaVerifier::new(secrets).ok_or_else(|| invalid("SendGrid's verification key, in base64"))?,
        ),
        EmailProvider::Mailgun => Box::new(mailgun::SignatureVerifier::new(secrets)),
        EmailProvider::Ses => {
            Box::new(ses::SnsVerifier::new(settings, secrets)?.ok_or_else(|| invalid("the ARN of an SNS topic"))?)
        }
        EmailProvider::EmailBump | EmailProvider::Smtp => return Ok(None),
    }))
}

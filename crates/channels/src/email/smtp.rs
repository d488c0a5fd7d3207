//! Any SMTP server. Each command is sent separately, because only the failing `SmtpStep` distinguishes a failure that is
//! safe to retry from one after which the server may have accepted the message.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use billhook_config::{ProviderSettings, SmtpTls, require};
use billhook_domain::{Email, Mailbox, MessageId, SendOutcome};
use lettre::Address;
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{AsyncSmtpConnection, TlsParameters};
use lettre::transport::smtp::commands::{Data, Mail, Rcpt};
use lettre::transport::smtp::extension::{ClientId, Extension, MailParameter};
use tokio::time::{Instant, timeout_at};

use crate::adapter::{
    Adapter, CallResult, Error, account_error, ambiguous_error, permanent_error, sender_refused, transient_error,
};
use crate::email::mime;
use crate::smtp_reply::{RefusalCause, classify_refusal};

/// How long an idle connection may be reused. Servers drop idle connections, so older ones are discarded.
const MAX_IDLE_TIME: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
enum SmtpStep {
    Connect,
    Tls,
    Auth,
    Sender,
    Recipient,
    Data,
    /// From the first byte of the message to the reply to its final dot.
    Body,
}

enum TlsMode {
    StartTls(TlsParameters),
    Implicit(TlsParameters),
    None,
}

pub(crate) struct Smtp {
    server: (String, u16),
    security: TlsMode,
    credentials: Option<Credentials>,
    timeout: Duration,
    idle: Mutex<Vec<(Instant, AsyncSmtpConnection)>>,
}

/// Runs `work` until `deadline`, and classifies its failure by `step`. lettre's timeout covers only connecting, so an
/// unresponsive server would otherwise hang the send.
async fn run_step<T>(
    step: SmtpStep,
    deadline: Instant,
    work: impl Future<Output = Result<T, lettre::transport::smtp::Error>>,
) -> Result<T, SendOutcome> {
    let error = match timeout_at(deadline, work).await {
        Ok(Ok(output)) => return Ok(output),
        Ok(Err(error)) => Some(error),
        Err(_) => None,
    };
    let Some((error, status)) = error.as_ref().and_then(|error| Some((error, u16::from(error.status()?)))) else {
        let code = format!("smtp_{step}_{}", if error.is_some() { "broken" } else { "timeout" });
        // lettre reports a client error when the server lacks STARTTLS or a supported AUTH mechanism.
        let is_unsupported = error.is_some_and(|error| error.is_client());
        return Err(match step {
            SmtpStep::Body => ambiguous_error(code),
            SmtpStep::Tls | SmtpStep::Auth if is_unsupported => account_error(format!("smtp_{step}_unsupported")),
            _ => transient_error(code),
        });
    };
    let code = format!("smtp_{step}_{status}");
    let reply = std::error::Error::source(error).map_or_default(ToString::to_string);
    Err(match (step, classify_refusal(&reply)) {
        _ if error.is_transient() => transient_error(code),
        _ if matches!(status, 530 | 534 | 535) => account_error(code),
        (SmtpStep::Connect | SmtpStep::Tls | SmtpStep::Auth, _) | (_, RefusalCause::Account) => account_error(code),
        // Servers often defer rejecting a sender until RCPT or DATA.
        (SmtpStep::Sender, _) | (_, RefusalCause::Sender) => sender_refused(code),
        (SmtpStep::Recipient, RefusalCause::UnknownRecipient) => SendOutcome::Undeliverable { code },
        (SmtpStep::Recipient | SmtpStep::Data | SmtpStep::Body, _) => permanent_error(code),
    })
}

/// Returns the header that disables link tracking at the relay `host`, or `""` if none is known.
fn get_no_tracking_header(host: &str) -> &'static str {
    match host.rsplit('.').nth(1) {
        Some("postmarkapp") => "X-PM-TrackLinks: None\r\n",
        Some("mailgun") => "X-Mailgun-Track: no\r\n",
        Some("sendgrid") => "X-SMTPAPI: {\"filters\":{\"clicktrack\":{\"settings\":{\"enable\":0}}}}\r\n",
        _ => "",
    }
}

impl Smtp {
    pub(crate) fn new(settings: &ProviderSettings, timeout: Duration) -> Result<Self, Error> {
        billhook_runtime::http::choose_tls_provider();
        let host: String = require!(settings, host)?;
        let (security, default_port) = match settings.tls {
            SmtpTls::StartTls => (TlsMode::StartTls(TlsParameters::new(host.clone())?), 587),
            SmtpTls::Implicit => (TlsMode::Implicit(TlsParameters::new(host.clone())?), 465),
            SmtpTls::None => (TlsMode::None, 25),
        };
        let credentials = match settings.username.clone() {
            Some(username) => Some(Credentials::new(username, require!(settings, password)?.expose().to_owned())),
            None => None,
        };
        let server = (host, settings.port.unwrap_or(default_port));
        Ok(Self { server, security, credentials, timeout, idle: Mutex::default() })
    }

    async fn connect(&self, name: &str, deadline: Instant) -> Result<AsyncSmtpConnection, SendOutcome> {
        let name = ClientId::Domain(name.to_owned());
        let tls = if let TlsMode::Implicit(tls) = &self.security { Some(tls.clone()) } else { None };
        let connecting =
            AsyncSmtpConnection::connect_tokio1((self.server.0.as_str(), self.server.1), None, &name, tls, None);
        let mut connection = run_step(SmtpStep::Connect, deadline, connecting).await?;
        if let TlsMode::StartTls(tls) = &self.security {
            run_step(SmtpStep::Tls, deadline, connection.starttls(tls.clone(), &name)).await?;
        }
        if let Some(credentials) = &self.credentials {
            run_step(SmtpStep::Auth, deadline, connection.auth(DEFAULT_MECHANISMS, credentials)).await?;
        }
        Ok(connection)
    }

    /// Returns an idle or new connection on which the server has accepted `MAIL FROM` for `from`.
    async fn begin_transaction(
        &self,
        from: &Address,
        needs_utf8: bool,
        deadline: Instant,
    ) -> Result<AsyncSmtpConnection, SendOutcome> {
        let mail =
            || Mail::new(Some(from.clone()), needs_utf8.then_some(MailParameter::SmtpUtfEight).into_iter().collect());
        let idle_connection = {
            let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
            idle.retain(|(since, _)| since.elapsed() < MAX_IDLE_TIME);
            idle.pop()
        };
        // A failure on an idle connection says nothing about the message, so fall back to a new connection.
        if let Some((_, mut connection)) = idle_connection
            && run_step(SmtpStep::Sender, deadline, connection.command(mail())).await.is_ok()
        {
            return Ok(connection);
        }
        let mut connection = self.connect(from.domain(), deadline).await?;
        if needs_utf8 && !connection.server_info().supports_feature(Extension::SmtpUtfEight) {
            return Err(permanent_error("smtp_no_smtputf8"));
        }
        run_step(SmtpStep::Sender, deadline, connection.command(mail())).await?;
        Ok(connection)
    }
}

#[async_trait]
impl Adapter for Smtp {
    fn can_confirm_sends(&self) -> bool {
        false
    }

    async fn check(&self, from: &Mailbox) -> CallResult<bool> {
        let from: Address = from.address.parse().map_err(|_| permanent_error(SendOutcome::INVALID_ADDRESS))?;
        let deadline = Instant::now() + self.timeout;
        let mut connection = self.begin_transaction(&from, false, deadline).await?;
        // The server has accepted the credentials and the sender, so the result of QUIT is irrelevant.
        let _ = timeout_at(deadline, connection.quit()).await;
        Ok(true)
    }

    async fn send(&self, id: MessageId, email: &Email, to: &str) -> CallResult<Option<String>> {
        let start = Instant::now();
        // The steps before the body get a third of the timeout. A slow greeting is then retried, instead of causing a
        // timeout during the body, which would make the send ambiguous.
        let (envelope_deadline, deadline) = (start + self.timeout / 3, start + self.timeout);
        let message =
            mime::build_mime_message(id, email, to).ok_or_else(|| permanent_error(SendOutcome::INVALID_ADDRESS))?;
        let (Some(from), [to]) = (message.envelope().from(), message.envelope().to()) else {
            return Err(permanent_error(SendOutcome::INVALID_ADDRESS));
        };
        let mut connection =
            self.begin_transaction(from, !(from.user().is_ascii() && to.user().is_ascii()), envelope_deadline).await?;
        run_step(SmtpStep::Recipient, envelope_deadline, connection.command(Rcpt::new(to.clone(), Vec::new()))).await?;
        if let Some(archive) = email.archive.as_ref().and_then(|archive| archive.parse().ok()) {
            match run_step(SmtpStep::Recipient, envelope_deadline, connection.command(Rcpt::new(archive, Vec::new())))
                .await
            {
                // The code has no SMTP status, so the connection itself has failed.
                Err(outcome) if outcome.code().is_some_and(|code| !code.ends_with(char::is_numeric)) => {
                    return Err(outcome);
                }
                // A rejected archive address must not block the customer's email.
                Err(outcome) => tracing::warn!(code = outcome.code(), "the server refused the archive address"),
                Ok(_) => {}
            }
        }
        run_step(SmtpStep::Data, envelope_deadline, connection.command(Data)).await?;
        let bytes = [get_no_tracking_header(&self.server.0).as_bytes(), &message.formatted()].concat();
        let reply = run_step(SmtpStep::Body, deadline, connection.message(&bytes)).await?;
        if !reply.has_code(250) {
            return Err(ambiguous_error(format!("smtp_body_{}", reply.code())));
        }
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).push((Instant::now(), connection));
        Ok(None)
    }
}

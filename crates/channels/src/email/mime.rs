//! Builds an email's headers, and the MIME message for providers that take raw messages.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use billhook_domain::{Email, Mailbox, MessageId};
use lettre::message::header::{ContentTransferEncoding, ContentType, HeaderName, HeaderValue};
use lettre::message::{Attachment, Body, Message, MultiPart, SinglePart};

fn encode_domain(mailbox: &Mailbox) -> String {
    idna::domain_to_ascii(mailbox.domain()).unwrap_or_else(|_| mailbox.domain().to_owned())
}

/// Returns the headers that billhook adds to an email.
pub(crate) fn build_headers(id: MessageId, email: &Email) -> BTreeMap<&'static str, String> {
    BTreeMap::from([
        ("Message-ID", format!("<{id}@{}>", encode_domain(&email.from))),
        // These two headers suppress out-of-office replies.
        ("Auto-Submitted", "auto-generated".into()),
        ("X-Auto-Response-Suppress", "OOF, AutoReply".into()),
    ])
}

fn build_mailbox(mailbox: &Mailbox) -> Option<lettre::message::Mailbox> {
    let user = mailbox.address.split('@').next()?;
    Some(lettre::message::Mailbox::new(mailbox.name.clone(), lettre::Address::new(user, encode_domain(mailbox)).ok()?))
}

/// Builds the MIME message. The bytes are deterministic: the date is `email.date`, and the boundaries derive from `id`.
pub(crate) fn build_mime_message(id: MessageId, email: &Email, to: &str) -> Option<Message> {
    build_with(id, email, to, build_headers(id, email))
}

pub(crate) fn build_with(
    id: MessageId,
    email: &Email,
    to: &str,
    headers: BTreeMap<&'static str, String>,
) -> Option<Message> {
    let mut builder =
        Message::builder().from(build_mailbox(&email.from)?).to(to.parse::<lettre::Address>().ok()?.into());
    if let Some(reply_to) = &email.reply_to {
        builder = builder.reply_to(build_mailbox(reply_to)?);
    }
    for address in &email.cc {
        builder = builder.cc(build_mailbox(&Mailbox::parse(address)?)?);
    }
    for (name, value) in headers {
        builder = builder.raw_header(HeaderValue::new(HeaderName::new_from_ascii_str(name), value));
    }
    let part = |kind: ContentType, body: &String| {
        SinglePart::builder().header(kind).header(ContentTransferEncoding::QuotedPrintable).body(body.clone())
    };
    // `=_` can occur in neither quoted-printable nor base64.
    let parts =
        MultiPart::alternative().boundary(format!("=_a{id}")).singlepart(part(ContentType::TEXT_PLAIN, &email.text));
    let mut parts = parts.singlepart(part(ContentType::TEXT_HTML, &email.html));
    if let Some(file) = &email.attachment {
        let bytes =
            Body::new_with_encoding(STANDARD.decode(&file.base64).ok()?, ContentTransferEncoding::Base64).ok()?;
        let attachment = Attachment::new(file.name.clone()).body(bytes, ContentType::parse(file.content_type()).ok()?);
        parts = MultiPart::mixed().boundary(format!("=_m{id}")).multipart(parts).singlepart(attachment);
    }
    builder.date(email.date.try_into().ok()?).subject(&email.subject).multipart(parts).ok()
}

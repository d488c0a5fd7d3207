//! The `message_bodies` and `dictionaries` tables: rendered emails, compressed and encrypted.

use billhook_domain::{Channel, Email, Mailbox, MessageId, Payload, SlackPost, Sms, WebhookRequest};
use jiff::Timestamp;
use ring::digest::{SHA256, digest};

use crate::{Error, Keyring, Result, Tx, collect_column};

/// A typical email, used as the compression dictionary for the others.
pub struct Dictionary {
    id: i64,
    bytes: Vec<u8>,
    ciphertext: Vec<u8>,
}

pub struct EncryptedBody {
    message: MessageId,
    attempt: u32,
    ciphertext: Vec<u8>,
}

const DICTIONARY_LABEL: &str = "dictionary";

fn build_aead_label(message: MessageId) -> String {
    format!("message/{message}")
}

/// Serializes `email` as one line of JSON followed by the raw HTML, which would be slow to escape.
fn serialize_email(email: &mut Email) -> Result<Vec<u8>> {
    let html = std::mem::take(&mut email.html);
    let mut bytes = Vec::with_capacity(html.len() + 2 * email.text.len() + 1024);
    let written = serde_json::to_writer(&mut bytes, email);
    bytes.push(b'\n');
    bytes.extend_from_slice(html.as_bytes());
    email.html = html;
    written.map(|()| bytes).map_err(|error| Error::invalid_data("message_bodies.sealed", "a new email", error))
}

/// Converts a payload that is not an email to the stored format, which has an email's fields for every channel.
fn to_stored_form(to: &str, subject: &str, text: &str, date: Timestamp) -> Email {
    let from = Mailbox { name: None, address: String::new() };
    let (to, subject, text) = (to.to_owned(), subject.to_owned(), text.to_owned());
    Email {
        from,
        to,
        reply_to: None,
        date,
        subject,
        text,
        html: String::new(),
        archive: None,
        attachment: None,
        cc: Vec::new(),
    }
}

fn from_stored_form(channel: Channel, stored: Email) -> Payload {
    match channel {
        Channel::Email | Channel::Draft | Channel::Staff => Payload::Email(Box::new(stored)),
        Channel::Sms => Payload::Sms(Sms { to: stored.to, text: stored.text }),
        Channel::Slack => Payload::Slack(SlackPost { title: stored.subject, text: stored.text }),
        Channel::Webhook => {
            Payload::Webhook(WebhookRequest { destination: stored.to, webhook_id: stored.subject, json: stored.text })
        }
    }
}

fn deserialize_email(bytes: &[u8]) -> Option<Email> {
    let mut parts = str::from_utf8(bytes).ok()?.splitn(2, '\n');
    let mut email: Email = serde_json::from_str(parts.next()?).ok()?;
    email.html.extend(parts);
    Some(email)
}

impl Dictionary {
    pub fn new(keyring: &Keyring, mut sample: Email) -> Result<Self> {
        let bytes = serialize_email(&mut sample)?;
        let id = digest(&SHA256, &bytes).as_ref().first_chunk().copied().map(i64::from_be_bytes);
        Ok(Self { id: id.unwrap_or_default(), ciphertext: keyring.bodies.encrypt(DICTIONARY_LABEL, &bytes)?, bytes })
    }

    /// Serializes, compresses and encrypts `payload`, which is unchanged on return despite the `&mut`.
    pub fn encrypt_body(
        &self,
        keyring: &Keyring,
        message: MessageId,
        attempt: u32,
        payload: &mut Payload,
        now: Timestamp,
    ) -> Result<EncryptedBody> {
        let email = match payload {
            Payload::Email(email) => &mut **email,
            Payload::Sms(sms) => &mut to_stored_form(&sms.to, "", &sms.text, now),
            Payload::Slack(post) => &mut to_stored_form("Slack", &post.title, &post.text, now),
            Payload::Webhook(request) => {
                &mut to_stored_form(&request.destination, &request.webhook_id, &request.json, now)
            }
        };
        Ok(EncryptedBody {
            message,
            attempt,
            ciphertext: keyring.bodies.encrypt_with_dictionary(
                &self.bytes,
                &build_aead_label(message),
                &serialize_email(email)?,
            )?,
        })
    }
}

impl Tx {
    /// Stores `emails`, replacing the bodies of earlier attempts, which a provider definitely rejected. `dictionary` is
    /// inserted with every batch, so that a restore cannot leave a running mailer's bodies without it.
    pub async fn insert_bodies(&mut self, dictionary: &Dictionary, emails: &[EncryptedBody]) -> Result<()> {
        if emails.is_empty() {
            return Ok(());
        }
        sqlx::query!(
            "WITH dictionary AS (
                INSERT INTO dictionaries (id, sealed) VALUES ($4, $5) ON CONFLICT DO NOTHING
            ), refused AS (
                DELETE FROM message_bodies b USING unnest($1::uuid[], $2::int[]) AS email (message_id, attempt)
                WHERE email.attempt > 1 AND b.message_id = email.message_id AND b.attempt < email.attempt
            )
            INSERT INTO message_bodies (message_id, attempt, sealed, dictionary)
            SELECT unnest($1), unnest($2), unnest($3::bytea[]), $4 ON CONFLICT DO NOTHING",
            &collect_column(emails, |email| email.message.0),
            &collect_column(emails, |email| email.attempt.cast_signed()),
            collect_column(emails, |email| email.ciphertext.as_slice()) as _,
            dictionary.id,
            dictionary.ciphertext,
        )
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }

    /// Returns the payload of the latest attempt of `message`, which must be stored.
    pub async fn load_payload(&mut self, keyring: &Keyring, message: MessageId, channel: Channel) -> Result<Payload> {
        let stored = self.load_body(keyring, message).await?;
        Ok(from_stored_form(
            channel,
            stored.ok_or_else(|| Error::invalid_data("message_bodies", message, "there is no row"))?,
        ))
    }

    /// Returns the most recently stored email of `message`, or `None` if none is stored.
    pub async fn load_body(&mut self, keyring: &Keyring, message: MessageId) -> Result<Option<Email>> {
        let row = sqlx::query!(
            "SELECT sealed, (SELECT sealed FROM dictionaries WHERE id = b.dictionary) AS dictionary
             FROM message_bodies b WHERE message_id = $1 ORDER BY attempt DESC LIMIT 1",
            message.0
        );
        let Some(row) = row.fetch_optional(&mut *self.0).await? else { return Ok(None) };
        let dictionary =
            row.dictionary.map_or(Some(Vec::new()), |ciphertext| keyring.bodies.decrypt(DICTIONARY_LABEL, ciphertext));
        let bytes = dictionary
            .and_then(|bytes| keyring.bodies.decrypt_with_dictionary(&bytes, &build_aead_label(message), row.sealed));
        bytes
            .as_deref()
            .and_then(deserialize_email)
            .map(Some)
            .ok_or_else(|| Error::invalid_data("message_bodies.sealed", message, "decryption or decoding failed"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_email_deserializes_with_inline_or_trailing_html() {
        let json = r#"{"from":{"name":null,"address":"a@b.example"},"to":"c@d.example","reply_to":null,
            "date":"2026-03-02T10:00:00Z","subject":"Zoë","text":"one\ntwo","html":"<p>\n\"three\"\n"}"#;
        let mut email = deserialize_email(json.replace('\n', "").as_bytes()).unwrap();
        assert_eq!((&*email.text, &*email.html), ("one\ntwo", "<p>\n\"three\"\n"));
        assert_eq!(deserialize_email(&serialize_email(&mut email).unwrap()), Some(email));
    }
}

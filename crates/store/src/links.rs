//! The `links` table, and the signed tokens that identify its rows.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use billhook_domain::{AccountContext, Id, LinkPurpose, MessageId, Scope};
use jiff::Timestamp;
use ring::hmac;
use uuid::Uuid;

use crate::{Keyring, Result, Store, Tx, collect_column, to_sql};

fn build_signed_text(message: MessageId, purpose: LinkPurpose) -> String {
    format!("{}/{message}", <&str>::from(purpose))
}

impl Keyring {
    /// Encodes the message id, which reveals no Stripe id, and a signature over that id and `purpose`.
    pub fn create_link_token(&self, message: MessageId, purpose: LinkPurpose) -> String {
        let tag = hmac::sign(&self.links, build_signed_text(message, purpose).as_bytes());
        URL_SAFE_NO_PAD.encode([message.0.as_bytes(), tag.as_ref()].concat())
    }

    /// Returns the CSRF token for `text` in the console's forms. Only services with this database's keys can derive it.
    pub fn create_form_token(&self, text: &str) -> String {
        URL_SAFE_NO_PAD.encode(hmac::sign(&self.links, format!("form/{text}").as_bytes()))
    }

    pub fn is_form_token(&self, token: &str, text: &str) -> bool {
        let tag = URL_SAFE_NO_PAD.decode(token).unwrap_or_default();
        hmac::verify(&self.links, format!("form/{text}").as_bytes(), &tag).is_ok()
    }

    /// Returns the message id in `token`, or `None` unless this keyring signed it for `purpose`.
    pub fn verify_link(&self, token: &str, purpose: LinkPurpose) -> Option<MessageId> {
        let bytes = URL_SAFE_NO_PAD.decode(token).ok()?;
        let (id, tag) = bytes.split_first_chunk()?;
        let message = MessageId(Uuid::from_bytes(*id));
        hmac::verify(&self.links, build_signed_text(message, purpose).as_bytes(), tag).ok().map(|()| message)
    }
}

pub struct NewLink {
    pub message: MessageId,
    pub customer: Option<Id>,
    pub brand: Option<String>,
    pub expires_at: Timestamp,
}

pub struct Link {
    pub message: MessageId,
    pub account_context: AccountContext,
    pub object: Id,
    pub customer: Option<Id>,
    pub brand: Option<String>,
    /// Whether the link is neither expired nor revoked.
    pub works: bool,
}

impl Store {
    pub async fn load_link(&self, message: MessageId) -> Result<Option<Link>> {
        let row = sqlx::query!(
            r#"SELECT t.scope, t.home, t.object_id, l.customer_id, l.brand,
                      l.revoked_at IS NULL AND l.expires_at > billhook_now() AS "works!"
               FROM links l JOIN messages m ON m.id = l.message_id JOIN transitions t ON t.id = m.transition_id
               WHERE l.message_id = $1"#,
            message.0,
        )
        .fetch_optional(&self.pool)
        .await?;
        Ok(row.map(|row| Link {
            message,
            account_context: AccountContext { scope: Scope::parse(&row.scope), config_account_id: row.home.into() },
            object: row.object_id.into(),
            customer: row.customer_id.map(Id::from),
            brand: row.brand,
            works: row.works,
        }))
    }
}

impl Tx {
    /// Revokes the existing links of the message or customer `id`. Returns the number of messages affected.
    pub async fn revoke_links(&mut self, id: &str) -> Result<u64> {
        let revoked = sqlx::query!(
            "UPDATE links SET revoked_at = billhook_now() WHERE (message_id = $1 OR customer_id = $2) AND revoked_at IS NULL",
            id.parse::<Uuid>().ok(),
            id,
        );
        Ok(revoked.execute(&mut *self.0).await?.rows_affected())
    }

    pub async fn insert_links(&mut self, links: &[NewLink]) -> Result<()> {
        if links.is_empty() {
            return Ok(());
        }
        sqlx::query!(
            "INSERT INTO links (message_id, customer_id, brand, expires_at)
             SELECT * FROM unnest($1::uuid[], $2::text[], $3::text[], $4::timestamptz[])
             ON CONFLICT (message_id) DO UPDATE SET brand = excluded.brand, expires_at = excluded.expires_at",
            &collect_column(links, |link| link.message.0),
            collect_column(links, |link| link.customer.as_deref()) as _,
            collect_column(links, |link| link.brand.as_deref()) as _,
            &collect_column(links, |link| to_sql(link.expires_at)),
        )
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }
}

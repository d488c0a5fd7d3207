//! The `deliveries`, `delivery_webhooks` and `webhook_tokens` tables.

use billhook_domain::{DeliveryEvent, MessageId};
use uuid::Uuid;

use crate::{Keyring, Result, Tx, collect_column, to_sql};

impl Tx {
    /// Stores `delivery_events` and, if any is new, the webhook's `body`. Returns the number of new delivery events.
    pub async fn insert_deliveries(
        &mut self,
        keyring: &Keyring,
        provider: &str,
        body: &[u8],
        delivery_events: &[(MessageId, &DeliveryEvent)],
    ) -> Result<i64> {
        let id = Uuid::new_v4();
        let inserted = sqlx::query_scalar!(
            r#"WITH new AS (
                INSERT INTO deliveries (message_id, status, occurred_at, webhook_id)
                SELECT *, $4 FROM unnest($1::uuid[], $2::text[], $3::timestamptz[]) ON CONFLICT DO NOTHING RETURNING 1
            ), webhook AS (
                INSERT INTO delivery_webhooks (id, provider, sealed) SELECT $4, $5, $6 WHERE EXISTS (SELECT FROM new)
            )
            SELECT count(*) AS "count!" FROM new"#,
            &collect_column(delivery_events, |(message, _)| message.0),
            collect_column(delivery_events, |(_, delivery_event)| <&str>::from(delivery_event.status)) as _,
            &collect_column(delivery_events, |(_, delivery_event)| to_sql(delivery_event.at)),
            id,
            provider,
            keyring.bodies.encrypt(&format!("delivery/{id}"), body)?,
        );
        Ok(inserted.fetch_one(&mut *self.0).await?)
    }

    /// Binds `token` to `body` on first use. Returns `false` if `token` is already bound to a different body. A token
    /// is deleted once its signature is too old to be accepted.
    pub async fn bind_token(&mut self, token: &str, body: &[u8]) -> Result<bool> {
        let digest = ring::digest::digest(&ring::digest::SHA256, body);
        let is_same = sqlx::query_scalar!(
            r#"WITH old AS (
                DELETE FROM webhook_tokens WHERE token IN (
                    SELECT token FROM webhook_tokens WHERE seen_at < billhook_now() - interval '3 days' AND token <> $1
                    LIMIT 10 FOR UPDATE SKIP LOCKED
                )
            )
            INSERT INTO webhook_tokens AS t (token, body_digest) VALUES ($1, $2)
            ON CONFLICT (token) DO UPDATE SET token = t.token RETURNING body_digest = $2 AS "is_same!""#,
            token,
            digest.as_ref(),
        );
        Ok(is_same.fetch_one(&mut *self.0).await?)
    }
}

//! The `tokens` and `sessions` tables. Only digests of their secrets are stored.

use std::time::Duration;

use crate::{Result, Store, Time, Tx};

#[derive(Clone, Debug)]
pub struct TokenRow {
    pub name: String,
    pub role: String,
    pub created_at: Time,
    pub revoked_at: Option<Time>,
}

impl Store {
    pub async fn list_tokens(&self) -> Result<Vec<TokenRow>> {
        let rows = sqlx::query_as!(
            TokenRow,
            r#"SELECT name, role, created_at AS "created_at: Time", revoked_at AS "revoked_at: Time"
               FROM tokens ORDER BY revoked_at DESC, name"#
        );
        Ok(rows.fetch_all(&self.pool).await?)
    }

    /// Returns the name and role of the token with `digest`, or `None` if it is unknown or revoked.
    pub async fn find_token(&self, digest: &[u8]) -> Result<Option<(String, String)>> {
        let row = sqlx::query!("SELECT name, role FROM tokens WHERE digest = $1 AND revoked_at IS NULL", digest);
        Ok(row.fetch_optional(&self.pool).await?.map(|row| (row.name, row.role)))
    }

    pub async fn open_session(&self, digest: &[u8], token_digest: &[u8], lifetime: Duration) -> Result<()> {
        sqlx::query!(
            "INSERT INTO sessions (digest, token_digest, expires_at) VALUES ($1, $2, billhook_now() + make_interval(secs => $3))",
            digest,
            token_digest,
            lifetime.as_secs_f64(),
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Returns the digest of the token that opened the session `digest`, or `None` if the session has ended.
    pub async fn find_session(&self, digest: &[u8]) -> Result<Option<Vec<u8>>> {
        let token = sqlx::query_scalar!(
            "SELECT token_digest FROM sessions WHERE digest = $1 AND expires_at > billhook_now()",
            digest
        );
        Ok(token.fetch_optional(&self.pool).await?)
    }

    pub async fn close_session(&self, digest: &[u8]) -> Result<()> {
        sqlx::query!("DELETE FROM sessions WHERE digest = $1", digest).execute(&self.pool).await?;
        Ok(())
    }
}

impl Tx {
    /// Inserts a token. Returns `false` if `name` is already in use.
    pub async fn insert_token(&mut self, digest: &[u8], name: &str, role: &str) -> Result<bool> {
        let inserted = sqlx::query!(
            "INSERT INTO tokens (digest, name, role) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
            digest,
            name,
            role
        );
        Ok(inserted.execute(&mut *self.0).await?.rows_affected() > 0)
    }

    /// Revokes the token called `name`. Returns `false` if no active token has that name.
    pub async fn revoke_token(&mut self, name: &str) -> Result<bool> {
        let revoked =
            sqlx::query!("UPDATE tokens SET revoked_at = billhook_now() WHERE name = $1 AND revoked_at IS NULL", name);
        Ok(revoked.execute(&mut *self.0).await?.rows_affected() > 0)
    }
}

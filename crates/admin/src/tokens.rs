//! Named tokens and sessions.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::digest::{SHA256, digest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{TokenRow, convert_rows};
use crate::audit_log::{ActionResult, TargetRequest};
use crate::roles::{Actor, Role};
use crate::{Admin, AuditEntry, Error, Result};

/// The actor name of requests that use BILLHOOK_ADMIN_TOKEN.
pub const ADMIN: &str = "admin";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    /// The actor name that the audit log records for this token's actions.
    pub name: String,
    pub role: Role,
    pub reason: String,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "MadeToken")]
pub struct CreatedToken {
    pub name: String,
    pub role: Role,
    /// It is shown only this once.
    pub token: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Tokens {
    pub items: Vec<TokenRow>,
}

/// Returns the SHA-256 digest that is stored and compared instead of `secret`, so that timing reveals nothing.
pub fn hash_token(secret: &str) -> Vec<u8> {
    digest(&SHA256, secret.as_bytes()).as_ref().to_vec()
}

/// Returns 256 random bits in base64 after `prefix`, which identifies the secret to people and secret scanners.
pub fn new_secret(prefix: &str) -> String {
    format!("{prefix}{}", URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>()))
}

impl Admin {
    pub async fn list_tokens(&self) -> Result<Tokens> {
        Ok(Tokens { items: convert_rows(self.store.list_tokens().await?) })
    }

    pub async fn create_token(&self, actor: &Actor, NewToken { name, role, reason }: NewToken) -> Result<CreatedToken> {
        let name = name.trim().to_owned();
        // Colons are rejected, so that a token cannot impersonate a command-line or single sign-on user.
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || " .-_@+".contains(c));
        if !is_plain || !name.starts_with(char::is_alphanumeric) || name.len() > 100 || name.eq_ignore_ascii_case(ADMIN)
        {
            return Err(Error::Invalid(format!(
                "a token's name has up to 100 letters, digits, spaces and .-_@+, starts with a letter or digit, and is not \"{ADMIN}\""
            )));
        }
        let (token, target) = (new_secret("bh_"), format!("{name} ({})", <&str>::from(role)));
        let audit_entry = AuditEntry::new(actor, "create_token", &target, &reason)?;
        let mut tx = self.store.begin().await?;
        if !tx.insert_token(&hash_token(&token), &name, role.into()).await? {
            return Err(Error::Conflict(format!("there is already a token named {name}; revoke it first")));
        }
        audit_entry.commit(tx, 1, &[]).await?;
        Ok(CreatedToken { name, role, token })
    }

    pub async fn revoke_token(
        &self,
        actor: &Actor,
        TargetRequest { id, reason }: TargetRequest,
    ) -> Result<ActionResult> {
        let audit_entry = AuditEntry::new(actor, "revoke_token", &id, &reason)?;
        let mut tx = self.store.begin().await?;
        if !tx.revoke_token(id.trim()).await? {
            return Err(Error::NotFound(format!("there is no active token named {id}")));
        }
        audit_entry.commit(tx, 1, &[]).await
    }

    /// Returns the actor for the token digest `token`, or `None` if the token is unknown or revoked.
    pub async fn find_token_holder(&self, token: &[u8]) -> Result<Option<Actor>> {
        Ok(self.store.find_token(token).await?.and_then(|(name, role)| Some(Actor { name, role: role.parse().ok()? })))
    }

    /// Opens a session of duration `lifetime` for the token digest `token`, and returns the session's secret.
    pub async fn open_session(&self, token: &[u8], lifetime: Duration) -> Result<String> {
        let secret = new_secret("");
        self.store.open_session(&hash_token(&secret), token, lifetime).await?;
        Ok(secret)
    }
}

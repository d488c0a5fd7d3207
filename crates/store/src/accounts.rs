//! The `signing_secrets` and `api_keys` tables, and the main account's id. They record which Stripe account each
//! credential and each stored event history belongs to.

use billhook_domain::{Id, Scope};
use ring::digest::{SHA256, digest};

use crate::{Result, Store, Tx};

/// The SHA-256 digest that is stored instead of a signing secret or an API key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CredentialDigest(pub(crate) [u8; 32]);

impl CredentialDigest {
    pub fn new(credential: &str) -> Self {
        Self(digest(&SHA256, credential.as_bytes()).as_ref().try_into().unwrap_or_default())
    }
}

/// What one event shows about the secret that signed it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SecretUsage {
    pub digest: CredentialDigest,
    /// The configured account whose own endpoint uses the secret. `None` if the event names an account or is a ping.
    pub own_config_account_id: Option<Id>,
    /// Whether the event is a test-mode event of the configured account itself.
    pub is_own_test_event: bool,
}

impl Store {
    /// Records `usage`. A secret's first recorded account never changes, and `signs_test_events` is never cleared.
    pub async fn record_secret_usage(&self, usage: &SecretUsage) -> Result<()> {
        sqlx::query!(
            "INSERT INTO signing_secrets AS s (digest, home, signs_test_events) VALUES ($1, $2, $3)
             ON CONFLICT (digest) DO UPDATE
             SET home = coalesce(s.home, excluded.home), signs_test_events = s.signs_test_events OR excluded.signs_test_events",
            &usage.digest.0,
            usage.own_config_account_id.as_deref(),
            usage.is_own_test_event,
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Returns the accounts that the signing secret or API key with `digest` is known to belong to.
    pub async fn list_credential_owners(&self, digest: CredentialDigest) -> Result<Vec<Id>> {
        let config_account_ids = sqlx::query_scalar!(
            r#"SELECT home AS "home!" FROM signing_secrets WHERE digest = $1 AND home IS NOT NULL
               UNION ALL SELECT home FROM api_keys WHERE digest = $1 AND matches_history"#,
            &digest.0,
        );
        Ok(config_account_ids.fetch_all(&self.pool).await?.into_iter().map(Id::from).collect())
    }

    /// Returns whether the API key matched the history of `config_account_id` at the last comparison. `None` if never compared.
    pub async fn get_key_match(&self, digest: CredentialDigest, config_account_id: &Id) -> Result<Option<bool>> {
        let matches = sqlx::query_scalar!(
            "SELECT matches_history FROM api_keys WHERE digest = $1 AND home = $2",
            &digest.0,
            &**config_account_id
        );
        Ok(matches.fetch_optional(&self.pool).await?)
    }

    pub async fn set_key_match(
        &self,
        digest: CredentialDigest,
        config_account_id: &Id,
        matches_history: bool,
    ) -> Result<()> {
        sqlx::query!(
            "INSERT INTO api_keys (digest, home, matches_history) VALUES ($1, $2, $3)
             ON CONFLICT (digest, home) DO UPDATE SET matches_history = excluded.matches_history",
            &digest.0,
            &**config_account_id,
            matches_history,
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn get_main_account_id(&self) -> Result<Option<Id>> {
        let id = sqlx::query_scalar!("SELECT main_account_id FROM controls WHERE is_the_row");
        Ok(id.fetch_one(&self.pool).await?.map(Id::from))
    }

    pub async fn set_main_account_id(&self, id: &Id) -> Result<()> {
        sqlx::query!("UPDATE controls SET main_account_id = $1", &**id).execute(&self.pool).await?;
        Ok(())
    }

    /// Returns the account id in the hosted URL of the main account's latest paid live invoice.
    pub async fn find_main_account_id_in_invoices(&self) -> Result<Option<Id>> {
        let id = sqlx::query_scalar!(
            r"SELECT substring(o.record::text FROM '//invoice\.stripe\.com/i/(acct_\w+)/')
              FROM (SELECT object_id FROM events WHERE scope = 'live' AND type = 'invoice.paid' AND source = 'webhook'
                    ORDER BY received_at DESC, id DESC LIMIT 1) e
              JOIN objects o ON o.id = e.object_id AND o.scope = 'live'"
        );
        Ok(id.fetch_optional(&self.pool).await?.flatten().map(Id::from))
    }

    /// Whether an interpreter has ever run with `config_account_id` in its settings.
    pub async fn was_account_configured(&self, config_account_id: &Id) -> Result<bool> {
        let row = sqlx::query_scalar!("SELECT home FROM go_lives WHERE home = $1", &**config_account_id);
        Ok(row.fetch_optional(&self.pool).await?.is_some())
    }

    /// Whether any event is stored for the account `config_account_id`, in either mode.
    pub async fn has_history(&self, config_account_id: &Id) -> Result<bool> {
        let scopes = [true, false].map(|livemode| Scope { account: config_account_id.clone(), livemode }.to_string());
        let has_history =
            sqlx::query_scalar!(r#"SELECT EXISTS (SELECT FROM events WHERE scope = ANY($1)) AS "exists!""#, &scopes);
        Ok(has_history.fetch_one(&self.pool).await?)
    }

    /// Returns the object ids of the latest `limit` events that Stripe delivered to `scope` by webhook.
    pub async fn list_delivered_object_ids(&self, scope: &Scope, limit: i64) -> Result<Vec<String>> {
        let ids = sqlx::query_scalar!(
            r#"SELECT object_id AS "id!" FROM events WHERE scope = $1 AND source = 'webhook' AND object_id IS NOT NULL
               ORDER BY received_at DESC, id DESC LIMIT $2"#,
            scope.to_string(),
            limit,
        );
        Ok(ids.fetch_all(&self.pool).await?)
    }
}

impl Tx {
    /// Deletes every recorded signing secret and API key, sets the main account's id, and records `config_account_ids` as
    /// configured. Returns the number of secrets and keys deleted.
    pub async fn reset_account_identities(
        &mut self,
        main_account_id: Option<&str>,
        config_account_ids: &[String],
    ) -> Result<usize> {
        let count = sqlx::query_scalar!(
            r#"WITH control AS (UPDATE controls SET main_account_id = $1),
                    accounts AS (INSERT INTO go_lives (home) SELECT unnest($2::text[]) ON CONFLICT DO NOTHING),
                    secrets AS (DELETE FROM signing_secrets RETURNING 1), keys AS (DELETE FROM api_keys RETURNING 1)
               SELECT count(*) AS "count!" FROM (TABLE secrets UNION ALL TABLE keys) deleted"#,
            main_account_id,
            config_account_ids,
        );
        Ok(count.fetch_one(&mut *self.0).await?.unsigned_abs() as usize)
    }
}

//! The `catch_ups` table, and the queries on other tables that the comparison with Stripe needs.

use std::collections::HashSet;

use billhook_domain::{AccountContext, Id, Scope};
use jiff::Timestamp;

use crate::{Result, Store, from_sql, to_sql};

pub struct CatchUpProgress {
    /// When billhook took over the scope. It does not notify customers of anything earlier.
    pub began_at: Timestamp,
    pub listed_until: Option<Timestamp>,
    pub compared_at: Option<Timestamp>,
}

impl Store {
    /// Returns the progress of `scope`. The first call sets `began_at` to the arrival time of the scope's first event,
    /// or to now if there is none.
    pub async fn get_catch_up_progress(&self, scope: &Scope) -> Result<CatchUpProgress> {
        let scope = scope.to_string();
        sqlx::query!(
            "INSERT INTO catch_ups (scope, began_at)
             SELECT $1, coalesce((SELECT min(received_at) FROM events WHERE scope = $1), billhook_now())
             WHERE NOT EXISTS (SELECT FROM catch_ups WHERE scope = $1) ON CONFLICT DO NOTHING",
            scope,
        )
        .execute(&self.pool)
        .await?;
        let row = sqlx::query!("SELECT began_at, listed_until, compared_at FROM catch_ups WHERE scope = $1", scope);
        let row = row.fetch_one(&self.pool).await?;
        Ok(CatchUpProgress {
            began_at: from_sql(row.began_at),
            listed_until: row.listed_until.map(from_sql),
            compared_at: row.compared_at.map(from_sql),
        })
    }

    pub async fn advance_catch_up(
        &self,
        scope: &Scope,
        listed: Option<Timestamp>,
        compared: Option<Timestamp>,
    ) -> Result<()> {
        sqlx::query!(
            "UPDATE catch_ups SET listed_until = greatest(listed_until, $2), compared_at = greatest(compared_at, $3) WHERE scope = $1",
            scope.to_string(),
            listed.map(to_sql),
            compared.map(to_sql),
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Returns the connected accounts with an event received in the last 90 days.
    pub async fn list_connected_origins(&self) -> Result<Vec<AccountContext>> {
        let mut tx = self.begin_reporting_transaction().await?;
        let rows = sqlx::query!(
            r#"SELECT s.scope AS "scope!", (SELECT home FROM events WHERE id = s.id) AS "home!"
               FROM (SELECT scope, max(id) AS id FROM events
                     WHERE received_at > billhook_now() - interval '90 days' AND scope LIKE '%:%' GROUP BY scope) s"#
        );
        let account_contexts = rows.fetch_all(&mut *tx).await?.into_iter();
        let account_contexts = account_contexts
            .map(|row| AccountContext { scope: Scope::parse(&row.scope), config_account_id: row.home.into() });
        Ok(account_contexts.filter(AccountContext::is_connected).collect())
    }

    /// Records that the active objects in `ids` matched Stripe at `at`. Skips locked rows.
    pub async fn confirm_objects(&self, scope: &Scope, ids: &[&str], at: Timestamp) -> Result<()> {
        sqlx::query!(
            "UPDATE objects SET confirmed_at = greatest(confirmed_at, $3) WHERE ctid = ANY(ARRAY(
                 SELECT ctid FROM objects WHERE id = ANY($2) AND scope = $1 AND is_running FOR UPDATE SKIP LOCKED
             ))",
            scope.to_string(),
            ids as _,
            to_sql(at),
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Returns up to `limit` active objects with ids above `after`, in id order, as `(id, is_invoice)`.
    pub async fn list_active_objects(&self, scope: &Scope, after: &str, limit: i64) -> Result<Vec<(Id, bool)>> {
        let rows = sqlx::query!(
            r#"SELECT id, kind = 'invoice' AS "is_invoice!" FROM objects WHERE scope = $1 AND is_running AND id > $2 ORDER BY id LIMIT $3"#,
            scope.to_string(),
            after,
            limit,
        );
        Ok(rows.fetch_all(&self.pool).await?.into_iter().map(|row| (row.id.into(), row.is_invoice)).collect())
    }

    /// Returns the ids in `invoices` for which an `invoice.paid` event is stored.
    pub async fn list_known_payments(&self, invoices: &[&str]) -> Result<HashSet<String>> {
        if invoices.is_empty() {
            return Ok(HashSet::new());
        }
        let known = sqlx::query_scalar!(
            r#"SELECT object_id AS "id!" FROM events WHERE object_id = ANY($1) AND state <> 'pending' AND type = 'invoice.paid'
               UNION ALL SELECT object_id FROM events WHERE state = 'pending' AND object_id = ANY($1) AND type = 'invoice.paid'"#,
            invoices as _,
        );
        Ok(known.fetch_all(&self.pool).await?.into_iter().collect())
    }

    /// Counts the `invoice.paid` events that `scopes` received in the last 30 days.
    pub async fn count_recent_payments(&self, scopes: &[Scope]) -> Result<i64> {
        let mut tx = self.begin_reporting_transaction().await?;
        let count = sqlx::query_scalar!(
            r#"SELECT count(*) AS "count!" FROM events
               WHERE received_at > billhook_now() - interval '30 days' AND type = 'invoice.paid' AND scope = ANY($1)"#,
            &crate::collect_column(scopes, Scope::to_string),
        );
        Ok(count.fetch_one(&mut *tx).await?)
    }
}

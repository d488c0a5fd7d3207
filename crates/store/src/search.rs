//! Finds customers and their objects.

use billhook_domain::{Id, Record, Scope};
use jiff::Timestamp;

use crate::{Result, Store, from_json, from_sql};

/// Quotes `term` for use in a `tsquery`.
fn quote_token(term: &str) -> String {
    format!("'{}'", term.replace('\\', "\\\\").replace('\'', "''"))
}

impl Store {
    /// Returns the ids of the customers, or guests' objects, that have the search token `exact`, were mailed at
    /// `address`, or have a token that begins with each of `words`. Better matches come first.
    pub async fn search_owners(&self, exact: &str, address: &str, words: &[String], limit: usize) -> Result<Vec<Id>> {
        let joined = |suffix| words.iter().map(|word| quote_token(word) + suffix).collect::<Vec<_>>().join(" & ");
        let (word_query, prefix_query) = (joined(""), joined(":*"));
        let mut tx = self.begin_reporting_transaction().await?;
        let found = sqlx::query_scalar!(
            r#"SELECT party AS "party!" FROM (
                   (SELECT 1 AS rank, coalesce(customer_id, id) AS party FROM objects WHERE terms @@ $1::text::tsquery LIMIT 500)
                   UNION ALL (SELECT 1, coalesce(customer_id, object_id) FROM messages WHERE other_address = lower($2) LIMIT 500)
                   UNION ALL (SELECT 2, coalesce(customer_id, id) FROM objects WHERE $3 <> '' AND terms @@ $3::text::tsquery LIMIT 500)
                   UNION ALL (SELECT 3, coalesce(customer_id, id) FROM objects WHERE $4 <> '' AND terms @@ $4::text::tsquery LIMIT 500)
                   LIMIT 500
               ) found GROUP BY party ORDER BY min(rank), party LIMIT $5"#,
            quote_token(exact),
            address,
            word_query,
            prefix_query,
            limit as i64,
        );
        Ok(found.fetch_all(&mut *tx).await?.into_iter().map(Id::from).collect())
    }

    /// Returns the records of `ids` in any scope, each with its customer id if it ever had one.
    pub async fn load_objects(&self, ids: &[String]) -> Result<Vec<(Scope, Id, Option<Id>, Record)>> {
        let rows = sqlx::query!(
            r#"SELECT scope, id, customer_id, record::text AS "record!" FROM objects WHERE id = ANY($1)"#,
            ids
        );
        let read = rows.fetch_all(&self.pool).await?.into_iter().map(|row| {
            let record = from_json(&row.record, "objects.record", &row.id)?;
            Ok((Scope::parse(&row.scope), row.id.into(), row.customer_id.map(Id::from), record))
        });
        read.collect()
    }

    /// Returns `ids`, the objects whose customer is in `ids`, and every object that transitively references those.
    pub async fn list_related_object_ids(&self, ids: &[String]) -> Result<Vec<String>> {
        let related_ids = sqlx::query_scalar!(
            r#"WITH RECURSIVE family (id) AS (
                   SELECT unnest($1::text[]) COLLATE "C"
                   UNION SELECT id FROM objects WHERE customer_id = ANY($1)
                   UNION SELECT object_id FROM messages WHERE customer_id = ANY($1)
                   UNION SELECT l.object_id FROM family f JOIN object_links l ON l.link = f.id
               )
               SELECT id AS "id!" FROM family"#,
            ids,
        );
        Ok(related_ids.fetch_all(&self.pool).await?)
    }

    /// Returns the scopes in which `customer` has a record or is referenced by a subscription.
    pub async fn list_object_scopes(&self, customer: &str) -> Result<Vec<String>> {
        let scopes = sqlx::query_scalar!(
            r#"SELECT scope AS "scope!" FROM object_links WHERE link = $1 UNION ALL SELECT scope FROM objects WHERE id = $1"#,
            customer
        );
        Ok(scopes.fetch_all(&self.pool).await?)
    }

    /// Returns the database's time and, from one snapshot, the records of `customer`, their subscriptions and the
    /// scope's test clocks, each with its `confirmed_at`.
    pub async fn load_subscriptions(
        &self,
        scope: &Scope,
        customer: &str,
    ) -> Result<(Timestamp, Vec<(Id, Record, Option<Timestamp>)>)> {
        let rows = sqlx::query!(
            r#"SELECT billhook_now() AS "now!", o.id AS "id?", o.record::text AS record, o.confirmed_at
               FROM (SELECT) AS once LEFT JOIN objects o ON o.scope = $1 AND o.id = ANY(ARRAY(
                   SELECT $2::text UNION ALL SELECT object_id FROM object_links WHERE link = $2 AND scope = $1
                   UNION ALL SELECT id FROM test_clocks WHERE starts_with($1, 'test') AND scope = $1
               ))"#,
            scope.to_string(),
            customer,
        )
        .fetch_all(&self.pool)
        .await?;
        let now = rows.first().map(|row| from_sql(row.now)).unwrap_or_default();
        let found = rows.into_iter().filter_map(|row| Some((row.id?, row.record?, row.confirmed_at)));
        Ok((
            now,
            found
                .map(|(id, json, at)| Ok((Id::from(&*id), from_json(&json, "objects.record", id)?, at.map(from_sql))))
                .collect::<Result<_>>()?,
        ))
    }

    /// Returns up to `limit` subscription and invoice ids of `customer`: active ones first, then the most recent.
    pub async fn list_billing_object_ids(&self, customer: &str, limit: i64) -> Result<Vec<String>> {
        let ids = sqlx::query_scalar!(
            "SELECT id FROM objects WHERE customer_id = $1 AND status IS NOT NULL
             ORDER BY is_running DESC, kind DESC, confirmed_at DESC, id DESC LIMIT $2",
            customer,
            limit,
        );
        Ok(ids.fetch_all(&self.pool).await?)
    }
}

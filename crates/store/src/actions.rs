//! The `actions` and `action_subjects` tables: the audit log.

use crate::{Result, Store, Time, Tx};

#[derive(Clone, Debug)]
pub struct ActionRow {
    pub id: i64,
    pub at: Time,
    pub actor: String,
    pub verb: String,
    /// An id, or the filter of a bulk action.
    pub target: String,
    pub reason: String,
    /// The number of rows that the action changed.
    pub changed: i32,
}

impl Store {
    /// Returns up to `limit` actions with ids below `before`, newest first. With `subjects`, returns only the actions
    /// about any of those ids.
    pub async fn list_actions(
        &self,
        subjects: Option<&[String]>,
        before: Option<i64>,
        limit: usize,
    ) -> Result<Vec<ActionRow>> {
        let mut tx = self.begin_reporting_transaction().await?;
        let rows = sqlx::query_as!(
            ActionRow,
            r#"SELECT id, at AS "at: Time", actor, verb, target, reason, changed FROM actions
               WHERE ($1::text[] IS NULL OR id = ANY(ARRAY(SELECT action_id FROM action_subjects WHERE subject = ANY($1))))
                 AND ($2::bigint IS NULL OR id < $2)
               ORDER BY id DESC LIMIT $3"#,
            subjects,
            before,
            limit as i64,
        );
        Ok(rows.fetch_all(&mut *tx).await?)
    }
}

impl Tx {
    pub async fn insert_action(&mut self, actor: &str, verb: &str, target: &str, reason: &str) -> Result<i64> {
        let id = sqlx::query_scalar!(
            "INSERT INTO actions (actor, verb, target, reason) VALUES ($1, $2, $3, $4) RETURNING id",
            actor,
            verb,
            target,
            reason,
        );
        Ok(id.fetch_one(&mut *self.0).await?)
    }

    /// Returns the id and reason of each action in the audit log whose reason a person typed.
    pub async fn list_action_reasons(&mut self) -> Result<Vec<(i64, String)>> {
        let rows = sqlx::query!(
            "SELECT id, reason FROM actions WHERE reason <> 'erased' AND verb NOT IN ('set_contacts', 'provisioned')"
        );
        Ok(rows.fetch_all(&mut *self.0).await?.into_iter().map(|row| (row.id, row.reason)).collect())
    }

    pub async fn erase_action_reasons(&mut self, ids: &[i64]) -> Result<()> {
        sqlx::query!("UPDATE actions SET reason = 'erased' WHERE id = ANY($1)", ids).execute(&mut *self.0).await?;
        Ok(())
    }

    /// Adds `changed` to the change count of the audit log entry `action`, and links the entry to `subjects`.
    pub async fn extend_action(&mut self, action: i64, changed: usize, subjects: &[&str]) -> Result<()> {
        sqlx::query!(
            "WITH subjects AS (
                INSERT INTO action_subjects (subject, action_id) SELECT unnest($3::text[]), $1 ON CONFLICT DO NOTHING
            )
            UPDATE actions SET changed = changed + $2 WHERE id = $1",
            action,
            changed as i32,
            subjects as _,
        )
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }
}

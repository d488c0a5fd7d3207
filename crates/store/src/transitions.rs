//! The `transitions` table.

use billhook_domain::Transition;

use crate::{Result, Tx, collect_column, to_json, to_sql};

impl Tx {
    /// Inserts each transition with the row id of the event that caused it. Duplicates are ignored.
    pub(crate) async fn insert_transitions(&mut self, rows: &[(Transition, Option<i64>)]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        sqlx::query!(
            "INSERT INTO transitions (id, scope, home, name, object_id, customer_id, occurred_at, event_id, fact)
             SELECT unnest($1::uuid[]), unnest($2::text[]), unnest($3::text[]), unnest($4::text[]), unnest($5::text[]),
                    unnest($6::text[]), unnest($7::timestamptz[]), unnest($8::bigint[]), unnest($9::text[])::json
             ON CONFLICT DO NOTHING",
            &collect_column(rows, |(t, _)| t.id()),
            &collect_column(rows, |(t, _)| t.account_context.scope.to_string()),
            collect_column(rows, |(t, _)| &*t.account_context.config_account_id) as _,
            collect_column(rows, |(t, _)| t.fact.name()) as _,
            collect_column(rows, |(t, _)| &*t.object) as _,
            collect_column(rows, |(t, _)| t.customer.as_deref()) as _,
            &collect_column(rows, |(t, _)| to_sql(t.at)),
            collect_column(rows, |(_, event)| *event) as _,
            &rows.iter().map(|(t, _)| to_json(&t.fact, "transitions.fact", t.id())).collect::<Result<Vec<_>>>()?,
        )
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }
}

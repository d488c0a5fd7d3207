//! The `objects`, `object_links` and `test_clocks` tables: the projection.

use billhook_domain::object::{Object, TestClock};
use billhook_domain::{Id, Record, Scope};

use crate::{Result, Tx, collect_column, from_json, to_json, to_sql};

/// `(scope, id)`, with the scope in its stored form.
pub(crate) type Key<'a> = (&'a str, &'a Id);

impl Tx {
    /// Returns the records with the ids in `own`, and those that reference the ids in `linked`.
    pub(crate) async fn load_records(
        &mut self,
        own: &[Key<'_>],
        linked: &[Key<'_>],
    ) -> Result<Vec<(Scope, Id, Record)>> {
        if own.is_empty() && linked.is_empty() {
            return Ok(Vec::new());
        }
        let rows = sqlx::query!(
            r#"SELECT o.scope, o.id, o.record::text AS "record!"
               FROM (
                   SELECT * FROM unnest($1::text[], $2::text[]) AS wanted (scope, id)
                   UNION ALL
                   SELECT scope, unnest(ARRAY(SELECT object_id FROM object_links WHERE link = wanted.link AND scope = wanted.scope))
                   FROM unnest($3::text[], $4::text[]) AS wanted (scope, link)
               ) wanted
               JOIN objects o ON o.id = wanted.id AND o.scope = wanted.scope"#,
            collect_column(own, |key| key.0) as _,
            collect_column(own, |key| &**key.1) as _,
            collect_column(linked, |key| key.0) as _,
            collect_column(linked, |key| &**key.1) as _,
        )
        .fetch_all(&mut *self.0)
        .await?;
        rows.into_iter()
            .map(|row| {
                Ok((Scope::parse(&row.scope), Id::from(&*row.id), from_json(&row.record, "objects.record", row.id)?))
            })
            .collect()
    }

    pub(crate) async fn count_subscriptions(&mut self, scope: &str) -> Result<usize> {
        let count = sqlx::query_scalar!(
            r#"SELECT count(*) AS "n!" FROM objects WHERE kind = 'subscription' AND scope = $1"#,
            scope
        );
        Ok(count.fetch_one(&mut *self.0).await?.unsigned_abs() as usize)
    }

    pub(crate) async fn save_records(&mut self, records: &[(String, &Id, &Record)]) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let mut links = Vec::new();
        for (scope, id, record) in records {
            links.extend(
                record.state().into_iter().flat_map(Object::list_references).map(|link| (&**scope, &**link, &***id)),
            );
        }
        let indexed_fields = collect_column(records, |(.., record)| record.get_indexed_fields());
        sqlx::query!(
            "WITH links AS (
                INSERT INTO object_links (scope, link, object_id)
                SELECT unnest($7::text[]), unnest($8::text[]), unnest($9::text[]) ON CONFLICT DO NOTHING
            ), clocks AS (
                INSERT INTO test_clocks (scope, id, frozen_time)
                SELECT * FROM (SELECT unnest($1::text[]), unnest($2::text[]), unnest($6::timestamptz[]) AS time) c WHERE time IS NOT NULL
                ON CONFLICT (id, scope) DO UPDATE SET frozen_time = excluded.frozen_time
            )
            MERGE INTO objects o
            USING (SELECT unnest($1), unnest($2), unnest($3::text[]), unnest($4::text[]), unnest($5::text[])::json,
                          array_to_tsvector(string_to_array(nullif(unnest($10::text[]), ''), E'\n')), unnest($11::text[]),
                          unnest($12::bool[]), unnest($13::timestamptz[]), unnest($14::timestamptz[]), unnest($15::timestamptz[]),
                          unnest($16::text[]), unnest($17::bigint[]))
                AS n (scope, id, kind, customer_id, json, terms, status, is_running, as_of, expected_at, failed_at, currency, amount)
            ON o.id = n.id AND o.scope = n.scope
            WHEN MATCHED THEN UPDATE
                SET (kind, record, terms, status, is_running, expected_at, failed_at, currency, amount)
                  = (n.kind, n.json, n.terms, n.status, n.is_running, n.expected_at, n.failed_at, n.currency, n.amount),
                    customer_id = coalesce(n.customer_id, o.customer_id),
                    confirmed_at = greatest(n.as_of, o.confirmed_at)
            WHEN NOT MATCHED THEN
                INSERT (scope, id, kind, customer_id, record, terms,
                        status, is_running, confirmed_at, expected_at, failed_at, currency, amount)
                VALUES (n.*)",
            collect_column(records, |(scope, ..)| scope.as_str()) as _,
            collect_column(records, |(_, id, _)| &***id) as _,
            collect_column(records, |(.., record)| record.state().map(<&str>::from)) as _,
            collect_column(records, |(.., record)| record.state().and_then(Object::customer).map(|id| &**id)) as _,
            &records.iter().map(|(_, id, record)| to_json(record, "objects.record", id)).collect::<Result<Vec<_>>>()?,
            collect_column(records, |(.., record)| record.get::<TestClock>().map(|clock| to_sql(clock.frozen_time))) as _,
            collect_column(&links, |link| link.0) as _,
            collect_column(&links, |link| link.1) as _,
            collect_column(&links, |link| link.2) as _,
            &collect_column(records, |(.., record)| Vec::from_iter(record.build_search_tokens()).join("\n")),
            collect_column(&indexed_fields, |s| s.status) as _,
            &collect_column(&indexed_fields, |s| s.is_running),
            collect_column(records, |(.., record)| record.as_of().map(to_sql)) as _,
            collect_column(&indexed_fields, |s| s.expected_at.map(to_sql)) as _,
            collect_column(&indexed_fields, |s| s.failed_at.map(to_sql)) as _,
            collect_column(&indexed_fields, |s| s.amount.as_ref().map(|money| money.currency.code())) as _,
            collect_column(&indexed_fields, |s| s.amount.as_ref().map(|money| money.amount)) as _,
        )
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }
}

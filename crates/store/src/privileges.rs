//! Keeps billhook's tables out of Supabase's public data API, whose roles are granted every new table by default.

use sqlx::{AssertSqlSafe, PgConnection};

use crate::{MIGRATOR, Result, Store};

/// The tables and views that the migrations create. The schema may also hold an application's, which keep their grants.
fn list_relations() -> Vec<&'static str> {
    let lines = MIGRATOR.iter().flat_map(|migration| migration.sql.as_str().lines());
    let definitions = lines.filter_map(|line| line.strip_prefix("CREATE TABLE ").or(line.strip_prefix("CREATE VIEW ")));
    definitions
        .filter_map(|definition| definition.trim_start_matches("IF NOT EXISTS ").split(' ').next())
        .chain(["_sqlx_migrations"])
        .collect()
}

/// Returns each `(relation, role)` where a data API role has a privilege on a billhook relation, quoted for SQL.
async fn list_api_grants(connection: &mut PgConnection) -> Result<Vec<(String, String)>> {
    let rows = sqlx::query!(
        r#"SELECT DISTINCT c.oid::regclass::text AS "relation!", r.oid::regrole::text AS "role!"
           FROM unnest($1::text[]) AS name JOIN pg_class c ON c.oid = to_regclass(name),
                aclexplode(c.relacl) AS privilege JOIN pg_roles r ON r.oid = privilege.grantee
           WHERE r.rolname IN ('anon', 'authenticated')"#,
        list_relations() as _,
    );
    Ok(rows.fetch_all(connection).await?.into_iter().map(|row| (row.relation, row.role)).collect())
}

pub(crate) async fn revoke_api_grants(connection: &mut PgConnection) -> Result<()> {
    for (relation, role) in list_api_grants(connection).await? {
        sqlx::raw_sql(AssertSqlSafe(format!("REVOKE ALL ON {relation} FROM {role}"))).execute(&mut *connection).await?;
    }
    Ok(())
}

impl Store {
    /// Whether the role `anon` or `authenticated` has a privilege on any of billhook's tables.
    pub async fn has_api_grants(&self) -> Result<bool> {
        Ok(!list_api_grants(&mut *self.pool.acquire().await?).await?.is_empty())
    }
}

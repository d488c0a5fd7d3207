//! Detects a connection pooler that does not give each client a server session of its own.

use sqlx::{PgConnection, Row};

use crate::{Error, Result};

/// The order in which two connections are queried. Repeats expose a pooler that rotates its server connections, and
/// alternation exposes one that reuses the most recent.
const QUERY_ORDER: [usize; 8] = [0, 0, 1, 0, 1, 1, 0, 1];

/// Fails unless each of `connections` keeps one backend. It sets and prepares nothing, so it affects no other client.
pub(crate) async fn require_session_mode(connections: &mut [PgConnection; 2]) -> Result<()> {
    let mut backend_ids = [None; 2];
    for index in QUERY_ORDER {
        let row = sqlx::raw_sql("SELECT pg_backend_pid()").fetch_one(&mut connections[index]).await?;
        let backend_id: i32 = row.try_get(0)?;
        if *backend_ids[index].get_or_insert(backend_id) != backend_id || backend_ids[0] == backend_ids[1] {
            return Err(Error::TransactionPooler);
        }
    }
    Ok(())
}

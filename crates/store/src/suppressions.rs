//! The `suppressions` table: addresses that get no more mail. They are kept in lower case.

use billhook_domain::{Message, Scope, SuppressionCause};
use jiff::Timestamp;

use crate::{Result, Store, Time, Tx, collect_column, to_sql};

#[derive(Clone, Debug)]
pub struct Suppression {
    pub address: String,
    pub config_account_id: String,
    pub customer: Option<String>,
    /// The id of the message that caused the bounce or complaint.
    pub message: uuid::Uuid,
    pub cause: String,
    pub since: Time,
}

impl Store {
    /// Returns the active suppressions, oldest first. With `addresses`, returns only those of these addresses.
    pub async fn list_suppressions(&self, addresses: Option<&[&str]>) -> Result<Vec<Suppression>> {
        let addresses = addresses.map(|addresses| collect_column(addresses, |address| address.to_lowercase()));
        let mut tx = self.begin_reporting_transaction().await?;
        let rows = sqlx::query_as!(
            Suppression,
            r#"SELECT address, home AS config_account_id, customer_id AS customer, message_id AS message, cause, suppressed_at AS "since: Time" FROM suppressions
               WHERE lifted_at IS NULL AND ($1::text[] IS NULL OR address = ANY($1)) ORDER BY suppressed_at"#,
            addresses.as_deref(),
        );
        Ok(rows.fetch_all(&mut *tx).await?)
    }
}

impl Tx {
    pub async fn lift_suppression(&mut self, address: &str) -> Result<()> {
        sqlx::query!(
            "UPDATE suppressions SET lifted_at = billhook_now() WHERE address = $1 AND lifted_at IS NULL",
            address.to_lowercase(),
        )
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }

    /// Suppresses `phone` in every scope that has texted it, after its owner has opted out.
    pub async fn record_opt_out(&mut self, phone: &str) -> Result<()> {
        sqlx::query!(
            "INSERT INTO suppressions (address, scope, home, customer_id, message_id, cause, suppressed_at)
             SELECT DISTINCT ON (m.scope) $1, m.scope, t.home, m.customer_id, m.id, $2, billhook_now()
             FROM messages m JOIN transitions t ON t.id = m.transition_id
             WHERE m.other_address = $1 ORDER BY m.scope, m.raised_at DESC
             ON CONFLICT (address, scope) DO UPDATE SET cause = excluded.cause, suppressed_at = excluded.suppressed_at, lifted_at = NULL",
            phone,
            <&str>::from(SuppressionCause::OptOut),
        )
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }

    /// For each `(message, cause, time)`, suppresses the message's recipient, unless an operator lifted that
    /// suppression after `time`.
    pub async fn insert_suppressions(&mut self, causes: &[(Message, SuppressionCause, Timestamp)]) -> Result<()> {
        if causes.is_empty() {
            return Ok(());
        }
        sqlx::query!(
            "INSERT INTO suppressions AS s (address, scope, home, customer_id, message_id, cause, suppressed_at)
             SELECT DISTINCT ON (address, scope) *
             FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::uuid[], $6::text[], $7::timestamptz[])
                 AS cause (address, scope, home, customer_id, message_id, cause, at)
             WHERE address IS NOT NULL ORDER BY address, scope, at DESC
             ON CONFLICT (address, scope) DO UPDATE
             SET message_id = excluded.message_id, cause = excluded.cause, suppressed_at = excluded.suppressed_at, lifted_at = NULL
             WHERE excluded.suppressed_at >= s.lifted_at",
            collect_column(causes, |(m, ..)| m.recipient.as_deref().map(str::to_lowercase)) as _,
            &collect_column(causes, |(m, ..)| m.transition.account_context.scope.to_string()),
            collect_column(causes, |(m, ..)| &*m.transition.account_context.config_account_id) as _,
            collect_column(causes, |(m, ..)| m.customer.as_deref()) as _,
            &collect_column(causes, |(m, ..)| m.id.0),
            collect_column(causes, |(_, cause, _)| <&str>::from(cause)) as _,
            &collect_column(causes, |(.., at)| to_sql(*at)),
        )
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }

    /// Returns `(scope, address, cause)` for each `(scope, address)` in `lookup_keys` that is suppressed.
    pub(crate) async fn load_suppressions(
        &mut self,
        lookup_keys: &[(&str, &str)],
    ) -> Result<Vec<(Scope, String, SuppressionCause)>> {
        if lookup_keys.is_empty() {
            return Ok(Vec::new());
        }
        let rows = sqlx::query!(
            "SELECT s.scope, s.address, s.cause, s.message_id FROM unnest($1::text[], $2::text[]) AS wanted (scope, address)
             JOIN suppressions s ON s.address = wanted.address AND s.scope = wanted.scope WHERE s.lifted_at IS NULL",
            collect_column(lookup_keys, |w| w.0) as _,
            collect_column(lookup_keys, |w| w.1) as _,
        )
        .fetch_all(&mut *self.0)
        .await?;
        rows.into_iter()
            .map(|row| {
                Ok((
                    Scope::parse(&row.scope),
                    row.address,
                    crate::parse_name(&row.cause, "suppressions.cause", row.message_id)?,
                ))
            })
            .collect()
    }
}

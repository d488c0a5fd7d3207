//! The payment and refund transitions, in chronological order.

use billhook_domain::{Fact, Reason, Record};
use jiff::Timestamp;
use uuid::Uuid;

use crate::{Result, Store, from_json, from_sql, to_sql};

pub struct LedgerRow {
    pub id: Uuid,
    pub at: Timestamp,
    pub scope: String,
    pub fact: Fact,
    pub object_id: String,
    pub object: Record,
    /// Whether the object has ever had a `payment_failed` transition.
    pub has_failed: bool,
    pub customer_id: Option<String>,
    pub customer: Record,
    /// The space-separated states of this transition's emails. `deliveries` has their delivery statuses.
    pub states: Option<String>,
    pub deliveries: Option<String>,
    pub reason: Option<Reason>,
}

impl Store {
    /// Returns up to `limit` rows of `mode` (`live` or `test`), after the cursor `after` and before `until`.
    pub async fn load_ledger(
        &self,
        mode: &str,
        after: (Timestamp, Uuid),
        until: Timestamp,
        limit: i64,
    ) -> Result<Vec<LedgerRow>> {
        let rows = sqlx::query!(
            r#"SELECT t.id, t.occurred_at, t.scope, t.fact::text AS "fact!", t.object_id, coalesce(t.customer_id, m.customer_id) AS customer_id,
                      (SELECT record::text FROM objects WHERE id = t.object_id AND scope = t.scope) AS object,
                      (SELECT record::text FROM objects WHERE id = coalesce(t.customer_id, m.customer_id) AND scope = t.scope) AS customer,
                      m.states, m.deliveries, m.reason,
                      EXISTS (SELECT FROM transitions WHERE object_id = t.object_id AND scope = t.scope AND name = 'payment_failed') AS "has_failed!"
               FROM (
                   SELECT * FROM transitions entry
                   WHERE (occurred_at, id) > ($2, $3) AND occurred_at < $4 AND starts_with(scope, $1)
                     AND (name IN ('invoice_paid', 'checkout_paid', 'payment_failed', 'refund_issued')
                          -- These offset a refund, so they need one.
                          OR name IN ('refund_failed', 'refund_cancelled')
                             AND EXISTS (SELECT FROM transitions WHERE object_id = entry.object_id AND name = 'refund_issued')
                        -- A charge is a payment of its own unless a Session or an invoice payment shares its PaymentIntent,
                        -- or an invoice of its customer was paid at that time by a payment that is not known.
                        OR name = 'charge_paid' AND NOT EXISTS (
                            SELECT FROM object_links sibling
                            WHERE sibling.link = (SELECT substring(record::text FROM '"payment_intent":"(\w+)"') FROM objects
                                                  WHERE id = entry.object_id AND scope = entry.scope)
                              AND sibling.scope = entry.scope AND split_part(sibling.object_id, '_', 1) IN ('cs', 'inpay')
                        ) AND NOT EXISTS (
                            SELECT FROM objects invoice JOIN transitions paid ON paid.object_id = invoice.id
                            WHERE invoice.customer_id = entry.customer_id AND paid.name = 'invoice_paid'
                              AND paid.occurred_at BETWEEN entry.occurred_at - interval '1 day' AND entry.occurred_at + interval '1 day'
                              AND NOT EXISTS (SELECT FROM object_links WHERE link = invoice.id AND NOT starts_with(object_id, 'cs_'))
                        ) AND (SELECT kind FROM objects WHERE id = entry.object_id AND scope = entry.scope) = 'charge')
                   ORDER BY occurred_at, id LIMIT $5
               ) t, LATERAL (
                   SELECT string_agg(state, ' ' ORDER BY raised_at, id) AS states, min(reason) AS reason, min(customer_id) AS customer_id,
                          string_agg((SELECT status FROM message_deliveries WHERE message_id = messages.id), ' ' ORDER BY raised_at, id) AS deliveries
                   FROM messages WHERE object_id = t.object_id AND transition_id = t.id AND channel IN ('email', 'draft')
               ) m
               ORDER BY t.occurred_at, t.id"#,
            mode,
            to_sql(after.0),
            after.1,
            to_sql(until),
            limit,
        );
        let record = |json: Option<String>, id: &str| {
            json.map(|json| from_json(&json, "objects.record", id)).transpose().map(Option::unwrap_or_default)
        };
        let rows = rows.fetch_all(&self.pool).await?.into_iter().map(|row| {
            Ok(LedgerRow {
                id: row.id,
                at: from_sql(row.occurred_at),
                scope: row.scope,
                fact: from_json(&row.fact, "transitions.fact", row.id)?,
                has_failed: row.has_failed,
                object: record(row.object, &row.object_id)?,
                object_id: row.object_id,
                customer: record(row.customer, row.customer_id.as_deref().unwrap_or_default())?,
                customer_id: row.customer_id,
                states: row.states,
                deliveries: row.deliveries,
                reason: row.reason.as_deref().map(crate::decode_reason),
            })
        });
        rows.collect()
    }
}

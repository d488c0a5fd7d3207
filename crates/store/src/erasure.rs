//! Removes a person from every table but `objects` and `messages`, whose rows the caller rewrites.

use billhook_domain::Fact;
use uuid::Uuid;

use crate::{Result, Tx, from_json, to_json};

impl Tx {
    /// `related_ids` is the person's customer id and the ids of their objects. Their unfinished events are marked processed
    /// with `outcome`. `erasure_action` is the only audit log entry about them that keeps its reason.
    pub async fn erase(
        &mut self,
        related_ids: &[String],
        messages: &[Uuid],
        addresses: &[String],
        outcome: &str,
        erasure_action: i64,
    ) -> Result<()> {
        sqlx::query!(
            "WITH theirs AS MATERIALIZED (
                SELECT id, state FROM events
                WHERE (customer_id = ANY($1) AND state <> 'pending') OR (object_id = ANY($1) AND state <> 'pending')
                   OR (blocks = ANY($1) AND state = 'pending')
            ), bodies AS (
                DELETE FROM event_bodies WHERE event_id IN (SELECT id FROM theirs)
            ), ended AS (
                UPDATE events SET state = 'processed', outcome = $4, blocks = NULL
                WHERE id IN (SELECT id FROM theirs WHERE state <> 'processed') RETURNING id
            ), jobs AS (
                DELETE FROM outbox WHERE EXISTS (SELECT FROM ended) AND event_id = ANY(ARRAY(SELECT id FROM ended))
            ), emails AS (
                DELETE FROM message_bodies WHERE message_id = ANY($2)
            ), ledgers AS (
                DELETE FROM message_bodies WHERE message_id = ANY(ARRAY(
                    SELECT id FROM messages WHERE object_id >= 'month_' AND object_id < 'month`' AND state IN ('sent', 'reconciled_sent', 'captured')
                ))
            ), webhooks AS (
                DELETE FROM delivery_webhooks WHERE id IN (SELECT webhook_id FROM deliveries WHERE message_id = ANY($2))
            ), links AS (
                DELETE FROM links WHERE message_id = ANY($2)
            ), suppressions AS (
                DELETE FROM suppressions WHERE address = ANY($3) AND message_id = ANY($2)
            ), timers AS (
                DELETE FROM timers WHERE object_id = ANY($1)
            )
            -- What was typed about this one person may name them. A lifted suppression's target is a message.
             UPDATE actions SET reason = 'erased', target = split_part(target, ' ', 1)
             WHERE NOT starts_with(target, 'all:') AND id <> $5
               AND (target = ANY($2::text[]) OR id = ANY(ARRAY(SELECT action_id FROM action_subjects WHERE subject = ANY($1))))",
            related_ids,
            messages,
            addresses,
            outcome,
            erasure_action,
        )
        .execute(&mut *self.0)
        .await?;

        let rows =
            sqlx::query!(r#"SELECT id, fact::text AS "fact!" FROM transitions WHERE object_id = ANY($1)"#, related_ids);
        let (mut ids, mut facts) = (Vec::new(), Vec::new());
        for row in rows.fetch_all(&mut *self.0).await? {
            let mut fact: Fact = from_json(&row.fact, "transitions.fact", row.id)?;
            fact.anonymize();
            ids.push(row.id);
            facts.push(to_json(&fact, "transitions.fact", row.id)?);
        }
        sqlx::query!(
            "UPDATE transitions t SET fact = new.fact::json FROM unnest($1::uuid[], $2::text[]) AS new (id, fact) WHERE t.id = new.id",
            &ids,
            &facts,
        )
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }
}

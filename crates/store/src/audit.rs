//! Reporting queries that span several tables.

use std::collections::BTreeMap;

use crate::{Result, Store};

pub struct Counts {
    pub events: BTreeMap<String, i64>,
    pub messages: BTreeMap<String, i64>,
    pub deliveries: BTreeMap<String, i64>,
    /// Each violated invariant, and how many rows it applies to.
    pub faults: Vec<(InvariantViolation, i64)>,
}

#[derive(Clone, Copy, Debug, strum::EnumString)]
pub enum InvariantViolation {
    EventWithoutJob,
    EventWithoutBody,
    MessageWithoutJob,
    JobWithoutWork,
    UnroutedJob,
    MessageWithoutTransition,
    SentWithoutAcceptance,
    AcceptedButNotSent,
    AcceptedTwice,
}

/// An event, joined with one message that it raised, if any.
pub struct EventSummary {
    pub stripe_id: String,
    pub name: String,
    pub state: String,
    pub outcome: Option<String>,
    pub kind: Option<String>,
    pub message_state: Option<String>,
    pub reason: Option<crate::StoredReason>,
    pub recipient: Option<String>,
}

impl Store {
    /// Counts the states and checks the invariants that span tables, all in one snapshot.
    pub async fn load_counts(&self) -> Result<Counts> {
        let mut tx = self.pool.begin().await?;
        sqlx::raw_sql("SET LOCAL enable_seqscan = on; SET LOCAL enable_hashjoin = on").execute(&mut *tx).await?;
        let rows = sqlx::query!(
            r#"SELECT 'events' AS "table!", state AS "name!", count(*) AS "count!" FROM events GROUP BY state
               UNION ALL SELECT 'messages', state, count(*) FROM messages GROUP BY state
               UNION ALL SELECT 'deliveries', status, count(*) FROM message_deliveries GROUP BY status
               UNION ALL SELECT 'faults', 'EventWithoutJob', count(*) FROM events e
                   WHERE state IN ('pending', 'retry_wait') AND NOT EXISTS (SELECT FROM outbox WHERE event_id = e.id)
               UNION ALL SELECT 'faults', 'EventWithoutBody', count(*) FROM events e
                   WHERE state <> 'processed' AND NOT EXISTS (SELECT FROM event_bodies WHERE event_id = e.id)
               UNION ALL SELECT 'faults', 'MessageWithoutJob', count(*) FROM messages m
                   WHERE state IN ('pending', 'sending', 'retry_wait', 'retry_approved')
                     AND NOT EXISTS (SELECT FROM outbox WHERE message_id = m.id)
               UNION ALL SELECT 'faults', 'JobWithoutWork', count(*) FROM outbox o
                   WHERE NOT EXISTS (SELECT FROM events WHERE id = o.event_id AND state IN ('pending', 'retry_wait'))
                     AND NOT EXISTS (SELECT FROM messages WHERE id = o.message_id
                                     AND (state IN ('pending', 'sending', 'retry_wait', 'retry_approved', 'ambiguous')
                                          OR (channel = 'draft' AND state IN ('sent', 'reconciled_sent'))))
               UNION ALL SELECT 'faults', 'UnroutedJob', count(*)
                   FROM outbox o, current_interpreter i
                   WHERE CASE WHEN o.event_id IS NULL THEN o.queue <> ALL(i.queues)
                              ELSE (SELECT home FROM events WHERE id = o.event_id) <> ALL(i.homes) END
               UNION ALL SELECT 'faults', 'MessageWithoutTransition', count(*) FROM messages m
                   WHERE NOT EXISTS (SELECT FROM transitions WHERE id = m.transition_id)
               UNION ALL SELECT 'faults', 'SentWithoutAcceptance', count(*) FROM messages m
                   WHERE state = 'sent' AND NOT EXISTS (SELECT FROM attempts WHERE message_id = m.id AND outcome = 'accepted')
               UNION ALL SELECT 'faults', 'AcceptedButNotSent', count(*) FROM attempts a
                   WHERE outcome = 'accepted'
                     AND NOT EXISTS (SELECT FROM messages WHERE id = a.message_id AND (state = 'sent' OR channel = 'draft'))
               UNION ALL SELECT 'faults', 'AcceptedTwice', count(*) FROM (
                   SELECT message_id FROM attempts WHERE outcome = 'accepted' GROUP BY message_id HAVING count(*) > 1
               ) twice JOIN messages m ON m.id = twice.message_id
               -- A draft that billhook has deleted can be made again.
               WHERE m.ambiguous_since IS NULL AND m.channel <> 'draft'"#
        )
        .fetch_all(&mut *tx)
        .await?;
        let of = |table| -> BTreeMap<String, i64> {
            rows.iter()
                .filter(|row| row.table == table && row.count > 0)
                .map(|row| (row.name.clone(), row.count))
                .collect()
        };
        Ok(Counts {
            events: of("events"),
            messages: of("messages"),
            deliveries: of("deliveries"),
            faults: of("faults").into_iter().filter_map(|(name, count)| Some((name.parse().ok()?, count))).collect(),
        })
    }

    /// Returns the latest `limit` events, oldest first, with their outcomes and messages.
    pub async fn list_event_summaries(&self, limit: i64) -> Result<Vec<EventSummary>> {
        Ok(sqlx::query_as!(
            EventSummary,
            r#"SELECT e.stripe_id, e.type AS name, e.state, e.outcome,
                      m.kind AS "kind?", m.state AS "message_state?", m.reason AS "reason: crate::StoredReason", m.recipient
               FROM (SELECT * FROM events ORDER BY id DESC LIMIT $1) e
               LEFT JOIN LATERAL (
                   SELECT m.* FROM messages m JOIN transitions t ON t.id = m.transition_id
                   WHERE m.object_id = e.object_id AND t.event_id = e.id
               ) m ON true
               ORDER BY e.id"#,
            limit,
        )
        .fetch_all(&self.pool)
        .await?)
    }
}

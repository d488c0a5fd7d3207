//! The `messages` table.

use std::collections::HashSet;

use billhook_domain::{AccountContext, Id, Kind, Message, MessageId, Reason, Schedule, Scope, Transition};
use jiff::Timestamp;

use crate::objects::Key;
use crate::outbox::Queue;
use crate::processes::MAILER;
use crate::{
    Error, Result, Store, Tx, UnitOfWork, collect_column, decode_reason, encode_reason, from_json, from_sql,
    parse_name, to_sql,
};

/// The ids needed to lock and load a message.
#[derive(Clone, Debug)]
pub struct MessageRef {
    pub id: MessageId,
    pub scope: Scope,
    pub object: Id,
    pub customer: Option<Id>,
    pub traceparent: String,
}

/// The mailer's worker that is claiming messages.
pub struct ClaimingWorker<'a> {
    pub process_id: uuid::Uuid,
    pub queues: &'a [Queue],
    /// Whether an operator's pause applies to this worker's channel.
    pub can_pause: bool,
}

pub struct DueMessages {
    pub work: UnitOfWork,
    /// The time of the check, after the locks were granted.
    pub now: Timestamp,
    pub restored_at: Option<Timestamp>,
    /// Each message with its job id.
    pub message_refs: Vec<(i64, MessageRef)>,
}

impl MessageRef {
    pub(crate) fn new(
        id: uuid::Uuid,
        scope: &str,
        object: String,
        customer: Option<String>,
        traceparent: String,
    ) -> Self {
        Self {
            id: MessageId(id),
            scope: Scope::parse(scope),
            object: object.into(),
            customer: customer.map(Id::from),
            traceparent,
        }
    }

    /// Returns the customer and object ids that must be locked to change the message.
    pub fn list_lock_keys(&self) -> impl Iterator<Item = (&Scope, &Id)> {
        self.customer.iter().chain([&self.object]).map(|id| (&self.scope, id))
    }
}

impl Store {
    /// Removes `job` when its message cannot be evaluated, so that it blocks no other. The message becomes
    /// `dead_letter`, or `ambiguous` if it may have been sent.
    pub async fn fail_message(&self, job: i64, reason: &Reason) -> Result<()> {
        sqlx::query!(
            "WITH dropped AS (DELETE FROM outbox WHERE id = $1 AND due_at <= billhook_now() RETURNING message_id)
             UPDATE messages
             SET state = CASE WHEN state = 'sending' OR ambiguous_since IS NOT NULL THEN 'ambiguous' ELSE 'dead_letter' END,
                 ambiguous_since = coalesce(ambiguous_since, CASE WHEN state = 'sending' THEN changed_at END),
                 reason = $2, changed_at = billhook_now()
             WHERE id IN (SELECT message_id FROM dropped) AND state NOT IN ('sent', 'reconciled_sent')",
            job,
            encode_reason(reason),
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}

impl Tx {
    /// Locks the messages of `jobs`, and returns those that are due and that `claimant` may claim. If a mailer with newer
    /// settings is active, the jobs are released to it instead.
    pub async fn lock_due_messages(
        mut self,
        jobs: &[i64],
        claimant: &ClaimingWorker<'_>,
    ) -> Result<Option<DueMessages>> {
        let rows = sqlx::query!(
            "WITH due AS MATERIALIZED (
                 -- A failover can reuse the id of a job that is still with the broker, in another queue.
                 SELECT id, message_id FROM outbox WHERE id = ANY($1) AND (due_at <= billhook_now() AND queue = ANY($2)) IS TRUE
             )
             SELECT due.id AS job, m.id, m.scope, m.object_id, m.customer_id, m.traceparent
             FROM due JOIN messages m ON m.id = due.message_id ORDER BY due.id",
            jobs,
            collect_column(claimant.queues, Queue::name) as _,
        )
        .fetch_all(&mut *self.0)
        .await?;
        let message_refs = rows
            .into_iter()
            .map(|row| (row.job, MessageRef::new(row.id, &row.scope, row.object_id, row.customer_id, row.traceparent)));
        let mut message_refs: Vec<(i64, MessageRef)> = message_refs.collect();
        if message_refs.is_empty() {
            return Ok(None);
        }
        let locks = message_refs.iter().flat_map(|(_, message_ref)| message_ref.list_lock_keys()).collect();
        let mut work = self.lock(locks).await?;
        // Check again: the previous holder of the locks may have claimed some of the jobs.
        let recheck = sqlx::query!(
            r#"SELECT billhook_now() AS "now!", restored_at,
                      ARRAY(SELECT id FROM outbox WHERE id = ANY($1) AND (due_at <= billhook_now()) IS TRUE AND (paused_at IS NULL OR NOT $2)) AS "jobs!",
                      EXISTS (SELECT FROM processes p, database_status s
                              WHERE p.id = $3 AND p.can_claim AND p.server_started_at = s.server_started_at
                                AND s.is_same_server AND NOT s.is_logical_copy) AS "is_confirmed!",
                      EXISTS (SELECT FROM superseded_processes WHERE id = $3 AND service = $4) AS "is_superseded!"
               FROM controls WHERE is_the_row"#,
            jobs,
            claimant.can_pause,
            claimant.process_id,
            MAILER,
        )
        .fetch_one(&mut *work.transaction().0)
        .await?;
        if !recheck.is_confirmed {
            return Err(Error::Unconfirmed);
        }
        if recheck.is_superseded {
            work.transaction().mark_jobs_unpublished(&recheck.jobs).await?;
            message_refs.clear();
        }
        message_refs.retain(|(job, _)| recheck.jobs.contains(job));
        Ok(Some(DueMessages {
            work,
            now: from_sql(recheck.now),
            restored_at: recheck.restored_at.map(from_sql),
            message_refs,
        }))
    }

    /// Returns the messages that match `ids`, or `provider_ids` at `provider`, each with its provider id.
    pub async fn find_messages(
        &mut self,
        ids: &[MessageId],
        provider: &str,
        provider_ids: &[&str],
    ) -> Result<Vec<(MessageRef, Option<String>)>> {
        let rows = sqlx::query!(
            "SELECT id, scope, object_id, customer_id, traceparent, provider_id FROM messages
             WHERE id = ANY($1) OR (reported_id = ANY($3) AND provider = $2)",
            &collect_column(ids, |id| id.0),
            provider,
            provider_ids as _,
        )
        .fetch_all(&mut *self.0)
        .await?;
        let found = rows.into_iter().map(|row| {
            (MessageRef::new(row.id, &row.scope, row.object_id, row.customer_id, row.traceparent), row.provider_id)
        });
        Ok(found.collect())
    }

    /// Returns the messages of `objects`, each with its trace context.
    pub(crate) async fn load_histories(&mut self, objects: &[Key<'_>]) -> Result<Vec<(Message, String)>> {
        if objects.is_empty() {
            return Ok(Vec::new());
        }
        let rows = sqlx::query!(
            r#"SELECT m.id, m.scope, m.object_id, m.customer_id, m.kind, m.state, m.reason, m.raised_at, m.changed_at,
                      m.shadow, m.released, m.recipient, m.told_at, m.attempt, m.failures, m.ambiguous_since, m.provider,
                      m.provider_id, m.template_version, m.resend_of, m.channel, m.audience, m.copy_of, m.traceparent,
                      t.home, t.customer_id AS first_customer_id, t.occurred_at, t.fact::text AS "fact!"
               FROM unnest($1::text[], $2::text[]) AS wanted (scope, id)
               JOIN messages m ON m.object_id = wanted.id AND m.scope = wanted.scope
               JOIN transitions t ON t.id = m.transition_id"#,
            collect_column(objects, |key| key.0) as _,
            collect_column(objects, |key| &**key.1) as _,
        )
        .fetch_all(&mut *self.0)
        .await?;
        let messages = rows.into_iter().map(|row| {
            Ok((
                Message {
                    id: MessageId(row.id),
                    transition: Transition {
                        account_context: AccountContext {
                            scope: Scope::parse(&row.scope),
                            config_account_id: row.home.into(),
                        },
                        object: row.object_id.into(),
                        customer: row.first_customer_id.map(Id::from),
                        at: from_sql(row.occurred_at),
                        fact: from_json(&row.fact, "transitions.fact", row.id)?,
                    },
                    kind: parse_name(&row.kind, "messages.kind", row.id)?,
                    state: parse_name(&row.state, "messages.state", row.id)?,
                    reason: row.reason.as_deref().map(decode_reason),
                    changed_at: from_sql(row.changed_at),
                    raised_at: from_sql(row.raised_at),
                    schedule: Schedule::Unchanged,
                    shadow: row.shadow,
                    holds_waived: row.released,
                    resend_of: row.resend_of.map(MessageId),
                    channel: parse_name(&row.channel, "messages.channel", row.id)?,
                    audience: row.audience.map(Id::from),
                    parent_id: row.copy_of.map(MessageId),
                    customer: row.customer_id.map(Id::from),
                    recipient: row.recipient,
                    notified_at: row.told_at.map(from_sql),
                    attempt: row.attempt.unsigned_abs(),
                    failures: row.failures.unsigned_abs(),
                    ambiguous_since: row.ambiguous_since.map(from_sql),
                    provider: row.provider,
                    provider_id: row.provider_id,
                    template_version: row.template_version,
                },
                row.traceparent,
            ))
        });
        messages.collect()
    }

    /// For each `(scope, kind, at, limit)`, returns the messages that count towards a flood within 10 minutes of `at`:
    /// the nearest `limit` before it, and the nearest `limit + 1` from it onwards.
    pub(crate) async fn load_burst_windows(
        &mut self,
        lookup_keys: &[(&str, Kind, Timestamp, usize)],
    ) -> Result<Vec<(Scope, Kind, Timestamp, MessageId)>> {
        if lookup_keys.is_empty() {
            return Ok(Vec::new());
        }
        let rows = sqlx::query!(
            r#"SELECT DISTINCT w.scope AS "scope!", w.kind AS "kind!", m.crowd_at AS "at!", m.id AS "id!"
               FROM unnest($1::text[], $2::text[], $3::timestamptz[], $4::bigint[]) AS w (scope, kind, at, reach), LATERAL (
                   (SELECT id, crowd_at FROM messages WHERE scope = w.scope AND kind = w.kind
                    AND crowd_at < w.at AND crowd_at >= w.at - interval '10 minutes' ORDER BY crowd_at DESC LIMIT w.reach)
                   UNION ALL
                   (SELECT id, crowd_at FROM messages WHERE scope = w.scope AND kind = w.kind
                    AND crowd_at >= w.at AND crowd_at <= w.at + interval '10 minutes' ORDER BY crowd_at LIMIT w.reach + 1)
               ) m"#,
            collect_column(lookup_keys, |w| w.0) as _,
            collect_column(lookup_keys, |w| w.1.name()) as _,
            &collect_column(lookup_keys, |w| to_sql(w.2)),
            &collect_column(lookup_keys, |w| w.3 as i64),
        )
        .fetch_all(&mut *self.0)
        .await?;

        rows.iter()
            .map(|row| {
                Ok((
                    Scope::parse(&row.scope),
                    parse_name(&row.kind, "messages.kind", row.id)?,
                    from_sql(row.at),
                    MessageId(row.id),
                ))
            })
            .collect()
    }

    /// Marks as sent the messages in `sent` whose claim is still valid, and returns their ids and attempt numbers.
    pub(crate) async fn mark_claims_sent(&mut self, sent: &[&Message]) -> Result<HashSet<(MessageId, u32)>> {
        if sent.is_empty() {
            return Ok(HashSet::new());
        }
        let accepted = sqlx::query!(
            "UPDATE messages m SET state = 'sent', changed_at = n.changed_at, provider_id = n.provider_id
             FROM unnest($1::uuid[], $2::int[], $3::timestamptz[], $4::text[]) AS n (id, attempt, changed_at, provider_id)
             WHERE m.id = n.id AND m.attempt = n.attempt AND m.state = 'sending' AND m.reason IS NULL
             RETURNING m.id, m.attempt",
            &collect_column(sent, |m| m.id.0),
            &collect_column(sent, |m| m.attempt.cast_signed()),
            &collect_column(sent, |m| to_sql(m.changed_at)),
            collect_column(sent, |m| m.provider_id.as_deref()) as _,
        );
        Ok(accepted
            .fetch_all(&mut *self.0)
            .await?
            .iter()
            .map(|row| (MessageId(row.id), row.attempt.unsigned_abs()))
            .collect())
    }

    /// Writes messages, each with its trace context.
    pub(crate) async fn save_messages(&mut self, messages: &[(&Message, &str)]) -> Result<()> {
        if messages.is_empty() {
            return Ok(());
        }
        sqlx::query!(
            "MERGE INTO messages m
             USING (SELECT unnest($1::uuid[]), unnest($2::text[]), unnest($3::uuid[]), unnest($4::text[]), unnest($5::text[]),
                           unnest($6::text[]), unnest($7::text[]), unnest($8::text[]), unnest($9::timestamptz[]),
                           unnest($10::timestamptz[]), unnest($11::timestamptz[]), unnest($12::bool[]), unnest($13::bool[]),
                           unnest($14::text[]), unnest($15::timestamptz[]), unnest($16::int[]), unnest($17::int[]),
                           unnest($18::timestamptz[]), unnest($19::text[]), unnest($20::text[]), unnest($21::text[]),
                           unnest($22::text[]), unnest($23::uuid[]), unnest($24::text[]), unnest($25::text[]), unnest($26::uuid[]))
                 AS n (id, scope, transition_id, object_id, customer_id, kind, state, reason, raised_at, changed_at,
                       crowd_at, shadow, released, recipient, told_at, attempt, failures, ambiguous_since, provider,
                       provider_id, template_version, traceparent, resend_of, channel, audience, copy_of)
             ON m.id = n.id
             WHEN MATCHED THEN UPDATE
                 SET (transition_id, customer_id, kind, state, reason, raised_at, changed_at, shadow, released, recipient,
                      told_at, attempt, failures, ambiguous_since, provider, provider_id, template_version, traceparent,
                      channel, audience)
                   = (n.transition_id, n.customer_id, n.kind, n.state, n.reason, n.raised_at, n.changed_at, n.shadow,
                      n.released, n.recipient, n.told_at, n.attempt, n.failures, n.ambiguous_since, n.provider,
                      n.provider_id, n.template_version, n.traceparent, n.channel, n.audience),
                     -- A customer's record keeps every email address that it has had, but no former phone.
                     is_on_file = n.channel = 'email' AND EXISTS (
                         SELECT FROM objects WHERE id = n.customer_id AND scope = n.scope
                         AND '=' || lower(n.recipient) = ANY(tsvector_to_array(terms))
                     )
             WHEN NOT MATCHED THEN
                 INSERT (id, scope, transition_id, object_id, customer_id, kind, state, reason, raised_at, changed_at,
                         crowd_at, shadow, released, recipient, told_at, attempt, failures, ambiguous_since, provider,
                         provider_id, template_version, traceparent, resend_of, channel, audience, copy_of)
                 VALUES (n.*)",
            &collect_column(messages, |(m, _)| m.id.0),
            &collect_column(messages, |(m, _)| m.transition.account_context.scope.to_string()),
            &collect_column(messages, |(m, _)| m.transition.id()),
            collect_column(messages, |(m, _)| &**m.object()) as _,
            collect_column(messages, |(m, _)| m.customer.as_deref()) as _,
            collect_column(messages, |(m, _)| m.kind.name()) as _,
            collect_column(messages, |(m, _)| m.state.name()) as _,
            collect_column(messages, |(m, _)| m.reason.as_ref().map(encode_reason)) as _,
            &collect_column(messages, |(m, _)| to_sql(m.raised_at)),
            &collect_column(messages, |(m, _)| to_sql(m.changed_at)),
            collect_column(messages, |(m, _)| m.counts_towards_burst().then(|| to_sql(m.transition.at))) as _,
            &collect_column(messages, |(m, _)| m.shadow),
            &collect_column(messages, |(m, _)| m.holds_waived),
            collect_column(messages, |(m, _)| m.recipient.as_deref()) as _,
            collect_column(messages, |(m, _)| m.notified_at.map(to_sql)) as _,
            &collect_column(messages, |(m, _)| m.attempt.cast_signed()),
            &collect_column(messages, |(m, _)| m.failures.cast_signed()),
            collect_column(messages, |(m, _)| m.ambiguous_since.map(to_sql)) as _,
            collect_column(messages, |(m, _)| m.provider.as_deref()) as _,
            collect_column(messages, |(m, _)| m.provider_id.as_deref()) as _,
            collect_column(messages, |(m, _)| m.template_version.as_deref()) as _,
            collect_column(messages, |(_, traceparent)| *traceparent) as _,
            collect_column(messages, |(m, _)| m.resend_of.map(|first| first.0)) as _,
            collect_column(messages, |(m, _)| m.channel.name()) as _,
            collect_column(messages, |(m, _)| m.audience.as_deref()) as _,
            collect_column(messages, |(m, _)| m.parent_id.map(|first| first.0)) as _,
        )
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }
}

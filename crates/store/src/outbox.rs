//! The `outbox` table: all unfinished work, and when it is due.
//!
//! The table's statistics usually say that it is empty, even under a backlog. A join might then be planned as a full
//! scan, so statements select their rows with `= ANY(...)`. They wrap a condition on `due_at` in `IS TRUE`, which keeps
//! the planner from using the index on that column.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use billhook_domain::{Channel, Id, Message, Priority, Reason, Schedule};
use jiff::Timestamp;

use crate::{Result, Store, Tx, collect_column, from_sql, to_sql};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Queue(Arc<str>);

impl Queue {
    pub fn events() -> Self {
        Self("events".into())
    }

    /// Thin events wait for Stripe's API, so they have a queue of their own.
    pub fn thin_events() -> Self {
        Self("events.thin".into())
    }

    /// Each account has its own email queues, so that one account's provider outage delays no other account.
    pub fn emails(priority: Priority, config_account_id: &Id) -> Self {
        let (priority, dot) = (<&str>::from(priority), if config_account_id.is_empty() { "" } else { "." });
        Self(format!("email.{priority}{dot}{config_account_id}").into())
    }

    /// The queue of a channel other than email. Each webhook destination has its own queue.
    pub fn side_channel(channel: Channel, destination: Option<&Id>) -> Self {
        Self(destination.map_or(channel.name().into(), |name| format!("{}.{name}", channel.name()).into()))
    }

    fn for_message(message: &Message) -> Self {
        match message.channel {
            Channel::Email => {
                Self::emails(message.kind.descriptor().priority, &message.transition.account_context.config_account_id)
            }
            channel => Self::side_channel(channel, message.audience.as_ref().filter(|_| channel == Channel::Webhook)),
        }
    }

    pub fn name(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub struct Job {
    pub queue: String,
    pub id: i64,
    pub traceparent: String,
    /// Whether the job had been published before.
    pub is_repeat: bool,
}

pub struct Backlog {
    pub queue: String,
    /// How long the queue's oldest due job has waited.
    pub age: Duration,
}

impl Store {
    /// Marks jobs as published for `lease`, and returns them. Of the first `window` due jobs of each queue, it takes
    /// those that are unpublished or whose lease has expired, or every one if `all` is set. Skips locked rows. Returns
    /// `None` if no job is due.
    pub async fn take_jobs(
        &self,
        queues: &[Queue],
        window: i64,
        lease: Duration,
        all: bool,
    ) -> Result<Option<Vec<Job>>> {
        let rows = sqlx::query!(
            r#"WITH head AS MATERIALIZED (
                SELECT head.* FROM unnest($1::text[]) AS name, LATERAL (
                    SELECT ctid AS place, published_until FROM outbox
                    WHERE queue = name AND due_at <= billhook_now() ORDER BY due_at LIMIT $2
                ) head
            ), free AS MATERIALIZED (
                SELECT ctid, id, published_until FROM outbox
                WHERE ctid = ANY(ARRAY(SELECT place FROM head WHERE $4 OR coalesce(published_until <= billhook_now(), true)))
                FOR UPDATE SKIP LOCKED
            ), taken AS (
                UPDATE outbox SET published_until = billhook_now() + make_interval(secs => $3)
                WHERE ctid = ANY(ARRAY(SELECT ctid FROM free))
                RETURNING queue, id, traceparent, id IN (SELECT id FROM free WHERE published_until IS NOT NULL) AS is_repeat
            )
            SELECT queue AS "queue?", id AS "id?", traceparent AS "traceparent?", is_repeat
            FROM (SELECT FROM head LIMIT 1) AS any_due LEFT JOIN taken ON true"#,
            collect_column(queues, Queue::name) as _,
            window,
            lease.as_secs_f64(),
            all,
        )
        .fetch_all(&self.pool)
        .await?;
        let is_any_due = !rows.is_empty();
        let jobs = rows.into_iter().filter_map(|row| {
            Some(Job { queue: row.queue?, id: row.id?, traceparent: row.traceparent?, is_repeat: row.is_repeat? })
        });
        Ok(is_any_due.then(|| jobs.collect()))
    }

    pub async fn measure_backlogs(&self, queues: &[Queue]) -> Result<Vec<Backlog>> {
        let rows = sqlx::query!(
            r#"SELECT name AS "queue!", billhook_now() AS "now!",
                      (SELECT due_at FROM outbox WHERE queue = name ORDER BY due_at LIMIT 1) AS oldest
               FROM unnest($1::text[]) AS name"#,
            collect_column(queues, Queue::name) as _,
        )
        .fetch_all(&self.pool)
        .await?;
        let age = |now, oldest: Option<_>| Duration::try_from(from_sql(now).duration_since(from_sql(oldest?))).ok();
        Ok(rows
            .into_iter()
            .map(|row| Backlog { age: age(row.now, row.oldest).unwrap_or_default(), queue: row.queue })
            .collect())
    }

    /// Holds up to 1,000 messages of each queue that is not among `queues`, and returns the number of
    /// jobs removed. A rolling update may be adding the queue, so it skips messages that changed in the last 5 minutes,
    /// and does nothing if a process with newer settings than those of `process_id` was seen in that time.
    pub async fn hold_unrouted_messages(&self, process_id: uuid::Uuid, queues: &[Queue]) -> Result<i64> {
        let count = sqlx::query_scalar!(
            r#"WITH RECURSIVE used (name) AS (
                   SELECT min(queue) FROM outbox
                   UNION ALL SELECT (SELECT min(queue) FROM outbox WHERE queue > name) FROM used WHERE name IS NOT NULL
               ), jobs AS (
                   DELETE FROM outbox WHERE id = ANY(ARRAY(
                       SELECT job.id FROM used, LATERAL (
                           SELECT id FROM outbox o WHERE queue = name
                             AND (SELECT changed_at <= billhook_now() - interval '5 minutes' AND (state <> 'sending' OR due_at <= billhook_now())
                                  FROM messages WHERE id = o.message_id)
                           ORDER BY due_at LIMIT 1000 FOR UPDATE SKIP LOCKED
                       ) job WHERE name <> ALL($1) AND NOT starts_with(name, 'events') AND NOT EXISTS (
                           SELECT FROM processes own JOIN processes newer ON newer.settings_version > own.settings_version
                           WHERE own.id = $3 AND newer.settings_digest <> own.settings_digest AND newer.services <> '{}'
                             AND newer.seen_at > clock_timestamp() - interval '5 minutes')
                   )) RETURNING message_id
               ), held AS (
                   UPDATE messages
                   SET state = CASE WHEN state = 'sending' OR ambiguous_since IS NOT NULL THEN 'ambiguous' ELSE 'held' END,
                       ambiguous_since = coalesce(ambiguous_since, CASE WHEN state = 'sending' THEN changed_at END),
                       reason = $2, changed_at = billhook_now()
                   WHERE id = ANY(ARRAY(TABLE jobs)) AND state IN ('pending', 'sending', 'retry_wait', 'retry_approved')
               )
               SELECT count(*) AS "count!" FROM jobs"#,
            collect_column(queues, Queue::name) as _,
            crate::encode_reason(&Reason::RemovedFromSettings),
            process_id,
        );
        Ok(count.fetch_one(&self.pool).await?)
    }

    /// Returns when the next job or timer is due, or `None` if there is none.
    pub async fn get_next_due_time(&self) -> Result<Option<Timestamp>> {
        let due = sqlx::query_scalar!(
            "SELECT least(
                (SELECT min(due_at) FROM outbox),
                (SELECT min(due_at) FROM timers WHERE test_clock IS NULL),
                (SELECT min(billhook_now()) FROM test_clocks c
                 JOIN timers t ON t.test_clock = c.id AND t.scope = c.scope AND t.due_at <= c.frozen_time)
            )"
        );
        Ok(due.fetch_one(&self.pool).await?.map(from_sql))
    }
}

impl Tx {
    /// Marks `jobs` as unpublished, so that they are published again and another process can take them.
    pub async fn mark_jobs_unpublished(&mut self, jobs: &[i64]) -> Result<()> {
        sqlx::query!(
            "WITH unlocked AS MATERIALIZED (SELECT id FROM outbox WHERE id = ANY($1) FOR UPDATE SKIP LOCKED)
             UPDATE outbox SET published_until = NULL WHERE id = ANY(ARRAY(TABLE unlocked))",
            jobs,
        )
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }

    /// Deletes `jobs` and returns the ids deleted. Omits jobs that another transaction has finished or locked.
    pub async fn finish_jobs(&mut self, jobs: &[i64]) -> Result<HashSet<i64>> {
        let finished = sqlx::query_scalar!(
            "WITH ours AS MATERIALIZED (SELECT id FROM outbox WHERE id = ANY($1) FOR UPDATE SKIP LOCKED)
             DELETE FROM outbox WHERE id = ANY(ARRAY(TABLE ours)) RETURNING id",
            jobs,
        );
        Ok(finished.fetch_all(&mut *self.0).await?.into_iter().collect())
    }

    /// Upserts or deletes each message's job, as its `schedule` says. With a `lease`, the
    /// jobs that are due now are marked as published for that long, and returned for the caller to publish.
    pub(crate) async fn schedule_jobs(
        &mut self,
        messages: &[(&Message, &str)],
        lease: Option<Duration>,
    ) -> Result<Vec<Job>> {
        let wake_on_ids = |message: &Message| match &message.schedule {
            Schedule::At { wake_on_ids, .. } => Vec::from_iter(wake_on_ids.iter().map(|id| &**id)).join("\n"),
            _ => String::new(),
        };
        let changed = messages.iter().copied().filter(|(message, _)| message.schedule != Schedule::Unchanged);
        let (open, finished): (Vec<_>, Vec<_>) = changed.partition(|(message, _)| message.schedule != Schedule::Never);
        if !finished.is_empty() {
            sqlx::query!("DELETE FROM outbox WHERE message_id = ANY($1)", &collect_column(&finished, |(m, _)| m.id.0))
                .execute(&mut *self.0)
                .await?;
        }
        if open.is_empty() {
            return Ok(Vec::new());
        }
        let published = sqlx::query_as!(
            Job,
            r#"WITH job AS (
                INSERT INTO outbox (message_id, queue, due_at, awaits, traceparent, published_until)
                SELECT message_id, queue, due_at, string_to_array(nullif(awaits, ''), E'\n'), traceparent,
                       CASE WHEN due_at <= billhook_now() THEN billhook_now() + make_interval(secs => $6) END
                FROM (SELECT unnest($1::uuid[]) AS message_id, unnest($2::text[]) AS queue, unnest($3::timestamptz[]) AS due_at,
                             unnest($4::text[]) AS awaits, unnest($5::text[]) AS traceparent) n
                ON CONFLICT (message_id) WHERE message_id IS NOT NULL
                DO UPDATE SET (queue, due_at, awaits, published_until)
                            = (excluded.queue, excluded.due_at, excluded.awaits, excluded.published_until)
                RETURNING queue, id, traceparent, published_until
            )
            SELECT queue, id, traceparent, false AS "is_repeat!" FROM job WHERE published_until IS NOT NULL"#,
            &collect_column(&open, |(m, _)| m.id.0),
            &collect_column(&open, |(m, _)| Queue::for_message(m).to_string()),
            collect_column(&open, |(m, _)| m.schedule.due_at().map(to_sql)) as _,
            &collect_column(&open, |(m, _)| wake_on_ids(m)),
            collect_column(&open, |(_, traceparent)| *traceparent) as _,
            lease.map(|lease| lease.as_secs_f64()),
        );
        Ok(published.fetch_all(&mut *self.0).await?)
    }

    /// Makes the jobs that await `objects` due now. This is only an optimization, so it skips locked rows. Call it
    /// last: it locks rows of objects whose advisory locks this transaction does not hold.
    pub(crate) async fn wake_jobs(&mut self, objects: &[&str]) -> Result<()> {
        if objects.is_empty() {
            return Ok(());
        }
        let woken = sqlx::query!(
            "WITH awaiting AS MATERIALIZED (
                SELECT id FROM outbox WHERE awaits IS NOT NULL AND awaits && $1 FOR UPDATE SKIP LOCKED
            )
            UPDATE outbox SET due_at = billhook_now(), awaits = NULL WHERE id = ANY(ARRAY(TABLE awaiting))",
            objects as _,
        );
        woken.execute(&mut *self.0).await?;
        Ok(())
    }
}

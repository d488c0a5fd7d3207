//! The `events` and `event_bodies` tables: the inbox.

use std::time::Duration;

use billhook_domain::{AccountContext, Envelope, EventState, Id, Scope};
use jiff::Timestamp;

use crate::accounts::SecretUsage;
use crate::objects::Key;
use crate::outbox::{Job, Queue};
use crate::{Keyring, Result, Store, Tx, collect_column, from_sql, to_sql};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Webhook,
    /// Fetched by billhook from Stripe's API.
    Fetched,
}

pub struct NewEvent {
    pub envelope: Envelope,
    pub account_context: AccountContext,
    pub traceparent: String,
    /// For a webhook: the secret that signed it.
    pub secret: Option<SecretUsage>,
    source: Source,
    queue: Queue,
    ciphertext: Vec<u8>,
}

impl NewEvent {
    pub fn encrypt(
        keyring: &Keyring,
        envelope: Envelope,
        body: &[u8],
        account_context: AccountContext,
        source: Source,
        traceparent: String,
    ) -> Result<Self> {
        let queue = if envelope.is_thin { Queue::thin_events() } else { Queue::events() };
        Ok(Self {
            ciphertext: keyring.bodies.encrypt(&build_aead_label(&envelope.id), body)?,
            envelope,
            account_context,
            traceparent,
            secret: None,
            source,
            queue,
        })
    }

    pub fn size(&self) -> usize {
        self.ciphertext.len()
    }

    /// Builds this event's `Job`. `id` is the job id from [`InsertResult::New`].
    pub fn job(&self, id: i64) -> Job {
        Job { queue: self.queue.to_string(), id, traceparent: self.traceparent.clone(), is_repeat: false }
    }
}

/// The result of inserting one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InsertResult {
    New {
        job: i64,
    },
    Duplicate,
    /// Rejected: the event is live and its secret has signed test events, or the secret is another account's.
    WrongSecret,
}

impl InsertResult {
    pub fn job(self) -> Option<i64> {
        if let Self::New { job } = self { Some(job) } else { None }
    }
}

pub(crate) fn build_aead_label(stripe_id: &str) -> String {
    format!("event/{stripe_id}")
}

/// An event that is due to be interpreted.
pub struct DueEvent {
    pub job: i64,
    pub id: i64,
    pub stripe_id: String,
    pub account_context: AccountContext,
    /// The event's customer id, else its object id.
    pub owner_id: Option<Id>,
    pub received_at: Timestamp,
    pub failures: u32,
    pub traceparent: String,
    /// `None` if the body was deleted or cannot be decrypted.
    pub body: Option<Vec<u8>>,
}

pub struct Outcome {
    pub event: i64,
    pub state: EventState,
    pub reason: String,
    /// Whether the event still blocks its customer's messages.
    pub blocks: bool,
    /// Whether interpreting it raised a message. If not, a replay keeps the first outcome.
    pub has_raised_message: bool,
}

impl Store {
    /// Stores events with their bodies and outbox rows, in one transaction, and returns the result for each. With a
    /// `lease`, the new jobs are marked as published for that long.
    pub async fn insert_events(&self, events: &[&NewEvent], lease: Option<Duration>) -> Result<Vec<InsertResult>> {
        // Insert in sorted order, so that two batches with the same duplicates cannot deadlock.
        let mut indexes = Vec::from_iter(0..events.len());
        indexes.sort_by_key(|&index| (&events[index].envelope.id, events[index].account_context.scope.livemode));
        let rows = collect_column(&indexes, |&index| events[index]);
        let inserted = sqlx::query!(
            r#"WITH offered AS MATERIALIZED (
                SELECT nextval('events_id_seq') AS id, nextval('outbox_id_seq') AS job,
                       unnest($1::text[]) AS stripe_id, unnest($2::bool[]) AS livemode,
                       unnest($3::text[]) AS scope, unnest($4::text[]) AS home, unnest($5::text[]) AS type,
                       unnest($6::text[]) AS api_version, unnest($7::text[]) AS source, unnest($8::text[]) AS object_id,
                       unnest($9::text[]) AS customer_id, unnest($10::timestamptz[]) AS created_at,
                       unnest($11::text[]) AS traceparent, unnest($12::bytea[]) AS sealed, unnest($13::text[]) AS queue,
                          unnest($16::bytea[]) AS secret, unnest($17::int[]) AS index
               ), refused AS MATERIALIZED (
                   SELECT index FROM offered o WHERE (
                       SELECT (s.signs_test_events AND o.livemode) OR s.home <> o.home FROM signing_secrets s WHERE digest = o.secret
                   )
               ), new AS (
                INSERT INTO events (id, stripe_id, livemode, scope, home, type, api_version, source, object_id, customer_id,
                                    blocks, created_at, traceparent, is_thin) OVERRIDING SYSTEM VALUE
                SELECT id, stripe_id, livemode, scope, home, type, api_version, source, object_id, customer_id,
                       coalesce(customer_id, object_id), created_at, traceparent, queue = $14
                FROM offered WHERE index <> ALL(ARRAY(TABLE refused)) ON CONFLICT (stripe_id, livemode) DO NOTHING
                RETURNING id
            ), fresh AS NOT MATERIALIZED (
                SELECT * FROM offered WHERE id = ANY(ARRAY(TABLE new))
            ), bodies AS (
                INSERT INTO event_bodies (event_id, sealed) SELECT id, sealed FROM fresh
            ), jobs AS (
                INSERT INTO outbox (id, queue, event_id, traceparent, published_until) OVERRIDING SYSTEM VALUE
                SELECT job, queue, id, traceparent, billhook_now() + make_interval(secs => $15) FROM fresh
            )
            SELECT index AS "index!", job FROM fresh UNION ALL SELECT index, NULL FROM refused"#,
            collect_column(&rows, |e| e.envelope.id.as_str()) as _,
            &collect_column(&rows, |e| e.account_context.scope.livemode),
            &collect_column(&rows, |e| e.account_context.scope.to_string()),
            collect_column(&rows, |e| &*e.account_context.config_account_id) as _,
            collect_column(&rows, |e| e.envelope.name.as_str()) as _,
            collect_column(&rows, |e| e.envelope.api_version.as_deref()) as _,
            collect_column(&rows, |e| if e.source == Source::Fetched { "fetched" } else { "webhook" }) as _,
            collect_column(&rows, |e| e.envelope.object.as_deref()) as _,
            collect_column(&rows, |e| e.envelope.customer.as_deref()) as _,
            collect_column(&rows, |e| e.envelope.created.map(to_sql)) as _,
            collect_column(&rows, |e| e.traceparent.as_str()) as _,
            collect_column(&rows, |e| e.ciphertext.as_slice()) as _,
            collect_column(&rows, |e| e.queue.name()) as _,
            Queue::thin_events().to_string(),
            lease.map(|lease| lease.as_secs_f64()),
            collect_column(&rows, |e| e.secret.as_ref().map(|secret| secret.digest.0.as_slice())) as _,
            &collect_column(&indexes, |&index| index as i32),
        )
        .fetch_all(&self.pool)
        .await?;
        let mut results = vec![InsertResult::Duplicate; events.len()];
        for row in inserted {
            results[row.index as usize] = row.job.map_or(InsertResult::WrongSecret, |job| InsertResult::New { job });
        }
        Ok(results)
    }

    /// Records a failure of the event of `job`. It is retried after `delay`, or dead-lettered if `delay` is `None`.
    pub async fn fail_event(&self, job: i64, reason: &str, delay: Option<Duration>) -> Result<()> {
        sqlx::query!(
            "WITH postponed AS (
                UPDATE outbox SET due_at = billhook_now() + make_interval(secs => $3), published_until = NULL
                WHERE id = $1 AND $3::float8 IS NOT NULL RETURNING event_id
            ), dropped AS (
                DELETE FROM outbox WHERE id = $1 AND $3 IS NULL RETURNING event_id, queue
            )
            UPDATE events SET state = CASE WHEN $3 IS NULL THEN 'dead_letter' ELSE 'retry_wait' END,
                              outcome = $2, failures = failures + 1,
                              blocks = CASE WHEN NOT EXISTS (SELECT FROM dropped WHERE queue = $4) THEN blocks END
            WHERE id IN (SELECT event_id FROM postponed UNION ALL SELECT event_id FROM dropped)",
            job,
            reason,
            delay.map(|delay| delay.as_secs_f64()),
            // A dead-lettered thin event blocks no message: any existing one came from the equivalent snapshot event.
            Queue::thin_events().to_string(),
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}

impl Tx {
    /// Returns the events of the `jobs` that are in `queue` and due, in arrival order.
    pub async fn load_due_events(&mut self, keyring: &Keyring, queue: &Queue, jobs: &[i64]) -> Result<Vec<DueEvent>> {
        let rows = sqlx::query!(
            r#"SELECT o.id AS job, e.id, e.stripe_id, e.scope, e.home, e.failures, e.traceparent,
                      -- The clock may have been set back since.
                      least(e.received_at, billhook_now()) AS "received_at!",
                      coalesce(e.customer_id, e.object_id) AS party, b.sealed AS "sealed?"
               FROM outbox o JOIN events e ON e.id = o.event_id LEFT JOIN event_bodies b ON b.event_id = e.id
               WHERE o.id = ANY($1) AND (o.due_at <= billhook_now() AND o.queue = $2) IS TRUE"#,
            jobs,
            queue.name(),
        )
        .fetch_all(&mut *self.0)
        .await?;
        let events = rows.into_iter().map(|row| DueEvent {
            job: row.job,
            id: row.id,
            body: row
                .sealed
                .and_then(|ciphertext| keyring.bodies.decrypt(&build_aead_label(&row.stripe_id), ciphertext)),
            stripe_id: row.stripe_id,
            account_context: AccountContext { scope: Scope::parse(&row.scope), config_account_id: row.home.into() },
            owner_id: row.party.map(Id::from),
            received_at: from_sql(row.received_at),
            failures: row.failures.unsigned_abs(),
            traceparent: row.traceparent,
        });
        let mut events: Vec<DueEvent> = events.collect();
        events.sort_by_key(|event| event.id);
        Ok(events)
    }

    pub async fn record_outcomes(&mut self, outcomes: &[Outcome]) -> Result<()> {
        sqlx::query!(
            "UPDATE events e SET state = o.state, blocks = CASE WHEN o.blocks THEN e.blocks END,
                 
                 outcome = coalesce(CASE WHEN e.failures = 0 AND o.state = 'processed' AND NOT o.has_raised THEN e.outcome END, o.reason)
             FROM unnest($1::bigint[], $2::text[], $3::text[], $4::bool[], $5::bool[]) AS o (id, state, reason, blocks, has_raised)
             WHERE e.id = o.id",
            &collect_column(outcomes, |o| o.event),
            collect_column(outcomes, |o| <&str>::from(o.state)) as _,
            collect_column(outcomes, |o| o.reason.as_str()) as _,
            &collect_column(outcomes, |o| o.blocks),
            &collect_column(outcomes, |o| o.has_raised_message),
        )
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }

    pub async fn drop_bodies(&mut self, events: &[i64]) -> Result<()> {
        if !events.is_empty() {
            sqlx::query!("DELETE FROM event_bodies WHERE event_id = ANY($1)", events).execute(&mut *self.0).await?;
        }
        Ok(())
    }

    /// Returns the customers and objects in `owner_ids` that have unprocessed events, each with whether any of those
    /// events is a dead letter.
    pub(crate) async fn load_pending_event_statuses(
        &mut self,
        owner_ids: &[Key<'_>],
    ) -> Result<Vec<(Scope, Id, bool)>> {
        if owner_ids.is_empty() {
            return Ok(Vec::new());
        }
        let rows = sqlx::query!(
            r#"SELECT wanted.scope AS "scope!", party AS "party!", e.is_dead AS "is_dead!"
               FROM unnest($1::text[], $2::text[]) AS wanted (scope, party), LATERAL (
                   SELECT bool_or(state = 'dead_letter') AS is_dead FROM events
                   WHERE blocks = party AND scope = wanted.scope AND state <> 'processed' HAVING count(*) > 0
               ) e"#,
            collect_column(owner_ids, |key| key.0) as _,
            collect_column(owner_ids, |key| &**key.1) as _,
        )
        .fetch_all(&mut *self.0)
        .await?;
        Ok(rows.into_iter().map(|row| (Scope::parse(&row.scope), row.party.into(), row.is_dead)).collect())
    }
}

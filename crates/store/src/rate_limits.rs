//! The `provider_gates` table: the rate limit, pauses and circuit breaker that all mailers share for a provider account.

use std::time::Duration;

use billhook_domain::CircuitBreaker;

use crate::{Result, Store, Tx, from_json, to_json};

/// Jobs whose sender address is paused await this id, so that they can be woken together.
pub const SENDER_PAUSE: &str = "sender_pause";

pub enum SendPermission {
    /// The reserved time slot starts after this delay.
    After(Duration),
    /// The circuit breaker is open. The caller may make one send, and no other mailer sends for this duration.
    Probe(Duration),
    /// The provider is paused for this duration. Nothing is reserved.
    Paused(Duration),
}

pub struct SendReservation {
    pub admission: SendPermission,
    /// The sender addresses that the provider currently refuses.
    pub paused_senders: Vec<String>,
}

fn to_duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

impl Store {
    /// Reserves a time slot of length `span` in the rate limiter `rate_limit_key`, after all existing reservations.
    pub async fn reserve_send_time(&self, rate_limit_key: &str, span: Duration) -> Result<SendReservation> {
        loop {
            let row = sqlx::query!(
                r#"WITH stored AS MATERIALIZED (
                       SELECT * FROM provider_gates WHERE name = $1 FOR UPDATE
                   ), gate AS (
                       -- If the clock has been set back, the stored times move back with it.
                       SELECT next_slot - step AS next_slot, paused_until - step AS paused_until, probe_interval, now
                       FROM stored, billhook_now() AS now,
                            LATERAL (SELECT CASE WHEN updated_at > now + interval '5 seconds' THEN updated_at - now ELSE interval '0' END) s (step)
                   )
                   UPDATE provider_gates g
                   SET updated_at = now,
                       next_slot = CASE WHEN gate.paused_until > now OR gate.probe_interval IS NOT NULL THEN gate.next_slot
                                        ELSE greatest(gate.next_slot, now) + make_interval(secs => $2) END,
                       paused_until = CASE WHEN gate.paused_until > now OR gate.probe_interval IS NULL THEN gate.paused_until
                                           ELSE now + make_interval(secs => gate.probe_interval) END
                   FROM gate WHERE g.name = $1
                   RETURNING date_part('epoch', gate.next_slot - now) AS "wait!", date_part('epoch', gate.paused_until - now) AS "pause!",
                             gate.probe_interval,
                             ARRAY(SELECT key FROM jsonb_each_text(g.sender_pauses)
                                   WHERE value::timestamptz BETWEEN now + interval '1 microsecond' AND now + interval '2 minutes') AS "paused_senders!""#,
                rate_limit_key,
                span.as_secs_f64(),
            );
            if let Some(row) = row.fetch_optional(&self.pool).await? {
                let admission = match row.probe_interval {
                    _ if row.pause > 0.0 => SendPermission::Paused(to_duration(row.pause)),
                    Some(interval) => SendPermission::Probe(to_duration(interval)),
                    None => SendPermission::After(to_duration(row.wait)),
                };
                return Ok(SendReservation { admission, paused_senders: row.paused_senders });
            }
            sqlx::query!(
                "INSERT INTO provider_gates (name, next_slot) VALUES ($1, billhook_now()) ON CONFLICT DO NOTHING",
                rate_limit_key
            )
            .execute(&self.pool)
            .await?;
        }
    }

    /// Pauses the provider account `rate_limit_key` for `duration`, as requested by a `Retry-After` header.
    pub async fn pause_provider(&self, rate_limit_key: &str, duration: Duration, reason: &str) -> Result<()> {
        sqlx::query!(
            "UPDATE provider_gates
             SET paused_until = greatest(paused_until, billhook_now() + make_interval(secs => $2)), pause_reason = $3
             WHERE name = $1",
            rate_limit_key,
            duration.as_secs_f64(),
            reason,
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Pauses the messages from the address `sender` for a minute.
    pub async fn pause_sender(&self, rate_limit_key: &str, sender: &str) -> Result<()> {
        sqlx::query!(
            "UPDATE provider_gates
             SET sender_pauses = sender_pauses || jsonb_build_object($2::text, billhook_now() + interval '1 minute')
             WHERE name = $1",
            rate_limit_key,
            sender,
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}

impl Tx {
    /// Loads and locks a provider's circuit breaker. Call it before [`Tx::lock`]. Unless `has_failures`, a breaker in
    /// its default state is not locked, so that successful sends do not wait for each other.
    pub async fn lock_circuit_breaker(&mut self, rate_limit_key: &str, has_failures: bool) -> Result<CircuitBreaker> {
        let json = sqlx::query_scalar!(
            "SELECT circuit_breaker::text FROM provider_gates WHERE name = $1 AND ($2 OR circuit_breaker IS NOT NULL) FOR UPDATE",
            rate_limit_key,
            has_failures,
        );
        let json = json.fetch_optional(&mut *self.0).await?.flatten();
        json.map_or(Ok(CircuitBreaker::default()), |json| {
            from_json(&json, "provider_gates.circuit_breaker", rate_limit_key)
        })
    }

    /// Saves `breaker`. An open breaker pauses the provider until the next probe, and closing it ends that pause.
    pub async fn save_circuit_breaker(&mut self, rate_limit_key: &str, breaker: &CircuitBreaker) -> Result<()> {
        let json = (*breaker != CircuitBreaker::default())
            .then(|| to_json(breaker, "provider_gates.circuit_breaker", rate_limit_key))
            .transpose()?;
        sqlx::query!(
            "UPDATE provider_gates
             SET circuit_breaker = $2::text::json, probe_interval = $3,
                 paused_until = CASE WHEN $3::float8 IS NOT NULL THEN greatest(paused_until, billhook_now() + make_interval(secs => $3))
                                     WHEN probe_interval IS NOT NULL THEN 'epoch' ELSE paused_until END,
                 pause_reason = CASE WHEN $3 IS NULL THEN pause_reason ELSE $4 END,
                 failed_at = CASE WHEN $3 IS NULL THEN failed_at ELSE billhook_now() END
             WHERE name = $1",
            rate_limit_key,
            json,
            breaker.probe_interval().map(|interval| interval.as_secs_f64()),
            breaker.last_error_code(),
        )
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }
}

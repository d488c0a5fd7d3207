//! The `attempts` table.

use billhook_domain::{MessageId, SendOutcome};
use jiff::Timestamp;

use crate::{Result, Tx, collect_column, to_sql};

impl Tx {
    /// Inserts `attempts`. `now` is the time of the claim: the recheck saw every event that was stored by then.
    pub async fn begin_attempts(
        &mut self,
        now: Timestamp,
        claimant: &str,
        provider: &str,
        attempts: &[(MessageId, u32)],
    ) -> Result<()> {
        if attempts.is_empty() {
            return Ok(());
        }
        sqlx::query!(
            "INSERT INTO attempts (message_id, number, claimant, provider, started_at)
             SELECT *, $3, $4, $5 FROM unnest($1::uuid[], $2::int[])",
            &collect_column(attempts, |attempt| attempt.0.0),
            &collect_column(attempts, |attempt| attempt.1.cast_signed()),
            claimant,
            provider,
            to_sql(now),
        )
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }

    /// Records each attempt's outcome. Only an `accepted` outcome overwrites one that is already recorded.
    pub async fn finish_attempts(&mut self, attempts: &[((MessageId, u32), &SendOutcome)]) -> Result<()> {
        if attempts.is_empty() {
            return Ok(());
        }
        sqlx::query!(
            "UPDATE attempts a SET finished_at = billhook_now(), outcome = r.outcome, code = r.code
             FROM unnest($1::uuid[], $2::int[], $3::text[], $4::text[]) AS r (message_id, number, outcome, code)
             WHERE a.message_id = r.message_id AND a.number = r.number AND (a.outcome IS NULL OR r.outcome = 'accepted')",
            &collect_column(attempts, |((id, _), _)| id.0),
            &collect_column(attempts, |((_, number), _)| number.cast_signed()),
            collect_column(attempts, |(_, outcome)| outcome.get_error_class()) as _,
            collect_column(attempts, |(_, outcome)| outcome.code()) as _,
        )
        .execute(&mut *self.0)
        .await?;
        Ok(())
    }
}

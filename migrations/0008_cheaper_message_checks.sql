-- Likewise. One transaction that locked both tables could deadlock with a running interpreter.
ALTER TABLE messages
    DROP CONSTRAINT messages_state_check,
    DROP CONSTRAINT messages_channel_check,
    DROP CONSTRAINT an_outcome_has_its_reason,
    DROP CONSTRAINT a_send_has_its_attempt,
    DROP CONSTRAINT doubt_is_marked,
    ADD CONSTRAINT messages_state_check CHECK (state = ANY('{
        pending, sending, sent, retry_wait, ambiguous, reconciled_sent, retry_approved, abandoned, dead_letter, held,
        captured, owned_elsewhere, suppressed_stale, cancelled, skipped_no_recipient, skipped_suppressed, skipped_policy
    }')) NOT VALID,
    ADD CONSTRAINT messages_channel_check CHECK (channel = ANY('{email, draft, sms, webhook, slack, staff}')) NOT VALID,
    ADD CONSTRAINT an_outcome_has_its_reason CHECK (state = ANY('{pending, sending, sent}') OR reason IS NOT NULL) NOT VALID,
    ADD CONSTRAINT a_send_has_its_attempt
        CHECK (state <> ALL('{sending, sent}') OR (attempt > 0 AND recipient IS NOT NULL)) NOT VALID,
    ADD CONSTRAINT doubt_is_marked CHECK (state <> ALL('{ambiguous, abandoned}') OR ambiguous_since IS NOT NULL) NOT VALID;

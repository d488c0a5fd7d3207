ALTER TABLE messages
    ADD channel  text NOT NULL DEFAULT 'email' CHECK (channel IN ('email', 'draft', 'sms', 'webhook', 'slack', 'staff')),
    -- The application's id for a contact, or the name of a webhook's destination.
    ADD audience text,
    -- It tells one more contact, or by one more channel, what this message tells.
    ADD copy_of  uuid;

DROP INDEX messages_by_time, messages_in_trouble;
CREATE INDEX messages_by_time ON messages (raised_at, id) INCLUDE (kind, scope, state, attempt, channel);
CREATE INDEX messages_in_trouble ON messages (state, changed_at) INCLUDE (raised_at, id)
    WHERE state IN ('ambiguous', 'held', 'dead_letter', 'skipped_suppressed', 'skipped_no_recipient');
CREATE INDEX transitions_by_time ON transitions (occurred_at, id);
CREATE INDEX transitions_alarming ON transitions (occurred_at) WHERE name IN ('dispute_opened', 'refund_failed');

-- What the team is to hear of. A row is kept for a while after it is told, so that it is told once.
CREATE TABLE alerts (
    key       text PRIMARY KEY,
    topic     text NOT NULL,
    -- Ids and billhook's own words, never a name or an address.
    subject   text NOT NULL,
    detail    text NOT NULL,
    raised_at timestamptz NOT NULL DEFAULT billhook_now(),
    is_told   boolean NOT NULL DEFAULT false
);
CREATE INDEX alerts_by_age ON alerts (raised_at);
CREATE INDEX alerts_untold ON alerts (topic) WHERE NOT is_told;

-- When a provider last reported a problem with the account, as opposed to a rate limit.
ALTER TABLE provider_gates ADD failed_at timestamptz;

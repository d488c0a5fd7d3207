ALTER TABLE provider_gates
    -- The time of the last reservation. If the clock is set back before it, `next_slot` and `paused_until` move too.
    ADD updated_at      timestamptz NOT NULL DEFAULT 'epoch',
    -- The failures since the provider last accepted a message. Null if there are none.
    ADD circuit_breaker json,
    -- Set while the breaker is open: the seconds between single sends.
    ADD probe_interval  float8,
    -- For each sender address that the provider refuses, the end of its pause.
    ADD sender_pauses   jsonb NOT NULL DEFAULT '{}';

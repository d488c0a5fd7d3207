CREATE TABLE events (
    id          text PRIMARY KEY,
    type        text NOT NULL,
    object_id   text NOT NULL,
    body        jsonb COMPRESSION lz4 NOT NULL,
    received_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE emails (
    id          uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    -- One email to a key, however often Stripe repeats itself.
    key         text NOT NULL UNIQUE,
    event_id    text NOT NULL REFERENCES events,
    facts       jsonb NOT NULL,
    provider_id text,
    sent_at     timestamptz,
    created_at  timestamptz NOT NULL DEFAULT now()
);

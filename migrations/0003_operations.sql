-- A deliberate second message for a fact names the first.
ALTER TABLE messages ADD resend_of uuid;
ALTER TABLE events ADD replays integer NOT NULL DEFAULT 0, ADD is_thin boolean NOT NULL DEFAULT false;

-- Each list is read in the order of one index that holds all its filters, so that no mix of them
-- reads the table. The indexes for look-ups leave out the first states, which spares the busiest
-- writes; rows in those states are found another way.
CREATE INDEX events_by_time ON events (received_at, id) INCLUDE (type, scope, state, failures);
CREATE INDEX events_by_customer ON events (customer_id) WHERE state <> 'pending';
CREATE INDEX events_by_object ON events (object_id) WHERE state <> 'pending';
CREATE INDEX messages_by_time ON messages (raised_at, id) INCLUDE (kind, scope, state, attempt);
CREATE INDEX messages_by_customer ON messages (customer_id) WHERE state NOT IN ('pending', 'sending');
CREATE INDEX messages_by_recipient ON messages (lower(recipient)) WHERE state NOT IN ('pending', 'sending');
CREATE INDEX messages_in_trouble ON messages (state, raised_at, id)
    WHERE state IN ('ambiguous', 'held', 'dead_letter', 'skipped_suppressed');
CREATE INDEX transitions_by_object ON transitions (object_id);
CREATE INDEX attempts_by_time ON attempts (started_at);
CREATE INDEX deliveries_bounced ON deliveries (occurred_at) WHERE status = 'bounced';
CREATE INDEX message_bodies_by_age ON message_bodies (frozen_at);
CREATE INDEX delivery_webhooks_by_age ON delivery_webhooks (received_at);
CREATE INDEX links_by_expiry ON links (expires_at);

-- What searches and reports need of a record, where SQL can reach it.
ALTER TABLE objects
    ADD terms        tsvector,
    -- Set for invoices and subscriptions.
    ADD status       text,
    -- It is an open invoice or a subscription that has not ended.
    ADD is_running   boolean NOT NULL DEFAULT false,
    -- The last time at which it is known to have matched Stripe.
    ADD confirmed_at timestamptz,
    -- An invoice's next attempt, or the end of a subscription's period.
    ADD expected_at  timestamptz,
    ADD failed_at    timestamptz,
    ADD currency     text,
    ADD amount       bigint;
CREATE INDEX objects_by_customer ON objects (customer_id) WHERE customer_id IS NOT NULL;
CREATE INDEX objects_by_term ON objects USING gin (terms) WHERE terms IS NOT NULL;
CREATE INDEX objects_running ON objects (scope, id) WHERE is_running;
CREATE INDEX objects_failed ON objects (failed_at) INCLUDE (scope, currency, amount, status) WHERE failed_at IS NOT NULL;

-- Its one row holds what applies to all sending.
CREATE TABLE controls (
    is_the_row  boolean PRIMARY KEY DEFAULT true CHECK (is_the_row),
    paused_at   timestamptz,
    -- Anything dated up to then may have been sent, and the record of it lost.
    restored_at timestamptz
);
INSERT INTO controls DEFAULT VALUES;

-- Who did what, when and why.
CREATE TABLE actions (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at      timestamptz NOT NULL DEFAULT billhook_now(),
    actor   text NOT NULL,
    verb    text NOT NULL,
    target  text NOT NULL,
    reason  text NOT NULL CHECK (reason <> ''),
    changed integer NOT NULL DEFAULT 0
);

-- The customers and objects on whose timelines an action stands.
CREATE TABLE action_subjects (
    subject   text COLLATE "C" NOT NULL,
    action_id bigint NOT NULL REFERENCES actions,
    PRIMARY KEY (subject, action_id)
);

-- Tokens and session cookies are random, so a plain SHA-256 keeps them safe.
CREATE TABLE tokens (
    digest     bytea PRIMARY KEY,
    name       text NOT NULL,
    role       text NOT NULL CHECK (role IN ('viewer', 'support', 'operator', 'app')),
    created_at timestamptz NOT NULL DEFAULT billhook_now(),
    revoked_at timestamptz
);
CREATE UNIQUE INDEX tokens_in_force ON tokens (name) WHERE revoked_at IS NULL;

-- A session is worth no more than the token that opened it.
CREATE TABLE sessions (
    digest       bytea PRIMARY KEY,
    token_digest bytea NOT NULL,
    expires_at   timestamptz NOT NULL
);

-- Recurring work. Whichever interpreter moves `due_at` on does it.
CREATE TABLE chores (
    name    text PRIMARY KEY,
    due_at  timestamptz NOT NULL DEFAULT billhook_now(),
    done_at timestamptz,
    error   text
);

-- How far the catch-up has come in each scope.
CREATE TABLE catch_ups (
    scope        text COLLATE "C" PRIMARY KEY,
    -- What happened before this is not billhook's to tell.
    began_at     timestamptz NOT NULL,
    listed_until timestamptz,
    compared_at  timestamptz
);

-- What the latest inspection found.
CREATE TABLE findings (
    name     text PRIMARY KEY,
    count    bigint NOT NULL,
    examples text[] NOT NULL
);

-- Volume and delay by the minute, for the overview.
CREATE TABLE tallies (
    minute        timestamptz PRIMARY KEY,
    events        bigint NOT NULL,
    emails        bigint NOT NULL,
    total_delay   float8 NOT NULL,
    longest_delay float8 NOT NULL
);

-- When each account last left shadow delivery. Null while it is in it. A fact from before then
-- that arrives only later, through a retry or the catch-up, is still a shadow one.
CREATE TABLE go_lives (
    home       text COLLATE "C" PRIMARY KEY,
    live_since timestamptz
);

-- A `scope` is one Stripe account in one mode: "live" or "test", then ":acct_..." unless it is the
-- main account. A `home` is the account whose settings apply, and is empty for the main one.
-- Ids compare as bytes (COLLATE "C"): they are not words, and it keeps their indexes quick.

-- Every lease and due time goes by this clock. A test replaces it to cover days in milliseconds.
CREATE FUNCTION billhook_now() RETURNS timestamptz LANGUAGE sql STABLE AS 'SELECT statement_timestamp()';

-- Data keys, each wrapped by BILLHOOK_SECRET_KEY.
CREATE TABLE keys (
    purpose    text PRIMARY KEY,
    wrapped    bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT billhook_now()
);

-- The inbox. A row outlives its body, so that the event stays a duplicate and its outcome known.
CREATE TABLE events (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    stripe_id   text COLLATE "C" NOT NULL,
    livemode    boolean NOT NULL,
    scope       text COLLATE "C" NOT NULL,
    home        text COLLATE "C" NOT NULL,
    type        text NOT NULL,
    api_version text,
    source      text NOT NULL CHECK (source IN ('webhook', 'fetched')),
    object_id   text COLLATE "C",
    customer_id text COLLATE "C",
    -- The customer or object whose messages wait while this event is not processed.
    blocks      text COLLATE "C",
    created_at  timestamptz,
    received_at timestamptz NOT NULL DEFAULT billhook_now(),
    traceparent text NOT NULL,
    state       text NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'processed', 'retry_wait', 'dead_letter')),
    outcome     text,
    failures    integer NOT NULL DEFAULT 0,
    UNIQUE (stripe_id, livemode),
    CONSTRAINT an_outcome_has_its_reason CHECK (state = 'pending' OR outcome IS NOT NULL)
);
CREATE INDEX events_unread ON events (blocks) WHERE state <> 'processed';

CREATE TABLE event_bodies (
    event_id bigint PRIMARY KEY,
    sealed   bytea NOT NULL
);
-- Sealed bytes do not compress, and a row of their own saves a trip to the TOAST table.
ALTER TABLE event_bodies ALTER sealed SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);

-- The projection. `kind` is null for an object that so far only other objects have mentioned.
CREATE TABLE objects (
    scope       text COLLATE "C" NOT NULL,
    id          text COLLATE "C" NOT NULL,
    kind        text,
    customer_id text COLLATE "C",
    record      json NOT NULL,
    PRIMARY KEY (id, scope)
) WITH (fillfactor = 85);
CREATE INDEX objects_subscriptions ON objects (scope) WHERE kind = 'subscription';

-- Finds an object by another's id, such as a charge by its PaymentIntent.
CREATE TABLE object_links (
    scope     text COLLATE "C" NOT NULL,
    link      text COLLATE "C" NOT NULL,
    object_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (link, scope, object_id)
);

-- What happened, by name, with its details as they were. A row never changes.
CREATE TABLE transitions (
    id          uuid PRIMARY KEY,
    scope       text COLLATE "C" NOT NULL,
    home        text COLLATE "C" NOT NULL,
    name        text NOT NULL,
    object_id   text COLLATE "C" NOT NULL,
    customer_id text COLLATE "C",
    occurred_at timestamptz NOT NULL,
    -- Null when a timer went off.
    event_id    bigint,
    fact        json NOT NULL
);

CREATE TABLE timers (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    scope       text COLLATE "C" NOT NULL,
    home        text COLLATE "C" NOT NULL,
    object_id   text COLLATE "C" NOT NULL,
    customer_id text COLLATE "C",
    kind        text NOT NULL,
    date        timestamptz NOT NULL,
    step        integer NOT NULL,
    attempt     integer NOT NULL,
    due_at      timestamptz NOT NULL,
    test_clock  text COLLATE "C",
    UNIQUE (object_id, scope, kind, date, step, attempt)
);
CREATE INDEX timers_due ON timers (due_at) WHERE test_clock IS NULL;
CREATE INDEX timers_on_test_clocks ON timers (test_clock, due_at) WHERE test_clock IS NOT NULL;

-- The projection's test clocks again, where the timers' query can reach them.
CREATE TABLE test_clocks (
    scope       text COLLATE "C" NOT NULL,
    id          text COLLATE "C" NOT NULL,
    frozen_time timestamptz NOT NULL,
    PRIMARY KEY (id, scope)
);

-- One row for each fact and recipient. The id is derived from both, which is what stops a second.
CREATE TABLE messages (
    id               uuid PRIMARY KEY,
    scope            text COLLATE "C" NOT NULL,
    transition_id    uuid NOT NULL,
    object_id        text COLLATE "C" NOT NULL,
    customer_id      text COLLATE "C",
    kind             text NOT NULL,
    state            text NOT NULL CHECK (state IN (
        'pending', 'sending', 'sent', 'retry_wait', 'ambiguous', 'reconciled_sent', 'retry_approved', 'abandoned',
        'dead_letter', 'held', 'captured', 'owned_elsewhere', 'suppressed_stale', 'cancelled',
        'skipped_no_recipient', 'skipped_suppressed', 'skipped_policy')),
    reason           text,
    raised_at        timestamptz NOT NULL,
    changed_at       timestamptz NOT NULL,
    -- When its fact happened, if it is of a sort that can flood.
    crowd_at         timestamptz,
    shadow           boolean NOT NULL,
    released         boolean NOT NULL,
    recipient        text,
    told_at          timestamptz,
    attempt          integer NOT NULL,
    failures         integer NOT NULL,
    ambiguous_since  timestamptz,
    provider         text,
    provider_id      text,
    template_version text,
    traceparent      text NOT NULL,
    CONSTRAINT an_outcome_has_its_reason CHECK (state IN ('pending', 'sending', 'sent') OR reason IS NOT NULL),
    CONSTRAINT a_send_has_its_attempt CHECK (state NOT IN ('sending', 'sent') OR (attempt > 0 AND recipient IS NOT NULL)),
    CONSTRAINT shadow_is_never_sent CHECK (NOT shadow OR state <> 'sending'),
    CONSTRAINT doubt_is_marked CHECK (state NOT IN ('ambiguous', 'abandoned') OR ambiguous_since IS NOT NULL)
) WITH (fillfactor = 70);
CREATE INDEX messages_by_object ON messages (object_id);
CREATE INDEX messages_in_crowds ON messages (scope, kind, crowd_at) WHERE crowd_at IS NOT NULL;

-- The email as it was frozen for an attempt, or captured (attempt 0).
CREATE TABLE message_bodies (
    message_id uuid NOT NULL,
    attempt    integer NOT NULL,
    frozen_at  timestamptz NOT NULL DEFAULT billhook_now(),
    sealed     bytea NOT NULL,
    PRIMARY KEY (message_id, attempt)
);
ALTER TABLE message_bodies ALTER sealed SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);

CREATE TABLE attempts (
    message_id  uuid NOT NULL,
    number      integer NOT NULL,
    claimant    text NOT NULL,
    provider    text NOT NULL,
    started_at  timestamptz NOT NULL DEFAULT billhook_now(),
    finished_at timestamptz,
    outcome     text CHECK (outcome IN ('accepted', 'transient', 'ambiguous', 'operator', 'permanent')),
    -- billhook's own code for the cause. A provider's raw reply can quote an address.
    code        text,
    PRIMARY KEY (message_id, number)
) WITH (fillfactor = 70);

-- Unfinished work. A row lives until its event or message has an outcome, whatever the broker does.
CREATE TABLE outbox (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Names the channel, the priority and the account.
    queue           text COLLATE "C" NOT NULL,
    event_id        bigint,
    message_id      uuid,
    due_at          timestamptz NOT NULL DEFAULT billhook_now(),
    -- It is with the broker, and is published again if it is still here after this.
    published_until timestamptz,
    -- It becomes due when an event about one of these objects is interpreted.
    awaits          text[],
    traceparent     text NOT NULL,
    CONSTRAINT one_piece_of_work CHECK ((event_id IS NULL) <> (message_id IS NULL))
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000, autovacuum_vacuum_cost_delay = 0);
CREATE INDEX outbox_due ON outbox (queue, due_at) WHERE published_until IS NULL;
CREATE INDEX outbox_published ON outbox (queue, published_until) WHERE published_until IS NOT NULL;
CREATE UNIQUE INDEX outbox_by_message ON outbox (message_id) WHERE message_id IS NOT NULL;
CREATE INDEX outbox_awaiting ON outbox USING gin (awaits) WITH (fastupdate = off) WHERE awaits IS NOT NULL;

-- What all mailers share about a provider account: its pace, and whether it is paused.
CREATE TABLE provider_gates (
    name         text PRIMARY KEY,
    next_slot    timestamptz NOT NULL,
    paused_until timestamptz NOT NULL DEFAULT 'epoch',
    pause_reason text
);

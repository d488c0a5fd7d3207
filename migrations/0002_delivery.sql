-- Delivery webhooks that said something new about one of our messages, as they came.
CREATE TABLE delivery_webhooks (
    id          uuid PRIMARY KEY,
    provider    text NOT NULL,
    received_at timestamptz NOT NULL DEFAULT billhook_now(),
    sealed      bytea NOT NULL
);

-- What providers reported. Rows are only added, so neither a repeat nor the order changes anything.
CREATE TABLE deliveries (
    message_id  uuid NOT NULL,
    status      text NOT NULL CHECK (status IN ('accepted', 'deferred', 'delivered', 'bounced', 'complained')),
    occurred_at timestamptz NOT NULL,
    webhook_id  uuid NOT NULL,
    PRIMARY KEY (message_id, status, occurred_at)
);

-- Each message's delivery: the report that says most. A bounce can follow a delivery.
CREATE VIEW message_deliveries AS
SELECT DISTINCT ON (message_id) message_id, status, occurred_at
FROM deliveries
ORDER BY message_id, array_position(ARRAY['complained', 'bounced', 'delivered', 'deferred', 'accepted'], status), occurred_at;

-- For reports that lack billhook's id. Resend's never do, which spares its sends this index.
CREATE INDEX messages_by_provider_id ON messages (provider_id) WHERE provider_id IS NOT NULL AND provider <> 'resend';

-- Mailgun signs a token and not the body, so each token is tied to the first body that it came with.
CREATE TABLE webhook_tokens (
    token       text COLLATE "C" PRIMARY KEY,
    body_digest bytea NOT NULL,
    seen_at     timestamptz NOT NULL DEFAULT billhook_now()
);
CREATE INDEX webhook_tokens_by_age ON webhook_tokens (seen_at);

-- A lifted row stays, so that a late report of an earlier bounce does not bring it back.
CREATE TABLE suppressions (
    address       text NOT NULL,
    scope         text COLLATE "C" NOT NULL,
    home          text COLLATE "C" NOT NULL,
    customer_id   text COLLATE "C",
    message_id    uuid NOT NULL,
    cause         text NOT NULL,
    suppressed_at timestamptz NOT NULL,
    lifted_at     timestamptz,
    PRIMARY KEY (address, scope)
);

-- A message's signed links work while it has a row here that is neither expired nor revoked.
CREATE TABLE links (
    message_id  uuid PRIMARY KEY,
    customer_id text COLLATE "C",
    brand       text,
    expires_at  timestamptz NOT NULL,
    revoked_at  timestamptz
);
CREATE INDEX links_by_customer ON links (customer_id);

-- A message's usual way is from `pending` through `sending` to `sent`, in one attempt, to an address that its customer
-- has on file. No index names a column that changes on that way, and each page keeps room for a second version of its
-- rows. So a claim and an acceptance write to no index. What is unusual is found through the generated columns.
DROP INDEX messages_by_time, messages_by_customer, messages_by_recipient, messages_by_provider_id, messages_in_trouble;
ALTER TABLE messages
    SET (fillfactor = 40),
    -- Its recipient is among its customer's search terms.
    ADD is_on_file    boolean NOT NULL DEFAULT false,
    ADD other_address text GENERATED ALWAYS AS (CASE WHEN NOT is_on_file THEN lower(recipient) END) STORED,
    -- Its state and the time of its last change, while it is off the usual way.
    ADD detour        text
        GENERATED ALWAYS AS (CASE WHEN state <> ALL('{pending, sending, sent}') OR attempt > 1 THEN state END) STORED,
    ADD detoured_at   timestamptz
        GENERATED ALWAYS AS (CASE WHEN state <> ALL('{pending, sending, sent}') OR attempt > 1 THEN changed_at END) STORED,
    -- For reports that lack billhook's id. Resend's never do.
    ADD reported_id   text GENERATED ALWAYS AS (CASE WHEN provider <> 'resend' THEN provider_id END) STORED;
CREATE INDEX messages_by_time ON messages (raised_at, id) INCLUDE (kind, scope, channel, detour);
CREATE INDEX messages_by_customer ON messages (customer_id);
CREATE INDEX messages_by_other_address ON messages (other_address) WHERE other_address IS NOT NULL;
CREATE INDEX messages_by_reported_id ON messages (reported_id) WHERE reported_id IS NOT NULL;
CREATE INDEX messages_on_detours ON messages (detour, detoured_at) INCLUDE (raised_at, id) WHERE detour IS NOT NULL;
-- Statistics from a table that is nearly empty would plan scans of it all, so a small one waits for autovacuum.
DO $$ BEGIN IF EXISTS (SELECT FROM messages OFFSET 10000) THEN ANALYZE messages; END IF; END $$;

-- A sample email for each look that the templates have had. A body is compressed against one, which
-- leaves little but its own facts. It holds nobody's data, and stays for as long as the keys do.
CREATE TABLE dictionaries (
    -- The start of its SHA-256.
    id     bigint PRIMARY KEY,
    sealed bytea NOT NULL
);
ALTER TABLE message_bodies ADD dictionary bigint;

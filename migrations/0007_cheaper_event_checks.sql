-- The same checks, with each list as one array. PostgreSQL reads and plans a table's checks anew for every statement
-- that writes to it, and a list of separate values adds much to that work. The rows that are there have passed them.
ALTER TABLE events
    DROP CONSTRAINT events_source_check,
    DROP CONSTRAINT events_state_check,
    ADD CONSTRAINT events_source_check CHECK (source = ANY('{webhook, fetched}')) NOT VALID,
    ADD CONSTRAINT events_state_check CHECK (state = ANY('{pending, processed, retry_wait, dead_letter}')) NOT VALID;

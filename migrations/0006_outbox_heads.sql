-- No index names `published_until`, and each page keeps room for a second version of its rows. So
-- publishing a job writes to no index.
DROP INDEX outbox_due, outbox_published;
CREATE INDEX outbox_due ON outbox (queue, due_at);
ALTER TABLE outbox SET (fillfactor = 45);

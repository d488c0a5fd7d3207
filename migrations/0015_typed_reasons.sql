-- A message's reason is now JSON with a code. These reasons carry state, so the rows that have them as text are
-- converted. Any other text is shown as it is.
UPDATE messages SET reason = '{"code":"draft_sent_or_deleted"}'
WHERE channel = 'draft' AND reason = 'somebody has sent or deleted its draft';
UPDATE messages SET reason = '{"code":"provider_paused"}'
WHERE id IN (SELECT message_id FROM outbox) AND reason = 'its provider is paused';

-- Whether an operator has dismissed the event as a dead letter.
ALTER TABLE events ADD COLUMN is_dismissed boolean NOT NULL DEFAULT false;
UPDATE events SET is_dismissed = true WHERE state = 'processed' AND starts_with(outcome, 'dismissed by ');

-- Stored customers lack their discount, balance and card. The catch-up lists all customers again if its last comparison
-- is over 28 days old.
UPDATE catch_ups SET compared_at = compared_at - interval '29 days';

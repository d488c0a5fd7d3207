-- A year of a business with 100,000 customers: a million invoices, each with its event and its
-- message. One customer has 5,000 of them. One payment in 20 failed, and a few of everything went wrong.
-- It holds no sealed bodies, which no list or search reads.
BEGIN;
CREATE TEMPORARY TABLE people AS
SELECT c, 'cus_' || left(md5('c' || c), 14) AS id, 'person' || c || '@example.com' AS email,
       (ARRAY['Alex', 'Kim', 'Maria', 'Noor', 'Sam', 'Wei', 'Yuki'])[c % 7 + 1] AS given, initcap(translate(left(md5('n' || c % 20000), 7), '0123456789', 'oirstunlmk')) AS family
FROM generate_series(0, 99999) c;
CREATE TEMPORARY TABLE sales AS
SELECT n, 'in_' || left(md5('i' || n), 24) AS id, p.id AS customer, p.email, now() - interval '1 hour' - (1000000 - n) * interval '31 seconds' AS at,
       md5('m' || n)::uuid AS message, n % 20 = 7 AS failed, n % 100 = 7 AND n > 900000 AS is_open,
       (ARRAY['USD', 'EUR', 'JPY'])[n % 3 + 1] AS currency, 900 + n % 977 * 100 AS amount,
       '00-' || md5('t' || n) || '-00f067aa0ba902b7-00' AS trace,
       CASE WHEN n % 200 = 11 THEN 'held' WHEN n % 1000 = 13 THEN 'ambiguous' WHEN n % 2000 = 17 THEN 'dead_letter'
            WHEN n % 40 = 27 THEN 'suppressed_stale' ELSE 'sent' END AS state
FROM generate_series(1, 1000000) n JOIN people p ON c = CASE WHEN n % 200 = 0 THEN 0 ELSE n % 99991 END ORDER BY n;

CREATE FUNCTION pg_temp.record(kind text, state json) RETURNS json LANGUAGE sql
RETURN json_build_object('states', json_build_object('00000000-0000-0000-0000-000000000001', json_build_object(kind, state)));
INSERT INTO objects (scope, id, kind, record, terms)
SELECT 'live', id, 'customer', pg_temp.record('customer', json_build_object('email', email, 'name', given || ' ' || family)),
       array_to_tsvector(ARRAY['=' || email, '~' || lower(given), '~' || lower(family)]) FROM people;
INSERT INTO objects (scope, id, kind, customer_id, record, status, is_running, confirmed_at)
SELECT 'live', 'sub_' || substr(id, 5), 'subscription', id, pg_temp.record('subscription', json_build_object('customer', id, 'status', 'active')),
       'active', true, now() FROM people;
INSERT INTO object_links SELECT 'live', id, 'sub_' || substr(id, 5) FROM people;
INSERT INTO objects (scope, id, kind, customer_id, record, terms, status, is_running, confirmed_at, failed_at, currency, amount)
SELECT 'live', id, 'invoice', customer,
       pg_temp.record('invoice', json_build_object('customer', customer, 'number', 'ACME-' || n, 'currency', currency, 'email', email,
                      'status', CASE WHEN is_open THEN 'open' ELSE 'paid' END, 'hosted_url', 'https://invoice.stripe.com/i/' || repeat(md5(id), 16))),
       array_to_tsvector(ARRAY['=acme-' || n]), CASE WHEN is_open THEN 'open' ELSE 'paid' END, is_open, at, CASE WHEN failed THEN at END, currency, amount
FROM sales;
INSERT INTO events (id, stripe_id, livemode, scope, home, type, source, object_id, customer_id, created_at, received_at, traceparent, state, outcome)
OVERRIDING SYSTEM VALUE
SELECT -1000001 + n, 'evt_' || substr(id, 4), true, 'live', '', CASE WHEN failed THEN 'invoice.payment_failed' ELSE 'invoice.paid' END, 'webhook', id,
       customer, at, at, trace, CASE WHEN n % 20000 = 19 THEN 'dead_letter' ELSE 'processed' END,
       CASE WHEN n % 20000 = 19 THEN 'cannot read `data.object.total`: expected i64' WHEN failed THEN 'raised payment_failed' ELSE 'raised receipt' END
FROM sales;
INSERT INTO transitions
SELECT message, 'live', '', CASE WHEN failed THEN 'payment_failed' ELSE 'invoice_paid' END, id, customer, at, -1000001 + n,
       CASE WHEN failed THEN '{"payment_failed":{"attempt":1,"amount":{"currency":"' || currency || '","amount":' || amount || '}}}' ELSE '{"invoice_paid":{"currency":"' || currency || '","total":' || amount || ',"amount_paid":' || amount || '}}' END::json
FROM sales;
INSERT INTO messages (id, scope, transition_id, object_id, customer_id, kind, state, reason, raised_at, changed_at, shadow, released, recipient,
                      attempt, failures, ambiguous_since, provider, provider_id, traceparent, is_on_file)
SELECT message, 'live', message, id, customer, CASE WHEN failed THEN 'payment_failed' ELSE 'receipt' END, state,
       CASE state WHEN 'held' THEN 'it is older than max_age' WHEN 'ambiguous' THEN 'the provider may or may not have taken it (timeout)'
                  WHEN 'dead_letter' THEN 'the provider refused it (http_422)' WHEN 'suppressed_stale' THEN 'the invoice is paid' END,
       at, at, false, false, email, 1, 0, CASE WHEN state = 'ambiguous' THEN at END, 'resend', md5(id), trace, true
FROM sales;
INSERT INTO attempts (message_id, number, claimant, provider, started_at, finished_at, outcome)
SELECT message, 1, 'mailer/1', 'resend', at, at + CASE WHEN failed THEN 120 ELSE n % 7 / 10.0 END * interval '1 second', 'accepted'
FROM sales WHERE state = 'sent';
INSERT INTO deliveries SELECT message, CASE WHEN n % 100 = 7 AND n % 7 < 2 OR n % 101 = 0 THEN 'bounced' ELSE 'delivered' END, at, message
FROM sales WHERE state = 'sent';
DELETE FROM tallies;
COMMIT;

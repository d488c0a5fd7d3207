-- Some managed servers refuse these two calls. The value is then null, and the other checks still apply.
CREATE FUNCTION billhook_timeline() RETURNS text LANGUAGE plpgsql AS $$
BEGIN RETURN left(pg_walfile_name(pg_current_wal_lsn()), 8); EXCEPTION WHEN OTHERS THEN RETURN NULL; END $$;
CREATE FUNCTION billhook_system_identifier() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN RETURN (pg_control_system()).system_identifier; EXCEPTION WHEN OTHERS THEN RETURN NULL; END $$;

-- The copy of the database that mailers may claim messages from. A dump preserves neither a row's `xmin` nor OIDs,
-- while replication and pg_upgrade preserve both. A migration that rewrites this table must call
-- billhook_accept_database() afterwards.
CREATE TABLE database_identity (
    singleton         boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    transaction_id    xid NOT NULL,
    table_oid         oid NOT NULL,
    database_oid      oid NOT NULL,
    system_identifier bigint,
    timeline          text,
    server_started_at timestamptz NOT NULL
);

-- Records this copy, on this server, as the accepted one.
CREATE FUNCTION billhook_accept_database() RETURNS void LANGUAGE sql AS $$
    INSERT INTO database_identity
    SELECT true, pg_current_xact_id()::xid, 'database_identity'::regclass, oid, billhook_system_identifier(),
           billhook_timeline(), pg_postmaster_start_time()
    FROM pg_database WHERE datname = current_database()
    ON CONFLICT (singleton) DO UPDATE
    SET (transaction_id, table_oid, database_oid, system_identifier, timeline, server_started_at)
      = (excluded.transaction_id, excluded.table_oid, excluded.database_oid, excluded.system_identifier,
         excluded.timeline, excluded.server_started_at)
$$;
SELECT billhook_accept_database();

CREATE VIEW database_status AS
SELECT NOT (i.xmin = transaction_id AND i.tableoid = table_oid
            AND database_oid = (SELECT oid FROM pg_database WHERE datname = current_database())) AS is_logical_copy,
       server_started_at = pg_postmaster_start_time() AS is_same_server,
       system_identifier, timeline, server_started_at
FROM database_identity i WHERE singleton;

-- One row for each service process, rewritten by its heartbeat every second.
CREATE TABLE processes (
    id                         uuid PRIMARY KEY,
    services                   text[] NOT NULL,
    -- The process also keeps this count in memory. A lower one here proves that commits were lost.
    heartbeat_count            bigint NOT NULL,
    seen_at                    timestamptz NOT NULL,
    -- The servers on which it last found all of its commits, identified by their start times.
    server_started_at          timestamptz NOT NULL,
    previous_server_started_at timestamptz,
    -- It may claim messages, so a failover is lossless only if it confirms its commits.
    can_claim                  boolean NOT NULL,
    settings_digest            bytea NOT NULL,
    -- Until `active_until`, processes with a lower version and another digest leave their jobs to this one.
    settings_version           bigint NOT NULL,
    active_until               timestamptz NOT NULL,
    -- For an interpreter: the accounts and the message queues in its settings.
    homes                      text[] NOT NULL,
    queues                     text[] NOT NULL
) WITH (fillfactor = 30);
CREATE INDEX processes_by_settings_version ON processes (settings_version);

-- Each service of a process for which another process with newer settings is active.
CREATE VIEW superseded_processes AS
SELECT own.id, service
FROM processes own JOIN processes newer ON newer.settings_version > own.settings_version, unnest(newer.services) AS service
WHERE newer.settings_digest <> own.settings_digest AND newer.active_until > clock_timestamp();

-- The interpreter whose settings apply: the newest active one, or else the last one seen.
CREATE VIEW current_interpreter AS
SELECT homes, queues FROM processes WHERE 'interpreter' = ANY(services)
ORDER BY CASE WHEN active_until > clock_timestamp() THEN settings_version END DESC NULLS LAST, seen_at DESC LIMIT 1;

-- The last reading of billhook_now(). A later reading that is lower means that the clock was set back.
CREATE TABLE clock_readings (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    read_at   timestamptz NOT NULL
);
INSERT INTO clock_readings (read_at) VALUES (billhook_now());

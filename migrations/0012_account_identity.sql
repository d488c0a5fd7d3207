-- The Stripe account whose history is stored under the empty `home`. Any other `home` is its account's id.
ALTER TABLE controls ADD main_account_id text;

-- What each webhook signing secret has been seen to sign. Secrets and keys are random, so a plain SHA-256 is safe.
CREATE TABLE signing_secrets (
    digest            bytea PRIMARY KEY,
    -- Set once it has signed an event that names no account: it belongs to that account's own endpoint.
    home              text COLLATE "C",
    signs_test_events boolean NOT NULL
);

-- The result of comparing each API key with the history of the account that it is configured for.
CREATE TABLE api_keys (
    digest          bytea NOT NULL,
    home            text COLLATE "C" NOT NULL,
    matches_history boolean NOT NULL,
    PRIMARY KEY (digest, home)
);

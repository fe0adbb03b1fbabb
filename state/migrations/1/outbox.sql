-- What has yet to reach an endpoint. A row is deleted once it has. Endpoints appear by name, never by URL.
CREATE TABLE outbox (
    endpoint VARCHAR NOT NULL,
    event_id VARCHAR NOT NULL,
    -- The id that the receiver sees: the event's, or that of its digest. NULL while the row is held for a digest.
    message_id VARCHAR,
    digest VARCHAR,                     -- catch_up or daily; NULL for an alert that travels alone
    status VARCHAR NOT NULL,            -- held, pending, failed
    queued_at TIMESTAMPTZ NOT NULL,     -- when it got its message, or was last resent
    due_at TIMESTAMPTZ NOT NULL,        -- the next attempt, or the time of its daily digest
    attempts INTEGER NOT NULL DEFAULT 0,
    error VARCHAR
);

-- Endpoints that asked to be left alone: until a time (Retry-After), or with none, for good (410 Gone).
CREATE TABLE endpoint_pauses (
    endpoint VARCHAR NOT NULL,
    fingerprint VARCHAR NOT NULL,       -- a short hash of the URL, so that a new URL starts afresh
    until TIMESTAMPTZ
);

CREATE TABLE mutes (topic_id INTEGER PRIMARY KEY, muted_at TIMESTAMPTZ NOT NULL DEFAULT now());

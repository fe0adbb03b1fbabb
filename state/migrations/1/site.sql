-- What analysts add through the pages. Nothing here changes what a boundary decides.

CREATE TABLE feedback (
    event_id VARCHAR PRIMARY KEY,
    useful BOOLEAN NOT NULL,
    given_at TIMESTAMPTZ NOT NULL DEFAULT now()
);

CREATE SEQUENCE watch_ids;

CREATE TABLE watches (
    watch_id INTEGER NOT NULL DEFAULT nextval('watch_ids'),
    phrase VARCHAR NOT NULL,
    created_at TIMESTAMPTZ NOT NULL DEFAULT now()
);

-- What one watch matched at one boundary. It has the shape of an event, so that the outbox can carry it.
CREATE TABLE watch_matches (
    id VARCHAR NOT NULL,
    type VARCHAR NOT NULL,
    timestamp TIMESTAMPTZ NOT NULL,
    position INTEGER NOT NULL,          -- the watch's id
    topic_id INTEGER,
    score DOUBLE NOT NULL,
    data JSON NOT NULL
);

-- The map's layout, for a sample of the articles. It can be drawn again at any time.
CREATE TABLE map_points (node INTEGER NOT NULL, x FLOAT NOT NULL, y FLOAT NOT NULL, drawn_for TIMESTAMPTZ NOT NULL);

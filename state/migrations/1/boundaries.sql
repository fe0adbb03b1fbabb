-- What boundaries decide. Every table here is append-only; the views give the present.

-- One row for each window that had articles.
CREATE TABLE windows (
    window_end TIMESTAMPTZ NOT NULL,
    new_articles INTEGER NOT NULL,      -- copies folded, here and below
    new_copies INTEGER NOT NULL,
    new_outliers INTEGER NOT NULL,
    articles INTEGER NOT NULL,
    outliers INTEGER NOT NULL,
    topics INTEGER NOT NULL,
    largest_topic INTEGER NOT NULL,
    seeded INTEGER NOT NULL,            -- conversions at this boundary, by kind
    reinforced INTEGER NOT NULL,
    fallen_out INTEGER NOT NULL,
    warming_up BOOLEAN NOT NULL,
    forecast_auc DOUBLE,                -- over all forecasts made at an arrival whose outcome is known by now
    forecast_calibration_error DOUBLE,
    outlier_drift BOOLEAN NOT NULL      -- the share of outliers among new articles has just changed
);

CREATE TABLE terms (term INTEGER NOT NULL, word VARCHAR NOT NULL);

-- An article's terms, with the TF-IDF weights of its arrival.
CREATE TABLE node_terms (node INTEGER NOT NULL, terms INTEGER[] NOT NULL, weights FLOAT[] NOT NULL);

-- The graph: an article's nearest neighbours at its arrival, best first, padded with -1.
CREATE TABLE neighbours (node INTEGER NOT NULL, others INTEGER[] NOT NULL, affinities FLOAT[] NOT NULL);

-- Each article's lifecycle: a row at its arrival, and one whenever its state or topic changes.
CREATE TABLE transitions (
    node INTEGER NOT NULL,
    window_end TIMESTAMPTZ NOT NULL,
    state VARCHAR NOT NULL,             -- outlier, dormant, converted, fallen_out, member
    kind VARCHAR,                       -- of a conversion: seeded or reinforced
    topic_id INTEGER,
    lead_time_hours DOUBLE,             -- of a conversion: from publication to this boundary
    outlier_score FLOAT NOT NULL        -- GLOSH, from 0 (the heart of a topic) to 1
);

CREATE VIEW node_states AS
SELECT * FROM transitions QUALIFY row_number() OVER (PARTITION BY node ORDER BY window_end DESC) = 1;

-- A topic in each window in which it changed. In any other window it had no new article.
CREATE TABLE topic_windows (
    topic_id INTEGER NOT NULL,
    window_end TIMESTAMPTZ NOT NULL,
    formed_at TIMESTAMPTZ NOT NULL,
    status VARCHAR NOT NULL,            -- active, faded, merged, dissolved
    size INTEGER NOT NULL,
    new_articles INTEGER NOT NULL,
    prevalence DOUBLE NOT NULL,         -- its share of the window's articles
    growth_rate DOUBLE                  -- relative change of prevalence since the window before; NULL from zero
);

-- A topic is described when it forms, and again when it has changed enough.
CREATE TABLE topic_descriptions (
    topic_id INTEGER NOT NULL,
    window_end TIMESTAMPTZ NOT NULL,
    size INTEGER NOT NULL,
    label VARCHAR NOT NULL,
    keywords VARCHAR[] NOT NULL
);

CREATE TABLE topic_changes (
    topic_id INTEGER NOT NULL,
    window_end TIMESTAMPTZ NOT NULL,
    change VARCHAR NOT NULL,            -- formed, split_from, merged_into, dissolved, faded, revived
    other_topic_id INTEGER
);

CREATE VIEW topics AS
SELECT topic_id, label, keywords, status, w.size, formed_at, w.window_end AS changed_at, prevalence, growth_rate
FROM (FROM topic_windows QUALIFY row_number() OVER (PARTITION BY topic_id ORDER BY window_end DESC) = 1) w
JOIN (FROM topic_descriptions QUALIFY row_number() OVER (PARTITION BY topic_id ORDER BY window_end DESC) = 1) d
USING (topic_id);

-- Events are in the order of (timestamp, position).
CREATE TABLE events (
    id VARCHAR NOT NULL,
    type VARCHAR NOT NULL,
    timestamp TIMESTAMPTZ NOT NULL,
    position INTEGER NOT NULL,
    topic_id INTEGER,
    score DOUBLE NOT NULL,
    data JSON NOT NULL
);

-- The articles that an event has spoken for, so that no story is announced twice.
CREATE TABLE announcements (
    node INTEGER NOT NULL,
    window_end TIMESTAMPTZ NOT NULL,
    type VARCHAR NOT NULL,
    word VARCHAR NOT NULL               -- the story's key word
);

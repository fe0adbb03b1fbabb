-- Facts about the store as a whole: its format, its model, how far its windows are closed.
CREATE TABLE meta (name VARCHAR PRIMARY KEY, value VARCHAR NOT NULL);

CREATE TABLE articles (
    key BIGINT NOT NULL,            -- order of arrival; decides nothing
    id VARCHAR NOT NULL,            -- unique: given_id, with a suffix if another source used it first
    given_id VARCHAR NOT NULL,
    published_at TIMESTAMPTZ NOT NULL,
    title VARCHAR NOT NULL,
    body VARCHAR NOT NULL,
    source VARCHAR NOT NULL,
    url VARCHAR NOT NULL,
    -- The rest is NULL until a boundary takes the article in.
    window_end TIMESTAMPTZ,
    node INTEGER,                   -- its place in the clustering; a copy shares its original's
    is_copy BOOLEAN
);

-- One signed byte per dimension. Only the direction counts.
CREATE TABLE vectors (key BIGINT NOT NULL, vector BLOB NOT NULL);

-- Other versions of an article: the same id from the same source. They are kept, and not counted.
CREATE TABLE revisions (
    given_id VARCHAR NOT NULL,
    published_at TIMESTAMPTZ NOT NULL,
    title VARCHAR NOT NULL,
    body VARCHAR NOT NULL,
    source VARCHAR NOT NULL,
    url VARCHAR NOT NULL
);

CREATE TABLE rejects (
    origin VARCHAR NOT NULL,
    position VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    record VARCHAR NOT NULL,
    rejected_at TIMESTAMPTZ NOT NULL DEFAULT now()
);

CREATE TABLE cursors (name VARCHAR PRIMARY KEY, value VARCHAR NOT NULL);

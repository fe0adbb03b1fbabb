-- Work on the store that has begun and not ended. Both tables are empty at any other time.

-- Articles that `forget` has named, until the store's writer deletes them.
CREATE TABLE to_forget (given_id VARCHAR NOT NULL, source VARCHAR NOT NULL);

-- The vectors that `reembed` has made so far. They replace the old ones all at once.
CREATE TABLE staged_vectors (key BIGINT NOT NULL, vector BLOB NOT NULL);

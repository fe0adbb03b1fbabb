-- A forecast for an outlier: at its arrival, and again whenever a close neighbour arrives.
CREATE TABLE forecasts (
    node INTEGER NOT NULL,
    window_end TIMESTAMPTZ NOT NULL,
    on_arrival BOOLEAN NOT NULL,
    probability FLOAT NOT NULL,         -- that it converts within the horizon from now
    due DOUBLE NOT NULL,                -- the end of that horizon, in days since 1970
    features FLOAT[] NOT NULL           -- kept, so that the model can learn from the outcome
);

-- The forecast's weights and running scores, as they stand. The one table that a boundary overwrites.
CREATE TABLE forecast_model (name VARCHAR NOT NULL, value DOUBLE NOT NULL);

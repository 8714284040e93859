-- A copy of each labelled trace. It outlives its run.
CREATE TABLE subjects (
    namespace      TEXT NOT NULL,
    trace_id       TEXT NOT NULL,
    -- A copy from a later run, which a regrade makes, replaces this one.
    run_started_at BIGINT NOT NULL,
    -- JSON, less the scenario and the trace, which are compressed with zstd.
    subject        TEXT NOT NULL,
    scenario       BYTEA NOT NULL,
    trace          BYTEA NOT NULL,
    PRIMARY KEY (namespace, trace_id)
);

-- Every label that was given and not removed, as JSON. number counts one person's labels of one trace.
CREATE TABLE labels (
    namespace TEXT NOT NULL,
    trace_id  TEXT NOT NULL,
    person    TEXT NOT NULL,
    number    BIGINT NOT NULL,
    expert    BOOLEAN NOT NULL,
    replaced  BOOLEAN NOT NULL,
    label     TEXT NOT NULL,
    PRIMARY KEY (namespace, trace_id, person, number)
);

-- What judges said of labelled traces, as JSON. Rows are never updated.
CREATE TABLE judgments (
    namespace TEXT NOT NULL,
    judge     TEXT NOT NULL,
    trace_id  TEXT NOT NULL,
    version   TEXT NOT NULL,
    probe     BOOLEAN NOT NULL,
    judgment  TEXT NOT NULL,
    PRIMARY KEY (namespace, judge, trace_id, version, probe)
);

-- Scores from outside a run, as JSON.
CREATE TABLE outside_scores (
    namespace TEXT NOT NULL,
    -- The namespace's bytes up to the end of this row: an order, and a cap on size that needs no sum.
    reach     BIGINT NOT NULL,
    origin    TEXT NOT NULL,
    id        TEXT NOT NULL,
    trace_id  TEXT NOT NULL,
    outcome   TEXT NOT NULL,
    stored_at BIGINT NOT NULL,
    score     TEXT NOT NULL,
    PRIMARY KEY (namespace, reach),
    UNIQUE (namespace, origin, id)
);
CREATE INDEX outside_scores_by_age ON outside_scores (stored_at);

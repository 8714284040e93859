-- Production traces, redacted. The trace itself is apart, so that a search reads only small rows.
CREATE TABLE traces (
    namespace  TEXT NOT NULL,
    trace_id   TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    stored_at  BIGINT NOT NULL,
    -- What its rows in all these tables take, about.
    bytes      BIGINT NOT NULL,
    score      DOUBLE PRECISION,
    -- Its facets as NAME=VALUE, each between two line breaks.
    tags       TEXT NOT NULL,
    summary    TEXT NOT NULL,
    PRIMARY KEY (namespace, trace_id)
);
CREATE INDEX traces_by_start ON traces (namespace, started_at, trace_id);
CREATE INDEX traces_by_age ON traces (namespace, stored_at);

-- JSON, compressed with zstd.
CREATE TABLE trace_bodies (
    namespace TEXT NOT NULL,
    trace_id  TEXT NOT NULL,
    body      BYTEA NOT NULL,
    PRIMARY KEY (namespace, trace_id)
);

CREATE TABLE trace_tags (
    namespace  TEXT NOT NULL,
    tag        TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    trace_id   TEXT NOT NULL,
    PRIMARY KEY (namespace, tag, started_at, trace_id)
);

-- The sum of traces.bytes.
CREATE TABLE trace_usage (
    namespace TEXT PRIMARY KEY,
    bytes     BIGINT NOT NULL
);

-- The traces that a scenario names as its source. Retention spares them, and those with a label.
CREATE TABLE trace_sources (
    namespace TEXT NOT NULL,
    trace_id  TEXT NOT NULL,
    PRIMARY KEY (namespace, trace_id)
);

-- The evaluations that wait for a gate's judge.
CREATE TABLE trace_questions (
    namespace TEXT NOT NULL,
    trace_id  TEXT NOT NULL,
    gate      TEXT NOT NULL,
    evaluator TEXT NOT NULL,
    asked_at  BIGINT NOT NULL,
    PRIMARY KEY (namespace, trace_id, gate, evaluator)
);
CREATE INDEX trace_questions_by_gate ON trace_questions (namespace, gate, asked_at);

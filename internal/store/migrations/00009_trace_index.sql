CREATE TABLE numbered_traces (
    namespace  TEXT NOT NULL,
    trace_id   TEXT NOT NULL,
    -- Rises as the namespace's traces are stored. It is the trace's place in trace_blocks and trace_sets.
    number     BIGINT NOT NULL,
    started_at BIGINT NOT NULL,
    stored_at  BIGINT NOT NULL,
    -- What its rows in all these tables take, about.
    bytes      BIGINT NOT NULL,
    score      DOUBLE PRECISION,
    -- Its facets as NAME=VALUE, each between two line breaks.
    tags       TEXT NOT NULL,
    summary    TEXT NOT NULL,
    -- The rest of the trace as JSON, compressed with zstd.
    body       BYTEA NOT NULL,
    PRIMARY KEY (namespace, trace_id)
);
INSERT INTO numbered_traces
SELECT t.namespace, t.trace_id, t.number, t.started_at, t.stored_at, t.bytes, t.score, t.tags, t.summary, b.body
FROM (SELECT *, row_number() OVER (PARTITION BY namespace ORDER BY stored_at, trace_id) - 1 AS number FROM traces) t
JOIN trace_bodies b ON b.namespace = t.namespace AND b.trace_id = t.trace_id;
DROP TABLE traces;
DROP TABLE trace_bodies;
DROP TABLE trace_tags;
ALTER TABLE numbered_traces RENAME TO traces;
CREATE UNIQUE INDEX traces_by_number ON traces (namespace, number);

-- A block stands for 1,024 numbers. These two tables follow from traces, and indexTraces fills them.
CREATE TABLE trace_blocks (
    namespace TEXT NOT NULL,
    block     BIGINT NOT NULL,
    -- No trace of the block started outside these.
    earliest  BIGINT NOT NULL,
    latest    BIGINT NOT NULL,
    -- For each number, little-endian: 2 bytes of its score in ten-thousandths, and 8 of its started_at.
    scores    BYTEA NOT NULL,
    starts    BYTEA NOT NULL,
    PRIMARY KEY (namespace, block)
);
CREATE INDEX trace_blocks_by_time ON trace_blocks (namespace, latest, block, earliest);

-- A bit for each trace of a block that has a tag. All have the empty tag.
CREATE TABLE trace_sets (
    namespace TEXT NOT NULL,
    block     BIGINT NOT NULL,
    tag       TEXT NOT NULL,
    members   BYTEA NOT NULL,
    PRIMARY KEY (namespace, block, tag)
);

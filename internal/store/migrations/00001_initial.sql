-- Written for both SQLite and PostgreSQL. Times are microseconds since 1970, UTC.

-- A dataset's canonical JSON Lines, compressed with zstd.
CREATE TABLE contents (
    digest    TEXT PRIMARY KEY,
    stored_at BIGINT NOT NULL,
    scenarios BYTEA NOT NULL
);

CREATE TABLE dataset_versions (
    namespace TEXT NOT NULL,
    name      TEXT NOT NULL,
    version   TEXT NOT NULL,
    digest    TEXT NOT NULL,
    frozen_at BIGINT NOT NULL,
    PRIMARY KEY (namespace, name, version)
);

CREATE TABLE runs (
    uid             TEXT PRIMARY KEY,
    namespace       TEXT NOT NULL,
    name            TEXT NOT NULL,
    spec            TEXT NOT NULL,
    dataset_name    TEXT NOT NULL,
    dataset_version TEXT NOT NULL,
    dataset_digest  TEXT NOT NULL,
    -- Empty unless the run is evidence for a gate.
    revision        TEXT NOT NULL,
    -- The UID of the run whose traces were graded; empty if an agent was called.
    regrade_of      TEXT NOT NULL,
    harness         TEXT NOT NULL,
    started_at      BIGINT NOT NULL,
    -- What the run is compared with, as compressed JSON. It is dropped with the verdict.
    baselines       BYTEA,
    -- Rises whenever a coordinator takes the run over; an earlier one can no longer write.
    epoch           BIGINT NOT NULL DEFAULT 0,
    reissued        INTEGER NOT NULL DEFAULT 0,
    -- Both are written once. result is the final status as JSON.
    verdict         TEXT,
    result          TEXT,
    -- When the sweep found the EvalRun gone.
    orphaned_at     BIGINT
);
CREATE INDEX runs_by_name ON runs (namespace, name, started_at);
CREATE INDEX runs_by_revision ON runs (namespace, revision);

-- Rows are never updated. A trial is Fail if any attempt is, else Pass if any is, else
-- TestError if one is final, else NotRun. Trials numbered from the run's k on confirm a suspect.
CREATE TABLE attempts (
    run_uid     TEXT NOT NULL,
    scenario    TEXT NOT NULL,
    trial       INTEGER NOT NULL,
    trace_id    TEXT NOT NULL,
    outcome     TEXT NOT NULL,
    final       BOOLEAN NOT NULL,
    cause       TEXT NOT NULL,
    message     TEXT NOT NULL,
    worker      TEXT NOT NULL,
    pod         TEXT NOT NULL,
    pod_crashes INTEGER NOT NULL,
    started_at  BIGINT NOT NULL,
    duration    BIGINT NOT NULL,
    cost_usd    DOUBLE PRECISION,
    -- The trace is not all of a trial.
    partial     BOOLEAN NOT NULL,
    -- A JSON list with each check's source, outcome, reason and event.
    scores      TEXT,
    -- The trace as a native reply, compressed with zstd.
    trace       BYTEA,
    PRIMARY KEY (run_uid, scenario, trial, trace_id, outcome)
);

CREATE TABLE leases (
    run_uid  TEXT NOT NULL,
    worker   TEXT NOT NULL,
    sequence BIGINT NOT NULL,
    slots    INTEGER NOT NULL,
    trials   TEXT NOT NULL,
    PRIMARY KEY (run_uid, worker)
);

-- The outcomes of the last complete run of each name, as compressed JSON. They outlive the run.
CREATE TABLE baselines (
    namespace TEXT NOT NULL,
    name      TEXT NOT NULL,
    baseline  BYTEA NOT NULL,
    PRIMARY KEY (namespace, name)
);

-- These outlive runs and gates: they are why a candidate gets no second roll.
CREATE TABLE critical_failures (
    namespace TEXT NOT NULL,
    candidate TEXT NOT NULL,
    content   TEXT NOT NULL,
    scenario  TEXT NOT NULL,
    run       TEXT NOT NULL,
    message   TEXT NOT NULL,
    PRIMARY KEY (namespace, candidate, content)
);

-- The digest of the ConfigMaps that a pod is known to have started with; empty if it may hold others.
CREATE TABLE pod_configs (
    pod_uid TEXT PRIMARY KEY,
    digest  TEXT NOT NULL,
    seen_at BIGINT NOT NULL
);

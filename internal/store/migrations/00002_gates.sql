-- A gate's release records, as JSON. They outlive the gate.
CREATE TABLE release_records (
    namespace TEXT NOT NULL,
    gate      TEXT NOT NULL,
    number    BIGINT NOT NULL,
    record    TEXT NOT NULL,
    PRIMARY KEY (namespace, gate, number)
);

-- The runs whose revision went live. The latest complete one is the gate's baseline.
CREATE TABLE releases (
    namespace   TEXT NOT NULL,
    gate        TEXT NOT NULL,
    run         TEXT NOT NULL,
    released_at BIGINT NOT NULL,
    PRIMARY KEY (namespace, gate, run)
);

-- The image digest that the first shard of a run found under its container's tag.
CREATE TABLE run_images (
    run_uid TEXT PRIMARY KEY,
    digest  TEXT NOT NULL
);

-- The notifications that were delivered, so that a restart sends none again.
CREATE TABLE notifications (
    id      TEXT PRIMARY KEY,
    sent_at BIGINT NOT NULL
);

-- Scenarios that were pushed, for a dataset of the same namespace to name by digest.
CREATE TABLE uploads (
    namespace TEXT NOT NULL,
    digest    TEXT NOT NULL,
    -- When it was last pushed, or seen in a dataset's sources.
    wanted_at BIGINT NOT NULL,
    -- JSON Lines, compressed with zstd.
    packed    BYTEA NOT NULL,
    PRIMARY KEY (namespace, digest)
);

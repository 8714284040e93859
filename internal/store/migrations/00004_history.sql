-- What has become of a dataset's scenarios in all its runs. It outlives them, and carries over to a new version.
-- executed and passed hold the first 8 bytes of each scenario's content digest, sorted.
CREATE TABLE histories (
    namespace  TEXT NOT NULL,
    name       TEXT NOT NULL,
    updated_at BIGINT NOT NULL,
    executed   BYTEA NOT NULL,
    passed     BYTEA NOT NULL,
    PRIMARY KEY (namespace, name)
);

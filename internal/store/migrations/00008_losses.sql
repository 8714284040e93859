-- What a status cited and the store did not hold, so that each loss is reported once.
CREATE TABLE losses (
    item       TEXT PRIMARY KEY,
    noticed_at BIGINT NOT NULL
);

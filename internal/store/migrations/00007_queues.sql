-- Review queues, as JSON. What waits in one is not stored: it follows from the traces and their labels.
CREATE TABLE queues (
    namespace TEXT NOT NULL,
    name      TEXT NOT NULL,
    experts   BOOLEAN NOT NULL,
    queue     TEXT NOT NULL,
    PRIMARY KEY (namespace, name)
);

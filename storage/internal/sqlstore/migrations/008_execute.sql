-- The latest execution of each plan in each repository.
CREATE TABLE steward_executions (
    plan_key TEXT NOT NULL PRIMARY KEY,
    id       TEXT NOT NULL,
    status   TEXT NOT NULL,
    body     TEXT NOT NULL
);

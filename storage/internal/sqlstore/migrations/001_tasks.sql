CREATE TABLE steward_events (
    seq     {{log_serial}},
    type    TEXT   NOT NULL,
    subject TEXT   NOT NULL,
    at_ns   BIGINT NOT NULL,
    data    TEXT   NOT NULL
);

-- A row for each unfinished outermost unit. ready_at is when it can be claimed:
-- the end of its lease if it is leased, and of its wait if it is parked.
CREATE TABLE steward_work (
    unit     TEXT     NOT NULL PRIMARY KEY,
    kind     TEXT     NOT NULL,
    ready_at BIGINT   NOT NULL,
    token    BIGINT   NOT NULL DEFAULT 0,
    leased   SMALLINT NOT NULL DEFAULT 0,
    woken    SMALLINT NOT NULL DEFAULT 0
) {{clustered}};
CREATE INDEX steward_work_ready ON steward_work (kind, ready_at);

-- The latest revision of each task.
CREATE TABLE steward_tasks (
    seq      {{serial}},
    id       TEXT    NOT NULL UNIQUE,
    revision INTEGER NOT NULL,
    status   TEXT    NOT NULL,
    body     TEXT    NOT NULL
);

-- Every revision, the latest included.
CREATE TABLE steward_task_revisions (
    task_id  TEXT    NOT NULL,
    revision INTEGER NOT NULL,
    body     TEXT    NOT NULL,
    PRIMARY KEY (task_id, revision)
);

-- Deleted tasks whose follow-ups in other stores are not yet done.
CREATE TABLE steward_task_deletions (
    task_id TEXT NOT NULL PRIMARY KEY
);

CREATE TABLE steward_runs (
    seq         {{serial}},
    id          TEXT NOT NULL UNIQUE,
    task_id     TEXT NOT NULL,
    run_key     TEXT,
    unit        TEXT NOT NULL,
    status      TEXT NOT NULL,
    finished_at BIGINT,
    body        TEXT NOT NULL
);
CREATE INDEX steward_runs_task ON steward_runs (task_id, seq);
CREATE INDEX steward_runs_status ON steward_runs (status, seq);
CREATE UNIQUE INDEX steward_runs_key ON steward_runs (task_id, run_key) WHERE run_key IS NOT NULL;

-- A transcript, in the pieces in which it was stored: each body is a list of messages.
CREATE TABLE steward_run_messages (
    seq    {{serial}},
    run_id TEXT NOT NULL,
    body   TEXT NOT NULL
);
CREATE INDEX steward_run_messages_run ON steward_run_messages (run_id, seq);

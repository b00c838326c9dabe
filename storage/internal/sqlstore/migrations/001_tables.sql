-- Format version 1. Each dialect fills in the names in double braces.

CREATE TABLE steward_events (
    seq     {{log_serial}},
    type    TEXT   NOT NULL,
    subject TEXT   NOT NULL,
    at_ns   BIGINT NOT NULL,
    data    TEXT   NOT NULL
);

-- A row for each unfinished outermost unit. ready_at is when it can be claimed:
-- the end of its lease if it is leased, and of its wait if it is parked.
-- offered_until is zero unless it has been handed to a courier since its last claim.
CREATE TABLE steward_work (
    unit          TEXT     NOT NULL PRIMARY KEY,
    kind          TEXT     NOT NULL,
    ready_at      BIGINT   NOT NULL,
    token         BIGINT   NOT NULL DEFAULT 0,
    leased        SMALLINT NOT NULL DEFAULT 0,
    woken         SMALLINT NOT NULL DEFAULT 0,
    offered_until BIGINT   NOT NULL DEFAULT 0
) {{clustered}};
CREATE INDEX steward_work_ready ON steward_work (kind, ready_at, unit);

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

-- call_key is the same for each approval of one call.
CREATE TABLE steward_approvals (
    seq        {{serial}},
    id         TEXT   NOT NULL UNIQUE,
    call_key   TEXT   NOT NULL,
    run_id     TEXT   NOT NULL,
    scope      TEXT   NOT NULL,
    status     TEXT   NOT NULL,
    expires_at BIGINT NOT NULL,
    body       TEXT   NOT NULL
);
CREATE INDEX steward_approvals_key ON steward_approvals (call_key, seq);
CREATE INDEX steward_approvals_run ON steward_approvals (run_id, seq);
CREATE INDEX steward_approvals_status ON steward_approvals (status, seq);

CREATE TABLE steward_decisions (
    seq        {{serial}},
    run_id     TEXT   NOT NULL,
    scope      TEXT   NOT NULL,
    decided_at BIGINT NOT NULL,
    body       TEXT   NOT NULL
);
CREATE INDEX steward_decisions_run ON steward_decisions (run_id, seq);

CREATE TABLE steward_rules (
    seq  {{serial}},
    id   TEXT NOT NULL UNIQUE,
    body TEXT NOT NULL
);

-- One row, which counts the changes to steward_rules.
CREATE TABLE steward_rules_revision (
    revision BIGINT NOT NULL
);
INSERT INTO steward_rules_revision (revision) VALUES (0);

-- unreduced is 1 for a turn that the reducer has yet to read.
CREATE TABLE steward_memory_items (
    seq          {{serial}},
    scope        TEXT     NOT NULL,
    id           TEXT     NOT NULL,
    conversation TEXT     NOT NULL,
    kind         TEXT     NOT NULL,
    unreduced    SMALLINT NOT NULL,
    body         TEXT     NOT NULL
);
CREATE UNIQUE INDEX steward_memory_items_id ON steward_memory_items (scope, id);
CREATE INDEX steward_memory_items_scope ON steward_memory_items (scope, seq);
CREATE INDEX steward_memory_items_conversation ON steward_memory_items (scope, conversation, seq);
CREATE INDEX steward_memory_items_unreduced ON steward_memory_items (scope, conversation, seq) WHERE unreduced = 1;

-- Every chunk of every item. Of those with one hash, which covers the scope, one is live: in the index.
CREATE TABLE steward_memory_chunks (
    scope   TEXT     NOT NULL,
    seq     BIGINT   NOT NULL,
    item    BIGINT   NOT NULL,
    part    INTEGER  NOT NULL,
    hash    TEXT     NOT NULL,
    live    SMALLINT NOT NULL,
    PRIMARY KEY (scope, seq)
) {{clustered}};
CREATE INDEX steward_memory_chunks_item ON steward_memory_chunks (item);
CREATE INDEX steward_memory_chunks_hash ON steward_memory_chunks (hash, live);

-- The head of each scope's index. Writers lock this row. Chunks numbered from
-- packed on are in the tail; the others are in blocks and pages.
CREATE TABLE steward_memory_scopes (
    scope    TEXT   NOT NULL PRIMARY KEY,
    next_seq BIGINT NOT NULL DEFAULT 0,
    packed   BIGINT NOT NULL DEFAULT 0,
    chunks   BIGINT NOT NULL DEFAULT 0,
    postings BIGINT NOT NULL DEFAULT 0
) {{clustered}};

CREATE TABLE steward_memory_tail (
    scope TEXT     NOT NULL,
    seq   BIGINT   NOT NULL,
    entry {{blob}} NOT NULL,
    PRIMARY KEY (scope, seq)
) {{clustered}};

-- The postings of one term within one segment of a scope's chunks.
CREATE TABLE steward_memory_blocks (
    scope   TEXT     NOT NULL,
    segment TEXT     NOT NULL,
    term    TEXT     NOT NULL,
    data    {{blob}} NOT NULL,
    PRIMARY KEY (scope, segment, term)
);

CREATE TABLE steward_memory_pages (
    scope TEXT     NOT NULL,
    page  TEXT     NOT NULL,
    data  {{blob}} NOT NULL,
    PRIMARY KEY (scope, page)
);

CREATE TABLE steward_memory_notes (
    seq          {{serial}},
    scope        TEXT   NOT NULL,
    id           TEXT   NOT NULL,
    conversation TEXT   NOT NULL,
    ends_at      BIGINT NOT NULL,
    body         TEXT   NOT NULL
);
CREATE UNIQUE INDEX steward_memory_notes_id ON steward_memory_notes (scope, id);
CREATE INDEX steward_memory_notes_ends ON steward_memory_notes (scope, ends_at);

CREATE TABLE steward_memory_backfills (
    unit TEXT NOT NULL PRIMARY KEY,
    body TEXT NOT NULL
);

-- last_sequence is the highest that a trigger of the schedule has carried.
CREATE TABLE steward_schedules (
    seq           {{serial}},
    id            TEXT    NOT NULL UNIQUE,
    kind          TEXT    NOT NULL,
    scope         TEXT    NOT NULL,
    version       BIGINT  NOT NULL,
    failures      INTEGER NOT NULL,
    due_at        BIGINT,
    last_sequence BIGINT  NOT NULL DEFAULT 0,
    body          TEXT    NOT NULL
);
CREATE INDEX steward_schedules_due ON steward_schedules (kind, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX steward_schedules_scope ON steward_schedules (scope, seq) WHERE scope <> '';

-- phase groups the statuses as the rules need them: 0 is queued, 1 is pending,
-- running or waiting, 2 is failed, 3 is completed, and 4 is skipped or missed.
CREATE TABLE steward_fires (
    seq         {{serial}},
    id          TEXT     NOT NULL UNIQUE,
    schedule_id TEXT     NOT NULL,
    fire_key    TEXT,
    phase       SMALLINT NOT NULL,
    status      TEXT     NOT NULL,
    body        TEXT     NOT NULL,
    state       TEXT     NOT NULL
);
CREATE INDEX steward_fires_phase ON steward_fires (schedule_id, phase, seq);
CREATE UNIQUE INDEX steward_fires_key ON steward_fires (schedule_id, fire_key) WHERE fire_key IS NOT NULL;

CREATE TABLE steward_ledger (
    id     TEXT NOT NULL PRIMARY KEY,
    scope  TEXT NOT NULL,
    status TEXT NOT NULL,
    body   TEXT NOT NULL
);
CREATE INDEX steward_ledger_scope ON steward_ledger (scope, status);

CREATE TABLE steward_candidates (
    seq    {{serial}},
    id     TEXT NOT NULL UNIQUE,
    status TEXT NOT NULL,
    body   TEXT NOT NULL
);

CREATE TABLE steward_workflow_runs (
    seq         {{serial}},
    id          TEXT NOT NULL UNIQUE,
    workflow_id TEXT NOT NULL,
    run_key     TEXT UNIQUE,
    unit        TEXT NOT NULL,
    status      TEXT NOT NULL,
    finished_at BIGINT,
    body        TEXT NOT NULL
);
CREATE INDEX steward_workflow_runs_workflow ON steward_workflow_runs (workflow_id, seq);
CREATE INDEX steward_workflow_runs_status ON steward_workflow_runs (status, seq);

-- What each run started with: its workflow, subworkflows and entry modules.
CREATE TABLE steward_workflow_definitions (
    run_id TEXT NOT NULL PRIMARY KEY,
    body   TEXT NOT NULL
);

CREATE TABLE steward_workflow_steps (
    run_id   TEXT NOT NULL,
    step_key TEXT NOT NULL,
    body     TEXT NOT NULL,
    PRIMARY KEY (run_id, step_key)
) {{clustered}};

CREATE TABLE steward_workflow_signals (
    seq    {{serial}},
    run_id TEXT NOT NULL,
    body   TEXT NOT NULL
);
CREATE INDEX steward_workflow_signals_run ON steward_workflow_signals (run_id, seq);

-- The steps that unfinished fires of routines have taken.
CREATE TABLE steward_routine_marks (
    fire_id TEXT NOT NULL,
    step    TEXT NOT NULL,
    PRIMARY KEY (fire_id, step)
) {{clustered}};

CREATE TABLE steward_routine_cursors (
    listener TEXT   NOT NULL PRIMARY KEY,
    seq      BIGINT NOT NULL
);

-- The latest execution of each plan in each repository.
CREATE TABLE steward_executions (
    plan_key TEXT NOT NULL PRIMARY KEY,
    id       TEXT NOT NULL,
    status   TEXT NOT NULL,
    body     TEXT NOT NULL
);

{{server_tables}}

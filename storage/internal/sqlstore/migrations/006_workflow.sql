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

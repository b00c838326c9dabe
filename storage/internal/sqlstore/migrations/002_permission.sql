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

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

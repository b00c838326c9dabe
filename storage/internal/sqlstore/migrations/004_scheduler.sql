CREATE TABLE steward_schedules (
    seq      {{serial}},
    id       TEXT    NOT NULL UNIQUE,
    kind     TEXT    NOT NULL,
    scope    TEXT    NOT NULL,
    version  BIGINT  NOT NULL,
    failures INTEGER NOT NULL,
    due_at   BIGINT,
    body     TEXT    NOT NULL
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

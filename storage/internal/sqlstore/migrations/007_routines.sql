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

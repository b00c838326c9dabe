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

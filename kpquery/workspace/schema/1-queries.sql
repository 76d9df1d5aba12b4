-- An option that was not given is ''. The counts are NULL for a query without gold.
CREATE TABLE history (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    corpus TEXT NOT NULL,
    query TEXT NOT NULL,
    gold TEXT NOT NULL,
    unit TEXT NOT NULL,
    matching TEXT NOT NULL,
    mode TEXT NOT NULL,
    strategy TEXT NOT NULL,
    subcorpus TEXT NOT NULL,
    hits INTEGER NOT NULL,
    tp INTEGER,
    fp INTEGER,
    fn INTEGER,
    tn INTEGER,
    draft INTEGER NOT NULL,
    time TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    UNIQUE (corpus, query, gold, unit, matching, mode, strategy, subcorpus)
);
CREATE TABLE saved_queries (
    name TEXT PRIMARY KEY,
    query TEXT NOT NULL,
    gold TEXT NOT NULL,
    unit TEXT NOT NULL,
    matching TEXT NOT NULL,
    mode TEXT NOT NULL,
    strategy TEXT NOT NULL,
    subcorpus TEXT NOT NULL
);

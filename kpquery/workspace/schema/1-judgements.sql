-- One state of a corpus's text. Hashes are those of workspace/fingerprints.py.
CREATE TABLE edition (
    id INTEGER PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    tokens INTEGER NOT NULL,
    sketch BLOB NOT NULL  -- its smallest sentence hashes, 8 bytes each, little-endian
);
CREATE TABLE edition_path (
    edition INTEGER NOT NULL REFERENCES edition,
    path BLOB NOT NULL,  -- where it, or an edit of it, was opened
    PRIMARY KEY (edition, path)
);
CREATE TABLE place (
    id INTEGER PRIMARY KEY,
    edition INTEGER NOT NULL REFERENCES edition,
    start INTEGER NOT NULL,  -- the token's number in that edition, from 0
    length INTEGER NOT NULL,
    inset INTEGER NOT NULL,  -- tokens before it in its sentence
    anchors BLOB NOT NULL,  -- hashes that find that sentence in another edition, stored as above
    document TEXT NOT NULL,
    words TEXT NOT NULL,
    UNIQUE (edition, start, length)
);
-- Rows are only added. The last one about a place and phrase holds, and a NULL value withdraws.
CREATE TABLE judgement (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,  -- hit, sentence or correction
    topic TEXT NOT NULL,  -- the target, or the gold that is corrected
    place INTEGER NOT NULL REFERENCES place,
    phrase TEXT NOT NULL,  -- a keyphrase of the place's document, or empty
    value TEXT,  -- JSON: a verdict, a sentence's [start, end) cases, or {"is_gold", "label"}
    query TEXT NOT NULL,  -- with the seed, the sample that it was given in: a digest, or empty
    seed INTEGER,
    judge TEXT NOT NULL,
    made TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
);
CREATE INDEX judgement_topic ON judgement (kind, topic);
-- What judges are shown in a blind rating. It is a copy, so that no later change alters it.
CREATE TABLE study (
    id INTEGER PRIMARY KEY,
    edition INTEGER NOT NULL REFERENCES edition,
    target TEXT NOT NULL,
    digest TEXT NOT NULL UNIQUE,
    seed INTEGER NOT NULL,
    runs TEXT NOT NULL,  -- JSON: each run's label, and its settings
    used INTEGER NOT NULL  -- highest for the study that was worked on last
);
CREATE TABLE study_document (
    study INTEGER NOT NULL REFERENCES study,
    number INTEGER NOT NULL,  -- in the order shown, from 0
    fingerprint TEXT NOT NULL,
    name TEXT NOT NULL,
    title TEXT NOT NULL,
    opening TEXT NOT NULL,
    keywords TEXT NOT NULL,  -- JSON
    lists TEXT NOT NULL,  -- JSON: the phrases of each run
    PRIMARY KEY (study, number)
);
-- Rows are only added here too.
CREATE TABLE rating (
    id INTEGER PRIMARY KEY,
    study INTEGER NOT NULL,
    document INTEGER NOT NULL,
    judge TEXT NOT NULL,
    phrase TEXT NOT NULL,
    relevant INTEGER,
    made TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    FOREIGN KEY (study, document) REFERENCES study_document
);
CREATE INDEX rating_study ON rating (study)

-- The query behind a value of judgement.query. Values that format 1 stored have no row here.
CREATE TABLE sample_query (
    id TEXT PRIMARY KEY,  -- starts with the 8-digit salt of the hit order, which was format 1's id
    query TEXT NOT NULL,
    mode TEXT NOT NULL,
    strategy TEXT NOT NULL,
    subcorpus TEXT NOT NULL
);
-- The edition that a cached index holds, so that its text is hashed only once.
CREATE TABLE index_edition (
    directory BLOB PRIMARY KEY,
    edition INTEGER NOT NULL REFERENCES edition
);
-- Verdicts without a target have the topic '', and each applies only to its own query. Format 1
-- stored them under 'default', where they also remain. It recorded no query for sentence marks.
-- Its undo restored another query's verdict without withdrawing the undone one: that becomes NULL.
CREATE INDEX judgement_place ON judgement (place);
INSERT INTO judgement (kind, topic, place, phrase, value, query, seed, judge, made)
WITH release_hit AS (
    SELECT *, lead(id) OVER (PARTITION BY place ORDER BY id) AS next_id
    FROM judgement WHERE kind = 'hit' AND topic = 'default'
)
SELECT kind, '', place, phrase,
    CASE WHEN NOT EXISTS (
        SELECT 1 FROM judgement AS restored JOIN judgement AS original
        USING (place, kind, topic, value, query, seed)
        WHERE restored.id = hit.next_id AND restored.query != hit.query AND original.id < hit.id
    ) THEN value END,
    query, seed, judge, made
FROM release_hit AS hit ORDER BY id
-- From this format on, history.corpus is an edition's digest. A path there is converted on use.

-- The version of the tokenization that an edition's positions and hashes refer to.
ALTER TABLE edition ADD COLUMN tokenization INTEGER NOT NULL DEFAULT 1

"""Identification of a corpus's current and earlier versions, stored in the table `edition`."""

import os
from functools import cached_property
from itertools import filterfalse
from pathlib import Path
from sqlite3 import Connection

from kpquery.index.store import Store
from kpquery.text.tokenizer import TOKENIZATION_VERSION
from kpquery.util.hashing import pack_hashes
from kpquery.workspace.fingerprints import Fingerprints, are_similar
lazy from kpquery.index.tokenization_1 import OldTokenization, open_old_tokenization

_MAX_RETOKENIZED_RATIO = 1.25  # of the token counts of one text in two tokenizations


class CorpusVersions:
    def __init__(self, store: Store, path: Path) -> None:
        self._store, self.fingerprints = store, Fingerprints(store)
        self._token_count, self._path = store.token_count, os.fsencode(path.resolve())
        # The name changes with the source files, the read options and the indexing code.
        self._index_directory = os.fsencode(store.directory)

    @cached_property
    def old_tokenization(self) -> OldTokenization:
        return open_old_tokenization(self._store)

    @cached_property
    def old_fingerprints(self) -> Fingerprints:
        """The fingerprints of the current text in tokenization 1."""
        store = self.old_tokenization.store
        return self.fingerprints if store is self._store else Fingerprints(store)

    def register_old(self, connection: Connection) -> int:
        """Return the id of the current text in tokenization 1, inserting it if it is new."""
        fingerprints, token_count = self.old_fingerprints, self.old_tokenization.store.token_count
        row = (fingerprints.digest, token_count, pack_hashes(fingerprints.sketch), 1)
        return self._insert_version(connection, row)

    def register_current(self, connection: Connection) -> int:
        """Return the id of the current corpus version, inserting it if it is new."""
        digest, sketch = self._load_fingerprint(connection)
        row = (digest, self._token_count, sketch, TOKENIZATION_VERSION)
        version_id = self._insert_version(connection, row)
        insert = "INSERT OR IGNORE INTO index_edition VALUES (?, ?)"
        connection.execute(insert, (self._index_directory, version_id))
        return version_id

    def find_related(self, connection: Connection) -> list[int]:
        """Return the ids of the versions with the same text or path, and of similar moved ones.

        A similar version that still exists at a different path is a separate corpus.
        """
        paths: dict[int, set[bytes]] = {}
        for version_id, path in connection.execute("SELECT edition, path FROM edition_path"):
            paths.setdefault(version_id, set()).add(path)
        versions = connection.execute("SELECT id, digest, tokens, sketch FROM edition").fetchall()
        # Token counts are compared first, to avoid hashing a corpus that was never judged.
        related_ids = {
            version_id
            for version_id, digest, token_count, _ in versions
            if self._path in paths[version_id]
            or (
                token_count == self._token_count and digest == self._load_fingerprint(connection)[0]
            )
        }
        related_ids |= self._find_old_copies(connection, related_ids)
        related_paths = {path for version_id in related_ids for path in paths[version_id]}
        related_ids |= {
            version_id
            for version_id, _, token_count, sketch in versions
            if version_id not in related_ids
            and self._token_count / 2 <= token_count <= self._token_count * 2
            and (paths[version_id] & related_paths or not any(map(_path_exists, paths[version_id])))
            and are_similar(sketch, self._load_fingerprint(connection)[1])
        }
        self._register_path(connection, sorted(related_ids))
        return sorted({*related_ids, self.register_current(connection)}) if related_ids else []

    def list_paths(self, connection: Connection, version_ids: list[int]) -> set[str]:
        """Return this corpus's path, and the paths of `version_ids` that no longer exist."""
        rows = connection.execute("SELECT edition, path FROM edition_path")
        paths = {path for version_id, path in rows if version_id in version_ids}
        return {os.fsdecode(path) for path in (self._path, *filterfalse(_path_exists, paths))}

    def _insert_version(self, connection: Connection, row: tuple[str, int, bytes, int]) -> int:
        columns = "digest, tokens, sketch, tokenization"
        connection.execute(f"INSERT OR IGNORE INTO edition ({columns}) VALUES (?, ?, ?, ?)", row)
        [[version_id]] = connection.execute("SELECT id FROM edition WHERE digest = ?", row[:1])
        self._register_path(connection, [version_id])
        return int(version_id)

    def _find_old_copies(self, connection: Connection, known_ids: set[int]) -> set[int]:
        """Return the ids, besides `known_ids`, of the current text in tokenization 1."""
        rows = connection.execute(
            "SELECT id, digest FROM edition WHERE tokenization = 1 AND tokens BETWEEN ? AND ?",
            (
                self._token_count / _MAX_RETOKENIZED_RATIO,
                self._token_count * _MAX_RETOKENIZED_RATIO,
            ),
        )
        return {
            version_id
            for version_id, digest in rows
            if version_id not in known_ids and digest == self.old_fingerprints.digest
        }

    def _load_fingerprint(self, connection: Connection) -> tuple[str, bytes]:
        """Return the digest and the packed sketch. Only an unregistered index is hashed."""
        row: tuple[str, bytes] | None = connection.execute(
            "SELECT digest, sketch FROM index_edition JOIN edition ON edition = edition.id"
            " WHERE directory = ?",
            (self._index_directory,),
        ).fetchone()
        return row or (self.fingerprints.digest, pack_hashes(self.fingerprints.sketch))

    def _register_path(self, connection: Connection, version_ids: list[int]) -> None:
        rows = [(version_id, self._path) for version_id in version_ids]
        connection.executemany("INSERT OR IGNORE INTO edition_path VALUES (?, ?)", rows)


def _path_exists(path: bytes) -> bool:
    return os.access(path, os.F_OK)

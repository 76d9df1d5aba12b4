"""Append-only storage of a corpus's judgements. A later judgement overrides an earlier one."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from kpquery.errors import KpqueryError
from kpquery.index.spans import Span
from kpquery.index.store import Store
from kpquery.util.strings import escape_controls, normalize_nfc
from kpquery.workspace.corpus_versions import CorpusVersions
from kpquery.workspace.database import get_database_path, open_transaction
from kpquery.workspace.locations import LocationTable, SpanLocation
from kpquery.workspace.query_keys import SampleQuery

NO_TARGET = ""  # the topic of verdicts without a target; not a valid target name

JudgementKey = tuple[Span | int | None, str]  # (span, or location id if it is stale; phrase)


class JudgementKind(StrEnum):
    HIT = "hit"
    SENTENCE = "sentence"
    CORRECTION = "correction"


@dataclass(frozen=True, slots=True)
class Judgement:
    location: SpanLocation
    value: Any  # None withdraws the previous judgement
    phrase: str = ""
    query_id: str = ""
    seed: int | None = None
    judge: str = ""
    id: int = field(default=0, kw_only=True)
    created_at: str = field(default="", kw_only=True)

    @property
    def key(self) -> JudgementKey:
        return self.location.span or self.location.id, self.phrase


class JudgementStore:
    def __init__(self, store: Store, path: Path, protected_paths: Sequence[Path]) -> None:
        self.store, self.protected_paths = store, protected_paths
        self.versions = CorpusVersions(store, path)
        self.fingerprints = self.versions.fingerprints

    @contextmanager
    def begin_transaction(self) -> Iterator[JudgementTransaction]:
        """Open a transaction in which reads and writes are atomic across processes."""
        with open_transaction() as connection:
            yield JudgementTransaction(self, connection)

    def load_judgements(
        self, kind: JudgementKind, *topics: str, query_ids: Collection[str] | None = None
    ) -> list[Judgement]:
        if not get_database_path().exists():
            return []
        with self.begin_transaction() as session:
            return session.load_judgements(kind, *topics, query_ids=query_ids)

    def list_topics(self, kind: JudgementKind) -> list[str]:
        if not get_database_path().exists():
            return []
        with self.begin_transaction() as session:
            return session.list_topics(kind)

    def has_old_judgements(
        self, kind: JudgementKind, topic: str, seed: int, query_ids: Collection[str] | None
    ) -> bool:
        if not get_database_path().exists():
            return False
        with self.begin_transaction() as session:
            return session.has_old_judgements(kind, topic, seed, query_ids)

    def load_sample_queries(self) -> list[SampleQuery]:
        if not get_database_path().exists():
            return []
        with open_transaction() as connection:
            rows = connection.execute("SELECT * FROM sample_query ORDER BY rowid")
            return [SampleQuery(*row) for row in rows]


class JudgementTransaction:
    def __init__(self, judgements: JudgementStore, connection: Connection) -> None:
        self._execute = connection.execute
        self.locations = LocationTable(judgements.store, judgements.versions, connection)

    def list_topics(self, kind: JudgementKind) -> list[str]:
        """Return the named topics that have judgements of `kind` in this corpus."""
        if not self._execute("SELECT 1 FROM judgement WHERE kind = ?", (kind,)).fetchone():
            return []
        rows = self._execute(
            "SELECT DISTINCT topic FROM judgement JOIN place ON place = place.id"
            f" WHERE kind = ? AND topic != ? AND edition IN ({self.locations.related_ids})"
            " ORDER BY topic",
            (kind, NO_TARGET),
        )
        return [topic for [topic] in rows]

    def add_sample_query(self, query: SampleQuery | None) -> None:
        if query:
            insert = "INSERT OR IGNORE INTO sample_query VALUES (?, ?, ?, ?, ?)"
            self._execute(insert, astuple(query))

    def load_judgements(
        self, kind: JudgementKind, *topics: str, query_ids: Collection[str] | None = None
    ) -> list[Judgement]:
        """Return the judgements in effect, oldest first, treating `topics` as one topic.

        With `query_ids`, judgements of other queries are ignored and override nothing.
        """
        from_clause = "FROM judgement WHERE kind = ? AND topic IN (SELECT value FROM json_each(?))"
        values: tuple[str, ...] = (kind, json.dumps(topics))
        if query_ids is not None:
            from_clause += " AND query IN (SELECT value FROM json_each(?))"
            values += (json.dumps(list(query_ids)),)
        if not self._execute(f"SELECT 1 {from_clause}", values).fetchone():
            return []
        locations = self.locations.load_locations(
            f"place.id IN (SELECT place {from_clause})", values
        )
        columns = "id, made, place, value, phrase, query, seed, judge"
        rows = self._execute(f"SELECT {columns} {from_clause} ORDER BY id DESC", values)
        latest: dict[JudgementKey, Judgement] = {}
        for row_id, timestamp, location_id, value, *attributes in rows:
            if location := locations.get(location_id):
                value = value and json.loads(value)
                entry = Judgement(location, value, *attributes, id=row_id, created_at=timestamp)
                for converted in self.convert_judgement(kind, entry):
                    latest.setdefault(converted.key, converted)
        return [entry for entry in reversed(latest.values()) if entry.value is not None]

    def convert_judgement(self, kind: JudgementKind, entry: Judgement) -> list[Judgement]:
        """Return `entry` in the current tokenization, in which its sentence may be several."""
        location = entry.location
        if not location.old_span or not (kind is JudgementKind.SENTENCE or entry.phrase):
            return [entry]
        if entry.phrase:  # anchored to the first sentence of its document
            [(first, _), *_] = self.locations.convert_marks(location, [])
            return [replace(entry, location=first)]
        return [
            replace(entry, location=sentence, value=None if entry.value is None else cases)
            for sentence, cases in self.locations.convert_marks(location, entry.value or [])
        ]

    def add_judgements(self, kind: JudgementKind, topic: str, entries: Sequence[Judgement]) -> None:
        spans = [entry.location.span for entry in entries if entry.location.needs_row]
        location_ids = iter(self.locations.save_spans(list(filter(None, spans))))
        for entry in entries:
            location_id = next(location_ids) if entry.location.needs_row else entry.location.id
            value = None if entry.value is None else json.dumps(entry.value)
            attributes = (entry.phrase, entry.query_id, entry.seed, entry.judge)
            self._execute(
                "INSERT INTO judgement (kind, topic, place, value, phrase, query, seed, judge)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (kind, topic, location_id, value, *attributes),
            )

    def has_old_judgements(
        self, kind: JudgementKind, topic: str, seed: int, query_ids: Collection[str] | None
    ) -> bool:
        """Return whether this sample was begun in tokenization 1, even if it was judged again."""
        rows = self._execute(
            "SELECT DISTINCT query, edition FROM judgement JOIN place ON place = place.id"
            " JOIN edition ON edition = edition.id"
            " WHERE kind = ? AND topic = ? AND seed = ? AND tokenization = 1",
            (kind, topic, seed),
        ).fetchall()
        version_ids = {row[1] for row in rows if query_ids is None or row[0] in query_ids}
        return self.locations.has_earlier_version(version_ids)


def normalize_name(name: str, role: str = "") -> str:
    """Normalize a target or judge `name` for storage. With a `role`, reject an empty result."""
    normalized = " ".join(escape_controls(normalize_nfc(name)).split())
    if role and not normalized:
        raise KpqueryError(f"{role} name must not be empty, got {name!r}")
    return normalized

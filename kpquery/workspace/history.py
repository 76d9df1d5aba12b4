"""The query history of each corpus."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import takewhile
from operator import eq
from typing import Any

import polars as pl

from kpquery.options import Cell
from kpquery.scoring.confusion import ConfusionCounts
from kpquery.util.strings import normalize_nfc
from kpquery.workspace.corpus_versions import CorpusVersions
from kpquery.workspace.database import Connection, open_transaction
from kpquery.workspace.question import (
    COLUMNS,
    PLACEHOLDERS,
    Question,
    deserialize_question,
    escape_surrogates,
    serialize_question,
)

_CORPUS_FILTER = "corpus IN (SELECT value FROM json_each(?))"
_QUESTION_FILTER = f"({COLUMNS}) = ({PLACEHOLDERS})"


@dataclass(frozen=True, slots=True)
class HistoryEntry:
    question: Question
    hit_count: int
    confusion: ConfusionCounts | None  # None without gold
    time: str

    def to_dict(self) -> dict[str, Any]:
        names = (*Cell, "precision", "recall", "f1")
        metrics = {str(name): getattr(self.confusion, name, None) for name in names}
        return {"time": self.time} | asdict(self.question) | {"hits": self.hit_count} | metrics


@dataclass(frozen=True, slots=True)
class History:
    """Rows are keyed by the corpus digest, so they survive moves and edits, like judgements."""

    versions: CorpusVersions

    def add_entry(
        self,
        question: Question,
        hit_count: int,
        confusion: ConfusionCounts | None,
        draft: bool = False,
    ) -> None:
        """Add an entry. A `draft` is replaced by the next `question` if that extends its text."""
        values = serialize_question(question)
        counts = [confusion[cell] if confusion else None for cell in Cell]
        with open_transaction() as connection:
            digest, keys = self._resolve_keys(connection)
            select = f"SELECT id, draft, {COLUMNS} FROM history WHERE {_CORPUS_FILTER}"
            latest = connection.execute(f"{select} ORDER BY id DESC LIMIT 1", [keys]).fetchall()
            for entry_id, is_draft, *old_values in latest:
                if is_draft and all(map(_is_insertion, old_values, values, strict=True)):
                    connection.execute("DELETE FROM history WHERE id = ?", [entry_id])
            select += f" AND {_QUESTION_FILTER} AND NOT draft"
            draft = draft and not connection.execute(select, (keys, *values)).fetchone()
            connection.execute(
                f"REPLACE INTO history (corpus, {COLUMNS}, hits, tp, fp, fn, tn, draft) "
                f"VALUES (?, {PLACEHOLDERS}, ?, ?, ?, ?, ?, ?)",
                (digest, *values, hit_count, *counts, draft),
            )

    def list_entries(self, substring: str = "") -> list[HistoryEntry]:
        """Return the entries whose query contains `substring`, newest first."""
        with open_transaction() as connection:
            _, keys = self._resolve_keys(connection)
            rows = connection.execute(
                f"SELECT time, hits, tp, fp, fn, tn, {COLUMNS} FROM history WHERE id IN"
                f" (SELECT max(id) FROM history WHERE {_CORPUS_FILTER} GROUP BY {COLUMNS})"
                " ORDER BY id DESC",
                [keys],
            ).fetchall()
        entries = []
        for time, hit_count, tp, fp, fn, tn, *values in rows:
            confusion = None if tp is None else ConfusionCounts(tp, fp, fn, tn)
            entries.append(HistoryEntry(deserialize_question(values), hit_count, confusion, time))
        return [entry for entry in entries if contains_casefolded(entry.question.query, substring)]

    def to_polars(self, substring: str = "") -> pl.DataFrame:
        return build_history_frame(self.list_entries(substring))

    def delete_entries(self, question: Question | None = None) -> None:
        """Delete the entries for `question`, or all entries of this corpus if it is None."""
        condition = f" AND {_QUESTION_FILTER}" if question else ""
        with open_transaction() as connection:
            _, keys = self._resolve_keys(connection)
            values = (keys, *(serialize_question(question) if question else ()))
            connection.execute(f"DELETE FROM history WHERE {_CORPUS_FILTER}{condition}", values)

    def _resolve_keys(self, connection: Connection) -> tuple[str, str]:
        """Return the current digest, and a JSON array of this corpus's `history.corpus` values.

        Format 1 keyed rows by path alone, so they are rekeyed when their corpus is next opened.
        """
        current_id = self.versions.register_current(connection)
        related_ids = self.versions.find_related(connection)
        digests = dict(connection.execute("SELECT id, digest FROM edition"))
        paths = list(map(escape_surrogates, self.versions.list_paths(connection, related_ids)))
        rekey = f"UPDATE OR IGNORE history SET corpus = ? WHERE {_CORPUS_FILTER}"
        connection.execute(rekey, (digests[current_id], json.dumps(paths)))
        return digests[current_id], json.dumps([*paths, *map(digests.get, related_ids)])


def build_history_frame(entries: Sequence[HistoryEntry]) -> pl.DataFrame:
    text_columns = dict.fromkeys(("time", *asdict(Question())), pl.String)
    count_columns = dict.fromkeys(("hits", *map(str, Cell)), pl.Int64)
    metric_columns = dict.fromkeys(("precision", "recall", "f1"), pl.Float64)
    schema = pl.Schema({**text_columns, **count_columns, **metric_columns})
    return pl.DataFrame([entry.to_dict() for entry in entries], schema)


def contains_casefolded(text: str, substring: str) -> bool:
    return normalize_nfc(substring).casefold() in normalize_nfc(text).casefold()


def _is_insertion(old: str, new: str) -> bool:
    """Return whether `new` is `old` with text inserted at one offset, not necessarily the end."""
    prefix_length = sum(takewhile(bool, map(eq, old, new, strict=False)))
    return len(new) >= len(old) and new.endswith(old[prefix_length:])

"""Stored spans, in the table `place`, and their relocation after an edit or a new tokenization."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from sqlite3 import Connection

import numpy as np

from kpquery.index.running_text import get_running_text
from kpquery.index.spans import Span, create_spans
from kpquery.index.store import Store
from kpquery.util.hashing import pack_hashes, unpack_hashes
from kpquery.workspace.corpus_versions import CorpusVersions
from kpquery.workspace.fingerprints import Fingerprints


@dataclass(frozen=True, slots=True)
class SpanLocation:
    span: Span | None  # in the current corpus version; None if the text has changed
    id: int | None = None  # None until it is stored
    document_id: str = ""
    text: str = ""
    old_span: Span | None = None  # set if the row `id` counts tokens in tokenization 1

    @property
    def needs_row(self) -> bool:
        """Whether a new judgement refers to a row for `span`, instead of the row `id`."""
        return self.span is not None and self.old_span is None


class LocationTable:
    def __init__(self, store: Store, versions: CorpusVersions, connection: Connection) -> None:
        self._store, self._versions, self._connection = store, versions, connection

    @cached_property
    def related_ids(self) -> str:
        """The ids of this corpus's versions, as an SQL list."""
        return ", ".join(map(str, self._related_ids))

    def has_earlier_version(self, version_ids: Collection[int]) -> bool:
        """Return whether `version_ids` has a version of this corpus other than the current one."""
        if not (ids := {key for key in version_ids if key in self._related_ids}):
            return False
        return ids != {self._versions.register_current(self._connection)}

    def save_spans(self, spans: Sequence[Span]) -> list[int]:
        """Store each span with the anchors that relocate it after an edit. Return the row ids."""
        if not spans:
            return []
        version_id = self._versions.register_current(self._connection)
        return self._insert_rows(self._versions.fingerprints, version_id, spans)

    def find_location(self, digest_prefix: str, start: int, length: int) -> SpanLocation | None:
        """Return the location of a span in the corpus version with `digest_prefix`, if known."""
        span = (start, start + length)
        if self._versions.fingerprints.digest.startswith(digest_prefix):
            return SpanLocation(span) if span[1] <= self._store.token_count else None
        old = self._versions.old_fingerprints
        if old.digest.startswith(digest_prefix) and start < span[1] <= old.store.token_count:
            [row_id] = self._insert_rows(old, self._versions.register_old(self._connection), [span])
            return self._convert_location(SpanLocation(span, row_id))
        locations = self.load_locations(
            "digest LIKE ? AND start = ? AND length = ?", (f"{digest_prefix}%", start, length)
        )
        return next(iter(locations.values()), None)

    def load_locations(self, condition: str, values: tuple[object, ...]) -> dict[int, SpanLocation]:
        """Return the rows of this corpus that meet the SQL `condition`, by id."""
        rows = self._connection.execute(
            "SELECT place.id, edition, tokenization, start, document, length, inset, anchors, words"
            " FROM place JOIN edition ON edition = edition.id"
            f" WHERE edition IN ({self.related_ids}) AND {condition}",
            values,
        ).fetchall()
        current_id = self._versions.register_current(self._connection) if rows else None
        moved_rows = [row for row in rows if row[1] != current_id]
        old_rows = [row[5:] for row in moved_rows if row[2] == 1]
        old_spans = (
            _relocate_spans(self._versions.old_fingerprints, old_rows) if old_rows else iter(())
        )
        edited_rows = [row[5:] for row in moved_rows if row[2] > 1]
        edited_spans = _relocate_spans(self._versions.fingerprints, edited_rows)
        locations = {}
        for row_id, version_id, tokenization, start, document_id, length, _, _, text in rows:
            location = SpanLocation((start, start + length), row_id, document_id, text)
            if version_id != current_id and tokenization == 1:
                location = self._convert_location(replace(location, span=next(old_spans)))
            elif version_id != current_id:
                location = replace(location, span=next(edited_spans))
            locations[row_id] = location
        return locations

    def convert_marks(
        self, location: SpanLocation, cases: list[list[int]]
    ) -> list[tuple[SpanLocation, list[list[int]]]]:
        """Return the current sentences in an old one, each with its share of the old `cases`."""
        assert location.span
        assert location.old_span
        to_current, old_start = self._versions.old_tokenization.to_current, location.old_span[0]
        spans = (to_current((old_start + start, old_start + end)) for start, end in cases)
        current_cases, (start, end) = sorted(set(filter(None, spans))), location.span
        all_sentences = self._store.sentences.spans
        first, last = all_sentences.locate_positions(np.array([start, end - 1])).tolist()
        marks = []
        for low, high in all_sentences[first : last + 1]:
            parts = ([max(case[0], low) - low, min(case[1], high) - low] for case in current_cases)
            # A sentence that extends past the judged text is not fully judged.
            if start <= low and high <= end:
                sentence = replace(location, span=(low, high), old_span=None)
                marks.append((sentence, [part for part in parts if part[0] < part[1]]))
        return marks or [(replace(location, span=None, old_span=None), cases)]

    @cached_property
    def _related_ids(self) -> list[int]:
        return self._versions.find_related(self._connection)

    def _convert_location(self, old: SpanLocation) -> SpanLocation:
        span = old.span and self._versions.old_tokenization.to_current(old.span)
        return replace(old, span=span, old_span=span and old.span)

    def _insert_rows(
        self, fingerprints: Fingerprints, version_id: int, span_list: Sequence[Span]
    ) -> list[int]:
        store, spans, execute = (
            fingerprints.store,
            create_spans(span_list),
            self._connection.execute,
        )
        sentence_indices = store.sentences.spans.locate_positions(spans.starts)
        document_indices = store.documents.spans.locate_positions(spans.starts)
        rows = zip(
            spans.starts.tolist(),
            spans.lengths.tolist(),
            (spans.starts - store.sentences.spans.starts[sentence_indices]).tolist(),
            map(pack_hashes, fingerprints.anchors[:, sentence_indices].T),
            store.documents.table["id"].gather(document_indices),
            get_running_text(store, spans),
            strict=True,
        )
        self._connection.executemany(
            "INSERT OR IGNORE INTO place (edition, start, length, inset, anchors, document, words)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            ((version_id, *row) for row in rows),
        )
        select = "SELECT id FROM place WHERE edition = ? AND start = ? AND length = ?"
        cursors = (execute(select, (version_id, start, end - start)) for start, end in spans)
        return [cursor.fetchone()[0] for cursor in cursors]


def _relocate_spans(
    fingerprints: Fingerprints, rows: list[tuple[int, int, bytes, str]]
) -> Iterator[Span | None]:
    """Yield the current span, or None, of each (length, start in sentence, anchors, text)."""
    store, sentences = fingerprints.store, fingerprints.store.sentences.spans
    anchors = np.array([unpack_hashes(row[2]) for row in rows]).T
    indices = fingerprints.locate_sentences(anchors).tolist()
    for (length, local_start, _, text), sentence_index in zip(rows, indices, strict=True):
        start = int(sentences.starts[sentence_index]) + local_start
        span, is_valid = (start, start + length), sentence_index >= 0
        # Anchors identify only the first sentence, so compare the text of a longer span.
        if is_valid and span[1] > sentences.ends[sentence_index]:
            spans = create_spans([span])
            is_in_document = spans.is_within(store.documents.spans)[0]
            is_valid = is_in_document and get_running_text(store, spans)[0] == text
        yield span if is_valid else None

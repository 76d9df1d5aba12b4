"""The base class of hit and sentence samples: verdict storage, undo, sheet export and import."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import polars as pl

from kpquery.analysis.subcorpus import select_documents
from kpquery.annotations.cases import Cases
from kpquery.annotations.query import Query
from kpquery.errors import KpqueryError, LimitError, QueryError
from kpquery.index.spans import Spans
from kpquery.jobs import Job
from kpquery.judging import spreadsheets
from kpquery.judging.spreadsheets import (
    ImportSummary,
    RowError,
    SheetPaths,
    SheetRow,
    format_row_id,
)
from kpquery.options import DEFAULT_SEED, DEFAULT_TARGET
from kpquery.query.syntax.tree import PhraseSearch
from kpquery.util.hashing import compute_digest
from kpquery.workspace.fingerprints import Fingerprints
from kpquery.workspace.judgement_store import (
    NO_TARGET,
    Judgement,
    JudgementKey,
    JudgementKind,
    JudgementStore,
    JudgementTransaction,
    normalize_name,
)
from kpquery.workspace.locations import SpanLocation
from kpquery.workspace.query_keys import SALT_LENGTH, SampleQuery, compute_query_key

MAX_SAMPLE_SIZE = 50_000
_DEFAULT_SHEET_ROWS = 50
_VERSION_DIGEST_LENGTH = 10


@dataclasses.dataclass(frozen=True, slots=True)
class SampleOptions:
    target: str | None = None  # None applies only the verdicts for a spelling of the query
    judge: str = ""
    seed: int | None = None  # None resumes the sample that was judged last
    size: int | None = None
    encodings: Sequence[str] = ()  # of imported sheets


class Sample(ABC):
    """Spans in seeded random order. Line indices start at 0, and verdicts are saved immediately."""

    kind: ClassVar[JudgementKind]
    required_columns: ClassVar[tuple[str, ...]] = ()  # of a sheet, besides the id and the verdict

    def __init__(
        self, judgement_store: JudgementStore, options: SampleOptions, query: SampleQuery | None
    ) -> None:
        if options.size is not None and not 1 <= options.size <= MAX_SAMPLE_SIZE:
            raise LimitError(f"size must be from 1 to {MAX_SAMPLE_SIZE:,}, got {options.size:,}")
        self.target = None if options.target is None else normalize_name(options.target, "target")
        self.judge, self.size = normalize_name(options.judge), options.size
        self.sample_query, self.requested_seed, self.seed = query, options.seed, -1
        self._judgement_store, self._store = judgement_store, judgement_store.store
        self._topic, self._encodings = self.target or NO_TARGET, options.encodings
        self._query_id = ""  # the query id that new verdicts are stored with
        self._has_old_order = False
        self._undo_stack: list[tuple[int, Judgement]] = []
        self.reload_judgements()

    def __len__(self) -> int:
        return len(self._spans)

    def reload_judgements(self) -> None:
        """Reload the judgements, including those stored by other processes."""
        spellings = self._load_spellings()
        previous_order = (self._query_id, self.seed, self._has_old_order)
        self._query_ids = None if self.target else _collect_ids(spellings)
        self._set_judgements(self._load_judgements(self._judgement_store))
        self._select_order(spellings)
        used_seeds = [item.seed for item in self._judgements if item.query_id in self._order_ids]
        seeds = (self.requested_seed, *reversed(used_seeds), DEFAULT_SEED)
        seed = next(seed for seed in seeds if seed is not None)
        self._has_old_order = self._uses_old_order(seed)
        if (self._query_id, seed, self._has_old_order) != previous_order:
            self.seed, self._undo_stack = seed, []
            self.lines = Cases(self._store, self._draw_spans(seed))
            self._spans = list(self.lines.spans)

    @property
    def scope_description(self) -> str:
        """The target or query that the verdicts apply to, for headings and sheets."""
        if self.target:
            return f"target {self.target}"
        if self.sample_query:
            return f"no target: only for the query {self.sample_query.text}"
        return "no target and no query"

    @property
    def has_verdicts(self) -> bool:
        return bool(self._judgements)

    @property
    def stale_judgements(self) -> list[Judgement]:
        """The judgements whose text has changed. They stay stored, but no count includes them."""
        return [judgement for judgement in self._judgements if not judgement.location.span]

    @property
    def visited_count(self) -> int:
        """The number of leading lines that the judge has judged or skipped.

        Verdicts from other samples are biased towards other queries' hits, so they extend this
        prefix only if no unjudged line precedes them.
        """
        judged_spans = {
            span
            for span, judgement in self._by_span.items()
            if judgement.query_id in self._order_ids and judgement.seed == self.seed
        }
        judged_indices = (index for index, span in enumerate(self._spans) if span in judged_spans)
        line_count = max(judged_indices, default=-1) + 1
        while line_count < len(self) and self._spans[line_count] in self._by_span:
            line_count += 1
        return line_count

    def precompute_fingerprints(self) -> None:
        """Compute the cached fingerprints that would otherwise delay the first verdict."""
        _ = self._judgement_store.fingerprints.anchors, self._judgement_store.fingerprints.sketch

    def find_next_unjudged(self, start_index: int = 0) -> int | None:
        """Return the index of the first unjudged line from `start_index`, wrapping around."""
        indices = (index % len(self) for index in range(start_index, start_index + len(self)))
        return next((index for index in indices if self._spans[index] not in self._by_span), None)

    def undo_verdict(self) -> int | None:
        """Revert the last verdict set through this object, and return its line index."""
        if not self._undo_stack:
            return None
        self._save_judgement(self._undo_stack[-1][1])
        return self._undo_stack.pop()[0]

    def export_sheet(self, file: str | Path) -> int:
        """Write the first lines and their verdicts to `file`, and return the row count."""
        if not (spans := self._spans[: self.size or max(_DEFAULT_SHEET_ROWS, self.visited_count)]):
            raise KpqueryError("cannot export an empty sample: the query has no hits")
        version = self._judgement_store.fingerprints.digest[:_VERSION_DIGEST_LENGTH]
        id_prefix = (self.kind, version, _hash_topic(self._topic), self._query_id, self.seed)
        table = self._build_sheet(len(spans)).with_columns(
            judge=pl.lit(self.judge or None, pl.String),
            target=pl.lit(self.target or self.scope_description),
            id=pl.Series([format_row_id(*id_prefix, start, end - start) for start, end in spans]),
        )
        with self._judgement_store.begin_transaction() as transaction:
            transaction.add_sample_query(self.sample_query)
            transaction.locations.save_spans(spans)  # the corpus may be edited before the import
        spreadsheets.write_sheet(table, file, self._judgement_store.protected_paths)
        return len(spans)

    def import_sheets(self, files: SheetPaths, *, replace: bool = False) -> ImportSummary:
        """Store the verdicts in `files` atomically. With `replace`, override stored verdicts."""
        rows = spreadsheets.read_sheets(files, self._encodings, *self.required_columns)
        with self._judgement_store.begin_transaction() as transaction:
            stored_values = {item.key: item.value for item in self._load_judgements(transaction)}
            parse_row = partial(self._parse_row, transaction)
            judgements, summary = spreadsheets.merge_rows(rows, parse_row, stored_values, replace)
            transaction.add_sample_query(self.sample_query)
            transaction.add_judgements(self.kind, self._topic, judgements)
        self.reload_judgements()
        summary.stale_count = sum(not judgement.location.span for judgement in judgements)
        return summary

    @abstractmethod
    def _draw_spans(self, seed: int) -> Spans: ...

    @abstractmethod
    def _build_sheet(self, row_count: int) -> pl.DataFrame: ...

    @abstractmethod
    def _parse_value(self, row: SheetRow, token_count: int) -> Any:
        """Return the value to store for `row`, whose span has `token_count` tokens, or None."""

    def _uses_old_order(self, seed: int) -> bool:
        """A sample begun in tokenization 1 keeps its order, so that its judged prefix counts."""
        query_ids = self._order_ids if self.kind is JudgementKind.HIT else self._query_ids
        return self._judgement_store.has_old_judgements(self.kind, self._topic, seed, query_ids)

    def _get_order_basis(self, is_old: bool) -> tuple[Fingerprints, Callable[[Spans], Spans]]:
        """Return the fingerprints that determine the order, and a map to their positions."""
        versions = self._judgement_store.versions
        if is_old:
            return versions.old_fingerprints, versions.old_tokenization.from_current
        return versions.fingerprints, lambda spans: spans

    def _get_value(self, line_index: int) -> Any:
        return (
            judgement.value if (judgement := self._by_span.get(self._spans[line_index])) else None
        )

    def _set_value(self, line_index: int, value: Any) -> None:
        location = SpanLocation(self._spans[line_index])
        judgement = Judgement(location, value, "", self._query_id, self.seed, self.judge)
        previous = self._save_judgement(judgement) or dataclasses.replace(judgement, value=None)
        if previous.value != value:
            self._undo_stack.append((line_index, previous))

    def _save_judgement(self, judgement: Judgement) -> Judgement | None:
        """Store `judgement`, and return the one that it overrides."""
        with self._judgement_store.begin_transaction() as transaction:
            judgements = {stored.key: stored for stored in self._load_judgements(transaction)}
            transaction.add_sample_query(self.sample_query)
            transaction.add_judgements(self.kind, self._topic, [judgement])
        previous = judgements.pop(judgement.key, None)
        self._set_judgements(
            [item for item in (*judgements.values(), judgement) if item.value is not None]
        )
        return previous

    def _set_judgements(self, judgements: list[Judgement]) -> None:
        self._judgements = judgements
        self._by_span = {item.location.span: item for item in judgements if item.location.span}

    def _load_judgements(self, source: JudgementStore | JudgementTransaction) -> list[Judgement]:
        return source.load_judgements(self.kind, self._topic, query_ids=self._query_ids)

    def _serialize_stale_judgements(self) -> list[dict[str, Any]]:
        return [
            {
                "document": item.location.document_id,
                "text": item.location.text,
                "verdict": item.value,
            }
            for item in self.stale_judgements
        ]

    def _load_spellings(self) -> list[SampleQuery]:
        """Return `sample_query`, followed by the stored queries that are equivalent to it."""
        if not self.sample_query:
            return []
        queries = [self.sample_query, *self._judgement_store.load_sample_queries()]
        keys = [compute_query_key(self._store, query.text, query.mode) for query in queries]
        return [query for query, key in zip(queries, keys, strict=True) if key == keys[0]]

    def _select_order(self, spellings: list[SampleQuery]) -> None:
        """Use the salt of the judged spelling, so that an equivalent query resumes its sample."""
        candidates = list(filter(self._has_same_population, spellings))
        judged_ids = {judgement.query_id for judgement in self._judgements}
        judged_queries = (query for query in candidates if judged_ids & {query.id, query.salt})
        active_query = next(judged_queries, self.sample_query)
        self._query_id, self._salt = (
            (active_query.id, active_query.salt) if active_query else ("", "")
        )
        self._order_ids = _collect_ids([query for query in candidates if query.salt == self._salt])

    def _has_same_population(self, other: SampleQuery) -> bool:
        """Return whether the spelling `other` has this sample's strategy and documents."""
        assert self.sample_query
        if other.strategy != self.sample_query.strategy:
            return False
        if other.subcorpus == (subcorpus := self.sample_query.subcorpus):
            return True
        try:
            other_mask = select_documents(self._store, other.subcorpus, Job())
        except QueryError:  # the filter was written for another corpus
            return False
        return bool((other_mask == select_documents(self._store, subcorpus, Job())).all())

    def _resolve_query_id(self, row: SheetRow, topic_hash: str, query_id: str) -> str:
        """Return the query id to store `row` with; raise RowError for another target or query."""
        # Release 0.1.0 exported sheets without a target under the name DEFAULT_TARGET.
        topics = [self.target] if self.target else [NO_TARGET, DEFAULT_TARGET]
        label = f" ({cell})" if (cell := row.cells.get("target")) else ""
        if topic_hash not in map(_hash_topic, topics):
            if topic_hash == _hash_topic(NO_TARGET):
                raise RowError("exported without a target; import it without --target")
            raise RowError(f"exported for another target{label}; pass that as --target")
        if self._query_ids is None or query_id in self._query_ids:
            return query_id
        if not query_id:  # sentences that were exported without a query
            return self._query_id
        raise RowError("exported for another query; import it with that query")

    def _parse_row(
        self, transaction: JudgementTransaction, row: SheetRow
    ) -> tuple[JudgementKey, Any, Judgement] | None:
        if not row.cells[spreadsheets.ID_COLUMN] and not self._is_filled(row):
            return None
        version, topic_hash, query_id, seed, start, length = row.parse_id(self.kind, 6)
        if not (location := transaction.locations.find_location(version, int(start), int(length))):
            raise RowError("exported from another corpus, or a version unknown to this workspace")
        query_id = self._resolve_query_id(row, topic_hash, query_id)
        if (value := self._parse_value(row, int(length))) is None:
            return None
        judge = normalize_name(row.judge) or self.judge
        judgement = Judgement(location, value, "", query_id, int(seed), judge)
        # The cases of an old sentence are stored as given, and converted when they are loaded.
        converted = transaction.convert_judgement(self.kind, judgement)[0]
        return converted.key, converted.value, judgement

    def _is_filled(self, row: SheetRow) -> bool:
        return bool(row.cells[spreadsheets.VERDICT_COLUMN])


def build_sample_query(query: Query, where: str | None = None) -> SampleQuery:
    where = (where or "").strip()
    salt_texts = (query.text, query.provenance.list or "", where)
    salt = compute_digest(*(" ".join(text.split()) for text in salt_texts), length=SALT_LENGTH)
    text = ";".join(query.tree.phrases) if isinstance(query.tree, PhraseSearch) else query.text
    values = (text, query.mode.value, query.strategy.value, where)
    return SampleQuery(salt + compute_digest(*values, length=8), *values)


def _collect_ids(queries: Sequence[SampleQuery]) -> set[str]:
    """Return the values of `Judgement.query_id` that denote `queries`; "" denotes no query."""
    return {query_id for query in queries for query_id in (query.id, query.salt)} or {""}


def _hash_topic(topic: str) -> str:
    return compute_digest(topic, length=4)

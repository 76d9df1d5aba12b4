"""Concordance lines: filtering, sampling, sorting and counting."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

from kpquery.analysis import collocations, frequencies, group_keys, sorting
from kpquery.analysis.collocations import CollocationWindow
from kpquery.analysis.context import CaseContext
from kpquery.annotations.cases import Cases
from kpquery.errors import KpqueryError
from kpquery.index.attribute import WORD
from kpquery.jobs import Job
from kpquery.options import DEFAULT_MIN_COUNT, DEFAULT_SEED, DEFAULT_WINDOW
from kpquery.util.arrays import BoolArray
from kpquery.util.sampling import sample_indices
from kpquery.util.strings import normalize_nfc
lazy from kpquery.analysis.result_tables import build_concordance_table
lazy from kpquery.tables.html import render_fragment

_MAX_NOTEBOOK_LINES = 20


@dataclass(frozen=True, eq=False, repr=False)
class Lines(Cases):
    """An immutable list of hits, or of the cases of a confusion matrix cell."""

    document_mask: BoolArray = field(kw_only=True)  # the documents that were searched

    @classmethod
    def from_cases(cls, cases: Cases, mask: BoolArray) -> Lines:
        fields = cases.spans, cases.details, cases.gold_spans, cases.tree_source
        return cls(cases.store, *fields, document_mask=mask)

    @property
    def match_count(self) -> int:
        """The number of matches. In a tree query, a hit can have several."""
        return self.tree_source.count_matches(self.spans, Job()) if self.tree_source else len(self)

    def __repr__(self) -> str:
        return f"<Lines: {len(self):,}>"

    def _repr_html_(self) -> str:
        table = build_concordance_table(self[:_MAX_NOTEBOOK_LINES])
        return render_fragment(table, f"{len(table.frame)} of {len(self):,} lines")

    def sorted(self, by: str = "hit") -> Lines:
        """Sort `by` "hit", "ending", "left" or "right"; "left:lemma" selects an attribute."""
        return self[sorting.argsort_cases(self, by)]

    def sample(self, size: int, seed: int = DEFAULT_SEED) -> Lines:
        return self[sample_indices(len(self), size, seed)]

    def only(self, key: str, value: str) -> Lines:
        """Return the lines whose `key` equals `value`."""
        return self[group_keys.select_by_value(self, key, normalize_nfc(value))]

    def near(
        self,
        collocate: str,
        left: int = DEFAULT_WINDOW,
        right: int = DEFAULT_WINDOW,
        attribute: str = WORD,
    ) -> Lines:
        """Return the lines that have `collocate` within `left` and `right` tokens."""
        mask = collocations.match_collocate(
            self, CollocationWindow(left, right, attribute), normalize_nfc(collocate)
        )
        return self[mask.nonzero()[0]]

    def frequencies(self, key: str = WORD) -> pl.DataFrame:
        """Count by `key`: an attribute, "ending:N", "beginning:N", "left", "right" or a field.

        For a tree query, a clustering key such as "O.Case" counts matches.
        """
        return frequencies.compute_frequencies(self, key)

    def collocations(
        self,
        measure: str = "logdice",
        left: int = DEFAULT_WINDOW,
        right: int = DEFAULT_WINDOW,
        attribute: str = WORD,
        least: int = DEFAULT_MIN_COUNT,
        job: Job | None = None,
    ) -> pl.DataFrame:
        """Rank collocates with a count >= `least` by "logdice", "mi" or "loglikelihood"."""
        window, job = CollocationWindow(left, right, attribute), job or Job()
        return collocations.compute_collocations(
            self, self.document_mask, window, measure, least, job
        )

    def context(self, row: int) -> CaseContext:
        if not 0 <= row < len(self):
            raise KpqueryError(
                f"line {row + 1:,} (row={row}) is out of range for {len(self):,} lines"
            )
        return CaseContext.from_case(self, row)


@dataclass(frozen=True, slots=True)
class ConcordanceFilter:
    """Filters, a sample size and a sort key, applied in that order and named as the CLI options."""

    only: tuple[tuple[str, str], ...] = ()  # (key, value) pairs
    near: str | None = None
    window: CollocationWindow = field(default_factory=CollocationWindow)
    sample: int | None = None
    seed: int = DEFAULT_SEED
    sort: str | None = None

    def __bool__(self) -> bool:
        return any(self.describe_steps())

    def apply_to(self, lines: Lines) -> Lines:
        for key, value in self.only:
            lines = lines.only(key, value)
        if self.near is not None:
            window = self.window
            lines = lines.near(self.near, window.left, window.right, window.attribute)
        if self.sample:
            lines = lines.sample(self.sample, self.seed)
        return lines.sorted(self.sort) if self.sort else lines

    def describe_steps(self) -> Iterator[str]:
        yield from (f"{key} = {value or '(none)'}" for key, value in self.only)
        if self.near is not None:
            yield f"near {self.near}"
        if self.sample:
            yield f"sample of {self.sample:,}, seed {self.seed}"
        if self.sort:
            yield f"sorted by {self.sort}"

"""The cases on which the two systems of a comparison differ."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from kpquery.annotations.cases import GOLD_LABEL, PREDICTED_LABEL, Cases
from kpquery.errors import KpqueryError, describe_unknown
from kpquery.evaluation.comparison import Comparison
from kpquery.jobs import Job
from kpquery.options import CHANGE_TYPES, Cell, Unit
from kpquery.scoring.bootstrap import RESAMPLE_COUNT
from kpquery.scoring.score import Score
from kpquery.scoring.significance import Difference
from kpquery.text.phrase_hashes import hash_phrases
lazy from kpquery.evaluation.result_tables import render_contrast_html


@dataclass(frozen=True, eq=False)
class Contrast:
    score: Score
    pinned: Score
    difference: Difference  # of `score` minus `pinned`
    seed: int
    changes: dict[str, Cases]  # for each of `CHANGE_TYPES`

    @classmethod
    def from_comparison(cls, comparison: Comparison, job: Job) -> Contrast:
        [(entry, baseline, difference)] = comparison.differences
        sides = (entry.score, baseline.score)
        # False negatives are gold cases, which stay the same when the bounds of a hit change.
        fn, pinned_fn = (score.cases(Cell.FN, job) for score in sides)
        fp, pinned_fp = (score.cases(Cell.FP, job) for score in sides)
        pairs = [(pinned_fn, fn), (fn, pinned_fn), (fp, pinned_fp), (pinned_fp, fp)]
        keys = (GOLD_LABEL, GOLD_LABEL, PREDICTED_LABEL, PREDICTED_LABEL)
        changes = (
            _subtract_cases(*pair, entry.score.unit, key)
            for pair, key in zip(pairs, keys, strict=True)
        )
        return cls(
            *sides, difference, comparison.seed, dict(zip(CHANGE_TYPES, changes, strict=True))
        )

    def cases(self, change: str) -> Cases:
        """Return the cases of "tp-gained", "tp-lost", "fp-added" or "fp-removed"."""
        if change not in CHANGE_TYPES:
            raise KpqueryError(describe_unknown("change", change, CHANGE_TYPES))
        return self.changes[change]

    def to_polars(self) -> pl.DataFrame:
        """Return a concordance line for each changed case."""
        return pl.concat(
            (
                cases.to_polars().select(pl.lit(name).alias("change"), pl.all())
                for name, cases in self.changes.items()
            ),
            how="diagonal",
        )

    def to_dict(self) -> dict[str, Any]:
        blocks = self.score.test_blocks
        sampling = {"seed": self.seed, "resamples": RESAMPLE_COUNT, blocks.kind: blocks.count}
        return {
            "query": self.score.to_dict(),
            "pinned": self.pinned.to_dict(),
            "changes": {name: len(cases) for name, cases in self.changes.items()},
            "difference": self.difference.to_dict(),
            "bootstrap": sampling,
        }

    def _repr_html_(self) -> str:
        return render_contrast_html(
            self.score, self.pinned, self.changes, self.difference, self.seed
        )


def _subtract_cases(cases: Cases, excluded: Cases, unit: Unit, label_key: str) -> Cases:
    if not len(cases) or not len(excluded):
        return cases
    if cases.details is None and excluded.details is None:
        return cases[(~cases.spans.find_common(excluded.spans)[0]).nonzero()[0]]
    left, right = _identify_cases(cases, unit), _identify_cases(excluded, unit)
    if (labels := cases.labels) is not None and (other_labels := excluded.labels) is not None:
        # Several unaligned predictions may have the same span and label.
        rank = pl.int_range(pl.len()).over(*left.columns, label_key)
        left = left.with_columns(labels[label_key]).with_columns(rank=rank)
        right = right.with_columns(other_labels[label_key]).with_columns(rank=rank)
    rows = left.with_row_index().join(right, right.columns, "anti", maintain_order="left")
    return cases[rows["index"].to_numpy()]


def _identify_cases(cases: Cases, unit: Unit) -> pl.DataFrame:
    """Return the columns that identify each case where its span alone does not."""
    keys = np.zeros(len(cases), np.uint64)
    if (phrases := cases.phrases) is not None:
        keys = hash_phrases(phrases.to_list(), cases.store.language)
    if unit is Unit.KEYPHRASE:
        return pl.DataFrame({"document": cases.documents, "key": keys})
    spans = {"start": cases.starts, "end": cases.ends, "key": keys * (cases.spans.lengths == 0)}
    return pl.DataFrame({"document": cases.documents} | spans)

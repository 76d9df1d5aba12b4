"""Ranked keyphrases for each document, from an extractor or from another tool."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, zip_longest
from typing import Any

import polars as pl

from kpquery.annotations.keyphrase_annotations import KeyphraseAnnotations
from kpquery.annotations.provenance import ExtractorProvenance, PredictionsProvenance
from kpquery.errors import KpqueryError
from kpquery.extraction.explanations import Explainer, Explanation
from kpquery.extraction.model import Model
from kpquery.index.store import Store
from kpquery.jobs import Job
from kpquery.util.arrays import BoolArray

TRAINED_ON = "trained_on"


@dataclass(frozen=True, eq=False)
class Extraction:
    """A system whose output is one list of phrases for each document, in rank order."""

    store: Store = field(repr=False)
    name: str  # of the extractor, model file or predictions file
    phrases: list[list[str]] = field(repr=False)
    scores: list[list[float]] = field(repr=False)
    k: int
    trained_on: BoolArray = field(repr=False)
    provenance: ExtractorProvenance | PredictionsProvenance = field(repr=False)
    run: str | None = None
    seconds: float | None = None
    models: list[Model] = field(default_factory=list, repr=False)  # for each document
    _explainers: dict[Model, Explainer] = field(default_factory=dict, repr=False)

    def predict(self) -> KeyphraseAnnotations:
        return KeyphraseAnnotations(self.store, self.phrases, k=self.provenance.k)

    def top(self, k: int) -> Extraction:
        """Return the result of extracting with a smaller `k`."""
        if not 1 <= k <= self.k:
            raise KpqueryError(f"k must be from 1 to {self.k}, got k={k}")
        return replace(self, k=k, provenance=replace(self.provenance, k=k))

    def explain(
        self, phrases: Mapping[int, Sequence[str]], job: Job
    ) -> dict[int, list[Explanation]]:
        """Explain the rank of `phrases`, which are keyed by document index."""
        if not self.models:
            raise KpqueryError(f"{self.name} is not a kpquery extractor, so it cannot be explained")
        explanations: dict[int, list[Explanation]] = {}
        for model in dict.fromkeys(self.models[document] for document in phrases):
            if model not in self._explainers:
                self._explainers[model] = Explainer(self.store, model, job)
            subset = {index: phrases[index] for index in phrases if self.models[index] is model}
            explanations |= self._explainers[model].explain_phrases(subset, job)
        return explanations

    def to_polars(self) -> pl.DataFrame:
        """Return a row for each phrase."""
        rows = [
            (record["id"], rank, *pair)
            for record in self.records()
            for rank, pair in enumerate(zip_longest(record["keyphrases"], record["scores"]), 1)
        ]
        schema = {"id": pl.String, "rank": pl.Int64, "phrase": pl.String, "score": pl.Float64}
        return pl.DataFrame(rows, schema, orient="row")

    def iter_record_frames(self) -> Iterator[pl.DataFrame]:
        """Yield the records as frames, split so that only training documents have `trained_on`."""
        for _, records in groupby(self.records(), len):
            yield pl.DataFrame(list(records), infer_schema_length=None)

    def records(self) -> Iterator[dict[str, Any]]:
        """Yield a record for each document, in the format that `read_predictions` reads."""
        for index, name in enumerate(self.store.documents.table["id"]):
            phrases, scores = self.phrases[index][: self.k], self.scores[index][: self.k]
            record = {"id": name, "keyphrases": phrases, "scores": scores}
            yield record | {TRAINED_ON: True} if self.trained_on[index] else record


def deduplicate_names(extractions: Sequence[Extraction]) -> Iterator[Extraction]:
    """Number repeated names, since files in two directories may share one."""
    counts: Counter[tuple[str, str | None]] = Counter()
    for extraction in extractions:
        counts[key := (extraction.name, extraction.run)] += 1
        suffix = f" ({counts[key]})" if counts[key] > 1 else ""
        yield replace(extraction, name=extraction.name + suffix) if suffix else extraction

"""Annotations that are a list of keyphrases for each document."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import polars as pl

from kpquery.annotations.keyword_gold import split_variants
from kpquery.annotations.mask import ScoringMask
from kpquery.annotations.span_annotations import find_documents
from kpquery.index.spans import Spans
from kpquery.index.store import Shard, Store
from kpquery.jobs import Job
from kpquery.query.engine.phrases import PhraseMatcher
from kpquery.text.languages import UNDETERMINED, Language
from kpquery.text.phrase_hashes import hash_phrases, hash_with_documents
from kpquery.util.arrays import HashArray, isin_sorted, repeat_run_indices

_IS_CANONICAL = pl.col("spelling_pair") == pl.col("pair")


class KeyphraseAnnotations:
    """Phrase lists in rank order, truncated to the first `k` distinct phrases.

    With `is_gold`, `a+b` is one keyphrase with alternative spellings.
    """

    def __init__(
        self,
        store: Store,
        phrase_lists: Sequence[list[str] | None],
        *,
        k: int | None = None,
        is_gold: bool = False,
        is_stemmed: bool = False,
    ) -> None:
        self._store, self.phrase_lists, self.k = store, phrase_lists, k
        self._language = Language(UNDETERMINED) if is_stemmed else store.language
        self._is_gold, self._is_stemmed = is_gold, is_stemmed

    def with_phrase_lists(self, phrase_lists: Sequence[list[str] | None]) -> KeyphraseAnnotations:
        flags = {"is_gold": self._is_gold, "is_stemmed": self._is_stemmed}
        return KeyphraseAnnotations(self._store, phrase_lists, k=self.k, **flags)

    def find_spans(self, shard: Shard, job: Job) -> Spans:
        occurrences, _ = self._find_occurrences(shard, job)
        return Spans.from_unsorted(occurrences.starts, occurrences.ends)

    def list_keyphrases(self, mask: ScoringMask, job: Job) -> pl.DataFrame:
        """Return the keyphrase table of the included documents."""
        table = self._select_spellings(mask.shard).filter(_IS_CANONICAL)
        is_included = mask.included[table["document"].to_numpy() - mask.shard.document_slice.start]
        return table.filter(is_included).select("pair", "document", "phrase", "rank")

    def locate_keyphrases(self, table: pl.DataFrame, mask: ScoringMask, job: Job) -> pl.DataFrame:
        """Add the `start` and `end` of each first visible occurrence, or an empty span if none.

        `is_hidden` marks the keyphrases that occur only in hidden text.
        """
        spans, pairs = self._find_occurrences(mask.shard, job)
        is_hidden = spans.overlaps_any(mask.hidden)
        first_occurrences = (
            pl.DataFrame({"pair": pairs, "start": spans.starts, "end": spans.ends})
            .with_columns(self.merge_alternatives(pl.col("pair")), is_hidden=is_hidden)
            .sort("is_hidden", "start", "end")
            .unique("pair", keep="first")
        )
        document_starts = self._store.documents.spans.starts[table["document"].to_numpy()]
        visible_span = pl.when(~pl.col("is_hidden")).then(pl.col("start", "end"))
        return table.join(first_occurrences, "pair", "left", maintain_order="left").with_columns(
            visible_span.fill_null(pl.Series(document_starts - mask.shard.start)),
            pl.col("is_hidden").fill_null(False),
        )

    def get_distinct_phrases(self, document: int) -> list[str]:
        return self._spellings.filter(_IS_CANONICAL, document=document)["phrase"].to_list()

    def merge_alternatives(self, pairs: pl.Expr) -> pl.Expr:
        """Replace the pair of each alternative spelling by that of its keyphrase."""
        aliases = self._spellings.filter(~_IS_CANONICAL)
        return pairs.replace(aliases["spelling_pair"], aliases["pair"]) if len(aliases) else pairs

    @cached_property
    def _spellings(self) -> pl.DataFrame:
        """A row for each distinct spelling of each keyphrase."""
        phrases = [phrase for phrases in self.phrase_lists for phrase in phrases or ()]
        variants = [split_variants(phrase) if self._is_gold else [phrase] for phrase in phrases]
        phrase_indices = repeat_run_indices(np.array(list(map(len, variants)), np.int64))
        list_lengths = np.array([len(phrases or ()) for phrases in self.phrase_lists], np.int64)
        documents = repeat_run_indices(list_lengths)[phrase_indices]
        spellings = list(chain.from_iterable(variants))
        hashes = hash_phrases(spellings, self._language)
        columns = {
            "spelling_pair": hash_with_documents(documents, hashes),
            "spelling": pl.Series(spellings, dtype=pl.String),
            "document": documents,
            "phrase": pl.Series(phrases, dtype=pl.String).gather(phrase_indices),
            "phrase_index": phrase_indices,
        }
        return (
            pl.DataFrame(columns)
            .filter(hashes > 0)
            .sort(pl.len().over("phrase_index"), descending=True, maintain_order=True)
            .unique("spelling_pair", keep="first")
            .sort("phrase_index", "spelling_pair")
            .with_columns(
                pair=pl.col("spelling_pair").first().over("phrase_index"),
                rank=pl.col("phrase_index").rank("dense").over("document").cast(pl.Int64),
            )
            .filter(pl.col("rank") <= (self.k or len(phrases)))
        )

    @cached_property
    def _matcher(self) -> PhraseMatcher:
        spellings = self._spellings["spelling"].unique().to_list()
        return PhraseMatcher(self._store, spellings, self._language)

    def _select_spellings(self, shard: Shard) -> pl.DataFrame:
        first, stop = shard.document_slice.start, shard.document_slice.stop
        return self._spellings.filter(pl.col("document").is_between(first, stop, "left"))

    def _find_occurrences(self, shard: Shard, job: Job) -> tuple[Spans, HashArray]:
        """Return the unsorted occurrences of each phrase in its own document, and their pairs."""
        spans, hashes = self._matcher.find_occurrences(shard, job)
        pairs = hash_with_documents(find_documents(shard, spans), hashes)
        listed_pairs = np.sort(self._select_spellings(shard)["spelling_pair"].to_numpy())
        is_listed = isin_sorted(pairs, listed_pairs)
        return spans[is_listed], pairs[is_listed]

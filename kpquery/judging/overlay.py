"""Applying corrections to gold in memory. The corpus files and the store are never modified."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from kpquery.annotations.gold import Gold
from kpquery.annotations.span_annotations import SpanAnnotations
from kpquery.index.regions import END, LABEL, START
from kpquery.index.spans import Span, Spans, create_spans
from kpquery.index.store import Shard, Store
from kpquery.jobs import Job
from kpquery.text.phrase_hashes import hash_phrases
from kpquery.util.hashing import compute_digest
from kpquery.workspace.judgement_store import Judgement

IS_GOLD = "is_gold"


class Overlay:
    """Corrections, each of which overrides the gold for one exact span or one keyphrase."""

    def __init__(self, judgements: Sequence[Judgement], disabled_reason: str | None = None) -> None:
        # The tuples (span, phrase, is_gold, label) are hashed into the signature.
        self._corrections: list[tuple[Span, str, bool, str]] = sorted(
            (span, judgement.phrase, judgement.value[IS_GOLD], judgement.value[LABEL])
            for judgement in judgements
            if (span := judgement.location.span)
        )
        # Tokenization 1 widened a gold span on "Smith" to "Smith's", so its removal names both.
        self._removed_hosts: list[Span] = [
            (span[0], span[1] - 1)
            for judgement in judgements
            if (span := judgement.location.span)
            and judgement.location.old_span
            and judgement.location.text.lower().endswith(("'s", "’s"))
            and span[1] - span[0] > judgement.location.old_span[1] - judgement.location.old_span[0]
            and not judgement.value[IS_GOLD]
        ]
        self._stale_count = len(judgements) - len(self._corrections)
        self._disabled_reason = disabled_reason

    def correct_gold(self, gold: Gold, labels: list[str] | None) -> Gold:
        """Return `gold` corrected. If `labels` is given, add only the spans with one of them."""
        annotations, summary, digest = gold.annotations, self._disabled_reason, None
        if self._corrections:
            if isinstance(annotations, SpanAnnotations):
                annotations = self._correct_spans(annotations, labels)
            else:
                phrase_lists = self.correct_keyphrases(gold.store, annotations.phrase_lists)
                annotations = annotations.with_phrase_lists(phrase_lists)
            added_count = sum(is_gold for _, _, is_gold, _ in self._corrections)
            summary = f"+{added_count},-{len(self._corrections) - added_count}"
            digest = compute_digest(self._corrections, length=8)
        provenance = replace(gold.provenance, corrections=summary, corrected=digest)
        provenance = replace(provenance, unfit_corrections=self._stale_count or None)
        return replace(gold, annotations=annotations, provenance=provenance)

    def correct_keyphrases(
        self, store: Store, phrase_lists: Sequence[list[str] | None]
    ) -> list[list[str] | None]:
        corrected_lists = list(phrase_lists)
        for span, phrase, is_gold, _ in self._corrections:
            index = locate_document(store, span)
            if (phrases := corrected_lists[index]) is not None:
                phrases = exclude_phrase(store, phrases, phrase)
                corrected_lists[index] = [*phrases, phrase] if is_gold else phrases
        return corrected_lists

    def _correct_spans(self, source: SpanAnnotations, labels: list[str] | None) -> SpanAnnotations:
        corrected_spans = create_spans([span for span, *_ in self._corrections])
        is_added = [
            is_gold and (labels is None or label in labels)
            for _, _, is_gold, label in self._corrections
        ]
        added_spans = corrected_spans[np.array(is_added, bool)]
        corrected_spans = Spans.from_union([corrected_spans, create_spans(self._removed_hosts)])

        def find_spans(shard: Shard, job: Job) -> Spans:
            spans = source.find_spans(shard, job)
            if not len(local_spans := shard.select_spans(corrected_spans)):
                return spans
            unchanged_spans = spans[~spans.find_common(local_spans)[0]]
            return Spans.from_union([unchanged_spans, shard.select_spans(added_spans)])

        load_labels = source.load_labels and partial(self._correct_labels, source.load_labels)
        return SpanAnnotations(find_spans, load_labels)

    def _correct_labels(self, load_labels: Callable[[], pl.DataFrame]) -> pl.DataFrame:
        rows = [(*span, label, is_gold) for span, _, is_gold, label in self._corrections]
        rows += [(*span, "", False) for span in self._removed_hosts]
        schema = {START: pl.Int64, END: pl.Int64, LABEL: pl.String, IS_GOLD: pl.Boolean}
        corrections = pl.DataFrame(rows, schema, orient="row")
        unchanged_rows = load_labels().join(corrections, [START, END], "anti")
        added_rows = corrections.filter(IS_GOLD).drop(IS_GOLD)
        return pl.concat([unchanged_rows, added_rows]).sort(START, END, LABEL)


def locate_document(store: Store, span: Span) -> int:
    return int(store.documents.spans.locate_positions(np.array(span[:1]))[0])


def exclude_phrase(store: Store, phrases: list[str], excluded: str) -> list[str]:
    """Return the `phrases` whose stems differ from those of `excluded`."""
    excluded_hash, *hashes = hash_phrases([excluded, *phrases], store.language).tolist()
    return [phrase for phrase, value in zip(phrases, hashes, strict=True) if value != excluded_hash]

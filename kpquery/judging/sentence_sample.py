"""Recall without gold: random sentences, in which every true case is marked."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import batched, takewhile
from typing import Any

import numpy as np
import polars as pl
import regex

from kpquery.annotations.gold import Gold
from kpquery.annotations.gold_spec import JUDGED
from kpquery.annotations.provenance import GoldProvenance
from kpquery.annotations.span_annotations import SpanAnnotations
from kpquery.errors import KpqueryError
from kpquery.index.spans import Span, Spans, create_spans
from kpquery.judging.sample import MAX_SAMPLE_SIZE, Sample, SampleOptions
from kpquery.judging.spreadsheets import NO, VERDICT_COLUMN, YES, RowError, SheetRow
from kpquery.util.hashing import compute_digest
from kpquery.util.sampling import draw_sort_keys, select_lowest
from kpquery.workspace.judgement_store import JudgementKind, JudgementStore
from kpquery.workspace.query_keys import SampleQuery

_TEXT_COLUMN = "sentence"
_BRACKET_ESCAPES = str.maketrans("[]", "()")
_BRACKET_OR_WORD = regex.compile(r"[\[\]]|[^\[\] \t\n]+")


class SentenceSample(Sample):
    """Sampled independently of any query. Case positions are relative to the sentence start."""

    kind = JudgementKind.SENTENCE
    required_columns = (_TEXT_COLUMN,)

    def __init__(
        self, judgement_store: JudgementStore, options: SampleOptions, query: SampleQuery | None
    ) -> None:
        self._orders: dict[tuple[int, bool], Spans] = {}
        super().__init__(judgement_store, options, query if options.target is None else None)

    def get_words(self, line_index: int) -> list[str]:
        return self._store.word.get_values(np.arange(*self._spans[line_index])).to_list()

    def get_cases(self, line_index: int) -> list[Span] | None:
        """Return the cases marked at `line_index`, or None if that sentence is unjudged."""
        value = self._get_value(line_index)
        return None if value is None else [(start, end) for start, end in value]

    def mark(self, line_index: int, cases: Iterable[Span] | None) -> None:
        """Store `cases` as all true cases of the sentence at `line_index`. None withdraws them."""
        value = None if cases is None else _validate_cases(cases, self._spans[line_index])
        self._set_value(line_index, value)

    def set_case(self, span: Span, is_case: bool) -> None:
        """Add the corpus-wide `span` to its judged sentence, or remove it if not `is_case`."""
        self.reload_judgements()
        for (start, end), judgement in self._by_span.items():
            if start <= span[0] and span[1] <= end:
                case, cases = (span[0] - start, span[1] - start), {*map(tuple, judgement.value)}
                value = _validate_cases(cases | {case} if is_case else cases - {case}, (start, end))
                self._save_judgement(replace(judgement, value=value, judge=self.judge))
                return
        raise KpqueryError(f"span must be within one judged sentence, got {span}")

    @property
    def gold_name(self) -> str:
        """The value of `--gold` that selects these marks, under the same target."""
        return f"{JUDGED}:{self.sample_query.id}" if self.sample_query else JUDGED

    @property
    def counted_sentences(self) -> list[Span]:
        """The fully judged prefix of each seed's order. Skipping sentences would bias a sample."""
        prefixes = (
            takewhile(self._by_span.__contains__, self._get_order(seed)) for seed in self._seeds
        )
        return sorted({span for prefix in prefixes for span in prefix})

    @property
    def pending_count(self) -> int:
        return len(self._by_span) - len(self.counted_sentences)

    @property
    def case_count(self) -> int:
        return sum(len(self._by_span[sentence].value) for sentence in self.counted_sentences)

    def build_gold(self) -> Gold | None:
        if not (sentences := self.counted_sentences):
            return None
        cases = [
            (sentence[0] + start, sentence[0] + end)
            for sentence in sentences
            for start, end in self._by_span[sentence].value
        ]
        provenance = GoldProvenance(
            JUDGED,
            target=self.target,
            marked_for=self.sample_query.text if self.sample_query else None,
            sample_seed=",".join(map(str, self._seeds)),
            sentences=len(sentences),
            marks=compute_digest(sentences, cases, length=8),
            waiting=self.pending_count or None,
            unfit=len(self.stale_judgements) or None,
        )
        spans, sample = create_spans(cases), create_spans(sentences)
        has_record = self._store.documents.spans.contains_any(sample)
        annotations = SpanAnnotations(lambda shard, _: shard.select_spans(spans))
        return Gold(self._store, annotations, provenance, has_record, sample=sample)

    def to_dict(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "seed": self.seed,
            "sentences": len(self.counted_sentences),
            "cases": self.case_count,
            "waiting": self.pending_count,
            "unfit": self._serialize_stale_judgements(),
        }

    @property
    def _seeds(self) -> list[int]:
        return sorted({item.seed for item in self._by_span.values() if item.seed is not None})

    def _get_order(self, seed: int) -> Spans:
        is_old = self._has_old_order if seed == self.seed else self._uses_old_order(seed)
        if (seed, is_old) not in self._orders:
            fingerprints, convert_spans = self._get_order_basis(is_old)
            sentences = self._store.sentences.spans
            indices = fingerprints.store.sentences.spans.locate_positions(
                convert_spans(sentences).starts
            )
            keys = draw_sort_keys(seed, self.kind, fingerprints.sentence_keys.take(indices))
            self._orders[seed, is_old] = sentences[select_lowest(keys, MAX_SAMPLE_SIZE)]
        return self._orders[seed, is_old]

    def _has_same_population(self, other: SampleQuery) -> bool:
        return True

    def _draw_spans(self, seed: int) -> Spans:
        return self._get_order(seed)[: self.size]

    def _build_sheet(self, row_count: int) -> pl.DataFrame:
        rows = []
        for index, document_id in enumerate(self.lines[:row_count].to_polars(0, 0)["document"]):
            cases = self.get_cases(index)
            code = None if cases is None else YES if cases else NO
            rows.append((_format_brackets(self.get_words(index), cases or []), code, document_id))
        schema = dict.fromkeys((_TEXT_COLUMN, VERDICT_COLUMN, "document"), pl.String)
        return pl.DataFrame(rows, schema, orient="row")

    def _is_filled(self, row: SheetRow) -> bool:
        return super()._is_filled(row) or "[" in (row.cells[_TEXT_COLUMN] or "")

    def _parse_value(self, row: SheetRow, token_count: int) -> list[list[int]] | None:
        verdict, text = row.parse_verdict(YES, NO), row.cells[_TEXT_COLUMN] or ""
        if "[" not in text and "]" not in text:
            if verdict == YES:
                raise RowError("the verdict is y, but no case is marked with [brackets]")
            return [] if verdict else None
        if verdict == NO:
            raise RowError("the verdict is n, but a case is marked")
        return _parse_brackets(text, token_count)


def _validate_cases(cases: Iterable[Span], sentence: Span) -> list[list[int]]:
    spans = sorted([int(start), int(end)] for start, end in set(cases))
    boundaries = [0, *(position for span in spans for position in span), sentence[1] - sentence[0]]
    if boundaries != sorted(boundaries) or any(start == end for start, end in spans):
        raise KpqueryError(f"cases must be non-empty, disjoint and in the sentence, got {spans}")
    return spans


def _format_brackets(words: list[str], cases: list[Span]) -> str:
    """Join `words` with `cases` in brackets. Escaping keeps one word per token for the import."""
    words = [
        regex.sub(r"[\s\p{Cc}]", "_", word.translate(_BRACKET_ESCAPES)) or "_" for word in words
    ]
    for start, end in cases:
        words[start] = f"[{words[start]}"
        words[end - 1] += "]"
    return " ".join(words)


def _parse_brackets(text: str, token_count: int) -> list[list[int]]:
    boundaries: list[int] = []
    word_count = 0
    for lexeme in _BRACKET_OR_WORD.findall(text):
        if lexeme not in "[]":
            word_count += 1
        elif lexeme == "[]"[len(boundaries) % 2]:
            boundaries.append(word_count)
        else:
            raise RowError("brackets are unbalanced or nested")
    cases = list(map(list, batched(boundaries, 2, strict=False)))
    if any(len(set(case)) < 2 for case in cases):
        raise RowError("a bracket is not closed, or encloses no token")
    if word_count != token_count:
        cause = f"expected {token_count} tokens, got {word_count}"
        raise RowError(f"{cause}; add only brackets, around whole tokens")
    return cases

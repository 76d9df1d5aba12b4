"""Match a pattern against the running text of each sentence."""

from contextlib import suppress
from itertools import chain

import numpy as np
import polars as pl

from kpquery.index.regions import MULTIWORD
from kpquery.index.running_text import TokenLayout, get_running_text
from kpquery.index.spans import Spans
from kpquery.index.store import Shard, Store
from kpquery.jobs import Job
from kpquery.query.engine.columns import get_column
from kpquery.query.engine.filters import TokenFilter
from kpquery.query.engine.pattern_tree import Element, Kind, translate_pattern
from kpquery.query.engine.patterns import TimedSearchRunner, compile_pattern
from kpquery.query.engine.policies import SpanPolicy
from kpquery.query.engine.value_filters import TokenValueFilter
from kpquery.query.syntax.tree import Name, Pattern
from kpquery.text.tokenizer import Spacing
from kpquery.util.arrays import IntArray, compute_offsets, sort_unique

_MAX_CACHED_TOKENS = 50_000_000  # the text of a larger corpus is rebuilt for each query
_MAX_CANDIDATE_FRACTION = 1 / 50  # of the tokens; more select a large part of the sentences
_MAX_RUN_LENGTH = 8


class TextMatcher:
    """Convert each regex match to a hit: the span of the tokens that it overlaps."""

    def __init__(self, store: Store, pattern: Pattern) -> None:
        self._pattern, self._expression = pattern, compile_pattern(pattern)
        self._translation = translate_pattern(self._expression, lambda: _compute_alphabet(store))
        self._word_filters = self._translation and _build_word_filters(store, self._translation)

    def find_hits(self, shard: Shard, job: Job, policy: SpanPolicy) -> Spans:
        sentences = self._select_sentences(shard)
        if sentences is None:
            sentences, texts = shard.sentences.shift_by(shard.start), _get_sentence_texts(shard)
        else:
            texts = get_running_text(shard.store, sentences)
        sentence_indices = self._prefilter_texts(texts)
        matches = self._find_character_spans(texts.gather(sentence_indices), job)
        layout = TokenLayout(shard.store, sentences[sentence_indices])
        offsets = layout.compute_token_offsets()
        visible = offsets.lengths.nonzero()[0]
        first = offsets.ends[visible].searchsorted(matches.starts, "right")
        last = offsets.starts[visible].searchsorted(matches.ends) - 1
        overlaps_token = (first <= last) & (matches.lengths > 0)
        first, last = visible[first[overlaps_token]], visible[last[overlaps_token]]
        starts, ends = layout.positions[first], layout.positions[last] + layout.widths[last]
        return policy.select_spans(Spans.from_unsorted(starts, ends))

    def _select_sentences(self, shard: Shard) -> Spans | None:
        """Return the sentences that can have the required characters, unless many can."""
        if not self._word_filters:
            return None
        store, (containing, continuing) = shard.store, self._word_filters
        unspaced = (shard.spacing == Spacing.NONE).nonzero()[0] + shard.start
        groups = [
            containing.list_positions(shard),
            unspaced[continuing.test_positions(shard, unspaced)],
        ]
        if multiwords := store.structures.get(MULTIWORD):
            groups.append(multiwords.spans.starts[shard.slice_positions(multiwords.spans.starts)])
        if sum(map(len, groups)) > shard.size * _MAX_CANDIDATE_FRACTION:
            return None
        sentences = store.sentences.spans
        return sentences[sort_unique(sentences.locate_positions(np.concat(groups)))]

    def _prefilter_texts(self, texts: pl.Series) -> IntArray:
        if self._translation:
            with suppress(pl.exceptions.ComputeError):  # exceeds polars' regex size limit
                return texts.str.contains(self._translation.format_regular()).arg_true().to_numpy()
        return np.arange(len(texts))

    def _find_character_spans(self, texts: pl.Series, job: Job) -> Spans:
        """Return the matches as character offsets into the concatenation of `texts`."""
        text_offsets = compute_offsets(texts.str.len_chars().to_numpy())
        runner = TimedSearchRunner(self._pattern, int(text_offsets[-1]), job)
        matches = [runner.run_search(self._list_matches, text) for text in texts.to_list()]
        offsets = np.array(list(chain.from_iterable(matches)), np.int64).reshape(-1, 2)
        match_counts = np.array(list(map(len, matches)), np.int64)
        return Spans(*(offsets.T + np.repeat(text_offsets[:-1], match_counts)))

    def _list_matches(self, text: str, timeout: float) -> list[tuple[int, int]]:
        return [match.span() for match in self._expression.finditer(text, timeout=timeout)]


def _build_word_filters(store: Store, pattern: Element) -> tuple[TokenFilter, TokenFilter] | None:
    """Return the words that contain the longest unspaced run of characters that `pattern`
    requires, and those that could continue the run from an adjoining word."""
    runs: list[list[Element]] = [[]]
    for element in pattern.concatenation:
        if (
            is_required := element.kind is Kind.CHARACTERS
            and element.min_count
            and " " not in element.text
        ):
            runs[-1].append(Element(Kind.CHARACTERS, element.text))
        if element.quantifier or not is_required:
            runs.append([])
    if not (run := max(runs, key=len)[:_MAX_RUN_LENGTH]):
        return None
    continuation = Element(Kind.CHARACTERS, "".join({c for item in run[1:] for c in item.text}))
    sources = "".join(map(Element.format_regular, run)), f"^{continuation.format_regular()}"
    containing, continuing = (
        TokenValueFilter(store.word, store.word_forms.match_forms(s)) for s in sources
    )
    return containing, continuing


def _get_sentence_texts(shard: Shard) -> pl.Series:
    def build_texts() -> pl.Series:
        return get_running_text(shard.store, shard.sentences.shift_by(shard.start))

    if shard.store.token_count > _MAX_CACHED_TOKENS:
        return build_texts()
    return shard.store.get_or_compute(("sentence_texts", shard.start, shard.end), build_texts)


def _compute_alphabet(store: Store) -> str:
    multiwords = store.structures.get(MULTIWORD)
    surface_text = multiwords.table["text"].unique().str.join("").item() if multiwords else ""
    return "".join({*get_column(store, Name("word")).lexicon.alphabet, *surface_text, " "})

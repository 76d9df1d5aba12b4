"""Division of a corpus into passages, each of which a tagger processes without further context."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from kpquery.errors import LimitError
from kpquery.index.regions import MULTIWORD
from kpquery.index.running_text import TokenLayout
from kpquery.index.spans import Spans
from kpquery.index.store import Store
from kpquery.readers.documents import IS_RAW_TEXT
from kpquery.tagging.tagger import Sentence, Token, Word
from kpquery.text.tokenizer import Spacing
from kpquery.util.arrays import BoolArray, IntArray, compute_offsets, isin_sorted, sort_unique

MAX_PASSAGE_CHARACTERS = 10_000  # without whitespace; bounds a tagger's memory
MAX_TOKEN_CHARACTERS = 100_000


def find_raw_documents(store: Store) -> BoolArray:
    """Return a mask of the documents whose files have no tokenization of their own."""
    if IS_RAW_TEXT not in (documents := store.documents.table):
        return np.zeros(len(documents), bool)
    return documents[IS_RAW_TEXT].fill_null(False).to_numpy()


def is_paragraph_start(store: Store, positions: IntArray) -> BoolArray:
    """Return a mask of the `positions` that follow a blank line, or start a document or a `<p>`."""
    mask: BoolArray = store.spacing[positions] == Spacing.PARAGRAPH
    for regions in filter(None, (store.documents, store.structures.get("p"))):
        mask |= isin_sorted(positions, regions.spans.starts)
    return mask


def split_passages(store: Store, is_raw: BoolArray) -> Spans:
    """Return the paragraphs of the `is_raw` documents and the sentences of the others.

    One that exceeds `MAX_PASSAGE_CHARACTERS` is split further.
    """
    documents, sentence_starts = store.documents.spans, store.sentences.spans.starts
    is_start = ~is_raw[documents.locate_positions(sentence_starts)]
    is_start |= is_paragraph_start(store, sentence_starts)
    bounds = np.append(sentence_starts[is_start], store.token_count)
    offsets = _compute_character_offsets(store)
    is_long = np.diff(offsets[bounds]) > MAX_PASSAGE_CHARACTERS
    long_passages = Spans(bounds[:-1], bounds[1:])[is_long]
    cuts = [cut for start, end in long_passages for cut in _find_cuts(store, offsets, start, end)]
    bounds = sort_unique(np.append(bounds, np.array(cuts, np.int64)))
    return Spans(bounds[:-1], bounds[1:])


def read_sentences(store: Store, passages: Spans) -> list[Sentence]:
    """Return the tokens of each of `passages`, unannotated and without whitespace tokens."""
    layout = TokenLayout(store, passages)
    forms, widths = layout.forms.to_list(), layout.widths.tolist()
    words = store.word.get_values(layout.positions).to_list()
    is_spaced = (layout.spacing != Spacing.NONE).tolist()
    sentences = []
    for index, end in pairwise(compute_offsets(passages.lengths).tolist()):
        sentence: Sentence = []
        while index < end:
            stop = index + widths[index]
            if forms[index].strip():
                parts = [Word(word or "_") for word in words[index:stop]]
                sentence.append(Token(forms[index], parts, stop == end or is_spaced[stop]))
            elif sentence:
                sentence[-1].space_after = True
            index = stop
        sentences.append(sentence)
    return sentences


def _compute_character_offsets(store: Store) -> IntArray:
    lengths = store.word.lexicon.str.len_chars().to_numpy().take(store.word.ids)
    if (length := lengths[position := lengths.argmax(keepdims=True)][0]) > MAX_TOKEN_CHARACTERS:
        name = store.documents.table["id"].gather(store.documents.spans.locate_positions(position))
        cause = f"document {name.item()} has a token of {length:,} characters"
        raise LimitError(f"{cause}; the limit for tagging is {MAX_TOKEN_CHARACTERS:,}")
    return compute_offsets(lengths)


def _find_cuts(store: Store, offsets: IntArray, start: int, end: int) -> Iterator[int]:
    """Cut at the last sentence start within the limit, else the last space, else the last token."""
    sentences, multiwords = store.sentences.spans, store.structures.get(MULTIWORD)
    while offsets[end] - offsets[start] > MAX_PASSAGE_CHARACTERS:
        limit = offsets.searchsorted(offsets[start] + MAX_PASSAGE_CHARACTERS, "right") - 1
        candidates = np.arange(start + 1, max(limit, start + 1) + 1)
        if (cut := sentences.starts[sentences.locate_positions(candidates[-1])]) <= start:
            spaced = candidates[store.spacing.take(candidates, mode="clip") != Spacing.NONE]
            cut = spaced[-1] if len(spaced) else candidates[-1]
        if multiwords and (index := multiwords.spans.locate_positions(cut - 1)) >= 0:
            cut = max(cut, multiwords.spans.ends[index])
        yield (start := int(cut))

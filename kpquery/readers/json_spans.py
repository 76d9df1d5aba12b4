"""Character spans and tokens in records."""

from collections import Counter
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from kpquery.index.regions import MAIN_LAYER
from kpquery.io import field_names
from kpquery.io.json_reader import JsonRecord
from kpquery.readers.documents import Document, TextSpan
from kpquery.readers.offsets import MISQUOTED_NOTE, align_spans, resolve_offset_unit
from kpquery.util.arrays import IntArray

TOKEN_INDEX_FIELDS = ("sentence_starts", "unannotated_tokens")
UNACCEPTED_ANSWERS = ("reject", "ignore")

_MAX_OFFSET = 10**15
_START_KEYS = ("start", "start_offset", "begin", "start_char")
_END_KEYS = ("end", "end_offset", "end_char")
_LABEL_KEYS = ("label", "labels", "type", "tag", "entity", "entity_group")


class RecordError(Exception):
    """Raised for an invalid record. The caller adds the file name and line number."""


def annotate_document(
    document: Document, record: JsonRecord, is_utf16: bool, note_counts: Counter[str]
) -> set[str]:
    """Set the tokens and spans of `document` from `record`. Return the consumed field names."""
    names = [name for name in field_names.SPAN_FIELDS if is_span_list(record.get(name))]
    name = next((name for name in names if record[name]), names[0] if names else None)
    spans = [span for item in record[name] for span in parse_spans(item)] if name else None
    if isinstance(tokens := record.get("tokens"), list | np.ndarray) and len(tokens):
        spans = _add_tokens(document, tokens, spans)
        note_counts["token tags ignored, because the file has spans or texts without tokens"] += (
            any(isinstance(record.get(n), list) and n not in names for n in field_names.TAG_FIELDS)
        )
        parse_token_indices(document, record, len(tokens))
    elif spans:
        spans = resolve_offset_unit(document.text, spans, is_utf16, note_counts)
    if spans:
        text, spans = align_record_spans(document.text, spans, note_counts)
        if text != document.text and document.tokens is not None:
            raise RecordError("spans and tokens use different offset conventions")
        document.text = text
    document.spans = _apply_answer(record, spans, note_counts)
    consumed = (other for other in names if other == name or not record[other])
    return {*consumed, "tokens", *TOKEN_INDEX_FIELDS}


def align_record_spans(
    text: str, spans: list[TextSpan], note_counts: Counter[str]
) -> tuple[str, list[TextSpan]]:
    """Call `align_spans`, raising a `RecordError` for spans that do not fit `text`."""
    text, spans, mismatch_count = align_spans(text, spans, lambda _, cause: RecordError(cause))
    note_counts[MISQUOTED_NOTE] += mismatch_count
    return text, spans


def parse_token_indices(document: Document, record: JsonRecord, token_count: int) -> None:
    """Set each of the `TOKEN_INDEX_FIELDS` of `document` that `record` has."""
    for name in TOKEN_INDEX_FIELDS:
        if (indices := record.get(name)) is None:
            continue
        if not isinstance(indices, list) or not all(
            type(index) is int and 0 <= index < token_count for index in indices
        ):
            expected = f"a list of token indices from 0 to {token_count - 1}"
            raise RecordError(f"{name} must be {expected}, got {str(indices)[:80]}")
        setattr(document, name, np.array(indices, np.int64))


def is_span_list(value: object) -> bool:
    """Distinguish a list of spans from a list of document-level class labels."""
    return isinstance(value, list) and (not value or isinstance(value[0], dict | list))


def parse_spans(item: object) -> list[TextSpan]:
    """Return a span for each label of `item`, an object or a list `[start, end, label]`."""
    start = end = label = quote = None
    if isinstance(item, list) and len(item) >= 2:
        start, end, label = (*item, None)[:3]
    elif isinstance(item, dict):
        start, end = _get_first(item, _START_KEYS), _get_first(item, _END_KEYS)
        label = _get_first(item, _LABEL_KEYS)
        quote = item["text"] if isinstance(item.get("text"), str) else None
        label = label[0] if isinstance(label, list) and len(label) == 1 else label
        if item.get("answer") in UNACCEPTED_ANSWERS:
            return []
    if type(start) is type(end) is int and type(label) is str and 0 <= start <= end < _MAX_OFFSET:
        return [TextSpan(start, end, label.strip() or MAIN_LAYER, quote)]  # the usual case
    bounds = [field_names.format_value(start) or "", field_names.format_value(end) or ""]
    if not all(bound.isdecimal() and len(bound) < 16 for bound in bounds):  # also 5.0 and "5"
        raise RecordError(f"span start and end must be integers >= 0, got {str(item)[:80]}")
    labels = (label or [None]) if isinstance(label, list) else [label]
    names = [(field_names.format_value(name) or "").strip() or MAIN_LAYER for name in labels]
    return [TextSpan(int(bounds[0]), int(bounds[1]), name, quote) for name in names]


def locate_words(text: str, words: list[str]) -> IntArray:
    """Return the (start, end) offsets of `words`, which must occur in `text` in this order."""
    lengths = np.fromiter(map(len, words), np.int64, len(words))
    if text.replace(" ", "").replace("\n", "") == "".join(words) and lengths.all():
        characters = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        offsets = np.flatnonzero((characters != ord(" ")) & (characters != ord("\n")))
        ends = lengths.cumsum()
        return np.stack([offsets[ends - lengths], offsets[ends - 1] + 1], axis=1)
    starts, end = [], 0
    for word in words:
        if (start := text.find(word, end)) < 0:
            raise RecordError(f"the token {word!r} is not in the text")
        starts.append(start)
        end = start + len(word)
    return np.stack([starts, starts + lengths], axis=1)


def _apply_answer(
    record: JsonRecord, spans: list[TextSpan] | None, note_counts: Counter[str]
) -> list[TextSpan] | None:
    """Apply Prodigy's `answer` field to `spans`. Prodigy omits an empty span list."""
    answer = record.get("answer")
    if answer in UNACCEPTED_ANSWERS:
        note_counts["texts unjudged because their Prodigy answer is reject or ignore"] += 1
        return None
    is_manual = record.get("_view_id") in ("ner_manual", "spans_manual")
    is_implied = "_view_id" not in record and "tokens" in record and "spans" not in record
    return [] if spans is None and answer == "accept" and (is_manual or is_implied) else spans


def _get_first(item: JsonRecord, names: tuple[str, ...]) -> Any:
    for name in names:
        if name in item:
            return item[name]
    return None


def _add_tokens(
    document: Document, tokens: list[Any] | IntArray, spans: list[TextSpan] | None
) -> list[TextSpan] | None:
    """Set `document.tokens`. Return `spans`, realigned if the token offsets needed it."""
    has_text = bool(document.text)
    try:
        if isinstance(tokens, np.ndarray):
            offsets = tokens
        elif isinstance(last := tokens[-1], str):
            document.text = document.text or " ".join(tokens)
            offsets = locate_words(document.text, tokens)
        elif last.get("text") in (None, document.text[last["start"] : last["end"]]):
            bounds = chain.from_iterable(map(itemgetter("start", "end"), tokens))
            offsets = np.fromiter(bounds, np.int64).reshape(-1, 2)
        else:
            combined = [span for token in tokens for span in parse_spans(token)] + (spans or [])
            document.text, combined = align_record_spans(document.text, combined, Counter())
            offsets = np.array([span[:2] for span in combined[: len(tokens)]], np.int64)
            spans = spans and combined[len(tokens) :]
    except AttributeError, KeyError, TypeError, ValueError, OverflowError:
        raise RecordError("tokens must be all strings, or all have a start and an end") from None
    bounds_array = offsets.ravel()
    is_inside = bounds_array[0] >= 0 and bounds_array[-1] <= len(document.text)
    if not is_inside or (bounds_array[1:] < bounds_array[:-1]).any():
        raise RecordError("token offsets must be ascending and within the text")
    document.tokens = offsets
    if not has_text:
        document.sentence_starts = np.zeros(1, np.int64)
        _check_character_offsets(spans or [], offsets)
    return spans


def _check_character_offsets(spans: list[TextSpan], token_offsets: IntArray) -> None:
    """Reject `spans` that count tokens: data sets differ on whether the end is inclusive."""
    starts, ends = map(set, token_offsets.T.tolist())
    for span in spans:
        if span.start not in starts or span.end not in ends:
            cause = f"the span {span.start}–{span.end} seems to count tokens, not characters"
            raise RecordError(f"{cause}; convert the spans to one tag per token, in ner_tags")

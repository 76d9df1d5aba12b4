"""Alignment of span offsets with their text.

Tools count characters differently, and editors convert line endings after annotation. Where a
file quotes its spans, the quotes identify the offset convention.
"""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator

from kpquery.readers.documents import TextSpan
from kpquery.util.strings import normalize_nfc

MISQUOTED_NOTE = "spans kept at their offsets although their quoted text differs"
DISCONTINUOUS_NOTE = "discontinuous spans read from their first fragment to their last"

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")  # each takes two UTF-16 units
_SPACED_LETTERS = re.compile(r"[^\W\u0e00-\u0eff\u2e80-\U0010ffff]{2}")  # not Thai, Lao or CJK
_MAX_SHIFT = 5  # search radius, in characters, for the quote of a misaligned span


def align_spans(
    text: str, spans: list[TextSpan], create_error: Callable[[int, str], Exception]
) -> tuple[str, list[TextSpan], int]:
    """Return the best-matching variant of `text` and `spans`, and the mismatch count."""
    best, min_error_count = (text, spans), len(spans) + 1
    for variant in _generate_variants(text, spans):
        error_count = sum(not _matches_quote(variant[0], span) for span in variant[1])
        if error_count < min_error_count:
            best, min_error_count = variant, error_count
        if not error_count:
            return *best, 0
    text, spans = best[0], [_shift_to_quote(best[0], span) for span in best[1]]
    mismatches = [index for index, span in enumerate(spans) if not _matches_quote(text, span)]
    for index in mismatches:
        start, end, _, quote = spans[index]
        subject = f"the span {start}–{end}"
        if not 0 <= start <= end <= len(text):
            raise create_error(index, f"{subject} is not within the {len(text)} characters")
        if 2 * len(mismatches) > len(spans):
            raise create_error(index, f"{subject} is {text[start:end]!r}, not {quote!r}")
    return text, spans, len(mismatches)


def resolve_offset_unit(
    text: str, spans: list[TextSpan], is_utf16: bool, note_counts: Counter[str]
) -> list[TextSpan]:
    """Return unquoted `spans` in code points. `is_utf16` is the exporting tool's usual unit.

    The other unit is chosen only if it alone puts every span on word boundaries.
    """
    if text.isascii() or any(span.quote for span in spans) or not _ASTRAL.search(text):
        return spans
    if (converted := _convert_utf16_offsets(text, spans)) == spans:
        return spans
    fits_points, fits_units = (all(_fits_words(text, s) for s in x) for x in (spans, converted))
    if fits_points != fits_units:
        is_utf16 = fits_units
    unit = "UTF-16 units, not code points" if is_utf16 else "code points, not UTF-16 units"
    basis = "assumed to count" if fits_points == fits_units else "found to count"
    note_counts[f"texts with emoji whose span offsets were {basis} {unit}"] += 1
    return converted if is_utf16 else spans


def merge_fragments(fragments: list[TextSpan], label: str) -> TextSpan:
    """Return the span from the lowest to the highest offset of `fragments`."""
    return TextSpan(min(span.start for span in fragments), max(s.end for s in fragments), label)


def shift_span(span: TextSpan, shift: int) -> TextSpan:
    return TextSpan(span.start + shift, span.end + shift, span.label, span.quote)


def _fits_words(text: str, span: TextSpan) -> bool:
    covered = text[span.start : span.end]
    splits_word = any(offset and _SPACED_LETTERS.match(text, offset - 1) for offset in span[:2])
    return span.end <= len(text) and covered == covered.strip() and not splits_word


def _generate_variants(text: str, spans: list[TextSpan]) -> Iterator[tuple[str, list[TextSpan]]]:
    yield text, spans
    if not any(span.quote for span in spans):
        return
    lf_text = text.replace("\r\n", "\n")
    for converted in dict.fromkeys([text, lf_text, lf_text.replace("\n", "\r\n")]):
        decomposed = unicodedata.normalize("NFD", converted)
        for normalized in dict.fromkeys([converted, normalize_nfc(converted), decomposed]):
            yield normalized, spans
            yield f"\ufeff{normalized}", spans
            yield normalized, _convert_utf16_offsets(normalized, spans)


def _convert_utf16_offsets(text: str, spans: list[TextSpan]) -> list[TextSpan]:
    """Convert `spans` from UTF-16 code units, as JavaScript counts them, to code points."""
    matches = _ASTRAL.finditer(text)
    pair_offsets = [match.start() + index for index, match in enumerate(matches)]
    converted = ([offset - bisect_left(pair_offsets, offset) for offset in s[:2]] for s in spans)
    return [TextSpan(start, end, *s[2:]) for (start, end), s in zip(converted, spans, strict=True)]


def _matches_quote(text: str, span: TextSpan) -> bool:
    if not 0 <= span.start <= span.end <= len(text):
        return False
    covered = text[span.start : span.end]
    if span.quote is None or span.quote == covered:
        return True
    quotes = (span.quote, span.quote.replace("\\n", "\n"))  # Label Studio escapes line breaks
    return any(normalize_nfc(covered).split() == normalize_nfc(quote).split() for quote in quotes)


def _shift_to_quote(text: str, span: TextSpan) -> TextSpan:
    if _matches_quote(text, span) or not span.quote or span.start < 0:
        return span
    candidates = range(max(span.start - _MAX_SHIFT, 0), span.start + _MAX_SHIFT + 1)
    starts = [start for start in candidates if text.startswith(span.quote, start)]
    start = min(starts, key=lambda start: abs(start - span.start), default=None)
    return span if start is None else span._replace(start=start, end=start + len(span.quote))

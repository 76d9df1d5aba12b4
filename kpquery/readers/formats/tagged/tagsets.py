"""Evidence that a sample of values holds span tags, part-of-speech tags or running text."""

import re
from collections import Counter
from collections.abc import Sequence

from kpquery.readers import tags

SENTENCE_TERMINATORS = (".", "!", "?", "。", "！", "？", "।", "؟")
_PUNCTUATION = {*SENTENCE_TERMINATORS, ",", "，", "、", "،"}
_MIN_PUNCTUATION_FRACTION = 0.02
_MAX_PUNCTUATION_FRACTION = 0.5
_MIN_REPEATING_WORDS = 60

# Universal Dependencies, Penn Treebank and TreeTagger, Brown, CLAWS 5 and 7, and STTS.
_POS_TAG = re.compile(
    r"""ADJ|ADP|ADV|AUX|[CS]?CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SYM|VERB
    |CC|CD|DT|IN|TO|MD|JJ[RST]?|NN?P?S?[$]?|PRP[$]?|PP[$SO]{0,2}|R[BP][RS]?|V[BHV][DGNPZ]?
    |W(?:DT|P[$S]?|RB)|SENT|AT[01]?|AP|CS|BE[DGMNRZ]Z?|HV[DGNZ]?|QL|NR
    |N[NP][0-2]|AJ[0CS]|AV[0PQ]|V[BDHMV][0BI]|PR[FP]|PN[IPQ]|PU[NLRQ]|CJ[CST]|D[PT][0SQ]|II|IO|RR
    |PP[HIY]\w*|APPGE|DD[12]?|MC1?|ART|ADJ[AD]|APPR(?:ART)?|V[AMV](?:FIN|INF|PP)|NE|PPER|KON""",
    re.VERBOSE,
)
_FUNCTION_WORDS = {"in", "to", "at", "art", "part", "ne", "num", "sent", "aux"}
_MODIFIERS = re.compile(r"(?:-(?:tl|hl|nc))+$", re.IGNORECASE)  # as in Brown


def is_definite_tag(cell: str) -> bool:
    """Return whether `cell` is O, or has both a prefix and a label in any spelling."""
    has_prefix = cell[1:2] in ("-", "_") and bool(tags.PREFIXED.match(cell))
    return cell == tags.OUTSIDE or has_prefix or any(s.match(cell) for s in tags.SPELLINGS)


def is_tag_column(column: Sequence[str], is_last: bool = False) -> bool:
    """Return whether `column` has span tags. Only a last column may have unprefixed labels."""
    counts = Counter(column)
    definite = {cell for cell in counts if is_definite_tag(cell)}
    plain = {*tags.PLACEHOLDERS, *tags.OUTSIDE_SPELLINGS, *"BIESLUM"}
    tag_count = sum(count for cell, count in counts.items() if cell in definite or cell in plain)
    if 3 * tag_count >= 2 * len(column) and _has_span_evidence(definite):
        return True
    # A part-of-speech tagset can have O too, but among short tags.
    has_words = all(len(cell) > 2 and cell[0].isalpha() for cell in counts if cell != tags.OUTSIDE)
    return is_last and (10 if has_words else 3) * counts[tags.OUTSIDE] > len(column)


def is_pos_column(column: Sequence[str]) -> bool:
    """Return whether `column` has tags of a common part-of-speech tagset."""
    counts = Counter(_MODIFIERS.sub("", cell) for cell in column)
    known = [c for c in counts if c not in _FUNCTION_WORDS and _POS_TAG.fullmatch(c.upper())]
    return len(known) > 1 and 5 * sum(map(counts.__getitem__, known)) >= 2 * len(column)


def is_running_text(words: Sequence[str]) -> bool:
    """Return whether `words` has separate punctuation marks, unlike a word list or table column."""
    fraction = sum(word in _PUNCTUATION for word in words) / (len(words) or 1)
    has_letters = 2 * sum(any(map(str.isalpha, word)) for word in words) >= len(words)
    is_punctuated = _MIN_PUNCTUATION_FRACTION <= fraction <= _MAX_PUNCTUATION_FRACTION
    return is_punctuated and has_letters and has_single_words(words) and has_repeats(words)


def has_repeats(words: Sequence[str]) -> bool:
    """Return whether `words` repeat as in a text, or are too few to tell."""
    return len(words) < _MIN_REPEATING_WORDS or 10 * len(set(words)) <= 9 * len(words)


def has_single_words(cells: Sequence[str]) -> bool:
    return 10 * sum(" " in cell for cell in cells) <= len(cells)


def _has_span_evidence(definite: set[str]) -> bool:
    """Morphological tags such as NN_M or s_f resemble the rarer spellings, but lack B and O."""
    if any(cell == tags.OUTSIDE or tags.PREFIXED.match(cell) for cell in definite):
        return True
    matches = (spelling.match(cell) for cell in definite for spelling in tags.SPELLINGS)
    return any(match and match["prefix"] in "Bb" for match in matches)

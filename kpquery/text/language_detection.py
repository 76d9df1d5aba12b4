"""Language detection with py3langid, on a bounded sample of the text."""

from collections import Counter
from functools import cache

import numpy as np
lazy from py3langid.langid import MODEL_FILE, LanguageIdentifier  # type: ignore[import-untyped]

from kpquery.text.languages import UNDETERMINED, Language

_WINDOW_TOKENS = 100
_MAX_WINDOWS = 48
_MAX_WINDOW_CHARACTERS = 2000
_MIN_LETTERS = 10  # a shorter window is not classified, which can avoid loading the model
_MIN_CONFIDENCE = 0.5
_MIN_CONFIDENT_FRACTION = 0.25  # of all windows; the others may be tables or formulae
_NON_LINGUISTIC = "zxx"
# py3langid labels some standard Chinese and Arabic text as a regional variety.
_MACROLANGUAGES = {"yue": "zh", "wuu": "zh", "ary": "ar", "arz": "ar"}


def select_sample_windows(token_count: int) -> list[slice]:
    """Return evenly spaced token ranges, at most `_MAX_WINDOWS` of them."""
    window_count = min(-(-token_count // _WINDOW_TOKENS), _MAX_WINDOWS)
    starts = np.linspace(0, max(token_count - _WINDOW_TOKENS, 0), window_count).astype(np.int64)
    return [slice(start, start + _WINDOW_TOKENS) for start in starts.tolist()]


def detect_language(windows: list[str]) -> Language:
    """Return the language of the majority of the confidently classified `windows`, or `und`."""
    votes = Counter(_classify_window(text[:_MAX_WINDOW_CHARACTERS]) for text in windows)
    del votes[UNDETERMINED]
    for code, vote_count in votes.items():
        if 2 * vote_count > votes.total() >= _MIN_CONFIDENT_FRACTION * len(windows):
            return Language(code)
    return Language(UNDETERMINED)


def _classify_window(text: str) -> str:
    if sum(map(str.isalpha, text)) < _MIN_LETTERS:
        return UNDETERMINED
    code, confidence = _load_identifier().classify(text)
    if confidence < _MIN_CONFIDENCE or code == _NON_LINGUISTIC:
        return UNDETERMINED
    return Language.from_metadata(_MACROLANGUAGES.get(code, code)).code


@cache
def _load_identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)

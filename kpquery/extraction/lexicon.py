"""Properties of word forms that the extractors use."""

import re
import zlib
from enum import IntEnum
from functools import cached_property
from itertools import islice

import numpy as np

from kpquery.errors import KpqueryError
from kpquery.index.word_forms import WordForms
from kpquery.text.encoder import encode_strings
from kpquery.util.arrays import BoolArray, HashArray, IntArray

_CAPITALISED_NOUN_LANGUAGES = {"de"}  # an initial capital does not indicate a proper noun
_SUFFIX_LENGTH = 3
_SPACE_AT_CLITIC = re.compile(r"(?:(?<=\b\w['’])|(?<=qu['’])) | (?=['’][sS]\b)")


class LetterCase(IntEnum):
    LOWER = 0
    TITLE = 1
    UPPER = 2


class LexiconFeatures:
    """Arrays indexed by word id."""

    def __init__(self, word_forms: WordForms, tokenization: int) -> None:
        if not list(word_forms.stop_words):
            raise KpqueryError(
                f"there are no stop words for the language {word_forms.language.code!r}; "
                "set the language with --language, or pass a list with --stop-words"
            )
        self.language, self.forms = word_forms.language, word_forms.forms
        self.stems, self.is_word = word_forms.phrase_hashes, word_forms.is_word
        match_forms = word_forms.match_forms
        self.has_letters = match_forms(r"\p{L}") & self.is_word
        is_stop_word = (
            word_forms.is_stop_word if tokenization > 1 else word_forms.is_listed_stop_word
        )
        self.is_content = self.has_letters & ~is_stop_word
        self._tokenization = tokenization
        self.letter_cases = np.zeros(len(self.forms), np.uint8)
        if self.language.code not in _CAPITALISED_NOUN_LANGUAGES:
            self.letter_cases[match_forms(r"^[\p{Lu}\p{Lt}]")] = LetterCase.TITLE
        self.letter_cases[match_forms(r"^\p{Lu}\P{Ll}*$")] = LetterCase.UPPER

    @cached_property
    def is_name_like(self) -> BoolArray:
        """Title case, except terms with a digit or an inner capital, such as SARS-CoV-2."""
        mask: BoolArray = self.letter_cases == LetterCase.TITLE
        if self._tokenization > 1:
            mask &= ~self.forms.str.contains(r"\p{N}|\p{L}\p{Lu}").to_numpy()
        return mask

    @cached_property
    def suffix_hashes(self) -> HashArray:
        """The hash of each form's suffix, a proxy for its part of speech."""
        suffixes, codes = encode_strings(self.forms.str.tail(_SUFFIX_LENGTH).str.to_lowercase())
        hashes = [zlib.crc32(suffix.encode()) for suffix in suffixes.to_list()]
        return np.array(hashes, np.uint64).take(codes)

    @cached_property
    def form_lengths(self) -> IntArray:
        return self.forms.str.len_chars().to_numpy()

    def decode_phrases(self, word_ids: IntArray) -> list[str]:
        """Return the text of each row of `word_ids`, a matrix padded with -1."""
        forms = iter(self.forms.gather(word_ids[word_ids >= 0]).to_list())
        lengths = (word_ids >= 0).sum(axis=1).tolist()
        return [_SPACE_AT_CLITIC.sub("", " ".join(islice(forms, length))) for length in lengths]

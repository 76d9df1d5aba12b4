"""Language-dependent properties of the distinct word forms."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from kpquery.index.attribute import Attribute
from kpquery.index.memory_mapping import map_array
from kpquery.text.languages import Language
from kpquery.text.phrase_hashes import PhraseHashes, Stems, fold_case, hash_phrases
from kpquery.text.possessives import CONTRACTION_HOSTS
from kpquery.util.arrays import BoolArray, IntArray, isin_sorted, repeat_run_indices

_CLITICS = r"(?:n't|'(?:d|m|ll|re|ve))+$"
_IRREGULAR_HOSTS = {
    "won't": "will",
    "shan't": "shall",
    "can't": "can",
    "ain't": "is",
    "let's": "us",
}


class WordForms:
    """Properties of word forms, as arrays indexed by the ids of the `word` attribute."""

    def __init__(self, directory: Path, forms: pl.Series, language: Language) -> None:
        self.forms = forms
        self.language = language
        self.phrase_hashes = PhraseHashes(*map_array(directory / "keys.npy"))
        self.stop_words: Iterable[str] = language.stop_words

    @cached_property
    def is_word(self) -> BoolArray:
        """A mask of the forms with a letter or a digit. All others are punctuation."""
        return self.phrase_hashes.hashes > 0

    @cached_property
    def is_stop_word(self) -> BoolArray:
        """A mask of the listed stop words and their contractions, such as *we'll*."""
        mask, indices = self.is_listed_stop_word.copy(), self.match_forms("['’]").nonzero()[0]
        words = self._normalize_words(self.forms.gather(indices))
        hosts = words.str.replace_many(_IRREGULAR_HOSTS).str.replace(_CLITICS, "")
        hosts = hosts.str.replace(f"^({CONTRACTION_HOSTS})'s$", "${1}")
        mask[indices] |= hosts.is_in(self._normalized_stop_words).to_numpy()
        return mask

    @cached_property
    def is_listed_stop_word(self) -> BoolArray:
        # Equal words have equal hashes, so few forms need to be normalized.
        hashes = np.sort(hash_phrases(self._normalized_stop_words, self.language))
        mask = isin_sorted(self.phrase_hashes.hashes, hashes)
        words = self._normalize_words(self.forms.filter(mask))
        mask[mask] = words.is_in(self._normalized_stop_words).to_numpy()
        return mask

    @cached_property
    def _normalized_stop_words(self) -> list[str]:
        return self._normalize_words(pl.Series(list(self.stop_words), dtype=pl.String)).to_list()

    @cached_property
    def stems(self) -> pl.Series:
        """The space-separated stems of each form. Punctuation is unchanged."""
        stems = Stems.from_phrases(self.forms, self.language)
        form_ids = repeat_run_indices(np.diff(stems.boundaries))
        table = pl.DataFrame({"form": form_ids, "stem": stems.lexicon.gather(stems.codes)})
        joined = table.group_by("form").agg(pl.col("stem").str.join(" "))
        return self.forms.clone().scatter(joined["form"], joined["stem"])

    def with_concatenations(self, first_ids: IntArray, second_ids: IntArray) -> WordForms:
        """Return these forms, followed by the concatenation of each pair of ids."""
        first, second = self.phrase_hashes.take(first_ids), self.phrase_hashes.take(second_ids)
        extended = object.__new__(WordForms)
        joined_forms = self.forms.gather(first_ids) + self.forms.gather(second_ids)
        extended.forms = pl.concat([self.forms, joined_forms], rechunk=True)
        extended.language, extended.stop_words = self.language, self.stop_words
        extended.phrase_hashes = PhraseHashes(
            np.append(self.phrase_hashes.hashes, second.append_to(first.hashes)),
            np.append(self.phrase_hashes.scales, first.scales * second.scales),
        )
        return extended

    def match_forms(self, pattern: str) -> BoolArray:
        """Return a mask of the forms that contain a match of `pattern`, a polars regex."""
        return self.forms.str.contains(pattern).to_numpy()

    def _normalize_words(self, words: pl.Series) -> pl.Series:
        return fold_case(words, self.language).str.replace_all("’", "'", literal=True)


def write_phrase_hashes(directory: Path, word: Attribute, language: Language) -> None:
    phrase_hashes = Stems.from_phrases(word.lexicon, language).hash_phrases()
    np.save(directory / "keys.npy", np.stack([phrase_hashes.hashes, phrase_hashes.scales]))

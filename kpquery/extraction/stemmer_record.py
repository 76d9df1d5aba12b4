"""The stemmer that a model was trained with.

A ranker stores hashes of stems, which stop matching if the stemming algorithm changes. Most
releases change no algorithm, so compatibility is decided by stemming probe words, not by version.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Self

import numpy as np

from kpquery.errors import KpqueryError
from kpquery.extraction import model_format
from kpquery.extraction.model_format import STEM_PROBES, ArrayName, ModelArrays, encode_text
from kpquery.text.languages import Language
from kpquery.text.phrase_hashes import hash_phrases


@dataclass(frozen=True, slots=True)
class StemmerRecord:
    version: str
    digests: dict[str, int]  # by language code

    @classmethod
    def from_installed(cls, languages: Iterable[Language]) -> Self:
        """Record the installed stemmer, with a digest for each language that has probe words."""
        codes = sorted({language.code for language in languages} & STEM_PROBES.keys())
        return cls(get_stemmer_version(), {code: compute_stem_digest(code) for code in codes})

    @classmethod
    def from_arrays(cls, arrays: ModelArrays) -> Self:
        codes = model_format.get_text(arrays, ArrayName.STEM_LANGUAGES).split()
        digests = model_format.get_valid_array(arrays, ArrayName.STEM_DIGESTS, "u8").tolist()
        if not STEM_PROBES.keys() >= set(codes):
            raise ValueError(f"stem_languages must be among {list(STEM_PROBES)}, got {codes}")
        stemmer_version = model_format.get_text(arrays, ArrayName.STEMMER_VERSION)
        return cls(stemmer_version, dict(zip(codes, digests, strict=True)))

    def to_arrays(self) -> ModelArrays:
        return {
            ArrayName.STEMMER_VERSION: encode_text(self.version),
            ArrayName.STEM_LANGUAGES: encode_text(" ".join(self.digests)),
            ArrayName.STEM_DIGESTS: np.array(list(self.digests.values()), np.uint64),
        }

    def check_language(self, language: Language) -> None:
        """Raise KpqueryError if the installed stemmer does not reproduce the recorded digest."""
        code = language.code
        if code in self.digests and self.digests[code] != compute_stem_digest(code):
            raise KpqueryError(
                f"the model stores stems from {self.version}, but the installed "
                f"{get_stemmer_version()} stems language {code!r} differently; "
                f"install {self.version}, or retrain the model"
            )


def get_stemmer_version() -> str:
    """Return the version of PyStemmer, to which snowballstemmer delegates."""
    return f"PyStemmer {version('PyStemmer')}"


def compute_stem_digest(language_code: str) -> int:
    """Return the phrase hash of the probe words, which covers case folding and hashing too."""
    return int(hash_phrases([STEM_PROBES[language_code]], Language(language_code))[0])

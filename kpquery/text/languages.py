"""Language codes, stemmers and stop words."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import snowballstemmer

from kpquery.errors import KpqueryError, describe_unknown

STEMMERS = {
    "ar": "arabic", "ca": "catalan", "cs": "czech", "da": "danish", "de": "german",
    "el": "greek", "en": "english", "eo": "esperanto", "es": "spanish", "et": "estonian",
    "eu": "basque", "fa": "persian", "fi": "finnish", "fr": "french", "ga": "irish",
    "hi": "hindi", "hu": "hungarian", "hy": "armenian", "id": "indonesian", "it": "italian",
    "lt": "lithuanian", "ne": "nepali", "nl": "dutch", "no": "norwegian", "pl": "polish",
    "pt": "portuguese", "ro": "romanian", "ru": "russian", "sr": "serbian", "st": "sesotho",
    "sv": "swedish", "ta": "tamil", "tr": "turkish", "yi": "yiddish",
}  # fmt: skip
UNDETERMINED = "und"

_CODE_BY_ALIAS = {name: code for code, name in STEMMERS.items()} | {
    "ces": "cs", "cze": "cs", "čeština": "cs", "deu": "de", "ger": "de", "deutsch": "de",
    "eng": "en", "spa": "es", "español": "es", "fra": "fr", "fre": "fr", "français": "fr",
    "por": "pt", "português": "pt", "nb": "no", "nn": "no", "none": UNDETERMINED,
}  # fmt: skip
_STOP_WORD_DIRECTORY = Path(__file__).with_name("stop_words")


@dataclass(frozen=True, slots=True)
class Language:
    """An ISO 639-1 language. Words are not stemmed if Snowball does not support it."""

    code: str

    @classmethod
    def from_metadata(cls, name: str) -> Language:
        """Parse `name` from a file's metadata without validation: `es`, `es-MX`, `Spanish`."""
        name = name.strip().lower().replace("_", "-").partition("-")[0]
        return cls(_CODE_BY_ALIAS.get(name, name))

    @classmethod
    def from_option(cls, name: str) -> Language:
        """Parse `name` from an option. Raise `KpqueryError` if the language is unsupported."""
        language = cls.from_metadata(name)
        if language.code not in {*STEMMERS, UNDETERMINED}:
            raise KpqueryError(describe_unknown("language", name, [*STEMMERS, "none"]))
        return language

    @property
    def stop_words(self) -> tuple[str, ...]:
        return _load_stop_words().get(self.code, ())

    def stem_words(self, words: list[str]) -> list[str]:
        if self.code not in STEMMERS:
            return words
        stemmer = snowballstemmer.stemmer(STEMMERS[self.code])  # per call: not thread-safe
        stemmer.maxCacheSize = 0  # callers pass each word once
        stems: list[str] = stemmer.stemWords(words)
        return stems


@cache
def _load_stop_words() -> dict[str, tuple[str, ...]]:
    """Return each language's function words, by language code."""
    files = sorted(_STOP_WORD_DIRECTORY.glob("*.txt"))
    return {file.stem: tuple(file.read_text(encoding="utf-8").split()) for file in files}

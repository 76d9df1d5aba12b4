"""The `Tagger` protocol, with its input and output types."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import file_digest
from pathlib import Path
from typing import Protocol

from kpquery.util.hashing import compute_digest


@dataclass(slots=True)
class Word:
    """A syntactic word. An empty string or None means that the tagger gave no value."""

    form: str
    lemma: str = ""
    upos: str = ""
    xpos: str = ""
    feats: str = ""
    head: int | None = None  # 1-based index in the sentence; 0 for the root
    deprel: str = ""
    entity_tag: str = ""  # IOB2


@dataclass(slots=True)
class Token:
    """A surface token. A multiword token, such as *zum*, has several words."""

    form: str
    words: list[Word]
    space_after: bool


type Sentence = list[Token]


class Tagger(Protocol):
    name: str  # `LIBRARY:MODEL`, without the model's directory
    version: str  # of the library
    digest: str  # of the model's files
    model_files: list[Path]
    language: str | None  # None if the model declares no single language

    def tag_texts(self, texts: Sequence[str]) -> Iterable[list[Sentence]]:
        """Split each of `texts` into sentences and tokens, and annotate them."""

    def tag_sentences(self, sentences: Sequence[Sentence]) -> None:
        """Annotate the words of `sentences` in place."""


def list_words(sentence: Sentence) -> list[Word]:
    return [word for token in sentence for word in token.words]


def hash_files(files: Iterable[Path]) -> str:
    """Return a digest of the contents of `files`."""

    def hash_file(file: Path) -> str:
        with file.open("rb") as stream:
            return file_digest(stream, "sha256").hexdigest()

    return compute_digest(*map(hash_file, files))

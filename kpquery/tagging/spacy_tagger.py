"""The adapter for spaCy pipelines."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from kpquery.errors import KpqueryError
from kpquery.tagging.spacy_docs import MULTILINGUAL_CODES, convert_doc, convert_words
from kpquery.tagging.tagger import Sentence, hash_files, list_words


class SpacyTagger:
    """Runs the pipeline `model`: an installed package or a directory."""

    def __init__(self, model: str) -> None:
        self._nlp = nlp = _load_pipeline(model)
        self.name = f"spacy:{Path(model).resolve().name if nlp.path else model}"
        self.version: str = spacy.__version__
        self.model_files: list[Path] = sorted(
            filter(Path.is_file, nlp.path.rglob("*") if nlp.path else ())
        )
        self.digest = hash_files(self.model_files)
        self.language: str | None = None if nlp.lang in MULTILINGUAL_CODES else nlp.lang

    def tag_texts(self, texts: Sequence[str]) -> Iterable[list[Sentence]]:
        return map(convert_doc, self._nlp.pipe(texts))

    def tag_sentences(self, sentences: Sequence[Sentence]) -> None:
        docs = self._nlp.pipe(map(self._create_doc, sentences))
        for sentence, doc in zip(sentences, docs, strict=True):
            if len(doc) != len(list_words(sentence)):
                raise KpqueryError(f"{self.name} merges or splits tokens; pass --retokenize")
            words = iter(convert_words(list(doc)))
            for token in sentence:
                token.words = [next(words) for _ in token.words]

    def _create_doc(self, sentence: Sentence) -> Doc:
        forms = [word.form for word in list_words(sentence)]
        spaces = [
            token.space_after and word is token.words[-1]
            for token in sentence
            for word in token.words
        ]
        spaces[-1] = False  # as at the end of a text
        sentence_starts = [index == 0 for index in range(len(forms))]
        return Doc(self._nlp.vocab, forms, spaces, sent_starts=sentence_starts)


def _load_pipeline(model: str) -> Language:
    name = str(Path(model).expanduser())
    if not (spacy.util.is_package(name) or Path(name).exists() or name.startswith("blank:")):
        cause = f"spaCy model {model!r} is neither an installed package nor a directory"
        advice = f"; run python -m spacy download {model}" if model.isidentifier() else ""
        raise KpqueryError(cause + advice)
    try:
        return spacy.load(name)
    except Exception as error:  # a pipeline runs its own code, which may raise anything
        raise KpqueryError(f"cannot load spaCy model {model!r}: {error}") from error

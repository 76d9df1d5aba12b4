"""Serialization of tagged sentences as CoNLL-U."""

import re
from collections.abc import Iterator, Mapping
from itertools import count
from typing import BinaryIO

from kpquery.tagging.tagger import Sentence, Token

# Tabs, and everything that `str.splitlines` splits at, with the spaces that follow.
_SEPARATORS = re.compile(r"[\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]\s*")
_NO_SPACE = "SpaceAfter=No"


class ConlluWriter:
    """Writes to `file`. CoNLL-U cannot represent a document without sentences, so it is omitted."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._sentence_numbers = count(1)
        self._document_comments: list[str] = []
        self._starts_paragraph = False

    def start_document(self, document_id: object, metadata: Mapping[str, object]) -> None:
        self._document_comments = [f"newdoc id = {document_id}"]
        self._document_comments += [
            f"meta::{re.sub(r'[\s=]+', '_', str(field))} = {value}"
            for field, value in metadata.items()
            if value is not None
        ]

    def start_paragraph(self) -> None:
        self._starts_paragraph = True

    def write_sentence(self, sentence: Sentence, sentence_id: str | None = None) -> None:
        """Write `sentence`. The default `sentence_id` is its 1-based number in the file."""
        text = "".join(_clean_value(t.form) + (" " if t.space_after else "") for t in sentence)
        comments = [
            *self._document_comments,
            *(["newpar"] if self._starts_paragraph else []),
            f"sent_id = {sentence_id or next(self._sentence_numbers)}",
            f"text = {text}",
        ]
        self._document_comments, self._starts_paragraph = [], False
        lines = [*(f"# {_clean_value(comment)}" for comment in comments), *_format_rows(sentence)]
        self._file.write("\n".join([*lines, "", ""]).encode())


def _format_rows(sentence: Sentence) -> Iterator[str]:
    first_id = 1
    for token in sentence:
        yield from _format_token(token, first_id)
        first_id += len(token.words)


def _format_token(token: Token, first_id: int) -> Iterator[str]:
    spacing = [] if token.space_after else [_NO_SPACE]
    if len(token.words) > 1:
        id_range = f"{first_id}-{first_id + len(token.words) - 1}"
        yield _format_row(id_range, token.form, *[""] * 7, *(spacing or [""]))
        spacing = []
    for word_id, word in enumerate(token.words, first_id):
        head = "" if word.head is None else str(word.head)
        entity = ["NER=" + word.entity_tag.replace("|", r"\p")] if word.entity_tag else []
        # UD sorts features case-insensitively: `Number` precedes `NumType`.
        feats = "|".join(sorted(word.feats.split("|"), key=str.lower))
        tags = (word.lemma, word.upos, word.xpos, feats, head, word.deprel)
        yield _format_row(str(word_id), word.form, *tags, "", "|".join(entity + spacing))


def _format_row(*values: str) -> str:
    return "\t".join(_clean_value(value) or "_" for value in values)


def _clean_value(value: str) -> str:
    return _SEPARATORS.sub(" ", value).strip()

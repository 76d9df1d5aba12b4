"""Conversion of spaCy documents into sentences."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

from spacy.pipeline import Sentencizer
from spacy.tokens import Doc
from spacy.tokens import Token as SpacyToken

from kpquery.errors import KpqueryError
from kpquery.jobs import Job
from kpquery.tagging.conllu_writer import ConlluWriter
from kpquery.tagging.tagger import Sentence, Token, Word

MULTILINGUAL_CODES = ("xx", "mul")


def write_docs(docs: Iterable[Any], writer: ConlluWriter, job: Job) -> None:
    """Write `docs`: one `Doc`, or an iterable of them or of `(doc, metadata)` pairs."""
    for number, item in enumerate([docs] if isinstance(docs, Doc) else docs, 1):
        job.check_cancelled()
        match item:
            case Doc():
                doc, metadata = item, {}
            case (Doc() as doc, Mapping() as fields):
                metadata = dict(fields)
            case _:
                expected = "a spaCy Doc or a pair of a Doc and a dict"
                raise KpqueryError(f"item {number} of docs must be {expected}, got {item!r:.60}")
        if doc.lang_ not in ("", *MULTILINGUAL_CODES):
            metadata.setdefault("language", doc.lang_)
        writer.start_document(metadata.pop("id", number), metadata)
        for sentence in convert_doc(doc):
            writer.write_sentence(sentence)


def convert_doc(doc: Doc) -> list[Sentence]:
    """Return the sentences of `doc`, without its whitespace tokens."""
    sentences = []
    for tokens in _split_sentences(doc):
        sentences.append(
            [
                Token(word.form, [word], _has_space_after(token))
                for token, word in zip(tokens, convert_words(tokens), strict=True)
            ]
        )
    return sentences


def convert_words(tokens: list[SpacyToken]) -> list[Word]:
    """Return the words of the sentence `tokens`, as a tree with one root if it is parsed."""
    ids = {token.i: word_id for word_id, token in enumerate(tokens, 1)}
    is_parsed = any(token.has_dep() for token in tokens)
    root_id, words = 0, []
    for token in tokens:
        word = Word(token.text, token.lemma_, token.pos_, token.tag_, str(token.morph))
        word.entity_tag = _get_entity_tag(token)
        words.append(word)
        if not is_parsed:
            continue
        # The head may be a whitespace token, and a given sentence may have several roots.
        if head_id := next((ids[head.i] for head in token.ancestors if head.i in ids), None):
            word.head, word.deprel = head_id, token.dep_ or "dep"
        elif root_id:
            word.head, word.deprel = root_id, "dep"
        else:
            word.head, word.deprel, root_id = 0, "root", ids[token.i]
    return words


def _split_sentences(doc: Doc) -> Iterator[list[SpacyToken]]:
    """Yield the non-empty sentences. An entity that crosses a boundary joins its sentences."""
    if doc.has_annotation("SENT_START"):
        is_start = [token.is_sent_start for token in doc]
    else:
        [is_start] = Sentencizer().predict([doc])
    starts = [token.i for token in doc[1:] if is_start[token.i] and token.ent_iob_ != "I"]
    for start, end in pairwise([0, *starts, len(doc)]):
        if tokens := [token for token in doc[start:end] if not token.is_space]:
            yield tokens


def _has_space_after(token: SpacyToken) -> bool:
    return bool(token.whitespace_) or token.i + 1 == len(token.doc) or token.nbor().is_space


def _get_entity_tag(token: SpacyToken) -> str:
    if token.ent_iob_ not in ("B", "I") or not token.ent_type_:
        return token.ent_iob_ and "O"
    first = token  # an entity may start with whitespace tokens
    while first.ent_iob_ == "I" and first.i and first.nbor(-1).is_space:
        first = first.nbor(-1)
    return f"{first.ent_iob_}-{token.ent_type_}"

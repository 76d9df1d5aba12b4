"""Recognized field names of tables and JSON records, and field name normalization."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

# Each tuple is in descending order of precedence.
TEXT_FIELDS = ("text", "full_text", "fulltext", "content", "body", "texto", "texte", "contenido")
FALLBACK_TEXT_FIELDS = ("document", "sentence", "article")  # text fields only as a fallback
ABSTRACT_FIELDS = ("abstract", "summary", "resumen", "abstrakt", "resumo",
                   "dc_description_abstract")  # fmt: skip
BODY_FIELDS = (*TEXT_FIELDS, *ABSTRACT_FIELDS)
TITLE_FIELDS = ("title", "titulo", "article_title", "document_title", "nazev", "dc_title")
KEYPHRASE_FIELDS = (
    "keyphrases", "keywords", "key_phrases", "key_words", "author_keywords", "keyphrase",
    "keyword", "palabras_clave", "palabras_claves", "klicova_slova", "palavras_chave", "mots_cles",
    "schlagworter", "dc_subject",
)  # fmt: skip
# A data set may split its keyphrases into those that occur in the text and those that do not.
PARTIAL_KEYPHRASE_FIELDS = ("extractive_keyphrases", "abstractive_keyphrases", "present_keyphrases",
                            "absent_keyphrases", "present_kps", "absent_kps")  # fmt: skip
SPAN_FIELDS = ("spans", "entities", "ents", "label", "labels", "annotations", "ner")
TOKEN_FIELDS = ("tokens", "words", "token", "document", "sentence")  # if they hold lists
TAG_FIELDS = (
    "ner_tags",
    "ner_labels",
    "doc_bio_tags",
    "bio_tags",
    "tags",
    "labels",
    "ner",
    "label",
)
ID_FIELDS = ("id", "doc_id", "document_id", "docid")
FILE_NAME_FIELDS = ("file", "filename", "file_name", "path", "archivo", "fichero", "soubor", "name")


@lru_cache(maxsize=4096)
def fold_name(name: str) -> str:
    """Return `name` in lower case, without diacritics, and with `_` for punctuation."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    return re.sub(r"[\W_]+", "_", unaccented.lower()).strip("_")


@lru_cache(maxsize=4096)
def to_identifier(name: str) -> str:
    """Convert the header `name` to a CQL identifier: `Study Area` becomes `study_area`."""
    return re.sub(r"\W+", "_", unicodedata.normalize("NFC", name).lower()).strip("_") or "field"


def find_field(candidates: Sequence[str], names: Iterable[str]) -> str | None:
    """Return the item of `names` that matches the earliest of `candidates`, or None."""
    originals = {fold_name(name): name for name in reversed(list(names))}
    matches = (originals[name] for name in map(fold_name, candidates) if name in originals)
    return next(matches, None)


def format_value(value: object) -> str | None:
    if value is None or value != value:  # pandas writes a missing value as NaN
        return None
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)

"""Constants that model files depend on. Changing a value or an order needs a new format version.

The Python names may change. A changed value can alter existing models' rankings without an error.
"""

from enum import IntEnum, StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kpquery.util.arrays import IntArray

FORMAT_VERSION = 3  # formats 1 and 2 imply tokenization 1, and format 3 tokenization 2

type ModelArrays = dict[str, NDArray[Any]]


class ArrayName(StrEnum):
    """The values are the array names in a model file, and are hashed into its fingerprint."""

    FORMAT_VERSION = "kpquery_model"
    EXTRACTOR = "extractor"
    DOCUMENT_COUNT = "documents"
    MINHASH_SKETCH = "sketch"  # format 1 only
    SKETCH_HASHES = "sketch_hashes"
    SKETCH_DOCUMENTS = "sketch_documents"
    SKETCH_WEIGHTS = "sketch_weights"
    STEMMER_VERSION = "stemmer_version"
    STEM_LANGUAGES = "stem_languages"
    STEM_DIGESTS = "stem_digests"
    TF_IDF_CUTS = "tf_idf_cuts"
    FIRST_OCCURRENCE_CUTS = "first_cuts"
    PROBABILITIES = "probabilities"
    MAX_IDF = "highest_idf"
    SCREEN_SPLITS = "screen_splits"
    SCREEN_LEAVES = "screen_leaves"
    FOREST_SPLITS = "forest_splits"
    FOREST_LEAVES = "forest_leaves"
    LEXICAL_HASHES = "traits"
    LEXICAL_COUNTS = "trait_counts"


class LexicalKind(StrEnum):
    """The values are not labels: `salt_hashes` mixes them into every hash that a ranker stores."""

    GOLD_PHRASE = "gold phrase"
    GOLD_WORD = "gold word"
    PHRASE = "phrase"
    PATTERN = "pattern"
    PREVIOUS_WORD_SUFFIX = "ending of word before"
    PREVIOUS_WORD = "word before"
    FIRST_WORD_STEM = "first word's stem"
    FIRST_WORD_SUFFIX = "first word's ending"
    FIRST_WORD = "first word"
    SECOND_WORD_SUFFIX = "ending of second word"
    SECOND_WORD = "second word"
    PENULTIMATE_WORD_SUFFIX = "ending of last word but one"
    PENULTIMATE_WORD = "last word but one"
    LAST_WORD_STEM = "last word's stem"
    LAST_WORD_SUFFIX = "last word's ending"
    LAST_WORD = "last word"
    NEXT_WORD_SUFFIX = "ending of word after"
    NEXT_WORD = "word after"


class Direction(IntEnum):
    """A feature's monotone constraint, as LightGBM encodes it."""

    DECREASING = -1
    UNCONSTRAINED = 0
    INCREASING = 1


# Stored trees refer to a feature by its index in these tuples. `explain --json` shows the names.
# Features must be >= 0: `quantize_features` maps every negative value to the same level as 0.
SCREEN_FEATURES = (
    ("count", Direction.INCREASING),
    ("words", Direction.UNCONSTRAINED),
    ("document length", Direction.UNCONSTRAINED),
    ("words before first", Direction.DECREASING),
    ("words before second", Direction.DECREASING),
    ("share of other documents", Direction.UNCONSTRAINED),
    ("count per 1,000 words", Direction.INCREASING),
    ("tf×idf×words", Direction.INCREASING),
    ("tf×idf by earliness", Direction.INCREASING),
    ("times a keyphrase in training", Direction.INCREASING),
    ("content words beside first", Direction.UNCONSTRAINED),
)
FINALIST_FEATURES = (
    *SCREEN_FEATURES,
    ("screening score", Direction.INCREASING),
    ("count in first 20 words", Direction.INCREASING),
    ("count in first 100 words", Direction.INCREASING),
    ("count in first 300 words", Direction.INCREASING),
    ("count in first 1,500 words", Direction.INCREASING),
    ("count standing alone", Direction.INCREASING),
    ("count in short lines", Direction.INCREASING),
    ("count in first line", Direction.INCREASING),
    ("share after punctuation", Direction.UNCONSTRAINED),
    ("share before punctuation", Direction.UNCONSTRAINED),
    ("share capitalised mid-phrase", Direction.UNCONSTRAINED),
    ("share with last word capitalised", Direction.UNCONSTRAINED),
    ("share in capitals", Direction.UNCONSTRAINED),
    ("share after a content word", Direction.UNCONSTRAINED),
    ("share before a content word", Direction.UNCONSTRAINED),
    ("share standing alone", Direction.INCREASING),
    ("share in last eighth", Direction.UNCONSTRAINED),
    ("first occurrence", Direction.DECREASING),
    ("share of text after last", Direction.UNCONSTRAINED),
    ("spread", Direction.INCREASING),
    ("sixteenths with it", Direction.INCREASING),
    ("left neighbours per occurrence", Direction.UNCONSTRAINED),
    ("share with commonest left content word", Direction.DECREASING),
    ("right neighbours per occurrence", Direction.UNCONSTRAINED),
    ("share with commonest right content word", Direction.DECREASING),
    ("words' least count per 1,000 words", Direction.UNCONSTRAINED),
    ("words' greatest count per 1,000 words", Direction.UNCONSTRAINED),
    ("words' least share of other documents", Direction.UNCONSTRAINED),
    ("words' greatest share of other documents", Direction.UNCONSTRAINED),
    ("words' least times in training keyphrases", Direction.INCREASING),
    ("words' greatest times in training keyphrases", Direction.INCREASING),
    ("stop words", Direction.UNCONSTRAINED),
    ("letters a word", Direction.UNCONSTRAINED),
    ("share of words in opening", Direction.INCREASING),
    ("count over first word's", Direction.INCREASING),
    ("count over last word's", Direction.INCREASING),
    ("count over rarest word's", Direction.INCREASING),
    ("other documents in corpus", Direction.UNCONSTRAINED),
    ("screening rank", Direction.DECREASING),
    ("screening score over best", Direction.INCREASING),
    ("count over commonest", Direction.INCREASING),
    ("longer rivals", Direction.UNCONSTRAINED),
    ("best longer rival's score over own", Direction.UNCONSTRAINED),
    ("best shorter rival's score over own", Direction.UNCONSTRAINED),
    ("share inside one longer rival", Direction.DECREASING),
)
LEXICAL_FEATURES = (
    ("training rate of phrase", Direction.INCREASING),
    ("training rate of pattern", Direction.INCREASING),
    ("training rate of ending of word before", Direction.INCREASING),
    ("training rate of word before", Direction.INCREASING),
    ("training rate of first word's stem", Direction.INCREASING),
    ("training rate of first word's ending", Direction.INCREASING),
    ("training rate of first word", Direction.INCREASING),
    ("training rate of ending of second word", Direction.INCREASING),
    ("training rate of second word", Direction.INCREASING),
    ("training rate of ending of last word but one", Direction.INCREASING),
    ("training rate of last word but one", Direction.INCREASING),
    ("training rate of last word's stem", Direction.INCREASING),
    ("training rate of last word's ending", Direction.INCREASING),
    ("training rate of last word", Direction.INCREASING),
    ("training rate of ending of word after", Direction.INCREASING),
    ("training rate of word after", Direction.INCREASING),
    ("times phrase seen in training", Direction.UNCONSTRAINED),
    ("times first word seen in training", Direction.UNCONSTRAINED),
    ("times last word seen in training", Direction.UNCONSTRAINED),
)
FOREST_FEATURES = (*FINALIST_FEATURES, *LEXICAL_FEATURES)

type FeatureList = tuple[tuple[str, Direction], ...]

# Regular inflections and derivations of common words. A stemmer that changes one of them changes
# a whole class of stems; one that only adds exceptions for single words does not.
STEM_PROBES = {
    "cs": "systémy systémech modelů modelem sítěmi metodami výsledky jazykového nových datovými "
    "zpracování vlastnosti městech práce autorova analýzou",
    "de": "Systeme Modellen Netzes Methoden Ergebnisse Verarbeitung Möglichkeiten größeren "
    "sprachlichen Häuser Sicherheit entwickelnde schnellsten technischer",
    "en": "systems networks studies classes learning distributed running optimization relational "
    "effectiveness management probabilities quickly analytical dependence controller",
    "es": "sistemas redes aplicaciones información distribuidos procesamiento rápidamente "
    "actividades aprendiendo desarrollaron educativas tecnologías agrícola importancia",
    "fr": "systèmes réseaux nationaux applications traitement rapidement activités distribuées "
    "développaient éducatives technologies importance chercheuses finissant",
    "pt": "sistemas redes aplicações informação distribuídos processamento rapidamente "
    "atividades aprendendo desenvolveram educativas tecnologias agrícola importância",
}


def encode_text(text: str) -> IntArray:
    """Return `text` as an array of UTF-8 bytes, which is how a model file stores strings."""
    return np.frombuffer(text.encode(), np.uint8)


def get_text(arrays: ModelArrays, name: str) -> str:
    return get_valid_array(arrays, name, "u1").tobytes().decode()


def get_valid_array(arrays: ModelArrays, name: str, dtype: str, ndim: int = 1) -> NDArray[Any]:
    array = arrays[name]
    if array.dtype != np.dtype(dtype) or array.ndim != ndim or not np.isfinite(array).all():
        raise ValueError(f"{name} must have dtype {dtype}, ndim {ndim} and finite values")
    return array

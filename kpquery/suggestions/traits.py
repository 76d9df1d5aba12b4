"""Token traits that an edit can test: a value, a suffix, a prefix or a word shape."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from kpquery.jobs import Job
from kpquery.query.engine.lexicon import ValueLexicon
from kpquery.query.syntax.modes import escape_pattern
from kpquery.query.syntax.tree import Pattern
from kpquery.suggestions.edits import AttributeTest
from kpquery.text.encoder import encode_strings
from kpquery.util.arrays import BoolArray, IntArray

_SUFFIX_LENGTHS = range(1, 6)
_PREFIX_LENGTHS = range(2, 5)
_SHAPE_DESCRIPTIONS = {
    r"\p{Lu}.*": "capitalised words",
    r"\p{Ll}.*": "lower-case words",
    r"\p{Lu}{2,}": "words in capitals",
    r".*\d.*": "words with a digit",
    r".+-.+": "hyphenated words",
    r"\W+": "punctuation",
    r".{1,2}": "one or two characters",
}


@dataclass(frozen=True, eq=False)
class TraitGroup:
    """Mutually exclusive traits, such as the suffixes of length 3."""

    kind: str
    texts: pl.Series  # indexed by trait id; the empty string means no trait
    trait_ids: IntArray  # indexed by lexicon id

    def create_test(self, attribute: str, trait_ids: list[int]) -> AttributeTest:
        template = {"suffix": ".*{}", "prefix": "{}.*"}.get(self.kind, "{}")
        texts = self.texts.gather(trait_ids)
        patterns = (
            texts if self.kind == "shape" else map(template.format, map(escape_pattern, texts))
        )
        return AttributeTest(attribute, "|".join(patterns), "%c" if self.kind == "caseless" else "")

    def describe_traits(self, trait_ids: list[int]) -> str:
        if self.kind == "shape":
            return ", ".join(_SHAPE_DESCRIPTIONS[shape] for shape in self.texts[trait_ids])
        template = {"suffix": "-{}", "prefix": "{}-"}.get(self.kind, "“{}”")
        description = ", ".join(map(template.format, self.texts[trait_ids]))
        return f"{description} in any case" if self.kind == "caseless" else description

    @cached_property
    def is_trait(self) -> BoolArray:
        return (self.texts != "").to_numpy()


def build_trait_groups(lexicon: ValueLexicon, job: Job) -> list[TraitGroup]:
    """Return the trait groups of `lexicon`, simplest first: ties between edits keep this order."""
    table, value = lexicon.values.to_frame("value"), pl.col("value")
    length = value.str.len_chars()
    definitions = [
        ("caseless", value.str.to_lowercase()),
        *(
            ("suffix", pl.when(length >= size).then(value.str.tail(size)))
            for size in _SUFFIX_LENGTHS
        ),
        *(
            ("prefix", pl.when(length >= size).then(value.str.head(size)))
            for size in _PREFIX_LENGTHS
        ),
    ]

    def build_group(definition: tuple[str, pl.Expr]) -> TraitGroup:
        kind, expression = definition
        return _encode_traits(kind, table.select(expression.fill_null("")).to_series())

    if lexicon.is_sorted:
        groups = [TraitGroup("value", lexicon.values, np.arange(len(lexicon)))]
    else:
        groups = [_encode_traits("value", lexicon.values)]
    groups += job.map("Reading the lexicon", build_group, definitions)
    for shape in _SHAPE_DESCRIPTIONS:
        trait_ids = lexicon.match_pattern(Pattern(shape), job).astype(np.uint8)
        groups.append(TraitGroup("shape", pl.Series(["", shape]), trait_ids))
    return groups


def _encode_traits(kind: str, texts: pl.Series) -> TraitGroup:
    """Number the distinct `texts` alphabetically, which breaks ties between equal gains."""
    unique_texts, ids = encode_strings(texts)
    order = unique_texts.arg_sort().to_numpy()
    return TraitGroup(kind, unique_texts.gather(order), order.argsort().astype(np.int32).take(ids))

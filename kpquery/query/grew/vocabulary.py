"""Check the features and labels of a request against those of the corpus."""

from collections.abc import Iterable
lazy from difflib import get_close_matches

from kpquery.errors import QueryError
from kpquery.index.store import Store
from kpquery.query.grew.features import Feature, Owner, get_feature, list_feature_names
from kpquery.query.grew.request import LABEL, FeatureTest
from kpquery.query.syntax.tree import Name

# A request written for another treebank may use these, so their absence is a note, not an error.
_UD_FEATURES = (
    "lemma", "upos", "xpos", "Abbr", "Animacy", "Aspect", "Case", "Clusivity", "Definite", "Degree",
    "Deixis", "DeixisRef", "Evident", "ExtPos", "Foreign", "Gender", "Mood", "NounClass", "NumType",
    "Number", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex", "SpaceAfter", "Tense",
    "Typo", "VerbForm", "Voice",
)  # fmt: skip
_UD_LABELS = (
    "acl", "advcl", "advmod", "amod", "appos", "aux", "case", "cc", "ccomp", "clf", "compound",
    "conj", "cop", "csubj", "dep", "det", "discourse", "dislocated", "expl", "fixed", "flat",
    "goeswith", "iobj", "list", "mark", "nmod", "nsubj", "nummod", "obj", "obl", "orphan",
    "parataxis", "punct", "reparandum", "root", "vocative", "xcomp", "acl:relcl", "advcl:relcl",
    "advmod:emph", "aux:pass", "cc:preconj", "compound:lvc", "compound:prt", "compound:svc",
    "csubj:outer", "csubj:pass", "det:poss", "expl:impers", "expl:pass", "expl:pv", "flat:foreign",
    "flat:name", "nmod:poss", "nmod:tmod", "nsubj:outer", "nsubj:pass", "nummod:gov", "obl:agent",
    "obl:arg", "obl:tmod",
)  # fmt: skip
_UD_VALUES = {
    LABEL: set(_UD_LABELS),
    "1": {label.partition(":")[0] for label in _UD_LABELS},
    "2": {label.partition(":")[2] for label in _UD_LABELS},
}
_FEATURE_HINTS = {
    "deprel": "a relation is the label of an edge, as in * -[nsubj]-> X",
    "word": "the word is the feature form",
    "feats": "each pair of FEATS is a feature, as in X [Case=Nom]",
    "enhanced": "enhanced dependencies are not indexed",
}
_OPEN_FEATURES = ("form", "lemma")  # a value that does not occur is an ordinary result
_MAX_SUGGESTIONS = 5
_MAX_CHECKED_VALUES = 100_000


class Vocabulary:
    """Resolves features. It records the attributes that they read, and notes on absent names."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.attribute_names: set[str] = set()
        self.notes: list[str] = []

    def resolve_feature(self, owner: Owner, name: Name) -> Feature:
        if name.text not in (names := list_feature_names(self.store, owner)):
            cause = _describe_nearest(owner.value, name.text, names)
            if owner is not Owner.NODE or name.text not in _UD_FEATURES:
                if hint := _FEATURE_HINTS.get(name.text):
                    cause = f"unknown {owner.value} {name.text!r}; {hint}"
                raise QueryError(cause, name.offset)
            self._add_note(cause)
            return get_feature(self.store, owner, name.text)
        feature = get_feature(self.store, owner, name.text)
        attributes = self.store.attributes.items()
        self.attribute_names |= {key for key, value in attributes if value is feature.attribute}
        return feature

    def check_values(self, owner: Owner, feature: Feature, test: FeatureTest) -> None:
        """Raise QueryError for an unknown label in `test`, and note any other absent value."""
        name = test.feature.text
        is_open = name in _OPEN_FEATURES or len(feature.lexicon) > _MAX_CHECKED_VALUES
        if owner is Owner.SENTENCE or is_open:
            return
        for pattern in test.patterns:
            if not pattern.literal or pattern.source in feature.distinct_values:
                continue
            if owner is Owner.NODE and not feature.distinct_values:
                continue  # the feature has its own note
            kind = "label" if name in (LABEL, "1") else f"value of {name}"
            cause = _describe_nearest(kind, pattern.source, feature.distinct_values)
            if owner is Owner.EDGE and pattern.source not in _UD_VALUES.get(name, ()):
                if pattern.source.startswith("E:"):
                    cause = f"unknown label {pattern.source!r}; {_FEATURE_HINTS['enhanced']}"
                raise QueryError(cause, pattern.offset)
            self._add_note(cause)

    def note_literal_operators(self, test: FeatureTest) -> None:
        """Explain why `test` matches no value, if a pattern seems meant as an ordinary regex."""
        for pattern in test.patterns:
            if pattern.literal and ("|" in pattern.source or ".*" in pattern.source):
                self._add_note(f'"{pattern.source}" is a literal; a regex is /{pattern.source}/')
            elif r"\|" in pattern.source:
                self._add_note(
                    r'in re"…", | is a literal and \| is alternation; in /…/, the reverse'
                )

    def _add_note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def _describe_nearest(kind: str, name: str, valid_names: Iterable[str]) -> str:
    by_folded_name = {valid.casefold(): valid for valid in valid_names}
    if not by_folded_name:
        return f"unknown {kind} {name!r}; the corpus has none"
    nearest = get_close_matches(name.casefold(), by_folded_name, _MAX_SUGGESTIONS)
    nearest = nearest or get_close_matches(name.casefold(), by_folded_name, _MAX_SUGGESTIONS, 0)
    listed_names = ", ".join(by_folded_name[key] for key in nearest)
    return f"unknown {kind} {name!r}; the nearest in this corpus: {listed_names}"

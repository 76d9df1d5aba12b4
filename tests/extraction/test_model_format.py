"""Digests of the model format. A failure requires a new format version, not a new digest."""

from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest
from extraction_corpora import open_bundled, train_bundled

from kpquery.errors import InputError, KpqueryError
from kpquery.extraction.explanations import Explainer
from kpquery.extraction.model import load_model, load_shipped_model
from kpquery.extraction.model_format import (
    FOREST_FEATURES,
    SCREEN_FEATURES,
    STEM_PROBES,
    ArrayName,
    LexicalKind,
)
from kpquery.extraction.registry import get_extractor_class
from kpquery.extraction.runner import extract_keyphrases
from kpquery.extraction.stemmer_record import get_stemmer_version
from kpquery.options import EXTRACTORS
from kpquery.text.languages import STEMMERS

FORMAT_1_DIRECTORY = Path(__file__).parents[1] / "golden/release_0_1_0"


def compute_digest(value):
    return sha256(repr(value).encode()).hexdigest()[:16]


def test_feature_names_order_and_directions_are_pinned():
    assert (len(SCREEN_FEATURES), len(FOREST_FEATURES)) == (11, 75)
    features = [(name, direction.value) for name, direction in FOREST_FEATURES]
    assert compute_digest(features) == "ea9c6b78b1067c46"


def test_hashed_and_stored_strings_are_pinned():
    assert compute_digest([kind.value for kind in LexicalKind]) == "cdb3fda2c0c59627"
    assert compute_digest([name.value for name in ArrayName]) == "0cbe7ca265802377"
    assert compute_digest(STEM_PROBES) == "848c7f1d6c646c93"


def test_sketch_hashes_are_pinned():
    sketch = train_bundled("abstracts", "kea").sketch
    assert (
        compute_digest([array.tolist() for array in sketch.to_arrays().values()])
        == "af3d729df94f6533"
    )


def test_computed_features_are_declared_and_non_negative():
    store, model = open_bundled("tesis"), load_shipped_model("ranker")
    phrases = extract_keyphrases(store, model).phrases[0]
    assert phrases
    for explanation in Explainer(store, model).explain_phrases({0: phrases})[0]:
        assert explanation.features.keys() == dict(FOREST_FEATURES).keys()
        assert min(explanation.features.values()) >= 0


@pytest.mark.parametrize(("extractor", "expected"), [("kea", "bf39e090"), ("ranker", "301f0698")])
def test_format_1_fingerprint_is_unchanged(tmp_path, extractor, expected):
    model = load_model(FORMAT_1_DIRECTORY / f"{extractor}.model")
    model.save(tmp_path / "copy")
    assert model.fingerprint == load_model(tmp_path / "copy").fingerprint == expected


def test_different_stemmer_version_is_accepted(tmp_path):
    store = open_bundled("tesis")
    model = train_bundled("tesis", "ranker")
    assert model.stemmer.version == get_stemmer_version()
    replace(model, stemmer=replace(model.stemmer, version="PyStemmer 0.1")).save(tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    assert (loaded.stemmer.version, loaded.fingerprint) == ("PyStemmer 0.1", model.fingerprint)
    assert extract_keyphrases(store, loaded).phrases == extract_keyphrases(store, model).phrases


def test_changed_stemmer_rejects_only_ranker_in_that_language(monkeypatch):
    english, spanish, ranker = (
        open_bundled("abstracts"),
        open_bundled("tesis"),
        load_shipped_model("ranker"),
    )
    monkeypatch.setitem(STEMMERS, "en", "porter")
    for function in (extract_keyphrases, Explainer):
        with pytest.raises(KpqueryError, match="stems language 'en' differently"):
            function(english, ranker)
    assert extract_keyphrases(spanish, ranker).phrases[0]
    assert extract_keyphrases(english, load_shipped_model("kea")).phrases[0]


@pytest.mark.parametrize(
    ("name", "corrupt"),
    [
        (ArrayName.SKETCH_HASHES, np.flip),
        (ArrayName.SKETCH_WEIGHTS, lambda array: array[1:]),
        (ArrayName.SKETCH_DOCUMENTS, lambda array: array + 1000),
        (ArrayName.SKETCH_DOCUMENTS, lambda array: array - 1000),
    ],
)
def test_inconsistent_sketch_is_rejected(tmp_path, name, corrupt):
    path = tmp_path / "m.npz"
    train_bundled("abstracts", "kea").save(path)
    with np.load(path) as file:
        arrays = dict(file)
    np.savez(path, **arrays | {name: corrupt(arrays[name])})
    with pytest.raises(InputError, match="damaged"):
        load_model(path)


@pytest.mark.parametrize("extractor", EXTRACTORS)
def test_registered_extractor_has_its_name(extractor):
    assert (
        get_extractor_class(extractor).name
        == load_shipped_model(extractor).extractor_name
        == extractor
    )

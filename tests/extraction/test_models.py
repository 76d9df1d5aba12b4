import random
import subprocess
import sys

import lightgbm
import numpy as np
import pytest
from extraction_corpora import (
    CORPORA_DIRECTORY,
    create_store,
    open_bundled,
    read_records,
    train_bundled,
)

from kpquery.errors import InputError, KpqueryError
from kpquery.extraction.model import load_model, load_shipped_model, train_model
from kpquery.extraction.ranker.forest import MAX_LEAVES, SCORE_SCALE, Forest, quantize_features
from kpquery.extraction.runner import extract_keyphrases
from kpquery.options import EXTRACTORS
from kpquery.readers.cache import open_store
from kpquery.readers.options import ReadOptions

parametrize_extractor = pytest.mark.parametrize("extractor", EXTRACTORS)


@parametrize_extractor
def test_save_and_load_round_trip(tmp_path, extractor):
    store = open_bundled("tesis")
    model = train_bundled("tesis", extractor)
    model.save(tmp_path / "m")
    loaded = load_model(tmp_path / "m")
    assert [path.name for path in tmp_path.iterdir()] == ["m"]
    assert (loaded.extractor_name, loaded.document_count) == (extractor, len(store.documents))
    assert loaded.fingerprint == train_model(store, extractor).fingerprint
    assert loaded.fingerprint != load_shipped_model(extractor).fingerprint
    assert extract_keyphrases(store, loaded).scores == extract_keyphrases(store, model).scores


@parametrize_extractor
def test_training_uses_only_selected_documents(tmp_path, extractor):
    texts = [record["text"] for record in read_records("abstracts")]
    lists = [record["keyphrases"] for record in read_records("abstracts")]
    models = [
        train_model(create_store(tmp_path, texts, gold), extractor, documents=np.arange(8))
        for gold in (lists, [*lists[:8], *[["water"]] * (len(lists) - 8)])
    ]
    assert models[0].fingerprint == models[1].fingerprint


@parametrize_extractor
def test_training_on_one_short_document(tmp_path, extractor):
    store = create_store(tmp_path, ["red fox. red fox. old barn, old barn."], [["red fox"]])
    assert "red fox" in extract_keyphrases(store, train_model(store, extractor)).phrases[0]


@parametrize_extractor
@pytest.mark.parametrize(
    ("text", "gold", "message"),
    [
        ("cats and cats", ["zebra"], "none of the keyphrases is a candidate"),
        ("", ["zebra"], "none of the keyphrases is a candidate"),
        ("cats and cats", None, "none of the documents has keyphrases"),
        ("cats, cats", ["cat"], "every candidate"),
    ],
)
def test_training_without_both_classes_raises(tmp_path, extractor, text, gold, message):
    with pytest.raises(KpqueryError, match=message):
        train_model(create_store(tmp_path, [text, "dogs"], [gold, None]), extractor)


def test_reformatted_training_documents_are_recognised(tmp_path):
    model = train_model(open_bundled("tesis"), "kea", documents=np.arange(4))
    directory = tmp_path / "papers"
    directory.mkdir()
    for index, record in enumerate(read_records("tesis")):
        text = record["text"].upper().replace(" ", "\r\n", 50) + "\n\nPágina 1"
        (directory / f"{index:02}.txt").write_text(f"Palabras clave: uno, dos\n\n{text}", "utf-8")
    is_recognised = model.flag_training_documents(open_store(directory, ReadOptions(language="de")))
    assert is_recognised.nonzero()[0].tolist() == [0, 1, 2, 3]


def test_shared_paragraph_is_not_recognised(tmp_path):
    model, (first, *_, last) = (
        train_model(open_bundled("tesis"), "kea", documents=[0]),
        read_records("tesis"),
    )
    texts = [first["text"][:500] + last["text"], "", "riego"]
    assert not model.flag_training_documents(create_store(tmp_path, texts, language="es")).any()


@parametrize_extractor
def test_corrupt_files_are_rejected(tmp_path, extractor):
    path, rng = tmp_path / "m", random.Random(1)
    model = train_bundled("abstracts", extractor)
    model.save(path)
    content = path.read_bytes()
    for damaged in (
        b"",
        b"{}",
        content[: len(content) // 2],
        content[:200] + bytes(50) + content[250:],
    ):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"not a kpquery model|damaged"):
            load_model(path)
    for _ in range(50):
        offset = rng.randrange(len(content))
        path.write_bytes(content[:offset] + bytes([content[offset] ^ 0xFF]) + content[offset + 1 :])
        try:
            assert load_model(path).fingerprint == model.fingerprint
        except InputError:
            continue


@parametrize_extractor
def test_every_array_is_validated(tmp_path, extractor):
    train_bundled("abstracts", extractor).save(tmp_path / "m.npz")
    with np.load(tmp_path / "m.npz") as archive:
        arrays = dict(archive)
    for name, array in arrays.items():
        other_arrays = {
            other_name: value for other_name, value in arrays.items() if other_name != name
        }
        for change in ({}, {name: array[None]}, {name: array.astype(object)}):
            np.savez(tmp_path / "bad.npz", **other_arrays, **change)
            with pytest.raises(InputError):
                load_model(tmp_path / "bad.npz")
    np.savez(tmp_path / "new.npz", **arrays | {"kpquery_model": np.array([4], np.int64)})
    with pytest.raises(InputError, match="newer kpquery"):
        load_model(tmp_path / "new.npz")


def test_invalid_paths_raise(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        load_model(tmp_path / "missing")
    for path in (tmp_path, tmp_path / "missing" / "m"):
        with pytest.raises(KpqueryError, match="cannot write"):
            load_shipped_model("kea").save(path)


def test_forest_scores_match_lightgbm():
    rng = np.random.default_rng(1)
    columns = dict(zip("abcde", rng.random((5, 3000)) ** 9 * 1000, strict=True))
    matrix = quantize_features(columns, [(name, 0) for name in columns])
    labels = (matrix[0] > matrix[1]) ^ (rng.random(3000) < 0.1)
    examples = matrix.T.astype(np.float32)
    params = {"objective": "binary", "num_leaves": MAX_LEAVES, "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(params, lightgbm.Dataset(examples, labels), 30)
    scores = Forest.from_dump(booster.dump_model()).predict_scores(matrix) / SCORE_SCALE
    assert scores == pytest.approx(booster.predict(examples, raw_score=True), abs=1e-3)


def test_extracting_does_not_import_lightgbm():
    script = (
        "import sys, kpquery;"
        f"kpquery.open({str(CORPORA_DIRECTORY / 'tesis.jsonl')!r}).extract('ranker');"
        "sys.exit('lightgbm' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)

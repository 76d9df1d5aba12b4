import gzip
import json
import runpy
import shutil
from functools import cache

import numpy as np
import pytest
from extraction_corpora import create_store

from kpquery.annotations.keyword_gold import get_keyword_gold
from kpquery.extraction.model import load_shipped_model, train_model
from kpquery.extraction.runner import extract_keyphrases
from kpquery.options import EXTRACTORS
from kpquery.readers.cache import open_store
from kpquery.readers.options import ReadOptions
from kpquery.text.phrase_hashes import hash_phrases


@cache
def open_split(shared_directory, name):
    return open_store(shared_directory / f"data/keyphrases/{name}.jsonl.gz", ReadOptions())


@cache
def train_kea(shared_directory, name):
    return train_model(open_split(shared_directory, f"{name}.train"), "kea")


@cache
def read_split(shared_directory, name):
    with gzip.open(shared_directory / f"data/keyphrases/{name}.jsonl.gz") as file:
        return list(map(json.loads, file))


def compute_macro_f1(shared_directory, name, store, model, run="sequential", document_ids=None):
    """Return macro F1@10 from an independent scorer, over `document_ids` (default: all)."""
    records = read_split(shared_directory, f"{name}.test")
    gold = [record for record in records if not document_ids or record["id"] in document_ids]
    pairs = zip(
        store.documents.table["id"], extract_keyphrases(store, model, run=run).phrases, strict=True
    )
    predictions = [{"id": name, "keyphrases": phrases} for name, phrases in pairs]
    scorer = runpy.run_path(str(shared_directory / "tools/score_keyphrases.py"))
    return scorer["score"](gold, predictions)["macro_f1"]


@pytest.mark.parametrize(("name", "min_f1"), [("cacic", 15), ("SemEval2010", 20)])
def test_kea_reaches_published_f1_except_in_blocks_run(shared_directory, name, min_f1):
    model, store = train_kea(shared_directory, name), open_split(shared_directory, f"{name}.test")
    assert (
        compute_macro_f1(shared_directory, name, store, model)
        >= min_f1
        > compute_macro_f1(shared_directory, name, store, model, "blocks")
    )


def test_trained_ranker_exceeds_best_baseline_f1(shared_directory):
    model = train_model(open_split(shared_directory, "SemEval2010.train"), "ranker")
    assert (
        compute_macro_f1(
            shared_directory, "SemEval2010", open_split(shared_directory, "SemEval2010.test"), model
        )
        > 26
    )


def test_shipped_ranker_reaches_minimum_mean_f1(shared_directory):
    names = ["cacic", "kea-fao-es", "theses100", "SemEval2010", "Inspec"]
    model = load_shipped_model("ranker")
    assert (
        np.mean(
            [
                compute_macro_f1(
                    shared_directory, name, open_split(shared_directory, f"{name}.test"), model
                )
                for name in names
            ]
        )
        > 23
    )


@pytest.mark.parametrize("extractor", EXTRACTORS)
def test_keyword_lines_do_not_inflate_f1(shared_directory, extractor):
    raw_store, model = (
        open_store(shared_directory / "data/raw/cacic", ReadOptions()),
        load_shipped_model(extractor),
    )
    paper_ids = set(raw_store.documents.table["id"])
    expected_f1 = compute_macro_f1(
        shared_directory,
        "cacic",
        open_split(shared_directory, "cacic.test"),
        model,
        document_ids=paper_ids,
    )
    assert compute_macro_f1(
        shared_directory, "cacic", raw_store, model, document_ids=paper_ids
    ) == pytest.approx(expected_f1, abs=1.5)


def test_papers_with_keyword_lines_are_recognised(shared_directory):
    raw_store = open_store(shared_directory / "data/raw/cacic", ReadOptions())
    assert (
        train_model(open_split(shared_directory, "cacic.test"), "kea")
        .flag_training_documents(raw_store)
        .all()
    )
    assert not load_shipped_model("ranker").flag_training_documents(raw_store).any()


def test_keyword_lines_match_author_keywords(shared_directory, tmp_path):
    shutil.copytree(shared_directory / "data/raw/cacic/docsutf8", tmp_path / "bare")
    stores = [
        open_store(path, ReadOptions())
        for path in (shared_directory / "data/raw/cacic", tmp_path / "bare")
    ]
    gold_hashes, line_hashes = (
        [
            hash_phrases(phrases or [], store.language)
            for phrases in get_keyword_gold(store).phrase_lists
        ]
        for store in stores
    )
    assert np.concatenate(list(map(np.isin, gold_hashes, line_hashes, strict=False))).mean() >= 0.85
    assert get_keyword_gold(stores[1]).hidden_spans.lengths.max() < 50


@pytest.mark.parametrize(
    ("name", "characters"),
    [
        ("SemEval2010", slice(20_000)),
        ("SemEval2010", slice(1500)),
        ("SemEval2010", slice(5000, 6500)),
        ("theses100", slice(1500)),  # some start with the same copyright statement
        ("theses100", slice(-1500, None)),
    ],
)
def test_excerpts_of_training_papers_are_recognised(shared_directory, tmp_path, name, characters):
    training, unseen = (
        create_store(
            tmp_path, [record["text"][characters] for record in read_split(shared_directory, split)]
        )
        for split in (f"{name}.train", f"{name}.test")
    )
    for model in (load_shipped_model("ranker"), train_kea(shared_directory, name)):
        assert model.flag_training_documents(training).mean() >= 0.95
        assert not model.flag_training_documents(unseen).any()


@pytest.mark.parametrize(
    ("name", "expected_ids"),
    [
        ("cacic", ["22965"]),  # training paper 22966 under another title
        ("kea-fao-es", []),
        ("theses100", []),
        ("SemEval2010", []),
        ("Inspec", []),
    ],
)
def test_only_duplicates_are_recognised_in_test_splits(shared_directory, name, expected_ids):
    store = open_split(shared_directory, f"{name}.test")
    is_recognised = load_shipped_model("ranker").flag_training_documents(store)
    assert store.documents.table["id"].filter(is_recognised).to_list() == expected_ids

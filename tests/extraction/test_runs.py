import random

import numpy as np
import pytest
from extraction_corpora import create_store, generate_texts, open_bundled, read_records

from kpquery.errors import KpqueryError
from kpquery.extraction import batches, document_frequencies
from kpquery.extraction.model import load_shipped_model
from kpquery.extraction.runner import extract_keyphrases
from kpquery.extraction.sorting import sort_hashes
from kpquery.jobs import Cancelled, Job
from kpquery.options import EXTRACTORS, RUNS
from kpquery.readers.cache import open_store
from kpquery.readers.options import ReadOptions
from kpquery.text.phrase_hashes import hash_phrases


@pytest.fixture(params=EXTRACTORS)
def model(request):
    return load_shipped_model(request.param)


def extract_rankings(*arguments, **options):
    extraction = extract_keyphrases(*arguments, **options)
    return extraction.phrases, extraction.scores


@pytest.mark.parametrize("language", ["en", "fr"])
@pytest.mark.parametrize("seed", range(3))
def test_result_is_independent_of_workers_and_batch_size(
    tmp_path, monkeypatch, model, seed, language
):
    texts = generate_texts(random.Random(seed), 6, 1500)
    texts = [text.replace(" fish", " l'arbre") for text in texts]
    texts[0] += "\n\nKeywords: tree, model\n\n" + texts[1]
    store = create_store(tmp_path, texts, language=language)
    expected = extract_rankings(store, model, k=200)
    monkeypatch.setattr(batches, "BATCH_TOKENS", 130)
    monkeypatch.setattr(document_frequencies, "_MIN_MERGE_SIZE", 100)
    assert extract_rankings(store, model, k=200) == expected
    for workers in (1, 2, 7):
        assert extract_rankings(store, model, run="parallel", workers=workers, k=200) == expected


@pytest.mark.parametrize("run", RUNS)
def test_smaller_k_gives_a_prefix(model, run):
    store = open_bundled("tesis")
    full_rankings = extract_keyphrases(store, model, run=run, k=500).phrases
    for k in (1, 4, 15, 170):
        assert extract_keyphrases(store, model, run=run, k=k).phrases == [
            phrases[:k] for phrases in full_rankings
        ]


@pytest.mark.parametrize("run", RUNS)
def test_phrase_hashes_are_unique(tmp_path, model, run):
    store = create_store(tmp_path, generate_texts(random.Random(1), 5, 900))
    rankings = extract_keyphrases(store, model, run=run, k=300).phrases
    assert any(rankings)
    for phrases in rankings:
        assert len(set(hash_phrases(phrases, store.language).tolist())) == len(phrases)


def test_scores_are_descending(model):
    for scores in extract_keyphrases(open_bundled("abstracts"), model, k=300).scores:
        assert scores == sorted(scores, reverse=True)
        assert 0 <= scores[-1] < scores[0] <= 1


def test_blocks_are_ranked_independently_and_interleaved(tmp_path):
    first = "apple , apple , apple , pear , pear , both , lone ,"
    second = "plum , plum , plum , apple , apple , both , lone ,"
    store, kea = create_store(tmp_path, [f"{first} {second}"]), load_shipped_model("kea")
    blocks = extract_keyphrases(store, kea, run="blocks")
    assert (blocks.phrases, blocks.workers) == ([["apple", "plum", "pear"]], 2)
    assert "lone" in extract_keyphrases(store, kea).phrases[0]
    assert extract_rankings(store, kea, run="blocks", workers=1) == extract_rankings(store, kea)


def test_document_subset_matches_full_extraction(model):
    store = open_bundled("tesis")
    all_rankings = extract_keyphrases(store, model).phrases
    subset_rankings = extract_keyphrases(store, model, documents=np.array([7, 2])).phrases
    assert subset_rankings == [
        phrases if index in {2, 7} else [] for index, phrases in enumerate(all_rankings)
    ]
    assert not any(extract_keyphrases(store, model, documents=np.zeros(0, int)).phrases)


@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize("texts", [["."], ["the of"], ["", "1 2", ""], ["Keywords: a cat, dogs"]])
def test_texts_without_candidates_get_empty_lists(tmp_path, model, run, texts):
    assert extract_keyphrases(create_store(tmp_path, texts), model, run=run).phrases == [[]] * len(
        texts
    )


def test_segment_ids_do_not_overflow_with_many_documents(tmp_path, model):
    words = [f"w{index}x" for index in range(5000)]
    store = create_store(tmp_path, [f"{word}, {word}" for word in words])
    assert extract_keyphrases(store, model).phrases == [[word] for word in words]


def test_keyword_line_does_not_affect_rankings(tmp_path, model):
    texts = [record["text"] for record in read_records("abstracts")]
    texts_with_lines = [
        text.replace("\n\n", "\n\nKeywords: zebra, zebra mussels\n\n", 1) for text in texts
    ]
    for run in ("sequential", "blocks"):
        expected = extract_rankings(create_store(tmp_path, texts), model, run=run)
        assert (
            extract_rankings(create_store(tmp_path, texts_with_lines), model, run=run) == expected
        )


def test_phrases_end_at_sentence_boundaries(tmp_path):
    path = tmp_path / "a.vrt"
    path.write_text("<s>\ncats\nsleep\n</s>\n<s>\ndogs\nbark\n</s>\n" * 2)
    store = open_store(path, ReadOptions(language="en"))
    assert extract_keyphrases(store, load_shipped_model("kea")).phrases == [
        ["cats sleep", "dogs bark"]
    ]


@pytest.mark.parametrize("name", ["tesis", "abstracts"])
def test_single_document_corpus_matches_gold(tmp_path, model, name):
    match_count = 0
    for record in read_records(name):
        store = create_store(tmp_path, [record["text"]], language=record["language"])
        hashes = hash_phrases(extract_keyphrases(store, model).phrases[0], store.language)
        match_count += np.isin(hashes, hash_phrases(record["keyphrases"], store.language)).sum()
    assert match_count >= 1.5 * len(read_records(name))


def test_custom_stop_words_replace_defaults(tmp_path):
    text = "kissa ja koira. kissa ja koira ja."
    with pytest.raises(KpqueryError, match="no stop words for the language 'fi'"):
        extract_keyphrases(create_store(tmp_path, [text], language="fi"), load_shipped_model("kea"))
    store = create_store(tmp_path, [text], language="fi")
    store.word_forms.stop_words = ["JA"]
    assert extract_keyphrases(store, load_shipped_model("kea")).phrases == [["kissa ja koira"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"k": 0}, "k must be >= 1"), ({"workers": 0}, "from 1 to"), ({"run": "x"}, "sequential")],
)
def test_invalid_options_raise(options, message):
    with pytest.raises(KpqueryError, match=message):
        extract_keyphrases(open_bundled("tesis"), load_shipped_model("kea"), **options)


def test_progress_is_monotonic_and_cancel_raises(tmp_path, monkeypatch, model):
    monkeypatch.setattr(batches, "BATCH_TOKENS", 100)
    store, reports = create_store(tmp_path, generate_texts(random.Random(2), 8, 900)), []
    extract_keyphrases(
        store, model, run="parallel", job=Job(lambda *report: reports.append(report))
    )
    fractions = [round(fraction, 9) for stage, fraction in reports if stage == "Ranking"]
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    job = Job(lambda *_: job.cancel())
    with pytest.raises(Cancelled):
        extract_keyphrases(store, model, job=job)


def test_hashes_differing_only_in_low_bits_are_sorted():
    hashes = np.random.default_rng(1).integers(0, 50, 1000).astype(np.uint64)
    assert sort_hashes(hashes)[0].tolist() == hashes.argsort(kind="stable").tolist()

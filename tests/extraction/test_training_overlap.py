import random
from pathlib import Path

import pytest
from extraction_corpora import create_store, open_bundled, read_records

from kpquery.extraction.model import load_model, train_model
from kpquery.extraction.training_overlap import ngrams
from kpquery.extraction.training_overlap.minhash_sketch import compute_lowest_hashes

FORMAT_1_MODEL = Path(__file__).parents[1] / "golden/release_0_1_0/kea.model"


def generate_text(seed, word_count):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("abcdefgh", k=5)) for _ in range(word_count))


def slice_words(text, start, stop=None):
    return " ".join(text.split()[start:stop])


@pytest.fixture
def match_texts(tmp_path):
    """Train, save and reload a model, and return its flag for each of `query_texts`."""

    def match_queries(training_texts, query_texts):
        texts = ["red fox. red fox. old barn, old barn.", *training_texts]
        train_model(create_store(tmp_path, texts, [["red fox"]] * len(texts)), "kea").save(
            tmp_path / "m"
        )
        return (
            load_model(tmp_path / "m")
            .flag_training_documents(create_store(tmp_path, query_texts))
            .tolist()
        )

    return match_queries


PAPER, ABSTRACT, UNSEEN = generate_text(1, 5000), generate_text(2, 80), generate_text(3, 5000)
NOTICE = generate_text(4, 400)
CASES = {
    "prefix": (slice_words(PAPER, 0, 60), True),
    "middle": (slice_words(PAPER, 2000, 2230), True),
    "suffix": (slice_words(PAPER, -230), True),
    "document with additions": (f"{UNSEEN} {PAPER} {UNSEEN}", True),
    "excerpt with additions": (
        f"{slice_words(PAPER, 0, 1500)} {slice_words(UNSEEN, 0, 1000)}",
        True,
    ),
    "abstract inside its paper": (f"A title {ABSTRACT} {UNSEEN}", True),
    "short document": ("two words", True),
    "text containing a short document": (f"two words words words words {UNSEEN}", False),
    "quotation": (f"{slice_words(PAPER, 0, 400)} {UNSEEN}", False),
    "unseen": (UNSEEN, False),
    "empty": ("", False),
}


@pytest.mark.parametrize("max_chunk_tokens", [ngrams.MAX_CHUNK_TOKENS, 3000])
def test_containment_is_detected_in_both_directions(match_texts, monkeypatch, max_chunk_tokens):
    monkeypatch.setattr(ngrams, "MAX_CHUNK_TOKENS", max_chunk_tokens)
    monkeypatch.setattr(ngrams, "CHUNK_OVERLAP_TOKENS", 20)
    flags = match_texts([PAPER, ABSTRACT, "two words"], [text for text, _ in CASES.values()])
    expected = {name: flag for name, (_, flag) in CASES.items()}
    assert dict(zip(CASES, flags, strict=True)) == expected


def test_short_phrase_is_not_recognised(match_texts):
    phrases = [slice_words(PAPER, start, start + 8) for start in range(1000, 1100)]
    assert not any(match_texts([PAPER], phrases))


def test_boilerplate_is_ignored(match_texts):
    bodies = [generate_text(seed, 200) for seed in range(10, 14)]
    queries = [NOTICE, f"{NOTICE} {slice_words(UNSEEN, 0, 50)}", bodies[0], f"{NOTICE} {bodies[0]}"]
    flags = match_texts([f"{NOTICE} {body}" for body in bodies], queries)
    assert flags == [False, False, True, True]


def test_duplicated_training_document_is_not_boilerplate(match_texts):
    assert match_texts([PAPER] * 12, [slice_words(PAPER, 0, 230), UNSEEN]) == [True, False]


def test_corpus_without_words_has_no_matches(match_texts):
    assert match_texts([PAPER], ["", "..."]) == [False, False]


def test_format_1_model_recognises_large_truncations(tmp_path):
    texts = [record["text"][: len(record["text"]) * 2 // 3] for record in read_records("tesis")]
    assert load_model(FORMAT_1_MODEL).flag_training_documents(create_store(tmp_path, texts)).all()


def test_chunking_preserves_lowest_hashes(monkeypatch):
    store = open_bundled("tesis")
    _, expected = compute_lowest_hashes(store)
    monkeypatch.setattr(ngrams, "MAX_CHUNK_TOKENS", 70)
    monkeypatch.setattr(ngrams, "CHUNK_OVERLAP_TOKENS", 20)
    assert compute_lowest_hashes(store)[1].tolist() == expected.tolist()

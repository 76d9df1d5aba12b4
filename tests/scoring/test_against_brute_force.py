"""Compare the scorer with a reference implementation that uses only Python sets."""

import random
from functools import partial

import pytest
import snowballstemmer
from brute_force import QueryGenerator, apply_strategy, generate_corpus

import kpquery
from kpquery.index import store

CELLS = ("tp", "fp", "fn", "tn")


def partition_cases(predicted, gold, all_cases):
    """Return the set of cases for each of `CELLS`."""
    return [predicted & gold, predicted - gold, gold - predicted, all_cases - predicted - gold]


def collect_positions(spans):
    return {position for span in spans for position in range(*span)}


def select_overlapping(cases, spans):
    positions = collect_positions(spans)
    return {case for case in cases if positions.intersection(range(*case))}


def count_overlap_pairs(predicted, gold):
    """Return the size of a maximum bipartite matching of overlapping spans."""
    span_by_gold = {}

    def augment_matching(span, visited):
        for gold_span in gold:
            if gold_span not in visited and span[0] < gold_span[1] and gold_span[0] < span[1]:
                visited.add(gold_span)
                matched_span = span_by_gold.get(gold_span)
                if matched_span is None or augment_matching(matched_span, visited):
                    span_by_gold[gold_span] = span
                    return True
        return False

    return sum(augment_matching(span, set()) for span in predicted)


@pytest.mark.parametrize("seed", range(12))
def test_span_gold_scores_equal_the_reference_in_every_unit(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(store, "SHARD_TOKENS", rng.choice([20, 1000]))
    reference = generate_corpus(rng, path := tmp_path / "toy.vrt")
    corpus, generator = kpquery.open(path), QueryGenerator(rng, reference)
    tokens = {(position, position + 1) for position in range(len(reference.tokens))}
    cases_by_unit = {
        "token": tokens,
        "sentence": reference.get_spans("s"),
        "document": reference.get_spans("doc"),
    }
    for _ in range(8):
        query, gold_query = generator.generate_query(1), generator.generate_query(0)
        strategy = rng.choice(["longest", "all"])
        predicted = set(apply_strategy(query.semantics, strategy))
        gold_spec, gold = rng.choice(
            [
                ("entity", reference.get_spans("entity")),
                (gold_query.text, set(apply_strategy(gold_query.semantics, "longest"))),
            ]
        )
        evaluate_query = partial(corpus.evaluate, query.text, gold_spec, strategy=strategy)

        for unit, cases in cases_by_unit.items():
            score = evaluate_query(unit=unit)
            positives = (select_overlapping(cases, spans) for spans in (predicted, gold))
            for cell, expected in zip(CELLS, partition_cases(*positives, cases), strict=True):
                assert score[cell] == len(expected)
                assert list(score.cases(cell).spans) == sorted(expected)

        tn = len(tokens) - len(collect_positions(predicted | gold))
        tp_counts = len(predicted & gold), count_overlap_pairs(predicted, gold)
        for match, tp in zip(("exact", "overlap"), tp_counts, strict=True):
            score = evaluate_query(unit="span", match=match)
            assert [score[cell] for cell in CELLS] == [tp, len(predicted) - tp, len(gold) - tp, tn]


def build_phrase_key(document_index, words):
    stemmer = snowballstemmer.stemmer("english")
    return document_index, *stemmer.stemWords([word.lower() for word in words])


@pytest.mark.parametrize("seed", range(12))
def test_keyphrase_scores_equal_the_reference(seed, open_documents, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(store, "SHARD_TOKENS", rng.choice([20, 1000]))
    vocabulary = ["cat", "cats", "Cat", "dog", "of", "the", "running", "runs"]
    documents = [rng.choices([*vocabulary, ","], k=rng.randint(0, 25)) for _ in range(8)]
    gold_lists = [
        [" ".join(rng.choices(vocabulary, k=rng.randint(1, 2))) for _ in range(rng.randint(0, 4))]
        for _ in documents
    ]
    gold_lists[rng.randrange(len(gold_lists))] = None
    corpus = open_documents(
        *(
            {"text": " ".join(words), "keyphrases": phrases}
            for words, phrases in zip(documents, gold_lists, strict=True)
        )
    )

    ngrams = [
        (index, ngram)
        for index, words in enumerate(documents)
        for length in (1, 2, 3)
        for start in range(len(words) - length + 1)
        if "," not in (ngram := words[start : start + length])
    ]
    predicted = {
        build_phrase_key(index, ngram)
        for index, ngram in ngrams
        if len(ngram) == 2 and ngram[0] in ("cat", "cats", "the")
    }
    unjudged = {key for key in predicted if gold_lists[key[0]] is None}
    gold = {
        build_phrase_key(index, phrase.split())
        for index, phrases in enumerate(gold_lists)
        for phrase in phrases or ()
    }
    candidates = {
        build_phrase_key(index, ngram)
        for index, ngram in ngrams
        if gold_lists[index] is not None and not {ngram[0], ngram[-1]} & {"of", "the"}
    }

    score = corpus.evaluate(r"cats?|the \w+")
    expected_cases = partition_cases(predicted - unjudged, gold, candidates)
    for cell, expected in zip(CELLS, expected_cases, strict=True):
        cases = score.cases(cell)
        phrases = map(str.split, cases.to_polars()["phrase"])
        keys = map(build_phrase_key, cases.documents.tolist(), phrases, strict=True)
        assert (score[cell], sorted(keys)) == (len(expected), sorted(expected))
    assert score.unjudged == len(unjudged)
    assert score.absent == len(gold - {build_phrase_key(*ngram) for ngram in ngrams})

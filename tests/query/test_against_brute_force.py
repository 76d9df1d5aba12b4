import random

import pytest
from brute_force import QueryGenerator, apply_strategy, generate_corpus

import kpquery
from kpquery.index import attribute, store, value_groups
from kpquery.query.engine import (
    filters,
    frontier,
    matcher,
    pattern_search,
    slicing,
    traversal,
    value_filters,
)


def randomize_thresholds(rng, monkeypatch):
    """Randomize the thresholds, so that a small corpus covers the code paths for large ones."""
    monkeypatch.setattr(store, "SHARD_TOKENS", rng.choice([20, 64, 1000]))
    monkeypatch.setattr(attribute, "_MIN_BITSET_FRACTION", rng.choice([0.02, 0.2, 1]))
    monkeypatch.setattr(value_groups, "_MIN_TOKENS", rng.choice([0, 1000]))
    for module in (value_groups, attribute):
        monkeypatch.setattr(module, "MIN_OPEN_LEXICON_SIZE", rng.choice([0, 1000]))
    monkeypatch.setattr(value_filters, "_MAX_COMPARED_BYTES", rng.choice([0, 12]))
    monkeypatch.setattr(value_filters, "_MAX_POSTINGS_FRACTION", rng.choice([0, 0.1, 1]))
    monkeypatch.setattr(filters, "_MAX_PROBE_FRACTION", rng.choice([0, 0.3, 2]))
    monkeypatch.setattr(filters, "MAX_SPARSE_FRACTION", rng.choice([0, 0.2, 0.6, 1000]))
    monkeypatch.setattr(matcher, "_MAX_SINGLE_PASS_CANDIDATES", rng.choice([0, 1000]))
    monkeypatch.setattr(matcher, "_MAX_DEFERRED_CANDIDATES", rng.choice([4, 1000]))
    monkeypatch.setattr(pattern_search, "_BATCH_TOKENS", rng.choice([40, 10_000]))
    monkeypatch.setattr(pattern_search, "_INITIAL_HORIZON", rng.choice([1, 3, 16]))
    monkeypatch.setattr(traversal, "_INITIAL_WINDOW", rng.choice([1, 8]))
    monkeypatch.setattr(frontier, "_MAX_BITSETS", rng.choice([1, 3, 48]))
    max_step_count = rng.choice([0, 2, 24])
    monkeypatch.setattr(traversal, "MAX_STEP_COUNT", max_step_count)
    monkeypatch.setattr(pattern_search, "MAX_STEP_COUNT", max_step_count)


def check_random_queries(rng, path, query_count, sentence_counts=(1, 3)):
    generator = QueryGenerator(rng, generate_corpus(rng, path, sentence_counts))
    corpus = kpquery.open(path, language="none")
    for _ in range(query_count):
        base_query, is_expanded = generator.generate_query(), rng.random() < 0.1
        for strategy in ("longest", "standard", "all"):
            query = (
                generator.generate_expansion(base_query, strategy) if is_expanded else base_query
            )
            hits = corpus.search(query.text, mode="cql", strategy=strategy)
            expected = (
                sorted(query.semantics)
                if is_expanded
                else apply_strategy(query.semantics, strategy)
            )
            assert list(hits.spans) == expected, (query.text, strategy)
        count = rng.randint(1, 30)
        hits = corpus.search(f"{query.text} cut {count}", mode="cql", strategy=strategy)
        assert list(hits.spans) == expected[:count], query.text


@pytest.mark.parametrize("seed", range(30))
def test_hits_equal_brute_force_for_every_construct_and_strategy(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    randomize_thresholds(rng, monkeypatch)
    check_random_queries(rng, tmp_path / "toy.vrt", 20)


@pytest.mark.parametrize("seed", range(4))
def test_slicing_one_long_document_changes_no_hit(seed, tmp_path, monkeypatch):
    rng, window_sizes, slice_shard = random.Random(seed), [], slicing.slice_shard

    def record_slices(*arguments):
        slices = slice_shard(*arguments)
        window_sizes.extend(item.window.size for item in slices)
        return slices

    randomize_thresholds(rng, monkeypatch)
    monkeypatch.setattr(store, "SHARD_TOKENS", 25)
    monkeypatch.setattr(matcher, "_MAX_UNSLICED_TOKENS", 0)
    monkeypatch.setattr(matcher, "_MAX_SINGLE_PASS_CANDIDATES", -1)
    monkeypatch.setattr(matcher, "slice_shard", record_slices)
    check_random_queries(rng, tmp_path / "toy.vrt", 12, sentence_counts=(25, 25))
    assert min(window_sizes) < 50

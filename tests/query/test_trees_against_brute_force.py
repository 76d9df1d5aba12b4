import random
from collections import Counter

import pytest
from tree_brute_force import RequestGenerator, generate_treebank

import kpquery


@pytest.mark.parametrize("seed", range(4))
def test_hits_matches_and_clusters_equal_brute_force(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    if seed % 2:  # several shards, blocks and batches
        monkeypatch.setattr("kpquery.index.store.SHARD_TOKENS", 60)
        monkeypatch.setattr("kpquery.query.grew.forest.BLOCK_TOKENS", 30)
        monkeypatch.setattr("kpquery.query.grew.joins._MAX_BATCH_ROWS", 40)
    monkeypatch.setattr("kpquery.query.grew.joins._PROBE_COST", [40, 0][seed // 2 % 2])
    text, sentences = generate_treebank(rng, 30)
    (path := tmp_path / "random.conllu").write_text(text, encoding="utf-8")
    corpus, generator, nonempty_count = kpquery.open(path), RequestGenerator(rng), 0
    for _ in range(100):
        names = rng.sample(["A", "B", "C", "D$"], rng.choice([1, 2, 2, 3]))
        pattern, node = generator.generate_block(names), rng.choice(names)
        request = f"pattern {pattern.text}"
        matches = [(s, match) for s in sentences for match in pattern.extend_match(s, {})]
        for kind in rng.choices(["with", "without"], k=rng.choice([0, 1, 1, 2])):
            block = generator.generate_block(rng.sample(["X", "Y", "Z$"], rng.randint(0, 2)), names)
            request += f" {kind} {block.text}"
            matches = [
                item for item in matches if any(block.extend_match(*item)) == (kind == "with")
            ]
        key, compute_value = generator.generate_key(names)

        hits = corpus.search(request, node=node)

        positions = sorted({s.start + match[node] - 1 for s, match in matches if match[node]})
        assert (hits.starts.tolist(), hits.match_count) == (positions, len(matches)), request
        clusters = dict(hits.frequencies(key).drop("share").iter_rows())
        assert clusters == Counter(compute_value(*item) for item in matches), (request, key)
        nonempty_count += bool(matches)
    assert nonempty_count > 40

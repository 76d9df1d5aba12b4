"""Compare tree queries on real treebanks with the answers of Grew."""

from hashlib import sha1

import numpy as np
from test_expected_answers import open_cached, read_cases


def test_counts_words_and_clusters_equal_grew(shared_directory):
    for case in read_cases(shared_directory / "cases/tree.jsonl"):
        corpus = open_cached(shared_directory / case["corpus"])
        hits = corpus.search(case["request"])
        digest = sha1("".join(f"{start}\t{start}\n" for start in hits.starts).encode()).hexdigest()
        actual = {"matches": hits.match_count, "tokens": len(hits), "sha1": digest}
        actual["node"] = corpus.compile_query(case["request"]).provenance.node
        if hits:
            sentences = corpus.store.sentences.spans.locate_positions(hits.starts)
            actual["sentences"] = len(np.unique(sentences))
        if "key" in case:
            actual["clusters"] = dict(hits.frequencies(case["key"]).drop("share").iter_rows())
        assert actual == {name: case[name] for name in actual}, case["request"]

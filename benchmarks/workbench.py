"""Time the concordance tools on a million hits, and score suggested queries on held-out text.

python benchmarks/workbench.py
"""

import sys
from functools import partial

from common import (
    DATA_DIRECTORY,
    GOLD,
    generate_large_corpus,
    measure_median_time,
    report_metric,
    time_call,
)

import kpquery

QUERIES = [".*ní", '[upos="ADP"] [upos="NOUN"]']  # each has just over a million hits
SUGGESTION_CASES = [  # train corpus, test corpus, query, gold, minimum F1
    ("UD_Czech-PUD/cs_pud-ud-test", "UD_Czech-CAC/cs_cac-ud-test", ".*í", GOLD, 0.73),
    ("UD_English-EWT/en_ewt-ud-dev", "UD_English-EWT/en_ewt-ud-test", ".*ly", '[upos="ADV"]', 0.66),
]


def report_timing(name, function, target):
    """Report the median time of `function`, and its first call, which also builds the lexicon."""
    first_ms, _ = time_call(function)
    return report_metric(
        f"{name} (first {first_ms:,.0f} ms)",
        measure_median_time(function, 3)[0],
        target,
        suffix=" ms",
    )


def benchmark_speed():
    corpus = kpquery.open(generate_large_corpus())
    for query in QUERIES:
        hits = corpus.search(query)
        print(f"{query}: {len(hits):,} hits")
        for sort_key in ("hit", "left", "right", "ending"):
            yield report_timing(f"  sort by {sort_key}", partial(hits.sorted, sort_key), 500)
        for key in ("word", "ending:3", "document"):
            yield report_timing(f"  frequencies by {key}", partial(hits.frequencies, key), 500)
        yield report_timing("  collocations", hits.collocations, 500)
    yield report_timing(
        "suggestions for .*í", partial(corpus.suggest, corpus.evaluate(".*í", GOLD)), 2000
    )


def benchmark_suggestions():
    for train_name, test_name, query, gold, target in SUGGESTION_CASES:
        train_corpus, test_corpus = (
            kpquery.open(DATA_DIRECTORY / f"data/ud/{name}.conllu")
            for name in (train_name, test_name)
        )
        suggestions = train_corpus.suggest(train_corpus.evaluate(query, gold), steps=10)
        initial_f1, final_f1 = (
            test_corpus.evaluate(text, gold).f1 for text in (query, suggestions.query)
        )
        yield report_metric(
            f"{query} after ten steps, from F1 {initial_f1:.2f}", final_f1, target, at_least=True
        )


if __name__ == "__main__":
    sys.exit(not all([*benchmark_suggestions(), *benchmark_speed()]))

"""Compare the hits and times of random queries with CQP's, on 20 million tokens.

    python benchmarks/random_queries.py [--language Turkish] [--seed 1] [--count 200]

cqp, cwb-encode and cwb-makeall must be on PATH. Both indexes are kept in KPQUERY_SCRATCH.
"""

import argparse
import os
import random
import sys
from functools import partial
from statistics import geometric_mean

import cqp
import numpy as np
from common import (
    SCRATCH_DIRECTORY,
    generate_large_corpus,
    measure_median_time,
    report_metric,
    time_call,
)
from query_generator import QueryGenerator

import kpquery
from kpquery.index.spans import Spans

INSTANT_MS = 5
MAX_MEET_DISTANCE = 10  # of two nested windows
MAX_REPEATED_MS = 200
CQP_TIMEOUT_SECONDS = 1.5


def measure_query(function):
    """Return the median time of `function`, or the time of one call if that is long."""
    milliseconds, _ = time_call(function)
    return milliseconds if milliseconds > MAX_REPEATED_MS else measure_median_time(function, 3)[0]


def compare_hits(query, hits, cqp_starts, cqp_ends):
    """Return "same", "DIFFERENT", or the name of a difference that docs/queries.md lists."""
    keys, cqp_keys = hits.starts << 32 | hits.ends, cqp_starts << 32 | cqp_ends
    if np.array_equal(keys, cqp_keys):
        return "same"
    differing_starts = np.setxor1d(keys, cqp_keys) >> 32
    if "(meet " in query:
        # CQP's window extends into the next document.
        documents, sentences = hits.store.documents.spans, hits.store.sentences.spans
        spans = Spans.from_positions(differing_starts)
        if " expand " in query:
            spans = sentences[sentences.locate_positions(differing_starts)]
        enclosing = documents[documents.locate_positions(differing_starts)]
        distances = np.minimum(spans.starts - enclosing.starts, enclosing.ends - spans.ends)
        # CQP also omits a hit whose window starts before the corpus.
        is_subset = np.isin(keys[hits.starts >= MAX_MEET_DISTANCE], cqp_keys).all()
        if distances.max() < MAX_MEET_DISTANCE and is_subset:
            return "documents"
    return "DIFFERENT"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--language", default="Turkish")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=200)
    arguments = parser.parse_args()
    os.environ["KPQUERY_CACHE"] = str(SCRATCH_DIRECTORY / "cache")
    source = generate_large_corpus(arguments.language)
    corpus, process = kpquery.open(source), cqp.CqpProcess(cqp.get_index(source))
    generator = QueryGenerator(corpus.store, random.Random(arguments.seed))
    speedups, slow_count, refused_count, different_count = [], 0, 0, 0
    print(f"{'hits':>11} {'kpquery':>9} {'CQP, ms':>9}")
    while len(speedups) + refused_count < arguments.count:
        query, strategy = generator.generate_query()
        process.set_strategy(strategy)
        cqp_ms, is_answered = time_call(
            partial(process.is_answered_within, query, CQP_TIMEOUT_SECONDS)
        )
        if not is_answered:
            print(f"CQP takes over {CQP_TIMEOUT_SECONDS} s, so another is drawn: {query}")
            continue
        if cqp_ms < MAX_REPEATED_MS:
            cqp_ms, _ = measure_median_time(partial(process.count_hits, query), 3)
        try:
            hits = corpus.search(query, strategy=strategy)
        except kpquery.KpqueryError as error:
            refused_count += 1
            print(f"REFUSED {strategy} {query}: {error}")
            continue
        kpquery_ms = measure_query(partial(corpus.search, query, strategy=strategy))
        agreement = compare_hits(query, hits, *process.load_hits())
        is_slow = kpquery_ms > max(cqp_ms, INSTANT_MS)
        speedups.append(cqp_ms / kpquery_ms)
        slow_count, different_count = slow_count + is_slow, different_count + agreement.isupper()
        times = f"{len(hits):11,} {kpquery_ms:9.2f} {cqp_ms:9.1f} {speedups[-1]:7.1f}×"
        print(
            times, "SLOW" if is_slow else "    ", f"{agreement:9} {strategy:8}", query, flush=True
        )
    process.close()
    print(f"Geometric mean: {geometric_mean(speedups):.1f} times as fast as CQP")
    results = [
        report_metric(f"Slower than both CQP and {INSTANT_MS} ms", slow_count, 0),
        report_metric("Refused", refused_count, 0),
        report_metric("With other hits than CQP's", different_count, 0),
    ]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()

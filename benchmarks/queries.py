"""Time indexing and searching of 20 million tokens, beside CQP.

    python benchmarks/queries.py [LANGUAGE...]      default: Czech English Spanish

cqp, cwb-encode and cwb-makeall must be on PATH. A time is the median of five calls after a warm-up.
Each call parses the query and returns the positions of all hits; no result is cached between calls.
"""

import os
import random
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import cqp
from common import (
    GOLD,
    SCRATCH_DIRECTORY,
    generate_large_corpus,
    load_speed_cases,
    measure_median_time,
    report_metric,
    time_call,
)

import kpquery

MIN_COMPARED_MS = 5  # of CQP, for the minimum speedup
# The kinds of query in speed.jsonl, with each language's words and tags.
QUERY_TEMPLATES = [
    '[word="{rare}"]',
    '[word="{frequent}"]',
    '[word=".*{suffix}"]',
    '[word="{prefix}.*"]',
    '[word="{stem}.*"%c]',
    '[word=".*{suffix}" & upos="NOUN"]',
    "[{tag}]",
    '[upos!="PUNCT"]',
    '[upos="{modifier}"] [upos="NOUN"]',
    '[upos="{modifier}"]+ [upos="NOUN"]',
    '[upos="NOUN"] []{{0,3}} [upos="VERB"] within s',
    '([upos="ADJ"] [upos="NOUN"]) | ([upos="NOUN"] [upos="ADP"] [upos="NOUN"])',
    '[upos="ADP"]? [upos="ADJ"]* [upos="NOUN"]',
    '[upos="{modifier}"] [lemma="{noun}"]',
]
TEMPLATE_FIELDS = ("rare", "frequent", "suffix", "prefix", "stem", "tag", "modifier", "noun")
TEMPLATE_VALUES = {
    "English": ("Kennedy", "the", "s", "co", "americ", 'xpos="VB.*"', "ADJ", "service"),
    "Spanish": (
        "Kennedy",
        "de",
        "a",
        "pr",
        "nacion",
        'feats=".*Gender=Fem.*"',
        "DET",
        "presidente",
    ),
}


def list_queries(language):
    """Return each query with its expected hit count, which is None if CQP's is used."""
    if language == "Czech":
        return {case["query"]: case["hits"] for case in load_speed_cases()}
    values = dict(zip(TEMPLATE_FIELDS, TEMPLATE_VALUES[language], strict=True))
    return dict.fromkeys(template.format(**values) for template in QUERY_TEMPLATES)


def measure_directory_bytes(directory):
    return sum(file.stat().st_size for file in directory.rglob("*") if file.is_file())


def benchmark_indexing(source, cwb_directory):
    """Index `source` with both tools, and return the corpus and whether each target is met."""
    cwb_ms, _ = time_call(partial(cqp.encode_corpus, source, cwb_directory))
    indexing_ms, corpus = time_call(partial(kpquery.open, source))
    print(f"\n{source.name}: indexing {indexing_ms / 1000:.1f} s; CWB {cwb_ms / 1000:.1f} s")
    megabytes, cwb_megabytes = (
        measure_directory_bytes(d) / 1e6 for d in (corpus.store.directory, cwb_directory)
    )
    reopening_ms, _ = measure_median_time(partial(kpquery.open, source))
    return corpus, [
        report_metric("Indexing speedup", cwb_ms / indexing_ms, 6, at_least=True, suffix="×"),
        report_metric("Index", megabytes, cwb_megabytes, suffix=" MB"),
        report_metric("Reopening", reopening_ms, 100, suffix=" ms"),
    ]


def benchmark_queries(corpus, cwb_directory, queries):
    process, speedups, compared_speedups = cqp.CqpProcess(cwb_directory), [], []
    print(f"{'query':76} {'hits':>11} {'kpquery':>9} {'CQP, ms':>9}")
    for query, expected_count in queries.items():
        kpquery_ms, hits = measure_median_time(partial(corpus.search, query))
        cqp_ms, _ = measure_median_time(partial(process.count_hits, query))
        if expected_count is None:  # no hit of kpquery crosses documents
            expected_count = process.count_hits(
                query if "within" in query else f"{query} within doc"
            )
        if not len(hits.starts) == len(hits.ends) == expected_count:
            sys.exit(f"{query}: expected {expected_count:,} hits, got {len(hits):,}")
        speedups.append(speedup := cqp_ms / kpquery_ms)
        if cqp_ms > MIN_COMPARED_MS:
            compared_speedups.append(speedup)
        print(
            f"{query:76} {len(hits):11,} {kpquery_ms:9.2f} {cqp_ms:9.1f} {speedup:7.1f}×",
            flush=True,
        )
    process.close()
    print(f"Geometric mean without the rare word: {geometric_mean(speedups[1:]):.1f}×")
    return [
        report_metric("Geometric mean", geometric_mean(speedups), 30, at_least=True, suffix="×"),
        report_metric(
            f"Minimum where CQP takes over {MIN_COMPARED_MS} ms",
            min(compared_speedups),
            3,
            at_least=True,
            suffix="×",
        ),
    ]


def benchmark_scoring(corpus, directory):
    first_score_ms, _ = time_call(lambda: corpus.evaluate(".*í", GOLD))
    rng, phrases = random.Random(1), set()
    while len(phrases) < 100_000:
        start = rng.randrange(len(corpus) - 3)
        words = corpus.store.word.get_values(range(start, start + rng.randint(1, 3)))
        if all(map(str.isalpha, words)):
            phrases.add(" ".join(words))
    (path := directory / "phrases.txt").write_text("\n".join(sorted(phrases)), encoding="utf-8")
    phrase_list_ms, _ = measure_median_time(
        lambda: corpus.evaluate(f"@{path}", '[upos="ADJ"]* [upos="NOUN"]', mode="phrase"), 3
    )
    return [
        report_metric("Scoring .*í, and finding its gold", first_score_ms, 300, suffix=" ms"),
        report_metric("Matching and scoring 100,000 phrases", phrase_list_ms, 2000, suffix=" ms"),
    ]


def benchmark_czech():
    source = generate_large_corpus("Czech")
    with tempfile.TemporaryDirectory(dir=SCRATCH_DIRECTORY) as name:
        os.environ["KPQUERY_CACHE"] = str((directory := Path(name)) / "cache")
        corpus, results = benchmark_indexing(source, directory / "cwb")
        results += benchmark_queries(corpus, directory / "cwb", list_queries("Czech"))
        return results + benchmark_scoring(corpus, directory)


def benchmark_language(language):
    print(f"\n{language}")
    os.environ["KPQUERY_CACHE"] = str(SCRATCH_DIRECTORY / "cache")
    source = generate_large_corpus(language)
    return benchmark_queries(kpquery.open(source), cqp.get_index(source), list_queries(language))


def main():
    results = []
    for language in sys.argv[1:] or ["Czech", *TEMPLATE_VALUES]:
        results += benchmark_czech() if language == "Czech" else benchmark_language(language)
    sys.exit(not all(results))


if __name__ == "__main__":
    main()

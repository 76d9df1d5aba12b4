"""Time tree queries against loops over udapi's loaded trees, and on 20 million words.

    python benchmarks/trees.py PYTHON [--small]

PYTHON is an interpreter that has udapi. `--small` skips the 20 million words. Both corpora repeat
UD English EWT. A time covers parsing, binding, matching and listing the hits, on a loaded index.
"""

import argparse
import json
import subprocess
import sys
from functools import partial
from statistics import geometric_mean

import udapi_loops
from common import DATA_DIRECTORY, SCRATCH_DIRECTORY, measure_median_time, report_metric, time_call

import kpquery

EWT_WORDS = 50_241
TYPING_MILLISECONDS = 200


def generate_treebank(word_count):
    path = SCRATCH_DIRECTORY / f"ewt-{word_count}.conllu"
    if not path.exists():
        SCRATCH_DIRECTORY.mkdir(parents=True, exist_ok=True)
        sources = sorted(DATA_DIRECTORY.glob("data/ud/UD_English-EWT/*.conllu"))
        text = b"".join(source.read_bytes() for source in sources)
        with (partial_path := path.with_suffix(".part")).open("wb") as file:
            for copy in range(round(word_count / EWT_WORDS)):
                file.write(text.replace(b"# newdoc id = ", b"# newdoc id = %d-" % copy))
        partial_path.rename(path)
    return path


def open_treebank(path):
    corpus = kpquery.open(path, language="en")
    milliseconds, _ = time_call(partial(corpus.search, "pattern { V -[obj]-> O }"))
    print(f"{len(corpus):,} words; the first request, which loads the trees: {milliseconds:.0f} ms")
    return corpus


def time_request(corpus, request):
    return measure_median_time(lambda: corpus.search(request).match_count)


def compare_with_udapi(python):
    path = generate_treebank(1_000_000)
    baselines = json.loads(subprocess.check_output([python, udapi_loops.__file__, path]))
    corpus, ratios = open_treebank(path), []
    for request, (udapi_milliseconds, expected_count) in baselines.items():
        milliseconds, match_count = time_request(corpus, request)
        if match_count != expected_count:
            sys.exit(f"{request}: {match_count:,} matches, but udapi has {expected_count:,}")
        ratios.append(udapi_milliseconds / milliseconds)
        print(f"{milliseconds:6.1f} ms, udapi {udapi_milliseconds:4.0f} ms  {request}")
    return [
        report_metric("speed-up, geometric mean", geometric_mean(ratios), 10, at_least=True),
        report_metric("speed-up, minimum", min(ratios), 2, at_least=True),
    ]


def time_large_corpus():
    corpus, durations = open_treebank(generate_treebank(20_000_000)), []
    for request in udapi_loops.LOOPS:
        durations.append(time_request(corpus, request)[0])
        print(f"{durations[-1]:6.0f} ms  {request}")
    return report_metric("slowest request", max(durations), TYPING_MILLISECONDS, suffix=" ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("--small", action="store_true")
    arguments = parser.parse_args()
    results = compare_with_udapi(arguments.python)
    if not arguments.small:
        results.append(time_large_corpus())
    sys.exit(not all(results))

"""Time the slowest features on 20 million tokens, beside release 0.1.0.

    BASELINE_PYTHON=/path/to/python python benchmarks/corners.py [NAME...]

`BASELINE_PYTHON` is an interpreter that has the release installed. Each time is that of a first
call in a new process, on an index that exists: the median of three interleaved runs.
"""

import os
import subprocess
import sys
from statistics import median

from common import SCRATCH_DIRECTORY, compile_package, generate_large_corpus, report_metric

MIN_SPEEDUP = 4
QUERY, GOLD = ".*[dt][ae]", '[feats=".*Case=Loc.*"]'
CQL = '[upos="ADJ"]* [upos="NOUN"] []{0,3} [upos="VERB"] within s'
CALLS = {
    "keyphrase-unit": f"corpus.evaluate({CQL!r}, {GOLD!r}, unit='keyphrase')",
    "text-query": r"corpus.search(r'\d+ yıl', mode='text')",
    "print": "hits.to_polars()",
    "export": "corpus.export(hits, directory + '/hits.csv')",
    "draw": f"corpus.judging().hits({QUERY!r}, size=50).lines",
    "sort-left": "hits.sorted('left')",
    "sort-ending": "hits.sorted('ending')",
}
PROGRAM = f"""
import os, sys, tempfile, time
with tempfile.TemporaryDirectory() as directory:
    os.environ["KPQUERY_HOME"] = directory
    import kpquery
    corpus = kpquery.open(sys.argv[1])
    corpus.evaluate({CQL!r}, {GOLD!r})
    hits = corpus.search({QUERY!r})
    start_time = time.perf_counter()
    eval(sys.argv[2])
    print(time.perf_counter() - start_time)
"""


def time_in_process(python, source, call):
    """Return the seconds that `call` takes in a new process of the interpreter `python`."""
    is_baseline = python != sys.executable
    cache_directory = SCRATCH_DIRECTORY / ("baseline-cache" if is_baseline else "cache")
    environment = os.environ | {"KPQUERY_CACHE": str(cache_directory)}
    command = [python, "-I" if is_baseline else "-P", "-c", PROGRAM, source, call]
    return float(subprocess.check_output(command, env=environment))


def main():
    compile_package()
    source, results = generate_large_corpus("Turkish"), []
    pythons = os.environ["BASELINE_PYTHON"], sys.executable
    for name in sys.argv[1:] or CALLS:
        runs = [
            [time_in_process(python, source, CALLS[name]) for python in pythons] for _ in range(3)
        ]
        baseline_seconds, seconds = map(median, zip(*runs, strict=True))
        label = f"{name}, {seconds:.2f} s against {baseline_seconds:.2f} s"
        results.append(
            report_metric(label, baseline_seconds / seconds, MIN_SPEEDUP, at_least=True, suffix="×")
        )
    sys.exit(not all(results))


if __name__ == "__main__":
    main()

"""Check that a corpus that is one document of 20 million tokens is searched on every core.

python benchmarks/one_document.py
"""

import os
import sys
import time
from functools import partial

from common import SCRATCH_DIRECTORY, generate_large_corpus, measure_median_time, report_metric

import kpquery
from kpquery.jobs import Job

QUERIES = ['[word=".*a.*"] [lemma=".*e.*"]+', 'a:[upos="NOUN"] []{0,5} b:[] :: a.lemma = b.lemma']


def generate_document():
    if not (path := SCRATCH_DIRECTORY / "one-document.vrt").exists():
        with generate_large_corpus("English").open("rb") as source, path.open("wb") as output:
            output.writelines(line for line in source if not line.startswith((b"<doc", b"</doc")))
    return path


def main():
    os.environ["KPQUERY_CACHE"] = str(SCRATCH_DIRECTORY / "cache")
    corpus, results = kpquery.open(generate_document()), []
    for query in QUERIES:
        one_worker_ms, _ = measure_median_time(partial(corpus.search, query, job=Job(workers=1)), 3)
        start_time, cpu_start_time = time.perf_counter(), time.process_time()
        milliseconds, _ = measure_median_time(partial(corpus.search, query), 3)
        core_count = (time.process_time() - cpu_start_time) / (time.perf_counter() - start_time)
        label = f"{query}: {milliseconds:.0f} ms, {one_worker_ms:.0f} with one worker; busy cores"
        results.append(report_metric(label, core_count, 1.5, at_least=True))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()

"""Measure the accuracy and speed of the extractors.

    python benchmarks/extraction.py [accuracy] [process] [workers]

accuracy  macro F1@10 on each test split, trained on its train split and as shipped
process   CPU seconds of a process with an empty cache, compared with yake-rust if YAKE_PYTHON
          names an interpreter that has it
workers   speedup of a process with two workers, on many documents and on one long one
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from collections import deque
from functools import partial
from pathlib import Path
from statistics import mean, median

import numpy as np
from common import DATA_DIRECTORY, compile_package, load_keyphrase_split, time_call

import kpquery
from kpquery.extraction.model import load_shipped_model
from kpquery.jobs import map_in_threads
from kpquery.options import EXTRACTORS

DATASETS = ["cacic", "kea-fao-es", "theses100", "SemEval2010", "Inspec"]
TIMED_SPLITS = ["cacic.train"]
MIN_F1 = {"ranker, trained": 26, "ranker, shipped": 20}
MIN_SPEEDUP_OVER_YAKE = {"kea": 8, "ranker": 3}
MIN_PARALLEL_SPEEDUP = 1.5
REPEAT_COUNT = 3
YAKE_SCRIPT = """
import json, sys, yake_rust
documents = [json.loads(line) for line in open(sys.argv[1], encoding="utf-8")]
yake = yake_rust.Yake(language=documents[0]["language"], ngrams=3)
for document in documents:
    print(json.dumps(yake.get_n_best(document["text"], n=10)))
"""


def format_target(value, minimum):
    if minimum is None:
        return ""
    return f"  (target {minimum}: {'met' if value >= minimum else 'MISSED'})"


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def compute_f1_at_10(corpus, model):
    """Return macro F1@10 over all documents, which is how the other tools are scored.

    `kpquery eval` would exclude the one paper of cacic.test that is also in cacic.train.
    """
    extraction = corpus.extract(model=model)
    extraction.trained_on[:] = False
    tp, _, fn = corpus.evaluate(extraction).by_document
    return 100 * float((2 * tp / (10 + tp + fn)).mean())


def benchmark_accuracy(_scratch_directory):
    directory = DATA_DIRECTORY / "data/keyphrases"
    splits = [
        [kpquery.open(directory / f"{name}.{split}.jsonl.gz") for split in ("train", "test")]
        for name in DATASETS
    ]
    print(f"{'macro F1@10':16}" + "".join(f"{name:>13}" for name in [*DATASETS, "mean"]))
    for extractor in EXTRACTORS:
        shipped_model = load_shipped_model(extractor)
        scores_by_model = {
            "trained": [compute_f1_at_10(test, train.train(extractor)) for train, test in splits],
            "shipped": [compute_f1_at_10(test, shipped_model) for _, test in splits],
        }
        for model_kind, scores in scores_by_model.items():
            label = f"{extractor}, {model_kind}"
            cells = "".join(f"{score:13.2f}" for score in [*scores, mean(scores)])
            print(f"{label:16}{cells}{format_target(mean(scores), MIN_F1.get(label))}")


def measure_cpu_seconds(command, scratch_directory):
    with tempfile.TemporaryDirectory(dir=scratch_directory) as cache_directory:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        environment = os.environ | {"KPQUERY_CACHE": cache_directory}
        subprocess.run(command, env=environment, capture_output=True, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def benchmark_process(scratch_directory):
    compile_package()
    for name in TIMED_SPLITS:
        records = load_keyphrase_split(name)
        path = write_jsonl(scratch_directory / f"{name}.jsonl", records)
        print(f"{name}, {sum(len(record['text'].split()) for record in records):,} words")
        prefix = [sys.executable, "-m", "kpquery", "extract", path, "--format", "jsonl"]
        commands = {name: [*prefix, "--extractor", name] for name in MIN_SPEEDUP_OVER_YAKE}
        if yake_python := os.environ.get("YAKE_PYTHON"):  # yake-rust has no Python 3.15 build
            commands["yake-rust"] = [yake_python, "-c", YAKE_SCRIPT, path]
        timings = {tool: [] for tool in commands}
        # Interleave the commands, so that drift in the machine's speed affects them equally.
        for _ in range(REPEAT_COUNT):
            for tool, command in commands.items():
                timings[tool].append(measure_cpu_seconds(command, scratch_directory))
        median_seconds = {tool: median(seconds) for tool, seconds in timings.items()}
        yake_seconds = median_seconds.pop("yake-rust", None)
        print(
            f"  {'yake-rust':10}"
            + (f"{yake_seconds:6.2f} s" if yake_seconds else "YAKE_PYTHON is not set")
        )
        for extractor, seconds in median_seconds.items():
            line = f"  {extractor:10}{seconds:6.2f} s"
            if yake_seconds:
                speedup = yake_seconds / seconds
                line += f"{speedup:6.1f}×{format_target(speedup, MIN_SPEEDUP_OVER_YAKE[extractor])}"
            print(line)


def measure_max_speedup():
    """Return the speedup of two threads on independent sorts, as an upper bound."""
    arrays = [np.random.default_rng(1).random(130_000)] * 200

    def time_sorting(thread_count):
        return time_call(lambda: deque(map_in_threads(np.sort, arrays, thread_count), 0))[0]

    return time_sorting(1) / time_sorting(2)


def compare_worker_counts(path, extractor):
    """Time `kpquery extract` on the indexed corpus `path`, as a process with each worker count."""
    command = [sys.executable, "-m", "kpquery", "extract", path, "--format", "jsonl"]
    command += ["--extractor", extractor, "--run"]
    commands = [[*command, "sequential"], [*command, "parallel", "--workers", "2"]]
    timings, max_speedups = [], []
    for _ in range(2 * REPEAT_COUNT):
        runs = [
            time_call(partial(subprocess.run, c, capture_output=True, check=True)) for c in commands
        ]
        if runs[0][1].stdout != runs[1][1].stdout:
            sys.exit(f"{extractor}: the parallel run differs from the sequential run")
        timings.append([milliseconds / 1000 for milliseconds, _ in runs])
        max_speedups.append(measure_max_speedup())
    sequential_seconds, parallel_seconds = np.median(timings, axis=0)
    speedup = sequential_seconds / parallel_seconds
    print(
        f"  {extractor:8}{sequential_seconds:7.3f} s with one,{parallel_seconds:7.3f} s with two:"
        f" {speedup:.2f}×{format_target(speedup, MIN_PARALLEL_SPEEDUP)}"
    )
    print(f"  {'':8}upper bound, from interleaved array sorting: {median(max_speedups):.2f}×")


def benchmark_workers(scratch_directory):
    papers = load_keyphrase_split("cacic.train")
    long_text = " ".join("\n\n".join(paper["text"] for paper in papers).split(" ")[:1_100_000])
    records_by_label = {
        f"{len(papers)} documents": papers,
        "one document": [{"id": "long", "language": "es", "text": long_text}],
    }
    for label, records in records_by_label.items():
        path = write_jsonl(scratch_directory / f"{label}.jsonl", records)
        print(f"{label}, {len(kpquery.open(path)):,} tokens")
        for extractor in EXTRACTORS:
            compare_worker_counts(path, extractor)


def main():
    benchmarks = {
        "accuracy": benchmark_accuracy,
        "process": benchmark_process,
        "workers": benchmark_workers,
    }
    if not set(sys.argv[1:]) <= set(benchmarks):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch_directory:
        os.environ["KPQUERY_CACHE"] = scratch_directory
        for name in sys.argv[1:] or benchmarks:
            benchmarks[name](Path(scratch_directory))


if __name__ == "__main__":
    main()

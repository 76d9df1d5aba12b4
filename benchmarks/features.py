"""Time every feature in the library, the command line and the UI, on a small and a large input.

    python benchmarks/features.py

No parameter was tuned on the inputs: a Turkish treebank, 20 million tokens that are sampled from
it, and two keyphrase test splits. Library times are those of a first call, on an open corpus.
The command line and the UI run as processes, the UI in a pseudo-terminal of 160×50.
"""

import os
import pty
import select
import subprocess
import sys
import tempfile
import termios
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

from common import (
    DATA_DIRECTORY,
    compile_package,
    generate_large_corpus,
    measure_command,
    report_metric,
    time_call,
)

import kpquery
from kpquery.annotations.keyword_gold import get_keyword_gold
from kpquery.jobs import Job

QUERY, GOLD, PINNED_QUERY = ".*[dt][ae]", '[feats=".*Case=Loc.*"]', ".*d[ae]"
CQL = '[upos="ADJ"]* [upos="NOUN"] []{0,3} [upos="VERB"] within s'
SCORING_ARGUMENTS = [QUERY, "--gold", GOLD]
KEY_DELAY_SECONDS = 2  # lets the work started by the previous key finish
UI_TIMEOUT_SECONDS = 60
F2, F3, F4, F7, F8, F9 = "\x1bOQ", "\x1bOR", "\x1bOS", "\x1b[18~", "\x1b[19~", "\x1b[20~"


def list_query_features(corpus, output_directory):
    """Yield each feature's name, library call and command arguments."""
    score, hits = corpus.evaluate(QUERY, GOLD), corpus.search(QUERY)
    count_arguments = ["--format", "count"]
    yield "info", corpus.info, ["info"]
    for mode, query in {
        "regex": QUERY,
        "cql": CQL,
        "phrase": "bir gün; ev",
        "text": r"\d+ yıl",
    }.items():
        yield (
            f"search, {mode}",
            partial(corpus.search, query, mode=mode),
            ["search", query, "--mode", mode, *count_arguments],
        )
    for unit in ("token", "span", "sentence", "document", "keyphrase"):
        yield (
            f"score {unit}s",
            partial(corpus.evaluate, CQL, GOLD, unit=unit),
            ["eval", CQL, "--gold", GOLD, "--unit", unit],
        )
    yield (
        "score by overlap",
        lambda: corpus.evaluate(CQL, GOLD, unit="span", match="overlap"),
        ["eval", CQL, "--gold", GOLD, "--unit", "span", "--match", "overlap"],
    )
    yield "intervals", score.intervals, ["eval", *SCORING_ARGUMENTS, "--intervals"]
    yield (
        "scores by document",
        lambda: corpus.breakdown(score),
        ["eval", *SCORING_ARGUMENTS, "--by", "document"],
    )
    yield "sort", lambda: hits.sorted("left"), ["search", QUERY, "--sort", "left", *count_arguments]
    yield "sample", lambda: hits.sample(100, 1), ["search", QUERY, "--sample", 100]
    yield "frequencies", lambda: hits.frequencies("lemma"), ["frequencies", QUERY, "--by", "lemma"]
    yield "collocations", hits.collocations, ["collocations", QUERY]
    yield "suggest", lambda: corpus.suggest(score), ["suggest", *SCORING_ARGUMENTS]
    yield (
        "diff",
        lambda: corpus.contrast(QUERY, PINNED_QUERY, GOLD),
        ["diff", *SCORING_ARGUMENTS, "--against", PINNED_QUERY],
    )
    yield (
        "export every hit",
        lambda: corpus.export(hits, output_directory / "a.csv"),
        ["search", QUERY, "-o", output_directory / "b.csv"],
    )
    yield "print every hit", hits.to_polars, ["search", QUERY]
    yield (
        "report",
        lambda: corpus.report(score),
        ["report", *SCORING_ARGUMENTS, "-o", output_directory / "a.html"],
    )
    yield (
        "draw hits to judge",
        lambda: corpus.judging().hits(QUERY, size=50).lines,
        ["judge", QUERY, "--export", output_directory / "c.csv"],
    )


def list_extraction_features(corpus, output_directory):
    for name in ("kea", "ranker"):
        yield f"extract, {name}", partial(corpus.extract, name), ["extract", "--extractor", name]
        yield (
            f"train, {name}",
            partial(corpus.train, name),
            ["train", "--extractor", name, "-o", output_directory / name],
        )
    extraction = corpus.extract("kea")
    keywords = dict(enumerate(get_keyword_gold(corpus.store).phrase_lists))
    yield (
        "score an extraction",
        lambda: corpus.evaluate(extraction).to_dict(),
        ["eval", "--extractor", "kea"],
    )
    yield "explain", lambda: extraction.explain(keywords, Job()), ["explain", "--extractor", "kea"]
    yield "compare", lambda: corpus.compare().to_dict(), ["compare"]


@contextmanager
def start_ui(*arguments):
    """Yield a function that sends keys and returns the milliseconds until a text is printed."""
    master_fd, slave_fd = pty.openpty()
    termios.tcsetwinsize(slave_fd, (50, 160))
    command = [sys.executable, "-m", "kpquery", *map(str, arguments)]
    process = subprocess.Popen(command, stdin=slave_fd, stdout=slave_fd, stderr=slave_fd)

    def time_keys(keys, expected_text, delay_seconds=KEY_DELAY_SECONDS):
        deadline = time.monotonic() + (delay_seconds if keys else 0)
        while (remaining_seconds := deadline - time.monotonic()) > 0:
            if select.select([master_fd], [], [], remaining_seconds)[0]:
                os.read(master_fd, 1 << 16)
        start_time, output = time.perf_counter(), b""
        os.write(master_fd, keys.encode())
        while expected_text.encode() not in output:
            is_readable = select.select([master_fd], [], [], UI_TIMEOUT_SECONDS)[0]
            if not is_readable or time.perf_counter() > start_time + UI_TIMEOUT_SECONDS:
                sys.exit(f"the UI did not print {expected_text!r} within {UI_TIMEOUT_SECONDS} s")
            output = output[-100:] + os.read(master_fd, 1 << 16)
        return 1000 * (time.perf_counter() - start_time)

    try:
        yield time_keys
    finally:
        process.kill()
        process.wait()


def time_query_keys(path):
    with start_ui(path, "--gold", GOLD, "--query", QUERY + "|.*ak") as time_keys:
        yield "start, to the first table", time_keys("", "Precision")
        yield "type", time_keys("i", "Scored in")
        yield "next cell", time_keys(F3, "False positives")
        yield "frequencies", time_keys(F7, "%")
        yield "suggest", time_keys(F8, "Held out")
        yield "draw hits to judge", time_keys(F9, "unsure")


def time_extraction_keys(path):
    with start_ui(path) as time_keys:
        time_keys("", "tokens")
        yield "all three runs, scored", time_keys(F2, "k = 10")
        yield "move k", time_keys("+", "k = 11")
        yield "the table of runs", time_keys(F4, "matches")


def print_timings(list_features, time_ui_keys, paths):
    columns = []
    for path in paths:
        with tempfile.TemporaryDirectory() as output_directory:
            rows = {"index": (time_call(partial(kpquery.open, path))[0], None)}
            corpus = kpquery.open(path)
            for name, call, (command, *arguments) in list_features(corpus, Path(output_directory)):
                rows[name] = (
                    time_call(call)[0],
                    1000 * measure_command(command, path, *arguments).seconds,
                )
        columns.append((f"{len(corpus):,} tokens", rows, dict(time_ui_keys(path))))
    print(f"\n{'ms':28}" + "".join(f"{size:>20}" for size, _, _ in columns))
    print(" " * 28 + "   library   command" * len(columns))
    for name in columns[0][1]:
        cells = (f"{ms:10,.0f}" if ms else " " * 10 for _, rows, _ in columns for ms in rows[name])
        print(f"{name:28}" + "".join(cells), flush=True)
    for name in columns[0][2]:
        print(
            f"UI: {name:24}" + "".join(f"{key_times[name]:20,.0f}" for _, _, key_times in columns)
        )


def benchmark_startup(treebank):
    def time_first_input():
        with start_ui(treebank) as time_keys:
            return time_keys("", "Query") + time_keys("xyzzy", "xyzzy", delay_seconds=0)

    return [
        report_metric(
            "--help", median(measure_command("--help").seconds for _ in range(5)), 0.25, suffix=" s"
        ),
        report_metric(
            "eval",
            median(measure_command("eval", treebank, *SCORING_ARGUMENTS).seconds for _ in range(5)),
            0.7,
            suffix=" s",
        ),
        report_metric(
            "UI accepts input",
            median(time_first_input() for _ in range(5)) / 1000,
            1.5,
            suffix=" s",
        ),
    ]


def main():
    compile_package()
    treebank, keyphrase_directory = (
        DATA_DIRECTORY / "data/ud/UD_Turkish-BOUN",
        DATA_DIRECTORY / "data/keyphrases",
    )
    with (
        tempfile.TemporaryDirectory() as cache_directory,
        tempfile.TemporaryDirectory() as home_directory,
    ):
        os.environ.update(KPQUERY_CACHE=cache_directory, KPQUERY_HOME=home_directory)
        print_timings(
            list_query_features, time_query_keys, [treebank, generate_large_corpus("Turkish")]
        )
        split_paths = [
            keyphrase_directory / f"{name}.test.jsonl.gz" for name in ("theses100", "kea-fao-es")
        ]
        print_timings(list_extraction_features, time_extraction_keys, split_paths)
        print()
        sys.exit(not all(benchmark_startup(treebank)))


if __name__ == "__main__":
    main()

"""Time a keystroke, the UI's start and a short command, each interleaved with its baseline.

    python benchmarks/keystrokes.py [typing] [start] [search] [--corpus PATH]

The UI and bare_app.py run as processes in a pseudo-terminal. The queries of speed.jsonl, and some
regular expressions, are typed a character at a time, with a gold. A keystroke ends with the last
byte of its result. Most prefixes of a CQL query are syntax errors, so the keystrokes that produce
a table are also reported separately.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import (
    GOLD,
    compile_package,
    generate_large_corpus,
    load_speed_cases,
    report_metric,
    time_call,
)
from terminal import KPQUERY_COMMAND, Terminal

import kpquery

PATTERNS = [".*í", ".*(ní|tí)(m|ch|mi)?", r"\p{Lu}.* .*ová"]
BARE_COMMAND = [sys.executable, Path(__file__).with_name("bare_app.py")]
TABLE_TEXT, RESULT_PATTERN = "Scored in", "Scored in|▲|✗"
CLEAR_INPUT = "\x15"
SETTLE_SECONDS = 1.5  # lets one app's background work end before the other is timed
RUN_COUNT = 15


def report_ratio(name, times, baseline_times, target):
    median, baseline = np.median(times), np.median(baseline_times)
    label = f"{name}: median {median:.1f} ms (95%: {np.percentile(times, 95):.1f})"
    return report_metric(
        f"{label} against {baseline:.1f} ms", median / baseline, target, suffix="×"
    )


def build_ui_command(path):
    kpquery.open(path)  # builds the index
    return [*KPQUERY_COMMAND, path, "--gold", GOLD, "--query", PATTERNS[0]]


def type_query(terminal, query, pattern):
    """Yield the milliseconds of each character of `query`, and whether it produced a table."""
    for character in query:
        terminal.send_keys(character)
        yield terminal.wait_for_output(pattern), TABLE_TEXT.encode() in terminal.output
    terminal.send_keys(CLEAR_INPUT)
    terminal.discard_output(SETTLE_SECONDS)


def benchmark_typing(get_corpus):
    keystrokes, bare_times = [], []
    with Terminal(*build_ui_command(get_corpus())) as ui, Terminal(*BARE_COMMAND) as bare:
        for terminal, pattern in ((ui, TABLE_TEXT), (bare, "Ready")):
            terminal.wait_for_output(pattern)
            terminal.send_keys(CLEAR_INPUT)
            terminal.discard_output(SETTLE_SECONDS)
        for query in [*(case["query"] for case in load_speed_cases()), *PATTERNS]:
            keystrokes += type_query(ui, query, RESULT_PATTERN)
            bare_times += (milliseconds for milliseconds, _ in type_query(bare, query, "Echo"))
    times = [milliseconds for milliseconds, _ in keystrokes]
    table_times = [milliseconds for milliseconds, is_table in keystrokes if is_table]
    yield report_ratio(f"all {len(times)} keystrokes", times, bare_times, 1.5)
    yield report_ratio(f"the {len(table_times)} that show a table", table_times, bare_times, 1.5)


def time_interleaved(*timers):
    """Return `RUN_COUNT` results of each of `timers`, after a warm-up round."""
    return np.array([[timer() for timer in timers] for _ in range(RUN_COUNT + 1)])[1:].T


def time_start(command, pattern):
    with Terminal(*command) as terminal:
        return terminal.wait_for_output(pattern, quiet_seconds=0)


def benchmark_start(get_corpus):
    bare_times, demo_times, corpus_times = time_interleaved(
        partial(time_start, BARE_COMMAND, "Ready"),
        partial(time_start, KPQUERY_COMMAND, "Precision"),
        partial(time_start, build_ui_command(path := get_corpus()), "Precision"),
    )
    yield report_ratio("first table, demo", demo_times, bare_times, 2)
    yield report_ratio(f"first table, {path.name}", corpus_times, bare_times, 2)


def time_process(*command):
    return time_call(partial(subprocess.run, command, capture_output=True, check=True))[0]


def benchmark_search(_get_corpus):
    import_times, search_times = time_interleaved(
        partial(time_process, sys.executable, "-c", "import numpy, polars"),
        partial(time_process, *KPQUERY_COMMAND, "search", "staveni", PATTERNS[0]),
    )
    yield report_ratio("search staveni", search_times, import_times, 1.2)


def main():
    benchmarks = {"typing": benchmark_typing, "start": benchmark_start, "search": benchmark_search}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", choices=benchmarks)
    parser.add_argument("--corpus", type=Path, help="in Czech; default: 20 million tokens")
    arguments = parser.parse_args()
    compile_package()
    with tempfile.TemporaryDirectory() as home_directory:
        os.environ["KPQUERY_HOME"] = home_directory  # do not write to the user's history
        results = [
            is_met
            for name in arguments.names or benchmarks
            for is_met in benchmarks[name](lambda: arguments.corpus or generate_large_corpus())
        ]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()

"""Scoring a million tokens from raw files, against udeval and seqeval, as whole processes.

    python -m venv /tmp/peers && /tmp/peers/bin/pip install udtools seqeval
    python benchmarks/systems.py /tmp/peers/bin/python

Each kpquery run has an empty cache. Its counts must equal the peer's.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import DATA_DIRECTORY, SCRATCH_DIRECTORY, ProcessUsage, compile_package, report_metric

TREEBANK = DATA_DIRECTORY / "data/ud/UD_English-EWT/en_ewt-ud-test.conllu"
TREEBANK_ERRORS = ["--token-rate", "0.02", "--multiword-rate", "0.1", "--sentence-rate", "0.05"]
ENTITIES = DATA_DIRECTORY / "data/spans/UNER_English-EWT/en_ewt-ud-test.iob2"
WORDS_PER_COPY = 25_000  # of either file

SEQEVAL_SCRIPT = r"""
import json, sys
from seqeval.metrics import classification_report

def read_tags(path):
    blocks = open(path, encoding="utf-8").read().strip().split("\n\n")
    return [[l.split("\t")[2] for l in b.split("\n") if not l.startswith("#")] for b in blocks]

report = classification_report(*map(read_tags, sys.argv[1:]), output_dict=True)
print(json.dumps(report["micro avg"]["f1-score"]))
"""


def generate_files(source, token_count, arguments):
    """Return cached copies of `source` with about `token_count` tokens, and a system's output."""
    gold = SCRATCH_DIRECTORY / f"gold-{token_count}{source.suffix}"
    output = SCRATCH_DIRECTORY / f"system-{token_count}{source.suffix}"
    if not output.exists():
        SCRATCH_DIRECTORY.mkdir(parents=True, exist_ok=True)
        text = source.read_text("utf-8").strip("\n") + "\n\n"
        copies = range(max(1, token_count // WORDS_PER_COPY))
        texts = (text.replace("newdoc id = ", f"newdoc id = {copy}-") for copy in copies)
        gold.write_text("".join(texts), "utf-8")
        script, partial_path = DATA_DIRECTORY / "tools/make_system_output.py", f"{output}.part"
        subprocess.run([sys.executable, script, gold, partial_path, *arguments], check=True)
        Path(partial_path).rename(output)
    return gold, output


def measure_process(name, command, environment=None):
    """Run `command`, print its usage, and return that and its standard output."""
    start_time = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, env=environment)
    text = process.stdout.read().decode()
    _, status, resources = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed")
    megabytes = resources.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    usage = ProcessUsage(time.perf_counter() - start_time, megabytes)
    print(f"{name}: {usage.seconds:.2f} s, {usage.peak_megabytes:,.0f} MB", flush=True)
    return usage, text


def measure_kpquery(gold, output):
    command = [sys.executable, "-m", "kpquery", "eval", gold, "--predictions", output, "--json"]
    with tempfile.TemporaryDirectory() as directory:
        environment = os.environ | {"KPQUERY_CACHE": directory, "KPQUERY_HOME": directory}
        usage, text = measure_process(f"kpquery, {gold.suffix[1:]}", command, environment)
    return usage, json.loads(text)


def compare_with_udeval(python, token_count):
    files = generate_files(TREEBANK, token_count, TREEBANK_ERRORS)
    usage, result = measure_kpquery(*files)
    peer_usage, table = measure_process("udeval", [python.with_name("udeval"), "--counts", *files])
    rows = {
        name: row
        for name, *row in re.findall(r"(?m)^(\w+) *\| *(\d+) *\| *(\d+) *\| *(\d+)", table)
    }
    for name, counts in result["ud"].items():
        if [str(counts[key]) for key in ("correct", "gold", "system")] != rows[name]:
            sys.exit(f"{name} differs: {counts} and {rows[name]}")
    speedup = peer_usage.seconds / usage.seconds
    memory = usage.peak_megabytes / peer_usage.peak_megabytes
    return [
        report_metric("speed against udeval", speedup, 10, at_least=True, suffix="×"),
        report_metric("memory against udeval", memory, 0.5, suffix="×"),
    ]


def compare_with_seqeval(python, token_count):
    files = generate_files(ENTITIES, token_count, ["--stray-rate", "0.05"])
    usage, result = measure_kpquery(*files)
    peer_usage, f1 = measure_process("seqeval", [python, "-c", SEQEVAL_SCRIPT, *files])
    if abs(result["f1"] - float(f1)) > 1e-12:
        sys.exit(f"F1 differs: {result['f1']} and {f1}")
    speedup = peer_usage.seconds / usage.seconds
    return [report_metric("speed against seqeval", speedup, 2, at_least=True, suffix="×")]


def run_benchmarks():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("python", type=Path, help="an interpreter with udtools and seqeval")
    parser.add_argument("--tokens", type=int, default=1_000_000)
    options = parser.parse_args()
    compile_package()
    results = compare_with_udeval(options.python, options.tokens)
    results += compare_with_seqeval(options.python, options.tokens)
    sys.exit(not all(results))


if __name__ == "__main__":
    run_benchmarks()

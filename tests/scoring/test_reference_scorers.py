"""Counts from udeval, scikit-learn, seqeval and nervaluate on real corpora."""

import json
import os
import subprocess
import sys
from hashlib import sha1
from pathlib import Path

import pytest


def load_cases():
    if not (directory := os.environ.get("KPQUERY_SHARED")):
        return [None]  # the fixture `shared_directory` skips the test
    lines = Path(directory, "cases/systems.jsonl").read_text("utf-8").splitlines()
    return list(map(json.loads, lines))


def select_keys(tables, keys):
    return {name: {key: row[key] for key in keys if key in row} for name, row in tables.items()}


@pytest.mark.parametrize("case", load_cases(), ids=lambda case: case and case["sha1"][:8])
def test_counts_equal_the_reference(case, shared_directory, tmp_path, run_command):
    gold = shared_directory / case["gold"]
    path, script = tmp_path / f"out{gold.suffix}", shared_directory / "tools/make_system_output.py"
    subprocess.run([sys.executable, script, gold, path, *case["arguments"]], check=True)
    assert sha1(path.read_bytes()).hexdigest() == case["sha1"]
    arguments, cells = ("eval", gold, "--predictions", path, "--json"), ("tp", "fp", "fn")
    result = run_command(*arguments)
    if "ud" in case:
        counts = select_keys(result["ud"], ("correct", "gold", "system", "aligned"))
        assert counts == case["ud"]
        assert result["tp"] == case["ud"]["UPOS"]["correct"]
    if "upos" in case:
        assert select_keys(result["labels"], cells) == case["upos"]
    if "nervaluate" in case:
        assert result["span_errors"] == case["nervaluate"]
        assert select_keys(result["labels"], cells) == case["seqeval_default"]
        strict = run_command(*arguments, "--strict-tags")
        assert select_keys(strict["labels"], cells) == case["seqeval_strict"]

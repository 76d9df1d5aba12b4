"""The tutorial and the examples that it uses."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"(?m)^\$ kpquery (.*)\n((?:(?!\$|```).*\n)*)", PAGE)
TREEBANK = "UD_English-EWT"


def test_example_suite_and_script_run(command_line, tmp_path):
    assert json.loads(command_line("check", ROOT / "examples/suite.toml", "--json").stdout)[
        "passed"
    ]
    script = [sys.executable, ROOT / "examples/improve_a_query.py"]
    output = subprocess.check_output(script, cwd=tmp_path, encoding="utf-8")
    assert "F1 0.60 → 0.7" in output
    assert "False positives" in (tmp_path / "improved.html").read_text(encoding="utf-8")


def test_tutorial_output_matches(command_line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("suite.toml").write_text(re.search(r"(?s)```toml\n(.*?)```", PAGE)[1], encoding="utf-8")
    assert_output_matches(command_line, [e for e in EXAMPLES if TREEBANK not in e[0]])


def test_treebank_study_matches(command_line, shared_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(TREEBANK).symlink_to(shared_directory / "data/ud" / TREEBANK)
    (ROOT / "examples/passive.toml").copy_into(tmp_path)
    assert_output_matches(command_line, [e for e in EXAMPLES if TREEBANK in e[0]])


def assert_output_matches(command_line, examples):
    """Check that each command prints the lines that follow it in the tutorial."""
    assert len(examples) >= 3
    for command, expected in examples:
        output = " ".join(command_line(*shlex.split(command)).output.split())
        assert all(" ".join(line.split()) in output for line in expected.splitlines()), output

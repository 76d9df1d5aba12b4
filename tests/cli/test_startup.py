"""Commands import only the modules that they need."""

import subprocess
import sys

import pytest

from kpquery import cli

HEAVY_LIBRARIES = {"numpy", "polars", "rich", "textual"}
UNNEEDED_PREFIXES = (
    "distributed",
    "jinja2",
    "msgspec",
    "textual",
    "kpquery.api.judging",
    "kpquery.evaluation.reports",
    "kpquery.evaluation.suite",
    "kpquery.extraction",
    "kpquery.suggestions",
)


def list_imported_modules(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "kpquery", *arguments]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in modules
    return modules


@pytest.mark.parametrize("arguments", [["--help"], ["eval", "--help"]])
def test_help_imports_no_heavy_library(arguments):
    assert not list_imported_modules(*arguments) & HEAVY_LIBRARIES


@pytest.mark.parametrize("name", ["eval", "search"])
def test_query_command_imports_no_unneeded_module(name, command_line):
    command_line("info", "staveni")  # build the index, which imports the readers
    modules = list_imported_modules(name, "staveni", ".*í")
    assert not [module for module in modules if module.startswith(UNNEEDED_PREFIXES)]


@pytest.mark.parametrize("name", cli.dispatch_command.commands)
def test_command_declares_each_option_once(name):
    flags = [flag for option in cli.dispatch_command.commands[name].params for flag in option.opts]
    assert len(flags) == len(set(flags))

"""Each framework stays in its layer, and the manual covers the command line."""

import ast
from pathlib import Path

import pytest

from kpquery import cli

ROOT = Path(__file__).parents[1]
MODULE_PATHS = [
    path
    for path in sorted((ROOT / "kpquery").rglob("*.py"))
    if path.relative_to(ROOT).parts[1][0] != "_"
]


def get_layer(path):
    return Path(path.relative_to(ROOT).parts[1]).stem


def iterate_imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize(
    ("library", "layers"),
    [
        ("textual", {"tui"}),
        ("click", {"cli"}),
        ("distributed", {"cluster"}),
        ("sqlite3", {"workspace"}),
    ],
)
def test_library_is_imported_only_by_its_layer(library, layers):
    importing_layers = {
        get_layer(path)
        for path in MODULE_PATHS
        if any(name[0] == library for name in iterate_imports(path))
    }
    assert importing_layers == layers


@pytest.mark.parametrize("name", cli.dispatch_command.commands)
def test_each_command_has_an_example_and_is_in_the_manual(name):
    assert "Example" in cli.dispatch_command.commands[name].help
    assert f"kpquery {name}" in (ROOT / "docs/command-line.md").read_text(encoding="utf-8")

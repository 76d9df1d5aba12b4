"""The source and the tests use no private module, attribute or method of Textual."""

import ast
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

from textual.message_pump import MessagePump

import kpquery.tui

ROOT = Path(__file__).parents[2]


def find_private_uses(source):
    """Yield each private import from Textual, and each private attribute of another object."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (prefix + alias.name for alias in node.names)
            yield from (name for name in names if re.match(r"textual\b.*\._", name))
        elif (
            isinstance(node, ast.Attribute)
            and ast.unparse(node.value) != "self"
            and re.match("_[a-z]", node.attr)
        ):
            yield ast.unparse(node)


def test_no_private_import_or_attribute_is_used():
    paths = [path for name in ("kpquery", "tests") for path in (ROOT / name).rglob("*.py")]
    sources = (path.read_text(encoding="utf-8") for path in paths)
    ui_sources = [text for text in sources if re.search("from (textual|ui_driver)", text)]
    assert [use for source in ui_sources for use in find_private_uses(source)] == []


def test_no_subclass_uses_or_overrides_a_private_member():
    for module in pkgutil.walk_packages(kpquery.tui.__path__, "kpquery.tui."):
        importlib.import_module(module.name)
    classes = [MessagePump]
    for cls in classes:
        classes.extend(cls.__subclasses__())
        if not cls.__module__.startswith("kpquery."):
            continue
        used_names = set(re.findall(r"(?:self\.|def )(_[a-z]\w*)", inspect.getsource(cls)))
        for base in cls.__mro__:
            if base.__module__.startswith("textual."):
                assert not used_names & {*vars(base), *base.__static_attributes__}, cls

"""Canonical keys of equivalent queries, kept in memory. The workspace stores query text."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import lru_cache

from kpquery.errors import QueryError
from kpquery.index.store import Store
from kpquery.options import Mode
from kpquery.query.engine import columns
from kpquery.query.syntax import tree
from kpquery.query.syntax.modes import detect_mode, parse_query
lazy from kpquery.query.grew.parser import parse_request

SALT_LENGTH = 8


@dataclass(frozen=True, slots=True)
class SampleQuery:
    """The query that a sample was drawn or marked for: a row of the table `sample_query`."""

    id: str
    text: str  # in phrase mode, the phrases joined by ";", with every @FILE expanded
    mode: str
    strategy: str
    subcorpus: str

    @property
    def salt(self) -> str:
        """The salt of the hit order. Workspace format 1 used it as the whole id."""
        return self.id[:SALT_LENGTH]


def compute_query_key(store: Store, text: str, mode: str | None = None) -> Hashable:
    """Return a value that is equal for all spellings of the query `text` in `mode`."""
    if mode == Mode.PHRASE:
        return frozenset(" ".join(phrase.split()) for phrase in text.split(";"))
    aliases = set(columns.list_structure_names(store)) - set(store.structures)
    layer_aliases = tuple((alias, store.layers[-1]) for alias in sorted(aliases))
    return _parse_query_key(text, Mode(mode) if mode else detect_mode(text), layer_aliases)


@lru_cache(maxsize=4096)
def _parse_query_key(text: str, mode: Mode, layer_aliases: tuple[tuple[str, str], ...]) -> Hashable:
    try:
        if mode is Mode.GREW:
            return parse_request(text)
        return _normalize_node(parse_query(text, mode), dict(layer_aliases))
    except QueryError:  # stored text that this version rejects equals only itself
        return text


def _normalize_node(node: object, layer_aliases: dict[str, str]) -> Hashable:
    match node:
        case tuple():
            return tuple(_normalize_node(item, layer_aliases) for item in node)
        case tree.And() | tree.Or():
            operands = {_normalize_node(item, layer_aliases) for item in _flatten_operands(node)}
            return (
                operands.pop() if len(operands) == 1 else (type(node).__name__, frozenset(operands))
            )
        case tree.Region() | tree.AtBoundary() if node.structure.text in layer_aliases:
            node = replace(node, structure=tree.Name(layer_aliases[node.structure.text]))
        case tree.Pattern() if node.source.isalnum():
            node = replace(node, literal=False)
    if not is_dataclass(node):
        return node
    children = tuple(getattr(node, field.name) for field in fields(node) if field.compare)
    return type(node).__name__, _normalize_node(children, layer_aliases)


def _flatten_operands(node: tree.And | tree.Or) -> Iterator[tree.Condition]:
    for item in node.items:
        if isinstance(item, tree.And | tree.Or) and type(item) is type(node):
            yield from _flatten_operands(item)
        else:
            yield item

"""A regular expression in a form that faster engines than `regex` interpret identically.

polars' engine never backtracks and `re` is quicker at back-references, but both differ on character
classes and case folding. They therefore receive only explicit character sets: `regex` determines
which of the corpus's characters each literal or class of the pattern matches.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache
from itertools import groupby
from math import prod

import regex

from kpquery.query.syntax.tokenizer import CHARACTER_CLASS

_NEGATED_PROPERTY = r"\[:\^|\\P|\\p\{\^"
_IGNORE_CASE = "(?i)"
_MAX_EXPANDED_CHARACTERS = 400


class Kind(Enum):
    CHARACTERS = auto()
    ANY = auto()
    GROUP = auto()
    LOOKAHEAD = auto()
    BACKREFERENCE = auto()
    ASSERTION = auto()


@dataclass(slots=True)
class Element:
    """`text` is the set's characters, a group's opening syntax, or else the element's source."""

    kind: Kind
    text: str
    quantifier: str = ""
    branches: tuple[list[Element], ...] = ()

    @property
    def is_wildcard(self) -> bool:
        return self.kind is Kind.ANY and self.quantifier in ("*", "*?")

    @property
    def is_literal(self) -> bool:
        return self.kind is Kind.CHARACTERS and len(self.text) == 1 and not self.quantifier

    @property
    def concatenation(self) -> list[Element]:
        """The elements that this group matches in turn."""
        return self.branches[0] if len(self.branches) == 1 else [self]

    def split_at_literal(self) -> tuple[list[Element], str, list[Element]]:
        """Split `concatenation` at its literal suffix or, if it has none, its longest literal."""
        elements, start, stop, run_start = self.concatenation, 0, 0, 0
        for index, element in enumerate(elements, 1):
            if not element.is_literal:
                run_start = index
            elif index - run_start > stop - start or index == len(elements):
                start, stop = run_start, index
        return (
            elements[:start],
            "".join(item.text for item in elements[start:stop]),
            elements[stop:],
        )

    @property
    def repeats_two_characters(self) -> bool:
        """Whether every match has a reference to a group of at least two characters."""
        return sum(element.min_count for element in self._find_referenced_elements()) >= 2

    def expand_reference(self, alphabet: str) -> Element:
        """Replace the references to a group of one character by a branch for each character."""
        match self._find_referenced_elements():
            case [Element(Kind.ANY | Kind.CHARACTERS as kind, text, "")]:
                characters = alphabet if kind is Kind.ANY else text
            case _:
                return self
        elements = self.concatenation
        indices = [
            i for i, item in enumerate(elements) if item.kind in (Kind.GROUP, Kind.BACKREFERENCE)
        ]
        if not 0 < len(characters) <= _MAX_EXPANDED_CHARACTERS:
            return self
        branches = tuple(
            [
                Element(Kind.CHARACTERS, character, elements[i].quantifier)
                if i in indices
                else elements[i]
                for i in range(indices[0], indices[-1] + 1)
            ]
            for character in characters
        )
        expansion = Element(Kind.GROUP, "(?:", branches=branches)
        return replace(
            self, branches=([*elements[: indices[0]], expansion, *elements[indices[-1] + 1 :]],)
        )

    def _find_referenced_elements(self) -> list[Element]:
        """Return the content of the only group, if an obligatory reference follows it, else []."""
        elements = self.concatenation
        complex_elements = [
            item for item in elements if item.kind not in (Kind.ANY, Kind.CHARACTERS)
        ]
        match complex_elements:
            case [Element(Kind.GROUP, "(", "", (content,)), first, *others] if first.min_count:
                is_simple = all(item.kind in (Kind.ANY, Kind.CHARACTERS) for item in content)
                if is_simple and all(item.kind is Kind.BACKREFERENCE for item in (first, *others)):
                    return content
        return []

    @property
    def min_count(self) -> int:
        """The least number of repetitions that `quantifier` allows."""
        if self.quantifier.startswith("{"):
            return int(re.findall("[0-9]+", self.quantifier)[0])
        return int(self.quantifier[:1] in ("", "+"))

    def iter_descendants(self) -> Iterator[Element]:
        yield self
        for branch in self.branches:
            for element in branch:
                yield from element.iter_descendants()

    def has_kind(self, *kinds: Kind) -> bool:
        return any(element.kind in kinds for element in self.iter_descendants())

    @property
    def is_regular(self) -> bool:
        """Whether the result of `format_regular` is equivalent, and not a superset."""
        return not self.has_kind(Kind.LOOKAHEAD, Kind.BACKREFERENCE, Kind.ASSERTION)

    def format_regular(self) -> str:
        """Return a polars pattern that matches at least what this element does."""
        match self.kind:
            case Kind.GROUP:
                branches = ("".join(map(Element.format_regular, items)) for items in self.branches)
                return f"(?s:{'|'.join(branches)}){self.quantifier}"
            case Kind.BACKREFERENCE:
                return ".*"
            case Kind.LOOKAHEAD | Kind.ASSERTION:
                return ""
        return self.format_backtracking()

    def format_backtracking(self) -> str:
        """Return the pattern for `re`, with `re.DOTALL`."""
        if self.kind is Kind.CHARACTERS:
            return _format_set(self.text) + self.quantifier
        branches = ("".join(map(Element.format_backtracking, items)) for items in self.branches)
        return self.text + "|".join(branches) + (")" if self.branches else "") + self.quantifier

    def find_max_safe_length(self, max_steps: int) -> int:
        """Return a text length up to which `re`, which has no timeout, needs under `max_steps`."""
        elements = list(self.iter_descendants())
        if self.has_kind(Kind.ASSERTION) or any(e.branches and e.quantifier for e in elements):
            return -1
        path_count = prod(len(element.branches) or 1 for element in elements)
        repeat_count = sum(bool(element.quantifier) for element in elements)
        return int((max_steps // path_count) ** (1 / max(repeat_count, 1))) - 1


def translate_pattern(
    pattern: regex.Pattern[str], get_alphabet: Callable[[], str]
) -> Element | None:
    """Return `pattern` as a group, for texts over `get_alphabet()`; None if it is unsupported."""
    source = pattern.pattern.removeprefix(_IGNORE_CASE)
    flags = pattern.flags & regex.IGNORECASE
    if flags and re.search(_NEGATED_PROPERTY, source):
        return None  # under IGNORECASE, `regex` evaluates one differently alone and in a union
    groups, offset = [Element(Kind.GROUP, "(?:", branches=([],))], 0
    while offset < len(source):
        if not (match := _compile_lexer().match(source, offset)) or (flags and match["reference"]):
            return None
        offset, quantifier, branch = match.end(), match["quantifier"] or "", groups[-1].branches[-1]
        if match["literal"] and not flags:
            branch.append(Element(Kind.CHARACTERS, match["literal"][-1], quantifier))
        elif atom := match["literal"] or match["set"]:
            characters = "".join(regex.findall(atom, get_alphabet(), flags))
            branch.append(Element(Kind.CHARACTERS, characters, quantifier))
        elif text := match["any"] or match["reference"]:
            branch.append(
                Element(Kind.ANY if match["any"] else Kind.BACKREFERENCE, text, quantifier)
            )
        elif match["assertion"]:
            branch.append(Element(Kind.ASSERTION, match[0]))
        elif match["bar"]:
            groups[-1].branches += ([],)
        elif match["close"]:
            groups.pop().quantifier = quantifier
        else:
            kind = Kind.LOOKAHEAD if match["lookahead"] else Kind.GROUP
            groups.append(Element(kind, match[0], branches=([],)))
            branch.append(groups[-1])
    return groups[0]


@cache
def _compile_lexer() -> re.Pattern[str]:
    return re.compile(
        r"""(?: (?P<literal> [^\\\[(){|*+?^$.] | \\[\x00-/:-@\[-^`{-\x7f] | \{(?![^}]*\}) )
              | (?P<any> \. )
              | (?P<set> \\[dDsSwWnt] | \\x[0-9a-fA-F]{2} | \\u[0-9a-fA-F]{4} | \\U[0-9a-fA-F]{8}
                       | \\[pP](?: \{[\w=^]+\} | [CLMNPSZ] | (?=\{[^}]*$|$) )
                       | """
        + CHARACTER_CLASS
        + r""" )
              | (?P<reference> \\[1-9](?![0-9]) )
              | (?P<close> \) )
            ) (?P<quantifier> (?: [*+?] | \{[0-9]+(?:,[0-9]*)?\} ) \??+ )?
          | (?P<lookahead> \(\?[=!] )
          | \( (?: \?: | (?![?*]) )
          | (?P<bar> \| )
          | (?P<assertion> \\[bBAZ] | [$^] )""",
        re.VERBOSE | re.DOTALL,
    )


def _format_set(characters: str) -> str:
    code_points = enumerate(sorted(map(ord, characters)))
    groups = groupby(code_points, lambda pair: pair[1] - pair[0])
    ranges = [[code_point for _, code_point in group] for _, group in groups]
    members = "".join(rf"\U{codes[0]:08x}-\U{codes[-1]:08x}" for codes in ranges)
    return f"[{members}]" if members else r"[^\s\S]"

"""Patterns have the semantics of the `regex` package, whichever engine runs them."""

import random

import polars as pl
import pytest
import regex

import kpquery
from kpquery.errors import QueryError
from kpquery.jobs import Job
from kpquery.query.engine.lexicon import ValueLexicon
from kpquery.query.engine.pattern_tree import translate_pattern
from kpquery.query.engine.patterns import compile_pattern
from kpquery.query.syntax.tree import Pattern

CHARACTERS = "p{LaabbAiIİıßẞſsSéÉč1٣_ -.<]\\&~^$#ǅ\N{KELVIN SIGN}k\N{COMBINING ACUTE ACCENT}"
ATOMS = [
    *"aabbAiİıßsékč1_-&~#]} ", ".", ".", r"\.", r"\<", r"\\", r"\w", r"\W", r"\d", r"\s", r"\p{Lu}",
    r"\P{L}", r"\p{Greek}", "[ab]", "[^a]", "[a-z]", "[]a]", "[^]]", r"[\]\w]", "[[:alpha:]]",
    "[[:^upper:]1]", "[a&&b]", "[+--b]", "[a~~b]", "[[a]", r"\x61",
    r"\pL", r"\X",
]  # fmt: skip
ASSERTIONS = ["^", "$", r"\b", r"\B", "(?=a)", "(?<!b)", "(?i)", "(?#)"]
INCOMPLETE_SUFFIXES = [r"\p", r"\P", r"\p{", r"\p{L", "{", "{1", "{1,", r"\p{L+"]
QUANTIFIERS = [
    "",
    "",
    "",
    "",
    "*",
    "+",
    "?",
    "{2}",
    "{1,2}",
    "{,2}",
    "{0}",
    "*?",
    "++",
    "?+",
    "{e<=1}",
]


def generate_pattern(rng, depth=2):
    elements = []
    for _ in range(rng.randint(1, 3)):
        if depth and rng.random() < 0.2:
            inner = "|".join(generate_pattern(rng, depth - 1) for _ in range(rng.randint(1, 2)))
            elements.append(rng.choice(["(", "(?:", "(?>"]) + inner + ")" + rng.choice(QUANTIFIERS))
        else:
            atom = rng.choice(ATOMS) + rng.choice(QUANTIFIERS)
            elements.append(rng.choice(ASSERTIONS) if rng.random() < 0.05 else atom)
    return ("|" if rng.random() < 0.1 else "").join(elements)


@pytest.mark.parametrize("seed", range(4))
def test_lexicon_agrees_with_regex_package(seed):
    rng = random.Random(seed)
    values = sorted({"".join(rng.choices(CHARACTERS, k=rng.randint(0, 4))) for _ in range(500)})
    lexicon, translated_count = ValueLexicon(pl.Series(values), is_sorted=True), 0
    for _ in range(200):
        suffix = rng.choice(INCOMPLETE_SUFFIXES) if rng.random() < 0.2 else ""
        pattern = Pattern(
            rng.choice(["", "", "(?i)"]) + generate_pattern(rng) + suffix, rng.random() < 0.3
        )
        expression = regex.compile(pattern.source, regex.IGNORECASE if pattern.ignore_case else 0)
        expected = [bool(expression.fullmatch(value)) for value in values]
        assert lexicon.match_pattern(pattern, Job()).tolist() == expected, pattern
        translated_count += (
            translate_pattern(compile_pattern(pattern), lambda: lexicon.alphabet) is not None
        )
    assert 50 < translated_count < 200  # both engines were exercised


@pytest.mark.parametrize("seed", range(3))
def test_affixes_references_and_lookahead_agree_with_regex_package(seed, monkeypatch):
    monkeypatch.setattr("kpquery.query.engine.lexicon._MAX_SCANNED_VALUES", seed * 100)
    rng = random.Random(seed)
    values = sorted({"".join(rng.choices("aAbB\n語", k=rng.randint(0, 6))) for _ in range(1500)})
    lexicon = ValueLexicon(pl.Series(values), is_sorted=True)
    fragments = [
        "語語",
        "語",
        "a",
        "b",
        "ab",
        ".",
        ".*",
        ".*",
        "a?",
        "[aB]",
        "(a|ab|)",
        "(b|A)?",
        "(.)",
        "(.+)",
    ]
    fragments += ["(.)", "([aB])", "(..)", "(a.+)", "[ab]+", "[Ab]{0,2}", r"\1{2}", r"\1"]
    fragments += ["(?!a)", "(?=.*b)", "(?!(b))", r"\1", r"\1", r"\1?", r"\2+", "|", "(?:a.*|b)"]
    for _ in range(300):
        pattern = Pattern("".join(rng.choices(fragments, k=rng.randint(1, 5))), rng.random() < 0.3)
        try:
            expression = compile_pattern(pattern)
        except QueryError:  # a reference to a missing group
            continue
        expected = [bool(expression.fullmatch(value)) for value in values]
        assert lexicon.match_pattern(pattern, Job()).tolist() == expected, pattern


@pytest.mark.parametrize("seed", range(2))
def test_text_mode_agrees_with_regex_package(seed, open_documents, monkeypatch):
    monkeypatch.setattr("kpquery.query.engine.text_matcher._MAX_CANDIDATE_FRACTION", 2 * seed)
    rng = random.Random(seed)
    texts = [" ".join(rng.choices(["a", "ab", "b1", "A", "é", "s_k"], k=5)) for _ in range(20)]
    corpus = open_documents(*texts)
    tokens = [
        (text_index, token.span())
        for text_index, text in enumerate(texts)
        for token in regex.finditer(r"[^\s_]+|_", text)
    ]
    for pattern in ["s_k", "(?i)S_", r"_\w", *(generate_pattern(rng) for _ in range(60))]:
        if not pattern.strip():
            continue
        expected = set()
        for text_index, text in enumerate(texts):
            for start, end in (match.span() for match in regex.finditer(pattern, text)):
                positions = [
                    position
                    for position, (token_text_index, (token_start, token_end)) in enumerate(tokens)
                    if token_text_index == text_index
                    and max(start, token_start) < min(end, token_end)
                ]
                if positions:
                    expected.add((positions[0], positions[-1] + 1))
        hits = corpus.search(pattern, mode="text", strategy="all")
        assert list(hits.spans) == sorted(expected), pattern


SYNTAX_FRAGMENTS = [
    *"[[[]]]^^--::aabA1#.|()*+?{},\\$&", "[^", "[:alpha:]", "[:^upper:]", "[:x:]", "[:sc=Latn:]",
    "[:", ":]", r"\]", r"\[", r"\\", r"\w", r"\W", r"\d", r"\b", r"\-", r"\p{Lu}", r"\P{Ll}", r"\p",
    r"\N", r"\x61", r"\1", r"\K", "(?i)", "(?x)", "(?#", "(?#[)", "(?a)", "(?V1)", "(?r)", "(?i:",
    "(?:", "{2}", "{e<=1}", "a-z", "#[",
]  # fmt: skip
REGRESSIONS = [r"\[[^][]+\]", "[][]", "[^][]", "[]-a]", "[?]|[^[:^upper:]]", "[^a]|[^b]"]


def generate_syntax(rng):
    """Return a pattern, often invalid, that is dense in character-class syntax."""
    before, members, after = (
        "".join(rng.choices(SYNTAX_FRAGMENTS, k=rng.randint(0, count))) for count in (2, 4, 2)
    )
    return before + rng.choice(["[", "[^"]) + members + "]" + after


@pytest.mark.parametrize("seed", range(2))
def test_class_syntax_agrees_with_regex_package_in_every_mode(seed, tmp_path):
    rng, characters = random.Random(seed), "[]^-:abAB1.\\{,"
    words = [*characters, "[ab]", *("".join(rng.choices(characters, k=2)) for _ in range(60))]
    (path := tmp_path / "a.vrt").write_text("".join(f"<s>\n{word}\n</s>\n" for word in words))
    corpus, valid_count = kpquery.open(path, language="none"), 0
    for source in [*REGRESSIONS, *(generate_syntax(rng) for _ in range(150))]:
        try:
            regex.compile(source)
        except regex.error, ValueError:
            with pytest.raises(QueryError):
                corpus.search(source, mode="regex")
            continue
        valid_count += 1
        for query, mode, flags in [
            (source, "regex", 0),
            (source, "text", 0),
            (f'"{source}"%c', "cql", regex.IGNORECASE),
        ]:
            expression = regex.compile(source, flags | regex.DOTALL)
            if mode == "text":
                matches = [
                    any(match.end() > match.start() for match in expression.finditer(word))
                    for word in words
                ]
            else:
                matches = [expression.fullmatch(word) for word in words]
            expected = [(index, index + 1) for index, match in enumerate(matches) if match]
            assert list(corpus.search(query, mode=mode).spans) == expected, (query, mode)
    assert valid_count > 50

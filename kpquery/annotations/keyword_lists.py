"""Parsing the list after a heading such as "Keywords:", and finding where it ends."""

import re
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from itertools import pairwise

# Each heading's first word, and the pattern that must follow it.
HEADINGS = {
    "key": r"[ -]?(?:words?(?: (?:and|&) phrases)?|phrases|terms)(?:\(s\))?",
    "index": r"[ -]terms",
    "palabras?": r"\s?-?\s?claves?",
    "palavras?": r"\s?[-–]?\s?chaves?",
    "paraules": " clau",
    "parole": "[ -]chiave",
    "mots?": r"\s?[-‐‑]?\s?cl[eé]f?s?",
    "kl[ií][cč]ov[aá]": " slova",
    "kľúčové": " slová",
    "słowa": " kluczowe",
    "ключевые": " слова",
    "schl(?:ü|ue)ssel|schlag|stich": "(?:w(?:ö|oe)rter|worte|begriffe)",
    "tref": "woorden",
    "nyckel": "ord",
    "avain": "sanat",
    "kulcs": "szavak",
    "anahtar": " (?:kelimeler|sözcükler)",
    "cuvinte": "[ -]cheie",
}
_HEADING_NAME = "|".join(f"(?:{first}){rest}" for first, rest in HEADINGS.items())
_HEADING = re.compile(
    rf"(?i)(?P<name>{_HEADING_NAME})\b[*_]* ?(?P<mark>[:：.]? ?(?:[—–]|-+)|[:：.]|)[*_]*\s*"
)
_LINE_START = re.compile(
    r"(?i)(?:^|\n)(?P<lead>[#*_• ]*(?:[\dIVX.]{1,4} )?(?:authors?'?s? |additional )?)\Z"
)
_NEXT_SECTION = re.compile(
    rf"(?i)#|\d+(?:\.\d*)*[-.)]* *(?:$|[^\W\d]\w)|[IVX]+[.)] |(?:{_HEADING_NAME})\b|[^,;]{{1,40}}:"
    r"|(?:introd|abstract|resum|résumé|summary|úvod|einleitung|zusammenf|abstrakt)\w*"
    r"(?:$|[.:]| (?-i:[A-Z]))"
    r"|(?:jel|msc|ams|pacs|acm|doi)\b.*\d|©"
)
_FULL_STOP = re.compile(r"(?<!\b\w)(?<!\bvs)\.(?=\s|$)")
_SEPARATOR = re.compile(r"[;,，、；·•∙⋅|–—]|\s[-/](?=\s|$)|(?<=\w)- (?=\w)")
_HYPHEN_BREAK = re.compile(r"(?<=[^\W\d_])-\n+(?=(\w))")
_BRACKETED = re.compile(r"\([^()]*\)")
_CONJUNCTION = re.compile(r"^(?:and|y|&) ")

_MAX_KEYWORD_WORDS = 10
_MAX_SHORT_WORDS = 6  # the limit where the layout is weak evidence of a list
_DEFAULT_LINE_WIDTH = 70
_MIN_WRAP_FRACTION = 0.7  # of the preceding lines' width; lists are often typeset narrower


@dataclass(frozen=True, slots=True)
class KeywordList:
    start: int
    end: int
    phrases: list[str]


def parse_keyword_list(text: str, offset: int, stop_words: Container[str]) -> KeywordList | None:
    """Return the list whose heading starts at `offset` in `text`, or None."""
    heading, line_start = _HEADING.match(text, offset), _LINE_START.search(text, 0, offset)
    if not heading or not _is_heading(text[:offset], heading, bool(line_start)):
        return None
    parser = _ListParser(text, heading, stop_words)
    if not (_has_delimiter(heading) or parser.is_unambiguous_list()) or parser.is_code():
        return None
    start = line_start.start("lead") if line_start else offset
    return KeywordList(start, parser.end, parser.parse_phrases())


def _has_delimiter(heading: re.Match[str]) -> bool:
    return heading["mark"] not in {"", "."}


def _is_heading(prefix: str, heading: re.Match[str], starts_line: bool) -> bool:
    """Return whether `heading` is a heading, not a mention of keywords in running text."""
    is_capitalised = heading["name"][0].isupper()
    if starts_line and is_capitalised:
        return True
    after_sentence = prefix.rstrip()[-1:] in {"", *".!?"} or prefix.endswith("\n\n")
    if starts_line:
        return after_sentence and _has_delimiter(heading)
    is_run_in_heading = after_sentence and heading["mark"] == "."
    return is_capitalised and (_has_delimiter(heading) or is_run_in_heading)


class _ListParser:
    """Finds the end and the items of the list that follows `heading` in `text`."""

    def __init__(self, text: str, heading: re.Match[str], stop_words: Container[str]) -> None:
        self._text, self._heading, self._stop_words = text, heading, stop_words
        self._start, self._starts_below = heading.end(), "\n" in heading[0]
        widths = [len(line) for line in text[: heading.start()].split("\n")]
        self._line_width = max(widths) if len(widths) > 2 else max(widths[0], _DEFAULT_LINE_WIDTH)
        line = self._get_line(self._start)
        self._is_vertical = self._starts_below and len(_split_items(line)) == 1 and "." not in line
        is_empty = self._starts_below and (_NEXT_SECTION.match(line) or not self._is_list(line))
        self.end = heading.end("mark") if is_empty else self._find_end()
        self._content = text[self._start : self.end]

    def parse_phrases(self) -> list[str]:
        text = self._content.replace("\n", ";") if self._is_vertical else _join_lines(self._content)
        items = (_CONJUNCTION.sub("", item) for item in _split_items(text))
        return [item for item in dict.fromkeys(items) if len(item.split()) <= _MAX_KEYWORD_WORDS]

    def is_unambiguous_list(self) -> bool:
        """Apply the stricter test for a heading without a delimiter, which may start a title."""
        is_separated = self._starts_below or self._heading["mark"]
        if not (is_separated or self._content[:1].isupper() or "·" in self._content):
            return False
        is_list_name = not self._heading["name"].lower().endswith(("word", "key terms"))
        has_enough_items = len(phrases := self.parse_phrases()) >= (2 if is_separated else 3)
        is_prose = sum(map(self._is_clause, phrases)) > len(phrases) / 4
        return is_list_name and has_enough_items and not is_prose and self._is_list(self._content)

    def is_code(self) -> bool:
        return any(symbol in self._content for symbol in "={")

    def _find_end(self) -> int:
        start = self._start
        while True:
            end = start + self._measure_list(self._get_line(start))
            start = len(self._text) - len(self._text[end:].lstrip("\n"))
            if start == end or not self._is_continued(end, start):
                return end

    def _measure_list(self, line: str) -> int:
        """Return the length of the list in `line`. A full stop can end an item or the list."""
        full_stops = [stop.end() for stop in _FULL_STOP.finditer(line)]
        for index, (stop, next_stop) in enumerate(pairwise([*full_stops, len(line)])):
            rest = line[stop:next_stop].strip()
            has_separators = len(_SEPARATOR.findall(line[:stop])) > index
            if rest and (has_separators or _NEXT_SECTION.match(rest) or not self._is_short(rest)):
                return stop
        return len(line)

    def _is_continued(self, end: int, next_start: int) -> bool:
        """Return whether the list that reaches offset `end` continues at offset `next_start`."""
        parsed, line = self._text[self._start : end], self._get_line(next_start)
        if not line or (_NEXT_SECTION.match(line) and not re.match(r"\d+ ?[,;]", line)):
            return False
        prefix = line[: self._measure_list(line)]
        if parsed[-1] in ",;·•–—-" or parsed.split()[-1] in self._stop_words:
            return self._is_list(prefix) and (next_start == end + 1 or self._is_short(prefix))
        if next_start > end + 1:
            return False
        if self._is_vertical:
            return self._is_short(line) and len(_split_items(line)) == 1 and parsed[-1] != "."
        last_width = end - self._text.rfind("\n", 0, end)
        is_wrapped = last_width + len(line.split()[0]) >= _MIN_WRAP_FRACTION * self._line_width
        if parsed[-1] == ".":
            uses_full_stops = len(_FULL_STOP.findall(parsed)) > len(_SEPARATOR.findall(parsed)) + 1
            return is_wrapped and uses_full_stops and self._is_short(line)
        starts_sentence = line[0].isupper() and self._is_clause(line)
        ends_list = line[0].islower() and prefix.endswith(".") and prefix == line
        return (is_wrapped or ends_list) and self._is_list(prefix) and not starts_sentence

    def _get_line(self, start: int) -> str:
        return self._text[start:].partition("\n")[0]

    def _is_list(self, text: str) -> bool:
        items = _split_items(_join_lines(text))
        word_counts = [len(item.split()) for item in items]
        is_prose = sum(map(self._is_clause, items[1:])) > len(items) / 3
        return bool(items) and max(word_counts) < _MAX_KEYWORD_WORDS and not is_prose

    def _is_short(self, text: str) -> bool:
        items = _split_items(text)
        return not any(len(i.split()) > _MAX_SHORT_WORDS or self._is_clause(i) for i in items)

    def _is_clause(self, item: str) -> bool:
        """Return whether `item` has several words and starts with a stop word, as prose does."""
        first, _, rest = _CONJUNCTION.sub("", item).partition(" ")
        return bool(rest) and first.lower() in self._stop_words


def _join_lines(text: str) -> str:
    joined = _HYPHEN_BREAK.sub(lambda match: "" if match[1].islower() else "-", text)
    return " ".join(joined.split())


def _split_items(list_text: str) -> list[str]:
    """Split `list_text` at its dominant separator, so that items can contain other separators."""
    masked = _BRACKETED.sub(lambda match: "x" * len(match[0]), list_text)
    separators = list(_SEPARATOR.finditer(masked))
    counts = Counter(symbol[0].strip() for symbol in separators)
    max_count = max(counts.values(), default=0)
    if counts[";"] == max_count:
        separators = [symbol for symbol in separators if symbol[0] == ";"]
    elif counts[","] == max_count:
        separators = [symbol for symbol in separators if symbol[0] in ",;"]
    if not separators and re.fullmatch(r"\w+(?:-\w+){2,}\.?", list_text) and list_text.istitle():
        separators = list(re.finditer("-", list_text))
    separators += _FULL_STOP.finditer(masked)
    edges = [0, *sorted(edge for match in separators for edge in match.span()), len(list_text)]
    items = (list_text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return [item for raw_item in items if re.search(r"\w", item := raw_item.strip(' *_-•."“”«»'))]

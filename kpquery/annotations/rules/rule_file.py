"""The rule set file, version 1. Each rule keeps its own text, including its comments."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from kpquery.annotations.rules.rule import Rule, check_key, split_trailer
from kpquery.errors import InputError, KpqueryError, describe_unknown
from kpquery.io.atomic_writer import open_atomic_writer
from kpquery.io.input_file import read_text, wrap_read_errors
from kpquery.util.strings import normalize_nfc

RULES_VERSION = 1

_HEADER = re.compile(r"""\s*\[\[\s*(["']?)rule\1\s*\]\]\s*(#.*)?""")
_KEY = re.compile(r"""\s*["']?([\w-]+)["']?\s*=""")


@dataclass(frozen=True, slots=True)
class RuleFile:
    """Ordered rules. Each edit returns a new object, and only `save` writes to disk."""

    rules: tuple[Rule, ...] = ()
    path: Path | None = None
    preamble: str = field(default=f"version = {RULES_VERSION}\n", repr=False)
    disk_content: bytes | None = field(default=None, compare=False, repr=False)  # when last read

    @classmethod
    def from_path(cls, path: str | Path) -> RuleFile:
        path = Path(path).expanduser()
        with wrap_read_errors(path):
            content = path.read_bytes()  # read first, so that a concurrent edit is a conflict
        return replace(_parse_text(read_text(path), path), disk_content=content)

    @property
    def name(self) -> str:
        return self.path.name if self.path else "rules"

    @property
    def is_changed_on_disk(self) -> bool:
        if self.path is None or not self.path.exists():
            return False
        with wrap_read_errors(self.path):
            return self.path.read_bytes() != self.disk_content

    def with_rules(self, rules: Iterable[Rule]) -> RuleFile:
        rules, names = tuple(rules), set()
        for rule in rules:
            with self.wrap_errors(rule, "name"):
                if rule.name in names:
                    raise KpqueryError("another rule has this name")
                names.add(rule.name)
        return replace(self, rules=rules)

    def add_rule(self, rule: Rule) -> RuleFile:
        """Append `rule`, with a number after its name if that is in use."""
        names = {other.name for other in self.rules}
        candidates = (f"{rule.name} {number}" if number > 1 else rule.name for number in count(1))
        name = next(name for name in candidates if name not in names)
        return self.with_rules([*self.rules, replace(rule, name=name)])

    def replace_rule(self, index: int, rule: Rule) -> RuleFile:
        return self.with_rules(rule if i == index else old for i, old in enumerate(self.rules))

    def move_rule(self, index: int, new_index: int) -> RuleFile:
        rules = list(self.rules)
        rules.insert(new_index, rules.pop(index))
        return self.with_rules(rules)

    def remove_rule(self, index: int) -> RuleFile:
        """Remove a rule and its comments, but keep those that a blank line separates from it."""
        rules, preamble = list(self.rules), self.preamble
        trailer = split_trailer(rules.pop(index).source)[1]
        if comments := f"\n{trailer}".partition("\n\n")[2].strip("\n"):
            if index:
                source = _join_blocks([rules[index - 1].to_toml(), comments])
                rules[index - 1] = replace(rules[index - 1], source=source)
            else:
                preamble = _join_blocks([preamble, comments])
        return replace(self, rules=tuple(rules), preamble=preamble)

    def to_toml(self) -> str:
        return _join_blocks([self.preamble, *(rule.to_toml() for rule in self.rules)])

    def save(
        self, path: str | Path | None = None, protected_paths: Sequence[Path] = ()
    ) -> RuleFile:
        """Write atomically to `path`, by default the file that was read, and return the new state.

        Neither another file nor an edit made on disk since the last read is overwritten.
        """
        if (target := Path(path).expanduser() if path else self.path) is None:
            raise KpqueryError("path is required, because these rules were not read from a file")
        is_same_file = self.path is not None and target.resolve() == self.path.resolve()
        text = self.to_toml()
        saved = _parse_text(text, target)  # never write a file that cannot be read
        newline = "\r\n" if b"\r\n" in (self.disk_content or b"") else "\n"
        content = text.replace("\n", newline).encode()
        with open_atomic_writer(target, protected_paths, overwrite=is_same_file) as file:
            file.write(content)
            if is_same_file and self.is_changed_on_disk:
                cause = "the file changed on disk after it was read, so it was not overwritten"
                raise InputError(target, cause)
        return replace(saved, disk_content=content)

    @contextmanager
    def wrap_errors(self, rule: Rule, key: str = "query") -> Iterator[None]:
        """Add the file, the line of `key` and the name of `rule` to a `KpqueryError`."""
        try:
            yield
        except KpqueryError as error:
            line = rule.lines.get(key) or rule.lines.get("")
            raise InputError(
                self.path or self.name, f"rule {rule.name!r}: {error}", line
            ) from error


def _join_blocks(blocks: Iterable[str]) -> str:
    return "\n".join(f"{text}\n" for block in blocks if (text := block.strip("\n")))


def _parse_text(text: str, path: Path) -> RuleFile:
    lines = text.split("\n")
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = "; put a query in 'single quotes'" if "query" in lines[error.lineno - 1] else ""
        location = f"rule {n}: " if (n := len(_find_headers(lines[: error.lineno]))) else ""
        raise InputError(path, f"{location}not TOML: {error.msg}{hint}", error.lineno) from None
    tables, headers = document.pop("rule", []), _find_headers(lines)
    version = document.pop("version", RULES_VERSION)
    if version != RULES_VERSION:
        cause = f"version must be {RULES_VERSION}, got version={version!r}"
        raise InputError(path, cause, _locate_keys(lines, 0).get("version"))
    if document or not isinstance(tables, list) or len(tables) != len(headers):
        key = next(iter(document), "rule")
        prefix = f"{describe_unknown('key', key, ('version', 'rule'))}; " if document else ""
        line = next((n for n, line in enumerate(lines, 1) if line.lstrip("[ ").startswith(key)), 1)
        raise InputError(path, f"{prefix}start each rule with the line [[rule]]", line)
    starts = [*(_find_comment_start(lines, header) for header in headers), len(lines)]
    file, rules = RuleFile((), path, "\n".join(lines[: starts[0]])), []
    for number, (table, header) in enumerate(zip(tables, headers, strict=True), 1):
        block = lines[starts[number - 1] : starts[number]]
        key_lines = {"": header + 1} | _locate_keys(block, starts[number - 1])
        name = str(table.get("name") or f"rule {number}")
        rule = Rule(name, "", source="\n".join(block) + "\n", lines=key_lines)
        for key, value in table.items():
            with file.wrap_errors(rule, key):
                check_key(key, value)
        with file.wrap_errors(rule):
            if "query" not in table:
                raise KpqueryError("the key query is missing")
        label = table.get("label") and normalize_nfc(table["label"])
        rules.append(replace(rule, **table | {"label": label}))
    return file.with_rules(rules)


def _find_headers(lines: list[str]) -> list[int]:
    """Return the indices of the `[[rule]]` lines, except those inside a multi-line string."""
    headers: list[int] = []
    for index, line in enumerate(lines):
        if _HEADER.fullmatch(line) and _is_toml(lines[headers[-1] if headers else 0 : index]):
            headers.append(index)
    return headers


def _find_comment_start(lines: list[str], header: int) -> int:
    """Return the index of the first of the comment lines directly above `header`."""
    start = header
    while start and re.fullmatch(r"\s*#(?!.*('''|\"\"\")).*", lines[start - 1]):
        start -= 1
    return start


def _is_toml(lines: list[str]) -> bool:
    try:
        tomllib.loads("\n".join(lines))
    except tomllib.TOMLDecodeError:
        return False
    return True


def _locate_keys(lines: list[str], offset: int) -> dict[str, int]:
    matches = ((_KEY.match(line), number) for number, line in enumerate(lines, offset + 1))
    return dict(reversed([(match[1], number) for match, number in matches if match]))

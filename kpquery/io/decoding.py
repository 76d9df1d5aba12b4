"""Text decoding. A byte order mark overrides the named encoding; there is no detection."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import PurePath

import webencodings

from kpquery.errors import InputError, KpqueryError, describe_unknown

UTF8 = "utf-8"
COMMON_ENCODINGS = ("latin-1", "windows-1250", "iso-8859-2", "windows-1251", "utf-16le", UTF8)


class EncodingError(InputError):
    """Raised when a file cannot be decoded. `pattern` is a glob for the suffix of `path`."""

    def __init__(self, file: object, cause: str, line: int | None, path: PurePath) -> None:
        super().__init__(file, cause, line)
        self.args = (file, cause, line, path)
        self.pattern = f"*{path.suffix}" if path.suffix else path.name

    def __str__(self) -> str:
        example = f"'{self.pattern}=latin-1' (Western European) or windows-1250 (Central European)"
        return f"{super().__str__()}; specify its encoding, as in --encoding {example}"


def select_encoding(file_names: Iterable[str], encodings: Sequence[str]) -> str:
    """Return the last of `encodings` whose glob matches any of `file_names`, else the default."""
    rules = [option.strip("'\"").rpartition("=") for option in encodings]
    selected = UTF8
    for pattern, _, label in sorted(rules, key=lambda rule: bool(rule[0])):
        encoding = _normalize_encoding(label)
        if not pattern or any(fnmatchcase(name.lower(), pattern.lower()) for name in file_names):
            selected = encoding
    return selected


def decode_chunks(chunks: Iterable[bytes], encoding: str, errors: str = "strict") -> Iterator[str]:
    decoder = webencodings.IncrementalDecoder(encoding, errors)
    for chunk in chain(chunks, [b""]):
        yield decoder.decode(chunk, final=not chunk)


def locate_decoding_error(chunks: Iterable[bytes], encoding: str) -> tuple[str, int]:
    """Return the cause and the line number of the first decoding error in `chunks`."""
    line_number = 1
    try:
        for text in decode_chunks(chunks, encoding):
            line_number += text.count("\n")
    except UnicodeDecodeError as error:
        line_number += error.object[: error.start].decode(error.encoding, "ignore").count("\n")
        encoding = error.encoding if error.encoding.startswith("utf") else encoding
    return f"the text is not {encoding.upper()}", line_number


def _normalize_encoding(label: str) -> str:
    alias = label.strip().lower().replace("_", "-").removesuffix("-sig").replace("n-", "n", 1)
    if encoding := webencodings.lookup(label) or webencodings.lookup(alias):
        return str(encoding.name)
    raise KpqueryError(describe_unknown("encoding", label, COMMON_ENCODINGS))

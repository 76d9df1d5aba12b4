"""The registry of corpus formats. A reader module is imported only when a file needs it."""

import re
from collections.abc import Iterable

from kpquery.errors import KpqueryError, describe_unknown
from kpquery.readers.format import Format, import_format_module
from kpquery.readers.formats import markup, plain, records, tagged

# Order is priority, for content recognition and among files that differ only in suffix.
FORMATS = [*markup.FORMATS, *records.FORMATS, *tagged.FORMATS, markup.OTHER_XML, *plain.FORMATS]


def list_format_names() -> list[str]:
    return [format.name for format in FORMATS if not format.rejection_reason]


def get_format(name: str) -> Format:
    for format in FORMATS:
        if name.lower() in (format.name, *format.aliases):
            return format
    raise KpqueryError(describe_unknown("input format", name, list_format_names()))


def find_by_suffix(suffix: str) -> Format | None:
    return next((format for format in FORMATS if suffix in format.all_suffixes), None)


def find_by_content(head: list[str], formats: Iterable[Format] = FORMATS) -> Format | None:
    """Return the first of `formats` that recognises `head`, the first lines of a file."""
    text = "\n".join(head)
    for format in formats:
        if not (format.signature and re.search(format.signature, text[: format.signature_length])):
            continue
        if format.rejection_reason or import_format_module(format.reader).recognise_content(head):
            return format
    return None

"""Options for reading a corpus. They are part of the index cache key."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ReadOptions:
    language: str | None = None
    encodings: tuple[str, ...] = ()  # each "NAME" or "PATTERN=NAME"
    columns: tuple[str, ...] = ()
    input_format: str | None = None
    label_names: tuple[str, ...] = ()  # the name of each integer tag
    metadata: str | None = None  # path of a metadata table, joined by file name

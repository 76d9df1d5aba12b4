"""The signature: one line with every parameter that determines a score."""

import json
from collections.abc import Mapping
from dataclasses import asdict

import regex

from kpquery.annotations.provenance import Provenance
from kpquery.util.strings import escape_controls
from kpquery.util.version import __version__

type SignatureGroup = Provenance | Mapping[str, object]


def format_signature(*groups: SignatureGroup) -> str:
    """Join the fields of `groups` and the version. A field whose value is None is omitted."""
    fields = {
        name.replace("_", "-"): value
        for group in (*groups, {"kpquery": __version__})
        for name, value in (group if isinstance(group, Mapping) else asdict(group)).items()
        if value is not None
    }
    return "|".join(f"{name}:{_quote_value(str(value))}" for name, value in fields.items())


def _quote_value(value: str) -> str:
    if regex.fullmatch(r"[\w.,:+-]+", value):
        return value
    has_controls = escape_controls(value) != value
    if has_controls or "'" in value:
        return json.dumps(value, ensure_ascii=has_controls)
    return f"'{value}'"

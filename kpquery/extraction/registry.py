"""Extractor lookup: NAME resolves to `EXTRACTOR` in `kpquery/extraction/NAME/extractor.py`."""

from pkgutil import resolve_name
from typing import cast

from kpquery.errors import KpqueryError, describe_unknown
from kpquery.extraction.extractor import Extractor
from kpquery.options import EXTRACTORS


def get_extractor_class(name: str) -> type[Extractor]:
    if name not in EXTRACTORS:
        raise KpqueryError(describe_unknown("extractor", name, EXTRACTORS))
    return cast("type[Extractor]", resolve_name(f"kpquery.extraction.{name}.extractor:EXTRACTOR"))

"""Loading a tagger from its specification, `LIBRARY:MODEL`."""

from importlib import import_module

from kpquery.errors import KpqueryError
from kpquery.tagging.tagger import Tagger
lazy from kpquery.tagging.spacy_tagger import SpacyTagger
lazy from kpquery.tagging.udpipe_tagger import UdpipeTagger

_MODULES_BY_EXTRA = {"spacy": "spacy", "udpipe": "ufal.udpipe"}


def load_tagger(spec: str) -> Tagger:
    """Load the tagger `spec`: `spacy:MODEL` or `udpipe:FILE`."""
    library, _, model = spec.partition(":")
    if (library := library.lower()) not in _MODULES_BY_EXTRA or not model:
        raise KpqueryError(f"tagger must be spacy:MODEL or udpipe:FILE, got {spec!r}")
    require_extra(library)
    return SpacyTagger(model) if library == "spacy" else UdpipeTagger(model)


def require_extra(extra: str) -> None:
    """Import the library of `extra`, or raise an error with the command that installs it."""
    try:
        import_module(_MODULES_BY_EXTRA[extra])
    except ImportError as error:
        advice = f'run pip install ".[{extra}]" in a clone of kpquery'
        raise KpqueryError(f"the {extra} extra is not installed ({error}); {advice}") from error

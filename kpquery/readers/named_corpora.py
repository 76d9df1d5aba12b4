"""Lookup of bundled and downloaded corpora by name."""

from pathlib import Path

from kpquery.errors import InputError
from kpquery.readers import downloads

DEMO_CORPUS = "staveni"
DEMO_QUERY = ".*í"


def list_named_corpora() -> dict[str, Path]:
    # The bundled corpora are inside the package in a wheel, and next to it in a checkout.
    roots = Path(__file__).parents[1:3]
    directory = next(filter(Path.is_dir, (root / "corpora" for root in roots)))
    bundled = {file.stem: file for file in sorted(directory.iterdir()) if file.suffix != ".md"}
    return bundled | downloads.list_downloaded()


def locate_corpus(corpus: str | Path) -> Path:
    """Return the path of `corpus`. An existing path takes precedence over a corpus name."""
    try:
        if str(corpus) and (path := Path(corpus).expanduser()).exists():
            return path
    except OSError as error:
        raise InputError(corpus, error.strerror or "the path cannot be opened") from error
    for name, path in (paths := list_named_corpora()).items():
        if name.lower() == str(corpus).lower():
            return path
    if str(corpus).lower() in (entry.name.lower() for entry in downloads.load_catalogue()):
        raise InputError(corpus, f"the corpus is not downloaded; run kpquery get {corpus}")
    names = ", ".join(paths)
    raise InputError(corpus, f"no such file or directory, nor one of the corpora {names}")

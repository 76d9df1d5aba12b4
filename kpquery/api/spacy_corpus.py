"""Opening spaCy documents as a corpus."""

import shutil
import weakref
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kpquery.api.corpus import Corpus, open
from kpquery.errors import KpqueryError
from kpquery.jobs import Job
from kpquery.tagging.conllu_writer import ConlluWriter
from kpquery.tagging.registry import require_extra
lazy from kpquery.tagging.spacy_docs import write_docs


def from_spacy(
    docs: Iterable[Any], *, language: str | None = None, job: Job | None = None
) -> Corpus:
    """Open `docs`: spaCy `Doc` objects, or `(doc, metadata)` pairs. Their entities are the gold.

    The corpus's temporary files are deleted when it and its results are garbage-collected.
    """
    require_extra("spacy")
    with ExitStack() as cleanup:
        path = Path(cleanup.enter_context(TemporaryDirectory(prefix="kpquery-")), "spacy.conllu")
        with path.open("wb") as file:
            write_docs(docs, ConlluWriter(file), job or Job())
        if not path.stat().st_size:
            raise KpqueryError("docs must contain at least one token that is not whitespace")
        corpus = open(path, language=language, job=job)
        cleanup.callback(_delete_index, corpus.store.directory.parent)
        weakref.finalize(corpus.store, cleanup.pop_all().close)
    return corpus


def _delete_index(directory: Path) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    directory.with_suffix(".lock").unlink(missing_ok=True)

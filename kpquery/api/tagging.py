"""Tagging a corpus into a CoNLL-U file."""

from dataclasses import dataclass
from pathlib import Path

from kpquery.errors import InputError
from kpquery.evaluation.context import CorpusContext
from kpquery.io.atomic_writer import open_atomic_writer
from kpquery.jobs import Job
from kpquery.tagging.registry import load_tagger
from kpquery.tagging.runner import tag_store
from kpquery.text.languages import UNDETERMINED
from kpquery.util.strings import format_count


@dataclass(frozen=True, slots=True)
class TaggingSummary:
    """The size of a tagger's output. `tokenization` is "corpus", "tagger" or "mixed"."""

    tagger: str
    tokenization: str
    documents: int
    sentences: int
    words: int
    notes: list[str]


def tag_corpus(
    corpus: CorpusContext,
    tagger: str,
    path: str | Path,
    *,
    retokenize: bool = False,
    overwrite: bool = False,
    job: Job | None = None,
) -> TaggingSummary:
    """Run `tagger` on `corpus`, and write its output to `path` as CoNLL-U."""
    if Path(path).suffix.lower() != ".conllu":
        raise InputError(path, "the output is CoNLL-U, so its name must end in .conllu")
    store, model = corpus.store, load_tagger(tagger)
    documents = sentences = words = 0
    protected_paths = [*corpus.protected_paths, *model.model_files]
    with open_atomic_writer(path, protected_paths, overwrite=overwrite) as file:
        output = tag_store(store, model, job or Job(), retokenize=retokenize)
        with output.path.open("rb") as lines:
            for line in lines:
                file.write(line)
                documents += line.startswith(b"# newdoc ")
                sentences += line == b"\n"
                words += line.partition(b"\t")[0].isdigit()
    notes = []
    if model.language and (code := store.language.code) not in (model.language, UNDETERMINED):
        notes.append(f"{model.name} is for language {model.language}, but the corpus is in {code}")
    if omitted_count := len(store.documents) - documents:
        notes.append(f"omitted {format_count(omitted_count, 'document')} without text")
    return TaggingSummary(model.name, output.tokenization, documents, sentences, words, notes)

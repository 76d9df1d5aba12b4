"""An opened corpus: its store, its provenance and its gold."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import regex
import Stemmer

from kpquery.annotations.provenance import CorpusProvenance
from kpquery.evaluation.gold_resolver import GoldResolver
from kpquery.io.input_file import read_text
from kpquery.jobs import Job
from kpquery.judging.user_gold import GoldOptions
from kpquery.readers.cache import open_store
from kpquery.readers.named_corpora import locate_corpus
from kpquery.readers.options import ReadOptions
from kpquery.text.languages import STEMMERS
from kpquery.util.hashing import compute_digest
from kpquery.workspace.judgement_store import JudgementStore


@dataclass(frozen=True, slots=True)
class CorpusOptions:
    """The keyword arguments of `kpquery.open`."""

    language: str | None = None
    encoding: str | Sequence[str] = ()
    columns: str | Sequence[str] = ()
    input_format: str | None = None
    label_names: str | Sequence[str] = ()
    metadata: str | Path | None = None
    stop_words: str | Path | None = None
    stemmed_gold: bool = False
    target: str | None = None
    corrections: bool = True

    def to_read_options(self) -> ReadOptions:
        encodings, columns = self.encoding or (), self.columns or ()
        labels = self.label_names or ()
        return ReadOptions(
            self.language,
            (encodings,) if isinstance(encodings, str) else tuple(encodings),
            tuple(columns.replace(",", " ").split() if isinstance(columns, str) else columns),
            self.input_format,
            tuple(map(str.strip, labels.split(",")) if isinstance(labels, str) else labels),
            str(Path(self.metadata).expanduser().absolute()) if self.metadata else None,
        )


class CorpusContext:
    def __init__(self, corpus: str | Path, options: CorpusOptions, job: Job | None = None) -> None:
        self.options = options.to_read_options()
        stop_words = None
        if options.stop_words:
            stop_words = _read_stop_words(Path(options.stop_words), self.options.encodings)
        self.path = locate_corpus(corpus)
        self.name = Path(corpus).name or self.path.resolve().name
        self.store = open_store(self.path, self.options, job)
        if stop_words is not None:
            self.store.word_forms.stop_words = stop_words
        self.provenance = self._build_provenance(stop_words)
        self.protected_paths = [Path(p).absolute() for p in (self.path, self.options.metadata) if p]
        judgement_store = JudgementStore(self.store, self.path, self.protected_paths)
        gold_options = GoldOptions(options.stemmed_gold, options.target, options.corrections)
        self.gold_resolver = GoldResolver(self.store, judgement_store, gold_options)

    def _build_provenance(self, stop_words: list[str] | None) -> CorpusProvenance:
        language = self.store.language.code
        return CorpusProvenance(
            self.name,
            self.store.token_count,
            language,
            f"snowball-{Stemmer.version()}" if language in STEMMERS else None,
            " ".join(self.options.encodings) or None,
            ",".join(self.options.columns) or None,
            self.options.input_format,
            ",".join(self.options.label_names) or None,
            self.options.metadata and Path(self.options.metadata).name,
            None if stop_words is None else compute_digest(sorted(stop_words), length=8),
        )


def _read_stop_words(path: Path, encodings: Sequence[str]) -> list[str]:
    text = regex.sub(r"#.*", "", read_text(path.expanduser(), encodings))
    return cast(list[str], regex.findall(r"[^\s,;]+", text))

"""Tasks of annotation tools: each becomes one document, with a layer for each annotator."""

import pickle
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from tempfile import TemporaryFile
from typing import IO, cast

import numpy as np

from kpquery.index.builder import StoreBuilder
from kpquery.io import field_names, limits
from kpquery.io.input_file import InputFile
from kpquery.readers.documents import Document, Layer, TextSpan, add_documents
from kpquery.readers.format import CorpusFile
from kpquery.util.hashing import compute_digest
from kpquery.util.strings import normalize_nfc

_LAYER_PREFIX = "annotator_"
_MAX_MEMORY_CHARS = 64_000_000
_RECORD_OVERHEAD_CHARS = 500  # the objects of an annotation take about as much memory


@dataclass(slots=True)
class Annotation:
    """One annotator's version of a text. `document.spans` is None if it is not annotated."""

    document: Document
    task_key: Hashable | None  # equal for the versions of one text; None if it has only one
    annotator: str | None = None
    priority: tuple[bool, int] = (False, 0)  # the highest, else the last, fills the main layer


type _Entry = Annotation | int
type AnnotationReader = Callable[[CorpusFile, Counter[str]], Iterable[Annotation]]


def create_task_key(task_id: object, texts: list[object]) -> Hashable | None:
    """Return the key of a task. It includes `texts`, because ids repeat across projects."""
    return None if task_id is None else compute_digest(task_id, *texts, length=32)


def add_tasks(files: list[CorpusFile], read: AnnotationReader, builder: StoreBuilder) -> None:
    """Add a document to `builder` for each task that `read` yields annotations of."""
    note_counts: Counter[str] = Counter()
    with TemporaryFile() as buffer:
        tasks = _TaskTable(buffer, [file.source for file in files])
        for index, file in enumerate(files):
            for annotation in read(file, note_counts):
                tasks.add_annotation(annotation, index)
        disagreement_count = tasks.count_shared_tasks(note_counts)
        add_documents(tasks.iter_documents(bool(disagreement_count)), builder, note_counts)


@dataclass(slots=True)
class _TaskTable:
    """Groups annotations by task, since a task's records need not be adjacent.

    An entry is an annotation or, once `_MAX_MEMORY_CHARS` is exceeded, its offset in `buffer`.
    """

    buffer: IO[bytes]
    sources: list[InputFile]
    entries_by_task: dict[Hashable, list[_Entry]] = field(default_factory=dict)
    char_count: int = 0
    uses_file_names: bool = False  # one annotator name means different people in different files

    def add_annotation(self, annotation: Annotation, source_index: int) -> None:
        entries = self.entries_by_task.setdefault(annotation.task_key or object(), [])
        self.char_count += len(annotation.document.text) + _RECORD_OVERHEAD_CHARS
        if self.char_count <= _MAX_MEMORY_CHARS:
            entries.append(annotation)
            return
        entries.append(self.buffer.tell())
        annotation.document.source = None  # type: ignore[assignment]  # it cannot be pickled
        pickle.dump((source_index, annotation), self.buffer)

    def count_shared_tasks(self, note_counts: Counter[str]) -> int:
        """Add notes on the tasks with several annotations. Return how many of them differ."""
        shared_count = disagreement_count = 0
        for entries in (entries for entries in self.entries_by_task.values() if entries[1:]):
            annotations = self._load_annotations(entries)
            versions = [item for item in annotations if item.document.spans is not None]
            authors = {(item.annotator, item.document.source) for item in versions}
            self.uses_file_names |= len(authors) > len({annotator for annotator, _ in authors})
            shared_count += len(versions) > 1
            disagreement_count += len({_describe_spans(item.document) for item in versions}) > 1
        note_counts["texts read once, because their annotators agree"] += (
            shared_count - disagreement_count
        )
        note_counts[
            f"texts whose annotators disagree (each has a layer {_LAYER_PREFIX}NAME; "
            "entity has the ground truth, else the last annotation)"
        ] += disagreement_count
        return disagreement_count

    def iter_documents(self, has_annotator_layers: bool) -> Iterator[Document]:
        layer_names: set[str] = set()
        for entries in self.entries_by_task.values():
            annotations = self._load_annotations(entries)
            versions = [item for item in annotations if item.document.spans is not None]
            best = max(reversed(versions or annotations), key=lambda item: item.priority)
            document = best.document
            if best.annotator:
                document.fields.setdefault("annotator", best.annotator)
            if has_annotator_layers:
                document.layers = self._build_layers(versions)
                layer_names.update(document.layers)
            if len(layer_names) > limits.MAX_NAMES:
                raise document.source.create_error(f"there are over {limits.MAX_NAMES} annotators")
            yield document

    def _load_entry(self, entry: _Entry) -> Annotation:
        if isinstance(entry, Annotation):
            return entry
        self.buffer.seek(entry)
        source_index, annotation = pickle.load(self.buffer)  # written by `add_annotation`
        annotation.document.source = self.sources[source_index]
        return cast(Annotation, annotation)

    def _load_annotations(self, entries: list[_Entry]) -> list[Annotation]:
        annotations = list(map(self._load_entry, entries))
        if len({annotation.document.text for annotation in annotations}) > 1:
            for annotation in annotations:
                _normalize_text(annotation.document)
        return _merge_partial_annotations(annotations) if annotations[1:] else annotations

    def _build_layers(self, versions: list[Annotation]) -> dict[str, Layer]:
        layers, repeat_counts = {}, Counter[str]()
        for item in versions:
            parts = [item.annotator or ""]
            if self.uses_file_names or not item.annotator:
                parts.append(str(item.document.source.path.with_suffix("")))
            name = _LAYER_PREFIX + field_names.to_identifier(" ".join(parts))
            repeat_counts[name] += 1
            name += f"_version{repeat_counts[name]}" if repeat_counts[name] > 1 else ""
            layers[name] = Layer(item.document.spans or [], item.document.scope)
        return layers


def _describe_spans(document: Document) -> Hashable:
    scope = frozenset(span[:2] for span in document.scope or ())
    return frozenset(span[:3] for span in document.spans or ()), scope


def _normalize_text(document: Document) -> None:
    """Undo the differences in line endings and normalization that span alignment introduces."""

    def normalize_string(text: str) -> str:
        return normalize_nfc(text.removeprefix("\ufeff").replace("\r", ""))

    def convert_offset(offset: int) -> int:
        return len(normalize_string(document.text[:offset]))

    for spans in (document.spans or [], document.scope or []):
        spans[:] = [
            TextSpan(convert_offset(x.start), convert_offset(x.end), x.label) for x in spans
        ]
    if document.tokens is not None:
        document.tokens = np.vectorize(convert_offset)(document.tokens)
    document.text = normalize_string(document.text)


def _merge_partial_annotations(annotations: list[Annotation]) -> list[Annotation]:
    """Combine each annotator's answers about single spans. Complete annotations outrank them."""
    partial: dict[Hashable, list[Annotation]] = defaultdict(list)
    for item in (item for item in annotations if item.document.scope is not None):
        partial[item.annotator, item.document.source].append(item)
    merged = []
    for items in partial.values():
        # A later answer about a span replaces an earlier one.
        answers = {span[:3]: item.document for item in items for span in item.document.scope or ()}
        scope = [TextSpan(*key) for key in answers]
        spans = [span for span in scope if answers[span[:3]].spans]
        merged.append(
            replace(items[-1], document=replace(items[-1].document, spans=spans, scope=scope))
        )
    return list(chain(merged, (item for item in annotations if item.document.scope is None)))

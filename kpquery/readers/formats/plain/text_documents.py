"""One document per file (plain text, or a format with a text extractor), with sidecar files."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter
from collections.abc import Iterator

from kpquery.index.builder import StoreBuilder
from kpquery.io import limits
from kpquery.io.input_file import InputFile
from kpquery.readers import keyphrases
from kpquery.readers.cleanup import clean_text
from kpquery.readers.documents import BATCH_CHARACTERS, Document, add_documents
from kpquery.readers.format import CorpusFile, import_format_module
from kpquery.readers.options import ReadOptions
lazy from kpquery.readers.formats.records import brat

_MAX_UNSPACED_CHARS = 10_000


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    note_counts: Counter[str] = Counter()
    chunks = (chunk for file in files for chunk in _read_document(file, note_counts, builder.notes))
    add_documents(chunks, builder, note_counts)


def _read_document(
    file: CorpusFile, note_counts: Counter[str], notes: list[str]
) -> Iterator[Document]:
    source, extractor = file.source, file.format.text_extractor
    if file.span_file:
        chunks = iter([brat.read_annotated_text(source, file.span_file, note_counts)])
    elif not extractor:
        chunks = (Document(source, clean_text(text)) for text in _split_text(source))
    elif (text := import_format_module(extractor).extract_text(source, note_counts)).strip():
        chunks = iter([Document(source, clean_text(text))])
    else:
        notes.append(f"{source.name} was skipped: it has no text; a scan needs OCR first")
        return
    for index, chunk in enumerate(chunks):
        if len(text := chunk.text) > _MAX_UNSPACED_CHARS and " " not in text and "\n" not in text:
            cause = f"{source.name} has no spaces or newlines"
            if index == 0 and _has_utf16_bom(source):
                notes.append(f"{cause} as UTF-16, and was skipped; remove its byte order mark")
                return
            notes.append(f"{cause}; its encoding may be wrong")
        chunk.is_continuation = index > 0
        if file.keyphrase_file and index == 0:
            chunk.keyphrases = keyphrases.read_keyphrases(file.keyphrase_file)
        yield chunk


def _has_utf16_bom(source: InputFile) -> bool:
    with source.open_stream() as stream:
        return stream.read(2) in (BOM_UTF16_LE, BOM_UTF16_BE)


def _split_text(source: InputFile) -> Iterator[str]:
    """Yield the text of `source` in chunks, split at paragraphs, else sentences, lines or words."""
    pending: list[str] = []
    length = 0
    for text in source.iter_text():
        length += len(text)
        separators = ("\n\n", ".\n", ". ", "\n", " ")[: length // BATCH_CHARACTERS]
        if (offset := next((text.find(sep) + 1 for sep in separators if sep in text), 0)) > 0:
            yield "".join([*pending, text[:offset]])
            pending, length, text = [], len(text) - offset, text[offset:]
        elif length > limits.MAX_RECORD_BYTES:
            max_megabytes = limits.MAX_RECORD_BYTES // limits.MB
            raise source.create_error(f"no whitespace within {max_megabytes} MB")
        pending.append(text)
    yield "".join(pending)

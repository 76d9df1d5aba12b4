"""Helpers that write small corpora and inspect their indexes."""

import io
import zipfile
from dataclasses import dataclass

import numpy as np
import pytest
import xlsxwriter

from kpquery.errors import KpqueryError
from kpquery.index.builder import StoreBuilder
from kpquery.index.regions import END, KEYPHRASES, LABEL, START
from kpquery.index.running_text import get_running_text
from kpquery.index.store import Store
from kpquery.jobs import Job
from kpquery.readers.cache import open_store
from kpquery.readers.corpus_reader import read_corpus
from kpquery.readers.options import ReadOptions
from kpquery.text.languages import Language


@dataclass
class CorpusView:
    store: Store

    def get_values(self, attribute="word"):
        positions = np.arange(self.store.token_count)
        return self.store.attributes[attribute].get_values(positions).to_list()

    @property
    def sentences(self):
        words = self.get_values()
        return [words[start:end] for start, end in self.store.sentences.table[START, END].rows()]

    @property
    def texts(self):
        return get_running_text(self.store, self.store.documents.spans).to_list()

    def get_field(self, name):
        return self.store.documents.table[name].to_list()

    @property
    def keyphrases(self):
        return self.get_field(KEYPHRASES)

    @property
    def annotated(self):
        if "entity" not in self.store.layers:
            return [False] * len(self.store.documents)
        return self.store.find_annotated_documents("entity").tolist()

    def get_span_positions(self, layer="entity"):
        return self.store.structures[layer].table.select(START, END, LABEL).rows()

    def get_spans(self, layer="entity"):
        words = self.get_values()
        return [
            (" ".join(words[start:end]), label)
            for start, end, label in self.get_span_positions(layer)
        ]

    @property
    def notes(self):
        return "\n".join(self.store.notes)

    def dump_contents(self):
        attributes = {name: self.get_values(name) for name in self.store.attributes}
        structures = {name: r.table.to_dicts() for name, r in self.store.structures.items()}
        return attributes, structures, self.store.spacing.tolist(), self.store.layers


def open_corpus(path, **options) -> CorpusView:
    return CorpusView(open_store(path, ReadOptions(**options)))


def build_index(path, output_directory, options=None) -> Store:
    """Index `path` without the cache, whose checks and fsync calls dominate for tiny corpora."""
    output_directory.mkdir()
    builder = StoreBuilder(output_directory, str(path), Job())
    read_corpus(path, options or ReadOptions(), builder)
    builder.write_store(Language.from_option("en"))
    return Store(output_directory)


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return directory


def read_file_corpus(directory, name, content, **options) -> CorpusView:
    return open_corpus(write_files(directory, {name: content}) / name, **options)


def get_read_error(directory, name, content, **options):
    with pytest.raises(KpqueryError) as error_info:
        read_file_corpus(directory, name, content, **options)
    return str(error_info.value)


def format_conllu_line(number, form, misc="_", lemma="_"):
    return f"{number}\t{form}\t{lemma}\tX\t_\t_\t0\tdep\t_\t{misc}\n"


def build_zip(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def build_docx(body):
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    document = f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'
    return build_zip({"word/document.xml": document})


def build_workbook(sheets):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return data.getvalue()


def build_pdf(lines):
    """Return a one-page PDF of `lines`, in Helvetica with Windows-1252 encoding."""
    operators = b"".join(b"<%s> Tj T* " % line.encode("cp1252").hex().encode() for line in lines)
    stream = b"BT /F 12 Tf 14 TL 50 750 Td %sET" % operators
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 4 0 R"
        b" /Resources << /Font << /F 5 0 R >> >> >>",
        b"<< /Length %d >>\nstream\n%s\nendstream" % (len(stream), stream),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    data, xref = b"%PDF-1.4\n", b"xref\n0 6\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        xref += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    return data + xref + b"trailer << /Size 6 /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF" % len(data)

"""Generated corpora round-trip across encodings and batch sizes."""

import csv
import io
import json
import random
import unicodedata
from xml.sax.saxutils import escape

import polars as pl
import pytest
from corpus_files import (
    CorpusView,
    build_docx,
    build_index,
    build_workbook,
    format_conllu_line,
    write_files,
)

from kpquery.io import input_file
from kpquery.readers import documents, lines, xml_stream

WORDS = ["cat", "Žofie", "año", "x1", "e-mail", "한국어", "NA", "null"]
SYMBOLS = ["#", '"', "<", "&", "_", ",", "😀"]


def generate_corpus(seed):
    """Return a list of documents, each a list of sentences of (word, tag) pairs."""
    rng = random.Random(seed)

    def generate_sentence():
        tokens = []
        for _ in range(rng.randint(1, 5)):
            label, length = rng.choice([None, None, "X", "Y"]), rng.randint(1, 3)
            tags = [f"B-{label}"] + [f"I-{label}"] * (length - 1) if label else ["O"] * length
            tokens += [(rng.choice(WORDS + SYMBOLS), tag) for tag in tags]
        return [("It", "B-X"), *tokens]

    return [
        [generate_sentence() for _ in range(rng.randint(1, 4))] for _ in range(rng.randint(2, 6))
    ]


def decode_spans(sentences):
    spans = []
    for position, (_, tag) in enumerate(token for sentence in sentences for token in sentence):
        if tag != "O":
            start = position if tag[0] == "B" else spans.pop()[0]
            spans.append((start, position + 1, tag[2:]))
    return spans


def get_text(document):
    return "\n\n".join(" ".join(word for word, _ in sentence) for sentence in document)


def build_quoted_spans(document):
    text, bounds, end = get_text(document), [], 0
    for word, _ in (token for sentence in document for token in sentence):
        bounds.append((start := text.index(word, end), end := start + len(word)))
    offsets = [(bounds[a][0], bounds[b - 1][1], label) for a, b, label in decode_spans(document)]
    return [{"start": a, "end": b, "label": x, "text": text[a:b]} for a, b, x in offsets]


def mark_up_sentence(sentence, template, opening, closing):
    parts = [template.format(escape(word)) for word, _ in sentence]
    for start, end, label in decode_spans([sentence]):
        parts[start] = opening.format(label) + parts[start]
        parts[end - 1] += closing
    return "".join(parts)


def format_corpus(corpus, template, format_sentence):
    return "".join(
        template.format(n, "".join(map(format_sentence, d))) for n, d in enumerate(corpus)
    )


def serialize_conllu(corpus):
    def format_sentence(tokens):
        return "".join(format_conllu_line(n, word) for n, (word, _) in enumerate(tokens, 1)) + "\n"

    return {"a.conllu": format_corpus(corpus, "# newdoc id = d{}\n{}", format_sentence)}


def serialize_bio(corpus):
    def format_sentence(tokens):
        return "".join(f"{word}\t{tag}\n" for word, tag in tokens) + "\n"

    return {"a.txt": format_corpus(corpus, "# newdoc id = d{}\n{}", format_sentence)}


def serialize_vertical(corpus):
    def format_sentence(tokens):
        return (
            "<s>\n" + mark_up_sentence(tokens, "{}\tN\n", '<ne type="{}">\n', "</ne>\n") + "</s>\n"
        )

    return {"a.vrt": format_corpus(corpus, '<doc id="d{}">\n{}</doc>\n', format_sentence)}


def serialize_tei(corpus):
    def format_sentence(tokens):
        return (
            "<s>" + mark_up_sentence(tokens, "<w>{}</w>\n", '<name type="{}">', "</name>") + "</s>"
        )

    body = format_corpus(corpus, '<TEI xml:id="d{}"><text>{}</text></TEI>', format_sentence)
    return {"a.xml": f"<teiCorpus>{body}</teiCorpus>"}


def serialize_jsonl(corpus):
    records = (
        r | {"spans": build_quoted_spans(d)}
        for r, d in zip(build_records(corpus), corpus, strict=True)
    )
    return {"a.jsonl": "".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records)}


def serialize_brat(corpus):
    line = "T1\t{label} {start} {end}\t{text}\n"
    spans = ("".join(line.format(**span) for span in build_quoted_spans(d)) for d in corpus)
    return serialize_texts(corpus) | {f"d{index}.ann": text for index, text in enumerate(spans)}


def serialize_texts(corpus):
    return {f"d{index}.txt": get_text(document) for index, document in enumerate(corpus)}


def build_records(corpus):
    return [
        {"id": f"d{index}", "text": get_text(document)} for index, document in enumerate(corpus)
    ]


def build_rows(corpus):
    return [["id", "text"], *(list(record.values()) for record in build_records(corpus))]


def serialize_csv(corpus):
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(build_rows(corpus))
    return {"a.csv": text.getvalue()}


def serialize_xlsx(corpus):
    return {"a.xlsx": build_workbook({"one": build_rows(corpus)})}


def serialize_parquet(corpus):
    pl.DataFrame(build_records(corpus)).write_parquet(data := io.BytesIO())
    return {"a.parquet": data.getvalue()}


def serialize_docx(corpus):
    def format_paragraph(tokens):
        return f"<w:p><w:r><w:t>{escape(get_text([tokens]))}</w:t></w:r></w:p>"

    return {
        f"d{n}.docx": build_docx("".join(map(format_paragraph, d))) for n, d in enumerate(corpus)
    }


SPAN_WRITERS = [serialize_bio, serialize_vertical, serialize_tei, serialize_jsonl, serialize_brat]
TEXT_WRITERS = [*SPAN_WRITERS, serialize_conllu, serialize_texts, serialize_csv]
WRITERS = [*TEXT_WRITERS, serialize_xlsx, serialize_parquet, serialize_docx]
VARIANTS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "combining accents": lambda text: unicodedata.normalize("NFD", text),
    "no final newline": lambda text: text.rstrip("\n"),
    "trailing blank lines": lambda text: f"{text}\n\n \n",
}


def assert_round_trip(directory, corpus, writer):
    actual = CorpusView(build_index(directory, directory / ".index"))
    sentences = [sentence for document in corpus for sentence in document]
    assert actual.sentences == [[word for word, _ in sentence] for sentence in sentences]
    assert actual.get_field("id") == [f"d{index}" for index in range(len(corpus))]
    assert actual.texts == [get_text(document).replace("\n\n", " ") for document in corpus]
    assert actual.annotated == [writer in SPAN_WRITERS] * len(corpus)
    if writer in SPAN_WRITERS:
        assert actual.get_span_positions() == decode_spans(sentences)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("writer", WRITERS)
def test_round_trip(tmp_path, writer, seed):
    corpus = generate_corpus(seed)
    assert_round_trip(write_files(tmp_path, writer(corpus)), corpus, writer)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("writer", TEXT_WRITERS)
def test_round_trip_of_encoding_and_newline_variants(tmp_path, writer, variant):
    corpus = generate_corpus(variant)
    files = {name: VARIANTS[variant](text) for name, text in writer(corpus).items()}
    assert_round_trip(write_files(tmp_path, files), corpus, writer)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("writer", TEXT_WRITERS)
def test_round_trip_with_small_batches(tmp_path, monkeypatch, writer, seed):
    monkeypatch.setattr(input_file, "_CHUNK_BYTES", 17 + 6 * seed)
    monkeypatch.setattr(lines, "BATCH_BYTES", 60)
    monkeypatch.setattr(documents, "BATCH_CHARACTERS", 60)
    monkeypatch.setattr(xml_stream, "BATCH_CHARACTERS", 60)
    corpus = generate_corpus(seed)
    files = {name: VARIANTS["CRLF"](text) for name, text in writer(corpus).items()}
    assert_round_trip(write_files(tmp_path, files), corpus, writer)

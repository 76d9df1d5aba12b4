import json

import pytest
from corpus_files import get_read_error, open_corpus, read_file_corpus, write_files

TEXT = "Žofie flew to New York."
SPANS = [("Žofie", "PER"), ("New York", "LOC")]
OFFSETS = [(0, 5, "PER"), (14, 22, "LOC")]
TEI = '<TEI xmlns="http://www.tei-c.org/ns/1.0"><text>{}</text></TEI>'


def format_jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def build_label_studio_record(text, offsets):
    values = [
        {"start": start, "end": end, "labels": [label], "text": quote}
        for start, end, label, quote in offsets
    ]
    return {
        "id": 7,
        "data": {"text": text},
        "annotations": [{"result": [{"value": value} for value in values]}],
    }


@pytest.mark.parametrize(
    "record",
    [
        {
            "text": TEXT,
            "spans": [
                {"start": start, "end": end, "label": label} for start, end, label in OFFSETS
            ],
        },
        {"text": TEXT, "label": OFFSETS},
        {
            "data": TEXT,
            "label": [[float(start), str(end), f"{label} "] for start, end, label in OFFSETS],
        },
        {
            "text": TEXT,
            "entities": [
                {"start_offset": start, "end_offset": end, "label": label}
                for start, end, label in OFFSETS
            ],
        },
        build_label_studio_record(
            TEXT, [(start, end, label, TEXT[start:end]) for start, end, label in OFFSETS]
        ),
        [TEXT, {"entities": OFFSETS}],
        {"tokens": ["Žofie", "to", "New", "York"], "ner_tags": ["B-PER", "O", "B-LOC", "I-LOC"]},
    ],
)
def test_tool_exports_as_jsonl_and_json_list(tmp_path, record):
    other = record | {"id": 8} if isinstance(record, dict) else record
    assert (
        read_file_corpus(tmp_path, "a.jsonl", format_jsonl(record, other)).get_spans() == SPANS * 2
    )
    assert read_file_corpus(tmp_path, "a.json", json.dumps([record], indent=2)).get_spans() == SPANS
    assert read_file_corpus(tmp_path, "b.json", json.dumps([record])).get_spans() == SPANS


def test_annotation_status_of_records(tmp_path):
    manual = {"text": "a", "_view_id": "ner_manual"}
    records = [
        {"text": "a", "spans": []},
        {"text": "a", "spans": None},
        {"text": "a"},
        manual | {"answer": "accept"},
        manual | {"answer": "reject", "spans": [[0, 1, "X"]]},
        manual | {"answer": "ignore", "spans": []},
    ]
    corpus = read_file_corpus(tmp_path, "a.jsonl", format_jsonl(*records))
    assert [index for index, is_judged in enumerate(corpus.annotated) if is_judged] == [0, 3]
    assert corpus.get_spans() == []


def test_span_expands_to_overlapping_tokens(tmp_path):
    record = {"text": "anti-Nazi laws pass", "label": [[5, 12, "X"], [14, 15, "Y"], [9, 15, "Z"]]}
    corpus = read_file_corpus(tmp_path, "a.jsonl", format_jsonl(record))
    assert corpus.get_spans() == [("anti-Nazi laws", "X"), ("laws", "Z")]
    assert "split a token: 1" in corpus.notes
    assert "cover no token: 1" in corpus.notes


def test_utf16_offsets_are_converted(tmp_path):
    record = build_label_studio_record("😀😀😀😀😀😀 a b c Oslo x y z", [(19, 23, "LOC", "Oslo")])
    assert read_file_corpus(tmp_path, "a.json", json.dumps([record])).get_spans() == [
        ("Oslo", "LOC")
    ]


@pytest.mark.parametrize("accent", ["é", "e\u0301"])
def test_the_tokens_of_a_record_are_kept(tmp_path, accent):
    tokens = [{"text": "é", "start": 0, "end": 1}, {"text": "n't", "start": 1, "end": 4}]
    record = {
        "text": f"{accent}n't",
        "tokens": tokens,
        "spans": [{"start": 1, "end": 4, "label": "X"}],
    }
    corpus = read_file_corpus(tmp_path, "a.jsonl", format_jsonl(record))
    assert (corpus.get_values(), corpus.get_spans(), corpus.texts) == (
        ["é", "n't"],
        [("n't", "X")],
        ["én't"],
    )


@pytest.mark.parametrize(
    ("invalid_line", "message"),
    [
        ('{"text": "a", "label": [[0, 2, "X"]]}', "the span 0–2 is not within"),
        ('{"text": "a", "spans": [{"start": "0"}]}', "span start and end must be integers"),
        ('{"text": "a"', "not valid JSON at column 13"),
        ('{"title": "a"}', "no field is named text"),
        ('{"tokens": ["Ada", "Moss"], "spans": [[0, 2]]}', "the span 0–2 seems to count tokens"),
        ("3", "expected a record"),
        ("[" * 100_000, "the JSON is nested too deeply"),
    ],
    ids=range(7),
)
def test_malformed_records(tmp_path, invalid_line, message):
    assert f"line 2: {message}" in get_read_error(
        tmp_path, "a.jsonl", '{"text": "a"}\n' + invalid_line
    )


def test_lone_surrogate_is_replaced(tmp_path):
    assert read_file_corpus(tmp_path, "a.jsonl", r'{"text": "a \ud83d"}').get_values() == [
        "a",
        "\ufffd",
    ]


def test_brat_directory(tmp_path):
    spans = "T1\tPER 0 5\tŽofie\nT2\tLOC 14 17;18 22\tNew York\nR1\tIn Arg1:T1 Arg2:T2\n"
    files = {"a.txt": TEXT, "a.ann": spans, "b.txt": TEXT, "b.ann": "", "c.txt": TEXT}
    corpus = open_corpus(write_files(tmp_path, files | {"annotation.conf": "[entities]"}))
    assert (corpus.get_spans(), corpus.annotated) == (SPANS, [True, True, False])
    assert (
        open_corpus(tmp_path / "a.txt").get_spans()
        == open_corpus(tmp_path / "a.ann").get_spans()
        == SPANS
    )


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("newline_width", [1, 2])
def test_brat_offsets_align_for_lf_and_crlf(tmp_path, newline, newline_width):
    start = 9 * (1 + newline_width)
    files = {
        "a.txt": f"x{newline}" * 9 + "Oslo" + " y" * 9,
        "a.ann": f"T1\tLOC {start} {start + 4}\tOslo",
    }
    assert open_corpus(write_files(tmp_path, files)).get_spans() == [("Oslo", "LOC")]


@pytest.mark.parametrize(
    "annotation", ["11 15;20 24\tleft knee", "20 24;11 15\tknee left", "16 20;25 29\tleft knee"]
)
def test_brat_discontinuous_span_is_aligned_by_its_fragments(tmp_path, annotation):
    files = {
        "a.txt": "ab\r\nc\r\n\r\n\r\n\r\nmy left big knee hurts",
        "a.ann": f"T1\tX {annotation}",
    }
    corpus = open_corpus(write_files(tmp_path, files))
    assert corpus.get_spans() == [("left big knee", "X")]
    assert "discontinuous spans read from their first fragment to their last: 1" in corpus.notes


def test_no_sentence_starts_inside_a_span(tmp_path):
    record = {"text": "See Yahoo! Japan now. It is up.", "spans": [[4, 16, "ORG"]]}
    sentences = read_file_corpus(tmp_path, "a.jsonl", format_jsonl(record)).sentences
    assert [sentence[0] for sentence in sentences] == ["See", "It"]


def test_span_column_of_a_table_counts_leading_spaces(tmp_path):
    table = "text,entities\n  a b c,\"[(4, 5, 'X')]\"\nd,[]\ne,\n"
    corpus = read_file_corpus(tmp_path, "a.csv", table)
    assert (corpus.get_spans(), corpus.annotated) == ([("b", "X")], [True, True, False])


def test_ignored_annotations_are_named(tmp_path):
    record = {"text": "a b", "spans": [], "entities": [[0, 1, "X"]], "ner": [[2, 3, "Y"]]}
    corpus = read_file_corpus(tmp_path, "a.jsonl", format_jsonl(record | {"relations": [{}, {}]}))
    assert corpus.get_spans() == [("a", "X")]
    assert "field ner ignored: 1" in corpus.notes
    assert "field relations ignored: 2" in corpus.notes


def test_brat_with_mismatched_quotes_is_rejected(tmp_path):
    write_files(tmp_path, {"a.ann": "\nT1\tLOC 0 4\tOslo"})
    assert "a.ann, line 2: the span 0–4 is 'Žofi', not 'Oslo'" in get_read_error(
        tmp_path, "a.txt", TEXT
    )


def test_tei(tmp_path):
    text = """<TEI xml:id="t" xml:lang="cs"><teiHeader><titleStmt><title>T</title></titleStmt>
        <name>header</name></teiHeader><text><u who="x"><note>aside</note><s xml:id="s1">
        <name type="PER"><name ana="ne:pf"><w lemma="Jan">Jana</w></name>
        <w join="right">Husa</w></name>
        <pc>,</pc> <w>aby<w norm="aby"/><w norm="by"/></w><pc>.</pc></s>
        <s><choice><sic><w>teh</w></sic><corr><w>the</w></corr></choice></s></u></text></TEI>"""
    corpus = read_file_corpus(tmp_path, "a.xml", text)
    assert corpus.sentences == [["Jana", "Husa", ",", "aby", "by", "."], ["teh"]]
    assert corpus.texts == ["Jana Husa, aby. teh"]
    assert corpus.get_spans() == [("Jana", "pf"), ("Jana Husa", "PER")]
    assert corpus.get_values("lemma")[:2] == ["Jan", ""]
    assert (corpus.get_field("id"), corpus.get_field("title"), corpus.annotated) == (
        ["t"],
        ["T"],
        [True],
    )
    assert corpus.store.language.code == "cs"


def test_tei_without_whitespace_uses_join_attribute(tmp_path):
    body = '<s><w>a</w><w join="right">b</w><pc>,</pc><w>c</w></s>'
    assert read_file_corpus(tmp_path, "a.xml", TEI.format(body)).texts == ["a b, c"]


def test_tei_uses_declared_encoding(tmp_path):
    text = '<?xml version="1.0" encoding="ISO-8859-2"?>' + TEI.format("<w>Žofie</w>")
    assert read_file_corpus(tmp_path, "a.xml", text.encode("iso-8859-2")).get_values() == ["Žofie"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '<!DOCTYPE TEI [<!ENTITY e SYSTEM "other.txt">]>' + TEI.format("<w>&e;</w>"),
            "&e; is not",
        ),
        ('<!DOCTYPE TEI SYSTEM "other.txt">' + TEI.format("<w>&e;</w>"), "&e; is not"),
        (TEI.format("\n<w>a</s>"), "line 2: not valid XML"),
        (TEI.format("<hi>" * 300), "nested more than 200"),
        (TEI.format("<p> </p>"), "no text was found"),
    ],
    ids=range(5),
)
def test_malformed_tei(tmp_path, text, message):
    write_files(tmp_path, {"other.txt": '<!ENTITY e "private">'})
    assert message in get_read_error(tmp_path, "a.xml", text)

import pytest
from corpus_files import build_docx, build_zip, get_read_error, read_file_corpus
from markup_samples import BNC, DOCX_BODY, INLINE, JATS, TEI

import kpquery
from kpquery.io import input_file, limits
from kpquery.readers import xml_stream

SAMPLES = {"tei": TEI, "bnc": BNC, "jats": JATS, "inline": INLINE}


def wrap_tei(body):
    return f"<TEI><text>{body}</text></TEI>"


def summarize_store(store):
    structures = {
        name: regions.table.select(sorted(regions.table.columns)).rows()
        for name, regions in store.structures.items()
        if name != "#source_texts"
    }
    values = {name: a.lexicon.gather(a.ids).to_list() for name, a in store.attributes.items()}
    return values, structures, store.spacing.tolist(), sorted(store.notes), store.formats


def test_tei_with_tokenized_and_running_text(tmp_path):
    corpus = read_file_corpus(tmp_path, "a.xml", TEI)
    assert corpus.texts == [
        "Ada Moss crossed Oslo& gonna <3",
        "Soil Soil erosion is bda. It grows. See Oslo too",
    ]
    assert list(map(len, corpus.sentences)) == [5, 3, 1, 5, 3, 3]
    assert corpus.get_values("lemma")[:4] == ["Ada", "", "cross", ""]
    assert corpus.get_field("id") == ["tagged", "plain"]
    assert corpus.store.structures["div"].table["n"].to_list() == ["1>0"]
    assert corpus.keyphrases == [None, ["soil erosion"]]
    assert corpus.store.language.code == "en"


def test_annotators_are_separate_layers(tmp_path):
    corpus = read_file_corpus(tmp_path, "a.xml", TEI)
    assert corpus.get_spans("entity") == [("Ada Moss", "PER"), ("Oslo", "placeName")]
    assert corpus.get_spans("annotator_ann") == [("Ada Moss", "PER")]
    assert corpus.get_spans("annotator_bob") == [("Ada Moss", "PER"), ("Oslo", "LOC")]
    assert corpus.store.find_annotated_documents("annotator_bob").tolist() == [True, False]
    assert "annotator_ann, annotator_bob" in corpus.notes


def test_standoff_spans_on_anchors_and_dropped_annotations(tmp_path):
    body = (
        '<spanGrp type="topic"><span from="#a" to="#b" type="X"/><span target="other.xml#a"/>'
        '<span/></spanGrp><p>Go <anchor xml:id="a"/>far north<anchor xml:id="b"/>'
        " in <date>May</date></p>"
        '<include href="part.xml"/>'
    )
    corpus = read_file_corpus(tmp_path, "a.xml", wrap_tei(body))
    assert corpus.get_spans("topic") == [("far north", "X")]
    for note in ("point at no token of their file: 2", "<date> annotations", "part.xml"):
        assert note in corpus.notes


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<p>a <app><rdg>b</rdg><rdg>c</rdg></app> d</p>", "a b d"),
        ("<p>a <app><rdgGrp><rdg>b</rdg></rdgGrp><lem>c</lem></app></p>", "a c"),
        (
            '<p>exam\n <pb break="no"/><fw>7</fw>\n<lb break="no"/>ple one<lb/>two</p>',
            "example one two",
        ),
        ("<p>pre-<lb/>\nand post</p>", "pre - and post"),
        ("<lg><l>one</l><l>two</l></lg><p>three</p>", "one two three"),
        ("<s>One. Two</s><s>three</s>", "One . Two three"),
        ('<w>exam-<lb break="no"/>ple</w> <w>well-<lb/>known</w>', "example well-known"),
        ("<w>\n <c>a</c>\n <hi>b</hi>\n</w><c> </c><w>New\n York</w>", "ab New York"),
        (
            "<p>Only <w>a</w> word in this long paragraph is marked</p>",
            "Only a word in this long paragraph is marked",
        ),
    ],
)
def test_tei_words(tmp_path, body, expected):
    assert " ".join(read_file_corpus(tmp_path, "a.xml", wrap_tei(body)).get_values()) == expected


def test_bnc(tmp_path):
    corpus = read_file_corpus(tmp_path, "a.xml", BNC)
    assert corpus.texts == ["Of course it's wet."]
    assert corpus.sentences == [["Of", "course", "it", "'s", "wet", "."]]
    assert corpus.get_values("lemma") == ["of", "course", "it", "be", "wet", ""]
    assert corpus.get_spans("mw") == [("Of course", "AV0")]
    assert [*map(corpus.get_field, ("id", "title", "genre"))] == [["X01"], ["A talk"], ["S conv"]]


def test_jats(tmp_path):
    corpus = read_file_corpus(tmp_path, "a.xml", JATS)
    assert corpus.texts == ["Wind erosion Dunes move. Results The loess 1 is thin. A dune"]
    assert corpus.keyphrases == [["wind erosion", "CO2"]]
    assert corpus.get_spans() == [("loess", "soil")]
    assert corpus.get_field("doi") == ["10.0/1"]
    assert "in another language: 1" in corpus.notes


def test_possessive_in_xml_is_part_of_a_keyphrase(tmp_path):
    path = tmp_path / "a.xml"
    path.write_text(wrap_tei("<p>Parkinson's disease progression.</p>" * 2))
    extraction = kpquery.open(path, language="en").extract("kea")
    assert "Parkinson's disease progression" in extraction.phrases[0]


@pytest.mark.parametrize("name", ["a.txt", "a.sgm", "a.name", "a"])
def test_inline_entities(tmp_path, name):
    corpus = read_file_corpus(tmp_path, name, INLINE)
    assert corpus.texts == ["AT&T's loss was < $5 & <unk>. Ask Ada Moss in Oslo.", "Nobody came."]
    assert [label for _, label in corpus.get_spans()] == ["ORG", "MONEY", "PERSON", "LOC"]
    assert (corpus.get_field("id"), corpus.annotated) == (["n1", "n2"], [True, True])


def test_container_is_not_an_inline_entity(tmp_path, monkeypatch):
    monkeypatch.setattr(input_file, "_CHUNK_BYTES", 16)
    text = "<story>\n<s>Go to <LOC>Oslo</LOC> by <ship>Fram</ship></s>\n</story>"
    assert read_file_corpus(tmp_path, "a.xml", text).get_spans() == [
        ("Oslo", "LOC"),
        ("Fram", "ship"),
    ]


@pytest.mark.parametrize("name", SAMPLES)
def test_result_is_independent_of_encoding_and_batch_size(tmp_path, monkeypatch, name):
    def read_text(directory, text):
        return summarize_store(read_file_corpus(tmp_path / directory, "a.xml", text).store)

    expected = read_text("plain", SAMPLES[name])
    assert expected[-1] == [name]
    assert read_text("crlf", "\ufeff" + SAMPLES[name].replace("\n", "\r\n")) == expected
    assert read_text("utf16", SAMPLES[name].replace("\n", "\r").encode("utf-16")) == expected
    monkeypatch.setattr(xml_stream, "BATCH_CHARACTERS", 10)
    for size in (1, 23):
        monkeypatch.setattr(input_file, "_CHUNK_BYTES", size)
        assert read_text(str(size), SAMPLES[name]) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('<FoLiA xmlns="http://ilk.uvt.nl/folia"><w><t>a</t></w></FoLiA>', "FoLiA"),
        ('<?xml version="1.0"?><xmi:XMI xmi:version="2.0"><cas:NULL/></xmi:XMI>', "UIMA XMI"),
        ("<root>\n<document>\n<sentences>\n</sentences></document></root>", "CoreNLP"),
        ('<corpus id="a"><body><s><graph><terminals></terminals>', "TIGER"),
        ('<!-- a -->\n<D-Spin version="0.4"></D-Spin>', "TCF"),
        ("<GateDocument><TextWithNodes>a</TextWithNodes></GateDocument>", "GATE"),
        ('<?xml version="1.0"?>\n<catalog><book>a</book></catalog>', "XML vocabulary"),
    ],
)
def test_unsupported_xml_is_named(tmp_path, text, expected):
    message = get_read_error(tmp_path, "a.txt", text)
    assert expected in message
    assert "is not supported; " in message


@pytest.mark.parametrize(
    "text",
    [
        "A <TEI> file starts with a header, and FoLiA with <FoLiA> instead.",
        'MUC tags names, as in <ENAMEX TYPE="PERSON">Ada</ENAMEX>. We use that markup.',
        "Write `<LOC>Oslo</LOC>` here.\n```\n<PER>Ada</PER>\n```",
        "If a <b and c> d, <PERSON> is <i>not</i> <b>bold</b> or <sub>low</sub>.",
    ],
)
def test_prose_is_not_markup(tmp_path, text):
    assert read_file_corpus(tmp_path, "a.txt", text).store.formats == ["text"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (wrap_tei("\n" + "<hi>" * 300 + "a" + "</hi>" * 300), "line 2: elements are nested"),
        ("Ask <PER>Ada</PER>\nin <LOC>Oslo</PER> or <LOC>Bergen</LOC>.", "line 2: not valid XML"),
        (wrap_tei("<p>" + "word " * 100 + "</p>"), "no sentence or paragraph ends within"),
    ],
)
def test_errors_name_the_cause(tmp_path, monkeypatch, text, expected):
    if "within" in expected:
        monkeypatch.setattr(input_file, "_CHUNK_BYTES", 50)
        monkeypatch.setattr(xml_stream, "BATCH_CHARACTERS", 50)
        monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 200)
    assert expected in get_read_error(tmp_path, "a.txt", text)


def format_run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def format_field(*parts):
    marks = (
        f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "separate", "end")
    )
    return "".join(mark + part for mark, part in zip(marks, [*parts, ""], strict=True))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (DOCX_BODY, ["Add 5 μg now .", "Box"]),
        (
            format_run("a", '<w:rFonts w:ascii="Symbol"/>')
            + format_run("b", '<w:vanish w:val="0"/>'),
            ["αb"],
        ),
        (format_field(format_field("", format_run("code")), format_run("result")), ["result"]),
        (
            '<w:r><mc:AlternateContent><mc:Choice><se:symEx se:char="1F600"/></mc:Choice>'
            "<mc:Fallback><w:t>😀</w:t></mc:Fallback></mc:AlternateContent></w:r>",
            ["😀"],
        ),
        (
            f"<w:p><w:pPr><w:rPr><w:del/></w:rPr></w:pPr>{format_run('one')}</w:p>"
            f"<w:p><w:ins>{format_run('self')}</w:ins><w:moveFrom>{format_run('x')}</w:moveFrom></w:p>"
            f"<w:tr><w:trPr><w:del/></w:trPr><w:p>{format_run('row')}</w:p></w:tr>",
            ["oneself"],
        ),
    ],
    ids=["text box", "font", "field", "emoji", "tracked changes"],
)
def test_word_text_is_what_a_reader_sees(tmp_path, body, expected):
    corpus = read_file_corpus(tmp_path, "a.docx", build_docx(body))
    assert list(map(" ".join, corpus.sentences)) == expected


def test_word_styles_and_footnotes(tmp_path):
    runs = format_run("Seen") + format_run("not", '<w:rStyle w:val="B"/>')
    members = {
        "word/document.xml": f"<w:document><w:p>{runs}</w:p></w:document>",
        "word/footnotes.xml": f"<w:footnotes><w:p>{format_run('Note')}</w:p></w:footnotes>",
        "word/styles.xml": '<w:styles><w:style w:styleId="A"><w:rPr><w:vanish/></w:rPr></w:style>'
        '<w:style w:styleId="B"><w:basedOn w:val="A"/></w:style></w:styles>',
    }
    assert read_file_corpus(tmp_path, "a.docx", build_zip(members)).sentences == [
        ["Seen"],
        ["Note"],
    ]

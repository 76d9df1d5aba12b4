"""PubTator, bibliographies, and the detection of every record format."""

import json

import pytest
from corpus_files import get_read_error, open_corpus, read_file_corpus, write_files
from record_samples import (
    ANNIF,
    PUBTATOR,
    RIS,
    SAMPLES,
    VOCABULARY,
    WEB_OF_SCIENCE,
    WEB_OF_SCIENCE_TABLE,
    format_jsonl,
)

PROSE = "This manual explains the export.\nIt has several lines of plain words.\n" * 6


@pytest.mark.parametrize("name", SAMPLES)
def test_format_is_named_and_survives_resaving(tmp_path, name):
    ((file_name, text),) = SAMPLES[name].items()
    expected = read_file_corpus(tmp_path, file_name, text)
    assert expected.store.formats == [name]
    variants = [
        f"\ufeff{text}",
        text.replace("\n", "\r"),
        text.replace("\n", "\r\n").encode("utf-16"),
    ]
    for index, variant in enumerate(variants):
        corpus = read_file_corpus(tmp_path / str(index), file_name, variant)
        assert corpus.dump_contents() == expected.dump_contents()
    forced = read_file_corpus(tmp_path, "a.dat", text, input_format=name)
    assert (forced.sentences, forced.store.layers) == (expected.sentences, expected.store.layers)


@pytest.mark.parametrize(
    "text",
    [
        f"A record looks like this:\nTY  - JOUR\nTI  - A title\nER  - \n{PROSE}",
        f"TY - thank you, in a chat.\n{PROSE}",
        f"PT A is the first part.\n{PROSE}",
        f"FN stands for footnote.\n{PROSE}",
        f"OK, TI and PT are tags that this long sentence mentions.\n{PROSE}",
        f"a|t|b is a pattern.\n{PROSE}",
        f"See the page\t<urn:page:1>\n{PROSE}",
        f"Write to @team{{at once}}.\n{PROSE}",
    ],
)
def test_prose_is_not_taken_for_records(tmp_path, text):
    assert read_file_corpus(tmp_path, "a.txt", text).store.formats == ["text"]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ({"sentences": [{"index": 0, "tokens": [{"characterOffsetBegin": 0}]}]}, "CoreNLP"),
        ({"docId": "a", "sentences": [{"tokens": [{"characterOffsetBegin": 0}]}]}, "CoreNLP"),
        ({"%TYPES": {}, "%FEATURE_STRUCTURES": []}, "UIMA"),
        ([[{"id": 1, "text": "a", "upos": "X"}]], "Stanza"),
        ([{"id": 0, "paragraphs": [{"sentences": [{"tokens": []}]}]}], "spaCy"),
        ({"source": "a", "documents": [{"passages": []}]}, "BioC"),
        ({"doc_key": "a", "sentences": [["a"]], "ner": [[]]}, "DyGIE"),
        ({"version": 1, "data": [{"paragraphs": []}]}, "SQuAD"),
        ({"text": "a", "annotation_sets": {}}, "GATE"),
        ({"content": "a", "annotation": [{"points": []}]}, "Dataturks"),
        ("PMID- 1\nOWN - NLM\nTI  - A title\n", "MEDLINE"),
        ("@article{key,\n  title = {A title}\n}\n", "BibTeX"),
        ("%0 Journal Article\n%T A title\n", "EndNote"),
    ],
)
def test_unsupported_format_is_named(tmp_path, content, name):
    text = content if isinstance(content, str) else json.dumps(content, indent=1)
    message = get_read_error(tmp_path, "a.txt", text)
    assert name in message
    assert "is not supported; " in message


def test_pubtator(tmp_path):
    corpus = read_file_corpus(tmp_path, "a.txt", PUBTATOR)
    assert corpus.get_span_positions() == [
        (0, 1, "Chemical"),
        (3, 4, "Chemical"),
        (5, 6, "Disease"),
    ]
    assert (corpus.get_field("id"), corpus.annotated) == (["7", "8"], [True, True])
    assert corpus.sentences[0] == ["Zinc", "and", "fever"]
    assert "relations ignored: 1" in corpus.notes
    fbk_variant = "1|t|On zinc\n1\tT1\tMetal\t3\t7\tzinc\n"
    assert read_file_corpus(tmp_path, "c.txt", fbk_variant).get_spans() == [("zinc", "Metal")]
    assert read_file_corpus(tmp_path, "b.txt", "1|t|A title\n1|a|A text\n").annotated == [False]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.ris", RIS),
        ("a.txt", f"Provider: A publisher\nContent: text/plain\n\n{RIS}"),
        ("a.ris", RIS.replace("KW  - turbines", "turbines")),
        ("a.ris", RIS.replace("\nKW  - turbines", "; turbines")),
        ("a.txt", RIS.replace("  - ", "\xa0 – ")),
        ("a.txt", WEB_OF_SCIENCE),
        ("a.txt", WEB_OF_SCIENCE_TABLE),
        ("a.csv", WEB_OF_SCIENCE_TABLE.replace("\t", ",")),
    ],
    ids=range(8),
)
def test_bibliographies_give_the_same_collection(tmp_path, name, text):
    corpus = read_file_corpus(tmp_path, name, text)
    assert corpus.sentences == [["Tidal", "power"], ["Tides", "turn", "turbines", "."], ["Peat"]]
    assert corpus.keyphrases == [["tidal power", "turbines"], None]
    assert (corpus.get_field("id"), corpus.get_field("year")) == (["r1", "r2"], ["2020", None])


def test_keywords_plus_can_be_the_gold(tmp_path):
    corpus = read_file_corpus(
        tmp_path, "a.txt", WEB_OF_SCIENCE, columns=("keyphrases=keywords_plus",)
    )
    assert corpus.keyphrases == [["ENERGY"], None]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", ANNIF),
        ("a.csv", "text,subject_uris\n" + ANNIF.replace("\t", ",")),
        (
            "a.jsonl",
            format_jsonl(
                *(
                    {"text": "a", "subjects": [{"uri": f"urn:s:{n}"} for n in ids]}
                    for ids in ("12", "3", "")
                )
            ),
        ),
    ],
    ids=range(3),
)
def test_annif_subjects_become_keyphrases_through_the_vocabulary(tmp_path, name, text):
    corpus = read_file_corpus(tmp_path, name, text)
    assert corpus.keyphrases == [None, None, []]
    assert "URI has no label" in corpus.notes
    write_files(tmp_path, {"subjects.tsv": VOCABULARY})
    for path in (tmp_path, tmp_path / name):
        assert open_corpus(path).keyphrases == [["tidal power", "turbines"], None, []]


def test_annif_full_text_directory(tmp_path):
    write_files(
        tmp_path, {"a.txt": "Tides", "a.tsv": VOCABULARY, "b.txt": "Peat", "b.key": VOCABULARY}
    )
    assert open_corpus(tmp_path).keyphrases == [["tidal power", "turbines"]] * 2
    assert open_corpus(tmp_path / "a.txt").keyphrases == [["tidal power", "turbines"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PUBTATOR + "7\t0\t4\tZinc\tChemical\n", "line 11: the mention of document 7"),
        (PUBTATOR + "stray words\n", "line 11: expected id|t|title"),
        (PUBTATOR.replace("27\t32", "270\t275"), "line 5: the span 270–275 is not within"),
        (RIS.removesuffix("ER  - \n"), "line 12: the last record has no ER line"),
        (RIS.replace("ER  - \n", "", 1), "line 1: the record has no ER line"),
        (RIS.replace("TY  - BOOK\n", ""), "line 13: a record must start with TY"),
        (WEB_OF_SCIENCE[:-12], "line 15: the last record has no ER line"),
    ],
    ids=range(7),
)
def test_malformed_files_name_their_line(tmp_path, text, message):
    assert message in get_read_error(tmp_path, "a.txt", text)


@pytest.mark.parametrize("text", [PUBTATOR, RIS, WEB_OF_SCIENCE], ids=range(3))
def test_oversized_record_is_rejected(tmp_path, monkeypatch, text):
    monkeypatch.setattr("kpquery.io.limits.MAX_RECORD_BYTES", 60)
    assert "the record exceeds" in get_read_error(tmp_path, "a.txt", text)

"""Dialects of the tagged formats that published corpora use."""

import pytest
from corpus_files import get_read_error, open_corpus, read_file_corpus, write_files

from kpquery.readers import lines

SENTENCES = [["The", "cat", "sat", "."], ["A", "dog", "ran", "."]]
POS_TAGS = ["DT", "NN", "VBD", "SENT"]


def format_sentences(separator, delimiter, template="{}\n"):
    tokens = (map(separator.join, zip(words, POS_TAGS, strict=True)) for words in SENTENCES)
    return "".join(template.format(delimiter.join(sentence)) for sentence in tokens)


def format_webanno(word, label):
    header = "#FORMAT=WebAnno TSV 3.3\n#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity"
    return f"{header}|value\n\n\n#Text={word}\n1-1\t0-4\t{word}\t{label}\t\n"


@pytest.mark.parametrize(
    "text",
    [
        *(format_sentences(separator, " ") for separator in "#\\"),
        *(format_sentences(separator, "\n") for separator in ",;|"),
        format_sentences("_", " ", '<Sentence id=1 who="A B">\n{}\n</Sentence>\n'),
        format_sentences("/", " ", "<s n='1'>{} </s>\n"),
        format_sentences("\t", "\n", '<meta lang="en">\n{}\n</meta>\n'),
    ],
)
def test_tagged_text_is_not_read_as_prose(tmp_path, text):
    corpus = read_file_corpus(tmp_path, "a.txt", text)
    assert (corpus.sentences, corpus.get_values("pos")) == (SENTENCES, POS_TAGS * 2)


def test_tab_delimited_csv_file_with_section_tags_has_spans(tmp_path):
    text = "<HEADLINE>\t\t\n\t\t\nOslo\tB-LOC\tO\n\t\t\n<BODY>\t\t\n\t\t\nIt\tO\tO\n<unk>\tO\tO\n"
    corpus = read_file_corpus(tmp_path, "a.csv", text)
    assert corpus.sentences == [["Oslo"], ["It", "<unk>"]]
    assert corpus.get_spans() == [("Oslo", "LOC")]
    assert "only an XML tag were ignored: 2" in corpus.notes


@pytest.mark.parametrize("batch_bytes", [1, lines.BATCH_BYTES])
def test_blank_line_between_chunks_ends_no_sentence(tmp_path, monkeypatch, batch_bytes):
    monkeypatch.setattr(lines, "BATCH_BYTES", batch_bytes)
    text = "[ The/DT cat/NN ]\n\n[ that/WDT ]\nsat/VBD\n\n[ A/DT dog/NN ]\nran/VBD ./.\n"
    sentences = read_file_corpus(tmp_path, "a.pos", text).sentences
    assert sentences == [["The", "cat", "that", "sat"], ["A", "dog", "ran", "."]]


@pytest.mark.parametrize("tag", ["B-LOC,B-ORG", "I-ORG|B-LOC"])
def test_stacked_tags_are_not_one_label(tmp_path, tag):
    message = get_read_error(tmp_path, "a.conll", f"In\tO\nOslo\t{tag}\n")
    assert f"line 2: {tag!r} is not a tag" in message


def test_unknown_xml_with_untagged_lines_is_not_prose(tmp_path):
    text = '<?xml version="1.0"?>\n<play><line>Come here,\nand then\ngo.</line></play>\n'
    assert "this XML vocabulary is not supported" in get_read_error(tmp_path, "a.txt", text)


def test_muc_header_fields_are_not_entities(tmp_path):
    text = (
        "<DOC>\n<DATE> 0102 </DATE>\n<NWORDS> 3 </NWORDS>\n<TEXT>\n"
        '<ENAMEX TYPE="LOC">Oslo</ENAMEX> <EVENT CLASS="STATE">sleeps</EVENT>.\n</TEXT>\n</DOC>\n'
    )
    spans = read_file_corpus(tmp_path, "a.txt", text).get_spans()
    assert spans == [("Oslo", "LOC"), ("sleeps", "STATE")]


def test_sibling_directories_with_the_same_text_are_annotators(tmp_path):
    files = {
        "user1/a.tsv": format_webanno("Oslo", "LOC"),
        "user2/a.tsv": format_webanno("Oslo", "ORG"),
        "user2/b.tsv": format_webanno("Brno", "LOC"),
    }
    corpus = open_corpus(write_files(tmp_path, files))
    assert corpus.texts == ["Oslo", "Brno"]
    assert corpus.get_spans("annotator_user1") == [("Oslo", "LOC")]
    assert corpus.get_spans("annotator_user2") == [("Oslo", "ORG"), ("Brno", "LOC")]


def test_sibling_directories_with_different_texts_are_not_annotators(tmp_path):
    files = {
        "test/1.tsv": format_webanno("Oslo", "LOC"),
        "train/1.tsv": format_webanno("Brno", "LOC"),
    }
    corpus = open_corpus(write_files(tmp_path, files))
    assert corpus.get_spans() == [("Oslo", "LOC"), ("Brno", "LOC")]

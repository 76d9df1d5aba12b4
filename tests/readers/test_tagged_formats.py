"""Each tagged format gives the same corpus, however its file was saved or split into batches."""

import csv
import io

import pytest
from corpus_files import get_read_error, open_corpus, read_file_corpus, write_files
from tagged_samples import POS_TAGS, SAMPLES, SENTENCES, SPANS, format_sample

from kpquery.io import input_file
from kpquery.readers import lines

UNTAGGED_FORMATS = {"pos-columns", "vertical", "conll-2009"}
VARIANTS = {
    "unchanged": lambda text: text,
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR without a final one": lambda text: text.rstrip("\n").replace("\n", "\r"),
    "UTF-16 after a blank line": lambda text: f"\n{text}".encode("utf-16"),
}


def assert_sample_corpus(corpus, name):
    assert (corpus.store.formats, corpus.sentences) == ([name], SENTENCES)
    assert corpus.annotated == [name not in UNTAGGED_FORMATS]
    if name not in UNTAGGED_FORMATS:
        assert corpus.get_spans() == SPANS


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", SAMPLES)
def test_sample_is_detected_and_read(tmp_path, name, variant):
    [(file, text)] = SAMPLES[name].items()
    assert_sample_corpus(read_file_corpus(tmp_path, file, VARIANTS[variant](text)), name)


@pytest.mark.parametrize("name", SAMPLES)
def test_batch_size_does_not_change_the_result(tmp_path, monkeypatch, name):
    monkeypatch.setattr(input_file, "_CHUNK_BYTES", 53)
    monkeypatch.setattr(lines, "BATCH_BYTES", 1)
    assert_sample_corpus(open_corpus(write_files(tmp_path, SAMPLES[name])), name)


@pytest.mark.parametrize("delimiter", [",", ";", "\t", "|"])
@pytest.mark.parametrize(
    ("header", "template", "terminator"),
    [
        ("Sentence #,Word,Tag\n", "{sentence},{word},{tag}\n", ""),
        ("Tokens of 2020\n\n,labels,words,sentence_id\n", "{number},{tag},{word},{sentence}\n", ""),
        ("token,label\n", "{word},{tag}\n", ",\n"),
        ("token,label\n", "{word},{tag}\n", ""),
        ("", "{word},{tag}\n", "\n"),
        ("", "s{sentence},{word},{tag}\n", ""),
    ],
)
def test_token_table_layouts(tmp_path, delimiter, header, template, terminator):
    header, template, terminator = (
        t.replace(",", delimiter) for t in (header, template, terminator)
    )
    text = header + format_sample(template, terminator)
    if delimiter == ",":
        text = text.replace(",,,", ',",",').replace("\n,,O", '\n",",O')
    corpus = read_file_corpus(tmp_path, "a.tsv" if delimiter == "\t" else "a.csv", text)
    assert (corpus.sentences, corpus.get_spans()) == (SENTENCES, SPANS)


def test_token_table_with_documents_sparse_keys_and_quoted_cells(tmp_path):
    text = 'doc_id,Sentence #,Word,Tag\nx,1,NA,O\nx,,"""",O\nx,,"a\n\nb",B-X\ny,1,#,O\ny,,"1,5",O\n'
    corpus = read_file_corpus(tmp_path, "a.csv", text)
    assert corpus.sentences == [["NA", '"', "a\n\nb"], ["#", "1,5"]]
    assert corpus.get_field("id") == ["x", "y"]
    message = get_read_error(tmp_path, "b.csv", text + "y,,c\n")
    assert "line 9: expected 4 columns split by commas, found 3" in message


@pytest.mark.parametrize(
    ("template", "terminator"),
    [
        ("{word}/{pos} ", "\n"),
        ("{word}_{pos} ", "\n\n"),
        ("{word}/{pos} ", ""),
        ("{word}_{pos}\n", ""),
        ("[ {word}/{pos} ]\n", "\n==========\n"),
        ("{word} {pos}\n", "\n"),
        ("{word}\t{pos}\n", ""),
        ("{pos}\t{word}\n", "\n"),
        ("{number}\t{word}\t{lemma}\t{pos}\n", ""),
    ],
)
def test_part_of_speech_notations(tmp_path, template, terminator):
    corpus = read_file_corpus(tmp_path, "a.txt", format_sample(template, terminator))
    assert corpus.sentences == SENTENCES
    assert corpus.get_values("pos") == [tag for tags in POS_TAGS for tag in tags]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Add/vb 1/2/cd and\\/or/cc _/sym ./.", ["Add", "1/2", "and/or", "_", "."]),
        ("我们/r 学习/v 语言/n 。/w", ["我们", "学习", "语言", "。"]),
        ("<s> Pes_Ncmsn štěká_Vmip3s ._Z </s>", ["Pes", "štěká", "."]),
        ("Pes\tNcmsn\nštěká\tVmip3s\n.\tZ\n", ["Pes", "štěká", "."]),
        ("Oslo/LOCATION is/O far/O", ["Oslo", "is", "far"]),
    ],
)
def test_other_tagsets_and_separators_inside_words(tmp_path, text, words):
    assert read_file_corpus(tmp_path, "a.txt", text).sentences == [words]


def test_untagged_word_is_an_error(tmp_path):
    text = format_sample("{word}/{pos} ") * 2 + "oops\n"
    assert "line 5: 'oops' does not have the form word/pos" in get_read_error(tmp_path, "a", text)


def test_conll_2009_keeps_gold_and_predicted_columns_apart(tmp_path):
    corpus = open_corpus(write_files(tmp_path, SAMPLES["conll-2009"]))
    values = [corpus.get_values(name)[1] for name in ("pos", "ppos", "parent", "pparent")]
    assert values == ["NNP", "X", "-1", "0"]
    assert "semantic roles in the APRED columns were not read: 10" in corpus.notes


def format_conll_2012(*rows):
    body = "".join(f"d 0 {n} {w} NN * - - - - {cells}\n" for n, (w, cells) in enumerate(rows))
    return f"#begin document (d); part 001\n{body}\n#end document\n"


def test_conll_2012_nested_mentions(tmp_path):
    text = format_conll_2012(("his", "* (A0* (1|(2)"), ("own", "* * (1"), ("cat", "* *) 1)|1)"))
    corpus = read_file_corpus(tmp_path, "a.conll", text)
    assert [s for s, _ in corpus.get_spans("mention")] == ["his", "his own cat", "own cat"]
    assert corpus.store.structures["mention"].table["chain"].to_list() == ["2", "1", "1"]
    assert (corpus.get_field("id"), corpus.get_spans(), corpus.annotated) == (["d-001"], [], [True])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("(ORG* -", "line 4: a bracket is never closed"),
        ("* 7)", "line 4: a bracket closes no span"),
        ("ORG -", "line 4: 'ORG' is not an entity bracket"),
        ("", "line 4: expected 11 columns split by spaces, found 10"),
    ],
)
def test_conll_2012_errors(tmp_path, cells, message):
    text = format_conll_2012(("a", "* -"), ("b", "* -"), ("c", cells))
    assert message in get_read_error(tmp_path, "a.conll", text)


def test_hipe_metadata_spacing_and_sentence_end_inside_a_span(tmp_path):
    text = (
        "TOKEN\tNE-COARSE-LIT\tNE-COARSE-METO\tNE-NESTED\tMISC\n"
        "# hipe2022:document_id = d1\n# hipe2022:language = fr\n"
        "M\tB-pers\tO\t_\tNoSpaceAfter\n.\tI-pers\tO\t_\tEndOfLine|EndOfSentence\n"
        "Roy\tI-pers\tO\t_\tEndOfSentence\n#\tO\tO\t_\t_\n"
        "# hipe2022:document_id = d2\nBerne\tB-loc\tB-org\t_\t_\n"
    )
    corpus = read_file_corpus(tmp_path, "a.tsv", text)
    assert corpus.sentences == [["M", ".", "Roy"], ["#"], ["Berne"]]
    assert (corpus.texts, corpus.get_field("language")) == (["M. Roy #", "Berne"], ["fr", None])
    assert corpus.store.layers == ["entity", "ne_coarse_meto"]
    assert corpus.get_spans() == [("M . Roy", "pers"), ("Berne", "loc")]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("delimiter", ["\t", ",", ";"])
@pytest.mark.parametrize("name", ["hipe", "token-table"])
def test_file_saved_by_a_spreadsheet(tmp_path, name, delimiter, quoting):
    [text] = SAMPLES[name].values()
    rows = list(csv.reader(text.splitlines(), delimiter="\t" if name == "hipe" else ","))
    padded_rows = [row + [""] * (len(rows[0]) - len(row)) for row in rows]
    csv.writer(output := io.StringIO(), delimiter=delimiter, quoting=quoting).writerows(padded_rows)
    file = "a.tsv" if delimiter == "\t" else "a.csv"
    assert_sample_corpus(read_file_corpus(tmp_path, file, output.getvalue()), name)


def test_token_table_with_padded_cells_and_an_empty_row(tmp_path):
    text = 'Sentence #, Word, Tag\n"Sentence:\n1", New, B-X\n,,\n, York, I-X\n, ",", O\n'
    corpus = read_file_corpus(tmp_path, "a.csv", text)
    assert (corpus.sentences, corpus.get_spans()) == ([["New", "York", ","]], [("New York", "X")])


def test_tabs_replaced_by_another_delimiter(tmp_path):
    text = SAMPLES["conll-2009"]["a.txt"].replace("\t", "  ")
    assert_sample_corpus(read_file_corpus(tmp_path, "a.txt", text), "conll-2009")
    text = SAMPLES["webanno"]["a.tsv"].replace("\t", ";")
    assert "line 6: expected 4 columns split by tabs" in get_read_error(tmp_path, "a.csv", text)

"""Files that resemble another format are read correctly, or refused with the cause."""

import json

import pytest
from corpus_files import build_zip, format_conllu_line, get_read_error, read_file_corpus

WORDS, POS_TAGS = ["The", "cat", "sat", "."], ["DT", "NN", "VBD", "SENT"]
COLUMNS = "".join(f"{word}\t{tag}\n" for word, tag in zip(WORDS, POS_TAGS, strict=True))
CONLLU = format_conllu_line(1, "Cats") + format_conllu_line(2, "sleep")
CONLL_2009 = "".join(f"{n}\tgo\tgo\tgo\tVB\tVB\t_\t_\t0\t0\tROOT\tROOT\t_\t_\n" for n in (1, 2))
CLAWS_TOKENS = "0000003 010 A       93 AT1\n0000003 020 walk    93 [NN1/80] VV0/20\n"


@pytest.mark.parametrize("start", ["", "0000001 001 **6;0;START  01 NULL\n0000001 002 -------\n"])
def test_claws_vertical_output_is_refused(tmp_path, start):
    assert "CLAWS's vertical output" in get_read_error(tmp_path, "a.txt", start + CLAWS_TOKENS)


@pytest.mark.parametrize(
    "text", ["[PER Ada Moss] left.", "Then [ORG UN ] staff left [LOC Oslo ] .\n" * 99]
)
def test_bracketed_entities_are_refused(tmp_path, text):
    assert "<PER>Name</PER>" in get_read_error(tmp_path, "a.txt", text)


@pytest.mark.parametrize(
    "text",
    [
        "It [sic] rose [1], see [RFC 2616] and [NOTE Added later].",
        "[PER CURIAM] [PERSON NAME] met [PERSON 2] at [LOCATION A].",
        "Taggers write [PER Ada Moss] for a name. " + "The text goes on. " * 99,
    ],
)
def test_prose_with_brackets_is_prose(tmp_path, text):
    assert read_file_corpus(tmp_path, "a.txt", text).texts == [text.strip()]


@pytest.mark.parametrize(
    "text", [f"Tagged sample\t\n{COLUMNS * 3}", "Tagged sample\n" + COLUMNS.replace("\t", " ")]
)
def test_title_row_is_not_a_token(tmp_path, text):
    assert "line 1: the first row has no tag" in get_read_error(tmp_path, "a.txt", text)


@pytest.mark.parametrize("text", [CONLLU, CONLL_2009])
def test_dependency_columns_rewritten_by_a_spreadsheet_are_refused(tmp_path, text):
    quoted = "".join('"' + line.replace("\t", '"\t"') + '"\n' for line in text.splitlines())
    assert "quoted cells" in get_read_error(tmp_path, "a.txt", f'"# sent_id = 1"\n{quoted}')
    decimal = text.replace("1\t", "1.0\t").replace("2\t", "2.0\t")
    assert "ids such as 1.0" in get_read_error(tmp_path, "b.txt", decimal)


@pytest.mark.parametrize("word_id", ["#N/A", "#REF!", "3.0"])
def test_invalid_word_id_is_not_ignored(tmp_path, word_id):
    message = get_read_error(tmp_path, "a.conllu", CONLLU + format_conllu_line(word_id, "."))
    assert f"line 3: {word_id!r} is not a word id" in message


def test_web_of_science_tags_may_end_with_no_break_spaces(tmp_path):
    text = "FN\xa0Export\nVR\xa01.0\nPT\xa0J\nTI\xa0Cats\nDE\xa0cat; sleep\nER\n"
    assert read_file_corpus(tmp_path, "a.txt", text).keyphrases == [["cat", "sleep"]]


@pytest.mark.parametrize("delimiter", "\t ")
@pytest.mark.parametrize("template", ["```\n{}```\n", "The tags:\n\n```text\n{}```\n\nAll done\n"])
def test_only_fenced_lines_are_tokens(tmp_path, template, delimiter):
    text = template.format(COLUMNS.replace("\t", delimiter) * 2)
    corpus = read_file_corpus(tmp_path, "a.txt", text)
    assert (corpus.sentences, corpus.get_values("pos")) == ([WORDS] * 2, POS_TAGS * 2)
    assert "inside Markdown code fences" in corpus.notes


@pytest.mark.parametrize("data", [{"text": None}, {"text": None, "source": "Oslo news"}])
def test_label_studio_spans_need_a_text(tmp_path, data):
    value = {"start": 0, "end": 4, "text": "Oslo", "labels": ["LOC"]}
    annotations = [{"result": [{"to_name": "text", "type": "labels", "value": value}]}]
    tasks = [{"data": item, "annotations": annotations} for item in ({"text": "Oslo"}, data)]
    assert "text is null but has spans" in get_read_error(tmp_path, "a.json", json.dumps(tasks))


def test_unread_word_parts_with_text_are_noted(tmp_path):
    texts = {"document": "Body", "header1": "A", "header2": "B", "footer1": "", "comments": "C"}
    template = '<w:p xmlns:w="urn:w"><w:r><w:t>{}</w:t></w:r></w:p>'
    members = {f"word/{name}.xml": template.format(text) for name, text in texts.items()}
    corpus = read_file_corpus(tmp_path, "a.docx", build_zip(members))
    assert corpus.texts == ["Body"]
    assert "headers were not read: 1" in corpus.notes
    assert "comments were not read: 1" in corpus.notes
    assert "footers" not in corpus.notes


def test_tagged_tildes_are_not_a_code_fence(tmp_path):
    corpus = read_file_corpus(tmp_path, "a.conll", "Hi O\n~~~ O\nOslo B-LOC\nis O\nbig O\n")
    assert corpus.sentences == [["Hi", "~~~", "Oslo", "is", "big"]]

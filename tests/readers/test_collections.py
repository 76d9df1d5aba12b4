import io
import json

import polars as pl
import pytest
import xlsxwriter
from corpus_files import (
    build_docx,
    build_pdf,
    build_workbook,
    get_read_error,
    open_corpus,
    read_file_corpus,
    write_files,
)

from kpquery.errors import InputError
from kpquery.io.input_file import InputFile
from kpquery.io.json_reader import iter_records
from kpquery.io.table_reader import ROW_NUMBER_COLUMN, read_table
from kpquery.readers.cleanup import clean_text

TEXTS = ["Redes, y más redes.", "Otro texto"]
KEYPHRASES = [["red neuronal", "C++"], None]
RECORDS = [
    {"id": n, "text": text, "keywords": phrases, "área": "x"}
    for n, text, phrases in zip((1, 2), TEXTS, KEYPHRASES, strict=True)
]
WORKSHEET = [
    ["Tesis"],
    [],
    ["ID", "Texto", "Palabras clave", "Área"],
    [1, TEXTS[0], "red neuronal; C++", "x"],
    [],
    [2, TEXTS[1], "", "x"],
]


def build_parquet():
    pl.DataFrame(RECORDS).write_parquet(data := io.BytesIO())
    return data.getvalue()


TABLES = {
    "a.jsonl": "\n".join(map(json.dumps, RECORDS)),
    "a.json": json.dumps({"documents": RECORDS}, indent=1),
    "commas.csv": f'id,text,keywords,área\n1,"{TEXTS[0]}","red neuronal, C++",x\n2,{TEXTS[1]},,x',
    "pandas.csv": f"id,text,keywords,área\n1,\"{TEXTS[0]}\",\"{KEYPHRASES[0]}\",x\n2,{TEXTS[1]},,x",
    "excel.csv": f'sep=;\nText;;;\n;;;\nID;TEXT; Keywords ;Área;\n'
    f'1;{TEXTS[0]};"red neuronal; C++";x;\n;;;\n2;{TEXTS[1]};;x;\n',
    "a.tsv": f"id\ttext\tkeywords\tárea\n1\t{TEXTS[0]}\tred neuronal||C++\tx\n2\t{TEXTS[1]}\t\tx",
    "a.xlsx": build_workbook({"notes": [["about"]], "data": WORKSHEET}),
    "a.parquet": build_parquet(),
}  # fmt: skip


@pytest.mark.parametrize("name", TABLES)
def test_every_table_gives_the_same_collection(tmp_path, name):
    corpus = read_file_corpus(tmp_path, name, TABLES[name])
    assert (corpus.texts, corpus.keyphrases) == (TEXTS, KEYPHRASES)
    assert (corpus.get_field("id"), corpus.get_field("área")) == (["1", "2"], ["x", "x"])
    assert corpus.store.layers == []


def test_comma_is_not_a_separator_if_column_has_semicolons(tmp_path):
    corpus = read_file_corpus(tmp_path, "a.tsv", 'text\tkeywords\n"a" b\tKorea, South\nc\td; e')
    assert corpus.keyphrases == [["Korea, South"], ["d", "e"]]
    assert corpus.texts == ['"a" b', "c"]


def test_title_and_abstract_are_concatenated(tmp_path):
    corpus = read_file_corpus(
        tmp_path, "a.csv", "Title,Abstract,Author Keywords\nCats,They sleep,cat"
    )
    assert (corpus.sentences, corpus.get_field("title")) == (
        [["Cats"], ["They", "sleep"]],
        ["Cats"],
    )


def test_columns_option_assigns_roles(tmp_path):
    table = "Post,Tags\nhello,a"
    assert "--columns text=NAME" in get_read_error(tmp_path, "a.csv", table)
    corpus = read_file_corpus(tmp_path, "a.csv", table, columns=("text=post", "keyphrases=Tags"))
    assert (corpus.texts, corpus.keyphrases) == (["hello"], [["a"]])
    assert "'tag'" in get_read_error(
        tmp_path, "a.csv", table, columns=("text=post", "keyphrases=tag")
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,text\n1,a\n2,b, c", "line 3: 3 cells under a header of 2"),
        ("a.csv", 'id,text\n1,"a\n2,b', "line 2: a quoted cell is not closed"),
        ("a.csv", "text,Text\na,b", "line 1: two columns are named text"),
        (
            "a.xlsx",
            build_workbook({"one": WORKSHEET, "two": WORKSHEET}),
            "the sheets one, two all have a matching header",
        ),
        ("a.xlsx", "id,text", "not a valid workbook"),
        ("a.parquet", "id,text", "not a valid Parquet file"),
        ("a.pdf", "text", "the PDF is invalid"),
        ("a.pdf", build_pdf([]), "a.pdf was skipped: it has no text"),
        ("a.docx", "text", "damaged"),
    ],
    ids=range(9),
)
def test_malformed_files(tmp_path, name, content, message):
    assert message in get_read_error(tmp_path, name, content)


def test_read_table_returns_line_numbers(tmp_path):
    text = 'Sheet\n\nVerdict ;Note\ny;"two\nlines"\n;\n n ;\n'
    write_files(tmp_path, {"a.csv": text, "a.xlsx": TABLES["a.xlsx"], "a.jsonl": TABLES["a.jsonl"]})
    table = read_table(tmp_path / "a.csv", ["verdict"])
    assert table.columns == [ROW_NUMBER_COLUMN, "verdict", "Note"]
    assert table.rows() == [(4, "y", "two\nlines"), (7, "n", None)]
    assert read_table(tmp_path / "a.xlsx", ["id"]).select(ROW_NUMBER_COLUMN, "id").rows() == [
        (4, "1"),
        (6, "2"),
    ]
    assert read_table(tmp_path / "a.jsonl", ["id"])["keywords"][0] == '["red neuronal", "C++"]'
    with pytest.raises(InputError, match="no column is named score"):
        read_table(tmp_path / "a.csv", ["score"])


def test_key_files(tmp_path):
    files = {
        "docsutf8/a.txt": "A", "keys/a.key": "\ufefffirst\r\n\r\nrate of flow+flow rate \r\n",
        "docsutf8/b.txt": "B",
        "c.abstr": "C", "c.uncontr": "long\n\tphrase; other", "c.contr": "unused",
        "d.txt": "D", "d.key": "",
        "e.txt": "E", "e.key": "one, two",
        "keys/z.key": "orphan", "language.txt": "spanish", "README.txt": "R", ".hidden.txt": "H",
    }  # fmt: skip
    corpus = open_corpus(write_files(tmp_path, files))
    assert dict(zip(corpus.get_field("id"), corpus.keyphrases, strict=True)) == {
        "a": ["first", "rate of flow+flow rate"],
        "b": None,
        "c": ["long phrase", "other"],
        "d": [],
        "e": ["one", "two"],
    }
    assert (corpus.store.language.code, corpus.store.documents.fields) == ("es", ["id"])
    assert "keys/z.key" in corpus.notes


def test_directories_become_fields_and_disambiguate_ids(tmp_path):
    corpus = open_corpus(
        write_files(tmp_path, {"law/2020/a.txt": "x", "med/a.txt": "y", "med/b.txt": "z"})
    )
    assert corpus.get_field("id") == ["law/2020/a", "med/a", "b"]
    assert corpus.get_field("folder") == ["law", "med", "med"]
    assert corpus.get_field("subfolder") == ["2020", None, None]


def test_metadata_table_is_joined_by_file_name(tmp_path):
    table = "Archivo;Palabras clave;Año\nA.PDF;x, y;2020\nmed\\b.txt;;2021\nlost.txt;z;2022\n"
    write_files(
        tmp_path,
        {"a.pdf": build_pdf(["One"]), "med/b.txt": "Two", "c.txt": "Three", "list.csv": table},
    )
    corpus = open_corpus(tmp_path, metadata=str(tmp_path / "list.csv"))
    assert corpus.get_field("id") == ["a", "c", "b"]
    assert corpus.keyphrases == [["x", "y"], None, None]
    assert corpus.get_field("año") == ["2020", None, "2021"]
    assert "4 (lost.txt)" in corpus.notes
    assert "no row in list.csv: 1" in corpus.notes
    assert "--metadata" in open_corpus(tmp_path).notes


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a", "line 2: a may be x/a.txt or y/a.txt"),
        ("x/a\nx/a.txt", "line 3"),
        ("b", "no row names"),
    ],
)
def test_ambiguous_metadata_table_is_rejected(tmp_path, rows, message):
    write_files(tmp_path, {"c/x/a.txt": "1", "c/y/a.txt": "2", "list.csv": f"file\n{rows}"})
    with pytest.raises(InputError, match=message):
        open_corpus(tmp_path / "c", metadata=str(tmp_path / "list.csv"))


def test_pdf(tmp_path):
    page = build_pdf(["Los t´erminos en espa˜nol son impor-", "tantes hoy."])
    corpus = open_corpus(write_files(tmp_path, {"a.pdf": page, "scan.pdf": build_pdf([])}))
    assert corpus.texts == ["Los términos en español son importantes hoy."]
    assert "scan.pdf" in corpus.notes


def test_docx(tmp_path):
    body = (
        "<w:p><w:r><w:t>Key</w:t></w:r><w:r><w:t>word</w:t><w:tab/><w:t>e</w:t><w:noBreakHyphen/>"
        "<w:t>mail</w:t></w:r><w:del><w:r><w:delText>gone</w:delText></w:r></w:del></w:p>"
        "<w:tbl><w:tr><w:tc><w:p><w:r><w:t>cell</w:t></w:r></w:p></w:tc></w:tr></w:tbl>"
    )
    corpus = open_corpus(write_files(tmp_path, {"a.docx": build_docx(body), "~$a.docx": "lock"}))
    assert corpus.sentences == [["Keyword", "e-mail"], ["cell"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("t´erminos", "términos"),
        ("aquí: espa˜nol, d´ıa, ling¨u´ıstica, fa¸cade", "aquí: español, día, lingüística, façade"),
        ("dı\u0301a", "día"),
        ("eﬃcient ﬁle", "efficient file"),
        ("infor-\nmation, anti-\nNazi", "information, anti-Nazi"),
        ("informacio\u0301-\nn", "información"),
        ("e-mail and e-\nmail", "e-mail and e-mail"),
        ("state-of-\nthe-art", "state-of-the-art"),
        ("1990-\n1995, a -\nb, c-\n\nd", None),
        ("don´t, it´s O´Neil, `a` word", None),
        ("l´eau était là", None),
    ],
)
def test_clean_text(text, expected):
    assert clean_text(text) == (expected or text)


def test_oversized_worksheet_range_is_rejected(tmp_path):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "text")
        sheet.write("XFD1048576", "stray")
    assert "column XFD and row 1048576" in get_read_error(tmp_path, "a.xlsx", data.getvalue())


def test_token_table_is_not_read_as_documents(tmp_path):
    workbook = build_workbook({"data": [["Sentence", "Word", "Tag"], [1, "Oslo", "B-LOC"]]})
    assert "one token per row; save it as CSV" in get_read_error(tmp_path, "a.xlsx", workbook)
    senses = "word,pos,sentence\nbank,NN,We sat on the bank\n"
    assert read_file_corpus(tmp_path, "a.csv", senses).texts == ["We sat on the bank"]


def test_metadata_table_is_joined_on_best_matching_column(tmp_path):
    write_files(tmp_path, {"7.txt": "a", "list.csv": "Name,ID\nA study,7"})
    assert open_corpus(tmp_path, metadata=str(tmp_path / "list.csv")).get_field("name") == [
        "A study"
    ]


def test_semicolons_separate_keyphrases_after_the_sampled_rows(tmp_path):
    table = "text,keywords\n" + "a,b\n" * 1000 + "a,c; d\n"
    assert read_file_corpus(tmp_path, "a.csv", table).keyphrases[-1] == ["c", "d"]


def test_empty_full_text_falls_back_to_title_and_abstract(tmp_path):
    rows = "title,abstract,fulltext\nCats,They sleep,\nDogs,Unused,They bark\n"
    corpus = read_file_corpus(tmp_path, "a.csv", rows)
    assert corpus.texts == ["Cats They sleep", "They bark"]
    assert "texts read from abstract, as fulltext is empty: 1" in corpus.notes


@pytest.mark.parametrize(
    ("other_cell", "cell", "expected", "note"),
    [
        ("a; b", "c, d, e", ["c", "d", "e"], "split at commas"),
        ("a; b", "c, d", ["c, d"], "with commas kept as one"),
        ("a, x; b", "c, d, e", ["c, d, e"], "with commas kept as one"),
        ("a; b", "c · d", ["c", "d"], ""),
        ("a; b", "['c d' 'e']", ["c d", "e"], ""),
    ],
)
def test_mixed_keyphrase_separators(tmp_path, other_cell, cell, expected, note):
    corpus = read_file_corpus(tmp_path, "a.csv", f'text,keywords\nx,"{other_cell}"\ny,"{cell}"')
    assert corpus.keyphrases[1] == expected
    assert note in corpus.notes


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ('1\t"Open\ta\n2\tPlain\tb\n3\t5"\tc\n', ['"Open', "Plain", '5"']),
        ('1\t"Open\ta\n2\tPlain\tb\n', ['"Open', "Plain"]),
        ('1\t"Two\nlines"\ta\n2\t"""Quoted"""\tb\n', ["Two lines", '"Quoted"']),
    ],
)
def test_quotes_in_tsv_merge_no_rows(tmp_path, rows, expected):
    assert read_file_corpus(tmp_path, "a.tsv", f"id\ttext\tarea\n{rows}").texts == expected


def test_ambiguous_quotes_are_reported(tmp_path):
    mixed = 'id\ttext\tarea\n1\t"Two\nlines"\ta\n2\t"Stray" quote\tb\n'
    assert "line 2: a quoted cell is not closed" in get_read_error(tmp_path, "a.tsv", mixed)
    merged = 'id,text,area\n1,"Open,a\n2,5",b\n'
    assert "check for stray quotes): 1" in read_file_corpus(tmp_path, "a.csv", merged).notes


@pytest.mark.parametrize("indent", [None, 1])
def test_json_list_is_parsed_across_chunks(tmp_path, indent):
    records = [{"text": "é\U0001f600 " * (n % 50), "n": n * 0.5, "x": None} for n in range(2000)]
    records.append({"text": "long " * 200_000})
    text = json.dumps(records, indent=indent)
    source = InputFile.from_path(write_files(tmp_path, {"a.json": text}) / "a.json")
    lines, actual = zip(*iter_records(source), strict=True)
    assert list(actual) == records
    assert lines[-1] == text.count("\n", 0, text.rindex("{")) + 1
    column = len(text[:-1].rpartition("\n")[2]) + 1
    assert f"at column {column}:" in get_read_error(tmp_path, "b.json", text[:-1])

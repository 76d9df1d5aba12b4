"""Tables that were saved inside a Markdown code fence."""

import pytest
from corpus_files import read_file_corpus

TABLE = "id,text\na,First text\nb,Second text\n"


@pytest.mark.parametrize(
    "content",
    [
        f"```csv\n{TABLE}```\n",
        f"```\n{TABLE}```",
        f"~~~~ csv\n{TABLE}~~~~\n",
        f"Here is the table:\n\n```csv\n{TABLE}```\n\nIt has two rows, a header, and no more.\n",
        "```csv\nid,text\na,First text\n```\nMore:\n```csv\nid,text\nb,Second text\n```\n",
        "```text\ntext\nFirst text\nSecond text\n```\n",
    ],
)
def test_only_fenced_rows_are_documents(tmp_path, content):
    corpus = read_file_corpus(tmp_path, "a.csv", content)
    assert corpus.texts == ["First text", "Second text"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("text\nFirst\n```\nLast\n", ["First", "```", "Last"]),
        ('```csv\ntext\n"First\n```\ncode"\nLast\n```\n', ["First ``` code", "Last"]),
    ],
)
def test_backticks_in_a_cell_are_text(tmp_path, content, expected):
    assert read_file_corpus(tmp_path, "a.csv", content).texts == expected

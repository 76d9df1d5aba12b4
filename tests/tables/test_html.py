"""HTML rendering of result tables."""

import re

import polars as pl

import kpquery
from kpquery.tables.formatters import format_percent
from kpquery.tables.html import CodeParagraph, render_fragment, render_page
from kpquery.tables.model import Column, ResultTable


def extract_cells(html):
    return re.findall(r"<bdi>(.*?)</bdi>", html)


def test_every_text_field_is_escaped_once():
    text = "<i>\x1b&{{ 1 }}"
    table = ResultTable(text, pl.DataFrame({"value": [text]}), [Column("value", text)], text)
    page = render_page(text, render_fragment(table, text, CodeParagraph(text, text)))
    assert page.count("&lt;i&gt;␛&amp;{{ 1 }}") == 9
    assert "<i>" not in page
    assert "\x1b" not in page
    assert "default-src 'none'" in page


def test_only_declared_columns_are_rendered():
    frame = pl.DataFrame({"hidden": [1, 2], "f1": [0.5, None]})
    table = ResultTable("", frame, [Column("f1", "F1", format_percent)])
    assert extract_cells(render_fragment(table)) == ["F1", "50.0%", "–"]


def test_score_report_has_counts_intervals_and_breakdown():
    corpus = kpquery.open("staveni")
    cells = " ".join(extract_cells(corpus.report(corpus.evaluate(".*í"))))
    assert "selected TP 45 FP 55 not selected FN 5 TN 895" in cells
    assert re.search(r"Precision 45\.0% 45/100 95%: \d+\.\d–\d+\.\d Recall 90\.0%", cells)


def test_absent_keyphrase_is_listed_by_its_phrase(open_documents):
    corpus = open_documents({"id": "first", "text": "a big cat", "keyphrases": ["small dog"]})
    lines = corpus.lines(corpus.evaluate("cat", unit="keyphrase"), "fn")
    assert extract_cells(lines._repr_html_())[4:] == ["first", "", "small dog", "not in the text"]


def test_ranked_score_report_has_the_macro_f1_interval():
    corpus = kpquery.open("tesis")
    score = corpus.evaluate(corpus.extract("kea", k=5))
    low, high = score.intervals()["macro_f1_at_k"]
    expected = f"F1@5 {score.headline[1]:.1%} macro 95%: {100 * low:.1f}–{100 * high:.1f}"
    assert expected in " ".join(extract_cells(corpus.report(score)))

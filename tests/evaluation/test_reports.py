"""HTML reports and notebook output."""

from html.parser import HTMLParser

import kpquery

HTML_PAYLOAD = '<script>alert(1)</script><img/src=x>"&amp;'


class ParsedPage(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_html_is_self_contained_and_escaped(open_documents):
    record = {
        "id": HTML_PAYLOAD,
        "area": HTML_PAYLOAD,
        "text": f"big cat {HTML_PAYLOAD} dog. A cat.",
    }
    corpus = open_documents(
        record | {"keyphrases": ["big cat", HTML_PAYLOAD + "x"]},
        {"text": "cat", "keyphrases": ["x"]},
    )
    score = corpus.evaluate(query := "cat|dog|<script>")
    report = corpus.report(score)
    assert all(text in ParsedPage(report).text for text in (score.signature, query))
    for source in (
        report,
        corpus.report(corpus.compare(["kea"], by="area")),
        corpus.lines(score, "fn")._repr_html_(),
        score.cases("fp")._repr_html_(),
    ):
        page = ParsedPage(source)
        assert HTML_PAYLOAD in page.text
        assert not page.tags & {"script", "img", "link"}
        assert not page.attributes & {"src", "href"}


def test_results_render_as_html_in_notebooks():
    corpus = kpquery.open("staveni")
    assert "TP 45" in ParsedPage(corpus.evaluate(".*í")._repr_html_()).text
    assert "exclude -jí" in ParsedPage(corpus.suggest(corpus.evaluate(".*í"))._repr_html_()).text
    assert "45.0%" in ParsedPage(corpus.contrast(".*ní", ".*í")._repr_html_()).text

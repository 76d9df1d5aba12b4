"""Sorting, sampling and counting, compared with naive reference implementations."""

import math
import unicodedata
from collections import Counter

import pytest

import kpquery
from kpquery.errors import KpqueryError

QUERIES = [".*b", '[tag="N"]{1,2}', '[word!="a"]+']


def iter_contexts(hits, documents):
    """Yield the left context, the tokens and the right context of each of `hits`."""
    indexed_tokens = [
        (index, token) for index, document in enumerate(documents) for token in document
    ]
    for start, end in hits.spans:
        sides = indexed_tokens[:start], indexed_tokens[start:end], indexed_tokens[end:]
        yield [
            [token for index, token in side if index == indexed_tokens[start][0]] for side in sides
        ]


def compute_collation_key(word):
    unaccented = "".join(
        char for char in unicodedata.normalize("NFD", word) if not unicodedata.combining(char)
    )
    return unaccented.lower(), word.lower()


@pytest.mark.parametrize("query", QUERIES)
@pytest.mark.parametrize("by", ["hit", "left", "right", "ending", "left:tag"])
def test_sorting_matches_reference(create_random_corpus, query, by):
    corpus, documents = create_random_corpus(1)
    hits = corpus.search(query)

    def compute_sort_key(line):
        left, match, right = line[1]
        tokens = {"hit": match[:12], "ending": match[::-1][:12], "right": right[:3]}
        texts = (token[by.endswith("tag")] for token in tokens.get(by, left[::-1][:3]))
        return [compute_collation_key(text[::-1] if by == "ending" else text) for text in texts]

    expected = sorted(
        zip(hits.spans, iter_contexts(hits, documents), strict=True), key=compute_sort_key
    )
    assert list(hits.sorted(by).spans) == [span for span, _ in expected]


@pytest.mark.parametrize("query", QUERIES)
def test_frequencies_and_key_filter_match_reference(create_random_corpus, query):
    corpus, documents = create_random_corpus(2)
    hits = corpus.search(query)
    definitions = {
        "word": lambda left, match, right: " ".join(token[0] for token in match),
        "tag": lambda left, match, right: " ".join(token[1] for token in match),
        "ending:2": lambda left, match, right: " ".join(token[0] for token in match)[-2:],
        "beginning:1": lambda left, match, right: match[0][0][0],
        "left": lambda left, match, right: left[-1][0] if left else "",
        "right:tag": lambda left, match, right: right[0][1] if right else "",
        "label": lambda left, match, right: match[0][2] or "",
    }
    for key, get_value in definitions.items():
        expected = Counter(get_value(*line) for line in iter_contexts(hits, documents))
        rows = hits.frequencies(key).select("value", "count").rows()
        assert rows == sorted(expected.items(), key=lambda row: (-row[1], row[0]))
        assert all(len(hits.only(key, value)) == count for value, count in rows[:5])


@pytest.mark.parametrize("where", [None, "area=x"])
def test_collocations_match_reference(create_random_corpus, small_shards, where):
    corpus, documents = create_random_corpus(3)
    hits, document_mask = corpus.search("ab|a", where=where), corpus.select_documents(where)
    window_counts, other_counts, total_counts = Counter(), Counter(), Counter()
    for document in (
        tokens for tokens, included in zip(documents, document_mask, strict=True) if included
    ):
        hit_positions = [
            position for position, token in enumerate(document) if token[0] in ("a", "ab")
        ]
        for position, (word, *_) in enumerate(document):
            total_counts[word] += 1
            if position not in hit_positions:
                (
                    window_counts
                    if any(-2 <= position - hit <= 1 for hit in hit_positions)
                    else other_counts
                )[word] += 1
    table = hits.sorted("left").collocations("mi", 2, 1, least=1)
    assert dict(table.select("collocate", "together").rows()) == window_counts
    assert table["mi"].is_sorted(descending=True)
    windows = [left[-2:] + right[:1] for left, _, right in iter_contexts(hits, documents)]
    window_total, total = window_counts.total(), window_counts.total() + other_counts.total()
    for word, joint_count, frequency, dice, mi, likelihood in table.rows():
        cells = [
            (joint_count, window_total, frequency),
            (window_total - joint_count, window_total, total - frequency),
        ]
        cells += [(other_counts[word], total - window_total, frequency)]
        cells += [
            (total - window_total - other_counts[word], total - window_total, total - frequency)
        ]
        statistic = 2 * sum(
            count * math.log(count * total / row / column) for count, row, column in cells if count
        )
        assert frequency == total_counts[word]
        assert dice == pytest.approx(14 + math.log2(2 * joint_count / (len(hits) + frequency)))
        assert mi == pytest.approx(math.log2(joint_count * total / window_total / frequency))
        assert likelihood == pytest.approx(math.copysign(statistic, mi))
        expected = sum(any(token[0] == word for token in window) for window in windows)
        assert len(hits.near(word, 2, 1)) == expected


@pytest.mark.parametrize("unit", ["token", "span", "sentence", "document", "keyphrase"])
def test_sample_depends_only_on_seed(create_random_corpus, monkeypatch, tmp_path, unit):
    def draw_sample(cell, size, seed=7):
        corpus, _ = create_random_corpus(4)
        lines = corpus.lines(corpus.evaluate("ab|a", unit=unit), cell)
        return lines.sample(size, seed).to_polars().rows()

    expected = {cell: draw_sample(cell, 4) for cell in ("tp", "fn", "tn")}
    monkeypatch.setenv("KPQUERY_CACHE", str(tmp_path / "second_cache"))
    monkeypatch.setattr("kpquery.index.store.SHARD_TOKENS", 50)
    assert expected == {cell: draw_sample(cell, 4) for cell in expected}
    cell = "tp" if unit == "document" else "fn"  # too few documents are false negatives
    assert set(expected[cell]) < set(draw_sample(cell, 6))
    assert expected[cell] != draw_sample(cell, 4, seed=8)


def test_sample_is_stable_across_releases():
    assert kpquery.open("staveni").search(".*í").sample(3, 7).starts.tolist() == [29, 311, 366]


@pytest.mark.parametrize("unit", ["token", "span", "sentence", "document", "keyphrase"])
def test_breakdown_group_equals_subcorpus_score(create_random_corpus, small_shards, unit):
    corpus, _ = create_random_corpus(5)
    table = corpus.breakdown(corpus.evaluate(".*b", unit=unit), "area")
    assert table["f1"].is_sorted()
    assert len(table) == 3
    for area, *metrics in table.rows():
        expected = corpus.evaluate(".*b", unit=unit, where=f"area={area}")
        assert metrics == [
            expected.tp,
            expected.fp,
            expected.fn,
            expected.precision,
            expected.recall,
            expected.f1,
        ]
        assert f"where:'area={area}'" in expected.signature


@pytest.mark.parametrize("unit", ["token", "span"])
def test_breakdown_label_recall_equals_single_label_recall(
    create_random_corpus, small_shards, unit
):
    corpus, _ = create_random_corpus(6)
    table = corpus.breakdown(corpus.evaluate(".*b", unit=unit, where="area!=x"), "label")
    assert sorted(table["value"]) == ["P", "Q"]
    for label, tp, fp, fn, precision, recall, _ in table.rows():
        expected = corpus.evaluate(".*b", f"entity:{label}", unit=unit, where="area!=x")
        assert (tp, fn, recall, fp, precision) == (
            expected.tp,
            expected.fn,
            expected.recall,
            None,
            None,
        )


def test_subcorpus_filter_selects_documents_or_reports_error():
    corpus = kpquery.open("tesis")
    document_counts = {
        "area=Salud pública": 3,
        " area = Historia ": 3,
        'area="Hist.*|Edu.*"': 6,
        'area!=Historia & area != "Edu.*"': 6,
        unicodedata.normalize("NFD", "area=Agronomía"): 3,
    }
    assert {
        where: corpus.select_documents(where).sum() for where in document_counts
    } == document_counts
    errors = {
        "are=Historia": "unknown metadata field 'are'",
        "area=Histo": "choose from Agronomía",
        'area="x"': "no document",
        'area="("': "bad pattern",
        "area": "expected FIELD=VALUE",
        "area=Historia &": "expected FIELD=VALUE",
    }
    for where, message in errors.items():
        with pytest.raises(KpqueryError, match=message):
            corpus.search("agua", where=where)


def test_analysis_supports_absent_keyphrases():
    corpus = kpquery.open("tesis")
    score = corpus.evaluate("zzz")
    false_negatives = corpus.lines(score, "fn")
    absent_index = int((false_negatives.spans.lengths == 0).argmax())
    assert false_negatives.frequencies()["count"].sum() == score.fn
    assert "" not in false_negatives.frequencies()["value"]
    assert false_negatives.context(absent_index).match == false_negatives.phrases[absent_index]
    assert len(false_negatives.sorted("left").sorted("ending").sorted()) == score.fn
    assert len(false_negatives.collocations())


def test_empty_concordance_returns_empty_tables():
    no_hits = kpquery.open("staveni").search("zzz")
    tables = [no_hits.frequencies(key) for key in ("word", "left", "document", "label", "ending:2")]
    assert not any(
        map(len, [*tables, no_hits.collocations(), no_hits.sorted("left"), no_hits.sample(3)])
    )


def test_context_has_text_metadata_and_tokens():
    context = kpquery.open("staveni").search("průčelí").context(0)
    assert context.left.endswith("padá na")
    assert context.metadata["title"] == "Ráno na náměstí"
    assert context.tokens.filter("in hit").rows() == [(10, True, "průčelí", "průčelí", "stavení")]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("[le", ("lemma",)),
        ('[word="a" & wo', ("word",)),
        ('[lemma="nám', ("náměstí",)),
        ('[lemma="x|nám', ("náměstí",)),
        ('"průč', ("průčelí",)),
        ('<doc id="vl', ("vlak",)),
        ('[word=="průč', ("průčelí",)),
        ('"a" within d', ("doc",)),
        ('[word="[le', ()),
        ('[nothing="a', ()),
        ('[lemma="be"]', ()),
    ],
)
def test_completion_lists_names_and_values(query, expected):
    assert kpquery.open("staveni").complete_query(query).texts == expected


def test_completed_values_are_escaped_and_ordered_by_frequency(create_random_corpus):
    corpus, documents = create_random_corpus(7)
    counts = Counter(token[0] for document in documents for token in document)
    hit_counts = [
        len(corpus.search(f'[word="{text}"]')) for text in corpus.complete_query('[word="').texts
    ]
    assert hit_counts == [count for _, count in counts.most_common(12)]

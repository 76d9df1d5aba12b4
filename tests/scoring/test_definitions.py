import json

import numpy as np
import pytest

import kpquery
from kpquery.errors import KpqueryError
from kpquery.evaluation.experiment import build_experiment_rows
from kpquery.scoring.confusion import ConfusionCounts


def get_counts(score):
    return score.tp, score.fp, score.fn


@pytest.fixture
def score_predictions(open_documents, tmp_path):
    """Return a function that scores `phrase_lists` against `documents`, given as (text, gold)."""

    def score_phrases(documents, phrase_lists, k=10, unit=None, **options):
        corpus = open_documents(
            *({"text": text, "keyphrases": gold} for text, gold in documents), **options
        )
        path = tmp_path / "predictions.jsonl"
        records = (
            {"id": f"d{index}", "keyphrases": phrases} for index, phrases in enumerate(phrase_lists)
        )
        path.write_text("\n".join(map(json.dumps, records)))
        return corpus.evaluate(corpus.predictions(path, k), unit=unit)

    return score_phrases


@pytest.fixture
def open_tagged_corpus(tmp_path):
    def open_corpus(*tags):
        path = tmp_path / "tags.bio"
        path.write_text("".join(f"w{position}\t{tag}\n" for position, tag in enumerate(tags)))
        return kpquery.open(path)

    return open_corpus


def test_demo_corpus_has_the_documented_score():
    score = kpquery.open("staveni").evaluate(".*í")
    assert (*get_counts(score), score.tn, score.unit) == (45, 55, 5, 895, "token")
    assert (score.precision, score.recall, score.f1) == (0.45, 0.9, 0.6)
    assert {"paní", "mladí", "trpí"} <= set(
        score.cases("fp").to_polars()["match"].str.to_lowercase()
    )
    assert {"stavením", "náměstími"} <= set(score.cases("fn").to_polars()["match"])


def test_precision_and_recall_of_textbook_counts():
    counts = ConfusionCounts(13, 14, 23, 2824)
    assert (round(counts.precision, 2), round(counts.recall, 2)) == (0.48, 0.36)


def test_absent_gold_is_a_false_negative_and_is_reported(score_predictions):
    score = score_predictions(
        [("neural networks learn", ["neural network", "deep learning"])], [["neural network"]]
    )
    assert (*get_counts(score), score.absent) == (1, 0, 1, 1)


def test_duplicates_count_once_and_macro_differs_from_micro(score_predictions):
    score = score_predictions(
        [("cat", ["cat"]), ("dog", ["dog"])], [["cat", "cats"], ["x", "y", "z"]]
    )
    assert (get_counts(score), score.precision, score.macro["precision"]) == ((1, 3, 1), 0.25, 0.5)


def test_precision_at_k_divides_by_k(score_predictions):
    score = score_predictions([("a b", ["a", "b"])], [["a"]], k=5)
    assert (score.precision, score.ranking.micro(5)["precision"], score.recall) == (1.0, 0.2, 0.5)


def test_k_counts_distinct_phrases(score_predictions):
    score = score_predictions([("x", ["dog"])], [["cat", "cats", "?", "dog", "eel"]], k=2)
    assert get_counts(score) == (1, 1, 0)


def test_mean_average_precision(score_predictions):
    score = score_predictions([("x", ["a", "b", "c"]), ("x", ["a"])], [["a", "x", "b"], ["x", "a"]])
    assert score.ranking.mean_average_precision(10) == pytest.approx(((1 + 2 / 3) / 3 + 1 / 2) / 2)


def test_gold_alternatives_count_as_one_phrase(score_predictions):
    gold = ["rate of flow+flow rate", "C++"]
    score = score_predictions([("flow rate", gold)], [["flow rate", "rate of flow", "C"]])
    assert get_counts(score) == (1, 1, 1)


def test_stemmed_gold_is_not_stemmed_again(score_predictions):
    documents, phrase_lists = [("embedded databases", ["embed databas"])], [["embedded databases"]]
    score = score_predictions(documents, phrase_lists, stemmed_gold=True)
    assert (*get_counts(score), score.absent) == (1, 0, 0, 0)
    assert "stemmed-gold" in score.signature


def test_phrases_map_to_their_spans_in_the_same_document(score_predictions):
    documents = [("red cats and a red cat", ["red cat"]), ("a red cat and dog", ["dog"])]
    assert get_counts(score_predictions(documents, [["red cat"], ["cat"]], unit="span")) == (
        2,
        1,
        1,
    )


def test_gold_span_matches_at_most_one_hit(open_tagged_corpus):
    corpus = open_tagged_corpus("B-X", "I-X", "O")
    assert get_counts(corpus.evaluate("w[01]")) == (0, 2, 1)
    assert get_counts(corpus.evaluate("w[01]", match="overlap")) == (1, 1, 0)


def test_hit_matches_at_most_one_gold_span(open_tagged_corpus):
    assert get_counts(
        open_tagged_corpus("B-X", "I-X", "B-X", "I-X").evaluate("w1 w2", match="overlap")
    ) == (1, 0, 1)


@pytest.mark.parametrize("gold", ["entity", "<entity/>"])
@pytest.mark.parametrize("unit", ["token", "span", "sentence", "document"])
def test_hits_in_unannotated_text_are_unjudged(open_documents, gold, unit):
    annotated = {"text": "Ann", "spans": [{"start": 0, "end": 3, "label": "PER"}]}
    score = open_documents(annotated, "x x x").evaluate("x", gold, unit=unit)
    assert (score.precision, score.recall, score.unjudged, score.tn) == (None, 0, 3, 0)


def test_gold_ignores_query_mode_and_strategy(open_documents):
    score = open_documents("a a a b").evaluate("b", '"a"+', mode="phrase", strategy="all")
    assert (get_counts(score), score.unit) == ((0, 1, 1), "span")


def test_signature_contains_every_option(open_tagged_corpus):
    signature = (
        open_tagged_corpus("B-X", "I-X").evaluate("w0\nw1", "entity:X", match="overlap").signature
    )
    expected_fields = [
        'query:"w0\\nw1"',
        "mode:regex",
        "strategy:longest",
        "gold:entity:X",
        "unit:span",
        "match:overlap",
    ]
    assert {"corpus:tags.bio", *expected_fields} <= set(signature.split("|"))


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        ("entitty", "unknown gold 'entitty'; choose from entity"),
        ("entity:PER", "column 8: unknown label 'PER'; choose from stavení"),
        ("keyphrases", "no document of this corpus has keyphrases"),
        ('[upos="X"]', "gold, column 2: unknown attribute"),
    ],
)
def test_invalid_gold_is_rejected(gold, message):
    with pytest.raises(KpqueryError, match=message):
        kpquery.open("staveni").evaluate("a", gold)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": "nobody", "keyphrases": []}', "line 2: unknown document 'nobody'"),
        ('{"id": "d0", "keyphrases": []}', "line 2: the document 'd0' is listed twice"),
        ('{"id": "d1", "keyphrases": [["a", 0.5]]}', "line 2: .* only strings"),
        ('{"id": "d1"}', "line 2: expected"),
    ],
)
def test_invalid_predictions_are_rejected(open_documents, tmp_path, line, message):
    (path := tmp_path / "p.jsonl").write_text('{"id": "d0", "keyphrases": ["a"]}\n' + line)
    with pytest.raises(KpqueryError, match=message):
        open_documents("a", "b").predictions(path)


def test_the_published_counts_give_the_published_percentages():
    counts_by_area = {
        "MSET": (41, 170, 19, 19),
        "MCT": (47, 216, 38, 34),
        "MTL": (38, 234, 43, 41),
        "MTI": (152, 732, 150, 110),
    }

    def build_document_counts(run_index):
        """Return TP, FP and FN by document, with each area's totals on its first document."""
        columns = []
        for document_count, gold_count, *tp_counts in counts_by_area.values():
            tp = tp_counts[run_index]
            columns += [(tp, 10 * document_count - tp, gold_count - tp)]
            columns += [(0, 0, 0)] * (document_count - 1)
        return np.array(columns).T

    groups = [area for area, (count, *_) in counts_by_area.items() for _ in range(count)]
    rows = build_experiment_rows(
        groups, {"sequential": build_document_counts(0), "blocks": build_document_counts(1)}
    )
    assert {
        row.group: [round(100 * row.recall(run), 2) for run in row.matches] for row in rows
    } == {
        "MSET": [11.18, 11.18],
        "MCT": [17.59, 15.74],
        "MTL": [18.38, 17.52],
        "MTI": [20.49, 15.03],
        "total": [18.49, 15.09],
    }
    total = rows[-1]
    assert (total.documents, total.keywords, total.extracted["blocks"]) == (278, 1352, 2780)
    assert (round(100 * total.precision("sequential"), 2), total.loss("blocks")) == (8.99, 46 / 250)


def test_files_without_the_gold_attribute_are_unjudged(tmp_path):
    columns = "<!-- #vrt positional-attributes: word upos -->\n"
    (tmp_path / "a.txt").write_text("Only a lovely day.")
    (tmp_path / "b.vrt").write_text(f"{columns}<s>\nrun\tVERB\nslowly\tADV\nItaly\tPROPN\n</s>\n")
    (tmp_path / "c.txt").write_text("Truly.")
    corpus = kpquery.open(tmp_path, language="en")
    score = corpus.evaluate(".*ly", '[upos="ADV"]')
    assert (score.tp, score.fp, score.fn, score.tn, score.unjudged) == (1, 1, 0, 1, 3)
    assert corpus.evaluate(".*ly", '[word="Truly"]').unjudged == 0


def test_tei_file_without_the_gold_attribute_is_unjudged(tmp_path, monkeypatch):
    monkeypatch.setattr("kpquery.readers.xml_stream.BATCH_CHARACTERS", 1)
    for name, word in {"a": "<w>only</w>", "b": '<w type="adverb">truly</w>'}.items():
        (tmp_path / f"{name}.xml").write_text(f"<TEI><text><s>{word}</s></text></TEI>")
    score = kpquery.open(tmp_path, language="en").evaluate(".*ly", '[type="adverb"]')
    assert (score.tp, score.fp, score.unjudged) == (1, 0, 1)

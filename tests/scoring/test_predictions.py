import json

import pytest

import kpquery


@pytest.fixture
def write_predictions(tmp_path):
    def write_file(*phrase_lists, name="predictions.jsonl"):
        records = (
            {"id": f"d{index}", "keyphrases": phrases} for index, phrases in enumerate(phrase_lists)
        )
        (path := tmp_path / name).write_text("\n".join(map(json.dumps, records)))
        return path

    return write_file


def get_counts(score):
    return score.tp, score.fp, score.fn


def build_record(text, *words):
    starts = map(text.index, words)
    spans = [
        {"start": start, "end": start + len(word), "label": "X"}
        for start, word in zip(starts, words, strict=True)
    ]
    return {"text": text, "spans": spans}


def test_phrase_only_in_the_keyword_line_is_a_false_positive(open_documents, write_predictions):
    gold = ["soil", "crop yield", "agronomy"]
    corpus = open_documents(
        {"text": "Keywords: soil, crop yield\n\nThe soil is dry.", "keyphrases": gold}
    )
    score = corpus.evaluate(corpus.predictions(write_predictions(gold)))
    assert get_counts(score) == (2, 1, 1)
    assert score.cases("fp").to_polars()["phrase"].to_list() == ["crop yield"]
    assert score.ranking.macro(10)["recall"] == pytest.approx(2 / 3)
    assert any("1 predicted keyphrase found only in keyword lines" in note for note in score.notes)


@pytest.mark.parametrize("unit", ["token", "span", "sentence", "keyphrase"])
def test_a_phrase_that_is_not_in_the_text_is_a_false_positive(
    open_documents, write_predictions, unit
):
    corpus = open_documents(build_record("Ann met Bob.", "Ann"), "Unannotated text.")
    predictions = corpus.predictions(write_predictions(["Ann", "Zoe"], ["Zoe"]))
    score = corpus.evaluate(predictions, unit=unit)
    assert (*get_counts(score), score.unjudged) == (1, 1, 0, 1)
    assert score.cases("fp").to_polars()["phrase"].to_list() == ["Zoe"]
    assert corpus.breakdown(score, "document").row(0)[:4] == ("d0", 1, 1, 0)
    assert len(corpus.contrast("Ann", predictions, unit=unit).cases("fp-removed")) == 1


def test_a_phrase_that_is_not_in_the_text_selects_its_document(open_documents, write_predictions):
    corpus = open_documents(build_record("Ann", "Ann"), build_record("nobody"))
    score = corpus.evaluate(
        corpus.predictions(write_predictions(["Ann"], ["Zoe"])), unit="document"
    )
    assert get_counts(score) == (1, 1, 0)


def test_absent_gold_is_not_a_false_positive_span(open_documents, write_predictions):
    corpus = open_documents({"text": "cats sleep", "keyphrases": ["cat", "pets"]})
    predictions = corpus.predictions(write_predictions(["cat", "pets", "cars"]))
    assert get_counts(corpus.evaluate(predictions, unit="span")) == (1, 1, 0)


def test_only_explicit_k_truncates_a_list_scored_against_spans(
    open_documents, write_predictions, command_line
):
    names = [f"N{index}" for index in range(10, 25)]
    corpus, path = open_documents(build_record(" ".join(names), *names)), write_predictions(names)
    assert get_counts(corpus.evaluate(corpus.predictions(path))) == (15, 0, 0)
    assert get_counts(corpus.evaluate(corpus.predictions(path, 10))) == (10, 0, 5)
    for options, expected in ([], 15), (["-k", 10], 10):
        output = command_line("eval", corpus.path, "--predictions", path, "--json", *options)
        assert json.loads(output.stdout)["tp"] == expected


@pytest.mark.parametrize("method", ["macro", "micro", "mean_average_precision"])
@pytest.mark.parametrize("k", [0, 15])
def test_a_cutoff_outside_the_scored_list_is_an_error(open_documents, write_predictions, method, k):
    corpus = open_documents({"text": "cat", "keyphrases": ["cat"]})
    ranking = corpus.evaluate(corpus.predictions(write_predictions(["cat"]), 10)).ranking
    with pytest.raises(kpquery.KpqueryError, match=f"got k={k}"):
        getattr(ranking, method)(k)


def test_a_breakdown_groups_true_positives_by_their_gold_case(open_documents, write_predictions):
    corpus = open_documents(build_record("It was seen. He was. She is told.", "was", "is"))
    score = corpus.evaluate('"was|is" "seen|told"', unit="span", match="overlap")
    assert sorted(corpus.breakdown(score, "word").select("value", "tp").rows()) == [
        ("is", 1),
        ("was", 1),
    ]
    lines = corpus.lines(score, "tp").only("gold:word", "is")
    assert lines.to_polars()["match"].to_list() == ["is told"]

    corpus = open_documents(*[{"text": "cats", "keyphrases": ["cat"]}] * 2)
    score = corpus.evaluate(corpus.predictions(write_predictions(["Cats"], [])))
    assert corpus.breakdown(score, "word").select("value", "tp", "fn").rows() == [("cat", 1, 1)]


def test_passive_auxiliaries_are_grouped_by_gold_lemma(shared_directory):
    corpus = kpquery.open(shared_directory / "data/ud/UD_English-EWT")
    score = corpus.evaluate(
        '[lemma="be"] [xpos="VBN"]', '[deprel="aux:pass"]', unit="span", match="overlap"
    )
    [row] = corpus.breakdown(score, "lemma").filter(value="be").rows(named=True)
    assert row["tp"] == 224
    assert row["tp"] + row["fn"] == len(corpus.search('[lemma="be" & deprel="aux:pass"]'))

import math

import pytest
from extraction_corpora import create_store, open_bundled

from kpquery.extraction import batches
from kpquery.extraction.explanations import Explainer, Reason
from kpquery.extraction.model import load_shipped_model
from kpquery.extraction.runner import extract_keyphrases
from kpquery.options import EXTRACTORS

TEXT = """Neural networks learn. Neural networks adapt in Paris, and Paris grows.
The state of the art is Web 2.0 for a zebra.

Keywords: giraffe, neural networks"""


@pytest.mark.parametrize(
    ("phrase", "reason"),
    [
        ("neural network", Reason.RANKED),
        ("deep nets+neural networks", Reason.RANKED),
        ("networks", Reason.SUBPHRASE),
        ("Paris", Reason.PROPER_NOUN),
        ("zebra", Reason.TOO_RARE),
        ("state of the art", Reason.TOO_LONG),
        ("the state", Reason.STOP_WORD),
        ("Web 2.0", Reason.NON_WORD_TOKEN),
        ("giraffe", Reason.KEYWORD_LINE),
        ("learn neural", Reason.ABSENT),
        ("?", Reason.ABSENT),
    ],
)
def test_reason_identifies_the_violated_rule(tmp_path, phrase, reason):
    store = create_store(tmp_path, ["zebra giraffe zebra", TEXT])
    [explanation] = Explainer(store, load_shipped_model("kea")).explain_phrases({1: [phrase]})[1]
    assert (explanation.phrase, explanation.reason) == (phrase, reason)
    assert explanation.part_of == ("Neural networks" if reason is Reason.SUBPHRASE else None)


def test_features_follow_their_definitions(tmp_path):
    store = create_store(tmp_path, ["the red fox saw 2 red foxes.", "a red fox", "none"])
    [explanation] = Explainer(store, load_shipped_model("kea")).explain_phrases({0: ["red fox"]})[0]
    assert explanation.features["tf×idf"] == pytest.approx(2 / 7 * -math.log(2 / 4))
    assert explanation.features["first occurrence"] == pytest.approx(1 / 7)


@pytest.mark.parametrize("batch_tokens", [100, 10_000])
@pytest.mark.parametrize("extractor", EXTRACTORS)
def test_ranks_and_scores_match_the_extraction(monkeypatch, extractor, batch_tokens):
    store, model = open_bundled("tesis"), load_shipped_model(extractor)
    extraction = extract_keyphrases(store, model, k=200)
    monkeypatch.setattr(batches, "BATCH_TOKENS", batch_tokens)
    explainer = Explainer(store, model)
    explanations = explainer.explain_phrases(dict(enumerate(extraction.phrases)))
    for index, scores in enumerate(extraction.scores):
        assert [
            (explanation.rank, explanation.score) for explanation in explanations[index]
        ] == list(enumerate(scores, 1))
    assert explainer.explain_phrases({3: extraction.phrases[3], 4: []}) == {
        3: explanations[3],
        4: [],
    }
    assert explainer.explain_phrases({3: []}) == {3: []}


@pytest.mark.parametrize("extractor", EXTRACTORS)
def test_phrase_is_absent_from_empty_document(tmp_path, extractor):
    explainer = Explainer(create_store(tmp_path, ["cats", ""]), load_shipped_model(extractor))
    [explanation] = explainer.explain_phrases({1: ["cats"]})[1]
    assert str(explanation) == "absent from the text"

"""A tagger as a system: `--tagger`."""

import pytest


@pytest.mark.parametrize("options", [[], ["--retokenize"]])
def test_tagger_scores_equal_scores_of_its_file(tagger, options, run_command, tmp_path):
    path, arguments = tmp_path / "out.conllu", ["sentences", "--gold", "upos", "--json"]
    run_command("tag", "sentences", "--tagger", tagger, "-o", path, *options)
    expected = run_command("eval", *arguments, "--predictions", path)
    result = run_command("eval", *arguments, "--tagger", tagger, *options)
    assert (result["ud"], result["labels"]) == (expected["ud"], expected["labels"])
    assert (result["ud"]["Sentences"]["f1"] == 1) == (not options)
    assert f"tokenization:{'tagger' if options else 'corpus'}" in result["signature"]


def test_entities_are_scored_against_spans_of_raw_text(spacy_tagger, open_documents):
    spans = [{"start": 0, "end": 11, "label": "PERSON"}, {"start": 25, "end": 30, "label": "LOC"}]
    corpus = open_documents({"text": "Marie Curie didn't leave Paris.", "spans": spans})
    score = corpus.evaluate(corpus.run_tagger(spacy_tagger))
    assert (score.tp, score.fp, score.fn) == (1, 1, 1)  # spaCy's label for Paris is GPE

import json

import pytest

import kpquery
from kpquery.api.judging import Judging
from kpquery.judging.corrections import MissingLabelError
from kpquery.options import Cell

NEWS_DOCUMENTS = [
    ["Rome/B-LOC is old .", "Nero/B-LOC saw Capri ."],
    ["Monday/B-PER came to New/B-LOC York/I-LOC ."],
]
CAPITALIZED_QUERY = r'"\p{Lu}.*"+'


def count_outcomes(corpus, query=CAPITALIZED_QUERY, gold=None):
    score = corpus.evaluate(query, gold)
    return score.tp, score.fp, score.fn


def toggle_first_case(corpus, query, gold, cell, label=None):
    score = corpus.evaluate(query, gold)
    case = score.cases(cell)[:1]
    return Judging(corpus).corrections.toggle_case(gold, score.unit, Cell(cell), case, label)


def get_entity_spans(corpus):
    return corpus.store.structures["entity"].table.select("#start", "#end", "label").rows()


@pytest.fixture
def corrected_corpus(write_bio):
    corpus = kpquery.open(write_bio(NEWS_DOCUMENTS))
    assert count_outcomes(corpus) == (4, 1, 0)
    with pytest.raises(MissingLabelError, match="LOC, PER"):
        toggle_first_case(corpus, CAPITALIZED_QUERY, "entity", "fp")
    assert toggle_first_case(corpus, CAPITALIZED_QUERY, "entity", "fp", label="LOC") == "Capri"
    assert toggle_first_case(corpus, "Nero", "entity:PER", "fp") == "Nero"
    assert toggle_first_case(corpus, "Nero", "entity:PER", "fn") == "Monday"
    return corpus


def test_corrections_override_source_gold(corrected_corpus, run_command):
    assert count_outcomes(corrected_corpus) == (4, 1, 0)
    assert count_outcomes(corrected_corpus, gold="entity:LOC") == (3, 2, 0)
    assert count_outcomes(corrected_corpus, "Nero", "entity:PER") == (1, 0, 0)
    assert "|corrections:+2,-1|corrected:" in corrected_corpus.evaluate(CAPITALIZED_QUERY).signature
    by_label = corrected_corpus.breakdown(corrected_corpus.evaluate(CAPITALIZED_QUERY), "label")
    assert dict(by_label.select("value", "tp").rows()) == {"LOC": 3, "PER": 1}
    uncorrected = run_command(
        "eval", corrected_corpus.path, "Nero", "--gold", "entity:PER", "--no-corrections", "--json"
    )
    assert (uncorrected["tp"], uncorrected["fp"], uncorrected["fn"]) == (0, 1, 1)
    assert "|corrections:off|" in uncorrected["signature"]


def test_corrections_are_listed_and_withdrawn(corrected_corpus, run_command):
    records = run_command("corrections", corrected_corpus.path, "--json")
    assert [(record["change"], record["text"], record["label"]) for record in records] == [
        ("added", "Capri", "LOC"),
        ("added", "Nero", "PER"),
        ("removed", "Monday", None),
    ]
    assert "unknown correction" in run_command(
        "corrections", corrected_corpus.path, "--withdraw", 99, code=2
    )
    output = run_command("corrections", corrected_corpus.path, "--withdraw", records[0]["number"])
    assert "Capri" not in output
    assert "added as PER" in output
    toggle_first_case(corrected_corpus, "Nero", "entity:PER", "tp")
    assert count_outcomes(corrected_corpus, "Nero", "entity:LOC")[0] == 1
    assert len(Judging(corrected_corpus).corrections.list_records()) == 1


@pytest.mark.parametrize("file_name", ["out.bio", "out.jsonl"])
def test_corrected_export_round_trips(corrected_corpus, run_command, tmp_path, file_name):
    source_bytes = corrected_corpus.path.read_bytes()
    run_command("corrections", corrected_corpus.path, "--export", tmp_path / file_name)
    exported = kpquery.open(tmp_path / file_name, corrections=False)
    assert get_entity_spans(exported) == [
        (0, 1, "LOC"),
        (4, 5, "PER"),
        (6, 7, "LOC"),
        (11, 13, "LOC"),
    ]
    assert exported.search("[]").to_polars().equals(corrected_corpus.search("[]").to_polars())
    assert "part of the corpus" in run_command(
        "corrections", corrected_corpus.path, "--export", corrected_corpus.path, code=2
    )
    assert corrected_corpus.path.read_bytes() == source_bytes


@pytest.mark.parametrize("file_name", ["out.bio", "out.jsonl"])
def test_real_corpus_export_round_trips(shared_directory, tmp_path, file_name):
    corpus = kpquery.open(shared_directory / "data/spans/wnut17/emerging.dev.conll")
    Judging(corpus).export_gold(tmp_path / file_name)
    exported = kpquery.open(tmp_path / file_name)
    assert (len(exported), get_entity_spans(exported)) == (len(corpus), get_entity_spans(corpus))


def test_bio_export_rejects_overlapping_spans(corrected_corpus, run_command, tmp_path):
    Judging(corrected_corpus).corrections.set_span("entity:LOC", (12, 13), True)
    assert "overlaps" in run_command(
        "corrections", corrected_corpus.path, "--export", tmp_path / "a.bio", code=2
    )
    assert not (tmp_path / "a.bio").exists()


def test_unannotated_text_is_not_exported_as_negative(tmp_path):
    records = [{"text": "Rome is old", "spans": [[0, 4, "LOC"]]}, {"text": "Capri is small"}]
    (path := tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    judging = Judging(kpquery.open(path))
    for file_name in ("out.bio", "out.jsonl"):
        judging.export_gold(tmp_path / file_name)
        assert count_outcomes(kpquery.open(tmp_path / file_name)) == (1, 0, 0)
    with pytest.raises(kpquery.KpqueryError, match="no annotation"):
        judging.corrections.set_span(None, (3, 4), True)


def test_stale_correction_is_reported(corrected_corpus, write_bio, run_command):
    path = write_bio(
        [["Yes .", "Rome/B-LOC is old .", "Nero/B-LOC saw Naples ."], NEWS_DOCUMENTS[1]]
    )
    assert count_outcomes(kpquery.open(path)) == (3, 3, 0)
    assert "|unfit-corrections:2|" in kpquery.open(path).evaluate(CAPITALIZED_QUERY).signature
    assert kpquery.open(path).evaluate("a").gold.provenance.notes == [
        "corrections: +0,-1",
        "corrections whose text changed: 2",
    ]
    assert run_command("corrections", path).count("text changed") == 2


def test_query_gold_can_be_corrected(tmp_path):
    corpus, gold = kpquery.open("staveni"), '[lemma=".*ní"]'
    tp, fp, fn = count_outcomes(corpus, ".*í", gold)
    toggle_first_case(corpus, ".*í", gold, "fp")
    toggle_first_case(corpus, ".*í", gold, "fn")
    assert count_outcomes(corpus, ".*í", gold) == (tp + 1, fp - 1, fn - 1)
    assert count_outcomes(corpus, ".*í", "entity") == (45, 55, 5)
    Judging(corpus).export_gold(tmp_path / "out.bio", gold)
    assert count_outcomes(kpquery.open(tmp_path / "out.bio"), ".*í") == (tp + 1, fp - 1, fn - 1)


def test_keyphrases_can_be_corrected(tmp_path):
    corpus = kpquery.open("tesis")
    extraction = corpus.extract("kea")
    tp, fp, fn = count_outcomes(corpus, extraction)
    added_phrase = toggle_first_case(corpus, extraction, "keyphrases", "fp")
    toggle_first_case(corpus, extraction, "keyphrases", "fn")
    assert count_outcomes(corpus, extraction) == (tp + 1, fp - 1, fn - 1)
    Judging(corpus).export_gold(tmp_path / "out.jsonl")
    exported = kpquery.open(tmp_path / "out.jsonl", corrections=False)
    assert count_outcomes(exported, exported.extract("kea")) == (tp + 1, fp - 1, fn - 1)
    Judging(corpus).corrections.set_keyphrase(0, added_phrase.upper(), False)
    assert count_outcomes(corpus, extraction) == (tp, fp, fn - 1)
    assert len(Judging(corpus).corrections.list_records()) == 1


def test_correction_to_judged_gold_updates_sentence_marks(write_bio, unique_documents, tmp_path):
    corpus = kpquery.open(write_bio(unique_documents))
    sample = Judging(corpus).sentences()
    sample.mark(0, [])
    toggle_first_case(corpus, "it", "judged", "fp")
    assert count_outcomes(corpus, "it", "judged") == (1, 0, 0)
    for file_name in ("out.bio", "out.jsonl"):
        Judging(corpus).export_gold(tmp_path / file_name, "judged")
        assert count_outcomes(kpquery.open(tmp_path / file_name), "it") == (1, 0, 0)


def test_invalid_correction_reports_its_cause(corrected_corpus):
    corrections, case = Judging(corrected_corpus).corrections, corrected_corpus.search("York")
    with pytest.raises(kpquery.KpqueryError, match="unit must be token or span"):
        corrections.toggle_case(None, "sentence", Cell.FP, case)
    with pytest.raises(kpquery.KpqueryError, match="no gold span equals"):
        corrections.toggle_case(None, "token", Cell.TP, case)
    with pytest.raises(kpquery.KpqueryError, match="within one document"):
        corrections.set_span(None, (7, 9), True, "LOC")
    Judging(corrected_corpus).applies_corrections = False
    with pytest.raises(kpquery.KpqueryError, match="are disabled"):
        corrections.set_span(None, (1, 2), True, "LOC")

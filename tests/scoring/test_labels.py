import json
import random
from collections import Counter

import pytest
from system_files import write_conllu

import kpquery
from kpquery import KpqueryError
from kpquery.errors import InputError


def get_counts(score):
    return score.tp, score.fp, score.fn


def get_label_counts(score):
    return {label: tuple(counts) for label, *counts in score.labels[:, :4].iter_rows()}


def list_matches(cases):
    return cases.to_polars()["match"].to_list()


@pytest.fixture
def tags(tmp_path):
    gold = "the/DET/2/det/the old/ADJ/0/root/old man/VERB/2/obj/_/Mood=Ind boats/NOUN/2/obj/boat"
    output = "the/DET/3/det/the old/ADJ/0/root/olden man/NOUN/2/obj:x/man boats/NOUN/2/nmod/boat"
    corpus = kpquery.open(write_conllu(tmp_path / "gold.conllu", gold), language="en")
    return corpus, corpus.predictions(write_conllu(tmp_path / "out.conllu", output))


@pytest.fixture
def entities(write_bio):
    gold = "Ann/B-PER Lee/I-PER of Acme/B-ORG in Rome/B-LOC or Oslo/B-LOC"
    output = "Ann/B-PER Lee of Acme/B-LOC in Rome/B-LOC or/I-PER Oslo/I-LOC"
    corpus = kpquery.open(write_bio([[gold]]), language="en")
    return corpus, corpus.predictions(write_bio([[output]], "out.bio"))


def test_token_measures(tags):
    corpus, system = tags
    score = corpus.evaluate(system)
    expected = {"ADJ": (1, 0, 0), "DET": (1, 0, 0), "NOUN": (1, 1, 0), "VERB": (0, 0, 1)}
    assert get_label_counts(score) == expected
    assert score.accuracy == 0.75
    assert score.kappa == pytest.approx((0.75 - 0.25) / (1 - 0.25))
    assert score.averages["macro"]["f1"] == pytest.approx((1 + 1 + 2 / 3 + 0) / 4)
    assert score.averages["weighted"]["precision"] == pytest.approx((1 + 1 + 0.5 + 0) / 4)
    assert score.to_dict()["labels"]["VERB"]["precision"] is None
    assert score.to_dict()["confusion_matrix"]["VERB"] == {"NOUN": 1}
    assert list_matches(score.find_confused_cases("VERB", "NOUN")) == ["man"]
    assert score.table("matrix").row(3) == ("VERB", 0, 0, 1, 0)


@pytest.mark.parametrize(
    ("gold", "expected"),
    [
        ("lemma", (3, 1, 1)),
        ("deprel", (2, 2, 2)),
        ("Mood", (0, 0, 1)),
        ("upos:NOUN,ADJ", (2, 1, 0)),
        ('[upos="NOUN"]', (1, 1, 0)),
        ("UAS", (3, 1, 1)),
        ("las", (2, 2, 2)),
        ("CLAS", (2, 1, 1)),
        ("Sentences", (1, 0, 0)),
    ],
)
def test_each_kind_of_gold(tags, gold, expected):
    corpus, system = tags
    assert get_counts(corpus.evaluate(system, gold)) == expected


def test_wrong_head_is_not_on_the_diagonal(tags):
    corpus, system = tags
    matrix = corpus.evaluate(system, "LAS").to_dict()["confusion_matrix"]
    assert matrix == {"det": {"(other)": 1}, "obj": {"nmod": 1, "obj": 1}, "root": {"root": 1}}


def test_every_ud_metric_as_gold_equals_its_row(tmp_path):
    gold = ["del=de/ADP/3/case+el/DET/3/det mar/NOUN", "a/X/2/obj b/X cd/X/2/obj"]
    output = ["del/ADP/2/case mar/NOUN a/X/2/obj", "b/X c/X/1/obj d/X/1/obj"]
    corpus = kpquery.open(write_conllu(tmp_path / "gold.conllu", *gold), language="es")
    system = corpus.predictions(write_conllu(tmp_path / "out.conllu", *output))
    rows = corpus.evaluate(system).ud
    assert len(rows) == 13
    for name, row in rows.items():
        score = corpus.evaluate(system, name)
        assert (score.tp, score.tp + score.fn, score.tp + score.fp) == (
            row.correct,
            row.gold,
            row.system,
        ), name


def test_ud_metrics_omit_unannotated_gold(tmp_path):
    first = "the/DET/2/det/the man/NOUN/0/root/man"
    gold = write_conllu(tmp_path / "gold.conllu", first, "boats/_/_/_/_ sail/_/_/_/_")
    output = write_conllu(
        tmp_path / "out.conllu", first, "boats/NOUN/2/nsubj/boat sail/VERB/0/root"
    )
    corpus = kpquery.open(gold, language="en")
    system = corpus.predictions(output)
    for name, row in corpus.evaluate(system).ud.items():
        expected = {"Tokens": 4, "Words": 4, "CLAS": 1, "MLAS": 1, "BLEX": 1}.get(name, 2)
        assert (row.correct, row.gold, row.system) == (expected,) * 3, name
        assert get_counts(corpus.evaluate(system, name)) == (expected, 0, 0), name
    reverse = kpquery.open(output, language="en")
    notes = reverse.evaluate(reverse.predictions(gold)).notes
    assert "2 predicted words without a value, scored as wrong" in notes


def test_slice_restricts_every_table(tags):
    corpus, system = tags
    score = corpus.evaluate(system, "upos", slice='(meet [] [upos="ADJ"] -2 -1)')
    assert (get_counts(score), score.ud["UPOS"].gold, score.accuracy) == ((1, 1, 1), 2, 0.5)
    assert get_counts(corpus.evaluate(system, slice='[pred_upos="NOUN"]')) == (1, 1, 1)
    for unit in ("token", "span"):
        score = corpus.evaluate("the|man", '[upos="DET|NOUN"]', unit=unit, slice="man|boats|old")
        assert (*get_counts(score), score.tn) == (0, 1, 1, 1)


def test_slice_and_gold_query_use_their_targets(tags):
    corpus, system = tags
    assert get_label_counts(corpus.evaluate(system, slice='[upos="DET"] @[]')) == {"ADJ": (1, 0, 0)}
    score = corpus.evaluate(system, '[upos="ADJ"] @[]')
    assert get_counts(score) == (1, 0, 0)


def test_non_ud_relations_are_noted(tags):
    corpus = kpquery.open("sentences")
    system = corpus.predictions("sentences-spacy")
    for label_map in (None, {"dobj": "obj"}):
        score = corpus.evaluate(system, "LAS", label_map=label_map)
        assert sum("neither UD nor the gold" in note for note in score.notes) == 1
    assert not any("UD" in note for note in tags[0].evaluate(tags[1]).notes)


def test_copy_of_the_gold_beside_predictions_is_not_scored(write_bio, tmp_path):
    corpus = kpquery.open(write_bio([["Ann/B-PER ran"]]), language="en")
    record = {"tokens": ["Ann", "ran"], "ner_tags": ["B-PER", "O"], "predictions": ["O", "B-PER"]}
    (path := tmp_path / "out.jsonl").write_text(json.dumps(record))
    with pytest.raises(KpqueryError, match="--layer predictions"):
        corpus.evaluate(corpus.predictions(path))
    assert get_counts(corpus.evaluate(corpus.predictions(path, layer="predictions"))) == (0, 1, 1)


def test_gold_column_named_pred_is_not_a_prediction(tmp_path):
    (path := tmp_path / "gold.tsv").write_text("She\tPRON\t_\nran\tVERB\trun.01\n")
    corpus = kpquery.open(path, columns="word,upos,pred", language="en")
    assert get_counts(corpus.evaluate(corpus.predictions(path))) == (2, 0, 0)


def test_corrections_apply_to_labelled_spans(entities):
    corpus, system = entities
    corpus.judging().corrections.set_span("entity:LOC", (3, 4), is_gold=True)
    assert get_label_counts(corpus.evaluate(system)) == {"LOC": (3, 0, 0), "PER": (0, 2, 1)}


def test_predicted_attributes_can_be_queried(tags, entities):
    view = tags[0].with_predictions(tags[1])
    assert list_matches(view.search('[upos="VERB" & pred_upos!="VERB"]')) == ["man"]
    assert list_matches(view.search(r'[pred_parent="\+2"]')) == ["the"]
    assert "pred-attributes:out.conllu:" in view.evaluate('[pred_upos="DET"]', "the|a").signature
    assert view.evaluate(tags[1]).to_dict() == tags[0].evaluate(tags[1]).to_dict()
    view = entities[0].with_predictions(entities[1])
    assert list_matches(view.search('[entity_label="ORG" & pred_entity_label="LOC"]')) == ["Acme"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (2, 3, 2)),
        ({"ignore_labels": True}, (3, 2, 1)),
        ({"strict_tags": True}, (1, 2, 3)),
        ({"match": "overlap"}, (3, 2, 1)),
        ({"unit": "token"}, (3, 2, 2)),
        ({"gold": "entity:LOC"}, (2, 1, 0)),
        ({"label_map": {"ORG": "LOC"}}, (3, 2, 1)),
        ({"label_map": {"PER": "O"}}, (2, 1, 1)),
        ({"label_map": {"predictions": {"LOC": "ORG"}}}, (1, 4, 3)),
    ],
)
def test_span_options(entities, options, expected):
    corpus, system = entities
    score = corpus.evaluate(system, **options)
    assert get_counts(score) == expected
    assert tuple(len(score.cases(cell)) for cell in ("tp", "fp", "fn")) == expected
    assert (score.signature == corpus.evaluate(system).signature) == (not options)


def test_labels_are_ignored_if_one_side_has_none(entities, write_bio):
    corpus, _ = entities
    path = write_bio([["Ann/B Lee/I of Acme/B in Rome or Oslo"]], "plain.bio")
    score = corpus.evaluate(corpus.predictions(path))
    assert get_counts(score) == (2, 0, 2)
    assert "labels" not in score.to_dict()
    assert "labels are ignored, because one side has none" in score.notes


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("map.tsv", "# merged\nORG\tLOC\r\n"),
        ("map.txt", "ORG  LOC"),
        ("map.csv", "\ufeffORG,LOC\n"),
        ("map.txt", "ORG -> LOC"),
        ("map.tsv", "B-ORG\tB-LOC\nI-ORG\tI-LOC\nO\tO"),
        ("map.yaml", "ORG: LOC\nNO: LOC"),
        ("map.json", '{"ORG": "LOC"}'),
        ("map.toml", '[gold]\nORG = "LOC"'),
    ],
)
def test_mapping_file_formats(entities, tmp_path, name, text):
    (path := tmp_path / name).write_text(text, encoding="utf-8")
    score = entities[0].evaluate(entities[1], label_map=path)
    assert score.tp == 3
    assert not any("label map" in note for note in score.notes)


@pytest.mark.parametrize(
    ("label_map", "expected"),
    [
        ({"GPE": "LOC"}, ["'GPE'"]),
        ({"ORG": "LOC", "GPE": "LOC"}, []),
        ({"ORG": "LOC", "GPE": "LOC", "per": "LOC", "LOC:": "X"}, ["'LOC:', 'per'"]),
    ],
)
def test_unmatched_label_map_entries_are_noted(entities, label_map, expected):
    notes = entities[0].evaluate(entities[1], label_map=label_map).notes
    assert [note for note in notes if "label map" in note] == [
        f"the label map does not apply to {names}: no such label is scored" for names in expected
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [("A\tB\nA\tC", "line 2: 'A' is mapped twice"), ("A", "line 1: expected"), ("", "no label")],
)
def test_invalid_mapping_file(entities, tmp_path, text, message):
    (path := tmp_path / "map.tsv").write_text(text)
    with pytest.raises(InputError, match=message):
        entities[0].evaluate(entities[1], label_map=path)


def test_another_annotators_layer_is_a_system(tmp_path):
    rows = ["a\tB-X\tB-X", "b\tO\tB-X", "c\tO\tO", "d\tB-Y\tB-Y", "", "e\tB-X\t_", "f\tO\t_"]
    (path := tmp_path / "two.bio").write_text("\n".join(rows))
    corpus = kpquery.open(path, columns="word,entity,second", language="en")
    score = corpus.evaluate(corpus.predictions("second"))
    assert get_counts(score) == (2, 1, 0)
    chance = (1 * 2 + 2 * 1 + 1 * 1) / 16
    assert score.kappa == pytest.approx((0.75 - chance) / (1 - chance))


def test_options_that_do_not_apply_are_errors(tags, entities):
    corpus, system = tags
    with pytest.raises(KpqueryError, match=r"unknown gold 'upso'; choose from .*upos.*LAS"):
        corpus.evaluate(system, "upso")
    with pytest.raises(KpqueryError, match="unit token, got unit=sentence"):
        corpus.evaluate(system, "upos", unit="sentence")
    with pytest.raises(KpqueryError, match="require predictions"):
        entities[0].evaluate("Ann", strict_tags=True)


def count_span_errors(predicted, gold, strategy):
    """Apply the definition: each prediction in turn consumes one unused gold span."""
    unused, counts = sorted(gold), Counter()
    for start, end, label in sorted(predicted):
        overlapping = [span for span in unused if span[0] < end and start < span[1]]
        correct = [
            span
            for span in overlapping
            if (strategy == "ent_type" or span[:2] == (start, end))
            and (strategy in ("exact", "partial") or span[2] == label)
        ]
        correct.sort(key=lambda span: abs(span[0] - start) + abs(span[1] - end))
        if overlapping:
            unused.remove((correct or overlapping)[0])
        wrong = "partial" if strategy == "partial" else "incorrect"
        counts["correct" if correct else wrong if overlapping else "spurious"] += 1
    return counts + Counter(missed=len(unused))


@pytest.mark.usefixtures("small_shards")
def test_nested_spans_equal_brute_force(tmp_path):
    rng, sides = random.Random(1), {}
    for name in ("gold", "out"):
        sides[name], records = set(), []
        for document in range(60):
            starts = rng.choices(range(6), k=rng.randrange(5))
            spans = {(start, start + rng.randint(1, 3), rng.choice("PQ")) for start in starts}
            sides[name] |= {(10 * document + s, 10 * document + e, label) for s, e, label in spans}
            labels = [[2 * start, 2 * end - 1, label] for start, end, label in spans]
            records.append(json.dumps({"id": document, "text": "a b c d e f g h", "label": labels}))
        (tmp_path / f"{name}.jsonl").write_text("\n".join(records))
    corpus = kpquery.open(tmp_path / "gold.jsonl", language="en")
    score = corpus.evaluate(corpus.predictions(tmp_path / "out.jsonl"))
    gold, predicted = sides.values()
    cells = (predicted & gold, predicted - gold, gold - predicted)
    expected = {label: tuple(sum(s[2] == label for s in cell) for cell in cells) for label in "PQ"}
    assert len(corpus.store.shards) > 1
    assert get_label_counts(score) == expected
    assert score.by_document.sum(axis=1).tolist() == list(map(len, cells))
    for strategy, counts in score.span_errors.items():
        assert +Counter(counts) == count_span_errors(predicted, gold, strategy)
        assert len(score.find_span_errors(strategy, "missed")) == counts["missed"]

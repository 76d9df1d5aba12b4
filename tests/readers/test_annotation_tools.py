"""Exports of Label Studio, doccano, Prodigy and PubAnnotation."""

import json

import pytest
from corpus_files import get_read_error, open_corpus, read_file_corpus, write_files
from record_samples import (
    OFFSETS,
    SPANS,
    TEXT,
    build_annotation,
    build_denotation,
    build_prodigy_record,
    build_regions,
    build_task,
    format_jsonl,
    format_table,
)

import kpquery

REGIONS = build_regions(OFFSETS)
FLAT_ROWS = [
    {"text": TEXT, "id": 1, "label": REGIONS, "annotator": 1, "annotation_id": 5},
    {"text": "Empty", "id": 2, "annotator": 1, "annotation_id": 6},
    {"text": "Unseen", "id": 3, "annotator": "", "annotation_id": None},
    {"text": TEXT, "id": 1, "label": REGIONS[:1], "annotator": 2, "annotation_id": 4},
]
TASKS = [
    build_task(
        1,
        build_annotation(REGIONS[:1], completed_by=2, id=4),
        build_annotation(REGIONS, id=5),
        build_annotation([], completed_by=3, id=7, was_cancelled=True),
    ),
    build_task(2, build_annotation([], id=6), text="Empty"),
    build_task(3, text="Unseen"),
]
LABEL_STUDIO_EXPORTS = {
    "full.json": json.dumps(TASKS),
    "min.json": json.dumps(FLAT_ROWS),
    "comma.csv": format_table(FLAT_ROWS),
    "semicolon.csv": format_table(FLAT_ROWS, ";"),
    "pandas.csv": format_table(FLAT_ROWS).replace(",1,5", ",1.0, 5.0").replace(",2,4", ",2.0,4.0"),
    "tab.tsv": format_table(FLAT_ROWS, "\t"),
}


def read_tasks(directory, *tasks, **options):
    return read_file_corpus(directory, "a.json", json.dumps(tasks), **options)


def read_records(directory, *records, **options):
    return read_file_corpus(directory, "a.jsonl", format_jsonl(*records), **options)


def count_cases(path, query, gold=None):
    score = kpquery.open(path, language="en").evaluate(query, gold=gold).to_dict()
    return score["tp"], score["fp"], score["fn"], score["unjudged"]


def test_tasks_on_disk_are_read_as_in_memory(tmp_path, monkeypatch):
    expected = read_tasks(tmp_path / "memory", *FLAT_ROWS).dump_contents()
    monkeypatch.setattr("kpquery.readers.annotators._MAX_MEMORY_CHARS", 600)
    assert read_tasks(tmp_path / "disk", *FLAT_ROWS).dump_contents() == expected


@pytest.mark.parametrize("accent", ["é", "e\u0301"])
def test_prodigy_tokens_are_kept(tmp_path, accent):
    tokens = [{"text": "é", "start": 0, "end": 1}, {"text": "n't", "start": 1, "end": 4}]
    corpus = read_records(
        tmp_path, build_prodigy_record([(1, 4, "X")], text=f"{accent}n't", tokens=tokens)
    )
    assert (corpus.get_values(), corpus.get_spans()) == (["é", "n't"], [("n't", "X")])


@pytest.mark.parametrize("name", LABEL_STUDIO_EXPORTS)
def test_label_studio_exports_give_the_same_layers(tmp_path, name):
    corpus = read_file_corpus(tmp_path, name, LABEL_STUDIO_EXPORTS[name])
    assert (corpus.store.formats, corpus.get_field("id")) == (["label-studio"], ["1", "2", "3"])
    assert sorted(corpus.store.layers) == ["annotator_1", "annotator_2", "entity"]
    assert corpus.get_spans() == corpus.get_spans("annotator_1") == SPANS
    query = "Žofie|flew|Empty|Unseen"
    assert count_cases(tmp_path / name, query, "annotator_1") == (1, 2, 1, 1)
    assert count_cases(tmp_path / name, query, "annotator_2") == (1, 1, 0, 2)


def test_ground_truth_fills_the_main_layer(tmp_path):
    task = build_task(1, build_annotation(REGIONS, ground_truth=True), build_annotation([]))
    corpus = read_tasks(tmp_path, task)
    assert corpus.get_spans() == corpus.get_spans("annotator_1") == SPANS
    assert corpus.get_spans("annotator_1_version2") == []


def test_annotators_who_agree_give_one_layer(tmp_path):
    annotations = (build_annotation(REGIONS, completed_by=n) for n in (1, 2))
    corpus = read_tasks(tmp_path, build_task(1, *annotations))
    assert (corpus.store.layers, corpus.get_spans()) == (["entity"], SPANS)
    assert "annotators agree: 1" in corpus.notes


def test_annotator_is_unjudged_in_a_batch_without_their_work(tmp_path, monkeypatch):
    monkeypatch.setattr("kpquery.readers.documents.BATCH_CHARACTERS", 1)
    store = read_tasks(tmp_path, *TASKS).store
    assert store.find_annotated_documents("annotator_2").tolist() == [True, False, False]


@pytest.mark.parametrize("to_names", [("title", "abstract"), ("text", "text2")])
def test_offsets_count_within_the_annotated_field(tmp_path, to_names):
    data = {"title": "On Brno", "abstract": "We like Oslo", "note": "Unannotated"}
    in_title = build_annotation(build_regions([(3, 7, "A")], data["title"]), to_names[0])
    in_abstract = build_annotation(build_regions([(8, 12, "B")], data["abstract"]), to_names[1])
    corpus = read_tasks(tmp_path, build_task(1, in_abstract, **data))
    assert (corpus.texts, corpus.get_spans()) == (["We like Oslo"], [("Oslo", "B")])
    in_both = build_annotation([], result=in_title["result"] + in_abstract["result"])
    corpus = read_file_corpus(tmp_path, "b.json", json.dumps([build_task(1, in_both, **data)]))
    assert corpus.get_spans() == [("Brno", "A"), ("Oslo", "B")]


def test_annotators_with_different_line_endings_share_one_text(tmp_path):
    text = "a\r\n" * 8 + "New\r\nYork"
    crlf, lf = (
        build_annotation([{"start": i, "end": j, "text": "New\\nYork", "labels": ["X"]}], id=i)
        for i, j in [(24, 33), (16, 24)]
    )
    corpus = read_tasks(tmp_path, build_task(1, crlf, lf, text=text))
    assert (corpus.store.layers, corpus.get_spans()) == (["entity"], [("New York", "X")])


def test_label_studio_results_other_than_text_spans(tmp_path):
    in_html = {"start": "/p[1]", "end": "/p[1]", "startOffset": 0, "labels": ["X"]}
    tasks = [
        build_task(1, build_annotation([{"choices": ["good"]}])),
        build_task(2, build_annotation([in_html])) | {"predictions": [build_annotation(REGIONS)]},
    ]
    corpus = read_tasks(tmp_path, *tasks)
    assert (corpus.store.layers, corpus.get_field("label")) == ([], ["good", None])
    assert "not labelled text spans: 1" in corpus.notes
    assert "predictions ignored: 1" in corpus.notes


def test_label_studio_link_instead_of_text_is_rejected(tmp_path):
    task = build_task(1, build_annotation(REGIONS), text="/data/upload/a.txt")
    assert "line 1: text is a link" in get_read_error(tmp_path, "a.json", json.dumps([task]))


@pytest.mark.parametrize(
    ("fields", "offsets", "expected", "note"),
    [
        ({"id": 1}, (10, 12), "cd", "assumed to count UTF-16"),
        ({}, (10, 12), "ef", "assumed to count code points"),
        ({}, (13, 16), "ghi", "found to count code points"),
        ({"id": 1}, (13, 16), "ghi", "found to count code points"),
        ({}, (16, 19), "ghi", "found to count UTF-16"),
    ],
)
def test_unit_of_unquoted_offsets(tmp_path, fields, offsets, expected, note):
    text = "😀😀😀 ab cd ef ghi"
    corpus = read_records(tmp_path, fields | {"text": text, "label": [[*offsets, "X"]]})
    assert corpus.get_spans() == [(expected, "X")]
    assert note in corpus.notes


def test_doccano_users_in_one_file(tmp_path):
    spans = [
        {"start_offset": start, "end_offset": end, "label": label, "user": user}
        for user, (start, end, label) in enumerate(OFFSETS)
    ]
    corpus = read_records(tmp_path, {"id": 1, "text": TEXT, "annotations": spans})
    assert corpus.get_spans("annotator_0") + corpus.get_spans("annotator_1") == SPANS


def test_doccano_file_for_each_user(tmp_path):
    files = {
        "admin.jsonl": format_jsonl({"id": 1, "text": TEXT, "label": OFFSETS}),
        "guest.jsonl": format_jsonl({"id": 1, "text": TEXT, "label": OFFSETS[:1]}),
        "unknown.jsonl": format_jsonl({"id": 2, "data": "Unseen", "label": []}),
    }
    corpus = open_corpus(write_files(tmp_path, files))
    assert (corpus.store.formats, corpus.annotated) == (["doccano"], [True, False])
    assert corpus.get_spans("annotator_admin") == SPANS
    assert corpus.get_spans("annotator_guest") == SPANS[:1]


@pytest.mark.parametrize(
    ("rejected_label", "expected"), [("PER", (1, 1, 0, 1)), ("X", (1, 0, 0, 2))]
)
def test_prodigy_binary_answers_judge_only_their_spans(tmp_path, rejected_label, expected):
    accepted = build_prodigy_record(OFFSETS[:1], "ner")
    rejected = build_prodigy_record([(6, 10, rejected_label)], "ner", "reject")
    assert read_records(tmp_path, accepted, rejected).texts == [TEXT]
    assert count_cases(tmp_path / "a.jsonl", "Žofie|flew|York") == expected


def test_prodigy_sessions_are_layers(tmp_path):
    records = [build_prodigy_record(OFFSETS[:n], _session_id=f"set-{n}") for n in (1, 2)]
    corpus = read_records(tmp_path, *records, input_format="json")
    assert (corpus.store.formats, corpus.get_spans()) == (["prodigy"], SPANS)
    assert corpus.get_spans("annotator_set_1") == SPANS[:1]


def test_prodigy_highlights_are_not_gold(tmp_path):
    corpus = read_records(tmp_path, build_prodigy_record(OFFSETS, "classification"))
    assert corpus.store.layers == []
    assert "highlights" in corpus.notes


def test_pubannotation_discontinuous_spans_and_tracks(tmp_path):
    bagged = {"span": [{"begin": 6, "end": 10}, {"begin": 0, "end": 5}], "obj": "A"}
    chained = [build_denotation("T1", 11, 13, "_FRAGMENT"), build_denotation("T2", 18, 22, "B")]
    relations = [{"pred": pred, "subj": "T2", "obj": "T1"} for pred in ("_lexicallyChainedTo", "x")]
    tracks = [
        {"project": "projects/one", "denotations": [bagged]},
        {"project": "two", "denotations": chained, "relations": relations},
    ]
    corpus = read_tasks(tmp_path, {"sourceid": "9", "text": TEXT, "tracks": tracks})
    assert (corpus.store.formats, corpus.get_field("id")) == (["pubannotation"], ["9"])
    assert corpus.get_spans("annotator_one") == [("Žofie flew", "A")]
    assert corpus.get_spans("annotator_two") == [("to New York", "B")]
    assert "attributes and blocks ignored: 1" in corpus.notes

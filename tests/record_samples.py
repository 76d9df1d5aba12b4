"""A small valid corpus in each record format, and builders for such files."""

import csv
import io
import json

TEXT = "Žofie flew to New York."
SPANS = [("Žofie", "PER"), ("New York", "LOC")]
OFFSETS = [(0, 5, "PER"), (14, 22, "LOC")]
WORDS = ["Žofie", "flew", "to", "New", "York", "."]
TAGS = ["B-PER", "O", "O", "B-LOC", "I-LOC", "O"]


def format_jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def format_table(records, delimiter=","):
    """Return `records` as CSV, with lists as JSON."""
    names = list(dict.fromkeys(name for record in records for name in record))
    writer = csv.DictWriter(text := io.StringIO(), names, delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    for record in records:
        writer.writerow({n: json.dumps(x) if isinstance(x, list) else x for n, x in record.items()})
    return text.getvalue()


def build_regions(offsets, text=TEXT):
    return [{"start": i, "end": j, "text": text[i:j], "labels": [label]} for i, j, label in offsets]


def build_annotation(regions, to_name="text", **fields):
    results = [{"from_name": "label", "to_name": to_name, "value": value} for value in regions]
    return {"completed_by": 1, "result": results} | fields


def build_task(task_id, *annotations, **data):
    return {"id": task_id, "annotations": list(annotations), "data": data or {"text": TEXT}}


def build_prodigy_record(offsets, view="ner_manual", answer="accept", **fields):
    spans = [{"start": i, "end": j, "label": label} for i, j, label in offsets]
    hashes = {"_input_hash": 1, "_view_id": view}
    return {"text": TEXT, **hashes, "spans": spans, "answer": answer} | fields


def build_denotation(identifier, start, end, label):
    return {"id": identifier, "span": {"begin": start, "end": end}, "obj": label}


PUBTATOR = (
    "7|t|Zinc and fever\n7|a|Zinc lowers fever. It is a metal.\n"
    "7\t0\t4\tZinc\tChemical\tD1\n7\t15\t19\tZinc\tChemical\tD1\n7\t27\t32\tfever\tDisease\tD2\n"
    "7\tCID\tD1\tD2\n\n8|t|Sleep.\n8|a|Nothing is named.\n\n"
)
RIS = (
    "TY  - JOUR\nID  - r1\nTI  - Tidal power\nAB  - Tides turn\nturbines.\nPY  - 2020/05//\n"
    "KW  - tidal power\nKW  - turbines\nLA  - Czech\nER  - \n\n"
    "TY  - BOOK\nID  - r2\nT1  - Peat\nLA  - German\nER  - \n"
)
WEB_OF_SCIENCE = (
    "FN Clarivate Analytics Web of Science\nVR 1.0\nPT J\nTI Tidal\n   power\nLA Czech\n"
    "DE tidal\n   power; turbines\nID ENERGY\nAB Tides turn turbines.\nPY 2020\nUT r1\nER\n\n"
    "PT B\nTI Peat\nLA German\nUT r2\nER\n\nEF\n"
)
WEB_OF_SCIENCE_TABLE = (
    "PT\tTI\tLA\tDE\tID\tAB\tPY\tUT\n"
    "J\tTidal power\tCzech\ttidal power; turbines\tENERGY\tTides turn turbines.\t2020\tr1\t\n"
    "B\tPeat\tGerman\t\t\t\t\tr2\t\n"
)
ANNIF = "Tides turn turbines\t<urn:s:1> <urn:s:2>\nPeat holds carbon\t<urn:s:3>\nNo subject\t\n"
VOCABULARY = "<urn:s:1>\ttidal power\n<urn:s:2>\tturbines\n"

_TASKS = [
    build_task(1, build_annotation(build_regions(OFFSETS)), build_annotation([], completed_by=2)),
    build_task(2, text="Unseen text"),
]
_DENOTATIONS = [build_denotation(f"T{i}", *offsets) for i, offsets in enumerate(OFFSETS)]
_TOKENS = [{"text": w, "start": TEXT.index(w), "end": TEXT.index(w) + len(w)} for w in WORDS]
_ROWS = [{"id": n, "text": TEXT, "keywords": "flight; New York"} for n in (1, 2)]
SAMPLES = {
    "json": {"a.json": json.dumps([row | {"spans": OFFSETS} for row in _ROWS], indent=1)},
    "table": {"a.csv": format_table(_ROWS)},
    "label-studio": {"a.json": json.dumps(_TASKS, indent=1)},
    "doccano": {
        "a.jsonl": format_jsonl(*({"id": n, "text": TEXT, "label": OFFSETS} for n in (1, 2)))
    },
    "prodigy": {
        "a.jsonl": format_jsonl(
            build_prodigy_record(OFFSETS, tokens=_TOKENS, _session_id="a"),
            build_prodigy_record(OFFSETS[:1], "ner", tokens=_TOKENS, _session_id="b"),
        )
    },
    "pubannotation": {"a.json": json.dumps({"text": TEXT, "denotations": _DENOTATIONS}, indent=1)},
    "huggingface": {
        "a.jsonl": format_jsonl(*[{"tokens": WORDS, "ner_tags": TAGS, "pos_tags": [1] * 6}] * 2)
    },
    "pubtator": {"a.txt": PUBTATOR},
    "ris": {"a.txt": RIS},
    "web-of-science": {"a.txt": WEB_OF_SCIENCE},
    "annif": {"a.tsv": ANNIF},
}

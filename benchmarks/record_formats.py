"""Generators of the record formats for reading.py. A document is a list of sentences of words."""

import csv
import io
import json
from itertools import accumulate, count

_IDENTIFIERS = count(1)
_SPAN_INTERVAL = 20  # one word in this many is a span


def format_text(document):
    return " ".join(" ".join(words) + " ." for words in document)


def list_tokens(document):
    """Return the start, end and text of each token of `format_text(document)`."""
    words = format_text(document).split()
    starts = accumulate((len(word) + 1 for word in words), initial=0)
    return [(start, start + len(word), word) for start, word in zip(starts, words, strict=False)]


def list_spans(document):
    return list_tokens(document)[::_SPAN_INTERVAL]


def format_json(record):
    return json.dumps(record, ensure_ascii=False) + "\n"


def format_row(*cells):
    csv.writer(text := io.StringIO(), lineterminator="\n").writerow(cells)
    return text.getvalue()


def list_regions(document):
    return [{"start": i, "end": j, "text": w, "labels": ["X"]} for i, j, w in list_spans(document)]


def format_label_studio(document):
    results = [{"to_name": "text", "value": value} for value in list_regions(document)]
    task = {"id": next(_IDENTIFIERS), "annotations": [{"completed_by": 1, "result": results}]}
    return format_json(task | {"data": {"text": format_text(document)}}) + ","


def format_label_studio_row(document):
    identifier, regions = next(_IDENTIFIERS), json.dumps(list_regions(document))
    return format_row(identifier, 1, identifier, regions, format_text(document))


def format_doccano(document):
    spans = [[start, end, "X"] for start, end, _ in list_spans(document)]
    return format_json({"id": next(_IDENTIFIERS), "text": format_text(document), "label": spans})


def format_prodigy(document):
    tokens = [
        {"text": word, "start": start, "end": end, "id": index}
        for index, (start, end, word) in enumerate(list_tokens(document))
    ]
    spans = [{"start": start, "end": end, "label": "X"} for start, end, _ in list_spans(document)]
    record = {"text": format_text(document), "_input_hash": next(_IDENTIFIERS), "answer": "accept"}
    return format_json(record | {"tokens": tokens, "spans": spans})


def format_pubannotation(document):
    spans = [{"span": {"begin": i, "end": j}, "obj": "X"} for i, j, _ in list_spans(document)]
    return format_json({"text": format_text(document), "denotations": spans})


def format_pubtator(document):
    identifier, (title, _, abstract) = next(_IDENTIFIERS), format_text(document).partition(" . ")
    mentions = (f"{identifier}\t{i}\t{j}\t{word}\tX\tD1\n" for i, j, word in list_spans(document))
    return f"{identifier}|t|{title} .\n{identifier}|a|{abstract}\n{''.join(mentions)}\n"


def list_tags(words):
    return [["O", "B-X"][len(word) == 9] for word in words]


def format_token_records(document):
    records = ({"id": next(_IDENTIFIERS), "tokens": w, "ner_tags": list_tags(w)} for w in document)
    return "".join(map(format_json, records))


def format_token_rows(document):
    return "".join(format_row(words, list_tags(words)) for words in document)


def format_ris(document):
    title, abstract = format_text(document[:1]), format_text(document[1:])
    keywords = "".join(f"KW  - {word}\n" for word in document[0][:5])
    return f"TY  - JOUR\nTI  - {title}\nAB  - {abstract}\n{keywords}ER  - \n\n"


def format_web_of_science(document):
    title, abstract = format_text(document[:1]), format_text(document[1:])
    return f"PT J\nTI {title}\nDE {'; '.join(document[0][:5])}\nAB {abstract}\nER\n\n"


def format_web_of_science_row(document):
    title, abstract = format_text(document[:1]), format_text(document[1:])
    return f"J\t{title}\t{'; '.join(document[0][:5])}\t{abstract}\n"


def format_annif(document):
    return f"{format_text(document)}\t<urn:subject:1> <urn:subject:2>\n"


FORMATS = {  # file header, document formatter, file footer
    "label-studio.json": ("[", format_label_studio, '{"data": {"text": "End"}}]'),
    "label-studio.csv": ("annotation_id,annotator,id,label,text\n", format_label_studio_row, ""),
    "doccano.jsonl": ("", format_doccano, ""),
    "prodigy.jsonl": ("", format_prodigy, ""),
    "pubannotation.jsonl": ("", format_pubannotation, ""),
    "pubtator": ("", format_pubtator, ""),
    "huggingface.jsonl": ("", format_token_records, ""),
    "huggingface.csv": ("tokens,ner_tags\n", format_token_rows, ""),
    "ris": ("", format_ris, ""),
    "wos.txt": ("FN Web of Science\nVR 1.0\n", format_web_of_science, "EF\n"),
    "wos.tsv": ("PT\tTI\tDE\tAB\n", format_web_of_science_row, ""),
    "annif.tsv": ("", format_annif, ""),
}

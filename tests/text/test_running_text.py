import pytest

import kpquery
from kpquery.index.running_text import TokenLayout
from kpquery.index.spans import create_spans


def lay_out_spans(path, spans, **options):
    layout = TokenLayout(kpquery.open(path, language="de").store, create_spans(spans), **options)
    return [(text, list(offsets)) for text, _, offsets in layout.iter_texts()]


@pytest.mark.parametrize(
    ("line_breaks", "expected"),
    [
        (False, ("Öl, ja So", [(0, 2), (2, 3), (4, 6), (7, 9)])),
        (True, ("Öl,\nja\n\nSo", [(0, 2), (2, 3), (4, 6), (8, 10)])),
    ],
)
def test_token_offsets_are_relative_to_each_text(tmp_path, line_breaks, expected):
    (path := tmp_path / "a.txt").write_text("Öl,\nja\n\nSo", encoding="utf-8")
    actual = lay_out_spans(path, [(2, 3), (1, 1), (0, 4)], line_breaks=line_breaks)
    assert actual == [("ja", [(0, 2)]), ("", []), expected]


def test_multiword_is_merged_only_if_enabled_and_inside_the_span(tmp_path):
    rows = [("1-2", "zum"), ("1", "zu"), ("2", "dem"), ("3", "Haus")]
    path = tmp_path / "a.conllu"
    path.write_text("".join("\t".join([*row, *"_" * 8]) + "\n" for row in rows))
    assert lay_out_spans(path, [(0, 3), (1, 3)]) == [
        ("zum Haus", [(0, 3), (3, 3), (4, 8)]),
        ("dem Haus", [(0, 3), (4, 8)]),
    ]
    assert lay_out_spans(path, [(0, 2)], multiwords=False) == [("zu dem", [(0, 2), (3, 6)])]

import random

import pytest

import kpquery
from kpquery.index.bulk_text import build_texts_in_bulk
from kpquery.index.spans import create_spans


@pytest.mark.parametrize("span_count", [1, 5, 500])
def test_bulk_text_equals_joined_tokens(span_count, tmp_path):
    rng = random.Random(span_count)
    words = ["".join(rng.choices("aé語😀", k=rng.randint(1, 14))) for _ in range(400)]
    spaces = [rng.choice(["", " ", " "]) for _ in words]
    lines = [
        f"{'' if space else '<g/>\n'}{word}\n" for space, word in zip(spaces, words, strict=True)
    ]
    (path := tmp_path / "a.vrt").write_text(f"<s>\n{''.join(lines)}</s>\n", encoding="utf-8")
    spans = [
        (start, min(start + rng.randint(0, 9), 400))
        for start in rng.choices(range(401), k=span_count)
    ]
    expected = ["".join(spaces[i] + words[i] for i in range(*span)).lstrip() for span in spans]
    store = kpquery.open(path, language="none").store
    assert build_texts_in_bulk(store, create_spans(spans)).to_list() == expected

import pytest
from extraction_corpora import create_store

from kpquery.annotations.keyword_gold import get_keyword_gold, split_variants
from kpquery.index.running_text import get_running_text
from kpquery.readers.cache import open_store
from kpquery.readers.options import ReadOptions

PRECEDING_TEXT = "We count the birds of the northern marshes in each month of the year, and\n" * 3
PRECEDING_TEXT += "find fewer than before.\n"
PROSE = "The marshes were drained in the last century, and few of the birds stayed."
EXPECTED_PHRASES = ["marsh birds", "census", "wetlands"]


def detect_keywords(directory, text, gold=None):
    store = create_store(directory, [text], [gold])
    keywords = get_keyword_gold(store)
    return keywords.phrase_lists[0], " ".join(
        get_running_text(store, keywords.hidden_spans)
    ).split()


@pytest.mark.parametrize("separator", ["\n1 Introduction\n", "\n\n", "\nIntroduction\n", "\n"])
@pytest.mark.parametrize(
    "line",
    [
        "Keywords: marsh birds, census, wetlands",
        "KEY WORDS : marsh birds; census; wetlands.",
        "keywords: marsh birds, census, and wetlands",
        "Index Terms—marsh birds, census, wetlands.",
        "Palabras clave. marsh birds. census. wetlands.",
        "Palavras-chave: marsh birds – census – wetlands",
        "Klíčová slova: marsh birds, census,\nwetlands.",
        "Mots-clés : marsh birds | census | wetlands",
        "Schlüsselwörter: marsh birds / census / wetlands",
        "Keywords marsh birds · census · wetlands",
        "**Keywords:** marsh birds, census, wetlands",
        "## Keywords\n\nmarsh birds, census, wetlands",
        "II. Keywords\nmarsh birds, census, wet-\nlands",
        "Keywords:\nmarsh birds\ncensus\nwetlands",
        "Keywords:\n- marsh birds\n- census\n- wetlands",
        "Additional Key Words and Phrases: marsh birds, census, wetlands",
    ],
)
def test_exactly_the_keyword_line_is_detected(tmp_path, line, separator):
    assert detect_keywords(tmp_path, PRECEDING_TEXT + line + separator + PROSE) == (
        EXPECTED_PHRASES,
        line.split(),
    )


def test_inline_list_ends_at_full_stop(tmp_path):
    line = "Keywords: marsh birds, census, wetlands."
    assert detect_keywords(tmp_path, f"We count birds. {line} Birds fly. {PROSE}") == (
        EXPECTED_PHRASES,
        line.split(),
    )


def test_full_width_line_continues_on_next_line(tmp_path):
    line = "Keywords: marsh birds, census, wetlands (bogs, fens), C++, long-term\npopulation trends"
    phrases, _ = detect_keywords(tmp_path, f"{PRECEDING_TEXT}{line}\n1. Introduction\n{PROSE}")
    assert phrases[2:] == ["wetlands (bogs, fens)", "C++", "long-term population trends"]


@pytest.mark.parametrize(
    "text",
    [
        "Keywords are chosen by authors, editors, and readers.",
        "We searched for these\nkeywords: birds, marshes, census.",
        "Keyword Extraction, Indexing, Search",
        "Keywords\nWe chose the keywords of each paper by hand, and then we counted all of them.",
        "The key words, as it happens, were few.",
        "Key results: birds, marshes",
    ],
)
def test_prose_about_keywords_is_not_detected(tmp_path, text):
    assert detect_keywords(tmp_path, f"{PRECEDING_TEXT}{text}\n{PROSE}") == (None, [])


def test_existing_gold_is_kept_and_line_is_hidden(tmp_path):
    line = "Keywords: census, wetlands"
    assert detect_keywords(tmp_path, PRECEDING_TEXT + line, ["birds"]) == (["birds"], line.split())


def test_line_in_document_language_is_the_gold(tmp_path):
    lines = "Palabras clave: aves, marismas\nKeywords: birds, marshes"
    assert detect_keywords(tmp_path, f"{PRECEDING_TEXT}{lines}\n\n{PROSE}") == (
        ["birds", "marshes"],
        lines.split(),
    )


def test_line_ends_at_document_boundary(tmp_path):
    store = create_store(tmp_path, ["Keywords: birds,", "", "marshes, census"] * 700)
    assert get_keyword_gold(store).phrase_lists == [["birds"], None, None] * 700
    assert sum(map(bool, get_keyword_gold(store).phrase_lists)) == 700


def test_line_ends_at_sentence_boundary_in_vertical_file(tmp_path):
    sentences = ["Keywords : birds , census", "Marshes dry"]
    path = tmp_path / "a.vrt"
    path.write_text(
        "".join("<s>\n" + "\n".join(sentence.split()) + "\n</s>\n" for sentence in sentences)
    )
    assert get_keyword_gold(open_store(path, ReadOptions(language="en"))).phrase_lists == [
        ["birds", "census"]
    ]


@pytest.mark.parametrize("phrase", ["C++", "C++ language", "DVD+RW", "B+-tree page", "Nb+B alloy"])
def test_plus_in_a_name_is_not_a_variant_separator(phrase):
    assert split_variants(phrase) == [phrase]


def test_variants_are_split():
    assert split_variants("rate of flow+flow rate") == ["rate of flow", "flow rate"]

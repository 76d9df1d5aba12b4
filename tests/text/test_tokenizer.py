import random

import polars as pl
import pytest

import kpquery
from kpquery.index.running_text import get_running_text
from kpquery.readers.cleanup import clean_text
from kpquery.text.tokenizer import tokenize_texts


def split_words(text, version=2):
    tokens = tokenize_texts(pl.Series([text]), version)
    return " ".join(tokens.forms.gather(tokens.codes))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Smith's cat, JONES’S dog", "Smith 's cat , JONES ’S dog"),
        ("the U.S.'s A's and d's", "the U . S . 's A 's and d 's"),
        ("(mother-in-law's)\nKing's", "( mother-in-law 's ) King 's"),
        ("It's O'Shea's; let's not, don't", "It's O'Shea 's ; let's not , don't"),
        ("the dogs' 'silent' l'eau", "the dogs ' ' silent ' l' eau"),
        ("Het zijn een paar auto's", "Het zijn een paar auto's"),
        ("co\u00adop\u2060er\u200eate \u200f \u202bnow\u202c.", "cooperate now ."),
        ("Auf\u200clage Smith\u200e's\u200e", "Auflage Smith 's"),
        ("می\u200cخواهم\u200c क्\u200dष", "می\u200cخواهم क्\u200dष"),
        ("👩\u200d🔬!", "👩\u200d🔬 !"),
    ],
)
def test_tokens(text, expected):
    assert split_words(text) == expected


def test_version_1_is_unchanged():
    assert split_words("Smith's a\u00adb c\u200ed", 1) == "Smith's a\u00adb c \u200e d"


def test_language_of_one_text_does_not_affect_another():
    tokens = tokenize_texts(pl.Series(["het auto's", "", "the auto's"]))
    assert tokens.forms.gather(tokens.codes).to_list() == ["het", "auto's", "the", "auto", "'s"]


def test_offsets_cover_each_token():
    rng = random.Random(1)
    pieces = ["a", "S", "'s", "’", " ", "\n", "\u200e", "\u00ad", ".", "।", "-", "1", "het "]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(12))) for _ in range(2000)]
    tokens, joined = tokenize_texts(pl.Series(texts)), " ".join(texts)
    invisible = str.maketrans("", "", "\u200e\u00ad")
    slices = map(slice, tokens.starts, tokens.ends, strict=True)
    forms = tokens.forms.gather(tokens.codes).to_list()
    assert [joined[bounds].translate(invisible) for bounds in slices] == forms
    assert "".join(forms) == "".join(joined.translate(invisible).split())


@pytest.mark.parametrize(
    "sentences",
    [
        ["वह आया।", "हम गए॥", "ठीक।।", "बस"],
        ["هل أنت هنا؟", "یہ کتاب ہے۔", "نعم"],
        ["Նա եկավ։", "ሰላም ነው።", "နေကောင်းလား။", "ខ្ញុំទៅ។", "End"],
        ["Πού είσαι;", "Εδώ."],
        ["ის მოვიდა.", "ჩვენ წავედით."],
        ["「来た。」", "本当？！", "値は３．１４だ．", "次"],
        ["Dr. Moss left; She did not.\u200e", "Fine."],
    ],
)
def test_sentence_terminators(open_documents, sentences):
    store = open_documents(" ".join(sentences)).store
    expected = [sentence.strip("\u200e") for sentence in sentences]
    assert get_running_text(store, store.sentences.spans).to_list() == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("pre-\nand postwar", "pre - and postwar"),
        ("RNA-\nand DNA-based", "RNA - and DNA-based"),
        ("Ein-\nund Ausgang", "Ein - und Ausgang"),
        ("two-\nor three-way", "two - or three-way"),
        ("micro-\ny macro", "micro - y macro"),
        ("a thous-\nand men", "a thousand men"),
        ("the col-\nor of a pota-\nto is", "the color of a potato is"),
        ("black-and-\nwhite", "black-and-white"),
    ],
)
def test_suspended_hyphen_joins_nothing(text, expected):
    assert split_words(clean_text(text)) == expected


def test_phrase_matches_with_and_without_possessive(open_documents):
    corpus = open_documents("Smith's dog met Smi\u00adth.")
    counts = [len(corpus.search(text, mode="phrase")) for text in ("Smith", "Smith's dog")]
    assert counts == [2, 1]
    assert len(corpus.search('[word="Smith"]')) == 2


def test_contractions_of_stop_words_are_stop_words(open_documents):
    forms = open_documents("We’ll shouldn't've won't who'd cat'll O'Neil").store.word_forms
    assert set(forms.forms.filter(~forms.is_stop_word)) == {"cat'll", "O'Neil"}


def test_kea_keeps_terms_and_drops_names(tmp_path):
    (path := tmp_path / "a.txt").write_text("Oslo, SARS-CoV-2, PageRank, Parkinson's law. " * 2)
    [phrases] = kpquery.open(path, language="en").extract("kea").phrases
    assert set(phrases) == {"SARS-CoV-2", "PageRank", "Parkinson's law"}

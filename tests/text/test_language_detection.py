import pytest
from corpus_files import read_file_corpus

from kpquery.text import language_detection

TEXTS = {
    "pl": "Rząd zdecydował, że zwiększy środki na szkoły, ale nie wszyscy się z tym zgadzają. ",
    "sl": "Vlada se je odločila, da bo povečala sredstva za šole, vendar se vsi ne strinjajo. ",
    "it": "Il governo ha deciso di aumentare i fondi per le scuole, ma non tutti sono d'accordo. ",
    "ca": "El govern ha decidit augmentar els fons per a les escoles, però no tothom ho vol. ",
    "zh": "政府決定增加學校的經費，但是並非所有人都同意這個決定。",
    "cs": "Vláda rozhodla, že zvýší prostředky na školy, ale ne všichni s tím souhlasí. ",
}


@pytest.mark.parametrize("repeat_count", [1, 1000])
@pytest.mark.parametrize("code", TEXTS)
def test_language_is_detected(tmp_path, code, repeat_count):
    assert (
        read_file_corpus(tmp_path, "a.txt", TEXTS[code] * repeat_count).store.language.code == code
    )


@pytest.mark.parametrize("text", ["12 3.5 + 7 ", "ACGT TTGA CCA ", "w1 w2 x3 "])
def test_non_linguistic_text_is_undetermined(tmp_path, text):
    assert read_file_corpus(tmp_path, "a.txt", text * 100).store.language.code == "und"


def test_sample_covers_the_whole_text(tmp_path):
    text = TEXTS["it"] * 500 + TEXTS["pl"] * 1500
    assert read_file_corpus(tmp_path, "a.txt", text).store.language.code == "pl"


def test_declared_language_does_not_load_the_model(tmp_path, monkeypatch):
    monkeypatch.delattr(language_detection, "_load_identifier")
    corpus = read_file_corpus(tmp_path, "a.csv", f'text,language\n"{TEXTS["pl"]}",cs\n')
    assert corpus.store.language.code == "cs"

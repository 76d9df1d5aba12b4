from functools import cache

import pytest

from kpquery.readers.named_corpora import locate_corpus

SPACY_MODEL = "en_core_web_sm"
UDPIPE_OPTIONS = {
    "tokenizer": "epochs=1;dimension=16;batch_size=20;segment_size=10;learning_rate=0.01",
    "tagger": "models=1;iterations=3",
    "parser": "iterations=3;hidden_layer=20;embedding_form=10",
}


@pytest.fixture(scope="session")
def spacy_tagger():
    """Load the pipeline once: loading takes longer than any test that runs it."""
    pytest.importorskip(SPACY_MODEL)
    spacy = pytest.importorskip("spacy")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spacy, "load", cache(spacy.load))
        yield f"spacy:{SPACY_MODEL}"


@pytest.fixture(scope="session")
def train_udpipe(tmp_path_factory):
    """Return a function that trains a model on the bundled treebank, and returns its spec."""
    udpipe = pytest.importorskip("ufal.udpipe")
    reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText(locate_corpus("sentences").read_text(encoding="utf-8"))
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.append(sentence)

    @cache
    def train_model(**options):
        steps = (UDPIPE_OPTIONS | options).values()
        model = udpipe.Trainer.train("morphodita_parsito", sentences, udpipe.Sentences(), *steps)
        (path := tmp_path_factory.mktemp("udpipe") / "english.udpipe").write_bytes(model)
        return f"udpipe:{path}"

    return train_model


@pytest.fixture(scope="session")
def udpipe_tagger(train_udpipe):
    return train_udpipe()


@pytest.fixture(params=["spacy_tagger", "udpipe_tagger"])
def tagger(request):
    return request.getfixturevalue(request.param)

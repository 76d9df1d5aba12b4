"""The adapter for UDPipe 1 models."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ufal import udpipe

from kpquery.errors import InputError
from kpquery.tagging.tagger import Sentence, Token, Word, hash_files, list_words


class UdpipeTagger:
    """Runs the tokenizer, tagger and parser that the model `file` has."""

    language: str | None = None

    def __init__(self, file: str) -> None:
        self._path = path = Path(file).expanduser()
        self.name = f"udpipe:{path.name}"
        self.version: str = udpipe.__version__
        self.model_files = [path]
        try:
            self.digest = hash_files(self.model_files)
        except OSError as error:
            raise InputError(path, f"cannot read the model: {error.strerror}") from error
        self._model = udpipe.Model.load(str(path))
        if not self._model:
            raise InputError(path, "the file is not a UDPipe 1 model, or is truncated")
        self._tokenizer = self._model.newTokenizer(udpipe.Model.DEFAULT)
        # A step that the model lacks fails on any sentence.
        steps = (self._model.tag, self._model.parse)
        self._steps = [step for step in steps if step(udpipe.Sentence(), udpipe.Model.DEFAULT)]

    def tag_texts(self, texts: Sequence[str]) -> Iterable[list[Sentence]]:
        if not self._tokenizer:
            raise InputError(self._path, "the model has no tokenizer, so it cannot tag raw text")
        for text in texts:
            sentences = list(self._tokenize_text(text))
            self.tag_sentences(sentences)
            yield sentences

    def tag_sentences(self, sentences: Sequence[Sentence]) -> None:
        for words in map(list_words, sentences):
            native, error = udpipe.Sentence(), udpipe.ProcessingError()
            for word in words:
                native.addWord(word.form)
            for step in self._steps:
                if not step(native, udpipe.Model.DEFAULT, error):
                    raise InputError(self._path, error.message)
            for word, result in zip(words, native.words[1:], strict=True):
                word.lemma, word.upos, word.xpos = result.lemma, result.upostag, result.xpostag
                word.feats, word.deprel = result.feats, result.deprel
                word.head = result.head if result.head >= 0 else None

    def _tokenize_text(self, text: str) -> Iterator[Sentence]:
        self._tokenizer.setText(text)
        native, error = udpipe.Sentence(), udpipe.ProcessingError()
        while self._tokenizer.nextSentence(native, error):
            yield list(_convert_tokens(native))
        if error.occurred():
            raise InputError(self._path, error.message)


def _convert_tokens(native: udpipe.Sentence) -> Iterator[Token]:
    words = list(native.words)  # index 0 is the root
    multiwords = {token.idFirst: token for token in native.multiwordTokens}
    start = 1
    while start < len(words):
        token = multiwords.get(start, words[start])
        stop = (token.idLast if start in multiwords else start) + 1
        yield Token(token.form, [Word(w.form) for w in words[start:stop]], token.getSpaceAfter())
        start = stop

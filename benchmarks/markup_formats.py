"""Generators of the XML formats, for reading.py. A document is a list of lists of words."""

from itertools import count
from zipfile import ZIP_DEFLATED, ZipFile

TOKEN_NUMBERS = count()


def format_prose(document, entity_template="{}"):
    def format_sentence(words):
        marked = (entity_template.format(word) if len(word) == 9 else word for word in words[1:])
        return f"{words[0].capitalize()} {' '.join(marked)}."

    return " ".join(map(format_sentence, document))


def format_tei(document):
    def format_sentence(words):
        return " ".join(f'<w lemma="{word[:5]}">{word}</w>' for word in words)

    return "<TEI>" + "".join(f"<s>{format_sentence(words)}</s>\n" for words in document) + "</TEI>"


def format_annotated_tei(document):
    """Write the columns of the vertical file, and a unique id on each token."""

    def format_token(word):
        tags = f'pos="P{len(word)}" xpos="X{word[-1]}" msd="Case={word[-1]}|Gender=Fem|Number=Sing"'
        return f'<w xml:id="w{next(TOKEN_NUMBERS)}" lemma="{word[:5]}" {tags}>{word}</w>\n'

    sentences = (f"<s>{''.join(map(format_token, words))}</s>" for words in document)
    return f"<TEI>{''.join(sentences)}</TEI>"


def format_untokenized_tei(document):
    return f"<TEI><text><p>{format_prose(document, '<name>{}</name>')}</p></text></TEI>\n"


def format_bnc(document):
    def format_sentence(words):
        return "".join(f'<w c5="NN{len(w)}" hw="{w[:5]}" pos="SUBST">{w} </w>' for w in words)

    sentences = "".join(f"<s>{format_sentence(words)}</s>\n" for words in document)
    return f"<bncDoc><wtext>{sentences}</wtext></bncDoc>"


def format_jats(document):
    keywords = "".join(f"<kwd>{word}</kwd>" for word in document[0][:5])
    front = f"<front><article-meta><kwd-group>{keywords}</kwd-group></article-meta></front>"
    body = format_prose(document, "<italic>{}</italic>")
    return f"<article>{front}<body><p>{body}</p></body></article>\n"


def format_inline(document):
    return f"<DOC>\n{format_prose(document, '<ENAMEX TYPE="X">{}</ENAMEX>')}\n</DOC>\n"


def format_word_paragraph(document):
    runs = (f"<w:r><w:t>{format_prose([words])} </w:t></w:r>" for words in document)
    return f"<w:p>{''.join(runs)}</w:p>"


def pack_docx(path):
    """Replace the XML file `path` with a Word archive that contains it."""
    body = path.read_bytes()
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", body)


FORMATS = {  # file header, document formatter, file footer
    "tei.xml": ("<teiCorpus>", format_tei, "</teiCorpus>"),
    "annotated-tei.xml": ("<teiCorpus>", format_annotated_tei, "</teiCorpus>"),
    "untokenized-tei.xml": ("<teiCorpus>", format_untokenized_tei, "</teiCorpus>"),
    "bnc.xml": ("<bnc>", format_bnc, "</bnc>"),
    "nxml": ("<pmc-articleset>", format_jats, "</pmc-articleset>"),
    "inline.txt": ("", format_inline, ""),
    "docx": ('<w:document xmlns:w="w"><w:body>', format_word_paragraph, "</w:body></w:document>"),
}

"""Tokenized text with tags: one token per line, or tags attached to the words."""

from kpquery.readers.format import Format
from kpquery.readers.formats.tagged.unsupported import BRACKETED_ENTITIES, UNSUPPORTED_FORMATS

# Tags in any spelling, beside a delimiter. Each alternative starts with a literal, for speed.
_TAG_SIGNATURE = r"\t|O(?<![^\s,;|\"]O)(?![^\s,;|\"])|-(?:(?<=\b[Bb]-)|B\b)|_(?:(?<=\bB_)|B\b)"
_SHORT_LINE = r"\S{1,99}(?: {1,40}\S{1,99}){1,5} ?(?:\n+|\Z)"
_SHORT_LINES = rf"\t.*\n+.*\t|\A\s*(?:{_SHORT_LINE}){{2}}|\n(?:{_SHORT_LINE}){{5}}"
_WORD_HEADER = r' *"?(?:word|tok|form|text)[\w ]{0,6}"?(?:[\t,;|]|$)'
_TABLE_HEADER = rf"(?im:^(?:[^\t,;|\n]{{0,30}}[\t,;|])*{_WORD_HEADER})"
_TERMINATOR_CELL = r'[.!?](?<![^\n,;|"].)"?[,;|]'
_TAGGED_WORDS = r"[/_|#\\][^\s/_|#\\]{1,40}\s+(?:[\[\]]\s+){0,2}\S{1,60}[/_|#\\]"
_SIGNATURE_LENGTH = 4000  # every text file is searched, so a slow regex gets only its start

FORMATS = [
    Format("webanno", ".tagged.webanno", ("inception",), shared_suffixes=(".csv",),
           signature=r"\A\s*#FORMAT=WebAnno TSV 3"),
    Format("hipe", ".tagged.hipe", shared_suffixes=(".csv",),
           signature=r"(?i)coarse[-_ ]lit", signature_length=_SIGNATURE_LENGTH),
    *UNSUPPORTED_FORMATS,
    Format("conll-2012", ".tagged.conll2012", ("ontonotes",),
           signature=r"\A\s*# ?begin document|\A\S+[ \t]+\d+[ \t]+0[ \t]"),
    Format("conll-2009", ".tagged.conll2009",
           signature=r"\A\s*(?:#.*\n)*1(?:[ \t]+\S+){13}"),
    Format("conllu", ".tagged.conllu", ("conll-u", "cupt"), (".conllu", ".conllup", ".cupt"),
           signature=r"\t|global\.columns"),
    Format("vertical", ".tagged.vertical", ("vrt", "vert"), (".vrt", ".vert", ".vertical"),
           signature="<", takes_columns=True),
    Format("word-tag", ".tagged.word_tag", ("brown", "claws", "spacy-iob"),
           shared_suffixes=(".iob", ".iob2", ".bio"), takes_columns=True,
           signature=_TAGGED_WORDS, signature_length=_SIGNATURE_LENGTH),
    Format("token-table", ".tagged.token_table", shared_suffixes=(".csv",),
           signature=rf"{_TABLE_HEADER}|[,;|]\"?O\b|{_TERMINATOR_CELL}",
           signature_length=_SIGNATURE_LENGTH, takes_columns=True),
    Format("bio", ".tagged.columns", ("conll", "iob", "columns"),
           (".bio", ".iob", ".iob1", ".iob2", ".bioes", ".iobes", ".bilou"), (".conll",),
           shared_suffixes=(".csv",), signature=_TAG_SIGNATURE, takes_columns=True),
    Format("pos-columns", ".tagged.pos_columns", ("treetagger",), signature=_SHORT_LINES,
           signature_length=_SIGNATURE_LENGTH, takes_columns=True),
    BRACKETED_ENTITIES,
]  # fmt: skip

"""CoNLL-2009: gold and predicted dependencies, then a column of roles for each predicate."""

import re
from collections import Counter
from functools import partial

import numpy as np
import polars as pl

from kpquery.index.attribute import WORD
from kpquery.index.builder import StoreBuilder
from kpquery.index.heads import PARENT
from kpquery.readers import conll_comments, lines
from kpquery.readers.batches import ParsedBatch, add_sentence_files
from kpquery.readers.format import CorpusFile
from kpquery.readers.formats.tagged import conllu
from kpquery.readers.line_splitter import SPACE, TAB, LineSplitter
from kpquery.readers.lines import LineBatch
from kpquery.readers.options import ReadOptions

_COLUMNS = ("id", WORD, "lemma", "plemma", "pos", "ppos", "feats", "pfeats", "head", "phead",
            "deprel", "pdeprel", "fillpred", "pred")  # fmt: skip
_IGNORED_COLUMNS = ("id", "head", "phead", "fillpred")
_WORD_LINE = re.compile(r"\d+((\t[^\t]+){7}|( +\S+){7})(\s+(-?\d+|_)){2}(\s+\S+){2}\s+[Y_]\s")
_ROLE_NOTE = "the semantic roles in the APRED columns were not read: {}"


def recognise_content(head: list[str]) -> bool:
    return conllu.has_word_lines(head, _WORD_LINE)


def read_files(files: list[CorpusFile], options: ReadOptions, builder: StoreBuilder) -> None:
    add_sentence_files(files, partial(_parse_batch, builder), builder)


def _parse_batch(builder: StoreBuilder, batch: LineBatch) -> ParsedBatch:
    texts = batch.take_lines()
    is_comment, indices = lines.classify_lines(texts)
    delimiter = TAB if texts.str.contains(TAB, literal=True).any() else SPACE
    splitter = LineSplitter(delimiter, len(_COLUMNS))
    cells, extra_cells = splitter.split_open_lines(batch, texts, indices)
    table = pl.DataFrame(dict(zip(_COLUMNS, cells, strict=True)))
    ids = table["id"].cast(pl.UInt32, strict=False)
    template = "{!r} is not a word id"
    batch.reject_lines(ids.is_null().to_numpy(), lambda i: template.format(cells[0][i]), indices)
    starts = conllu.find_sentence_starts(batch, ids.to_numpy(), indices)
    comment_args = (texts.filter(is_comment), np.flatnonzero(is_comment), indices)
    codes = builder.encode_columns(table.drop(_IGNORED_COLUMNS))
    codes |= conllu.encode_parents(builder, table["head"], starts)
    codes |= conllu.encode_parents(builder, table["phead"], starts, f"p{PARENT}")
    role_count = (~extra_cells.explode().is_in(["_", ""])).sum()
    return ParsedBatch(
        batch,
        indices,
        codes,
        conll_comments.parse_sentences(starts, *comment_args),
        conll_comments.parse_documents(batch, *comment_args),
        note_counts=Counter({_ROLE_NOTE: int(role_count)}),
    )

"""The text that a reader of a Word document sees, with tracked changes accepted."""

import re
from collections import Counter
from io import BytesIO
from zipfile import ZipFile

import numpy as np
import polars as pl

from kpquery.io.directory_listing import get_zip_member, open_zip
from kpquery.io.input_file import InputFile
from kpquery.readers.formats.markup.running_text import order_floats_last
from kpquery.readers.formats.markup.symbol_font import SYMBOL_TABLE
from kpquery.readers.formats.markup.vocabulary import find_children
from kpquery.readers.xml_events import DepthError, EventBatch, parse_chunk
from kpquery.readers.xml_stream import create_depth_error, iter_xml_chunks
from kpquery.util.arrays import BoolArray, IntArray

_BODY_MEMBER = re.compile(r"word/document\d*\.xml")
_NOTE_MEMBERS = ("word/footnotes.xml", "word/endnotes.xml")
_UNREAD_MEMBER = re.compile(r"word/(header|footer|comment)s?\d*\.xml")
_TEXT_ELEMENT = re.compile(r"<(?:\w+:)?t(?:\s[^<>]*)?(?<!/)>\s*[^<\s]")
_STYLES_MEMBER = "word/styles.xml"
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# A fallback repeats its alternative, and `rt` is a phonetic guide above the text.
_HIDDEN = ("Fallback", "del", "moveFrom", "rt", "rPrChange", "pPrChange")
_FALSE = ("0", "false", "off")


def extract_text(source: InputFile, note_counts: Counter[str]) -> str:
    with open_zip(source, BytesIO(source.read_bytes())) as archive:
        members = archive.namelist()
        if not (name := next(filter(_BODY_MEMBER.fullmatch, members), None)):
            raise source.create_error("not a Word document: word/document.xml is missing")
        for kind in _list_unread_parts(source, archive):
            note_counts[f"Word files whose {kind}s were not read"] += 1
        hidden_styles = _find_hidden_styles(source, archive) if _STYLES_MEMBER in members else []
        names = [name, *(member for member in _NOTE_MEMBERS if member in members)]
        return _build_text(_parse_members(source, archive, names), hidden_styles)


def _list_unread_parts(source: InputFile, archive: ZipFile) -> list[str]:
    """Return which of header, footer and comment have text. Word also saves empty ones."""
    kinds = {
        match[1]
        for match in filter(None, map(_UNREAD_MEMBER.fullmatch, archive.namelist()))
        if _TEXT_ELEMENT.search(get_zip_member(source, archive, match[0]).read_text())
    }
    return sorted(kinds)


def _parse_members(source: InputFile, archive: ZipFile, names: list[str]) -> EventBatch:
    members = [get_zip_member(source, archive, name) for name in names]
    chunks = (
        chunk for member in members for chunk in iter_xml_chunks(member, [member.read_text()])
    )
    try:
        return EventBatch(parse_chunk(f"<#file>{''.join(chunks)}</#file>"))
    except DepthError:
        raise create_depth_error(source, []) from None


def _find_hidden_styles(source: InputFile, archive: ZipFile) -> list[str]:
    if b"vanish" not in get_zip_member(source, archive, _STYLES_MEMBER).read_bytes():
        return []
    batch = _parse_members(source, archive, [_STYLES_MEMBER])
    styles, is_on = _find_vanish_owners(batch)
    hidden = batch.get_attribute(styles[is_on], "styleId").drop_nulls().to_list()
    links = batch.find_elements("basedOn")
    links = links[~np.isin(batch.find_parents(links), styles)]
    bases = dict(
        zip(
            batch.get_attribute(batch.find_parents(links), "styleId"),
            batch.get_attribute(links, "val"),
            strict=True,
        )
    )
    while derived := [
        style for style, base in bases.items() if base in hidden and style not in hidden
    ]:
        hidden += derived
    return hidden


def _find_vanish_owners(batch: EventBatch) -> tuple[IntArray, BoolArray]:
    """Return the elements whose properties set `vanish`, and whether it is on for each."""
    flags = find_children(batch, "rPr", "vanish")
    return batch.find_parents(batch.find_parents(flags)), ~batch.match_attribute(
        flags, "val", _FALSE
    )


def _build_text(batch: EventBatch, hidden_styles: list[str]) -> str:
    texts = pl.repeat("", len(batch), dtype=pl.String, eager=True)
    contents = batch.find_elements("t")
    contents = contents[batch.ends.take(contents) > contents]
    texts.scatter(contents, batch.get_texts(contents).str.replace_all("\n", " ", literal=True))
    _decode_symbols(batch, texts)
    characters = find_children(batch, "r", *_CHARACTERS)
    texts.scatter(characters, batch.get_names(characters).replace(_CHARACTERS))
    is_hidden, joined_paragraphs = _flag_hidden(batch, hidden_styles)
    paragraphs, boxes = batch.find_elements("p"), batch.find_elements("txbxContent")
    paragraphs = paragraphs[~is_hidden.take(paragraphs) & ~np.isin(paragraphs, joined_paragraphs)]
    is_break = np.zeros(len(batch), bool)
    is_break[batch.ends.take(paragraphs)] = True
    texts.scatter(is_hidden.nonzero()[0], "")
    texts.scatter(np.append(is_break.nonzero()[0], boxes[~is_hidden.take(boxes)]), "\n\n")
    order, _ = order_floats_last(batch, np.arange(len(batch)), boxes, is_break)
    return str(texts.gather(order).str.join("").item())


def _decode_symbols(batch: EventBatch, texts: pl.Series) -> None:
    """Set the `texts` of symbols, emoji and runs in the Symbol font to Unicode characters."""
    symbols = batch.find_elements("sym", "symEx")
    codes = batch.get_attribute(symbols, "char").str.to_integer(base=16, strict=False).fill_null(0)
    is_valid = codes.is_between(0x20, 0xD7FF) | codes.is_between(0xE000, 0x10FFFF)
    texts.scatter(symbols, pl.Series(list(map(chr, codes.set(~is_valid, 0xFFFD))), dtype=pl.String))
    fonts, contents = find_children(batch, "rPr", "rFonts"), batch.find_elements("t")
    runs = batch.find_parents(
        batch.find_parents(fonts[batch.match_attribute(fonts, "ascii", ["Symbol"])])
    )
    encoded = np.append(
        symbols[batch.match_attribute(symbols, "font", ["Symbol"])],
        contents[batch.flag_inside(runs[batch.flag_named(runs, "r")]).take(contents)],
    )
    decoded = [text.translate(SYMBOL_TABLE) for text in texts.gather(encoded)]
    texts.scatter(encoded, pl.Series(decoded, dtype=pl.String))


def _flag_hidden(batch: EventBatch, hidden_styles: list[str]) -> tuple[BoolArray, IntArray]:
    """Flag the hidden and deleted events. Also return the paragraphs whose mark is one."""
    owners, is_on = _find_vanish_owners(batch)
    styles = batch.find_elements("rStyle", "pStyle") if hidden_styles else owners[:0]
    styled = batch.find_parents(
        batch.find_parents(styles[batch.match_attribute(styles, "val", hidden_styles)])
    )
    deletions = batch.find_elements("del", "moveFrom")
    deletions = deletions[batch.flag_named(batch.find_parents(deletions), "rPr", "trPr")]
    deleted = batch.find_parents(batch.find_parents(deletions))
    candidates = np.concatenate([owners[is_on], deleted])
    is_mark = batch.flag_named(candidates, "pPr")
    containers = np.union1d(
        candidates[batch.flag_named(candidates, "r", "tr")], batch.find_elements(*_HIDDEN)
    )
    is_hidden = batch.flag_inside(containers) | _flag_field_codes(batch)
    is_hidden |= batch.flag_inside(np.unique(styled)) & ~batch.flag_inside(
        np.unique(owners[~is_on])
    )
    return is_hidden, batch.find_parents(candidates[is_mark])


def _flag_field_codes(batch: EventBatch) -> BoolArray:
    """Flag the events in the instruction of a field, which include the results of nested fields."""
    is_code, open_fields = np.zeros(len(batch), bool), list[int | None]()
    marks = batch.find_elements("fldChar")
    for event, kind in zip(marks.tolist(), batch.get_attribute(marks, "fldCharType"), strict=True):
        if kind == "begin":
            open_fields.append(event)
        elif open_fields:
            if (start := open_fields.pop()) is not None:
                is_code[start:event] = True
            if kind == "separate":
                open_fields.append(None)
    return is_code

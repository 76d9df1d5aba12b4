"""Normalization of typesetting artefacts: ligatures, split accents and end-of-line hyphens."""

import re
import unicodedata

from kpquery.text.normalization import SUSPENSION_MARKS
from kpquery.util.strings import normalize_nfc

_LIGATURE = re.compile("[\ufb00-\ufb06]")
# TeX emits an accent as a separate glyph before its base letter; a cedilla may follow it.
_ACCENTS = {
    "´": ("\u0301", "aeiouyıcnsz"), "`": ("\u0300", "aeiouı"), "˜": ("\u0303", "nao"),
    "¨": ("\u0308", "aeiouyı"), "ˆ": ("\u0302", "aeiouı"), "ˇ": ("\u030c", "cdenrstz"),
    "˚": ("\u030a", "au"), "˝": ("\u030b", "ou"), "˘": ("\u0306", "ag"), "¸": ("\u0327", "cs"),
}  # fmt: skip
_SPLIT_ACCENT = re.compile(rf"([{''.join(_ACCENTS)}])([^\W\d_])")
_TEX_ACCENT = re.compile("[´˜¨ˆˇ˚¸][aeiouıncrszAEIOUN](?<!´[ncrszN])")
_ELIDED = re.compile(r"(?i)|[cdjlmnost]|.*qu|.*ll|un|quest")  # elided word, or empty
_ACCENTED = re.compile("[À-ÖØ-öø-İĲ-ž]")
_CONTRACTION = re.compile(r"(?:s|t|d|m|ll|re|ve)\b")
_LINE_END_HYPHEN = re.compile(r"[-‐\u00ad][ \t]*\n[ \t]*(?=([^\W\d_]+))")
_WORD_END = re.compile(r"[^\W\d_]+\Z")
_HYPHENATED = re.compile(r"-(?<=[^\W\d_]-)(?=([^\W\d_]+))")
_COMPOUND_CONNECTORS = {"of", "the", "to", "by", "and", "in", "a"}  # as in state-of-the-art
# A hyphen before one of these is suspended: pre- and postwar.
_CONJUNCTION = re.compile(r"(?:and|und|oder|sowie|bzw\.|versus|vs\.|nebo|och|eller)[\s/]")
# These are also final syllables (col-or, pota-to), unless a compound or a prefix shows otherwise.
_SHORT_CONJUNCTION = re.compile(r"(?:or|nor|to|bis|en|of|og|et|ou|[yeoai])\s+(?=\w)(\w+-\w)?")
_PREFIXES = {
    "pre", "post", "intra", "inter", "micro", "macro", "over", "under", "sub", "mono", "uni",
    "pré", "hypo", "hyper", "endo", "exo", "short", "long", "low", "high", "first", "second",
}  # fmt: skip
_WORDS_WITH_CONJUNCTION = re.compile(
    r"thousand|(?:com|de|repri)mand|expand|(?:under|with)stand|(?:is|main|in)land|husband|ligand"
    r"|operand|errand|gesund|aufgrund"
)
_WORD_STEM = re.compile(r"in|on|un|col|err|maj|min|lab|.*(?:ri|vi|at|ct|ss|av|it)|auth|neighb")
_MAX_WORD_CHARS = 40


def clean_text(text: str) -> str:
    if not text.isascii():
        text = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
        text = normalize_nfc(re.sub("ı(?=[\u0300-\u0308])", "i", text))
        if _has_split_accents(text):
            text = _SPLIT_ACCENT.sub(_compose_accent, re.sub("([cC])¸", r"¸\1", text))
    return _dehyphenate_text(text)


def _has_split_accents(text: str) -> bool:
    """Distinguish TeX accents from ´ used as an apostrophe (l´eau) beside composed accents."""
    matches = list(_TEX_ACCENT.finditer(text))
    is_accent = (m[0][0] != "´" or not _ELIDED.fullmatch(_get_prefix(m)) for m in matches)
    return any(is_accent) or (bool(matches) and not _ACCENTED.search(text))


def _compose_accent(match: re.Match[str]) -> str:
    (mark, letters), letter, prefix = _ACCENTS[match[1]], match[2], _get_prefix(match)
    opens_quote = match[1] == "`" and not prefix
    is_apostrophe = match[1] in "´`" and (
        _CONTRACTION.match(match.string, match.start(2)) or (letter.isupper() and prefix == "O")
    )
    if letter.lower() not in letters or opens_quote or is_apostrophe:
        return match[0]
    return normalize_nfc(letter.replace("ı", "i") + mark)


def _dehyphenate_text(text: str) -> str:
    """Join words split at a line end. Keep the hyphen of a compound attested in `text`."""
    if not _LINE_END_HYPHEN.search(text):
        return text
    compounds = {(_get_prefix(m).lower(), m[1].lower()) for m in _HYPHENATED.finditer(text)}

    def choose_separator(match: re.Match[str]) -> str:
        prefix, suffix = _get_prefix(match), match[1]
        if not prefix:
            return match[0]
        changes_case = prefix[-1].isupper() != suffix[0].isupper() and len(prefix) > 1
        follows_hyphen = text[match.start() - len(prefix) - 1] == "-"
        in_compound = follows_hyphen and prefix.lower() in _COMPOUND_CONNECTORS
        is_attested = (prefix.lower(), suffix.lower()) in compounds
        separator = "-" if changes_case or in_compound or is_attested else ""
        if not in_compound and _is_suspended(match, prefix.lower()):
            return f"-\n{SUSPENSION_MARKS[separator]}"
        return separator

    return _LINE_END_HYPHEN.sub(choose_separator, text)


def _is_suspended(hyphen: re.Match[str], prefix: str) -> bool:
    """Return whether `hyphen` stands for an omitted word, as in *pre- and postwar*."""
    text, end = hyphen.string, hyphen.end()
    if hyphen[0][0] == "\u00ad":
        return False
    if _CONJUNCTION.match(text, end):
        return not _WORDS_WITH_CONJUNCTION.fullmatch(prefix + hyphen[1])
    if not (match := _SHORT_CONJUNCTION.match(text, end)):
        return False
    precedes_compound = bool(match[1]) and hyphen[1] in ("or", "to")
    return prefix in _PREFIXES or (precedes_compound and not _WORD_STEM.fullmatch(prefix))


def _get_prefix(match: re.Match[str]) -> str:
    word = _WORD_END.search(match.string, max(match.start() - _MAX_WORD_CHARS, 0), match.start())
    return word[0] if word else ""

"""Reject a query without a mode that is a valid regex but was probably meant as other syntax."""

# ruff: noqa: PTH111, PTH112, PTH113

import re
from os.path import expanduser, isdir, isfile  # pathlib's raise on an invalid file name

from kpquery.errors import QueryError

_QUOTES = "\"'“”„‘’‚«»`"
_TOKEN_START = r"(?<!\S)[!@(\[{]*"
_VALUE = rf"""\s*(?:[{_QUOTES}](?P<quoted>.*?)[{_QUOTES}](?!\w)|(?P<bare>[^\s\]}})&"]*))"""
_ATTRIBUTE = "(?P<name>word|lemma|[ux]?pos|tag|feats|deprel|stem)"
_UPOS = "ADJ|AD[PV]|AUX|[CS]CONJ|DET|INTJ|NOUN|NUM|PRON|PROPN|PUNCT|SYM|VERB"
_CQL_PREFIX = "this looks like CQL; "
_QUOTE_HINT = _CQL_PREFIX + "put each token in straight quotes: "
_TEST_TEMPLATE = _CQL_PREFIX + r'write a test as [\g<name>="\g<quoted>\g<bare>"]'
_OVERRIDE_HINT = '; to force a regex, use --mode regex or, in a gold query, [word="REGEX"]'

# The pattern of each mistake, and the template of its message. The first that matches is reported.
_MISTAKES = {
    r"(?<!\S)[A-Z][a-z]\w*=[A-Z0-9]\w*(?!\S)": _CQL_PREFIX + r'write [feats contains "\g<0>"]',
    # A one-letter name needs a quoted value, because `n=5` is a plausible token.
    rf"(?:{_TOKEN_START}|\[(?=\w+\s*!?=+\s*[{_QUOTES}]))"
    rf"(?P<name>[^\W\d](?:(?:\.?[\w-])+|(?=\s*!?=+\s*[{_QUOTES}])))"
    rf"\s*(?P<operator>!?==?){_VALUE}": _TEST_TEMPLATE.replace("=", r"\g<operator>"),
    rf"{_TOKEN_START}{_ATTRIBUTE}[:~](?=[\w{_QUOTES}]){_VALUE}": _TEST_TEMPLATE,
    rf"(?<!\S)\[{_ATTRIBUTE}(?=[\s\]:]):?{_VALUE}": _TEST_TEMPLATE,
    rf"(?<!\S)[\[(]?(?P<tag>{_UPOS})[\])]?[?*+]?(?!\S)": _CQL_PREFIX + r'write [upos="\g<tag>"]',
    rf"(?<!\S)(?:[({{]*|\[\{{|r)[{_QUOTES}](?P<text>[^\s|{_QUOTES}](?:[^{_QUOTES}]*[^\s{_QUOTES}])?)"
    rf"[{_QUOTES}](?![\w|])(?<!'n')": _QUOTE_HINT + r'"\g<text>"',
    r"(?<!\S)(?:\[\](?:[?*+]|\{[\d,]+\})?|</?s/?>|within\s+(?:s$|doc$|<\w\S*))(?!\S)": (
        _QUOTE_HINT + r'"the" \g<0>'
    ),
    r"(?P<text>(?<!\S)\S+?)\s*(?P<flags>%[cd]{1,2})$": _CQL_PREFIX + r'write "\g<text>"\g<flags>',
    r"^/(?P<text>[^/|\s][^/]*(?<![|\s]))/i?$": r"a regex takes no slashes; write \g<text>",
    r"(?<!\S)(?P<left>\S+)\s+(?:\|\|?|OR(?=\s+[a-z]))\s+(?P<right>\S+)": (
        r"a space separates tokens; write alternatives as \g<left>|\g<right>"
    ),
    r"^\w[\w -]*(?:; +\w[\w -]*)+$": "this looks like a list of phrases; use --mode phrase",
}
_FILE_NAME = r"@?(?:~/|\.\.?/)?[\w/-]+\.(?:txt|cql)"


def reject_unintended_regex(query: str) -> None:
    """Raise QueryError, with the correct spelling, if `query` is a path or another syntax."""
    text = query.strip()
    name = text.removeprefix("@").strip()
    path = expanduser(name) if "\0" not in name else ""
    is_directory = "/" in name and name.strip("./") and isdir(path)
    if isfile(path) or is_directory or re.fullmatch(_FILE_NAME, text):
        cause = f"this names a file; to match the phrases in it, use --mode phrase and @{name}"
        raise QueryError(cause + _OVERRIDE_HINT)
    if not re.search(rf"[\s=:~%/{_QUOTES}]|\[[a-z]{{3}}|[A-Z]{{3}}", text):
        return  # Every mistake contains one of these, so a plain regex compiles no more patterns.
    for pattern, template in _MISTAKES.items():
        if match := re.search(pattern, query.rstrip()):
            raise QueryError(match.expand(template) + _OVERRIDE_HINT, match.start())


def reject_attribute_as_label(query: str) -> None:
    """Raise QueryError for `upos:"ADJ"`, which is valid CQL: an unused label on a word."""
    match = re.match(rf"""\s*{_ATTRIBUTE}:(?=\s*["']){_VALUE}""", query)
    if match and f"{match['name']}." not in query:
        raise QueryError(match.expand(_TEST_TEMPLATE) + "; to keep the label, use --mode cql")

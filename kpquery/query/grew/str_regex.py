"""Translate the regex syntax of OCaml's Str module, which `re"…"` uses."""

import re

_ELEMENT = re.compile(r"(?s)(?P<quantifiers>[*+?]+)|\[(?P<caret>\^?)(?P<members>.[^\]]*)\]|\\.|.")
_OPERATORS = {r"\(": "(", r"\)": ")", r"\|": "|", r"\b": r"\b"} | {char: char for char in ".^$["}
_OPERAND_STARTS = ("(", "|", "^")  # after these, a quantifier is a literal


def translate_str_regex(source: str) -> str:
    """Return the pattern of the `regex` package that matches the same strings as `source`."""
    parts: list[str] = []
    for match in _ELEMENT.finditer(source):
        text = match[0]
        if match["quantifiers"]:
            if not parts or parts[-1] in _OPERAND_STARTS:
                parts.append(re.escape(text[0]))
                text = text[1:]
            # Str has no lazy or possessive quantifiers: `a+?` is `(a+)?`.
            parts.append("*" if len(set(text)) > 1 else text[:1])
        elif members := match["members"]:
            parts.append(f"[{match['caret']}{re.sub(r'[][\\^]', r'\\\g<0>', members)}]")
        elif re.fullmatch(r"\\[1-9]", text):
            parts.append(rf"\g<{text[1]}>")
        else:
            parts.append(_OPERATORS.get(text) or re.escape(text[-1]))
    return "".join(parts)

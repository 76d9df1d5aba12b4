"""String normalization and escaping for display."""

import unicodedata

import regex
lazy import numpy as np

_UNPRINTABLE = regex.compile(r"[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\u202a-\u202e\u2066-\u2069]")
_CONTROL_PICTURES_START = 0x2400


def normalize_nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def format_count(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def escape_controls(text: str) -> str:
    """Return `text` with line breaks as spaces and other control characters as symbols."""
    return text if text.isprintable() else _UNPRINTABLE.sub(_replace_control, text)


def count_controls(data: bytes) -> int:
    """Return how many characters of the UTF-8 `data` `escape_controls` would replace."""
    codes = np.frombuffer(data, np.uint8)
    count = np.count_nonzero(codes < ord(" ")) + np.count_nonzero(codes == 0x7F)
    for lead_byte, length in ((0xC2, 2), (0xE2, 3)):  # of the other control characters
        sequences = codes[np.flatnonzero(codes == lead_byte)[:, None] + np.arange(length)]
        count += len(_UNPRINTABLE.findall(sequences.tobytes().decode()))
    return int(count)


def _replace_control(match: regex.Match[str]) -> str:
    code = ord(match[0])
    if match[0] in "\t\n\r":
        return " "
    return chr(_CONTROL_PICTURES_START + code) if code < ord(" ") else "\N{REPLACEMENT CHARACTER}"

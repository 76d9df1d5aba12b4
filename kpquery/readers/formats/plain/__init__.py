"""Running text without annotations."""

from kpquery.readers.format import Format

FORMATS = [
    Format("text", aliases=("txt", "brat"),
           fallback_suffixes=(".txt", ".text", ".abstr", ".md", "")),
    Format("pdf", suffixes=(".pdf",), text_extractor=".plain.pdf"),
]  # fmt: skip

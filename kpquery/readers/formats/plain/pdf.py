"""Text extraction from PDF, in content-stream order."""

import re
from collections import Counter
from contextlib import closing
from threading import Lock

import pypdfium2

from kpquery.io.input_file import InputFile

_PDFIUM_LOCK = Lock()  # PDFium is not thread-safe
# PDFium replaces an end-of-line hyphen with one of these characters and omits the newline.
_BREAKING_HYPHEN = re.compile("[\x02\ufffe](?:\r\n)?")


def extract_text(source: InputFile, note_counts: Counter[str]) -> str:
    data = source.read_bytes()
    try:
        with _PDFIUM_LOCK, pypdfium2.PdfDocument(data) as document:
            text = "\n".join(map(_extract_page_text, document))
    except pypdfium2.PdfiumError as error:
        status = "password-protected" if "password" in str(error).lower() else "invalid"
        raise source.create_error(f"the PDF is {status}") from None
    return re.sub("\r\n?", "\n", _BREAKING_HYPHEN.sub("-\n", text))


def _extract_page_text(page: pypdfium2.PdfPage) -> str:
    with closing(page), closing(page.get_textpage()) as text:
        return str(text.get_text_range())

"""An input file, on disk or in an archive, with decompression and decoding."""

import re
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import accumulate
from pathlib import Path, PurePosixPath
from typing import IO

from kpquery.errors import InputError
from kpquery.io import decoding, limits
from kpquery.io.decoding import UTF8, EncodingError, decode_chunks

_COMPRESSION_MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_CHUNK_BYTES = 1 << 18  # fits in the CPU cache during decoding
_HEAD_BYTES = 1 << 15
_INTERIOR_BOMS = re.compile(r"(?m)^\ufeff+(?![ \t])")  # occur in concatenated files


@dataclass(slots=True, eq=False)
class InputFile:
    name: str  # for error messages
    path: PurePosixPath  # relative to the corpus root, without a compression suffix
    size: int  # in bytes, before decompression
    open_stream: Callable[[], IO[bytes]]
    compression: str | None = None  # name of the decompression module
    encoding: str = UTF8
    on_read: Callable[[int], None] | None = None  # called with the bytes read since the last call

    def resolve_codecs(self, encodings: Sequence[str]) -> InputFile:
        """Return a copy with the compression and the encoding that its name selects."""
        compression = _COMPRESSION_MODULES.get(self.suffix)
        base_path = self.path.with_suffix("") if compression else self.path
        names = (self.name, str(self.path), self.path.name, str(base_path), base_path.name)
        encoding = decoding.select_encoding(names, encodings)
        return replace(self, path=base_path, compression=compression, encoding=encoding)

    @classmethod
    def from_path(
        cls, file: Path, encodings: Sequence[str] = (), relative_path: str = ""
    ) -> InputFile:
        with wrap_read_errors(file):
            size = file.stat().st_size
        if file.is_fifo():
            raise InputError(file, "a pipe cannot be read; save its output to a file first")
        name, path = _escape_surrogates(str(file)), _escape_surrogates(relative_path or file.name)
        source = cls(name, PurePosixPath(path), size, lambda: file.open("rb"))
        return source.resolve_codecs(encodings)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def create_error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(self.name, cause, line)

    def create_binary_error(self) -> InputError:
        cause = "the file is binary, or UTF-16 without a byte order mark (utf-16le)"
        return EncodingError(self.name, cause, 1, self.path)

    def read_bytes(self) -> bytes:
        return b"".join(self._iter_limited_chunks())

    def read_raw_text(self) -> str:
        """Return the decoded text without newline normalization."""
        return "".join(self._decode_chunks(self._iter_limited_chunks()))

    def read_text(self) -> str:
        return _normalize_lines(self.read_raw_text())

    def iter_text(self) -> Iterator[str]:
        """Yield the decoded text in chunks, with newlines normalized to LF."""
        pending = ""
        for text in self._decode_chunks(self._iter_chunks()):
            text = pending + text
            body = text.rstrip("\r")  # a CRLF may span two chunks
            pending = text[len(body) :][-2:]
            yield _normalize_lines(body)

    def read_head(self) -> list[str]:
        """Return the first lines for format detection, with undecodable bytes replaced."""
        with closing(self._decompress_chunks(_HEAD_BYTES)) as chunks:
            chunk, _ = next(chunks, (b"", 0))
        text = "".join(decode_chunks([chunk], self.encoding, "replace"))
        lines = _normalize_lines(text).split("\n")
        # A cut-off line could mislead a line-based format, but XML may have only one long line.
        is_xml = lines[0].lstrip().startswith(("<?xml", "<!"))
        return lines[:-1] or lines if len(chunk) == _HEAD_BYTES and not is_xml else lines

    def check_decompressed_size(self, size: int) -> None:
        if size > max(limits.RATIO_THRESHOLD_BYTES, limits.MAX_COMPRESSION_RATIO * self.size):
            cause = f"the file decompresses to over {limits.MAX_COMPRESSION_RATIO} times its size"
            raise self.create_error(f"{cause}; if that is expected, decompress it first")

    def _iter_chunks(self) -> Iterator[bytes]:
        previous_offset, decompressed_size, is_ratio_checked = 0, 0, False
        for chunk, offset in self._decompress_chunks(_CHUNK_BYTES):
            decompressed_size += len(chunk)
            if not is_ratio_checked and decompressed_size > limits.MAX_COMPRESSION_RATIO * offset:
                # A pass without parsing detects a decompression bomb much sooner.
                deque(self._decompress_chunks(_CHUNK_BYTES), maxlen=0)
                is_ratio_checked = True
            if self.on_read:
                self.on_read(offset - previous_offset)
            previous_offset = offset
            yield chunk

    def _iter_limited_chunks(self) -> Iterator[bytes]:
        # A compressed file is measured in a first pass that buffers no data.
        chunk_sizes = (len(chunk) for chunk, _ in self._decompress_chunks(_CHUNK_BYTES))
        for size in accumulate(chunk_sizes if self.compression else [self.size]):
            self.check_buffered_size(size)
        size = 0
        for chunk in self._iter_chunks():  # the file may have grown since `self.size` was read
            self.check_buffered_size(size := size + len(chunk))
            yield chunk

    def check_buffered_size(self, size: int) -> None:
        if size > limits.MAX_BUFFERED_BYTES:
            limit = f"{limits.MAX_BUFFERED_BYTES // limits.MB} MB"
            raise self.create_error(f"the file exceeds this format's {limit} limit; split it")

    def _decode_chunks(self, chunks: Iterator[bytes]) -> Iterator[str]:
        try:
            for index, text in enumerate(decode_chunks(chunks, self.encoding)):
                if index == 0 and "\0" in text[:2]:
                    raise self.create_binary_error()
                yield text
        except UnicodeDecodeError:  # lines are counted in a second pass, to keep the first fast
            chunks = (chunk for chunk, _ in self._decompress_chunks(_CHUNK_BYTES))
            cause, line_number = decoding.locate_decoding_error(chunks, self.encoding)
            raise EncodingError(self.name, cause, line_number, self.path) from None

    def _decompress_chunks(self, chunk_size: int) -> Generator[tuple[bytes, int]]:
        """Yield each decompressed chunk with the offset reached in the compressed file."""
        total_size = 0
        with wrap_read_errors(self.name), self.open_stream() as raw:
            stream = import_module(self.compression).open(raw) if self.compression else raw
            while chunk := stream.read(chunk_size):
                self.check_decompressed_size(total_size := total_size + len(chunk))
                yield chunk, min(raw.tell(), self.size)


def read_text(file: Path, encodings: Sequence[str] | None = None) -> str:
    """Return the text of `file`. `encodings` is None where `--encoding` does not apply."""
    try:
        return InputFile.from_path(file, encodings or ()).read_text()
    except EncodingError as error:
        if encodings is not None:
            raise
        cause = "the text is not UTF-8; convert the file to UTF-8"
        raise InputError(file, cause, error.line) from None


@contextmanager
def wrap_read_errors(file: object) -> Iterator[None]:
    """Convert I/O and decompression errors to an `InputError` for `file`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the decompressors' exceptions have no common base class
        if isinstance(error, OSError) and error.strerror:
            raise InputError(file, error.strerror.lower()) from error
        raise InputError(file, f"the file is damaged and cannot be read ({error})") from error


def _escape_surrogates(name: str) -> str:
    """Escape the non-UTF-8 bytes of a file name, which cannot be stored or displayed."""
    return name.encode(errors="backslashreplace").decode()


def _normalize_lines(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return _INTERIOR_BOMS.sub("", text) if "\ufeff" in text else text

"""Resource limits for input files."""

MB = 1 << 20

MAX_LINE_BYTES = MB  # in formats with one token per line
MAX_RECORD_BYTES = 64 * MB  # a sentence in such a format, a JSONL record or a plain-text word
MAX_BUFFERED_BYTES = 1024 * MB  # in formats that cannot be streamed
RATIO_THRESHOLD_BYTES = 256 * MB  # MAX_COMPRESSION_RATIO applies only above this decompressed size
MAX_COMPRESSION_RATIO = 200
MAX_WORKSHEET_CELLS = 30_000_000  # row count times column count
MAX_DEPTH = 200
MAX_NAMES = 1000  # columns per file, structure types per corpus, or fields per structure

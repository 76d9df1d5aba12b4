import gzip

import pytest
from corpus_files import write_files

from kpquery.errors import InputError
from kpquery.io import limits
from kpquery.io.input_file import InputFile


@pytest.mark.parametrize("read_source", [InputFile.read_bytes, InputFile.read_text])
@pytest.mark.parametrize(("name", "encode"), [("a.csv", bytes), ("a.csv.gz", gzip.compress)])
def test_oversize_file_is_rejected_before_it_is_buffered(
    tmp_path, monkeypatch, read_source, name, encode
):
    monkeypatch.setattr(limits, "MAX_BUFFERED_BYTES", limits.MB)
    source = InputFile.from_path(
        write_files(tmp_path, {name: encode(b"a" * (limits.MB + 1))}) / name
    )
    byte_counts = []
    source.on_read = byte_counts.append
    with pytest.raises(InputError, match="1 MB limit"):
        read_source(source)
    assert byte_counts == []

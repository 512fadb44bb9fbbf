"""Small files that unpack to too much."""

import gzip
import io
import zipfile

import pytest

from spacy_pnrnet import InputError
from spacy_pnrnet.data.formats.texts import read_texts
from spacy_pnrnet.data.records import sources
from spacy_pnrnet.data.records.options import Options

LINE = '{"text": "Lima", "spans": [[0, 4, "GPE"]]}\n'
PADDED = (LINE + " " * 4000).encode()


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", 10_000)
    monkeypatch.setattr(sources, "MAX_LINES", 100)
    monkeypatch.setattr(sources, "MAX_LINE_CHARACTERS", 5000)


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


@pytest.mark.parametrize(
    ("ending", "member"),
    [("zip", zipped({"a.jsonl": PADDED})), ("jsonl.gz", gzip.compress(PADDED))],
    ids=["zips", "gzips"],
)
def test_all_that_an_archive_unpacks_to_counts(load, ending, member):
    assert len(load(zipped({f"{n}.{ending}": member for n in range(2)}), "a.zip")) == 2
    with pytest.raises(InputError, match="holds over 10,000 bytes"):
        load(zipped({f"{n}.{ending}": member for n in range(3)}), "a.zip", skip_bad=True)


def test_blank_lines_count(tmp_path):
    (path := tmp_path / "terms.txt.gz").write_bytes(gzip.compress(b"\n" * 101))
    with pytest.raises(InputError, match="over 100 lines"):
        sources.list_sources([path], "utf-8")[0].text()


def test_a_stream_has_no_limit_but_that_of_a_line(tmp_path):
    (path := tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(LINE.encode() * 300 + b"x" * 5001))
    *records, last = read_texts(path, Options())
    assert len(records) == 300 and "a line of over 5,000 characters" in str(last.faults[0])

import hashlib
import re

import pytest

from spacy_pnrnet.datasets.downloads import Download, fetch, list_downloads
from spacy_pnrnet.datasets.named import CORPORA
from spacy_pnrnet.errors import InputError


@pytest.fixture
def remote(tmp_path, monkeypatch):
    monkeypatch.delenv("PNRNET_CORPORA", raising=False)
    path = tmp_path / "remote.txt"
    path.write_bytes(b"content")
    return path


@pytest.fixture
def download(remote):
    return Download("corpus/a.txt", remote.as_uri(), hashlib.sha256(b"content").hexdigest())


def test_a_file_is_fetched_once_and_again_if_damaged(download, remote, tmp_path):
    fetch(download, tmp_path).write_bytes(b"cont")
    assert fetch(download, tmp_path).read_bytes() == b"content"
    remote.unlink()
    assert fetch(download, tmp_path) == tmp_path / "corpus/a.txt"


def test_a_wrong_checksum_saves_nothing(download, remote, tmp_path):
    remote.write_bytes(b"changed")
    with pytest.raises(InputError, match="SHA-256"):
        fetch(download, tmp_path)
    assert not (tmp_path / "corpus").exists()


def test_a_failed_download_says_where_to_put_the_file(download, remote, tmp_path):
    remote.unlink()
    with pytest.raises(InputError, match=r"Save it as .*a\.txt, or set PNRNET_CORPORA"):
        fetch(download, tmp_path)


def test_a_local_copy_comes_first_and_is_checked_too(download, tmp_path, monkeypatch):
    local = tmp_path / "mine/corpus/a.txt"
    local.parent.mkdir(parents=True)
    local.write_bytes(b"content")
    monkeypatch.setenv("PNRNET_CORPORA", str(tmp_path / "mine"))
    assert fetch(download, tmp_path) == local
    local.write_bytes(b"changed")
    with pytest.raises(InputError, match="SHA-256"):
        fetch(download, tmp_path)


@pytest.mark.parametrize("folder", sorted({c.folder for c in CORPORA.values() if c.folder}))
def test_every_address_is_pinned_to_a_commit(folder):
    downloads = list_downloads(folder)
    assert downloads and all(re.match(r"https://.+/[0-9a-f]{40}/", d.url) for d in downloads)

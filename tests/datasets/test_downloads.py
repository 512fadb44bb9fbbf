import hashlib
import re
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pooch
import pytest

from scripts.corpora.downloads import Download, fetch, list_downloads
from scripts.corpora.named import CORPORA
from spacy_pnrnet.errors import InputError


class Handler(SimpleHTTPRequestHandler):
    def copyfile(self, source, destination):
        """A file whose name begins with "cut" stops short of its stated length."""
        destination.write(source.read(4 if self.path.startswith("/cut") else -1))

    def log_message(self, *arguments):
        pass


@contextmanager
def serve(folder):
    """The loopback address of a server of this folder."""
    handler = partial(Handler, directory=folder)
    with HTTPServer(("127.0.0.1", 0), handler) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def remote(tmp_path, monkeypatch):
    monkeypatch.delenv("PNRNET_CORPORA", raising=False)
    path = tmp_path / "remote.txt"
    path.write_bytes(b"content")
    return path


@pytest.fixture
def download(remote):
    with serve(remote.parent) as url:
        yield Download("corpus/a.txt", f"{url}/remote.txt", hashlib.sha256(b"content").hexdigest())


def test_a_file_is_fetched_once_and_again_if_damaged(download, remote, tmp_path):
    fetch(download, tmp_path).write_bytes(b"cont")
    assert fetch(download, tmp_path).read_bytes() == b"content"
    remote.unlink()
    assert fetch(download, tmp_path) == tmp_path / "corpus/a.txt"


def test_a_wrong_checksum_saves_nothing(download, remote, tmp_path):
    remote.write_bytes(b"changed")
    found = hashlib.sha256(b"changed").hexdigest()
    with pytest.raises(InputError, match=f"SHA-256 is {found}, and should be {download.sha256}"):
        fetch(download, tmp_path)
    assert not any(tmp_path.glob("corpus/*"))


def test_a_cut_download_saves_nothing_even_without_a_checksum(download, remote, tmp_path):
    remote.rename(tmp_path / "cut.txt")
    with pytest.raises(InputError, match="Cannot download"):
        fetch(Download(download.file, download.url.replace("remote", "cut"), None), tmp_path)
    assert not any(tmp_path.glob("corpus/*"))


def test_a_full_disk_leaves_no_half_written_file(download, tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4, limits[1]))
    try:
        with pytest.raises((InputError, OSError), match="too large"):
            fetch(download._replace(sha256=None), tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not any(tmp_path.glob("corpus/*"))


def test_a_download_is_quiet_and_has_the_usual_mode(download, remote, tmp_path, caplog):
    pooch.get_logger().addHandler(caplog.handler)
    try:
        assert fetch(download, tmp_path).stat().st_mode == remote.stat().st_mode
    finally:
        pooch.get_logger().removeHandler(caplog.handler)
    assert not caplog.records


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

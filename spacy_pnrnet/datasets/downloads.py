"""Public corpus files, pinned to a commit and checked by SHA-256."""

import csv
import hashlib
import os
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

from ..errors import InputError

LOCAL_COPY_VARIABLE = "PNRNET_CORPORA"


class Download(NamedTuple):
    file: str  # relative to the folder of corpora
    url: str
    sha256: str | None  # None where the caller checks the content


def list_downloads(folder: str) -> list[Download]:
    """The files of one corpus, such as "genia"."""
    with Path(__file__).with_name("downloads.tsv").open(encoding="utf-8") as table:
        rows = [Download(**row) for row in csv.DictReader(table, delimiter="\t")]
    return [row for row in rows if row.file.startswith(folder + "/")]


def local_folders(cache: Path) -> list[Path]:
    """Where the user may have put a file that cannot be downloaded."""
    return [Path(folder) for folder in (os.environ.get(LOCAL_COPY_VARIABLE), cache) if folder]


def fetch(download: Download, cache: Path) -> Path:
    """The checked file: the user's own copy if there is one, and otherwise one in `cache`."""
    if local_folder := os.environ.get(LOCAL_COPY_VARIABLE):
        local = Path(local_folder, download.file)
        if local.is_file():
            _check(local.read_bytes(), download, str(local))
            return local
    path = cache / download.file
    if path.is_file() and download.sha256 in (None, hashlib.sha256(path.read_bytes()).hexdigest()):
        return path
    try:
        with urlopen(download.url, timeout=60) as response:
            data = response.read()
    except (OSError, HTTPException) as error:
        raise InputError(
            f"Cannot download {download.url} ({error}). Save it as {path}, or set "
            f"{LOCAL_COPY_VARIABLE} to a folder that holds {download.file}."
        ) from None
    _check(data, download, download.url)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def _check(data: bytes, download: Download, source: str) -> None:
    found = hashlib.sha256(data).hexdigest()
    if download.sha256 not in (None, found):
        raise InputError(f"{source}: its SHA-256 is {found}, and should be {download.sha256}.")

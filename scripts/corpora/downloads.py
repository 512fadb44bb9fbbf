"""Public corpus files, pinned to a commit and checked by SHA-256."""

import csv
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pooch  # type: ignore[import-untyped]

from spacy_pnrnet.errors import InputError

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
            _check(local, download, str(local))
            return local
    path = cache / download.file

    def save(url: str, partial: Any, registry: Any) -> None:
        # pooch makes it readable by its owner alone, and a cache may be shared.
        Path(partial).unlink()
        pooch.HTTPDownloader(timeout=60, chunk_size=2**16)(url, partial, registry)
        _check(Path(partial), download, url)

    try:
        with _quiet():
            pooch.retrieve(download.url, download.sha256, path.name, path.parent, downloader=save)
    except OSError as error:
        raise InputError(
            f"Cannot download {download.url} ({error}). Save it as {path}, or set "
            f"{LOCAL_COPY_VARIABLE} to a folder that holds {download.file}."
        ) from None
    return path


def _check(file: Path, download: Download, source: str) -> None:
    found = pooch.file_hash(str(file))
    if download.sha256 not in (None, found):
        raise InputError(f"{source}: its SHA-256 is {found}, and should be {download.sha256}.")


@contextmanager
def _quiet() -> Iterator[None]:
    """pooch would announce each of a corpus's hundreds of files, across the progress bar."""

    def is_warning(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.WARNING

    pooch.get_logger().addFilter(is_warning)
    try:
        yield
    finally:
        pooch.get_logger().removeFilter(is_warning)

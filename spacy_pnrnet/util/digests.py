"""Digests that identify documents without storing their text."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from spacy.tokens import Doc

DIGEST_BYTES = 8
# The `user_data` key under which a piece stores the digest of the Doc that it was cut from.
WHOLE_DIGEST: Any = ("pnrnet.digest", "whole")


def text_digest(text: str) -> bytes:
    """Whitespace does not count, so another export or tokenizer gives the same digest."""
    visible = "".join(text.split()).encode(errors="surrogatepass")
    return hashlib.blake2b(visible, digest_size=DIGEST_BYTES).digest()


def doc_digest(doc: Doc) -> bytes:
    return doc.user_data.get(WHOLE_DIGEST) or text_digest(doc.text)


def files_digest(paths: Iterable[Path]) -> str:
    """One digest of the contents of these files, and of all files in these folders."""
    digest = hashlib.sha256()
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file.is_file() and file.suffix != ".pyc":
                with file.open("rb") as opened:
                    digest.update(hashlib.file_digest(opened, "sha256").digest())
    return digest.hexdigest()

"""Reading a run's unlabelled text."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from spacy.tokens import Doc
from wasabi import msg

from ...data.records.options import Options
from ...deploy import inputs
from ...errors import InputError
from ...util.digests import text_digest
from ..options import MOST_CHARACTERS

Texts = str | Path | Iterable[str | Doc]

# A long text is cut at a line's end, or else at a space.
_PART = re.compile(r"(?s).{1,20000}\Z|.{1,20000}\n|.{1,20000}\s|.{1,20000}")


def read_unlabelled(source: Texts, known: Collection[bytes], options: Options) -> list[str]:
    """Without the texts whose digests are `known`."""
    is_file = isinstance(source, str | Path)
    given = _read(Path(source), options) if isinstance(source, str | Path) else source
    texts, left = [], MOST_CHARACTERS
    for text in (each if isinstance(each, str) else each.text for each in given):
        if left <= 0:
            msg.info(f"Only the first {MOST_CHARACTERS:,} characters of unlabelled text are read")
            break
        if text.strip() and text_digest(text) not in known:
            texts.append(text)
            left -= len(text)
    if not texts:
        raise InputError(f"{source if is_file else '`unlabelled`'}: it has no text but the gold's.")
    return texts


def cut_long_texts(texts: Iterable[str]) -> Iterator[str]:
    return (part for text in texts for part in _PART.findall(text) if part.strip())


def _read(path: Path, options: Options) -> Iterator[str]:
    chosen = Options(encoding=options.encoding, text_field=options.text_field)
    collection = inputs.Collection(path, chosen)
    collection.require_texts()
    for record in collection.records():
        if record.faults and not options.skip_bad:
            raise InputError(f"{record.faults[0]}\n--skip-bad leaves such records out.")
        if record.faults:
            msg.warn(f"Left out {record.faults[0]}")
        elif not record.skipped:
            yield record.text

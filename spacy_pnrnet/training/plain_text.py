"""The plain text of a run, read as a stream each time that it is needed."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..bulk.inputs import Collection
from ..digests import text_digest
from ..errors import InputError
from ..records.options import Options
from ..records.sources import Slice

Texts = str | Path | Iterable[str | Doc]

# Amounts of text are counted in characters, which needs no tokenizer.
_MOST_CHARACTERS_A_MINUTE = 3_000_000
# A long text is cut at a line's end, or else at a space.
_PART = re.compile(r"(?s).{1,20000}\Z|.{1,20000}\n|.{1,20000}\s|.{1,20000}")


def read_docs(corpus: Path) -> Iterator[Doc]:
    return DocBin().from_disk(corpus).get_docs(Vocab())


class PlainText:
    """The training corpus's unannotated Docs, and then the pile, without any that has gold."""

    def __init__(
        self,
        train: Path,
        held_out: Iterable[Path],
        pile: Texts | None,
        options: Options,
        minutes: float,
    ):
        docs = [(doc.text, bool(doc.spans)) for doc in read_docs(train)]
        self.has_gold = any(is_annotated for _, is_annotated in docs)
        self._texts = [text for text, is_annotated in docs if not is_annotated]
        self._known = {text_digest(text) for text, is_annotated in docs if is_annotated}
        self._known.update(text_digest(doc.text) for part in held_out for doc in read_docs(part))
        self._most = int(_MOST_CHARACTERS_A_MINUTE * max(minutes, 1))
        self._collection = None
        self.bad_records: set[str] = set()
        if isinstance(pile, str | Path):
            self._collection = Collection(Path(pile), replace(options, format=None))
            self._collection.require_texts()
        elif pile is not None:
            self._texts += _first((t if isinstance(t, str) else t.text for t in pile), self._most)
        # One quick pass now, so that a bad record does not wait for the end of training.
        digest, self.characters = hashlib.sha256(), 0
        for text in self:
            digest.update(text_digest(text))
            self.characters += len(text)
        self.digest = digest.hexdigest()
        if pile is not None and not self.characters:
            name = pile if isinstance(pile, str | Path) else "`unlabelled`"
            raise InputError(f"{name}: it has no text but that of the gold.")

    def __iter__(self) -> Iterator[str]:
        unknown = (text for text in self._read() if text_digest(text) not in self._known)
        parts = (part[0] for text in unknown for part in _PART.finditer(text))
        return _first((part for part in parts if part.strip()), self._most)

    def _read(self) -> Iterator[str]:
        yield from self._texts
        if self._collection is None:
            return
        for file in self._collection.files():
            for record in self._collection.read(Slice(file)):
                if record.faults and not self._collection.options.skip_bad:
                    raise InputError(f"{record.faults[0]}\n--skip-bad leaves such records out.")
                self.bad_records.update(map(str, record.faults))
                if not (record.faults or record.skipped):
                    yield record.text


def _first(texts: Iterable[str], characters: int) -> Iterator[str]:
    for text in texts:
        yield text
        if (characters := characters - len(text)) <= 0:
            return

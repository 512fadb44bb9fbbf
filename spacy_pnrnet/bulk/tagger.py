"""One loaded pipeline, turning chunks of records into output."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from spacy.tokens import Doc

from ..errors import InputError
from ..pipeline.loading import find_pnrnet, load_pipeline
from .format import Format
from .inputs import Collection, Record
from .outputs import encode, set_aside

_CHUNK_RECORDS, _CHUNK_CHARACTERS = 256, 100_000


@dataclass(frozen=True, kw_only=True)
class Task:
    model: str
    collection: Collection
    form: Format
    spans_key: str | None = None
    threshold: float | None = None
    skip_bad: bool = False
    gpu_id: int = -1


class Tagged(NamedTuple):
    records: list[Any]  # as `encode` returns them
    faults: list[str]  # of those that were skipped


def cut_chunks(records: Iterable[Record], text_field: str) -> Iterator[list[Record]]:
    chunk, characters = [], 0
    for record in records:
        chunk.append(record)
        characters += len(str(record.fields.get(text_field)))
        if len(chunk) == _CHUNK_RECORDS or characters >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


class Tagger:
    def __init__(self, task: Task):
        self.task = task
        self.nlp = load_pipeline(task.model, task.gpu_id)
        pipe = find_pnrnet(self.nlp, task.spans_key)
        self.spans_key = task.spans_key or (pipe.spans_key if pipe else "sc")
        if task.threshold is not None:
            if pipe is None:
                raise InputError(f"{task.model}: --threshold needs a pnrnet component.")
            pipe.threshold = task.threshold

    def tag(self, chunk: list[Record]) -> Tagged:
        tagged = Tagged([], [])
        # Without this, the vocabulary keeps every word that it has ever seen.
        with self.nlp.memory_zone():
            pairs = []
            for record in chunk:
                try:
                    pairs.append((self._make_doc(record), record))
                except ValueError as error:
                    self._refuse(record, error, tagged)
            docs = self.nlp.pipe((doc for doc, _ in pairs), batch_size=_CHUNK_RECORDS)
            for doc, (_, record) in zip(docs, pairs, strict=True):
                self._encode(record, doc, tagged)
        return tagged

    def _make_doc(self, record: Record) -> Doc:
        key = self.task.collection.text_field
        if record.fault:
            raise InputError(record.fault)
        if not isinstance(text := record.fields.get(key), str):
            raise InputError(f'expected a string under "{key}". --text-field names another key.')
        if len(text) > self.nlp.max_length:
            raise InputError(f"its text is over {self.nlp.max_length:,} characters. Divide it.")
        if record.doc is None:
            return self.nlp.make_doc(text)
        doc = Doc(self.nlp.vocab).from_bytes(record.doc)
        set_aside(doc.spans, self.spans_key)
        return doc

    def _encode(self, record: Record, doc: Doc, tagged: Tagged) -> None:
        task = self.task
        if self.spans_key not in doc.spans:
            raise InputError(f"{task.model}: it writes nothing to doc.spans[{self.spans_key!r}].")
        keys = {"spans_key": self.spans_key, "text_field": task.collection.text_field}
        try:
            tagged.records.append(encode(record, doc, task.form, **keys))
        except (TypeError, ValueError, OverflowError) as error:
            self._refuse(record, f"a field cannot be written as {task.form}: {error}", tagged)

    def _refuse(self, record: Record, cause: object, tagged: Tagged) -> None:
        fault = f"{record.place}: {cause}"
        if not self.task.skip_bad:
            raise InputError(f"{fault} --skip-bad passes over such records.")
        tagged.faults.append(fault)

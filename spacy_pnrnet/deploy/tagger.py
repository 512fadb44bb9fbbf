"""One loaded pipeline, turning chunks of records into tagged ones."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..data.annotations.attributes import Value
from ..data.annotations.span_groups import mentions
from ..data.corpus.docs import keep_fields, make_text_doc
from ..data.formats.general.docbin import pack_doc
from ..data.records.options import Format
from ..data.records.output import set_aside
from ..data.records.record import Annotation, Record
from ..errors import InputError
from ..pipeline.device import share_gpu_with_spacy
from ..pipeline.loading import choose_spans_key, find_pnrnet, load_pipeline, require_redactable
from .inputs import Collection
from .redaction import Redaction

_CHUNK_RECORDS, _CHUNK_CHARACTERS = 256, 100_000
_MOST_KEPT_WORDS = 30_000


@dataclass(frozen=True, kw_only=True)
class Task:
    model: str
    collection: Collection
    form: Format
    spans_key: str | None = None
    threshold: float | None = None
    skip_bad: bool = False
    gpu_id: int = -1
    is_sharded: bool = False
    redaction: Redaction | None = None


class Tagged(NamedTuple):
    records: list[Record]
    faults: list[str]  # a message for each skipped record
    labels: tuple[str, ...] = ()  # all that the pipeline knows
    attributes: Mapping[str, Sequence[Value]] = {}
    promise: str = ""  # in redaction, the certified recall or that there is none


def cut_chunks(records: Iterable[Record]) -> Iterator[list[Record]]:
    chunk, characters = [], 0
    for record in records:
        chunk.append(record)
        characters += len(record.text)
        if len(chunk) == _CHUNK_RECORDS or characters >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


class Tagger:
    def __init__(self, task: Task, nlp: Language | None = None):
        self.task = task
        share_gpu_with_spacy(task.gpu_id)
        self.nlp = nlp or load_pipeline(task.model, task.gpu_id)
        self.pipe = find_pnrnet(self.nlp, task.spans_key)
        self.spans_key = choose_spans_key(self.nlp, task.spans_key)
        if task.threshold is not None:
            if self.pipe is None:
                raise InputError(f"{task.model}: --threshold needs a pnrnet component.")
            self.pipe.threshold, self.pipe.label_thresholds = task.threshold, {}
        if task.redaction:
            require_redactable(self.nlp, task.redaction.labels)

    def tag(self, chunk: list[Record]) -> Tagged:
        tagged = Tagged([], [], *((self.pipe.labels, self.pipe.attributes) if self.pipe else ()))
        # Without a memory zone, the vocabulary keeps every word that it has ever seen.
        # The first texts run without one, since the tokenizer caches no words inside a zone.
        is_early = len(self.nlp.vocab) < _MOST_KEPT_WORDS
        with nullcontext() if is_early else self.nlp.memory_zone():
            pairs = []
            for record in chunk:
                if record.skipped:
                    tagged.faults.append(f"{record.place}: it is {record.skipped}.")
                    continue
                try:
                    pairs.append((self._make_doc(record), record))
                except InputError as error:
                    if not self.task.skip_bad:
                        raise InputError(f"{error} --skip-bad passes over such records.") from None
                    tagged.faults.append(str(error))
            docs = self.nlp.pipe((doc for doc, _ in pairs), batch_size=_CHUNK_RECORDS)
            for (_, record), doc in zip(pairs, docs, strict=True):
                if self.task.redaction:
                    redacted, promise = self.task.redaction.apply(record, doc, self.spans_key)
                    tagged.records.append(redacted)
                    tagged = tagged._replace(promise=promise)
                else:
                    tagged.records.append(self._describe(record, doc))
        return tagged

    def _make_doc(self, record: Record) -> Doc:
        if record.faults:
            raise record.faults[0]
        if self.task.redaction and "\0" in record.text:  # Its names would stay legible.
            raise record.error(
                "its text has NUL characters. If it is UTF-16, pass that --encoding."
            )
        if len(record.text) > self.nlp.max_length:
            raise record.error(f"its text is over {self.nlp.max_length:,} characters. Divide it.")
        if record.doc is not None:
            doc = Doc(self.nlp.vocab).from_bytes(record.doc)
            set_aside(doc.spans, self.spans_key)
            return doc
        try:
            return make_text_doc(record, self.nlp)
        except ValueError as error:
            raise record.error(str(error)) from None

    def _describe(self, record: Record, doc: Doc) -> Record:
        """The record with its predictions, independent of the Doc and its vocabulary."""
        task = self.task
        if self.spans_key not in doc.spans:
            raise InputError(f"{task.model}: it writes nothing to doc.spans[{self.spans_key!r}].")
        if task.form is Format.SPACY and record.doc is None:
            keep_fields(doc, record)
        needs_tokens = task.form is Format.PRODIGY
        return replace(
            record,
            annotations=[Annotation.of(mention) for mention in mentions(doc, self.spans_key)],
            is_predicted=True,
            model_version=f"{self.nlp.meta['name']}-{self.nlp.meta['version']}",
            tokens=[(t.idx, t.idx + len(t)) for t in doc] if needs_tokens else None,
            doc=pack_doc(doc) if task.form is Format.SPACY else None,
        )

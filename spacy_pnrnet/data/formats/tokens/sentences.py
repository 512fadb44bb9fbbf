"""Records from formats that count in tokens, a sentence at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from ...records.record import Annotation, Record, RecordError

# A "document" with more words than this is really a corpus, and is split into sentences.
_MAX_DOCUMENT_WORDS = 10_000


class Sentence(NamedTuple):
    name: str
    words: Sequence[str]
    annotations: Sequence[Annotation]  # with offsets in tokens, from the sentence's start
    document: Any = None
    fields: Mapping[str, Any] = {}
    faults: Sequence[RecordError] = ()


def join_sentences(path: Path, sentences: Iterable[Sentence]) -> Iterator[Record]:
    """One record per document's consecutive sentences, or per sentence if it has no document."""
    for document, group in groupby(sentences, key=lambda sentence: sentence.document):
        run = list(group)
        if document is not None and sum(len(s.words) for s in run) <= _MAX_DOCUMENT_WORDS:
            yield make_record(path, run)
        else:
            yield from (make_record(path, [sentence]) for sentence in run)


def make_record(path: Path, sentences: Sequence[Sentence]) -> Record:
    words = [word for sentence in sentences for word in sentence.words]
    starts = list(accumulate((len(word) + 1 for word in words), initial=0))
    firsts = list(accumulate((len(sentence.words) for sentence in sentences), initial=0))[:-1]
    annotations, faults = [], []
    for first, sentence in zip(firsts, sentences, strict=True):
        faults += [RecordError(path, sentence.name, cause) for cause in _find_faults(sentence)]
        faults += sentence.faults
        for span in () if faults else sentence.annotations:
            ranges = ((starts[first + a], starts[first + b] - 1) for a, b in span.fragments)
            annotations.append(replace(span, fragments=tuple(ranges)))
    return Record(
        path=path,
        name=sentences[0].name if len(sentences) == 1 else f"from {sentences[0].name}",
        text=" ".join(words),
        annotations=annotations,
        faults=faults,
        fields=sentences[0].fields,
        tokens=[(start, stop - 1) for start, stop in pairwise(starts)],
        sentence_starts=[starts[first] for first in firsts],
    )


def _find_faults(sentence: Sentence) -> Iterator[str]:
    if not all(sentence.words):
        yield "a token is empty."
    size = len(sentence.words)
    for span in sentence.annotations:
        in_order = all(0 <= start <= end <= size for start, end in span.fragments)
        if not in_order or (span.start == span.end and not span.dropped):
            yield f"{span} is not a range of the sentence's {size} tokens."

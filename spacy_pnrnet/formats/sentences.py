"""Records from formats that count in tokens, a sentence at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from .record import Annotation, Record, RecordError

# More than this under one name is a corpus, and the name no document's.
_MAX_DOCUMENT_WORDS = 10_000


class Sentence(NamedTuple):
    name: str
    words: Sequence[str]
    annotations: Sequence[Annotation]  # in words of the sentence
    document: Any = None
    fields: Mapping[str, Any] = {}


def join_sentences(path: Path, sentences: Iterable[Sentence]) -> Iterator[Record]:
    """A record for each run of sentences from one document, and for each from none."""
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
    annotations = []
    for first, sentence in zip(firsts, sentences, strict=True):
        size = len(sentence.words)
        if not all(isinstance(word, str) and word for word in sentence.words):
            raise RecordError(path, sentence.name, "a token is empty.")
        for span in sentence.annotations:
            in_order = all(0 <= a <= b <= size for a, b in [span[:2], *span.gaps])
            if not in_order or (span.start == span.end and not span.dropped):
                cause = f"{span} is not a range of the sentence's {size} tokens."
                raise RecordError(path, sentence.name, cause)
            gaps = tuple((starts[first + a] - 1, starts[first + b]) for a, b in span.gaps)
            start, end = starts[first + span.start], starts[first + span.end] - 1
            annotations.append(span._replace(start=start, end=end, gaps=gaps))
    return Record(
        path=path,
        name=sentences[0].name if len(sentences) == 1 else f"from {sentences[0].name}",
        text=" ".join(words),
        annotations=annotations,
        fields=sentences[0].fields,
        tokens=[(start, stop - 1) for start, stop in pairwise(starts)],
        sentence_starts=[starts[first] for first in firsts],
    )

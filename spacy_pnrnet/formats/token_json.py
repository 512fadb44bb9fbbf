"""The JSON that nested NER papers pass round. Its variants differ as the table says."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .json_item import Item
from .options import Options
from .record import Annotation, Record
from .sentences import Sentence, join_sentences, make_record


class _Shape(NamedTuple):
    words: str
    spans: str
    label: str = "type"
    document: str | None = None  # the key that names a sentence's document
    is_document: bool = False  # whether words and spans are listed for each of its sentences
    inclusive_end: bool = False
    counts_in_document: bool = False


_SHAPES = {
    "Locate and Label": _Shape("tokens", "entities", document="org_id"),
    "CNN-NER": _Shape("tokens", "entity_mentions", "entity_type", document="doc_id"),
    "W2NER": _Shape("sentence", "ner"),
    "DyGIE++": _Shape(
        "sentences", "ner", is_document=True, inclusive_end=True, counts_in_document=True
    ),
    "biaffine-ner": _Shape("sentences", "ners", is_document=True, inclusive_end=True),
}


def is_token_json(item: Item) -> bool:
    return _find_shape(item) is not None


def read_token_json(items: Sequence[Item], options: Options) -> Iterator[Record]:
    sentences: list[Sentence] = []
    for item in items:
        shape = _find_shape(item)
        if shape is None:
            pairs = "; ".join(f'"{s.words}" and "{s.spans}"' for s in _SHAPES.values())
            raise item.error(f"expected lists under one of these pairs of keys: {pairs}.")
        words, spans = item.data[shape.words], item.data[shape.spans]
        if not shape.is_document:
            sentences.append(_read_sentence(item, shape, item.name, words, spans, 0))
        elif len(words) != len(spans):
            raise item.error(f"it has {len(words)} sentences, and {len(spans)} lists of spans.")
        elif words:
            yield make_record(item.path, list(_read_document(item, shape, words, spans)))
    if sentences:
        yield from join_sentences(items[0].path, sentences)


def _find_shape(item: Item) -> _Shape | None:
    for shape in _SHAPES.values():
        if all(isinstance(item.data.get(key), list) for key in (shape.words, shape.spans)):
            return shape
    return None


def _read_document(item: Item, shape: _Shape, words: list, spans: list) -> Iterator[Sentence]:
    origin = 0
    for number, pair in enumerate(zip(words, spans, strict=True), start=1):
        yield _read_sentence(item, shape, f"{item.name}, sentence {number}", *pair, origin)
        origin += len(pair[0]) * shape.counts_in_document


def _read_sentence(
    item: Item, shape: _Shape, name: str, words: Any, spans: Any, origin: int
) -> Sentence:
    has_words = isinstance(words, list) and all(isinstance(word, str) for word in words)
    if not has_words or not isinstance(spans, list):
        raise item.error("a sentence needs a list of strings, and a list of spans.")
    annotations = [_read_span(item, shape, span, origin) for span in spans]
    document = item.data.get(shape.document) if shape.document else None
    return Sentence(name, words, annotations, document, item.record().fields)


def _read_span(item: Item, shape: _Shape, data: Any, origin: int) -> Annotation:
    match data:
        case {"index": [_, *_] as index, "type": str(label)} if {*map(type, index)} == {int}:
            fragments = [(i, i + 1) for i in set(index)]
            span = Annotation.of_fragments(fragments, label)
            return span._replace(gaps=tuple((a, b) for a, b in span.gaps if a < b))
    span = item.span(data, ("start", "end", shape.label))
    return Annotation(span.start - origin, span.end - origin + shape.inclusive_end, span.label)

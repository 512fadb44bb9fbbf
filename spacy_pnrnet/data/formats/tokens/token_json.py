"""Tokenized JSON: spans with token offsets (nested NER papers, GLiNER), or one tag per token."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ...records.item import Item
from ...records.offsets import NOT_INCLUSIVE
from ...records.options import Options, Unit
from ...records.record import Annotation, Record, RecordError, bad_record
from .sentences import Sentence, join_sentences, make_record
from .tags import OUTSIDE, TAGS, as_bio, decode_tags, split_tags, without_iob1_repairs


class _Shape(NamedTuple):
    words: str
    spans: str
    document: str | None = None  # the key that names a sentence's document
    is_document: bool = False  # whether words and spans are listed for each of its sentences
    inclusive_end: bool = False
    counts_in_document: bool = False


_SHAPES = {
    "Locate and Label": _Shape("tokens", "entities", document="org_id"),
    "CNN-NER": _Shape("tokens", "entity_mentions", document="doc_id"),
    "W2NER": _Shape("sentence", "ner"),
    "GLiNER": _Shape("tokenized_text", "ner", inclusive_end=True),
    "DyGIE++": _Shape(
        "sentences", "ner", is_document=True, inclusive_end=True, counts_in_document=True
    ),
    "biaffine-ner": _Shape("sentences", "ners", is_document=True, inclusive_end=True),
}
_WORD_KEYS = ("tokens", "words")
_TAG_KEYS = ("ner_tags", "tags", "labels", "ner", "ner_labels", "label")


def is_token_json(item: Item) -> bool:
    return bool(_find_shape(item) or _find_tags(item, None))


def read_token_json(items: Iterable[Item], options: Options) -> Iterator[Record]:
    sentences: list[Sentence] = []
    for item in items:
        try:
            if item.fault:
                raise item.error(item.fault)
            shape = _find_shape(item)
            if shape and options.offsets is Unit.INCLUSIVE:
                shape = shape._replace(inclusive_end=True)
            if shape is None:
                sentences.append(_read_tags(item, options))
            elif not shape.is_document:
                words, spans = item.data[shape.words], item.data[shape.spans]
                sentences.append(_read_sentence(item, shape, item.name, words, spans, 0))
            elif document := list(_read_document(item, shape)):
                yield make_record(item.path, document)
        except RecordError as error:
            yield bad_record(error)
    if sentences:
        yield from join_sentences(item.path, without_iob1_repairs(sentences))


def words_of(item: Item) -> list[str] | None:
    """The item's tokens, in any of the known shapes, for tagging."""
    for key in (*_WORD_KEYS, *(shape.words for shape in _SHAPES.values())):
        if isinstance(words := item.data.get(key), list):
            words = [w for part in words for w in (part if isinstance(part, list) else [part])]
            return words if _are_words(words) else None
    return None


def _are_words(words: Any) -> bool:
    return isinstance(words, list) and all(isinstance(word, str) for word in words)


def _find_shape(item: Item) -> _Shape | None:
    for shape in _SHAPES.values():
        if all(isinstance(item.data.get(key), list) for key in (shape.words, shape.spans)):
            # If there is a "text", "entities" use character offsets, unless they have a "type" key.
            is_typed = any(isinstance(s, dict) and "type" in s for s in item.data[shape.spans][:1])
            is_papers = shape.spans != "entities" or is_typed
            return shape if is_papers or "text" not in item.data else None
    return None


def _find_tags(item: Item, layer: str | None) -> tuple[str, str] | None:
    """The keys of its words and of their tags."""
    words = next((key for key in _WORD_KEYS if _are_words(item.data.get(key))), None)
    for key in [layer] if layer else _TAG_KEYS:
        tags = item.data.get(key)
        if words and isinstance(tags, list) and all(isinstance(tag, str | int) for tag in tags):
            return words, key
    return None


def _read_tags(item: Item, options: Options) -> Sentence:
    if (keys := _find_tags(item, options.layer)) is None:
        pairs = "; ".join(f'"{s.words}" and "{s.spans}"' for s in _SHAPES.values())
        wanted = options.layer or _TAG_KEYS[0]
        raise item.error(f'expected lists under "tokens" and "{wanted}"; {pairs}.')
    words, given = (item.data[key] for key in keys)
    if len(words) != len(given):
        raise item.error(f"it has {len(words)} tokens, and {len(given)} tags.")
    names = dict(enumerate(options.tag_names or ()))
    if unnamed := [tag for tag in given if isinstance(tag, int) and tag not in names]:
        raise item.error(
            f"the tag {unnamed[0]} has no name. Pass --tag-names with all of them in order, as "
            "in O,B-PER,I-PER."
        )
    tags = [names[tag] if isinstance(tag, int) else tag for tag in given]
    tags = ["O" if tag in OUTSIDE else tag for tag in tags]
    if bare := [tag for tag in tags if not TAGS.fullmatch(tag)]:
        if len(bare) + tags.count("O") < len(tags):
            raise item.error(f"{bare[0]!r} is not a BIO tag.")
        tags = as_bio(tags)
    spans = decode_tags([split_tags(tag) for tag in tags])
    return Sentence(item.name, words, spans, fields=item.record(*keys).fields)


def _read_document(item: Item, shape: _Shape) -> Iterator[Sentence]:
    words, spans, origin = item.data[shape.words], item.data[shape.spans], 0
    if len(words) != len(spans):
        raise item.error(f"it has {len(words)} sentences, and {len(spans)} lists of spans.")
    for number, pair in enumerate(zip(words, spans, strict=True), start=1):
        yield _read_sentence(item, shape, f"{item.name}, sentence {number}", *pair, origin)
        origin += len(pair[0]) * shape.counts_in_document


def _read_sentence(
    item: Item, shape: _Shape, name: str, words: Any, spans: Any, origin: int
) -> Sentence:
    if not _are_words(words) or not isinstance(spans, list):
        raise item.error("a sentence needs a list of strings, and a list of spans.")
    annotations = [_read_span(item, shape, span, words, origin) for span in spans]
    document = item.data.get(shape.document) if shape.document else None
    # Drop other lists, which describe one sentence's tokens and not the whole record.
    fields = {key: value for key, value in item.data.items() if not isinstance(value, list)}
    return Sentence(name, words, annotations, document, fields)


def _read_span(item: Item, shape: _Shape, data: Any, words: list[str], origin: int) -> Annotation:
    match data:
        case {"index": [_, *_] as index, "type": str(label)} if {*map(type, index)} == {int}:
            firsts = sorted(i for i in set(index) if i - 1 not in index)
            stops = sorted(i + 1 for i in set(index) if i + 1 not in index)
            return Annotation(tuple(zip(firsts, stops, strict=True)), label)
    span = item.span(data)
    start, end = span.start - origin, span.end - origin
    if shape.inclusive_end and span.text and span.text == " ".join(words[start:end]):
        raise item.error(f"{span} {NOT_INCLUSIVE}")
    return replace(span, fragments=((start, end + shape.inclusive_end),), text=None)

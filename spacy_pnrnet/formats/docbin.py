"""spaCy's DocBin, with gold in `doc.ents` or under any key of `doc.spans`."""

import zlib
from collections.abc import Iterator, Sequence

from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

from ..errors import InputError
from .options import Options
from .record import Annotation, Record
from .sources import Source

_ENTS = "ents"


def read_docbin(source: Source, options: Options) -> Iterator[Record]:
    try:
        docs = list(DocBin(store_user_data=True).from_bytes(source.load()).get_docs(Vocab()))
    except (ValueError, KeyError, zlib.error) as error:
        raise InputError(f"{source.path}: cannot be read as a DocBin. {error}") from None
    filled = sorted({layer for doc in docs for layer, spans in _layers(doc).items() if spans})
    layer = options.layer or (filled[0] if len(filled) == 1 else options.spans_key)
    if filled and layer not in filled:
        raise InputError(
            f"{source.path}: it has spans under {', '.join(filled)}. Pass --layer to choose one."
        )
    for number, doc in enumerate(docs, start=1):
        spans = _layers(doc).get(layer)
        gold = [Annotation(span.start_char, span.end_char, span.label_) for span in spans or ()]
        has_sentences = len(doc) and doc.has_annotation("SENT_START")
        yield Record(
            path=source.path,
            name=f"Doc {number}",
            text=doc.text,
            annotations=None if spans is None else gold,
            fields=doc.user_data,
            # spaCy itself retokenizes any other Doc.
            tokens=[(t.idx, t.idx + len(t)) for t in doc] if doc.has_unknown_spaces else None,
            sentence_starts=[s.start_char for s in doc.sents] if has_sentences else None,
        )


def _layers(doc: Doc) -> dict[str, Sequence[Span]]:
    layers: dict[str, Sequence[Span]] = {_ENTS: doc.ents} if doc.has_annotation("ENT_IOB") else {}
    return layers | {key: list(spans) for key, spans in doc.spans.items()}

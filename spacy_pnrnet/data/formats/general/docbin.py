"""spaCy's DocBin, with gold in `doc.ents` or under any key of `doc.spans`."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

from ...annotations.span_groups import (
    dropped_mentions,
    ents_as_mentions,
    get_coverage,
    is_gold,
    mentions,
)
from ...records.options import Options
from ...records.output import Output
from ...records.record import WHOLE_FILE, Annotation, Record, RecordError
from ...records.sources import Source

_ENTS = "ents"
# Keys in `Doc.user_data` for the file and record that a Doc was read from.
ORIGIN: Any = ("pnrnet.origin", "place")
SOURCE: Any = ("pnrnet.origin", "source")


def _load_docs(source: Source) -> Iterator[Doc]:
    try:
        return DocBin(store_user_data=True).from_bytes(source.load()).get_docs(Vocab())
    except (ValueError, KeyError, TypeError, zlib.error) as error:
        raise source.error(f"cannot be read as a DocBin. {error}") from None


def read_docbin(source: Source, options: Options) -> Iterator[Record]:
    return read_docs(source.path, list(_load_docs(source)), options)


def read_docbin_texts(source: Source, options: Options) -> Iterator[Record]:
    for number, doc in enumerate(_load_docs(source), start=1):
        exported = doc.to_json()
        fields = {key: exported[key] for key in ("ents", "cats", "spans") if exported.get(key)}
        record = Record(path=source.path, name=f"Doc {number}", text=doc.text, doc=doc.to_bytes())
        yield replace(record, fields=fields | _fields_of(doc))


def read_docs(path: Path, docs: list[Doc], options: Options) -> Iterator[Record]:
    filled = {key for doc in docs for key, spans in doc.spans.items() if spans}
    filled.update(_ENTS for doc in docs if doc.ents)
    layer = options.layer or (min(filled) if len(filled) == 1 else options.spans_key)
    if filled and layer not in filled:
        cause = f"it has spans under {', '.join(sorted(filled))}. Pass --layer to choose one."
        raise RecordError(path, WHOLE_FILE, cause)
    return (_gold_record(path, number, doc, layer) for number, doc in enumerate(docs, start=1))


def _gold_record(path: Path, number: int, doc: Doc, layer: str) -> Record:
    record = doc_record(path, number, doc, layer)
    group = doc.spans.get(layer, doc.ents)
    details = _span_details(doc, group)
    spans = [replace(s, details=details.get((s.start, s.end, s.label), {})) for s in record.spans]
    # We save "spans" next to our scores. Scores without it are another component's, e.g. spancat's.
    attrs = getattr(group, "attrs", {})
    is_foreign = "scores" in attrs and "spans" not in attrs
    is_reviewed = is_foreign or not record.is_predicted
    return replace(record, annotations=record.annotations and spans, is_reviewed=is_reviewed)


def _span_details(doc: Doc, spans: Iterable[Span]) -> dict[tuple[int, int, str], dict[str, Any]]:
    """Each Span's `id_` and the values of its extensions, where it has any."""
    extensions: defaultdict[tuple[Any, ...], dict[str, Any]] = defaultdict(dict)
    for key, value in doc.user_data.items():
        if isinstance(key, tuple) and key[:1] == ("._.",):
            extensions[key[2:4]][key[1]] = value
    details = {}
    for span in spans:
        place = span.start_char, span.end_char
        if own := extensions[place] | ({"id": span.id_} if span.id else {}):
            details[*place, span.label_] = own
    return details


def doc_record(path: Path, number: int, doc: Doc, layer: str) -> Record:
    found, coverage = None, get_coverage(doc, layer)
    if layer in doc.spans:
        found = [Annotation.of(mention) for mention in mentions(doc, layer)]
        found += [Annotation.of(m, has_no_span=True) for m in dropped_mentions(doc, layer)]
    elif layer == _ENTS and doc.has_annotation("ENT_IOB"):
        found = [Annotation.of(mention) for mention in ents_as_mentions(doc)]
    has_sentences = len(doc) and doc.has_annotation("SENT_START")
    tokens = [(token.idx, token.idx + len(token)) for token in doc]
    return Record(
        path=path,
        name=f"Doc {number}",
        origin=doc.user_data.get(ORIGIN),
        text=doc.text,
        annotations=found and [span for span in found if span.label not in coverage.taught],
        coverage=replace(coverage, taught=frozenset()),
        source=doc.user_data.get(SOURCE),
        is_predicted=layer in doc.spans and not is_gold(doc, layer),
        fields=_fields_of(doc),
        # As in spaCy's training, only a Doc built from words keeps its tokens.
        tokens=tokens if doc.has_unknown_spaces else None,
        token_edges=frozenset(edge for token in tokens for edge in token),
        sentence_starts=[s.start_char for s in doc.sents] if has_sentences else None,
    )


def _fields_of(doc: Doc) -> dict[str, Any]:
    """The Doc's `user_data` with string keys, and the values of its Doc-level extensions."""
    fields = {key: value for key, value in doc.user_data.items() if isinstance(key, str)}
    extensions = (key for key in doc.user_data if isinstance(key, tuple) and key[2:] == (None,) * 2)
    return fields | {key[1]: doc.user_data[key] for key in extensions}


def pack_doc(doc: Doc) -> bytes:
    """Serialize a Doc for `Record.doc`, which `write_docbin` needs."""
    return DocBin(store_user_data=True, docs=[doc]).to_bytes()


def write_docbin(records: Iterable[Record], output: Output) -> None:
    docs = DocBin(store_user_data=True)
    for record in records:
        docs.merge(DocBin(store_user_data=True).from_bytes(record.doc or b""))
    docs.to_disk(output.path)

"""`read`, `write` and `to_json`: between files and Docs."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from spacy.tokens import Doc

from .data.annotations.attributes import AttributeUse
from .data.corpus.convert import Summary, describe_samples, make_docs, require_gold
from .data.corpus.loading import DOCS, Data, load_data, name_of
from .data.corpus.preparing import prepare
from .data.formats.general.docbin import doc_record, pack_doc
from .data.formats.general.jsonl import describe_record
from .data.formats.writing import WRITERS, describe_losses, format_of, require_free, writing
from .data.records import json_files
from .data.records.conversion_report import recorded_options
from .data.records.options import Format, Options, TokenizerKind
from .data.records.record import Record
from .data.tokenizer import blank
from .errors import InputError
from .util.options import with_keywords


@with_keywords(Options)
def read(path: Data, **options: Any) -> list[Doc]:
    """Read annotated data. It prints sample mentions, and what was repaired or left out.

    path: A file, folder or archive, in any supported format, or a `datasets.Dataset`.
    RETURNS: A Doc for each text. Its annotations are in `doc.spans["sc"]`, and its id and other
        fields are in `doc.user_data`. An unannotated text has no "sc" key.
    """
    data, path = path, name_of(path)
    chosen = Options.of(**recorded_options(path) | options)
    parts, chosen = prepare({path: load_data(data, chosen)}, chosen)
    summary = Summary(path, chosen.tokenizer, samples=describe_samples(parts[path]))
    nlp = blank(chosen.lang, chosen.tokenizer is TokenizerKind.FINE)
    docs = list(make_docs(parts[path], nlp, chosen, summary))
    require_gold(summary, path)
    print(summary)
    return docs


def to_json(doc: Doc, spans_key: str = "sc") -> dict[str, Any]:
    """Convert a Doc to a dict, like a line of the JSONL that the `predict` command writes.

    doc: A tagged or annotated Doc. The string keys of `doc.user_data` become fields.
    spans_key: The key in `doc.spans` that holds the mentions.
    RETURNS: A dict with "text" and "spans", which `json.dumps` can serialize. "spans" is None
        if `doc.spans` does not have the key.
    """
    return json.loads(json_files.to_json(describe_record(doc_record(DOCS, 1, doc, spans_key))))


def write(
    docs: Iterable[Doc],
    path: str | Path,
    format: str | None = None,
    *,
    spans_key: str = "sc",
    force: bool = False,
) -> dict[str, int]:
    """Write Docs and their mentions to disk, for example to import into an annotation tool.

    docs: Tagged or annotated Docs. The string keys of `doc.user_data` become fields.
    path: A file, or for brat and INCEpTION a folder. It appears only when it is complete.
    format: "jsonl", "spacy", "csv", "brat", "doccano", "label-studio", "prodigy" or "inception".
        By default the file's suffix chooses among the first three.
    spans_key: The key in `doc.spans` that holds the mentions.
    force: Overwrite `path` if it exists. Otherwise that is an error.
    RETURNS: Counts of what was lost because the format cannot hold it. They are also printed.
    """
    if format not in (None, *Format):
        raise InputError(f"Unknown format {format!r}. Choose one of {', '.join(Format)}.")
    path = Path(path)
    form = format_of(path, Format(format) if format else None)

    def describe(number: int, doc: Doc) -> Record:
        return replace(
            doc_record(DOCS, number, doc, spans_key),
            tokens=[(token.idx, token.idx + len(token)) for token in doc],
            doc=pack_doc(doc) if form is Format.SPACY else None,
        )

    require_free(path, form, force)
    with writing(path) as output:
        records: Iterable[Record] = (describe(n, doc) for n, doc in enumerate(docs, start=1))
        if form is Format.INCEPTION:
            records = list(records)
            spans = (span for record in records for span in record.spans)
            output.add_attributes(AttributeUse(spans).counts)
        WRITERS[form].write(records, output)
    if lost := +output.lost:
        print(describe_losses(lost, form))
    return dict(lost)

"""To and from records, with no Doc between."""

from pathlib import Path
from tempfile import mkdtemp

from spacy_pnrnet.data.corpus.loading import load_records
from spacy_pnrnet.data.formats.writing import WRITERS, writing
from spacy_pnrnet.data.records.options import Format, Options
from spacy_pnrnet.data.records.record import Annotation, Record

from ..helpers import write_files


def load(path, **options):
    return [record for record in load_records([path], Options.of(**options)) if not record.skipped]


def load_files(folder, files, **options):
    return load(write_files(Path(mkdtemp(dir=folder)), files), **options)


def found(record):
    return sorted((span.text_in(record.text), span.label) for span in record.annotations)


def changes(record):
    return sorted(change.change for change in record.changes)


def write(folder, form, text, mentions, **details):
    """Returns the path, and what was lost."""
    spans = [Annotation.of(mention) for mention in mentions]
    tokens = [(i, i + 1) for i, character in enumerate(text) if character != " "]
    record = Record(path=folder, text=text, annotations=spans, tokens=tokens, **details)
    writer = WRITERS[Format(form)]
    with writing(path := folder / f"out{writer.suffix}") as output:
        for span in spans:
            output.add_attributes({name: [value] for name, value in span.attributes.items()})
        writer.write([record], output)
    return path, dict(+output.lost)

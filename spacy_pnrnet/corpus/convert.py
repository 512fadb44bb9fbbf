"""Records to a DocBin on disk, with an account of what changed on the way."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
import srsly
from spacy.tokens import DocBin
from tqdm import tqdm

from ..errors import InputError
from .docs import Change, Misaligned, make_doc
from .record import Record


@dataclass
class Summary:
    output: Path
    documents: int = 0
    sentences: int = 0  # where the source marks them
    entities: int = 0
    unannotated: int = 0
    changes: list[Change] = field(default_factory=list)

    @property
    def report_path(self) -> Path:
        return self.output.with_suffix(".report.json")

    def __str__(self) -> str:
        sentences = f"{self.sentences:,} sentences, " if self.sentences else ""
        lines = [
            f"{self.output}: {self.documents:,} documents, {sentences}{self.entities:,} entities"
        ]
        if self.unannotated:
            lines.append(f"  {self.unannotated:,} documents are unannotated, and will not train")
        counts = Counter(change.change for change in self.changes)
        lines += [f"  {count:,} {change}" for change, count in counts.most_common()]
        if counts:
            lines.append(f"  Each is listed in {self.report_path}")
        return "\n".join(lines)


def convert(
    records: Iterable[Record],
    output: Path,
    *,
    source: Path,
    lang: str = "en",
    spans_key: str = "sc",
    misaligned: Misaligned = Misaligned.WIDEN,
) -> Summary:
    """Write the DocBin and its report, or on an error neither. `source` is named in errors."""
    if output.suffix != ".spacy":
        raise InputError(f"{output}: spaCy reads a corpus only if its name ends in .spacy.")
    try:
        nlp = spacy.blank(lang)
    except ImportError as error:
        raise InputError(f"Cannot tokenize the language {lang!r}. {error}") from None
    docs = DocBin(attrs=["ORTH", "SENT_START"])
    summary = Summary(output)
    for record in tqdm(records, desc=output.name, unit=" records", leave=False, disable=None):
        doc, changes = make_doc(record, nlp, spans_key=spans_key, misaligned=misaligned)
        docs.add(doc)
        summary.documents += 1
        summary.sentences += len(record.sentence_starts or ())
        summary.entities += len(doc.spans.get(spans_key, ()))
        summary.unannotated += record.annotations is None
        summary.changes += changes
    if not summary.entities:
        raise InputError(f"{source}: found no usable spans in {summary.documents} records.")

    output.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=output.parent) as folder:
        data, report = Path(folder, "data"), Path(folder, "report")
        docs.to_disk(data)
        srsly.write_json(report, {"lang": lang, "changes": [c._asdict() for c in summary.changes]})
        data.replace(output)
        report.replace(summary.report_path)
    return summary

"""Records to DocBins on disk, with an account of what changed on the way."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
import srsly
from spacy.language import Language
from spacy.tokens import DocBin
from tqdm import tqdm

from ..errors import InputError
from ..formats.offsets import resolve_offsets
from ..formats.options import Options, TokenizerKind
from ..formats.reading import read
from ..formats.record import Change, Record
from ..tokenizer import refine_tokenizer
from .annotators import merge_annotators
from .docs import make_doc


@dataclass
class Summary:
    output: Path
    documents: int = 0
    sentences: int = 0  # where the source marks them
    entities: int = 0
    empty: int = 0
    unannotated: int = 0
    changes: list[Change] = field(default_factory=list)

    def __str__(self) -> str:
        sentences = f"{self.sentences:,} sentences, " if self.sentences else ""
        lines = [
            f"{self.output}: {self.documents:,} documents, {sentences}{self.entities:,} entities"
        ]
        if self.empty:
            lines.append(f"  {self.empty:,} documents have no entities, and will train as such")
        if self.unannotated:
            lines.append(f"  {self.unannotated:,} documents are unannotated, and will not train")
        counts = Counter(change.change for change in self.changes)
        lines += [f"  {count:,} {change}" for change, count in counts.most_common()]
        if counts:
            lines.append(f"  Each is listed in {report_path(self.output)}")
        return "\n".join(lines)


def report_path(corpus: Path) -> Path:
    return corpus.with_suffix(".report.json")


def recorded_language(corpus: Path) -> str | None:
    """The language that this DocBin was converted for, if its report is beside it."""
    report = report_path(corpus)
    return srsly.read_json(report)["lang"] if report.is_file() else None


def recorded_tokenizer(corpus: Path) -> TokenizerKind:
    """The tokenizer that this DocBin was converted for. Reports name only a chosen one."""
    report = report_path(corpus)
    name = srsly.read_json(report).get("tokenizer") if report.is_file() else None
    return TokenizerKind(name or TokenizerKind.STANDARD)


def blank(lang: str, tokenizer: TokenizerKind | None = None) -> Language:
    try:
        nlp = spacy.blank(lang)
    except ImportError as error:
        raise InputError(f"Cannot tokenize the language {lang!r}. {error}") from None
    return refine_tokenizer(nlp) if tokenizer == TokenizerKind.FINE else nlp


def load_records(paths: Sequence[Path], options: Options) -> list[Record]:
    """The records in these files and folders, with offsets resolved and annotators merged."""
    records = tqdm(read(paths, options), "Reading", unit=" records", leave=False, disable=None)
    resolved = [resolve_offsets(record, options.offsets) for record in records]
    return list(merge_annotators(resolved, options.annotators))


def convert(
    outputs: Mapping[Path, Sequence[Record]], options: Options, *, source: Path
) -> list[Summary]:
    """Write each DocBin and its report, or on an error none. `source` is named in errors."""
    nlp = blank(options.lang, options.tokenizer)
    summaries, files = [], {}
    for output, records in outputs.items():
        summary, files[output] = _convert_one(records, output, nlp, options)
        if not summary.entities:
            causes = Counter(change.change for change in summary.changes).most_common(3)
            raise InputError(
                f"{source}: found no usable spans in {summary.documents} records for {output.name}."
                + "".join(f" {count:,} {cause}." for cause, count in causes)
            )
        chosen = {"tokenizer": options.tokenizer.value} if options.tokenizer else {}
        changes = [change._asdict() for change in summary.changes]
        report = {"lang": options.lang, **chosen, "changes": changes}
        files[report_path(output)] = srsly.json_dumps(report, indent=2).encode()
        summaries.append(summary)

    folder = next(iter(outputs)).parent
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as temporary:
        for path, data in files.items():
            Path(temporary, path.name).write_bytes(data)
        for path in files:
            Path(temporary, path.name).replace(path)
    return summaries


def _convert_one(
    records: Sequence[Record], output: Path, nlp: Language, options: Options
) -> tuple[Summary, bytes]:
    docs = DocBin(attrs=["ORTH", "SENT_START"])
    summary = Summary(output)
    for record in tqdm(records, desc=output.name, unit=" records", leave=False, disable=None):
        summary.changes += record.changes
        if record.skipped:
            summary.changes.append(record.change(f"skipped: {record.skipped}"))
            continue
        try:
            doc, changes = make_doc(record, nlp, options)
        except UnicodeEncodeError as error:
            raise record.error(str(error)) from None
        docs.add(doc)
        spans = doc.spans.get(options.spans_key)
        summary.documents += 1
        if record.sentence_starts or record.find_sentences:
            summary.sentences += sum(1 for _ in doc.sents)
        summary.entities += len(spans or ())
        summary.empty += spans is not None and not spans
        summary.unannotated += spans is None
        summary.changes += changes
    return summary, docs.to_bytes()

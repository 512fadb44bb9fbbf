"""Converts records to Docs and DocBins, and reports what was changed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

from spacy.language import Language
from spacy.tokens import Doc, DocBin

from ...errors import InputError
from ...util.files import replacing, require_apart
from ...util.progress import track
from ..records.conversion_report import dump_report, recorded_options, report_path
from ..records.options import Options, TokenizerKind
from ..records.record import Change, Record, RecordError
from ..records.sources import list_files
from ..tokenizer import blank
from .docs import make_doc
from .loading import load_data, settle_faults
from .preparing import prepare
from .split.parts import PARTS, Split, split_data

_EMPTY = "have no entities, and will train as such"
_UNANNOTATED = "are unannotated, and will not train"
_PLAIN = "have no gold, and are read as unlabelled text"
_PARTIAL = "are partly annotated, so train but never score"


@dataclass
class Summary:
    name: object
    tokenizer: TokenizerKind | None = None
    report: Path | None = None
    has_labeller: bool = False  # a term list or a teacher will label unannotated texts
    documents: int = 0
    sentences: int = 0  # where the source marks them
    entities: int = 0
    kinds: Counter[str] = field(default_factory=Counter)  # of documents, such as _EMPTY
    changes: list[Change] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)
    samples: str = ""  # It quotes the text, so it is only for the console.

    def __str__(self) -> str:
        sentences = f"{self.sentences:,} sentences, " if self.sentences else ""
        lines = [
            f"{self.name}: {self.documents:,} documents, {sentences}{self.entities:,} entities"
        ]
        lines += [f"  {note}" for note in self.notes]
        if self.tokenizer is TokenizerKind.FINE:
            lines.append("  on the fine tokenizer")
        lines += [f"  {count:,} documents {kind}" for kind, count in self.kinds.items()]
        bad = [change for change in self.changes if change.change.startswith("bad: ")]
        counts = Counter(c.change for c in self.changes if not c.change.startswith("bad: "))
        lines += [f"  {count:,} {change}" for change, count in counts.most_common()]
        lines += [f"    {c.file}, {c.record}: {c.change.removeprefix('bad: ')}" for c in bad[:10]]
        if counts and self.report:
            lines.append(f"  Each is listed in {self.report}")
        return "\n".join(filter(None, [*lines, self.samples]))


def describe_samples(records: Iterable[Record]) -> str:
    """Three mentions of each label, by which a user can see that the gold was read as meant."""
    samples: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for record in records:
        for span in () if record.skipped else record.spans:
            if len(samples[span.label]) < 3:
                samples[span.label][repr(span.text_in(record.text)[:60])] = None
    return "\n".join(f"  {label}: {', '.join(samples[label])}" for label in sorted(samples))


def make_docs(
    records: Sequence[Record], nlp: Language, options: Options, summary: Summary
) -> Iterator[Doc]:
    failed = []
    for record in track(records, f"Converting {summary.name}", unit="records"):
        summary.changes += record.changes
        summary.notes.update(dict.fromkeys(record.notes))
        if record.skipped:
            summary.changes.append(record.change(f"skipped: {record.skipped}"))
            continue
        try:
            doc, changes = make_doc(record, nlp, options)
        except RecordError as error:
            failed.append(record.failed([error]))
            continue
        spans = doc.spans.get(options.spans_key)
        summary.documents += 1
        if record.sentence_starts or record.find_sentences:
            summary.sentences += sum(1 for _ in doc.sents)
        summary.entities += len(spans or ())
        if spans is None:
            summary.kinds[_PLAIN if summary.has_labeller else _UNANNOTATED] += 1
        elif record.coverage.partial or not spans:
            summary.kinds[_PARTIAL if record.coverage.partial else _EMPTY] += 1
        summary.changes += changes
        yield doc
    for skipped in settle_faults([*failed, *records], options)[: len(failed)]:
        summary.changes += [*skipped.changes, skipped.change(f"skipped: {skipped.skipped}")]


def require_gold(summary: Summary, source: Path) -> None:
    if not summary.entities and not 0 < summary.kinds[_PLAIN] == summary.documents:
        causes = Counter(change.change for change in summary.changes).most_common(3)
        raise InputError(
            f"{source}: found no usable spans in {summary.documents} records for {summary.name}."
            + "".join(f" {count:,} {cause}." for cause, count in causes)
        )


@dataclass
class Corpus:
    """Gold Docs by set (train, dev, test). The options record how they were tokenized."""

    parts: dict[str, list[Doc]]
    options: Options
    summaries: dict[str, Summary] = field(default_factory=dict)

    @classmethod
    def of(cls, split: Split, options: Options, source: Path, has_labeller: bool = False) -> Self:
        """`source` is named in errors. With `has_labeller`, there need be no gold."""
        split, options = prepare(split, options, has_labeller)
        nlp = blank(options.lang, options.tokenizer is TokenizerKind.FINE)
        corpus = cls({}, options)
        for part, records in split.items():
            summary = corpus.summaries[part] = Summary(part, options.tokenizer, None, has_labeller)
            corpus.parts[part] = list(make_docs(records, nlp, options, summary))
            require_gold(summary, source)
        summary.samples = describe_samples(chain(*split.values()))
        return corpus

    @classmethod
    def read(cls, files: Mapping[str, Path], options: Options) -> Self:
        """Load converted DocBins as they are, with the options recorded at conversion."""
        options = replace(options, **recorded_options(next(iter(files.values()))))
        vocab = blank(options.lang).vocab
        bins = {part: DocBin(store_user_data=True).from_disk(file) for part, file in files.items()}
        return cls({part: list(bins[part].get_docs(vocab)) for part in bins}, options)

    def write(self, files: Mapping[str, Path], inputs: Iterable[Path] = ()) -> list[Summary]:
        """Write every set and its report, or none on an error. Deletes files of absent sets."""
        outputs = [*files.values(), *map(report_path, files.values())]
        require_apart(outputs, [file for path in inputs for file in list_files(path)])
        contents = {}
        for part, docs in self.parts.items():
            summary, file = self.summaries.get(part) or Summary(part), files[part]
            summary.name, summary.report = file, report_path(file)
            contents[file] = pack_docs(docs)
            contents[summary.report] = dump_report(self.options, summary.changes)
        with ExitStack() as stack:
            for path, data in contents.items():
                stack.enter_context(replacing(path)).write_bytes(data)
        for path in set(outputs) - contents.keys():
            path.unlink(missing_ok=True)
        return list(self.summaries.values())


def pack_docs(docs: Iterable[Doc]) -> bytes:
    return DocBin(["ORTH", "SENT_START"], store_user_data=True, docs=docs).to_bytes()


def part_files(folder: Path) -> dict[str, Path]:
    return {part: folder / f"{part}.spacy" for part in PARTS}


def convert_data(
    source: Path, output: Path, *, group: str | None = None, **given: Any
) -> list[Summary]:
    """To one .spacy file, or to a folder of train, dev and test."""
    options = Options.of(**given)
    if output.suffix == ".spacy":
        if group:
            raise InputError(f"{output}: --group is for a split. Name a folder for its parts.")
        corpus = Corpus.of({output.stem: load_data(source, options)}, options, source)
        return corpus.write({output.stem: output}, [source])
    if output.suffix and not output.is_dir():
        raise InputError(
            f"{output}: name a file that ends in .spacy, .jsonl or .csv, or a folder for a split, "
            "or pass --output-format."
        )
    split = split_data(source, options, group, hold_out=True)
    return Corpus.of(split, options, source).write(part_files(output), [source])

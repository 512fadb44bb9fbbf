"""Score a pipeline on gold, leaving out what it was trained on."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch
from tqdm import tqdm

from ..annotations.attributes import keep_attributes
from ..annotations.mentions import Mention
from ..annotations.span_groups import ents_as_mentions, gold_mentions, mentions
from ..corpus.attribute_choice import count_attributes
from ..corpus.docs import make_doc, make_text_doc
from ..corpus.preparing import settle_gold
from ..corpus.records import Data, load_data, name_of
from ..digests import text_digest
from ..errors import InputError
from ..files import require_apart, write_text
from ..pipeline.loading import find_pnrnet, list_pnrnets, load_pipeline
from ..records.options import Misaligned, Options
from ..records.record import Record
from .bootstrap import f1_interval, gain_interval
from .breakdown import Breakdown
from .mistakes import Mistakes
from .pages import render_report

Model = Language | str | Path


def open_model(model: Model, gpu_id: int = -1) -> Language:
    return model if isinstance(model, Language) else load_pipeline(model, gpu_id)


def name_model(model: Model) -> str:
    return f"{model.lang}_{model.meta['name']}" if isinstance(model, Language) else str(model)


def input_paths(*given: object) -> list[Path]:
    return [Path(each) for each in given if isinstance(each, str | Path)]


def trained_on(nlp: Language) -> set[bytes]:
    return set().union(*(pipe.trained_on for pipe in list_pnrnets(nlp).values()))


def load_gold(data: Data, options: Options) -> tuple[list[Record], list[Record]]:
    """The records that people annotated, and the others."""
    (records,) = settle_gold({"": load_data(data, options)}, options).values()

    def is_gold(record: Record) -> bool:
        return (
            record.annotations is not None and not record.skipped and record.coverage.is_by_people
        )

    if not any(map(is_gold, records)):
        raise InputError(f"{name_of(data)}: it has no gold. Its texts are unannotated.")
    return list(filter(is_gold, records)), [record for record in records if not is_gold(record)]


def tag_records(
    nlp: Language, records: Sequence[Record], spans_key: str
) -> Iterator[tuple[Record, Doc, list[Mention]]]:
    """With what any pipeline that writes spans or `doc.ents` finds in each."""
    sets_ents = any("doc.ents" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names)
    counted = tqdm(records, unit=" docs", leave=False, disable=None)
    docs = nlp.pipe(make_text_doc(record, nlp) for record in counted)
    for record, doc in zip(records, docs, strict=True):
        if spans_key not in doc.spans and not sets_ents:
            raise InputError(f"The pipeline writes nothing to doc.spans[{spans_key!r}].")
        yield (
            record,
            doc,
            mentions(doc, spans_key) if spans_key in doc.spans else ents_as_mentions(doc),
        )


def evaluate(
    model: Language | str | Path,
    data: Data,
    *,
    output: str | Path | None = None,
    html: str | Path | None = None,
    compare: Language | str | Path | None = None,
    include_trained: bool = False,
    spans_key: str | None = None,
    gpu_id: int = -1,
    **reading: Any,
) -> dict[str, Any]:
    """Score a pipeline by exact characters and label.

    model: A pipeline that writes spans or `doc.ents`, or its folder or package name.
    data: Gold: Docs, or a file, folder or archive in any format that `read` takes.
    output: A JSON file to save the scores in.
    html: A page to write the error report to.
    compare: A second pipeline, to score on the same documents.
    include_trained: Also score the documents that a pipeline was trained on.
    spans_key: Where the pipeline writes. By default its pnrnet's key, or else "sc".
    gpu_id: The GPU to load a named pipeline on, or -1 for the CPU.
    reading: The options of `read`.
    RETURNS: The scores, overall and by label, length, nesting, depth and attribute.
    """
    output, html = (Path(path) if path else None for path in (output, html))
    require_apart([output, html], input_paths(model, compare, data))
    nlp = open_model(model, gpu_id)
    other = None if compare is None else open_model(compare, gpu_id)
    pipe = find_pnrnet(nlp, spans_key)
    spans_key = spans_key or (pipe.spans_key if pipe else "sc")
    options = replace(Options.of(**reading), spans_key=spans_key, misaligned=Misaligned.SPLIT)
    annotated, unannotated = load_gold(data, options)
    if not (records := [record for record in annotated if record.coverage.can_score]):
        raise InputError(f"{name_of(data)}: its gold is partial, so no score on it can be trusted.")
    partial = len(annotated) - len(records)

    known = trained_on(nlp) | (trained_on(other) if other else set())
    unseen = [record for record in records if text_digest(record.text) not in known]
    seen = len(records) - len(unseen)
    records = records if include_trained or not unseen else unseen
    unscored = _unannotated_labels(nlp, records)
    use = count_attributes(records)
    attributes = use.classes(pipe.attributes if pipe else ())

    final, proposed, mistakes = Breakdown(), Breakdown(), Mistakes()
    for batch in minibatch(tag_records(nlp, records, spans_key), nlp.batch_size):
        docs = [doc for _, doc, _ in batch]
        proposals = pipe.propose(docs) if pipe else [[]] * len(docs)
        for (record, doc, found), first in zip(batch, proposals, strict=True):
            reference, _ = make_doc(record, nlp, options)
            gold, found = (
                keep_attributes(_scored(side, record, unscored), attributes.__contains__)
                for side in (gold_mentions(reference, spans_key), found)
            )
            final.add(reference, gold, found)
            mistakes.add(describe_record(record), reference, gold, found)
            kept = _scored([span.to_mention(doc) for span in first], record, unscored)
            proposed.add(reference, gold, kept)
    scores = {
        "documents": len(records),
        "unannotated_documents": sum(not record.skipped for record in unannotated),
        "partial_documents": partial,
        "documents_with_some_labels": sum(
            not all(map(record.coverage.is_annotated, pipe.labels if pipe else ()))
            for record in records
        ),
        "skipped_records": sum(bool(record.skipped) for record in unannotated),
        "trained_on_documents": {"scored": len(records) - len(unseen), "found": seen},
        "unannotated_labels": sorted(unscored),
        "f1_interval": f1_interval(final.by_document),
        **final.to_dict(),
        "proposals": proposed.to_dict() if pipe and pipe.makes_proposals else None,
    }
    if other is not None:
        scores["compared"] = _compare(other, records, options, final, unscored)
    if output is not None:
        write_text(output, json.dumps(scores, indent=2))
    if html is not None:
        title = f"{name_model(model)} on {name_of(data)}"
        write_text(html, render_report(title, scores, mistakes))
    return scores


def describe_record(record: Record) -> str:
    identity = record.fields.get("id")
    return record.place + ("" if identity is None else f" (id {identity})")


def _scored(found: Sequence[Mention], record: Record, unscored: set[str]) -> list[Mention]:
    return [m for m in record.coverage.annotated(found) if m.label not in unscored]


def _unannotated_labels(nlp: Language, records: Sequence[Record]) -> set[str]:
    """Those that only machines taught it, if this gold does not use them either."""
    kept = set(nlp.meta.get("training", {}).get("taught_labels", ()))
    return kept - {span.label for record in records for span in record.annotations or ()}


def _compare(
    other: Language,
    records: Sequence[Record],
    options: Options,
    ours: Breakdown,
    unscored: set[str],
) -> dict[str, Any]:
    pipe, theirs = find_pnrnet(other), Breakdown()
    for record, _, found in tag_records(
        other, records, pipe.spans_key if pipe else options.spans_key
    ):
        reference, _ = make_doc(record, other, options)
        gold = _scored(gold_mentions(reference, options.spans_key), record, unscored)
        theirs.add(reference, gold, _scored(found, record, unscored))
    overall = theirs.to_dict()["overall"]
    return {
        "overall": overall,
        "gain": ours.to_dict()["overall"]["f"] - overall["f"],
        "gain_interval": gain_interval(ours.by_document, theirs.by_document),
    }

"""Score a pipeline on gold, leaving out what it was trained on."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from ..data.annotations.attributes import keep_attributes
from ..data.annotations.label_choice import read_label_rules
from ..data.annotations.mentions import Mention
from ..data.annotations.span_groups import get_coverage, gold_mentions, predicted_mentions
from ..data.corpus.docs import make_doc, make_text_doc
from ..data.corpus.loading import Data, load_data, name_of
from ..data.corpus.preparing import settle_gold
from ..data.corpus.repair.attribute_choice import count_attributes
from ..data.records.options import Misaligned, Options
from ..data.records.record import Record
from ..errors import InputError
from ..lexicon.lexicon import Lexicon
from ..model.seen import SeenTexts
from ..pipeline.loading import (
    choose_spans_key,
    find_pnrnet,
    load_pipeline,
    require_redactable,
    seen_by,
)
from ..pipeline.recognizer.hiding import NO_PROMISE, RedactionPlan
from ..util.files import require_apart, write_text
from ..util.options import split_names
from ..util.progress import track
from .bootstrap import f1_interval, gain_interval
from .breakdown import Breakdown
from .curves import LOWEST_SCORE, Curves
from .leaks import Leaks
from .mistakes import Mistakes
from .pages import render_report
from .threshold import lowered_threshold

Model = Language | str | Path
# Records have been read and repaired already.
Gold = Data | Iterable[Record]
LookUp = Callable[[Doc], Sequence[Mention]]
Trial = tuple[Language, Gold, LookUp | None]


def open_model(model: Model, gpu_id: int = -1) -> Language:
    return model if isinstance(model, Language) else load_pipeline(model, gpu_id)


def name_model(model: Model) -> str:
    """A loaded pipeline goes by its own name, or else by its folder's."""
    if not isinstance(model, Language):
        return str(model)
    if model.meta["name"] != "pipeline":  # spaCy's default
        return f"{model.lang}_{model.meta['name']}"
    return model.path.name if model.path else "the pipeline"


def _name_trial(model: Model, data: Gold) -> str:
    return f"{name_model(model)} on {data}" if isinstance(data, str | Path) else name_model(model)


def input_paths(*given: object) -> list[Path]:
    return [Path(each) for each in given if isinstance(each, str | Path)]


def load_gold(data: Gold, options: Options) -> tuple[list[Record], list[Record]]:
    """The records that people annotated, and the others. Docs raise no questions."""
    is_named = isinstance(data, str | Path)
    given: Any = data if isinstance(data, str | Path) else list(data)
    if is_named or not any(isinstance(each, Record) for each in given):
        given = load_data(given, options)
    (records,) = settle_gold({"": given}, options, asks=is_named).values()

    def is_gold(record: Record) -> bool:
        return (
            record.annotations is not None and not record.skipped and record.coverage.is_by_people
        )

    if not any(map(is_gold, records)):
        raise InputError(f"{name_of(data)}: it has no gold. Its texts are unannotated.")
    return list(filter(is_gold, records)), [record for record in records if not is_gold(record)]


def tag_records(
    nlp: Language, records: Sequence[Record], spans_key: str, task: str = "Scoring"
) -> Iterator[tuple[Record, Doc, list[Mention]]]:
    """Each record, its tagged Doc, and the predicted mentions."""
    sets_ents = any("doc.ents" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names)
    # `nlp.pipe` reads a batch ahead, so its output is what shows the progress.
    docs = track(nlp.pipe(make_text_doc(record, nlp) for record in records), task, len(records))
    for record, doc in zip(records, docs, strict=True):
        if spans_key not in doc.spans and not sets_ents:
            raise InputError(f"The pipeline writes nothing to doc.spans[{spans_key!r}].")
        yield record, doc, predicted_mentions(doc, spans_key)


def evaluate(
    model: Language | str | Path,
    data: Gold,
    *,
    output: str | Path | None = None,
    html: str | Path | None = None,
    compare: Language | str | Path | None = None,
    look_up: LookUp | None = None,
    redact: str | Sequence[str] | None = None,
    include_trained: bool = False,
    spans_key: str | None = None,
    gpu_id: int = -1,
    **reading: Any,
) -> dict[str, Any]:
    """Score a pipeline. A prediction is right only if its offsets and label match exactly.

    model: A pipeline that writes spans or `doc.ents`, or its folder or package name.
    data: Annotated Docs, or a file, folder or archive in any format that `read` takes.
    output: A JSON file to save the scores in.
    html: An HTML file to write the error report to.
    compare: A second pipeline, to score on the same documents.
    look_up: A baseline to compare with: a function from a Doc to its Mentions. By default it is
        the dictionary baseline, if the pipeline keeps a term list or annotated strings.
    redact: Also score the redaction of these labels. By default those that it was trained to hide.
    include_trained: Also score the documents that a pipeline or its teacher was trained on.
    spans_key: The key in `doc.spans` to score. By default pnrnet's own, or else "sc".
    gpu_id: The GPU to use if `model` is a folder or package name, or -1 for the CPU.
    reading: Any of the options that `read` takes.
    RETURNS: A dict of scores, overall and by label, length, nesting, depth, attribute and id.
    """
    output, html = (Path(path) if path else None for path in (output, html))
    require_apart([output, html], input_paths(model, compare, data))
    nlp = open_model(model, gpu_id)
    other = None if compare is None else open_model(compare, gpu_id)
    pool = _Pool(Options.of(**reading), spans_key, include_trained, has_curves=html is not None)
    pool.add(nlp, data, look_up, other, split_names(redact))
    return pool.finish(f"Error report: {_name_trial(model, data)}", output, html)


def evaluate_pooled(
    trials: Iterable[Trial],
    folder: Path,
    *,
    title: str,
    scored_on: str,
    include_trained: bool = False,
) -> dict[str, Any]:
    """One score for several pipelines, each on its own gold, into scores.json and report.html.

    No pipeline is kept once it has been scored, so `trials` may train them one at a time.
    """
    pool = _Pool(Options(), None, include_trained, has_curves=True)
    for trial in trials:
        pool.add(*trial)
        del trial
    return pool.finish(title, folder / "scores.json", folder / "report.html", scored_on=scored_on)


def score_look_up(
    lexicon: Lexicon, docs: Iterable[Doc], spans_key: str = "sc"
) -> dict[str, Any] | None:
    """On the gold that it was built from, with each Doc's own strings left out in turn.

    None without complete gold.
    """
    scores = Breakdown()
    for doc in docs:
        if spans_key in doc.spans and (coverage := get_coverage(doc, spans_key)).can_score:
            sides = gold_mentions(doc, spans_key), lexicon.look_up(doc, leave_out_own=True)
            scores.add(doc, *map(coverage.annotated, sides))
    return _describe_baseline(scores) if scores.by_document else None


class _Tagged(NamedTuple):
    found: list[Mention]
    proposed: list[Mention] | None


class _Pool:
    """Accumulates scores, a pipeline and its gold at a time."""

    def __init__(
        self, options: Options, spans_key: str | None, include_trained: bool, has_curves: bool
    ):
        self._options = replace(options, misaligned=Misaligned.SPLIT)
        self._spans_key, self._include_trained = spans_key, include_trained
        self._final, self._mistakes = Breakdown(), Mistakes()
        self._proposals, self._look_up, self._compared = Breakdown(), Breakdown(), Breakdown()
        self._curves = Curves() if has_curves else None
        self._counts: Counter[str] = Counter()
        self._trained_on: Counter[str] = Counter()
        self._unscored: set[str] = set()
        self._leaks: dict[str, Leaks] = {}  # the pipeline's and the dictionary's, in redaction
        self._promise: dict[str, Any] = {"promise": NO_PROMISE, "min_recall": None}

    def add(
        self,
        nlp: Language,
        data: Gold,
        look_up: LookUp | None,
        other: Language | None = None,
        redact: Sequence[str] = (),
    ) -> None:
        pipe = find_pnrnet(nlp, key := choose_spans_key(nlp, self._spans_key))
        options = replace(self._options, spans_key=key)
        records = self._choose(data, options, seen_by(nlp, other), pipe.labels if pipe else ())
        _require_same_case(records, pipe.labels if pipe else (), options.labels)
        unscored = _unannotated_labels(nlp, records)
        self._unscored |= unscored
        attributes = count_attributes(records).classes(pipe.attributes if pipe else ())
        if look_up is None and pipe and pipe.lexicon is not None:
            look_up = pipe.lexicon.look_up

        require_redactable(nlp, redact)
        self._start_leaks(pipe.redaction if pipe else None, redact, look_up)

        def scored(found: Iterable[Mention], record: Record) -> list[Mention]:
            kept = (m for m in record.coverage.annotated(found) if m.label not in unscored)
            return keep_attributes(kept, attributes.__contains__)

        tagged = list(_tag_with_proposals(nlp, records, key))
        links = any(mention.kb_id for each in tagged for mention in each.found)
        theirs = None if other is None else _tag_by_own_key(other, records, key)
        golds = []
        for record, (predicted, proposed) in zip(track(records, "Comparing"), tagged, strict=True):
            reference, _ = make_doc(record, nlp, options)
            gold, found = scored(gold_mentions(reference, key), record), scored(predicted, record)
            matches = look_up(make_text_doc(record, nlp)) if look_up else []
            for leaks, hidden in zip(self._leaks.values(), (predicted, matches), strict=False):
                leaks.add(describe_record(record), reference, gold, hidden)
            golds.append(gold)
            self._final.add(reference, gold, found)
            shown = gold if links else [replace(mention, kb_id=None) for mention in gold]
            self._mistakes.add(describe_record(record), reference, shown, found)
            if proposed is not None:
                self._proposals.add(reference, gold, scored(proposed, record))
            if look_up is not None:
                self._look_up.add(reference, gold, scored(matches, record))
            if theirs is not None:
                self._compared.add(reference, gold, scored(next(theirs), record))
        if self._curves and pipe:
            with lowered_threshold(pipe, LOWEST_SCORE):
                for gold, (record, _, found) in zip(
                    golds, tag_records(nlp, records, key, "Drawing the report"), strict=True
                ):
                    self._curves.add(gold, scored(found, record))

    def _start_leaks(
        self, plan: RedactionPlan | None, named: Sequence[str], look_up: LookUp | None
    ) -> None:
        certified = plan.labels if plan else []
        if labels := named or certified:
            for side in ("pipeline", "look_up") if look_up else ("pipeline",):
                self._leaks.setdefault(side, Leaks(labels))
            if plan and plan.promise and set(certified) <= set(labels):
                self._promise = {"promise": plan.promise, "min_recall": plan.min_recall}

    def _choose(
        self, data: Gold, options: Options, seen: SeenTexts, labels: Sequence[str]
    ) -> list[Record]:
        """The records to score. The others are counted."""
        annotated, unannotated = load_gold(data, options)
        if not (complete := [record for record in annotated if record.coverage.can_score]):
            raise InputError(
                f"{name_of(data)}: its gold is partial, so no score on it can be trusted."
            )
        unseen = [record for record in complete if record.text not in seen]
        records = complete if self._include_trained or not unseen else unseen
        self._trained_on.update(
            scored=len(records) - len(unseen), found=len(complete) - len(unseen)
        )
        self._counts.update(
            documents=len(records),
            unannotated_documents=sum(not record.skipped for record in unannotated),
            partial_documents=len(annotated) - len(complete),
            documents_with_some_labels=sum(
                not all(map(record.coverage.is_annotated, labels)) for record in records
            ),
            skipped_records=sum(bool(record.skipped) for record in unannotated),
        )
        return records

    def finish(
        self, title: str, output: Path | None, html: Path | None, **notes: str
    ) -> dict[str, Any]:
        final = self._final

        def beside(other: Breakdown) -> dict[str, Any] | None:
            if len(other.by_document) != len(final.by_document):
                return None
            return _describe_baseline(other) | {
                "gain": final.f1 - other.f1,
                "gain_interval": gain_interval(final.by_document, other.by_document),
            }

        counted = {side: leaks.to_dict() for side, leaks in self._leaks.items()}
        scores = {
            **notes,
            **self._counts,
            "trained_on_documents": dict(self._trained_on),
            "unannotated_labels": sorted(self._unscored),
            "f1_interval": f1_interval(final.by_document),
            **final.to_dict(),
            "proposals": self._proposals.to_dict() if self._proposals.by_document else None,
            "look_up": beside(self._look_up),
            "redaction": self._promise | counted if counted else None,
        }
        if compared := beside(self._compared):
            scores["compared"] = compared
        if output is not None:
            write_text(output, json.dumps(scores, indent=2))
        if html is not None:
            leaks = self._leaks["pipeline"].found if self._leaks else []
            write_text(html, render_report(title, scores, self._mistakes, self._curves, leaks))
        return scores


def _describe_baseline(scores: Breakdown) -> dict[str, Any]:
    rows = scores.to_dict()
    return {name: rows[name] for name in ("overall", "by_label", "ids")}


def _tag_with_proposals(nlp: Language, records: Sequence[Record], key: str) -> Iterator[_Tagged]:
    pipe = find_pnrnet(nlp, key)
    for batch in minibatch(tag_records(nlp, records, key), nlp.batch_size):
        if pipe and pipe.makes_proposals:
            proposals = pipe.propose([doc for _, doc, _ in batch])
            for (_, doc, found), spans in zip(batch, proposals, strict=True):
                yield _Tagged(found, [span.to_mention(doc) for span in spans])
        else:
            yield from (_Tagged(found, None) for _, _, found in batch)


def _tag_by_own_key(nlp: Language, records: Sequence[Record], key: str) -> Iterator[list[Mention]]:
    pipe = find_pnrnet(nlp)
    return (found for _, _, found in tag_records(nlp, records, pipe.spans_key if pipe else key))


def describe_record(record: Record) -> str:
    identity = record.fields.get("id")
    return record.place + ("" if identity is None else f" (id {identity})")


def _require_same_case(
    records: Sequence[Record], labels: Sequence[str], chosen: Sequence[str] | None
) -> None:
    """Gold with "Drug" would score nothing against a pipeline with "DRUG"."""
    used = {span.label for record in records for span in record.spans}
    ours = {label.casefold(): label for label in labels if label not in used}
    named = {rule.new for rule in read_label_rules(chosen)}
    if odd := sorted(label for label in used - {*labels, *named} if label.casefold() in ours):
        same = ",".join(f"{label}={ours[label.casefold()]}" for label in odd)
        raise InputError(
            f"The gold's {', '.join(odd)} and the pipeline's labels differ only in case. Pass "
            f"--labels {same} if they are the same, or {odd[0]}={odd[0]} and so on if not."
        )


def _unannotated_labels(nlp: Language, records: Sequence[Record]) -> set[str]:
    """The labels that it learned only from machine labels, if this gold has none of them."""
    kept = set(nlp.meta.get("training", {}).get("taught_labels", ()))
    return kept - {span.label for record in records for span in record.spans}

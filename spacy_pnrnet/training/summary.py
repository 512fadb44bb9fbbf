"""The closing summary: what the pipeline holds, its score beside the baseline's, and next steps."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from spacy.language import Language

from ..data.annotations.span_groups import get_coverage, mentions
from ..data.corpus.split.parts import FEWEST_MENTIONS_TO_SPLIT
from ..evaluation.score_tables import describe_scores, format_leaks, format_table
from ..evaluation.scoring import score_look_up
from ..pipeline.linker import Linker
from ..pipeline.loading import find_pnrnet
from ..pipeline.term_tagger import TermAdder
from .configs import SHIPPED
from .run import Result, Run

_WEAKEST = 6
# The `gpu` config against `cpu`, in training on 25 abstracts on a CPU.
_TIMES_SLOWER = 6


def summarize(run: Run, result: Result, no_score: str) -> str:
    """`no_score` says why there are no scores, if there are none."""
    nlp, scores = result
    lines, parts = list(_describe_pipeline(nlp)), run.corpus.parts
    if scores.get("scored_on") == "folds":
        used, total = len(parts["train"]), sum(map(len, parts.values()))
        which = (
            "all the gold"
            if used == total
            else f"only the train set: {used:,} of {total:,} documents"
        )
        lines.append(f"Cross-validated in {run.options.folds} folds. The pipeline had {which}.")
    elif scores.get("scored_on") == "dev":
        lines.append("These scores are on dev, which chose the pipeline, so they are too high.")
    if scores.get("redaction"):
        lines += [f"Scored {scores['documents']:,} documents.", format_leaks(scores["redaction"])]
        return "\n".join(lines)
    if scores:
        lines += [" ".join(describe_scores(scores)), _tabulate(scores, scores["look_up"])]
    else:
        lines.append(no_score)
        if alone := score_look_up(
            run.dictionary(nlp), parts["train"], run.corpus.options.spans_key
        ):
            lines.append("The dictionary baseline, with each document left out of it in turn:")
            lines.append(_tabulate(None, alone))
    return "\n".join([*lines, *_advise(run, scores), *_offer_larger_model(run, nlp)])


def _describe_pipeline(nlp: Language) -> Iterator[str]:
    pipe = find_pnrnet(nlp)
    if pipe and pipe.attributes:
        values = (f"{name} ({', '.join(map(str, each))})" for name, each in pipe.attributes.items())
        yield f"It holds these attributes' values, which --attributes chooses: {'; '.join(values)}."
    if kept := list(dict.fromkeys(_list_saved_strings(nlp))):
        yield f"It holds {', and '.join(kept)}. Share it only where those may go."


def _list_saved_strings(nlp: Language) -> Iterator[str]:
    """Read from the saved pipeline, so that what came from a base is named too."""
    for _, pipe in nlp.components:
        lexicon = getattr(pipe, "lexicon", None)
        if isinstance(pipe, TermAdder) or (lexicon and lexicon.matcher):
            yield "the term list"
        if isinstance(pipe, Linker) and pipe.kb.listed:
            yield "the terminology's names"
        if (lexicon and lexicon.has_gold) or (isinstance(pipe, Linker) and pipe.kb.gold):
            yield "strings of your gold's mentions"


def _tabulate(ours: Mapping[str, Any] | None, theirs: Mapping[str, Any]) -> str:
    """Overall, and then the weakest labels."""
    named = {"F1": ours, "Dictionary": theirs}
    sides = {n: {"All": s["overall"], **s["by_label"]} for n, s in named.items() if s is not None}
    first = next(iter(sides.values()))
    labels = sorted((label for label in first if label != "All"), key=lambda n: first[n]["f"])
    rows = [
        [name, f"{first[name]['gold']:,}"]
        + [f"{100 * side.get(name, {'f': 0})['f']:.1f}" for side in sides.values()]
        for name in ["All", *labels[:_WEAKEST]]
    ]
    header = ["Weakest labels" if len(labels) > _WEAKEST else "", "Gold", *sides]
    return format_table(header, rows)


def _advise(run: Run, scores: Mapping[str, Any]) -> Iterator[str]:
    options, gold, key = run.options, run.corpus.parts["train"], run.corpus.options.spans_key
    if scores and scores["look_up"]["overall"]["f"] > scores["overall"]["f"]:
        yield "The dictionary baseline scores higher than the network here."
    if options.terms and options.unlabelled is None and all(doc.spans for doc in gold):
        yield "Next: a list teaches far more with unlabelled text. Name some with --unlabelled."
    usage = run.terms.usage if run.terms and not (options.keep_terms or options.links) else None
    if usage and usage.right.total() > usage.wrong.total():
        yield (
            f"Next: {usage.right.total():,} of the gold's mentions are in the list, so the network "
            "should gain from reading it. --keep-terms allows that, and saves it in the pipeline."
        )
    if not options.links and any(mention.kb_id for doc in gold for mention in mentions(doc, key)):
        yield "Next: the gold has identifiers. With --link, the pipeline gives them too."


def _offer_larger_model(run: Run, nlp: Language) -> Iterator[str]:
    """Only where it is known to gain: on little, complete English gold, and nothing else."""
    options, gold, key = run.options, run.corpus.parts["train"], run.corpus.options.spans_key
    is_default = run.config == SHIPPED / "cpu.cfg" and not (options.encoder or options.base)
    is_little = sum(len(mentions(doc, key)) for doc in gold) < FEWEST_MENTIONS_TO_SPLIT
    is_gold_only = not (options.learns_from_text or any(get_coverage(d, key).partial for d in gold))
    if is_default and is_little and is_gold_only and nlp.lang == "en":
        minutes = max(2, math.ceil(_TIMES_SLOWER * nlp.meta["training"]["minutes"]))
        yield (
            "Next: a larger model learns more from so little gold, and needs no GPU. --config gpu "
            f"would train for about {minutes} minutes here, download 500 MB, and tag several "
            "times more slowly."
        )

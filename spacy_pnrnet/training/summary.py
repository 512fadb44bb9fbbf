"""What a run ends with, in a screen: the score beside look-up's, and what to do next."""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from spacy.language import Language
from wasabi import table

from ..data.annotations.span_groups import get_coverage, mentions
from ..data.corpus.split.parts import FEWEST_MENTIONS_TO_SPLIT
from ..evaluation.score_tables import describe_scores
from ..evaluation.scoring import score_look_up
from ..pipeline.loading import find_pnrnet
from ..pipeline.recognizer.nesting_rules import WHOLE_SCORE
from .configs import SHIPPED
from .run import Run

_WEAKEST = 6
# Of the `gpu` config against `cpu`, in training on 25 abstracts on a CPU, in float32.
_TIMES_SLOWER = 6


def summarize(run: Run, nlp: Language, scores: Mapping[str, Any], no_score: str) -> str:
    """`no_score` says why there are no `scores`, if there are none."""
    lines = list(_describe_pipeline(nlp))
    if scores:
        if "folds" in scores:
            lines.append(
                f"Cross-validated in {scores['folds']} folds. The pipeline had all the gold."
            )
        elif "test" not in run.corpus.parts:
            lines.append("These scores are on dev, which chose the pipeline, so they run high.")
        lines += [" ".join(describe_scores(scores)), _tabulate(scores, scores["look_up"])]
    else:
        lines.append(f"{no_score} --folds 5 gives one by cross-validation, in five more runs.")
        if alone := score_look_up(run.look_up(), run.corpus.parts["train"]):
            lines.append("Look-up alone, with each document left out of it in turn, would reach:")
            lines.append(_tabulate(None, alone))
    return "\n".join([*lines, *_advise(run, scores), *_offer_larger_model(run, nlp)])


def _describe_pipeline(nlp: Language) -> Iterator[str]:
    pipe, facts = find_pnrnet(nlp), nlp.meta.get("training", {})
    if pipe and pipe.attributes:
        values = (f"{name} ({', '.join(map(str, each))})" for name, each in pipe.attributes.items())
        yield f"It holds these attributes' values, which --attributes chooses: {'; '.join(values)}."
    if pipe and pipe.lexicon:
        kept = ["the term list"] * bool(pipe.lexicon.matcher)
        kept += ["the strings of your gold's mentions"] * pipe.lexicon.has_gold
        yield f"It holds {' and '.join(kept)}, so share it only where those may go."
    if pipe and pipe.keep_shape and pipe.shape and pipe.shape.known:
        yield f"Its mentions keep to the gold's shape: {pipe.shape}."
        yield f"Where a label cannot nest, a mention that scores {WHOLE_SCORE} beats its own parts."
    wanted, reached = nlp.meta.get("recipe", {}).get("min_recall"), facts.get("recall_on_dev", {})
    if short := [f"{label} {share:.1%}" for label, share in reached.items() if share < wanted]:
        yield f"It CANNOT reach a recall of {wanted:g}. Its best on dev is {', '.join(short)}."
    elif reached:
        yield f"On dev it covers {min(reached.values()):.1%} or more of each label's text."
    for (_, before), (stage, after) in pairwise(facts.get("dev_f", {}).items()):
        if abs(after - before) >= 0.005:
            yield f"{stage.capitalize()} took dev F1 from {100 * before:.1f} to {100 * after:.1f}."


def _tabulate(ours: Mapping[str, Any] | None, theirs: Mapping[str, Any]) -> str:
    """Overall, and then the weakest labels."""
    named = {"F1": ours, "Look-up": theirs}
    sides = {n: {"All": s["overall"], **s["by_label"]} for n, s in named.items() if s is not None}
    first = next(iter(sides.values()))
    labels = sorted((label for label in first if label != "All"), key=lambda n: first[n]["f"])
    rows = [
        [name, f"{first[name]['gold']:,}"]
        + [f"{100 * side.get(name, {'f': 0})['f']:.1f}" for side in sides.values()]
        for name in ["All", *labels[:_WEAKEST]]
    ]
    header = ["Weakest labels" if len(labels) > _WEAKEST else "", "Gold", *sides]
    aligns: Any = ["l"] + ["r"] * (len(header) - 1)
    return table(rows, header=header, divider=True, aligns=aligns)


def _advise(run: Run, scores: Mapping[str, Any]) -> Iterator[str]:
    choices, gold = run.choices, run.corpus.parts["train"]
    if scores and scores["look_up"]["overall"]["f"] > scores["overall"]["f"]:
        yield "Look-up scores higher than the network here."
    if choices.terms and choices.unlabelled is None and all(doc.spans for doc in gold):
        yield "Next: a list teaches far more with plain text. Name some with --unlabelled."
    usage = run.terms.usage if run.terms and not (choices.keep_terms or choices.links) else None
    if usage and usage.right.total() > usage.wrong.total():
        yield (
            f"Next: {usage.right.total():,} of the gold's mentions are in the list, so the network "
            "should gain from reading it. --keep-terms allows that, and saves it in the pipeline."
        )
    if not choices.links and any(mention.kb_id for doc in gold for mention in mentions(doc)):
        yield "Next: the gold has identifiers. With --link, the pipeline gives them too."


def _offer_larger_model(run: Run, nlp: Language) -> Iterator[str]:
    """Only where it is known to gain: on little, complete English gold, and nothing else."""
    choices, gold = run.choices, run.corpus.parts["train"]
    is_default = run.config == SHIPPED / "cpu.cfg" and not (choices.encoder or choices.base)
    is_little = sum(len(mentions(doc)) for doc in gold) < FEWEST_MENTIONS_TO_SPLIT
    is_plain = not (choices.learns_from_text or any(get_coverage(doc).partial for doc in gold))
    if is_default and is_little and is_plain and nlp.lang == "en":
        minutes = max(2, math.ceil(_TIMES_SLOWER * nlp.meta["training"]["minutes"]))
        yield (
            "Next: a larger model learns more from so little gold, and needs no GPU. --config gpu "
            f"would train for about {minutes} minutes here, download 500 MB, and tag several "
            "times more slowly."
        )

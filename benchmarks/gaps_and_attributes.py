"""Mentions with gaps on Chia, attributes on CT-EBM-SP, and what the two heads cost in time.

Finished pipelines are used again. `attributes` needs negspacy.
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import spacy
from spacy.scorer import PRFScore
from spacy.tokens import Doc

import spacy_pnrnet as pnr
from scripts.corpora.named import CORPORA
from spacy_pnrnet.data.annotations.span_groups import gold_mentions
from spacy_pnrnet.model.thinc_model import get_shim

from .measure import markdown_table, read_corpus, train_quietly

OUTPUT = Path("training/gaps-and-attributes")
_TIMED_TEXTS, _ROUNDS, _FEWEST_CUES = 60, 9, 5
# Each Doc as pnrnet tagged it, and its gold.
Tagged = Sequence[tuple[Doc, Doc]]


def trained(name: str, train: list[Doc], dev: list[Doc], off: str | None, **options: Any) -> Path:
    model = OUTPUT / (f"{name}-no-{off}" if off else name)
    if not model.exists():
        overrides = {f"components.pnrnet.model.learn_{off}": False} if off else {}
        train_quietly(train, model, dev=dev, config="cpu", overrides=overrides, **options)
    return model


def train_chia(off: str | None = None) -> Path:
    train, dev = (read_corpus("chia", part) for part in ("train", "dev"))
    return trained("chia", train, dev, off, epochs=CORPORA["chia"].epochs, tokenizer="fine")


def fragments(options: argparse.Namespace) -> Iterator[list[str]]:
    yield ["Chia", "F1", "On discontinuous mentions"]
    for off in (None, "fragments") if options.ablate else (None,):
        scores = pnr.evaluate(train_chia(off), read_corpus("chia", options.part))
        figures = (100 * scores[row]["f"] for row in ("overall", "discontinuous"))
        yield ["Fragments off" if off else "pnrnet", *(f"{figure:.2f}" for figure in figures)]


def cue_rule(train: Sequence[Doc], value: str) -> Any:
    """negspacy has Spanish cues for negation. Those for speculation come from the gold."""
    from negspacy.negation import Negex
    from negspacy.termsets import termset

    cues = termset("es_clinical").get_patterns()
    if value == "Speculated":
        marked = (m for doc in train for m in pnr.mentions(doc) if m.label == "Spec_cue")
        counts = Counter(str(mention.text).lower() for mention in marked)
        common = [cue for cue, count in counts.items() if count >= _FEWEST_CUES]
        cues = cues | {"preceding_negations": common, "following_negations": []}
    nlp = spacy.blank("es")
    return Negex(nlp, "negex", cues, None, "cued", None, ["sc"])


def score_rule(rule: Any, value: str, tagged: Tagged) -> dict[str, PRFScore]:
    """By label, on the mentions that pnrnet finds. A line ends a sentence, as a stop does."""
    scores: dict[str, PRFScore] = {}
    for doc, reference in tagged:
        doc = doc.copy()  # a rule leaves its marks
        for token in doc[1:]:
            token.is_sent_start = token.nbor(-1).text in ".?!" or "\n" in token.nbor(-1).text
        wanted = {m.key: m.attributes.get("Assertion") == value for m in gold_mentions(reference)}
        for span, mention in zip(rule(doc).spans["sc"], pnr.mentions(doc), strict=True):
            if mention.key in wanted:
                sides = ({1} if is_so else set() for is_so in (span._.cued, wanted[mention.key]))
                scores.setdefault(mention.label, PRFScore()).score_set(*sides)
    return scores


def rule_f1(rule: Any, value: str, dev: Tagged, test: Tagged) -> float:
    """The rule applies to the labels that give it the best F1 on dev."""

    def f1(scores: dict[str, PRFScore], labels: Sequence[str]) -> float:
        kept = (s if k in labels else PRFScore(fn=s.tp + s.fn) for k, s in scores.items())
        return sum(kept, PRFScore()).fscore

    on_dev = score_rule(rule, value, dev)
    ranked = sorted(on_dev, key=lambda label: -on_dev[label].precision)
    labels = max((ranked[: n + 1] for n in range(len(ranked))), key=lambda some: f1(on_dev, some))
    return f1(score_rule(rule, value, test), labels)


def attributes(options: argparse.Namespace) -> Iterator[list[str]]:
    values = ("Negated", "Speculated")
    yield ["CT-EBM-SP", "Mention F1", *(f"{value}, on found" for value in values)]
    parts = ("train", "dev", options.part)
    train, dev, test = (pnr.read(options.ct_ebm_sp / part, lang="es") for part in parts)
    model = trained("ct-ebm-sp", train, dev, None, epochs=3)
    scores, nlp = pnr.evaluate(model, test), spacy.load(model)
    ours = (scores["by_attribute"][f"Assertion={value}"]["on_found"]["f"] for value in values)
    yield ["pnrnet", *(f"{100 * f:.2f}" for f in (scores["overall"]["f"], *ours))]
    tagged = [list(nlp.pipe(((d.text, d) for d in gold), as_tuples=True)) for gold in (dev, test)]
    rules = (rule_f1(cue_rule(train, value), value, *tagged) for value in values)
    yield ["Cue words, on the same mentions", "", *(f"{100 * f:.2f}" for f in rules)]
    if options.ablate:
        scores = pnr.evaluate(trained("ct-ebm-sp", train, dev, "attributes", epochs=3), test)
        yield ["Attributes off", f"{100 * scores['overall']['f']:.2f}", "", ""]


def cost(options: argparse.Namespace) -> Iterator[list[str]]:
    """One pipeline takes turns with its two heads and without them."""
    yield ["Chia", "Seconds with both heads", "Without", "Ratio"]
    nlp = spacy.load(train_chia())
    pipe: Any = nlp.get_pipe("pnrnet")
    heads = get_shim(pipe.model).network.heads
    texts = [doc.text for doc in read_corpus("chia", options.part)[:_TIMED_TEXTS]]

    def seconds(pair: tuple[Any, Any]) -> float:
        heads.fragments, heads.attributes = pair
        began = time.process_time()
        list(nlp.pipe(texts))
        return time.process_time() - began

    both = heads.fragments, heads.attributes
    rounds = [(seconds(both), seconds((None, None))) for _ in range(_ROUNDS)]
    figures = (*map(median, zip(*rounds, strict=True)), median(a / b for a, b in rounds))
    yield ["pnrnet", *(f"{figure:.3f}" for figure in figures)]


def main() -> None:
    tasks = {task.__name__: task for task in (fragments, attributes, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("--part", choices=["dev", "test"], default="test")
    parser.add_argument("--ablate", action="store_true", help="also train without the head")
    parser.add_argument("--ct-ebm-sp", type=Path, help="its brat folder, with train, dev and test")
    options = parser.parse_args()
    if options.task == "attributes" and not options.ct_ebm_sp:
        parser.error("attributes needs --ct-ebm-sp.")
    header, *rows = tasks[options.task](options)
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()

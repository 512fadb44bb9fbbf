"""Learn from a few abstracts, a term list, plain text, and partial gold.

Each run's score is saved beside its pipeline and used again, so the command carries on after an
interruption, and several can share the work. Delete the folder to measure afresh.
"""

import argparse
import random
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

import spacy
import srsly
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

import spacy_pnrnet as pnr
from scripts.corpora.named import CORPORA
from spacy_pnrnet.data.annotations.span_groups import set_mentions
from spacy_pnrnet.data.tokenizer import blank
from spacy_pnrnet.lexicon.matching import TermMatcher, term_key
from spacy_pnrnet.lexicon.term_lists.reading import read_terms
from spacy_pnrnet.pipeline.scorer import score_spans

from .measure import markdown_table, read_corpus, train_quietly

_FEW, _PARTIAL_ABSTRACTS, _MARKED_SHARE = 25, 150, 0.4
_DEV_ABSTRACTS, _FULL_DEV_ABSTRACTS = 20, 50
# What `train` takes besides the gold, which is under "data".
Inputs = dict[str, Any]


@dataclass
class Draw:
    """A corpus's training abstracts, in an order that depends on the seed."""

    corpus: str
    seed: int
    terms: Path

    def __post_init__(self) -> None:
        self.docs = read_corpus(self.corpus, "train")
        random.Random(self.seed).shuffle(self.docs)

    def few(self) -> Inputs:
        return {"data": self.docs[:_FEW]}

    def few_with_gpu_config(self) -> Inputs:
        return self.few() | {"config": "gpu"}

    def few_and_text(self) -> Inputs:
        return self.few() | {"unlabelled": [doc.text for doc in self.docs[_FEW:]]}

    def few_list_and_text(self) -> Inputs:
        return self.few_and_text() | {"terms": self.terms}

    def few_kept_list_and_text(self) -> Inputs:
        return self.few_list_and_text() | {"keep_terms": True}

    def spancat(self) -> Inputs:
        """It is given a dev set besides the 25, since no threshold suits it untuned."""
        dev = read_corpus(self.corpus, "dev")[:_DEV_ABSTRACTS]
        # As in results.md. Of the test mentions, 0.4% in GENIA and 0.1% in BC5CDR are longer.
        overrides = {"components.spancat.suggester.max_size": 10}
        config = Path(__file__).with_name("spancat.cfg")
        return self.few() | {"dev": dev, "config": config, "overrides": overrides}

    def everything(self) -> Inputs:
        """For as many epochs as the workflow gives the corpus."""
        dev = read_corpus(self.corpus, "dev")[:_FULL_DEV_ABSTRACTS]
        return {"data": self.docs, "dev": dev, "epochs": CORPORA[self.corpus].epochs}

    def list_and_text(self) -> Inputs:
        return {"data": [_keeping(doc, None) for doc in self.docs], "terms": self.terms}

    def complete(self) -> Inputs:
        return {"data": self.docs[:_PARTIAL_ABSTRACTS]}

    def partial_unsaid(self) -> Inputs:
        docs = self.docs[:_PARTIAL_ABSTRACTS]
        terms = sorted({term_key(m.text or "") for doc in docs for m in pnr.mentions(doc)})
        marked = set(random.Random(self.seed).sample(terms, round(_MARKED_SHARE * len(terms))))
        return {"data": [_keeping(doc, lambda m: term_key(m.text or "") in marked) for doc in docs]}

    def partial(self) -> Inputs:
        return self.partial_unsaid() | {"partial": True}

    def halves(self) -> Inputs:
        inputs = self.everything()
        return inputs | {part: _halve(inputs[part]) for part in ("data", "dev")}

    def every_other(self) -> Inputs:
        """As many mentions as `halves` has, in complete gold."""
        return self.everything() | {"data": self.docs[::2]}


def _halve(docs: list[Doc]) -> list[Doc]:
    halved = []
    for label, half in (("Chemical", docs[::2]), ("Disease", docs[1::2])):
        for doc in half:
            halved.append(_keeping(doc, lambda m, label=label: m.label == label))
            pnr.set_coverage(halved[-1], [label])
    return halved


def _keeping(doc: Doc, wanted: Callable[..., bool] | None) -> Doc:
    """A copy with some of the gold. Without `wanted`, it is plain text."""
    words, spaces = [token.text for token in doc], [bool(token.whitespace_) for token in doc]
    copy = Doc(doc.vocab, words=words, spaces=spaces)
    if wanted:
        set_mentions(copy, filter(wanted, pnr.mentions(doc)), dropped=())
    return copy


# Each is a corpus, and runs by their methods of `Draw`. The first run is the one under test.
ROWS = {
    "list": (
        "bc5cdr",
        ["few_kept_list_and_text", "few_list_and_text", "few", "spancat", "everything"],
    ),
    "larger": ("bc5cdr", ["few_with_gpu_config", "few"]),
    "text": ("genia", ["few_and_text", "few", "spancat", "everything"]),
    "no-gold": ("bc5cdr", ["list_and_text", "matching"]),
    "partial": ("genia", ["partial", "complete", "partial_unsaid"]),
    "halves": ("bc5cdr", ["halves", "everything", "every_other"]),
}
_DRAWN = {
    "few",
    "few_with_gpu_config",
    "few_and_text",
    "few_list_and_text",
    "few_kept_list_and_text",
    "spancat",
}


def match_alone(terms: Path) -> Language:
    nlp = blank("en", fine=True)
    adder: Any = nlp.add_pipe("pnrnet_terms")
    adder.matcher = TermMatcher(read_terms([terms]))
    return nlp


def measure(corpus: str, name: str, seed: int, options: argparse.Namespace) -> dict[str, float]:
    model = options.output / corpus / f"{name}-{seed}"
    saved = model.with_name(f"{model.name}.json")
    facts = srsly.read_json(saved) if saved.exists() else {}
    if "minutes" not in facts and name != "matching":
        inputs = getattr(Draw(corpus, seed, options.terms), name)()
        began = time.monotonic()
        settings = {"config": "cpu", "tokenizer": "fine", "seed": seed} | inputs
        train_quietly(settings.pop("data"), model, **settings)
        facts["minutes"] = (time.monotonic() - began) / 60
        srsly.write_json(saved, facts)
    if options.part not in facts:
        nlp = match_alone(options.terms) if name == "matching" else spacy.load(model)
        if name == "spancat":
            nlp.add_pipe("pnrnet_abbreviations")  # as `train` does for pnrnet
        gold = read_corpus(corpus, options.part)
        examples = map(Example, nlp.pipe(doc.text for doc in gold), gold)
        facts[options.part] = 100 * score_spans(examples)["spans_sc_f"]
        saved.parent.mkdir(parents=True, exist_ok=True)
        srsly.write_json(saved, facts)
    return facts


def tabulate(options: argparse.Namespace) -> Iterable[list[str]]:
    for row in options.rows:
        corpus, names = ROWS[row]
        for name in (name for name in names if name in (options.runs or names)):
            seeds = options.draws if name in _DRAWN else [0]
            runs = [measure(corpus, name, seed, options) for seed in seeds]
            scores = [run[options.part] for run in runs]
            yield [
                f"{row}: {corpus}, {name}",
                f"{mean(scores):.2f}",
                ", ".join(f"{score:.2f}" for score in scores),
                f"{max(run.get('minutes', 0) for run in runs):.0f}",
            ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--runs", nargs="+", help="only these runs of the rows")
    parser.add_argument("--draws", nargs="+", type=int, default=[0, 1, 2], help="of 25 abstracts")
    parser.add_argument("--part", choices=["dev", "test"], default="test")
    parser.add_argument("--terms", type=Path, default="assets/downloads/bc5cdr/dict_core.txt")
    parser.add_argument("--output", type=Path, default="training/little-data")
    rows = list(tabulate(parser.parse_args()))
    print(markdown_table(["Run", "F1", "Each draw", "Minutes, at most"], rows))


if __name__ == "__main__":
    main()

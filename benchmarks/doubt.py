"""Spoil 5% of GENIA's gold, train on it, and count how many of `doubt`'s first 100 are those."""

import argparse
import random
from dataclasses import replace
from pathlib import Path

from spacy.tokens import Doc

from spacy_pnrnet.data.annotations.mentions import Range
from spacy_pnrnet.data.annotations.span_groups import mentions, set_mentions
from spacy_pnrnet.evaluation.doubts import find_doubts

from .measure import markdown_table, read_corpus, train_quietly

_SPOILED_SHARE, _DEV_ABSTRACTS = 0.05, 20


def spoil(docs: list[Doc], seed: int) -> dict[tuple[str, tuple[Range, ...]], str]:
    """Swap a mention's label or remove it, with even odds. Returns what was done, and where."""
    rng, done = random.Random(seed), {}
    labels = sorted({mention.label for doc in docs for mention in mentions(doc)})
    for number, doc in enumerate(docs, start=1):
        doc.user_data.clear()
        kept = []
        for mention in mentions(doc):
            if rng.random() >= _SPOILED_SHARE:
                kept.append(mention)
                continue
            action = done[f"Doc {number}", mention.fragments] = rng.choice(["swapped", "removed"])
            if action == "swapped":
                others = [label for label in labels if label != mention.label]
                kept.append(replace(mention, label=rng.choice(others)))
        set_mentions(doc, kept, dropped=[])
    return done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--abstracts", type=int, default=150)
    parser.add_argument("--seed", type=int, default=0, help="draws the abstracts and the faults")
    parser.add_argument("--config", default="cpu")
    parser.add_argument("--epochs", type=int)
    options = parser.parse_args()
    docs = random.Random(options.seed).sample(read_corpus("genia", "train"), options.abstracts)
    spoiled = spoil(docs, options.seed)
    nlp = train_quietly(
        docs,
        Path("training", "doubt", f"seed-{options.seed}"),
        dev=read_corpus("genia", "dev")[:_DEV_ABSTRACTS],
        config=options.config,
        epochs=options.epochs,
        tokenizer="fine",
    )
    doubts = find_doubts(nlp, docs, count=100)
    found = [spoiled.get((d.place.rpartition(", ")[2], d.mention.fragments)) for d in doubts]
    rows = [
        [action.capitalize(), str([*spoiled.values()].count(action)), str(found.count(action))]
        for action in ("swapped", "removed")
    ]
    print(markdown_table(["Mentions", "In all", "Among the first 100"], rows))


if __name__ == "__main__":
    main()

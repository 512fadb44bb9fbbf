"""Add a label from about 25 sentences, and see what the base's own labels lose."""

import argparse
from pathlib import Path

from spacy.tokens import Doc

import spacy_pnrnet as pnr

from .measure import markdown_table, pooled_f1, read_corpus, train_quietly

_NEW_LABELS = {"sample": "FAC", "genia": "cell_type", "gum": "time"}
_BASE_OPTIONS: dict[str, dict] = {"genia": {"tokenizer": "fine"}, "gum": {"epochs": 4}}
_FOLDER = Path("training", "new-label")


def divide(corpus: str) -> tuple[list[Doc], list[Doc], list[Doc]]:
    """The base's training and dev sets, and the few documents that add the label."""
    train, dev = read_corpus(corpus, "train"), read_corpus(corpus, "dev")
    if corpus == "sample":
        return train, dev[25:], dev[:25]
    if corpus == "genia":
        return train[:100], dev[:20], train[-3:]
    return train[::2], dev, train[41:42]


def add_label(corpus: str, part: str) -> list[str]:
    (train, dev, few), new = divide(corpus), _NEW_LABELS[corpus]
    old = sorted({mention.label for doc in train for mention in pnr.mentions(doc)} - {new})
    base, options = _FOLDER / f"{corpus}-base", _BASE_OPTIONS.get(corpus, {})
    models = (
        train_quietly(train, base, dev=dev, labels=old, config="cpu", **options),
        train_quietly(few, _FOLDER / corpus, base=base),
    )
    gold = dev if part == "dev" else read_corpus(corpus, part)
    before, after = (pnr.evaluate(nlp, gold)["by_label"] for nlp in models)
    scores = pooled_f1(before, old), pooled_f1(after, old), pooled_f1(after, [new])
    return [corpus, new, *(f"{score:.1f}" for score in scores)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", nargs="+", choices=_NEW_LABELS, default=list(_NEW_LABELS))
    parser.add_argument("--part", choices=["dev", "test"], default="test")
    arguments = parser.parse_args()
    rows = [add_label(corpus, arguments.part) for corpus in arguments.corpora]
    header = ["Corpus", "New label", "Old labels before", "Old labels after", "The new label"]
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()

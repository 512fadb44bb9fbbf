"""Fine-tune on GENIA abstracts that mark only a new label, and score the old labels again."""

import argparse
from pathlib import Path

import spacy_pnrnet as pnr

from .measure import markdown_table, read_corpus, train_quietly

_OLD, _NEW = ["protein", "DNA", "RNA", "cell_line"], ["cell_type"]
_BASE_ABSTRACTS, _NEW_ABSTRACTS, _DEV_ABSTRACTS = 100, 40, 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["dev", "test"], default="test")
    parser.add_argument("--config", default="cpu")
    options = parser.parse_args()
    docs, dev = read_corpus("genia", "train"), read_corpus("genia", "dev")[:_DEV_ABSTRACTS]
    base, tuned = (Path("training", "fine-tuning", name) for name in ("base", "tuned"))
    old, new = docs[:_BASE_ABSTRACTS], docs[-_NEW_ABSTRACTS:]
    train_quietly(old, base, dev=dev, labels=_OLD, config=options.config, tokenizer="fine")
    train_quietly(new, tuned, dev=dev, labels=_NEW, base=base)
    gold, rows = read_corpus("genia", options.part), []
    for name, model in (("The base", base), ("Fine-tuned", tuned)):
        by_label = pnr.evaluate(model, gold)["by_label"]
        rows.append([name, *(f"{_pooled_f1(by_label, labels):.2f}" for labels in (_OLD, _NEW))])
    print(markdown_table(["F1", "The old labels", "The new label"], rows))


def _pooled_f1(by_label: dict, labels: list[str]) -> float:
    rows = [by_label[label] for label in labels]
    right = sum(row["r"] * row["gold"] for row in rows)
    return 200 * right / sum(row["gold"] + row["predicted"] for row in rows)


if __name__ == "__main__":
    main()

"""Fine-tune on a little more gold, and on gold that marks only a new label."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import spacy_pnrnet as pnr

from .measure import markdown_table, pooled_f1, read_corpus, train_quietly

_OLD, _NEW = ["protein", "DNA", "RNA", "cell_line"], ["cell_type"]
_BASE_ABSTRACTS, _DEV_ABSTRACTS = 100, 20
_FOLDER = Path("training", "fine-tuning")


def tune_demo(part: str) -> Iterator[list[str]]:
    """On sentences of dev, from which no weight was learned."""
    gold, more, base = read_corpus("sample", part), read_corpus("sample", "dev"), _FOLDER / "demo"
    models = {"The demo": train_quietly(Path("corpus", "sample"), base, config="cpu")}
    for count in (10, 25):
        tuned = train_quietly(more[:count], _FOLDER / f"demo-{count}", base=base)
        models[f"Tuned on {count} sentences"] = tuned
    for name, nlp in models.items():
        yield [name, f"{100 * pnr.evaluate(nlp, gold)['overall']['f']:.2f}", ""]


def tune_genia(part: str) -> Iterator[list[str]]:
    docs, dev = read_corpus("genia", "train"), read_corpus("genia", "dev")[:_DEV_ABSTRACTS]
    gold, base = read_corpus("genia", part), _FOLDER / "genia"
    first = {"dev": dev, "labels": _OLD, "config": "cpu", "tokenizer": "fine"}
    train_quietly(docs[:_BASE_ABSTRACTS], base, **first)
    models = {"GENIA, from 100 abstracts": base}
    for count, labels, own_dev in ((5, _OLD, None), (40, _OLD, dev), (40, _NEW, dev)):
        name = f"Tuned on {count} more" + ", marked only for the new label" * (labels == _NEW)
        models[name] = _FOLDER / f"genia-{count}-{labels[0]}"
        used = {mention.label for doc in docs[-count:] for mention in pnr.mentions(doc)}
        labels = [label for label in labels if label in used]
        train_quietly(docs[-count:], models[name], dev=own_dev, labels=labels, base=base)
    for name, model in models.items():
        by_label = pnr.evaluate(model, gold)["by_label"]
        yield [name, *(f"{pooled_f1(by_label, labels):.2f}" for labels in (_OLD, _NEW))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["dev", "test"], default="test")
    part = parser.parse_args().part
    rows = [*tune_demo(part), *tune_genia(part)]
    print(markdown_table(["F1", "The base's labels", "The new label"], rows))


if __name__ == "__main__":
    main()

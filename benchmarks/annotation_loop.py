"""Annotate GENIA from 25 abstracts to 100, by `select` and at random, with as many words each."""

import argparse
import random
from itertools import accumulate
from pathlib import Path
from statistics import mean

import srsly
from spacy.tokens import Doc

import spacy_pnrnet as pnr
from spacy_pnrnet.bulk.inputs import Collection
from spacy_pnrnet.bulk.select import select
from spacy_pnrnet.bulk.tagger import Task
from spacy_pnrnet.records.options import Format

from .measure import markdown_table, read_corpus, train_quietly

# How many abstracts' words have been annotated after each round.
_SIZES, _DEV_ABSTRACTS = (25, 50, 100), 20


def count_words(docs: list[Doc]) -> int:
    return sum(map(len, docs))


def pick(model: Path, pool: list[Doc], words: int) -> list[Doc]:
    """The first of `select`'s texts that come nearest to this many words."""
    texts, chosen = model.with_name("pool.jsonl"), model.with_name(f"{model.name}-picks.jsonl")
    srsly.write_jsonl(texts, ({"id": i, "text": doc.text} for i, doc in enumerate(pool)))
    task = Task(model=str(model), collection=Collection(texts), form=Format.JSONL)
    select(task, chosen, count=_SIZES[-1], force=True)
    ranked = [pool[row["id"]] for row in srsly.read_jsonl(chosen)]
    totals = list(accumulate(map(len, ranked)))
    return ranked[: 1 + min(range(len(ranked)), key=lambda i: abs(totals[i] - words))]


def simulate(seed: int, options: argparse.Namespace) -> list[float]:
    """F1 at the start, at random and by `select`, and then the words of the last two."""
    folder = Path("training", "annotation-loop", f"seed-{seed}")
    docs, dev = read_corpus("genia", "train"), read_corpus("genia", "dev")[:_DEV_ABSTRACTS]
    random.Random(seed).shuffle(docs)

    def train(name: str, gold: list[Doc]) -> Path:
        settings = {"config": options.config, "epochs": options.epochs, "tokenizer": "fine"}
        train_quietly(gold, folder / name, dev=dev, seed=seed, **settings)
        return folder / name

    annotated, pool = docs[: _SIZES[0]], docs[_SIZES[0] :][: options.pool]
    at_random = docs[: _SIZES[-1]]
    models = [train("start", annotated), train("random", at_random)]
    model = models[0]
    for size in _SIZES[1:]:
        budget = count_words(docs[:size]) - count_words(annotated)
        picked = pick(model, pool, budget)
        annotated, pool = annotated + picked, [doc for doc in pool if doc not in picked]
        model = train(f"select-{size}", annotated)
    gold = read_corpus("genia", options.part)
    scores = [100 * pnr.evaluate(each, gold)["overall"]["f"] for each in (*models, model)]
    return [*scores, count_words(at_random), count_words(annotated)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--part", choices=["dev", "test"], default="test")
    parser.add_argument("--pool", type=int, default=1000, help="how many abstracts to choose from")
    parser.add_argument("--config", default="cpu")
    parser.add_argument("--epochs", type=int, default=5)
    options = parser.parse_args()
    runs = {str(seed): simulate(seed, options) for seed in options.seeds}
    runs["Mean"] = [mean(column) for column in zip(*runs.values(), strict=True)]
    header = ["Seed", "25 abstracts", "Random", "select", "Words, random", "Words, select"]
    rows = [
        [name, *(f"{f1:.2f}" for f1 in run[:3]), *(f"{words:,.0f}" for words in run[3:])]
        for name, run in runs.items()
    ]
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()

"""One round of annotation on long documents: passages by `select`, at random, and by a rival."""

import argparse
import random
import time
from itertools import accumulate
from pathlib import Path
from statistics import mean
from typing import Any

import spacy
import srsly
from spacy.tokens import Doc

import spacy_pnrnet as pnr
from spacy_pnrnet.data.records.options import Format
from spacy_pnrnet.deploy.inputs import Collection
from spacy_pnrnet.deploy.passages import MAX_CHARS, find_passages
from spacy_pnrnet.deploy.select import select
from spacy_pnrnet.deploy.tagger import Task

from .measure import markdown_table, train_quietly

Passage = dict[str, Any]  # a line of JSONL, with its gold


def cut_passages(docs: list[Doc]) -> list[Passage]:
    passages = []
    for doc in docs:
        text, gold = doc.text, pnr.mentions(doc)
        for start, end in find_passages(text, MAX_CHARS):
            inside = [
                each.shifted(-start) for each in gold if start <= each.start < each.end <= end
            ]
            spans = [
                {"start": m.start, "end": m.end, "label": m.label, "fragments": m.fragments}
                for m in inside
            ]
            passages.append({"text": text[start:end], "spans": spans})
    return passages


def count_words(passage: Passage) -> int:
    return len(passage["text"].split())


def take(ranked: list[Passage], words: int) -> list[Passage]:
    """The first passages that come nearest to this many words."""
    totals = list(accumulate(map(count_words, ranked)))
    return ranked[: 1 + min(range(len(ranked)), key=lambda i: abs(totals[i] - words))]


def by_select(model: Path, pool: list[Passage], words: int) -> list[Passage]:
    texts, chosen = model.with_name("pool.jsonl"), model.with_name("picks.jsonl")
    srsly.write_jsonl(texts, ({"id": i, "text": each["text"]} for i, each in enumerate(pool)))
    task = Task(model=str(model), collection=Collection(texts), form=Format.JSONL)
    select(task, chosen, count=len(take(sorted(pool, key=count_words), words)), force=True)
    return [pool[row["id"]] for row in srsly.read_jsonl(chosen)]


def by_mentions(model: Path, pool: list[Passage]) -> list[Passage]:
    """The most predicted mentions to a word first."""
    docs = spacy.load(model).pipe(each["text"] for each in pool)
    rates = [len(pnr.mentions(doc)) / count_words(p) for doc, p in zip(docs, pool, strict=True)]
    return [pool[i] for i in sorted(range(len(pool)), key=lambda i: -rates[i])]


def simulate(
    seed: int, passages: list[Passage], dev: list[Doc], options: argparse.Namespace
) -> dict[str, float]:
    """F1 at the start, and after each way of picking."""
    folder = Path("training", "annotation-loop", f"seed-{seed}")
    folder.mkdir(parents=True, exist_ok=True)
    passages = random.Random(seed).sample(passages, len(passages))
    scores = {}

    def train(name: str, gold: list[Passage]) -> None:
        srsly.write_jsonl(data := folder / f"{name}.jsonl", gold)
        settings = {"config": options.config, "epochs": options.epochs, "tokenizer": "fine"}
        nlp = train_quietly(data, folder / name, seed=seed, empty="gold", **settings)
        overall = pnr.evaluate(nlp, dev)["overall"]
        scores[name] = 100 * overall["f"]
        print(
            f"Seed {seed}, {name}: {sum(map(count_words, gold)):,} words,",
            f"{sum(len(each['spans']) for each in gold)} mentions,",
            *(f"{key.upper()} {100 * overall[key]:.1f}," for key in "prf"),
            f"{time.process_time() / 60:.1f} CPU minutes so far",
            flush=True,
        )

    start = take(passages, options.start_words)
    pool = passages[len(start) :]
    train("start", start)
    rankings = {
        "random": pool,
        "select": by_select(folder / "start", pool, options.words),
        "most-mentions": by_mentions(folder / "start", pool),
    }
    for name, ranked in rankings.items():
        train(name, start + take(ranked, options.words))
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with gold in train and dev, such as CRAFT's")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--start-words", type=int, default=2500, help="drawn at random")
    parser.add_argument("--words", type=int, default=2500, help="how many are picked")
    parser.add_argument("--config", default="cpu")
    parser.add_argument("--epochs", type=int, default=8)
    options = parser.parse_args()
    docs, dev = (pnr.read(options.folder / part, tokenizer="fine") for part in ("train", "dev"))
    passages = cut_passages(docs)
    empty = sum(not each["spans"] for each in passages)
    print(f"{len(passages)} passages, of which {empty} have no mention", flush=True)
    runs = {str(seed): simulate(seed, passages, dev, options) for seed in options.seeds}
    names = list(next(iter(runs.values())))
    runs["Mean"] = {name: mean(run[name] for run in runs.values()) for name in names}
    rows = [[seed, *(f"{f1:.1f}" for f1 in run.values())] for seed, run in runs.items()]
    print(markdown_table(["Seed", *names], rows))


if __name__ == "__main__":
    main()

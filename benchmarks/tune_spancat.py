"""Tune spancat on dev, first its learning rate and then its suggester, and test only the best."""

import argparse
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from spacy.util import load_meta

from scripts.workflow.job import Job
from spacy_pnrnet.cli.failure import plain_errors
from spacy_pnrnet.evaluation.scoring import evaluate
from spacy_pnrnet.training.options import TrainOptions
from spacy_pnrnet.training.stages.sequence import NothingLearned

from .measure import markdown_table

SPAN_FINDER = "span_finder"


class Trial(NamedTuple):
    rate: float
    suggester: str  # the longest n-gram, or SPAN_FINDER


def tuned_scores(corpus: str) -> Path:
    return Path("metrics", f"{corpus}-spancat-tuned.json")


def train_trial(corpus: str, trial: Trial, chosen: TrainOptions) -> Job:
    """The workflow skips a finished run, and chooses the threshold."""
    settings: dict[str, Any] = {"training.optimizer.learn_rate.initial_rate": trial.rate}
    parts = [f"rate-{trial.rate}", f"epochs-{chosen.epochs or 'auto'}", f"seed-{chosen.seed}"]
    name = SPAN_FINDER if trial.suggester == SPAN_FINDER else "spancat"
    if name == "spancat":
        settings["components.spancat.suggester.max_size"] = int(trial.suggester)
        parts.insert(0, f"ngrams-{trial.suggester}")
    job = Job(corpus, Path("benchmarks", f"{name}.cfg"), "-".join(parts))
    with suppress(NothingLearned):
        run = job.run(replace(chosen, overrides=settings))
        run.train(partial(run.score, parts=["dev"]))
    return job


def dev_f1(job: Job) -> float:
    if not job.model.exists():
        return 0
    return 100 * load_meta(job.model / "meta.json")["performance"]["spans_sc_f"]


def tune(
    corpus: str, rates: Sequence[float], suggesters: Sequence[str], chosen: TrainOptions
) -> None:
    jobs: dict[Trial, Job] = {}

    def best_of(trials: list[Trial]) -> Trial:
        jobs.update({trial: train_trial(corpus, trial, chosen) for trial in trials})
        return max(jobs, key=lambda trial: dev_f1(jobs[trial]))

    best = best_of([Trial(rate, suggesters[0]) for rate in rates])
    best = best_of([Trial(best.rate, suggester) for suggester in suggesters[1:]])
    rows = [[trial.suggester, f"{trial.rate:g}", f"{dev_f1(jobs[trial]):.2f}"] for trial in jobs]
    print(markdown_table(["Suggester", "Learning rate", "Dev F1"], rows))
    test = jobs[best].read_corpus().parts["test"]
    evaluate(jobs[best].model, test, output=tuned_scores(corpus), include_trained=True)


def suggester(text: str) -> str:
    if text != SPAN_FINDER and int(text) < 1:
        raise ValueError
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="one that the workflow has converted")
    parser.add_argument("--rates", nargs="+", type=float, default=[2e-4, 4e-4, 8e-4])
    parser.add_argument(
        "--suggesters",
        nargs="+",
        type=suggester,
        default=["16", "8", SPAN_FINDER],
        help=f"each the longest n-gram, or {SPAN_FINDER}; the rates are tried with the first",
    )
    parser.add_argument("--encoder", help="in place of the config's")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chosen = TrainOptions(encoder=options.encoder, epochs=options.epochs, seed=options.seed)
    with plain_errors():
        tune(options.corpus, options.rates, options.suggesters, chosen)


if __name__ == "__main__":
    main()

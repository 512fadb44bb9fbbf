"""`--folds`: a cross-validated score, from pipelines that are trained like the run's own."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from wasabi import msg

from ..data.corpus.convert import Corpus
from ..data.corpus.split.parts import Split
from ..evaluation.scoring import evaluate_pooled
from .run import Run


def cross_validate(run: Run, folds: Sequence[Split]) -> dict[str, Any]:
    """Each document is scored by the one pipeline that did not see it, and all are pooled."""
    folder, is_taught = run.work / "folds", run.choices.learns_from_text

    def train_each() -> Iterator[tuple[Any, ...]]:
        for number, fold in enumerate(folds, start=1):
            msg.divider(f"Fold {number} of {len(folds)}")
            corpus = Corpus.of(fold, run.corpus.options, run.output, is_taught)
            corpus.parts = run.corpus.parts | corpus.parts
            work = folder / str(number)
            own = replace(run, corpus=corpus, output=work / "model", work=work)
            yield own.train(), corpus.parts["test"], own.look_up().look_up

    title = f"{run.output}, cross-validated in {len(folds)} folds"
    scores = evaluate_pooled(
        train_each(), title=title, output=run.work / "scores.json", html=run.work / "report.html"
    )
    # Until now, they let an interrupted run carry on.
    shutil.rmtree(folder)
    return scores | {"folds": len(folds)}

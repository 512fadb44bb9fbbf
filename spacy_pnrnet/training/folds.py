"""`--folds`: a cross-validated score, from pipelines that are trained like the run's own."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from spacy.language import Language
from wasabi import msg

from ..data.corpus.convert import Corpus
from ..data.corpus.split.parts import Split
from ..evaluation.scoring import Trial, evaluate_pooled
from .output import Scores
from .run import Run


def cross_validate(run: Run, folds: Sequence[Split], nlp: Language, folder: Path) -> Scores:
    """Each document is scored by the one pipeline that did not see it. `nlp` saw them all."""
    runs = run.work / "folds"

    def train_each() -> Iterator[Trial]:
        for number, fold in enumerate(folds, start=1):
            msg.divider(f"Fold {number} of {len(folds)}")
            corpus = Corpus.of(fold, run.corpus.options, run.output, run.options.learns_from_text)
            corpus.parts = run.corpus.parts | corpus.parts
            work = runs / str(number)
            own = replace(run, corpus=corpus, output=work / "model", work=work)
            yield own.trial(own.train(score=lambda nlp, folder: {}).nlp, "test")

    title = f"Error report: {run.output}, cross-validated in {len(folds)} folds"
    scores = evaluate_pooled(train_each(), folder, title=title, scored_on="folds")
    # Until now, they let an interrupted run resume.
    shutil.rmtree(runs)
    return scores

"""Score a trained job on its test set."""

from typing import Any

from spacy_pnrnet.cli import evaluate as scoring

from .job import Job, require


def evaluate(job: Job) -> dict[str, Any]:
    model, report = require(job.model, made_by="train"), job.metrics.with_suffix(".html")
    scores = scoring.evaluate(
        model, job.data("test"), output=job.metrics, html=report, gpu_id=job.device.gpu_id
    )
    print(scoring.format_scores(scores), f"The errors are in {report}", sep="\n")
    return scores

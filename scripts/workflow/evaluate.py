"""Score a trained job on its test set."""

from typing import Any

import srsly

from spacy_pnrnet.cli import evaluate_command

from .job import Job, require


def evaluate(job: Job) -> dict[str, Any]:
    model = require(job.model, made_by="train")
    evaluate_command(
        str(model), job.data("test"), output=job.metrics, spans_key=None, gpu_id=job.device.gpu_id
    )
    return srsly.read_json(job.metrics)

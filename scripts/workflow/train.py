"""Train in a folder apart, choose the threshold on dev, and only then replace model-best."""

import hashlib
import shutil
import time
from pathlib import Path
from typing import Any

import spacy
from spacy.cli.train import train as spacy_train
from spacy.language import Language
from spacy.util import import_file
from thinc.api import Config
from wasabi import msg

import spacy_pnrnet
from spacy_pnrnet.cli.evaluate import read_examples
from spacy_pnrnet.evaluation.threshold import THRESHOLDS, sweep_thresholds
from spacy_pnrnet.pipeline.saving import strip_vocab

from .attempts import STAMP, Attempts
from .configure import Choices, carry_on, choose_epochs, configure, schedule
from .job import Job


def train(job: Job, choices: Choices) -> None:
    """Does nothing if model-best came from these inputs, and carries on if a run was cut off."""
    config = configure(job, choices)
    if code := config["vars"].get("code"):
        import_file(Path(code).stem, code)  # as `spacy train --code` would
    epochs = choose_epochs(job, choices, config)
    stamp, digest = job.folder / STAMP, _hash_inputs(job, config, epochs, choices.base)
    if job.model.exists() and stamp.exists() and stamp.read_text() == digest:
        msg.info(f"Skipping training: {job.model} came from the same data, config and code")
        return

    epochs = schedule(config, epochs)
    steps = config["training"]["max_steps"]
    encoder = f" on {config['vars']['encoder']}" if "encoder" in config["vars"] else ""
    msg.info(f"Training for {epochs} epochs, in {steps} steps{encoder}")
    attempts = Attempts(job.folder / "run", digest)
    started, done = time.monotonic(), 0
    if checkpoint := attempts.latest():
        done = checkpoint.steps
        msg.info(f"Carrying on from step {done}, in {checkpoint.path}")
        carry_on(config, checkpoint.path, done)
    if done < steps:
        _attempt(job, config, attempts.start(), done)
    minutes = (time.monotonic() - started) / 60
    facts = {"epochs": epochs, "minutes": round(minutes, 1), "resumed_at_step": done}
    _promote(job, _finish(job, attempts.best().path, facts), attempts.folder)
    stamp.write_text(digest)
    attempts.remove()
    msg.good(f"Trained {job.model} in {minutes:.1f} minutes")


def _hash_inputs(job: Job, config: Config, epochs: float | None, base: str | None) -> str:
    digest = hashlib.sha256(f"{config.to_str()}{epochs}".encode())
    package = Path(spacy_pnrnet.__file__).parent
    sources = ("tokenizer.py", "windows.py", "network/*.py", "pipeline/*.py")
    code = [file for pattern in sources for file in package.glob(pattern)]
    weights = Path(base).glob("*/model") if base else ()
    for file in (job.data("train"), job.data("dev"), *sorted(code), *sorted(weights)):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def _attempt(job: Job, config: Config, folder: Path, done: int) -> None:
    counter = {"@callbacks": "spacy_pnrnet.count_steps.v1", "start": done}
    config["training"]["before_update"] = config["training"].get("before_update") or counter
    config.to_disk(folder / "config.cfg")
    spacy_train(folder / "config.cfg", folder, use_gpu=job.device.gpu_id)


def _finish(job: Job, checkpoint: Path, facts: dict[str, Any]) -> Language:
    """The checkpoint with the best threshold on dev in its config, and its origins in its meta."""
    nlp = spacy.load(checkpoint)
    if "threshold" in nlp.get_pipe_config(nlp.pipe_names[-1]):
        _choose_threshold(nlp, nlp.pipe_names[-1], job.data("dev"))
    corpus = job.corpus
    nlp.meta["description"] = f"Nested named entities, trained on {corpus.title}."
    if corpus.credit:
        source = {"name": corpus.title, "author": corpus.credit, "license": corpus.licence}
        nlp.meta["sources"] = [source]
    nlp.meta.setdefault("training", {}).update(facts, device=job.device.description)
    return nlp


def _choose_threshold(nlp: Language, name: str, dev: Path) -> None:
    def set_threshold(value: float) -> None:
        pipe: Any = nlp.get_pipe(name)
        nlp.get_pipe_config(name)["threshold"] = value
        # spancat keeps its own in `cfg`.
        (pipe.cfg if "threshold" in pipe.cfg else vars(pipe))["threshold"] = value

    set_threshold(THRESHOLDS[0])
    examples = read_examples(dev, nlp)
    for example, doc in zip(examples, nlp.pipe(eg.predicted for eg in examples), strict=True):
        example.predicted = doc
    key = nlp.get_pipe_config(name)["spans_key"]
    threshold, score = max(sweep_thresholds(examples, key).items(), key=lambda kv: kv[1].fscore)
    msg.info(f"Chose the threshold {threshold} on dev, where F1 is {100 * score.fscore:.2f}")
    set_threshold(threshold)
    scores = {f"spans_{key}_{measure}": value for measure, value in score.to_dict().items()}
    nlp.meta.setdefault("performance", {}).update(scores)


def _promote(job: Job, nlp: Language, run: Path) -> None:
    shutil.rmtree(run / "finished", ignore_errors=True)
    strip_vocab(nlp).to_disk(run / "finished")
    (job.folder / STAMP).unlink(missing_ok=True)
    if job.model.exists():
        shutil.rmtree(run / "replaced", ignore_errors=True)
        job.model.rename(run / "replaced")
    (run / "finished").rename(job.model)

"""Train in a folder apart, choose the threshold on dev, and only then replace model-best."""

import hashlib
import math
import random
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import spacy
from spacy.cli._util import parse_config_overrides, show_validation_error
from spacy.cli.train import train as spacy_train
from spacy.util import import_file, load_config, registry
from thinc.api import Config
from wasabi import msg

import spacy_pnrnet
from spacy_pnrnet.cli.evaluate import read_examples
from spacy_pnrnet.errors import InputError
from spacy_pnrnet.evaluation.threshold import THRESHOLDS, sweep_thresholds

from .job import Job

_EVALUATIONS = 5
_WARMUP_SHARE = 0.08


def train(job: Job, overrides: Mapping[str, Any], epochs: int | None = None) -> None:
    """Does nothing if model-best already came from these inputs."""
    if (code := job.config_path.with_suffix(".py")).exists():
        import_file(code.stem, code)  # as `spacy train --code` would
    config = _load_config(job, overrides)
    epochs = epochs or job.corpus.epochs * config["vars"]["epoch_factor"]
    stamp, digest = job.folder / "inputs.sha256", _hash_inputs(job, config, epochs)
    if job.model.exists() and stamp.exists() and stamp.read_text() == digest:
        msg.info(f"Skipping training: {job.model} came from the same data, config and code")
        return

    _schedule(config, epochs)
    msg.info(f"Training for {epochs} epochs, in {config['training']['max_steps']} steps")
    run = job.folder / "run"
    run.mkdir(parents=True, exist_ok=True)
    config.to_disk(run / "config.cfg")
    started = time.monotonic()
    spacy_train(run / "config.cfg", run, use_gpu=job.device.gpu_id)
    minutes = (time.monotonic() - started) / 60
    _finish(job, run / "model-best", {"epochs": epochs, "minutes": round(minutes, 1)})

    stamp.unlink(missing_ok=True)
    if job.model.exists():
        shutil.rmtree(run / "replaced", ignore_errors=True)
        job.model.rename(run / "replaced")
    (run / "model-best").rename(job.model)
    stamp.write_text(digest)
    shutil.rmtree(run)
    msg.good(f"Trained {job.model} in {minutes:.1f} minutes")


def _load_config(job: Job, overrides: Mapping[str, Any]) -> Config:
    overrides = {
        "paths.train": job.data("train").as_posix(),
        "paths.dev": job.data("dev").as_posix(),
        "nlp.lang": job.corpus.lang,
        **overrides,
        **parse_config_overrides([]),  # SPACY_CONFIG_OVERRIDES
    }
    with show_validation_error(job.config_path):
        declared = load_config(job.config_path)
        for name in overrides:
            section, _, key = name.partition(".")
            if section in ("vars", "paths") and key not in declared[section]:
                raise InputError(f"{job.config_path} has no use for --vars.{key}.")
        if job.device.gpu_id < 0 and declared["vars"].get("mixed_precision"):
            msg.warn("Mixed precision needs a GPU, so it is off")
            overrides["vars.mixed_precision"] = False
        config = load_config(job.config_path, overrides=overrides)
    if config["paths"].get("tagger", "") is None:
        raise InputError(
            f"{job.config_path} needs a pipeline with a trained tagger, and word vectors. Pass "
            "--vars.tagger and --vars.vectors; en_core_web_lg will do for both."
        )
    return config


def _hash_inputs(job: Job, config: Config, epochs: int) -> str:
    digest = hashlib.sha256(f"{config.to_str()}{epochs}".encode())
    package = Path(spacy_pnrnet.__file__).parent
    code = [package / "windows.py", *package.glob("network/*.py"), *package.glob("pipeline/*.py")]
    for file in (job.data("train"), job.data("dev"), *sorted(code)):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def _schedule(config: Config, epochs: int) -> None:
    """Fit the steps, the evaluations and the learning rate's schedule to the corpus."""
    values = config.interpolate()
    parts = {"corpus": values["corpora"]["train"], "batcher": values["training"]["batcher"]}
    resolved = registry.resolve(parts)
    examples = list(resolved["corpus"](spacy.blank(values["nlp"]["lang"])))
    random.Random(0).shuffle(examples)
    batches = sum(1 for _ in resolved["batcher"](examples))
    # spaCy saves only when it evaluates, so the last step must be an evaluation.
    interval = math.ceil(epochs * batches / _EVALUATIONS)
    steps = interval * _EVALUATIONS
    config["training"].update(max_steps=steps, eval_frequency=interval)
    config["training"]["optimizer"]["learn_rate"].update(
        total_steps=steps, warmup_steps=math.ceil(steps * _WARMUP_SHARE)
    )


def _finish(job: Job, model: Path, training: dict[str, Any]) -> None:
    """Save the best threshold on dev in the model's config, and its origins in its meta."""
    name = load_config(model / "config.cfg")["nlp"]["pipeline"][-1]
    nlp = spacy.load(model, config={f"components.{name}.threshold": THRESHOLDS[0]})
    pipe: Any = nlp.get_pipe(name)
    if "threshold" in pipe.cfg:  # spancat reloads its saved settings over the config's
        pipe.cfg["threshold"] = THRESHOLDS[0]
    examples = read_examples(job.data("dev"), nlp)
    for example, doc in zip(examples, nlp.pipe(eg.predicted for eg in examples), strict=True):
        example.predicted = doc
    key = nlp.config["components"][name]["spans_key"]
    threshold, score = max(sweep_thresholds(examples, key).items(), key=lambda kv: kv[1].fscore)
    msg.info(f"Chose the threshold {threshold} on dev, where F1 is {100 * score.fscore:.2f}")

    nlp.get_pipe_config(name)["threshold"] = threshold
    if "threshold" in pipe.cfg:
        pipe.cfg["threshold"] = threshold
    corpus = job.corpus
    nlp.meta["performance"].update({f"spans_{key}_{m}": v for m, v in score.to_dict().items()})
    nlp.meta["description"] = f"Nested named entities, trained on {corpus.title}."
    nlp.meta["sources"] = [
        {"name": corpus.title, "author": corpus.credit, "license": corpus.licence}
    ]
    nlp.meta["training"] = {**training, "device": job.device.description}
    nlp.to_disk(model)

"""A job's config, with the user's choices and a schedule that fits the corpus."""

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spacy.cli._util import parse_config_overrides, show_validation_error
from spacy.language import Language
from spacy.util import get_lang_class, is_package, load_config, registry
from thinc.api import Config
from wasabi import msg

from spacy_pnrnet.corpus.convert import blank, recorded_tokenizer
from spacy_pnrnet.datasets.published import PUBLISHED
from spacy_pnrnet.errors import InputError
from spacy_pnrnet.formats.options import TokenizerKind

from .job import Job
from .vectors import vectors_pipeline

_EVALUATIONS = 5
_WARMUP_SHARE = 0.08
_ENGLISH_TAGGER = "en_core_web_sm"
_FINE_TOKENIZER = {"@callbacks": "spacy_pnrnet.fine_tokenizer.v1"}
# For a corpus with no number of epochs of its own.
_FEWEST_STEPS, _ENOUGH_STEPS, _FEWEST_EPOCHS, _ENOUGH_EPOCHS = 200, 2000, 3, 10


@dataclass(frozen=True)
class Choices:
    """None leaves a choice to the corpus and the config."""

    encoder: str | None = None
    vectors: str | None = None
    tagger: str | None = None
    base: str | None = None
    epochs: int | None = None
    seed: int = 0
    settings: Mapping[str, Any] = field(default_factory=dict)  # by dotted name


def configure(job: Job, choices: Choices) -> Config:
    with show_validation_error(job.config_path):
        declared = load_config(job.config_path)
        overrides = {
            "paths.train": job.data("train").as_posix(),
            "paths.dev": job.data("dev").as_posix(),
            "nlp.lang": job.lang,
            "system.seed": choices.seed,
            **_choose_inputs(job, choices, declared),
            **choices.settings,
            **parse_config_overrides([]),  # SPACY_CONFIG_OVERRIDES
        }
        if job.device.gpu_id < 0 and declared["vars"].get("mixed_precision"):
            msg.warn("Mixed precision needs a GPU, so it is off")
            overrides["vars.mixed_precision"] = False
        config = load_config(job.config_path, overrides=overrides)
    # Chinese, Japanese and others have their own tokenizer, which `convert` has used.
    if config["nlp"]["tokenizer"] == Language.default_config["nlp"]["tokenizer"]:
        defaults = get_lang_class(job.lang).default_config
        config["nlp"]["tokenizer"] = defaults["nlp"]["tokenizer"]
        config["initialize"]["tokenizer"] = defaults["initialize"]["tokenizer"]
    if recorded_tokenizer(job.data("train")) is TokenizerKind.FINE:
        if config["initialize"].get("before_init") not in (None, _FINE_TOKENIZER):
            raise InputError(
                f"{job.config_path} sets initialize.before_init, which the corpus's fine tokenizer "
                "needs. Remove it, or convert with --vars.tokenizer standard."
            )
        config["initialize"]["before_init"] = dict(_FINE_TOKENIZER)
    if choices.base:
        if Path(choices.base).resolve() == job.model.resolve():
            raise InputError(f"{choices.base} is where the result goes. Fine-tune a copy of it.")
        config["components"]["pnrnet"] = {"source": choices.base}
        corpus = dict(config["corpora"]["train"])
        config["initialize"]["after_init"] = {
            "@callbacks": "spacy_pnrnet.add_labels.v1",
            "corpus": corpus,
        }
    return config


def _choose_inputs(job: Job, choices: Choices, declared: Config) -> dict[str, Any]:
    """The encoder, and for a config with the paper's four inputs, the vectors and the tagger."""
    is_paper = "tagger" in declared["paths"]
    for name, usable in (("encoder", "encoder" in declared["vars"]), ("tagger", is_paper)):
        if getattr(choices, name) and not usable:
            raise InputError(f"{job.config_path} has no use for --vars.{name}.")
    published = PUBLISHED.get(job.corpus_name) if is_paper else None
    inputs: dict[str, Any] = {}
    if choices.encoder:
        inputs["vars.encoder"] = choices.encoder
    elif published:
        inputs["vars.encoder"] = published.encoder
        inputs["components.pnrnet.model.width"] = published.encoder_width
    elif job.lang != "en" and "multilingual_encoder" in declared["vars"]:
        inputs["vars.encoder"] = declared["vars"]["multilingual_encoder"]
    if is_paper:
        inputs["paths.tagger"] = choices.tagger or _default_tagger(job)
    if is_paper or choices.vectors:
        inputs["paths.vectors"] = vectors_pipeline(choices.vectors, published, job.lang)
    return inputs


def _default_tagger(job: Job) -> str:
    if job.lang == "en" and is_package(_ENGLISH_TAGGER):
        return _ENGLISH_TAGGER
    raise InputError(
        f"{job.config_path} needs a pipeline with a trained tagger. Pass --vars.tagger, or for "
        f"English, run: python -m spacy download {_ENGLISH_TAGGER}"
    )


def choose_epochs(job: Job, choices: Choices, config: Config) -> float | None:
    """None if they depend on the corpus's size."""
    usual = job.corpus.epochs and job.corpus.epochs * config["vars"]["epoch_factor"]
    return choices.epochs or usual


def schedule(config: Config, epochs: float | None) -> float:
    """Fit the steps, the evaluations and the learning rate to the corpus. Returns the epochs."""
    values = config.interpolate()
    parts = {"corpus": values["corpora"]["train"], "batcher": values["training"]["batcher"]}
    resolved = registry.resolve(parts)
    # The corpus is cut into pieces by words, so the tokenizer changes the number of batches.
    is_fine = values["initialize"].get("before_init") == _FINE_TOKENIZER
    nlp = blank(values["nlp"]["lang"], TokenizerKind.FINE if is_fine else None)
    examples = list(resolved["corpus"](nlp))
    random.Random(0).shuffle(examples)
    batches = sum(1 for _ in resolved["batcher"](examples))
    if epochs is None:
        enough = min(_ENOUGH_EPOCHS, math.ceil(_ENOUGH_STEPS / batches))
        usual = max(_FEWEST_EPOCHS, enough) * values["vars"]["epoch_factor"]
        epochs = max(usual, math.ceil(_FEWEST_STEPS / batches))
    # spaCy saves only when it evaluates, so the last step must be an evaluation.
    interval = math.ceil(epochs * batches / _EVALUATIONS)
    steps = interval * _EVALUATIONS
    config["training"].update(max_steps=steps, eval_frequency=interval)
    config["training"]["optimizer"]["learn_rate"].update(
        total_steps=steps, warmup_steps=math.ceil(steps * _WARMUP_SHARE)
    )
    return epochs


def carry_on(config: Config, checkpoint: Path, done: int) -> None:
    """Start from this checkpoint, with what its `done` steps left of the schedule."""
    training, rate = config["training"], config["training"]["optimizer"]["learn_rate"]
    for name in config["nlp"]["pipeline"]:
        config["components"][name] = {"source": checkpoint.as_posix()}
    # It would set weights that are now trained.
    config["initialize"]["after_init"] = None
    left = max(1, training["max_steps"] - done)
    evaluations = math.ceil(left / training["eval_frequency"])
    interval = math.ceil(left / evaluations)
    training.update(max_steps=interval * evaluations, eval_frequency=interval)
    # Adam's moments were not saved, so the rate warms up again.
    rate["initial_rate"] *= min(1, left / max(1, rate["total_steps"] - rate["warmup_steps"]))
    rate.update(total_steps=training["max_steps"], warmup_steps=math.ceil(left * _WARMUP_SHARE))

"""The training loop. A resumed run takes the same steps as a run that never stopped."""

import math
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import count, islice, repeat
from random import Random
from typing import Any

from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training import Example
from spacy.training.loop import subdivide_batch
from spacy.util import registry
from thinc.api import fix_random_seed
from torch import Tensor
from wasabi import msg

from ...model.encoders.layers import list_encoders
from ...model.thinc_model import get_shim
from ...pipeline.loading import find_span_pipe, trained_pipes
from ...util.progress import track
from ..recipe import Recipe
from ..weak.augmentation import Augmentation
from .checkpoints import Checkpoints
from .dev_scores import DevScore, DevSet
from .fine_tuning import anchor

_WORDPIECE_COUNT = "spacy_pnrnet.wordpiece_count.v1"
Batch = list[Example]


def make_batcher(nlp: Language, size: int) -> Callable[[Sequence[Example]], Iterator[Batch]]:
    """Wordpieces are counted by the pipeline's own tokenizer, which needs no download."""
    config = nlp.config.interpolate()["training"]["batcher"] | ({"size": size} if size else {})
    if (config.get("get_length") or {}).get("@misc") != _WORDPIECE_COUNT:
        return registry.resolve({"batcher": config})["batcher"]
    make, _ = registry.batchers.get(config.pop("@batchers")), config.pop("get_length")
    encoders = list_encoders(trained_pipes(nlp))
    measure = encoders[0].wordpiecer.count if encoders else len
    return make(**registry.resolve(config), get_length=measure)


def fit_schedule(training: dict[str, Any], steps: int, warmup: float) -> None:
    """Fit the learning rate of a config's [training] block to this many steps."""
    rate, training["max_steps"] = training["optimizer"].get("learn_rate"), steps
    for name, value in (("total_steps", steps), ("warmup_steps", math.ceil(steps * warmup))):
        if isinstance(rate, dict) and name in rate:
            rate[name] = value


def set_learn_rate(nlp: Language, rate: float) -> None:
    """Change the encoder's rate in the config, and leave the network's as it was."""
    name, pipe, _ = find_span_pipe(nlp)
    old = nlp.config.interpolate()["training"]["optimizer"]["learn_rate"]["initial_rate"]
    if rate != old:
        nlp.config["training"]["optimizer"]["learn_rate"]["initial_rate"] = rate
        (shim := get_shim(pipe.model)).learn_rate_scale *= old / rate
        nlp.get_pipe_config(name)["model"]["learn_rate_scale"] = shim.learn_rate_scale


def draw_batches(
    nlp: Language, examples: Sequence[Example], size: int
) -> Iterator[tuple[int, Batch]]:
    """Each batch with the number of its epoch, without end."""
    order, shuffled, batcher = Random(get_seed(nlp)), list(examples), make_batcher(nlp, size)
    for epoch in count():
        order.shuffle(shuffled)
        yield from ((epoch, batch) for batch in batcher(shuffled))


def get_seed(nlp: Language) -> int:
    return nlp.config.interpolate()["training"]["seed"] or 0


class Trainer:
    """A new optimizer from the config, for `steps` steps at `rate` times its learning rate."""

    def __init__(
        self, nlp: Language, steps: int, warmup: float, augmentation: Augmentation, rate: float = 1
    ):
        training = nlp.config.interpolate()["training"]
        training["batcher"].pop("get_length", None)
        fit_schedule(training, steps, warmup)
        schedule = training["optimizer"].get("learn_rate")
        self.peak_rate = schedule.get("initial_rate") if isinstance(schedule, dict) else None
        self.settings = registry.resolve(training, schema=ConfigSchemaTraining)
        self.nlp, self.key = nlp, find_span_pipe(nlp).key
        self.augmentation, self.rate = augmentation, rate
        self.optimizer, dropout = self.settings["optimizer"], self.settings["dropout"]
        self.dropouts = repeat(dropout) if isinstance(dropout, int | float) else dropout
        self.losses: dict[str, float] = {}
        for encoder in list_encoders(trained_pipes(nlp)):  # It masks only in training mode.
            encoder.masked_share = augmentation.masked_share

    @property
    def share_of_peak_rate(self) -> float:
        return min(self.optimizer.learn_rate / self.peak_rate, 1) if self.peak_rate else 1

    def update(self, batch: Batch, rng: Random) -> None:
        nlp, settings, dropout = self.nlp, self.settings, next(self.dropouts)
        noisy = [self.augmentation.swap(nlp, example, self.key, rng) for example in batch]
        for part in subdivide_batch(noisy, settings["accumulate_gradient"]):
            nlp.update(
                part,
                drop=dropout,
                losses=self.losses,
                sgd=False,  # type: ignore[arg-type]
                exclude=settings["frozen_components"],
                annotates=settings["annotating_components"],
            )
        whole = self.optimizer.learn_rate
        self.optimizer.learn_rate = whole * self.rate
        for pipe in trained_pipes(nlp):
            pipe.finish_update(self.optimizer)
        self.optimizer.learn_rate = whole
        self.optimizer.step_schedules()


def fit(
    nlp: Language,
    examples: Sequence[Example],
    dev: DevSet,
    recipe: Recipe,
    augmentation: Augmentation,
    checkpoints: Checkpoints,
    base: Mapping[str, Tensor],
) -> tuple[DevScore, dict[str, int]]:
    """Leave `nlp` at its best checkpoint, or without dev its last. Returns its score and step."""
    seed, draw = get_seed(nlp), partial(draw_batches, nlp, examples, recipe.batch_size)
    in_epoch = next(step for step, (epoch, _) in enumerate(draw()) if epoch)
    interval = math.ceil(max(recipe.epochs * in_epoch, recipe.fewest_steps) / recipe.checkpoints)
    total = interval * recipe.checkpoints
    fit_schedule(nlp.config["training"], total, recipe.warmup)
    nlp.config["training"]["eval_frequency"] = interval
    trainer = Trainer(nlp, total, recipe.warmup, augmentation)
    fix_random_seed(seed)
    progress = checkpoints.restore(nlp, trainer.optimizer) or {"step": 0, "best": None}
    done = progress["step"]
    msg.info(f"Training for {total:,} steps" + (f", resuming at {done:,}" if done else ""))
    for _ in islice(trainer.dropouts, done):
        trainer.optimizer.step_schedules()

    log, finish_log = _open_logger(nlp, trainer.settings)
    began, words, is_anchored = time.monotonic(), 0, bool(base and recipe.base_pull)
    batches = track(islice(draw(), done, total), "Training", total - done, "steps")
    for step, (epoch, batch) in enumerate(batches, start=done + 1):
        if trainer.settings["before_update"]:
            trainer.settings["before_update"](nlp, {"step": step - 1, "epoch": epoch})
        # The pull falls with the learning rate, or the last steps would undo the others.
        pull = recipe.base_pull / in_epoch * trainer.share_of_peak_rate
        with anchor(nlp, base, pull, recipe.new_label_rate) if is_anchored else nullcontext():
            trainer.update(batch, Random(f"{seed} {step}"))
        words += sum(map(len, batch))
        if step % interval:
            continue
        with nlp.use_params(trainer.optimizer.averages):
            score = dev.evaluate(nlp) if dev.is_held_out or step == total else None
            # A tie goes to the later one, since a small dev set stops improving too early.
            if score and score.value >= (progress["best"] or [0])[0]:
                progress.update(best=score, best_step=step)
                checkpoints.save_weights(nlp, "best")
        checkpoints.save_last(nlp, trainer.optimizer, progress | {"step": step})
        print(f"Step {step:,} of {total:,}: {_describe(nlp, trainer.losses, score)}")
        figures = score.figures if score else {}
        log(
            {"step": step, "epoch": epoch, "losses": trainer.losses, "checkpoints": []}
            | {"score": figures.get("f"), "seconds": int(time.monotonic() - began), "words": words}
            | {"other_scores": {f"spans_{trainer.key}_{k}": v for k, v in figures.items()}}
        )
        trainer.losses = {}
    finish_log()
    checkpoints.load_weights(nlp, "best")
    return DevScore(*progress["best"]), {"steps": progress["best_step"], "resumed_at_step": done}


def _open_logger(nlp: Language, settings: dict[str, Any]) -> tuple:
    """The config's logger, such as an experiment tracker's. We print our own console lines."""
    if nlp.config["training"]["logger"]["@loggers"].startswith("spacy.ConsoleLogger"):
        return lambda info: None, lambda: None
    with nlp.select_pipes(disable=settings["frozen_components"]):
        return settings["logger"](nlp, sys.stdout, sys.stderr)


def _describe(nlp: Language, losses: dict[str, float], score: DevScore | None) -> str:
    name = find_span_pipe(nlp).name
    parts = {key.removeprefix(f"{name}_"): loss for key, loss in losses.items() if key != name}
    named = ", ".join(f"{key} {loss:,.0f}" for key, loss in parts.items() if loss)
    loss = f"loss {losses.get(name, 0):,.0f}" + (f" ({named})" if named else "")
    return f"{score}; {loss}" if score else loss

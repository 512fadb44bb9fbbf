"""The steps of training. A resumed run takes the same ones as a run that never stopped."""

import random
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, repeat
from typing import Any

from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training import Example
from spacy.training.loop import subdivide_batch
from spacy.util import registry
from thinc.api import fix_random_seed
from tqdm import tqdm
from wasabi import msg

from ..encoders.piecewise import find_transformer
from ..errors import InputError
from .checkpoints import Checkpoints, trained_pipes
from .noise import Noise
from .selection import Judge, Score, find_tagger

_WORDPIECE_COUNT = "spacy_pnrnet.wordpiece_count.v1"


class NothingLearned(InputError):
    """No checkpoint scored above the untrained pipeline, or the base."""


def make_batcher(nlp: Language) -> Callable[[Sequence[Example]], Iterator[list[Example]]]:
    """Wordpieces are counted by the pipeline's own tokenizer, which needs no download."""
    config = nlp.config.interpolate()["training"]["batcher"]
    if (config.get("get_length") or {}).get("@misc") != _WORDPIECE_COUNT:
        return registry.resolve({"batcher": config})["batcher"]
    make = registry.batchers.get(config.pop("@batchers"))
    del config["get_length"]
    return make(**registry.resolve(config), get_length=_count_wordpieces(nlp))


def _count_wordpieces(nlp: Language) -> Callable[[Example], int] | None:
    nodes = filter(None, (find_transformer(pipe.model) for pipe in trained_pipes(nlp)))
    if (node := next(nodes, None)) is None:
        return None
    return lambda example: len(node.tokenizer(example.text, verbose=False)["input_ids"])


def draw_epochs(nlp: Language, examples: Sequence[Example]) -> Iterator[Iterator[list[Example]]]:
    """Each epoch's batches, in the order that `spacy train` would give them."""
    order, shuffled = random.Random(nlp.config.interpolate()["training"]["seed"]), list(examples)
    batcher = make_batcher(nlp)
    while True:
        order.shuffle(shuffled)
        yield batcher(shuffled)


def resolve_settings(nlp: Language, *, constant_rate: bool = False) -> tuple[dict[str, Any], float]:
    """The config's [training] block, and its highest learning rate."""
    training = nlp.config.interpolate()["training"]
    training["batcher"].pop("get_length", None)
    rate = training["optimizer"].get("learn_rate", 0.001)
    if isinstance(rate, dict):
        rate = max(islice(registry.resolve({"rate": rate})["rate"], training["max_steps"]))
    if constant_rate:
        training["optimizer"]["learn_rate"] = float(rate)
    return registry.resolve(training, schema=ConfigSchemaTraining), rate


def run_steps(
    nlp: Language, train: Sequence[Example], judge: Judge, checkpoints: Checkpoints, noise: Noise
) -> tuple[int, float]:
    """Leave the best pipeline in `checkpoints.best`, which without dev is the last.

    Returns the step that it carried on from, and that pipeline's merit.
    """
    settings, _ = resolve_settings(nlp)
    optimizer, interval = settings["optimizer"], settings["eval_frequency"]
    fix_random_seed(settings["seed"] or 0)
    progress = checkpoints.restore(nlp, optimizer)
    if progress is None:
        progress = {"step": 0, "start": judge.score(nlp).learned, "best": None}
    else:
        msg.info(f"Carrying on from step {progress['step']}, in {checkpoints.folder}")
    done = progress["step"]
    for _ in range(done):
        optimizer.step_schedules()

    dropouts = settings["dropout"]
    dropouts = repeat(dropouts) if isinstance(dropouts, int | float) else dropouts
    batches = (
        (epoch, batch) for epoch, drawn in enumerate(draw_epochs(nlp, train)) for batch in drawn
    )
    steps = islice(enumerate(zip(batches, dropouts, strict=False)), done, settings["max_steps"])
    log, finish_log = _open_logger(nlp, settings)
    losses: dict[str, float] = {}
    began, words = time.monotonic(), 0
    with tqdm(total=settings["max_steps"], initial=done, leave=False, disable=None) as bar:
        for step, ((epoch, batch), dropout) in steps:
            if settings["before_update"]:
                settings["before_update"](nlp, {"step": step, "epoch": epoch})
            with noise.masking(nlp):
                noisy = noise.swap(nlp, batch, f"{settings['seed']} {step}")
                update(nlp, noisy, settings, dropout, losses)
            bar.update()
            words += sum(map(len, batch))
            if (step + 1) % interval:
                continue
            with nlp.use_params(optimizer.averages):
                score = judge.score(nlp)
                is_last = step + 1 == settings["max_steps"]
                # Of equals, the later: a small dev set is satisfied before all has been learned.
                is_best = score.merit >= (progress["best"] or 0) if judge.has_dev else is_last
                if is_best and judge.has_learned(score, progress["start"]):
                    progress["best"] = score.merit
                    judge.record(nlp, score)
                    nlp.meta["training"] = {"steps": step + 1}
                    checkpoints.save_best(nlp)
            progress["step"] = step + 1
            checkpoints.save_last(nlp, optimizer, progress)
            place = f"Step {step + 1:,} of {settings['max_steps']:,}"
            bar.write(f"{place}: {judge.describe(score)}; {_describe_losses(nlp, losses)}")
            spent = {"seconds": int(time.monotonic() - began), "words": words}
            log(_as_spacy_logs(nlp, step + 1, epoch, losses, score) | spent)
            losses = {}
    finish_log()
    if progress["best"] is None:
        checkpoints.remove()
        measure = "dev F1" if judge.has_dev else "its recall of the training mentions"
        raise NothingLearned(
            f"Training learned nothing: {measure} never rose above the "
            f"{100 * progress['start']:.2f} that it started from, so no pipeline was saved or "
            "replaced. Try more epochs or more data, and look at what `spacy pnrnet check` says."
        )
    return done, progress["best"]


def update(
    nlp: Language,
    batch: list[Example],
    settings: dict[str, Any],
    dropout: float,
    losses: dict[str, float],
) -> None:
    for part in subdivide_batch(batch, settings["accumulate_gradient"]):
        nlp.update(
            part,
            drop=dropout,
            losses=losses,
            sgd=False,  # type: ignore[arg-type]
            exclude=settings["frozen_components"],
            annotates=settings["annotating_components"],
        )
    for pipe in trained_pipes(nlp):
        pipe.finish_update(settings["optimizer"])
    settings["optimizer"].step_schedules()


def _open_logger(nlp: Language, settings: dict[str, Any]) -> tuple:
    """The config's, such as one for an experiment tracker. Our own lines replace the console's."""
    if nlp.config["training"]["logger"]["@loggers"].startswith("spacy.ConsoleLogger"):
        return lambda info: None, lambda: None
    with nlp.select_pipes(disable=settings["frozen_components"]):
        return settings["logger"](nlp, sys.stdout, sys.stderr)


def _as_spacy_logs(
    nlp: Language, step: int, epoch: int, losses: dict[str, float], score: Score
) -> dict[str, Any]:
    key, on_dev = find_tagger(nlp)[2], {} if score.figures is None else score.figures.to_dict()
    figures = {f"spans_{key}_{name}": value for name, value in on_dev.items()}
    facts = {"step": step, "epoch": epoch, "losses": losses, "checkpoints": []}
    return facts | {"score": on_dev.get("f"), "other_scores": figures}


def _describe_losses(nlp: Language, losses: dict[str, float]) -> str:
    name = find_tagger(nlp)[0]
    parts = {key.removeprefix(f"{name}_"): loss for key, loss in losses.items() if key != name}
    named = ", ".join(f"{key} {loss:,.0f}" for key, loss in parts.items() if loss)
    return f"loss {losses.get(name, 0):,.0f}" + (f" ({named})" if named else "")

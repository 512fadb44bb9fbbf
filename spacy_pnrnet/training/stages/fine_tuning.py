"""Starting from a trained pipeline, without losing what it knows."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from spacy.language import Language
from torch import Tensor

from ...data.tokenizer import is_fine
from ...errors import InputError
from ...model.backend.devices import as_tensor
from ...pipeline.loading import find_pnrnet, load_pipeline, trained_pipes
from ..configs import read_config
from ..options import Choices
from .dev_scores import DevScore, DevSet

_SAVED_BY_0_1_0 = "spacy_pnrnet.count_steps.v1"


def options_of_base(base: str | Path, given: Mapping[str, Any]) -> dict[str, Any]:
    """Its language and tokenizer, which the data must be converted for."""
    nlp = load_pipeline(base, -1)
    own = {"lang": nlp.lang, "tokenizer": "fine" if is_fine(nlp) else "standard"}
    for name, value in own.items():
        if given.get(name, value) != value:
            raise InputError(f"{base}: its {name} is {value}. Leave out the option `{name}`.")
    return own


def load_base(choices: Choices, config: Path | None) -> Language:
    """With its own tokenizer and components, and its own way of training unless `config` is one."""
    for name in ("encoder", "vectors", "tagger"):
        if getattr(choices, name):
            raise InputError(f"A base has its own {name}. Leave out the option `{name}`.")
    overrides = {"system.seed": choices.seed, **choices.settings()}
    nlp = load_pipeline(str(choices.base), config=overrides)
    if (ours := find_pnrnet(nlp)) is None:
        raise InputError(f"{choices.base}: the pipeline has no pnrnet component to fine-tune.")
    if (nlp.config["training"]["before_update"] or {}).get("@callbacks") == _SAVED_BY_0_1_0:
        nlp.config["training"]["before_update"] = None
    if config is not None:
        named = read_config(config, overrides).interpolate()
        nlp.config["training"].update(named["training"])
        nlp.config["corpora"] = read_config(config, overrides)["corpora"]
        # The base's components still refer to its own.
        nlp.config["vars"] = {**named.get("vars", {}), **nlp.config.get("vars", {})}
    # The data has no gold for the others. An encoder that only our component hears still learns.
    frozen = [
        name
        for name, pipe in nlp.pipeline
        if pipe is not ours and list(getattr(pipe, "listening_components", ())) != [ours.name]
    ]
    earlier = nlp.pipe_names[: nlp.pipe_names.index(ours.name)]
    nlp.config["training"].update(
        frozen_components=frozen, annotating_components=[n for n in earlier if n in frozen]
    )
    return nlp


def copy_weights(nlp: Language) -> dict[str, Tensor]:
    return {name: weights.clone() for name, weights in _list_weights(nlp)}


@torch.no_grad()
def mix_weights(nlp: Language, base: Mapping[str, Tensor], share: float) -> None:
    """Move this share of the way back to `base`. The rows and heads that it lacks stay."""
    for name, weights in _list_weights(nlp):
        if name in base:
            weights[tuple(map(slice, base[name].shape))].lerp_(base[name], share)


def mix_with_base(
    nlp: Language, base: Mapping[str, Tensor], shares: Sequence[float], dev: DevSet
) -> DevScore:
    """Leave `nlp` with the share of its base that scores best, and of equals the largest."""
    tuned, scores = copy_weights(nlp), {}
    for share in sorted(shares, reverse=True):
        mix_weights(nlp, tuned, 1)
        mix_weights(nlp, base, share)
        scores[share] = dev.evaluate(nlp)
    best = max(scores, key=lambda share: scores[share].value)
    mix_weights(nlp, tuned, 1)
    mix_weights(nlp, base, best)
    nlp.meta["training"]["base_share"] = best
    return scores[best]


def _list_weights(nlp: Language) -> Iterator[tuple[str, Tensor]]:
    """Views of all that trains, under names that outlast loading."""
    nodes = [node for pipe in trained_pipes(nlp) for node in pipe.model.walk()]
    for number, node in enumerate(nodes):
        for name in filter(node.has_param, node.param_names):
            yield f"{number} {name}", as_tensor(node.get_param(name))
        for shim in node.shims:
            for name, parameter in getattr(shim._model, "named_parameters", tuple)():
                yield f"{number} {name}", parameter.detach()

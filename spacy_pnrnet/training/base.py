"""Loading the pipeline that `--base` names, ready to be trained further."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from spacy.language import Language

from ..data.tokenizer import is_fine
from ..errors import InputError
from ..pipeline.loading import find_pnrnet, load_pipeline
from .configs import read_config
from .options import TrainOptions

_SAVED_BY_0_1_0 = "spacy_pnrnet.count_steps.v1"


def options_of_base(base: str | Path, given: Mapping[str, Any]) -> dict[str, Any]:
    """Its language and tokenizer, which the data must be converted for."""
    nlp = load_pipeline(base, -1)
    own = {"lang": nlp.lang, "tokenizer": "fine" if is_fine(nlp) else "standard"}
    for name, value in own.items():
        if given.get(name, value) != value:
            raise InputError(f"{base}: its {name} is {value}. Leave out the option `{name}`.")
    return own


def load_base(options: TrainOptions, config: Path | None) -> Language:
    """It keeps its tokenizer and components. `config`, if given, replaces its [training] block."""
    for name in ("encoder", "vectors", "tagger"):
        if getattr(options, name):
            raise InputError(f"A base has its own {name}. Leave out the option `{name}`.")
    overrides = {"system.seed": options.seed, **options.settings()}
    nlp = load_pipeline(str(options.base), config=overrides)
    if (ours := find_pnrnet(nlp)) is None:
        raise InputError(f"{options.base}: the pipeline has no pnrnet component to fine-tune.")
    if (nlp.config["training"]["before_update"] or {}).get("@callbacks") == _SAVED_BY_0_1_0:
        nlp.config["training"]["before_update"] = None
    if config is not None:
        named = read_config(config, overrides).interpolate()
        nlp.config["training"].update(named["training"])
        nlp.config["corpora"] = read_config(config, overrides)["corpora"]
        # The base's components still refer to the base's variables.
        nlp.config["vars"] = {**named.get("vars", {}), **nlp.config.get("vars", {})}
    # The data has no gold for the others. An encoder that only pnrnet listens to is still trained.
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

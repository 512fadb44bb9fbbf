"""Starting from a trained pipeline, without losing what it knows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.training import Example
from spacy.util import get_package_path, is_package
from wasabi import msg

from ..digests import doc_digest
from ..errors import InputError
from ..pipeline.component import NestedEntityRecognizer
from ..pipeline.loading import find_pnrnet, load_pipeline
from ..tokenizer import is_fine
from .configs import Choices, read_config


def base_folder(base: str) -> Path:
    return get_package_path(base) if is_package(base) else Path(base)


def options_of_base(base: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Its language and tokenizer, which the data must be converted for."""
    nlp = load_pipeline(base)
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
    overrides = {"system.seed": choices.seed, **choices.overrides()}
    nlp = load_pipeline(str(choices.base), config=overrides)
    if (pipe := find_pnrnet(nlp)) is None:
        raise InputError(f"{choices.base}: the pipeline has no pnrnet component to fine-tune.")
    # A new list takes the place of one that it kept.
    for name in nlp.component_names if choices.keep_terms else ():
        if nlp.get_pipe_meta(name).factory == "pnrnet_terms":
            nlp.remove_pipe(name)
    if config is not None:
        named = read_config(config, overrides)
        filled = named.interpolate()
        nlp.config["training"].update(filled["training"])
        nlp.config["corpora"] = named["corpora"]
        # The base's components still refer to its own.
        nlp.config["vars"] = {**named.get("vars", {}), **nlp.config.get("vars", {})}
    _freeze_others(nlp, pipe)
    return nlp


def _freeze_others(nlp: Language, ours: NestedEntityRecognizer) -> None:
    """The data has no gold for them. An encoder that only our component hears still learns."""
    frozen = [
        name
        for name, pipe in nlp.pipeline
        if pipe is not ours and list(getattr(pipe, "listening_components", ())) != [ours.name]
    ]
    earlier = nlp.pipe_names[: nlp.pipe_names.index(ours.name)]
    nlp.config["training"].update(
        frozen_components=frozen, annotating_components=[n for n in earlier if n in frozen]
    )


def leave_out_seen(pipe: NestedEntityRecognizer, dev: Sequence[Example]) -> list[Example]:
    """Dev, without what the base was trained on."""
    unseen = [example for example in dev if doc_digest(example.reference) not in pipe.trained_on]
    if dev and not pipe.trained_on:
        msg.warn("The base does not record its documents. Any in dev or test inflate the scores")
    elif dev and not unseen:
        raise InputError("The base was trained on every dev document. Name new ones with --dev.")
    elif len(unseen) < len(dev):
        msg.info(f"Left {len(dev) - len(unseen):,} documents out of dev: the base trained on them")
    return unseen

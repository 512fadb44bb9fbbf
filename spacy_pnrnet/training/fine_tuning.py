"""Starting from a trained pipeline, without losing what it knows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.training import Example
from spacy.util import get_package_path, is_package

from ..errors import InputError
from ..mentions import dropped_mentions, mentions, set_mentions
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


def keep_labels(
    nlp: Language, pipe: NestedEntityRecognizer, train: Sequence[Example], dev: Sequence[Example]
) -> list[str]:
    """Labels that the new data never uses are unannotated in it, so the base's output stands in.

    Returns those labels.
    """
    key = pipe.spans_key
    used = {span.label_ for example in train for span in example.reference.spans.get(key, ())}
    unused = set(pipe.labels) - used
    annotated = [example for example in (*train, *dev) if key in example.reference.spans]
    docs = nlp.pipe(example.predicted.copy() for example in annotated) if unused else ()
    for example, doc in zip(annotated, docs, strict=False):
        gold, dropped = mentions(example.reference, key), dropped_mentions(example.reference, key)
        missing = unused - {mention.label for mention in gold}
        found = [mention for mention in mentions(doc, key) if mention.label in missing]
        set_mentions(example.reference, [*gold, *found], key, dropped=dropped)
    return sorted(unused)

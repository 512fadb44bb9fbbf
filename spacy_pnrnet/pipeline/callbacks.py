"""Callbacks for `spacy train`."""

import copy
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from ..tokenizer import refine_tokenizer
from .component import NestedEntityRecognizer


def save_without_text(nlp: Language, path: Path) -> None:
    """`nlp.to_disk`, with no strings in the vocabulary but labels and the word vectors' keys."""
    nlp.to_disk(path, exclude=["strings"])
    strings = nlp.vocab.strings
    kept = {label for labels in nlp.pipe_labels.values() for label in labels}
    kept.update(strings[key] for key in nlp.vocab.vectors.key2row if key in strings)
    srsly.write_json(Path(path, "vocab", "strings.json"), sorted(kept))


@registry.callbacks("spacy_pnrnet.forget_text.v1")
def make_text_forgetter() -> Callable[[Language], Language]:
    """For `before_to_disk`. spaCy would save every word that training saw."""

    def forget_text(nlp: Language) -> Language:
        # The live vocabulary must keep its strings, so only the way of saving changes.
        saver: Any = copy.copy(nlp)
        saver.to_disk = lambda path: save_without_text(nlp, path)
        return saver

    return forget_text


@registry.callbacks("spacy_pnrnet.add_labels.v1")
def make_label_adder(
    corpus: Callable[[Language], Iterable[Example]],
) -> Callable[[Language], Language]:
    """For `after_init`. spaCy does not initialize a sourced component, so it sees no new labels."""

    def add_labels(nlp: Language) -> Language:
        frozen = nlp.config["training"]["frozen_components"]
        for name, pipe in nlp.components:
            if isinstance(pipe, NestedEntityRecognizer) and name not in frozen:
                pipe.add_labels_from(lambda: corpus(nlp))
        return nlp

    return add_labels


@registry.callbacks("spacy_pnrnet.fine_tokenizer.v1")
def make_tokenizer_refiner() -> Callable[[Language], Language]:
    """For `before_init`, so that the gold is aligned to the new tokens."""
    return refine_tokenizer


@registry.callbacks("spacy_pnrnet.count_steps.v1")
def make_step_counter(start: int = 0) -> Callable[[Language, dict[str, Any]], None]:
    """For `before_update`. A checkpoint's meta then says how far training had come."""

    def count_steps(nlp: Language, progress: dict[str, Any]) -> None:
        nlp.meta["training"] = {"steps": start + progress["step"]}

    return count_steps

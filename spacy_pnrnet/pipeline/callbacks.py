"""Callbacks for `spacy train`."""

from collections.abc import Callable, Iterable

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from ..data.tokenizer import refine_tokenizer
from .recognizer.component import NestedEntityRecognizer
from .saving import strip_vocab, strip_vocab_in_training


@registry.callbacks("spacy_pnrnet.forget_text.v1")
def make_vocab_stripper() -> Callable[[Language], Language]:
    """For `before_to_disk`. spaCy would save every word that training saw."""
    return strip_vocab


@registry.callbacks("spacy_pnrnet.add_labels.v1")
def make_label_adder(
    corpus: Callable[[Language], Iterable[Example]],
) -> Callable[[Language], Language]:
    """For `after_init`. spaCy does not initialize sourced components, so add new labels here."""

    def add_labels(nlp: Language) -> Language:
        strip_vocab_in_training(nlp)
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

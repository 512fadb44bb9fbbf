"""`--link`: the linker that a run adds to its pipeline."""

from collections.abc import Sequence
from typing import Any

from spacy.language import Language

from ...errors import InputError
from ...lexicon.matching import Term
from ...lexicon.term_lists.reading import read_terms
from ...pipeline.linker import LINKER_FACTORY
from ..options import Choices, as_list
from .labelling import TrainingData


def read_names(
    choices: Choices, listed: Sequence[Term], data: TrainingData, encoding: str
) -> list[Term]:
    """Before training, so that a file with no identifiers costs no time."""
    names = [term for term in listed if term.kb_id]
    for file in as_list(choices.kb):
        terms = read_terms(
            [file], encoding=encoding, columns=choices.term_columns, needs_label=False
        )
        if not any(term.kb_id for term in terms):
            raise InputError(f"{file}: it has no ids. Name its columns with --term-columns.")
        names += terms
    if not (names or any(mention.kb_id for mention in data.marked)):
        raise InputError(
            "--link found no identifier in the gold or in a list. Name a terminology with --kb, "
            "or the key that holds the gold's with --id-field."
        )
    return names


def add_linker(nlp: Language, names: Sequence[Term], data: TrainingData) -> None:
    """A base's own linker learns the new names beside its old ones."""
    own = [name for name, factory in nlp.pipe_factories.items() if factory == LINKER_FACTORY]
    config = {"spans_key": data.key}
    linker: Any = nlp.get_pipe(own[0]) if own else nlp.add_pipe(LINKER_FACTORY, config=config)
    linker.add_terms(names)
    linker.learn(data.gold, keep_gold=True)
    linker.choose_threshold(data.dev, nlp=nlp)

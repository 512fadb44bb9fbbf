"""`--link`: the linker that a run adds to its pipeline."""

from collections.abc import Sequence
from typing import Any

from spacy.language import Language

from ...data.annotations.label_choice import rename_label
from ...errors import InputError
from ...lexicon.matching import Term
from ...lexicon.term_lists.ids import NumberedIds
from ...pipeline.linker import LINKER_FACTORY, read_names_with_ids
from ..data import TrainingData
from ..options import TrainOptions


def read_names(
    options: TrainOptions, listed: Sequence[Term], data: TrainingData, encoding: str
) -> list[Term]:
    """Before training, so that a file with no identifiers costs no time."""
    names = [term for term in listed if term.kb_id]
    ids = NumberedIds(names)
    for file in options.kb:
        terms = read_names_with_ids(
            file,
            columns=options.term_columns,
            encoding=encoding,
            related_synonyms=options.related_synonyms,
        )
        ids.add(terms, file)
        names += (t._replace(label=rename_label(t.label, data.renaming) or t.label) for t in terms)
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

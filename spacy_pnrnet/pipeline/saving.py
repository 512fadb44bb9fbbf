"""Prepares a pipeline for saving: strips training words from the vocab, and sets a version."""

import copy
from datetime import UTC, datetime
from typing import Any, cast

from spacy.language import Language
from spacy.util import logger
from spacy.vocab import Vocab

_STRIP_VOCAB = {"@callbacks": "spacy_pnrnet.forget_text.v1"}


def strip_vocab(nlp: Language) -> Language:
    """A copy for saving, whose vocabulary has no strings but labels and the word vectors' keys."""
    strings, vectors = nlp.vocab.strings, nlp.vocab.vectors
    kept = {label for labels in nlp.pipe_labels.values() for label in labels}
    kept.update(strings[key] for key in getattr(vectors, "key2row", ()) if key in strings)
    stripped = copy.copy(nlp)
    stripped.vocab = Vocab(cast(Any, nlp.vocab).lex_attr_getters, sorted(kept), nlp.vocab.lookups)
    # Assigning vectors to a Vocab copies all their strings into it, so swap those out first.
    vectors.strings = stripped.vocab.strings
    stripped.vocab.vectors = vectors
    vectors.strings = strings
    return stripped


def strip_vocab_in_training(nlp: Language) -> None:
    """`spacy train` reads its callbacks after initialization, so one can still be added."""
    training = nlp.config["training"]
    if not training.get("before_to_disk"):
        training["before_to_disk"] = dict(_STRIP_VOCAB)
    elif training["before_to_disk"] != _STRIP_VOCAB:
        logger.warning(
            "[training.before_to_disk] is taken, so `spacy train` will save every word of the "
            "training text. Have your callback return what spacy_pnrnet.forget_text.v1 does, or "
            "train with `spacy pnrnet train`."
        )


def new_version() -> str:
    """The UTC time, such as 2027.131.93000, so that pip treats a later model as an upgrade."""
    now = datetime.now(UTC)
    return ".".join(str(int(now.strftime(part))) for part in ("%Y", "%m%d", "%H%M%S"))

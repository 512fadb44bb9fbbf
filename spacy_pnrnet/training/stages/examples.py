"""Makes training Examples as the config's reader would, and initializes a new pipeline."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import dot_to_object, resolve_dot_names
from thinc.api import fix_random_seed

from ...data.corpus.convert import pack_docs
from ...data.tokenizer import untagged_copy
from ...pipeline.reader import cut_for_training


def _find_reader(nlp: Language) -> dict[str, Any]:
    config = nlp.config.interpolate()
    return dot_to_object(config, config["training"]["train_corpus"])


def cut_into_examples(nlp: Language, docs: Iterable[Doc]) -> list[Example]:
    whole = (Example(untagged_copy(nlp, doc), doc) for doc in docs)
    return list(cut_for_training(nlp, whole, _find_reader(nlp).get("piece_words", 96)))


def make_examples(nlp: Language, docs: Sequence[Doc]) -> list[Example]:
    if (reader := _find_reader(nlp))["@readers"] == "spacy_pnrnet.PieceCorpus.v1":
        return cut_into_examples(nlp, filter(len, docs[: reader.get("limit") or None]))
    # Any other reader takes a file.
    with TemporaryDirectory() as folder:
        (path := Path(folder, "train.spacy")).write_bytes(pack_docs(docs))
        config = nlp.config.merge({"paths": dict.fromkeys(("train", "dev"), str(path))})
        config = config.interpolate()
        return list(resolve_dot_names(config, [config["training"]["train_corpus"]])[0](nlp))


def initialize(nlp: Language, docs: Sequence[Doc], sourced: Collection[str]) -> list[Example]:
    """Initialize as `spacy train` does. Examples are made after the tokenizer is set up."""
    config, get_examples = nlp.config.interpolate(), cache(partial(make_examples, nlp, docs))
    fix_random_seed(config["training"]["seed"] or 0)
    ready = {*config["training"]["frozen_components"], *sourced}
    with nlp.select_pipes(disable=[name for name in nlp.pipe_names if name in ready]):
        nlp.initialize(get_examples)
    return get_examples()

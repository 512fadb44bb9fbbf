"""Faults of configuration that would otherwise train or tag quietly, and wrongly."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.util import logger, resolve_dot_names
from thinc.api import Model

from ..errors import InputError
from ..formats.options import TokenizerKind
from ..formats.report import recorded_options
from ..mentions import describe_annotations
from ..tokenizer import refine_tokenizer


def follow_corpus_tokenizer(nlp: Language) -> None:
    """`convert` may have chosen the fine tokenizer, which a config for `spacy train` lacks."""
    path = nlp.config.interpolate()["paths"].get("train")
    is_fine = path and recorded_options(Path(path)).get("tokenizer") is TokenizerKind.FINE
    if is_fine and isinstance(nlp.tokenizer, Tokenizer):
        refine_tokenizer(nlp)


def check_score_weights(nlp: Language, name: str, spans_key: str) -> None:
    weights = nlp.config["training"]["score_weights"]
    prefix = f"spans_{spans_key}_"
    if not any(weights.get(prefix + measure) for measure in "prf"):
        logger.warning(
            "%s: [training.score_weights] gives no weight to its scores, so they will not "
            "choose model-best. Add `%sf = 1.0` there.",
            name,
            prefix,
        )


def check_dev_corpus(nlp: Language, name: str, spans_key: str) -> None:
    """Without gold there, every checkpoint would score the same."""
    config = nlp.config.interpolate()
    path = config["paths"].get("dev")
    if not (path and Path(path).exists()):
        return
    (corpus,) = resolve_dot_names(config, [config["training"]["dev_corpus"]])
    if not any(spans_key in example.reference.spans for example in corpus(nlp)):
        found = describe_annotations(example.reference for example in corpus(nlp))
        raise InputError(
            f"{path}: {name} found no gold to score against in doc.spans[{spans_key!r}]. {found}"
        )


def check_can_read_twice(tok2vec: Model) -> None:
    if listens(tok2vec):
        raise InputError(
            "pnrnet has `consistency_weight` above 0, which runs its encoder twice, but it listens "
            "to a shared one. Give it an encoder of its own, or set `consistency_weight = 0`."
        )


def check_listener_heard(tok2vec: Model, docs: Sequence[Doc], arrays: Sequence[Any]) -> None:
    """A listener returns zeros when the component that it listens to has not run."""
    if not listens(tok2vec):
        return
    for doc, rows in zip(docs, arrays, strict=True):
        has_run = doc.tensor.size or (doc.has_extension("trf_data") and doc._.trf_data is not None)
        if not has_run and doc.text.strip() and not rows.any():
            raise InputError(
                "pnrnet listens to an encoder that has not run. Keep the `transformer` or "
                "`tok2vec` component enabled and before pnrnet. If it is frozen in training, list "
                "it in `training.annotating_components` too."
            )


def listens(tok2vec: Model) -> bool:
    # Asked at every call. A piecewise encoder reads Docs of its own making, so it cannot listen.
    if tok2vec.name == "piecewise_encoder":
        return False
    return hasattr(tok2vec, "upstream_name") or any(map(listens, tok2vec.layers))

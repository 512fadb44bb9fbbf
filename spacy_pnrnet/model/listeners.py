"""What a `tok2vec` that listens to a shared encoder cannot do."""

from collections.abc import Sequence
from typing import Any

from spacy.tokens import Doc
from thinc.api import Model

from ..errors import InputError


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

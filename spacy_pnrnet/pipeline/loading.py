"""A saved pipeline, and its pnrnet, for the commands."""

from pathlib import Path

import spacy
from spacy.language import Language

from ..errors import InputError
from .component import NestedEntityRecognizer


def load_pipeline(model: str | Path, gpu_id: int = -1) -> Language:
    if gpu_id >= 0:
        try:
            spacy.require_gpu(gpu_id)
        except ValueError as error:
            raise InputError(f"--gpu-id {gpu_id}: {error}") from None
    return spacy.load(model)


def list_pnrnets(nlp: Language) -> dict[str, NestedEntityRecognizer]:
    return {name: pipe for name, pipe in nlp.pipeline if isinstance(pipe, NestedEntityRecognizer)}


def find_pnrnet(nlp: Language, spans_key: str | None = None) -> NestedEntityRecognizer | None:
    """The one that writes to this key, or without a key the first."""
    return next((p for p in list_pnrnets(nlp).values() if spans_key in (None, p.spans_key)), None)

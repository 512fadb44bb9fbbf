"""A saved pipeline, and its pnrnet, for the commands."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import spacy
from spacy.language import Language

from ..errors import InputError, require_known_labels, summarize
from ..model.seen import SeenTexts
from .device import choose_device, using_device
from .recognizer.component import NestedEntityRecognizer

_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")


def load(
    model: str | Path,
    gpu_id: int | None = None,
    *,
    config: Mapping[str, Any] | None = None,
    revision: str | None = None,
) -> Language:
    """Load a trained pipeline, onto a GPU if there is one. You do not need CuPy.

    model: The pipeline's folder, its installed package, or its "owner/name" on the Hugging Face
        Hub. The Hub is contacted only if "owner" is not a local folder.
    gpu_id: The GPU to use, or -1 for the CPU. By default the first GPU, if one works.
    config: Settings to override, by dotted name, as for `spacy.load`.
    revision: For a pipeline on the Hub, its branch, tag or commit.
    RETURNS: The pipeline. spaCy's own components use the GPU only after `spacy.require_gpu()`.
    """
    if isinstance(model, str) and _HUB_NAME.fullmatch(model) and not Path(model).parent.exists():
        from huggingface_hub import hf_hub_download, snapshot_download

        with _naming_faults(f"{model}, which is no folder here, from the Hugging Face Hub"):
            # The small file first, so that another kind of model fails before a long download.
            hf_hub_download(model, "config.cfg", revision=revision)
            model = Path(snapshot_download(model, revision=revision))
    elif revision:
        raise InputError(f"{model}: `revision` is only for a pipeline on the Hugging Face Hub.")
    return load_pipeline(model, choose_device(gpu_id).gpu_id, config=config)


def load_pipeline(
    model: str | Path, gpu_id: int | None = None, *, config: Mapping[str, Any] | None = None
) -> Language:
    """`spacy.load`, with `config` as its overrides and one InputError for whatever goes wrong."""
    with nullcontext() if gpu_id is None else using_device(gpu_id), _naming_faults(model):
        return spacy.load(model, config=dict(config or {}))


@contextmanager
def _naming_faults(model: str | Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        named = str(model) in str(error)
        raise InputError(str(error) if named else f"{model}: {error}") from None
    # Each file has its own reader, and each reader its own kinds of error.
    except Exception as error:
        advice = " If a file is cut short or damaged, copy it again." * Path(model).is_dir()
        raise InputError(f"Cannot load the pipeline {model}. {summarize(error)}{advice}") from error


def list_pnrnets(nlp: Language) -> dict[str, NestedEntityRecognizer]:
    return {name: pipe for name, pipe in nlp.pipeline if isinstance(pipe, NestedEntityRecognizer)}


def find_pnrnet(nlp: Language, spans_key: str | None = None) -> NestedEntityRecognizer | None:
    """The one that writes to this key, or without a key the first."""
    return next((p for p in list_pnrnets(nlp).values() if spans_key in (None, p.spans_key)), None)


def choose_spans_key(nlp: Language, given: str | None) -> str:
    return given or next((pipe.spans_key for pipe in list_pnrnets(nlp).values()), "sc")


def require_redactable(nlp: Language, labels: Iterable[str]) -> None:
    """A certified label counts even if only the dev set had it."""
    plans = (pipe.redaction for pipe in list_pnrnets(nlp).values())
    known = chain(*nlp.pipe_labels.values(), *(plan.labels for plan in plans if plan))
    require_known_labels(labels, set(known), "pipeline")


def seen_by(*pipelines: Language | None) -> SeenTexts:
    return SeenTexts(pipe for nlp in pipelines if nlp for pipe in list_pnrnets(nlp).values())


class SpanPipe(NamedTuple):
    name: str
    pipe: Any
    key: str


def find_span_pipe(nlp: Language) -> SpanPipe:
    """The component that training is about: the first pnrnet, or in a baseline the last pipe."""
    pnrnet = find_pnrnet(nlp)
    name = pnrnet.name if pnrnet else nlp.pipe_names[-1]
    return SpanPipe(name, nlp.get_pipe(name), nlp.get_pipe_config(name).get("spans_key", "sc"))


def trained_pipes(nlp: Language) -> list[Any]:
    frozen = nlp.config["training"]["frozen_components"]
    pipes = (pipe for name, pipe in nlp.pipeline if name not in frozen)
    return [pipe for pipe in pipes if getattr(pipe, "is_trainable", False)]

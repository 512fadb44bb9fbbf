"""One run: train in a folder apart, and only then replace the pipeline."""

import hashlib
import shutil
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import srsly
from packaging.version import InvalidVersion, Version
from spacy.language import Language
from spacy.training import Example
from spacy.training.initialize import init_nlp
from spacy.util import resolve_dot_names
from thinc.api import Config, ConfigValidationError, set_gpu_allocator
from wasabi import msg

from ..datasets.named import CORPORA, CUSTOM, NamedCorpus
from ..datasets.published import Published
from ..digests import doc_digest, files_digest
from ..encoders.transformer import split_encoder_name
from ..errors import InputError
from ..files import locked, replacing, require_apart, write_text
from ..formats.options import TokenizerKind
from ..formats.report import recorded_options
from ..pipeline.loading import select_device
from ..pipeline.saving import new_version
from .checkpoints import Checkpoints
from .configs import Choices, choose_epochs, configure, import_code, read_config, schedule
from .device import Device
from .fine_tuning import base_folder, keep_labels, load_base
from .loop import draw_epochs, run_steps
from .selection import find_tagger

# What decides the weights, beside the data and the config.
_CODE = ("network", "encoders", "pipeline", "training", "tokenizer.py", "windows.py")
_PATH_SETTINGS = ("name", "source", "vectors", "init_tok2vec")
_PIPELINE_FILES = {"config.cfg", "meta.json", "tokenizer", "vocab"}


@dataclass(frozen=True, kw_only=True)
class Run:
    train: Path
    dev: Path
    output: Path
    work: Path  # for checkpoints
    config: Path | None  # None to train a base as its own config says
    device: Device
    corpus: NamedCorpus = CORPORA[CUSTOM]
    published: Published | None = None
    vectors_cache: Path | None = None


def require_replaceable(output: Path, choices: Choices) -> None:
    """It must be absent, empty, or a pipeline and nothing more."""
    require_apart([output], [choices.base, choices.config, choices.encoder, choices.vectors])
    try:
        Version(choices.version or "0")
    except InvalidVersion:
        raise InputError(
            f"pip cannot read {choices.version!r} as a version, such as 1.2."
        ) from None
    if output.is_file():
        raise InputError(f"{output}: a pipeline is a folder, and this is a file.")
    own = set(_PIPELINE_FILES)
    if (output / "meta.json").is_file():
        own.update(srsly.read_json(output / "meta.json").get("components", ()))
    else:
        own.clear()
    if others := {entry.name for entry in output.glob("[!.]*")} - own:
        raise InputError(f"{output}: it holds {min(others)}, which training would delete.")


def fit(run: Run, choices: Choices) -> None:
    """Does nothing if the output came from these inputs, and carries on if a run was cut off."""
    require_replaceable(run.output, choices)
    with locked(run.output):
        try:
            _fit(run, choices)
        except ConfigValidationError as error:
            raise InputError(f"{run.config or choices.base}: {str(error).strip()}") from None


def _fit(run: Run, choices: Choices) -> None:
    select_device(run.device.gpu_id)
    code = import_code(read_config(run.config, choices.overrides())) if run.config else []
    base = load_base(choices, run.config) if choices.base else None
    config = base.config if base else _configure(run, choices)
    config["paths"].update(train=run.train.as_posix(), dev=run.dev.as_posix())
    digest = _hash_inputs(run, choices, config, code)
    meta = run.output / "meta.json"
    if meta.exists() and srsly.read_json(meta).get("training", {}).get("inputs") == digest:
        msg.info(f"Skipping training: {run.output} came from the same data, config and code")
        if choices.version:
            _update_meta(run.output, {"version": choices.version})
        return

    started = time.monotonic()
    if base and run.device.gpu_id >= 0:
        set_gpu_allocator("pytorch")
    nlp = base or init_nlp(config, use_gpu=run.device.gpu_id)
    train, dev = _read_examples(nlp, run)
    from_base = _prepare_base(nlp, train, dev) if base else []
    batches = sum(1 for _ in next(draw_epochs(nlp, train)))
    epochs = choices.epochs or choose_epochs(nlp.config, batches, run.corpus.epochs)
    schedule(nlp.config, epochs * batches)
    encoder = nlp.config.get("vars", {}).get("encoder")
    steps = nlp.config["training"]["max_steps"]
    msg.info(
        f"Training for {epochs} epochs, in {steps} steps" + (f" on {encoder}" if encoder else "")
    )

    checkpoints = Checkpoints(run.work, digest)
    resumed = run_steps(nlp, train, dev, checkpoints, from_base)
    minutes = round((time.monotonic() - started) / 60, 1)
    facts: dict[str, Any] = {
        "epochs": epochs,
        "minutes": minutes,
        "resumed_at_step": resumed,
        "inputs": digest,
    }
    facts |= {"device": run.device.description, "labels_from_base": from_base}
    _promote(run, checkpoints.best, choices.version or new_version(), facts)
    checkpoints.remove()
    msg.good(f"Trained {run.output} in {minutes:.1f} minutes")


def _configure(run: Run, choices: Choices) -> Config:
    recorded = recorded_options(run.train)
    return configure(
        Path(str(run.config)),
        choices,
        lang=recorded.get("lang", run.corpus.lang),
        is_fine=recorded.get("tokenizer") is TokenizerKind.FINE,
        device=run.device,
        cache=run.vectors_cache or run.work.with_name("vectors"),
        published=run.published,
    )


def _hash_inputs(run: Run, choices: Choices, config: Config, code: list[Path]) -> str:
    package = Path(__file__).parent.parent
    files = [run.train, run.dev, *code, *(package / part for part in _CODE)]
    if choices.base:
        files.append(base_folder(choices.base))
    else:
        files += _named_files(config.interpolate())
    facts = f"{config.to_str()} {choices.epochs} {run.corpus.epochs} {files_digest(files)}"
    return hashlib.sha256(facts.encode()).hexdigest()


def _named_files(section: Mapping[str, Any]) -> Iterator[Path]:
    """The local encoders, vectors and sourced pipelines that a config names."""
    for key, value in section.items():
        if isinstance(value, Mapping):
            yield from _named_files(value)
        elif key in _PATH_SETTINGS and value and isinstance(value, str):
            yield from filter(Path.exists, [Path(split_encoder_name(value)[0])])


def _read_examples(nlp: Language, run: Run) -> tuple[list[Example], list[Example]]:
    config = nlp.config.interpolate()
    names = [config["training"][f"{part}_corpus"] for part in ("train", "dev")]
    train, dev = (list(corpus(nlp)) for corpus in resolve_dot_names(config, names))
    key = find_tagger(nlp)[2]
    for example in (*train, *dev):
        # The corpus has its gold under one key, and a base or config may read another.
        spans = example.reference.spans
        if key not in spans and len(spans) == 1:
            spans[key] = next(iter(spans.values()))
    dev = [example for example in dev if key in example.reference.spans]
    if not dev:
        raise InputError(f"{run.dev}: it has no gold in doc.spans[{key!r}] to choose a model by.")
    return train, dev


def _prepare_base(nlp: Language, train: list[Example], dev: list[Example]) -> list[str]:
    """Take from dev what the base has seen, and add labels. Returns those that only it has."""
    _, pipe, _ = find_tagger(nlp)
    unseen = [example for example in dev if doc_digest(example.reference) not in pipe.trained_on]
    if not pipe.trained_on:
        msg.warn("The base does not record its documents. Any in dev or test inflate the scores")
    elif not unseen:
        raise InputError("The base was trained on every dev document. Name new ones with --dev.")
    elif len(unseen) < len(dev):
        msg.info(f"Left {len(dev) - len(unseen):,} documents out of dev: the base trained on them")
    dev[:] = unseen
    if kept := keep_labels(nlp, pipe, train, dev):
        msg.info(f"The data has no {', '.join(kept)}, so the base's own output stands in")
    pipe.add_labels_from(lambda: train)
    return kept


def _promote(run: Run, best: Path, version: str, facts: dict[str, Any]) -> None:
    corpus, meta = run.corpus, srsly.read_json(best / "meta.json")
    sources = meta.get("sources", [])
    source = {"name": corpus.title, "author": corpus.credit, "license": corpus.licence}
    changes = {
        "version": version,
        "description": f"Nested named entities, trained on {corpus.title}.",
        "sources": [*sources, source] if corpus.credit and source not in sources else sources,
        "training": meta["training"] | facts,
    }
    with replacing(run.output) as partial:
        shutil.copytree(best, partial)
        _update_meta(partial, changes)
    tagger = read_config(run.output / "config.cfg")["components"]
    threshold = next((c["threshold"] for c in reversed(tagger.values()) if "threshold" in c), None)
    f1 = 100 * next(value for name, value in meta["performance"].items() if name.endswith("_f"))
    chosen = f"the threshold {threshold} and " if threshold else ""
    msg.info(f"Chose {chosen}step {meta['training']['steps']} on dev, where F1 is {f1:.2f}")


def _update_meta(pipeline: Path, changes: dict[str, Any]) -> None:
    meta = srsly.read_json(pipeline / "meta.json") | changes
    write_text(pipeline / "meta.json", srsly.json_dumps(meta, indent=2))

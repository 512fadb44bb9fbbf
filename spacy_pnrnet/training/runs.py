"""One run: train in a folder apart, and only then replace the pipeline."""

import hashlib
import shutil
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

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
from ..digests import files_digest
from ..encoders.transformer import split_encoder_name
from ..errors import InputError
from ..files import locked, replacing, require_apart, write_text
from ..pipeline.loading import select_device
from ..pipeline.saving import new_version
from ..records.conversion_report import recorded_options
from ..records.options import Options, TokenizerKind
from ..tokenizer import blank
from .checkpoints import Checkpoints, trained_pipes
from .configs import Choices, configure, import_code, read_config
from .device import Device
from .fine_tuning import base_folder, load_base
from .guesses import coverage_of
from .plain_text import PlainText
from .selection import find_tagger
from .stages import teach
from .teachers import Teachers

# What decides the weights, beside the data and the config.
_CODE = (
    "network",
    "encoders",
    "pipeline",
    "model",
    "lexicon",
    "training",
    "annotations",
    "tokenizer.py",
    "windows.py",
)
_PATH_SETTINGS = ("name", "source", "vectors", "init_tok2vec")
_PIPELINE_FILES = {"config.cfg", "meta.json", "tokenizer", "vocab"}


@dataclass(frozen=True, kw_only=True)
class Run:
    train: Path
    dev: Path | None
    test: Path | None = None  # whose texts are kept out of the plain text
    output: Path
    work: Path  # for checkpoints
    config: Path | None  # None to train a base as its own config says
    device: Device
    corpus: NamedCorpus = CORPORA[CUSTOM]
    published: Published | None = None
    vectors_cache: Path | None = None


def require_replaceable(output: Path, choices: Choices) -> None:
    """It must be absent, empty, or a pipeline and nothing more."""
    require_apart([output], choices.inputs())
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
    config["paths"].update(train=run.train.as_posix(), dev=(run.dev or run.train).as_posix())
    plain = _open_plain_text(run, choices)
    digest = _hash_inputs(run, choices, config, code, plain)
    meta = run.output / "meta.json"
    if meta.exists() and srsly.read_json(meta).get("training", {}).get("inputs") == digest:
        msg.info(f"Skipping training: {run.output} came from the same data, config and code")
        if choices.version:
            _update_meta(run.output, {"version": choices.version})
        return

    started = time.monotonic()
    teachers = Teachers(choices, run.device.gpu_id)
    if plain and not plain.has_gold:
        seed = run.work.with_name("taught.spacy")
        options = Options.of(**recorded_options(run.train))
        tokens = base or blank(options.lang, options.tokenizer is TokenizerKind.FINE)
        teachers.write_seed(tokens, plain, seed, choices.budget)
        config["paths"].update(train=seed.as_posix(), dev=(run.dev or seed).as_posix())
    if base and run.device.gpu_id >= 0:
        set_gpu_allocator("pytorch")
    nlp = base or init_nlp(config, use_gpu=run.device.gpu_id)
    checkpoints = Checkpoints(run.work, digest)
    facts = teach(nlp, *_read_examples(nlp, run), plain, teachers, checkpoints, choices, run.corpus)
    teachers.report(run.work.with_name("terms.json"))
    if choices.keep_terms:
        teachers.keep_terms(checkpoints.best)
    minutes = round((time.monotonic() - started) / 60, 1)
    facts |= {"minutes": minutes, "inputs": digest, "device": run.device.description}
    _promote(run, checkpoints.best, choices.version or new_version(), facts)
    checkpoints.remove()
    msg.good(f"Trained {run.output} in {minutes:.1f} minutes")


def _open_plain_text(run: Run, choices: Choices) -> PlainText | None:
    if not choices.uses_plain_text:
        return None
    held_out = filter(None, (run.dev, run.test))
    plain = PlainText(run.train, held_out, choices.unlabelled, choices.reading, choices.budget)
    for fault in sorted(plain.bad_records):
        msg.warn(f"Left out {fault}")
    if not plain.has_gold and choices.terms is None and choices.teacher is None:
        raise InputError("There is no gold. Plain text alone needs --terms or --teacher.")
    if not plain.characters:
        msg.info(
            "There is no plain text, from which far more is learned. Name it with --unlabelled"
        )
    return plain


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


def _hash_inputs(
    run: Run, choices: Choices, config: Config, code: list[Path], plain: PlainText | None
) -> str:
    package = Path(__file__).parent.parent
    files = [run.train, *filter(None, [run.dev]), *code, *(package / part for part in _CODE)]
    if choices.base:
        files.append(base_folder(choices.base))
    else:
        files += _named_files(config.interpolate())
    facts: list[Any] = [config.to_str(), choices.epochs, run.corpus.epochs, choices.minutes]
    if plain:
        facts += [plain.digest, choices.keep_terms, choices.reading.labels]
        files += [Path(choices.terms)] if choices.terms else []
        if isinstance(choices.teacher, Language):
            # One in memory may hold anything, so a run with it is never taken for an earlier one.
            facts.append(uuid4())
        elif choices.teacher:
            files.append(base_folder(str(choices.teacher)))
    return hashlib.sha256(f"{facts} {files_digest(files)}".encode()).hexdigest()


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
    read_train, read_dev = resolve_dot_names(config, names)
    train, dev = list(read_train(nlp)), list(read_dev(nlp)) if run.dev else []
    key = find_tagger(nlp)[2]
    for example in (*train, *dev):
        # The corpus has its gold under one key, and a base or config may read another.
        spans = example.reference.spans
        if key not in spans and len(spans) == 1:
            spans[key] = next(iter(spans.values()))
    if len(trained_pipes(nlp)) == 1:
        train = [example for example in train if key in example.reference.spans]
    dev = [example for example in dev if coverage_of(example.reference, key).can_score]
    if run.dev and not dev:
        raise InputError(
            f"{run.dev}: it has no gold in doc.spans[{key!r}] that is complete enough to score."
        )
    return train, dev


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
    chosen = f"the threshold {threshold} and " if threshold else ""
    step = f"round {kept}" if (kept := facts.get("self_training", {}).get("kept_round")) else None
    step = step or f"step {meta['training']['steps']}"
    if f1 := next((v for name, v in meta["performance"].items() if name.endswith("_f")), None):
        msg.info(f"Chose {chosen}{step} on dev, where F1 is {100 * f1:.2f}")
    else:
        msg.info(f"With no dev set, took {chosen}{step} by rule")


def _update_meta(pipeline: Path, changes: dict[str, Any]) -> None:
    meta = srsly.read_json(pipeline / "meta.json") | changes
    write_text(pipeline / "meta.json", srsly.json_dumps(meta, indent=2))

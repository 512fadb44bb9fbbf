"""The pipeline's folder: whether it may be replaced, whether it is current, and saving to it."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import srsly
from spacy.language import Language
from spacy.util import get_package_path, is_package
from thinc.api import Config

from ..errors import InputError
from ..evaluation.model_card import CARD, has_edited_card, write_model_card
from ..model.encoders.pretrained import split_encoder_name
from ..pipeline.loading import find_span_pipe, load_pipeline
from ..pipeline.saving import new_version, strip_vocab
from ..util.digests import files_digest
from ..util.files import replacing, require_apart, staging, write_text
from .options import TrainOptions

_PATH_SETTINGS = ("name", "source", "vectors", "init_tok2vec")
_PIPELINE_FILES = ("config.cfg", "meta.json", "tokenizer", "vocab", CARD)
# These do not affect the weights, or are hashed by their content.
_NOT_HASHED = {"version", "license", "credit", "gpu_id"}
_NOT_HASHED |= {"unlabelled", "dev", "overrides", "recipe", "config"}
_SCORES, _REPORT = "scores.json", "report.html"
Scores = dict[str, Any]


class CorpusInfo(NamedTuple):
    title: str = "custom data"
    credit: str | None = None
    licence: str | None = None
    epochs: int | None = None  # the usual number with the `cpu` config
    is_published: bool = False  # then its test set is scored whole


def read_meta(folder: Path) -> dict[str, Any]:
    if not (path := folder / "meta.json").is_file():
        return {}
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: it is damaged ({error}). Delete its folder first.") from None


def require_replaceable(output: Path, options: TrainOptions) -> None:
    """It must be absent, empty, or a pipeline and nothing more. Hidden files are kept."""
    require_apart([output], options.inputs())
    if output.is_file():
        raise InputError(f"{output}: a pipeline is a folder, and this is a file.")
    own = {*_PIPELINE_FILES, *meta.get("components", ())} if (meta := read_meta(output)) else set()
    own -= {CARD} if has_edited_card(output) else set()
    if others := {entry.name for entry in output.glob("[!.]*")} - own:
        raise InputError(f"{output}: it holds {min(others)}, which training would delete.")


def hash_inputs(
    config: Config,
    options: TrainOptions,
    code: Iterable[Path],
    data: Iterable[bytes],
    *facts: object,
) -> str:
    """A digest of everything that decides the weights, including this package's code."""
    packages = [each for each in (options.base, options.teacher) if isinstance(each, str)]
    files = [
        *code,
        Path(__file__).parent.parent,
        *map(get_package_path, filter(is_package, packages)),
    ]
    files += replace(options, unlabelled=None).inputs()
    files += () if options.base else _named_files(config.interpolate())
    # A teacher in memory may hold anything, so a run with one is never skipped or resumed.
    chosen = {
        name: uuid4() if isinstance(value := getattr(options, name), Language) else str(value)
        for name in (field.name for field in fields(options))
        if name not in _NOT_HASHED
    }
    settings = config.to_str(), options.settings(of_recipe=True)
    digest = hashlib.sha256(ascii([facts, chosen, settings, files_digest(files)]).encode())
    for part in data:
        digest.update(hashlib.sha256(part).digest())
    return digest.hexdigest()


def _named_files(section: Mapping[str, Any]) -> Iterator[Path]:
    """The local encoders, vectors and sourced pipelines that a config names."""
    for key, value in section.items():
        if isinstance(value, Mapping):
            yield from _named_files(value)
        elif key in _PATH_SETTINGS and value and isinstance(value, str):
            yield from filter(Path.exists, [Path(split_encoder_name(value)[0])])


def is_current(output: Path, digest: str, options: TrainOptions, info: CorpusInfo) -> bool:
    """Whether it came from the same inputs. It then takes any new version, licence and credit."""
    if (meta := read_meta(output)).get("training", {}).get("inputs") != digest:
        return False
    if options.version or options.license or options.credit:
        write_text(output / "meta.json", json.dumps(_credited(meta, options, info), indent=2))
        write_model_card(output)
    return True


def _credited(meta: dict[str, Any], options: TrainOptions, info: CorpusInfo) -> dict[str, Any]:
    """A base's sources are kept. This run's own is replaced."""
    own = meta["training"].get("source", {})
    author = options.credit or info.credit or own.get("author")
    source = {"name": info.title, "author": author, "license": info.licence or ""}
    sources = [each for each in meta.get("sources", ()) if each not in (own, source)]
    return meta | {
        "version": options.version or meta["version"],
        "license": options.license or info.licence or meta.get("license", ""),
        "sources": [*sources, source] if author else sources,
        "training": meta["training"] | {"source": source},
    }


def describe(
    nlp: Language,
    info: CorpusInfo,
    options: TrainOptions,
    record: Mapping[str, Any],
    recipe: Mapping[str, Any],
) -> None:
    """Fill in the meta, and remove what was true only of a base."""
    for stale in ("performance", "optimized"):
        nlp.meta.pop(stale, None)
    nlp.meta.update(
        version=new_version(),
        description=f"Nested named entities, trained on {info.title}.",
        requirements=[each for each in nlp.meta.get("requirements", ()) if "onnx" not in each],
        training=dict(record),
        recipe=dict(recipe),
    )
    nlp.meta.update(_credited(nlp.meta, options, info))


def publish(
    nlp: Language, output: Path, work: Path, score: Callable[[Language, Path], Scores]
) -> Scores:
    """Save, load and score the pipeline. Only if all of that works does it replace `output`."""
    work.mkdir(parents=True, exist_ok=True)
    with staging(work / _SCORES) as reports:
        with replacing(output) as staged:
            strip_vocab(nlp).to_disk(staged)
            if scores := score(load_pipeline(staged), reports):
                key, meta = find_span_pipe(nlp).key, read_meta(staged)
                meta["performance"] = {f"spans_{key}_{m}": scores["overall"][m] for m in "prf"}
                meta["performance"][f"spans_{key}_per_type"] = scores["by_label"]
                meta["performance"]["redaction"] = scores["redaction"]
                meta["training"]["scored_on"] = scores["scored_on"]
                srsly.write_json(staged / "meta.json", meta)
            write_model_card(staged)
            # An interruption must not leave the old scores beside the new pipeline.
            for name in (_SCORES, _REPORT):
                (work / name).unlink(missing_ok=True)
        for report in reports.iterdir():
            report.replace(work / report.name)
    return scores


def read_scores(work: Path) -> Scores:
    is_whole = all((work / name).is_file() for name in (_SCORES, _REPORT))
    return json.loads((work / _SCORES).read_bytes()) if is_whole else {}

"""The pipeline's folder: whether it may be replaced, whether it is current, and saving to it."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4

from spacy.language import Language
from spacy.util import get_package_path, is_package
from thinc.api import Config

from scripts.corpora.named import NamedCorpus

from ..errors import InputError
from ..model.encoders.pretrained import split_encoder_name
from ..pipeline.saving import new_version, strip_vocab
from ..util.digests import files_digest
from ..util.files import replacing, require_apart, write_text
from .options import Choices

_PATH_SETTINGS = ("name", "source", "vectors", "init_tok2vec")
_PIPELINE_FILES = ("config.cfg", "meta.json", "tokenizer", "vocab")
# These do not bear on the weights, or come into the digest by their content.
_NOT_HASHED = ("version", "device", "unlabelled", "overrides", "config")


def read_meta(folder: Path) -> dict[str, Any]:
    if not (path := folder / "meta.json").is_file():
        return {}
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: it is damaged ({error}). Delete its folder first.") from None


def require_replaceable(output: Path, choices: Choices) -> None:
    """It must be absent, empty, or a pipeline and nothing more. Hidden files are kept."""
    require_apart([output], choices.inputs())
    if output.is_file():
        raise InputError(f"{output}: a pipeline is a folder, and this is a file.")
    own = {*_PIPELINE_FILES, *meta.get("components", ())} if (meta := read_meta(output)) else set()
    if others := {entry.name for entry in output.glob("[!.]*")} - own:
        raise InputError(f"{output}: it holds {min(others)}, which training would delete.")


def hash_inputs(
    config: Config, choices: Choices, code: Iterable[Path], data: Iterable[bytes], *facts: object
) -> str:
    """Of all that decides the weights, and so of all of our own code."""
    packages = [each for each in (choices.base, choices.teacher) if isinstance(each, str)]
    files = [
        *code,
        Path(__file__).parent.parent,
        *map(get_package_path, filter(is_package, packages)),
    ]
    files += replace(choices, unlabelled=None).inputs()
    files += () if choices.base else _named_files(config.interpolate())
    # A teacher in memory may hold anything, so a run with one is never taken for an earlier one.
    chosen = {
        name: uuid4() if isinstance(value, Language) else str(value)
        for name, value in vars(choices).items()
        if name not in _NOT_HASHED
    }
    settings = config.to_str(), choices.settings(of_recipe=True)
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


def is_current(output: Path, digest: str, version: str | None) -> bool:
    """Whether it came from the same inputs. It then takes `version`."""
    if (meta := read_meta(output)).get("training", {}).get("inputs") != digest:
        return False
    if version:
        write_text(output / "meta.json", json.dumps(meta | {"version": version}, indent=2))
    return True


def save(nlp: Language, output: Path, corpus: NamedCorpus, version: str | None) -> None:
    source = {"name": corpus.title, "author": corpus.credit, "license": corpus.licence}
    sources = [each for each in nlp.meta.get("sources", ()) if each != source]
    nlp.meta.update(
        version=version or new_version(),
        description=f"Nested named entities, trained on {corpus.title}.",
        sources=sources + [source] * bool(corpus.credit),
    )
    with replacing(output) as partial:
        strip_vocab(nlp).to_disk(partial)

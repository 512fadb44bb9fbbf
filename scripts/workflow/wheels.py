"""Build the pipeline's wheel and the plugin's, which it requires."""

import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import srsly
from spacy.cli.package import package as spacy_package
from wasabi import msg

from spacy_pnrnet.errors import InputError
from spacy_pnrnet.evaluation.model_card import write_model_card

from .job import Job, require

_PACKAGES = Path("packages")
_PLUGIN_FILES = ("setup.cfg", "pyproject.toml", "README.md", "LICENSE")


def package(
    job: Job, name: str | None, licence: str | None, version: str | None, code: Sequence[Path]
) -> None:
    """The pipeline has the licence that is given, or else the one that training gave it."""
    model = require(job.model, made_by="train")
    if find_spec("pyproject_hooks") is None:  # a folder named build/ would pass for `build`
        raise InputError(f"Packaging needs `build`. Run: {sys.executable} -m pip install build")
    _PACKAGES.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=_PACKAGES) as temporary:
        pipelines, plugin = Path(temporary, "pipelines"), Path(temporary, "plugin")
        pipelines.mkdir()
        name = re.sub(r"\W+", "_", name or f"pnrnet_{job.name}", flags=re.ASCII)
        meta = srsly.read_json(model / "meta.json")
        meta.update(name=name, version=version or meta["version"])
        meta["license"] = licence or meta["license"]
        named = shutil.copytree(model, Path(temporary, "model"))
        srsly.write_json(named / "meta.json", meta)
        write_model_card(named)
        spacy_package(named, pipelines, code_paths=list(code), create_sdist=False)
        # From a copy, since setuptools would ship files left in build/ by an earlier run.
        for folder in ("spacy_pnrnet", "configs"):
            shutil.copytree(folder, plugin / folder)
        for file in _PLUGIN_FILES:
            shutil.copy(file, plugin)
        wheels = [_build_wheel(source) for source in (plugin, *pipelines.iterdir())]
    msg.good(f"Built two wheels in {_PACKAGES}. Install both with:")
    print("pip install", *(wheel.as_posix() for wheel in wheels))
    print(f'and then: nlp = spacy.load("{wheels[1].name.partition("-")[0]}")')


def _build_wheel(source: Path) -> Path:
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", str(source)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise InputError(f"Building {source.name} failed:\n{result.stdout}{result.stderr}")
    wheel = next(source.glob("dist/*.whl"))
    return wheel.replace(_PACKAGES / wheel.name)

"""A new pipeline's config, with the user's options."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.util import dict_to_dot, get_lang_class, import_file, is_package, load_config
from thinc.api import Config, ConfigValidationError

from ..data.records.options import Options, TokenizerKind
from ..errors import InputError
from ..pipeline.device import Device
from .options import TrainOptions
from .vectors import vectors_pipeline

SHIPPED = Path(str(files("spacy_pnrnet.configs")))
_ENGLISH_TAGGER = "en_core_web_sm"
_FINE_TOKENIZER = {"@callbacks": "spacy_pnrnet.fine_tokenizer.v1"}


def find_config(config: str | Path | None, device: Device, folder: Path = SHIPPED) -> Path:
    """`config` is a name in `folder`, the path of a .cfg file, or None to suit `device`."""
    config = str(config or ("gpu" if device.gpu_id >= 0 else "cpu"))
    path = Path(config) if config.endswith(".cfg") else folder / f"{config}.cfg"
    if not path.is_file():
        names = ", ".join(sorted(file.stem for file in folder.glob("*.cfg")))
        raise InputError(f"{config}: there is no such config. Choose one of {names}.")
    return path


def read_config(path: Path, overrides: Mapping[str, Any] | None = None) -> Config:
    try:
        return load_config(path, overrides=dict(overrides or {}))
    except ConfigValidationError as error:
        raise InputError(f"{path}: {str(error).strip()}") from None


def import_code(config: Config) -> list[Path]:
    """Import the file that `[vars] code` names, as `spacy train --code` would."""
    if not (code := config.get("vars", {}).get("code")):
        return []
    if not Path(code).is_file():
        raise InputError(f"{code}: the config's `[vars] code` names it, and there is no such file.")
    if (path := Path(code).resolve(), path.read_bytes()) not in _imported:
        import_file(path.stem, path)
        _imported.add((path, path.read_bytes()))
    return [path]


# spaCy refuses a factory that is registered twice from files of other names.
_imported: set[tuple[Path, bytes]] = set()


def configure(path: Path, options: TrainOptions, reading: Options, cache: Path) -> Config:
    """`reading` is how the corpus was read, and `cache` is where word vectors are built."""
    lang = reading.lang
    declared = read_config(path)
    overrides = {
        "nlp.lang": lang,
        "system.seed": options.seed,
        **_choose_inputs(path, options, declared, lang, cache),
        **options.settings(),
    }
    config = read_config(path, overrides)
    # Chinese, Japanese and others have their own tokenizer, which `convert` has used.
    if config["nlp"].get("tokenizer") in (None, Language.default_config["nlp"]["tokenizer"]):
        defaults = get_lang_class(lang).default_config
        config["nlp"]["tokenizer"] = defaults["nlp"]["tokenizer"]
        config["initialize"]["tokenizer"] = defaults["initialize"]["tokenizer"]
    if reading.tokenizer is TokenizerKind.FINE:
        if config["initialize"].get("before_init") not in (None, _FINE_TOKENIZER):
            raise InputError(
                f"{path} sets initialize.before_init, which the corpus's fine tokenizer needs. "
                "Remove it, or convert with the standard tokenizer."
            )
        config["initialize"]["before_init"] = dict(_FINE_TOKENIZER)
    return config


def _choose_inputs(
    path: Path, options: TrainOptions, declared: Config, lang: str, cache: Path
) -> dict[str, Any]:
    """The encoder, and for a config with the paper's four inputs, the vectors and the tagger."""
    is_paper, variables = "tagger" in declared["paths"], declared.get("vars", {})
    uses = {
        "encoder": "encoder" in variables,
        "tagger": is_paper,
        "vectors": _reads_vectors(declared, options),
    }
    for name, is_used in uses.items():
        if getattr(options, name) and not is_used:
            raise InputError(f"{path} has no use for the option `{name}`.")
    inputs: dict[str, Any] = {}
    if options.encoder:
        inputs["vars.encoder"] = str(options.encoder)
    elif lang != "en" and "multilingual_encoder" in variables:
        inputs["vars.encoder"] = variables["multilingual_encoder"]
    if is_paper:
        inputs["paths.tagger"] = str(options.tagger or _default_tagger(path, lang))
    if is_paper or options.vectors:
        inputs["paths.vectors"] = vectors_pipeline(options.vectors, lang, cache)
    return inputs


def _reads_vectors(declared: Config, options: TrainOptions) -> bool:
    settings = dict_to_dot(declared["components"]) | options.settings()
    switches = ("static_vectors", "pretrained_vectors")
    is_switched_on = any(value for name, value in settings.items() if name.endswith(switches))
    return is_switched_on or any("StaticVectors" in str(value) for value in settings.values())


def _default_tagger(path: Path, lang: str) -> str:
    if lang == "en" and is_package(_ENGLISH_TAGGER):
        return _ENGLISH_TAGGER
    raise InputError(
        f"{path} needs a pipeline with a trained tagger. Name one with the option `tagger`, or "
        f"for English, run: python -m spacy download {_ENGLISH_TAGGER}"
    )
